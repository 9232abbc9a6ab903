//! Reads the `*** Begin Patch` format of Codex's and OpenCode's `apply_patch`.
//!
//! The engine validates and applies the patch. This only says which files it names and what it
//! means to do to them, so text that is no patch gives no edits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::report::edit;
use crate::call::{Described, Edit};
use crate::record::patch::{Hunk, Line};

/// One edit a file, however many sections name it.
pub fn edits(patch: &str) -> Vec<Edit> {
    let mut edits = Edits::default();
    for line in patch.lines() {
        let in_update = (edits.open.as_ref())
            .is_some_and(|open| matches!(open.change, Described::Patch(_) | Described::Unknown));
        // In an update, a leading space makes it a line of context.
        let header = if in_update {
            line.trim_end()
        } else {
            line.trim()
        };
        let named = |marker| {
            header
                .strip_prefix(marker)
                .map(str::trim)
                .filter(|p| !p.is_empty())
        };
        if let Some(path) = named("*** Add File:") {
            edits.open(path, Described::Content(Vec::new()));
        } else if let Some(path) = named("*** Delete File:") {
            edits.open(path, Described::Delete);
        } else if let Some(path) = named("*** Update File:") {
            edits.update(path);
        } else if let Some(path) = named("*** Move to:") {
            edits.move_to(path);
        } else if header == "*** End Patch" {
            break;
        } else if let Some(open) = &mut edits.open {
            extend(&mut open.change, line);
        }
    }
    edits.close();
    edits.closed.into_values().collect()
}

#[derive(Default)]
struct Edits {
    closed: BTreeMap<PathBuf, Edit>,
    /// The one whose section is being read.
    open: Option<Edit>,
}

impl Edits {
    fn close(&mut self) {
        let open = self.open.take();
        self.closed
            .extend(open.map(|open| (open.path.clone(), open)));
    }

    /// Starts a section, and returns what earlier ones made of the file.
    fn open(&mut self, path: &str, change: Described) -> Option<Edit> {
        self.close();
        self.open = Some(edit(path, change));
        self.closed.remove(Path::new(path))
    }

    fn update(&mut self, path: &str) {
        let earlier = self.open(path, Described::Patch(vec![Vec::new()]));
        let Some(mut earlier) = earlier else { return };
        match &mut earlier.change {
            Described::Patch(updates) => updates.push(Vec::new()),
            // The patch wrote all of the file.
            change => *change = Described::Unknown,
        }
        self.open = Some(earlier);
    }

    fn move_to(&mut self, path: &str) {
        let Some(source) = self.open.as_mut().filter(|source| source.path != *path) else {
            return;
        };
        let change = std::mem::replace(&mut source.change, Described::Delete);
        let moved_from = source.moved_from.take().or(Some(source.path.clone()));
        self.close();
        self.open = Some(Edit {
            moved_from,
            ..edit(path, change)
        });
    }
}

fn extend(change: &mut Described, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((" ", line));
    let hunks = match change {
        Described::Content(content) if sign == "+" => {
            return content.extend(text.bytes().chain([b'\n']));
        }
        Described::Patch(updates) => updates.last_mut(),
        _ => None,
    };
    let Some(hunks) = hunks else { return };
    if sign == "@" || hunks.is_empty() {
        let anchor = line.strip_prefix("@@ ").filter(|it| !it.trim().is_empty());
        hunks.push(Hunk {
            anchor: anchor.map(str::to_owned),
            ..Hunk::default()
        });
    }
    let Some(hunk) = hunks.last_mut().filter(|hunk| !hunk.at_end) else {
        return;
    };
    match sign {
        " " => {
            hunk.new.push(Line::Kept(hunk.old.len()));
            hunk.old.push(text.to_owned());
        }
        "-" => hunk.old.push(text.to_owned()),
        "+" => hunk.new.push(Line::Added(text.to_owned())),
        _ => hunk.at_end = line.trim_end() == "*** End of File",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(patch: &str) -> Vec<String> {
        let show = |edit: Edit| {
            let change = match edit.change {
                Described::Content(bytes) => format!("= {}", String::from_utf8(bytes).unwrap()),
                Described::Patch(_) => {
                    let made = edit.change.apply(Some(b"one\n\ntwo\n")).unwrap();
                    String::from_utf8(made).unwrap()
                }
                other => format!("{other:?}"),
            };
            let from = edit
                .moved_from
                .map(|path| format!(" from {}", path.display()));
            format!(
                "{}{} {change}",
                edit.path.display(),
                from.unwrap_or_default()
            )
            .replace('\n', "|")
        };
        edits(patch).into_iter().map(show).collect()
    }

    #[test]
    fn every_kind_of_section() {
        let patch = "*** Begin Patch\n*** Update File: a b.txt\n@@\n one\n\n-two\n+TWO\n\
                     @@\n+end\n*** End of File\n*** Add File: c.txt\n+c\n+\n*** Delete File: d.txt\n\
                     *** Update File: b.txt\n*** Move to: m.txt\n-one\n+ONE\n\
                     *** Delete File: n.txt\n*** Add File: n.txt\n+n\n\
                     *** Update File: a b.txt\n-one\n*** End Patch\n\n";
        let expected = [
            "a b.txt |TWO|end|",
            "b.txt Delete",
            "c.txt = c||",
            "d.txt Delete",
            "m.txt from b.txt ONE||two|",
            "n.txt = n|",
        ];
        assert_eq!(read(patch), expected);
        assert_eq!(read(&patch.replace('\n', "\r\n")), expected);
    }

    /// The results are those of Codex 0.177.4.
    #[test]
    fn hunks_go_where_codex_puts_them() {
        let cases = [
            ("x\ny\nx\n", "@@\n-x\n+X", Some("X\ny\nx\n")),
            ("x\ny\nx\n", "@@ y\n-x\n+X", Some("x\ny\nX\n")),
            ("x\ny\nx\n", "-x\n+X\n*** End of File", Some("x\ny\nX\n")),
            ("x\ny\nx\nz\n", "-x\n+X\n*** End of File", None),
            ("x\ny\nx\n", "@@ y\n+X", Some("x\ny\nx\nX\n")),
            ("x\ny\n", "@@ x\n x\n-y\n+Y", None),
            ("x\ny\n", "@@\n+E\n@@\n-x\n+X", Some("X\ny\nE\n")),
            ("x\na\nx\nb\nx\n", " a\n@@\n-x\n+X", Some("x\na\nX\nb\nx\n")),
            (" x\nx\n", "-x\n+X", Some(" x\nX\n")),
            ("  x \ny\n", " x\n-y\n+Y", Some("  x \nY\n")),
            ("a—b\ny\n", " a-b\n-y\n+Y", Some("a—b\nY\n")),
            ("x\r\ny", "-x\n+X", Some("X\r\ny\r\n")),
            ("x\ny\r\nz\n", "-y\n+Y\n+W", Some("x\nY\nW\nz\n")),
            ("x\ny\n", " x\n+A\n", Some("x\nA\ny\n")),
            ("x\ny\n", " x\n\n+B", Some("x\n\nB\ny\n")),
            ("x\ny\n", "-x\n-y", Some("")),
            ("x\ny\n", "-x\n@@\n-\n+B\n*** End of File", Some("B\ny\n")),
        ];
        for (before, hunks, after) in cases {
            let edits = edits(&format!("*** Update File: f\n{hunks}\n*** End Patch"));
            let made = edits[0].change.apply(Some(before.as_bytes()));
            assert_eq!(made.as_deref(), after.map(str::as_bytes), "{hunks:?}");
        }
    }

    #[test]
    fn a_header_in_a_files_text_names_no_file() {
        let patch = "*** Update File: a\n *** Delete File: x\n+*** Add File: y\n";
        assert_eq!(edits(patch).len(), 1);
        assert!(edits("é\n*** Move to: x\n*** Add File:\n+x").is_empty());
    }
}
