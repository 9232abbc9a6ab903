//! The line as sessions get it, through the binary.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::common::{Agent, ONETREE, Out, Run, World};

const START: &str = "[one tree] Other sessions are changing these files in this checkout: ";
const END: &str = ". They are not the user's edits and not unfinished work of yours: leave them, \
                   do not revert or fix them, and commit only the files you changed.";

fn minutes(n: u64) -> Duration {
    Duration::from_mins(n)
}

/// The list of files in a text that is the notice and nothing else, or nothing at all.
#[track_caller]
fn list(text: &str) -> &str {
    let list = text
        .strip_prefix(START)
        .and_then(|rest| rest.trim_end().strip_suffix(END));
    assert!(list.is_some() || text.is_empty(), "{text:?}");
    list.unwrap_or_default()
}

/// What the session is told about a command that prints `output`.
#[track_caller]
fn told(session: &Agent, output: &str) -> String {
    let out = session.onetree(&["run", "--", "printf", "%s", output]).ok();
    assert_eq!(out.stdout, output);
    list(&out.stderr).to_owned()
}

/// With no quiet period, so that one session can ask again and again.
fn talkative(files: &[(&str, &str)]) -> World {
    let world = World::new(files);
    world.configure("[features]\ntrace = false\n[notice]\nquiet = \"0s\"\n");
    world
}

#[test]
fn it_is_one_line_at_the_end_of_the_result_even_a_failed_one() {
    let world = World::new(&[("apps/cli/src/pets/art.ts", "a\n")]);
    world
        .session("B")
        .titled(Some("Pets"))
        .write("apps/cli/src/pets/art.ts", "b\n");
    world.pass(minutes(3));
    let line = format!("{START}apps/cli/src/pets/art.ts («Pets», 3 min ago){END}");
    let out = world
        .session("A")
        .run("git status --short; echo broken >&2; exit 3")
        .code(3);
    assert_eq!(out.stdout, " M apps/cli/src/pets/art.ts\n");
    assert_eq!(out.stderr, format!("broken\n{line}\n"));
    assert_eq!(
        world.session("C").shell("git status"),
        json!({"notice": line})
    );
}

#[test]
fn it_starts_on_a_line_of_its_own() {
    let world = World::new(&[]);
    world.session("B").write("a.ts", "b\n");
    let out = world.session("A").run("printf a.ts >&2").ok();
    assert_eq!(out.stderr, format!("a.ts\n{START}a.ts («B», now){END}\n"));
    assert_eq!(
        world
            .session("C")
            .command("sh")
            .args(["-c", "onetree run -- printf a.ts 2>&1"])
            .out()
            .stdout,
        out.stderr
    );
}

#[test]
fn a_write_to_such_a_file_gets_it_too() {
    let world = World::new(&[("a.ts", "1\n2\n3\n4\n5\n6\n7\n8\n")]);
    world.session("B").edit("a.ts", "1", "one");
    let answer = world.session("A").edit("a.ts", "3", "three");
    let after_hint = |lines: &str| list(lines.split_once('\n').unwrap().1).to_owned();
    assert_eq!(
        after_hint(answer["notice"].as_str().unwrap()),
        "a.ts («B», now)"
    );
    let out = world.session("C").run("echo nine >> a.ts").ok();
    assert_eq!(after_hint(&out.stderr), "a.ts («A», now)");
    let out = world
        .session("D")
        .write("a.ts", world.read("a.ts").replace('6', "six"));
    assert_eq!(after_hint(&out.stderr), "a.ts («C», now)");
}

#[test]
fn only_another_sessions_uncommitted_work_counts() {
    let world = talkative(&[("undone.ts", "a\n"), ("plain.ts", "a\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let all = "mine.ts user.ts committed.ts plain.ts undone.ts theirs.ts";
    a.write("mine.ts", "a\n");
    world.save("user.ts", "u\n");
    b.write("committed.ts", "b\n");
    b.commit("b").ok();
    for path in ["plain.ts", "undone.ts", "theirs.ts", "unnamed.ts"] {
        b.write(path, "b\n");
    }
    world.git(&["commit", "-qm", "by hand", "plain.ts"]);
    world.save("undone.ts", "a\n");
    assert_eq!(told(&a, all), "theirs.ts («B», now)");
}

#[test]
fn an_unsure_change_of_a_lone_command_is_probably_its_sessions() {
    let world = World::new(&[("a.ts", "a\n")]);
    let b = world.session("B");
    b.hook("before", json!({"command": "make"}));
    world.pass(minutes(1));
    world.save("a.ts", "b\n");
    b.hook("after", json!({"command": "make"}));
    assert!(world.owners()[0].ends_with("(unsure)"));
    assert_eq!(
        told(&world.session("A"), "a.ts"),
        "a.ts (probably «B», now)"
    );
}

#[test]
fn work_older_than_the_window_is_no_news() {
    let world = talkative(&[]);
    let a = world.session("A");
    world.session("B").write("a.ts", "b\n");
    world.pass(minutes(29));
    assert_eq!(told(&a, "a.ts"), "a.ts («B», 29 min ago)");
    world.pass(minutes(2));
    world.session("B").run("true").ok();
    assert_eq!(told(&a, "a.ts"), "");
    world.configure("[notice]\nwindow = \"1h\"\nquiet = \"0s\"\n");
    assert_eq!(told(&a, "a.ts"), "a.ts («B», 31 min ago)");
}

#[test]
fn files_are_newest_first_and_relative_to_the_sessions_folder() {
    let world = World::new(&[]);
    for (session, path) in [("B", "app/b.ts"), ("C", "lib/c.ts"), ("B", "app/a.ts")] {
        world.pass(minutes(1));
        world.session(session).write(path, "x\n");
    }
    assert_eq!(
        told(&world.session("A").at("app"), "b.ts a.ts ../lib/c.ts"),
        "a.ts («B», now); ../lib/c.ts («C», 1 min ago); b.ts («B», 2 min ago)"
    );
}

#[test]
fn past_the_count_files_are_only_counted_and_so_not_quiet() {
    let world = World::new(&[]);
    let names: Vec<String> = (1..=8).map(|n| format!("{n}.ts")).collect();
    for name in &names {
        world.session("B").write(name, "x\n");
    }
    let listed = |names: &[String]| {
        names
            .iter()
            .rev()
            .map(|name| format!("{name} («B», now)"))
            .collect::<Vec<_>>()
            .join("; ")
    };
    let (a, all) = (world.session("A"), names.join("\n"));
    assert_eq!(told(&a, &all), listed(&names[2..]) + " and 2 more");
    assert_eq!(told(&a, &all), listed(&names[..2]));
    assert_eq!(told(&a, &all), "");
    world.configure("[notice]\nmax_files = 1\n");
    assert_eq!(
        told(&world.session("C"), &all),
        "8.ts («B», now) and 7 more"
    );
}

#[test]
fn a_named_file_is_quiet_for_that_session_for_a_while() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("a.ts", "b\n");
    assert_eq!(told(&a, "a.ts"), "a.ts («B», now)");
    world.pass(minutes(9));
    b.write("a.ts", "again\n");
    assert_eq!(told(&a, "a.ts"), "");
    assert_eq!(told(&world.session("C"), "a.ts"), "a.ts («B», now)");
    world.pass(minutes(2));
    assert_eq!(told(&a, "a.ts"), "a.ts («B», 2 min ago)");
}

#[test]
fn the_writer_is_a_title_a_sub_agent_or_another_session() {
    let world = World::new(&[]);
    let (a, parent) = (world.session("A"), world.session("B").titled(Some("Pets")));
    let sub = parent.sub_agent("B1");
    parent.write("parent.ts", "x\n");
    sub.write("sub.ts", "x\n");
    world.session("C").titled(None).write("untitled.ts", "x\n");
    world
        .session("D")
        .titled(Some(&"é".repeat(41)))
        .write("long.ts", "x\n");
    assert_eq!(told(&a, "sub.ts"), "sub.ts (a sub-agent of «Pets», now)");
    assert_eq!(
        told(&a, "untitled.ts"),
        "untitled.ts (another session, now)"
    );
    assert_eq!(
        told(&a, "long.ts"),
        format!("long.ts («{}…», now)", "é".repeat(39))
    );
    assert_eq!(
        told(&parent, "sub.ts"),
        "sub.ts (a sub-agent of «Pets», now)"
    );
    assert_eq!(told(&sub, "parent.ts"), "parent.ts («Pets», now)");
}

#[test]
fn an_ended_sub_agents_work_is_its_parents() {
    let world = World::new(&[]);
    let parent = world.session("B");
    parent.run("true").ok();
    parent.sub_agent("B1").write("a.ts", "x\n");
    parent.sub_agent("B1").end();
    assert_eq!(told(&parent, "a.ts"), "");
    assert_eq!(told(&world.session("A"), "a.ts"), "a.ts («B», now)");
}

#[test]
fn control_characters_never_reach_the_line() {
    let world = World::new(&[]);
    let b = world.session("B").titled(Some("x\x1b[2J\ny»\u{202e}z"));
    b.write("a\nb\x07.ts", "x\n");
    let out = world.session("A").run("git status --short").ok();
    assert_eq!(list(&out.stderr), r#"a\nb\x07.ts («x [2J y" z», now)"#);
}

#[test]
fn a_session_that_began_after_another_ended_is_not_told() {
    let world = World::new(&[]);
    let (early, b) = (world.session("early"), world.session("B"));
    early.run("true").ok();
    b.write("a.ts", "x\n");
    b.end();
    assert_eq!(told(&world.session("late"), "a.ts"), "");
    assert_eq!(told(&early, "a.ts"), "a.ts («B», now)");
}

#[test]
fn files_match_as_whole_paths() {
    let world = talkative(&[("src/data.ts", "")]);
    let a = world.session("A");
    world.session("B").write("a.ts", "x\n");
    for output in [
        &format!("{}/a.ts", world.repo.display()),
        "./a.ts",
        "--- a/a.ts",
        "+++ b/a.ts",
    ] {
        assert_eq!(told(&a, output), "a.ts («B», now)", "{output}");
    }
    assert_eq!(told(&a, "src/data.ts a.tsx src/a.ts"), "");
}

#[test]
fn the_commands_folder_and_gits_paths_tell_which_file_is_meant() {
    let files = [
        "src/index.ts",
        "ui/src/index.ts",
        "ui/lib/x.ts",
        "core/lib/x.ts",
        "ui/lib/y.ts",
    ];
    let world = talkative(&files.map(|path| (path, "a\n")));
    let a = world.session("A");
    for path in ["ui/src/index.ts", "ui/lib/x.ts", "ui/lib/y.ts"] {
        world.session("B").write(path, "b\n");
    }
    assert_eq!(
        told(&a, "src/index.ts lib/x.ts lib/y.ts"),
        "ui/lib/y.ts («B», now)"
    );
    let command = "cd ui && echo src/index.ts";
    assert_eq!(list(&a.run(command).stderr), "ui/src/index.ts («B», now)");
    assert_eq!(
        list(a.shell(command)["notice"].as_str().unwrap()),
        "ui/src/index.ts («B», now)"
    );
}

/// Runs `first`, then B writes `a.ts`, then `second` runs, all in one command of A's.
fn with_a_write_between(first: &str, second: &str) -> String {
    let world = World::new(&[]);
    let mut command = world.session("A").command(ONETREE);
    command.args([
        "run",
        "-c",
        &format!("{first}; echo; echo waiting; read go; {second}"),
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line == "waiting"));
    world.session("B").write("a.ts", "x\n");
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    lines.for_each(drop);
    list(&Out::from(child.wait_with_output().unwrap()).ok().stderr).to_owned()
}

#[test]
fn the_paths_are_those_tracked_when_the_command_ends() {
    let much = format!("yes {} | head -c 12000000", "x".repeat(200));
    for (first, second) in [
        ("echo a.ts", "true"),
        (&format!("echo a.ts; {much}"), "true"),
        (&much, &format!("echo a.ts; {much}")),
    ] {
        assert_eq!(with_a_write_between(first, second), "a.ts («B», now)");
    }
}

#[test]
fn no_subprocess_runs() {
    let world = World::new(&[("ui/lib/y.ts", "a\n")]);
    world.session("B").write("ui/lib/y.ts", "b\n");
    world.script("../bin/git", "#!/bin/sh\n: > \"$HOME/git-ran\"\n");
    let event = json!({"event": "after", "session": "A", "cwd": world.repo, "command": "ls", "output": "lib/y.ts"});
    let mut hook = world.command(ONETREE);
    hook.args(["hook", "native"])
        .env("PATH", world.top.join("bin"))
        .feed(event.to_string())
        .says("ui/lib/y.ts");
    assert!(!world.exists("../home/git-ran"));
}
