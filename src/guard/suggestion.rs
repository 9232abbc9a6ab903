//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::path::Path;

use super::context::GuardContext;
use super::pending::InProgress;
use super::plan::Plan;
use super::remedy::{Details, Remedy};
use super::verdict::{Certainty, Change, Finding, Harm, Relation, Relations, SimulatedState, Step};
use crate::error::Result;
use crate::shell::{Git, Invocation, Word};
use crate::work::snapshot;
use crate::{limits, text};

/// `rest` starts with the refused command, and nothing before that writes files if it `is_first`.
/// `state` is the one that it would start in.
pub fn fit(
    context: &GuardContext,
    cwd: &Path,
    (plan, mut state): (Plan, SimulatedState),
    (findings, is_first): (&[Finding], bool),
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

    let commits = steps
        .iter()
        .any(|step| matches!(step, Step::Files(_, Change::Commit)));
    if let Some(operation) = context.operation()? {
        remedy = during(operation, context, remedy, findings, commits);
    } else if findings.first().is_some_and(|it| it.harm == Harm::Empty) {
        remedy = Remedy::Reindex;
    } else if findings.first().is_some_and(|it| it.harm == Harm::Misplace) {
        remedy = Remedy::Instead("To see where you are", "git status --short --branch".into());
    }
    let is_staged = || -> Result<bool> {
        let (repo, head) = (context.work.repo()?, context.work.head()?.commit);
        let index = repo.index()?;
        Ok(!snapshot::departed(repo, &index, head)?.is_empty())
    };
    match remedy {
        Remedy::Commit if is_first && !context.has_work(context.caller)? => remedy = Remedy::Look,
        // git does neither while anything is staged.
        Remedy::Merge(..) | Remedy::Revert(_) if is_staged()? => {
            remedy = Remedy::detached(&Word::literal("HEAD"))
        }
        _ => {}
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

/// What is left of a remedy while a merge or the like is in progress. Only its owner is told how to
/// conclude it, and never by unstaging a file that it has changed.
fn during(
    operation: &InProgress,
    context: &GuardContext,
    remedy: Remedy,
    findings: &[Finding],
    commits: bool,
) -> Remedy {
    let is_own = matches!(
        context.relations.of(&operation.owner),
        Relation::Own | Relation::Kin
    );
    let mut staged = findings
        .iter()
        .filter(|it| it.harm != Harm::Stage)
        .filter_map(Finding::file);
    let is_entangled = staged.any(|path| operation.paths.contains(path));
    match remedy {
        Remedy::Commit | Remedy::Amend if is_own && !is_entangled => Remedy::Finish { commits },
        Remedy::Unstage if is_own && !is_entangled => remedy,
        Remedy::Force if is_own && findings.iter().all(|it| it.once) => Remedy::Look,
        Remedy::Force if is_own => remedy,
        Remedy::Discard { .. } => Remedy::Discard { then_reset: None },
        Remedy::Commit
        | Remedy::Amend
        | Remedy::Unstage
        | Remedy::Force
        | Remedy::Pull
        | Remedy::Merge(..)
        | Remedy::Revert(_) => Remedy::Wait { is_own },
        remedy => remedy,
    }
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
