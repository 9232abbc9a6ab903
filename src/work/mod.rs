//! A checkout's uncommitted work, with its owners.

pub mod snapshot;
