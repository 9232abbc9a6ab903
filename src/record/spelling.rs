//! Which lines of a change the text of a command spells out. Pure.
//!
//! Texts are compared as words and marks. White space, quotes, escapes, commas and semicolons are
//! left out, since a shell or a formatter changes those between the text and the file.

use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;

use crate::git::lines::{self, Hunk};

/// A passage with this many bytes of words and marks is not in a text by chance.
const DISTINCT_BYTES: usize = 48;

/// The most bytes that are searched for one change, over all of its lines.
const SEARCHED_BYTES: usize = 1 << 30;

/// A text's words and marks, each between two spaces.
#[derive(Debug)]
pub struct Spelling(Vec<u8>);

/// Some lines of a change.
#[derive(Debug, PartialEq)]
pub struct Passage {
    pub lines: Hunk,
    /// The index of the one text that accounts for them.
    pub source: Option<usize>,
    pub held: Held,
}

/// How much of a passage its source holds, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    /// Not every line. It may hold only the words that changed, as a `sed` script does.
    Partly,
    /// Every line, but so little that anybody might have written the same.
    Briefly,
    Distinctly,
}

impl Spelling {
    pub fn of(text: &[u8]) -> Self {
        let mut spelling = vec![b' '];
        for line in text.lines() {
            // A patch puts this before each line that it adds.
            let mut rest = &line[line.iter().take_while(|&&byte| byte == b'+').count()..];
            while let Some(&first) = rest.first() {
                let word = rest.iter().take_while(|&&byte| is_word(byte)).count();
                let length = match rest {
                    [b'\\', b'n' | b'r' | b't', ..] => 2,
                    _ => word.max(1),
                };
                if !first.is_ascii_whitespace() && !b"\\'\",;".contains(&first) {
                    spelling.extend_from_slice(&rest[..length]);
                    spelling.push(b' ');
                }
                rest = &rest[length..];
            }
        }
        Self(spelling)
    }

    /// Whether it holds each of these lines somewhere.
    pub fn holds_each(&self, lines: &[&[u8]]) -> bool {
        lines.iter().all(|line| self.holds(&Self::of(line)))
    }

    /// A bound on what it can add to a file, with room for indentation.
    pub fn most_bytes(&self) -> usize {
        4 * self.0.len()
    }

    fn of_lines(lines: &[&[u8]]) -> Self {
        Self::of(&lines.concat())
    }

    fn holds(&self, other: &Self) -> bool {
        self.0.contains_str(&other.0)
    }

    fn has_word(&self) -> bool {
        self.0.iter().copied().any(is_word)
    }

    fn held_whole(&self) -> Held {
        match self.0.iter().filter(|&&byte| byte != b' ').count() >= DISTINCT_BYTES {
            true => Held::Distinctly,
            false => Held::Briefly,
        }
    }

    /// What is left of it without the start and the end that it has in common with `other`.
    fn difference(&self, other: &Self) -> Self {
        let [own, other] = [self, other].map(|it| Vec::from_iter(it.0.fields_with(|c| c == ' ')));
        let start = own.iter().zip(&other).take_while(|(a, b)| a == b).count();
        let ends = own[start..].iter().rev().zip(other[start..].iter().rev());
        let end = own.len() - ends.take_while(|(a, b)| a == b).count();
        Self::of(&own[start..end].join(&b' '))
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The whole change in order, cut where its source changes. `None` if it is too large to search.
pub fn passages(old: &[&[u8]], new: &[&[u8]], texts: &[&Spelling]) -> Option<Vec<Passage>> {
    let hunks = lines::hunks_of(old.iter().copied(), new.iter().copied());
    let changed: usize = hunks
        .iter()
        .map(|it| it.before.len() + it.after.len())
        .sum();
    let searched = changed.saturating_mul(texts.iter().map(|it| it.0.len()).sum());
    let change = Change { old, new, texts };
    let of_hunk = |hunk: Hunk| match hunk.before.is_empty() {
        true => change.insertion(&hunk),
        false => vec![change.replacement(hunk)],
    };
    (searched <= SEARCHED_BYTES).then(|| hunks.into_iter().flat_map(of_hunk).collect())
}

struct Change<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    texts: &'a [&'a Spelling],
}

/// New lines, and the one text that holds them.
type Run = (Range<usize>, Option<usize>);

impl Change<'_> {
    fn holders(&self, test: impl Fn(&Spelling) -> bool) -> Vec<usize> {
        Vec::from_iter((0..self.texts.len()).filter(|&index| test(self.texts[index])))
    }

    fn replacement(&self, lines: Hunk) -> Passage {
        let sides = [
            &self.old[lines.before.clone()],
            &self.new[lines.after.clone()],
        ];
        let [old, new] = sides.map(Spelling::of_lines);
        let words = Some(new.difference(&old)).filter(Spelling::has_word);
        let words = words.unwrap_or_else(|| old.difference(&new));
        let of_lines = self.holders(|text| sides.iter().all(|side| text.holds_each(side)));
        let (source, held) = match (&of_lines[..], &self.holders(|it| it.holds(&words))[..]) {
            _ if !words.has_word() => (None, Held::Partly),
            ([source], _) => (Some(*source), old.held_whole().max(new.held_whole())),
            (_, [source]) => (Some(*source), Held::Partly),
            _ => (None, Held::Partly),
        };
        Passage {
            lines,
            source,
            held,
        }
    }

    /// Two commands that add to the same place make one hunk.
    fn insertion(&self, hunk: &Hunk) -> Vec<Passage> {
        let mut runs = self.telling_runs(hunk.after.clone());
        if runs.is_empty() {
            runs.push((hunk.after.clone(), None));
        }
        let mut starts = vec![hunk.after.start];
        starts.extend(
            runs.windows(2)
                .map(|it| self.boundary(hunk, &it[0], &it[1])),
        );
        starts.push(hunk.after.end);
        let mut passages: Vec<Passage> = Vec::new();
        for (bounds, &(_, source)) in starts.windows(2).zip(&runs) {
            let (after, lines) = (bounds[0]..bounds[1], &self.new[bounds[0]..bounds[1]]);
            let mut held = match source.filter(|&it| self.texts[it].holds_each(lines)) {
                Some(_) => Spelling::of_lines(lines).held_whole(),
                None => Held::Partly,
            };
            let (mut start, mut source) = (after.start, source);
            // Lines amid a text's own may be a later change of those, so they are not parted.
            let earlier = |it: &Passage| source.is_some() && it.source == source;
            if let Some(first) = passages.iter().position(earlier) {
                (start, held) = (passages[first].lines.after.start, Held::Partly);
                let mut between = passages.drain(first..).skip(1);
                source.take_if(|_| between.any(|it| it.source.is_some()));
            }
            let lines = Hunk {
                before: hunk.before.clone(),
                after: start..after.end,
            };
            passages.push(Passage {
                lines,
                source,
                held,
            });
        }
        passages
    }

    /// From the first to the last of the lines with words that just one text holds, or that none
    /// does. The lines between two runs could be anybody's, as `}` could.
    fn telling_runs(&self, added: Range<usize>) -> Vec<Run> {
        let telling = added.filter_map(|at| {
            let line = Some(Spelling::of(self.new[at])).filter(Spelling::has_word)?;
            let holders = self.holders(|text| text.holds(&line));
            (holders.len() <= 1).then(|| (at..at + 1, holders.first().copied()))
        });
        let mut runs = joined(telling, |source, lines| self.reads(source, lines));
        if runs.iter().any(|(_, source)| source.is_none()) {
            for (lines, source) in &mut runs {
                let held = Spelling::of_lines(&self.new[lines.clone()]).held_whole();
                source.take_if(|_| held < Held::Distinctly);
            }
        }
        joined(runs, |_, _| true)
    }

    /// Whether the text has these lines one after the other.
    fn reads(&self, source: Option<usize>, lines: Range<usize>) -> bool {
        source.is_none_or(|it| self.texts[it].holds(&Spelling::of_lines(&self.new[lines])))
    }

    /// Where the lower run begins: where both texts can be read up to, and between two blocks.
    fn boundary(&self, hunk: &Hunk, upper: &Run, lower: &Run) -> usize {
        let is_blank = |at: usize| self.new[at].trim().is_empty();
        // Blocks that bring a blank line bring it on the same side.
        let blank_leads = is_blank(hunk.after.start);
        let fit = |&at: &usize| {
            let line = (at..lower.0.start).find(|&at| !is_blank(at));
            let line = self.new[line.unwrap_or(lower.0.start)];
            (
                self.reads(upper.1, upper.0.end - 1..at)
                    && self.reads(lower.1, at..lower.0.start + 1),
                !matches!(line.trim_start(), [b'}' | b')' | b']', ..]),
                Reverse(line.len() - line.trim_start().len()),
                is_blank(at) == blank_leads && is_blank(at - 1) != blank_leads,
            )
        };
        (upper.0.end..=lower.0.start)
            .max_by_key(fit)
            .unwrap_or(lower.0.start)
    }
}

/// Makes one of two runs in a row that have one source, if the lines where they meet pass `test`.
fn joined(
    runs: impl IntoIterator<Item = Run>,
    test: impl Fn(Option<usize>, Range<usize>) -> bool,
) -> Vec<Run> {
    let mut all: Vec<Run> = Vec::new();
    for (lines, source) in runs {
        match all.last_mut() {
            Some((last, same))
                if *same == source && test(source, last.end - 1..lines.start + 1) =>
            {
                last.end = lines.end
            }
            _ => all.push((lines, source)),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each passage's new lines, with its source.
    fn cut(old: &str, new: &str, texts: [&str; 2]) -> Vec<(String, Option<usize>, Held)> {
        let texts = texts.map(|it| Spelling::of(it.as_bytes()));
        let [old, new] = [old, new].map(|it| lines::split(it.as_bytes()));
        let passages = passages(&old, &new, &texts.each_ref()).unwrap().into_iter();
        let text = |it: &Passage| String::from_utf8(new[it.lines.after.clone()].concat()).unwrap();
        passages.map(|it| (text(&it), it.source, it.held)).collect()
    }

    fn function(name: &str) -> String {
        format!(
            "/**\n * The {name} of it.\n */\nfunction {name}(input) {{\n  check({name}, input);\n\n  return input;\n}}\n"
        )
    }

    #[test]
    fn blocks_that_two_texts_add_in_one_place_are_parted_whole() {
        let [old, a, b] = ["old", "first", "second"].map(function);
        let appended = [format!("\n{a}"), format!("\n{b}")];
        let inserted = [format!("{a}\n"), format!("{b}\n")];
        for (blocks, new) in [
            (&appended, format!("{old}{}", appended.concat())),
            (&inserted, format!("{}{old}", inserted.concat())),
            (&[a.clone(), b.clone()], format!("{old}{a}{b}")),
        ] {
            // A script that replaces an anchor holds that too.
            let texts = blocks
                .each_ref()
                .map(|it| format!("s.replace({old:?}, {:?})", format!("{it}{old}")));
            let whole = |at: usize| (blocks[at].clone(), Some(at), Held::Distinctly);
            assert_eq!(
                cut(&old, &new, [&texts[0], &texts[1]]),
                [whole(0), whole(1)]
            );
        }
    }

    #[test]
    fn a_changed_line_goes_to_the_one_text_that_has_its_new_words() {
        let texts = ["sed -i 's/ }/, cat }/' f", "sed -i 's/ }/, category }/' f"];
        let source = |new| cut("import { a }\n", new, texts)[0].1;
        assert_eq!(source("import { a, cat }\n"), Some(0));
        assert_eq!(source("import {\n  a,\n  category,\n}\n"), Some(1));
        assert_eq!(source("import { a, cat, category }\n"), None);
        assert_eq!(source("import {a}\n"), None);
    }

    #[test]
    fn lines_that_a_text_holds_by_chance_are_not_its_own() {
        let (a, draft) = (function("first"), function("draft"));
        let new = format!("{a}\n{draft}");
        let expected = [
            (format!("{a}\n"), Some(0), Held::Distinctly),
            (draft, None, Held::Partly),
        ];
        assert_eq!(cut("", &new, [&a, "make"]), expected);
    }

    #[test]
    fn a_block_is_not_parted_around_anothers_line() {
        let a = function("first");
        let new = a.replace("check(first, input)", "verify()");
        assert_eq!(
            cut("", &new, [&a, "sed 's/check.*/verify();/'"]),
            [(new.clone(), None, Held::Partly)]
        );
    }
}
