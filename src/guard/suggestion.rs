//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::path::Path;

use super::conclusion;
use super::context::GuardContext;
use super::earlier::Earlier;
use super::finding::{Finding, Harm};
use super::own_branch::{self, Part};
use super::plan::Plan;
use super::relations::{Relation, Relations};
use super::remedy::{Details, Remedy};
use super::step::Step;
use super::verdict::{Certainty, SimulatedState};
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
    let own = Finding::files(&state.play(&steps));

    let message = rest.iter().find_map(message);
    if let Some(operation) = context.operation()? {
        let refused = conclusion::Refused {
            steps,
            own: &own,
            rest,
            message: message.as_deref(),
        };
        remedy = conclusion::remedy(context, operation, remedy, refused)?;
    } else if harm == Harm::Empty {
        let message = shell_word(message.as_deref().unwrap_or("your message"));
        remedy = Remedy::Instead(
            "To mend the index and commit only your own changes",
            format!("git reset -q && onetree commit -m {message}"),
        );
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
