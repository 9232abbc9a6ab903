//! `onetree pull`.

use super::args::Global;
use super::context::Context;
use super::out;
use crate::error::Result;
use crate::{pull, text};

pub fn run(global: &Global) -> Result<()> {
    let mut context = Context::act(global)?;
    let again = context.again("pull");
    let pulled = pull::pull(&mut context.work, &context.folder, &again)?;
    let (upstream, incoming) = (&pulled.upstream, text::count(pulled.incoming, "commit"));
    out::answer(match (pulled.incoming, pulled.rebased) {
        (0, _) => format!("Already up to date with {upstream}.\n"),
        (_, 0) => format!("Pulled {incoming} from {upstream}.\n"),
        (_, rebased) => format!(
            "Pulled {incoming} from {upstream}, and rebased {}.\n",
            text::count(rebased, "local commit")
        ),
    })?;
    if pulled.dropped > 0 {
        let dropped = text::count(pulled.dropped, "local commit");
        out::answer(format_args!("Dropped {dropped} that had arrived there.\n"))?;
    }
    for (name, count) in &pulled.brought_in {
        let count = text::count(*count, "commit");
        out::answer(format_args!(
            "Brought in {count} that others put on {name}.\n"
        ))?;
    }
    for (name, base) in &pulled.merged_elsewhere {
        out::answer(format_args!(
            "Took the commits of {name} off the shared branch: they are in {base}, and not in {upstream}.\n"
        ))?;
    }
    super::branch::tell(&pulled.branches);
    if !pulled.submodules.is_empty() {
        out::hint(format_args!(
            "`git submodule update --init` brings {} up to date",
            context.list(&pulled.submodules)
        ));
    }
    Ok(())
}
