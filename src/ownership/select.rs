//! One owner's part of a file, to commit or to discard, or the reason why it cannot be split off.

use super::change::{ChangeId, Ids};
use super::hunk;
use super::kind::Kind;
use super::needs::Needs;
use super::run::{self, Marks};
use super::version::Body;
use super::{Doubt, DoubtfulLine, Version, Weave, token};
use crate::session::Owner;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnDoubt {
    Stop,
    Take,
    Leave,
}

#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub owners: &'a [Owner],
    pub doubt: OnDoubt,
    /// Whose clear lines are never taken.
    pub neighbour: &'a dyn Fn(&Owner) -> bool,
}

impl<'a> Selection<'a> {
    /// One owner's work, with no neighbour to spare.
    pub(super) fn of(owner: &'a Owner, doubt: OnDoubt) -> Self {
        Self {
            owners: std::slice::from_ref(owner),
            doubt,
            neighbour: &|_| false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Choice {
    /// None of the work here is selected.
    Nothing,
    /// The whole file as it is on disk, or its absence. Only from [`Weave::select`].
    Disk,
    /// The whole file as HEAD has it, or its absence. Only from [`Weave::without`].
    Head,
    /// Always [`Version::Text`].
    Part(Version),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stop {
    pub doubt: Doubt,
    /// Empty for a file that is owned whole.
    pub lines: Vec<DoubtfulLine>,
    /// With whom the lines are shared.
    pub with: Vec<Owner>,
    /// Whose commit would settle it.
    pub first: Vec<Owner>,
    /// Whether [`OnDoubt::Take`] would go through.
    pub can_take: bool,
    /// The user rewrote or deleted lines of the caller's. [`OnDoubt::Take`] commits those as they
    /// are on disk, and [`OnDoubt::Leave`] as the caller wrote them.
    pub is_corrected: bool,
}

/// A file's changes as one caller sees them.
struct Split<'a> {
    weave: &'a Weave,
    selection: &'a Selection<'a>,
    needs: &'a Needs,
    /// The needs and the ambiguities: all that is reason to ask.
    doubts: Needs,
    all: Ids,
    own: Ids,
    unsure: Ids,
}

impl Weave {
    /// HEAD plus these owners' work.
    pub fn select(&self, selection: &Selection<'_>) -> Result<Choice, Stop> {
        Ok(self
            .plan_commit(selection, &self.needs(), &Version::Absent)?
            .1)
    }

    /// The disk minus these owners' work.
    pub fn without(&self, selection: &Selection<'_>) -> Result<Choice, Stop> {
        Ok(self.plan_discard(selection)?.1)
    }

    /// `committed` is the result, where the commit has been made and is only to be recognised.
    pub(super) fn plan_commit(
        &self,
        selection: &Selection<'_>,
        needs: &Needs,
        committed: &Version,
    ) -> Result<(Ids, Choice), Stop> {
        let split = Split::new(self, selection, needs);
        let others = &split.all - &split.own;
        let dependent = &split.doubts.needing(others.clone()) & &split.own;
        let clear = split.neighbours_clear();
        let blocked = needs.needing(clear.clone());
        let corrections = split.corrections();
        let can_take = blocked.is_disjoint(&(&split.own | &corrections));
        let is_clear = dependent.is_empty() && corrections.is_empty() && !split.meets_unsure();
        let mut chosen = match selection.doubt {
            OnDoubt::Leave => &split.own - &dependent,
            OnDoubt::Take if can_take => split.take(&split.own | &corrections, &blocked),
            OnDoubt::Stop if is_clear => split.own.clone(),
            _ => {
                let earlier = &(&split.doubts.needed(dependent.clone()) & &others) - &split.unsure;
                let mut stop = split.stop(
                    &(&dependent | &corrections),
                    &(&earlier | &corrections),
                    can_take,
                );
                if self.body.disk == Body::Text {
                    stop.first = self.changes.owners(earlier);
                }
                stop.is_corrected = !corrections.is_empty();
                return Err(stop);
            }
        };
        if chosen.is_empty() {
            return Ok((chosen, Choice::Nothing));
        } else if chosen == split.all {
            return Ok((chosen, Choice::Disk));
        }
        let mut part = self.render_trusting(&chosen, committed);
        if part.is_none() && selection.doubt == OnDoubt::Leave {
            // What came before everybody else's work can always be committed.
            chosen.retain(|id| others.first().is_none_or(|first| id < first));
            part = self.render_trusting(&chosen, committed);
        }
        match (part, selection.doubt) {
            (Some(part), _) if self.is_head(&part) => Ok((Ids::new(), Choice::Nothing)),
            (Some(part), _) => Ok((chosen, Choice::Part(part))),
            (None, OnDoubt::Take) if clear.is_empty() => Ok((split.all, Choice::Disk)),
            (None, _) => {
                let mut stop = split.stop(&split.own, &others, clear.is_empty());
                stop.first.clone_from(&stop.with);
                Err(stop)
            }
        }
    }

    pub(super) fn plan_discard(&self, selection: &Selection<'_>) -> Result<(Ids, Choice), Stop> {
        let needs = self.needs();
        let split = Split::new(self, selection, &needs);
        let others = &split.all - &split.own;
        let built_on = &split.doubts.needing(split.own.clone()) & &others;
        let undone = match selection.doubt {
            OnDoubt::Leave => &split.own - &split.doubts.needed(others.clone()),
            OnDoubt::Take => needs.needing(&split.own | &split.unsure),
            OnDoubt::Stop if built_on.is_empty() && !split.meets_unsure() => split.own.clone(),
            OnDoubt::Stop => return Err(split.stop(&built_on, &built_on, true)),
        };
        if undone.is_empty() {
            return Ok((undone, Choice::Nothing));
        } else if undone == split.all {
            return Ok((undone, Choice::Head));
        }
        let may_take = || split.neighbours_clear().is_empty();
        match (self.render(&(&split.all - &undone)), selection.doubt) {
            (Some(part), _) => Ok((undone, Choice::Part(part))),
            (None, OnDoubt::Leave) => Ok((Ids::new(), Choice::Nothing)),
            (None, OnDoubt::Take) if may_take() => Ok((split.all, Choice::Head)),
            (None, _) => Err(split.stop(&others, &others, may_take())),
        }
    }

    /// Whether a part comes to no change, as when it is only a comma that another's line needs.
    fn is_head(&self, part: &Version) -> bool {
        let part = super::version::Parts::of(part);
        (part.body, part.executable) == (self.body.head, self.executable.head)
            && run::spell(&self.runs, Marks::in_head, &part.text)
    }
}

impl<'a> Split<'a> {
    fn new(weave: &'a Weave, selection: &'a Selection<'a>, needs: &'a Needs) -> Self {
        let all: Ids = weave.live_changes().collect();
        let those = |test: &dyn Fn(Option<&Owner>) -> bool| {
            all.iter()
                .copied()
                .filter(|&id| test(weave.changes.owner(id)))
                .collect()
        };
        Self {
            weave,
            selection,
            needs,
            doubts: weave.with_ambiguities(needs),
            own: those(&|owner| owner.is_some_and(|it| selection.owners.contains(it))),
            unsure: those(&|owner| owner.is_none()),
            all,
        }
    }

    fn meets_unsure(&self) -> bool {
        !self.own.is_empty() && !self.unsure.is_empty()
    }

    /// The user's changes to lines that the caller added.
    fn corrections(&self) -> Ids {
        let Weave {
            runs,
            kind,
            changes,
            ..
        } = self.weave;
        let correction = |marks: Marks| {
            let is_users =
                |id: &_| changes.owner(*id) == Some(&Owner::User) && !self.own.contains(id);
            marks.added_by().filter(|id| self.own.contains(id))?;
            marks.removed_by().filter(is_users)
        };
        if *kind == Kind::Lock || runs.iter().all(|run| correction(run.marks).is_none()) {
            return Ids::new();
        }
        let lines = run::outline(runs);
        let changed = lines.iter().zip(hunk::roles(&lines, *kind));
        let changed =
            changed.filter(|(line, role)| !role.is_extended() && !token::is_blank(line.text));
        changed.filter_map(|it| correction(it.0.marks)).collect()
    }

    /// Neighbours' changes that are in no doubt. Each turn at a lock file is one.
    fn neighbours_clear(&self) -> Ids {
        let weave = self.weave;
        let mut doubtful = Ids::new();
        if weave.kind != Kind::Lock || weave.body.disk != Body::Text {
            let across = self
                .doubts
                .0
                .iter()
                .filter(|&&(of, on)| !weave.changes.same_owner(of, on));
            doubtful =
                &self.doubts.needing(across.map(|it| it.0).collect()) | &weave.rewritten_away();
        }
        let is_neighbours = |id: &ChangeId| {
            weave
                .changes
                .owner(*id)
                .is_some_and(self.selection.neighbour)
        };
        let others = self.all.difference(&self.own).copied();
        others
            .filter(|id| !doubtful.contains(id) && is_neighbours(id))
            .collect()
    }

    /// The caller's changes, the doubtful ones, and what these need, with the rest of each block
    /// that is so taken in. Nothing that is `blocked`.
    fn take(&self, own: Ids, blocked: &Ids) -> Ids {
        let wanted = &(&self.needs.needing(own) | &self.unsure) - blocked;
        let pairs = self.needs.0.iter().copied();
        let in_block = pairs
            .clone()
            .filter(|&(of, on)| self.weave.changes.same_owner(of, on) && !blocked.contains(&of));
        Needs(pairs.chain(in_block.map(|(of, on)| (on, of))).collect()).needed(wanted)
    }

    fn stop(&self, shared: &Ids, with: &Ids, can_take: bool) -> Stop {
        let lines = self.weave.lines_of(&(shared | &self.unsure));
        let with = self
            .weave
            .changes
            .owners(with.difference(&self.unsure).copied());
        Stop {
            doubt: if with.is_empty() {
                Doubt::Unsure
            } else {
                Doubt::Shared
            },
            lines,
            with,
            first: Vec::new(),
            can_take,
            is_corrected: false,
        }
    }
}
