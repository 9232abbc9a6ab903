//! `onetree branch`.

use std::fmt::Write;

use super::args::{Branch, Global};
use super::context::Context;
use super::out::{self, BOLD, DIM};
use crate::branch::{self, Branches, Followed};
use crate::error::Result;
use crate::text;
use crate::work::Work;

pub fn run(global: &Global, args: Branch) -> Result<()> {
    let Some(name) = &args.name else {
        return list(&Context::open(global)?.work);
    };
    let mut context = Context::act(global)?;
    let again = context.again(&format!("branch {}", text::shell_word(name)));
    context.work.repo()?.check_writable(&again)?;
    let owner = context.owner();
    if branch::back_to_shared(&context.work, &owner, name)? {
        let push = context.again("push");
        return out::answer(format!(
            "Your commits stay on {BOLD}{name}{BOLD:#} alone, and `{push}` sends that.\n"
        ));
    }
    let wanted = branch::Wanted {
        name,
        onto: args.onto.as_deref(),
        force: args.force,
        earlier: args.earlier,
    };
    let made = branch::make(&mut context.work, &owner, &wanted);
    let (made, went_back) = made.map_err(|error| context.as_typed(error))?;
    if went_back {
        let shared = text::plain(&made.shared);
        out::say(format_args!(
            "the checkout is back on {shared}, with all of its commits; no file changed"
        ));
    }
    let mut answer = format!(
        "{BOLD}{name}{BOLD:#} has {}, on {}. Your later commits land on the shared branch, {}, and are copied to {name}. `{}` sends it.\n",
        text::count(made.copies().count(), "commit"),
        made.base.short(),
        text::plain(&made.shared),
        context.again("push")
    );
    for commit in made.copies() {
        let _ = writeln!(
            answer,
            "  {DIM}{}{DIM:#} {}",
            commit.short(),
            context.work.repo()?.subject(commit)?
        );
    }
    out::answer(answer)
}

fn list(work: &Work) -> Result<()> {
    let mut branches = Branches::existing(work.repo()?)?;
    branches.0.retain(|it| !it.closed);
    let width = branches
        .0
        .iter()
        .map(|it| it.name.chars().count())
        .max()
        .unwrap_or(0);
    let mut answer = String::new();
    for branch in &branches.0 {
        let (name, owner) = (
            text::plain(&branch.name),
            work.sessions().label(&branch.owner),
        );
        let _ = writeln!(
            answer,
            "{BOLD}{name:<width$}{BOLD:#}  {owner}: {}",
            standing(work, branch)?
        );
    }
    if branches.0.is_empty() {
        out::say("No session has a branch. `onetree branch NAME` makes one from your commits.");
    }
    out::answer(answer)
}

/// As `2 commits, not pushed`.
pub fn standing(work: &Work, branch: &branch::Branch) -> Result<String> {
    let pushed = match branch.on_remote(work.repo()?, work.head()?)? {
        None => "not pushed",
        Some(tip) if tip == branch.tip => "pushed",
        Some(_) => "changed since it was pushed",
    };
    Ok(format!(
        "{}, {pushed}",
        text::count(branch.copies().count(), "commit")
    ))
}

/// Says what became of branches in the course of another command, which stands whatever did.
pub fn tell(outcomes: &[(String, Result<Followed>)]) {
    for (name, outcome) in outcomes {
        match outcome {
            Ok(Followed::Unchanged) => {}
            Ok(Followed::Moved) => out::say(format_args!("updated the branch {name}")),
            Ok(Followed::Finished) => out::say(format_args!(
                "{name} is upstream, so its session's next commits wait for a new branch; `git branch -D {}` deletes it",
                text::shell_word(name)
            )),
            Err(error) => out::error(
                &error
                    .clone()
                    .context(format_args!("the branch {name} stays as it was")),
            ),
        }
    }
}
