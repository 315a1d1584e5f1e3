#!/usr/bin/env bash
# Times distill beside ccusage and claude-replay in one run, and checks the ratios that it aims for.
#
# usage: benches/compare.sh HISTORY [TRANSCRIPT]
#   HISTORY     a home folder that holds .claude/projects; never your own
#   TRANSCRIPT  one session of about 4 MB, for the page commands
#
# Needs Linux, npm, hyperfine, jq and GNU time. The peers run with an empty home and no network.
set -euo pipefail

history=$(realpath "$1")
distill=$(realpath "${DISTILL:-target/release/distill}")
peers=$(realpath -m target/peers)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ ! -d "$peers/node_modules" ]; then
  npm install --silent --prefix "$peers" @ccusage/ccusage-linux-x64@20.0.24 claude-replay@0.9
  chmod +x "$peers"/node_modules/@ccusage/*/bin/ccusage
fi
isolated="env -i HOME=$scratch PATH=$PATH CLAUDE_CONFIG_DIR=$history/.claude"
missed=0

# compare PEER TARGET COMMAND [TARGET COMMAND]...
compare() {
  local commands=("$1") targets=()
  shift
  while (($#)); do
    targets+=("$1")
    commands+=("$distill $2")
    shift 2
  done
  # shellcheck disable=SC2086 # $isolated is a command and its arguments.
  (cd "$scratch" && unshare -rn $isolated hyperfine -N --warmup 2 --runs "${RUNS:-7}" --export-json times.json "${commands[@]}" >/dev/null 2>&1)
  for index in "${!commands[@]}"; do
    read -r seconds ratio < <(jq -r --argjson i "$index" '"\(.results[$i].median) \(.results[0].median / .results[$i].median)"' "$scratch/times.json")
    # shellcheck disable=SC2086
    kilobytes=$(cd "$scratch" && unshare -rn $isolated time -f %M ${commands[index]} 2>&1 >/dev/null </dev/null | tail -1)
    printf '%7.3f s %5d MB %6.1fx  %s' "$seconds" $((kilobytes / 1000)) "$ratio" "$(sed -E 's|/[^ ]*/||g' <<<"${commands[index]}")"
    if ((index > 0)) && ! jq -en "$ratio >= ${targets[index - 1]}" >/dev/null; then
      printf '  (below the target of %sx)' "${targets[index - 1]}"
      missed=1
    fi
    echo
  done
}

compare "$peers/node_modules/@ccusage/ccusage-linux-x64/bin/ccusage claude daily --offline --json" \
  8 "--all --no-cache" 30 "--all" 5 "audit --all --no-cache" 30 "audit --all"
if [ -n "${2:-}" ]; then
  transcript=$(realpath "$2")
  compare "$peers/node_modules/.bin/claude-replay $transcript -o page.html" \
    3 "report $transcript --out page.html" 3 "story $transcript --out page.html"
fi
exit $missed
