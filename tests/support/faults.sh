# shellcheck shell=sh
# Runs a command under a fault, and succeeds only if the command ends as that fault should end it.

# The first byte written to a file ends the process with a signal, as a kill in mid-write would.
killed_writing() {
  status=0
  sh -c 'ulimit -f 0; ulimit -c 0; exec "$@"' sh "$@" || status=$?
  test "$status" -gt 128
}

# Every write to a file fails.
on_full_disk() {
  status=0
  sh -c 'trap "" XFSZ; ulimit -f 0; exec "$@"' sh "$@" || status=$?
  test "$status" -eq 1
}

# Root ignores file modes unless it gives up its capabilities.
unprivileged() {
  if [ "$(id -u)" = 0 ]; then setpriv --bounding-set=-all --inh-caps=-all "$@"; else "$@"; fi
}
