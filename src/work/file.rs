//! Who has what in one file, as it is now.

use super::fold::Fold;
use super::{Entry, FileLog, Work};
use crate::error::Result;
use crate::ledger::{Checkpoint, Event, OnDisk, Position, Stamp, Writer};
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

/// Works out the owners of files' lines.
#[derive(Clone, Copy)]
pub struct Owners<'w>(&'w Work);

impl Work {
    pub fn owners(&self) -> Owners<'_> {
        Owners(self)
    }
}

impl Owners<'_> {
    pub fn file(&self, path: &RepoPath) -> Result<FileWork> {
        self.file_as(path, self.0.read(path)?)
    }

    /// [`Self::file`], for one that has been read already.
    pub fn file_as(&self, path: &RepoPath, found: OnDisk) -> Result<FileWork> {
        let (work, mut log) = (self.0, self.0.live_log_of(path));
        let now = work.contents().state_of(path, &found)?;
        // A file that only the user had changed had no records, so a running command's scan stands in.
        let running = work.possible_writers(path, now.image).into_iter();
        log.begin_with(running.filter_map(|call| {
            Some(Entry {
                position: call.opened,
                at: call.began,
                event: Event::Found(work.state_at_start(call, path)?),
            })
        }));
        let fold = Fold::of(work, path, &log, Position::LAST)?;
        let (weave, writers) = fold.finish(now, &found)?;
        Ok(FileWork {
            path: path.clone(),
            weave,
            found,
            writers,
        })
    }

    /// The checkpoint, if neither the file nor its blob in HEAD has changed since.
    pub fn current<'l>(&self, path: &RepoPath, log: &'l FileLog) -> Result<Option<&'l Checkpoint>> {
        let Some(checkpoint) = log.checkpoint.as_ref().filter(|_| log.entries.is_empty()) else {
            return Ok(None);
        };
        let Some((stamp, blob)) = checkpoint.current else {
            return Ok(None);
        };
        let now = self
            .0
            .checkout
            .absolute(path)
            .symlink_metadata()
            .map(|found| Stamp::from(&found))
            .unwrap_or_default();
        let head = self.0.head()?.commit;
        Ok((now == stamp
            && (checkpoint.state.head == head || self.0.contents().blob_in(head, path)? == blob))
            .then_some(checkpoint))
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
        let mut paths = self.0.ledger.paths();
        paths.retain(|path| self.0.live_log_of(path).may_hold(id));
        paths
    }
}
