//! Unsure lines by their place in the file, so that a caller can see them and take some.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bstr::{BString, ByteSlice};

use super::Weave;
use super::change::{Author, ChangeId, Ids};
use super::run::{self, Line};
use super::version::is_stand_in;
use crate::ledger::Occasion;
use crate::session::{Owner, SessionId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DoubtfulLine {
    /// On disk, from 1. A removed line has the number of the line after it.
    pub number: usize,
    pub removed: bool,
    /// Without its line end.
    pub text: BString,
}

/// Each line's number as in [`DoubtfulLine`], and the change that added it to the disk or removed it.
fn numbered<'l>(lines: &'l [Line]) -> impl Iterator<Item = (usize, Option<ChangeId>)> + 'l {
    lines.iter().scan(1, |next, line| {
        let (number, on_disk) = (*next, line.marks.on_disk());
        *next += usize::from(on_disk && !is_stand_in(line.text));
        Some((
            number,
            if on_disk {
                line.marks.adder
            } else {
                line.marks.removed_by()
            },
        ))
    })
}

impl Weave {
    /// The lines that these changes added or removed.
    pub(super) fn lines_of(&self, ids: &Ids) -> Vec<DoubtfulLine> {
        let lines = run::lines(&self.runs);
        let doubtful = |(line, (number, change)): (&Line, (usize, Option<ChangeId>))| {
            let text = line.text.lines().next().filter(|it| !is_stand_in(it))?;
            ids.contains(&change?).then(|| DoubtfulLine {
                number,
                removed: !line.marks.on_disk(),
                text: text.into(),
            })
        };
        lines
            .iter()
            .zip(numbered(&lines))
            .filter_map(doubtful)
            .collect()
    }

    /// The lines that changed while this session ran this command.
    pub fn unsure_lines(&self, session: &SessionId, command: &str) -> Vec<DoubtfulLine> {
        self.lines_of(&self.unsure_changes(|id, ran| (id, ran) == (session, command)))
    }

    /// Makes `to` the owner of the lines with these numbers that changed while `session` ran a command.
    /// Says whether it now has any there. Nothing is taken if the numbers cut through a replacement,
    /// since which old line goes with which new one is not known.
    pub fn assign_unsure_lines(
        &mut self,
        to: &Owner,
        session: &SessionId,
        numbers: &RangeInclusive<usize>,
    ) -> bool {
        let to = Author::from(to.clone());
        let lines = run::lines(&self.runs);
        let had_any = numbered(&lines).any(|(number, change)| {
            numbers.contains(&number) && change.is_some_and(|id| self.changes.is_by(id, &to))
        });
        (self.reassign(session, numbers, |_| to.clone())).is_some_and(|any| any || had_any)
    }

    /// Ties the same lines as [`Self::assign_unsure_lines`] to `also`, since they have a `name` of its.
    pub fn tie_unsure_lines(
        &mut self,
        (also, name): (&SessionId, &str),
        session: &SessionId,
        numbers: &RangeInclusive<usize>,
    ) {
        self.reassign(session, numbers, |author| match author {
            Author::Unsure(running) if running.iter().all(|(id, _)| id != also) => {
                let tie = (also.clone(), Occasion::derived_from(name));
                Author::Unsure([&running[..], &[tie]].concat())
            }
            _ => author.clone(),
        });
    }

    /// Says whether there were any such lines. `None` if the numbers cut through a replacement.
    fn reassign(
        &mut self,
        session: &SessionId,
        numbers: &RangeInclusive<usize>,
        heir: impl Fn(&Author) -> Author,
    ) -> Option<bool> {
        let mut lines = run::lines(&self.runs);
        let places = Vec::from_iter(numbered(&lines));
        let changes = |is_inside| {
            let there = places
                .iter()
                .filter(move |it| numbers.contains(&it.0) == is_inside);
            Ids::from_iter(there.filter_map(|it| it.1))
        };
        let wanted = &changes(true) & &self.unsure_changes(|id, _| id == session);
        let cut = &wanted & &changes(false);
        if lines
            .iter()
            .filter_map(|it| it.marks.removed_by())
            .any(|id| cut.contains(&id))
        {
            return None;
        }
        for id in &wanted - &cut {
            self.changes.assign(id, &heir(self.changes.author(id)));
        }
        // A part of a change comes after the rest, so it cannot be committed if it needs that.
        let part = |id| (id, self.changes.add(&heir(self.changes.author(id))));
        let parts = BTreeMap::from_iter(cut.into_iter().map(part));
        for (line, (_, change)) in lines
            .iter_mut()
            .zip(&places)
            .filter(|(_, it)| numbers.contains(&it.0))
        {
            line.marks.adder = change
                .and_then(|id| parts.get(&id).copied())
                .or(line.marks.adder);
        }
        self.runs = run::runs(&lines);
        self.pack();
        Some(!wanted.is_empty())
    }

    fn unsure_changes(&self, test: impl Fn(&SessionId, &str) -> bool) -> Ids {
        self.changes.ids_where(|author| {
            matches!(author, Author::Unsure(running) if running.iter().any(|(id, command)| test(id, command)))
        })
    }
}
