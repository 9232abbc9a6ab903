//! Removes the build output of other work from a view, so that no pass rests on it.
//!
//! Cargo's intermediate files stay: it checks each against its sources before use, and they are
//! what makes a build slow. So do the tools' caches inside mirrors.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::disk;
use super::tracked::Tracked;
use crate::path::RepoPath;

const CARGO_MARK: &str = ".rustc_info.json";
const CARGO_KEEPS: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];

/// Removes all below `root` that is neither tracked nor mirrored. Returns whether there was any.
pub fn clear(root: &Path, tracked: &Tracked, mirrors: &[RepoPath]) -> io::Result<bool> {
    let (mut folders, mut any) = (vec![RepoPath::default()], false);
    while let Some(folder) = folders.pop() {
        for entry in disk::list(&root.join(folder.as_path()))? {
            let name = entry.file_name();
            let path = folder.join(name.as_bytes());
            let Some(path) =
                path.filter(|path| !tracked.has_file(path) && mirrors.binary_search(path).is_err())
            else {
                continue;
            };
            let holds_kept = tracked.has_folder(path.as_bytes())
                || mirrors.iter().any(|mirror| path.covers(mirror));
            if holds_kept && entry.file_type()?.is_dir() {
                folders.push(path);
            } else {
                any |= discard(&entry.path())?;
            }
        }
    }
    Ok(any)
}

/// Removes one piece of build output. Returns whether anything went.
pub fn discard(path: &Path) -> io::Result<bool> {
    match disk::stat(path)? {
        None => Ok(false),
        Some(found) if found.is_dir() && path.join(CARGO_MARK).is_file() => discard_products(path),
        Some(_) => disk::remove(path).map(|()| true),
    }
}

/// In cargo's folder, programs and libraries go. The next build links them again.
fn discard_products(folder: &Path) -> io::Result<bool> {
    let (is_profile, mut any) = (folder.join(CARGO_KEEPS[0]).is_dir(), false);
    for entry in disk::list(folder)? {
        let name = entry.file_name();
        let is_kept = name == CARGO_MARK
            || name == "CACHEDIR.TAG"
            || is_profile && CARGO_KEEPS.iter().any(|kept| name == *kept);
        if is_kept {
            continue;
        } else if entry.file_type()?.is_dir() {
            any |= discard_products(&entry.path())?;
        } else {
            any |= fs::remove_file(entry.path()).map(|()| true)?;
        }
    }
    Ok(any)
}
