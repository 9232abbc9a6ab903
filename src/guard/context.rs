//! Finds out what the neighbours have at stake. Only the files that a command reaches are read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gix::objs::Kind;

use super::verdict::{Entry, File, Relation, SimulatedState, Staged, Stake, Step, Versions};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Checkout, Content, Head, Mode, Oid};
use crate::limits;
use crate::ownership::{self, Outcome, Share, Version};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::{FileWork, Work};

/// A checkout as one caller finds it.
pub struct GuardContext<'a> {
    pub work: &'a Work,
    pub caller: &'a Owner,
    pub neighbours: BTreeMap<Owner, Relation>,
    /// The files in which the caller or a neighbour may have something at stake.
    pub paths: BTreeSet<RepoPath>,
    /// Files whose index entry is from before this neighbour's commit.
    stale: BTreeMap<RepoPath, Owner>,
}

impl<'a> GuardContext<'a> {
    /// `None` if the caller has no neighbour. No paths are known until [`Self::find_paths`].
    pub fn new(work: &'a Work, caller: &'a Owner) -> Option<Self> {
        let sessions = work.sessions();
        let descends = |child: &Owner, from: &Owner| {
            child
                .session()
                .is_some_and(|id| sessions.ancestors(id).any(|it| Some(it) == from.session()))
        };
        let related = |other: Owner| match descends(caller, &other) || descends(&other, caller) {
            true => (other, Relation::Kin),
            false => (other, Relation::Stranger),
        };
        let neighbours = sessions.neighbours(caller).map(|it| it.id.clone().into());
        let neighbours = BTreeMap::from_iter(neighbours.map(related));
        (!neighbours.is_empty()).then(|| GuardContext {
            work,
            caller,
            neighbours,
            paths: BTreeSet::new(),
            stale: BTreeMap::new(),
        })
    }

    pub fn find_paths(&mut self, head: &Head) -> Result<()> {
        let sessions = self
            .neighbours
            .keys()
            .chain([self.caller])
            .filter_map(Owner::session);
        self.paths = sessions
            .flat_map(|id| self.work.owners().paths_of(id))
            .collect();
        let commits = self.work.ledger().state().commits.iter().rev();
        let theirs = commits.filter(|(_, maker, _)| self.neighbours.contains_key(maker));
        for (commit, maker, _) in theirs.take(limits::STALE_INDEX_COMMITS) {
            for path in self.left_behind_by(*commit, head)? {
                self.paths.insert(path.clone());
                self.stale.insert(path, maker.clone());
            }
        }
        Ok(())
    }

    /// The files of a commit, if the index knows nothing of it. git leaves such an index when it
    /// reads it just before a commit lands.
    fn left_behind_by(&self, commit: Oid, head: &Head) -> Result<Vec<RepoPath>> {
        let repo = self.work.repo()?;
        let Some(parent) = self.parent(commit)? else {
            return Ok(Vec::new());
        };
        let paths = repo.changed_between(Some(parent), Some(commit))?;
        let mut behind = Vec::new();
        for (path, staged) in paths.iter().zip(Index::read(repo)?.staged(repo, &paths)?) {
            if staged.entry == repo.entry(commit, path)? {
                return Ok(Vec::new());
            }
            // `git rm --cached` of a file that is now ignored is meant.
            if staged.entry == repo.entry(parent, path)?
                && staged.entry != repo.entry(head.commit, path)?
                && !self.work.rules_cover(path, false)?
            {
                behind.push(path.clone());
            }
        }
        Ok(behind)
    }

    fn parent(&self, commit: Oid) -> Result<Option<Oid>> {
        let commit = self.work.repo()?.gix().find_commit(commit.0).or_log();
        Ok(commit.and_then(|it| it.parent_ids().next().map(|id| Oid(id.detach()))))
    }

    pub fn checkout(&self) -> &Checkout {
        self.work.checkout()
    }

    /// Where a folder is in this checkout, unless it is in another.
    pub fn folder(&self, folder: &Path) -> Option<RepoPath> {
        Checkout::discover(folder)
            .filter(|it| it.root == self.checkout().root)?
            .locate(&crate::path::follow(folder))
    }

    /// Adds to the state the files that these steps reach.
    pub fn load_files(&self, state: &mut SimulatedState, steps: &[Step]) -> Result<()> {
        let reached = steps.iter().flat_map(|step| match step {
            Step::Files(paths, _) => Some(paths.keys()),
            _ => None,
        });
        let new: BTreeSet<&RepoPath> = reached
            .flatten()
            .filter(|path| !state.files.contains_key(*path))
            .collect();
        if new.is_empty() {
            return Ok(());
        }
        let repo = self.work.repo()?;
        let staged = Index::read(repo)?.staged(repo, new.iter().copied())?;
        for (path, staged) in new.into_iter().zip(staged) {
            let file = self.work.owners().file(path)?;
            let versions = Versions {
                head: repo.entry(self.work.head()?.commit, path)?,
                index: staged.entry,
                disk: self.disk_entry(&file)?,
                listed: staged.listed,
            };
            let mut stakes = self.stakes(&file, versions)?;
            stakes.retain(|stake| state.neighbours.contains_key(&stake.owner));
            state
                .files
                .insert(path.clone(), File::new(versions, stakes));
        }
        Ok(())
    }

    fn stakes(&self, file: &FileWork, versions: Versions) -> Result<Vec<Stake>> {
        let on_disk = file.weave.summary().shares;
        let stake = |share: &Share, staged| Stake {
            owner: share.owner.clone(),
            on_disk: true,
            staged,
        };
        let all = |staged| {
            on_disk
                .iter()
                .map(|share| stake(share, staged))
                .collect::<Vec<_>>()
        };
        if versions.index == versions.head {
            return Ok(all(Staged::Nothing));
        }
        if versions.index == versions.disk {
            return Ok(all(Staged::All));
        }
        if let Some(maker) = self.stale.get(&file.path) {
            let reverted = Stake {
                owner: maker.clone(),
                on_disk: false,
                staged: Staged::Stale,
            };
            return Ok([all(Staged::Nothing), vec![reverted]].concat());
        }
        let (outcome, in_index) =
            self.simulate_write(file, &self.work.contents().stored_version(versions.index)?)?;
        let mut stakes = all(Staged::Nothing);
        // What is staged in a file with one owner is an earlier draft of that owner's.
        if let ([only], []) = (stakes.as_mut_slice(), in_index.as_slice())
            && versions.index.is_some()
        {
            only.staged = Staged::Part;
        }
        for Share { owner, .. } in in_index {
            let is_whole = !outcome.removed.contains(&owner) && !outcome.rewritten.contains(&owner);
            let staged = if is_whole { Staged::All } else { Staged::Part };
            match stakes.iter_mut().find(|stake| stake.owner == owner) {
                Some(stake) => stake.staged = staged,
                None => stakes.push(Stake {
                    owner,
                    on_disk: false,
                    staged,
                }),
            }
        }
        Ok(stakes)
    }

    /// What would become of everyone's lines if the file on disk were `version`: what that does,
    /// and the sessions' shares afterwards.
    fn simulate_write(&self, file: &FileWork, version: &Version) -> Result<(Outcome, Vec<Share>)> {
        let head = self
            .work
            .repo()?
            .entry(self.work.head()?.commit, &file.path)?;
        let mut weave = file.weave.clone();
        let head = self.work.contents().stored_version(head)?;
        let outcome = weave.advance(ownership::Step::new(&head, version, Owner::User));
        let mut shares = weave.summary().shares;
        shares.retain(|share| share.owner != Owner::User);
        Ok((outcome, shares))
    }

    fn disk_entry(&self, file: &FileWork) -> Result<Entry> {
        let repo = self.work.repo()?;
        Ok(match (&file.found.content, file.found.image) {
            (Some(content), _) => {
                let content = self.work.contents().checked_in(
                    &file.path,
                    content,
                    self.work.head()?.commit,
                )?;
                Some((content.mode, repo.hash(Kind::Blob, &content.bytes)?))
            }
            (None, crate::ledger::Image::Gitlink(commit)) => Some((Mode::Gitlink, commit.0)),
            (None, crate::ledger::Image::Large { mode, .. }) => {
                Some((mode, repo.hash_large(&file.path)?))
            }
            (None, _) => None,
        })
    }

    /// The sessions' work that a stash commit holds and the disk does not.
    pub fn only_in(&self, stash: Oid) -> Result<Vec<(RepoPath, Owner)>> {
        let (repo, recorded) = (self.work.repo()?, self.work.ledger().paths());
        let mut found = Vec::new();
        for path in repo.changed_between(self.parent(stash)?, Some(stash))? {
            if !recorded.contains(&path) {
                continue;
            }
            let file = self.work.owners().file(&path)?;
            let on_disk = file.weave.summary().shares;
            let (_, stashed) = self.simulate_write(
                &file,
                &self
                    .work
                    .contents()
                    .stored_version(repo.entry(stash, &path)?)?,
            )?;
            let is_on_disk = |it: &Share| {
                on_disk.iter().any(|now| {
                    now.owner == it.owner && now.added >= it.added && now.removed >= it.removed
                })
            };
            found.extend(
                stashed
                    .into_iter()
                    .filter(|it| !is_on_disk(it))
                    .map(|it| (path.clone(), it.owner)),
            );
        }
        Ok(found)
    }

    /// The neighbours whose uncommitted changes `bytes` lacks.
    pub fn erased_by(&self, path: &RepoPath, bytes: &[u8]) -> Result<Vec<Owner>> {
        let log = self.work.log_of(path);
        if !self
            .neighbours
            .keys()
            .filter_map(Owner::session)
            .any(|id| log.may_hold(id))
        {
            return Ok(Vec::new());
        }
        let file = self.work.owners().file(path)?;
        let mode = file
            .found
            .content
            .as_ref()
            .map_or(Mode::File, |content| content.mode);
        let bytes = bytes.to_vec();
        let new = self.work.contents().checked_in(
            path,
            &Content { mode, bytes },
            self.work.head()?.commit,
        )?;
        let (mut outcome, _) = self.simulate_write(&file, &Version::of(new.mode, new.bytes))?;
        outcome
            .removed
            .retain(|owner| self.neighbours.contains_key(owner));
        Ok(outcome.removed)
    }

    /// Whether the caller has work in no other files than these.
    pub fn owns_only(&self, paths: &[RepoPath]) -> Result<bool> {
        let others = self
            .caller
            .session()
            .into_iter()
            .flat_map(|id| self.work.owners().paths_of(id));
        for path in others.filter(|path| paths.binary_search(path).is_err()) {
            let shares = self.work.owners().file(&path)?.weave.summary().shares;
            if shares.iter().any(|share| share.owner == *self.caller) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
