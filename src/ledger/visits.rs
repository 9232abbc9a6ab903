//! Which checkouts a session has been in, so that its `after` and its end reach them all,
//! wherever it stands by then.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Stamp, log};
use crate::error::Result;
use crate::git::Checkout;
use crate::session::SessionId;
use crate::time::Timestamp;
use crate::{config, files, limits};

fn folder() -> Result<PathBuf> {
    Ok(config::state_dir()?.join("sessions"))
}

fn file(id: &SessionId) -> Result<PathBuf> {
    Ok(folder()?.join(format!(
        "{:016x}",
        xxhash_rust::xxh3::xxh3_64(id.as_str().as_bytes())
    )))
}

pub fn note(id: &SessionId, checkout: &Checkout) -> Result<()> {
    files::private_folder(&folder()?)?;
    let mut file = log::open(&file(id)?, File::options().append(true).create(true))?;
    Ok(file.write_all(&[checkout.root.as_os_str().as_bytes(), b"\0"].concat())?)
}

pub fn of(id: &SessionId) -> Result<Vec<Checkout>> {
    let bytes = files::if_present(fs::read(file(id)?))?.unwrap_or_default();
    let roots: std::collections::BTreeSet<_> = bytes
        .split_str("\0")
        .filter(|root| !root.is_empty())
        .collect();
    Ok(roots
        .into_iter()
        .filter_map(|root| Checkout::at(root.to_path().ok()?))
        .collect())
}

/// A session notes its visit anew each day, so a file this old is nobody's.
pub(super) fn sweep(now: Timestamp) {
    for entry in folder()
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
    {
        if entry
            .metadata()
            .is_ok_and(|found| now.since(Stamp::from(&found).modified) > limits::KEEP)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
