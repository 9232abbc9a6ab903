//! Every uncommitted change, with its owners.

use crate::error::Result;
use crate::ledger::{Checkpoint, FileState, Image, OnDisk, Writer};
use crate::ownership::{Share, Summary};
use crate::path::RepoPath;
use crate::record::found;
use crate::session::{Owner, Sessions};
use crate::time::Timestamp;
use crate::work::snapshot::{ChangedFile, Copies, Snapshot};
use crate::work::{FileLog, FileWork, Work};

/// The user's files above this size, or beyond this many, are listed without counting their lines.
const COUNTED_BYTES: u64 = 1 << 20;
const COUNTED_FILES: usize = 200;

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

    fn users(path: &RepoPath, seen: Option<&ChangedFile>) -> Self {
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

    /// Whether it has unsure changes that `--take` would give the caller.
    pub fn may_be_of(&self, caller: &Owner, sessions: &Sessions) -> bool {
        let mut tied = self
            .summary
            .unsure
            .iter()
            .map(|share| share.session.clone().into());
        tied.any(|owner| *caller == Owner::User || !sessions.is_neighbour(caller, &owner))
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

/// In order of path. Unless `count_all`, the lines of files that only the user changed are not counted.
pub fn status(work: &mut Work, count_all: bool) -> Result<Vec<FileStatus>> {
    let snapshot = work.snapshot(Copies::Skip)?;
    status_in(work, &snapshot, count_all)
}

/// [`status`], by a scan that has just been made.
pub fn status_in(work: &mut Work, snapshot: &Snapshot, count_all: bool) -> Result<Vec<FileStatus>> {
    found::follow_renames(work, |path, _| {
        snapshot
            .files
            .get(path)
            .is_none_or(|seen| seen.image == Image::Absent)
    });
    // Whatever the scan saw of a call's work has been recorded by now, or is still under way.
    work.refresh_ledger()?;
    let (mut files, mut may_count) = (Vec::new(), if count_all { COUNTED_FILES } else { 0 });
    for (path, seen) in &snapshot.files {
        let log = work.live_log_of(path);
        if let Some(status) = at_rest(work, path, &log, seen)? {
            files.push(status);
            continue;
        } else if log.is_empty()
            && (may_count == 0 || seen.stamp.size > COUNTED_BYTES)
            && work.possible_writers(path, seen.image).is_empty()
        {
            files.push(FileStatus::users(path, Some(seen)));
            continue;
        }
        may_count = may_count.saturating_sub(usize::from(log.is_empty()));
        let found = match seen.image {
            Image::Saved { .. } => work.read(path)?,
            image => OnDisk {
                image,
                stamp: seen.stamp,
                content: None,
            },
        };
        files.extend(FileStatus::of(&work.owners().file_as(path, found)?));
    }
    let only_staged = snapshot
        .staged
        .keys()
        .filter(|path| !snapshot.files.contains_key(*path));
    files.extend(only_staged.map(|path| FileStatus::users(path, None)));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The status of one session's file that is as its checkpoint has it, which needs no fold.
fn at_rest(
    work: &Work,
    path: &RepoPath,
    log: &FileLog,
    seen: &ChangedFile,
) -> Result<Option<FileStatus>> {
    let Some(Checkpoint {
        sole: Some((added, removed)),
        state,
        writers,
        ..
    }) = &log.checkpoint
    else {
        return Ok(None);
    };
    let now = FileState {
        image: seen.image,
        head: work.head()?.commit,
        ..*state
    };
    if !log.entries.is_empty() || work.contents().differs(path, *state, now)? {
        return Ok(None);
    }
    let shares = writers.iter().map(|writer| Share {
        owner: writer.id.clone().into(),
        added: *added,
        removed: *removed,
    });
    Ok(Some(FileStatus {
        summary: Summary {
            shares: shares.collect(),
            ..Summary::default()
        },
        writers: writers.clone(),
        ..FileStatus::users(path, Some(seen))
    }))
}
