//! How much one scan reads, so that bulk data cannot hold a call up.
//!
//! A file that is passed over is [`Image::unread`]. One state of a file must not go by two names, or
//! it would seem to have changed. So a file keeps the name that the ledger has for it.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::git::Mode;
use crate::ledger::{FileState, Image, OnDisk, Stamp};
use crate::limits;
use crate::path::RepoPath;

/// What opening a file costs, as the bytes that could be copied in that time.
const FILE_COST: u64 = 4 << 10;
/// Up to this size a file is likely to be somebody's typing, and comes before any larger one.
const SMALL_FILE: u64 = 1 << 20;
const SOURCE_FILE: u64 = 64 << 10;

/// What is left to spend, in bytes.
pub struct Budget<'a> {
    /// The ledger's last word on a file.
    pub recorded: &'a dyn Fn(&RepoPath) -> Option<FileState>,
    /// On hashing and copying.
    pub reading: u64,
    /// On files that neither git nor the ledger knows, those copied by earlier scans included.
    pub untracked: u64,
    /// On checking earlier copies.
    pub checking: u64,
}

impl<'a> Budget<'a> {
    pub const UNLIMITED: Self = Self {
        recorded: &|_| None,
        reading: u64::MAX,
        untracked: u64::MAX,
        checking: u64::MAX,
    };

    pub fn new(recorded: &'a dyn Fn(&RepoPath) -> Option<FileState>) -> Self {
        Self {
            recorded,
            reading: limits::SCAN_BYTES,
            untracked: limits::UNTRACKED_BYTES,
            checking: limits::CHECKED_BYTES,
        }
    }

    /// Whether the file may be read, should that be needed. Ask once for each.
    pub(super) fn admits(&mut self, last: Option<FileState>, tracked: bool, stamp: &Stamp) -> bool {
        // Only its bytes can be compared with a record of its bytes.
        if last.is_some_and(|it| it.image.saved().is_some() || it.modified == stamp.modified) {
            return true;
        }
        let is_bulk = !tracked && last.is_none() && stamp.size <= limits::FILE_BYTES;
        (!is_bulk || spend(&mut self.untracked, stamp.size)) && self.reading > 0
    }

    pub(super) fn read(&mut self, size: u64) {
        if size <= limits::HASHED_FILE_BYTES {
            spend(&mut self.reading, size);
        }
    }

    pub(super) fn may_check(&mut self, size: u64) -> bool {
        size <= self.checking && spend(&mut self.checking, size + 3 * FILE_COST)
    }
}

/// Whether anything was left.
fn spend(left: &mut u64, size: u64) -> bool {
    std::mem::replace(left, left.saturating_sub(size + FILE_COST)) > 0
}

/// Sorts the most valuable files first. Of the smallest, the newest are likely to be a session's.
pub(super) fn rank(is_known: bool, stamp: &Stamp) -> impl Ord + use<> {
    let size = stamp.size.max(SOURCE_FILE);
    (size > SMALL_FILE, !is_known, size, Reverse(stamp.changed))
}

/// The ledger's image of a file that it knows without a copy, if stat data shows that it still holds.
pub fn still_unread(last: Option<FileState>, stamp: &Stamp, mode: Mode) -> Option<Image> {
    let FileState {
        image, modified, ..
    } = last?;
    // Ledger format 1 has a hash of the bytes for a file of any size.
    let hashed = stamp.size > limits::HASHED_FILE_BYTES
        && modified == stamp.modified
        && image.mode() == Some(mode);
    (hashed || image == Image::unread(stamp, mode)).then_some(image)
}

/// [`still_unread`], for the file as it is now.
pub fn found_unread(last: FileState, file: &Path) -> Option<OnDisk> {
    let is_large = matches!(last.image, Image::Large { .. });
    let metadata = is_large.then(|| file.symlink_metadata().ok())??;
    let (stamp, content) = (Stamp::from(&metadata), None);
    let image = still_unread(Some(last), &stamp, OnDisk::mode_of(&metadata))?;
    Some(OnDisk {
        image,
        stamp,
        content,
    })
}

/// No power cut can have damaged a copy that is younger than this.
pub(super) fn uptime() -> Duration {
    clock_gettime(ClockId::Monotonic)
        .try_into()
        .unwrap_or_default()
}
