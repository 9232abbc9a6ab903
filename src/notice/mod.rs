//! The `[one tree]` line: which of other sessions' files an output names, and how to say so.
//!
//! Output is read in stages that cost more as they get rarer. `decode` removes colours and escapes,
//! `hits` makes one aho-corasick pass for the endings of the `watched` paths, `mention` reads the
//! path at each hit, and `meaning` settles which file that is from the `folders` it could be relative
//! to. Only that last stage looks at the disk and the [`OutputContext`].

mod context;
mod decode;
mod drawing;
mod folders;
mod hits;
mod known;
mod line;
mod line_filter;
mod listener;
mod meaning;
mod mention;
mod relative;
mod spelling;
mod watched;

pub use context::OutputContext;
pub use line::{Change, Notice, Reader, how_to_commit};
pub use listener::Listener;

use crate::path::RepoPath;

/// Those of `paths` that `output` names, in order.
pub fn named<'a>(
    output: &[u8],
    paths: impl IntoIterator<Item = &'a [u8]>,
    context: &OutputContext,
) -> Vec<RepoPath> {
    if output.is_empty() {
        return Vec::new();
    }
    let Some(watched) = watched::Watched::new(context.root, paths) else {
        return Vec::new();
    };
    let text = decode::decode(output);
    let mut meanings = None;
    hits::scan(&text, &watched, &mut |hit| {
        meanings
            .get_or_insert_with(|| meaning::Meanings::new(&text, &watched, context))
            .read(hit);
    });
    meanings.map_or_else(Vec::new, meaning::Meanings::into_named)
}
