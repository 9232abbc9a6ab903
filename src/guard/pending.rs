//! The work that git keeps outside the files: an operation in progress, and stash entries.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::relations::{Relation, Relations};
use super::verdict::Stash;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Checkout, Operation};
use crate::ledger::Pending;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// A merge, rebase, cherry-pick, revert or `am` that has stopped half way.
pub struct InProgress {
    pub kind: Operation,
    pub owner: Owner,
    /// The files that it brings changes to.
    pub paths: BTreeSet<RepoPath>,
    /// The branch that a rebase has left, and goes back to.
    pub branch: Option<String>,
}

impl InProgress {
    pub fn find(work: &Work) -> Result<Option<Self>> {
        let notes = work.guard_notes();
        let Some(mark) = notes.operation() else {
            return Ok(None);
        };
        let repo = work.repo()?;
        let (kind, range) = match repo.operation_in_progress() {
            None | Some(Operation::Bisect) => return Ok(None),
            Some(kind @ Operation::Merge) => (kind, "HEAD...MERGE_HEAD"),
            Some(kind @ Operation::CherryPick) => (kind, "CHERRY_PICK_HEAD^!"),
            Some(kind @ Operation::Revert) => (kind, "REVERT_HEAD^!"),
            Some(kind @ (Operation::Rebase | Operation::Am)) => (kind, "REBASE_HEAD^!"),
        };
        // Between two commits of a series there is no such commit, and no such file.
        let names = repo.git(["diff", "--name-only", "--no-renames", "-z", range, "--"]);
        let names = names.unwrap_or_default();
        let left = |folder| {
            let file = work.checkout().git_dir.join(folder).join("head-name");
            let name = std::fs::read_to_string(file).ok()?;
            Some(name.trim_end().strip_prefix("refs/heads/")?.to_owned())
        };
        Ok(Some(Self {
            branch: ["rebase-merge", "rebase-apply"].into_iter().find_map(left),
            kind,
            owner: notes.starter(mark).map_or(Owner::User, |it| it.0.clone()),
            paths: names.split_str("\0").filter_map(RepoPath::new).collect(),
        }))
    }
}

/// The stash entries, newest first, each with what its maker is to the caller. That is decided in
/// the worktree where it was made.
pub fn stashes(work: &Work, caller: &Owner) -> Vec<(Stash, Relation)> {
    let others = once_cell::unsync::Lazy::new(|| {
        let others = worktrees(work.checkout()).filter(|it| it != work.checkout());
        Vec::from_iter(others.filter_map(|it| Work::open(it, work.config().clone()).or_log()))
    });
    let with_maker = |id| {
        let noted_in = |work: &Work| {
            let (maker, _, sure) = work.guard_notes().starter(Pending::Stash(id))?;
            let relation = Relations::new(work.sessions(), caller).of(maker);
            Some((sure, maker.clone(), relation))
        };
        let here = noted_in(work);
        let elsewhere = || others.iter().filter_map(noted_in).find(|(sure, ..)| *sure);
        let noted = here
            .clone()
            .filter(|(sure, ..)| *sure)
            .or_else(elsewhere)
            .or(here);
        let (_, maker, relation) = noted.unwrap_or((false, Owner::User, Relation::Bystander));
        (
            Stash {
                id,
                maker,
                only_here: None,
            },
            relation,
        )
    };
    work.guard_notes()
        .stashes()
        .into_iter()
        .map(with_maker)
        .collect()
}

/// All work trees of the checkout's repository.
pub fn worktrees(checkout: &Checkout) -> impl Iterator<Item = Checkout> + use<> {
    let linked = checkout.common_dir.join("worktrees").read_dir();
    let linked = linked.into_iter().flatten().flatten().filter_map(|entry| {
        let dot_git = gix::discover::path::from_plain_file(&entry.path().join("gitdir"))?.ok()?;
        Some(entry.path().join(dot_git))
    });
    let dot_gits = linked.chain([checkout.common_dir.clone()]);
    dot_gits.filter_map(|dot_git| Checkout::at(&dot_git.parent()?.canonicalize().ok()?))
}
