//! Which checkouts a session has been in, so that its `after` and its end reach them all,
//! wherever it stands by then.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Checkout;
use crate::session::SessionId;
use crate::time::Timestamp;
use crate::{config, files, limits};

fn folder() -> Result<PathBuf> {
    Ok(config::state_dir()?.join("sessions"))
}

fn file(id: &SessionId) -> Result<PathBuf> {
    let hash = xxhash_rust::xxh3::xxh3_64(id.as_str().as_bytes());
    Ok(folder()?.join(format!("{hash:016x}")))
}

fn all_files() -> impl Iterator<Item = PathBuf> {
    let entries = folder().into_iter().flat_map(fs::read_dir).flatten();
    entries.flatten().map(|entry| entry.path())
}

/// Appends to a file of paths that NULs keep apart.
pub(super) fn add_root(file: &Path, root: &Path) -> io::Result<()> {
    files::open_private(file, File::options().append(true).create(true))?
        .write_all(&[b"\0", root.as_os_str().as_bytes(), b"\0"].concat())
}

pub(super) fn read_roots(file: &Path) -> io::Result<Vec<PathBuf>> {
    let bytes = files::if_present(fs::read(file))?.unwrap_or_default();
    let roots = bytes
        .split(|byte| *byte == 0)
        .filter(|root| !root.is_empty());
    Ok(roots.map(|root| OsStr::from_bytes(root).into()).collect())
}

pub fn note(id: &SessionId, checkout: &Checkout) -> Result<()> {
    files::private_folder(&folder()?)?;
    Ok(add_root(&file(id)?, &checkout.root)?)
}

pub fn of(id: &SessionId) -> Result<Vec<Checkout>> {
    let roots = BTreeSet::from_iter(read_roots(&file(id)?)?);
    Ok(roots.iter().filter_map(|root| Checkout::at(root)).collect())
}

/// A checkout has moved to `root`, so whoever visited it where it was has visited it there.
pub(super) fn follow(left: &[PathBuf], root: &Path) -> Result<()> {
    for file in all_files().take_while(|_| !left.is_empty()) {
        if read_roots(&file)?.iter().any(|known| left.contains(known)) {
            add_root(&file, root)?;
        }
    }
    Ok(())
}

/// A session notes its visit anew each day, so a file this old is nobody's.
pub(super) fn sweep(now: Timestamp) {
    for file in all_files() {
        let noted = file.metadata().and_then(|found| found.modified());
        if noted.is_ok_and(|noted| now.since(noted.into()) > limits::KEEP) {
            fs::remove_file(file).or_log();
        }
    }
}
