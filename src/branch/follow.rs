//! Brings a session's branch up to date with its commits on the shared branch.

use super::local::{Local, describe, is_own};
use super::store::{Base, Branch, Branches, Carried};
use crate::error::{Error, Result};
use crate::git::{Oid, Queue, Repo};
use crate::path::RepoPath;
use crate::replay::{Conflict, Delta, Replay, Target};
use crate::session::{Owner, SessionId};
use crate::work::Work;
use crate::{changes, text};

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
        let mut commits = self.copy(work, local, at, base)?;
        if commits.is_err() && base != newest {
            (base, commits) = (newest, self.copy(work, local, at, newest)?);
        }
        self.settle(queue, local, at, base, commits?)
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

    /// The branch's commits on `base`. Copies that are still right keep their ids. The inner error
    /// is a commit that does not fit.
    pub(super) fn copy(
        &self,
        work: &Work,
        local: &Local,
        at: usize,
        base: Oid,
    ) -> Result<Result<Vec<Carried>>> {
        let (replay, repo, branch) = (&self.replay, self.replay.repo, &self.branches.0[at]);
        let (mut onto, mut carried, mut left_out) = (base, Vec::new(), Vec::new());
        let mut known = Vec::new();
        for it in &branch.commits {
            if let Some(copy) = it.copy {
                known.push((it.source, copy, repo.parent(copy)?));
            }
        }
        for commit in local.commits.iter().filter(|it| !it.only_catches_up) {
            let source = commit.id;
            if commit.branch != Some(at) {
                if !self.base_holds(branch, base, commit.id, commit.branch)? {
                    left_out.push(source);
                }
                continue;
            }
            let candidates =
                Vec::from_iter(known.iter().filter(|(.., parent)| *parent == Some(onto)));
            let mut copy = candidates.iter().find(|it| it.0 == source).map(|it| it.1);
            if copy.is_none() {
                let target = Target {
                    onto,
                    left_out: &left_out,
                };
                let (new, tree) = (repo.commit(source)?, replay.tree(source, target)?);
                for &&(_, candidate, _) in &candidates {
                    let old = repo.commit(candidate)?;
                    // Another's amend may have surrounded the same change with lines of its own.
                    let is_same = match &tree {
                        Ok(tree) => old.tree == *tree,
                        Err(_) => {
                            Delta::of(repo, candidate)?.is_same_change(&Delta::of(repo, source)?)
                        }
                    };
                    if is_same && (&old.author, &old.message) == (&new.author, &new.message) {
                        copy = Some(candidate);
                    }
                }
                let tree = match (tree, copy) {
                    (Ok(tree), _) => tree,
                    (_, Some(copy)) => repo.root_tree(copy)?,
                    (Err(conflict), None) => {
                        return self
                            .stop(work, local, at, source, &conflict, &left_out)
                            .map(Err);
                    }
                };
                let has_arrived =
                    tree == repo.root_tree(onto)? && new.tree != repo.root_tree(commit.parent)?;
                if copy.is_none() && !has_arrived {
                    if !branch.forced
                        && let Some(lack) = changes::lack(repo, source, (onto, tree), &left_out)?
                    {
                        let stop = self.stop(
                            work,
                            local,
                            at,
                            source,
                            &Conflict(vec![lack.source]),
                            &left_out,
                        )?;
                        let force =
                            format!("onetree branch {} --force", text::shell_word(&branch.name));
                        return Ok(Err(stop.hint(format!(
                            "what it needs is {}; if it works without: {force}",
                            lack.what
                        ))));
                    }
                    copy = Some(replay.flat_copy(source, onto, tree)?);
                }
            }
            onto = copy.unwrap_or(onto);
            carried.push(Carried { source, copy });
        }
        Ok(Ok(carried))
    }

    /// Whether another's commit is in the base, itself or as its copy on the branch `on`.
    fn base_holds(
        &self,
        branch: &Branch,
        base: Oid,
        commit: Oid,
        on: Option<usize>,
    ) -> Result<bool> {
        if branch.onto == Base::Upstream {
            return Ok(false);
        }
        let carried = on.into_iter().flat_map(|at| &self.branches.0[at].commits);
        for version in carried
            .filter(|it| it.source == commit)
            .filter_map(|it| it.copy)
            .chain([commit])
        {
            if self.replay.repo.is_reached(version, &[base])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn stop(
        &self,
        work: &Work,
        local: &Local,
        at: usize,
        commit: Oid,
        conflict: &Conflict,
        left_out: &[Oid],
    ) -> Result<Error> {
        let branch = &self.branches.0[at];
        let (what, name) = (describe(work, commit)?, text::shell_word(&branch.name));
        let files = text::list(conflict.0.iter().map(RepoPath::to_string), 10);
        let Some(needed) = self.replay.needed(commit, conflict, left_out)? else {
            return Ok(Error::new(format!("{what} conflicts with the base of {name} in {files}"))
                .hint("`onetree pull` puts the shared branch on the newest upstream, and says what is in the way"));
        };
        // One base can be only one other branch. A commit of the shared one holds all before it.
        let other = local
            .commits
            .iter()
            .find(|it| it.id == needed)
            .and_then(|it| it.branch);
        let onto = match other.filter(|_| branch.onto == Base::Upstream) {
            Some(other) => text::shell_word(&self.branches.0[other].name),
            None => needed.short(),
        };
        Ok(Error::new(format!(
            "{what} needs {}, in {files}.\nTo build {name} on that, with the commits under it:\n    onetree branch {name} --onto {onto}",
            describe(work, needed)?
        )))
    }

    /// Notes these as the branch's commits, and then moves its ref.
    pub(super) fn settle(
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
        !it.closed && it.is_from(&head) && it.seen != head.commit && is_own(work, &it.owner, caller)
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
            (branch.replaced, branch.brought_in, branch.earlier_bases) = Default::default();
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
