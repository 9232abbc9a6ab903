//! The repository, through gix.

mod checkout;
mod filter;
mod history;
mod hook;
pub mod ignore;
mod includes;
pub mod index;
pub mod lines;
pub mod merge;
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

use serde::{Deserialize, Serialize};

pub use checkout::{Checkout, Head, Oid, VIEW_STATE};
pub use program::{command, forget_repository, output};
pub use queue::{Move, Queue};
pub use repo::{Operation, Repo};
pub use signing::{Signing, signing};
pub use spelling::strip_folder;
pub use spill::Spilled;
pub use staged::Displaced;
pub use time_limit::{hung_filter, limit_time};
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
