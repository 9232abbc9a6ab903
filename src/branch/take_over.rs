//! Branches and unpushed commits changing hands.

use super::absorbed::anothers_in;
use super::follow::{Basing, Follower};
use super::local::{Local, describe, is_own};
use super::store::{Branch, Branches};
use crate::error::{Error, Result};
use crate::git::{Oid, Queue};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

#[derive(Debug, Default)]
pub struct TakenOver {
    pub branches: Vec<String>,
    /// Those that had no branch.
    pub commits: Vec<Oid>,
}

pub fn take_over(work: &mut Work, from: &Owner, to: &Owner, force: bool) -> Result<TakenOver> {
    let is_given = |it: &Branch| it.owner == *from && !it.is_finished();
    let loose = |local: &Local| {
        let own = local
            .commits
            .iter()
            .filter(|it| it.owner == *from && it.branch.is_none());
        Vec::from_iter(own.map(|it| it.id).filter(|_| *from != Owner::User))
    };
    let known = Branches::read(work.checkout())?;
    if from == to || !known.0.iter().any(is_given) && loose(&Local::read(work, &known)?).is_empty()
    {
        return Ok(TakenOver::default());
    }
    if !force && work.sessions().is_neighbour(to, from) {
        let (name, id) = (work.sessions().label(from), text::shell_word(from.as_str()));
        return Err(Error::new(format!(
            "nothing was claimed: {name} has not ended, and has a branch or unpushed commits"
        ))
        .hint(format!(
            "if that work really is yours now: onetree claim --force --from {id}"
        )));
    }
    let repo = work.shared_repo()?;
    let mut queue = Queue::enter(&repo)?;
    work.refresh()?;
    let mut follower = Follower::new(&repo, &queue)?;
    follower.follow_all(work, &mut queue, Basing::Keep, |it| {
        [from, to].contains(&&it.owner)
    })?;
    let local = Local::read(work, &follower.branches)?;
    let (mut branches, mut commits) = (Vec::new(), loose(&local));
    for at in 0..follower.branches.0.len() {
        let branch = &mut follower.branches.0[at];
        if is_given(branch) {
            branch.owner = to.clone();
            branches.push(branch.name.clone());
            commits.extend(local.on(at).map(|it| it.id));
            if branch.follows {
                follower.branches.choose(at);
            }
        }
    }
    work.append(&work.commits().hand_over(commits, to))?;
    follower.save()?;
    Ok(TakenOver {
        branches,
        commits: loose(&local),
    })
}

/// Makes one unpushed commit of the user's another's.
pub fn take_commit(work: &mut Work, revision: &str, to: &Owner, force: bool) -> Result<Oid> {
    let (local, named) = (
        Local::read(work, &Branches::default())?,
        work.repo()?.resolve(revision),
    );
    let Some(commit) = local.commits.iter().find(|it| Some(it.id) == named) else {
        return Err(Error::new(format!(
            "nothing was claimed: {} is no unpushed commit of the shared branch",
            text::shell_word(revision)
        ))
        .hint("`onetree status` lists those"));
    };
    if commit.owner != Owner::User && commit.owner != *to {
        return Err(Error::new(format!(
            "nothing was claimed: that is {}",
            describe(work, commit.id)?
        ))
        .hint(format!(
            "to take over all of that session's work: onetree claim --from {}",
            text::shell_word(commit.owner.as_str())
        )));
    }
    if !force && let Some(other) = anothers_in(work, commit.id, to)? {
        let (id, other) = (commit.id.short(), describe(work, other)?);
        return Err(Error::new(format!("nothing was claimed: {id} also holds {other}"))
            .hint(format!("only if the user wants that on your branch too: onetree claim --force --commit {id}")));
    }
    let repo = work.shared_repo()?;
    let mut queue = Queue::enter(&repo)?;
    work.append(&work.commits().hand_over([commit.id], to))?;
    let is_takers = |it: &Branch| it.follows && is_own(work, &it.owner, to);
    let outcomes =
        Follower::new(&repo, &queue)?.follow_all(work, &mut queue, Basing::Keep, is_takers)?;
    if let Some(error) = outcomes.into_iter().find_map(|(_, outcome)| outcome.err()) {
        work.append(&work.commits().hand_over([commit.id], &commit.owner))?;
        return Err(error.context("nothing was claimed"));
    }
    Ok(commit.id)
}
