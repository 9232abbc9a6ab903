//! A removal counts unsure lines as the user's. This tells those that were tied to the session that
//! removed them, and whether that is worth a word.

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::{Occasion, Removal};
use crate::observe::runs_git;
use crate::ownership::{UnsureShare, Weave};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::shell::Script;
use crate::work::Work;

#[derive(Clone, Copy, PartialEq)]
pub enum UnsureLoss {
    /// git made them from a commit, or they have been stashed or written anew.
    Harmless,
    Wiped,
}

/// `None` if lines of the user's, or unsure ones that are not tied to it, may have gone too.
pub fn of(work: &Work, path: &RepoPath, removal: &Removal, id: &SessionId) -> Option<UnsureLoss> {
    let is_stashed = (removal.cause().command)
        .is_some_and(|it| runs_git(&read(work, &it), &["stash"]))
        && is_in_newest_stash(work, path).or_log() == Some(true);
    // What was only staged has no owners, and a stash keeps it too.
    let Some(weave) = removal.weave else {
        return is_stashed.then_some(UnsureLoss::Harmless);
    };
    let stored = work.images().get_value(weave).or_log()?;
    let summary = Weave::from_stored(path, stored)?.summary();
    let is_own = |it: &UnsureShare| it.session == *id;
    let is_anothers = |it: &UnsureShare| !is_own(it) && !it.is_joint;
    if !summary.unsure.iter().any(is_own) || summary.unsure.iter().any(is_anothers) {
        return None;
    }
    // A rebase makes the lines of a commit uncommitted again, and so the user's.
    let came_by = |verbs: &[&str]| {
        summary.unsure.iter().all(|share| {
            let command = read(work, Occasion::read(&share.command).label);
            command.invocations().len() == 1 && runs_git(&command, verbs)
        })
    };
    let is_rebased = came_by(&["rebase", "pull"]);
    let is_from_git = is_rebased || came_by(&["merge", "cherry-pick", "revert"]);
    if summary.shares.iter().any(|it| it.owner == Owner::User) && !is_rebased {
        return None;
    }
    let is_rewritten = removal.after.image.has_content() && summary.unsure.iter().all(is_own);
    Some(match is_from_git || is_rewritten || is_stashed {
        true => UnsureLoss::Harmless,
        false => UnsureLoss::Wiped,
    })
}

/// Only a command's label is kept, which is shell text too.
fn read(work: &Work, label: &str) -> Script {
    Script::parse(label, &work.checkout().root)
}

/// Whether the newest stash entry changes the file. Its third parent has the untracked files.
fn is_in_newest_stash(work: &Work, path: &RepoPath) -> Result<bool> {
    let Some(&stash) = work.guard_notes().stashes().first() else {
        return Ok(false);
    };
    let repo = work.repo()?;
    let parents = repo.commit(stash)?.parents;
    let in_parent = |at: usize| repo.entry(parents.get(at).copied().map(Oid), path);
    Ok(repo.entry(Some(stash), path)? != in_parent(0)? || in_parent(2)?.is_some())
}
