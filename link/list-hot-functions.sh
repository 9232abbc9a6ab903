#!/bin/bash
# Writes hot-functions.txt: the functions that hooks, `run`, scans and `commit` execute, the most
# frequent call's first. Needs Linux and valgrind.
set -euo pipefail
cd "$(dirname "$0")/.."

# rustix's own reading of the auxiliary vector crashes under valgrind.
CARGO_PROFILE_RELEASE_STRIP=false cargo build --release --locked --features rustix/use-libc-auxv
binary=$(realpath "${CARGO_TARGET_DIR:-target}/release/onetree")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/repo"

env -i HOME="$scratch" PATH="$PATH" binary="$binary" bash -euo pipefail <<'CALLS' >link/hot-functions.txt
cd ~/repo
profile() {
    valgrind -q --tool=callgrind --demangle=no --compress-strings=no \
        --callgrind-out-file="$HOME/profile" "$binary" "$@" >/dev/null 2>&1
    # Without its hash, a name also fits the next build.
    sed -nE 's/^fn=(_ZN.*)17h[0-9a-f]{16}E.*/\1/p' ~/profile | sort -u >>~/names
}
# A tool's name, its input, its output, and the command that stands in for it.
call() {
    local event="\"session_id\": \"a\", \"tool_use_id\": \"$RANDOM\", \"cwd\": \"$PWD\""
    event+=", \"tool_name\": \"$1\", \"tool_input\": $2"
    profile hook claude <<<"{$event, \"hook_event_name\": \"PreToolUse\"}"
    bash -c "$4"
    profile hook claude <<<"{$event, \"hook_event_name\": \"PostToolUse\", \"tool_response\": $3}"
}
git init -q
git config user.name Tester
git config user.email tester@example.com
mkdir src
seq 50 | tee src/mine.txt >src/theirs.txt
echo target >.gitignore
git add .
git commit -qm Start
"$binary" --session a run -c 'echo a >>src/mine.txt' 2>/dev/null
"$binary" --session b run -c 'echo b >>src/theirs.txt' 2>/dev/null

call Bash '{"command": "rg -n 7 src | head"}' '{"stdout": "src/mine.txt:7:7\n"}' true
for line in 20 30; do
    call Edit "{\"file_path\": \"$PWD/src/mine.txt\", \"old_string\": \"$line\", \"new_string\": \"x\"}" \
        '{}' "sed -i s/$line/x/ src/mine.txt"
done
call Bash '{"command": "ls src"}' '{"stdout": "src/theirs.txt\n"}' true
profile --session a run -- true </dev/null
call Bash '{"command": "make test"}' '{"stdout": ""}' true
profile --session a commit -m Change </dev/null
awk '!seen[$0]++' ~/names
CALLS
