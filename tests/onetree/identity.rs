//! Who is calling, and what becomes of a session's work when it ends.

use std::time::Duration;

use serde_json::json;

use crate::common::{ONETREE, Out, Run, World};

fn session_of(out: Out) -> String {
    out.ok()
        .stdout
        .split_whitespace()
        .nth(1)
        .unwrap()
        .to_owned()
}

#[test]
fn the_flag_comes_before_our_variable_and_that_before_an_engines() {
    let world = World::new(&[]);
    let with = |variables: &[(&str, &str)], args: &[&str]| {
        session_of(
            world
                .command(ONETREE)
                .envs(variables.iter().copied())
                .args(args)
                .out(),
        )
    };
    let both = [
        ("ONETREE_SESSION", "ours"),
        ("CLAUDE_CODE_SESSION_ID", "claude"),
    ];
    world.session("flag").run("true").ok();
    assert_eq!(with(&both, &["--session", "flag", "session"]), "flag");
    assert_eq!(with(&both, &["session"]), "ours");
    assert_eq!(with(&both[1..], &["session"]), "claude");
    assert_eq!(
        with(
            &[("CODEX_SESSION_ID", "root"), ("CODEX_THREAD_ID", "thread")],
            &["session"]
        ),
        "thread"
    );
}

#[test]
fn a_running_hook_call_tells_a_sub_agent_from_its_parent() {
    let world = World::new(&[]);
    let parent = world.session("P");
    let (one, two) = (parent.sub_agent("one"), parent.sub_agent("two"));
    assert_eq!(session_of(parent.onetree(&["session"])), "P");
    one.hook(
        "before",
        json!({"command": "cd . && onetree session | cat"}),
    );
    two.hook("before", json!({"command": "onetree status"}));
    assert_eq!(session_of(parent.onetree(&["session"])), "one");
    assert_eq!(
        session_of(world.session("stranger").onetree(&["session"])),
        "stranger"
    );
    two.hook("before", json!({"command": "onetree session"}));
    parent
        .onetree(&["session"])
        .code(1)
        .says("--session one")
        .says("--session two");
}

#[test]
fn a_title_or_a_unique_prefix_names_a_session_except_when_writing() {
    let world = World::new(&[]);
    world
        .session("abc-1")
        .titled(Some("Pets"))
        .write("a", "1\n");
    world.session("abd-2").write("b", "1\n");
    for name in ["Pets", "pets", "abc"] {
        world
            .onetree(&["--session", name, "diff"])
            .ok()
            .says("+++ b/a")
            .never_says("b/b");
    }
    world
        .onetree(&["--session", "ab", "diff"])
        .code(1)
        .says("--session abc-1")
        .says("--session abd-2");
    world
        .onetree(&["--session", "abc", "run", "-c", "echo 1 > c"])
        .ok();
    assert_eq!(world.owners()[2], "c: abc");
}

#[test]
fn run_passes_its_session_to_its_children() {
    let world = World::new(&[]);
    assert_eq!(
        session_of(world.onetree(&["--session", "A", "run", "--", "onetree", "session"])),
        "A"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn five_terminals_are_five_sessions_that_end_with_their_terminals() {
    use rustix::pty::{self, OpenptFlags};
    let world = World::new(&[]);
    for number in 0..5 {
        let typed = format!("onetree run -- touch {number}a; (onetree run -- touch {number}b)");
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let terminal = pty::ioctl_tiocgptpeer(
            &master,
            OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC,
        )
        .unwrap();
        let mut shell = world.command("setsid");
        shell
            .args(["--ctty", "--wait", "sh", "-c", &typed])
            .stdin(terminal)
            .out()
            .ok();
    }
    let status = world.onetree(&["status", "--json"]).json();
    let sessions = status["sessions"].as_array().unwrap();
    assert_eq!(sessions.len(), 5);
    for session in sessions {
        assert!(session["title"].as_str().unwrap().starts_with("terminal "));
        assert_eq!(session["state"], "ended");
        assert_eq!(
            world
                .owners()
                .iter()
                .filter(|line| line.ends_with(session["id"].as_str().unwrap()))
                .count(),
            2
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_terminal_the_nearest_program_that_is_no_shell_is_the_session() {
    let world = World::new(&[]);
    let through = |args: &[&str]| world.command("setsid").arg("--wait").args(args).out();
    let direct = session_of(through(&["onetree", "session"]));
    assert!(
        direct.starts_with(&format!("process-{}-", std::process::id())),
        "{direct}"
    );
    assert_eq!(
        session_of(through(&[
            "timeout",
            "60",
            "env",
            "sh",
            "-c",
            "onetree session; true"
        ])),
        direct
    );
}

#[test]
fn a_sub_agents_work_becomes_its_parents_when_it_ends() {
    let world = World::new(&[("a.txt", "1\n")]);
    let parent = world.session("P");
    parent.write("p.txt", "1\n");
    let child = parent.sub_agent("child");
    child.edit("a.txt", "1", "2");
    child.run("echo p.txt").says("p.txt («P», now)");
    parent
        .run("echo a.txt")
        .says("a.txt (a sub-agent of «P», now)");
    child.end();
    assert_eq!(world.owners(), ["a.txt: P", "p.txt: P"]);
}

#[test]
fn a_session_is_live_then_idle_then_ended_and_can_be_named() {
    let world = World::new(&[]);
    let a = world.session("A").titled(None);
    a.write("a", "1\n");
    a.onetree(&["session", "--title", "Pets\x1b[2J"]).ok();
    let listed = |state| json!([{"id": "A", "title": "Pets [2J", "parent": null, "state": state}]);
    let sessions = || world.onetree(&["status", "--json"]).json()["sessions"].clone();
    assert_eq!(sessions(), listed("live"));
    world.pass(Duration::from_mins(31));
    assert_eq!(sessions(), listed("idle"));
    a.onetree(&["session", "end"]).ok();
    assert_eq!(sessions(), listed("ended"));
    assert_eq!(world.owners(), ["a: A"]);
}
