//! Tests of the real binary, with real git and real processes.

mod alone;
mod alone_projects;
mod branches;
mod caseless;
mod clients;
mod commit;
mod common;
mod config;
mod contending;
mod engines;
mod evidence;
mod guard;
mod identity;
mod incidents;
mod ledger;

mod generated;
mod lines;
mod manual;
mod notice;
mod orders;
mod overlapping;
mod pull;
mod resilience;
mod safety_net;
mod shell_writes;
mod snapshot;
mod soak;
mod terminal;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod tracing;
mod transcripts;
mod transparent;
mod verbs;
