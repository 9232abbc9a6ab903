//! What is known about an output besides its bytes. All of it is asked for only after a hit.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::shell::Script;

/// Calls its argument with each of git's tracked paths.
type EachPath<'a> = dyn Fn(&mut dyn FnMut(&[u8])) + 'a;

pub struct OutputContext<'a> {
    /// The checkout's root, with symlinks resolved.
    pub root: &'a Path,
    /// The session's folder, absolute.
    pub folder: &'a Path,
    /// The command that made the output, if one did.
    pub script: Option<&'a Script>,
    pub tracked: &'a EachPath<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
}

impl Kind {
    /// What is on disk at an absolute path.
    pub fn at(path: &[u8]) -> Option<Self> {
        let is_folder = std::fs::metadata(OsStr::from_bytes(path)).ok()?.is_dir();
        Some(if is_folder { Self::Folder } else { Self::File })
    }
}

/// The folder at an absolute path, with its symlinks resolved.
pub fn real_folder(path: &[u8]) -> Option<Vec<u8>> {
    Kind::at(path).filter(|kind| *kind == Kind::Folder)?;
    let real = std::fs::canonicalize(OsStr::from_bytes(path)).ok()?;
    Some(real.into_os_string().into_vec())
}
