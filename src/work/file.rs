//! Who has what in one file, as it is now.

use super::fold::Fold;
use super::{FileLog, Work};
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::{Checkpoint, OnDisk, Stamp, Writer};
use crate::ownership::Weave;
use crate::path::RepoPath;
use crate::session::SessionId;

/// A file's lines with their owners, as it is on disk and in HEAD now.
pub struct FileWork {
    pub path: RepoPath,
    pub weave: Weave,
    pub found: OnDisk,
    pub writers: Vec<Writer>,
}

impl Work {
    pub fn read(&self, path: &RepoPath) -> Result<OnDisk> {
        OnDisk::in_checkout(&self.checkout, path)
    }

    pub fn file(&self, path: &RepoPath) -> Result<FileWork> {
        self.file_as(path, self.read(path)?)
    }

    /// [`Self::file`], for one that has been read already.
    pub fn file_as(&self, path: &RepoPath, found: OnDisk) -> Result<FileWork> {
        let fold = Fold::of(self, path, &self.live_log_of(path), None)?;
        let (weave, writers) = fold.finish(self.side_of(path, &found)?, &found)?;
        Ok(FileWork {
            path: path.clone(),
            weave,
            found,
            writers,
        })
    }

    /// The checkpoint, if neither the file nor its blob in HEAD has changed since.
    pub(super) fn current<'l>(
        &self,
        path: &RepoPath,
        log: &'l FileLog,
    ) -> Result<Option<&'l Checkpoint>> {
        let Some(checkpoint) = log.checkpoint.as_ref().filter(|_| log.events.is_empty()) else {
            return Ok(None);
        };
        let Some((stamp, blob)) = checkpoint.current else {
            return Ok(None);
        };
        let now = self
            .checkout
            .absolute(path)
            .symlink_metadata()
            .map(|found| Stamp::from(&found))
            .unwrap_or_default();
        let head = self.head()?.commit;
        Ok(
            (now == stamp && (checkpoint.side.head == head || self.blob_in(head, path)? == blob))
                .then_some(checkpoint),
        )
    }

    pub(super) fn blob_in(&self, commit: Option<Oid>, path: &RepoPath) -> Result<Option<Oid>> {
        Ok(self.repo()?.entry(commit, path)?.map(|(_, id)| Oid(id)))
    }

    /// The sessions with something in a file now. Cheaper than [`Self::file`] for one at rest.
    pub fn writers(&self, path: &RepoPath, log: &FileLog) -> Result<Vec<Writer>> {
        match self.current(path, log)? {
            Some(checkpoint) => Ok(checkpoint.writers.clone()),
            None => Ok(self.file(path)?.writers),
        }
    }

    /// The files that may hold lines of a session's, sure or unsure: a fold tells.
    pub fn paths_of(&self, id: &SessionId) -> Vec<RepoPath> {
        let mut paths = self.ledger.paths();
        paths.retain(|path| self.live_log_of(path).may_hold(id));
        paths
    }
}
