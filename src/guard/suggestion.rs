//! Fits a refused command's remedy to the rest of the script and to the caller's own work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Trial;
use super::reading::Plan;
use super::remedy::{Details, Remedy};
use super::verdict::{Change, Finding, Relation, Scene, Step};
use crate::error::Result;
use crate::shell::{Git, Invocation};
use crate::{limits, text};

impl Trial<'_> {
    /// `rest` starts with the refused command.
    pub(super) fn suggestion(&self, plan: Plan, rest: &[Invocation]) -> Result<(Remedy, Details)> {
        let ground = self.ground;
        // The caller's part is what the command would do to it, were it a neighbour.
        let mut scene = Scene {
            neighbours: [(ground.caller.clone(), Relation::Stranger)].into(),
            ..Scene::default()
        };
        let on_files: Vec<Step> = plan
            .steps
            .into_iter()
            .filter(|step| matches!(step, Step::Files(..)))
            .collect();
        ground.furnish(&mut scene, &on_files)?;
        let mut own: Vec<_> = scene
            .play(&on_files)
            .iter()
            .filter_map(Finding::file)
            .cloned()
            .collect();
        own.sort_unstable();
        own.dedup();

        let next = rest.get(1).filter(|next| next.program() != "onetree");
        let next_git = next.and_then(Git::of);
        let remedy = match (plan.remedy, next, &next_git) {
            (Remedy::Commit | Remedy::Amend, ..)
                if ground.work.repo()?.operation_in_progress().is_some() =>
            {
                Remedy::Finish {
                    commits: on_files
                        .iter()
                        .any(|step| matches!(step, Step::Files(_, Change::Commit))),
                }
            }
            // A stash is made for the sake of the next command.
            (Remedy::Alone, Some(next), Some(git)) => match self.plan(next, Some(git))? {
                Some((
                    _,
                    Plan {
                        remedy:
                            remedy @ (Remedy::Pull | Remedy::Merge(..) | Remedy::Worktree { .. }),
                        ..
                    },
                )) => remedy,
                _ => Remedy::Alone,
            },
            (remedy, ..) => remedy,
        };
        let details = Details {
            root: ground.checkout().root.clone(),
            spare: match &remedy {
                Remedy::Worktree { name, .. } => {
                    free_folder(&ground.checkout().root, name.as_str())
                }
                _ => PathBuf::new(),
            },
            folder: ground.folder(self.cwd),
            command: rest[0].to_string(),
            next: next
                .filter(|next| {
                    next_git.is_none() && next.is_plain() && next.folder() == Some(self.cwd)
                })
                .map(ToString::to_string),
            message: rest.iter().find_map(message),
            own_is_all: ground.owns_only(&own)?,
            own,
        };
        Ok((remedy, details))
    }
}

/// A place next to the checkout, named after it and the branch.
fn free_folder(root: &Path, branch: &str) -> PathBuf {
    let branch = if branch.is_empty() { "branch" } else { branch };
    let branch = branch.replace(|c: char| !c.is_alphanumeric(), "-");
    let numbered = |number: u32| {
        let mut name = root.as_os_str().to_owned();
        name.push(format!("-{branch}"));
        name.extend((number > 1).then(|| OsString::from(format!("-{number}"))));
        PathBuf::from(name)
    };
    (1..)
        .map(numbered)
        .find(|it| !it.exists())
        .unwrap_or_default()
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
