//! The scanned commands that may have changed a file, and have yet to report.

use super::Work;
use super::snapshot::Snapshot;
use crate::debug::OrLog;
use crate::ledger::{Baseline, CallRecord, Image, Watch};
use crate::limits;
use crate::path::RepoPath;
use crate::shell::Tool;
use crate::time::Timestamp;

impl Work {
    /// Those that write `path` by name, and began before it was `modified`.
    pub fn running_writers(&self, path: &RepoPath, modified: Timestamp) -> Vec<&CallRecord> {
        let writes =
            |call: &&CallRecord| was_scanned_at(call, modified) && self.writes_by_name(call, path);
        self.open_calls().filter(writes).collect()
    }

    /// Those too that run a program which may write any file, but none that seems never to have run.
    pub fn possible_writers(
        &self,
        path: &RepoPath,
        image: Image,
        modified: Timestamp,
    ) -> Vec<&CallRecord> {
        let began_before = |call: &CallRecord| match image {
            // A deletion has no time.
            Image::Absent => self.may_have_begun_without(call, path, image),
            _ => was_scanned_at(call, modified),
        };
        let may_write = |call: &&CallRecord| {
            began_before(call)
                && (self.effects_of(call).runs_others || self.writes_by_name(call, path))
                && !self.seems_denied(call)
        };
        self.open_calls().filter(may_write).collect()
    }

    /// Whether the call is scanned, and the file may have been other than `now` when it began.
    pub fn may_have_begun_without(&self, call: &CallRecord, path: &RepoPath, now: Image) -> bool {
        let Watch::Scan(Baseline { snapshot: id, .. }) = call.watch else {
            return false;
        };
        let mut baselines = self.baselines.borrow_mut();
        let baseline = baselines
            .entry(id)
            .or_insert_with(|| Snapshot::load(self.images(), id).or_log());
        (baseline.as_ref()).is_none_or(|it| it.image(path) != Some(now))
    }

    fn writes_by_name(&self, call: &CallRecord, path: &RepoPath) -> bool {
        let tool = self.effects_of(call).tool(&self.checkout().absolute(path));
        tool.is_some_and(|it| it != Tool::Remover)
    }

    /// A denied hook call gets no `after`, and its session goes on to other calls.
    fn seems_denied(&self, call: &CallRecord) -> bool {
        let is_later = |other: &CallRecord| {
            other.session == call.session && other.opened > call.opened && other.finished.is_some()
        };
        call.process.is_none()
            && !call.background
            && self.ledger().state().calls.iter().any(is_later)
    }
}

fn was_scanned_at(call: &CallRecord, modified: Timestamp) -> bool {
    matches!(call.watch, Watch::Scan(_))
        && call.began.on_system_clock().since(modified) <= limits::FILE_CLOCK_LAG
}
