#!/bin/sh
# Runs a command with TMPDIR on a disk that ignores case and Unicode form. Needs root and /dev/fuse.
set -eu

here=$(dirname "$0")
"$here/apt.sh" gcc libfuse3-dev libutf8proc-dev
top=$(mktemp -d)
mkdir "$top/backing" "$top/disk"
gcc -O2 -Wall -Wextra -Wno-unused-parameter -Werror -I/usr/include/fuse3 -o "$top/caseless-fs" \
    "$here/caseless-fs.c" -lfuse3 -lutf8proc

"$top/caseless-fs" "$top/backing" "$top/disk" &
server=$!
trap 'kill "$server" && wait "$server"; rm -rf "$top"' EXIT
until mountpoint -q "$top/disk"; do
    kill -0 "$server"
    sleep 0.1
done

TMPDIR=$top/disk ONETREE_TEST_IGNORES_CASE=1 "$@"
