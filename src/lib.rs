//! onetree lets several coding agents and a person work in one git checkout.
//!
//! A harness reports each shell command and edit through [`call::before`] and [`call::after`].
//! Those, their types in [`call`], [`session::Caller`] and [`error`] are the library's interface.
//! `docs/architecture.md` shows how the private modules stack.

#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, reason = "much is only for the tracer")
)]

mod branch;
mod cache;
pub mod call;
mod changes;
mod cli;
mod commit;
mod config;
mod debug;
mod engine;
pub mod error;
mod file_owner;
mod files;
mod git;
mod guard;
mod identity;
mod ledger;
mod limits;
mod notice;
mod observe;
mod ownership;
mod path;
mod process;
mod pull;
mod push;
mod record;
mod replay;
pub mod session;
mod shell;
mod text;
mod time;
mod view;
mod work;

/// For the binary and its tests. Any of it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{Cli, main};
    pub use crate::git::{Checkout, Mode, Repo};
    pub use crate::ledger::{Image, ImageId, Images, OnDisk};
    pub use crate::limits::{FILE_BYTES, NOTICE_END_BYTES, SCAN_BYTES};
    pub use crate::notice::{Listener, OutputContext, named};
    pub use crate::ownership::{Choice, Moments, OnDoubt, Selection, Step, Version, Weave};
    pub use crate::path::RepoPath;
    pub use crate::process::{Stream, info};
    pub use crate::shell::Script;
    pub use crate::text::shell_word;
    pub use crate::time::Timestamp;
    pub use crate::work::snapshot::{Budget, Copies, Snapshot, cached_images};
}
