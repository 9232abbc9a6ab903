//! Lines that another deleted stay their owner's to commit, until it writes them again.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::change::ChangeId;
use super::run::Run;
use super::{Weave, shape, token};

impl Weave {
    /// Forgets those that are written again, in any place or form, and would be committed twice.
    /// `written` has the subject of each new line, with its change.
    pub(super) fn drop_doubles(&mut self, written: &HashMap<u64, ChangeId>) {
        let (runs, changes, kind) = (&mut self.runs, &self.changes, self.kind);
        let subjects = |run: &Run| {
            let lines = token::lines_with_words(&run.text);
            let level = lines.clone().map(shape::width).min();
            let outer = lines.filter(|it| Some(shape::width(it)) == level);
            Vec::from_iter(outer.map(|line| token::subject(line, kind)))
        };
        let mut doubled = Vec::new();
        for run in runs.iter().filter(|run| run.marks.is_overwritten()) {
            let Some((adder, remover)) = run.marks.adder.zip(run.marks.remover) else {
                continue;
            };
            // What the other has moved or rewritten is still there, as that one's.
            let is_kept = |subject: &u64| {
                let theirs = runs
                    .iter()
                    .filter(|it| it.marks.added_by() == Some(remover));
                let mut lines = theirs.flat_map(|it| it.text.lines_with_terminator());
                lines.any(|line| token::subject(line, kind) == *subject)
            };
            let is_double = |subject: &u64| {
                written
                    .get(subject)
                    .is_some_and(|&id| changes.same_owner(id, adder))
                    && !is_kept(subject)
            };
            if !changes.same_owner(adder, remover) && subjects(run).iter().any(is_double) {
                doubled.push((adder, remover));
            }
        }
        runs.retain(|Run { marks, .. }| {
            !marks
                .added_by()
                .zip(marks.remover)
                .is_some_and(|it| doubled.contains(&it))
        });
    }
}
