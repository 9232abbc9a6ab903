#!/bin/sh
# Installs the newest git that conda-forge has. It stays out of the shared bin/, so that the other
# tests run with the system's.
set -eu

prefix=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/newest-git
[ -x "$prefix/bin/git" ] && exit 0
rm -rf "$prefix"
micromamba create -q -y -p "$prefix" -c conda-forge 'git>=2.56'
