//! The scan: every way in which a checkout differs from HEAD, at one moment.
//!
//! It runs before and after most commands, so it has to cost less than `git status`. git's index is
//! its stat cache, and is only ever read. A side file remembers what the index lacks: folders'
//! untracked names, and what became of the files that had to be read. Like git's untracked cache,
//! it relies on a folder's times changing when its names do.

mod budget;
mod folder;
mod inspect;
mod listing;
mod memo;
mod queue;
mod respell;
mod staged_paths;
mod stat;
mod stored;
mod tracked;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Head, Repo};
use crate::ledger::{FileState, Image, ImageId, Images};
use crate::path::RepoPath;
use inspect::{FileMemos, Inspector};
use listing::Listing;
use memo::Memo;
use staged_paths::StagedPath;
use tracked::Tracked;

pub use budget::{Budget, found_unread, still_unread};
pub use inspect::{ChangedFile, Copies};
pub use queue::in_pool;
pub use stat::{is_settled, stamp_of, was_settled};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub head: Head,
    /// Every path whose state on disk differs from HEAD: changed, new or deleted.
    pub files: BTreeMap<RepoPath, ChangedFile>,
    /// What the index holds and neither HEAD nor the disk does, as it would be checked out.
    pub staged: BTreeMap<RepoPath, Image>,
    /// What is there but was not looked into: ignored, unreadable and special files, other
    /// checkouts, and entries that git is told to assume unchanged. A folder covers all below it.
    pub hidden: BTreeSet<RepoPath>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    staged_paths: Memo<Vec<StagedPath>>,
    listings: Memo<Listing>,
    files: FileMemos,
}

impl Snapshot {
    /// Scans the checkout. Any number of scans may share `cache_file` at once, as long as they
    /// share `images` too. If it is damaged or cannot be written, they only take longer.
    pub fn take(repo: &Repo, images: &Images, cache_file: &Path, copies: Copies) -> Result<Self> {
        Self::take_within(Budget::UNLIMITED, repo, images, cache_file, copies)
    }

    /// [`Self::take`], where the files that the budget does not reach are [`Image::unread`].
    pub fn take_within(
        budget: Budget,
        repo: &Repo,
        images: &Images,
        cache_file: &Path,
        copies: Copies,
    ) -> Result<Self> {
        let head = repo.checkout().head()?;
        let mut cache: Cache = crate::cache::load(cache_file).unwrap_or_default();
        let tracked = Tracked::read(repo, head.commit, &mut cache.staged_paths)?;
        let (candidates, mut hidden) = walk::walk(
            repo,
            &tracked,
            cache.files.images.len(),
            &mut cache.listings,
        )?;
        let candidates = respell::as_git_spells(repo.checkout(), candidates);
        let inspector = Inspector::new(repo, images, copies, &tracked, &mut cache.files, budget);
        let found = inspector.inspect_all(candidates)?;
        hidden.extend(found.hidden);
        if cache.staged_paths.changed() || cache.listings.changed() || cache.files.changed() {
            // A sandbox may not write here. The next scan then does the same work again.
            crate::cache::store(cache_file, &cache).or_log();
        }
        Ok(Self {
            head,
            files: found.files.into_iter().collect(),
            staged: found.staged.into_iter().collect(),
            hidden: hidden.into_iter().collect(),
        })
    }

    /// Gives an unchanged file that only one of the two scans read, moved or not, its earlier image.
    pub fn aligned_with(mut self, earlier: &Self) -> Self {
        let mut files = self.files.values().chain(earlier.files.values());
        if files.any(ChangedFile::is_unread) {
            let files = earlier.files.values();
            let by_stat: HashMap<_, _> = files.filter_map(|it| Some((it.unread()?, it))).collect();
            for file in self.files.values_mut() {
                let old = file.unread().and_then(|unread| by_stat.get(&unread));
                if let Some(old) = old.filter(|old| old.is_unread() || file.is_unread()) {
                    file.image = old.image;
                }
            }
        }
        self
    }

    /// Whether nothing but its time says that a file has changed since `earlier`.
    pub fn may_be_only_touched(&self, earlier: &Self, path: &RepoPath) -> bool {
        let both = self.files.get(path).zip(earlier.files.get(path));
        both.is_some_and(|(new, old)| {
            (new.is_unread() || old.is_unread()) && new.stamp.size == old.stamp.size
        })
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
        (!is_hidden(&self.hidden, path)).then(|| Image::at_head(self.head.commit))
    }
}

/// Whether a snapshot's `hidden` has the path or a folder above it.
pub fn is_hidden(hidden: &BTreeSet<RepoPath>, path: &RepoPath) -> bool {
    let bytes = path.as_bytes();
    let mut ends = bytes.find_iter("/").chain([bytes.len()]);
    ends.any(|end| hidden.contains(&bytes[..end]))
}

/// The paths at which `index` differs from `head`, in order.
pub fn departed(
    repo: &Repo,
    index: &gix::index::State,
    head: Option<crate::git::Oid>,
) -> Result<Vec<RepoPath>> {
    let found = staged_paths::find(repo, index, head)?;
    Ok(found.into_iter().map(|staged| staged.path).collect())
}

/// The saved images that the next scan will name without saving them again.
pub fn cached_images(cache_file: &Path) -> Vec<ImageId> {
    let cache: Cache = crate::cache::load(cache_file).unwrap_or_default();
    let saved = cache.files.images.known().filter(|it| it.saved.is_some());
    saved.filter_map(|it| it.image.saved()).collect()
}
