//! The one rewritten line that can be split: an import to which two writers each added names.

use bstr::ByteSlice;

use super::shape;

struct Import<'a> {
    before: &'a [u8],
    names: Vec<&'a [u8]>,
    after: &'a [u8],
}

impl<'a> Import<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        let code = &line[..shape::ending(line).start];
        let (start, end) = match (code.find_byteset("{("), code.find_byteset("})")) {
            (Some(open), Some(close)) => (open + 1, close),
            (None, None) => (code.find("import ")? + "import ".len(), code.len()),
            _ => return None,
        };
        let list = code
            .get(start..end)
            .filter(|it| it.find_byteset("{('\"").is_none())?;
        let names = Vec::from_iter(list.split_str(",").map(<[u8]>::trim_ascii));
        (shape::is_import(line) && names.iter().all(|it| !it.is_empty())).then(|| Self {
            before: &line[..end - list.trim_ascii_start().len()],
            after: &line[start + list.trim_ascii_end().len()..],
            names,
        })
    }

    fn only_adds_to(&self, old: &Self) -> bool {
        (self.before, self.after) == (old.before, old.after)
            && self.names.len() > old.names.len()
            && old.names.iter().all(|it| self.names.contains(it))
    }
}

/// The `second` version of a line without the names that the `first` added to the `committed`.
pub(super) fn without_first(committed: &[u8], first: &[u8], second: &[u8]) -> Option<Vec<u8>> {
    let (committed, first, second) = (
        Import::of(committed)?,
        Import::of(first)?,
        Import::of(second)?,
    );
    let names = second
        .names
        .iter()
        .filter(|it| committed.names.contains(it) || !first.names.contains(it));
    (first.only_adds_to(&committed) && second.only_adds_to(&first))
        .then(|| [second.before, &bstr::join(", ", names), second.after].concat())
}

/// The text with an import of its own for each imported name, so that lines can be counted.
pub fn one_name_an_import(text: &[u8]) -> Vec<u8> {
    let expand = |line| match Import::of(line) {
        Some(Import {
            before,
            names,
            after,
        }) => bstr::concat(names.into_iter().flat_map(|name| [before, name, after])),
        None => line.to_vec(),
    };
    bstr::concat(text.lines_with_terminator().map(expand))
}

/// `base` and `changed`, as if the names that `there` added to an import had been in it all along.
/// Only for imports to which `changed` adds names too.
pub fn with_names_of(there: &[u8], texts: [&[u8]; 2]) -> [Vec<u8>; 2] {
    let [there, mut base, mut changed] = [there, texts[0], texts[1]]
        .map(|it| Vec::from_iter(it.lines_with_terminator().map(<[u8]>::to_vec)));
    for line in &mut base {
        let Some(old) = Import::of(line) else {
            continue;
        };
        let extends = |it: &Vec<u8>| Import::of(it).is_some_and(|it| it.only_adds_to(&old));
        let theirs = there.iter().find(|it| extends(it) && !there.contains(line));
        let at = (changed.iter()).position(|it| extends(it) && !changed.contains(line));
        if let Some((theirs, at)) = theirs.zip(at)
            && let Some(both) = joined(theirs, &changed[at])
        {
            (*line, changed[at]) = (theirs.clone(), both);
        }
    }
    [base.concat(), changed.concat()]
}

/// One import with the names of both. Sorted names stay sorted, and others keep their places.
fn joined(one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let (one, other) = (Import::of(one)?, Import::of(other)?);
    let (mut names, mut next) = (one.names.clone(), one.names.len());
    for name in other.names.iter().rev() {
        match names.iter().position(|it| it == name) {
            Some(at) => next = at,
            None => names.insert(next, name),
        }
    }
    if one.names.is_sorted() && other.names.is_sorted() {
        names.sort_unstable();
    }
    Some([one.before, &bstr::join(", ", names), one.after].concat())
}
