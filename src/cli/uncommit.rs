//! `onetree uncommit`.

use super::args::{Global, Uncommit};
use super::context::Context;
use super::out;
use crate::error::Result;
use crate::git::Displaced;
use crate::{branch, text};

pub fn run(global: &Global, args: Uncommit) -> Result<()> {
    let mut context = Context::act(global)?;
    let verb = if args.all {
        "uncommit --all"
    } else {
        "uncommit"
    };
    let (owner, repo) = (context.owner(), context.work.shared_repo()?);
    repo.check_writable(&context.again(verb))?;
    let done = branch::uncommit(&mut context.work, &owner, args.all)?;
    for commit in done.commits {
        out::answer(format_args!(
            "Uncommitted {} {}\n",
            commit.short(),
            repo.subject(commit)?
        ))?;
    }
    if done.replayed > 0 {
        out::say(format_args!(
            "kept {}, with the same changes and a new id",
            text::count(done.replayed, "later commit")
        ));
    }
    for Displaced { path, blob } in done.displaced {
        let name = context.name(&path);
        out::say(format_args!(
            "some of what was staged for {name} gave way; to see it: git show {blob}"
        ));
    }
    super::branch::tell(&done.branches);
    Ok(())
}
