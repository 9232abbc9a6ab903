//! Files that were read while another session's call was writing them.
//!
//! `cmd > file` empties the file first. Read at that moment, it looks as if the user had removed
//! everyone's lines, and a commit would go ahead without the caller's.

use std::time::{Duration, Instant};

use super::{FileWork, Work};
use crate::error::Result;
use crate::ledger::{CallRecord, Record};
use crate::limits;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::Script;

impl Work {
    /// The files that `choose` names, all under one HEAD, and read again for a short while as long
    /// as one of them is caught in the middle of another session's write.
    pub(super) fn files_at_rest(
        &mut self,
        reader: &Owner,
        choose: impl Fn(&mut Self) -> Result<Vec<RepoPath>>,
    ) -> Result<Vec<FileWork>> {
        let start = Instant::now();
        loop {
            self.refresh()?;
            let (mut files, mut unexplained) = (Vec::new(), Vec::new());
            for path in choose(self)? {
                let (file, log) = (self.file(&path)?, self.log_of(&path));
                if log
                    .last(None)
                    .is_some_and(|last| last.side.image != file.found.image)
                {
                    unexplained.push((path, log.writes().count()));
                }
                files.push(file);
            }
            if unexplained.is_empty() || start.elapsed() > limits::WRITE_WAIT {
                return Ok(files);
            }
            // A call is in the ledger before it writes.
            self.ledger.refresh()?;
            let recorded =
                |(path, writes): &(RepoPath, usize)| self.log_of(path).writes().count() != *writes;
            let mut others = self
                .open_calls()
                .filter(|call| reader.session() != Some(&call.session));
            if !unexplained.iter().any(recorded)
                && !others
                    .any(|call| self.names_any(call, unexplained.iter().map(|(path, _)| path)))
            {
                return Ok(files);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Waits a short while for other sessions' calls that are writing `path`, and catches up.
    pub fn await_writers(&mut self, caller: &Owner, path: &RepoPath) -> Result<()> {
        let start = Instant::now();
        loop {
            self.refresh()?;
            let mut others = self
                .open_calls()
                .filter(|call| caller.session() != Some(&call.session));
            if start.elapsed() > limits::WRITE_WAIT
                || !others.any(|call| self.names_any(call, [path].into_iter()))
            {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Appends the start of onetree's own replacement of files, at a moment when no command that
    /// names one of them has just begun. With [`Self::await_replacements`], whichever of the two
    /// is in the ledger first goes first, so the command does not open a file that is being replaced.
    pub(super) fn begin_replacing(&mut self, call: &CallRecord) -> Result<()> {
        let start = Instant::now();
        loop {
            let is_free = |work: &Self| {
                let fresh = work.open_calls().filter(|other| {
                    other.session != call.session && work.now.since(other.ready) < limits::EDIT_WAIT
                });
                let mut commands = fresh.filter(|other| other.command.is_some());
                start.elapsed() > limits::EDIT_WAIT
                    || !commands
                        .any(|other| work.names_any(other, call.declared.iter().map(|it| &it.path)))
            };
            let held = self.ledger.hold()?;
            if is_free(self) {
                return self
                    .ledger
                    .append_held(held, &[Record::Began(call.clone())]);
            }
            drop(held);
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Holds a command that has begun until the earlier replacements of files that it names are over.
    pub fn await_replacements(&mut self, command: &CallRecord) -> Result<()> {
        let start = Instant::now();
        loop {
            let earlier = self
                .ledger
                .state()
                .calls
                .iter()
                .take_while(|call| call.key != command.key);
            let replacing = earlier.filter(|call| {
                call.process.is_some()
                    && call.session != command.session
                    && !call.declared.is_empty()
                    && self.is_open(call)
            });
            let replaced = replacing
                .flat_map(|call| &call.declared)
                .filter(|it| it.expected.is_some());
            let paths: Vec<_> = replaced.map(|it| &it.path).collect();
            if paths.is_empty()
                || start.elapsed() > limits::EDIT_WAIT
                || !self.names_any(command, paths.into_iter())
            {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
            self.refresh()?;
        }
    }

    fn names_any<'p>(
        &self,
        call: &CallRecord,
        mut paths: impl Iterator<Item = &'p RepoPath>,
    ) -> bool {
        let effects = self
            .command_of(call)
            .map(|(text, cwd)| Script::parse(text, &cwd).effects());
        let effects = effects.unwrap_or_default();
        paths.any(|path| {
            call.declared.iter().any(|declared| declared.path == *path)
                || effects.names(&self.checkout.absolute(path)).is_some()
        })
    }
}
