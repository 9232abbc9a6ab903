//! Which conversation a new one replaces.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::{Event, event, shop};
use crate::common::World;

/// A process of an agent, which runs its hooks through a shell. git stands in for it.
struct Window {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Window {
    fn open(world: &World) -> Self {
        let mut git = world.command("git");
        git.args(["-c", "alias.agent=!sh", "agent"]);
        let mut child = git
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers }
    }

    fn send(&mut self, world: &World, name: &str, session: &str) {
        let Event { engine, json, .. } = event(world, name).by(session);
        let input = self.child.stdin.as_mut().unwrap();
        writeln!(input, "onetree hook {engine} <<'END'\n{json}\nEND").unwrap();
        assert_eq!(self.answers.next().unwrap().unwrap(), "{}");
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

/// The files of earlier conversations that a commit of this one asks about.
fn inherited(world: &World, id: &str) -> Vec<&'static str> {
    let session = world.session(id);
    session.write(&format!("{id}.txt"), "second half\n");
    let out = session.commit("work");
    let is_offered = |file: &&str| {
        let mut lines = out.stderr.lines();
        lines.any(|line| line.contains("that this one replaced") && line.contains(file))
    };
    ["left.txt", "right.txt"]
        .into_iter()
        .filter(is_offered)
        .collect()
}

fn with_two_conversations() -> World {
    let world = shop();
    for id in ["left", "right"] {
        world
            .session(id)
            .write(&format!("{id}.txt"), "first half\n");
    }
    world
}

#[test]
fn windows_that_are_cleared_together_are_not_mixed_up() {
    let world = with_two_conversations();
    let (mut left, mut right) = (Window::open(&world), Window::open(&world));
    left.send(&world, "claude/SessionEnd.clear", "left");
    right.send(&world, "claude/SessionEnd.clear", "right");
    left.send(&world, "claude/SessionStart.clear", "L");
    right.send(&world, "claude/SessionStart.clear", "R");
    assert_eq!(inherited(&world, "L"), ["left.txt"]);
    assert_eq!(inherited(&world, "R"), ["right.txt"]);
}

#[test]
fn codex_replaces_a_conversation_only_if_it_had_no_other() {
    for (started, expected) in [
        (&["left"][..], &["left.txt"][..]),
        (&["left", "right"], &[]),
    ] {
        let world = with_two_conversations();
        let mut server = Window::open(&world);
        for id in started {
            server.send(&world, "codex/SessionStart.startup", id);
        }
        server.send(&world, "codex/SessionStart.clear", "N");
        assert_eq!(inherited(&world, "N"), expected);
    }
}

#[test]
fn a_conversation_that_is_taken_up_again_is_no_predecessor() {
    let world = with_two_conversations();
    let mut server = Window::open(&world);
    server.send(&world, "codex/SessionStart.startup", "left");
    server.send(&world, "codex/SessionStart.clear", "N");
    world.session("left").write("left.txt", "still here\n");
    world.session("N").run("git clean -f").code(125);
    assert_eq!(inherited(&world, "N"), [""; 0]);
}
