//! Moves the branch and the index together, one onetree at a time, and survives `kill -9`.
//!
//! Under git's own locks, the new index is written aside and the move is noted in a journal. Renaming
//! the index into place is the point of no return: before it, recovery only unlocks; after it,
//! recovery also moves the branch. The index goes first because a plain `git commit` that saw the
//! new branch with the old index would commit a revert. Like git by default, nothing is synced, so
//! this does not cover a power cut.

mod journal;
mod locks;
mod refs;
mod side;

use std::fs;

use bstr::BString;
use gix::actor::Signature;

use self::journal::{Holding, Journal, Landing};
use self::refs::RefUpdate;
use super::index::Index;
use super::staged::{self, Displaced, IsDraft};
use super::{Checkout, Edit, Head, Oid, Repo};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::process::Deferred;

/// One move of the current branch, or of a detached HEAD.
pub struct Move<'a> {
    pub from: &'a Head,
    pub to: Oid,
    /// How the new commit's files differ from the old one's.
    pub edits: &'a [Edit],
    /// Who and why, for the reflogs.
    pub by: &'a Signature,
    pub reason: BString,
    pub is_draft: IsDraft<'a>,
}

/// The front of the queue. Dropping it lets go of every lock.
pub struct Queue<'a> {
    repo: &'a Repo,
    journal: Journal,
    holding: Option<Holding>,
    /// Present while locks are held, so that Ctrl-C leaves none behind.
    signals: Option<Deferred>,
}

impl<'a> Queue<'a> {
    /// Waits for earlier commits, and finishes one that was killed.
    pub fn enter(repo: &'a Repo) -> Result<Self> {
        Self::with(repo, Journal::wait(repo)?)
    }

    /// Whether somebody is at the front, and so may be about to move HEAD.
    pub fn is_busy(checkout: &Checkout) -> bool {
        Journal::is_locked(checkout)
    }

    fn with(repo: &'a Repo, journal: Journal) -> Result<Self> {
        let mut queue = Self {
            repo,
            journal,
            holding: None,
            signals: None,
        };
        queue.finish_interrupted()?;
        Ok(queue)
    }

    /// Cleans up after a killed commit. Costs one `stat` when there is none, and never waits for a
    /// living one.
    pub fn recover(checkout: &Checkout) -> Result<()> {
        let Some(journal) = Journal::abandoned(checkout) else {
            return Ok(());
        };
        Queue::with(&Repo::open(checkout)?, journal).map(drop)
    }

    /// Takes git's locks, waiting for a plain git that has them, and says whether HEAD is still
    /// `head`. If it is not, the locks stay, so that the next attempt cannot be overtaken.
    pub fn hold(&mut self, head: &Head) -> Result<bool> {
        if self
            .holding
            .as_ref()
            .is_none_or(|holding| holding.branch != head.branch)
        {
            self.release()?;
            let holding = Holding::new(head, refs::left_to_git(self.repo, head)?);
            let signals = self.signals.insert(Deferred::begin());
            self.journal.begin(&holding)?;
            for lock in self.holding.insert(holding).locks(self.repo.checkout()) {
                locks::take(self.repo, &self.journal, &lock, signals)?;
            }
        }
        Ok(self.repo.checkout().head()? == *head)
    }

    /// Makes the move, after [`hold`](Self::hold) said yes. A failure changes nothing.
    pub fn land(&mut self, step: &Move<'_>) -> Result<Vec<Displaced>> {
        let holding = self
            .holding
            .clone()
            .ok_or_else(|| Error::new("git's locks are not held"))?;
        let (repo, checkout) = (self.repo, self.repo.checkout());
        let (new_index, index_path) = (holding.new_index(checkout), checkout.git_dir.join("index"));
        let index = Index::read(repo)?;
        let (edits, displaced) =
            staged::carry(repo, &index, step.from.commit, step.edits, step.is_draft)?;
        index.write_edited(repo, &edits, &new_index)?;
        let landing = Landing::new(step.from.commit, step.to, step.by, &step.reason)?;
        let update = RefUpdate::prepare(repo, &holding, &landing)?;
        self.journal.add(&landing)?;
        fs::rename(&new_index, &index_path).context("cannot replace git's index")?;
        if let Err(error) = update.commit() {
            self.journal.begin(&holding)?;
            index.copy_to(&new_index)?;
            let restored = match new_index.exists() {
                true => fs::rename(&new_index, &index_path),
                false => fs::remove_file(&index_path),
            };
            restored.context("cannot put git's index back")?;
            return Err(error);
        }
        self.release()?;
        Ok(displaced)
    }

    fn finish_interrupted(&mut self) -> Result<()> {
        let Some((holding, landing)) = self.journal.read()? else {
            return Ok(());
        };
        let checkout = self.repo.checkout();
        // If someone has removed a lock by hand, git may have done anything since. The branch then
        // stays, and the work is still on disk.
        let past_return = !holding.new_index(checkout).exists()
            && holding
                .locks(checkout)
                .iter()
                .all(|lock| locks::is_ours(&self.journal, lock));
        let finished = match landing.filter(|_| past_return) {
            Some(landing) => refs::finish(self.repo, &holding, &landing),
            None => Ok(()),
        };
        self.holding = Some(holding);
        self.release()?;
        finished.context("cannot finish an interrupted commit; its files are staged")
    }

    /// Locks go first and the journal last, so that a kill between any two steps is recovered too.
    fn release(&mut self) -> Result<()> {
        let Some(holding) = self.holding.take() else {
            return Ok(());
        };
        let checkout = self.repo.checkout();
        for lock in holding.locks(checkout).iter().rev() {
            locks::release(&self.journal, lock)?;
        }
        let new_index = holding.new_index(checkout);
        for leftover in [
            new_index.with_extension("lock"),
            new_index,
            holding.new_ref(checkout),
        ] {
            // Usually they have been renamed into place.
            crate::files::if_present(fs::remove_file(leftover)).or_log();
        }
        self.journal.clear()?;
        self.signals = None;
        Ok(())
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // What cannot be released now stays in the journal, for the next call.
        self.release().or_log();
    }
}
