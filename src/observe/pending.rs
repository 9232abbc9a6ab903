//! Who started the merge or rebase in progress, and who made each stash entry.

use super::Ran;
use crate::error::Result;
use crate::ledger::{Fact, Pending};
use crate::session::Owner;
use crate::work::Work;

const STOPPING: [&str; 6] = ["merge", "pull", "rebase", "cherry-pick", "revert", "am"];
const STASHING: [&str; 4] = ["stash", "merge", "pull", "rebase"];

fn all(work: &Work) -> impl Iterator<Item = Pending> {
    let notes = work.guard_notes();
    let stashes = notes.stashes().into_iter().map(Pending::Stash);
    stashes.chain(notes.operation())
}

/// What is there before a command, and that no session has accounted for, is the user's.
pub fn before(work: &mut Work) -> Result<()> {
    let notes = work.guard_notes();
    let found = all(work).filter(|what| notes.starter(*what).is_none());
    let users = |what| notes.record(&Owner::User, Fact::Started { what, sure: false });
    let records = Vec::from_iter(found.map(users));
    work.append(&records)
}

/// What has appeared since is the command's, unless another's text accounts for it better.
pub fn after(work: &mut Work, ran: &Ran) -> Result<()> {
    let notes = work.guard_notes();
    let started = all(work).filter_map(|what| {
        let sure = match what {
            Pending::Operation(_) => ran.runs_git(&STOPPING),
            Pending::Stash(_) => ran.runs_git(&STASHING),
        };
        let is_better =
            |(_, noted, was_sure): (_, _, bool)| noted > ran.record.opened && sure && !was_sure;
        let is_new = notes.starter(what).is_none_or(is_better);
        is_new.then(|| notes.record(&ran.by, Fact::Started { what, sure }))
    });
    let records = Vec::from_iter(started);
    work.append(&records)
}
