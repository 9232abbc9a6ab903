//! What one `lstat` can tell, and when its times can be trusted.

use std::os::fd::AsFd;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use crate::git::Mode;
use crate::ledger::Stamp;
use crate::limits;
use crate::time::Timestamp;

#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Nothing,
    Folder,
    File {
        mode: Mode,
        stamp: Stamp,
        read_only: bool,
    },
    /// A FIFO, socket or device, or something that we may not look at.
    Unknown,
}

impl Found {
    pub fn at(folder: impl AsFd, name: &[u8]) -> Self {
        let stat = match rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(Errno::NOENT | Errno::NOTDIR) => return Self::Nothing,
            Err(_) => return Self::Unknown,
        };
        let mode = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile if stat.st_mode & 0o100 == 0 => Mode::File,
            FileType::RegularFile => Mode::Executable,
            FileType::Symlink => Mode::Symlink,
            FileType::Directory => return Self::Folder,
            _ => return Self::Unknown,
        };
        Self::File {
            mode,
            stamp: stamp_of(&stat),
            read_only: stat.st_mode & 0o222 == 0,
        }
    }
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ between systems"
)]
pub fn stamp_of(stat: &Stat) -> Stamp {
    Stamp {
        modified: Timestamp::of_stat(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        changed: Timestamp::of_stat(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        size: stat.st_size as u64,
        inode: stat.st_ino as u64,
    }
}

/// Whether any write from now on must change `stamp`. File times come from a coarse clock, so a
/// second write in the same tick leaves no trace. Ask before reading what the stamp stands for.
pub fn is_settled(stamp: &Stamp) -> bool {
    has_passed(stamp.changed)
}

/// [`is_settled`], as it would have answered at the moment `looked`.
pub fn was_settled(stamp: &Stamp, looked: Timestamp) -> bool {
    had_passed(stamp.changed, looked)
}

/// Whether the tick of a file time is over.
pub fn has_passed(time: Timestamp) -> bool {
    had_passed(time, SystemTime::now().into())
}

fn had_passed(time: Timestamp, now: Timestamp) -> bool {
    let whole_seconds = time.0.is_multiple_of(1_000_000_000);
    let tick = Duration::from_secs(if whole_seconds { 2 } else { 0 }) + limits::FILE_CLOCK_LAG;
    now.since(time) > tick
}

/// Whether an untracked file is a mount point that Claude Code's sandbox makes while a command
/// runs, to keep it from creating settings (`.bashrc`, `.claude/agents`) or a bare repository.
pub fn is_placeholder(path: &[u8], size: u64, read_only: bool) -> bool {
    let guarded = |name: &[u8]| {
        matches!(
            name,
            [b'.', ..] | b"HEAD" | b"config" | b"hooks" | b"objects" | b"refs"
        )
    };
    size == 0 && read_only && path.split_str("/").any(guarded)
}
