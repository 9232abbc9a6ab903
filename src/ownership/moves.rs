//! Finds uncommitted lines that turn up in another place: moved or sorted in one step, cut in an
//! earlier one, or carried from another file.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::change::ChangeId;
use super::kind::Kind;
use super::run::{Marks, Run};
use super::token::{self, DISTINCT};

/// How many equal lines are tried as the start of a moved block.
const MOST_TRIES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The line at this position, which the step takes from its place.
    Here(usize),
    Tombstone,
    Carried,
}

struct Donor<'a> {
    text: &'a [u8],
    change: ChangeId,
    source: Source,
    /// Follows the donor before it, where they come from.
    continues: bool,
}

pub(super) struct Donors<'a> {
    kind: Kind,
    all: Vec<Donor<'a>>,
}

/// A new line that is an old one.
pub(super) struct Move {
    pub new: usize,
    pub change: ChangeId,
    pub source: Source,
}

impl<'a> Donors<'a> {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            all: Vec::new(),
        }
    }

    fn add(&mut self, text: &'a [u8], change: ChangeId, source: Source, continues: bool) {
        let donors = text
            .lines_with_terminator()
            .enumerate()
            .map(|(at, text)| Donor {
                text,
                change,
                source,
                continues: continues || at > 0,
            });
        self.all.extend(donors);
    }

    pub fn add_leaving(&mut self, text: &'a [u8], change: ChangeId, at: usize) {
        let continues = self
            .all
            .last()
            .is_some_and(|last| at > 0 && last.source == Source::Here(at - 1));
        self.add(text, change, Source::Here(at), continues);
    }

    pub fn add_tombstones(&mut self, weave: impl Iterator<Item = (&'a [u8], Marks)>) {
        let mut continues = false;
        for (text, marks) in weave {
            let change = marks
                .adder
                .filter(|_| marks.is_lost() && marks.remover.is_none());
            if let Some(change) = change {
                self.add(text, change, Source::Tombstone, continues);
            }
            continues = change.is_some();
        }
    }

    pub fn add_carried(&mut self, runs: &'a [Run], ids: &BTreeMap<ChangeId, ChangeId>) {
        let mut continues = false;
        for run in runs.iter().filter(|run| run.marks.remover.is_none()) {
            if let Some(id) = run.marks.adder {
                self.add(&run.text, ids[&id], Source::Carried, continues);
            }
            continues = run.marks.adder.is_some();
        }
    }

    /// `arriving` are the stretches of `new` that are written anew, and `leaving` all lines that go.
    pub fn find(&self, new: &[&[u8]], arriving: &[Range<usize>], leaving: &[&[u8]]) -> Vec<Move> {
        if self.all.is_empty() || arriving.is_empty() {
            return Vec::new();
        }
        let key = |text: &[u8]| token::key(text, self.kind);
        let mut keys = Vec::from_iter(self.all.iter().map(|donor| Some(key(donor.text))));
        let mut starts = HashMap::<_, Vec<usize>>::default();
        for (at, &key) in keys.iter().enumerate() {
            starts.entry(key).or_default().push(at);
        }
        let leaving: HashSet<_> = leaving.iter().map(|text| Some(key(text))).collect();
        let mut moves = Vec::new();
        for stretch in arriving {
            let lines = &new[stretch.clone()];
            let wanted = Vec::from_iter(lines.iter().map(|text| Some(key(text))));
            let words =
                |lines: &[&[u8]]| lines.iter().map(|it| token::word_bytes(it)).sum::<usize>();
            let all_words = words(lines);
            let only_reordered = (lines.iter().zip(&wanted))
                .all(|(text, key)| !token::has_words(text) || leaving.contains(key));
            let (mut at, mut floor) = (0, 0);
            while at < lines.len() {
                let tries = starts
                    .get(&wanted[at])
                    .filter(|_| token::has_words(lines[at]));
                let tries = tries
                    .into_iter()
                    .flatten()
                    .filter(|&&it| keys[it].is_some());
                let blocks = tries
                    .take(MOST_TRIES)
                    .map(|&start| self.block(&keys, start, &wanted, floor, at));
                let believable = blocks.filter(|(donors, block)| {
                    let words = words(&lines[block.clone()]);
                    let (distinct, alone) = (words >= DISTINCT, words == all_words);
                    let whole = !self.all[donors.start].continues
                        && self.all.get(donors.end).is_none_or(|next| !next.continues);
                    match self.all[donors.start].source {
                        Source::Carried => true,
                        Source::Here(_) => {
                            distinct
                                || only_reordered
                                || whole && token::indent(lines[at]).is_empty()
                        }
                        Source::Tombstone => {
                            alone && (distinct || whole) || whole && distinct && block.len() > 1
                        }
                    }
                });
                let Some((donors, block)) = believable.max_by_key(|(donors, _)| donors.len())
                else {
                    at += 1;
                    continue;
                };
                keys[donors.clone()].fill(None);
                moves.extend(
                    self.all[donors]
                        .iter()
                        .zip(block.clone())
                        .map(|(donor, at)| Move {
                            new: stretch.start + at,
                            change: donor.change,
                            source: donor.source,
                        }),
                );
                (at, floor) = (block.end, block.end);
            }
        }
        moves
    }

    /// The longest block of donors around `start` that equals the wanted lines around `at`.
    fn block(
        &self,
        keys: &[Option<u64>],
        start: usize,
        wanted: &[Option<u64>],
        floor: usize,
        at: usize,
    ) -> (Range<usize>, Range<usize>) {
        let up = (1..=start.min(at - floor))
            .take_while(|by| {
                self.all[start - by + 1].continues && keys[start - by] == wanted[at - by]
            })
            .count();
        let down = (1..(keys.len() - start).min(wanted.len() - at))
            .take_while(|by| self.all[start + by].continues && keys[start + by] == wanted[at + by])
            .count();
        (start - up..start + down + 1, at - up..at + down + 1)
    }
}
