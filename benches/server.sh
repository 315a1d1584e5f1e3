#!/usr/bin/env bash
# Measures publish latency and views a second on a throwaway loopback server.
#
#   benches/server.sh [TRANSCRIPT]    default: the largest transcript in fixtures/sample
#
# Needs wrk and curl. DISTILL names the binary (default: target/release/distill). Run it on an idle machine:
# wrk shares the cores with the server.
set -euo pipefail
export LC_ALL=C

readonly PUBLISHES=100 CONNECTIONS=16 DURATION=5s
root=$(cd "$(dirname "$0")/.." && pwd)
binary=${DISTILL:-$root/target/release/distill}
transcript=${1:-$(find "$root/fixtures/sample" -name '*.jsonl' -exec ls -S {} + | sed -n 1p)}
[[ -f $transcript ]] || { echo "usage: $0 [TRANSCRIPT]" >&2; exit 2; }

scratch=$(mktemp -d)
distill=(env -i "HOME=$scratch")
"${distill[@]}" "$binary" serve --data "$scratch/data" --listen 127.0.0.1:0 >"$scratch/log" &
server=$!
trap 'kill "$server"; rm -rf "$scratch"' EXIT
until url=$(grep -om1 'http://127.0.0.1:[0-9]*$' "$scratch/log"); do
  kill -0 "$server"
  sleep 0.05
done
key=$("${distill[@]}" "$binary" serve key --data "$scratch/data")

seal() {
  "${distill[@]}" "DISTILL_URL=$url" "DISTILL_API_KEY=$key" "$binary" seal "$transcript" "$@"
}

request() {
  curl --silent --show-error --fail --noproxy '*' --output /dev/null "$@"
}

# Each tale gets its own title, because the server stores a repeated one only once.
time_requests() {
  for n in $(seq $PUBLISHES); do
    seal --title "Request $n" --dry-run >"$scratch/tale.json"
    request --write-out '%{time_total}\n' --header "Authorization: Bearer $key" \
      --header 'Content-Type: application/json' --data-binary "@$scratch/tale.json" "$url/api/v1/tales"
  done
}

time_commands() {
  local TIMEFORMAT=%R
  for n in $(seq $PUBLISHES); do
    { time seal --title "Command $n" --yes >/dev/null 2>&3; } 3>&2 2>&1
  done
}

# Reads seconds, one a line.
percentiles() {
  sort -n | awk -v name="$1" '{ ms[NR] = $1 * 1000 }
    END { printf "%s: median %.1f ms, p95 %.1f ms, of %d\n", name, ms[int((NR + 1) / 2)], ms[int(NR * 0.95)], NR }'
}

uptime
link=$(seal --yes)
echo "Transcript: $(wc -c <"$transcript") bytes. Page: $(request --write-out '%{size_download}' "$link") bytes."
time_requests | percentiles "POST /api/v1/tales"
time_commands | percentiles "distill seal --yes"
wrk --threads 1 --connections $CONNECTIONS --duration $DURATION --latency "$link"
