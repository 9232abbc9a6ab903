#!/bin/sh
# Lints and type-checks the scripts that `onetree install` gives to pi and OpenCode.
# With --write it also formats them. Needs .ci/tools/script-linters.sh.
set -eu

modules=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}/script-linters/node_modules
cd "$(dirname "$0")/../src/engine/scripts"

"$modules/.bin/biome" check --error-on-warnings --indent-style=space --line-width=100 "$@" ./*.js
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck \
    --module preserve --target es2022 --typeRoots "$modules/@types" --types node ./*.js
