//! Whether a change that a scan found is the command's.

use super::super::Ran;
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{CallRecord, Declared, Evidence, Image, Watch};
use crate::path::RepoPath;
use crate::shell::{Effects, Naming, Script};
use crate::work::{FORMATTER_DELAY, FileLog, Gap, Work};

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
            let writes = call.watch != Watch::Nothing || !call.declared.is_empty();
            // A `run` that was dead when this call began was closed then.
            let overlaps = call.finished.map_or_else(
                || call.process.is_some() || work.is_open(call),
                |finished| finished > own.began,
            );
            writes && overlaps && (call.key, &call.session) != (own.key, &own.session)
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
            effects: ran.script.map(Script::effects).unwrap_or_default(),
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

    pub fn renamed_from(&self, work: &Work, path: &RepoPath) -> Option<RepoPath> {
        work.checkout()
            .locate(&self.effects.renamed_from(&work.checkout().absolute(path))?)
    }

    /// `None` where a call that is still running will account for the change.
    pub fn verdict(
        &self,
        work: &Work,
        path: &RepoPath,
        log: &FileLog,
        change: Gap,
    ) -> Result<Option<(Evidence, Option<Naming>)>> {
        let absolute = work.checkout().absolute(path);
        let naming = self.effects.names(&absolute);
        let mut contested = false;
        for rival in &self.rivals {
            // One that has finished since has recorded its part.
            if work
                .ledger()
                .state()
                .unfinished(&rival.record.session, rival.record.key)
                .is_none()
            {
                continue;
            }
            let claims = match rival
                .record
                .declared
                .iter()
                .find(|declared| declared.path == *path)
            {
                Some(declared) if declared.expected == Some(change.after.side.image) => {
                    return Ok(None);
                }
                Some(declared) => may_have_landed(work, declared, change.after.side.image)?,
                None => rival.effects.names(&absolute).is_some(),
            };
            if claims && naming.is_none() {
                return Ok(None);
            }
            contested |= claims && rival.record.session != self.ran.record.session;
        }
        // The second scan takes time too, and what was saved during it is not the command's.
        let in_time = change.after.side.modified <= self.ran.ended;
        let alone =
            in_time && self.ran.was_quick() && self.rivals().next().is_none() && !self.unstashes;
        let evidence = match naming {
            _ if contested => Evidence::Contested,
            Some(_) => Evidence::Scanned,
            None if alone && !self.is_being_saved(work, log, change) => Evidence::Scanned,
            None => Evidence::Unsure,
        };
        Ok(Some((evidence, naming)))
    }

    /// Whether the user, or another session's format-on-edit hook, may be at work on the file.
    fn is_being_saved(&self, work: &Work, log: &FileLog, change: Gap) -> bool {
        let sure = log.writes().rfind(|(_, write)| write.evidence.is_sure());
        let folded = log
            .checkpoint
            .iter()
            .flat_map(|checkpoint| &checkpoint.writers)
            .filter_map(|writer| writer.written);
        let recorded = sure
            .map(|(at, _)| at)
            .or_else(|| folded.max())
            .unwrap_or_default();
        let saved = change.before.side.modified;
        (saved > recorded && work.now().since(saved) <= work.config().notice.window)
            || sure.is_some_and(|(at, write)| {
                write.tool && write.by != self.ran.by && work.now().since(at) <= FORMATTER_DELAY
            })
    }
}

/// Whether an edit that has not reported yet can be part of what the file holds now.
pub fn may_have_landed(work: &Work, edit: &Declared, now: Image) -> Result<bool> {
    let Some(expected) = edit.expected else {
        return Ok(true);
    };
    let text = |image| {
        Ok::<_, crate::error::Error>(
            work.on_disk_form(&edit.path, image)?
                .map(|content| content.bytes)
                .unwrap_or_default(),
        )
    };
    let now = text(now)?;
    Ok(lines::overlay(&text(edit.before.image)?, &now, &text(expected)?).text == now)
}
