//! Every uncommitted change, with its owners.

use super::snapshot::{Copies, Seen};
use super::{FileWork, Work};
use crate::error::Result;
use crate::ledger::{Image, OnDisk, Writer};
use crate::ownership::{Share, Summary};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;

/// The user's files above this size are listed without being read to count their lines.
const COUNTED_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct FileStatus {
    pub path: RepoPath,
    pub summary: Summary,
    pub deleted: bool,
    writers: Vec<Writer>,
    modified: Timestamp,
}

impl FileStatus {
    /// `None` for a clean file.
    pub fn of(file: &FileWork) -> Option<Self> {
        (!file.weave.is_clean()).then(|| Self {
            path: file.path.clone(),
            summary: file.weave.summary(),
            deleted: file.found.image == Image::Absent,
            writers: file.writers.clone(),
            modified: file.found.stamp.modified,
        })
    }

    fn users(path: &RepoPath, seen: Option<&Seen>) -> Self {
        Self {
            path: path.clone(),
            summary: Summary {
                shares: vec![Share {
                    owner: Owner::User,
                    added: 0,
                    removed: 0,
                }],
                ..Summary::default()
            },
            deleted: seen.is_some_and(|seen| seen.image == Image::Absent),
            writers: Vec::new(),
            modified: seen.map(|seen| seen.stamp.modified).unwrap_or_default(),
        }
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.summary.shares.iter().map(|share| &share.owner)
    }

    /// When the owner last wrote to the file, where that is known.
    pub fn written(&self, owner: &Owner) -> Option<Timestamp> {
        let own = self
            .writers
            .iter()
            .find(|writer| owner.session() == Some(&writer.id))
            .and_then(|writer| writer.written);
        own.or(Some(self.modified).filter(|modified| *modified != Timestamp::default()))
    }
}

impl Work {
    /// In order of path. Unless `count_all`, the lines of files that only the user changed are not counted.
    pub fn status(&mut self, count_all: bool) -> Result<Vec<FileStatus>> {
        self.follow_renames(|_, _| true);
        let snapshot = self.snapshot(Copies::Skip)?;
        // Whatever the scan saw of a call's work has been recorded by now, or is still under way.
        self.ledger.refresh()?;
        let mut files = Vec::new();
        for (path, seen) in &snapshot.files {
            if self.live_log_of(path).is_empty() && !(count_all && seen.stamp.size <= COUNTED_BYTES)
            {
                files.push(FileStatus::users(path, Some(seen)));
                continue;
            }
            let found = match seen.image {
                Image::Saved { .. } => self.read(path)?,
                image => OnDisk {
                    image,
                    stamp: seen.stamp,
                    content: None,
                },
            };
            files.extend(FileStatus::of(&self.file_as(path, found)?));
        }
        let only_staged = snapshot
            .staged
            .keys()
            .filter(|path| !snapshot.files.contains_key(*path));
        files.extend(only_staged.map(|path| FileStatus::users(path, None)));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }
}
