//! Which of the commits that appeared during a command are its own, so that it may amend them and
//! its neighbours may not.

use std::time::Duration;

use bstr::ByteSlice;

use super::Ran;
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::Record;
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Work;

const COMMITTING: [&str; 7] = [
    "commit",
    "merge",
    "cherry-pick",
    "revert",
    "rebase",
    "am",
    "pull",
];

/// git dates a commit by the kernel's coarse clock, which can still be in the second before ours.
const CLOCK_LAG: Duration = Duration::from_millis(100);

/// `rivals` are the texts of other sessions' calls that ran at the same time.
pub fn made_by<'a>(
    work: &Work,
    ran: &Ran,
    from: Option<Oid>,
    to: Option<Oid>,
    rivals: impl Iterator<Item = Option<&'a Script>>,
) -> Result<Vec<Record>> {
    if from == to {
        return Ok(Vec::new());
    }
    let rivals: Vec<_> = rivals.collect();
    let likely = ran.runs_git(&COMMITTING) || ran.was_quick() && rivals.is_empty();
    if !ran.moved_head.unwrap_or(likely) {
        return Ok(Vec::new());
    }
    let contested = rivals
        .iter()
        .flatten()
        .any(|script| super::runs_git(script, &COMMITTING));
    let text = work
        .command_of(ran.record)
        .map(|(text, _)| text)
        .unwrap_or_default();
    let (repo, moved) = (work.repo()?.gix(), work.commits().head_move(from, to)?);
    // An amend and a rebase keep the author and the author's date.
    let authorship = |commit: Oid| {
        repo.find_commit(commit.0)
            .ok()?
            .author()
            .ok()?
            .to_owned()
            .ok()
    };
    let mut records = Vec::new();
    for &id in moved
        .came
        .iter()
        .filter(|id| work.commits().owner(**id).is_none())
    {
        let commit = repo.find_commit(id.0)?;
        let (author, subject) = (authorship(id), commit.message()?.summary());
        let mut replaced = moved.went.iter().filter(|old| authorship(**old) == author);
        let same_subject = |old: &&Oid| {
            repo.find_commit(old.0)
                .is_ok_and(|old| old.message().is_ok_and(|it| it.summary() == subject))
        };
        let is_new = Timestamp::of_stat(commit.time()?.seconds + 1, 0) + CLOCK_LAG
            >= ran.record.began.on_system_clock();
        let owner = match replaced
            .clone()
            .find(same_subject)
            .or_else(|| replaced.next())
        {
            _ if !is_new => None,
            Some(old) => work.commits().owner(*old),
            None if ran.runs_git(&["pull", "merge"])
                && commit.parent_ids().count() < 2
                && !ran.runs_git(&["commit"]) =>
            {
                None
            }
            None => Some(ran.by.clone())
                .filter(|_| !contested || text.as_bytes().contains_str(&**subject)),
        };
        records.extend(owner.map(|owner| Record::Commit(id, owner, ran.ended)));
    }
    Ok(records)
}
