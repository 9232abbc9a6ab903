//! git's `.lock` files, taken so that they are provably onetree's.
//!
//! A lock is a hard link to the journal, whose inode no other program's lock can have. Where there
//! are no hard links it is a file that holds the journal's banner.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::journal::{BANNER, Journal};
use crate::error::{Context, Error, Result};
use crate::git::Repo;
use crate::process::Deferred;
use crate::{limits, text};

pub(super) fn take(repo: &Repo, journal: &Journal, lock: &Path, signals: &Deferred) -> Result<()> {
    let name = lock.as_os_str().as_bytes();
    let started = Instant::now();
    loop {
        let taken = match (create(journal, lock), lock.parent()) {
            (Ok(()), _) => return Ok(()),
            // Packing refs removes their empty folders.
            (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
                repo.make_folder(folder)
            }
            (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            (failed, _) => failed,
        };
        taken.with_context(|| format!("cannot create {}", text::plain(name)))?;
        let waited = started.elapsed();
        if waited > limits::GIT_LOCK_WAIT || signals.is_due() {
            return Err(Error::new(format!("another git process holds {}; nothing was changed", text::plain(name)))
                .hint(format!(
                    "try again when it is done (a `git commit` may be waiting in an editor); if no git is running: rm {}",
                    text::shell_word(name)
                )));
        }
        std::thread::sleep(
            (waited / 8).clamp(Duration::from_micros(200), Duration::from_millis(10)),
        );
    }
}

fn create(journal: &Journal, lock: &Path) -> io::Result<()> {
    match fs::hard_link(&journal.path, lock) {
        Err(error) if !matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            File::create_new(lock)?
                .write_all(&mark(journal))
                .inspect_err(|_| drop(fs::remove_file(lock)))
        }
        linked => linked,
    }
}

/// What a lock holds where it cannot be a link. Linked worktrees share refs, so it names the journal.
fn mark(journal: &Journal) -> Vec<u8> {
    [BANNER, journal.path.as_os_str().as_bytes()].concat()
}

pub(super) fn is_ours(journal: &Journal, lock: &Path) -> bool {
    let (Ok(found), Ok(ours)) = (lock.symlink_metadata(), journal.file.metadata()) else {
        return false;
    };
    (found.dev(), found.ino()) == (ours.dev(), ours.ino())
        || found.is_file() && fs::read(lock).is_ok_and(|bytes| bytes == mark(journal))
}

/// Removes the lock if it is ours, and never another's.
pub(super) fn release(journal: &Journal, lock: &Path) -> Result<()> {
    if !is_ours(journal, lock) {
        return Ok(());
    }
    fs::remove_file(lock).with_context(|| format!("cannot remove {}", text::plain_path(lock)))
}
