//! Tests of the real binary, with real git and real processes.

mod clients;
#[allow(dead_code, unused_imports, unused_macros)]
mod common;
mod engines;
mod guard;
mod lines;
mod notice;
mod shell_writes;
mod snapshot;
