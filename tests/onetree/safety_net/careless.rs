//! A seeded simulation of eight careless sessions and a user. Every line is unique, and none is
//! deleted on purpose except by a discard, so each must end in HEAD, on disk or restorable.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{copies, hidden};
use crate::common::{Observer, World};

const SESSIONS: [&str; 8] = ["A", "B", "C", "D", "E", "F", "G", "H"];
const FILES: [&str; 8] = ["t0", "t1", "t2", "d/t3", "n0", "n1", "d/n2", "e/n3"];
const DESTRUCTIVE: [&str; 10] = [
    "git reset -q --hard",
    "git checkout -q .",
    "git clean -qfd",
    "git stash -qu && git stash drop -q",
    "git stash -qu && git stash pop -q",
    "git restore -q --staged --worktree FILE",
    "rm -f FILE",
    "rm -rf d",
    "echo > FILE",
    "git add -A && git commit -qm swept",
];

struct Simulation {
    world: World,
    rng: Rng,
    /// The lines that have to survive, each with its file.
    written: BTreeMap<String, &'static str>,
    /// Lines that were in HEAD, or in a copy that a conflict pointed to.
    safe: BTreeSet<String>,
    /// What each session last read of which file.
    read: [Option<(&'static str, String)>; 8],
    log: Vec<String>,
}

impl Simulation {
    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.world.repo.join(file)).unwrap_or_default()
    }

    fn with_new_line(&mut self, file: &'static str, text: &str, by: &str) -> String {
        let line = format!("{by}_wrote_{}", self.log.len());
        let mut lines = Vec::from_iter(text.lines());
        lines.insert(self.rng.usize(..=lines.len()), &line);
        let text = lines.join("\n") + "\n";
        self.written.insert(line, file);
        text
    }

    fn step(&mut self) {
        let number = self.rng.usize(..SESSIONS.len());
        let (id, file) = (SESSIONS[number], FILES[self.rng.usize(..FILES.len())]);
        let (text, action) = (self.text(file), self.rng.u8(..100));
        let command = DESTRUCTIVE[self.rng.usize(..DESTRUCTIVE.len())].replace("FILE", file);
        let stale = self.read[number].take().filter(|_| action < 8);
        let (file, text) = stale.unwrap_or((file, text));
        let edited = if action < 62 {
            self.with_new_line(file, &text, if action < 50 { id } else { "user" })
        } else {
            text
        };
        self.log
            .push(format!("{id} does {action} to {file} (or `{command}`)"));
        let agent = self.world.session(id);
        match action {
            ..25 => drop(agent.write(file, &edited)),
            25..40 if self.world.exists(file) => drop(agent.edit(file, &self.text(file), &edited)),
            25..50 => {
                let text = format!(
                    "mkdir -p d e; printf '{}' > {file}",
                    edited.replace('\n', "\\n")
                );
                agent.onetree(&["run", "--force", "-c", &text]).ok();
            }
            50..62 => self.world.save(file, &edited),
            62..66 => drop(hidden(&agent, &command)),
            66..68 => drop(agent.onetree(&["run", "--force", "-c", &command])),
            68..72 => drop(agent.shell(&command)),
            72..82 => drop(agent.onetree(&["commit", "-m", id, "--leave", "."])),
            82..85 => drop(agent.onetree(&["discard", file])),
            85..88 => drop(agent.onetree(&["run", "--force", "-c", &format!("git add {file}")])),
            88..92 => self.keep(copies(&agent.onetree(&["restore"]))),
            _ => self.read[number] = Some((file, edited)),
        }
    }

    fn keep(&mut self, texts: impl IntoIterator<Item = String>) {
        for text in texts {
            self.safe.extend(
                text.lines()
                    .map(|line| line.trim_start_matches('+').to_owned()),
            );
        }
    }

    fn on_disk(&self) -> [String; 8] {
        FILES.map(|file| self.text(file))
    }

    fn missing(&self) -> Vec<(String, &'static str)> {
        let missing = self
            .written
            .iter()
            .filter(|(line, _)| !self.safe.contains(*line));
        missing.map(|(line, file)| (line.clone(), *file)).collect()
    }

    /// Asks as the line's writer, each time for one removal further back, until it turns up.
    fn recover(&mut self, line: &str, file: &str) {
        let (writer, _) = line.split_once('_').unwrap();
        let mut last = None;
        while !self.safe.contains(line) {
            let out = self.world.onetree(&["--session", writer, "restore", file]);
            let list = self.world.onetree(&["restore", "--list", file]).ok().stdout;
            let saved = list
                .lines()
                .filter_map(|it| Some(self.world.read(it.split_once("saved as ")?.1)));
            self.keep(Vec::from_iter(saved.chain([self.text(file)])));
            let state = Some((out.stdout, list, self.text(file)));
            assert!(
                state != last || self.safe.contains(line),
                "lost {line} of {file}\n{state:?}\n{}",
                Vec::from_iter(self.log.iter().filter(|it| it.contains(line)).cloned()).join("\n"),
            );
            last = state;
        }
    }

    /// Finds every line, and says how many had been missing.
    fn audit(&mut self) -> usize {
        self.keep([self.world.git(&["log", "-p", "--format="])]);
        self.keep(self.on_disk());
        let missing = self.missing();
        for (line, file) in &missing {
            self.recover(line, file);
        }
        // From here on, only the lines that are on disk now have to survive.
        let now = self.on_disk().concat();
        self.written
            .retain(|line, _| now.lines().any(|it| it == line));
        self.safe.clear();
        missing.len()
    }

    /// Notes in the log which lines the step took from the disk or put there.
    fn logged_step(&mut self) {
        let lines =
            |texts: [String; 8]| BTreeSet::from_iter(texts.concat().lines().map(str::to_owned));
        let before = lines(self.on_disk());
        self.step();
        let after = lines(self.on_disk());
        let note = format!(": -{:?} +{:?}", &before - &after, &after - &before);
        self.log.last_mut().unwrap().push_str(&note);
    }
}

fn simulate(observer: Observer, seed: u64, rounds: usize) {
    let tracked = Vec::from_iter(FILES[..4].iter().map(|file| (*file, "first\nlast\n")));
    let mut simulation = Simulation {
        world: observer.world(&tracked),
        rng: Rng::with_seed(seed),
        written: BTreeMap::new(),
        safe: BTreeSet::new(),
        read: Default::default(),
        log: Vec::new(),
    };
    let mut missing = 0;
    for _ in 0..rounds {
        (0..100).for_each(|_| simulation.logged_step());
        missing += simulation.audit();
    }
    println!(
        "{} steps wiped {missing} lines, and all were restorable",
        simulation.log.len()
    );
    assert!(missing > 0, "nothing was wiped, so nothing was tested");
}

#[test]
fn a_hundred_steps_lose_no_line() {
    simulate(Observer::Scan, 1, 1);
}

crate::common::under_both_observers! {
    #[ignore = "takes minutes; .ci/run runs it"]
    fn two_thousand_steps_lose_no_line(observer) {
        simulate(observer, 2, 20);
    }
}
