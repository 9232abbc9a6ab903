//! Finished writes that wait a moment before they are recorded, so that the steps by which a
//! program replaces a file (a temporary copy, a backup, a removal and a creation) become one write.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use gix::objs::Kind;

use crate::error::Result;
use crate::ledger::{
    CallKey, Evidence, FileState, Image, Means, OnDisk, Position, Reading, WriteKind,
};
use crate::observe::means_of;
use crate::path::RepoPath;
use crate::record::{Credit, Observation, Origin, Part, record};
use crate::session::Owner;
use crate::shell::{Effects, Naming, Tool};
use crate::work::Work;

/// A path just before a call changes it.
#[derive(Clone, Copy)]
pub struct Before {
    /// As it was read, to compare with later reads.
    pub found: Image,
    /// As it is recorded. Its image is in the store or in git.
    pub reading: Reading,
    /// What is about to be written may be anybody's, since it comes out of their stash.
    pub from_stash: bool,
}

pub struct Finished {
    pub before: Before,
    /// Its bytes are saved only if the write is recorded.
    pub after: OnDisk,
    /// Where the ledger ended when `after` was read, and when that was.
    pub position: Position,
    pub at: Instant,
    /// When the first of the steps that it joins was finished.
    pub held_since: Instant,
    pub sure: bool,
    pub moved_from: Option<RepoPath>,
    /// A write that is still pending has `after` as its before-image.
    pub continued: bool,
}

/// One checkout's.
#[derive(Default)]
pub struct WriteBuffer {
    writes: BTreeMap<RepoPath, Vec<Finished>>,
    /// Made by the command from nothing. Their lines are copies, and must not displace the owners
    /// of the file that they are renamed over.
    scratch: HashSet<RepoPath>,
}

/// Whose the writes are.
pub struct Author {
    pub by: Owner,
    pub call: CallKey,
    pub label: String,
    pub effects: Effects,
    /// HEAD may have moved along with the files.
    pub ran_git: bool,
    /// False where even a write that was seen says little of who wanted it.
    pub sure: bool,
}

/// `found` as it is recorded: what HEAD has is named by the commit, and needs no copy.
pub fn state_in_git(work: &Work, path: &RepoPath, found: &OnDisk) -> Result<FileState> {
    let (state, repo) = (work.contents().state_of(path, found)?, work.repo()?);
    let committed = match (&found.content, repo.entry(state.head, path)?) {
        (Some(content), Some((mode, blob))) => {
            content.mode == mode && repo.hash(Kind::Blob, &content.bytes)? == blob
        }
        _ => false,
    };
    Ok(if committed {
        FileState {
            image: Image::at_head(state.head),
            ..state
        }
    } else {
        state
    })
}

fn is_clean(work: &Work, path: &RepoPath, state: FileState) -> Result<bool> {
    Ok(match state.image {
        Image::Committed(_) => true,
        Image::Absent => work.repo()?.entry(state.head, path)?.is_none(),
        _ => false,
    })
}

/// For a file that git takes from one commit to another, and that the ledger last knew with
/// uncommitted work: that work was committed first, and has not gone with this write.
fn committed_first(
    work: &Work,
    path: &RepoPath,
    after: Reading,
    author: &Author,
) -> Option<Observation<'static>> {
    let log = work.live_log_of(path);
    let before = log.last().filter(|last| {
        last.position <= after.position && !is_clean(work, path, last.state).unwrap_or(false)
    })?;
    // A command that commits its write and leaves the branch need not be told of that.
    let call = work
        .ledger()
        .state()
        .unfinished(author.by.session()?, author.call);
    let is_own = log.writes().next().is_some()
        && log.writes().all(|(entry, write)| {
            write.by == author.by && call.is_some_and(|call| entry.position > call.opened)
        });
    let credit = is_own.then(|| Credit {
        part: Part::Whole,
        ..Credit::new(
            &author.by,
            Evidence::Traced,
            WriteKind::Edit,
            Some(&author.label),
        )
    });
    Some(Observation {
        path: path.clone(),
        before,
        after,
        credit,
    })
}

impl WriteBuffer {
    /// Whether `found` is what a buffered write left. It is then saved with that write, if need be.
    pub fn continue_from(&mut self, path: &RepoPath, found: Image) -> bool {
        let last = self
            .writes
            .get_mut(path)
            .and_then(|writes| writes.last_mut());
        last.filter(|last| last.after.image == found)
            .map(|last| last.continued = true)
            .is_some()
    }

    /// How much memory the latest write to `path` holds.
    pub fn last_bytes(&self, path: &RepoPath) -> usize {
        let last = self.writes.get(path).and_then(|writes| writes.last());
        last.and_then(|it| it.after.content.as_ref())
            .map_or(0, |it| it.bytes.len())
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

    /// Records the writes. It keeps back the files for which `may_go_on` holds, and with them the
    /// other ends of their renames.
    pub fn record(
        &mut self,
        work: &mut Work,
        author: &Author,
        may_go_on: impl Fn(&RepoPath, &Finished) -> bool,
    ) -> Result<()> {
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

    /// A file's writes are recorded one after the other, each with the other files' of its turn.
    fn try_record(&mut self, work: &mut Work, author: &Author) -> Result<()> {
        let (mut turns, mut made): (Vec<Vec<Observation>>, _) = (Vec::new(), Vec::new());
        for (path, writes) in &self.writes {
            let mut observations = Vec::new();
            for write in writes {
                observations.extend(self.observe(work, author, path, write)?);
            }
            if !observations.is_empty()
                && writes[0].before.found == Image::Absent
                && self.source(path).is_none()
            {
                made.push(path.clone());
            }
            // The last writes of all files share a turn, in which renames are paired.
            turns.resize_with(turns.len().max(observations.len()), Vec::new);
            turns
                .iter_mut()
                .zip(observations.into_iter().rev())
                .for_each(|(turn, it)| turn.push(it));
        }
        self.scratch.extend(made);
        turns
            .iter()
            .rev()
            .try_for_each(|turn| record(work, turn, None).map(drop))
    }

    fn observe(
        &self,
        work: &Work,
        author: &Author,
        path: &RepoPath,
        write: &Finished,
    ) -> Result<Option<Observation<'static>>> {
        // Under the HEAD of now, as git moves it only after writing the files.
        let state = match author.ran_git {
            true => state_in_git(work, path, &write.after)?,
            false => work.contents().state_of(path, &write.after)?,
        };
        let before = write.before.reading;
        let stays_clean =
            author.ran_git && is_clean(work, path, before.state)? && is_clean(work, path, state)?;
        let changed = write.before.found != write.after.image && !stays_clean;
        if write.continued || changed && state.image == write.after.image {
            work.images().save(&write.after)?;
        }
        if !changed {
            return Ok(stays_clean
                .then(|| committed_first(work, path, before, author))
                .flatten());
        }
        let kind = match author.effects.names(&work.checkout().absolute(path)) {
            Some(Naming::Edit) => WriteKind::Edit,
            _ => WriteKind::Replace,
        };
        let origin = match self.source(path) {
            _ if self.scratch.contains(path) => Origin::Scratch,
            source => source.cloned().map_or(Origin::Unknown, Origin::MovedFrom),
        };
        let tool = author.effects.tool(&work.checkout().absolute(path));
        let evidence = if write.sure && author.sure && tool != Some(Tool::Backup) {
            Evidence::Traced
        } else {
            Evidence::Unsure
        };
        Ok(Some(Observation {
            path: path.clone(),
            before,
            after: Reading {
                position: write.position,
                state,
            },
            credit: Some(Credit {
                origin,
                means: if author.sure {
                    means_of(tool)
                } else {
                    Means::Unattended
                },
                ..Credit::new(&author.by, evidence, kind, Some(&author.label))
            }),
        }))
    }
}
