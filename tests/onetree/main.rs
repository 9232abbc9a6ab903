//! Tests of the real binary, with real git and real processes.

#[allow(dead_code, unused_imports, unused_macros)]
mod common;
mod lines;
mod notice;
mod snapshot;
