//! A session switched the checkout to a branch that it meant as its own. The checkout can go back
//! without a change to any file, since the commits come along, and the session keeps the branch.

use bstr::{BString, ByteSlice};

use super::follow::Follower;
use super::local::{self, Local, is_own};
use super::remote::Remote;
use super::store::{Branch, Branches};
use super::switch;
use crate::error::Result;
use crate::git::{Head, Oid, Queue, Repo};
use crate::ledger::Record;
use crate::session::Owner;
use crate::time::{Timestamp, is_dated_since};
use crate::work::Work;

pub struct WayBack {
    /// The branch that is checked out.
    pub name: String,
    tip: Oid,
    /// Where it leaves the upstream of the earlier branch.
    base: Oid,
    pub on_remote: Option<Oid>,
    /// The full name of the earlier branch.
    left: BString,
    left_tip: Oid,
}

/// `None` unless the caller made this branch and switched to it, nobody else has put commits on it
/// to stay, and the remote would lose nothing but what the caller took back.
pub fn way_back(work: &Work, caller: &Owner) -> Result<Option<WayBack>> {
    let head = work.checkout().head()?;
    let left = work.ledger().state().switched_from(caller, &head.branch);
    let name = head.branch_name().and_then(|it| it.to_str().ok());
    let (Some(Some(left)), Some(name), Some(tip)) = (left.cloned(), name, head.commit) else {
        return Ok(None);
    };
    let (repo, began) = (work.repo()?, work.sessions().began(caller));
    let branches = Branches::existing(repo)?;
    let is_in_the_way =
        |it: &Branch| it.reference() == left || it.name == name && it.owner != *caller;
    let Some(left_tip) = repo.reference(&left)? else {
        return Ok(None);
    };
    if !is_new_since(repo, name, began)
        || branches.of(caller, &head).is_some()
        || branches.0.iter().any(is_in_the_way)
        || !repo.is_reached(left_tip, &[tip])?
    {
        return Ok(None);
    }
    let upstream = local::upstream(repo, &on(&left, tip))?;
    let ahead = repo.line(tip, &[upstream.map_or(left_tip, |(_, commit)| commit)])?;
    let Some(base) = ahead.first().map_or(Ok(Some(tip)), |it| repo.parent(*it))? else {
        return Ok(None);
    };
    let remote = Remote::for_push(repo, &head, name).ok();
    let on_remote = remote.map(|it| repo.reference(it.tracking(name).as_bytes()));
    let on_remote = on_remote.transpose()?.flatten();
    let pushed = on_remote.map(|it| repo.reachable(it, &[base]));
    let pushed = pushed.transpose()?.unwrap_or_default();
    let local = Local::read(work, &branches)?;
    let is_callers = |id| (work.commits().owner(id)).is_some_and(|it| is_own(work, caller, &it));
    let has_branch = |id| (local.commits.iter()).any(|it| it.id == id && it.branch.is_some());
    let is_kept = |id| ahead.contains(&id) || work.commits().was_taken_back(id);
    // A remote's branch with nothing of the caller's on it may be a team's.
    let is_free = on_remote.is_some() != pushed.is_empty()
        && (pushed.iter()).all(|id| is_kept(*id) && is_callers(*id))
        && (repo.reachable(tip, &[left_tip, base])?.into_iter())
            .all(|id| is_callers(id) || has_branch(id));
    Ok(is_free.then(|| WayBack {
        name: name.to_owned(),
        tip,
        base,
        on_remote,
        left,
        left_tip,
    }))
}

/// Whether its reflog says that the branch was made since then, and not from a remote's of that name.
pub(super) fn is_new_since(repo: &Repo, name: &str, moment: Timestamp) -> bool {
    let first = repo.reflog(&format!("refs/heads/{name}")).pop();
    first.is_some_and(|it| {
        is_dated_since(it.seconds, moment)
            && it.reason.starts_with("branch: Created from")
            && !it.reason.ends_with(&format!("/{name}"))
    })
}

fn on(branch: &BString, commit: Oid) -> Head {
    Head {
        branch: Some(branch.clone()),
        commit: Some(commit),
    }
}

/// If the caller has a way back from `name`, takes it, and gives the branch that is then checked out.
/// The caller's branch is left with all that `name` had, until it follows.
pub(super) fn switch_back(work: &mut Work, caller: &Owner, name: &str) -> Result<Option<BString>> {
    if work.head()?.branch_name() != Some(name.as_bytes()) {
        return Ok(None);
    }
    let repo = work.shared_repo()?;
    let mut queue = Queue::enter(&repo)?;
    work.refresh()?;
    let (Some(way), Some(id)) = (way_back(work, caller)?, caller.session()) else {
        return Ok(None);
    };
    let (from, to) = (work.checkout().head()?, on(&way.left, way.tip));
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
    // HEAD moves last, so that the same command finishes what a kill interrupts.
    follower.branches.0.retain(|it| it.name != name);
    follower.branches.0.push(Branch {
        tip: way.tip,
        made: true,
        replaced: Vec::from_iter(way.on_remote.into_iter().chain([way.tip])),
        pushed: way.on_remote,
        ..Branch::new(name, caller, shared, way.base)
    });
    follower.branches.choose(follower.branches.0.len() - 1);
    follower.save()?;
    repo.git(["symbolic-ref", "-m", &reason, "HEAD", &left])?;
    work.append(&[Record::OnBranch(id.clone(), to.branch.clone())])?;
    work.refresh()?;
    Ok(Some(shared.into()))
}
