//! `onetree discard`.

use super::args::{Discard, Global};
use super::context::Context;
use super::out;
use crate::changes::{self, Request};
use crate::error::{Error, Result};

pub fn run(global: &Global, args: Discard) -> Result<()> {
    let mut context = Context::act(global)?;
    let verb = context.again(global, "discard");
    let mut request = context.request(
        &args.paths,
        &args.doubts,
        format!("{verb}{}", if args.all { " --all" } else { "" }),
    )?;
    if !args.all && request.paths.is_empty() {
        request = Request {
            paths: request.take.clone(),
            ..request
        };
    }
    let discarded = changes::discard(&mut context.work, &request)?;
    out::left(
        &discarded.left,
        &request.owner,
        context.work.sessions(),
        &context.folder,
        &format!("{verb} --take"),
    );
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
    out::hint(format_args!(
        "a copy is kept for 14 days; `{}` brings it back",
        super::restore::command(&context, global, &discarded.paths)
    ));
    Ok(())
}
