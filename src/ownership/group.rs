//! Splits a hunk into the smallest groups of old and new lines that belong together, so that
//! neighbouring lines of different owners stay apart and formatting is told from rewriting.

use std::ops::Range;

use super::align::{Hunk, matches};
use super::kind::Kind;
use super::shape;
use super::token::{self, Depth, Tokens};

/// Past this many tokens that differ, the lines between two known pairs are one group.
const MOST_TOKENS: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Same,
    /// The same tokens.
    Format,
    /// No tokens on either side: blank lines, lone braces.
    Filler,
    Similar,
    /// Also when one side is empty.
    Unlike,
}

#[derive(Debug, Clone)]
pub(super) struct Group {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub likeness: Likeness,
}

/// Groups that cover the hunk, in order.
pub(super) fn groups(
    hunk: &Hunk,
    old: &[&[u8]],
    new: &[&[u8]],
    kind: Kind,
    by_hand: bool,
) -> Vec<Group> {
    let (old, new) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
    let mut groups = if old.is_empty() || new.is_empty() {
        let bare =
            |line: &&[u8]| !token::has_words(line) && Tokens::of(&[line], kind).hashes.is_empty();
        let likeness = match old.iter().chain(new).all(bare) {
            true => Likeness::Filler,
            false => Likeness::Unlike,
        };
        vec![group(0..old.len(), 0..new.len(), likeness)]
    } else {
        let (old_tokens, new_tokens) = (Tokens::of(old, kind), Tokens::of(new, kind));
        let sides = Sides {
            old,
            new,
            old_tokens,
            new_tokens,
            kind,
        };
        sides.fill(sides.related(), by_hand)
    };
    for group in &mut groups {
        group.old = group.old.start + hunk.old.start..group.old.end + hunk.old.start;
        group.new = group.new.start + hunk.new.start..group.new.end + hunk.new.start;
    }
    groups
}

fn group(old: Range<usize>, new: Range<usize>, likeness: Likeness) -> Group {
    Group { old, new, likeness }
}

/// Where `{ a, b }` is spread over four lines, the middle two are as balanced as it was. Gives this
/// `side` of a group the lone brackets above it that `other` starts with, so their closers follow.
fn take_openers(lines: &[&[u8]], side: &mut Range<usize>, gap: &mut Range<usize>, other: &[&[u8]]) {
    let is_lead = |byte: &u8| byte.is_ascii_whitespace() || b"{(|".contains(byte);
    let openers = |lines: &[&[u8]]| {
        let lead = lines.iter().copied().flatten().copied().take_while(is_lead);
        Depth::of_bytes(lead).size()
    };
    while openers(&lines[side.clone()]) < openers(other)
        && let Some(at) = gap.clone().next_back()
        && lines[at].iter().all(is_lead)
        && !token::is_blank(lines[at])
    {
        (side.start, gap.end) = (at, at);
    }
}

struct Sides<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    old_tokens: Tokens,
    new_tokens: Tokens,
    kind: Kind,
}

/// An old and a new line, and the weight and number of the tokens that they share.
struct Link {
    old: usize,
    new: usize,
    weight: usize,
    tokens: usize,
}

impl Sides<'_> {
    /// The groups whose sides have tokens in common.
    fn related(&self) -> Vec<Group> {
        let (mut groups, mut old, mut new) = (Vec::new(), 0, 0);
        if self.old_tokens.hashes != self.new_tokens.hashes {
            // Whole lines go first, or a similar new line would draw tokens from its neighbour.
            fn whole(tokens: &Tokens, lines: usize) -> (Vec<usize>, Vec<&[u64]>) {
                let lines = (0..lines).map(|line| (line, tokens.in_line(line)));
                lines.filter(|(_, tokens)| tokens.len() > 1).unzip()
            }
            let (old_lines, old_keys) = whole(&self.old_tokens, self.old.len());
            let (new_lines, new_keys) = whole(&self.new_tokens, self.new.len());
            let mut counts = foldhash::HashMap::<_, usize>::default();
            for &key in old_keys.iter().chain(&new_keys) {
                *counts.entry(key).or_default() += 1;
            }
            let pairs = matches(&old_keys, &new_keys).into_iter();
            for (a, b) in pairs.filter(|&(a, _)| counts[old_keys[a]] == 2) {
                let (a, b) = (old_lines[a], new_lines[b]);
                self.link(old..a, new..b, &mut groups);
                groups.push(group(a..a + 1, b..b + 1, Likeness::Format));
                (old, new) = (a + 1, b + 1);
            }
        }
        self.link(old..self.old.len(), new..self.new.len(), &mut groups);
        groups
    }

    fn link(&self, old: Range<usize>, new: Range<usize>, groups: &mut Vec<Group>) {
        let (a, b) = (
            self.old_tokens.in_lines(&old),
            self.new_tokens.in_lines(&new),
        );
        let same_start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let same_end = a
            .iter()
            .rev()
            .zip(b.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let differing = a.len().min(b.len()).saturating_sub(same_start + same_end);
        if a.is_empty() || b.is_empty() || differing > MOST_TOKENS {
            return;
        }
        let starts = (
            self.old_tokens.span(&old).start,
            self.new_tokens.span(&new).start,
        );
        let (mut old_left, mut new_left): (Vec<_>, Vec<_>) = (
            old.clone()
                .map(|line| self.old_tokens.in_line(line).len())
                .collect(),
            new.clone()
                .map(|line| self.new_tokens.in_line(line).len())
                .collect(),
        );
        let mut links = Vec::<Link>::new();
        for (a, b) in matches(a, b) {
            let link = Link {
                old: self.old_tokens.lines[starts.0 + a],
                new: self.new_tokens.lines[starts.1 + b],
                weight: self.old_tokens.weights[starts.0 + a],
                tokens: 1,
            };
            old_left[link.old - old.start] -= 1;
            new_left[link.new - new.start] -= 1;
            match links.last_mut() {
                Some(last) if (last.old, last.new) == (link.old, link.new) => {
                    (last.weight, last.tokens) = (last.weight + link.weight, last.tokens + 1)
                }
                _ => links.push(link),
            }
        }
        // Any two lines share an `=`. A link counts between lines that were only wrapped anew, or
        // when it is half of one of them.
        links.retain(|link| {
            let wrapped = old_left[link.old - old.start] + new_left[link.new - new.start] == 0;
            let lighter = || {
                let old = self.old_tokens.weight(&(link.old..link.old + 1));
                old.min(self.new_tokens.weight(&(link.new..link.new + 1)))
            };
            wrapped || 2 * link.weight >= lighter()
        });
        for links in links.chunk_by(|a, b| a.old == b.old || a.new == b.new) {
            let (first, last) = (&links[0], &links[links.len() - 1]);
            let (old, new) = (first.old..last.old + 1, first.new..last.new + 1);
            let shared: usize = links.iter().map(|link| link.weight).sum();
            if self.is_format(&old, &new) {
                groups.push(group(old, new, Likeness::Format));
            } else if 4 * shared >= self.old_tokens.weight(&old) + self.new_tokens.weight(&new) {
                let weight = self.old_tokens.weight(&old);
                let subject = |line| token::subject(line, self.kind);
                let kept_tokens: usize = links.iter().map(|link| link.tokens).sum();
                // Two entries of one list look alike, and yet one is no edit of the other.
                let is_edit = subject(self.old[old.start]) == subject(self.new[new.start])
                    || shared == self.new_tokens.weight(&new)
                    || shared == weight
                    || 4 * kept_tokens > 3 * self.old_tokens.span(&old).len();
                groups.push(group(
                    old,
                    new,
                    if is_edit {
                        Likeness::Similar
                    } else {
                        Likeness::Unlike
                    },
                ));
            }
        }
    }

    /// The same tokens; in an import, whose names formatters sort, in any order.
    fn is_format(&self, old: &Range<usize>, new: &Range<usize>) -> bool {
        let (a, b) = (self.old_tokens.in_lines(old), self.new_tokens.in_lines(new));
        let sorted = |tokens: &[u64]| {
            let mut tokens = tokens.to_vec();
            tokens.sort_unstable();
            tokens
        };
        a == b || shape::is_import(self.old[old.start]) && sorted(a) == sorted(b)
    }

    /// Adds groups for the lines between the related ones.
    fn fill(&self, related: Vec<Group>, by_hand: bool) -> Vec<Group> {
        let mut groups = Vec::<Group>::new();
        let end = group(
            self.old.len()..self.old.len(),
            self.new.len()..self.new.len(),
            Likeness::Same,
        );
        for mut next in related.into_iter().chain([end]) {
            let (mut old, mut new) = (0..next.old.start, 0..next.new.start);
            if let Some(last) = groups.last_mut() {
                (old.start, new.start) = (last.old.end, last.new.end);
                self.close(last, &mut old, &mut new, true);
            }
            if old.is_empty() || new.is_empty() {
                self.close(&mut next, &mut old, &mut new, false);
            }
            if !by_hand {
                take_openers(
                    self.new,
                    &mut next.new,
                    &mut new,
                    &self.old[next.old.clone()],
                );
                take_openers(
                    self.old,
                    &mut next.old,
                    &mut old,
                    &self.new[next.new.clone()],
                );
            }
            self.fill_gap(old, new, &mut groups);
            groups.push(next);
        }
        groups.pop();
        for group in &mut groups {
            if self.old[group.old.clone()] == self.new[group.new.clone()] {
                group.likeness = Likeness::Same;
            }
        }
        groups
    }

    /// Gives a group the lone brackets that wrapping moved to, or from, a line of their own. They
    /// are taken from the gap beside it, which lies after it or before it.
    fn close(
        &self,
        group: &mut Group,
        old: &mut Range<usize>,
        new: &mut Range<usize>,
        after: bool,
    ) {
        let mut open =
            Depth::of(&self.new[group.new.clone()]) - Depth::of(&self.old[group.old.clone()]);
        let take = |gap: &mut Range<usize>| if after { gap.next() } else { gap.next_back() };
        let nearest = |lines: &[&[u8]], tokens: &Tokens, gap: &Range<usize>| {
            let bare = take(&mut gap.clone()).filter(|&at| tokens.in_line(at).is_empty());
            bare.map_or(Depth::default(), |at| Depth::of(&lines[at..=at]))
        };
        loop {
            let from_old = nearest(self.old, &self.old_tokens, old);
            let from_new = nearest(self.new, &self.new_tokens, new);
            // One line on each side is needed where wrapping split a line such as `)};`.
            let choices = [
                (false, true, open + from_new),
                (true, false, open - from_old),
                (true, true, open + from_new - from_old),
            ];
            let Some((takes_old, takes_new, left)) =
                choices.into_iter().find(|it| it.2.size() < open.size())
            else {
                return;
            };
            open = left;
            for (takes, lines, gap) in [
                (takes_old, &mut group.old, &mut *old),
                (takes_new, &mut group.new, &mut *new),
            ] {
                if let Some(at) = takes.then(|| take(gap)).flatten() {
                    *lines = lines.start.min(at)..lines.end.max(at + 1);
                }
            }
        }
    }

    fn fill_gap(&self, mut old: Range<usize>, mut new: Range<usize>, groups: &mut Vec<Group>) {
        let braces =
            |line| <[u8]>::iter(line).filter(|byte| matches!(byte, b'{' | b'}' | b'(' | b')' | 0));
        let pairs = |a: usize, b: usize| {
            self.old_tokens.in_line(a) == self.new_tokens.in_line(b)
                && token::is_blank(self.old[a]) == token::is_blank(self.new[b])
                && braces(self.old[a]).eq(braces(self.new[b]))
        };
        let pair = |(a, b)| group(a..a + 1, b..b + 1, Likeness::Format);
        let leading = old
            .clone()
            .zip(new.clone())
            .take_while(|&(a, b)| pairs(a, b))
            .count();
        groups.extend(old.by_ref().zip(new.by_ref()).take(leading).map(pair));
        let backward = old.clone().rev().zip(new.clone().rev());
        let trailing = backward.take_while(|&(a, b)| pairs(a, b)).count();
        (old.end, new.end) = (old.end - trailing, new.end - trailing);
        let after = (old.end..).zip(new.end..).take(trailing).map(pair);
        if !old.is_empty() || !new.is_empty() {
            let bare =
                self.old_tokens.span(&old).is_empty() && self.new_tokens.span(&new).is_empty();
            groups.push(group(
                old,
                new,
                if bare {
                    Likeness::Filler
                } else {
                    Likeness::Unlike
                },
            ));
        }
        groups.extend(after);
    }
}
