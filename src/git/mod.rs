//! The repository, through gix.

mod checkout;

use serde::{Deserialize, Serialize};

pub use checkout::{Checkout, Head, Oid};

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
