//! What became of a session's branch elsewhere: which of its commits are upstream now, by merge,
//! rebase or squash, and which commits others have put on it.

use bstr::ByteSlice;
use gix::objs::Commit;
use once_cell::unsync::OnceCell;

use super::store::Branch;
use crate::error::Result;
use crate::git::{Oid, Repo, lines};
use crate::path::RepoPath;
use crate::replay::{Delta, Replay};

/// A commit, with what it takes to know it under another id.
struct Known {
    id: Oid,
    commit: Commit,
    paths: Vec<RepoPath>,
    delta: OnceCell<Delta>,
}

impl Known {
    fn read(repo: &Repo, id: Oid) -> Result<Self> {
        Ok(Self {
            id,
            commit: repo.commit(id)?,
            paths: repo.changed_between(repo.parent(id)?, id)?,
            delta: OnceCell::new(),
        })
    }

    fn delta(&self, repo: &Repo) -> Result<&Delta> {
        self.delta.get_or_try_init(|| Delta::of(repo, self.id))
    }

    fn touches_all(&self, change: &Delta) -> bool {
        change
            .paths()
            .iter()
            .all(|path| self.paths.binary_search(path).is_ok())
    }

    /// Whether git would still find something of these commits to add to it, in another place.
    fn lacks(&self, repo: &Repo, commits: &[&Known]) -> Result<bool> {
        let (Some(first), Some(last)) = (commits.first(), commits.last()) else {
            return Ok(false);
        };
        for path in &self.paths {
            let read = |commit: Option<Oid>| -> Result<Vec<u8>> {
                Ok(match repo.entry(commit, path)? {
                    Some((mode, id)) => repo.content_of(mode, id)?.bytes,
                    None => Vec::new(),
                })
            };
            let (base, changed) = (read(repo.parent(first.id)?)?, read(Some(last.id))?);
            let there = read(Some(self.id))?;
            if lines::merge(&base, &there, &changed).is_some_and(|merged| merged != there) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A rebase keeps these. A forge may add trailers.
    fn has_heading_of(&self, other: &Self) -> bool {
        let (a, b) = (&self.commit, &other.commit);
        a.author == b.author && a.message.lines().next() == b.message.lines().next()
    }

    /// Whether `other` turns the same file into something else, be it only by order or a comma.
    fn differs_from(&self, repo: &Repo, other: Oid) -> Result<bool> {
        let parents = (repo.parent(self.id)?, repo.parent(other)?);
        for path in &self.paths {
            if repo.entry(parents.0, path)? == repo.entry(parents.1, path)?
                && repo.entry(self.id, path)? != repo.entry(other, path)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_copy_of(&self, repo: &Repo, other: &Self) -> Result<bool> {
        Ok(self.id == other.id
            || self.commit.author == other.commit.author
                && self.delta(repo)? == other.delta(repo)?)
    }
}

/// The commits that the upstream has gained.
pub struct Incoming<'r> {
    repo: &'r Repo,
    upstream: Oid,
    commits: Vec<Known>,
}

impl<'r> Incoming<'r> {
    pub fn since(repo: &'r Repo, upstream: Oid, local: Oid) -> Result<Self> {
        let mut commits = Vec::new();
        for id in repo.reachable(upstream, &[local])? {
            if repo.commit(id)?.parents.len() == 1 {
                commits.push(Known::read(repo, id)?);
            }
        }
        commits.sort_by_key(|it| (it.commit.committer.time.seconds, it.id));
        Ok(Self {
            repo,
            upstream,
            commits,
        })
    }

    /// Whether one of them makes just the change that `commit` makes, in the same places. It then
    /// stands for no other commit.
    pub fn take_twin(&mut self, replay: &Replay, commit: Oid) -> Result<bool> {
        let (repo, own) = (self.repo, Known::read(self.repo, commit)?);
        for (at, other) in self.commits.iter().enumerate() {
            if other.paths == own.paths
                && other.delta(repo)?.is_same_change(own.delta(repo)?)
                && (other.has_heading_of(&own)
                    || replay.tree(commit, other.id.into())?.ok() == Some(other.commit.tree))
            {
                self.commits.remove(at);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Merged, or rebased with any conflict resolved.
    fn holds(&self, own: &Known) -> Result<bool> {
        let repo = self.repo;
        for other in self.commits.iter().filter(|it| it.has_heading_of(own)) {
            // A commit from before `own` was made is an earlier version, and no copy of it.
            let is_later = other.commit.committer.time.seconds >= own.commit.committer.time.seconds;
            if own.is_copy_of(repo, other)?
                || is_later && own.delta(repo)?.is_mostly_in(other.delta(repo)?)
            {
                return Ok(true);
            }
        }
        repo.is_reached(own.id, &[self.upstream])
    }

    /// Those of a branch's commits that have arrived. With `is_deleted`, the remote had the branch
    /// and no longer does, so it may have gained commits there that were never seen here.
    fn arrived(&self, name: &str, line: &[Known], is_deleted: bool) -> Result<Vec<Oid>> {
        let (repo, mut arrived, mut rest) = (self.repo, Vec::new(), Vec::new());
        for commit in line {
            match self.holds(commit)? {
                true => arrived.push(commit.id),
                false => rest.push(commit),
            }
        }
        let (mut sum, mut squashed) = (Delta::default(), 0);
        for (at, commit) in rest.iter().enumerate() {
            sum.add(commit.delta(repo)?);
            // A delta says nothing of a reordering, so only a later commit shows that it was squashed.
            if *commit.delta(repo)? == Delta::default() && !commit.paths.is_empty() {
                continue;
            }
            for other in self.commits.iter().filter(|it| it.touches_all(&sum)) {
                if sum.is_same_change(other.delta(repo)?) && !other.lacks(repo, &rest[..=at])? {
                    squashed = at + 1;
                }
            }
        }
        if is_deleted && squashed == 0 && sum != Delta::default() {
            for other in self.commits.iter().filter(|it| it.touches_all(&sum)) {
                if sum.is_mostly_in(other.delta(repo)?)
                    || tells_of(&other.commit.message, name, &rest) && !other.lacks(repo, &rest)?
                {
                    squashed = rest.len();
                }
            }
        }
        arrived.extend(rest[..squashed].iter().map(|it| it.id));
        Ok(arrived)
    }
}

/// Whether a message is that of a squash of these commits, as git and the forges write one.
fn tells_of(message: &[u8], branch: &str, commits: &[&Known]) -> bool {
    let bare = |line: &'_ [u8]| {
        let line = line.trim().strip_prefix(b"* ").unwrap_or(line.trim());
        line.rsplit_once_str(" (#")
            .map_or(line, |(title, _)| title)
            .to_vec()
    };
    let is_listed = |it: &&Known| {
        let subject = it.commit.message.lines().next().map(bare);
        message.lines().any(|line| Some(bare(line)) == subject)
    };
    let subject = message.lines().next().unwrap_or_default();
    let mut words = subject
        .fields()
        .map(|word| word.trim_with(|c| "'\"`:.,()".contains(c)));
    let says_merge = words.clone().any(|word| {
        [&b"merge"[..], b"squash"]
            .iter()
            .any(|it| word.to_ascii_lowercase().starts_with(it))
    });
    let is_name =
        |word: &[u8]| word == branch.as_bytes() || word.ends_with(format!("/{branch}").as_bytes());
    commits.iter().all(is_listed) || says_merge && words.any(is_name)
}

/// What a pull does with a local commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Arrived,
    /// It was amended since this version, which is the one that arrived.
    AmendedSince(Oid),
}

#[derive(Debug, Default)]
pub struct Review {
    pub fates: Vec<(Oid, Fate)>,
    /// Some of the branch is upstream.
    pub has_arrived: bool,
    /// Others' commits on the branch that the shared one lacks, oldest first.
    pub foreign: Vec<Oid>,
    /// Somebody changed this commit of the branch's, which cannot be brought in on top of it.
    pub rewritten: Option<Oid>,
}

/// `sources` are the branch's commits on the shared branch. `elsewhere` are its tips on the remote
/// and in other hands, and `last_seen` the remote's last, if it has been deleted there.
pub fn review(
    incoming: &Incoming,
    branch: &Branch,
    sources: &[Oid],
    elsewhere: &[Oid],
    last_seen: Option<Oid>,
) -> Result<Review> {
    let (repo, mut review) = (incoming.repo, Review::default());
    let sources = sources
        .iter()
        .map(|id| Known::read(repo, *id))
        .collect::<Result<Vec<_>>>()?;
    let bases = [&branch.earlier_bases[..], &[branch.base]].concat();
    let (own_tips, accounted) = (branch.own_tips(), branch.accounted_for());
    let mut tips = Vec::from_iter(
        elsewhere
            .iter()
            .copied()
            .chain(last_seen)
            .chain([branch.tip]),
    );
    tips.dedup();
    for tip in tips {
        let mut line = Vec::new();
        for id in repo.line(tip, &bases)? {
            let commit = Known::read(repo, id)?;
            // A forge's button merges the upstream into a branch, which brings nothing of its own.
            match commit.commit.parents[..] {
                [_, merged] if repo.is_reached(Oid(merged), &[incoming.upstream])? => {}
                // Nor does a reviewer's `git pull`, which merges what was pushed from here.
                [_, merged] if repo.is_reached(Oid(merged), &accounted)? => {}
                _ => line.push(commit),
            }
        }
        let arrived = incoming.arrived(&branch.name, &line, Some(tip) == last_seen)?;
        // Each source stands for one commit of the line.
        let (mut unmatched, mut unexplained) = (Vec::from_iter(&sources), Vec::new());
        for commit in &line {
            let mut found = None;
            for (at, source) in unmatched.iter().enumerate() {
                let is_noted = branch
                    .commits
                    .iter()
                    .any(|it| (it.source, it.copy) == (source.id, Some(commit.id)));
                let noted = branch.commits.iter().find(|it| it.source == source.id);
                let copy = noted.and_then(|it| it.copy).unwrap_or(source.id);
                if is_noted
                    || source.is_copy_of(repo, commit)? && !commit.differs_from(repo, copy)?
                {
                    found = Some(at);
                    break;
                }
            }
            match found.map(|at| unmatched.remove(at)) {
                Some(source) if arrived.contains(&commit.id) => {
                    review.settle(source.id, Fate::Arrived)
                }
                Some(_) => {}
                None => unexplained.push(commit),
            }
        }
        for commit in unexplained {
            let is_own = repo.is_reached(commit.id, &own_tips)?;
            review.has_arrived |= is_own && arrived.contains(&commit.id);
            if arrived.contains(&commit.id) {
                let later = unmatched.iter().position(|it| {
                    it.commit.author == commit.commit.author
                        && (is_own || it.has_heading_of(commit))
                });
                if let Some(later) = later.map(|at| unmatched.remove(at)) {
                    review.settle(
                        later.id,
                        if is_own {
                            Fate::AmendedSince(commit.id)
                        } else {
                            Fate::Arrived
                        },
                    );
                }
            } else if elsewhere.contains(&tip)
                && !repo.is_reached(commit.id, &accounted)?
                && !review.foreign.contains(&commit.id)
            {
                match unmatched.iter().any(|it| it.has_heading_of(commit)) {
                    true => review.rewritten = Some(commit.id),
                    false => review.foreign.push(commit.id),
                }
            }
        }
    }
    // What is still undecided may have been amended, and pushed again, after it was merged.
    for source in &sources {
        for old in incoming
            .commits
            .iter()
            .filter(|it| it.has_heading_of(source))
        {
            if old.delta(repo)?.is_mostly_in(source.delta(repo)?) {
                review.settle(source.id, Fate::AmendedSince(old.id));
            }
        }
    }
    Ok(review)
}

impl Review {
    fn settle(&mut self, source: Oid, fate: Fate) {
        self.has_arrived = true;
        if self.fates.iter().all(|(known, _)| *known != source) {
            self.fates.push((source, fate));
        }
    }
}
