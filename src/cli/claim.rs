//! `onetree claim`.

use super::args::{Claim, Doubts, Global};
use super::context::Context;
use super::out;
use crate::branch::{self, Branches};
use crate::changes;
use crate::error::{Error, Result};
use crate::text;

pub fn run(global: &Global, args: Claim) -> Result<()> {
    let mut context = Context::act(global)?;
    if let Some(revision) = &args.commit {
        let owner = context.caller.owner();
        let commit = branch::take_commit(&mut context.work, revision, &owner, args.force)?;
        let subject = context.work.repo()?.subject(commit)?;
        return out::answer(format_args!("Claimed {} ({subject}).\n", commit.short()));
    }
    let find = |name: &String| {
        let unknown = || {
            Error::new(format!(
                "no session here is called {}",
                text::shell_word(name)
            ))
            .hint("`onetree status` lists them")
        };
        // A branch outlasts the ledger's memory of its session.
        let branches = Branches::read(context.work.checkout())?.0.into_iter();
        let of_branch = branches.map(|it| it.owner).find(|it| it.as_str() == name);
        context
            .work
            .sessions()
            .find(name)?
            .or(of_branch)
            .ok_or_else(unknown)
    };
    let from = args.from.as_ref().map(find).transpose()?;
    let option = from
        .iter()
        .map(|it| format!(" --from {}", text::shell_word(it.as_str())));
    let verb = format!("claim{}", String::from_iter(option));
    let request = context.request(&args.paths, &Doubts::default(), &verb)?;
    let claimed = changes::claim(&mut context.work, &request, from.as_ref(), args.force)?;
    let branch::TakenOver { branches, commits } =
        match from.as_ref().filter(|_| args.paths.is_empty()) {
            Some(from) => branch::take_over(&mut context.work, from, &request.owner, args.force)?,
            None => Default::default(),
        };
    for name in &branches {
        out::answer(format_args!(
            "Claimed the branch {name}, with its commits.\n"
        ))?;
    }
    if !commits.is_empty() {
        out::answer(format_args!(
            "Claimed {}.\n",
            text::count(commits.len(), "unpushed commit")
        ))?;
    }
    if claimed.is_empty() && !(branches.is_empty() && commits.is_empty()) {
        return Ok(());
    }
    if claimed.is_empty() {
        return Err(
            Error::new("nothing to claim: nobody else has uncommitted work there")
                .hint("`onetree status` shows what there is"),
        );
    }
    out::answer(format_args!("Claimed {}.\n", context.list(&claimed)))
}
