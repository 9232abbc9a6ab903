//! The scan: every way in which a checkout differs from HEAD, at one moment.
//!
//! It runs before and after most commands, so it has to cost less than `git status`. git's index is
//! its stat cache, and is only ever read. A side file remembers what the index lacks: folders'
//! untracked names, and what became of the files that had to be read. Like git's untracked cache,
//! it relies on a folder's times changing when its names do.

mod cache;
mod departures;
mod folder;
mod judge;
mod listing;
mod queue;
mod stat;
mod stored;
mod tracked;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::ByteSlice;

use crate::error::Result;
use crate::git::{Head, Repo};
use crate::ledger::{FileState, Image, ImageId, Images, Stamp};
use crate::path::RepoPath;
use cache::Cache;
use judge::Judge;
use tracked::Tracked;

pub use stat::{is_settled, stamp_of, was_settled};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub head: Head,
    /// Every path whose state on disk differs from HEAD: changed, new or deleted.
    pub files: BTreeMap<RepoPath, Seen>,
    /// What the index holds and neither HEAD nor the disk does, as it would be checked out.
    pub staged: BTreeMap<RepoPath, Image>,
    /// What is there but was not looked into: ignored, unreadable and special files, other
    /// checkouts, and entries that git is told to assume unchanged. A folder covers all below it.
    hidden: BTreeSet<RepoPath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seen {
    pub image: Image,
    pub stamp: Stamp,
    /// The index has this path.
    pub tracked: bool,
    /// HEAD has this path.
    pub committed: bool,
}

/// Whether the images that a snapshot names must be in the store afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Save,
    Skip,
}

impl Snapshot {
    /// Scans the checkout. Any number of scans may share `cache_file` at once, as long as they
    /// share `images` too. If it is damaged or cannot be written, they only take longer.
    pub fn take(repo: &Repo, images: &Images, cache_file: &Path, copies: Copies) -> Result<Self> {
        let head = repo.checkout().head()?;
        let mut cache = Cache::load(cache_file);
        let tracked = Tracked::read(repo, head.commit, &mut cache.departures)?;
        let (suspects, hidden) =
            walk::walk(repo, &tracked, cache.images.len(), &mut cache.listings)?;
        let mut judge = Judge::new(repo, images, copies, &tracked, &mut cache, hidden);
        for suspect in suspects {
            judge.consider(suspect)?;
        }
        let snapshot = judge.finish(head);
        cache.store(cache_file);
        Ok(snapshot)
    }

    /// [`Self::image`], with the HEAD and the time that go with it.
    pub fn state(&self, path: &RepoPath) -> Option<FileState> {
        let seen = self.files.get(path);
        Some(FileState {
            image: self.image(path)?,
            head: self.head.commit,
            modified: seen.map(|seen| seen.stamp.modified).unwrap_or_default(),
        })
    }

    /// What `path` held, or `None` if the scan could not tell. So a file that has only become
    /// ignored is not taken for deleted, nor one that no longer is for new.
    pub fn image(&self, path: &RepoPath) -> Option<Image> {
        if let Some(seen) = self.files.get(path) {
            return Some(seen.image);
        }
        let bytes = path.as_bytes();
        let mut ends = bytes.find_iter("/").chain([bytes.len()]);
        let hidden = ends.any(|end| self.hidden.contains(&bytes[..end]));
        (!hidden).then(|| Image::at_head(self.head.commit))
    }
}

/// The paths at which `index` differs from `head`, in order.
pub fn departed(
    repo: &Repo,
    index: &gix::index::State,
    head: Option<crate::git::Oid>,
) -> Result<Vec<RepoPath>> {
    let found = departures::find(repo, index, head)?;
    Ok(found.into_iter().map(|departure| departure.path).collect())
}

/// The saved images that the next scan will name without saving them again.
pub fn cached_images(cache_file: &Path) -> Vec<ImageId> {
    let cache = Cache::load(cache_file);
    let saved = cache.images.known().filter(|known| known.saved);
    saved.filter_map(|known| known.image.saved()).collect()
}
