//! An import with a list of names, on one line or wrapped inside its brackets.

use std::ops::Range;

use bstr::ByteSlice;

use super::{shape, token};

pub(super) struct Import<'a> {
    /// Without its last line end.
    pub text: &'a [u8],
    /// All up to the first name, and all after the last.
    before: &'a [u8],
    after: &'a [u8],
    pub names: Vec<&'a [u8]>,
}

impl<'a> Import<'a> {
    /// The import that `text` begins with.
    pub fn of(text: &'a [u8]) -> Option<Self> {
        let list = list_in(text)?;
        let names = Vec::from_iter(text[list.clone()].split_str(",").map(<[u8]>::trim_ascii));
        let close = text.len() - text[list.end..].trim_start_with(is_gap).len();
        let is_closed = text[..list.start].find_byteset("{(").is_some();
        let last_line = if is_closed { close } else { list.end };
        let end = last_line + text[last_line..].lines().next().map_or(0, <[u8]>::len);
        let import = Self {
            text: &text[..end],
            before: &text[..list.start],
            after: &text[list.end..end],
            names,
        };
        // Names that hang from the first line are aligned in ways that this cannot repeat.
        let is_plain = import.is_wrapped() || !import.text.contains(&b'\n');
        (is_plain && import.names.iter().all(|it| is_name(it))).then_some(import)
    }

    pub fn is_wrapped(&self) -> bool {
        self.before.contains(&b'\n')
    }

    /// Whether the two differ only in their names and in how they are wrapped.
    pub fn has_source_of(&self, other: &Self) -> bool {
        let source = |it: &Self| {
            let bytes = it.before.iter().chain(it.after).copied();
            Vec::from_iter(bytes.filter(|it| !it.is_ascii_whitespace() && !b"(),".contains(it)))
        };
        shape::width(self.before) == shape::width(other.before) && source(self) == source(other)
    }

    pub fn only_adds_to(&self, old: &Self) -> bool {
        (self.before, self.after) == (old.before, old.after)
            && self.names.len() > old.names.len()
            && old.names.iter().all(|it| self.names.contains(it))
    }

    /// How far its language's formatter lets a line run by default: rustfmt, black or prettier.
    pub fn usual_width(&self) -> usize {
        match self.before.fields().next() {
            Some(b"from") => 88,
            Some(b"import") => 80,
            _ => 100,
        }
    }

    /// Other names in this one's layout. Wrapped lines that hold several are filled up to `width`.
    pub fn with(&self, names: &[&[u8]], width: usize) -> Vec<u8> {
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

/// From the first name to the last.
fn list_in(text: &[u8]) -> Option<Range<usize>> {
    let line = text.lines().next().filter(|it| shape::is_import(it))?;
    let code = &line[..shape::ending(line).start];
    let (start, end) = match code.find_byteset("{(") {
        Some(open) => (open + 1, text.find_byteset("})")?),
        None => (code.find("import ")? + "import ".len(), code.len()),
    };
    let list = text.get(start..end)?;
    let first = end - list.trim_ascii_start().len();
    Some(first..start + list.trim_end_with(is_gap).len()).filter(|it| !it.is_empty())
}

fn is_gap(char: char) -> bool {
    char == ',' || char.is_ascii_whitespace()
}

/// `NAME`, `NAME as OTHER`, or either after `type`. So no `*`, comment or prose.
fn is_name(text: &[u8]) -> bool {
    let words = Vec::from_iter(text.split_str(" "));
    let is_word = |word: &&[u8]| {
        !word.is_empty() && (word.iter()).all(|it| token::is_word(*it) || b"$.:".contains(it))
    };
    words.iter().all(is_word)
        && matches!(
            words[..],
            [_] | [b"type", _] | [_, b"as", _] | [b"type", _, b"as", _]
        )
}

/// What the file's code calls an imported name.
pub(super) fn bound(name: &[u8]) -> &[u8] {
    &name[name.rfind_byteset(" :").map_or(0, |it| it + 1)..]
}
