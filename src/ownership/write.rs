//! The disk changed. Whole undoing and redoing is recognised exactly; the rest is diffed.

use bstr::ByteSlice;

use super::change::{Author, ChangeId, Ids};
use super::edit::Editor;
use super::moves::{self, Sources};
use super::run::{self, Lost, Marks, Run};
use super::select::{Choice, OnDoubt, Selection};
use super::step::{Events, Step};
use super::version::{Body, Parts};
use super::{Weave, put_back, token};

impl Weave {
    pub(super) fn write(&mut self, disk: &Parts<'_>, step: &Step<'_>, events: &mut Events) {
        let is_new = (self.body.head, self.body.disk) == (Body::Absent, Body::Absent);
        let carried = match step.carried {
            Some(source)
                if is_new && disk.body != Body::Absent && source.body.disk != Body::Absent =>
            {
                self.take_over(source, &step.by);
                None
            }
            carried => carried,
        };
        self.write_whole(disk, step, events);
        if run::spell(&self.runs, Marks::on_disk, &disk.text) {
            return;
        }
        if run::spell(&self.runs, Marks::in_head, &disk.text) {
            return self.undo(|_| true, events);
        }
        if self.redo_exactly(&disk.text) {
            return;
        }
        // What a discard leaves to do is a comma or a name that the remaining work needs.
        match self.discard_exactly(disk, step, events) {
            None => self.write_lines(&disk.text, step, carried, events),
            Some(_) if run::spell(&self.runs, Marks::on_disk, &disk.text) => {}
            Some(heir) => self.write_lines(
                &disk.text,
                &Step::edit(step.head, step.disk, heir),
                None,
                events,
            ),
        }
    }

    fn write_whole(&mut self, disk: &Parts<'_>, step: &Step<'_>, events: &mut Events) {
        // Nothing tells whether new binary content was made from the old, so it stays shared.
        let mut earlier = Vec::new();
        if matches!(
            (self.body.disk, disk.body),
            (Body::Binary(_), Body::Binary(_))
        ) {
            earlier.extend(
                self.body
                    .by
                    .iter()
                    .filter(|&&id| !step.inherits(self.changes.author(id))),
            );
        }
        self.body.write(disk.body, &mut events.taken, || {
            earlier.push(self.changes.add(&step.by));
            earlier
        });
        let executable = match disk.body {
            Body::Absent => self.executable.head,
            _ => disk.executable,
        };
        let by = || vec![self.changes.add(&step.by)];
        self.executable.write(executable, &mut events.taken, by);
    }

    fn write_lines(
        &mut self,
        text: &[u8],
        step: &Step<'_>,
        carried: Option<&Weave>,
        events: &mut Events,
    ) {
        let window = run::window(&mut self.runs, Marks::on_disk, text);
        let newest = self.runs.iter().flat_map(|run| run.marks.changes()).max();
        let mut sources = Sources::new(self.kind);
        let imported = carried.map(|source| self.changes.import(&source.changes));
        if let Some((source, ids)) = carried.zip(imported.as_ref()) {
            sources.add_carried(&source.runs, ids);
        }
        let mut lines = run::lines(&self.runs[window.runs.clone()]);
        let arriving = moves::arriving(&lines, &window.lines);
        sources.add_lost(&self.runs, &arriving);
        // An edit that writes again what another removed lies on top of that, as any other does.
        let may_undo = |id| step.wipes() || step.inherits(self.changes.author(id));
        let is_own = |id| self.changes.is_by(id, &step.by);
        put_back::put_back(
            &mut lines,
            &window.lines,
            self.kind,
            may_undo,
            is_own,
            events,
        );
        let known = self.changes.ids_where(|_| true);
        let editor = Editor::new(&mut self.changes, self.kind, step, events, &lines, &window);
        let mut lines = editor.edit(sources, newest);
        if let Some((source, ids)) = carried.zip(imported.as_ref()) {
            moves::carry_removals(&mut lines, &source.runs, ids, &known);
        }
        let written = lines
            .iter()
            .filter(|it| it.marks.on_disk() && arriving.contains(it.text));
        let written =
            written.filter_map(|it| Some((token::subject(it.text, self.kind), it.marks.adder?)));
        let (written, runs) = (foldhash::HashMap::from_iter(written), run::runs(&lines));
        self.runs.splice(window.runs, runs);
        self.drop_doubles(&written);
    }

    /// Starts a new path as a copy of `source`, whose committed content is `by`'s here.
    fn take_over(&mut self, source: &Weave, by: &Author) {
        let creation = self.changes.add(by);
        let ids = self.changes.import(&source.changes);
        let here = |by: &[ChangeId]| match by {
            [] => vec![creation],
            by => by.iter().map(|id| ids[id]).collect(),
        };
        let runs = source.runs.iter().filter(|run| !run.marks.is_lost());
        let runs = runs
            .filter(|_| source.body.disk == Body::Text)
            .map(|run| Run {
                text: run.text.clone(),
                marks: Marks {
                    adder: Some(run.marks.adder.map_or(creation, |id| ids[&id])),
                    remover: run.marks.remover.map(|id| ids[&id]),
                    ..Marks::KEPT
                },
            });
        self.runs = runs.collect();
        (self.body.disk, self.body.by) = (source.body.disk, here(&source.body.by));
        if source.executable.disk {
            (self.executable.disk, self.executable.by) = (true, here(&source.executable.by));
        }
    }

    /// Turns these changes' work on lines into tombstones.
    fn undo(&mut self, undone: impl Fn(ChangeId) -> bool, events: &mut Events) {
        for Run { marks, .. } in &mut self.runs {
            if let Some(id) = marks.added_by().filter(|&id| undone(id)) {
                marks.lose(Lost::Line);
                events.taken.insert(id);
            } else if let Some(id) = marks.removed_by().filter(|&id| undone(id)) {
                marks.remover = None;
                marks.lose(Lost::Removal(id));
                events.taken.insert(id);
            }
        }
    }

    /// Brings back all that one earlier step took, if that gives `text`: a stash is popped.
    fn redo_exactly(&mut self, text: &[u8]) -> bool {
        let redone = |marks: &Marks, step| match marks.lost {
            Some(lost) if marks.lost_in == step => Marks {
                remover: if let Lost::Removal(id) = lost {
                    Some(id)
                } else {
                    marks.remover
                },
                lost: None,
                ..*marks
            },
            _ => *marks,
        };
        let steps = self
            .runs
            .iter()
            .filter_map(|run| run.marks.lost.map(|_| run.marks.lost_in));
        let fits = |&step: &u64| run::spell(&self.runs, |it| redone(it, step).on_disk(), text);
        let steps = std::collections::BTreeSet::from_iter(steps);
        let Some(step) = steps.into_iter().rev().find(fits) else {
            return false;
        };
        for run in &mut self.runs {
            run.marks = redone(&run.marks, step);
        }
        true
    }

    /// Whether `text` has a word that no version has in its place, which no undoing can bring.
    fn has_new_word(&mut self, text: &[u8]) -> bool {
        let window = run::window(&mut self.runs, Marks::on_disk, text);
        let is_sign = |byte: &u8| !token::is_word(*byte);
        let known = self.runs[window.runs]
            .iter()
            .flat_map(|run| run.text.split(is_sign));
        let known = foldhash::HashSet::from_iter(known);
        let mut words = window.lines.iter().flat_map(|line| line.split(is_sign));
        words.any(|word| !known.contains(word))
    }

    /// If the step undoes just its author's work, does that and gives an author who has some left.
    fn discard_exactly(
        &mut self,
        disk: &Parts<'_>,
        step: &Step<'_>,
        events: &mut Events,
    ) -> Option<Author> {
        let owner = step.by.owner()?;
        let others = |id| !self.changes.is_by(id, &step.by);
        if self.live_changes().all(others) {
            return None;
        }
        // Nearly every edit fails this, which costs far less than making the text.
        let length = run::length(&self.runs, |marks| marks.is_in(others));
        let longest = |run: &Run| run.text.lines().map(<[u8]>::len).max().unwrap_or(0);
        let overwritten = self.runs.iter().filter(|run| run.marks.is_overwritten());
        // Separators may differ, and a line goes even if another changed its separator.
        if length.abs_diff(disk.text.len())
            > 8 + overwritten.map(|run| longest(run) + 4).sum::<usize>()
        {
            return None;
        }
        if self.has_new_word(&disk.text) {
            return None;
        }
        let selection = Selection::of(owner, OnDoubt::Leave);
        let (undone, choice): (Ids, _) = self.plan_discard(&selection).ok()?;
        if !matches!(choice, Choice::Part(version) if version == *step.disk) {
            return None;
        }
        let marks = || self.runs.iter().map(|run| run.marks);
        let on_top = marks().filter(|it| it.added_by().is_some_and(|id| undone.contains(&id)));
        let is_left = |id: &ChangeId| !undone.contains(id);
        let heir = on_top.filter_map(|it| it.removed_by()).find(is_left);
        let heir = heir.or(self.live_changes().filter(is_left).max());
        self.return_extended(|id| !undone.contains(&id));
        self.undo(|id| undone.contains(&id), events);
        self.drop_tombstones(|id, lost_in| lost_in == 0 && undone.contains(&id));
        events.dropped.extend(undone);
        Some(self.changes.author(heir?).clone())
    }
}

impl Step<'_> {
    /// Whether this author's lines simply become the step's when it rewrites them.
    pub(super) fn inherits(&self, author: &Author) -> bool {
        let session = author.owner().and_then(|owner| owner.session());
        author.is_same_owner(&self.by) || session.is_some_and(self.ended)
    }
}
