//! Which ledger is a checkout's, wherever it has been moved or mounted.
//!
//! A checkout is known by the inode of its `.git` and that inode's birth time, which a copy or a new
//! repository cannot have. Links in the state folder lead from there to the ledger's key.

use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::files;
use crate::git::Checkout;
use crate::time::Timestamp;

/// Holds a file for each of an [`Identity`]'s names, with the key in it.
const LINKS: &str = "known";

fn read(link: &Path) -> Option<PathBuf> {
    let mut key = [0; 16];
    fs::File::open(link).ok()?.read_exact(&mut key).ok()?;
    let key = str::from_utf8(&key).ok()?;
    u64::from_str_radix(key, 16).is_ok().then(|| key.into())
}

pub fn hash(parts: &[&[u8]]) -> String {
    format!("{:016x}", xxh3_64(&parts.concat()))
}

pub struct Identity {
    /// The epoch where the file system does not keep it.
    pub born: Timestamp,
    /// Where it is now, then the same folder at any path, then the same path on any inode, since
    /// some file systems number theirs anew at each mount.
    names: [String; 3],
}

impl Identity {
    pub fn of(checkout: &Checkout) -> Self {
        let found = match checkout.root.join(".git").symlink_metadata() {
            Ok(found) if found.is_dir() => vec![found],
            // A copy of a linked worktree names the same git folder, and `.git` may be rewritten.
            _ => Vec::from_iter(
                [&checkout.root, &checkout.git_dir]
                    .into_iter()
                    .flat_map(fs::metadata),
            ),
        };
        let births = found.iter().flat_map(fs::Metadata::created);
        let born = births.map(Timestamp::from).max().unwrap_or_default();
        let (path, birth) = (checkout.root.as_os_str().as_bytes(), &born.0.to_le_bytes());
        let numbers = found.iter().flat_map(|found| [found.dev(), found.ino()]);
        let inodes = match born.0 {
            // Inodes are used again, so without a birth time there is only the path to go by.
            0 => path.to_vec(),
            _ => numbers.flat_map(u64::to_le_bytes).collect(),
        };
        let names = [[path, &inodes], [b"", &inodes], [path, b""]]
            .map(|[path, inodes]| hash(&[birth, path, inodes]));
        Self { born, names }
    }

    /// The key, if the checkout has been used just where it is. This is all that most calls need.
    pub fn exact_key(&self, state: &Path) -> Option<PathBuf> {
        read(&state.join(LINKS).join(&self.names[0]))
    }

    pub fn known_key(&self, state: &Path) -> Option<PathBuf> {
        self.names
            .iter()
            .find_map(|name| read(&state.join(LINKS).join(name)))
    }

    /// Processes that race to make a ledger, or that cannot note its key, agree on this one.
    pub fn new_key(&self) -> PathBuf {
        self.names[1].clone().into()
    }

    pub fn remember(&self, state: &Path, key: &Path) -> io::Result<()> {
        files::private_folder(&state.join(LINKS))?;
        for name in self.names.iter().rev() {
            files::write_atomically(
                &state.join(LINKS).join(name),
                key.as_os_str().as_bytes(),
                Some(0o600),
            )?;
        }
        Ok(())
    }
}

/// Removes the links whose key is no longer in use.
pub fn sweep(state: &Path, is_gone: impl Fn(&Path) -> bool) -> io::Result<()> {
    for link in fs::read_dir(state.join(LINKS))? {
        let link = link?.path();
        if read(&link).is_some_and(|key| is_gone(&key)) {
            fs::remove_file(link)?;
        }
    }
    Ok(())
}
