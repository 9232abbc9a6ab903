//! Turns images into what ownership compares: content in the form that git would store.

use gix::ObjectId;

use super::Work;
use super::snapshot::still_unread;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Content, Mode, Oid, lines};
use crate::ledger::{FileState, Image, ImageId, OnDisk};
use crate::limits;
use crate::ownership::Version;
use crate::path::RepoPath;

/// Reads and compares what files held, through the store and git's filters.
#[derive(Clone, Copy)]
pub struct Contents<'w>(&'w Work);

impl Work {
    pub fn contents(&self) -> Contents<'_> {
        Contents(self)
    }
}

impl Contents<'_> {
    /// An image's bytes as they are on disk. `None` if it is absent, too large or a submodule.
    pub fn on_disk_form(&self, path: &RepoPath, image: Image) -> Result<Option<Content>> {
        Ok(match image {
            Image::Saved { id, mode } => Some(Content {
                mode,
                bytes: self.0.images().get(id)?,
            }),
            Image::Committed(commit) => {
                let content = self
                    .0
                    .repo()?
                    .content(commit, path)?
                    .filter(|content| content.mode != Mode::Gitlink);
                content
                    .map(|content| self.checked_out(path, content))
                    .transpose()?
            }
            Image::Absent | Image::Large { .. } | Image::Gitlink(_) => None,
        })
    }

    /// What git would check out for this content.
    pub fn checked_out(&self, path: &RepoPath, content: Content) -> Result<Content> {
        Ok(match content.mode {
            Mode::File | Mode::Executable => Content {
                bytes: self.0.repo()?.to_worktree(path, &content.bytes)?,
                ..content
            },
            Mode::Symlink | Mode::Gitlink => content,
        })
    }

    /// [`Self::checked_out`], for a part of the file `found`, which keeps the form that it has.
    pub fn checked_out_like(
        &self,
        path: &RepoPath,
        content: Content,
        found: &OnDisk,
    ) -> Result<Content> {
        let Some(old) = &found.content else {
            return self.checked_out(path, content);
        };
        if self.checked_in(path, old, self.0.head()?.commit)?.bytes == old.bytes {
            return Ok(content);
        }
        let Content { mode, bytes } = self.checked_out(path, content)?;
        Ok(Content {
            mode,
            bytes: lines::with_line_ends_of(&old.bytes, &bytes),
        })
    }

    /// What git would store for this content, over the commit `head`.
    pub fn checked_in(
        &self,
        path: &RepoPath,
        content: &Content,
        head: Option<Oid>,
    ) -> Result<Content> {
        let mode = self.mode_in_git(path, content.mode, head)?;
        let bytes = match mode {
            Mode::File | Mode::Executable => self.0.repo()?.to_git(path, &content.bytes)?,
            Mode::Symlink | Mode::Gitlink => content.bytes.clone(),
        };
        Ok(Content { mode, bytes })
    }

    fn mode_in_git(&self, path: &RepoPath, mode: Mode, head: Option<Oid>) -> Result<Mode> {
        let repo = self.0.repo()?;
        Ok(repo.mode_for_git(mode, repo.entry(head, path)?.map(|(mode, _)| mode)))
    }

    /// Whether two images hold the same. Only a committed one can, under another name.
    pub fn same(&self, path: &RepoPath, a: Image, b: Image) -> Result<bool> {
        let (commit, other) = match (a, b) {
            _ if a == b => return Ok(true),
            (Image::Committed(commit), other) | (other, Image::Committed(commit)) => {
                (Some(commit), other)
            }
            _ => return Ok(false),
        };
        let repo = self.0.repo()?;
        match (repo.entry(commit, path)?, other) {
            (entry, Image::Committed(other)) => Ok(entry == repo.entry(other, path)?),
            (None, _) | (_, Image::Absent) => {
                Ok(repo.entry(commit, path)?.is_none() && other == Image::Absent)
            }
            (Some(_), image) => {
                let state = FileState {
                    image,
                    head: commit,
                    modified: self.0.now,
                };
                Ok(self.version(path, state, None)? == self.committed_version(path, commit)?)
            }
        }
    }

    /// Whether there is no file. A scan says of an untracked one that is gone that it is as in HEAD.
    pub fn is_gone(&self, path: &RepoPath, image: Image) -> bool {
        self.same(path, image, Image::Absent).or_log() == Some(true)
    }

    /// Whether a file, or its blob in HEAD, is not the same at two moments.
    pub fn differs(&self, path: &RepoPath, a: FileState, b: FileState) -> Result<bool> {
        let head_moved = a.head != b.head
            && self.blob_in(a.head, path).ok() != Some(self.blob_in(b.head, path)?);
        Ok(head_moved || !self.same(path, a.image, b.image).unwrap_or(false))
    }

    pub fn blob_in(&self, commit: Option<Oid>, path: &RepoPath) -> Result<Option<Oid>> {
        Ok(self.0.repo()?.entry(commit, path)?.map(|(_, id)| Oid(id)))
    }

    /// `found` spares a trip to the store, where the image need not be.
    pub fn version(
        &self,
        path: &RepoPath,
        state: FileState,
        found: Option<&OnDisk>,
    ) -> Result<Version> {
        let of = |content: &Content| {
            let Content { mode, bytes } = self.checked_in(path, content, state.head)?;
            Ok(Version::of(mode, bytes))
        };
        match (state.image, found.and_then(|found| found.content.as_ref())) {
            (Image::Absent, _) => Ok(Version::Absent),
            (Image::Committed(commit), _) => self.committed_version(path, Some(commit)),
            (Image::Saved { .. }, Some(content)) => of(content),
            (Image::Saved { id, mode }, None) => of(&Content {
                mode,
                bytes: self.0.images().get(id)?,
            }),
            (Image::Gitlink(commit), _) => Ok(Version::of(
                Mode::Gitlink,
                commit.0.to_string().into_bytes(),
            )),
            (Image::Large { fingerprint, mode }, _) => {
                let mode = self.mode_in_git(path, mode, state.head)?;
                Ok(Version::Opaque {
                    mode,
                    fingerprint: fingerprint.0,
                })
            }
        }
    }

    /// A file as it was found, under the present HEAD. Whether one too large to copy is as HEAD
    /// has it can be told only now.
    pub fn state_of(&self, path: &RepoPath, found: &OnDisk) -> Result<FileState> {
        self.state_under(self.0.head()?.commit, path, found)
    }

    pub fn state_under(
        &self,
        head: Option<Oid>,
        path: &RepoPath,
        found: &OnDisk,
    ) -> Result<FileState> {
        let unread = |mode| still_unread(self.0.last_recorded(path), &found.stamp, mode);
        let mut image = found.image.mode().and_then(unread).unwrap_or(found.image);
        if let Image::Large { mode, .. } = image
            && let Some(entry) = self.0.repo()?.entry(head, path)?
            && entry
                == (
                    self.mode_in_git(path, mode, head)?,
                    self.0.repo()?.hash_large(path)?,
                )
        {
            image = Image::at_head(head);
        }
        Ok(FileState {
            image,
            head,
            modified: found.stamp.modified,
        })
    }

    pub fn committed_version(&self, path: &RepoPath, commit: Option<Oid>) -> Result<Version> {
        self.stored_version(self.0.repo()?.entry(commit, path)?)
    }

    /// What an entry of a tree or of the index holds.
    pub fn stored_version(&self, entry: Option<(Mode, ObjectId)>) -> Result<Version> {
        let repo = self.0.repo()?;
        let Some((mode, id)) = entry else {
            return Ok(Version::Absent);
        };
        if repo
            .gix()
            .find_header(id)
            .is_ok_and(|header| header.size() > limits::FILE_BYTES)
        {
            return Ok(Version::Opaque {
                mode,
                fingerprint: ImageId::of(id.as_bytes()).0,
            });
        }
        Ok(Version::of(mode, repo.content_of(mode, id)?.bytes))
    }
}
