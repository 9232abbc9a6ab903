//! The one rewritten statement that can be split: an import whose names two writers each changed.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::shape;

/// How far formatters let a line run by default: rustfmt, black and prettier.
const WIDTHS: [(&str, usize); 3] = [("use ", 100), ("from ", 88), ("", 80)];

/// An import with a list of names, on one line or wrapped inside its brackets.
struct Import<'a> {
    text: &'a [u8],
    /// All up to the first name, and all after the last.
    before: &'a [u8],
    names: Vec<&'a [u8]>,
    after: &'a [u8],
}

impl<'a> Import<'a> {
    /// The import that `text` begins with.
    fn of(text: &'a [u8]) -> Option<Self> {
        let line = text.lines_with_terminator().next()?;
        shape::is_import(line).then_some(())?;
        let code = &line[..shape::ending(line).start];
        let (start, end) = match code.find_byteset("{(") {
            Some(open) => (open + 1, text.find_byteset("})")?),
            None => (code.find("import ")? + "import ".len(), code.len()),
        };
        let list = text.get(start..end)?;
        let first = end - list.trim_ascii_start().len();
        let list = list.trim_ascii();
        let list = list.strip_suffix(b",").unwrap_or(list);
        let names = Vec::from_iter(list.split_str(",").map(<[u8]>::trim_ascii));
        let is_name = |it: &&[u8]| !it.is_empty() && it.find_byteset("{()}'\"#/\n").is_none();
        let text = &text[..text[end..]
            .find_byte(b'\n')
            .map_or(text.len(), |it| end + it + 1)];
        let import = Self {
            text,
            before: &text[..first],
            after: &text[first + list.len()..],
            names,
        };
        (import.names.iter().all(is_name) && (import.is_wrapped() || end < line.len()))
            .then_some(import)
    }

    /// The text's imports by their source, each with its offset.
    fn all(text: &'a [u8]) -> BTreeMap<Vec<u8>, Vec<(usize, Self)>> {
        let (mut all, mut at) = (BTreeMap::<_, Vec<_>>::new(), 0);
        while let Some(line) = text[at..].lines_with_terminator().next() {
            let import = Self::of(&text[at..]);
            let length = import.as_ref().map_or(line, |it| it.text).len();
            if let Some(import) = import {
                all.entry(import.source()).or_default().push((at, import));
            }
            at += length;
        }
        all
    }

    fn is_wrapped(&self) -> bool {
        self.before.contains(&b'\n')
    }

    /// What it imports from, which is the same however it is wrapped.
    fn source(&self) -> Vec<u8> {
        let indent = shape::width(self.before);
        let words = self.before.iter().chain(self.after).copied().skip(indent);
        let words = words.filter(|it| !it.is_ascii_whitespace() && !b"(),".contains(it));
        self.before[..indent].iter().copied().chain(words).collect()
    }

    fn only_adds_to(&self, old: &Self) -> bool {
        (self.before, self.after) == (old.before, old.after)
            && self.names.len() > old.names.len()
            && old.names.iter().all(|it| self.names.contains(it))
    }

    /// Other names in this one's layout. Lines that hold several are filled up to `width`.
    fn with(&self, names: &[&[u8]], width: usize) -> Vec<u8> {
        let new_line = &self.before[self.before.trim_ascii_end().len()..];
        let indent = new_line.len() - new_line.rfind_byte(b'\n').map_or(0, |it| it + 1);
        let is_filled = self.text.lines().count() < self.names.len() + 2;
        let (mut text, mut column) = (self.before.to_vec(), indent);
        for (at, name) in names.iter().enumerate() {
            let fits = !self.is_wrapped() || is_filled && column + name.len() + 3 <= width;
            match at {
                0 => {}
                _ if fits => {
                    text.extend(b", ");
                    column += 2;
                }
                _ => {
                    text.extend([b",", new_line].concat());
                    column = indent;
                }
            }
            text.extend(*name);
            column += name.len();
        }
        [&text, self.after].concat()
    }
}

/// The `second` version of a line without the names that the `first` added to the `committed`.
pub(super) fn without_first(committed: &[u8], first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
    let (committed, first, second) = (
        Import::of(committed)?,
        Import::of(first)?,
        Import::of(second)?,
    );
    let mut names = second.names.clone();
    names.retain(|it| committed.names.contains(it) || !first.names.contains(it));
    (first.only_adds_to(&committed) && second.only_adds_to(&first))
        .then(|| second.with(&names, usize::MAX))
}

/// The three texts of a merge, with each import that both sides changed merged by its names and put
/// into all three. With `may_repeat`, both sides may add the same name.
pub fn with_merged_imports(texts: [&[u8]; 3], may_repeat: bool) -> [Vec<u8>; 3] {
    let all = texts.map(Import::all);
    let mut edits = [const { Vec::new() }; 3];
    for source in all[0].keys() {
        let same = all.each_ref().map(|it| it.get(source).map(Vec::as_slice));
        if let [Some([base]), Some([there]), Some([changed])] = same
            && base.1.text != there.1.text
            && base.1.text != changed.1.text
            && let Some(merged) = merged([&base.1, &there.1, &changed.1], may_repeat)
        {
            for (edits, (at, import)) in edits.iter_mut().zip([base, there, changed]) {
                edits.push((*at..at + import.text.len(), merged.clone()));
            }
        }
    }
    [0, 1, 2].map(|at| {
        let mut text = texts[at].to_vec();
        edits[at].sort_by_key(|(place, _)| place.start);
        for (place, with) in edits[at].drain(..).rev() {
            text.splice(place, with);
        }
        text
    })
}

fn merged(versions: [&Import; 3], may_repeat: bool) -> Option<Vec<u8>> {
    let [base, there, changed] = versions.map(|it| &it.names);
    let is_gone = |name| !there.contains(name) && !changed.contains(name);
    let is_repeated = |name| !base.contains(name) && there.contains(name);
    // Each side may have put another name in the place of one that both lack.
    if base.iter().any(is_gone) || !may_repeat && changed.iter().any(is_repeated) {
        return None;
    }
    let mut names = joined(there, changed);
    names.retain(|it| !base.contains(it) || there.contains(it) && changed.contains(it));
    (!names.is_empty()).then_some(())?;
    // One line if the names fit, as a formatter would have it, but only in a layout that was used.
    let statement = versions[0].before.trim_ascii_start();
    let usual = WIDTHS.iter().find(|it| statement.contains_str(it.0))?.1;
    let lines = versions.iter().flat_map(|it| it.text.lines());
    let width = lines.map(<[u8]>::len).fold(usual, usize::max);
    let layout = |is_wrapped| {
        let used = versions.iter().filter(|it| it.is_wrapped() == is_wrapped);
        Some(used.max_by_key(|it| it.names.len())?.with(&names, width))
    };
    let fits = |line: &Vec<u8>| line.trim_ascii_end().len() <= width;
    (layout(false).filter(fits))
        .or(layout(true))
        .or(layout(false))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn merge(texts: [&str; 3]) -> Option<String> {
        let [base, there, changed] = with_merged_imports(texts.map(str::as_bytes), false);
        (base == there && there == changed).then(|| String::from_utf8(base).unwrap())
    }

    #[test]
    fn the_result_is_wrapped_only_if_it_is_too_long() {
        let (a, b, c) = ("a".repeat(30), "b".repeat(30), "c".repeat(30));
        let wrapped = format!("from x import (\r\n    {a},\r\n    {b},\r\n    {c},\r\n)\r\n");
        let line = |names: String| format!("from x import {names}\r\n");
        let [ab, ac] = [&b, &c].map(|other| line(format!("{a}, {other}")));
        assert_eq!(merge([&ab, &line(a.clone()), &wrapped]), Some(ac.clone()));
        let longer = wrapped.replace(')', "    d,\r\n)");
        let with_d = line(format!("{a}, {b}, d"));
        assert_eq!(merge([&ab, &with_d, &wrapped]), Some(longer));
    }

    #[test]
    fn lines_with_several_names_are_filled() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|it| it.repeat(29));
        let texts = [
            format!("use x::{{{a}, {c}}};\n"),
            format!("use x::{{{a}, {b}, {c}}};\n"),
            format!("use x::{{\n    {a}, {c}, {d},\n    e,\n}};\n"),
        ];
        let merged = format!("use x::{{\n    {a}, {b}, {c},\n    {d}, e,\n}};\n");
        assert_eq!(merge(texts.each_ref().map(String::as_str)), Some(merged));
    }

    #[test]
    fn two_changes_of_one_name_and_comments_are_left_to_conflict() {
        let import = |names| format!("import {{{names}}} from 'x';\n");
        for names in [
            ["a, old", "a, one", "a, other"],
            ["a", "a, b", "a, b, c"],
            ["a", "a, b", "\n  a, // why\n  c,\n"],
        ] {
            assert_eq!(
                merge(names.map(import).each_ref().map(String::as_str)),
                None
            );
        }
    }
}
