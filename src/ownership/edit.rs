//! Decides, for each group of lines that a write changed, whose the new lines are and what becomes
//! of the old ones. This is where the rules of ownership are.

use std::collections::BTreeSet;
use std::ops::Range;

use super::align::{self, Hunk};
use super::change::{Author, ChangeId, Changes, Ids};
use super::group::{self, Group, Likeness};
use super::join::join_hunks;
use super::kind::Kind;
use super::moves::{Donors, Source};
use super::run::{Line, Lost, Marks};
use super::slide::{Slider, Whose};
use super::step::{Events, Heir, Step};
use super::token::{self, Depth};
use crate::session::Owner;

pub(super) struct Editor<'a, 's> {
    changes: &'s mut Changes,
    kind: Kind,
    by: &'s Author,
    step: &'s Step<'s>,
    events: &'s mut Events,
    lines: &'s [Line<'a>],
    /// The lines on disk before the write: where each is in `lines`, and its text.
    places: Vec<usize>,
    old: Vec<&'a [u8]>,
    new: &'s [&'a [u8]],
    /// For each old line its marks from now on; `None` leaves no trace of it.
    fates: Vec<Option<Marks>>,
    /// For each new line the change that adds it; `None` for an unchanged one.
    new_adders: Vec<Option<ChangeId>>,
    /// The changes whose removed lines this write has put back.
    undone: Ids,
}

impl<'a, 's> Editor<'a, 's> {
    pub fn new(
        changes: &'s mut Changes,
        kind: Kind,
        by: &'s Author,
        step: &'s Step<'s>,
        events: &'s mut Events,
        lines: &'s [Line<'a>],
        new: &'s [&'a [u8]],
    ) -> Self {
        let (places, old) = align::shown(lines, Marks::on_disk);
        let fates = places.iter().map(|&at| Some(lines[at].marks)).collect();
        let new_adders = vec![None; new.len()];
        let back = lines.iter().map(|line| line.marks);
        let back = back.filter(|marks| marks.on_disk() && marks.lost_in == 0);
        Self {
            undone: back.filter_map(|marks| marks.tombstone_of()).collect(),
            changes,
            kind,
            by,
            step,
            events,
            lines,
            places,
            old,
            new,
            fates,
            new_adders,
        }
    }

    /// The lines after the write. `newest` is the file's latest change.
    pub fn edit(mut self, donors: Donors<'a>, newest: Option<ChangeId>) -> Vec<Line<'a>> {
        let mut hunks = align::line_hunks(&self.old, self.new);
        if self.kind == Kind::Lock {
            self.edit_lock(&hunks, newest);
            return self.interleave(hunks.into_iter().map(|it| (it.old, it.new)));
        }
        let whose = Vec::from_iter((0..self.old.len()).map(|at| match self.adder_of(at) {
            None => Whose::Committed,
            Some(id) if self.changes.is_by(id, self.by) => Whose::Own,
            Some(id) => Whose::Other(id),
        }));
        let slider = Slider {
            old: &self.old,
            new: self.new,
            whose: &whose,
        };
        let ambiguities = slider.place(&mut hunks);
        let ambiguities = Vec::from_iter(
            hunks
                .iter()
                .cloned()
                .zip(ambiguities)
                .filter(|it| !it.1.is_empty()),
        );

        let (mut groups, mut tied) = (Vec::new(), BTreeSet::new());
        for hunk in join_hunks(hunks, &self.old, self.new, self.kind) {
            let mut parts = group::groups(&hunk, &self.old, self.new, self.kind);
            self.respect_indentation(&mut parts);
            parts.dedup_by(|next, group| {
                let joined = self.respect_ending(group, next);
                tied.extend(joined.then_some(group.old.start));
                joined
            });
            groups.extend(parts.into_iter().filter(|it| it.likeness != Likeness::Same));
        }
        let rest = self.reformat(&groups);
        // A line that only lost its ending would pass for moved.
        let movable = rest
            .iter()
            .copied()
            .filter(|it| !tied.contains(&it.old.start));
        self.carry_moves(donors, &Vec::from_iter(movable));
        let rewritten = rest.iter().filter(|it| !it.new.is_empty());
        let rewritten: Ids = rewritten.flat_map(|it| self.adders_of(&it.old)).collect();
        for group in rest {
            let touches =
                |hunk: &Hunk| hunk.old.start <= group.old.end && group.old.start <= hunk.old.end;
            let ambiguous = ambiguities
                .iter()
                .filter(|it| touches(&it.0))
                .flat_map(|it| &it.1);
            self.rewrite(group, ambiguous.copied().collect(), &rewritten);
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

    fn remove(&mut self, old: usize, by: ChangeId) {
        if let Some(marks) = &mut self.fates[old] {
            marks.remover = Some(by);
        }
    }

    /// The line is no longer its change's; `heir` answers for what that change replaced.
    fn pass(&mut self, old: usize, from: ChangeId, heir: ChangeId) {
        self.fates[old] = None;
        if from != heir {
            self.events.heirs.push(Heir { from, to: heir });
        }
    }

    /// Every state of a lock file is kept as written, and each writer's turn is one change.
    fn edit_lock(&mut self, hunks: &[Hunk], newest: Option<ChangeId>) {
        let own = newest.filter(|&id| self.changes.is_by(id, self.by));
        let id = own.unwrap_or_else(|| self.changes.add(self.by));
        for hunk in hunks {
            for at in hunk.old.clone() {
                self.events.rewritten.extend(self.adder_of(at));
                match self.adder_of(at) == Some(id) {
                    true => self.fates[at] = None,
                    false => self.remove(at, id),
                }
            }
            self.new_adders[hunk.new.clone()].fill(Some(id));
        }
    }

    /// Where indentation has meaning, a line that is shifted along with committed or new lines
    /// would break the file if it were committed without them. That is a rewrite.
    fn respect_indentation(&self, groups: &mut [Group]) {
        let starts_statement = |it: &Group| {
            let before = it
                .new
                .start
                .checked_sub(1)
                .and_then(|at| self.new[at].trim_ascii_end().last());
            before.is_none_or(|last| !b",([{\\".contains(last))
        };
        let shifted = |it: &Group| {
            starts_statement(it)
                && matches!(it.likeness, Likeness::Format | Likeness::Similar)
                && !token::is_blank(self.old[it.old.start])
                && token::indent(self.old[it.old.start]) != token::indent(self.new[it.new.start])
        };
        let leads = |it: &Group| {
            self.adders_of(&it.old).next().is_none()
                && (shifted(it) || it.likeness == Likeness::Unlike && !it.new.is_empty())
        };
        if self.kind == Kind::Indented && groups.iter().any(leads) {
            for group in groups {
                if shifted(group) && self.adders_of(&group.old).next().is_some() {
                    group.likeness = Likeness::Similar;
                }
            }
        }
    }

    /// Where a statement or a list gets a new last line, its ending moves there from a line that
    /// alone would then be broken. That is one rewrite: says whether `group` took `next` in.
    fn respect_ending(&self, group: &mut Group, next: &Group) -> bool {
        if group.likeness != Likeness::Format || next.old.is_empty() == next.new.is_empty() {
            return false;
        }
        let signs: &[u8] = if self.kind == Kind::Sql {
            b";,"
        } else {
            b";\\"
        };
        let ending = |lines: &[&[u8]]| {
            let last = lines.iter().rfind(|line| !token::is_blank(line))?;
            last.trim_ascii_end()
                .last()
                .copied()
                .filter(|it| signs.contains(it))
        };
        let (old, new) = (group.old.start..next.old.end, group.new.start..next.new.end);
        let moved = ending(&self.old[group.old.clone()]) != ending(&self.new[group.new.clone()])
            && ending(&self.old[old.clone()]) == ending(&self.new[new.clone()]);
        if moved {
            (group.old, group.new, group.likeness) = (old, new, Likeness::Similar);
        }
        moved
    }

    /// Settles the groups that are only formatting, and gives the others.
    fn reformat<'g>(&mut self, groups: &'g [Group]) -> Vec<&'g Group> {
        let formats = || groups.iter().filter(|it| it.likeness == Likeness::Format);
        let touched: Ids = formats().flat_map(|it| self.adders_of(&it.old)).collect();
        let tidying = groups.iter().filter(|it| it.likeness != Likeness::Unlike);
        let depth = |it: &Group| {
            Depth::of(&self.new[it.new.clone()]) - Depth::of(&self.old[it.old.clone()])
        };
        let balanced = tidying
            .fold(Depth::default(), |sum, it| sum + depth(it))
            .size()
            == 0;
        let hosts = Vec::from_iter(groups.iter().map(|group| match group.likeness {
            Likeness::Format => self.adders_of(&group.old).max(),
            Likeness::Filler => self.host_of_filler(group, &touched, balanced),
            _ => None,
        }));
        let formatter = self
            .step
            .formatter
            .clone()
            .map(|id| Author::from(Owner::from(id)));

        // A brace or a blank line that comes or goes right beside new code is part of writing that.
        let serves_new_code = |group: &Group| {
            let touches =
                |it: &Group| it.new.start == group.new.end || it.new.end == group.new.start;
            let first = groups.partition_point(|it| it.new.end < group.new.start);
            let mut near = groups[first..]
                .iter()
                .take_while(|it| it.new.start <= group.new.end);
            (group.likeness == Likeness::Filler || depth(group).size() != 0)
                && near
                    .any(|it| it.likeness == Likeness::Unlike && !it.new.is_empty() && touches(it))
        };

        let is_hooks = |group: &Group| {
            formatter.is_some()
                && self.adders_of(&group.old).next().is_none()
                && !serves_new_code(group)
        };
        let by_hook = Vec::from_iter(groups.iter().map(is_hooks));

        let mut rest = Vec::new();
        for ((group, host), by_hook) in groups.iter().zip(hosts).zip(by_hook) {
            let id = match (host, group.likeness, &formatter) {
                (Some(id), ..) => id,
                (_, Likeness::Format | Likeness::Filler, Some(author)) if by_hook => {
                    self.changes.add(author)
                }
                (_, Likeness::Format, _) => self.changes.add(self.by),
                _ => {
                    rest.push(group);
                    continue;
                }
            };
            // Where two owners' lines are joined, the earlier one's stay under the result.
            for at in group.old.clone() {
                let passes = |&from: &ChangeId| {
                    self.changes.same_owner(from, id) || token::is_blank(self.old[at])
                };
                match self.adder_of(at).filter(passes) {
                    Some(from) => self.pass(at, from, id),
                    None => self.remove(at, id),
                }
            }
            self.new_adders[group.new.clone()].fill(Some(id));
        }
        rest
    }

    /// The change to which blank lines or lone braces belong, when a formatter brought or took them.
    fn host_of_filler(&self, group: &Group, reformatted: &Ids, balanced: bool) -> Option<ChangeId> {
        if self.adders_of(&group.old).count() < group.old.len() {
            return None;
        }
        let lines = || {
            self.old[group.old.clone()]
                .iter()
                .chain(&self.new[group.new.clone()])
        };
        let inside = self.adders_of(&group.old).max();
        let before = group
            .old
            .start
            .checked_sub(1)
            .and_then(|at| self.adder_of(at));
        let after = self.adder_of(group.old.end);
        let was_reformatted = |id: &ChangeId| reformatted.contains(id);
        if lines().all(|line| token::is_blank(line)) {
            let around = before.filter(|_| before == after);
            let beside = after
                .filter(was_reformatted)
                .or(before.filter(was_reformatted));
            return inside
                .filter(|_| !group.new.is_empty() || around.is_some())
                .or(around)
                .or(beside);
        }
        inside
            .or(before)
            .filter(|id| balanced && was_reformatted(id))
    }

    fn carry_moves(&mut self, mut donors: Donors<'a>, groups: &[&Group]) {
        let leaving = || groups.iter().flat_map(|it| it.old.clone());
        for at in leaving() {
            if let Some(id) = self.adder_of(at) {
                donors.add_leaving(self.old[at], id, at);
            }
        }
        let touching = groups.chunk_by(|a, b| a.new.end == b.new.start);
        let arriving = touching.map(|it| it[0].new.start..it[it.len() - 1].new.end);
        let arriving = Vec::from_iter(arriving.filter(|it| !it.is_empty()));
        let leaving = Vec::from_iter(leaving().map(|at| self.old[at]));
        for moved in donors.find(self.new, &arriving, &leaving) {
            self.new_adders[moved.new] = Some(moved.change);
            match moved.source {
                Source::Here(at) => self.fates[at] = None,
                Source::Tombstone => drop(self.events.returned.insert(moved.change)),
                Source::Carried => {}
            }
        }
    }

    /// A real edit. `rewritten` are the changes some of whose lines this write replaces.
    fn rewrite(&mut self, group: &Group, mut ambiguous: Ids, rewritten: &Ids) {
        let written = Vec::from_iter(
            group
                .new
                .clone()
                .filter(|&at| self.new_adders[at].is_none()),
        );
        let real = group
            .old
            .clone()
            .filter(|&at| !token::is_blank(self.old[at]));
        let earlier: Ids = real.filter_map(|at| self.adder_of(at)).collect();
        let own = earlier.iter().all(|&id| self.changes.is_by(id, self.by)) && ambiguous.is_empty();
        // An edit of one's own lines is no new change, so it stays as early as they were.
        let id = earlier.last().copied().filter(|_| own);
        let id = id.unwrap_or_else(|| self.changes.add(self.by));
        let shares = earlier
            .iter()
            .any(|&from| !self.step.inherits(self.changes.author(from)));

        for at in group.old.clone() {
            let Some(from) = self.adder_of(at) else {
                self.remove(at, id);
                continue;
            };
            let inherits = self.step.inherits(self.changes.author(from));
            // This write brings back the line that `from` replaced. Were `from`'s line kept under
            // the edit, its owner would commit both.
            let reverted =
                !inherits && group.likeness == Likeness::Unlike && self.undone.contains(&from);
            let replaced =
                !reverted && (!written.is_empty() || !inherits && rewritten.contains(&from));
            if !ambiguous.is_empty() && written.is_empty() {
                self.remove(at, id);
            } else if earlier.is_empty() || own && !self.changes.is_by(from, self.by) {
                // Only a blank line, which ties no changes together.
                self.pass(at, from, id);
            } else if !replaced {
                self.fates[at] = Some(Marks {
                    lost: Some(Lost::Line),
                    ..Marks::added(from)
                });
                self.events.heirs.push(Heir { from, to: id });
                self.events.taken.insert(from);
            } else if inherits && !(shares && self.changes.is_by(from, self.by)) {
                self.pass(at, from, id);
                if group.likeness != Likeness::Similar {
                    self.events.dropped.insert(from);
                }
            } else {
                self.remove(at, id);
                match group.likeness == Likeness::Similar {
                    true => self.events.rewritten.insert(from),
                    false => self.events.taken.insert(from),
                };
            }
        }
        // New lines that are built around moved ones do not stand without them.
        if let [first, .., last] = written[..] {
            let nested = (first..last).filter(|&at| !token::indent(self.new[at]).is_empty());
            ambiguous.extend(nested.filter_map(|at| self.new_adders[at]));
        }
        self.changes
            .get_mut(id)
            .ambiguous_with
            .extend(ambiguous.range(..id));
        for at in written {
            self.new_adders[at] = Some(id);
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
