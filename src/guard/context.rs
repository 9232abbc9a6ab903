//! Finds out what others have at stake. Only what a command reaches is looked up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use once_cell::unsync::OnceCell;

use super::pending::{self, InProgress};
use super::relations::{Relation, Relations};
use super::step::{Paths, Step};
use super::verdict::{Certainty, SimulatedState, Stash};
use crate::changes::Typed;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Checkout, Oid};
use crate::ledger::{CallRecord, Fact};
use crate::limits;
use crate::path::RepoPath;
use crate::session::{Owner, SessionId, State};
use crate::shell::{Git, Script};
use crate::work::Work;
use crate::work::snapshot::{self, Copies, Snapshot};

/// A checkout as one caller finds it.
pub struct GuardContext<'a> {
    pub work: &'a Work,
    pub caller: &'a Owner,
    pub relations: Relations,
    paths: OnceCell<BTreeSet<RepoPath>>,
    stale: OnceCell<BTreeMap<RepoPath, Owner>>,
    operation: OnceCell<Option<InProgress>>,
    stashes: OnceCell<Vec<(Stash, Relation)>>,
}

impl<'a> GuardContext<'a> {
    pub fn new(work: &'a Work, caller: &'a Owner) -> Self {
        GuardContext {
            work,
            caller,
            relations: Relations::new(work.sessions(), caller),
            paths: OnceCell::new(),
            stale: OnceCell::new(),
            operation: OnceCell::new(),
            stashes: OnceCell::new(),
        }
    }

    pub fn checkout(&self) -> &Checkout {
        self.work.checkout()
    }

    pub fn typed<'t>(&'t self, script: &'t Script, cwd: &'t Path) -> Typed<'t> {
        Typed {
            work: self.work,
            owner: self.caller,
            script,
            cwd,
        }
    }

    fn neighbours(&self) -> impl Iterator<Item = &SessionId> {
        let listed = self.relations.listed.iter();
        let neighbours = listed.filter(|(_, it)| matches!(it, Relation::Stranger | Relation::Kin));
        neighbours.filter_map(|(owner, _)| owner.session())
    }

    /// The files in which anybody may have something at stake. This takes a scan.
    pub fn paths(&self) -> &BTreeSet<RepoPath> {
        self.paths.get_or_init(|| {
            // The scan that saves the copies follows, and reports what goes wrong.
            let scan = self
                .work
                .snapshot(Copies::Save)
                .or_log()
                .unwrap_or_default();
            let recorded = self
                .neighbours()
                .flat_map(|id| self.work.owners().paths_of(id));
            // One that has been resolved as HEAD has it is no change to a scan.
            let operation = self.operation().or_log().flatten();
            let conflicts = operation.and_then(|_| self.conflicts().or_log());
            let changed = scan.files.into_keys().chain(scan.staged.into_keys());
            changed
                .chain(recorded)
                .chain(self.stale().keys().cloned())
                .chain(conflicts.into_iter().flatten())
                .collect()
        })
    }

    /// All of [`Self::paths`], as a sweep reaches them.
    pub fn everything(&self) -> Paths {
        self.paths().iter().map(|it| (it.clone(), false)).collect()
    }

    /// Files whose index entry is from before this neighbour's commit.
    fn stale(&self) -> &BTreeMap<RepoPath, Owner> {
        self.stale.get_or_init(|| {
            let commits = self.work.ledger().state().commits.iter().rev();
            let theirs =
                commits.filter(|(_, by, _)| self.neighbours().any(|id| by.session() == Some(id)));
            let behind = |(commit, maker, _): &(Oid, Owner, _)| {
                let (paths, maker) = (self.left_behind_by(*commit).or_log(), maker.clone());
                paths
                    .into_iter()
                    .flatten()
                    .map(move |path| (path, maker.clone()))
            };
            theirs
                .take(limits::STALE_INDEX_COMMITS)
                .flat_map(behind)
                .collect()
        })
    }

    /// The files of a commit, if the index knows nothing of it. git leaves such an index when it
    /// reads it just before a commit lands.
    fn left_behind_by(&self, commit: Oid) -> Result<Vec<RepoPath>> {
        let (repo, head) = (self.work.repo()?, self.work.head()?);
        let Some(parent) = repo.parent(commit)? else {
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

    pub fn operation(&self) -> Result<Option<&InProgress>> {
        Ok(self
            .operation
            .get_or_try_init(|| InProgress::find(self.work))?
            .as_ref())
    }

    /// The files that are in conflict now.
    pub fn conflicts(&self) -> Result<BTreeSet<RepoPath>> {
        let entries = self.work.repo()?.git(["ls-files", "--unmerged", "-z"])?;
        let path = |entry: &[u8]| RepoPath::new(entry.split_once_str("\t")?.1);
        Ok(entries.split_str("\0").filter_map(path).collect())
    }

    pub fn stashes(&self) -> &[(Stash, Relation)] {
        self.stashes
            .get_or_init(|| pending::stashes(self.work, self.caller))
    }

    /// The scanned commands that are open in the foreground, with the checkout as each found it.
    pub fn running(&self) -> impl Iterator<Item = (&CallRecord, Rc<Snapshot>)> {
        let foreground = self.work.open_calls().filter(|call| !call.background);
        foreground.filter_map(|call| Some((call, self.work.baseline_of(call)?)))
    }

    /// Where a folder is in this checkout, unless it is in another.
    pub fn folder(&self, folder: &Path) -> Option<RepoPath> {
        Checkout::discover(folder)
            .filter(|it| it.root == self.checkout().root)?
            .locate(&crate::path::follow(folder))
    }

    /// The state that the script starts in.
    pub fn start(&self) -> Result<SimulatedState> {
        let mut state = SimulatedState::new(self.relations.clone());
        state.operation = self.operation()?.map(|it| (it.kind, it.owner.clone()));
        for fact in self.work.guard_notes().since_commit(self.caller) {
            if let Fact::Staged(paths) = fact {
                state.taken.extend(paths.iter().cloned());
            }
        }
        Ok(state)
    }

    /// Adds to the state what these steps reach.
    pub fn load(&self, state: &mut SimulatedState, steps: &[Step]) -> Result<()> {
        let mut new = BTreeSet::new();
        for step in steps {
            match step {
                Step::Files(paths, _) => {
                    new.extend(paths.keys().filter(|it| !state.files.contains_key(*it)))
                }
                Step::Switch if state.in_the_way_of_switch.is_none() => {
                    state.in_the_way_of_switch = Some(self.at_work()?);
                }
                Step::CommitIndex if state.index_is_whole.is_none() => {
                    state.index_is_whole = Some(self.index_is_whole()?);
                }
                Step::Unstash { which, apply } => self.load_stashes(state, *which, *apply)?,
                _ => {}
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let (repo, operation) = (self.work.repo()?, self.operation()?);
        let staged = Index::read(repo)?.staged(repo, new.iter().copied())?;
        for (path, staged) in new.into_iter().zip(staged) {
            let mut file = (self
                .file_with_stakes(path, staged, self.stale().get(path))
                .or_log())
            .map_or_else(|| self.file_by_records(path, staged), Ok)?;
            file.in_operation = operation.is_some_and(|it| it.paths.contains(path))
                && staged.entry != repo.entry(self.work.head()?.commit, path)?;
            if let Some(owner) = self.unreported_writer(path) {
                file.suspect(&owner);
            }
            // A rebase makes the lines of a commit uncommitted again, and a build that writes what
            // an earlier one did gives the lines their old owner. Both are the caller's doing.
            if self.wrote_last(path)? {
                let in_operation = file.in_operation;
                file.keep_stakes(|it| {
                    let is_bystanders = self.relations.of(&it.owner) == Relation::Bystander;
                    !is_bystanders || !in_operation && it.certainty == Certainty::Sure
                });
            }
            state.files.insert(path.clone(), file);
        }
        Ok(())
    }

    /// Whether the caller's own merge or the like has made the file what it is.
    pub fn is_of_own_operation(&self, path: &RepoPath) -> Result<bool> {
        let is_own = |it: &InProgress| {
            self.relations.of(&it.owner) == Relation::Own && it.paths.contains(path)
        };
        Ok(self.operation()?.is_some_and(is_own) && self.wrote_last(path)?)
    }

    /// Whether the file is as a call of the caller's left it.
    fn wrote_last(&self, path: &RepoPath) -> Result<bool> {
        let log = self.work.live_log_of(path);
        let last = log.writes().next_back().map(|(_, write)| write);
        Ok(
            match last.filter(|it| self.relations.of(&it.by) == Relation::Own) {
                Some(write) => write.after.image == self.work.read(path)?.image,
                None => false,
            },
        )
    }

    fn load_stashes(
        &self,
        state: &mut SimulatedState,
        which: Option<usize>,
        apply: bool,
    ) -> Result<()> {
        for (stash, relation) in self.stashes() {
            // Its maker may have left this worktree for another.
            if state.relations.of(&stash.maker) == Relation::Bystander {
                state
                    .relations
                    .listed
                    .insert(stash.maker.clone(), *relation);
            }
        }
        let all = || self.stashes().iter().map(|(it, _)| it.clone()).collect();
        let stashes = state.stashes.get_or_insert_with(all).iter_mut();
        let reached =
            stashes.take(which.map_or(limits::GUARDED_COMMANDS, |at| at.saturating_add(1)));
        for stash in reached.filter(|it| !apply && it.only_here.is_none()) {
            stash.only_here = Some(self.only_in_stash(stash.id, &stash.maker)?);
        }
        Ok(())
    }

    /// The neighbours that have uncommitted work, or are live and have written. To switch the
    /// checkout is to write, and the session that did must be able to take it back.
    fn at_work(&self) -> Result<Vec<Owner>> {
        let (work, mut found, mut writing) = (self.work, Vec::new(), Vec::new());
        // A command that is still running has not reported what it wrote.
        if self.running().next().is_some() {
            for (path, seen) in &work.snapshot(Copies::Skip)?.files {
                writing.extend(work.writers_by_name(path, seen.image));
            }
        }
        for id in self.neighbours() {
            let owner = Owner::from(id.clone());
            let wrote = |path| {
                work.log_of(path)
                    .writes()
                    .any(|(_, it)| it.by == owner && it.evidence.is_sure())
            };
            let committed = work.ledger().state().commits.iter().any(|it| it.1 == owner);
            let is_at_work = work.sessions().state(id) == State::Live
                && (committed || self.has_switched(id)? || work.ledger().paths().iter().any(wrote));
            let is_writing = writing.iter().any(|call| call.session == *id);
            found.extend((is_at_work || is_writing || self.has_work(id)?).then_some(owner));
        }
        Ok(found)
    }

    /// Whether a session put the checkout on its branch, or runs a command that makes one.
    fn has_switched(&self, id: &SessionId) -> Result<bool> {
        let makes_branch = |git: Git| {
            let creating = "-b= -B= -c|--create= -C|--force-create= --orphan=";
            matches!(git.verb(), "checkout" | "switch")
                && (git.command.options(creating)).has_any("-b -B -c -C --orphan")
                && git
                    .command
                    .folder()
                    .is_some_and(|it| self.folder(it).is_some())
        };
        let calls =
            (self.work.open_calls()).filter(|it| it.session == *id && !self.work.seems_denied(it));
        let mut scripts = calls.filter_map(|call| self.work.script_of(call));
        let (state, branch) = (self.work.ledger().state(), &self.work.head()?.branch);
        Ok(state.switched_from(&id.clone().into(), branch).is_some()
            || scripts.any(|it| {
                it.invocations()
                    .iter()
                    .filter_map(Git::of)
                    .any(makes_branch)
            }))
    }

    /// False if the index lacks most of HEAD's files, although they are on disk and not ignored.
    fn index_is_whole(&self) -> Result<bool> {
        let repo = self.work.repo()?;
        let index = repo.index()?;
        let mut lost = 0;
        for path in snapshot::departed(repo, &index, self.work.head()?.commit)? {
            lost += usize::from(
                index.entry_range(path.as_bstr()).is_none()
                    && self.checkout().absolute(&path).symlink_metadata().is_ok()
                    && !self.work.rules_cover(&path, false)?,
            );
        }
        Ok(lost <= index.entries().len().max(1))
    }

    /// Whether the caller has work in no other files than these.
    pub fn owns_only(&self, paths: &[RepoPath]) -> Result<bool> {
        let others = self
            .caller
            .session()
            .into_iter()
            .flat_map(|id| self.work.owners().paths_of(id));
        for path in others.filter(|path| paths.binary_search(path).is_err()) {
            let file = self.work.owners().file(&path).or_log();
            let shares = file.map(|it| it.weave.summary().shares);
            if shares.is_none_or(|all| all.iter().any(|share| share.owner == *self.caller)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
