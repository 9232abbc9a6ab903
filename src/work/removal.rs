//! Notices when work goes: keeps a copy on record, and leaves word for its owners.

use std::collections::BTreeMap;
use std::time::Duration;

use super::fold::{Consequence, Fold};
use super::{FileLog, Moment, Work};
use crate::error::Result;
use crate::ledger::{
    Cause, Event, FileRecord, FileState, Image, News, Record, Removal, Watch, WriteKind,
};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

/// How long a running command is expected to come and account for a change by itself.
const PATIENCE: Duration = Duration::from_secs(10);

/// Work that went by another's doing.
#[derive(Debug, Clone)]
pub struct Loss {
    pub path: RepoPath,
    pub owners: Vec<Owner>,
    pub cause: Cause,
    /// False where it only went while the command ran.
    pub sure: bool,
}

impl Consequence {
    fn others<'a>(&'a self, owners: &'a [Owner]) -> impl Iterator<Item = &'a Owner> {
        owners
            .iter()
            .filter(|owner| *owner != self.cause.by.as_ref().unwrap_or(&Owner::User))
    }

    /// Whose work is worth a copy, and whether its going is a loss.
    fn verdict(&self) -> Option<(Vec<Owner>, bool)> {
        let removed = &self.outcome.removed;
        let wiped = match self.how {
            Some((_, WriteKind::Move)) => return None,
            Some((evidence, WriteKind::Replace)) => {
                // The user may have deleted the user's own lines while a long command ran.
                evidence.is_sure()
                    || self.others(removed).any(|owner| *owner != Owner::User)
                    || matches!(self.after.image, Image::Absent | Image::Committed(_))
            }
            Some((_, WriteKind::Edit | WriteKind::Discard)) => false,
            None => true,
        };
        let own = removed.iter().filter(|_| self.how.is_some());
        let mut owners: Vec<Owner> = own
            .chain(self.others(removed))
            .chain(self.others(&self.outcome.rewritten))
            .cloned()
            .collect();
        owners.sort();
        owners.dedup();
        (!owners.is_empty()).then(|| (owners, wiped && self.others(removed).next().is_some()))
    }
}

/// Word for sessions, gathered over many files.
#[derive(Default)]
struct Word {
    lost: BTreeMap<(SessionId, Cause), Vec<RepoPath>>,
    committed: BTreeMap<(SessionId, Option<Owner>), Vec<RepoPath>>,
}

impl Work {
    /// Records what these files' events removed or committed of others' work, once, and returns
    /// the losses among that.
    pub fn settle(&mut self, paths: &[RepoPath]) -> Result<Vec<Loss>> {
        self.settle_with(paths, Self::live_log_of)
    }

    /// [`Self::settle`] for every event, also those from before a commit of the whole file.
    pub(super) fn settle_all(&mut self, paths: &[RepoPath]) -> Result<Vec<Loss>> {
        self.settle_with(paths, Self::log_of)
    }

    fn settle_with(
        &mut self,
        paths: &[RepoPath],
        log_of: fn(&Self, &RepoPath) -> FileLog,
    ) -> Result<Vec<Loss>> {
        let (mut records, mut losses, mut word) = (Vec::new(), Vec::new(), Word::default());
        for path in paths {
            let log = log_of(self, path);
            if log.events.is_empty() {
                continue;
            }
            let mut fold = Fold::new(self, path, log.checkpoint.as_ref());
            for (at, event) in &log.events {
                fold.consequences = (!log.settled.contains(at)).then(Vec::new);
                fold.apply(*at, event)?;
                let consequences = fold.consequences.take().unwrap_or_default();
                let recorded = records.len();
                for consequence in consequences {
                    let committed = consequence
                        .outcome
                        .committed
                        .iter()
                        .filter(|owner| Some(*owner) != consequence.committer.as_ref())
                        // Lines that a rebase brings to HEAD and the disk at once were never its work.
                        .filter(|owner| Some(*owner) != consequence.cause.by.as_ref());
                    for id in committed.filter_map(Owner::session) {
                        word.committed
                            .entry((id.clone(), consequence.committer.clone()))
                            .or_default()
                            .push(path.clone());
                        records.push(Record::File(path.clone(), FileRecord::Settled(*at)));
                    }
                    records.extend(self.removal(path, &consequence, &mut losses)?);
                }
                if records.len() > recorded {
                    records.push(Record::File(path.clone(), FileRecord::Settled(*at)));
                }
            }
            if let (Some((at, _)), Some(last), Some(id)) =
                (log.events.last(), log.last(None), fold.sole())
                && !log.is_solely(&id, last.side.image)
            {
                records.push(Record::File(path.clone(), FileRecord::Sole(*at, id)));
            }
        }
        for loss in &losses {
            for id in loss.owners.iter().filter_map(Owner::session) {
                word.lost
                    .entry((id.clone(), loss.cause.clone()))
                    .or_default()
                    .push(loss.path.clone());
            }
        }
        records.dedup();
        let now = Timestamp::now();
        records.extend(
            word.lost
                .into_iter()
                .map(|((id, cause), paths)| Record::News(id, now, News::Lost(paths, cause))),
        );
        records.extend(
            word.committed
                .into_iter()
                .map(|((id, by), paths)| Record::News(id, now, News::Committed(paths, by))),
        );
        self.append(&records)?;
        Ok(losses)
    }

    fn removal(
        &self,
        path: &RepoPath,
        step: &Consequence,
        losses: &mut Vec<Loss>,
    ) -> Result<Option<Record>> {
        let Some((owners, loss)) = step.verdict() else {
            return Ok(None);
        };
        if loss {
            let owners = step.others(&step.outcome.removed).cloned().collect();
            let sure = step.how.is_some_and(|(evidence, _)| evidence.is_sure());
            losses.push(Loss {
                path: path.clone(),
                owners,
                cause: step.cause.clone(),
                sure,
            });
        }
        let weave = Some(self.images().put_value(&step.earlier)?);
        let removal = Removal {
            at: step.at,
            owners,
            cause: step.cause.clone(),
            loss,
            before: step.before,
            after: step.after,
            weave,
            attempts: Default::default(),
        };
        Ok(Some(Record::File(
            path.clone(),
            FileRecord::Removal(removal),
        )))
    }

    /// Records how files were found, where that is news and no call is about to account for it,
    /// and settles them. Their images must have been saved.
    pub fn sight(&mut self, found: &[(RepoPath, Moment)]) -> Result<()> {
        if found.is_empty() {
            return Ok(());
        }
        // A call that made any of these changes is in the ledger by now.
        self.refresh()?;
        let paths = self.decide(|work| {
            let unexplained = found.iter().filter(|(path, seen)| {
                work.log_of(path)
                    .events
                    .last()
                    .is_none_or(|(at, _)| *at < seen.at)
                    && !work.is_being_written(path)
            });
            let unexplained: Vec<_> = unexplained.cloned().collect();
            let mut records = work.unrecorded_renames(&unexplained)?;
            let sighting = |(path, seen): &(RepoPath, Moment)| {
                Record::File(
                    path.clone(),
                    FileRecord::Event(seen.at, Event::Sighting(seen.side)),
                )
            };
            records.extend(unexplained.iter().map(sighting));
            Ok((
                records,
                unexplained
                    .into_iter()
                    .map(|(path, _)| path)
                    .collect::<Vec<_>>(),
            ))
        })?;
        self.settle(&paths).map(drop)
    }

    /// [`Self::sight`] for those of these files that are not as they were last known.
    pub fn look(&mut self, paths: &[RepoPath]) -> Result<()> {
        let mut changed = Vec::new();
        for path in paths {
            let (log, at) = (self.log_of(path), Timestamp::now());
            let Some(last) = log.last(None) else { continue };
            // An unreadable file is as good as unchanged.
            let (None, Ok(found)) = (self.current(path, &log)?, self.read(path)) else {
                continue;
            };
            let side = self.side_of(path, &found)?;
            if self.differs(path, last.side, side)? && !self.is_ignored(path)? {
                self.images().save(&found)?;
                changed.push((path.clone(), Moment { at, side }));
            }
        }
        self.sight(&changed)
    }

    /// Whether a file, or its blob in HEAD, is not the same at two moments.
    pub fn differs(&self, path: &RepoPath, a: FileState, b: FileState) -> Result<bool> {
        let head_moved = a.head != b.head
            && self.blob_in(a.head, path).ok() != Some(self.blob_in(b.head, path)?);
        Ok(head_moved || !self.same(path, a.image, b.image).unwrap_or(false))
    }

    fn is_being_written(&self, path: &RepoPath) -> bool {
        self.open_calls().any(|call| {
            call.declared.iter().any(|declared| declared.path == *path)
                || (call.watch != Watch::Nothing && self.now.since(call.began) < PATIENCE)
        })
    }
}
