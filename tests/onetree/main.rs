//! Tests of the real binary, with real git and real processes.

#[allow(dead_code, unused_imports, unused_macros)]
mod common;
mod guard;
mod lines;
mod notice;
mod shell_writes;
mod snapshot;
