//! The one rewritten statement that can be split: an import whose names two writers each changed.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::import::{Import, bound};
use super::token;
use crate::git::lines;

/// The `second` version of a line without the names that the `first` added to the `committed`.
pub(super) fn without_first(committed: &[u8], first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
    let (committed, first, import) = (
        Import::of(committed)?,
        Import::of(first)?,
        Import::of(second)?,
    );
    let mut names = import.names.clone();
    names.retain(|it| committed.names.contains(it) || !first.names.contains(it));
    (first.only_adds_to(&committed) && import.only_adds_to(&first)).then(|| {
        [
            &import.with(&names, usize::MAX),
            &second[import.text.len()..],
        ]
        .concat()
    })
}

/// An import in a file.
struct Placed<'a> {
    import: Import<'a>,
    file: &'a [u8],
    offset: usize,
    lines: Range<usize>,
}

impl<'a> Placed<'a> {
    fn all(file: &'a [u8]) -> Vec<Self> {
        let (mut all, mut offset) = (Vec::<Self>::new(), 0);
        for (at, line) in file.lines_with_terminator().enumerate() {
            if all.last().is_none_or(|it| it.lines.end <= at) {
                all.extend(Import::of(&file[offset..]).map(|import| Self {
                    lines: at..at + import.text.lines().count(),
                    import,
                    file,
                    offset,
                }));
            }
            offset += line.len();
        }
        all
    }

    /// The one of `others` that these hunks turn it into.
    fn successor<'o>(&self, hunks: &[lines::Hunk], others: &'o [Self]) -> Option<&'o Self> {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let hunks = Vec::from_iter(hunks.iter().filter(|it| meet(&it.before, &self.lines)));
        let mut found = others.iter().filter(|other| {
            hunks.iter().any(|it| meet(&it.after, &other.lines))
                && other.import.has_source_of(&self.import)
                && (other.import.names.iter()).any(|it| self.import.names.contains(it))
        });
        found.next().filter(|_| found.next().is_none())
    }

    fn has(&self, name: &[u8]) -> bool {
        self.import.names.contains(&name)
    }

    fn mentions(&self, name: &[u8]) -> usize {
        let words = self.file.split(|it| !token::is_word(*it) && *it != b'$');
        words.filter(|it| *it == bound(name)).count()
    }
}

/// The texts of a merge (the base, what is there, and the change), with each import that both sides
/// changed merged by its names and put into all three. `is_new_base` says that what is there has
/// moved on from the base, as opposed to lacking commits that the base has.
pub fn with_merged_imports(texts: [&[u8]; 3], is_new_base: bool) -> [Vec<u8>; 3] {
    let [in_base, in_there, in_changed] = texts.map(Placed::all);
    let [to_there, to_changed] = [1, 2].map(|side| lines::hunks(texts[0], texts[side]));
    let mut merges = Vec::from_iter(in_base.iter().filter_map(|base| {
        let there = base.successor(&to_there, &in_there)?;
        let versions = [base, there, base.successor(&to_changed, &in_changed)?];
        let names = merged_names(versions, is_new_base)?;
        Some((versions, laid_out(&names, versions.map(|it| &it.import))))
    }));
    // A side has swapped two imports, or joined them.
    if !merges.is_sorted_by(|a, b| a.0.iter().zip(b.0).all(|(a, b)| a.offset < b.offset)) {
        merges.clear();
    }
    [0, 1, 2].map(|side| {
        let (mut text, mut next) = (Vec::new(), 0);
        for (versions, merged) in &merges {
            let Placed { import, offset, .. } = versions[side];
            text.extend([&texts[side][next..*offset], merged].concat());
            next = offset + import.text.len();
        }
        [&text, &texts[side][next..]].concat()
    })
}

/// `None` where a person has to decide, or where the result would lack some of the change.
fn merged_names<'a>(
    [base, there, changed]: [&Placed<'a>; 3],
    is_new_base: bool,
) -> Option<Vec<&'a [u8]>> {
    let (old, new) = (&base.import.names, &changed.import.names);
    let kept =
        |of: &[&'a [u8]], by: &Placed| Vec::from_iter(of.iter().copied().filter(|it| by.has(it)));
    let is_reordered = kept(old, changed) != kept(new, base);
    let is_undoing = !is_new_base && new.iter().any(|it| !base.has(it) && there.has(it));
    if is_reordered || is_undoing || is_new_base && old == new {
        return None;
    }
    let may_go = |name: &&[u8]| match [there, changed].into_iter().find(|it| it.has(name)) {
        Some(side) => {
            there.has(name) && changed.has(name) || side.mentions(name) <= base.mentions(name)
        }
        // Each side may have put another name in its place.
        None => false,
    };
    let mut names = joined(&there.import.names, new);
    names.retain(|it| !base.has(it) || there.has(it) && changed.has(it));
    let distinct = BTreeSet::from_iter(names.iter().map(|it| bound(it)));
    (old.iter().all(may_go) && !names.is_empty() && distinct.len() == names.len()).then_some(names)
}

/// The names of both. Sorted names stay sorted, and others keep their places.
fn joined<'a>(one: &[&'a [u8]], other: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let (mut names, mut next) = (one.to_vec(), one.len());
    for name in other.iter().rev() {
        match names.iter().position(|it| it == name) {
            Some(at) => next = at,
            None => names.insert(next, name),
        }
    }
    if one.is_sorted() && other.is_sorted() {
        names.sort_unstable();
    }
    names
}

/// On one line if the names fit, as a formatter would have it, but only in a layout that was used.
fn laid_out(names: &[&[u8]], versions: [&Import; 3]) -> Vec<u8> {
    let lengths = versions
        .iter()
        .flat_map(|it| it.text.lines())
        .map(<[u8]>::len);
    let width = lengths.fold(versions[0].usual_width(), usize::max);
    let layout = |is_wrapped| {
        let used = versions
            .into_iter()
            .filter(|it| it.is_wrapped() == is_wrapped);
        used.max_by_key(|it| it.names.len())
    };
    let (Some(line), Some(wrapped)) = (layout(false), layout(true)) else {
        return layout(versions[0].is_wrapped())
            .unwrap_or(versions[0])
            .with(names, width);
    };
    let fits = |names: &[&[u8]]| line.with(names, width).len() <= width;
    let is_wrapped_by_choice = |it: &&Import| it.is_wrapped() && fits(&it.names);
    match fits(names) && !versions[1..].iter().any(is_wrapped_by_choice) {
        true => line.with(names, width),
        false => wrapped.with(names, width),
    }
}
