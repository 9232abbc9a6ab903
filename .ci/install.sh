#!/bin/bash
# Installs onetree in each of the three ways, and has two sessions use each copy. The second and
# third way take HEAD, and are not optimised, since they differ only in which files they have.
# Arguments go to the first `cargo install`: `--debug` makes a quick trial.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_as() {
    local root=$scratch/$1
    shift
    echo "cargo install $*"
    cargo install --quiet --locked --root "$root" "$@"
    mkdir "$root/home" "$root/repo"
    (cd "$root/repo" && env -i HOME="$root/home" PATH="$root/bin:$PATH" bash -euo pipefail) <<'TRIAL'
git init -q
git config user.name Tester
git config user.email tester@example.com
onetree --session a --title Pets run -c 'echo cat > pets.txt'
onetree --session b run -c 'echo fern > plants.txt'
onetree --session b run -- ls 2>&1 | grep -F 'pets.txt («Pets»'
onetree --session b commit -m 'Add plants'
test "$(git ls-tree --name-only HEAD)" = plants.txt
test "$(git status --porcelain)" = '?? pets.txt'
TRIAL
}

install_as path --path . "$@"

git clone -q . "$scratch/clone"
install_as git --git "file://$scratch/clone" --debug onetree

cargo package --quiet --locked --no-verify --manifest-path "$scratch/clone/Cargo.toml" --target-dir "$scratch"
tar -xzf "$scratch"/package/onetree-*.crate -C "$scratch"
install_as crate --path "$scratch"/onetree-*/ --debug
