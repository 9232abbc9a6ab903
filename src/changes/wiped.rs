//! Work of the caller's that was wiped and is not back, without which a commit is not whole.

use super::answers::{self, Asked};
use super::question::Reason;
use super::restore::{is_in, missing_where};
use super::select::if_corrected;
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
    let asked = Asked::new(work, request);
    for loser in asked.sessions().map(|id| Owner::from(id.clone())) {
        ask_about(work, (request, &asked), &loser, selected)?;
    }
    Ok(())
}

/// `loser` is the caller, or a conversation that it replaced.
fn ask_about(
    work: &Work,
    (request, asked): (&Request, &Asked),
    loser: &Owner,
    selected: &mut Selected,
) -> Result<()> {
    let lost = answers::memory(work, loser)
        .into_iter()
        .flat_map(|it| &it.lost);
    let lost = Vec::from_iter(lost.filter(|path| request.covers(path)).cloned());
    // Only then is it worth reading the archive.
    if lost.is_empty() {
        return Ok(());
    }
    let is_open = |path: &RepoPath, removal: &Removal, owner: &Owner| {
        owner == loser
            && lost.iter().any(|it| it.covers(path))
            && removal.losers.contains(loser)
            && removal.kind != Some(WriteKind::Edit)
            && !asked.has_declined(&Declined::Loss(removal.position), path)
    };
    for gone in missing_where(work, &work.ledger().history()?, is_open) {
        let (path, removal) = (&gone.path, &gone.removal);
        let what = Declined::Loss(removal.position);
        // It came while a command ran, and is asked about as the user's correction.
        let is_correction = removal.kind == Some(WriteKind::Unstated)
            && if_corrected(work, request, path)?
                .is_some_and(|written| is_in(work, &gone, &written));
        if is_correction || request.on_doubt(path) == OnDoubt::Leave {
            selected.answers.decline(what, path);
        } else {
            let (cause, can_restore) = (
                removal.cause(),
                !removal.attempt_was(loser, Attempt::Conflict),
            );
            selected
                .question
                .ask(path, Reason::Wiped { cause, can_restore });
            // Once it is back, it has to be taken too.
            if *loser != request.owner && request.on_doubt(path) == OnDoubt::Stop {
                selected
                    .question
                    .ask(path, Reason::Predecessor(loser.clone()));
            }
        }
    }
    if *loser == request.owner {
        selected.answers.settled = lost;
    }
    Ok(())
}
