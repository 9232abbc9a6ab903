//! Takes commits off the shared branch, and leaves their work on disk as their maker's.

use super::follow::{Basing, Followed, Follower};
use super::local::{Local, describe};
use super::rewrite::{check_no_operation, keep_owners};
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::git::{Displaced, Edit, Move, Oid, Queue};
use crate::ledger::{Evidence, IndexChange, IndexCommand, Memo, Record, WriteKind};
use crate::record::{Credit, Observation, Part, found, record};
use crate::replay::{Replay, Target};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

pub struct Uncommitted {
    /// Oldest first.
    pub commits: Vec<Oid>,
    /// How many later commits were made again without them.
    pub replayed: usize,
    pub displaced: Vec<Displaced>,
    pub branches: Vec<(String, Result<Followed>)>,
}

pub fn uncommit(work: &mut Work, caller: &Owner, all: bool) -> Result<Uncommitted> {
    let repo = work.shared_repo()?;
    let mut queue = Queue::enter(&repo)?;
    let mut follower = Follower::new(&repo, &queue)?;
    let (local, taken, to, copies) = loop {
        work.refresh()?;
        check_no_operation(&repo)?;
        let local = Local::read(work, &follower.branches)?;
        let own = local.own(work, caller).map(|it| it.id);
        let taken = if all {
            Vec::from_iter(own)
        } else {
            Vec::from_iter(own.last())
        };
        // Before git's locks are taken, since signing may wait for a person.
        let (to, copies) = without(work, &follower.replay, &local, &taken)?;
        if queue.hold(&local.head)? {
            break (local, taken, to, copies);
        }
    };
    let edits = repo.edits_between(repo.root_tree(local.head.commit)?, repo.root_tree(to)?)?;
    let (edits, staged) = without_index_only(work, local.head.commit, edits)?;
    let sources = work.commits().with_earlier_ids(&taken, local.head.commit)?;
    keep_owners(work, &copies)?;
    if work.config().is_on(Feature::OneTree) {
        // Also for a sub-agent's commits, whose lines are the caller's from now on.
        let mut records = work.commits().hand_over(taken.iter().copied(), caller);
        let memo = |command| Record::Memo(caller.clone(), Memo::Staged(command));
        records.extend(staged.into_iter().map(memo));
        work.append(&records)?;
        credit(work, caller, to, &edits)?;
    }
    let displaced = queue.land(&Move {
        from: &local.head,
        to,
        edits: &edits,
        by: follower.replay.committer()?,
        reason: format!("uncommit: {}", text::count(taken.len(), "commit")).into(),
        is_draft: &|_, _| false,
    })?;
    // On a disk that ignores case, only the index can hold a rename that changed nothing else.
    let uncommitted = edits.iter().filter(|edit| edit.entry.is_none());
    repo.adopt_spellings(uncommitted.map(|edit| &edit.path))?;
    work.refresh()?;
    for branch in &mut follower.branches.0 {
        branch.commits.retain(|it| !sources.contains(&it.source));
    }
    // Or a branch that cannot follow would have the others read again as they were.
    follower.save()?;
    Ok(Uncommitted {
        branches: follower.follow_all(work, &mut queue, Basing::Keep, |_| true)?,
        commits: taken,
        replayed: copies.len(),
        displaced,
    })
}

/// The new tip, and each new commit with the one that it replaces.
fn without(
    work: &Work,
    replay: &Replay,
    local: &Local,
    taken: &[Oid],
) -> Result<(Oid, Vec<(Oid, Oid)>)> {
    let Some(first) = local.commits.iter().position(|it| taken.contains(&it.id)) else {
        return Err(Error::new("nothing to uncommit: none of the unpushed commits is yours")
            .hint("`onetree status` shows whose they are; `git revert` undoes a commit that is pushed"));
    };
    let (mut onto, mut copies, mut left_out) =
        (local.commits[first].parent, Vec::new(), Vec::new());
    for commit in local.commits[first..].iter().map(|it| it.id) {
        if taken.contains(&commit) {
            left_out.push(commit);
            continue;
        }
        match replay.tree(
            commit,
            Target {
                onto,
                left_out: &left_out,
            },
        )? {
            Ok(tree) => onto = replay.copy(commit, onto, tree)?,
            Err(conflict) => {
                let needed = replay
                    .needed(commit, &conflict, &left_out)?
                    .unwrap_or(taken[0]);
                let (later, needed) = (describe(work, commit)?, describe(work, needed)?);
                return Err(Error::new(format!(
                    "nothing was changed: {later} needs {needed}, in {conflict}"
                ))
                .hint("its maker has to uncommit it first; or undo your change in a new commit"));
            }
        }
        copies.push((onto, commit));
    }
    Ok((onto, copies))
}

/// What the commits did that the disk does not show stays staged, as by the commands given with it.
fn without_index_only(
    work: &Work,
    head: Option<Oid>,
    edits: Vec<Edit>,
) -> Result<(Vec<Edit>, Vec<IndexCommand>)> {
    let (repo, mut rest, mut staged) = (work.repo()?, Vec::new(), Vec::new());
    for edit in edits {
        let (path, committed) = (&edit.path, repo.entry(head, &edit.path)?);
        let on_disk = work.read(path)?.content;
        let change = match (edit.entry, committed, on_disk) {
            (Some((mode, blob)), None, Some(it))
                if work.rules_cover(path, false)?
                    || work.contents().checked_in(path, &it, head)?.bytes
                        == repo.content_of(mode, blob)?.bytes =>
            {
                Some(IndexChange::Untrack)
            }
            (None, Some(_), Some(_)) if work.rules_cover(path, false)? => Some(IndexChange::Force),
            (Some((was, _)), Some((mode, _)), Some(it))
                if was != mode && repo.mode_for_git(it.mode, Some(was)) == was =>
            {
                Some(IndexChange::Mode)
            }
            _ => None,
        };
        match change {
            Some(change) => staged.push(IndexCommand::of_file(change, path)),
            None => rest.push(edit),
        }
    }
    Ok((rest, staged))
}

/// Records that HEAD is about to move from under these files by the caller's doing. If it then
/// does not, the fold reads that as the same work being committed again.
fn credit(work: &mut Work, caller: &Owner, to: Oid, edits: &[Edit]) -> Result<()> {
    let mut observations = Vec::new();
    for Edit { path, .. } in edits {
        let before = found::save(work, path)?;
        let mut after = before;
        after.state.head = Some(to);
        observations.push(Observation {
            path: path.clone(),
            before,
            after,
            credit: Some(Credit {
                part: Part::Whole,
                ..Credit::new(
                    caller,
                    Evidence::Declared,
                    WriteKind::Edit,
                    Some("onetree uncommit"),
                )
            }),
        });
    }
    record(work, &observations, None).map(drop)
}
