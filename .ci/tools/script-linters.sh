#!/bin/sh
# Installs what .ci/lint-scripts.sh runs.
set -eu

prefix=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/script-linters
mkdir -p "$prefix"
npm install --prefix "$prefix" --no-audit --no-fund --no-package-lock --loglevel=error \
    @biomejs/biome@2.6.12 typescript@7.1.2 @types/node@22.20.8
