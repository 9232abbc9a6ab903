//! HEAD moved. A commit of one owner's work is recognised exactly; any other move is aligned.

use std::cell::LazyCell;

use super::align::align;
use super::change::{Author, ChangeId, Ids};
use super::needs::Needs;
use super::run::{self, Line, Marks, Run, Window};
use super::select::{Choice, OnDoubt, Selection};
use super::step::{Events, Outcome};
use super::version::{Body, Parts};
use super::{Version, Weave};
use crate::session::Owner;

/// What it is worth to find a line of the weave in the new HEAD, where equal lines compete.
///
/// An unchanged line counts double, since missing it leaves a difference that nobody made. The
/// small steps around 100 only break ties: whoever moved HEAD commits their own work, not others'.
mod worth {
    pub const UNCHANGED: u32 = 200;
    /// To find it is to leave the other's removal uncommitted.
    pub const REMOVED_BY_OTHER: u32 = 104;
    pub const ADDED_BY_MOVER: u32 = 102;
    pub const ADDED_BY_OTHER: u32 = 100;
    /// To find it is to say that the mover left their own removal out.
    pub const REMOVED_BY_MOVER: u32 = 98;
    pub const OVERWRITTEN: u32 = 96;
    /// Two of these count for less than any line that is still someone's work.
    pub const TOMBSTONE: u32 = 40;
}

#[derive(Clone, Copy)]
pub(super) struct Mover<'a> {
    /// Owns what the move leaves uncommitted, unless `writer` just made that difference.
    pub by: &'a Author,
    pub writer: &'a Author,
    /// It takes commits back and leaves the disk alone, so later edits of their lines stay on top.
    pub is_undo: bool,
}

impl Weave {
    /// Follows a commit that was made between two different readings of the disk. What it has beyond
    /// the work in the weave was on disk by then, and leaves no difference.
    pub fn commit_unread(&mut self, version: &Version, by: &Owner) -> Outcome {
        let (mut events, author) = (Events::default(), by.clone().into());
        if !self.commit_exactly(version, by, &mut events) {
            let earlier = self.changes.ids_where(|_| true);
            let mover = Mover {
                by: &author,
                writer: &author,
                is_undo: false,
            };
            self.move_head(&Parts::of(version), mover, &mut events);
            let is_new = |id: &ChangeId| !earlier.contains(id);
            self.runs
                .retain(|run| !run.marks.added_by().is_some_and(|id| is_new(&id)));
            for run in &mut self.runs {
                run.marks.remover.take_if(|id| is_new(id));
            }
            if self.body.by.iter().any(is_new) {
                self.body.follow_head();
            }
            if self.executable.by.iter().any(is_new) {
                self.executable.follow_head();
            }
        }
        self.settle(&author, self.is_clean(), events)
    }

    /// Follows HEAD if it is now the disk as it was, or what one owner's commit would be.
    pub(super) fn commit_exactly(
        &mut self,
        version: &Version,
        by: &Owner,
        events: &mut Events,
    ) -> bool {
        let head = Parts::of(version);
        let is_disk = head.body == self.body.disk
            && (head.body == Body::Absent || head.executable == self.executable.disk)
            && (head.body != Body::Text || run::spell(&self.runs, Marks::on_disk, &head.text));
        let all: Ids = self.live_changes().collect();
        let mut owners = self.changes.owners(all.iter().copied());
        owners.sort_by_key(|owner| owner != by);
        let mut tries = owners
            .iter()
            .flat_map(|it| [(it, OnDoubt::Leave), (it, OnDoubt::Take)]);
        let needs = LazyCell::new(|| self.needs());
        let part = |(owner, doubt)| {
            let selection = Selection::of(owner, doubt);
            let (ids, choice) = self.plan_commit(&selection, &needs, version).ok()?;
            matches!(choice, Choice::Part(part) if part == *version).then_some(ids)
        };
        let Some(ids) = is_disk.then_some(all).or_else(|| tries.find_map(part)) else {
            return false;
        };

        events.committed.extend(self.with_effect(&ids));
        self.return_extended(|id| ids.contains(&id));
        self.runs.retain_mut(|run| {
            let is_committed = |id: ChangeId| ids.contains(&id);
            if run.marks.added_by().is_some_and(is_committed) {
                run.marks.adder = None;
            }
            !run.marks.removed_by().is_some_and(is_committed)
        });
        if head.body != Body::Text {
            self.runs.retain(|run| run.marks.is_lost());
        }
        // All that can differ now is a comma or a final newline, which the remaining lines need.
        let heir = self.runs.iter().flat_map(|run| run.marks.changes()).max();
        let heir = heir.map_or(by.clone().into(), |id| self.changes.author(id).clone());
        let mover = Mover {
            by: &heir,
            writer: &heir,
            is_undo: false,
        };
        self.move_head(&head, mover, &mut Events::default());
        true
    }

    /// These changes, without lines that were only added and deleted again among them.
    fn with_effect(&self, ids: &Ids) -> Ids {
        let applied = |id| ids.contains(&id);
        let marks = || self.runs.iter().map(|run| run.marks);
        let differing = marks().filter(|it| it.is_in(applied) != it.in_head());
        let whole = self.body.by.iter().chain(&self.executable.by).copied();
        let showing = differing.flat_map(|it| it.changes()).chain(whole);
        let under = marks().filter_map(|it| it.removed_by().zip(it.added_by()));
        &Needs(under.collect()).needed(showing.filter(|&id| applied(id)).collect()) & ids
    }

    pub(super) fn move_head(&mut self, head: &Parts<'_>, mover: Mover, events: &mut Events) {
        if !run::spell(&self.runs, Marks::in_head, &head.text) {
            self.move_lines(&head.text, mover, events);
        }
        let mut uncommitted = || self.changes.add_oldest(mover.by);
        self.body
            .move_head(head.body, &mut events.committed, &mut uncommitted);
        self.executable
            .move_head(head.executable, &mut events.committed, uncommitted);
        if self.body.disk == Body::Absent {
            self.executable.follow_head();
        }
    }

    fn move_lines(&mut self, text: &[u8], mover: Mover, events: &mut Events) {
        let Mover {
            by,
            writer,
            is_undo,
        } = mover;
        let Window {
            runs: window,
            lines: target,
            ..
        } = run::window(&mut self.runs, Marks::in_head, text);
        let lines = run::lines(&self.runs[window.clone()]);
        let is_movers = |id| self.changes.is_by(id, by);
        let found = align(&lines, Marks::in_head, &target, |marks| {
            match (marks.adder, marks.remover) {
                // An undo commits nobody's work, so it only has to keep blocks whole.
                _ if is_undo => worth::UNCHANGED * u32::from(marks.in_head()),
                _ if marks.is_lost() => worth::TOMBSTONE,
                (None, None) => worth::UNCHANGED,
                (None, Some(id)) if is_movers(id) => worth::REMOVED_BY_MOVER,
                (None, Some(_)) => worth::REMOVED_BY_OTHER,
                (Some(id), None) if is_movers(id) => worth::ADDED_BY_MOVER,
                (Some(_), None) => worth::ADDED_BY_OTHER,
                (Some(_), Some(_)) => worth::OVERWRITTEN,
            }
        });

        let (mut after, mut next) = (Vec::with_capacity(lines.len()), 0);
        let (mut landed, mut uncommitted) = (Ids::new(), None);
        let mut gone = Vec::new();
        for at in 0..=lines.len() {
            let may_leave = |it: &Line| it.marks.is_kept() || is_undo && it.marks.in_head();
            let leaves_head = lines.get(at).is_some_and(may_leave) && found[at].is_none();
            let here = found.get(at).copied().unwrap_or(Some(target.len()));
            // Lines that only the new HEAD has go before those that it lacks.
            let upcoming = || {
                found[at..]
                    .iter()
                    .flatten()
                    .next()
                    .copied()
                    .unwrap_or(target.len())
            };
            let until = here.or_else(|| (leaves_head && uncommitted.is_none()).then(upcoming));
            let arrived = &target[next..until.unwrap_or(next)];
            // HEAD rewrote lines that someone had taken off the disk: that one's change goes on.
            let heir = gone
                .last()
                .copied()
                .filter(|_| !arrived.is_empty() && !leaves_head);
            if until.is_some() {
                events
                    .committed
                    .extend(gone.drain(..).filter(|id| Some(*id) != heir));
            }
            for &text in arrived {
                let remover = heir.or_else(|| {
                    Some(*uncommitted.get_or_insert_with(|| self.changes.add_oldest(by)))
                });
                after.push(Line {
                    text,
                    marks: Marks {
                        remover,
                        ..Marks::KEPT
                    },
                });
            }
            next = until.unwrap_or(next);
            let Some(&Line { text, mut marks }) = lines.get(at) else {
                break;
            };
            let just_taken = marks.lost.is_some() && marks.lost_in == 0;
            let author = if just_taken { writer } else { by };
            if here.is_some() {
                (next, uncommitted) = (next + 1, None);
                landed.extend(marks.adder.take());
                if marks.is_lost() {
                    (marks.remover, marks.lost) = (Some(self.changes.add(author)), None);
                }
            } else if leaves_head {
                let id = *uncommitted.get_or_insert_with(|| self.changes.add_oldest(author));
                marks = Marks {
                    remover: marks.remover,
                    ..Marks::added(id)
                };
            } else if marks.in_head() {
                gone.extend(marks.remover);
                continue;
            }
            after.push(Line { text, marks });
        }
        let runs = run::runs(&after);
        self.runs.splice(window, runs);
        self.drop_superseded(landed.clone());
        events.committed.extend(landed);
    }

    /// A line that came to the disk and to HEAD at once may have been put on opposite sides of
    /// another's deleted lines. Then the changes since `earlier` add it and remove it, for nothing.
    pub(super) fn match_arrivals(&mut self, earlier: &Ids) {
        let is_new = |id: ChangeId| !earlier.contains(&id);
        let together = |a: &Run, b: &Run| !a.marks.is_kept() && !b.marks.is_kept();
        for hunk in self.runs.chunk_by_mut(together) {
            if !hunk
                .iter()
                .any(|run| run.marks.added_by().is_some_and(is_new))
            {
                continue;
            }
            let before = hunk.iter().filter(|run| run.marks.is_in(|id| !is_new(id)));
            let before = bstr::concat(before.map(|run| &run.text));
            if !run::spell(hunk, Marks::on_disk, &before) {
                continue;
            }
            for Run { text, marks } in hunk {
                if marks.added_by().is_some_and(is_new) {
                    text.clear();
                }
                marks.remover.take_if(|id| is_new(*id));
            }
        }
        self.runs.retain(|run| !run.text.is_empty());
    }

    /// Once all of a rewrite is committed, the lines under it are nobody's work.
    fn drop_superseded(&mut self, mut landed: Ids) {
        while !landed.is_empty() {
            for id in self.runs.iter().filter_map(|run| run.marks.added_by()) {
                landed.remove(&id);
            }
            let mut under = Ids::new();
            for run in &mut self.runs {
                if run.marks.is_overwritten()
                    && run.marks.remover.is_some_and(|id| landed.contains(&id))
                {
                    under.extend(run.marks.adder);
                    run.marks.remover = None;
                    run.marks.lose(run::Lost::Line);
                }
            }
            landed = under;
        }
    }
}
