//! Which lines are one owner's: what `commit`, `diff` and a view take, and `discard` undoes.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{FileStatus, stop};
use crate::error::{Context, Error, Result};
use crate::git::{Content, Head, Mode, Oid};
use crate::ledger::{FileRecord, Image, OnDisk, Position, Reading, Record};
use crate::limits;
use crate::ownership::{Choice, OnDoubt, Selection, Stop, Version, Weave};
use crate::path::RepoPath;
use crate::record::{found, writers};
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::snapshot::Copies;
use crate::work::{FileWork, Work};

#[derive(Debug, Clone)]
pub struct Request {
    pub owner: Owner,
    /// Files or folders. None means all.
    pub paths: Vec<RepoPath>,
    pub take: Vec<RepoPath>,
    pub leave: Vec<RepoPath>,
    /// Where the caller stands, for the commands that a stop suggests.
    pub folder: RepoPath,
    /// The command as it was typed, up to its paths: a stop adds `--take` or `--leave` to it.
    pub again: String,
    /// What follows its paths.
    pub then: String,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub path: RepoPath,
    /// As git would store it. `None` for a deletion.
    pub content: Option<Content>,
    /// It is the file as it is on disk.
    pub whole: bool,
    /// The file when it was read.
    pub found: OnDisk,
    /// Nobody else has lines in the file, or lines that may be put back into it.
    sole: bool,
}

#[derive(Debug, Clone)]
pub struct Selected {
    pub head: Head,
    pub changes: Vec<Change>,
    /// Those of the caller's files in which something stays: doubtful lines, or others'.
    pub left: Vec<FileStatus>,
    /// Where the ledger ended when the files were read.
    position: Position,
}

impl Request {
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.paths.is_empty()
            || self
                .paths
                .iter()
                .chain(&self.take)
                .any(|given| given.covers(path))
    }

    /// The more exact of `--take` and `--leave` decides.
    fn on_doubt(&self, path: &RepoPath) -> OnDoubt {
        let nearest = |given: &[RepoPath]| {
            given
                .iter()
                .filter(|given| given.covers(path))
                .map(|given| given.as_bytes().len())
                .max()
        };
        match (nearest(&self.take), nearest(&self.leave)) {
            (None, None) => OnDoubt::Stop,
            (take, leave) if take > leave => OnDoubt::Take,
            _ => OnDoubt::Leave,
        }
    }
}

/// [`Weave::select`] or [`Weave::without`].
pub(super) type Split = fn(&Weave, &Selection) -> Result<Choice, Stop>;

/// HEAD plus the owner's work, as of now. The error says where that cannot be split off.
pub fn select(work: &mut Work, request: &Request) -> Result<Selected> {
    let (mut changes, mut left) = (Vec::new(), Vec::new());
    for (file, choice) in split(work, request, Weave::select)? {
        if choice != Choice::Disk {
            left.extend(FileStatus::of(&file));
        }
        let FileWork {
            path,
            found,
            mut weave,
            ..
        } = file;
        weave.forget(&request.owner);
        let sole = choice == Choice::Disk
            && !weave.has_tombstones()
            && weave.summary().sole() == Some(&request.owner);
        let (content, whole) = match choice {
            Choice::Disk => (whole(work, &path, &found)?, true),
            Choice::Part(Version::Text { mode, bytes }) => (Some(Content { mode, bytes }), false),
            _ => continue,
        };
        changes.push(Change {
            path,
            content,
            whole,
            found,
            sole,
        });
    }
    Ok(Selected {
        head: work.head()?.clone(),
        changes,
        left,
        position: work.ledger().position(),
    })
}

fn whole(work: &Work, path: &RepoPath, found: &OnDisk) -> Result<Option<Content>> {
    let head = work.head()?.commit;
    match (found.image, &found.content) {
        (Image::Gitlink(commit), _) => Ok(Some(Content {
            mode: Mode::Gitlink,
            bytes: commit.0.to_string().into_bytes(),
        })),
        (Image::Large { mode, .. }, _) => {
            let file = work.checkout().absolute(path);
            let bytes = std::fs::read(&file).with_context(|| format!("cannot read {path}"))?;
            if found.stamp != (&file.symlink_metadata()?).into() {
                return Err(
                    Error::new(format!("{path} changed while it was being read"))
                        .hint("run the command again"),
                );
            }
            work.contents()
                .checked_in(path, &Content { mode, bytes }, head)
                .map(Some)
        }
        (_, content) => content
            .as_ref()
            .map(|content| work.contents().checked_in(path, content, head))
            .transpose(),
    }
}

pub(super) fn split(
    work: &mut Work,
    request: &Request,
    split: Split,
) -> Result<Vec<(FileWork, Choice)>> {
    let files = files_at_rest(work, request)?;
    let (mut chosen, mut stops) = (Vec::new(), Vec::new());
    let neighbour = |other: &Owner| work.sessions().is_neighbour(&request.owner, other);
    for file in files {
        let selection = Selection {
            owners: std::slice::from_ref(&request.owner),
            doubt: request.on_doubt(&file.path),
            neighbour: &neighbour,
        };
        match split(&file.weave, &selection) {
            Ok(Choice::Nothing) if file.weave.is_clean() => {}
            Ok(choice) => chosen.push((file, choice)),
            Err(stop) => stops.push((file.path, stop)),
        }
    }
    if stops.is_empty() {
        Ok(chosen)
    } else {
        Err(stop::explain(&stops, request, work.sessions()))
    }
}

/// The request's files, all under one HEAD. They are read again if one was caught in the middle of
/// another session's write.
fn files_at_rest(work: &mut Work, request: &Request) -> Result<Vec<FileWork>> {
    let (start, caller) = (Instant::now(), request.owner.session());
    loop {
        work.refresh()?;
        found::follow_renames(work, |_, log| caller.is_none_or(|id| log.may_hold(id)));
        let paths = candidates(work, request)?.into_iter();
        let files = paths
            .map(|path| work.owners().file(&path))
            .collect::<Result<Vec<_>>>()?;
        let is_unexplained = |file: &&FileWork| {
            let log = work.log_of(&file.path);
            let written = log
                .last_where(|entry| entry.event.write().is_some())
                .or(log.last());
            written.is_some_and(|last| last.state.image != file.found.image)
        };
        let unexplained =
            Vec::from_iter(files.iter().filter(is_unexplained).map(|file| &file.path));
        if unexplained.is_empty() || start.elapsed() > limits::WRITE_WAIT {
            return Ok(files);
        }
        // A call is in the ledger before it writes.
        let position = work.ledger().position();
        work.refresh_ledger()?;
        let waited = writers::wait(work, limits::WRITE_WAIT, |work, call| {
            caller != Some(&call.session)
                && writers::names_any(work, call, unexplained.iter().copied())
        })?;
        if !waited
            && !work
                .ledger()
                .paths_since(position)
                .iter()
                .any(|path| unexplained.contains(&path))
        {
            return Ok(files);
        }
    }
}

fn candidates(work: &Work, request: &Request) -> Result<Vec<RepoPath>> {
    let Some(id) = request.owner.session() else {
        return Ok(work
            .snapshot(Copies::Skip)?
            .files
            .into_keys()
            .filter(|path| request.covers(path))
            .collect());
    };
    let mut paths = Vec::new();
    for path in work
        .ledger()
        .paths()
        .into_iter()
        .filter(|path| request.covers(path))
    {
        let log = work.live_log_of(&path);
        let without = |current: &crate::ledger::Checkpoint| {
            current.writers.iter().all(|writer| writer.id != *id)
        };
        if request.on_doubt(&path) == OnDoubt::Take
            || (log.may_hold(id) && !work.owners().current(&path, &log)?.is_some_and(without))
        {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Notes which files a commit that has landed left clean, so that no later fold goes over their past.
pub fn record_landing(
    work: &mut Work,
    committed: &BTreeMap<RepoPath, Option<Content>>,
    selected: &Selected,
) -> Result<()> {
    let mut records = Vec::new();
    for change in selected
        .changes
        .iter()
        .filter(|change| change.sole && change.found.content.is_some())
    {
        // A hook may have changed what was committed.
        if committed.get(&change.path) == Some(&change.content) {
            records.push(Record::File(
                change.path.clone(),
                FileRecord::Clean(selected.position),
            ));
        }
    }
    work.append(&records)
}

/// Notes whose commit this is. Call it before the branch moves, so that no kill comes between.
pub fn record_commit(
    work: &mut Work,
    owner: &Owner,
    commit: Oid,
    selected: &Selected,
) -> Result<()> {
    work.append(&[Record::Commit(commit, owner.clone(), Timestamp::now())])?;
    // The fold has to meet a file as it was committed before it meets the commit.
    let mut readings = Vec::new();
    for Change { path, found, .. } in &selected.changes {
        if work
            .log_of(path)
            .last()
            .is_some_and(|last| last.state.image != found.image)
        {
            work.images().save(found)?;
            let state = work
                .contents()
                .state_under(selected.head.commit, path, found)?;
            readings.push((
                path.clone(),
                Reading {
                    position: selected.position,
                    state,
                },
            ));
        }
    }
    found::note(work, readings)
}
