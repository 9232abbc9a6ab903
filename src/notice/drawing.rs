//! Reads a drawn tree, in which a file's folder is given by the lines above it.
//!
//! ```text
//! native
//! └── src
//!     └── main.c
//! ```

use bstr::ByteSlice;

use crate::path::join;

const STROKES: &str = " \u{a0}│├└─|`-";

/// How far the name after `lead` is indented, if `lead` is a branch of a tree.
pub fn depth(lead: &[u8]) -> Option<usize> {
    let is_branch = ["── ", "|-- ", "`-- "]
        .iter()
        .any(|end| lead.ends_with_str(end));
    (is_branch && lead.chars().all(|c| STROKES.contains(c))).then(|| lead.chars().count())
}

/// The folder of the entry that follows `lead`, given the text up to the entry's line.
pub fn folder(above: &[u8], lead: &[u8]) -> Option<Vec<u8>> {
    let mut deepest = depth(lead)?;
    let mut names = Vec::new();
    for line in above.lines().rev() {
        let name = line.trim_start_with(|c| STROKES.contains(c));
        match depth(&line[..line.len() - name.len()]) {
            Some(depth) if depth >= deepest => {}
            Some(depth) => {
                deepest = depth;
                names.push(name);
            }
            None => {
                return Some(
                    names
                        .iter()
                        .rev()
                        .fold(join(b"", line), |way, name| join(&way, name)),
                );
            }
        }
    }
    None
}
