//! What became of a session's branch elsewhere: which of its commits have arrived, which others
//! have changed, and which others have put on it.

use super::arrival::{Incoming, Known};
use super::merges;
use super::remote::Remote;
use super::store::Branch;
use crate::error::{Error, Result};
use crate::git::delta::Delta;
use crate::git::{Oid, Repo};
use crate::replay::Replay;
use crate::text;

/// What a pull does with a local commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Arrived,
    /// It was amended since this version, which is the one that arrived.
    AmendedSince(Oid),
    /// Somebody has put `by` in its place on the branch, which does what `change` does.
    Replaced {
        by: Oid,
        change: Oid,
    },
    /// It lives on elsewhere: squashed into another commit, or merged into a base of its own.
    Absorbed,
}

impl Fate {
    /// Whether the commit may stay as it is, where later ones build on it.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Replaced { .. } | Self::Absorbed)
    }
}

#[derive(Debug, Default)]
pub struct Review {
    pub fates: Vec<(Oid, Fate)>,
    /// Some of the branch is upstream.
    pub has_arrived: bool,
    /// Others' commits on the branch that the shared one lacks, oldest first.
    pub foreign: Vec<Oid>,
    /// Somebody's version of a commit that has been changed here too.
    pub rewritten: Option<Oid>,
    /// Somebody took this commit off the branch, and put nothing like it there.
    pub taken_off: Option<Oid>,
}

/// A branch's tips, other than the one that onetree gave it.
#[derive(Clone, Copy)]
pub struct Tips {
    pub remote: Option<Oid>,
    /// Where its ref has been moved, as by a commit in a worktree.
    pub moved: Option<Oid>,
    /// The remote's last, if it has been deleted there.
    pub last_seen: Option<Oid>,
}

struct Reviewer<'a> {
    replay: &'a Replay<'a>,
    incoming: &'a Incoming<'a>,
    branch: &'a Branch,
    sources: &'a [Known],
    /// The incoming commits that stand for those under the branch's base.
    used: Vec<Oid>,
    review: Review,
}

/// Each commit of a line, with the one on the shared branch that it is a copy of.
type Matches<'k> = Vec<(&'k Known, Option<&'k Known>)>;

/// `sources` are the branch's commits on the shared branch.
pub fn review(
    replay: &Replay,
    incoming: &Incoming,
    branch: &Branch,
    sources: &[Oid],
    tips: Tips,
) -> Result<Review> {
    let repo = replay.repo;
    let sources = sources.iter().map(|id| Known::read(repo, *id));
    let sources = &sources.collect::<Result<Vec<_>>>()?;
    let mut it = Reviewer {
        replay,
        incoming,
        branch,
        sources,
        used: incoming.used_under(branch.base)?,
        review: Review::default(),
    };
    let all = [tips.remote, tips.moved, tips.last_seen, Some(branch.tip)];
    let mut all = Vec::from_iter(all.into_iter().flatten());
    all.dedup();
    for tip in all {
        it.look_at(tip, tips)?;
    }
    it.pair_the_rest()?;
    Ok(it.review)
}

impl<'a> Reviewer<'a> {
    fn look_at(&mut self, tip: Oid, tips: Tips) -> Result<()> {
        let (repo, branch) = (self.replay.repo, self.branch);
        let (own_tips, accounted) = (branch.own_tips(), branch.accounted_for());
        let flat = merges::flatten(self.replay, tip, self.incoming.upstream, &accounted)?;
        let line = self.line(flat)?;
        let arrived = (self.incoming).arrived(
            &branch.name,
            &line,
            self.used.clone(),
            Some(tip) == tips.last_seen,
        )?;
        let (matches, mut unmatched) = self.matches(&line)?;
        let mut theirs = Vec::new();
        for (commit, source) in matches {
            if !arrived.contains(&commit.id) {
                let is_elsewhere = [tips.remote, tips.moved].contains(&Some(tip));
                if is_elsewhere && !repo.is_reached(commit.id, &accounted)? {
                    theirs.push((commit, source));
                }
            } else if let Some(source) = source {
                self.review.arrives(source.id, Fate::Arrived);
            } else {
                let is_own = repo.is_reached(commit.id, &own_tips)?;
                self.review.has_arrived |= is_own;
                let later = self.later_version(commit, &unmatched, &line, is_own)?;
                if let Some(later) = later.map(|at| unmatched.remove(at)) {
                    let fate = if is_own {
                        Fate::AmendedSince(commit.id)
                    } else {
                        Fate::Arrived
                    };
                    self.review.arrives(later.id, fate);
                }
            }
        }
        // The commits that the remote had and has no longer.
        let pushed = branch
            .pushed
            .filter(|it| Some(tip) == tips.remote && repo.gix().has_object(it.0));
        let mut earlier = pushed.map_or(Ok(Vec::new()), |it| self.line(it))?;
        let kept = repo.reachable(flat, &branch.bases())?;
        earlier.retain(|it| !kept.contains(&it.id));
        self.take_over(theirs, unmatched, &earlier)
    }

    /// What is still undecided may have come under another branch, or have been amended and pushed
    /// again after it was merged. Commits are paired in order, since a revert lets one come twice.
    fn pair_the_rest(&mut self) -> Result<()> {
        let (repo, mut sources) = (self.replay.repo, Vec::from_iter(self.sources));
        for old in (self.incoming.commits.iter()).filter(|it| !self.used.contains(&it.id)) {
            for (at, source) in sources.iter().enumerate() {
                if source.has_heading_of(old) && old.delta(repo)?.is_mostly_in(source.delta(repo)?)
                {
                    let is_same =
                        source.is_copy_of(repo, old)? && !old.differs_from(repo, source.id)?;
                    let fate = match is_same {
                        true => Fate::Arrived,
                        false => Fate::AmendedSince(old.id),
                    };
                    self.review.arrives(sources.remove(at).id, fate);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The place among `sources` of the first that can be another version of a commit that has arrived.
    /// An amend keeps the author and the date, but so do two commits that were made in one second.
    /// Work that was uncommitted and committed again is known by its lines alone.
    fn later_version(
        &self,
        arrived: &Known,
        sources: &[&Known],
        line: &[Known],
        is_own: bool,
    ) -> Result<Option<usize>> {
        let repo = self.replay.repo;
        for (at, source) in sources.iter().enumerate() {
            let is_reworded = || !line.iter().any(|it| it.has_heading_of(source));
            let is_amended = source.commit.author == arrived.commit.author
                && (source.has_heading_of(arrived) || is_own && is_reworded());
            let is_recommitted = || -> Result<bool> {
                Ok(is_own
                    && is_reworded()
                    && arrived.delta(repo)?.is_mostly_in(source.delta(repo)?))
            };
            if (is_amended || is_recommitted()?)
                && !self.is_under(arrived, source)?
                && !self.is_built_on_change(source, arrived)?
            {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether a commit of the branch, or the one that it is a copy of, is an ancestor of `source`.
    fn is_under(&self, commit: &Known, source: &Known) -> Result<bool> {
        let (repo, mut carried) = (self.replay.repo, self.branch.commits.iter());
        let original =
            carried.find(|it| it.copy == Some(commit.id) && repo.gix().has_object(it.source.0));
        let original = original.map_or(commit.id, |it| it.source);
        Ok(original != source.id && repo.is_reached(original, &[source.id])?)
    }

    /// Whether the parent of `source` has the change of `commit`, as after an earlier squash of that.
    fn is_built_on_change(&self, source: &Known, commit: &Known) -> Result<bool> {
        let Some(parent) = self.replay.repo.parent(source.id)? else {
            return Ok(false);
        };
        let tree = self.replay.tree(commit.id, parent.into())?.ok();
        Ok(tree == Some(self.replay.repo.root_tree(parent)?))
    }

    /// Decides on others' commits, given the sources that the line lacks and the `earlier` commits
    /// that it no longer has.
    fn take_over(
        &mut self,
        theirs: Matches,
        unmatched: Vec<&Known>,
        earlier: &[Known],
    ) -> Result<()> {
        let (repo, mut new) = (self.replay.repo, Vec::new());
        for (commit, source) in theirs {
            let is_reworded = |source: &Known| {
                let mut known = earlier.iter().chain([source]);
                known.all(|it| it.commit.message != commit.commit.message)
            };
            match source {
                Some(source) if is_reworded(source) => self.review.settle(
                    source.id,
                    Fate::Replaced {
                        by: commit.id,
                        change: source.id,
                    },
                ),
                Some(_) => {}
                None => new.push(commit),
            }
        }
        let mut gone = self.matches(earlier)?.0;
        gone.retain(|(_, source)| {
            source.is_some_and(|source| unmatched.iter().any(|it| it.id == source.id))
        });
        let (old_sum, new_sum) = (
            sum(repo, gone.iter().map(|it| it.0))?,
            sum(repo, new.iter().copied())?,
        );
        for (old, source) in gone
            .into_iter()
            .filter_map(|(old, source)| Some((old, source?)))
        {
            let mut found = new.iter().position(|it| it.has_heading_of(old));
            for (at, commit) in new.iter().enumerate() {
                found = found.or(old
                    .delta(repo)?
                    .is_mostly_in(commit.delta(repo)?)
                    .then_some(at));
            }
            let fate = match found.map(|at| new.remove(at)) {
                Some(commit) => Fate::Replaced {
                    by: commit.id,
                    change: commit.id,
                },
                None if old_sum.is_mostly_in(&new_sum) => Fate::Absorbed,
                None => {
                    self.review.taken_off = Some(old.id);
                    continue;
                }
            };
            self.review.settle(source.id, fate);
        }
        for commit in new {
            let is_open = |source: &&&Known| self.review.fate_of(source.id).is_none();
            let is_version = |it: &&Known| it.has_heading_of(commit);
            if unmatched.iter().filter(is_open).any(is_version) {
                self.review.rewritten = Some(commit.id);
            } else if !self.review.foreign.contains(&commit.id) {
                self.review.foreign.push(commit.id);
            }
        }
        Ok(())
    }

    /// The commits from the base to `tip`. Merges of the upstream, as a forge's button makes, are left
    /// out. One of what was pushed from here, as by a reviewer's `git pull`, counts for what it adds.
    fn line(&self, tip: Oid) -> Result<Vec<Known>> {
        let (repo, mut line) = (self.replay.repo, Vec::new());
        let accounted = self.branch.accounted_for();
        for id in repo.line(tip, &self.branch.bases())? {
            let merged = match repo.commit(id)?.parents[..] {
                [_, merged] => Some(Oid(merged)),
                _ => None,
            };
            let change = match merged {
                Some(it) if repo.is_reached(it, &[self.incoming.upstream])? => None,
                Some(it) if !repo.is_reached(it, &accounted)? => Some(id),
                Some(_) if repo.is_reached(id, &accounted)? => None,
                Some(_) => merges::own_change(self.replay, id)?,
                None => Some(id),
            };
            line.extend(change.map(|id| Known::read(repo, id)).transpose()?);
        }
        Ok(line)
    }

    /// Also gives the sources that are left over. Each stands for one commit of the line.
    fn matches<'k>(&self, line: &'k [Known]) -> Result<(Matches<'k>, Vec<&'k Known>)>
    where
        'a: 'k,
    {
        let (repo, carried) = (self.replay.repo, &self.branch.commits);
        let (mut matches, mut unmatched) = (Vec::new(), Vec::from_iter(self.sources));
        for commit in line {
            let mut found = None;
            for (at, source) in unmatched.iter().enumerate() {
                let copies = carried.iter().filter(|it| it.source == source.id);
                let copies = Vec::from_iter(copies.filter_map(|it| it.copy));
                let copy = copies.first().copied().unwrap_or(source.id);
                if copies.contains(&commit.id)
                    || source.is_copy_of(repo, commit)?
                        && !commit.differs_from(repo, copy)?
                        && !self.is_under(commit, source)?
                {
                    found = Some(at);
                    break;
                }
            }
            matches.push((commit, found.map(|at| unmatched.remove(at))));
        }
        Ok((matches, unmatched))
    }
}

fn sum<'k>(repo: &Repo, commits: impl Iterator<Item = &'k Known>) -> Result<Delta> {
    let mut sum = Delta::default();
    for commit in commits {
        sum.add(commit.delta(repo)?);
    }
    Ok(sum)
}

impl Review {
    pub fn fate_of(&self, source: Oid) -> Option<Fate> {
        self.fates.iter().find(|it| it.0 == source).map(|it| it.1)
    }

    fn settle(&mut self, source: Oid, fate: Fate) {
        if self.fate_of(source).is_none() {
            self.fates.push((source, fate));
        }
    }

    fn arrives(&mut self, source: Oid, fate: Fate) {
        self.has_arrived = true;
        self.settle(source, fate);
    }
}

/// Whether that commit is wanted is for its maker to say: it may have been an accident.
pub fn taken_off(repo: &Repo, remote: &Remote, name: &str, commit: Oid) -> Result<Error> {
    let (id, subject) = (commit.short(), repo.subject(commit)?);
    let (remote, name) = (text::shell_word(&remote.name), text::shell_word(name));
    Ok(Error::new(format!(
        "somebody has taken {id} ({subject}) off {remote}/{name}"
    ))
    .hint("if it is to go, `onetree uncommit` takes your commits back, the newest first")
    .hint(format!(
        "if it is to stay: git fetch {remote} && git push --force-with-lease {remote} {name}"
    )))
}
