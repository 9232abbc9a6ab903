//! Copies the ignored and `assume-unchanged` files that a call puts at risk, and afterwards puts
//! those that went on record, for `restore`.
//!
//! Such files have no owners. They count as the user's, so that no session ever commits one.

use super::site::Site;
use super::{Described, Running};
use crate::debug::OrLog;
use crate::error::Result;
use crate::guard::Unscanned;
use crate::ledger::{Cause, Fact, FileRecord, FileState, Record, Removal, WriteKind};
use crate::ownership::{Step, Weave};
use crate::path::RepoPath;
use crate::record::{found, losses};
use crate::session::Owner;
use crate::shell::Naming;
use crate::work::Work;

impl Running<'_> {
    pub(super) fn unscanned(&self, Site { work, targets }: &Site) -> Result<Unscanned> {
        let replaced = targets
            .iter()
            .filter(|it| matches!(it.change, Described::Content(_) | Described::Delete));
        let replaced = Vec::from_iter(replaced.map(|it| &it.path));
        Unscanned::at_risk(
            work,
            self.script.as_ref().filter(|_| self.may_write),
            &replaced,
        )
    }

    pub(super) fn copy_unscanned(&mut self, site: &mut Site) -> Result<()> {
        let (paths, work) = (self.unscanned(site)?.to_copy, &mut site.work);
        let copy = |path: RepoPath| found::save(work, &path).or_log().map(|it| (path, it.state));
        let copies = Vec::from_iter(paths.into_iter().filter_map(copy));
        if copies.is_empty() {
            return Ok(());
        }
        let note = work
            .guard_notes()
            .record(&self.call.caller.owner(), Fact::Copied(self.key, copies));
        work.append(&[note])
    }

    pub(super) fn compare_unscanned(&self, work: &mut Work) -> Result<()> {
        let (caller, state) = (self.call.caller.owner(), work.ledger().state());
        let copies = state.guard.iter().find_map(|(_, note)| match &note.fact {
            Fact::Copied(key, copies) if *key == self.key && note.by == caller => Some(copies),
            _ => None,
        });
        let Some(copies) = copies.filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let call = state.calls.iter().rfind(|call| call.key == self.key);
        let cause = Cause {
            by: Some(caller.clone()),
            command: call.and_then(|call| work.label_of(call)),
        };
        let effects = self.script.as_ref().map(|script| script.effects());
        let began = work.sessions().began(&caller).on_system_clock();
        let mut records = vec![
            work.guard_notes()
                .record(&caller, Fact::Copied(self.key, Vec::new())),
        ];
        for (path, before) in copies {
            let naming = effects
                .as_ref()
                .and_then(|it| it.names(&work.checkout().absolute(path)));
            let Some(removal) = removal(work, path, *before, naming, &cause)
                .or_log()
                .flatten()
            else {
                continue;
            };
            // A file that has changed since the session began may well be its own.
            match before.modified < began {
                true => records.extend(losses::of_removal(path, removal)),
                false => records.push(Record::File(path.clone(), FileRecord::Removal(removal))),
            }
        }
        work.append(&records)
    }
}

/// `None` if the file is as it was, or had nothing that HEAD lacks.
fn removal(
    work: &Work,
    path: &RepoPath,
    before: FileState,
    naming: Option<Naming>,
    cause: &Cause,
) -> Result<Option<Removal>> {
    let after = found::save(work, path)?.state;
    if after.image == before.image {
        return Ok(None);
    }
    let head = work.contents().committed_version(path, before.head)?;
    let mut weave = Weave::new(path, &head);
    weave.advance(Step::new(
        &head,
        &work.contents().version(path, before, None)?,
        Owner::User,
    ));
    if weave.is_clean() {
        return Ok(None);
    }
    let is_edit = naming == Some(Naming::Edit);
    Ok(Some(Removal {
        position: work.ledger().position(),
        at: work.now(),
        owners: vec![Owner::User],
        losers: Vec::from_iter((!is_edit).then_some(Owner::User)),
        causes: vec![cause.clone()],
        sure: true,
        kind: Some(if is_edit {
            WriteKind::Edit
        } else {
            WriteKind::Replace
        }),
        before,
        after,
        weave: Some(work.images().put_value(&weave.to_stored())?),
        attempts: Default::default(),
    }))
}
