//! Boils the middle of a long output down to the lines that may name a watched file, each once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashSet;

use super::decode::decode;
use super::hits::{self, Hit};
use super::mention::Mention;
use super::spelling::{LONGEST_PATH, line_after, line_before};
use super::watched::{self, Watched};
use crate::limits;
use crate::path::RepoPath;

/// Put where a line was cut, so that the piece of a word there is not taken for a path.
pub const CUT: &[u8] = b"_";

/// How much is read again on each side of a cut in a line. Escapes make a path longer.
pub const SEAM: usize = 4 * LONGEST_PATH;

/// How many spellings are remembered, to be skipped at the cost of one hash.
const RECENT: usize = 1 << 14;

pub struct LineFilter {
    root: PathBuf,
    paths: BTreeSet<RepoPath>,
    watched: Option<Watched<'static>>,
    /// The end of the last block, if that was in the middle of a line.
    unfinished: Vec<u8>,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    recent: HashSet<u64>,
    mentions: HashSet<u64>,
    outside: usize,
    lines: Vec<u8>,
}

impl LineFilter {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            paths: BTreeSet::new(),
            watched: None,
            unfinished: Vec::new(),
            kept: Kept::default(),
        }
    }

    /// Adds to the watched paths.
    pub fn watch(&mut self, paths: Vec<RepoPath>) {
        let known = self.paths.len();
        self.paths.extend(paths);
        if self.paths.len() > known {
            self.watched = Watched::new(
                &self.root,
                self.paths.iter().map(|path| path.as_bytes().to_vec()),
            );
            self.kept.recent.clear();
        }
    }

    /// Takes the next piece of the output.
    pub fn pass(&mut self, block: &[u8]) {
        let (cut_before, cut_after) = (!self.unfinished.is_empty(), !block.ends_with(b"\n"));
        if let Some(watched) = &self.watched {
            if cut_before {
                self.unfinished
                    .extend_from_slice(&block[..block.len().min(SEAM)]);
                self.kept.add_lines(
                    &self.unfinished,
                    watched,
                    true,
                    block.len() > SEAM || cut_after,
                );
            }
            self.kept.add_lines(block, watched, cut_before, cut_after);
        }
        self.unfinished.clear();
        if cut_after {
            self.unfinished
                .extend_from_slice(&block[block.len().saturating_sub(SEAM)..]);
        }
    }

    pub fn into_lines(self) -> Vec<u8> {
        self.kept.lines
    }
}

impl Kept {
    /// Skips hits near a cut in a line. `pass` reads the text on both sides of that again, joined.
    fn add_lines(&mut self, raw: &[u8], watched: &Watched, cut_before: bool, cut_after: bool) {
        let text = decode(raw);
        let margin = |cut: bool| if cut { LONGEST_PATH / 4 } else { 0 };
        let whole = margin(cut_before)..=text.len().saturating_sub(margin(cut_after));
        hits::scan(&text, watched, &mut |hit| {
            if whole.contains(&hit.at) && self.is_new(hit) {
                for (start, mention) in hit.mentions(watched) {
                    self.keep(hit, start, &mention, watched);
                }
            }
        });
    }

    #[inline]
    fn is_new(&mut self, hit: Hit) -> bool {
        // With the next byte, which tells a line number from prose.
        let hash = watched::hash(&hit.text[hit.start..hit.text.len().min(hit.end + 1)]);
        if self.recent.len() == RECENT {
            self.recent.clear();
        }
        self.recent.insert(hash) || hit.may_be_listed_word()
    }

    fn keep(&mut self, hit: Hit, start: usize, mention: &Mention, watched: &Watched) {
        let hash = watched::hash(mention);
        if self.mentions.contains(&hash)
            || self.lines.len() >= limits::NOTICE_MIDDLE_BYTES
            || !mention.is_worth_keeping(watched, self.mentions.len(), &mut self.outside)
        {
            return;
        }
        self.mentions.insert(hash);
        let from = start - line_before(hit.text, start).len();
        let to = hit.end + line_after(hit.text, hit.end).len();
        let mark = |beyond: Option<&u8>| {
            if beyond.is_none_or(|byte| super::spelling::is_line_break(*byte)) {
                b""
            } else {
                CUT
            }
        };
        let line = [
            mark(hit.text[..from].last()),
            &hit.text[from..to],
            mark(hit.text.get(to)),
            b"\n",
        ];
        self.lines.extend(line.concat());
    }
}
