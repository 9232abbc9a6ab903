//! After a command: the caller's branch follows plain git's commits, and a push says whose commits went.

use bstr::ByteSlice;

use super::Running;
use crate::branch::{self, Branches, Local};
use crate::error::Result;
use crate::git::Oid;
use crate::session::Owner;
use crate::time::{Timestamp, is_dated_since};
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
        if self.runs_git(&["pull"]) {
            lines.extend(after_plain_pull(work)?);
        }
        if self.runs_git(&["push"]) {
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

/// For a `git pull` that did not get through, perhaps because a session's branch has been merged.
fn after_plain_pull(work: &Work) -> Result<Option<String>> {
    let branches = Branches::read(work.checkout())?;
    let Some(branch) = branches
        .0
        .iter()
        .find(|it| it.pushed.is_some() && !it.is_finished())
    else {
        return Ok(None);
    };
    let (repo, local) = (work.repo()?, Local::read(work, &branches)?);
    let when = match (repo.operation_in_progress(), local.upstream_commit()) {
        (Some(operation), _) => format!(", once the {operation} is aborted"),
        (None, Some(it)) if !repo.is_reached(it, local.head.commit.as_slice())? => String::new(),
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "[one tree] git cannot tell that a session's branch, such as {}, has been squashed upstream. `onetree pull` can{when}.",
        crate::text::plain(&branch.name)
    )))
}

/// The makers of the commits that the upstream has gained by a push since `began`.
fn published(work: &Work, began: Timestamp) -> Result<Vec<Owner>> {
    let repo = work.repo()?;
    let Some((tracking, tip)) = Local::read(work, &Branches::default())?.upstream else {
        return Ok(Vec::new());
    };
    let name = tracking.to_string();
    let last = repo.reflog(&name).into_iter().next();
    if !last.is_some_and(|it| it.reason == "update by push" && is_dated_since(it.seconds, began)) {
        return Ok(Vec::new());
    }
    let before = repo
        .resolve(&format!("{tracking}@{{1}}"))
        .filter(|it| *it != tip);
    let went = match before {
        Some(before) => repo.reachable(tip, &[before])?,
        // A new branch starts with what the remote had on others.
        None => {
            let itself = format!("--exclude={}", name.trim_start_matches("refs/remotes/"));
            let listed = repo.git(["rev-list", &name, "--not", &itself, "--remotes", "--"])?;
            listed.lines().map(Oid::parse).collect::<Result<_>>()?
        }
    };
    Ok(went
        .into_iter()
        .map(|id| work.commits().owner(id).unwrap_or(Owner::User))
        .collect())
}
