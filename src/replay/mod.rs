//! Makes a commit again on another parent, in memory. Only objects are written.

mod file;

use gix::ObjectId;
use gix::actor::Signature;
use gix::merge::tree::TreatAsUnresolved;
use gix::objs::Commit;
use once_cell::unsync::OnceCell;

pub use file::{Gap, merge};

use crate::error::{Context, Kind, Result};
use crate::git::delta::Delta;
use crate::git::{self, Edit, Oid, Repo, Signing, people};
use crate::path::RepoPath;
use crate::text;

/// The files in which a change does not fit.
#[derive(Debug)]
pub struct Conflict(pub Vec<RepoPath>);

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&text::list(self.0.iter().map(RepoPath::to_string), 10))
    }
}

/// Where a change goes.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub onto: Oid,
    /// Commits under the change that `onto` lacks. It must not build on them.
    pub left_out: &'a [Oid],
}

impl From<Oid> for Target<'_> {
    fn from(onto: Oid) -> Self {
        Self {
            onto,
            left_out: &[],
        }
    }
}

pub struct Replay<'r> {
    pub repo: &'r Repo,
    committer: OnceCell<Signature>,
}

impl<'r> Replay<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self {
            repo,
            committer: OnceCell::new(),
        }
    }

    pub fn committer(&self) -> Result<&Signature> {
        self.committer
            .get_or_try_init(|| people::committer(self.repo))
    }

    /// The target's tree with the change that `commit` makes to its first parent.
    pub fn tree(&self, commit: Oid, target: Target) -> Result<Result<ObjectId, Conflict>> {
        self.apply(self.repo.parent(commit)?, Some(commit), target)
    }

    /// The target's tree with the change between two commits.
    pub fn apply(
        &self,
        from: Option<Oid>,
        to: Option<Oid>,
        target: Target,
    ) -> Result<Result<ObjectId, Conflict>> {
        let repo = self.repo;
        if repo.root_tree(from)? == repo.root_tree(target.onto)? {
            return Ok(Ok(repo.root_tree(to)?));
        }
        let (mut edits, mut added, mut stuck) = (Vec::new(), Vec::new(), Vec::new());
        let mut may_be_renamed = true;
        for edit in repo.edits_between(repo.root_tree(from)?, repo.root_tree(to)?)? {
            let path = edit.path.clone();
            let (base, there) = (repo.entry(from, &path)?, repo.entry(target.onto, &path)?);
            if there == base {
                added.extend(base.is_none().then(|| edit.clone()));
                edits.push(edit);
                continue;
            }
            let gap = match self.touching(target.left_out, &path)?.is_empty() {
                true => Gap::NewBase,
                false => Gap::LeftOut,
            };
            let read = |entry: Option<_>| {
                entry
                    .map(|(mode, id)| repo.content_of(mode, id))
                    .transpose()
            };
            let [base, there, changed] = [read(base)?, read(there)?, read(edit.entry)?];
            match merge(&path, base.as_ref(), there.as_ref(), changed.as_ref(), gap) {
                Some(content) => {
                    let entry = content.map(|content| repo.store(&content)).transpose()?;
                    edits.push(Edit { path, entry });
                }
                None => {
                    may_be_renamed &= gap == Gap::NewBase;
                    stuck.push(edit);
                }
            }
        }
        let conflict = |edits: &[Edit]| Conflict(edits.iter().map(|it| it.path.clone()).collect());
        if !stuck.is_empty() {
            let rest = [&stuck[..], &added[..]].concat();
            let merged = may_be_renamed.then(|| self.merge_as_git(from, &rest, target.onto));
            let Some(merged) = merged.transpose()?.flatten() else {
                return Ok(Err(conflict(&stuck)));
            };
            edits.retain(|edit| {
                !added.contains(edit) && merged.iter().all(|it| it.path != edit.path)
            });
            edits.extend(merged);
        }
        match repo.tree_with(Some(target.onto), &edits) {
            // A file where the target has a folder, or the reverse.
            Err(error) if error.kind() == Kind::Other && !added.is_empty() => {
                Ok(Err(conflict(&added)))
            }
            tree => tree.map(Ok),
        }
    }

    /// git's merge of trees, which follows renames and runs merge drivers. It reads the whole
    /// index, so it is kept for the edits that fit in no other way.
    fn merge_as_git(
        &self,
        from: Option<Oid>,
        edits: &[Edit],
        onto: Oid,
    ) -> Result<Option<Vec<Edit>>> {
        let (repo, gix) = (self.repo, self.repo.gix());
        let Ok(changed) = repo.tree_with(from, edits) else {
            return Ok(None);
        };
        let (base, onto) = (repo.root_tree(from)?, repo.root_tree(onto)?);
        let options = gix.tree_merge_options()?;
        let mut merged = gix.merge_trees(base, onto, changed, Default::default(), options)?;
        if merged.has_unresolved_conflicts(TreatAsUnresolved::git()) {
            return Ok(None);
        }
        repo.edits_between(onto, merged.tree.write()?.detach())
            .map(Some)
    }

    /// Those of `commits` that change the file.
    fn touching(&self, commits: &[Oid], path: &RepoPath) -> Result<Vec<Oid>> {
        let (repo, mut found) = (self.repo, Vec::new());
        for &commit in commits {
            if repo.entry(commit, path)? != repo.entry(repo.parent(commit)?, path)? {
                found.push(commit);
            }
        }
        Ok(found)
    }

    /// The one of `left_out` that `commit` builds on: the newest whose lines it changes, or else the
    /// newest in the same files.
    pub fn needed(
        &self,
        commit: Oid,
        conflict: &Conflict,
        left_out: &[Oid],
    ) -> Result<Option<Oid>> {
        let mut near = Vec::new();
        for path in &conflict.0 {
            near.extend(self.touching(left_out, path)?);
        }
        let own = Delta::of(self.repo, commit)?;
        let mut newest_first = left_out
            .iter()
            .rev()
            .copied()
            .filter(|it| near.contains(it));
        for other in newest_first.clone() {
            if own.undoes_some_of(&Delta::of(self.repo, other)?) {
                return Ok(Some(other));
            }
        }
        Ok(newest_first.next())
    }

    /// `commit` with another tree and first parent. A merge keeps its other parents.
    pub fn copy(&self, commit: Oid, onto: Oid, tree: ObjectId) -> Result<Oid> {
        let old = self.repo.commit(commit)?;
        let parents = [onto.0]
            .into_iter()
            .chain(old.parents.iter().skip(1).copied());
        self.remake(commit, parents.collect(), tree)
    }

    /// [`Self::copy`], as an ordinary commit even of a merge.
    pub fn flat_copy(&self, commit: Oid, onto: Oid, tree: ObjectId) -> Result<Oid> {
        self.remake(commit, vec![onto.0], tree)
    }

    /// Keeps the author and the message. What was signed is signed again.
    fn remake(&self, id: Oid, parents: Vec<ObjectId>, tree: ObjectId) -> Result<Oid> {
        let mut commit = self.repo.commit(id)?;
        if commit.tree == tree && commit.parents[..] == parents[..] {
            return Ok(id);
        }
        let is_signature = |name: &[u8]| name.starts_with(b"gpgsig");
        let was_signed = commit
            .extra_headers
            .iter()
            .any(|(name, _)| is_signature(name));
        commit.extra_headers.retain(|(name, _)| !is_signature(name));
        (commit.tree, commit.parents) = (tree, parents.into());
        // A signature of another's, such as a reviewer's or a forge's, cannot be made again.
        let committer = self.committer()?.clone();
        let signing = match was_signed && commit.committer.email == committer.email {
            true => Signing::DefaultKey,
            false => Signing::Configured,
        };
        commit.committer = committer;
        let failed = || format!("cannot sign the copy of {}", id.short());
        if let Some(options) = git::signing(self.repo, &signing).with_context(failed)? {
            commit = commit.sign(options).with_context(failed)?;
        }
        self.repo.store_object(&commit).map(Oid)
    }

    /// A commit that only stands for a tree, as one end of a change.
    pub fn stand_in(&self, tree: ObjectId) -> Result<Oid> {
        let commit = Commit {
            tree,
            parents: Default::default(),
            author: self.committer()?.clone(),
            committer: self.committer()?.clone(),
            encoding: None,
            message: Default::default(),
            extra_headers: Vec::new(),
        };
        self.repo.store_object(&commit).map(Oid)
    }
}
