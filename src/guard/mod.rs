//! Refuses a call that would harm somebody else's work, and says what to run instead.
//!
//! `commands` turns each listed command into steps, `context` finds out what others have where
//! those reach, and `verdict` works out what the steps do to it.
//! What cannot be worked out runs: the guard is for mistakes, and the saved copies are the safety net.

mod commands;
mod context;
mod need;
mod overwrite;
mod pending;
mod plan;
mod reading;
mod refusal;
mod relations;
mod remedy;
mod ruling;
mod simulation;
mod stakes;
mod suggestion;
mod verdict;

use std::path::Path;

use crate::error::Result;
use crate::ledger::CallKey;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Git, Script};
use crate::work::Work;
use context::GuardContext;
use simulation::Simulation;

use refusal::Refusal;
pub use ruling::Ruling;

/// Whether the script has a command that the guard would look at. This opens nothing.
fn cares_about(script: &Script) -> bool {
    script.invocations().iter().any(|it| match Git::of(it) {
        Some(git) => match git.verb() {
            "branch" => git.command.options("-D -d|--delete").has_any("-D -d"),
            verb => {
                (git.may_be_alias() || commands::find("git", verb).is_some()) && !it.only_reads()
            }
        },
        None if it.program() == "onetree" => it
            .arguments()
            .iter()
            .any(|word| matches!(word.as_str(), "commit" | "discard" | "end")),
        None => commands::find(it.program(), "").is_some(),
    })
}

/// What one call would do in one checkout.
pub struct Intent<'a> {
    pub script: Option<&'a Script>,
    /// The files that it replaces whole, each with its new content if that is known.
    pub overwrites: Vec<(RepoPath, Option<&'a [u8]>)>,
    /// Paths are shown as seen from here.
    pub cwd: &'a Path,
    /// Tells a second try from the same call's second hook.
    pub call: Option<CallKey>,
}

pub fn check(intent: &Intent, work: &Work, caller: &Owner) -> Result<Ruling> {
    let script = intent.script.filter(|script| cares_about(script));
    if script.is_none() && intent.overwrites.is_empty() {
        return Ok(Ruling::default());
    }
    let context = GuardContext::new(work, caller);
    let mut ruling = match script {
        Some(script) => Simulation::new(&context, intent.cwd)?.judge_all(script)?,
        None => Ruling::default(),
    };
    if ruling
        .refusal
        .as_ref()
        .is_none_or(|it| it.only_once_for().is_some())
    {
        let mut findings = Vec::new();
        for (path, bytes) in &intent.overwrites {
            findings.extend(overwrite::judge(&context, path, *bytes)?);
        }
        let overwrite = Refusal::of_overwrites(findings, &context, intent.cwd);
        ruling.refusal = Refusal::both(ruling.refusal, overwrite);
    }
    let commands = intent.script.iter().flat_map(|script| script.invocations());
    let commands = Vec::from_iter(
        commands
            .filter(|it| !it.only_reads())
            .map(ToString::to_string),
    );
    Ok(ruling.unless_repeated(work, caller, commands, intent.call))
}
