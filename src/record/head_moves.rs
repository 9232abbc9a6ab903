//! Moves of HEAD that no call made, as when the user rebases or undoes a commit in a terminal.
//! A session's commits, and the lines in them, stay its own.

use std::collections::{BTreeMap, BTreeSet};

use super::{Credit, found};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::delta::Delta;
use crate::git::{Content, Oid, Queue};
use crate::ledger::{
    Event, Events, Evidence, FileRecord, FileState, Image, Reading, Record, WriteKind,
};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// Opens no repository while HEAD is at the last commit on record, or where it was last found.
pub fn catch_up(work: &mut Work) -> Result<()> {
    let Some(from) = work.ledger().state().last_head else {
        return Ok(());
    };
    // onetree puts a commit on record before HEAD reaches it, and a rebase that has stopped has yet
    // to bring the commits back.
    if work.head()?.commit == Some(from)
        || Queue::is_busy(work.checkout())
        || work.repo()?.operation_in_progress().is_some()
    {
        return Ok(());
    }
    work.refresh()?;
    let Some(to) = work.head()?.commit else {
        return Ok(());
    };
    let decide = |work: &Work| match work.ledger().state().last_head == Some(from) && to != from {
        true => records_of(work, from, to),
        false => Ok(Default::default()),
    };
    let paths = work.transact(|_| true, decide)?;
    found::look_at(work, &paths)
}

/// Also gives the files that they are about.
fn records_of(work: &Work, from: Oid, to: Oid) -> Result<(Vec<Record>, Vec<RepoPath>)> {
    let (commits, mut paths) = (work.commits(), Vec::new());
    let moved = commits.head_move(Some(from), Some(to))?;
    let mut came = moved.came.clone();
    came.retain(|it| commits.owner(*it).is_none());
    let originals = commits.originals(&came, to)?;
    let versions = came
        .iter()
        .filter_map(|new| Some((*new, *originals.get(new)?)));
    let mut records = rewritten(work, &moved.went, versions)?;
    // What the user takes out of a commit by amending it is not meant for the next one.
    let mut went = moved.went.clone();
    went.retain(|it| !originals.values().any(|old| old == it));
    let mut files = undone(work, &went, (moved.base, to))?;
    // Nor does a change of branch undo anything.
    if !files.is_empty() && !work.repo()?.has_stayed_on_line_of(from) {
        files.clear();
    }
    for (path, makers) in files {
        // A file that cannot be read must not fail every later call.
        if let Some(Some(events)) = as_undone(work, &path, &makers, (from, to)).or_log() {
            records.push(Record::File(path.clone(), FileRecord::Events(events)));
            paths.push(path);
        }
    }
    records.push(Record::Head(to));
    Ok((records, paths))
}

/// The new commits that are versions of sessions' commits, with the makers of those. One into which
/// anything else was folded is the user's.
fn rewritten(
    work: &Work,
    went: &[Oid],
    versions: impl Iterator<Item = (Oid, Oid)>,
) -> Result<Vec<Record>> {
    let (repo, commits, mut records) = (work.repo()?, work.commits(), Vec::new());
    for (new, old) in versions {
        let Some((owner, at)) = commits.owner(old).zip(commits.made_at(old)) else {
            continue;
        };
        let own = went
            .iter()
            .filter(|it| commits.owner(**it).as_ref() == Some(&owner));
        let own = own.chain([&old]).map(|it| Delta::of(repo, *it));
        let (own, change) = (own.collect::<Result<Vec<_>>>()?, Delta::of(repo, new)?);
        let (under_old, under_new) = (repo.parent(old)?, repo.parent(new)?);
        let mut is_same_work = true;
        for path in change.paths_beyond(&own) {
            // On another base, a conflict may have been resolved.
            is_same_work &= repo.entry(under_old, path)? != repo.entry(under_new, path)?;
        }
        records.extend(is_same_work.then_some(Record::Commit(new, owner, at)));
    }
    Ok(records)
}

/// The files that sessions' commits changed and no commit in their place does, with those sessions.
fn undone(
    work: &Work,
    went: &[Oid],
    (base, to): (Option<Oid>, Oid),
) -> Result<BTreeMap<RepoPath, BTreeSet<Owner>>> {
    let (repo, commits, mut files) = (work.repo()?, work.commits(), BTreeMap::new());
    for &commit in went {
        let Some(owner) = commits.owner(commit).filter(|it| *it != Owner::User) else {
            continue;
        };
        for path in repo.changed_between(repo.parent(commit)?, commit)? {
            if repo.entry(base, &path)? == repo.entry(to, &path)? {
                let makers: &mut BTreeSet<_> = files.entry(path).or_default();
                makers.insert(owner.clone());
            }
        }
    }
    Ok(files)
}

/// Puts the file on record as it was, under HEAD before and after the move. The fold gives the makers
/// their lines, and what has changed on disk since comes on top.
fn as_undone(
    work: &Work,
    path: &RepoPath,
    makers: &BTreeSet<Owner>,
    (from, to): (Oid, Oid),
) -> Result<Option<Events>> {
    let (contents, last) = (work.contents(), work.live_log_of(path).last());
    let is_on_record = |it: Reading| {
        contents.blob_in(it.state.head, path).ok() == contents.blob_in(Some(to), path).ok()
    };
    if last.is_some_and(is_on_record) || !is_still_there(work, path, from, to)? {
        return Ok(None);
    }
    let mut before = last.map_or(FileState::committed(Some(from)), |it| it.state);
    // Others take a committed image for a file with no work.
    if matches!(before.image, Image::Committed(_)) {
        before.image = match contents.on_disk_form(path, before.image)? {
            Some(Content { mode, bytes }) => Image::Saved {
                id: work.images().put(&bytes)?,
                mode,
            },
            None => Image::Absent,
        };
    }
    // A write that changes nothing is what makes the file one of a session's.
    let write = |maker| {
        let credit = Credit::new(maker, Evidence::Scanned, WriteKind::Edit, None);
        Event::Write(Box::new(credit.write(
            work.ledger().position(),
            before,
            before,
        )))
    };
    let after = Event::Found(FileState {
        head: Some(to),
        ..before
    });
    Ok(Some(Events {
        revises: None,
        at: work.now(),
        events: makers.iter().map(write).chain([after]).collect(),
    }))
}

/// Whether the disk has most of what the undone commits did. A hard reset leaves no other sign.
fn is_still_there(work: &Work, path: &RepoPath, from: Oid, to: Oid) -> Result<bool> {
    let (repo, found) = (work.repo()?, work.read(path)?);
    if found.content.is_none() && found.image != Image::Absent {
        return Ok(false);
    }
    let stored = |content| work.contents().checked_in(path, content, Some(from));
    let on_disk = found.content.as_ref().map(stored).transpose()?;
    let (undone, head) = (repo.content(from, path)?, repo.content(to, path)?);
    let since_head = |content| Delta::in_file(path, head.clone(), content);
    Ok(on_disk != head
        && (on_disk == undone || since_head(undone).is_mostly_in(&since_head(on_disk))))
}
