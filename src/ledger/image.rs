//! Images: what a path held at one moment, and the store of their bytes, named by content.

mod index;
mod packs;

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Content, Mode, Oid};
use crate::path::RepoPath;
use crate::time::Timestamp;
use crate::{files, limits, text};
use packs::Packs;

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
    /// Not copied. The fingerprint is a hash of its bytes, or else see [`Image::unread`].
    #[n(3)] Large { #[n(0)] fingerprint: ImageId, #[n(1)] mode: Mode },
    /// A submodule at this commit.
    #[n(4)] Gitlink(#[n(0)] Oid),
}

impl Image {
    /// The image of a path that is as HEAD has it.
    pub fn at_head(commit: Option<Oid>) -> Self {
        commit.map_or(Self::Absent, Self::Committed)
    }

    /// A file that there is no time to read, named by the stat data that a rename keeps.
    pub fn unread(stamp: &Stamp, mode: Mode) -> Self {
        let facts = [stamp.modified.0, stamp.size, stamp.inode].map(u64::to_le_bytes);
        let fingerprint = ImageId::of(facts.as_flattened());
        Self::Large { fingerprint, mode }
    }

    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Saved { mode, .. } | Self::Large { mode, .. } => Some(*mode),
            _ => None,
        }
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
        if crate::path::is_behind_symlink(&checkout.root, path.as_path()) {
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

    pub fn mode_of(metadata: &Metadata) -> Mode {
        match metadata.mode() & 0o100 {
            _ if metadata.is_symlink() => Mode::Symlink,
            0 => Mode::File,
            _ => Mode::Executable,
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
        let mode = Self::mode_of(&metadata);
        let bytes = if metadata.is_symlink() {
            path.read_link()?.into_os_string().into_vec()
        } else if metadata.is_file() {
            if stamp.size > limits::HASHED_FILE_BYTES {
                return Ok(bare(Image::unread(&stamp, mode)));
            }
            match files::read(path, limits::FILE_BYTES) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                    let mut hash = Xxh3::new();
                    io::copy(
                        &mut io::BufReader::with_capacity(1 << 17, File::open(path)?),
                        &mut hash,
                    )?;
                    return Ok(bare(Image::Large {
                        fingerprint: ImageId(hash.digest128()),
                        mode,
                    }));
                }
                bytes => bytes?,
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

/// An image is written before the record that names it, so a fresh one is never collected.
pub(super) const GRACE: Duration = Duration::from_secs(60 * 60);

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

    /// Writes the image out as a file for a person to read. That goes when the image does.
    pub fn path(&self, id: ImageId) -> Option<PathBuf> {
        let (path, bytes) = (loose(&self.folder, id), self.get(id).or_log()?);
        files::private_folder(&self.folder).or_log()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).or_log()?;
        file.write_all(&bytes).or_log()?;
        file.persist(&path).or_log().map(|_| path)
    }

    /// An error when the image is missing or damaged.
    pub fn get(&self, id: ImageId) -> Result<Vec<u8>> {
        // A collection may have been moving it, or the index may have to be made again.
        let under_lock = || Packs::writer(&self.folder).or_log()?.get(id.0);
        let found = self.reader()(id)
            .or_else(|| self.reader()(id))
            .or_else(under_lock);
        found.ok_or_else(|| Error::new(format!("the saved copy {id:?} is missing or damaged")))
    }

    /// Reads many images at less cost than [`Self::get`], but may miss one that is being put or moved.
    pub fn reader(&self) -> impl FnMut(ImageId) -> Option<Vec<u8>> {
        let folders = [&self.folder].into_iter().chain(&self.others);
        let mut stores: Vec<_> = folders.map(|it| (it, Packs::reader(it).ok())).collect();
        move |id| {
            stores.iter_mut().find_map(|(folder, packs)| {
                packs.as_mut().and_then(|it| it.get(id.0)).or_else(|| {
                    let bytes = files::read(&loose(folder, id), u64::MAX).ok()?;
                    (ImageId::of(&bytes) == id).then_some(bytes)
                })
            })
        }
    }

    /// Saves each sound image of `other` that is not here yet.
    pub(super) fn copy_from(&self, other: &Self) -> Result<()> {
        let (here, mut read) = (self.packed()?, other.reader());
        let loose = other.loose_files()?.into_iter().filter_map(|(id, _)| id);
        for id in other.packed()?.into_iter().map(ImageId).chain(loose) {
            if let Some(bytes) = (!here.contains(&id.0)).then(|| read(id)).flatten() {
                self.store(id, &bytes)?;
            }
        }
        Ok(())
    }

    fn store(&self, id: ImageId, bytes: &[u8]) -> Result<()> {
        Packs::writer(&self.folder)
            .and_then(|mut packs| packs.put(id.0, bytes))
            .with_context(|| format!("cannot save a copy in {}", text::plain_path(&self.folder)))
    }

    /// Whether anything but onetree may have written a pack lately. A writer ends with the index.
    pub fn may_be_damaged(&self) -> bool {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let packs = files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"pack-"));
        let changed = |file: io::Result<fs::Metadata>| Some(Stamp::from(&file.ok()?).changed);
        packs.map(|pack| changed(pack.metadata())).max().flatten()
            > changed(self.folder.join("index").metadata())
    }

    /// Finds again what a damaged index has lost.
    pub fn reindex(&self) -> Result<()> {
        Ok(Packs::writer(&self.folder)?.reindex()?)
    }

    /// Removes the images, and the leftovers of killed writers, that nothing needs.
    pub fn collect(&self, needed: &HashSet<ImageId>, now: Timestamp) -> Result<()> {
        let (mut packs, mut packed) = (Packs::writer(&self.folder)?, needed.clone());
        let indexed = packs.ids()?;
        for (id, path) in self.loose_files()? {
            if let Some(id) = id.filter(|id| needed.contains(id)) {
                if !indexed.contains(&id.0) {
                    packed.remove(&id);
                }
            } else if let Some(file) = path.symlink_metadata().or_log()
                && now.since(Stamp::from(&file).modified) > GRACE
            {
                fs::remove_file(path).or_log();
            }
        }
        let since = now
            .since(Timestamp::default())
            .saturating_sub(GRACE)
            .as_secs()
            / 60;
        Ok(packs.collect(packed.iter().map(|id| id.0).collect(), since as u32)?)
    }

    fn packed(&self) -> io::Result<HashSet<u128>> {
        let ids = Packs::reader(&self.folder).and_then(|packs| packs.ids());
        Ok(files::if_present(ids)?.unwrap_or_default())
    }

    /// The files that [`loose`] names, and temporary ones, which have no id.
    fn loose_files(&self) -> io::Result<Vec<(Option<ImageId>, PathBuf)>> {
        let files = files::if_present(fs::read_dir(&self.folder))?;
        let named = files.into_iter().flatten().flatten().filter_map(|file| {
            let name = file.file_name().into_string().ok()?;
            let id = u128::from_str_radix(&name, 16).ok().map(ImageId);
            (id.is_some() || name.starts_with(".tmp")).then(|| (id, file.path()))
        });
        Ok(named.collect())
    }
}

/// An image as a file of its own: written out for a person, or saved with ledger format 1.
fn loose(folder: &Path, id: ImageId) -> PathBuf {
    folder.join(format!("{id:?}"))
}
