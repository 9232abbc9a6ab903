//! Finds uncommitted lines that turn up in another place: carried from another file or a saved
//! copy, cut and pasted, or sorted by a formatter.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::change::{ChangeId, Ids};
use super::kind::Kind;
use super::run::{self, Line, Run};
use super::token;

/// How many equal lines are tried as the start of a moved block.
const MOST_TRIES: usize = 8;

/// An uncommitted line that may turn up among the new ones.
struct Source<'a> {
    text: &'a [u8],
    change: ChangeId,
    from: Option<usize>,
    /// Follows the source before it, where they come from.
    continues: bool,
}

pub(super) struct Sources<'a> {
    kind: Kind,
    all: Vec<Source<'a>>,
}

/// A new line that is an old one.
pub(super) struct Move {
    pub new: usize,
    pub change: ChangeId,
    /// Its old position, unless it was carried here.
    pub from: Option<usize>,
}

impl<'a> Sources<'a> {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            all: Vec::new(),
        }
    }

    pub fn add_leaving(&mut self, text: &'a [u8], change: ChangeId, at: usize) {
        let last = self.all.last().and_then(|last| last.from);
        self.all.push(Source {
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
            self.add_run(run, ids[&id], std::mem::replace(&mut continues, true));
        }
    }

    /// A block that went from the file whole, as in a cut, is its owner's where it is pasted.
    pub fn add_lost(&mut self, runs: &'a [Run], arriving: &HashSet<&[u8]>) {
        for run in runs
            .iter()
            .filter(|it| it.marks.is_lost() && it.marks.remover.is_none())
        {
            let mut code = token::lines_with_words(&run.text);
            if let Some(id) = run.marks.adder
                && code.clone().count() > 1
                && token::word_bytes(&run.text) >= token::DISTINCT / 2
                && code.all(|line| arriving.contains(line))
            {
                self.add_run(run, id, false);
            }
        }
    }

    fn add_run(&mut self, run: &'a Run, change: ChangeId, mut continues: bool) {
        self.all
            .extend(run.text.lines_with_terminator().map(|text| Source {
                text,
                change,
                from: None,
                continues: std::mem::replace(&mut continues, true),
            }));
    }

    /// `arriving` are the stretches of `new` that are written anew.
    pub fn find(&self, new: &[&[u8]], arriving: impl Iterator<Item = Range<usize>>) -> Vec<Move> {
        if self.all.is_empty() {
            return Vec::new();
        }
        // `import { a }` is not `import a`.
        let has_brace = |text: &[u8]| self.kind == Kind::Web && text.contains(&b'{');
        let key = |text: &[u8]| token::key(text, self.kind) ^ u64::from(has_brace(text));
        let mut keys = Vec::from_iter(self.all.iter().map(|source| Some(key(source.text))));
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
                let Some((sources, block)) = blocks.max_by_key(|(sources, _)| sources.len()) else {
                    at += 1;
                    continue;
                };
                keys[sources.clone()].fill(None);
                let pairs = self.all[sources].iter().zip(block.clone());
                moves.extend(pairs.map(|(source, at)| Move {
                    new: stretch.start + at,
                    change: source.change,
                    from: source.from,
                }));
                (at, floor) = (block.end, block.end);
            }
        }
        moves
    }

    /// The longest block of sources around `start` that equals the wanted lines around `at`.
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

/// Committed lines that a write has just removed, under a change that is not `known`, go to whoever
/// had removed them from the `source` that it carries here.
pub(super) fn carry_removals(
    lines: &mut [Line<'_>],
    source: &[Run],
    ids: &BTreeMap<ChangeId, ChangeId>,
    known: &Ids,
) {
    let removed = run::outline(source).into_iter();
    let removed =
        HashMap::from_iter(removed.filter_map(|it| Some((it.text, it.marks.removed_by()?))));
    for Line { text, marks } in lines.iter_mut().filter(|it| it.marks.in_head()) {
        if marks.remover.is_some_and(|id| !known.contains(&id))
            && let Some(id) = removed.get(text)
        {
            marks.remover = Some(ids[id]);
        }
    }
}

/// Pairs of changes, of which the first removed what the second added: two lines in a row, or one
/// that is unlikely to recur by chance.
pub(super) fn cut_and_pasted(lines: &[Line<'_>]) -> Vec<(ChangeId, ChangeId)> {
    let passages = |change: fn(&Line<'_>) -> Option<ChangeId>| {
        let changed = lines
            .iter()
            .filter_map(|it| Some((change(it)?, it.text.trim_ascii())));
        let changed = Vec::from_iter(changed.filter(|it| token::has_words(it.1)));
        let single = changed
            .iter()
            .filter(|it| token::word_bytes(it.1) >= token::DISTINCT);
        let single = single.map(|&(id, text)| ([text, b""], id));
        let pairs = changed.array_windows().filter(|[a, b]| a.0 == b.0);
        Vec::from_iter(single.chain(pairs.map(|[a, b]| ([a.1, b.1], a.0))))
    };
    let cut = HashMap::from_iter(passages(|it| it.marks.removed_by()));
    let pasted = passages(|it| it.marks.added_by().filter(|_| it.marks.on_disk()));
    let moved = pasted
        .into_iter()
        .filter_map(|(text, id)| Some((*cut.get(&text)?, id)));
    moved.collect()
}

/// The lines that `new` has more often than the disk had.
pub(super) fn arriving<'a>(old: &[Line<'_>], new: &[&'a [u8]]) -> HashSet<&'a [u8]> {
    let mut left = HashMap::<_, usize>::default();
    for line in old.iter().filter(|it| it.marks.on_disk()) {
        *left.entry(line.text).or_default() += 1;
    }
    let mut is_new = |line: &[u8]| match left.get_mut(line) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    new.iter().copied().filter(|line| is_new(line)).collect()
}
