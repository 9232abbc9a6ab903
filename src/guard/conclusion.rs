//! What is left of a remedy while a merge or the like is in progress. Only its owner is told how to
//! end it, and only by steps that have been played and harm nobody.

use std::collections::BTreeSet;

use super::context::GuardContext;
use super::finding::Finding;
use super::pending::InProgress;
use super::relations::Relation;
use super::remedy::Remedy;
use super::step::{Change, Destination, Paths, Source, Step};
use super::verdict::SimulatedState;
use crate::error::Result;
use crate::git::Operation;
use crate::path::RepoPath;
use crate::shell::{Git, Invocation};
use crate::text::shell_word;

pub struct Refused<'a> {
    /// What the command does to files.
    pub steps: Vec<Step>,
    /// The caller's files among those.
    pub own: &'a [RepoPath],
    /// The command, and those after it.
    pub rest: &'a [Invocation],
    pub message: Option<&'a str>,
}

/// The command that ends the operation once the index is right, and what it does to files.
type Ending = (String, Vec<Step>);

pub fn remedy(
    context: &GuardContext,
    operation: &InProgress,
    remedy: Remedy,
    refused: Refused,
) -> Result<Remedy> {
    let is_own = matches!(
        context.relations.of(&operation.owner),
        Relation::Own | Relation::Kin
    );
    let on_all = |change| vec![Step::Files(context.everything(), change)];
    let way = match (&remedy, &operation.branch) {
        (Remedy::Commit | Remedy::Amend, _) if is_own => {
            let commit =
                commit(operation, &remedy, &refused).map(|it| (it, on_all(Change::Commit)));
            let mut stage = BTreeSet::new();
            for step in &refused.steps {
                if let Step::Files(paths, Change::Stage { .. }) = step {
                    let conflicts = context.conflicts()?.into_iter();
                    stage.extend(conflicts.filter(|it| paths.contains_key(it)));
                    stage.extend(refused.own.iter().cloned());
                }
            }
            finish(context, operation, Vec::from_iter(stage), commit)?.map(|it| it.0)
        }
        (Remedy::Unstage, _) if is_own => {
            let again = (refused.rest[0].to_string(), refused.steps);
            finish(context, operation, Vec::new(), Some(again))?.map(|it| it.0)
        }
        // `git rebase --abort` is a hard reset. These keep what is not staged.
        (Remedy::AbortRebase, Some(branch)) if is_own => {
            let back = format!(
                "git reset --merge && git checkout -q {} -- && git rebase --quit",
                shell_word(branch)
            );
            let ending = (back, on_all(Change::Unmerge(Source::Head)));
            let (repo, head) = (context.work.repo()?, context.work.head()?.commit);
            let tip = repo.reference(format!("refs/heads/{branch}").as_bytes())?;
            let switched = repo.changed_between(head, tip)?;
            let can_switch = |state: &SimulatedState| {
                let mut files = switched.iter().filter_map(|path| state.versions(path));
                files.all(|it| it.disk == it.head)
            };
            let way = finish(context, operation, refused.own.to_vec(), Some(ending))?;
            way.filter(|it| can_switch(&it.1)).map(|it| it.0)
        }
        (Remedy::Discard { .. }, _) => Some(Remedy::Discard { then_reset: None }),
        (
            Remedy::Commit
            | Remedy::Amend
            | Remedy::Unstage
            | Remedy::AbortRebase
            | Remedy::Wait { .. }
            | Remedy::Pull
            | Remedy::Merge(..)
            | Remedy::Revert(_),
            _,
        ) => None,
        _ => Some(remedy),
    };
    Ok(way.unwrap_or(Remedy::Wait { is_own }))
}

/// The commit that the script makes, if it makes one.
fn commit(operation: &InProgress, remedy: &Remedy, refused: &Refused) -> Option<String> {
    let is_series = matches!(operation.kind, Operation::Rebase | Operation::Am);
    let commits = |git: Git| {
        git.verb() == "commit" || !is_series && git.command.options("--continue").has("--continue")
    };
    let amend = if matches!(remedy, Remedy::Amend) {
        " --amend"
    } else {
        ""
    };
    let message =
        (refused.message).map_or("--no-edit".into(), |it| format!("-m {}", shell_word(it)));
    (refused.rest.iter().filter_map(Git::of).any(commits))
        .then(|| format!("git commit --no-verify{amend} {message}"))
}

/// Unstages others' work, stages what of `stage` holds none, and ends. Gives the state after that
/// too. `None` if it would harm somebody, or undo a part of the operation.
fn finish(
    context: &GuardContext,
    operation: &InProgress,
    mut stage: Vec<RepoPath>,
    ending: Option<Ending>,
) -> Result<Option<(Remedy, SimulatedState)>> {
    let mut state = context.start()?;
    let commit = [Step::Files(context.everything(), Change::Commit)];
    context.load(&mut state, &commit)?;
    let named = |paths: &[RepoPath]| Paths::from_iter(paths.iter().map(|it| (it.clone(), true)));
    let staging = |paths: &[RepoPath]| Step::Files(named(paths), Change::STAGE_ALL);
    let harmed = |steps: &[Step]| Finding::files(&state.clone().play(steps));

    let mut unstage = (ending.as_ref()).map_or_else(Vec::new, |(_, steps)| {
        [harmed(&commit), harmed(steps)].concat()
    });
    unstage.sort_unstable();
    unstage.dedup();
    let shared = [harmed(&[staging(&stage)]), unstage.clone()].concat();
    let is_unstaged = |path: &RepoPath| {
        (state.versions(path)).is_none_or(|it| it.index != it.disk || it.is_in_conflict())
    };
    stage.retain(|path| !shared.contains(path) && is_unstaged(path));

    let restore = Change::reset(Source::Head, Destination::Index);
    let prepare = [Step::Files(named(&unstage), restore), staging(&stage)];
    let (then, steps) = ending.unzip();
    let steps = steps.unwrap_or_default();
    let works = !unstage.iter().any(|path| operation.paths.contains(path))
        && state.play(&prepare).is_empty()
        && !steps.iter().any(|step| state.gives_up_at(step))
        && !leaves_conflicts(context, &state, &steps)?
        && state.play(&steps).is_empty();
    Ok(works.then_some((
        Remedy::Finish {
            unstage,
            stage,
            then,
        },
        state,
    )))
}

fn leaves_conflicts(
    context: &GuardContext,
    state: &SimulatedState,
    steps: &[Step],
) -> Result<bool> {
    let is_open = |path: &RepoPath| state.versions(path).is_none_or(|it| it.is_in_conflict());
    Ok(steps
        .iter()
        .any(|it| matches!(it, Step::Files(_, Change::Commit)))
        && context.conflicts()?.iter().any(is_open))
}
