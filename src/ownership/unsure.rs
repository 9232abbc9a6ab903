//! Unsure lines by their place in the file, so that a caller can see them and take some.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bstr::{BString, ByteSlice};

use super::Weave;
use super::change::{Author, ChangeId, Ids};
use super::run::{self, Line};
use super::version::is_stand_in;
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
        let (mut lines, to) = (run::lines(&self.runs), Author::from(to.clone()));
        let places = Vec::from_iter(numbered(&lines));
        let changes = |is_inside| {
            let there = places
                .iter()
                .filter(move |it| numbers.contains(&it.0) == is_inside);
            Ids::from_iter(there.filter_map(|it| it.1))
        };
        let (inside, outside) = (changes(true), changes(false));
        let had_any = inside.iter().any(|&id| self.changes.is_by(id, &to));
        let wanted = &inside & &self.unsure_changes(|id, _| id == session);
        let cut = &wanted & &outside;
        if lines
            .iter()
            .filter_map(|it| it.marks.removed_by())
            .any(|id| cut.contains(&id))
        {
            return false;
        }
        (&wanted - &cut)
            .into_iter()
            .for_each(|id| self.changes.assign(id, &to));
        // A part of a change comes after the rest, so it cannot be committed if it needs that.
        let parts = BTreeMap::from_iter(cut.into_iter().map(|id| (id, self.changes.add(&to))));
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
        had_any || !wanted.is_empty()
    }

    fn unsure_changes(&self, test: impl Fn(&SessionId, &str) -> bool) -> Ids {
        self.changes.ids_where(|author| {
            matches!(author, Author::Unsure(running) if running.iter().any(|(id, command)| test(id, command)))
        })
    }
}
