#!/bin/sh
# Installs zig, whose linker makes a macOS program without Apple's SDK.
set -eu

home=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/macos
[ -x "$home/bin/pip" ] || python3 -m venv "$home"
"$home/bin/pip" install --quiet --disable-pip-version-check cargo-zigbuild==0.24.1 ziglang==0.17.1
