//! `onetree diff`.

use super::args::{Diff, Doubts, Global};
use super::context::Context;
use super::out;
use crate::changes::{self, DiffStyle};
use crate::error::Result;
use crate::git::Spilled;
use crate::ownership::Doubt;
use crate::path::RepoPath;
use crate::record::compact;

pub fn run(global: &Global, args: Diff) -> Result<()> {
    let mut context = Context::open(global)?;
    let mut request = context.request(&args.paths, &Doubts::default(), "diff")?;
    request.leave.push(RepoPath::default());
    let mut selected = changes::select(&mut context.work, &request)?;
    let mut base = selected.head.commit;
    let mut files = Vec::new();
    for change in selected.changes.drain(..) {
        files.push((change.path, Spilled::load_any(&change.content)?));
    }
    if args.all {
        let total = crate::branch::total(&context.work, &request.owner, files)?;
        let mixed = Vec::from_iter(total.mixed.into_iter().filter(|path| request.covers(path)));
        if !mixed.is_empty() {
            out::say(format_args!(
                "also shown: others' commits that this work builds on, in {}",
                context.list(&mixed)
            ));
        }
        (base, files) = (total.base, Vec::from_iter(total.files));
        files.retain(|(path, _)| request.covers(path));
    }
    let (stat, color) = (args.stat, out::stdout_has_color());
    let patch = changes::diff(&context.work, base, &files, DiffStyle { stat, color })?;
    out::bytes(&patch)?;
    for (doubt, word) in [(Doubt::Shared, "shared"), (Doubt::Unsure, "unsure")] {
        let files = (selected.left.iter()).filter(|file| file.summary.doubt == Some(doubt));
        let names = context.list(files.map(|file| &file.path));
        if !names.is_empty() {
            out::say(format_args!("not shown: {word} lines in {names}"));
        }
    }
    compact::if_due(&mut context.work).unwrap_or_else(|error| out::warn(&error));
    Ok(())
}
