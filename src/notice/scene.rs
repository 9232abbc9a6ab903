//! What is known about an output besides its bytes. All of it is asked for only after a hit.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::shell::Script;

/// Calls its argument with each of git's tracked paths.
type EachPath<'a> = dyn Fn(&mut dyn FnMut(&[u8])) + 'a;

pub struct Scene<'a> {
    /// The checkout's root, with symlinks resolved.
    pub root: &'a Path,
    /// The session's folder, absolute.
    pub folder: &'a Path,
    /// The command that made the output, if one did.
    pub script: Option<&'a Script>,
    pub tracked: &'a EachPath<'a>,
    pub disk: &'a dyn Disk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
}

/// Answers about absolute paths.
pub trait Disk {
    fn kind(&self, path: &[u8]) -> Option<Kind>;
    /// The folder with its symlinks resolved, if there is one.
    fn real_folder(&self, path: &[u8]) -> Option<Vec<u8>>;
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn kind(&self, path: &[u8]) -> Option<Kind> {
        let found = std::fs::metadata(OsStr::from_bytes(path)).ok()?;
        Some(if found.is_dir() {
            Kind::Folder
        } else {
            Kind::File
        })
    }

    fn real_folder(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.kind(path).filter(|kind| *kind == Kind::Folder)?;
        let real = std::fs::canonicalize(OsStr::from_bytes(path)).ok()?;
        Some(real.into_os_string().into_vec())
    }
}
