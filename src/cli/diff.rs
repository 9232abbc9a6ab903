//! `onetree diff`.

use super::args::{Diff, Doubts, Global};
use super::context::Context;
use super::out;
use crate::changes::{self, DiffStyle, Request};
use crate::error::Result;
use crate::ownership::Doubt;
use crate::path::RepoPath;
use crate::record::compact;

pub fn run(global: &Global, args: Diff) -> Result<()> {
    let mut context = Context::open(global)?;
    let request = context.request(&args.paths, &Doubts::default(), String::new())?;
    let selected = changes::select(
        &mut context.work,
        &Request {
            leave: vec![RepoPath::default()],
            ..request
        },
    )?;
    out::bytes(&changes::diff(
        &context.work,
        &selected,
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
