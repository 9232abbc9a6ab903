//! Moves a branch that is not checked out, and so has no index to keep in step.

use std::os::unix::process::CommandExt;

use bstr::ByteSlice;
use gix::actor::Signature;

use super::journal::{Holding, Landing};
use super::refs::RefUpdate;
use super::{Queue, locks, refs};
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Oid};
use crate::process::Deferred;
use crate::text;

impl Queue<'_> {
    /// Moves the ref `name` if it is still at `from`, where `None` is no such ref.
    pub fn move_branch(
        &mut self,
        name: &str,
        (from, to): (Option<Oid>, Oid),
        by: &Signature,
        reason: &str,
    ) -> Result<()> {
        self.release()?;
        self.check_not_checked_out(name)?;
        let (repo, checkout) = (self.repo, self.repo.checkout());
        let landing = Landing::new(from, to, by, reason.as_bytes())?;
        let head = Head {
            branch: Some(name.into()),
            commit: Some(to),
        };
        if refs::left_to_git(repo, &head)? {
            let ((old, new), mut command) = (landing.ids(), git::command(checkout));
            // A kill of onetree's group must not leave git's locks behind.
            command.process_group(0);
            command.args(["update-ref", "--no-deref", "-m", reason, name]);
            return git::output(command.args([new, old].map(|id| id.to_string())), &[]).map(drop);
        }
        // The journal names the lock, so that recovery releases it.
        let holding = Holding::new(&head, false);
        let signals = self.signals.insert(Deferred::begin());
        self.journal.begin(&holding)?;
        let holding = self.holding.insert(holding);
        let lock = holding.ref_file(checkout).with_added_extension("lock");
        locks::take(repo, &self.journal, &lock, signals)?;
        if repo.reference(name.as_bytes())? != from {
            return Err(Error::new(format!("{name} was moved meanwhile")));
        }
        let moved = RefUpdate::of_files(repo, holding, &landing, None).and_then(RefUpdate::commit);
        moved.with_context(|| format!("cannot move {name}"))?;
        self.release()
    }

    /// Moving a branch under a worktree would leave that one's files looking like a revert.
    fn check_not_checked_out(&self, name: &str) -> Result<()> {
        if !self.repo.checkout().common_dir.join("worktrees").exists() {
            return Ok(());
        }
        let list = self.repo.git(["worktree", "list", "--porcelain"])?;
        let line = format!("branch {name}");
        let mut worktrees = list.split_str("\n\n");
        match worktrees.find(|it| it.lines().any(|it| it == line.as_bytes())) {
            Some(found) => Err(Error::new(format!(
                "{name} is checked out in the {}",
                text::plain(found.lines().next().unwrap_or_default())
            ))
            .hint("`git switch --detach` there lets it move again")),
            None => Ok(()),
        }
    }
}
