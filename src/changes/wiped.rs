//! Work of the caller's that was wiped and is not back, without which a commit is not whole.

use super::answers::{self, Asked};
use super::question::Reason;
use super::restore::missing_where;
use super::{Request, Selected};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{Attempt, Declined, Removal, WriteKind};
use crate::ownership::OnDoubt;
use crate::path::RepoPath;
use crate::record::{found, losses};
use crate::session::Owner;
use crate::work::Work;

/// Records any loss that no call has noticed yet, as when an editor has just saved a stale copy.
pub(super) fn look_for_losses(work: &mut Work, request: &Request) {
    let Some(id) = request.owner.session() else {
        return;
    };
    let mut paths = work.owners().paths_of(id);
    paths.retain(|path| request.covers(path));
    let position = work.ledger().position();
    found::look_at(work, &paths).or_log();
    let changed = Vec::from_iter(work.ledger().paths_since(position));
    losses::report(work, &changed).or_log();
}

pub(super) fn ask(work: &Work, request: &Request, selected: &mut Selected) -> Result<()> {
    let (caller, asked) = (&request.owner, Asked::new(work, request));
    let lost = answers::memory(work, caller)
        .into_iter()
        .flat_map(|it| &it.lost);
    let lost = Vec::from_iter(lost.filter(|path| request.covers(path)).cloned());
    // Only then is it worth reading the archive.
    if lost.is_empty() {
        return Ok(());
    }
    let is_open = |path: &RepoPath, removal: &Removal, owner: &Owner| {
        owner == caller
            && lost.iter().any(|it| it.covers(path))
            && removal.losers.contains(caller)
            && removal.kind != Some(WriteKind::Edit)
            && !asked.has_declined(&Declined::Loss(removal.position), path)
    };
    for gone in missing_where(work, &work.ledger().history()?, is_open) {
        let (path, removal) = (&gone.path, &gone.removal);
        let what = Declined::Loss(removal.position);
        if request.on_doubt(path) == OnDoubt::Leave {
            selected.answers.decline(what, path);
        } else {
            let (cause, can_restore) = (
                removal.cause(),
                !removal.attempt_was(caller, Attempt::Conflict),
            );
            selected
                .question
                .ask(path, Reason::Wiped { cause, can_restore });
        }
    }
    selected.answers.settled = lost;
    Ok(())
}
