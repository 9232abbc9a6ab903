//! Decides whether each candidate really differs from HEAD, and gets its image.
//!
//! A file is read at most once for each state that it is in.

use gix::ObjectId;
use gix::index::Entry;
use once_cell::unsync::OnceCell;
use serde::{Deserialize, Serialize};

use super::budget::{self, Budget};
use super::memo::{self, Key, Memo, key};
use super::staged_paths::{self, Blob};
use super::stat::{self, Found};
use super::tracked::{ONLY_IN_HEAD, Tracked};
use super::walk::Candidate;
use crate::debug::{OrLog, debug};
use crate::error::Result;
use crate::git::{self, Mode, Oid, Repo};
use crate::ledger::{FileState, Image, ImageId, Images, OnDisk, Stamp};
use crate::limits;
use crate::path::RepoPath;
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChangedFile {
    pub image: Image,
    pub stamp: Stamp,
    /// The index has this path.
    pub tracked: bool,
    /// HEAD has this path.
    pub committed: bool,
}

impl ChangedFile {
    /// The image that it has, or would have, without being read.
    pub(super) fn unread(&self) -> Option<Image> {
        Some(Image::unread(&self.stamp, self.image.mode()?))
    }

    pub(super) fn is_unread(&self) -> bool {
        self.unread() == Some(self.image)
    }
}

/// Whether the images that a snapshot names must be in the store afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Save,
    Skip,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FileMemos {
    comparisons: Memo<SameAs>,
    pub images: Memo<CachedImage>,
}

impl FileMemos {
    pub fn changed(&self) -> bool {
        self.comparisons.changed() || self.images.changed()
    }
}

/// Whether a file's content, once through git's filters, is HEAD's or the index's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct SameAs {
    committed: bool,
    staged: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CachedImage {
    pub image: Image,
    /// When it was put in the store.
    pub saved: Option<Timestamp>,
}

enum DiskState {
    Committed,
    Differs(Image, Stamp),
    Hidden,
}

/// A path, with what HEAD and the index have there.
struct Versions<'a> {
    path: &'a RepoPath,
    entry: Option<&'a Entry>,
    committed: Option<Blob>,
    staged: Option<Blob>,
    attributes: Key,
    disk: OnceCell<Option<Reading>>,
}

struct Reading {
    disk: OnDisk,
    /// What was read may be remembered under the stamp that the walk saw.
    cacheable: bool,
}

#[derive(Default)]
pub struct Differences {
    pub files: Vec<(RepoPath, ChangedFile)>,
    pub staged: Vec<(RepoPath, Image)>,
    pub hidden: Vec<RepoPath>,
}

pub struct Inspector<'a> {
    repo: &'a Repo,
    images: &'a Images,
    is_sound: Box<dyn FnMut(ImageId) -> bool + 'a>,
    /// The present moment, if copies are saved.
    saving: Option<Timestamp>,
    tracked: &'a Tracked,
    cache: &'a mut FileMemos,
    budget: Budget<'a>,
    found: Differences,
}

impl<'a> Inspector<'a> {
    pub fn new(
        repo: &'a Repo,
        images: &'a Images,
        copies: Copies,
        tracked: &'a Tracked,
        cache: &'a mut FileMemos,
        budget: Budget<'a>,
    ) -> Self {
        let mut read = None;
        Self {
            repo,
            images,
            is_sound: Box::new(move |id| read.get_or_insert_with(|| images.reader())(id).is_some()),
            saving: (copies == Copies::Save).then(|| std::time::SystemTime::now().into()),
            tracked,
            cache,
            budget,
            found: Differences::default(),
        }
    }

    pub fn inspect_all(mut self, candidates: Vec<Candidate<'a>>) -> Result<Differences> {
        let with_record = |it: Candidate<'a>| ((self.budget.recorded)(&it.path), it);
        let mut candidates: Vec<_> = candidates.into_iter().map(with_record).collect();
        candidates.sort_by_cached_key(|(last, it)| match it.found {
            Found::File { stamp, .. } => {
                Some(budget::rank(last.is_some() || it.entry.is_some(), &stamp))
            }
            _ => None,
        });
        for (last, candidate) in candidates {
            self.inspect(candidate, last)?;
        }
        Ok(self.found)
    }

    fn inspect(&mut self, candidate: Candidate, last: Option<FileState>) -> Result<()> {
        let Candidate {
            path,
            entry,
            found,
            attributes,
        } = candidate;
        let committed = entry.and_then(|entry| self.tracked.committed(&path, entry));
        let entry = entry.filter(|entry| !entry.flags.contains(ONLY_IN_HEAD));
        let staged = entry
            .filter(|entry| staged_paths::has_content(entry))
            .and_then(Blob::of_entry);
        let versions = Versions {
            path: &path,
            entry,
            committed,
            staged,
            attributes,
            disk: OnceCell::new(),
        };
        let (state, as_staged) = match found {
            Found::Nothing => (versions.gone(), false),
            Found::Unknown => (DiskState::Hidden, false),
            Found::Folder => self.folder(&versions),
            Found::File {
                stamp, read_only, ..
            } if entry.is_none()
                && committed.is_none()
                && stat::is_placeholder(path.as_bytes(), stamp.size, read_only) =>
            {
                return Ok(());
            }
            Found::File { mode, stamp, .. } => self.file(&versions, mode, stamp, last)?,
        };
        if let Some(staged) = staged
            && !as_staged
            && committed.is_none_or(|committed| committed.id != staged.id)
            && let Some(image) = self.staged_image(&path, staged)?
        {
            self.found.staged.push((path.clone(), image));
        }
        let (tracked, committed) = (entry.is_some(), committed.is_some());
        match state {
            DiskState::Committed => {}
            DiskState::Differs(image, stamp) => self.found.files.push((
                path,
                ChangedFile {
                    image,
                    stamp,
                    tracked,
                    committed,
                },
            )),
            DiskState::Hidden => self.found.hidden.push(path),
        }
        Ok(())
    }

    /// A folder where git has a file or a submodule.
    fn folder(&self, versions: &Versions) -> (DiskState, bool) {
        let disk = OnDisk::read(&self.repo.checkout().absolute(versions.path));
        let (commit, stamp) = match (disk, versions.staged) {
            (
                Ok(OnDisk {
                    image: Image::Gitlink(commit),
                    stamp,
                    ..
                }),
                _,
            ) => (commit, stamp),
            // A submodule that was never cloned is as the index has it.
            (
                _,
                Some(Blob {
                    mode: Mode::Gitlink,
                    id,
                }),
            ) => (id, Stamp::default()),
            _ => return (versions.gone(), false),
        };
        let link = Some(Blob {
            mode: Mode::Gitlink,
            id: commit,
        });
        let state = match versions.committed == link {
            true => DiskState::Committed,
            false => DiskState::Differs(Image::Gitlink(commit), stamp),
        };
        (state, versions.staged == link)
    }

    fn file(
        &mut self,
        versions: &Versions,
        mode: Mode,
        stamp: Stamp,
        last: Option<FileState>,
    ) -> Result<(DiskState, bool)> {
        let same = self.same_as(versions, mode, stamp);
        let same_mode = |blob: Blob| self.repo.mode_for_git(mode, Some(blob.mode)) == blob.mode;
        if same.committed && versions.committed.is_some_and(same_mode) {
            return Ok((DiskState::Committed, same.staged));
        }
        let key = key((versions.path, stamp));
        let may_read = self.budget.admits(last, versions.entry.is_some(), &stamp);
        let without_reading = budget::still_unread(last, &stamp, mode)
            .or_else(|| self.cached_image(key, stamp.size, may_read))
            .or_else(|| (!may_read).then(|| Image::unread(&stamp, mode)));
        if let Some(image) = without_reading {
            return Ok((DiskState::Differs(image, stamp), same.staged));
        }
        self.budget.read(stamp.size);
        let Some(Reading { disk, cacheable }) = versions.read(self.repo, stamp) else {
            return Ok((DiskState::Hidden, false));
        };
        if disk.image == Image::Absent {
            return Ok((versions.gone(), false));
        }
        let saved = self.saving;
        if saved.is_some() {
            self.images.save(disk)?;
        }
        if *cacheable {
            let image = disk.image;
            self.cache.images.learn(key, CachedImage { image, saved });
        }
        Ok((DiskState::Differs(disk.image, disk.stamp), same.staged))
    }

    /// `None` also where its copy is missing or in doubt, so that it is saved again.
    fn cached_image(&mut self, key: Key, size: u64, may_read: bool) -> Option<Image> {
        let CachedImage { image, saved } = *self.cache.images.get(key)?;
        let (Some(now), Some(id)) = (self.saving, image.saved()) else {
            return Some(image);
        };
        if now.since(saved?) > budget::uptime() && may_read {
            return None;
        }
        if self.budget.may_check(size) && !(self.is_sound)(id) {
            debug!("the saved copy {id:?} is damaged");
            // Damage seldom comes alone.
            self.budget.checking = u64::MAX;
            return None;
        }
        Some(image)
    }

    fn same_as(&mut self, versions: &Versions, mode: Mode, stamp: Stamp) -> SameAs {
        if versions.committed.is_none() && versions.staged.is_none() {
            return SameAs::default();
        }
        if let Some(entry) = versions
            .entry
            .filter(|entry| self.tracked.stat_matches(entry, mode, &stamp))
        {
            return versions.same_as(entry.id);
        }
        let key = key((
            versions.path,
            stamp,
            versions.attributes,
            versions.committed,
            versions.staged,
        ));
        // Under a key of its own, so that a verb which waits for filters still gets the true answer.
        let timed_out = memo::key((key, "timed out"));
        let known = &self.cache.comparisons;
        let given_up = || git::is_time_limited().then(|| known.get(timed_out))?;
        if let Some(same) = known.get(key).or_else(given_up) {
            return *same;
        }
        let Some(Reading { disk, cacheable }) = versions.read(self.repo, stamp) else {
            return SameAs::default();
        };
        // A file that git's filters fail on is kept as changed.
        let Some(same) = self.compare(versions, disk).or_log() else {
            if git::hung_filter().is_some() {
                self.cache.comparisons.learn(timed_out, SameAs::default());
            }
            return SameAs::default();
        };
        if *cacheable {
            self.cache.comparisons.learn(key, same);
        }
        same
    }

    fn compare(&self, versions: &Versions, disk: &OnDisk) -> Result<SameAs> {
        let hash = |bytes: &[u8]| {
            gix::objs::compute_hash(self.repo.gix().object_hash(), gix::objs::Kind::Blob, bytes)
        };
        match (&disk.content, disk.image) {
            (Some(content), _) => {
                let raw = versions.same_as(hash(&content.bytes)?);
                if raw.committed || content.mode == Mode::Symlink {
                    return Ok(raw);
                }
                let clean = self.repo.to_git(versions.path, &content.bytes)?;
                Ok(if clean == content.bytes {
                    raw
                } else {
                    versions.same_as(hash(&clean)?)
                })
            }
            (None, Image::Large { .. }) => {
                Ok(versions.same_as(self.repo.hash_large(versions.path)?))
            }
            _ => Ok(SameAs::default()),
        }
    }

    /// `None` for a blob that the repository lacks, which nobody can lose.
    fn staged_image(&mut self, path: &RepoPath, blob: Blob) -> Result<Option<Image>> {
        let Blob { mode, id: Oid(id) } = blob;
        if mode == Mode::Gitlink {
            return Ok(Some(Image::Gitlink(blob.id)));
        }
        let key = key((path, blob));
        // The size of a blob is not known without a look at it, so it is checked as a small one.
        if let Some(image) = self.cached_image(key, 0, true) {
            return Ok(Some(image));
        }
        let Some(header) = self.repo.gix().find_header(id).or_log() else {
            return Ok(None);
        };
        let (fingerprint, saved) = (ImageId::of(id.as_bytes()), self.saving);
        let mut image = Image::Large { fingerprint, mode };
        if header.size() <= limits::FILE_BYTES {
            let mut bytes = self.repo.blob(id)?;
            if mode != Mode::Symlink {
                bytes = self
                    .repo
                    .to_worktree(path, &bytes)
                    .or_log()
                    .unwrap_or(bytes);
            }
            if bytes.len() as u64 <= limits::FILE_BYTES {
                let id =
                    saved.map_or_else(|| Ok(ImageId::of(&bytes)), |_| self.images.put(&bytes))?;
                image = Image::Saved { id, mode };
            }
        }
        self.cache.images.learn(key, CachedImage { image, saved });
        Ok(Some(image))
    }
}

impl Versions<'_> {
    fn gone(&self) -> DiskState {
        match self.committed {
            Some(_) => DiskState::Differs(Image::Absent, Stamp::default()),
            None => DiskState::Committed,
        }
    }

    fn same_as(&self, id: ObjectId) -> SameAs {
        let is = |blob: Option<Blob>| blob.is_some_and(|blob| blob.id.0 == id);
        SameAs {
            committed: is(self.committed),
            staged: is(self.staged),
        }
    }

    /// `None` if the file may not be read.
    fn read(&self, repo: &Repo, stamp: Stamp) -> Option<&Reading> {
        let read = || {
            let settled = stat::is_settled(&stamp);
            let disk = OnDisk::read(&repo.checkout().absolute(self.path)).or_log()?;
            Some(Reading {
                cacheable: settled && disk.stamp == stamp,
                disk,
            })
        };
        self.disk.get_or_init(read).as_ref()
    }
}
