//! The paths to listen for, indexed only as far as the output makes it necessary.
//!
//! A thousand paths have a dozen endings, so the automaton is for those: it builds in microseconds
//! and runs on SIMD. Most outputs then ask about a few names, for which a search of the list is
//! quicker than sorting it.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use aho_corasick::{AhoCorasick, Input, MatchKind, Span, packed};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use once_cell::unsync::OnceCell;

use super::decode::{decode, may_have_escape};
use super::spelling::{self, is_name_byte};
use crate::path::{RepoPath, last_name, parent};

/// What the automaton found. Each but `Ending` is a fixed pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// The arrow of git's `{old => new}`.
    Arrow,
    /// A slash that ends a line or a quoted path.
    Slash,
    Ending,
}

const FIXED: [&[u8]; 5] = [b"=> ", b"/\n", b"/\r", b"/\0", b"/\""];

/// How much of a name's end tells it from most others.
const KEY_BYTES: usize = 32;

/// The most spaces, brackets and the like that a path may have and still be found.
const MOST_BREAKS: usize = 32;

/// How often the list of paths is searched before it is indexed.
const SEARCHES: usize = 256;

const END_BYTES: usize = 7;

/// A path's last bytes, and then a NUL.
type End = [u8; END_BYTES + 1];

enum Automaton {
    Packed(packed::Searcher),
    /// For more endings than the packed one takes.
    General(AhoCorasick),
}

pub struct Watched<'a> {
    /// As decoded output would spell it.
    pub root: Vec<u8>,
    /// The paths, then the decoded form of each that decoding changes.
    spellings: Vec<Cow<'a, [u8]>>,
    /// The [`last_bytes`] of each, so that a search of the list is one of a single text.
    ends: Vec<End>,
    /// The path that each of those decoded forms is of.
    decoded_from: Vec<usize>,
    automaton: Automaton,
    keys: OnceCell<HashSet<u64>>,
    /// For the keys that were asked about.
    breaks: RefCell<HashMap<u64, usize>>,
    searches: Cell<usize>,
    /// Indexes of `spellings`, sorted by their bytes backwards.
    by_tail: OnceCell<Vec<usize>>,
    folder_names: OnceCell<HashSet<u64>>,
}

impl<'a> Watched<'a> {
    /// `None` when there are no paths.
    pub fn new<P: Into<Cow<'a, [u8]>>>(
        root: &Path,
        paths: impl IntoIterator<Item = P>,
    ) -> Option<Self> {
        let mut spellings: Vec<Cow<[u8]>> = paths.into_iter().map(Into::into).collect();
        spellings.retain(|path| !path.is_empty());
        if spellings.is_empty() {
            return None;
        }
        let mut decoded_from = Vec::new();
        for index in 0..spellings.len() {
            if may_have_escape(&spellings[index])
                && let Cow::Owned(decoded) = decode(&spellings[index])
            {
                spellings.push(decoded.into());
                decoded_from.push(index);
            }
        }
        let mut endings = HashSet::default();
        endings.extend(once_in_a_row(spellings.iter().map(|path| ending(path))));
        let patterns = || {
            FIXED
                .into_iter()
                .chain(endings.iter().copied().filter(|ending| !ending.is_empty()))
        };
        let packed = packed::Config::new()
            .heuristic_pattern_limits(false)
            .builder()
            .extend(patterns())
            .build();
        let automaton = match packed {
            Some(packed) => Automaton::Packed(packed),
            None => Automaton::General(
                AhoCorasick::builder()
                    .match_kind(MatchKind::LeftmostFirst)
                    .prefilter(false)
                    .build(patterns())
                    .ok()?,
            ),
        };
        Some(Self {
            root: decode(root.as_os_str().as_bytes()).into_owned(),
            ends: spellings.iter().map(|path| last_bytes(path)).collect(),
            spellings,
            decoded_from,
            automaton,
            keys: OnceCell::new(),
            breaks: RefCell::default(),
            searches: Cell::new(0),
            by_tail: OnceCell::new(),
            folder_names: OnceCell::new(),
        })
    }

    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> Option<(Trigger, Span)> {
        let span = Span::from(from..text.len());
        let found = match &self.automaton {
            Automaton::Packed(searcher) => searcher.find_in(text, span),
            Automaton::General(searcher) => searcher.find(Input::new(text).span(span)),
        }?;
        let trigger = match found.pattern().as_usize() {
            0 => Trigger::Arrow,
            index if index < FIXED.len() => Trigger::Slash,
            _ => Trigger::Ending,
        };
        Some((trigger, found.span()))
    }

    fn is_worth_indexing(&self) -> bool {
        self.searches.replace(self.searches.get() + 1) >= SEARCHES
    }

    fn with_key<'s>(&'s self, key: &'s [u8]) -> impl Iterator<Item = &'s [u8]> {
        self.ending_in(key).filter(move |it| self::key(it) == key)
    }

    #[inline]
    pub fn has_key(&self, key: &[u8]) -> bool {
        if self.searches.get() < SEARCHES {
            return self.with_key(key).next().is_some();
        }
        let keys = || self.iter().map(|path| hash(self::key(path))).collect();
        self.keys.get_or_init(keys).contains(&hash(key))
    }

    /// The most spaces, brackets and the like in the absolute path of a watched file with this
    /// [`key`], which bounds how far back its path can start. `None` if there is no such file.
    #[inline]
    pub fn breaks(&self, key: &[u8]) -> Option<usize> {
        let count = |path: &[u8]| spelling::starts(path, path.len()).skip(1).count();
        let most = || {
            let below_root = self.with_key(key).map(count).max().unwrap_or_default();
            MOST_BREAKS.min(count(&self.root) + below_root)
        };
        let known = || *(self.breaks.borrow_mut().entry(hash(key))).or_insert_with(most);
        self.has_key(key).then(known)
    }

    /// Whether the absolute form of some path has a folder of this name.
    pub fn has_folder(&self, name: &[u8]) -> bool {
        let names = self.folder_names.get_or_init(|| {
            once_in_a_row(self.iter().filter_map(parent))
                .chain([&self.root[..]])
                .flat_map(|folder| folder.split(|byte| *byte == b'/'))
                .map(hash)
                .collect()
        });
        names.contains(&hash(name))
    }

    /// The paths that end in these bytes, an equal one first.
    pub fn ending_in<'s>(&'s self, tail: &'s [u8]) -> impl Iterator<Item = &'s [u8]> {
        self.indexes_ending_in(tail)
            .map(|index| &*self.spellings[index])
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.ending_in(path).next() == Some(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spellings.iter().map(AsRef::as_ref)
    }

    /// The watched path that is spelt so.
    pub fn path(&self, spelling: &[u8]) -> Option<RepoPath> {
        let index = self
            .indexes_ending_in(spelling)
            .next()
            .filter(|index| *self.spellings[*index] == *spelling)?;
        let decoded = index.checked_sub(self.spellings.len() - self.decoded_from.len());
        RepoPath::new(&*self.spellings[decoded.map_or(index, |nth| self.decoded_from[nth])])
    }

    fn indexes_ending_in<'s>(&'s self, tail: &'s [u8]) -> impl Iterator<Item = usize> {
        let ends_so = move |index: &usize| self.spellings[*index].ends_with(tail);
        let backwards = |index: &usize| self.spellings[*index].iter().rev();
        let sorted = |mut indexes: Vec<usize>| {
            indexes.sort_by(|a, b| backwards(a).cmp(backwards(b)));
            indexes
        };
        let all = 0..self.spellings.len();
        let order = match self.is_worth_indexing() || tail.is_empty() {
            true => Cow::Borrowed(&self.by_tail.get_or_init(|| sorted(all.collect()))[..]),
            false => {
                let end = last_bytes(tail);
                let wanted = &end[END_BYTES - tail.len().min(END_BYTES)..];
                let likely = memchr::memmem::find_iter(self.ends.as_flattened(), wanted);
                sorted(
                    likely
                        .map(|at| at / size_of::<End>())
                        .filter(ends_so)
                        .collect(),
                )
                .into()
            }
        };
        let first = order.partition_point(|index| backwards(index).lt(tail.iter().rev()));
        (first..order.len())
            .map(move |at| order[at])
            .take_while(ends_so)
    }
}

fn last_bytes(path: &[u8]) -> End {
    let mut end = End::default();
    match path.last_chunk::<END_BYTES>() {
        Some(last) => end[..END_BYTES].copy_from_slice(last),
        None => end[END_BYTES - path.len()..END_BYTES].copy_from_slice(path),
    }
    end
}

/// Neighbouring paths mostly have the same ending and folder, and comparing is cheaper than hashing.
fn once_in_a_row<'p>(parts: impl Iterator<Item = &'p [u8]>) -> impl Iterator<Item = &'p [u8]> {
    let mut last = None;
    parts.filter(move |part| last.replace(*part) != Some(part))
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// The run of ordinary name characters at the end of `text`, up to [`KEY_BYTES`]. It is the same
/// however a path is printed, so it serves to look the path up.
#[inline]
pub fn key(text: &[u8]) -> &[u8] {
    let near = &text[text.len().saturating_sub(KEY_BYTES)..];
    near.iter()
        .rposition(|byte| !is_name_byte(*byte))
        .map_or(near, |other| &near[other + 1..])
}

/// The start of the extension, or else the last few bytes of the name.
fn ending(path: &[u8]) -> &[u8] {
    let letters = path
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    match path[..path.len() - letters] {
        [.., b'.'] if letters > 0 => &path[path.len() - letters - 1..][..=letters.min(2)],
        _ => last_name(&path[path.len().saturating_sub(4)..]),
    }
}
