#!/bin/sh
# Installs the real agent clients that the end-to-end tests drive, at pinned
# versions, under $ONETREE_TEST_TOOLS/clients. They stay out of the shared bin/,
# where `onetree install` would find them in unrelated tests.
set -eu

root=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/clients
mkdir -p "$root"

# Claude Code's sandbox needs bubblewrap and socat, OpenCode needs ripgrep, and
# the tests' network namespace needs ip.
"$(dirname "$0")/../apt.sh" bubblewrap socat ripgrep iproute2

# pi needs Node 22.19, which is newer than Debian's.
[ -x "$root/node/bin/node" ] || micromamba create -q -y -p "$root/node" -c conda-forge 'nodejs=22'
PATH=$root/node/bin:$PATH

# Each client has a prefix of its own: the two OpenCodes share a program name.
client() {
    prefix=$root/$1
    shift
    [ "$(cat "$prefix/pinned" 2>/dev/null)" = "$*" ] && return
    rm -rf "$prefix"
    mkdir -p "$prefix"
    npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --loglevel=error "$@"
    echo "$*" >"$prefix/pinned"
}

client claude @anthropic-ai/claude-code@2.1.358
client codex @openai/codex@0.177.4 @agentclientprotocol/codex-acp@2.14.1
client pi @earendil-works/pi-coding-agent@1.11.0
client opencode1 opencode-ai@1.19.5
client opencode2 @opencode/cli@2.2.5
client claude-acp @agentclientprotocol/claude-agent-acp@0.117.1
client copilot @github/copilot@1.0.102
client gemini @google/gemini-cli@0.72.0
client qwen @qwen-code/qwen-code@0.24.4
client kilo @kilocode/cli@7.7.7
