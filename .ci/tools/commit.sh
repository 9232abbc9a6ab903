#!/bin/sh
# Installs what the tests of `commit` need: the pre-commit framework, husky and lint-staged, and
# git-lfs, gpg, ssh-keygen and strace.
set -eu

pre_commit=4.7.0
husky=9.1.7
lint_staged=16.4.0

"$(dirname "$0")/../apt.sh" git-lfs gpg gpg-agent openssh-client strace

tools=${ONETREE_TEST_TOOLS:?set it to the folder for test tools}
home=$tools/commit
done_mark=$home/installed-$pre_commit-$husky-$lint_staged
[ -e "$done_mark" ] && exit 0

rm -rf "$home"
mkdir -p "$home" "$tools/bin"

python3 -m venv "$home/python"
"$home/python/bin/pip" install --quiet --disable-pip-version-check "pre-commit==$pre_commit"
ln -sf "$home/python/bin/pre-commit" "$tools/bin/pre-commit"

npm install --silent --prefix "$home/node" "husky@$husky" "lint-staged@$lint_staged"

touch "$done_mark"
