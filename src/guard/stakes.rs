//! Whose work one file holds: on disk, in the index, in a stash, or after a write.

use std::collections::BTreeSet;

use gix::ObjectId;
use gix::objs::Kind;

use super::context::GuardContext;
use super::relations::Relation;
use super::step::Entry;
use super::verdict::{Certainty, File, Staged, Stake};
use super::versions::Versions;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Mode, Oid, index};
use crate::ledger::{Event, Image, OnDisk};
use crate::ownership::{Outcome, Step, Version, Weave};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::FileWork;

/// One owner's lines in one version of a file.
#[derive(Debug)]
struct Holding {
    owner: Owner,
    certainty: Certainty,
    added: usize,
    removed: usize,
}

impl Holding {
    fn is_within(&self, others: &[Holding]) -> bool {
        let covers = |it: &Holding| it.added >= self.added && it.removed >= self.removed;
        others.iter().any(|it| it.owner == self.owner && covers(it))
    }

    /// Whether a write with this outcome, after which these holdings are `left`, took some of it.
    fn is_lost(&self, outcome: &Outcome, left: &[Holding]) -> bool {
        // An outcome counts unsure lines as the user's.
        let may_be_unsure = outcome.removed.contains(&Owner::User) && !self.is_within(left);
        may_be_unsure || self.owner != Owner::User && outcome.removed.contains(&self.owner)
    }
}

impl GuardContext<'_> {
    /// No session is asked about unsure lines in a file that is ignored by now, so they are the user's.
    fn as_guarded(&self, path: &RepoPath, mut weave: Weave) -> Result<Weave> {
        if !weave.counts().unsure.is_empty() && self.work.is_ignored(path)? {
            weave.assign_unsure(&Owner::User, |_, _| true);
        }
        Ok(weave)
    }

    fn holdings(&self, weave: &Weave) -> Vec<Holding> {
        let mut summary = weave.summary();
        summary.unsure.retain(|it| !it.is_derived());
        let mut all = Vec::from_iter(summary.shares.into_iter().map(|it| Holding {
            owner: it.owner,
            certainty: Certainty::Sure,
            added: it.added,
            removed: it.removed,
        }));
        let own = Vec::from_iter(
            (summary.unsure.iter())
                .filter(|it| self.relations.of(&it.session.clone().into()) == Relation::Own),
        );
        for share in &summary.unsure {
            let owner = Owner::from(share.session.clone());
            let (added, removed) = (share.added, share.removed);
            // Lines that are tied to several sessions are listed for each, with the same counts.
            let is_own_too = own
                .iter()
                .any(|it| (it.added, it.removed) == (added, removed));
            let certainty = match self.relations.of(&owner) {
                Relation::Own if share.is_revealed() => Certainty::Revealed,
                Relation::Own if share.is_unattended() => Certainty::Unattended,
                Relation::Bystander if is_own_too => continue,
                Relation::Stranger | Relation::Kin if is_own_too => Certainty::Contested,
                _ => Certainty::Unsure,
            };
            match all.iter_mut().find(|it| it.owner == owner) {
                Some(it) => {
                    it.added += added;
                    it.removed += removed;
                    it.certainty = it.certainty.min(certainty);
                }
                None => all.push(Holding {
                    owner,
                    certainty,
                    added,
                    removed,
                }),
            }
        }
        all
    }

    /// Whether a session has uncommitted work, sure or unsure.
    pub fn has_work(&self, id: &SessionId) -> Result<bool> {
        for path in self.work.owners().paths_of(id) {
            let owners = match self.work.owners().file(&path).or_log() {
                Some(file) => self
                    .holdings(&self.as_guarded(&path, file.weave)?)
                    .into_iter()
                    .map(|it| it.owner)
                    .collect(),
                None => self.owners_by_records(&path),
            };
            if owners.iter().any(|it| it.session() == Some(id)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The neighbour whose scanned command is still running, if the file has changed meanwhile in a
    /// way that nothing explains. When that command ends, the change will be unsure or its own.
    pub fn unreported_writer(&self, path: &RepoPath) -> Option<Owner> {
        let (contents, mut suspects) = (self.work.contents(), Vec::new());
        for (call, baseline) in self.running() {
            let log = self.work.live_log_of(path);
            let Some(found) = self.work.read(path).or_log() else {
                break;
            };
            let is_unexplained = log.has_unexplained_since(call.opened)
                || log.last().is_none_or(|it| it.state.image != found.image);
            // The time tells for a file that the baseline left unread. A missing file has none.
            let may_be_newer =
                found.image == Image::Absent || found.stamp.changed >= call.began.on_system_clock();
            let is_same = |then| contents.same(path, then, found.image).or_log() == Some(true);
            if is_unexplained && may_be_newer && !baseline.image(path).is_some_and(is_same) {
                suspects.push(Owner::from(call.session.clone()));
            }
        }
        let is_stranger = |it: &Owner| self.relations.of(it) == Relation::Stranger;
        suspects.iter().all(is_stranger).then(|| suspects.pop())?
    }

    /// Whether the log alone shows that all of the file's changes are the caller's.
    pub fn is_solely_callers(&self, path: &RepoPath, found: &OnDisk) -> bool {
        let log = self.work.live_log_of(path);
        self.caller
            .session()
            .is_some_and(|id| log.is_solely(id, found.image))
    }

    /// `stale` is the maker of a commit that the index entry is from before.
    pub fn file_with_stakes(
        &self,
        path: &RepoPath,
        staged: index::Staged,
        stale: Option<&Owner>,
    ) -> Result<File> {
        let (repo, found) = (self.work.repo()?, self.work.read(path)?);
        let log = self.work.live_log_of(path);
        let sole = match log.is_empty() {
            true => Some(&Owner::User),
            false => Some(self.caller).filter(|_| self.is_solely_callers(path, &found)),
        };
        let (head, index) = (repo.entry(self.work.head()?.commit, path)?, staged.entry);
        let disk = match found.image.mode() {
            // There is nothing to compare an untracked file with, and it may be bulk data.
            Some(mode) if sole.is_some() && head.is_none() && !staged.listed => {
                Some((mode, ObjectId::null(repo.gix().object_hash())))
            }
            _ => self.entry_of(path, &found)?,
        };
        let versions = Versions {
            head,
            index,
            disk,
            listed: staged.listed,
        };
        let plainly = match index {
            _ if index == head => Some(Staged::Nothing),
            _ if index == disk => Some(Staged::All),
            _ => None,
        };
        let stake = |owner: &Owner, on_disk, staged| Stake {
            owner: owner.clone(),
            on_disk,
            staged,
            certainty: Certainty::Sure,
        };
        if let (Some(owner), Some(staged)) = (sole, plainly) {
            let stakes = Vec::from_iter((disk != head).then(|| stake(owner, true, staged)));
            return Ok(File::new(versions, stakes));
        }
        let weave = self.as_guarded(path, self.work.owners().file_as(path, found)?.weave)?;
        let on_disk = self.holdings(&weave);
        let mut stakes = Vec::from_iter(on_disk.iter().map(|it| Stake {
            certainty: it.certainty,
            ..stake(&it.owner, true, plainly.unwrap_or(Staged::Nothing))
        }));
        if plainly.is_some() {
            return Ok(File::new(versions, stakes));
        } else if let Some(maker) = stale {
            stakes.push(stake(maker, false, Staged::Stale));
            return Ok(File::new(versions, stakes));
        }
        let version = self.work.contents().stored_version(index)?;
        let (outcome, mut in_index) = self.after_write(path, &weave, &version, self.caller)?;
        // Lines that were never seen on disk have gone to the caller, for want of an owner.
        in_index.retain(|it| {
            it.owner != *self.caller || on_disk.iter().any(|own| own.owner == it.owner)
        });
        match stakes.as_mut_slice() {
            _ if !in_index.is_empty() || index.is_none() => {}
            // What is staged in a file with one owner is an earlier draft of that owner's.
            [only] => only.staged = Staged::Part,
            [] if log.is_empty() => stakes.push(stake(&Owner::User, false, Staged::Part)),
            _ => {}
        }
        for Holding { owner, .. } in &in_index {
            let is_whole = !outcome.rewritten.contains(owner)
                && (on_disk.iter())
                    .all(|it| it.owner != *owner || !it.is_lost(&outcome, &in_index));
            let staged = if is_whole { Staged::All } else { Staged::Part };
            match stakes.iter_mut().find(|stake| stake.owner == *owner) {
                Some(stake) => stake.staged = staged,
                None => stakes.push(stake(owner, false, staged)),
            }
        }
        Ok(File::new(versions, stakes))
    }

    /// Who may have work in a file whose lines cannot be worked out, as when its filter fails.
    fn owners_by_records(&self, path: &RepoPath) -> BTreeSet<Owner> {
        if !self.paths().contains(path) {
            return BTreeSet::new();
        }
        let log = self.work.live_log_of(path);
        let folded = log.checkpoint.iter().flat_map(|it| &it.writers);
        let mut owners = BTreeSet::from_iter(folded.map(|it| Owner::from(it.id.clone())));
        owners.extend(log.entries.iter().filter_map(|it| match &it.event {
            Event::Write(write) => Some(write.by.clone()),
            Event::Claim { to, .. } => Some(to.clone()),
            Event::Found(_) => None,
        }));
        let is_stranger = |it: &Owner| self.relations.of(it) == Relation::Stranger;
        let is_own = |found| self.is_solely_callers(path, &found);
        if !owners.iter().any(is_stranger) && !self.work.read(path).is_ok_and(is_own) {
            owners.insert(Owner::User);
        }
        owners
    }

    /// Stands in where [`Self::file_with_stakes`] fails, so that the other files are still judged.
    pub fn file_by_records(&self, path: &RepoPath, staged: index::Staged) -> Result<File> {
        let (repo, owners) = (self.work.repo()?, self.owners_by_records(path));
        let head = repo.entry(self.work.head()?.commit, path)?;
        let mode = (self.work.read(path)).map_or(Some(Mode::File), |it| it.image.mode());
        let disk = match owners.is_empty() {
            true => head,
            false => mode.map(|mode| (mode, ObjectId::null(repo.gix().object_hash()))),
        };
        let versions = Versions {
            head,
            index: staged.entry,
            disk,
            listed: staged.listed,
        };
        let stake = |owner| Stake {
            owner,
            on_disk: true,
            staged: match staged.entry == head {
                true => Staged::Nothing,
                false => Staged::Part,
            },
            certainty: Certainty::Sure,
        };
        Ok(File::new(versions, owners.into_iter().map(stake).collect()))
    }

    /// What a write of `version` would do to a file, and whose lines it would then hold.
    fn after_write(
        &self,
        path: &RepoPath,
        weave: &Weave,
        version: &Version,
        by: &Owner,
    ) -> Result<(Outcome, Vec<Holding>)> {
        let head = self
            .work
            .contents()
            .committed_version(path, self.work.head()?.commit)?;
        let mut weave = weave.clone();
        let outcome = weave.advance(Step::new(&head, version, by.clone()));
        Ok((outcome, self.holdings(&weave)))
    }

    fn entry_of(&self, path: &RepoPath, found: &OnDisk) -> Result<Entry> {
        let repo = self.work.repo()?;
        Ok(match (&found.content, found.image) {
            (Some(content), _) => {
                let head = self.work.head()?.commit;
                let content = self.work.contents().checked_in(path, content, head)?;
                Some((content.mode, repo.hash(Kind::Blob, &content.bytes)?))
            }
            (None, Image::Gitlink(commit)) => Some((Mode::Gitlink, commit.0)),
            (None, Image::Large { mode, .. }) => Some((mode, repo.hash_large(path)?)),
            (None, _) => None,
        })
    }

    /// The work that a stash entry holds and the disk does not.
    pub fn only_in_stash(&self, stash: Oid, maker: &Owner) -> Result<Vec<(RepoPath, Owner)>> {
        let (repo, parents) = (self.work.repo()?, self.work.repo()?.commit(stash)?.parents);
        // The third parent has the untracked files.
        let untracked = parents.get(2).map(|commit| (None, Oid(*commit)));
        let mut found = Vec::new();
        for (base, commit) in [(parents.first().copied().map(Oid), stash)]
            .into_iter()
            .chain(untracked)
        {
            for path in repo.changed_between(base, Some(commit))? {
                let entry = self
                    .work
                    .read(&path)
                    .and_then(|it| self.entry_of(&path, &it));
                let (Some(entry), Some(FileWork { weave, .. })) =
                    (entry.or_log(), self.work.owners().file(&path).or_log())
                else {
                    found.push((path, maker.clone()));
                    continue;
                };
                let version = self
                    .work
                    .contents()
                    .committed_version(&path, Some(commit))?;
                let (_, stashed) = self.after_write(&path, &weave, &version, maker)?;
                let on_disk = self.holdings(&weave);
                if entry != repo.entry(commit, &path)? {
                    let missing = stashed.into_iter().filter(|it| !it.is_within(&on_disk));
                    found.extend(missing.map(|it| (path.clone(), it.owner)));
                }
            }
        }
        Ok(found)
    }

    /// Those whose uncommitted changes `version` lacks. Content that is not known lacks all.
    pub fn erased_by(&self, path: &RepoPath, version: Option<&Version>) -> Result<Vec<Owner>> {
        let Some(FileWork { weave, .. }) = self.work.owners().file(path).or_log() else {
            let owners = self.owners_by_records(path).into_iter();
            return Ok(owners
                .filter(|it| self.relations.of(it) != Relation::Own)
                .collect());
        };
        let mut erased = self.holdings(&weave);
        if let Some(version) = version {
            let (outcome, left) = self.after_write(path, &weave, version, self.caller)?;
            // Lines that go with the block around them are still their owner's in `left`, so
            // whoever the outcome may mean by the user counts.
            let may_be_meant =
                |it: &Holding| it.owner == Owner::User || it.certainty != Certainty::Sure;
            let went = |it: &Holding| may_be_meant(it) && outcome.removed.contains(&Owner::User);
            erased.retain(|it| went(it) || it.is_lost(&outcome, &left));
        }
        erased.retain(|it| {
            self.relations.of(&it.owner) != Relation::Own && it.certainty != Certainty::Contested
        });
        Ok(erased.into_iter().map(|it| it.owner).collect())
    }
}
