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
