#!/bin/sh
# Installs the programs that the tests of tracing run under it.
set -eu

"$(dirname "$0")/../apt.sh" bubblewrap busybox-static gcc gdb less strace
