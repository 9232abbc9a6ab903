//! A weave to and from the form in which the ledger keeps it.

use super::change::{Change, ChangeId, Changes};
use super::run::{Lost, Marks, Run};
use super::version::{BOM, BOM_LINE, Body};
use super::whole_file::{Tombstone, WholeFileValue};
use super::{Author, Kind, Weave};
use crate::ledger::value::*;
use crate::path::RepoPath;
use crate::session::Owner;

impl Weave {
    pub fn to_stored(&self) -> StoredWeave {
        let (mut runs, mut tombstones) = (Vec::new(), Tombstones::default());
        for Run { text, marks } in &self.runs {
            let run = StoredRun {
                text: text.to_vec(),
                added_by: marks.adder.map(|id| id.0),
                removed_by: marks.remover.map(|id| id.0),
            };
            let (index, step) = (runs.len(), marks.lost_in);
            if let Some(Lost::Removal(id)) = marks.lost {
                tombstones.removals.push((index, id.0, step));
            }
            match marks.is_lost() {
                true => tombstones.lines.push((index, run, step)),
                false => runs.push(run),
            }
        }
        let Changes { all, authors } = &self.changes;
        let ambiguous =
            (all.iter()).flat_map(|(id, it)| it.ambiguous_with.iter().map(|other| (id.0, other.0)));
        StoredWeave {
            runs,
            body: store_whole(&self.body, &mut tombstones.body),
            executable: store_whole(&self.executable, &mut tombstones.executable),
            authors: authors.iter().map(StoredAuthor::from).collect(),
            changes: all.iter().map(|(id, it)| (id.0, it.author)).collect(),
            ambiguous: ambiguous.collect(),
            tombstones,
        }
    }

    /// `None` if it names a run, a change or an author that it lacks.
    pub fn from_stored(path: &RepoPath, stored: StoredWeave) -> Option<Self> {
        let mut changes = Changes {
            authors: stored.authors.into_iter().map(Author::from).collect(),
            ..Changes::default()
        };
        for (id, author) in stored.changes {
            changes.authors.get(author)?;
            changes.all.insert(ChangeId(id), Change::by(author));
        }
        for (id, other) in stored.ambiguous {
            changes.all.get(&ChangeId(other))?;
            (changes.all.get_mut(&ChangeId(id))?.ambiguous_with).push(ChangeId(other));
        }
        let tombstones = stored.tombstones;
        let mut runs = Vec::from_iter(stored.runs.into_iter().map(|it| load_run(it, None, 0)));
        for (index, id, step) in tombstones.removals {
            let marks = &mut runs.get_mut(index)?.marks;
            (marks.lost, marks.lost_in) = (Some(Lost::Removal(ChangeId(id))), step);
        }
        for (index, run, step) in tombstones.lines.into_iter().rev() {
            runs.get(..index)?;
            runs.insert(index, load_run(run, Some(Lost::Line), step));
        }
        split_off_boms(&mut runs);
        let weave = Self {
            kind: Kind::of(path),
            runs,
            body: load_whole(stored.body, tombstones.body),
            executable: load_whole(stored.executable, tombstones.executable),
            changes,
        };
        let is_known = |id| weave.changes.all.contains_key(&id);
        let is_sound = (weave.live_changes().chain(weave.tombstone_changes())).all(is_known);
        is_sound.then_some(weave)
    }
}

/// Ledger format 1 kept a byte order mark in the first line of each version.
fn split_off_boms(runs: &mut [Run]) {
    let first = |view: fn(&Marks) -> bool| runs.iter().position(|run| view(&run.marks));
    let last = first(Marks::in_head).max(first(Marks::on_disk));
    for at in (0..last.map_or(0, |at| at + 1)).rev() {
        let is_first = !runs[..at]
            .iter()
            .any(|run| run.marks.is_kept() || run.text.starts_with(BOM_LINE));
        if let Some(rest) = runs[at].text.strip_prefix(BOM).filter(|_| is_first) {
            runs[at].text = [BOM_LINE, rest].concat().into();
        }
    }
}

fn load_run(run: StoredRun, lost: Option<Lost>, lost_in: u64) -> Run {
    let (adder, remover) = (run.added_by.map(ChangeId), run.removed_by.map(ChangeId));
    Run {
        text: run.text.into(),
        marks: Marks {
            adder,
            remover,
            lost,
            lost_in,
        },
    }
}

fn store_whole<T: Copy + Into<S>, S>(
    value: &WholeFileValue<T>,
    tombstones: &mut Vec<(S, Vec<ChangeNumber>, u64)>,
) -> WholeFile<S> {
    let numbers = |ids: &[ChangeId]| ids.iter().map(|id| id.0).collect();
    let store = |it: &Tombstone<T>| (it.value.into(), numbers(&it.by), it.lost_in);
    tombstones.extend(value.tombstones.iter().map(store));
    WholeFile {
        head: value.head.into(),
        disk: value.disk.into(),
        by: numbers(&value.by),
    }
}

fn load_whole<S: Into<T>, T>(
    stored: WholeFile<S>,
    tombstones: Vec<(S, Vec<ChangeNumber>, u64)>,
) -> WholeFileValue<T> {
    let ids = |numbers: Vec<_>| numbers.into_iter().map(ChangeId).collect();
    let load = |(value, by, lost_in): (S, _, _)| Tombstone {
        value: value.into(),
        by: ids(by),
        lost_in,
    };
    WholeFileValue {
        head: stored.head.into(),
        disk: stored.disk.into(),
        by: ids(stored.by),
        tombstones: tombstones.into_iter().map(load).collect(),
    }
}

impl From<&Author> for StoredAuthor {
    fn from(author: &Author) -> Self {
        let (owner, unsure_during, also) = match author.clone() {
            Author::Owner(owner) => (owner, None, Vec::new()),
            Author::Unsure(mut running) => {
                let (session, command) = running.remove(0);
                (Owner::Session(session), Some(command), running)
            }
            Author::Outsider(_) => (Owner::User, None, Vec::new()),
        };
        Self {
            owner,
            unsure_during,
            also,
        }
    }
}

impl From<StoredAuthor> for Author {
    fn from(stored: StoredAuthor) -> Self {
        match (stored.owner, stored.unsure_during) {
            (Owner::Session(session), Some(command)) => {
                Self::Unsure([vec![(session, command)], stored.also].concat())
            }
            (owner, _) => Self::Owner(owner),
        }
    }
}

macro_rules! convert_body {
    ($from:ident, $to:ident) => {
        impl From<$from> for $to {
            fn from(body: $from) -> Self {
                match body {
                    $from::Absent => Self::Absent,
                    $from::Text => Self::Text,
                    $from::Binary(hash) => Self::Binary(hash),
                    $from::Symlink(hash) => Self::Symlink(hash),
                    $from::Gitlink(hash) => Self::Gitlink(hash),
                }
            }
        }
    };
}
convert_body!(Body, StoredBody);
convert_body!(StoredBody, Body);
