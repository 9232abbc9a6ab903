//! `onetree diff`.

use super::args::{Diff, Doubts, Global};
use super::context::Context;
use super::out;
use crate::error::Result;
use crate::ownership::Doubt;
use crate::path::RepoPath;
use crate::work::record::compact;
use crate::work::{DiffStyle, Request};

pub fn run(global: &Global, args: Diff) -> Result<()> {
    let mut context = Context::open(global)?;
    let request = context.request(&args.paths, &Doubts::default(), String::new())?;
    let selected = context.work.select(&Request {
        leave: vec![RepoPath::default()],
        ..request
    })?;
    out::bytes(&context.work.diff(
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
