#!/bin/sh
# Installs the linters, the shells that the completions are tried in, git-lfs, and a Rust that has
# the standard library for macOS.
set -eu

"$(dirname "$0")/../apt.sh" shellcheck cppcheck mandoc zsh fish git-lfs

prefix=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/checks
set -- actionlint=1.7.12 rust=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
[ "$(cat "$prefix/pinned" 2>/dev/null)" = "$*" ] && exit 0
rm -rf "$prefix"
micromamba create -q -y -p "$prefix" -c conda-forge "$@"
echo "$*" >"$prefix/pinned"
