//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::path::Path;

use super::context::GuardContext;
use super::plan::Plan;
use super::remedy::{Details, Remedy};
use super::verdict::{Change, Finding, Relation, SimulatedState, Step};
use crate::error::Result;
use crate::shell::{Git, Invocation};
use crate::{limits, text};

/// `rest` starts with the refused command.
pub fn fit(
    context: &GuardContext,
    cwd: &Path,
    plan: Plan,
    rest: &[Invocation],
) -> Result<(Remedy, Details)> {
    let Plan {
        mut steps,
        mut remedy,
        ..
    } = plan;
    // The caller's part is what the command would harm if the caller were a neighbour.
    let mut state = SimulatedState::new([(context.caller.clone(), Relation::Stranger)].into());
    steps.retain(|step| matches!(step, Step::Files(..)));
    context.load_files(&mut state, &steps)?;
    let mut own = Vec::from_iter(state.play(&steps).iter().filter_map(Finding::file).cloned());
    own.sort_unstable();
    own.dedup();

    if matches!(remedy, Remedy::Commit | Remedy::Amend)
        && context.work.repo()?.operation_in_progress().is_some()
    {
        let commits = steps
            .iter()
            .any(|step| matches!(step, Step::Files(_, Change::Commit)));
        remedy = Remedy::Finish { commits };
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
        message: rest.iter().find_map(message),
        own_is_all: context.owns_only(&own)?,
        own,
    };
    Ok((remedy, details))
}

/// A commit's message, if it is one short line.
fn message(invocation: &Invocation) -> Option<String> {
    let git = Git::of(invocation).filter(|git| git.verb() == "commit");
    let command = git
        .as_ref()
        .map(|git| &git.command)
        .or((invocation.program() == "onetree").then_some(invocation))?;
    let options = command.options("-m|--message=");
    let mut parts = options.values("-m");
    let message = parts.next().filter(|_| parts.next().is_none())?.as_str();
    (!message.is_empty() && text::one_line(message, limits::REFUSED_COMMAND_CHARS) == message)
        .then(|| message.to_owned())
}
