//! File operations inside a view, where the last command may have left anything.

use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::files;
use crate::ledger::Stamp;
use crate::time::Timestamp;
use crate::work::snapshot;

/// Two changes to a file this close together can leave the same times on it.
pub const TICK: Duration = Duration::from_millis(10);

pub fn stat(path: &Path) -> io::Result<Option<Metadata>> {
    files::if_present(path.symlink_metadata())
}

/// Stat data to remember: none for a file that could change again without its showing.
/// Ask before reading what it stands for.
pub fn lasting_stamp(metadata: &Metadata) -> Stamp {
    Some(Stamp::from(metadata))
        .filter(snapshot::is_settled)
        .unwrap_or_default()
}

/// Removes whatever is there, read-only folders included. Never follows a symlink.
pub fn remove(path: &Path) -> io::Result<()> {
    match stat(path)? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path),
        Some(_) => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

/// [`remove`] for a path below `root`, unless a symlink is on the way. Returns whether it was there.
pub fn remove_below(root: &Path, below: &Path) -> io::Result<bool> {
    let path = root.join(below);
    let present = !crate::path::is_behind_symlink(root, below) && stat(&path)?.is_some();
    present.then(|| remove(&path)).transpose().map(|_| present)
}

/// What is in `folder`; nothing if that is gone.
pub fn list(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let entries = files::if_present(fs::read_dir(folder))?;
    entries.into_iter().flatten().collect()
}

/// Makes the folders that hold `below`, in place of any file or symlink, which could lead outside.
pub fn make_way(root: &Path, below: &Path) -> io::Result<()> {
    let mut folder = root.to_owned();
    for name in below.parent().unwrap_or(below) {
        folder.push(name);
        if !stat(&folder)?.is_some_and(|found| found.is_dir()) {
            remove(&folder)?;
            fs::create_dir(&folder)?;
        }
    }
    Ok(())
}

/// Writes a file unless it holds these bytes already, so that its times mean something.
pub fn update(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if files::read(path, u64::MAX).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    remove(path)?;
    fs::write(path, bytes)
}

/// Returns once a file that is written gets a time in a later second than `modified`.
pub fn wait_for_another_second(modified: Timestamp) {
    const SECOND: u64 = 1_000_000_000;
    let next = Timestamp((modified.0 / SECOND + 1).saturating_mul(SECOND)) + TICK;
    let wait = next.since(SystemTime::now().into());
    if wait <= Duration::from_secs(1) + TICK {
        std::thread::sleep(wait);
    }
}
