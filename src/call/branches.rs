//! After a command: the caller's branch follows plain git's commits, and a push says whose commits went.

use bstr::ByteSlice;

use super::Running;
use crate::branch::{self, Branches, Local};
use crate::error::Result;
use crate::observe::runs_git;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::Work;

impl Running<'_> {
    /// `began` is when the call did.
    pub(super) fn branch_lines(&self, work: &Work, began: Timestamp) -> Result<Vec<String>> {
        // A sandbox can write neither the ledger nor the repository.
        if !self.may_write || work.ledger().is_spooling() {
            return Ok(Vec::new());
        }
        let (caller, mut lines) = (self.call.caller.owner(), Vec::new());
        for (name, outcome) in branch::catch_up(work, &caller)? {
            lines.extend(
                outcome
                    .err()
                    .map(|error| format!("[one tree] Your branch {name} stays as it was: {error}")),
            );
        }
        if self
            .script
            .as_ref()
            .is_some_and(|it| runs_git(it, &["push"]))
        {
            branch::note_plain_pushes(work)?;
            let owners = published(work, began)?;
            let is_anothers =
                |it: &Owner| it.session().is_some() && !branch::is_own(work, &caller, it);
            if owners.iter().any(is_anothers) {
                lines.push(format!(
                    "[one tree] That push published {}.",
                    branch::whose(work, owners)
                ));
            }
        }
        Ok(lines)
    }
}

/// The makers of the commits that the upstream has gained by a push since `began`.
fn published(work: &Work, began: Timestamp) -> Result<Vec<Owner>> {
    let repo = work.repo()?;
    let Some((tracking, tip)) = Local::read(work, &Branches::default())?.upstream else {
        return Ok(Vec::new());
    };
    // As `origin/main@{1798761600} update by push`.
    let last = repo.git([
        "log",
        "-g",
        "-1",
        "--date=unix",
        "--format=%gd %gs",
        &tracking.to_string(),
        "--",
    ])?;
    let pushed = last
        .trim()
        .strip_suffix(b"} update by push")
        .and_then(|it| it.rsplit_once_str("{"));
    let at = pushed.and_then(|(_, seconds)| seconds.to_str().ok()?.parse().ok());
    if at.is_none_or(|at| {
        began
            .on_system_clock()
            .since(Timestamp::of_stat(at, 0))
            .as_millis()
            > 1100
    }) {
        return Ok(Vec::new());
    }
    let before = repo
        .resolve(&format!("{tracking}@{{1}}"))
        .filter(|it| *it != tip);
    let went = repo.reachable(tip, before.as_slice())?.into_iter();
    Ok(went
        .map(|id| work.commits().owner(id).unwrap_or(Owner::User))
        .collect())
}
