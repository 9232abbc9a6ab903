//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::path::Path;

use super::conclusion::{self, Refused};
use super::context::GuardContext;
use super::finding::{Finding, Harm};
use super::plan::Plan;
use super::relations::{Relation, Relations};
use super::remedy::{Details, Remedy};
use super::step::Step;
use super::verdict::{Certainty, SimulatedState};
use crate::error::Result;
use crate::shell::{Git, Invocation, Word};
use crate::text::shell_word;
use crate::work::snapshot;

/// `rest` starts with the refused command, whose worst harm is `harm`. `state` is the one that it would start in.
pub fn fit(
    context: &GuardContext,
    cwd: &Path,
    (plan, mut state): (Plan, SimulatedState),
    harm: Harm,
    rest: &[Invocation],
) -> Result<(Remedy, Details)> {
    let Plan {
        mut steps,
        mut remedy,
        ..
    } = plan;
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
    let mut own = Vec::from_iter(state.play(&steps).iter().filter_map(Finding::file).cloned());
    own.sort_unstable();
    own.dedup();

    let message = rest.iter().find_map(message);
    if let Some(operation) = context.operation()? {
        let refused = Refused {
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
    let can_run_alone = |next: &&Invocation| {
        !matches!(next.program(), "git" | "onetree")
            && next.is_plain()
            && next.folder() == Some(cwd)
    };
    let details = Details {
        root: context.checkout().root.clone(),
        folder: context.folder(cwd),
        command: rest[0].to_string(),
        next: rest.get(1).filter(can_run_alone).map(ToString::to_string),
        fetch: None,
        follows_writes: false,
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
