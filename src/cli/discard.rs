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
    if discarded.paths.is_empty() {
        return Err(
            Error::new("nothing to discard: this session has no uncommitted work there")
                .hint("`onetree status` shows whose it is"),
        );
    }
    out::answer(format_args!(
        "Discarded your work in {}.\n",
        context.list(&discarded.paths)
    ))?;
    if !discarded.still_staged.is_empty() {
        let files = context.list(&discarded.still_staged);
        out::say(format_args!(
            "what is staged with others' work stays staged, and may hold those lines: {files}"
        ));
    }
    if let Err(error) = discarded.unstaged {
        out::warn(&error.context("it is still staged, until `git restore --staged`"));
    }
    out::hint(format_args!(
        "a copy is kept for 14 days; `{}` brings it back",
        super::restore::command(&context, &discarded.paths)
    ));
    Ok(())
}
