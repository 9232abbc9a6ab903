//! Finished writes that wait a moment before they are recorded, so that the steps by which a
//! program replaces a file (a temporary copy, a backup, a removal and a creation) become one write.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use gix::objs::Kind;

use crate::error::Result;
use crate::ledger::{Event, Evidence, FileRecord, FileState, Image, OnDisk, Record, WriteKind};
use crate::observe::declared::may_have_taken_work;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Effects, Naming};
use crate::time::Timestamp;
use crate::work::{Moment, Work, Written};

/// A path just before a call changes it.
#[derive(Clone, Copy)]
pub struct Before {
    /// As it was read, to compare with later reads.
    pub found: Image,
    /// As it is recorded. Its image is in the store or in git.
    pub moment: Moment,
    /// What is about to be written may be anybody's, since it comes out of their stash.
    pub from_stash: bool,
}

pub struct Finished {
    pub before: Before,
    /// Its bytes are saved only if the write is recorded.
    pub after: OnDisk,
    pub at: Timestamp,
    /// When the first of the steps that it joins was finished.
    pub held_since: Instant,
    pub sure: bool,
    pub moved_from: Option<RepoPath>,
    /// A write that is still pending has `after` as its before-image.
    pub continued: bool,
}

/// One checkout's.
#[derive(Default)]
pub struct Held {
    writes: BTreeMap<RepoPath, Vec<Finished>>,
    /// Made by the command from nothing. Their lines are copies, and must not displace the owners
    /// of the file that they are renamed over.
    scratch: HashSet<RepoPath>,
}

/// Whose the writes are.
pub struct Author {
    pub by: Owner,
    pub began: Timestamp,
    pub label: String,
    pub effects: Effects,
    /// HEAD may have moved along with the files.
    pub ran_git: bool,
    /// False where even a write that was seen says little of who wanted it.
    pub sure: bool,
}

/// `found` as it is recorded: what HEAD has is named by the commit, and needs no copy.
pub fn side_in_git(work: &Work, path: &RepoPath, found: &OnDisk) -> Result<FileState> {
    let (side, repo) = (work.side_of(path, found)?, work.repo()?);
    let committed = match (&found.content, repo.entry(side.head, path)?) {
        (Some(content), Some((mode, blob))) => {
            content.mode == mode && repo.hash(Kind::Blob, &content.bytes)? == blob
        }
        _ => false,
    };
    Ok(if committed {
        FileState {
            image: Image::at_head(side.head),
            ..side
        }
    } else {
        side
    })
}

fn is_clean(work: &Work, path: &RepoPath, side: FileState) -> Result<bool> {
    Ok(match side.image {
        Image::Committed(_) => true,
        Image::Absent => work.repo()?.entry(side.head, path)?.is_none(),
        _ => false,
    })
}

/// For a file that git takes from one commit to another, and that the ledger last knew with
/// uncommitted work: that work was committed first, and has not gone with this write.
fn found_clean(
    work: &Work,
    path: &RepoPath,
    found: Moment,
    author: &Author,
) -> Result<Vec<Record>> {
    let log = work.live_log_of(path);
    let Some(last) = log.last(None).filter(|last| last.at < found.at) else {
        return Ok(Vec::new());
    };
    if is_clean(work, path, last.side).unwrap_or(false) {
        return Ok(Vec::new());
    }
    let mut records = vec![FileRecord::Event(found.at, Event::Sighting(found.side))];
    // A command that commits its write and leaves the branch need not be told of that.
    if log.writes().next().is_some()
        && log
            .writes()
            .all(|(at, write)| at >= author.began && write.by == author.by)
    {
        records.push(FileRecord::Settled(found.at));
    }
    Ok(records
        .into_iter()
        .map(|record| Record::File(path.clone(), record))
        .collect())
}

impl Held {
    /// Whether `found` is what a held write left. It is then saved with that write, if need be.
    pub fn continue_from(&mut self, path: &RepoPath, found: Image) -> bool {
        let last = self
            .writes
            .get_mut(path)
            .and_then(|writes| writes.last_mut());
        last.filter(|last| last.after.image == found)
            .map(|last| last.continued = true)
            .is_some()
    }

    pub fn add(&mut self, path: RepoPath, mut write: Finished) {
        let writes = self.writes.entry(path).or_default();
        if let Some(last) =
            writes.pop_if(|last| last.after.image == write.before.found && last.sure == write.sure)
        {
            (write.before, write.held_since) = (last.before, last.held_since);
            write.moved_from = write.moved_from.or(last.moved_from);
        }
        writes.push(write);
    }

    /// The file whose owners `path` takes over: one that is gone, or that was swapped away.
    fn source(&self, path: &RepoPath) -> Option<&RepoPath> {
        let last = |path: &RepoPath| self.writes.get(path)?.last();
        let existed = |path: &&RepoPath| {
            !self.scratch.contains(*path)
                && self
                    .writes
                    .get(*path)
                    .is_some_and(|writes| writes[0].before.found != Image::Absent)
        };
        let origin = |path: &RepoPath| {
            let earlier = |from: &&RepoPath| last(from)?.moved_from.as_ref();
            std::iter::successors(last(path)?.moved_from.as_ref(), earlier)
                .take(self.writes.len())
                .find(existed)
        };
        origin(path).filter(|from| {
            last(from).is_some_and(|write| write.after.image == Image::Absent)
                || origin(from).is_some()
        })
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Records the writes and what they took away, and returns their paths. It keeps back the files
    /// for which `may_go_on` holds, and with them the other ends of their renames.
    pub fn record(
        &mut self,
        work: &mut Work,
        author: &Author,
        may_go_on: impl Fn(&RepoPath, &Finished) -> bool,
    ) -> Result<Vec<RepoPath>> {
        let going_on = |path: &RepoPath, writes: &mut Vec<Finished>| {
            writes.last().is_some_and(|last| may_go_on(path, last))
        };
        let mut kept: BTreeMap<_, _> = self.writes.extract_if(.., going_on).collect();
        let sources = |writes: &[Finished]| {
            writes
                .iter()
                .filter_map(|write| write.moved_from.clone())
                .collect::<Vec<_>>()
        };
        loop {
            let wanted: HashSet<RepoPath> =
                kept.values().flat_map(|writes| sources(writes)).collect();
            let tied = |path: &RepoPath, writes: &mut Vec<Finished>| {
                wanted.contains(path) || sources(writes).iter().any(|from| kept.contains_key(from))
            };
            let partners: Vec<_> = self.writes.extract_if(.., tied).collect();
            if partners.is_empty() {
                break;
            }
            kept.extend(partners);
        }
        let recorded = self.try_record(work, author);
        self.writes = kept;
        recorded
    }

    fn try_record(&mut self, work: &mut Work, author: &Author) -> Result<Vec<RepoPath>> {
        let mut changes: BTreeMap<&RepoPath, Vec<(&Finished, Moment)>> = BTreeMap::new();
        let mut clean = BTreeMap::new();
        for (path, write) in self
            .writes
            .iter()
            .flat_map(|(path, writes)| writes.iter().map(move |write| (path, write)))
        {
            // Under the HEAD of now, as git moves it only after writing the files.
            let side = if author.ran_git {
                side_in_git(work, path, &write.after)?
            } else {
                work.side_of(path, &write.after)?
            };
            let nothing_uncommitted = author.ran_git
                && is_clean(work, path, write.before.moment.side)?
                && is_clean(work, path, side)?;
            let changed = write.before.found != write.after.image && !nothing_uncommitted;
            if nothing_uncommitted {
                clean.entry(path).or_insert(write.before.moment);
            }
            if write.continued || changed && side.image == write.after.image {
                work.images().save(&write.after)?;
            }
            if changed {
                changes
                    .entry(path)
                    .or_default()
                    .push((write, Moment { at: write.at, side }));
            }
        }
        let (paths, at_risk) = work.decide(|work| {
            let (mut all, mut at_risk) = (Vec::new(), Vec::new());
            for &path in changes.keys() {
                let log = work.log_of(path);
                let named = author.effects.names(&work.checkout().absolute(path));
                let manner = if named == Some(Naming::Edit) {
                    WriteKind::Edit
                } else {
                    WriteKind::Replace
                };
                for &(write, end) in &changes[path] {
                    let evidence = if write.sure && author.sure {
                        Evidence::Traced
                    } else {
                        Evidence::Unsure
                    };
                    let end = Moment {
                        at: log.past_yielding(end.at, evidence),
                        ..end
                    };
                    for gap in work.gaps(path, &log, evidence, write.before.moment, end)? {
                        let had_nothing = log.is_empty()
                            && matches!(gap.before.side.image, Image::Absent | Image::Committed(_));
                        if !had_nothing && may_have_taken_work(work, &log, &author.by, gap, manner)
                        {
                            at_risk.push(path.clone());
                        }
                        let mut written = Written::new(path, gap, &author.by, evidence, manner);
                        written.write.command = Some(author.label.clone());
                        all.push(written);
                    }
                }
            }
            at_risk.dedup();
            let (scratch, mut rest): (Vec<_>, Vec<_>) = all
                .into_iter()
                .partition(|written| self.scratch.contains(&written.path));
            work.link_renames(&mut rest, |path| self.source(path).cloned())?;
            let paths: Vec<RepoPath> = changes.keys().copied().cloned().collect();
            let mut records = Vec::new();
            for (path, &found) in &clean {
                records.extend(found_clean(work, path, found, author)?);
            }
            records.extend(scratch.into_iter().chain(rest).map(Record::from));
            Ok((records, (paths, at_risk)))
        })?;
        let is_new = |path: &&RepoPath| {
            changes[*path][0].0.before.found == Image::Absent && self.source(path).is_none()
        };
        let new: Vec<RepoPath> = paths.iter().filter(is_new).cloned().collect();
        self.scratch.extend(new);
        work.settle(&at_risk)?;
        Ok(paths)
    }
}
