//! Decides whether each suspect really differs from HEAD, and gets its image.
//!
//! A file is read at most once for each state that it is in.

use gix::ObjectId;
use gix::index::Entry;
use once_cell::unsync::OnceCell;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Key, key};
use super::departures::{self, Blob};
use super::stat::{self, Found};
use super::tracked::{Tracked, UNSTAGED};
use super::walk::Suspect;
use super::{Copies, Seen, Snapshot};
use crate::error::Result;
use crate::git::{Head, Mode, Oid, Repo};
use crate::ledger::{Image, ImageId, Images, OnDisk, Stamp};
use crate::limits;
use crate::path::RepoPath;

/// Whether a file's content, once through git's filters, is HEAD's or the index's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Likeness {
    committed: bool,
    staged: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Known {
    pub image: Image,
    /// The store has it.
    pub saved: bool,
}

enum Verdict {
    Committed,
    Differs(Image, Stamp),
    Hidden,
}

/// A path, with what HEAD and the index have there.
struct Case<'a> {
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
    lasting: bool,
}

pub struct Judge<'a> {
    repo: &'a Repo,
    images: &'a Images,
    copies: Copies,
    tracked: &'a Tracked,
    cache: &'a mut Cache,
    files: Vec<(RepoPath, Seen)>,
    staged: Vec<(RepoPath, Image)>,
    hidden: Vec<RepoPath>,
}

impl<'a> Judge<'a> {
    pub fn new(
        repo: &'a Repo,
        images: &'a Images,
        copies: Copies,
        tracked: &'a Tracked,
        cache: &'a mut Cache,
        hidden: Vec<RepoPath>,
    ) -> Self {
        Self {
            repo,
            images,
            copies,
            tracked,
            cache,
            files: Vec::new(),
            staged: Vec::new(),
            hidden,
        }
    }

    pub fn finish(self, head: Head) -> Snapshot {
        Snapshot {
            head,
            files: self.files.into_iter().collect(),
            staged: self.staged.into_iter().collect(),
            hidden: self.hidden.into_iter().collect(),
        }
    }

    pub fn consider(&mut self, suspect: Suspect) -> Result<()> {
        let Suspect {
            path,
            entry,
            found,
            attributes,
        } = suspect;
        let committed = entry.and_then(|entry| self.tracked.committed(&path, entry));
        let entry = entry.filter(|entry| !entry.flags.contains(UNSTAGED));
        let staged = entry
            .filter(|entry| departures::has_content(entry))
            .and_then(Blob::of_entry);
        let case = Case {
            path: &path,
            entry,
            committed,
            staged,
            attributes,
            disk: OnceCell::new(),
        };
        let (verdict, as_staged) = match found {
            Found::Nothing => (case.gone(), false),
            Found::Unknown => (Verdict::Hidden, false),
            Found::Folder => self.folder(&case),
            Found::File {
                stamp, read_only, ..
            } if entry.is_none()
                && committed.is_none()
                && stat::is_placeholder(path.as_bytes(), stamp.size, read_only) =>
            {
                return Ok(());
            }
            Found::File { mode, stamp, .. } => self.file(&case, mode, stamp)?,
        };
        if let Some(staged) = staged
            && !as_staged
            && committed.is_none_or(|committed| committed.id != staged.id)
            && let Some(image) = self.staged_image(&path, staged)?
        {
            self.staged.push((path.clone(), image));
        }
        let (tracked, committed) = (entry.is_some(), committed.is_some());
        match verdict {
            Verdict::Committed => {}
            Verdict::Differs(image, stamp) => self.files.push((
                path,
                Seen {
                    image,
                    stamp,
                    tracked,
                    committed,
                },
            )),
            Verdict::Hidden => self.hidden.push(path),
        }
        Ok(())
    }

    /// A folder where git has a file or a submodule.
    fn folder(&self, case: &Case) -> (Verdict, bool) {
        let disk = OnDisk::read(&self.repo.checkout().absolute(case.path));
        let (commit, stamp) = match (disk, case.staged) {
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
            _ => return (case.gone(), false),
        };
        let link = Some(Blob {
            mode: Mode::Gitlink,
            id: commit,
        });
        let verdict = match case.committed == link {
            true => Verdict::Committed,
            false => Verdict::Differs(Image::Gitlink(commit), stamp),
        };
        (verdict, case.staged == link)
    }

    fn file(&mut self, case: &Case, mode: Mode, stamp: Stamp) -> Result<(Verdict, bool)> {
        let like = self.likeness(case, mode, stamp);
        let same_mode = |blob: Blob| self.repo.mode_for_git(mode, Some(blob.mode)) == blob.mode;
        if like.committed && case.committed.is_some_and(same_mode) {
            return Ok((Verdict::Committed, like.staged));
        }
        let key = key((case.path, stamp));
        if let Some(image) = self.known_image(key) {
            return Ok((Verdict::Differs(image, stamp), like.staged));
        }
        let Some(Reading { disk, lasting }) = case.read(self.repo, stamp) else {
            return Ok((Verdict::Hidden, false));
        };
        if disk.image == Image::Absent {
            return Ok((case.gone(), false));
        }
        let saved = self.copies == Copies::Save;
        if saved {
            self.images.save(disk)?;
        }
        if *lasting {
            self.cache.images.learn(
                key,
                Known {
                    image: disk.image,
                    saved,
                },
            );
        }
        Ok((Verdict::Differs(disk.image, disk.stamp), like.staged))
    }

    fn known_image(&self, key: Key) -> Option<Image> {
        let enough = |known: &Known| known.saved || self.copies == Copies::Skip;
        self.cache
            .images
            .get_if(key, enough)
            .map(|known| known.image)
    }

    fn likeness(&mut self, case: &Case, mode: Mode, stamp: Stamp) -> Likeness {
        if case.committed.is_none() && case.staged.is_none() {
            return Likeness::default();
        }
        if let Some(entry) = case
            .entry
            .filter(|entry| self.tracked.vouches_for(entry, mode, &stamp))
        {
            return case.likeness(entry.id);
        }
        let key = key((
            case.path,
            stamp,
            case.attributes,
            case.committed,
            case.staged,
        ));
        if let Some(like) = self.cache.likenesses.get(key) {
            return *like;
        }
        let Some(Reading { disk, lasting }) = case.read(self.repo, stamp) else {
            return Likeness::default();
        };
        // A file that git's filters fail on is kept as changed.
        let Ok(like) = self.compare(case, disk) else {
            return Likeness::default();
        };
        if *lasting {
            self.cache.likenesses.learn(key, like);
        }
        like
    }

    fn compare(&self, case: &Case, disk: &OnDisk) -> Result<Likeness> {
        let hash = |bytes: &[u8]| {
            gix::objs::compute_hash(self.repo.gix().object_hash(), gix::objs::Kind::Blob, bytes)
        };
        match (&disk.content, disk.image) {
            (Some(content), _) => {
                let raw = case.likeness(hash(&content.bytes)?);
                if raw.committed || content.mode == Mode::Symlink {
                    return Ok(raw);
                }
                let clean = self.repo.to_git(case.path, &content.bytes)?;
                Ok(if clean == content.bytes {
                    raw
                } else {
                    case.likeness(hash(&clean)?)
                })
            }
            (None, Image::Large { .. }) => Ok(case.likeness(self.repo.hash_large(case.path)?)),
            _ => Ok(Likeness::default()),
        }
    }

    /// `None` for a blob that the repository lacks, which nobody can lose.
    fn staged_image(&mut self, path: &RepoPath, blob: Blob) -> Result<Option<Image>> {
        let Blob { mode, id: Oid(id) } = blob;
        if mode == Mode::Gitlink {
            return Ok(Some(Image::Gitlink(blob.id)));
        }
        let key = key((path, blob));
        if let Some(image) = self.known_image(key) {
            return Ok(Some(image));
        }
        let Ok(header) = self.repo.gix().find_header(id) else {
            return Ok(None);
        };
        let large = Image::Large {
            fingerprint: ImageId::of(id.as_bytes()),
            mode,
        };
        let saved = self.copies == Copies::Save;
        let image = if header.size() > limits::FILE_BYTES {
            large
        } else {
            let mut bytes = self.repo.blob(id)?;
            if mode != Mode::Symlink {
                bytes = self.repo.to_worktree(path, &bytes).unwrap_or(bytes);
            }
            match bytes.len() as u64 > limits::FILE_BYTES {
                true => large,
                false if saved => Image::Saved {
                    id: self.images.put(&bytes)?,
                    mode,
                },
                false => Image::Saved {
                    id: ImageId::of(&bytes),
                    mode,
                },
            }
        };
        self.cache.images.learn(key, Known { image, saved });
        Ok(Some(image))
    }
}

impl Case<'_> {
    fn gone(&self) -> Verdict {
        match self.committed {
            Some(_) => Verdict::Differs(Image::Absent, Stamp::default()),
            None => Verdict::Committed,
        }
    }

    fn likeness(&self, id: ObjectId) -> Likeness {
        let is = |blob: Option<Blob>| blob.is_some_and(|blob| blob.id.0 == id);
        Likeness {
            committed: is(self.committed),
            staged: is(self.staged),
        }
    }

    /// `None` if the file may not be read.
    fn read(&self, repo: &Repo, stamp: Stamp) -> Option<&Reading> {
        let read = || {
            let settled = stat::is_settled(&stamp);
            let disk = OnDisk::read(&repo.checkout().absolute(self.path)).ok()?;
            Some(Reading {
                lasting: settled && disk.stamp == stamp,
                disk,
            })
        };
        self.disk.get_or_init(read).as_ref()
    }
}
