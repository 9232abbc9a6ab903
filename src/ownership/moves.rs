//! Finds uncommitted lines that turn up in another place: carried from another file or a saved
//! copy, or sorted by a formatter.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::change::ChangeId;
use super::kind::Kind;
use super::run::Run;
use super::token;

/// How many equal lines are tried as the start of a moved block.
const MOST_TRIES: usize = 8;

struct Donor<'a> {
    text: &'a [u8],
    change: ChangeId,
    from: Option<usize>,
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
    /// Its old position, unless it was carried here.
    pub from: Option<usize>,
}

impl<'a> Donors<'a> {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            all: Vec::new(),
        }
    }

    pub fn add_leaving(&mut self, text: &'a [u8], change: ChangeId, at: usize) {
        let last = self.all.last().and_then(|last| last.from);
        self.all.push(Donor {
            text,
            change,
            from: Some(at),
            continues: last.is_some_and(|last| last + 1 == at),
        });
    }

    pub fn add_carried(&mut self, runs: &'a [Run], ids: &BTreeMap<ChangeId, ChangeId>) {
        let mut continues = false;
        for run in runs.iter().filter(|run| run.marks.remover.is_none()) {
            let Some(id) = run.marks.adder else {
                continues = false;
                continue;
            };
            self.all
                .extend(run.text.lines_with_terminator().map(|text| Donor {
                    text,
                    change: ids[&id],
                    from: None,
                    continues: std::mem::replace(&mut continues, true),
                }));
        }
    }

    /// `arriving` are the stretches of `new` that are written anew.
    pub fn find(&self, new: &[&[u8]], arriving: impl Iterator<Item = Range<usize>>) -> Vec<Move> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let key = |text: &[u8]| token::key(text, self.kind);
        let mut keys = Vec::from_iter(self.all.iter().map(|donor| Some(key(donor.text))));
        let mut starts = HashMap::<_, Vec<usize>>::default();
        for (at, &key) in keys.iter().enumerate() {
            starts.entry(key).or_default().push(at);
        }
        let mut moves = Vec::new();
        for stretch in arriving {
            let lines = &new[stretch.clone()];
            let wanted = Vec::from_iter(lines.iter().map(|text| Some(key(text))));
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
                let Some((donors, block)) = blocks.max_by_key(|(donors, _)| donors.len()) else {
                    at += 1;
                    continue;
                };
                keys[donors.clone()].fill(None);
                let pairs = self.all[donors].iter().zip(block.clone());
                moves.extend(pairs.map(|(donor, at)| Move {
                    new: stretch.start + at,
                    change: donor.change,
                    from: donor.from,
                }));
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
