//! The repository, through gix.

mod checkout;
pub mod delta;
mod filter;
mod git_folder;
mod head;
mod history;
mod hook;
pub mod ignore;
mod includes;
pub mod index;
pub mod lines;
pub mod merge;
mod old_spellings;
mod open;
pub mod people;
mod program;
mod queue;
mod repo;
mod signing;
mod spelling;
mod spill;
mod staged;
mod time_limit;
mod tree;
mod write;

use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

pub use checkout::{Checkout, VIEW_STATE};
pub use head::{Head, Oid};
pub use program::{command, failure, forget_repository, output};
pub use queue::{Move, Queue};
pub use repo::{Operation, Repo};
pub use signing::{Signing, signing};
pub use spelling::strip_folder;
pub use spill::Spilled;
pub use staged::Displaced;
pub use time_limit::{hung_filter, is_time_limited, limit_time};
pub use write::Edit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
}

/// What a path holds. A symlink's bytes are its target, and a gitlink's are its commit id in hex.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Content {
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

/// Inode, size and change time, which tell one state of a file or folder from the next.
type Stamp = (u64, u64, i64, i64);

fn stamp(found: &std::fs::Metadata) -> Stamp {
    (found.ino(), found.len(), found.ctime(), found.ctime_nsec())
}
