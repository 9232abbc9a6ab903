//! After a change of indentation or wrapping, a line diff pairs a `}`, a blank line or a repeated
//! statement with the wrong twin, and so cuts one reformatted passage into unrelated hunks.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::align::Hunk;
use super::kind::Kind;
use super::token::{self, Depth, Tokens};

/// So many unchanged lines in a row are not paired by chance.
const SURE_LINES: usize = 24;
/// Nor is a line of so many letters and digits, if no other line has the same tokens.
const SURE_WORDS: usize = 12;

/// Joins hunks that nothing sure keeps apart, where one has the tokens that another lacks.
pub(super) fn join_hunks(hunks: Vec<Hunk>, old: &[&[u8]], new: &[&[u8]], kind: Kind) -> Vec<Hunk> {
    let replaces = |hunk: &Hunk| !hunk.old.is_empty() && !hunk.new.is_empty();
    if !hunks.iter().any(replaces) {
        return hunks;
    }
    let counts = LazyCell::new(|| {
        let mut counts = HashMap::<_, usize>::default();
        for line in old.iter().chain(new) {
            *counts
                .entry(token::key(line.trim_ascii(), kind))
                .or_default() += 1;
        }
        counts
    });
    let is_sure = |line: &&[u8]| {
        token::word_bytes(line) >= SURE_WORDS && counts[&token::key(line.trim_ascii(), kind)] == 2
    };
    let loose = |a: &Hunk, b: &Hunk| {
        let between = &old[a.old.end..b.old.start];
        between.len() < SURE_LINES && !between.iter().any(is_sure)
    };
    let unexplained =
        |hunk: &Hunk| unexplained(&old[hunk.old.clone()], &new[hunk.new.clone()], kind);
    let joined = hunks.chunk_by(loose).flat_map(|near| {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let whole = Hunk {
            old: first.old.start..last.old.end,
            new: first.new.start..last.new.end,
        };
        if near.len() > 1 && near.iter().any(replaces) {
            let (apart, together) = (
                near.iter().map(unexplained).sum::<usize>(),
                unexplained(&whole),
            );
            let size = Tokens::of(&old[whole.old.clone()], kind).hashes.len();
            if together < apart && (2 * together <= apart || 2 * together <= size) {
                return vec![whole];
            }
        }
        near.to_vec()
    });
    joined.collect()
}

/// How many tokens, and unmatched brackets, only one side has.
fn unexplained(old: &[&[u8]], new: &[&[u8]], kind: Kind) -> usize {
    let mut counts = HashMap::<_, isize>::default();
    for (lines, sign) in [(old, -1), (new, 1)] {
        for hash in Tokens::of(lines, kind).hashes {
            *counts.entry(hash).or_default() += sign;
        }
    }
    let tokens: usize = counts.values().map(|count| count.unsigned_abs()).sum();
    tokens + (Depth::of(old) - Depth::of(new)).size()
}
