#!/bin/sh
# Installs the formatters that the tests of ownership run.
set -eu

prettier=3.10.3
ruff=0.17.8
go=1.26.3

tools=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}
home=$tools/formatters
mkdir -p "$tools/bin"

# The tests have a home of their own, where rustup's proxy would find no toolchain.
ln -sf "$(rustc --print sysroot)/bin/rustfmt" "$tools/bin/rustfmt"

done_mark=$home/installed-$prettier-$ruff-$go
[ -e "$done_mark" ] && exit 0
rm -rf "$home"

npm install --silent --prefix "$home/prettier" "prettier@$prettier"
ln -sf "$home/prettier/node_modules/.bin/prettier" "$tools/bin/prettier"

python3 -m pip install --quiet --disable-pip-version-check --target "$home/ruff" "ruff==$ruff"
ln -sf "$home/ruff/bin/ruff" "$tools/bin/ruff"

micromamba create -q -y -p "$home/go" -c conda-forge "go-nocgo=$go"
ln -sf "$home/go/bin/gofmt" "$tools/bin/gofmt"

touch "$done_mark"
