//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::conclusion;
use super::context::GuardContext;
use super::earlier::Earlier;
use super::finding::{Finding, Harm};
use super::objection::Objection;
use super::own_branch::{self, Part};
use super::plan::Plan;
use super::relations::{Relation, Relations};
use super::remedy::{Details, Remedy};
use super::step::Step;
use super::verdict::{Certainty, SimulatedState};
use crate::branch::{self, Branches};
use crate::error::Result;
use crate::shell::{Git, Invocation, Script, Word};
use crate::text::shell_word;
use crate::work::snapshot;

/// Where a refused command stands.
pub struct Refused<'a> {
    pub script: &'a Script,
    pub cwd: &'a Path,
    pub earlier: &'a Earlier,
    /// The command, and those after it.
    pub rest: &'a [Invocation],
}

/// `state` is the one that the command would start in, and `harm` the worst that it would do.
pub fn fit(
    context: &GuardContext,
    &Refused {
        script,
        cwd,
        earlier,
        rest,
    }: &Refused,
    (plan, mut state): (Plan, SimulatedState),
    harm: Harm,
) -> Result<(Remedy, Details)> {
    let (mut steps, mut remedy) = (plan.steps, plan.remedy);
    // The caller's part is what the command would harm if the caller were a neighbour.
    state.relations = Relations {
        listed: [(context.caller.clone(), Relation::Stranger)].into(),
        rest: Relation::Own,
    };
    steps.retain(|step| matches!(step, Step::Files(..)));
    if matches!(remedy, Remedy::Discard { .. }) {
        state
            .files
            .values_mut()
            .for_each(|file| file.keep_stakes(|it| it.certainty == Certainty::Sure));
    }
    let mut own = Finding::files(&state.play(&steps));

    let message = rest.iter().find_map(message);
    if let Some(operation) = context.operation()? {
        if matches!(remedy, Remedy::Commit | Remedy::Amend) {
            own = context.typed(script, cwd).without_excluded(own)?;
        }
        let refused = conclusion::Refused {
            steps,
            own: &own,
            rest,
            message: message.as_deref(),
        };
        remedy = conclusion::remedy(context, operation, remedy, refused)?;
    } else if harm == Harm::Empty {
        let at = script.invocations().iter().position(|it| *it == rest[0]);
        let commit = at.map_or(Ok(None), |at| context.typed(script, cwd).link(at))?;
        remedy = match commit {
            Some(commit) => Remedy::Instead(
                "To mend the index and commit only your own changes",
                format!("git reset -q && {commit}"),
            ),
            None => Remedy::Instead(
                "To mend the index, before you stage again",
                "git reset -q".into(),
            ),
        };
    } else if harm == Harm::Misplace {
        remedy = Remedy::Instead("To see where you are", "git status --short --branch".into());
    }
    let is_staged = || -> Result<bool> {
        let (repo, head) = (context.work.repo()?, context.work.head()?.commit);
        let index = repo.index()?;
        Ok(!snapshot::departed(repo, &index, head)?.is_empty())
    };
    // git does neither while anything is staged.
    if matches!(remedy, Remedy::Merge(..) | Remedy::Revert(_)) && is_staged()? {
        remedy = Remedy::detached(&Word::literal("HEAD"));
    }
    let in_part = (harm == Harm::Switch).then_some(Part::Branch);
    if matches!(
        harm,
        Harm::Switch | Harm::Stage | Harm::Commit | Harm::Hook | Harm::Hide
    ) && let Some((purpose, command)) = own_branch::offer(context, cwd, script, in_part)?
    {
        remedy = Remedy::Instead(purpose, command);
    }
    let can_run_alone = |next: &&Invocation| {
        !matches!(next.program(), "git" | "onetree")
            && next.is_plain()
            && next.folder() == Some(cwd)
    };
    let details = Details {
        root: context.checkout().root.clone(),
        folder: context.folder(cwd),
        next: rest.get(1).filter(can_run_alone).map(ToString::to_string),
        fetch: earlier.fetch.clone(),
        follows_writes: earlier.has_written,
        own_is_all: context.owns_only(&own)?,
        own,
    };
    Ok((remedy, details))
}

/// What to run in place of `push`, with what that is for.
pub fn for_push(
    objection: &Objection,
    context: &GuardContext,
    cwd: &Path,
    script: &Script,
    push: &Invocation,
) -> Result<(&'static str, String)> {
    let is_other = matches!(
        objection,
        Objection::Hook {
            has_equivalent: false,
            ..
        }
    );
    if !is_other && let Some(offer) = own_branch::offer(context, cwd, script, Some(Part::Push))? {
        return Ok(offer);
    }
    let folder = push.folder().filter(|it| *it != cwd);
    let enter = folder.map(|it| format!("cd {} && ", shell_word(it.as_os_str().as_bytes())));
    let enter = enter.unwrap_or_default();
    let typed = match push.is_plain() {
        true => push.to_string(),
        false => "YOUR-GIT-PUSH".to_owned(),
    };
    let is_all = (script.invocations().iter()).all(|it| it == push || it.only_reads());
    let (work, caller) = (context.work, context.caller);
    Ok(match objection {
        Objection::Hook { .. } => (
            match is_all {
                true => "To do the same with the hook on just what is committed",
                false => {
                    "To push with the hook on just what is committed, after the rest of the command"
                }
            },
            format!("{enter}onetree run --alone=head -- {typed}"),
        ),
        Objection::Late(_) => (
            "To push, in a call of its own after the rest of the command",
            format!("{enter}{typed}"),
        ),
        Objection::TakenOut(_) => (
            "To go by the user's version",
            format!("{enter}onetree push"),
        ),
        Objection::Held(_) => {
            let branches = Branches::existing(work.repo()?)?;
            let own = branches.of(caller, work.head()?);
            let name = match own.is_some_and(|at| !branches.0[at].closed) {
                true => String::new(),
                false => format!(" {}", shell_word(branch::free_name(work, caller)?)),
            };
            (
                "Push a branch of your own there instead, by its name. To get that",
                format!("{enter}onetree branch{name}"),
            )
        }
    })
}

/// A commit's message, if the script spells it out.
fn message(invocation: &Invocation) -> Option<String> {
    let git = Git::of(invocation).filter(|git| git.verb() == "commit");
    let command = git
        .as_ref()
        .map(|git| &git.command)
        .or((invocation.program() == "onetree").then_some(invocation))?;
    let options = command.options("-m|--message=");
    let message = Vec::from_iter(options.values("-m").map(Word::as_str)).join("\n\n");
    Some(message).filter(|it| !it.trim().is_empty())
}
