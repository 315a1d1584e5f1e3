# shellcheck shell=sh
# Writes Claude Code transcripts for the cases, a record a second. Text is given as the inside of a JSON string.

# session ID [HH:MM]: later records are added to this session, whose file is $TRANSCRIPT.
session() {
  id=$1 clock=${2:-10:00} second=0 sidechain=false
  TRANSCRIPT=$HOME/.claude/projects/app/$id.jsonl
  mkdir -p "${TRANSCRIPT%/*}"
}

# Later records are those of a subagent of the session.
subagent() {
  sidechain=true TRANSCRIPT=${TRANSCRIPT%.jsonl}/subagents/agent-a.jsonl
  mkdir -p "${TRANSCRIPT%/*}"
}

# record TYPE MESSAGE [MORE_FIELDS]
record() {
  second=$((second + 1))
  printf '{"parentUuid":null,"isSidechain":%s,"cwd":"%s","sessionId":"%s","version":"2.1.0","gitBranch":"main","type":"%s","message":%s,"uuid":"%s","timestamp":"2026-03-02T%s:%02dZ"%s}\n' \
    "$sidechain" "$PWD" "$id" "$1" "$2" "$id-$clock-$second" "$clock" "$second" "$3" >>"$TRANSCRIPT"
}

# Each response uses 1,010 tokens.
response() {
  record assistant '{"model":"claude-sonnet-4-5","id":"msg-'"$id-$clock-$second"'","role":"assistant","content":['"$1"'],"stop_reason":"end_turn","usage":{"input_tokens":1000,"output_tokens":10}}'
}

prompt() { record user '{"role":"user","content":"'"$1"'"}'; }
reply() { response '{"type":"text","text":"'"$1"'"}'; }
slash() { prompt "<command-name>/$1</command-name>"; }

# call TOOL INPUT
call() {
  call=call-$id-$clock-$second
  response '{"type":"tool_use","id":"'"$call"'","name":"'"$1"'","input":'"$2"'}'
}

# result TEXT [DETAILS] and failure TEXT answer the last call.
answer() { record user '{"role":"user","content":[{"type":"tool_result","tool_use_id":"'"$call"'","is_error":'"$1"',"content":"'"$2"'"}]}' "${3:+,\"toolUseResult\":$3}"; }
result() { answer false "$1" "$2"; }
failure() { answer true "$1"; }

# shell COMMAND [OUTPUT [EXIT_CODE]]
shell() {
  call Bash '{"command":"'"$1"'"}'
  if [ "${3:-0}" = 0 ]; then result "$2"; else failure "Exit code $3\\n$2"; fi
}

absolute() { case $1 in /*) file=$1 ;; *) file=$PWD/$1 ;; esac; }

# create PATH CONTENT
create() {
  absolute "$1"
  call Write '{"file_path":"'"$file"'","content":"'"$2"'"}'
  result "File created successfully at: $file" '{"type":"create","filePath":"'"$file"'","content":"'"$2"'","structuredPatch":[],"originalFile":null}'
}

# attempt PATH OLD NEW: an edit with no result yet.
attempt() {
  absolute "$1"
  call Edit '{"file_path":"'"$file"'","old_string":"'"$2"'","new_string":"'"$3"'"}'
}

# edit PATH OLD NEW WHOLE_FILE_BEFORE
edit() {
  attempt "$1" "$2" "$3"
  result Updated '{"filePath":"'"$file"'","oldString":"'"$2"'","newString":"'"$3"'","originalFile":"'"$4"'","structuredPatch":[]}'
}

# codex ID PROMPT: starts a Codex session instead, to which `item` and `event` add a payload.
codex() {
  TRANSCRIPT=$HOME/.codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-$1.jsonl
  mkdir -p "${TRANSCRIPT%/*}"
  envelope session_meta '{"id":"'"$1"'","cwd":"'"$PWD"'","cli_version":"0.118.0","source":"cli"}'
  event '{"type":"user_message","message":"'"$2"'"}'
}
envelope() { printf '{"timestamp":"2026-03-02T10:00:00Z","type":"%s","payload":%s}\n' "$1" "$2" >>"$TRANSCRIPT"; }
item() { envelope response_item "$1"; }
event() { envelope event_msg "$1"; }

# Commits the working folder as it was the day before the sessions.
repository() {
  git init -q
  git add -A
  GIT_AUTHOR_DATE=2026-03-01T10:00:00Z GIT_COMMITTER_DATE=2026-03-01T10:00:00Z \
    git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start
}
