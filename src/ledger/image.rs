//! Images: what a path held at one moment, and the store of their bytes, named by content.

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Content, Mode, Oid};
use crate::path::RepoPath;
use crate::time::Timestamp;
use crate::{files, limits, text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ImageId(#[serde(with = "postcard::fixint::le")] pub u128);

impl ImageId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes))
    }
}

impl fmt::Debug for ImageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
#[cbor(flat)]
pub enum Image {
    /// Nothing that git could track: also a folder, a FIFO or a device.
    #[n(0)] Absent,
    /// Whatever the path holds in this commit, which may be nothing.
    #[n(1)] Committed(#[n(0)] Oid),
    /// The bytes as they were on disk, before git's filters.
    #[n(2)] Saved { #[n(0)] id: ImageId, #[n(1)] mode: Mode },
    /// Too large to copy; the fingerprint is a hash of its bytes.
    #[n(3)] Large { #[n(0)] fingerprint: ImageId, #[n(1)] mode: Mode },
    /// A submodule at this commit.
    #[n(4)] Gitlink(#[n(0)] Oid),
}

impl Image {
    /// The image of a path that is as HEAD has it.
    pub fn at_head(commit: Option<Oid>) -> Self {
        commit.map_or(Self::Absent, Self::Committed)
    }

    pub fn saved(&self) -> Option<ImageId> {
        match self {
            Self::Saved { id, .. } => Some(*id),
            _ => None,
        }
    }
}

/// Stat data, by which an unchanged file is known without reading it. The default is no file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub size: u64,
    pub inode: u64,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            modified: Timestamp::of_stat(metadata.mtime(), metadata.mtime_nsec()),
            changed: Timestamp::of_stat(metadata.ctime(), metadata.ctime_nsec()),
            size: metadata.len(),
            inode: metadata.ino(),
        }
    }
}

/// A path as it is now. Nothing has been saved.
#[derive(Debug, Clone)]
pub struct OnDisk {
    pub image: Image,
    pub stamp: Stamp,
    /// Present for an [`Image::Saved`].
    pub content: Option<Content>,
}

impl OnDisk {
    pub fn read(path: &Path) -> Result<Self> {
        let found = files::if_present(Self::read_present(path));
        Ok(found
            .with_context(|| format!("cannot read {}", text::plain_path(path)))?
            .unwrap_or_else(Self::absent))
    }

    /// To git, what lies behind a symlinked folder is not in the checkout.
    pub fn in_checkout(checkout: &Checkout, path: &RepoPath) -> Result<Self> {
        let mut folders = path
            .as_path()
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        if folders.any(|folder| checkout.root.join(folder).is_symlink()) {
            return Ok(Self::absent());
        }
        Self::read(&checkout.absolute(path))
    }

    pub fn absent() -> Self {
        Self {
            image: Image::Absent,
            stamp: Stamp::default(),
            content: None,
        }
    }

    fn read_present(path: &Path) -> io::Result<Self> {
        let metadata = path.symlink_metadata()?;
        let stamp = Stamp::from(&metadata);
        let bare = |image| Self {
            image,
            stamp,
            content: None,
        };
        let (mode, bytes) = if metadata.is_symlink() {
            (Mode::Symlink, path.read_link()?.into_os_string().into_vec())
        } else if metadata.is_file() {
            let mode = if metadata.mode() & 0o100 == 0 {
                Mode::File
            } else {
                Mode::Executable
            };
            match files::read(path, limits::FILE_BYTES) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    let mut hash = Hashing(Xxh3::new());
                    io::copy(
                        &mut io::BufReader::with_capacity(1 << 17, File::open(path)?),
                        &mut hash,
                    )?;
                    return Ok(bare(Image::Large {
                        fingerprint: ImageId(hash.0.digest128()),
                        mode,
                    }));
                }
                bytes => (mode, bytes?),
            }
        } else {
            let commit = Checkout::at(path).and_then(|inner| inner.head().ok()?.commit);
            return Ok(bare(commit.map_or(Image::Absent, Image::Gitlink)));
        };
        let image = Image::Saved {
            id: ImageId::of(&bytes),
            mode,
        };
        Ok(Self {
            image,
            stamp,
            content: Some(Content { mode, bytes }),
        })
    }
}

struct Hashing(Xxh3);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An image is written before the record that names it, so a fresh one is never collected.
const GRACE: Duration = Duration::from_secs(60 * 60);

/// The store. New images go to `folder`; `others` are only read.
#[derive(Debug, Clone)]
pub struct Images {
    folder: PathBuf,
    others: Vec<PathBuf>,
}

impl Images {
    pub fn new(folder: PathBuf, others: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            folder,
            others: others.into_iter().collect(),
        }
    }

    /// Reads a path and saves what it holds.
    pub fn capture(&self, path: &Path) -> Result<(Image, Stamp)> {
        let found = OnDisk::read(path)?;
        self.save(&found)?;
        Ok((found.image, found.stamp))
    }

    pub fn save(&self, found: &OnDisk) -> Result<()> {
        match (found.image.saved(), &found.content) {
            (Some(id), Some(content)) => self.store(id, &content.bytes),
            _ => Ok(()),
        }
    }

    pub fn put(&self, bytes: &[u8]) -> Result<ImageId> {
        let id = ImageId::of(bytes);
        self.store(id, bytes).map(|()| id)
    }

    /// Where a person can read the image.
    pub fn path(&self, id: ImageId) -> Option<PathBuf> {
        let folders = [&self.folder].into_iter().chain(&self.others);
        folders
            .map(|folder| folder.join(format!("{id:?}")))
            .find(|path| path.exists())
    }

    /// An error when the image is missing or damaged.
    pub fn get(&self, id: ImageId) -> Result<Vec<u8>> {
        let read = |folder: &PathBuf| files::read(&folder.join(format!("{id:?}")), u64::MAX).ok();
        let mut copies = [&self.folder]
            .into_iter()
            .chain(&self.others)
            .filter_map(read);
        copies
            .find(|bytes| ImageId::of(bytes) == id)
            .ok_or_else(|| Error::new(format!("the saved copy {id:?} is missing or damaged")))
    }

    /// Saves each sound image of `other` that is not here yet.
    pub(super) fn copy_from(&self, other: &Self) -> Result<()> {
        for entry in files::if_present(fs::read_dir(&other.folder))?
            .into_iter()
            .flatten()
        {
            let name = entry?.file_name();
            let wanted = id_named(&name).filter(|_| !self.folder.join(&name).exists());
            if let Some(bytes) = wanted.and_then(|id| other.get(id).ok()) {
                self.put(&bytes)?;
            }
        }
        Ok(())
    }

    fn store(&self, id: ImageId, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(format!("{id:?}"));
        // Touching restarts its grace. A power cut can leave an image short.
        let whole = || {
            path.metadata()
                .is_ok_and(|metadata| metadata.len() == bytes.len() as u64)
        };
        if files::touch(&path).is_ok() && whole() {
            return Ok(());
        }
        let write = || -> io::Result<()> {
            let create = |path: &Path| {
                File::options()
                    .write(true)
                    .create_new(true)
                    .mode(0o600)
                    .open(path)
            };
            let mut temp = tempfile::Builder::new().make_in(&self.folder, create)?;
            temp.write_all(bytes)?;
            Ok(temp.persist(&path).map(drop)?)
        };
        let written = files::if_present(write()).transpose();
        written
            .unwrap_or_else(|| files::private_folder(&self.folder).and_then(|()| write()))
            .with_context(|| format!("cannot save a copy in {}", text::plain_path(&self.folder)))
    }

    /// Removes the images, and the leftovers of killed writers, that nothing needs.
    pub fn collect(&self, needed: &HashSet<ImageId>, now: Timestamp) -> Result<()> {
        let stale = |path: &Path| {
            path.symlink_metadata()
                .is_ok_and(|metadata| now.since(Stamp::from(&metadata).modified) > GRACE)
        };
        for entry in files::if_present(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            let id = id_named(&entry.file_name());
            let path = entry.path();
            if id.is_some_and(|id| needed.contains(&id)) || !stale(&path) {
                continue;
            }
            // Once it is aside, a writer either touched it already or will write it anew.
            let aside = self.folder.join("going");
            files::if_present(fs::rename(&path, &aside))?;
            files::if_present(if stale(&aside) {
                fs::remove_file(&aside)
            } else {
                fs::rename(&aside, &path)
            })?;
        }
        Ok(())
    }
}

fn id_named(name: &std::ffi::OsStr) -> Option<ImageId> {
    u128::from_str_radix(name.to_str()?, 16).ok().map(ImageId)
}
