//! Marks the lines that a write changed.
//!
//! An edit does two things only: it adds lines under the writer's change, and names that change as
//! the remover of others. So HEAD plus the earlier changes still spells what was there before it.
//! Formatting and wipes are the exceptions, and [`verdict`] says which a group is.

use std::cell::LazyCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::align::{self, Hunk};
use super::blocks;
use super::change::{Author, ChangeId, Changes, Ids};
use super::format;
use super::group::{self, Group, Likeness};
use super::join::join_hunks;
use super::kind::Kind;
use super::moves::Sources;
use super::rule::{Facts, Verdict, verdict};
use super::run::{Line, Lost, Marks, Window};
use super::shape;
use super::slide::{Slider, Whose};
use super::step::{Events, Step, Successor};
use super::token::{self, DISTINCT, Depth};
use crate::session::Owner;

pub(super) struct Editor<'a, 's> {
    changes: &'s mut Changes,
    kind: Kind,
    step: &'s Step<'s>,
    events: &'s mut Events,
    lines: &'s [Line<'a>],
    /// The lines on disk before the write: where each is in `lines`, and its text.
    places: Vec<usize>,
    old: Vec<&'a [u8]>,
    new: &'s [&'a [u8]],
    around: [&'a [u8]; 2],
    blanks_above: usize,
    /// For each old line its marks from now on; `None` leaves no trace of it.
    fates: Vec<Option<Marks>>,
    /// For each new line the change that adds it; `None` for an unchanged one.
    new_adders: Vec<Option<ChangeId>>,
}

impl<'a, 's> Editor<'a, 's> {
    pub fn new(
        changes: &'s mut Changes,
        kind: Kind,
        step: &'s Step<'s>,
        events: &'s mut Events,
        lines: &'s [Line<'a>],
        window: &'s Window<'a>,
    ) -> Self {
        let (places, old) = align::shown(lines, Marks::on_disk);
        Self {
            fates: places.iter().map(|&at| Some(lines[at].marks)).collect(),
            new_adders: vec![None; window.lines.len()],
            new: &window.lines,
            around: window.around,
            blanks_above: window.blanks_above,
            changes,
            kind,
            step,
            events,
            lines,
            places,
            old,
        }
    }

    /// The lines after the write. `newest` is the file's latest change.
    pub fn edit(mut self, sources: Sources<'a>, newest: Option<ChangeId>) -> Vec<Line<'a>> {
        let mut hunks = align::line_hunks(&self.old, self.new);
        if self.kind == Kind::Lock {
            self.edit_lock(&hunks, newest);
            return self.interleave(hunks.into_iter().map(|it| (it.old, it.new)));
        }
        let ambiguities = self.place(&mut hunks);
        let groups = self.groups(hunks);
        let edits = self.reformat(&groups);
        let sorted = self.carry_moves(sources, &edits);

        let written = edits.iter().flat_map(|it| &self.new[it.new.clone()]);
        let written: HashSet<_> = written.map(|line| line.trim_ascii()).collect();
        let replaced =
            &self.replaced_changes(&edits, &sorted) | &self.moved_changes(&edits, &written);
        for groups in self.tie(&edits) {
            let touches = |hunk: &Hunk| {
                let mut near = groups.iter();
                near.any(|it| hunk.old.start <= it.old.end && it.old.start <= hunk.old.end)
            };
            let ambiguous = ambiguities.iter().filter(|it| touches(&it.0));
            let ambiguous: Ids = ambiguous.flat_map(|it| it.1.iter().copied()).collect();
            let id = self.change_for(&groups, &ambiguous);
            for group in groups {
                self.apply(group, id, &replaced, &written);
            }
        }
        self.interleave(groups.into_iter().map(|it| (it.old, it.new)))
    }

    /// The change that added an old line, while the line is still there.
    fn adder_of(&self, old: usize) -> Option<ChangeId> {
        self.fates.get(old).copied().flatten()?.adder
    }

    fn adders_of(&self, old: &Range<usize>) -> impl Iterator<Item = ChangeId> {
        old.clone().filter_map(|at| self.adder_of(at))
    }

    /// A change's own drafts leave no trace. All else stays, under it.
    fn remove(&mut self, old: usize, by: ChangeId) {
        if self.adder_of(old) == Some(by) {
            self.fates[old] = None;
        } else if let Some(marks) = &mut self.fates[old] {
            marks.remover = Some(by);
        }
    }

    /// Every state of a lock file is kept as written, and each writer's turn is one change.
    fn edit_lock(&mut self, hunks: &[Hunk], newest: Option<ChangeId>) {
        let own = newest.filter(|&id| self.changes.is_by(id, &self.step.by));
        let id = own.unwrap_or_else(|| self.changes.add(&self.step.by));
        for hunk in hunks {
            for at in hunk.old.clone() {
                self.events.rewritten.extend(self.adder_of(at));
                self.remove(at, id);
            }
            self.new_adders[hunk.new.clone()].fill(Some(id));
        }
    }

    /// Moves each hunk to its likeliest place, and gives those whose place is in doubt.
    fn place(&self, hunks: &mut [Hunk]) -> Vec<(Hunk, Ids)> {
        let whose = Vec::from_iter((0..self.old.len()).map(|at| match self.adder_of(at) {
            None => Whose::Committed,
            Some(id) if self.changes.is_by(id, &self.step.by) => Whose::Own,
            Some(id) => Whose::Other(id),
        }));
        let slider = Slider {
            old: &self.old,
            new: self.new,
            whose: &whose,
            blanks_above: self.blanks_above,
        };
        let ambiguities = slider.place(hunks);
        let pairs = hunks.iter().cloned().zip(ambiguities);
        pairs.filter(|it| !it.1.is_empty()).collect()
    }

    fn groups(&self, mut hunks: Vec<Hunk>) -> Vec<Group> {
        if !self.step.by_hand {
            hunks = join_hunks(hunks, &self.old, self.new, self.kind);
        }
        let languages = LazyCell::new(|| blocks::languages(&self.old, self.around, self.kind));
        let nestings = LazyCell::new(|| [&self.old[..], self.new].map(shape::nestings));
        let keeps_nesting = |old: usize, new: usize| nestings[0][old] == nestings[1][new];
        let mut all = Vec::new();
        for hunk in hunks {
            let mut groups =
                group::groups(&hunk, &self.old, self.new, self.kind, self.step.by_hand);
            if !self.step.by_hand {
                let is_committed = |it: &Group| self.adders_of(&it.old).next().is_none();
                let language = |it: &Group| languages[it.old.start];
                for groups in groups.chunk_by_mut(|a, b| language(a) == language(b)) {
                    let kind = language(&groups[0]);
                    format::confirm(
                        groups,
                        &self.old,
                        self.new,
                        kind,
                        is_committed,
                        keeps_nesting,
                    );
                }
            }
            all.extend(
                groups
                    .into_iter()
                    .filter(|it| it.likeness != Likeness::Same),
            );
        }
        if !self.step.by_hand {
            format::respect_literals(&mut all, &self.old, self.new, self.around, self.kind);
        }
        format::pair_brackets(&mut all, &self.old, self.new);
        all
    }

    fn verdict(&self, group: &Group, is_replaced: bool) -> Verdict {
        verdict(Facts {
            likeness: group.likeness,
            by_hand: self.step.by_hand,
            wipes: self.step.wipes(),
            is_replaced,
        })
    }

    /// Settles the formatting that is not the writer's own change, and gives the other groups.
    fn reformat<'g>(&mut self, groups: &'g [Group]) -> Vec<&'g Group> {
        let formats = groups.iter().filter(|it| it.likeness == Likeness::Format);
        let reformatted: Ids = formats.flat_map(|it| self.adders_of(&it.old)).collect();
        let hosts = Vec::from_iter(groups.iter().map(|group| self.host(group, &reformatted)));
        let hook = self.step.formatter.clone();
        let hook = hook.map(|id| Author::from(Owner::from(id)));
        let (mut edits, mut hooks_last) = (Vec::new(), None::<(usize, ChangeId)>);
        for (group, host) in groups.iter().zip(hosts) {
            let id = match (self.verdict(group, true), host, &hook) {
                (Verdict::Formatting, Some(id), _) => id,
                (Verdict::Formatting, None, Some(hook)) => {
                    let same = hooks_last.filter(|it| it.0 == group.new.start);
                    let id = same.map_or_else(|| self.changes.add(hook), |it| it.1);
                    hooks_last = Some((group.new.end, id));
                    id
                }
                _ => {
                    edits.push(group);
                    continue;
                }
            };
            // Where lines of several changes are joined, the earlier ones stay under the result.
            for at in group.old.clone() {
                self.remove(at, id);
            }
            self.new_adders[group.new.clone()].fill(Some(id));
        }
        edits
    }

    /// The change whose lines a group reformats. New blank lines go with the lines around them, or
    /// with `reformatted` lines beside them.
    fn host(&self, group: &Group, reformatted: &Ids) -> Option<ChangeId> {
        if !group.old.is_empty() {
            return self.adders_of(&group.old).max();
        }
        let above = group
            .old
            .start
            .checked_sub(1)
            .and_then(|at| self.adder_of(at));
        let below = self.adder_of(group.old.start);
        let mut beside = below.into_iter().chain(above);
        beside.find(|id| above == below || reformatted.contains(id))
    }

    /// Lines that a rename or a restore carried here keep their owners, as do sorted imports.
    /// Gives the new places of the latter.
    fn carry_moves(&mut self, mut sources: Sources<'a>, groups: &[&Group]) -> HashSet<usize> {
        let leaving = groups.iter().flat_map(|it| it.old.clone());
        for at in leaving.filter(|_| !self.step.by_hand) {
            if let Some(id) = self
                .adder_of(at)
                .filter(|_| shape::is_in_import(&self.old, at))
            {
                sources.add_leaving(self.old[at], id, at);
            }
        }
        let touching = groups.chunk_by(|a, b| a.new.end == b.new.start);
        let arriving = touching.map(|it| it[0].new.start..it[it.len() - 1].new.end);
        let mut sorted = HashSet::default();
        for moved in sources.find(self.new, arriving) {
            self.new_adders[moved.new] = Some(moved.change);
            if let Some(at) = moved.from {
                self.fates[at] = None;
                sorted.insert(moved.new);
            }
        }
        sorted
    }

    /// The changes for whose lines the write has new ones. Where it brings back the lines that a
    /// change replaced, the change is undone instead: its owner would otherwise commit both.
    fn replaced_changes(&self, groups: &[&Group], sorted: &HashSet<usize>) -> Ids {
        let writing = groups
            .iter()
            .filter(|it| it.new.clone().any(|at| !sorted.contains(&at)));
        let replaced: Ids = writing.flat_map(|it| self.adders_of(&it.old)).collect();
        let back = self.lines.iter().map(|line| line.marks);
        let back = back.filter(|marks| marks.on_disk() && marks.lost_in == 0);
        &replaced - &back.filter_map(|marks| marks.tombstone_of()).collect()
    }

    /// The changes of which the write takes no line away without writing it somewhere else.
    fn moved_changes(&self, groups: &[&Group], written: &HashSet<&[u8]>) -> Ids {
        let (mut moved, mut gone) = (Ids::new(), Ids::new());
        for at in groups.iter().flat_map(|it| it.old.clone()) {
            match self.old[at].trim_ascii() {
                b"" => {}
                text if written.contains(text) => moved.extend(self.adder_of(at)),
                _ => gone.extend(self.adder_of(at)),
            }
        }
        &moved - &gone
    }

    /// Sorts groups into changes. One change has the groups that touch, both ends of a pair of
    /// brackets, and both ends of a move, since a part of any of these is broken code.
    fn tie<'g>(&self, groups: &[&'g Group]) -> Vec<Vec<&'g Group>> {
        let mut leaders = Vec::from_iter(0..groups.len());
        let leader = |leaders: &[usize], mut at: usize| {
            while leaders[at] != at {
                at = leaders[at];
            }
            at
        };
        let mut join = |a: usize, b: usize| {
            let (a, b) = (leader(&leaders, a), leader(&leaders, b));
            leaders[a.max(b)] = a.min(b);
        };
        let mut left_from = HashMap::default();
        for (at, group) in groups.iter().enumerate() {
            let lines = self.old[group.old.clone()].iter();
            let distinct = lines.filter(|line| token::word_bytes(line) >= DISTINCT / 2);
            left_from.extend(distinct.map(|line| (line.trim_ascii(), at)));
        }
        let depth = |lines: &[&[u8]]| shape::depth(lines, self.kind);
        let mut open = Depth::default();
        for (at, group) in groups.iter().enumerate() {
            if at > 0 && (open.size() != 0 || self.goes_on(groups[at - 1], group)) {
                join(at - 1, at);
            }
            let new = &self.new[group.new.clone()];
            open = open + depth(new) - depth(&self.old[group.old.clone()]);
            for &from in new
                .iter()
                .filter_map(|line| left_from.get(line.trim_ascii()))
            {
                join(from, at);
            }
        }
        let mut changes = vec![Vec::new(); groups.len()];
        for (at, &group) in groups.iter().enumerate() {
            changes[leader(&leaders, at)].push(group);
        }
        changes.retain(|it| !it.is_empty());
        changes
    }

    /// Whether `lower` touches `upper`, or shifts the next statement of a block along with it.
    fn goes_on(&self, upper: &Group, lower: &Group) -> bool {
        let between = &self.new[upper.new.end..lower.new.start];
        let width = |lines: &[&[u8]]| lines.first().map(|line| shape::width(line));
        let widths = width(&self.old[lower.old.clone()]).zip(width(&self.new[lower.new.clone()]));
        between.is_empty()
            || self.kind.is_indented()
                && widths.is_some_and(|(old, new)| old != new)
                && !between.iter().any(|line| shape::is_code(line))
    }

    /// An edit of one's own lines is no new change, so it stays as early as they were.
    fn change_for(&mut self, groups: &[&Group], ambiguous: &Ids) -> ChangeId {
        let by = &self.step.by;
        let earlier: Ids = groups
            .iter()
            .flat_map(|it| self.adders_of(&it.old))
            .collect();
        let is_own = ambiguous.is_empty() && earlier.iter().all(|&id| self.changes.is_by(id, by));
        let id = earlier.last().copied().filter(|_| is_own);
        let id = id.unwrap_or_else(|| self.changes.add(by));
        let change = self.changes.get_mut(id);
        change.ambiguous_with.extend(ambiguous.range(..id));
        id
    }

    /// Makes a group part of change `id`. `written` are all the write's new lines, trimmed.
    fn apply(&mut self, group: &Group, id: ChangeId, replaced: &Ids, written: &HashSet<&[u8]>) {
        for at in group.old.clone() {
            let Some(from) = self.adder_of(at) else {
                self.remove(at, id);
                continue;
            };
            let author = self.changes.author(from);
            let has_ended = self.step.inherits(author) && !author.is_same_owner(&self.step.by);
            let text = self.old[at].trim_ascii();
            match self.verdict(group, replaced.contains(&from)) {
                Verdict::Loss => {
                    self.fates[at] = Some(Marks {
                        lost: Some(Lost::Line),
                        ..Marks::added(from)
                    });
                    self.events.successors.push(Successor { from, to: id });
                    self.events.taken.insert(from);
                    continue;
                }
                Verdict::Deletion if token::is_blank(text) => false,
                Verdict::Deletion if !written.contains(text) => self.events.deleted.insert(from),
                _ => self.events.rewritten.insert(from),
            };
            match has_ended {
                true => {
                    self.fates[at] = None;
                    self.events.successors.push(Successor { from, to: id });
                }
                false => self.remove(at, id),
            }
        }
        for adder in &mut self.new_adders[group.new.clone()] {
            adder.get_or_insert(id);
        }
    }

    /// Puts each group's new lines straight after its old ones, or else after the line before them.
    fn interleave(
        &self,
        groups: impl Iterator<Item = (Range<usize>, Range<usize>)>,
    ) -> Vec<Line<'a>> {
        let mut all = Vec::with_capacity(self.lines.len() + self.new.len());
        let (mut next, mut old) = (0, 0);
        let mut copy_until = |end: usize, all: &mut Vec<Line<'a>>| {
            for &line in &self.lines[next..end] {
                if line.marks.on_disk() {
                    all.extend(self.fates[old].map(|marks| Line { marks, ..line }));
                    old += 1;
                } else {
                    all.push(line);
                }
            }
            next = end;
        };
        for (old, new) in groups {
            copy_until(
                old.end.checked_sub(1).map_or(0, |at| self.places[at] + 1),
                &mut all,
            );
            all.extend(new.filter_map(|at| {
                let marks = Marks::added(self.new_adders[at]?);
                Some(Line {
                    text: self.new[at],
                    marks,
                })
            }));
        }
        copy_until(self.lines.len(), &mut all);
        all
    }
}
