//! A session switched the checkout to a branch that it meant as its own. The checkout can go back
//! without a change to any file, since the commits come along, and the session keeps the branch.

use bstr::{BString, ByteSlice};

use super::follow::Follower;
use super::local::{self, Local, is_own};
use super::remote::{Remote, is_default_branch};
use super::store::{Branch, Branches};
use super::switch;
use crate::error::Result;
use crate::git::{Head, Oid, Queue};
use crate::ledger::Record;
use crate::session::Owner;
use crate::work::Work;

pub struct WayBack {
    /// The branch that is checked out.
    pub name: String,
    tip: Oid,
    on_remote: Option<Oid>,
    /// The full name of the one that was left.
    left: BString,
    left_tip: Oid,
}

/// `None` unless the caller switched here, and nobody else has put commits here to stay.
pub fn way_back(work: &Work, caller: &Owner) -> Result<Option<WayBack>> {
    let head = work.checkout().head()?;
    let left = work.ledger().state().switched_from(caller, &head.branch);
    let name = head.branch_name().and_then(|it| it.to_str().ok());
    let (Some(Some(left)), Some(name), Some(tip)) = (left.cloned(), name, head.commit) else {
        return Ok(None);
    };
    let repo = work.repo()?;
    let Some(left_tip) = repo.reference(&left)? else {
        return Ok(None);
    };
    let tracking = Remote::for_push(repo, &head, name).ok();
    let tracking = tracking.map(|remote| remote.tracking(name));
    let branches = Branches::existing(repo)?;
    let is_anothers = |it: &Branch| it.name == name && it.owner != *caller;
    if tracking.iter().any(|it| is_default_branch(repo, it))
        || branches.of(caller, &head).is_some()
        || branches.0.iter().any(is_anothers)
        || !repo.is_reached(left_tip, &[tip])?
    {
        return Ok(None);
    }
    let on_remote = tracking.map(|it| repo.reference(it.as_bytes()));
    let on_remote = on_remote.transpose()?.flatten();
    let local = Local::read(work, &branches)?;
    let is_callers = |id| (work.commits().owner(id)).is_some_and(|it| is_own(work, caller, &it));
    let has_branch = |id| (local.commits.iter()).any(|it| it.id == id && it.branch.is_some());
    let pushed = on_remote.map(|it| repo.reachable(it, &[left_tip]));
    let is_free = pushed.transpose()?.into_iter().flatten().all(is_callers)
        && (repo.reachable(tip, &[left_tip])?.into_iter())
            .all(|id| is_callers(id) || has_branch(id));
    Ok(is_free.then(|| WayBack {
        name: name.to_owned(),
        tip,
        on_remote,
        left,
        left_tip,
    }))
}

/// If the caller has a way back from `name`, takes it, and gives the branch that is then checked out.
/// The caller's branch is left with all that `name` had, until it follows.
pub fn switch_back(work: &mut Work, caller: &Owner, name: &str) -> Result<Option<BString>> {
    if work.head()?.branch_name() != Some(name.as_bytes()) {
        return Ok(None);
    }
    let repo = work.shared_repo()?;
    super::check_no_operation(&repo)?;
    let mut queue = Queue::enter(&repo)?;
    work.refresh()?;
    let (Some(way), Some(id)) = (way_back(work, caller)?, caller.session()) else {
        return Ok(None);
    };
    let (from, to) = (
        work.checkout().head()?,
        Head {
            branch: Some(way.left.clone()),
            commit: Some(way.tip),
        },
    );
    let (left, shared) = (
        way.left.to_str_lossy(),
        to.branch_name().unwrap_or_default(),
    );
    let mut follower = Follower::new(&repo, &queue)?;
    let reason = format!("checkout: moving from {name} to {}", shared.as_bstr());
    let committer = follower.replay.committer()?;
    queue.move_branch(&left, (Some(way.left_tip), way.tip), committer, &reason)?;
    for branch in (follower.branches.0.iter_mut()).filter(|it| it.is_from(&from)) {
        switch::bring_along(work, branch, &to)?;
    }
    let base = local::upstream(&repo, &to)?.map_or(way.left_tip, |(_, commit)| commit);
    // HEAD moves last, so that the same command finishes what a kill interrupts.
    follower.branches.0.retain(|it| it.name != name);
    follower.branches.0.push(Branch {
        tip: way.tip,
        made: true,
        replaced: Vec::from_iter(way.on_remote),
        pushed: way.on_remote,
        ..Branch::new(name, caller, shared, base)
    });
    follower.branches.choose(follower.branches.0.len() - 1);
    follower.save()?;
    repo.git(["symbolic-ref", "-m", &reason, "HEAD", &left])?;
    work.append(&[Record::OnBranch(id.clone(), to.branch.clone())])?;
    work.refresh()?;
    Ok(Some(shared.into()))
}
