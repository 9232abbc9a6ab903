//! The scanned commands that may have changed a file, and have yet to report.

use std::rc::Rc;

use super::Work;
use super::snapshot::Snapshot;
use crate::debug::OrLog;
use crate::ledger::{Baseline, CallRecord, FileState, Image, Watch};
use crate::path::RepoPath;
use crate::shell::Tool;

impl Work {
    /// Those that write the file by name, and may have made it what it is `now`.
    pub fn writers_by_name(&self, path: &RepoPath, now: Image) -> Vec<&CallRecord> {
        let writes = |call: &&CallRecord| {
            self.writes_by_name(call, path) && self.may_have_begun_without(call, path, now)
        };
        self.open_calls().filter(writes).collect()
    }

    /// The same, with those that run a program which may write anything.
    pub fn possible_writers(&self, path: &RepoPath, now: Image) -> Vec<&CallRecord> {
        let may_write = |call: &&CallRecord| {
            (self.effects_of(call).runs_others || self.writes_by_name(call, path))
                && !self.seems_denied(call)
                && self.may_have_begun_without(call, path, now)
        };
        self.open_calls().filter(may_write).collect()
    }

    /// Whether the call is scanned, and the file may have been other than `now` when it began.
    pub fn may_have_begun_without(&self, call: &CallRecord, path: &RepoPath, now: Image) -> bool {
        matches!(call.watch, Watch::Scan(_))
            && self
                .state_at_start(call, path)
                .is_none_or(|it| it.image != now)
    }

    /// The file as a scanned call first saw it.
    pub fn state_at_start(&self, call: &CallRecord, path: &RepoPath) -> Option<FileState> {
        self.baseline_of(call)?.state(path)
    }

    /// The checkout as a scanned call first saw it.
    pub fn baseline_of(&self, call: &CallRecord) -> Option<Rc<Snapshot>> {
        let Watch::Scan(Baseline { snapshot: id, .. }) = call.watch else {
            return None;
        };
        let load = || Snapshot::load(self.images(), id).or_log().map(Rc::new);
        let mut baselines = self.baselines.borrow_mut();
        baselines.entry(id).or_insert_with(load).clone()
    }

    fn writes_by_name(&self, call: &CallRecord, path: &RepoPath) -> bool {
        let tool = self.effects_of(call).tool(&self.checkout().absolute(path));
        tool.is_some_and(|it| it != Tool::Remover)
    }

    /// A denied hook call gets no `after`, and its session goes on to other commands.
    pub fn seems_denied(&self, call: &CallRecord) -> bool {
        let is_later = |other: &CallRecord| {
            other.session == call.session
                && other.opened > call.opened
                && other.command.is_some()
                && other.finished.is_some()
        };
        call.process.is_none()
            && !call.background
            && self.ledger().state().calls.iter().any(is_later)
    }
}
