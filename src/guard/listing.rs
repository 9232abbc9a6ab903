//! Asks git, `find`, `ls` or `grep`, and the filters after it, for the list of files that a command will be given.

use std::ffi::OsString;
use std::process::Command;

use crate::git::{self, Checkout};
use crate::shell::{Git, Invocation, Word};

/// What it would print now, if it is known only to list files.
pub fn output(it: &Invocation) -> Option<Vec<u8>> {
    let Some(git) = Git::of(it) else {
        let input = match it.piped_from() {
            Some(earlier) => output(earlier)?,
            None => stays_in_checkout(it).then(Vec::new)?,
        };
        let mut command = Command::new(it.program());
        command
            .current_dir(it.folder()?)
            .args(known(it, it.arguments())?);
        // `grep` fails when it finds nothing.
        return Some(git::output(&mut command, &input).unwrap_or_default());
    };
    let has = |names: &[&str]| {
        git.command
            .arguments()
            .iter()
            .any(|it| names.contains(&it.as_str()))
    };
    let lists = match git.verb() {
        "ls-files" | "ls-tree" | "status" => true,
        "grep" => has(&["-l", "-lz", "--name-only", "--files-with-matches"]),
        "diff" | "diff-files" | "diff-index" | "diff-tree" | "show" => {
            has(&["--name-only", "--name-status"])
        }
        _ => false,
    };
    (lists && it.only_reads()).then(|| ask(&git, &[git.verb()], git.command.arguments()))?
}

/// Runs git where `git` would run, with these arguments and then those words. It writes no index.
pub fn ask(git: &Git, arguments: &[&str], words: &[Word]) -> Option<Vec<u8>> {
    let folder = git.command.folder().filter(|_| !git.redirected)?;
    let mut command = git::command(&Checkout::discover(folder)?);
    command.current_dir(folder).env("LC_ALL", "C");
    command.args(["--no-optional-locks", "-c", "diff.autoRefreshIndex=false"]);
    command
        .args(["-c", "core.fsmonitor=false"])
        .envs(git.pathspec_variables());
    git::output(
        command.args(arguments).args(known(&git.command, words)?),
        &[],
    )
    .ok()
}

/// A search of other places may take long, and is for other files.
fn stays_in_checkout(it: &Invocation) -> bool {
    let is_within = |checkout: Checkout| {
        let mut places = it.arguments().iter().filter_map(|word| it.place(word));
        places.all(|place| place.resolved(true).base().starts_with(&checkout.root))
    };
    it.folder()
        .and_then(Checkout::discover)
        .is_some_and(is_within)
}

fn known(it: &Invocation, words: &[Word]) -> Option<Vec<OsString>> {
    let each = words.iter().map(|word| it.expanded(word));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}
