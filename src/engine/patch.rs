//! Reads the `*** Begin Patch` format of Codex's and OpenCode's `apply_patch`.
//!
//! The engine validates and applies the patch. This only says which files it names and what it
//! means to do to them, so text that is no patch gives no edits.

use super::report::edit;
use crate::call::{Described, Edit, Replacement};

pub fn edits(patch: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for line in patch.lines() {
        let in_update = matches!(
            edits.last(),
            Some(Edit {
                change: Described::Replace(_),
                ..
            })
        );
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
            edits.push(edit(path, Described::Content(Vec::new())));
        } else if let Some(path) = named("*** Delete File:") {
            edits.push(edit(path, Described::Delete));
        } else if let Some(path) = named("*** Update File:") {
            edits.push(edit(path, Described::Replace(Vec::new())));
        } else if let Some(path) = named("*** Move to:") {
            let Some(source) = edits.last_mut().filter(|source| source.path != *path) else {
                continue;
            };
            let change = std::mem::replace(&mut source.change, Described::Delete);
            let moved_from = Some(source.path.clone());
            edits.push(Edit {
                moved_from,
                ..edit(path, change)
            });
        } else if header == "*** End Patch" {
            break;
        } else if let Some(last) = edits.last_mut() {
            extend(&mut last.change, line);
        }
    }
    for edit in &mut edits {
        if let Described::Replace(hunks) = &mut edit.change {
            hunks.retain(|hunk| hunk.old != hunk.new);
        }
    }
    edits
}

fn extend(change: &mut Described, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((" ", line));
    match change {
        Described::Content(content) if sign == "+" => content.extend(text.bytes().chain([b'\n'])),
        Described::Replace(hunks) => {
            if sign == "@" || hunks.is_empty() {
                hunks.push(Replacement {
                    old: String::new(),
                    new: String::new(),
                    all: false,
                });
            }
            let Some(hunk) = hunks.last_mut() else { return };
            if matches!(sign, " " | "-") {
                hunk.old.extend([text, "\n"]);
            }
            if matches!(sign, " " | "+") {
                hunk.new.extend([text, "\n"]);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(patch: &str) -> Vec<String> {
        let show = |edit: Edit| {
            let change = match edit.change {
                Described::Content(bytes) => format!("= {}", String::from_utf8(bytes).unwrap()),
                Described::Replace(hunks) => hunks
                    .iter()
                    .map(|hunk| format!("[{}>{}]", hunk.old, hunk.new))
                    .collect(),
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
        let patch = "*** Begin Patch\n*** Update File: a b.txt\n@@ fn one\n@@ fn two\n one\n\n-two\n+TWO\n\
                     @@\n+end\n*** End of File\n*** Add File: c.txt\n+c\n+\n*** Delete File: d.txt\n\
                     *** Update File: b.txt\n*** Move to: m.txt\n-bee\n+BEE\n*** End Patch\n\n";
        let expected = [
            "a b.txt [one||two|>one||TWO|][>end|]",
            "c.txt = c||",
            "d.txt Delete",
            "b.txt Delete",
            "m.txt from b.txt [bee|>BEE|]",
        ];
        assert_eq!(read(patch), expected);
        assert_eq!(read(&patch.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn a_header_in_a_files_text_names_no_file() {
        let patch = "*** Update File: a\n *** Delete File: x\n+*** Add File: y\n";
        assert_eq!(edits(patch).len(), 1);
        assert!(edits("é\n*** Move to: x\n*** Add File:\n+x").is_empty());
    }
}
