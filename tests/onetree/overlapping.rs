//! Three sessions' scanned calls on one file, in seeded orders. No commit may hold another's line, or
//! lack one of the caller's, without asking.

use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{Agent, Run, World};

const FILE: &str = "list";

struct Call {
    input: Value,
    /// What it adds to the file.
    line: Option<String>,
    has_run: bool,
}

struct Session<'w> {
    agent: Agent<'w>,
    name: &'static str,
    open: Option<Call>,
    /// The lines of its finished calls.
    written: Vec<String>,
}

impl Session<'_> {
    /// Begins a call, runs it or ends it. Says which.
    fn step(&mut self, world: &World, rng: &mut fastrand::Rng, nth: usize) -> String {
        let Some(mut call) = self.open.take() else {
            let line = format!("{}{nth} is entry {} of this list", self.name, nth * 7919);
            let (script, append) = (format!("../run{nth}"), format!("echo {line} >> {FILE}"));
            let (command, body, line) = match rng.u8(..4) {
                0 => (append, String::new(), Some(line)),
                1 => (script.clone(), String::new(), None),
                _ => (script.clone(), append, Some(line)),
            };
            world.script(&script, &format!("#!/bin/sh\n{body}\n"));
            let (input, has_run) = (json!({"command": command}), false);
            self.agent.hook("before", input.clone());
            self.open = Some(Call {
                input,
                line,
                has_run,
            });
            return format!("begins `{command}` `{body}`");
        };
        if std::mem::replace(&mut call.has_run, true) {
            let answer = self.agent.hook("after", call.input).to_string();
            assert!(!answer.contains("restore"), "{answer}");
            self.written.extend(call.line);
            return "ends".into();
        }
        let command = call.input["command"].as_str().unwrap();
        self.agent.command("sh").args(["-c", command]).out().ok();
        self.open = Some(call);
        "runs".into()
    }

    /// Between its calls, what it would commit and what it is asked about.
    fn check(&self, world: &World, story: &str) {
        if self.open.is_some() {
            return;
        }
        let diff = self.agent.onetree(&["diff"]).ok().stdout;
        let added = diff.lines().filter_map(|it| it.strip_prefix('+'));
        let sure = Vec::from_iter(added.filter(|it| it.contains("entry")));
        for line in &sure {
            assert!(
                line.starts_with(self.name),
                "{} has {line}{story}",
                self.name
            );
        }
        let question = self.agent.onetree(&["commit", "--dry-run"]).stderr;
        for (at, line) in world.read(FILE).lines().enumerate() {
            if self.written.iter().any(|it| it == line) && !sure.contains(&line) {
                assert!(shows(&question, at + 1), "no {line} in {question}{story}");
            }
        }
    }
}

/// Whether the question has the line with this number, or had no room for all of its lines.
fn shows(question: &str, number: usize) -> bool {
    let has_it = |row: &str| {
        let place = row.trim().split_once(" + ")?.0.trim_start_matches("list:");
        let (first, last) = place.split_once('-').unwrap_or((place, place));
        Some((first.parse().ok()?..=last.parse().ok()?).contains(&number))
    };
    question.contains("more line") || question.lines().any(|it| has_it(it) == Some(true))
}

fn play(seed: u64) {
    let world = World::new(&[(FILE, "start\n")]);
    let (mut rng, mut story) = (fastrand::Rng::with_seed(seed), format!("\nseed {seed}"));
    let mut sessions = ["A", "B", "C"].map(|name| Session {
        agent: world.session(name),
        name,
        open: None,
        written: Vec::new(),
    });
    // A session that is alone is not shown the lines.
    sessions.iter().for_each(|it| drop(it.agent.shell("ls")));
    for nth in 0..24 {
        let is_quiet = sessions.iter().all(|it| it.open.is_none());
        let session = &mut sessions[rng.usize(..3)];
        match rng.u8(..8) {
            0 if is_quiet => world.save(FILE, world.read(FILE) + &format!("user's entry {nth}\n")),
            1 => {
                world.pass(Duration::from_secs(5));
                story += "\n5 s pass";
            }
            _ => {
                let what = session.step(&world, &mut rng, nth);
                story += &format!("\n{} {what}", session.name);
                session.check(&world, &story);
            }
        }
    }
    sessions.iter().for_each(|it| it.check(&world, &story));
}

#[test]
fn no_line_changes_hands_in_silence() {
    (0..4).for_each(play);
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn no_line_changes_hands_in_silence_in_many_orders() {
    // Most of the time goes to waiting for the calls that are open.
    std::thread::scope(|scope| {
        for first in (4..124).step_by(15) {
            scope.spawn(move || (first..first + 15).for_each(play));
        }
    });
}
