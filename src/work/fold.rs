//! Folds a file's events into its weave. An event whose image is lost is passed over, which makes
//! its lines the user's.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{FileLog, Work};
use crate::error::Result;
use crate::git::Mode;
use crate::ledger::{
    Cause, Checkpoint, Event, Evidence, FileState, Image, OnDisk, Write, WriteKind, Writer,
};
use crate::ownership::{Author, Claimed, Outcome, Step, Version, Weave};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

/// How soon after an edit tool's write a change of format counts as its format-on-edit hook.
pub const FORMATTER_DELAY: Duration = Duration::from_secs(10);

/// What one step of the fold did to work that was there before it.
pub(super) struct Consequence {
    /// The event's time.
    pub at: Timestamp,
    pub outcome: Outcome,
    pub earlier: Weave,
    pub before: FileState,
    pub after: FileState,
    pub committer: Option<Owner>,
    pub cause: Cause,
    /// `None` for a gap.
    pub how: Option<(Evidence, WriteKind)>,
}

pub(super) struct Fold<'w> {
    work: &'w Work,
    path: &'w RepoPath,
    reached: Option<Reached>,
    writers: BTreeMap<SessionId, Writer>,
    tool: Option<(SessionId, Timestamp)>,
    at: Timestamp,
    /// HEAD's entry at the last step, and what it holds.
    head: (Option<(Mode, gix::ObjectId)>, Version),
    /// How much text the steps have gone over.
    bytes: usize,
    /// Gathered only while this is `Some`, since each needs a copy of the weave.
    pub consequences: Option<Vec<Consequence>>,
}

struct Reached {
    weave: Weave,
    side: FileState,
}

impl<'w> Fold<'w> {
    pub fn new(work: &'w Work, path: &'w RepoPath, checkpoint: Option<&Checkpoint>) -> Self {
        let mut fold = Self {
            work,
            path,
            reached: None,
            writers: BTreeMap::new(),
            tool: None,
            at: Timestamp::default(),
            head: (None, Version::Absent),
            bytes: 0,
            consequences: None,
        };
        if let Some(checkpoint) = checkpoint
            && let Ok(weave) = work.images().get_value(checkpoint.weave)
        {
            fold.reached = Some(Reached {
                weave,
                side: checkpoint.side,
            });
            fold.writers.extend(
                checkpoint
                    .writers
                    .iter()
                    .map(|writer| (writer.id.clone(), writer.clone())),
            );
            (fold.tool, fold.at) = (checkpoint.tool.clone(), checkpoint.at);
        }
        fold
    }

    /// The fold of the events before `until`.
    pub fn of(
        work: &'w Work,
        path: &'w RepoPath,
        log: &FileLog,
        until: Option<Timestamp>,
    ) -> Result<Self> {
        let mut fold = Self::new(work, path, log.checkpoint.as_ref());
        for (at, event) in log
            .events
            .iter()
            .take_while(|(at, _)| until.is_none_or(|until| *at < until))
        {
            fold.apply(*at, event)?;
        }
        Ok(fold)
    }

    pub fn apply(&mut self, at: Timestamp, event: &Event) -> Result<()> {
        self.at = at;
        match event {
            Event::Sighting(side) => drop(self.reach_if_known(*side, None)?),
            Event::Write(write) => {
                if self.reach_if_known(write.before, None)?
                    && self.reach_if_known(write.after, Some(write))?
                {
                    self.note(write);
                }
            }
            Event::Claim { found, from, to } => {
                found
                    .map(|side| self.reach_if_known(side, None))
                    .transpose()?;
                self.claim(from, to);
            }
        }
        Ok(())
    }

    /// False where an image or a commit is gone. Any other failure, a filter's say, is an error:
    /// to go on would lose owners for good.
    fn reach_if_known(&mut self, side: FileState, write: Option<&Write>) -> Result<bool> {
        match self.reach(side, None, write) {
            Err(_) if !self.work.has(side)? => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Moves the weave on to `side`, as `write` or else as the user's doing.
    pub fn reach(
        &mut self,
        side: FileState,
        found: Option<&OnDisk>,
        write: Option<&Write>,
    ) -> Result<()> {
        let (work, path, repo) = (self.work, self.path, self.work.repo()?);
        let last = self.reached.as_ref().map(|reached| reached.side);
        let mut committer = None;
        if let Some(last) = last {
            let head_moved = last.head != side.head
                && repo.entry(last.head, path).ok() != Some(repo.entry(side.head, path)?);
            if !head_moved
                && last.image == side.image
                && write.is_none_or(|write| write.carried.is_none())
            {
                self.reached
                    .iter_mut()
                    .for_each(|reached| reached.side = side);
                return Ok(());
            }
            // A format-on-edit hook has run before the file's next commit.
            self.tool.take_if(|_| head_moved);
            if head_moved && work.has(last)? {
                let route = work.route(path, last.head, side.head)?;
                for (commit, owner) in route.stops {
                    let disk = work.version(path, last, None)?;
                    self.step(
                        FileState {
                            head: Some(commit),
                            ..last
                        },
                        &disk,
                        None,
                        Some(owner),
                    )?;
                }
                committer = route.by;
                // There is no copy to compare the commit with, and what else would it have taken?
                if matches!(last.image, Image::Large { .. })
                    && last.image != side.image
                    && (write.is_none() || committer.is_some())
                {
                    self.reached = None;
                }
            }
        }
        self.step(side, &work.version(path, side, found)?, write, committer)
    }

    fn step(
        &mut self,
        side: FileState,
        disk: &Version,
        write: Option<&Write>,
        committer: Option<Owner>,
    ) -> Result<()> {
        let (work, at) = (self.work, self.at);
        let entry = work.repo()?.entry(side.head, self.path)?;
        if self.head.0 != entry {
            self.head = (entry, work.stored_version(entry)?);
        }
        let head = &self.head.1;
        if let Version::Text { bytes, .. } = disk {
            self.bytes += bytes.len();
            // Even a fold from a checkpoint may take two steps.
            work.spared_by_compaction
                .update(|most| most.max(self.bytes.saturating_sub(2 * bytes.len())));
        }
        let reached = self.reached.get_or_insert_with(|| Reached {
            weave: Weave::new(self.path, head),
            side,
        });
        let by = match write.map(|write| (write, &write.by)) {
            Some((write, Owner::Session(id))) if !write.evidence.is_sure() => Author::Unsure {
                session: id.clone(),
                command: write.command.clone().unwrap_or_default(),
            },
            Some((_, owner)) => Author::Owner(owner.clone()),
            None => Author::Owner(Owner::User),
        };
        let formatter = self.tool.as_ref().filter(|(_, edited)| {
            write.is_none_or(|write| !write.evidence.is_sure())
                && side.modified.since(*edited) <= FORMATTER_DELAY
        });
        let carried: Option<Weave> =
            write.and_then(|write| work.images().get_value(write.carried?).ok());
        let earlier = self.consequences.as_ref().map(|_| reached.weave.clone());
        let outcome = reached.weave.advance(Step {
            head,
            disk,
            by,
            head_by: committer.as_ref().and_then(Owner::session).cloned(),
            formatter: formatter.map(|(id, _)| id.clone()),
            carried: carried.as_ref(),
            ended: &|id| work.sessions().ended_at(id).is_some_and(|ended| ended < at),
        });
        if let Some(write) = write.filter(|write| write.manner == WriteKind::Discard) {
            reached.weave.forget(&write.by);
        }
        let before = std::mem::replace(&mut reached.side, side);
        if let (Some(consequences), Some(earlier)) = (&mut self.consequences, earlier)
            && outcome != Outcome::default()
        {
            let cause = write.map(|write| Cause {
                by: Some(write.by.clone()),
                command: write.command.clone(),
            });
            let how = write.map(|write| (write.evidence, write.manner));
            consequences.push(Consequence {
                at,
                outcome,
                earlier,
                before,
                after: side,
                committer,
                cause: cause.unwrap_or_default(),
                how,
            });
        }
        Ok(())
    }

    fn note(&mut self, write: &Write) {
        let Some(id) = write.by.session() else { return };
        let writer = self.writers.entry(id.clone()).or_insert(Writer {
            id: id.clone(),
            written: None,
            unannounced: false,
        });
        if write.evidence.is_sure() || write.evidence == Evidence::Unannounced {
            (writer.written, writer.unannounced) = (Some(self.at), !write.evidence.is_sure());
            self.tool = write.tool.then(|| (id.clone(), self.at));
        }
    }

    fn claim(&mut self, from: &crate::ledger::Claimed, to: &Owner) {
        let Some(reached) = &mut self.reached else {
            return;
        };
        let giver = match from {
            crate::ledger::Claimed::Everything => None,
            crate::ledger::Claimed::Of(owner) => Some(owner),
        };
        reached.weave.claim(
            giver.map_or(Claimed::Everything, |owner| {
                Claimed::Owners(std::slice::from_ref(owner))
            }),
            to.clone(),
        );
        if let Some(id) = to.session() {
            // The lines are as old as they were. The user's have no time of their own.
            let involved = |writer: &&Writer| {
                writer.id == *id || giver.is_none_or(|giver| giver.session() == Some(&writer.id))
            };
            let written = self
                .writers
                .values()
                .filter(involved)
                .filter_map(|writer| writer.written)
                .max()
                .or(Some(self.at));
            self.writers.insert(
                id.clone(),
                Writer {
                    id: id.clone(),
                    written,
                    unannounced: false,
                },
            );
        }
    }

    /// Moves on to the file as it is now.
    pub fn finish(mut self, side: FileState, found: &OnDisk) -> Result<(Weave, Vec<Writer>)> {
        self.at = self.at.max(side.modified);
        self.reach(side, Some(found), None)?;
        let writers = self.writers();
        Ok((
            self.reached.map_or_else(
                || Weave::new(self.path, &Version::Absent),
                |reached| reached.weave,
            ),
            writers,
        ))
    }

    pub fn weave(&self) -> Option<&Weave> {
        self.reached.as_ref().map(|reached| &reached.weave)
    }

    /// The session whose work is all that the file has.
    pub fn sole(&self) -> Option<SessionId> {
        self.weave()?.summary().sole()?.session().cloned()
    }

    /// The sessions that still have something in the file.
    fn writers(&self) -> Vec<Writer> {
        let Some(summary) = self.weave().map(Weave::summary) else {
            return Vec::new();
        };
        let owners = summary
            .shares
            .iter()
            .filter_map(|share| share.owner.session());
        let mut writers: Vec<Writer> = owners
            .map(|id| {
                // Lines that a rename carried here came with no write of their owner's.
                let written = self
                    .writers
                    .get(id)
                    .and_then(|writer| writer.written)
                    .unwrap_or(self.at);
                Writer {
                    id: id.clone(),
                    written: Some(written),
                    unannounced: false,
                }
            })
            .collect();
        for id in summary.unsure.iter().map(|share| &share.session) {
            if writers.iter().all(|writer| writer.id != *id) {
                let unannounced = self
                    .writers
                    .get(id)
                    .filter(|writer| writer.unannounced)
                    .cloned();
                writers.push(unannounced.unwrap_or(Writer {
                    id: id.clone(),
                    written: None,
                    unannounced: false,
                }));
            }
        }
        writers
    }

    pub fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let Some(Reached { weave, side }) = &self.reached else {
            return Ok(None);
        };
        Ok(Some(Checkpoint {
            at: self.at,
            weave: self.work.images().put_value(weave)?,
            side: *side,
            writers: self.writers(),
            sole: self.sole().and(
                weave
                    .summary()
                    .shares
                    .first()
                    .map(|share| (share.added, share.removed)),
            ),
            ghosts: weave.has_ghosts(),
            tool: self.tool.clone(),
            current: None,
        }))
    }
}

impl Work {
    /// Whether what a side names is still there to be read.
    fn has(&self, side: FileState) -> Result<bool> {
        let commit = match side.image {
            Image::Committed(commit) => Some(commit),
            _ => None,
        };
        let repo = self.repo()?;
        let commits = side
            .head
            .into_iter()
            .chain(commit)
            .all(|commit| repo.gix().has_object(commit.0));
        Ok(commits
            && side
                .image
                .saved()
                .is_none_or(|id| self.images().get(id).is_ok()))
    }
}
