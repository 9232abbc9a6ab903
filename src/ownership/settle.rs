//! The end of a step: cancels what no longer differs, says what happened, and bounds what is kept.

use std::collections::BTreeSet;

use super::Weave;
use super::change::{Author, ChangeId, Ids};
use super::kind::Kind;
use super::run::{self, Lost, Marks, Run};
use super::step::{Events, Outcome, Successor};
use super::version::Body;
use crate::limits;
use crate::session::Owner;

impl Weave {
    /// `as_head` says that the lines on disk are HEAD's.
    pub(super) fn settle(&mut self, by: &Author, as_head: bool, mut events: Events) -> Outcome {
        self.pass_removals(&events.successors);
        self.cancel(as_head, &mut events);
        self.pass_creation();
        let outcome = self.outcome(by, &events);
        if self.has_tombstones() {
            events.taken.extend(&events.rewritten | &events.deleted);
            self.bound_tombstones(by, as_head, &events.taken);
        }
        self.pack();
        outcome
    }

    /// A change that replaced a line must not be left deleting it when another takes its new one.
    fn pass_removals(&mut self, successors: &[Successor]) {
        if successors.is_empty() {
            return;
        }
        let adding: Ids = self
            .runs
            .iter()
            .filter_map(|run| run.marks.added_by())
            .collect();
        let successors = successors
            .iter()
            .filter(|it| it.from != it.to && !adding.contains(&it.from));
        let successors: foldhash::HashMap<_, _> = successors.map(|it| (it.from, it.to)).collect();
        let with_tombstones: Ids = self.tombstone_changes().collect();
        for Run { marks, .. } in &mut self.runs {
            if let Some((&from, &to)) = marks
                .removed_by()
                .and_then(|id| successors.get_key_value(&id))
                && marks.adder < Some(to)
            {
                marks.remover = Some(to);
                if with_tombstones.contains(&from) {
                    marks.lose(Lost::Removal(from));
                }
            }
        }
    }

    /// Where removals and additions add up to HEAD's text, there is no work, unless one owner
    /// undid another's: each can still commit its own.
    fn cancel(&mut self, as_head: bool, events: &mut Events) {
        if self.kind == Kind::Lock && !as_head && self.has_several_owners() {
            return;
        }
        let together = |a: &Run, b: &Run| as_head || !a.marks.is_kept() && !b.marks.is_kept();
        for hunk in self
            .runs
            .chunk_by_mut(together)
            .filter(|it| as_head || !it[0].marks.is_kept())
        {
            let head = || {
                bstr::concat(
                    hunk.iter()
                        .filter(|it| it.marks.in_head())
                        .map(|it| &it.text),
                )
            };
            let ids = || hunk.iter().flat_map(|it| it.marks.changes());
            let cancels = as_head
                || ids()
                    .zip(ids().skip(1))
                    .all(|(a, b)| self.changes.same_owner(a, b))
                    && run::length(hunk, Marks::in_head) == run::length(hunk, Marks::on_disk)
                    && run::spell(hunk, Marks::on_disk, &head());
            if !cancels {
                continue;
            }
            for Run { text, marks } in hunk {
                if marks.is_overwritten() {
                    events
                        .taken
                        .extend(marks.adder.filter(|id| !events.rewritten.contains(id)));
                    marks.remover = None;
                    marks.lose(Lost::Line);
                } else if marks.removed_by().is_some() {
                    text.clear();
                } else if marks.added_by().is_some() {
                    *marks = Marks::KEPT;
                }
            }
        }
        self.runs.retain(|run| !run.text.is_empty());
    }

    /// A new file in which its maker has no line is the first writer's.
    fn pass_creation(&mut self) {
        let (Body::Text, &[creation, ..]) = (self.body.disk, &self.body.by[..]) else {
            return;
        };
        let adding = || self.runs.iter().filter_map(|run| run.marks.added_by());
        if let Some(first) = adding().min()
            && !adding().any(|id| self.changes.same_owner(id, creation))
        {
            self.body.by = vec![self.changes.add_oldest(&self.changes.author(first).clone())];
        }
    }

    fn outcome(&self, by: &Author, events: &Events) -> Outcome {
        let tombstones: Ids = self.tombstone_changes().collect();
        let overwritten = self.runs.iter().filter(|run| run.marks.is_overwritten());
        let overwritten: Ids = overwritten.filter_map(|run| run.marks.adder).collect();
        let is_others = |id: &&ChangeId| !self.changes.author(**id).is_same_owner(by);
        let rewritten = || events.rewritten.iter().filter(is_others);
        // A line that became a similar line of HEAD was touched up and committed, if the user did
        // it or its owner made the commit. Any other command that does so is more likely a reset.
        let is_committers =
            |id| (events.committer.as_ref()).is_some_and(|it| self.changes.owner(id) == Some(it));
        let reset = rewritten().filter(|id| {
            tombstones.contains(id) && by.owner() != Some(&Owner::User) && !is_committers(**id)
        });
        let taken = events.taken.iter().filter(|id| tombstones.contains(id));
        let lost = self.changes.owners(taken.chain(reset).copied());
        let gone = events.deleted.difference(&events.committed);
        let mut deleted = self.changes.owners(gone.clone().filter(is_others).copied());
        deleted.retain(|owner| !lost.contains(owner));
        let mut removed = self.changes.owners(gone.chain(&events.dropped).copied());
        removed.extend(lost);
        removed.sort();
        removed.dedup();
        Outcome {
            removed,
            deleted,
            rewritten: self
                .changes
                .owners(rewritten().filter(|id| overwritten.contains(id)).copied()),
            committed: self.changes.owners(events.committed.iter().copied()),
        }
    }

    fn bound_tombstones(&mut self, by: &Author, as_head: bool, taken: &Ids) {
        // What an author takes from its own work is gone, unless that looks like a stash.
        let stashed = as_head && (self.body.by.is_empty() || self.body.disk == Body::Absent);
        let is_kept = |&id: &ChangeId| stashed || !self.changes.is_by(id, by);
        let kept: Ids = taken.iter().copied().filter(is_kept).collect();
        self.drop_tombstones(|id, lost_in| lost_in == 0 && !kept.contains(&id));

        let now = 1 + self.tombstone_steps().max().unwrap_or(0);
        for Run { marks, .. } in &mut self.runs {
            if marks.lost.is_some() && marks.lost_in == 0 {
                marks.lost_in = now;
            }
        }
        self.body.date_tombstones(now);
        self.executable.date_tombstones(now);
        let steps = BTreeSet::from_iter(self.tombstone_steps());
        if let Some(too_old) = steps.into_iter().nth_back(limits::TOMBSTONE_STEPS) {
            self.drop_tombstones(|_, lost_in| lost_in <= too_old);
        }
    }

    fn tombstone_steps(&self) -> impl Iterator<Item = u64> {
        let lines = self
            .runs
            .iter()
            .filter_map(|run| run.marks.lost.map(|_| run.marks.lost_in));
        lines
            .chain(self.body.tombstone_steps())
            .chain(self.executable.tombstone_steps())
    }

    /// `spent` is asked with a tombstone's change and the step that took it.
    pub(super) fn drop_tombstones(&mut self, spent: impl Fn(ChangeId, u64) -> bool) {
        self.runs.retain_mut(|Run { marks, .. }| {
            !marks
                .tombstone_of()
                .is_some_and(|id| spent(id, marks.lost_in))
                || marks.lost.take() != Some(Lost::Line)
        });
        self.body.drop_tombstones(&spent);
        self.executable.drop_tombstones(&spent);
    }

    pub(super) fn has_several_owners(&self) -> bool {
        let mut changes = self.live_changes();
        changes
            .next()
            .is_some_and(|first| changes.any(|id| !self.changes.same_owner(id, first)))
    }

    /// Joins equal neighbours, and forgets the changes that no mark names.
    pub(super) fn pack(&mut self) {
        if !self.has_several_owners() {
            self.runs.retain(|run| !run.marks.is_overwritten());
        }
        for run in self.runs.iter_mut().filter(|run| run.marks.lost.is_none()) {
            run.marks.lost_in = 0;
        }
        self.runs.dedup_by(|run, before| {
            let joins = run.marks == before.marks;
            if joins {
                before.text.extend_from_slice(&run.text);
            }
            joins
        });
        let under_tombstones = self
            .runs
            .iter()
            .filter_map(|run| run.marks.remover.filter(|_| run.marks.is_lost()));
        let mut used = Vec::from_iter(
            self.live_changes()
                .chain(self.tombstone_changes())
                .chain(under_tombstones),
        );
        used.sort_unstable();
        used.dedup();
        self.changes.retain(&used);
    }
}
