//! A removal counts unsure lines as the user's. This tells those that were only ever tied to the
//! session that removed them, and whether that is worth a word.

use crate::debug::OrLog;
use crate::git::Oid;
use crate::ledger::Removal;
use crate::ownership::Weave;
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::Work;

#[derive(Clone, Copy, PartialEq)]
pub enum UnsureLoss {
    /// git made them from a commit, or they have been stashed or written anew.
    Harmless,
    Wiped,
}

/// `None` if lines of the user's, or unsure ones of another session's, may have gone too.
pub fn of(work: &Work, path: &RepoPath, removal: &Removal, id: &SessionId) -> Option<UnsureLoss> {
    let stashes = (removal.cause().command).is_some_and(|it| it.contains("git stash"));
    let stashed = stashes.then(|| is_stashed(work, path)).flatten();
    // What was only staged has no owners, and a stash keeps it too.
    let Some(weave) = removal.weave else {
        return stashed.map(|()| UnsureLoss::Harmless);
    };
    let stored = work.images().get_value(weave).or_log()?;
    let summary = Weave::from_stored(path, stored)?.summary();
    if summary.unsure.is_empty() || summary.unsure.iter().any(|it| it.session != *id) {
        return None;
    }
    // A rebase makes the lines of a commit uncommitted again, and so the user's.
    let came_by = |verbs: &[&str]| {
        let is_it =
            |label: &str| !label.contains(';') && verbs.iter().any(|it| label.starts_with(it));
        summary.unsure.iter().all(|it| is_it(&it.command))
    };
    let is_rebased = came_by(&["git rebase", "git pull"]);
    let is_from_git = is_rebased || came_by(&["git merge", "git cherry-pick", "git revert"]);
    if summary.shares.iter().any(|it| it.owner == Owner::User) && !is_rebased {
        return None;
    }
    let is_harmless = is_from_git || removal.after.image.has_content() || stashed.is_some();
    Some(if is_harmless {
        UnsureLoss::Harmless
    } else {
        UnsureLoss::Wiped
    })
}

/// `Some` if the newest stash entry changes the file. Its third parent has the untracked files.
fn is_stashed(work: &Work, path: &RepoPath) -> Option<()> {
    let (repo, stash) = (work.repo().ok()?, *work.guard_notes().stashes().first()?);
    let parents = repo.commit(stash).ok()?.parents;
    let entry = |commit: Option<Oid>| repo.entry(commit, path).ok().flatten();
    let parent = |at: usize| parents.get(at).copied().map(Oid);
    (entry(Some(stash)) != entry(parent(0)) || entry(parent(2)).is_some()).then_some(())
}
