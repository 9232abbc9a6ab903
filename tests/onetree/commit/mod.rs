//! `onetree commit`. Wherever git has an answer, real git is the oracle.

mod basics;
mod derived;
mod frameworks;
mod hooks;
mod index;
mod index_work;
mod locks;
#[cfg(target_os = "linux")]
mod memory;
mod message;
mod needs;
mod parity;
mod plain_git;
mod question;
mod queue;
mod racing_fixes;
mod revealed;
mod twins;
mod unattended;

use crate::common::{Agent, Out, World};

/// `git status --porcelain`, without refreshing the index.
#[track_caller]
fn status(world: &World) -> String {
    world.git(&["--no-optional-locks", "status", "--porcelain", "-uall"])
}

/// The commits' subjects, newest first.
#[track_caller]
fn subjects(world: &World) -> Vec<String> {
    world
        .git(&["log", "--format=%s"])
        .lines()
        .map(str::to_owned)
        .collect()
}

/// The repository is valid, and nothing of a commit is left in it.
#[track_caller]
fn assert_sound(world: &World) {
    world
        .sh("git fsck --strict --no-dangling")
        .ok()
        .never_says("error");
    let leftovers = r#"find "$(git rev-parse --git-common-dir)" -name '*.lock' -o -path '*/onetree/*' -size +0"#;
    assert_eq!(world.sh(leftovers).ok().stdout, "");
}

/// Whether the installed git is older than 2.`minor`, so that a test of a later feature cannot run.
fn git_predates(minor: u32) -> bool {
    let version = World::unborn(&[]).git(&["version"]);
    let mut numbers = version
        .split([' ', '.'])
        .filter_map(|word| word.parse::<u32>().ok());
    let older = (numbers.next(), numbers.next()) < (Some(2), Some(minor));
    if older {
        eprintln!("skipped: it needs git 2.{minor}");
    }
    older
}

fn hook(world: &World, name: &str, body: &str) {
    world.script(
        format!(".git/hooks/{name}"),
        &format!("#!/bin/sh\n{body}\n"),
    );
}

/// The files that the last commit changed.
#[track_caller]
fn last_files(world: &World) -> Vec<String> {
    let names = world.git(&["show", "--no-renames", "--name-only", "--format="]);
    names.lines().map(str::to_owned).collect()
}

/// Runs the command with `flag` that a question offers, as printed.
#[track_caller]
fn answer(agent: &Agent, question: &str, flag: &str) -> Out {
    use crate::common::Run;
    assert!(question.lines().count() < 30, "{question}");
    let is_it =
        |line: &&str| line.starts_with("    ") && line.contains("onetree ") && line.contains(flag);
    let command = question.lines().find(is_it);
    let command = command.unwrap_or_else(|| panic!("no {flag} in {question}"));
    agent.command("bash").args(["-c", command]).out()
}

/// `/clear` in Claude Code: the session `new` replaces `old`.
pub fn clear(world: &World) {
    use crate::common::{ONETREE, Run};
    for (id, event, cause) in [
        ("old", "SessionEnd", "reason"),
        ("new", "SessionStart", "source"),
    ] {
        let event = serde_json::json!({"hook_event_name": event, "session_id": id, "cwd": world.repo, cause: "clear"});
        let mut hook = world.command(ONETREE);
        hook.args(["hook", "claude"]).feed(event.to_string()).ok();
    }
}
