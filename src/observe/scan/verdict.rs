//! Whether a change that a scan found is the command's.

use super::super::{Ran, WIPING};
use crate::ledger::{CallRecord, Evidence, FileState, WriteKind};
use crate::path::RepoPath;
use crate::record::{Credit, Origin};
use crate::shell::{Effects, Naming, Script};
use crate::work::{FORMATTER_DELAY, FileLog, Work};

/// Another writing call that ran at the same time.
pub struct Rival {
    pub record: CallRecord,
    pub script: Option<Script>,
    effects: Effects,
}

pub struct Judge<'a> {
    ran: &'a Ran<'a>,
    effects: Effects,
    rivals: Vec<Rival>,
    unstashes: bool,
}

impl<'a> Judge<'a> {
    pub fn new(work: &Work, ran: &'a Ran<'a>) -> Self {
        let own = ran.record;
        let overlapping = work.ledger().state().calls.iter().filter(|call| {
            // A `run` that was dead when this call began was closed then.
            let overlaps = call.finished.map_or_else(
                || call.process.is_some() || work.is_open(call),
                |finished| finished > own.opened,
            );
            call.may_write() && overlaps && !call.is(own)
        });
        let rivals = overlapping.map(|call| {
            let script = work
                .command_of(call)
                .map(|(text, cwd)| Script::parse(text, &cwd));
            Rival {
                record: call.clone(),
                effects: script.as_ref().map(Script::effects).unwrap_or_default(),
                script,
            }
        });
        Self {
            ran,
            effects: ran.script.as_ref().map(Script::effects).unwrap_or_default(),
            rivals: rivals.collect(),
            unstashes: ran.unstashes(),
        }
    }

    /// Those of other sessions.
    pub fn rivals(&self) -> impl Iterator<Item = &Rival> {
        self.rivals
            .iter()
            .filter(|rival| rival.record.session != self.ran.record.session)
    }

    /// `None` where a command that is still running will account for the change.
    pub fn verdict(
        &self,
        work: &Work,
        path: &RepoPath,
        log: &FileLog,
        before: FileState,
        after: FileState,
    ) -> Option<Credit<'static>> {
        let absolute = work.checkout().absolute(path);
        let naming = self.effects.names(&absolute);
        // One that has finished has recorded its part.
        let running = self
            .rivals
            .iter()
            .filter(|rival| rival.record.finished.is_none());
        let claimants =
            Vec::from_iter(running.filter(|rival| rival.effects.names(&absolute).is_some()));
        // The second scan takes time too, and what was saved during it is not the command's.
        let in_time = after.modified <= self.ran.ended;
        let alone =
            in_time && self.ran.was_quick() && self.rivals().next().is_none() && !self.unstashes;
        let wipes = self.ran.runs_git(&WIPING);
        let evidence = match naming {
            None if !claimants.is_empty() => return None,
            _ if claimants
                .iter()
                .any(|it| it.record.session != self.ran.record.session) =>
            {
                Evidence::Contested
            }
            // git puts back what it has; anything beyond that may be the other command's.
            Some(Naming::Replace)
                if wipes && after.image.has_content() && self.rivals().next().is_some() =>
            {
                Evidence::Contested
            }
            Some(_) => Evidence::Scanned,
            None if alone && !self.is_being_saved(work, log, before) => Evidence::Scanned,
            None => Evidence::Unsure,
        };
        let kind = match naming {
            Some(Naming::Edit) => WriteKind::Edit,
            None if !wipes => WriteKind::Unstated,
            _ => WriteKind::Replace,
        };
        let source = self
            .effects
            .renamed_from(&absolute)
            .and_then(|from| work.checkout().locate(&from));
        Some(Credit {
            origin: source.map_or(Origin::Unknown, Origin::MovedFrom),
            ..self.ran.credit(evidence, kind)
        })
    }

    /// Whether the user, or another session's format-on-edit hook, may be at work on the file.
    fn is_being_saved(&self, work: &Work, log: &FileLog, before: FileState) -> bool {
        let sure = log.writes().rfind(|(_, write)| write.evidence.is_sure());
        let folded = log
            .checkpoint
            .iter()
            .flat_map(|checkpoint| &checkpoint.writers)
            .filter_map(|writer| writer.written);
        let recorded = sure
            .map(|(entry, _)| entry.at)
            .or_else(|| folded.max())
            .unwrap_or_default();
        (before.modified > recorded
            && work.now().since(before.modified) <= work.config().notice.window)
            || sure.is_some_and(|(entry, write)| {
                write.tool
                    && write.by != self.ran.by
                    && work.now().since(entry.at) <= FORMATTER_DELAY
            })
    }
}
