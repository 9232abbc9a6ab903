//! Merges removed work into the file as it is now.
//!
//! The weave from before the removal is taken through the removal and on to the present, which
//! leaves the work as tombstones in the right places. Unlike in git's merge, lines that were added
//! side by side do not conflict. Nothing that was written since is ever dropped.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::change::{Author, Ids};
use super::kind::Kind;
use super::needs::reach;
use super::render::mend_json;
use super::run::{self, Lost, Marks, Run};
use super::step::Step;
use super::version::Body;
use super::{Version, Weave, token};
use crate::git::Mode;
use crate::session::Owner;

/// The number of the first step that takes work from a weave with no tombstones.
const REMOVAL: u64 = 1;

/// The authors of the two simulated steps, so that neither is taken for an owner's own edit.
const REMOVER: Author = Author::Outsider(0);
const LATER_WRITER: Author = Author::Outsider(1);

/// The file at the moments that a restore is worked out from.
#[derive(Clone, Copy)]
pub struct Moments<'a> {
    /// HEAD and the disk as the weave has them, just before the removal.
    pub head: &'a Version,
    pub before: &'a Version,
    pub after: &'a Version,
    pub now: &'a Version,
    /// Whether `now` is as in the present HEAD, so that replacing it whole loses nothing.
    pub now_is_committed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restored {
    pub version: Version,
    /// False where newer work is in the way of some of the old.
    pub complete: bool,
}

impl Weave {
    /// `now` with what the removal took of these owners' work, and with what that is built on.
    pub fn restore(&self, owners: &[Owner], moments: Moments<'_>) -> Restored {
        let Moments {
            head,
            before,
            after,
            now,
            now_is_committed,
        } = moments;
        let is_wanted = |id: &_| owners.contains(self.changes.owner(*id).unwrap_or(&Owner::User));
        let needs = self.needs();
        let needs = needs
            .iter()
            .filter(|it| !it.is_ambiguity)
            .map(|it| (it.of, it.on));
        let wanted = reach(self.live_changes().filter(is_wanted).collect(), needs);
        let done = |version: &Version, complete| Restored {
            version: version.clone(),
            complete,
        };
        if wanted.is_empty() || now == before {
            return done(now, true);
        }
        let still_gone = *now == Version::Absent && *after == Version::Absent;
        let lines = |version: &'_ Version| match version {
            Version::Absent if self.body.head == Body::Text => Some(head.clone()),
            Version::Opaque { .. } => None,
            version => Some(version.clone()),
        };
        if self.body.disk != Body::Text {
            // A deletion is redone only to the content that was deleted.
            let is_free =
                still_gone || now == head || now_is_committed && *before != Version::Absent;
            return if is_free {
                done(before, true)
            } else {
                done(now, false)
            };
        }
        let deleted_since = *now == Version::Absent && !still_gone;
        match (
            lines(after)
                .filter(|_| after != head)
                .or(Some(head.clone())),
            lines(now),
        ) {
            (Some(after), Some(base)) if !deleted_since => {
                match self.merge(&wanted, head, &after, &base) {
                    Some(restored) => restored,
                    None => done(now, false),
                }
            }
            (_, None) if now == head => done(before, true),
            _ => done(now, false),
        }
    }

    fn merge(
        &self,
        wanted: &Ids,
        head: &Version,
        after: &Version,
        now: &Version,
    ) -> Option<Restored> {
        let mut weave = self.clone();
        weave.drop_tombstones(|_, _| true);
        let (_, mut contested) = weave.take_step(Step::new(head, after, REMOVER));
        contested.extend(weave.tombstone_overwritten());
        if !weave.has_tombstones() {
            return Some(Restored {
                version: now.clone(),
                complete: true,
            });
        }
        weave.take_step(Step::new(head, now, LATER_WRITER));

        // The change whose work in this run the removal took.
        let taken = |Run { marks, .. }: &Run| {
            marks
                .tombstone_of()
                .filter(|id| marks.lost_in == REMOVAL && wanted.contains(id))
        };
        let missing: Ids = weave.runs.iter().filter_map(taken).collect();
        let is_new_file = !self.body.by.is_empty();
        let is_old =
            |marks: &Marks| marks.on_disk() && marks.adder.is_some_and(|id| wanted.contains(&id));
        let newer = run::length(&weave.runs, Marks::on_disk) > 0
            && !weave.runs.iter().any(|run| is_old(&run.marks));
        let as_head = run::length(&weave.runs, |marks| marks.changes().next().is_some()) == 0;
        if !missing.is_empty() && (is_new_file && newer || self.kind == Kind::Lock && !as_head) {
            return None;
        }

        let (present, mut blocked) = weave.rivals(&taken, &self.live_changes().collect());
        blocked.extend(missing.intersection(&contested));
        let blocked = reach(blocked, self.needs().iter().map(|it| (it.on, it.of)));
        let reviving = &(&missing - &blocked) - &present;
        let revived = Vec::from_iter(
            weave
                .runs
                .iter()
                .map(|run| taken(run).filter(|id| reviving.contains(id))),
        );
        for (Run { marks, .. }, id) in weave
            .runs
            .iter_mut()
            .zip(revived)
            .filter(|it| it.1.is_some())
        {
            marks.remover = match marks.lost.take() {
                Some(Lost::Removal(_)) => id,
                _ => marks.remover.filter(|id| reviving.contains(id)),
            };
        }

        let mut bytes = weave.text(|_| true, false);
        if let (Kind::Json, Version::Text { bytes: newer, .. }) = (self.kind, now) {
            bytes = mend_json(bytes, newer)?;
        }
        let executable = match self.executable.by.iter().any(|id| wanted.contains(id)) {
            true => self.executable.disk,
            false => weave.executable.disk,
        };
        let mode = if executable {
            Mode::Executable
        } else {
            Mode::File
        };
        Some(Restored {
            version: Version::Text { mode, bytes },
            complete: (&missing - &present).is_disjoint(&blocked),
        })
    }

    /// Makes tombstones of the lines that the removal replaced. Gives the changes that had themselves
    /// replaced committed lines there, so that two versions of those lines now compete.
    fn tombstone_overwritten(&mut self) -> Ids {
        let runs = || self.runs.iter();
        let writing: Ids = runs()
            .filter(|run| token::has_words(&run.text))
            .filter_map(|run| run.marks.adder)
            .collect();
        let replacing: Ids = runs()
            .filter(|run| run.marks.in_head())
            .filter_map(|run| run.marks.remover)
            .collect();
        let mut contested = Ids::new();
        for Run { marks, .. } in self
            .runs
            .iter_mut()
            .filter(|run| run.marks.is_overwritten())
        {
            if let Some(by) = marks
                .remover
                .take_if(|id| self.changes.is_by(*id, &REMOVER))
            {
                contested.extend(
                    marks
                        .adder
                        .filter(|id| writing.contains(&by) && replacing.contains(id)),
                );
                (marks.lost, marks.lost_in) = (Some(Lost::Line), REMOVAL);
            }
        }
        contested
    }

    /// Of the changes that `taken` names: those whose lines were written again in the same place,
    /// and those that conflict with what was written there. `old` are the changes from before.
    fn rivals(
        &self,
        taken: &impl Fn(&Run) -> Option<super::change::ChangeId>,
        old: &Ids,
    ) -> (Ids, Ids) {
        let is_newer = |run: &&Run| {
            run.marks.on_disk() && run.marks.adder.is_some_and(|id| !old.contains(&id))
        };
        let adding: Ids = self
            .runs
            .iter()
            .filter(is_newer)
            .filter_map(|run| run.marks.adder)
            .collect();
        let replacing = self.runs.iter().filter(|run| run.marks.in_head());
        let replacing: Ids = replacing
            .filter_map(|run| run.marks.tombstone_of().or(run.marks.remover))
            .collect();
        let (mut present, mut absent, mut blocked) = (Ids::new(), Ids::new(), Ids::new());
        for hunk in self.runs.split(|run| run.marks == Marks::KEPT) {
            let newer = || {
                hunk.iter()
                    .filter(is_newer)
                    .flat_map(|run| run.text.lines())
            };
            let texts: HashSet<_> = newer().collect();
            let subjects: HashSet<_> = newer()
                .map(|line| token::subject(line, self.kind))
                .collect();
            for (run, id) in hunk.iter().filter_map(|run| Some((run, taken(run)?))) {
                let replaced = run
                    .marks
                    .removed_by()
                    .is_some_and(|id| adding.contains(&id));
                if replaced && replacing.contains(&id) {
                    blocked.insert(id);
                }
                if run.marks.in_head() {
                    continue;
                }
                let lines = || run.text.lines().filter(|line| token::has_words(line));
                let outermost = lines().map(|line| token::indent(line).len()).min();
                let mut outer = lines().filter(|line| Some(token::indent(line).len()) == outermost);
                match run.text.lines().all(|line| texts.contains(line)) {
                    true => present.insert(id),
                    false => absent.insert(id),
                };
                if outer.any(|line| subjects.contains(&token::subject(line, self.kind))) {
                    blocked.insert(id);
                }
            }
        }
        (&present - &absent, blocked)
    }
}
