//! Which of a branch's commits are upstream now, by merge, rebase or squash.

use bstr::ByteSlice;
use gix::objs::Commit;
use once_cell::unsync::OnceCell;

use crate::error::Result;
use crate::git::delta::Delta;
use crate::git::{Oid, Repo, lines};
use crate::path::RepoPath;
use crate::replay::Replay;

/// A commit, with what it takes to know it under another id.
pub(super) struct Known {
    pub id: Oid,
    pub commit: Commit,
    paths: Vec<RepoPath>,
    delta: OnceCell<Delta>,
}

impl Known {
    pub fn read(repo: &Repo, id: Oid) -> Result<Self> {
        Ok(Self {
            id,
            commit: repo.commit(id)?,
            paths: repo.changed_between(repo.parent(id)?, id)?,
            delta: OnceCell::new(),
        })
    }

    pub fn delta(&self, repo: &Repo) -> Result<&Delta> {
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
                Ok(repo
                    .content(commit, path)?
                    .map(|it| it.bytes)
                    .unwrap_or_default())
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
    pub fn has_heading_of(&self, other: &Self) -> bool {
        let (a, b) = (&self.commit, &other.commit);
        a.author == b.author && a.message.lines().next() == b.message.lines().next()
    }

    /// Whether `other` turns the same file into something else, be it only by order or a comma.
    pub fn differs_from(&self, repo: &Repo, other: Oid) -> Result<bool> {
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

    pub fn is_copy_of(&self, repo: &Repo, other: &Self) -> Result<bool> {
        Ok(self.id == other.id
            || self.commit.author == other.commit.author
                && self.delta(repo)? == other.delta(repo)?)
    }
}

/// The commits that the upstream has gained.
pub struct Incoming<'r> {
    repo: &'r Repo,
    pub upstream: Oid,
    pub(super) commits: Vec<Known>,
    /// With the merges.
    count: usize,
}

impl<'r> Incoming<'r> {
    pub fn since(repo: &'r Repo, upstream: Oid, local: Oid) -> Result<Self> {
        let (all, mut commits) = (repo.reachable(upstream, &[local])?, Vec::new());
        for &id in &all {
            if repo.commit(id)?.parents.len() == 1 {
                commits.push(Known::read(repo, id)?);
            }
        }
        commits.sort_by_key(|it| (it.commit.committer.time.seconds, it.id));
        Ok(Self {
            repo,
            upstream,
            commits,
            count: all.len(),
        })
    }

    /// Whether the upstream has gained no more than these since `commit`. After a plain `git pull`, it has.
    pub fn has_all_since(&self, commit: Oid) -> Result<bool> {
        Ok(self.repo.reachable(self.upstream, &[commit])?.len() <= self.count)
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

    /// A squash of a branch holds the commits under it too, if its base was not merged first. Adds
    /// each squashed commit under `tip`, as if it had arrived by itself.
    pub fn add_squashed(&mut self, name: &str, tip: Oid) -> Result<()> {
        let line = self.repo.line(tip, &[self.upstream])?.into_iter();
        let line = (line.map(|id| Known::read(self.repo, id))).collect::<Result<Vec<_>>>()?;
        let arrived = self.arrived(name, &line, Vec::new(), false)?;
        let (mut used, mut squashed) = (Vec::new(), Vec::new());
        for commit in line {
            if arrived.contains(&commit.id) && !self.holds(&commit, &mut used)? {
                squashed.push(commit);
            }
        }
        self.commits.extend(squashed);
        Ok(())
    }

    /// Merged, or rebased with any conflict resolved. Each of these commits stands for one only, and
    /// is then `used`: a later one with the same change has made it again, after a revert.
    fn holds(&self, own: &Known, used: &mut Vec<Oid>) -> Result<bool> {
        let repo = self.repo;
        for other in &self.commits {
            if !other.has_heading_of(own) || used.contains(&other.id) {
                continue;
            }
            // A commit from before `own` was made is an earlier version, and no copy of it.
            let is_later = other.commit.committer.time.seconds >= own.commit.committer.time.seconds;
            if own.is_copy_of(repo, other)?
                || is_later && own.delta(repo)?.is_mostly_in(other.delta(repo)?)
            {
                used.push(other.id);
                return Ok(true);
            }
        }
        repo.is_reached(own.id, &[self.upstream])
    }

    /// Those of these commits that stand for one under a branch's base.
    pub(super) fn used_under(&self, base: Oid) -> Result<Vec<Oid>> {
        let mut used = Vec::new();
        for id in self.repo.line(base, &[self.upstream])? {
            self.holds(&Known::read(self.repo, id)?, &mut used)?;
        }
        Ok(used)
    }

    /// Those of a branch's commits that have arrived. With `is_deleted`, the remote had the branch
    /// and no longer does, so it may have gained commits there that were never seen here.
    pub(super) fn arrived(
        &self,
        name: &str,
        line: &[Known],
        mut used: Vec<Oid>,
        is_deleted: bool,
    ) -> Result<Vec<Oid>> {
        let (repo, mut arrived, mut rest) = (self.repo, Vec::new(), Vec::new());
        for commit in line {
            match self.holds(commit, &mut used)? {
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
                if !used.contains(&other.id)
                    && sum.is_same_change(other.delta(repo)?)
                    && !other.lacks(repo, &rest[..=at])?
                {
                    squashed = at + 1;
                }
            }
        }
        if is_deleted && squashed == 0 && sum != Delta::default() {
            for other in self.commits.iter().filter(|it| it.touches_all(&sum)) {
                // Any one of these can be so by chance, and the commits would be gone from the disk.
                let signs = [
                    sum.is_mostly_in(other.delta(repo)?),
                    tells_of(&other.commit.message, name, &rest),
                    !other.lacks(repo, &rest)?,
                ];
                if signs.into_iter().filter(|it| *it).count() >= 2 {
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
