#!/bin/sh
# Installs what the tests of `run --alone` need: pnpm, uv, and mocha as one tarball that holds its
# own dependencies, so that the tests' workspaces install it without a network.
set -eu

pnpm=10.34.11
mocha=11.8.0
uv=0.14.0

tools=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}
home=$tools/view
done_mark=$home/installed-$pnpm-$mocha-$uv
[ -e "$done_mark" ] && exit 0

rm -rf "$home"
mkdir -p "$home" "$tools/bin"

npm install --silent --prefix "$home/pnpm" "pnpm@$pnpm"
ln -sf "$home/pnpm/node_modules/.bin/pnpm" "$tools/bin/pnpm"

npm install --silent --prefix "$home/mocha" --install-strategy=shallow "mocha@$mocha"
(
    cd "$home/mocha/node_modules"
    mv mocha package
    (cd package && npm pkg delete devDependencies scripts && npm pkg set --json bundleDependencies=true)
    tar -czf "$home/mocha.tgz" package
)
rm -rf "$home/mocha"

python3 -m pip install --quiet --disable-pip-version-check --target "$home/uv" "uv==$uv"
ln -sf "$home/uv/bin/uv" "$tools/bin/uv"

touch "$done_mark"
