//! Refuses a call that would harm a neighbour, and says what to run instead.
//!
//! `commands` turns each listed command into steps, `context` finds out what the neighbours have
//! where those reach, and `verdict` works out what the steps do to it.
//! What cannot be worked out runs: the guard is for mistakes, and the saved copies are the safety net.

mod commands;
mod context;
mod need;
mod plan;
mod reading;
mod refusal;
mod remedy;
mod simulation;
mod suggestion;
mod verdict;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::Result;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Git, Script};
use crate::text;
use crate::work::Work;
use context::GuardContext;
use simulation::Simulation;

pub use refusal::Refusal;

/// Whether the script has a command that the guard would look at. This opens nothing.
fn cares_about(script: &Script) -> bool {
    script.invocations().iter().any(|it| match Git::of(it) {
        Some(git) => match git.verb() {
            "branch" => git.command.options("-D -d|--delete").has_any("-D -d"),
            _ => git.may_be_alias() && !it.only_reads(),
        },
        None if it.program() == "onetree" => it
            .arguments()
            .iter()
            .any(|word| matches!(word.as_str(), "commit" | "discard" | "end")),
        None => commands::find(it.program(), "").is_some(),
    })
}

/// Judges what the script would do to this checkout.
pub fn check(script: &Script, work: &Work, caller: &Owner) -> Result<Option<Refusal>> {
    let Some(mut context) = cares_about(script)
        .then(|| GuardContext::new(work, caller))
        .flatten()
    else {
        return Ok(None);
    };
    let head = work.head()?;
    context.find_paths(head)?;
    Simulation::new(&context, head, script.folder()).run(script.invocations())
}

/// Judges the replacement of a whole file by `bytes`. Paths are shown as seen from `cwd`.
pub fn check_overwrite(
    work: &Work,
    caller: &Owner,
    path: &RepoPath,
    bytes: &[u8],
    cwd: &Path,
) -> Result<Option<Refusal>> {
    let Some(context) = GuardContext::new(work, caller) else {
        return Ok(None);
    };
    let owners = context.erased_by(path, bytes)?;
    let file = match context.folder(cwd) {
        Some(folder) => path.operand(&folder),
        None => text::shell_word(work.checkout().absolute(path).as_os_str().as_bytes()),
    };
    Ok((!owners.is_empty()).then(|| Refusal::of_overwrite(&file, &owners, work.sessions())))
}
