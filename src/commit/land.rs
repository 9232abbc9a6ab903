//! The part of a commit that happens in the queue.

use super::object::Outline;
use super::plan::Plan;
use super::{Note, Options, Tell, checks, empty, people, record};
use crate::branch;
use crate::changes;
use crate::debug::OrLog;
use crate::error::{Error, Result};
use crate::git::{Head, Move, Oid, Queue};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// Returns the new HEAD, and the commit that was made.
pub(super) fn land(
    work: &mut Work,
    options: &Options,
    outline: &mut Outline,
    plan: &mut Plan,
    tell: Tell,
) -> Result<(Head, Oid)> {
    let (repo, request) = (work.shared_repo()?, &options.request);
    let meant_for = plan.head().clone();
    // Outside the queue, since a large file takes long.
    let mut edits = plan.store(&repo)?;
    let mut queue = Queue::enter(&repo)?;
    let (commit, tip, amended) = loop {
        if repo.checkout().head()? != *plan.head() {
            plan.catch_up(work, request)?;
            checks::still_meant(&meant_for, plan.head(), options.amend)?;
            edits = plan.store(&repo)?;
            outline.committer = people::committer(&repo)?;
        }
        let head = plan.head().commit;
        let tree = repo.tree_with(head, &edits)?;
        let is_empty = |tree| {
            Ok::<_, Error>(
                tree == repo.root_tree(outline.first_parent(head))? && !outline.is_merge(),
            )
        };
        if !options.amend && is_empty(tree)? {
            drop(queue);
            return Err(empty::nothing_to_commit(work, request)?);
        }
        // Before git's locks are taken, since signing may wait for a person.
        let store = |tree| match is_empty(tree)? {
            true => Err(Error::new("nothing was amended: the commit would be empty")
                .hint("to drop it and keep the changes: onetree uncommit")),
            false => outline.store(&repo, head, tree),
        };
        let made = match head.filter(|_| options.amend) {
            Some(head) => {
                let it = branch::amend(work, &request.owner, (head, tree), store)?;
                (it.new, it.tip, Some(it.old))
            }
            None => store(tree).map(|commit| (commit, commit, None))?,
        };
        if queue.hold(plan.head())? {
            break made;
        }
    };
    checks::no_operation(&repo)?;
    record::before_landing(work, &request.owner, commit, plan)?;
    let is_draft = |path: &RepoPath, blob| {
        !plan.is_partial(path)
            && (request.owner == Owner::User || changes::wrote(work, &request.owner, path, blob))
    };
    let displaced = queue.land(&Move {
        from: plan.head(),
        to: tip,
        edits: &edits,
        by: &outline.committer,
        reason: outline.reason(plan.head().commit),
        is_draft: &is_draft,
    })?;
    displaced.into_iter().map(Note::Displaced).for_each(tell);
    let take_back = |it| work.commits().take_back(it, plan.head().commit).or_log()?;
    let taken_back = amended.and_then(take_back);
    work.append(taken_back.as_slice()).or_log();
    let head = Head {
        commit: Some(tip),
        ..meant_for
    };
    Ok((head, commit))
}
