//! `onetree diff`.

use super::args::{Diff, Doubts, Global};
use super::context::Context;
use super::out;
use crate::changes::{self, DiffStyle, Request};
use crate::error::Result;
use crate::git::Spilled;
use crate::ownership::Doubt;
use crate::path::RepoPath;
use crate::record::compact;

pub fn run(global: &Global, args: Diff) -> Result<()> {
    let mut context = Context::open(global)?;
    let request = context.request(&args.paths, &Doubts::default(), String::new())?;
    let mut selected = changes::select(
        &mut context.work,
        &Request {
            leave: vec![RepoPath::default()],
            ..request.clone()
        },
    )?;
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
        base = total.base;
        files = total
            .files
            .into_iter()
            .filter(|(path, _)| request.covers(path))
            .collect();
    }
    out::bytes(&changes::diff(
        &context.work,
        base,
        &files,
        DiffStyle {
            stat: args.stat,
            color: out::stdout_has_color(),
        },
    )?)?;
    for (doubt, word) in [(Doubt::Shared, "shared"), (Doubt::Unsure, "unsure")] {
        let files = selected
            .left
            .iter()
            .filter(|file| file.summary.doubt == Some(doubt));
        let paths: Vec<_> = files.map(|file| file.path.clone()).collect();
        if !paths.is_empty() {
            out::say(format_args!(
                "not shown: {word} lines in {}",
                context.list(&paths)
            ));
        }
    }
    compact::if_due(&mut context.work).unwrap_or_else(|error| out::warn(&error));
    Ok(())
}
