//! Works out a session's branch: its commits on the shared branch, made again on a base.

use gix::ObjectId;

use super::absorbed::absorber;
use super::local::{Local, Unpushed, describe};
use super::store::{Base, Branch, Branches, Carried};
use crate::error::{Error, Result};
use crate::git::Oid;
use crate::git::delta::Delta;
use crate::replay::{Conflict, Replay, Target};
use crate::work::Work;
use crate::{changes, text};

pub struct Copier<'a> {
    pub work: &'a Work,
    pub replay: &'a Replay<'a>,
    pub local: &'a Local,
    pub branches: &'a Branches,
    /// The branch's place in `branches`.
    pub at: usize,
}

impl Copier<'_> {
    fn branch(&self) -> &Branch {
        &self.branches.0[self.at]
    }

    /// Copies that are still right keep their ids. The inner error is a commit that does not fit.
    pub fn onto(&self, base: Oid) -> Result<Result<Vec<Carried>>> {
        let (mut onto, mut carried, mut left_out) = (base, Vec::new(), Vec::new());
        for commit in self
            .with_those_held_elsewhere(base)?
            .iter()
            .filter(|it| !it.only_catches_up)
        {
            let source = commit.id;
            if commit.branch == Some(self.at) {
                let copy = match self.copy(
                    commit,
                    base,
                    Target {
                        onto,
                        left_out: &left_out,
                    },
                )? {
                    Ok(copy) => copy,
                    Err(stop) => return Ok(Err(stop)),
                };
                onto = copy.unwrap_or(onto);
                carried.push(Carried { source, copy });
            } else if !self.is_in(base, commit)? {
                left_out.push(source);
            }
        }
        Ok(Ok(carried))
    }

    /// The unpushed commits, and in their places those of the branch that are no longer among them
    /// although nobody took their change back.
    fn with_those_held_elsewhere(&self, base: Oid) -> Result<Vec<Unpushed>> {
        let (repo, branch, mut held) = (self.replay.repo, self.branch(), Vec::new());
        for &Carried { source, .. } in &branch.commits {
            if self.local.commits.iter().any(|it| it.id == source)
                || !repo.gix().has_object(source.0)
            {
                continue;
            }
            let place = if self.is_published(source)? {
                Some(0)
            } else {
                absorber(repo, self.local, source)?
            };
            if let Some((place, parent)) = place.zip(repo.parent(source)?)
                && !repo.is_reached(source, &[base])?
            {
                let commit = Unpushed {
                    id: source,
                    parent,
                    owner: branch.owner.clone(),
                    branch: Some(self.at),
                    only_catches_up: false,
                };
                held.push((place, commit));
            }
        }
        held.extend(self.local.commits.iter().cloned().enumerate());
        held.sort_by_key(|(place, _)| *place);
        Ok(held.into_iter().map(|(_, commit)| commit).collect())
    }

    /// Whether it went out with the shared branch, which is not where this one is to be merged.
    fn is_published(&self, source: Oid) -> Result<bool> {
        let upstream = self.local.upstream_commit();
        Ok(self.branch().onto != Base::Upstream
            && self.replay.repo.is_reached(source, upstream.as_slice())?)
    }

    /// `None` if the target has the change already.
    fn copy(&self, commit: &Unpushed, base: Oid, target: Target) -> Result<Result<Option<Oid>>> {
        let (repo, source, Target { onto, left_out }) = (self.replay.repo, commit.id, target);
        let mut earlier = Vec::new();
        for it in &self.branch().commits {
            match it.copy {
                Some(copy) if repo.parent(copy)? != Some(onto) => {}
                Some(copy) if it.source == source => return Ok(Ok(Some(copy))),
                copy => earlier.extend(copy),
            }
        }
        if self.has_copy(base, source)? {
            return Ok(Ok(None));
        }
        let tree = self.replay.tree(source, target)?;
        for &copy in earlier.iter().rev() {
            if self.is_copy(copy, source, tree.as_ref().ok())? {
                return Ok(Ok(Some(copy)));
            }
        }
        let tree = match tree {
            Ok(tree) => tree,
            Err(conflict) => return self.stop(source, &conflict, left_out).map(Err),
        };
        if tree == repo.root_tree(onto)?
            && repo.root_tree(source)? != repo.root_tree(commit.parent)?
        {
            return Ok(Ok(None));
        }
        if !self.branch().forced
            && let Some(lack) = changes::lack(repo, source, (onto, tree), left_out)?
        {
            let candidates = lack
                .provider
                .as_ref()
                .map_or(left_out, std::slice::from_ref);
            let stop = self.stop(source, &Conflict(vec![lack.source]), candidates)?;
            let (what, name) = (lack.what, text::shell_word(&self.branch().name));
            return Ok(Err(stop.hint(format!(
                "what it needs is {what}; if it works without: onetree branch {name} --force"
            ))));
        }
        Ok(Ok(Some(self.replay.flat_copy(source, onto, tree)?)))
    }

    /// Whether the base is built on an earlier copy of this branch's own commit.
    fn has_copy(&self, base: Oid, source: Oid) -> Result<bool> {
        let (branch, upstream) = (self.branch(), self.local.upstream_commit());
        let Some(upstream) = upstream.filter(|_| branch.onto != Base::Upstream) else {
            return Ok(false);
        };
        let repo = self.replay.repo;
        for commit in repo.line(base, &[upstream])? {
            let Some(parent) = repo.parent(commit)? else {
                continue;
            };
            // A later commit with the same change makes it again, after a revert.
            if self.is_copy(commit, source, None)? && self.first_copied_as(commit)? == Some(source)
            {
                let tree = self.replay.tree(source, parent.into())?.ok();
                return self.is_copy(commit, source, tree.as_ref());
            }
        }
        Ok(false)
    }

    fn first_copied_as(&self, copy: Oid) -> Result<Option<Oid>> {
        for commit in &self.local.commits {
            if self.is_copy(copy, commit.id, None)? {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    /// `tree` is what a new copy of `source` would have, unless that conflicts.
    fn is_copy(&self, copy: Oid, source: Oid, tree: Option<&ObjectId>) -> Result<bool> {
        let repo = self.replay.repo;
        let (old, new) = (repo.commit(copy)?, repo.commit(source)?);
        Ok((&old.author, &old.message) == (&new.author, &new.message)
            && match tree {
                Some(tree) => old.tree == *tree,
                // Another's amend may have surrounded the same change with lines of its own.
                None => Delta::of(repo, copy)?.is_same_change(&Delta::of(repo, source)?),
            })
    }

    /// Whether another's commit is in the base, itself or as its copy on its own branch.
    fn is_in(&self, base: Oid, commit: &Unpushed) -> Result<bool> {
        if self.branch().onto == Base::Upstream {
            return Ok(false);
        }
        let carried = commit
            .branch
            .iter()
            .flat_map(|at| &self.branches.0[*at].commits);
        let copies = carried.filter(|it| it.source == commit.id);
        for version in copies.filter_map(|it| it.copy).chain([commit.id]) {
            if self.replay.repo.is_reached(version, &[base])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn stop(&self, commit: Oid, conflict: &Conflict, left_out: &[Oid]) -> Result<Error> {
        let (what, name) = (
            describe(self.work, commit)?,
            text::shell_word(&self.branch().name),
        );
        let Some(needed) = self.replay.needed(commit, conflict, left_out)? else {
            return Ok(Error::new(format!("{what} conflicts with the base of {name} in {conflict}"))
                .hint("`onetree pull` puts the shared branch on the newest upstream, and says what is in the way"));
        };
        // One base can be only one other branch. A commit of the shared one holds all before it.
        let other = self.local.commits.iter().find(|it| it.id == needed);
        let onto = match other.and_then(|it| it.branch) {
            Some(other) if self.branch().onto == Base::Upstream => {
                text::shell_word(&self.branches.0[other].name)
            }
            _ => needed.short(),
        };
        Ok(Error::new(format!(
            "{what} needs {}, in {conflict}.\nTo build {name} on that, with the commits under it:\n    onetree branch {name} --onto {onto}",
            describe(self.work, needed)?
        )))
    }
}
