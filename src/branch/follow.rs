//! Brings a session's branch up to date with its commits on the shared branch.

use super::copies::Copier;
use super::local::{Local, is_own};
use super::store::{Base, Branch, Branches, Carried};
use super::switch;
use crate::error::{Error, Result};
use crate::git::{Oid, Queue, Repo};
use crate::replay::Replay;
use crate::session::{Owner, SessionId};
use crate::work::Work;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basing {
    /// The base stays unless a commit no longer fits on it, so that a push is a fast-forward.
    Keep,
    Renew,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Followed {
    Unchanged,
    Moved,
    /// All of it is upstream. It is an ordinary git branch now.
    Finished,
}

/// The sessions' branches, for one that is at the front of the commit queue.
pub struct Follower<'r> {
    pub replay: Replay<'r>,
    pub branches: Branches,
}

impl<'r> Follower<'r> {
    pub fn new(repo: &'r Repo, _front: &Queue) -> Result<Self> {
        Ok(Self {
            replay: Replay::new(repo),
            branches: Branches::existing(repo)?,
        })
    }

    pub fn save(&self) -> Result<()> {
        self.branches.write(self.replay.repo)
    }

    /// Catches up with a change of the branch that is checked out.
    pub(super) fn bring_along(&mut self, work: &Work) -> Result<()> {
        let head = work.checkout().head()?;
        for at in 0..self.branches.0.len() {
            if switch::comes_along(work, &self.branches, &self.branches.0[at], &head) {
                switch::bring_along(work, &mut self.branches.0[at], &head)?;
                self.save()?;
            }
        }
        Ok(())
    }

    /// Follows with each branch that passes `test`. One that cannot follow keeps no other from it.
    pub fn follow_all(
        &mut self,
        work: &Work,
        queue: &mut Queue,
        basing: Basing,
        test: impl Fn(&Branch) -> bool,
    ) -> Result<Vec<(String, Result<Followed>)>> {
        // What can hold nothing back any more is forgotten, so that it costs later calls nothing.
        let is_forgotten = |id: &SessionId| work.sessions().get(id).is_none();
        (self.branches.0).retain(|it| {
            !(it.is_finished() && (!it.follows || it.owner.session().is_some_and(is_forgotten)))
        });
        if Branches::read(work.checkout())?.0.len() != self.branches.0.len() {
            self.save()?;
        }
        self.bring_along(work)?;
        let mut local = Local::read(work, &self.branches)?;
        let chosen = self
            .branches
            .0
            .iter()
            .filter(|it| it.is_from(&local.head) && test(it));
        let mut outcomes = Vec::new();
        for name in Vec::from_iter(chosen.map(|it| it.name.clone())) {
            let Some(at) = self.branches.named(&name) else {
                continue;
            };
            let outcome = self.follow(work, queue, &local, at, basing);
            match outcome {
                Ok(Followed::Finished) => local = Local::read(work, &self.branches)?,
                Ok(_) => {}
                // It is said once, and again by `push`.
                Err(_) => {
                    self.branches = Branches::existing(self.replay.repo)?;
                    if let Some(at) = self.branches.named(&name) {
                        self.branches.0[at].seen = local.head.commit;
                        self.save()?;
                    }
                }
            }
            outcomes.push((name, outcome));
        }
        Ok(outcomes)
    }

    pub(super) fn follow(
        &mut self,
        work: &Work,
        queue: &mut Queue,
        local: &Local,
        at: usize,
        basing: Basing,
    ) -> Result<Followed> {
        let branch = &self.branches.0[at];
        let is_empty = local.on(at).next().is_none();
        if is_empty && branch.arrived {
            return self.finish(at).map(|()| Followed::Finished);
        } else if branch.closed {
            return Ok(Followed::Unchanged);
        } else if is_empty {
            // After a reset of the shared branch, this may be the last ref that holds them.
            if branch.copies().next().is_some() {
                let (base, commits) = (branch.base, branch.commits.clone());
                return self.settle(queue, local, at, base, commits);
            }
        }
        let newest = self.newest_base(local, branch)?;
        let mut base = if basing == Basing::Keep {
            branch.base
        } else {
            newest
        };
        let copier = Copier {
            work,
            replay: &self.replay,
            local,
            branches: &self.branches,
            at,
        };
        let mut commits = copier.onto(base)?;
        if commits.is_err() && base != newest {
            (base, commits) = (newest, copier.onto(newest)?);
        }
        let (commits, branch) = (commits?, &mut self.branches.0[at]);
        if basing == Basing::Keep && base == branch.base {
            let (repo, upstream) = (self.replay.repo, local.upstream_commit());
            for Carried { source, copy } in branch.commits.clone() {
                if commits.iter().all(|it| it.source != source)
                    && !work.commits().was_taken_back(source)
                    && !(repo.gix().has_object(source.0)
                        && repo.is_reached(source, upstream.as_slice())?)
                {
                    branch.dropped.extend(copy);
                }
            }
        }
        self.settle(queue, local, at, base, commits)
    }

    fn newest_base(&self, local: &Local, branch: &Branch) -> Result<Oid> {
        let newest = match &branch.onto {
            Base::Upstream => local.upstream_commit(),
            Base::Ref(name) => self
                .replay
                .repo
                .reference(name.as_bytes())?
                .or(local.upstream_commit()),
            Base::Fixed => None,
        };
        Ok(newest.unwrap_or(branch.base))
    }

    fn finish(&mut self, at: usize) -> Result<()> {
        let finished = &mut self.branches.0[at];
        (finished.closed, finished.arrived, finished.commits) = (true, false, Vec::new());
        let (on_it, onto) = (Base::Ref(finished.reference()), finished.onto.clone());
        for branch in self.branches.0.iter_mut().filter(|it| it.onto == on_it) {
            branch.onto = onto.clone();
        }
        self.save()
    }

    /// Notes these as the branch's commits, and then moves its ref.
    fn settle(
        &mut self,
        queue: &mut Queue,
        local: &Local,
        at: usize,
        base: Oid,
        commits: Vec<Carried>,
    ) -> Result<Followed> {
        let (repo, old) = (self.replay.repo, self.branches.0[at].clone());
        let (reference, branch) = (old.reference(), &mut self.branches.0[at]);
        let actual = repo.reference(reference.as_bytes())?;
        if let Some(actual) = actual.filter(|it| *it != old.tip && Some(*it) != old.previous)
            && !repo.is_reached(actual, &old.accounted_for())?
        {
            return Err(Error::new(format!(
                "{} has commits that were made outside this checkout",
                old.name
            ))
            .hint("`onetree pull` brings them in"));
        }
        branch.arrived &= commits
            .iter()
            .all(|it| old.commits.iter().any(|old| old.source == it.source));
        (branch.base, branch.commits, branch.seen) = (base, commits, local.head.commit);
        branch.tip = branch.copies().last().unwrap_or(base);
        if branch.tip != old.tip && old.tip != base && branch.copies().all(|copy| copy != old.tip) {
            branch.replaced.push(old.tip);
        }
        branch
            .earlier_bases
            .extend((base != old.base).then_some(old.base));
        let tip = branch.tip;
        if actual != Some(tip) {
            branch.previous = actual;
        }
        if *branch != old || !old.made {
            self.save()?;
        }
        if actual != Some(tip) {
            queue.move_branch(
                &reference,
                (actual, tip),
                self.replay.committer()?,
                "onetree: follow the shared branch",
            )?;
        }
        if !std::mem::replace(&mut self.branches.0[at].made, true) {
            self.save()?;
        }
        Ok(if actual == Some(tip) {
            Followed::Unchanged
        } else {
            Followed::Moved
        })
    }
}

/// Has the caller's branches follow whatever moved the shared branch since they last did. Gives
/// each that moved or could not. Where there is nothing to do, no repository is opened.
pub fn catch_up(work: &Work, caller: &Owner) -> Result<Vec<(String, Result<Followed>)>> {
    let branches = Branches::read(work.checkout())?;
    if branches.0.is_empty() {
        return Ok(Vec::new());
    }
    let head = work.checkout().head()?;
    let is_due = |it: &Branch| {
        (it.is_from(&head) || switch::comes_along(work, &branches, it, &head))
            && (!it.closed && it.seen != head.commit && is_own(work, &it.owner, caller))
    };
    if !branches.0.iter().any(is_due) || work.repo()?.operation_in_progress().is_some() {
        return Ok(Vec::new());
    }
    let repo = work.repo()?;
    let mut queue = Queue::enter(repo)?;
    let mut outcomes =
        Follower::new(repo, &queue)?.follow_all(work, &mut queue, Basing::Keep, is_due)?;
    outcomes.retain(|(_, outcome)| *outcome != Ok(Followed::Unchanged));
    Ok(outcomes)
}

/// Notes that the remote has been given this tip of a branch.
pub fn note_pushed(repo: &Repo, name: &str, tip: Oid) -> Result<()> {
    let queue = Queue::enter(repo)?;
    let mut follower = Follower::new(repo, &queue)?;
    if let Some(at) = follower.branches.named(name) {
        let branch = &mut follower.branches.0[at];
        branch.pushed = Some(tip);
        if branch.tip == tip {
            (
                branch.replaced,
                branch.brought_in,
                branch.earlier_bases,
                branch.dropped,
            ) = Default::default();
        }
    }
    follower.save()
}

/// The same, for whichever branches plain git has pushed.
pub fn note_plain_pushes(work: &Work) -> Result<()> {
    for branch in Branches::read(work.checkout())?.0 {
        let (repo, tip) = (work.repo()?, Some(branch.tip));
        if !branch.closed && branch.pushed != tip && branch.on_remote(repo, work.head()?)? == tip {
            note_pushed(repo, &branch.name, branch.tip)?;
        }
    }
    Ok(())
}
