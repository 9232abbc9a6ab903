//! `onetree discard`.

use super::args::{Discard, Global};
use super::context::Context;
use super::out;
use crate::changes;
use crate::error::{Error, Result};

pub fn run(global: &Global, args: Discard) -> Result<()> {
    let mut context = Context::act(global)?;
    let verb = if args.all { "discard --all" } else { "discard" };
    let mut request = context.request(&args.paths, &args.doubts, verb)?;
    if let Some((path, _)) = request.take_lines.first() {
        let remedy = "`--take FILE` discards all of its unsure lines, and an edit removes some";
        return Err(Error::new(format!(
            "lines of {} cannot be discarded by number",
            context.name(path)
        ))
        .hint(remedy));
    }
    if !args.all && request.paths.is_empty() {
        request.paths = request.take.clone();
    }
    let discarded = changes::discard(&mut context.work, &request)?;
    context.tell_left(&discarded.left, "discard");
    if discarded.paths.is_empty() && discarded.in_index.is_empty() {
        return Err(
            Error::new("nothing to discard: this session has no uncommitted work there")
                .hint("`onetree status` shows whose it is"),
        );
    }
    for (paths, what) in [
        (&discarded.paths, "your work in"),
        (&discarded.in_index, "what you staged for"),
    ] {
        if !paths.is_empty() {
            out::answer(format_args!("Discarded {what} {}.\n", context.list(paths)))?;
        }
    }
    if !discarded.still_staged.is_empty() {
        let files = context.list(&discarded.still_staged);
        out::say(format_args!(
            "what is staged differs from the disk, and may hold those lines: {files}"
        ));
    }
    if let Err(error) = discarded.unstaged {
        out::warn(&error.context("it is still staged, until `git restore --staged`"));
    }
    if !discarded.paths.is_empty() {
        out::hint(format_args!(
            "a copy is kept for 14 days; `{}` brings it back",
            super::restore::command(&context, &discarded.paths)
        ));
    }
    Ok(())
}
