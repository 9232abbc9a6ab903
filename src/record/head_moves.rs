//! Moves of HEAD that no call made, as when the user rebases or undoes a commit in a terminal.
//! A session's commits, and the lines in them, stay its own.

use std::collections::{BTreeMap, BTreeSet};

use super::{Credit, found};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::{Event, Events, Evidence, FileRecord, FileState, Image, Record, WriteKind};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::Work;

/// Opens no repository while HEAD is at the last commit on record, or where it was last found.
pub fn catch_up(work: &mut Work) -> Result<()> {
    let Some(from) = work.ledger().state().last_head else {
        return Ok(());
    };
    let Some(to) = work.head()?.commit.filter(|it| *it != from) else {
        return Ok(());
    };
    // A rebase that has stopped has yet to bring the commits back.
    if work.repo()?.operation_in_progress().is_some() {
        return Ok(());
    }
    let mut records = rewritten(work, from, to)?;
    let mut paths = Vec::new();
    for (path, makers) in undone(work, from, to)? {
        if let Some(events) = as_writers(work, &path, &makers, from)? {
            records.push(Record::File(path.clone(), FileRecord::Events(events)));
            paths.push(path);
        }
    }
    records.push(Record::Head(to));
    work.append(&records)?;
    found::look_at(work, &paths)
}

/// The new commits that are versions of sessions' commits, with the makers of those.
fn rewritten(work: &Work, from: Oid, to: Oid) -> Result<Vec<Record>> {
    let (repo, commits, mut records) = (work.repo()?, work.commits(), Vec::new());
    let mut came = commits.head_move(Some(from), Some(to))?.came.clone();
    came.retain(|it| commits.owner(*it).is_none());
    let author = |commit| Some(repo.commit(commit).or_log()?.author);
    let came = Vec::from_iter(came.into_iter().map(|new| (new, author(new))));
    let recorded = work.ledger().state().commits.iter();
    for (old, owner, at) in recorded.filter(|_| !came.is_empty()) {
        // The old commit may have been pruned.
        let Some(wanted) = author(*old) else { continue };
        for (new, _) in came.iter().filter(|it| it.1.as_ref() == Some(&wanted)) {
            if repo.is_version_of(*old, *new)? && !repo.is_reached(*old, &[to])? {
                records.push(Record::Commit(*new, owner.clone(), *at));
            }
        }
    }
    Ok(records)
}

/// The files that sessions' commits changed and no commit in their place does, with those sessions.
fn undone(work: &Work, from: Oid, to: Oid) -> Result<BTreeMap<RepoPath, BTreeSet<Owner>>> {
    let (repo, commits) = (work.repo()?, work.commits());
    let (moved, mut files) = (commits.head_move(Some(from), Some(to))?, BTreeMap::new());
    for &commit in &moved.went {
        let Some(owner) = commits.owner(commit).filter(|it| *it != Owner::User) else {
            continue;
        };
        for path in repo.changed_between(repo.parent(commit)?, commit)? {
            if repo.entry(moved.base, &path)? == repo.entry(to, &path)? {
                let makers: &mut BTreeSet<_> = files.entry(path).or_default();
                makers.insert(owner.clone());
            }
        }
    }
    Ok(files)
}

/// Writes that change nothing, and put the file on record as it was before HEAD left `from`. The fold
/// then gives the makers whatever lines of their commits are still there.
fn as_writers(
    work: &Work,
    path: &RepoPath,
    makers: &BTreeSet<Owner>,
    from: Oid,
) -> Result<Option<Events>> {
    let contents = work.contents();
    let committed = FileState {
        image: Image::Committed(from),
        head: Some(from),
        modified: Timestamp::default(),
    };
    let last = (work.live_log_of(path).last()).map_or(committed, |it| it.state);
    let found = work.read(path)?;
    let now = contents.state_of(path, &found)?;
    let is_on_record = contents.blob_in(last.head, path)? == contents.blob_in(now.head, path)?;
    if is_on_record
        || contents.version(path, now, Some(&found))?
            == contents.committed_version(path, now.head)?
    {
        return Ok(None);
    }
    let write = |maker| {
        let credit = Credit::new(maker, Evidence::Scanned, WriteKind::Edit, None);
        Event::Write(Box::new(credit.write(work.ledger().position(), last, last)))
    };
    Ok(Some(Events {
        revises: None,
        at: work.now(),
        events: makers.iter().map(write).collect(),
    }))
}
