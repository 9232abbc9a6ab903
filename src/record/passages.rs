//! Cuts a change into passages, by which of several texts holds them. Pure.
//!
//! A text also holds anchors, context and its own code. So it counts only for lines that it has one
//! after the other, and never for a mere deletion.

use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;

use super::BareText;
use crate::git::lines::{self, Hunk};

/// The most bytes that are searched for one change, over all of its lines.
const SEARCHED_BYTES: usize = 1 << 30;

/// Some lines of a change.
#[derive(Debug, PartialEq)]
pub struct Passage {
    pub lines: Hunk,
    /// The one text that accounts for them.
    pub source: Option<Source>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Source {
    pub index: usize,
    /// It holds whole lines, and too many for anybody else to have written the same.
    pub is_distinct: bool,
}

/// The whole change, in order. `None` if it is too large to search.
pub fn of(old: &[&[u8]], new: &[&[u8]], texts: &[&BareText]) -> Option<Vec<Passage>> {
    let hunks = lines::hunks_of(old.iter().copied(), new.iter().copied());
    let changed: usize = hunks
        .iter()
        .map(|it| it.before.len() + it.after.len())
        .sum();
    let searched = changed.saturating_mul(texts.iter().map(|it| it.bytes()).sum());
    let change = Change { old, new, texts };
    let of_hunk = |lines: Hunk| match lines.before.is_empty() {
        true => change.insertion(&lines),
        false => vec![Passage {
            source: change.source_of_replacement(&lines),
            lines,
        }],
    };
    (searched <= SEARCHED_BYTES).then(|| hunks.into_iter().flat_map(of_hunk).collect())
}

struct Change<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    texts: &'a [&'a BareText],
}

/// New lines, and the index of the one text that holds them.
struct Run {
    lines: Range<usize>,
    text: Option<usize>,
}

impl Change<'_> {
    fn holders(&self, test: impl Fn(&BareText) -> bool) -> Vec<usize> {
        Vec::from_iter((0..self.texts.len()).filter(|&index| test(self.texts[index])))
    }

    fn bare(&self, lines: Range<usize>) -> BareText {
        BareText::of_lines(&self.new[lines])
    }

    /// Whether the text has these new lines one after the other. With no text, any lines will do.
    fn reads(&self, text: Option<usize>, lines: Range<usize>) -> bool {
        text.is_none_or(|it| self.texts[it].holds(&self.bare(lines)))
    }

    fn source_of_lines(&self, index: usize, lines: Range<usize>) -> Source {
        Source {
            index,
            is_distinct: self.bare(lines).is_distinct(),
        }
    }

    /// The one text that has the old and the new lines, or else the words that changed, as a `sed`
    /// script does.
    fn source_of_replacement(&self, hunk: &Hunk) -> Option<Source> {
        let sides = [
            &self.old[hunk.before.clone()],
            &self.new[hunk.after.clone()],
        ]
        .map(<[_]>::concat);
        let [old, new] = sides.each_ref().map(|it| BareText::of(it));
        let [went, came] = BareText::differences([&sides[0], &sides[1]]);
        let of_lines = self.holders(|text| text.holds(&old) && text.holds(&new));
        match (&of_lines[..], &self.holders(|text| text.holds(&came))[..]) {
            _ if !came.has_word() => None,
            (&[index], _) => Some(self.source_of_lines(index, hunk.after.clone())),
            (_, &[index]) if self.texts[index].holds(&went) => Some(Source {
                index,
                is_distinct: false,
            }),
            _ => None,
        }
    }

    /// Two commands that add to the same place make one hunk.
    fn insertion(&self, hunk: &Hunk) -> Vec<Passage> {
        let runs = self.covering(hunk.after.clone(), self.telling_runs(hunk.after.clone()));
        // A run that is no sibling of the first is inside the one above, and may be a later change of it.
        let indent = self.indent(hunk.after.start);
        let blocks = runs.chunk_by(|_, lower| self.indent(lower.lines.start) != indent);
        let passage = |runs: &[Run]| {
            let after = runs[0].lines.start..runs[runs.len() - 1].lines.end;
            let text = runs[0]
                .text
                .filter(|_| runs.iter().all(|it| it.text == runs[0].text));
            Passage {
                source: text.map(|index| self.source_of_lines(index, after.clone())),
                lines: Hunk {
                    before: hunk.before.clone(),
                    after,
                },
            }
        };
        blocks.map(passage).collect()
    }

    /// From the first to the last of the lines with words that just one text holds, or that none
    /// does. The lines between two runs could be anybody's, as `}` could.
    fn telling_runs(&self, added: Range<usize>) -> Vec<Run> {
        let telling = added.filter_map(|at| {
            let line = Some(self.bare(at..at + 1)).filter(BareText::has_word)?;
            let holders = self.holders(|text| text.holds(&line));
            (holders.len() <= 1).then(|| Run {
                lines: at..at + 1,
                text: holders.first().copied(),
            })
        });
        let mut runs = self.joined(telling);
        // Among lines that no text holds, a short one that some text does is chance.
        let has_unheld = runs.iter().any(|it| it.text.is_none());
        for Run { lines, text } in &mut runs {
            let is_chance = has_unheld && !self.bare(lines.clone()).is_distinct();
            *text = text.filter(|_| !is_chance && self.reads(*text, lines.clone()));
        }
        self.joined(runs)
    }

    fn joined(&self, runs: impl IntoIterator<Item = Run>) -> Vec<Run> {
        let mut all: Vec<Run> = Vec::new();
        for run in runs {
            match all.last_mut() {
                Some(last)
                    if last.text == run.text
                        && self.reads(run.text, last.lines.end - 1..run.lines.start + 1) =>
                {
                    last.lines.end = run.lines.end
                }
                _ => all.push(run),
            }
        }
        all
    }

    /// The runs, grown over the lines between them as far as their texts go. What is left is nobody's.
    fn covering(&self, added: Range<usize>, runs: Vec<Run>) -> Vec<Run> {
        let (mut covering, mut next) = (Vec::new(), added.start);
        for (nth, run) in runs.iter().enumerate() {
            let start = self.earliest_start(run, next);
            let end = match runs.get(nth + 1) {
                Some(lower) => {
                    let latest = self.latest_end(run, lower.lines.start);
                    let earliest = self.earliest_start(lower, run.lines.end);
                    self.boundary(&added, earliest..latest + 1)
                        .unwrap_or(latest)
                }
                None => self.latest_end(run, added.end),
            };
            covering.push(Run {
                lines: next..start,
                text: None,
            });
            covering.push(Run {
                lines: start..end,
                text: run.text,
            });
            next = end;
        }
        covering.push(Run {
            lines: next..added.end,
            text: None,
        });
        covering.retain(|it| !it.lines.is_empty());
        covering
    }

    fn earliest_start(&self, run: &Run, limit: usize) -> usize {
        let starts = Vec::from_iter(limit..run.lines.start);
        limit + starts.partition_point(|&start| !self.reads(run.text, start..run.lines.end))
    }

    fn latest_end(&self, run: &Run, limit: usize) -> usize {
        let ends = Vec::from_iter(run.lines.end + 1..=limit);
        run.lines.end + ends.partition_point(|&end| self.reads(run.text, run.lines.start..end))
    }

    /// The best of these places to cut the `added` lines.
    fn boundary(&self, added: &Range<usize>, places: Range<usize>) -> Option<usize> {
        let is_blank = |at: usize| self.new[at].trim().is_empty();
        // Blocks that bring a blank line bring it on the same side: where they would else touch.
        let touches_above = added.start.checked_sub(1).is_some_and(|at| !is_blank(at));
        let blank_leads = is_blank(added.start) || touches_above && !is_blank(added.end - 1);
        let mut open = opened_by(&self.new[added.start..places.start]);
        let rated = places.map(|at| {
            let is_balanced = open == 0;
            let is_outer = Reverse(self.indent(at));
            let parts_blocks = is_blank(at) == blank_leads && is_blank(at - 1) != blank_leads;
            open += opened_by(&self.new[at..=at]);
            (is_balanced, is_outer, parts_blocks, at)
        });
        rated.max().map(|(.., at)| at)
    }

    /// Of the first line from `at` on that is not blank.
    fn indent(&self, at: usize) -> usize {
        let line = self.new[at..].iter().find(|it| !it.trim().is_empty());
        line.map_or(0, |it| it.len() - it.trim_start().len())
    }
}

/// How many more brackets and comments these lines open than they close.
fn opened_by(lines: &[&[u8]]) -> isize {
    let text = lines.concat();
    let count = |marks: [&str; 4]| {
        marks
            .map(|it| text.find_iter(it).count())
            .iter()
            .sum::<usize>()
    };
    count(["(", "[", "{", "/*"]).cast_signed() - count([")", "]", "}", "*/"]).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each passage's new lines, with the index of its source.
    fn cut(old: &str, new: &str, texts: [&str; 2]) -> Vec<(String, Option<usize>)> {
        let texts = texts.map(|it| BareText::of(it.as_bytes()));
        let [old, new] = [old, new].map(|it| lines::split(it.as_bytes()));
        let passages = of(&old, &new, &texts.each_ref()).unwrap().into_iter();
        let text = |it: &Passage| String::from_utf8(new[it.lines.after.clone()].concat()).unwrap();
        passages
            .map(|it| (text(&it), it.source.map(|it| it.index)))
            .collect()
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
            let whole = |at: usize| (blocks[at].clone(), Some(at));
            assert_eq!(
                cut(&old, &new, [&texts[0], &texts[1]]),
                [whole(0), whole(1)]
            );
        }
    }

    #[test]
    fn a_blank_line_goes_with_the_block_that_would_else_touch_the_lines_above() {
        let passages = cut(
            "| old |\n\n# End\n",
            "| old |\n| row |\n\n# New\n\n# End\n",
            ["| row |", "# New"],
        );
        assert_eq!(
            passages,
            [("| row |\n".into(), Some(0)), ("\n# New\n".into(), Some(1))]
        );
    }

    #[test]
    fn entries_that_begin_with_a_closing_bracket_are_parted_in_step() {
        let entry = |name| format!("  }},\n  {{\n    \"name\": \"{name}\",\n    \"on\": true\n");
        let [a, b] = ["alpha", "beta"].map(entry);
        let (top, end) = ("[\n  {\n    \"id\": 1\n", "  }\n]\n");
        let texts = [&a, &b].map(|it| format!("{it}{end}"));
        let passages = cut(
            &[top, end].concat(),
            &[top, &a, &b, end].concat(),
            [&texts[0], &texts[1]],
        );
        assert_eq!(passages, [(a, Some(0)), (b, Some(1))]);
    }

    #[test]
    fn a_changed_line_goes_to_the_one_text_that_has_its_new_words() {
        let texts = ["sed -i 's/ }/, cat }/' f", "sed -i 's/ }/, category }/' f"];
        let source = |new| cut("import { a }\n", new, texts)[0].1;
        assert_eq!(source("import { a, cat }\n"), Some(0));
        assert_eq!(source("import {\n  a,\n  category,\n}\n"), Some(1));
        for new in [
            "import { a, cat, category }\n",
            "import {a}\n",
            "import { 'a', cat }\n",
            "import { cat }\n",
        ] {
            assert_eq!(source(new), None, "{new}");
        }
    }

    #[test]
    fn a_value_that_both_texts_set_goes_only_with_its_line() {
        let texts = ["s/timeout: 10/timeout: 30/", "s/retries: .*/retries: 30/"];
        let source = |key| cut(&format!("{key}: 10\n"), &format!("{key}: 30\n"), texts)[0].1;
        assert_eq!(["timeout", "retries"].map(source), [Some(0), None]);
    }

    #[test]
    fn lines_that_a_text_holds_by_chance_are_not_its_own() {
        let (a, draft) = (function("first"), function("draft"));
        let passages = cut("", &format!("{a}\n{draft}"), [&a, "make"]);
        assert_eq!(passages, [(format!("{a}\n"), Some(0)), (draft, None)]);
        let passages = cut("", "dist\ndist/cache\n", ["echo dist", "echo dist/cache"]);
        assert_eq!(
            passages,
            [("dist\n".into(), None), ("dist/cache\n".into(), Some(1))]
        );
        assert_eq!(
            cut("import sys\nx\n", "x\n", ["import sys", "sed 1d"]),
            [(String::new(), None)]
        );
    }

    #[test]
    fn a_block_is_not_parted_from_a_line_that_another_has_rewritten() {
        let block = "def alpha():\n    total = compute_the_alpha_value(first_argument, second_argument)\n    return more(total)\n";
        for (old, new) in [
            ("def alpha():", "def beta():"),
            ("return more(total)", "return less(total)"),
        ] {
            let text = block.replace(old, new);
            assert_eq!(
                cut("", &text, [block, &format!("sed 's/.*/{new}/'")]),
                [(text.clone(), None)]
            );
        }
    }
}
