//! Calls on one file that overlap in every way. Each writer adds one line, far from the others'.
//! Whatever the order, no line gets a wrong owner and no loss goes untold.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use crate::common::{ONETREE, Run, World};

/// How the sessions change the file.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Means {
    /// The native protocol's `replace`, which pi and OpenCode send.
    Replace,
    /// Claude Code's Edit, which also says what it found.
    Claude,
    Codex,
    /// A scanned command that names the file.
    Sed,
    /// A scanned command that does not.
    Script,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Before(char),
    Write(char),
    After(char),
    /// `onetree commit` by A, or `git commit -a` by the user.
    Commit(char),
}

const USER: char = 'U';
const WIPER: char = 'W';

fn call(who: char) -> Vec<Step> {
    vec![Step::Before(who), Step::Write(who), Step::After(who)]
}

fn tag(who: char) -> String {
    format!("tag {who}\n")
}

fn anchor(who: char) -> String {
    format!("line {}\n", 3 + 10 * "ABCU".find(who).unwrap())
}

struct Play<'w> {
    world: &'w World,
    means: Means,
    wipe: &'static str,
    /// What each tool found in the file.
    found: BTreeMap<char, String>,
    heard: BTreeMap<char, String>,
    /// The sessions whose lines had an owner when they were wiped.
    owed: Vec<char>,
}

impl Play<'_> {
    fn send(&mut self, who: char, engine: &str, mut event: Value) {
        event["cwd"] = json!(self.world.repo);
        let answer = self
            .world
            .command(ONETREE)
            .args(["hook", engine])
            .feed(event.to_string());
        let answer = answer.ok().silent().json();
        let text = answer["notice"]
            .as_str()
            .or(answer["hookSpecificOutput"]["additionalContext"].as_str());
        self.heard
            .entry(who)
            .or_default()
            .push_str(text.unwrap_or_default());
    }

    fn shell(&mut self, who: char, event: &str, command: &str) {
        self.send(
            who,
            "native",
            json!({"event": event, "session": who, "title": who, "command": command}),
        );
    }

    fn report(&mut self, who: char, is_before: bool) {
        let event = if is_before { "before" } else { "after" };
        if who == WIPER {
            return self.shell(who, event, self.wipe);
        }
        let (old, new) = (anchor(who), anchor(who) + &tag(who));
        let tool = |name: &str, input: Value, response: Value| {
            let event = if is_before {
                "PreToolUse"
            } else {
                "PostToolUse"
            };
            json!({"hook_event_name": event, "session_id": who, "tool_use_id": who,
                   "tool_name": name, "tool_input": input, "tool_response": response})
        };
        match self.means {
            Means::Replace => {
                let event = json!({"event": event, "session": who, "writes": ["f"], "replace": [{"old": old, "new": new}]});
                self.send(who, "native", event);
            }
            Means::Claude => {
                let input = json!({"file_path": "f", "old_string": old, "new_string": new});
                let response = json!({"originalFile": self.found.get(&who)});
                self.send(who, "claude", tool("Edit", input, response));
            }
            Means::Codex => {
                let patch = format!(
                    "*** Begin Patch\n*** Update File: f\n@@\n {old}+{}*** End Patch",
                    tag(who)
                );
                self.send(
                    who,
                    "codex",
                    tool("apply_patch", json!({"command": patch}), json!("Success.")),
                );
            }
            Means::Sed => self.shell(
                who,
                event,
                &format!("sed -i '/^{}$/a tag {who}' f", old.trim()),
            ),
            Means::Script => self.shell(who, event, &format!("sh ../add-{who}.sh")),
        }
    }

    fn is_scanned(&self) -> bool {
        matches!(self.means, Means::Sed | Means::Script)
    }

    /// The tags among a session's clear lines.
    fn owned_by(&self, who: char) -> Vec<char> {
        let diff = self.world.onetree(&["--session", &who.to_string(), "diff"]);
        let diff = diff.ok().stdout;
        "ABCU"
            .chars()
            .filter(|it| diff.contains(&format!("+{}", tag(*it))))
            .collect()
    }

    fn step(&mut self, step: Step, writers: &[char]) {
        let world = self.world;
        match step {
            Step::Before(who) => self.report(who, true),
            Step::After(who) => self.report(who, false),
            Step::Write(WIPER) => {
                // A scan cannot know of a line that came and went between two readings.
                let log = world.onetree(&["log", "--json"]).ok().json();
                let is_sure = |who: char| {
                    let is_it =
                        |it: &Value| it["session"] == json!(who) && it["evidence"] == "scanned";
                    log["entries"].as_array().unwrap().iter().any(is_it)
                };
                let (disk, head) = (world.read("f"), world.committed("f"));
                let goes = |who: &char| disk.contains(&tag(*who)) && !head.contains(&tag(*who));
                self.owed = writers
                    .iter()
                    .copied()
                    .filter(goes)
                    .filter(|who| !self.is_scanned() || is_sure(*who))
                    .collect();
                world.git(&["checkout", "HEAD", "--", "f"]);
            }
            Step::Write(who) => {
                let text = world.read("f");
                world.save(
                    "f",
                    text.replacen(&anchor(who), &(anchor(who) + &tag(who)), 1),
                );
                self.found.insert(who, text);
            }
            Step::Commit(USER) => drop(world.git(&["commit", "-qam", "all", "--allow-empty"])),
            Step::Commit(_) => {
                world.onetree(&["--session", "A", "commit", "-m", "A", "--leave", "f"]);
                let head = world.committed("f");
                assert!(
                    !head.contains(&tag('B')) && !head.contains(&tag('C')),
                    "A committed {head}"
                );
            }
        }
    }
}

fn play(means: Means, order: &[Step], wipe: &'static str) {
    let text: String = (1..=40).map(|line| format!("line {line}\n")).collect();
    let world = World::new(&[("f", &text)]);
    world.configure("[features]\ntrace = false\nguard = false\n");
    let mut play = Play {
        world: &world,
        means,
        wipe,
        found: BTreeMap::new(),
        heard: BTreeMap::new(),
        owed: Vec::new(),
    };
    let has = |step| order.iter().position(|it| *it == step);
    let writers = Vec::from_iter("ABC".chars().filter(|who| has(Step::Write(*who)).is_some()));
    let sessions = [&writers[..], &[WIPER]].concat();
    for &who in &sessions {
        play.shell(who, "after", "ls");
    }
    order.iter().for_each(|step| play.step(*step, &writers));
    for &who in &sessions {
        play.shell(who, "after", "ls");
    }
    let case = format!("{means:?}, {wipe}: {order:?}: {:#?}", play.heard);
    let (disk, head) = (world.read("f"), world.committed("f"));
    for &who in &sessions {
        let mut owned = play.owned_by(who);
        // A scan cannot tell the user's save from the change of a command that ran just then.
        let during = has(Step::Before(who))..has(Step::After(who));
        owned.retain(|it| {
            !(*it == USER && play.is_scanned() && during.contains(&has(Step::Write(USER))))
        });
        let is_there = disk.contains(&tag(who)) && !head.contains(&tag(who));
        match is_there && !play.is_scanned() {
            true => assert_eq!(owned, [who], "{case}"),
            false => assert!(
                owned.iter().all(|it| *it == who),
                "{who} has {owned:?}; {case}"
            ),
        }
        let told = play.heard[&who].contains("work of yours was removed from f");
        assert!(
            told || !play.owed.contains(&who),
            "{who} is not told; {case}"
        );
        assert!(
            !told || !(disk.clone() + &head).contains(&tag(who)),
            "{who} lost nothing; {case}"
        );
    }
    if !play.owed.is_empty() {
        world.onetree(&["--session", "user", "restore", "f"]);
    }
    for &who in &play.owed {
        let wiper = play.heard[&WIPER]
            .split("[one tree]")
            .filter(|line| line.contains("onetree restore"));
        assert!(
            wiper.collect::<String>().contains(&format!("«{who}»")),
            "the wiper is not told of {who}; {case}"
        );
        assert_eq!(play.owned_by(who), [who], "not restored; {case}");
    }
}

/// Every order that keeps each list's own.
fn every_order(lists: &[&[Step]]) -> Vec<Vec<Step>> {
    let mut all = Vec::new();
    for (index, list) in lists.iter().enumerate() {
        let Some((first, rest)) = list.split_first() else {
            continue;
        };
        let mut lists = lists.to_vec();
        lists[index] = rest;
        all.extend(
            every_order(&lists)
                .into_iter()
                .map(|order| [vec![*first], order].concat()),
        );
    }
    if all.is_empty() {
        vec![Vec::new()]
    } else {
        all
    }
}

/// Some calls wait for others, so far more threads than cores are of use. Every case is run.
fn in_parallel<T: Sync + Debug>(cases: &[T], test: impl Fn(&T) + Sync) {
    let fails = |case: &&T| catch_unwind(AssertUnwindSafe(|| test(case))).is_err();
    let failed: Vec<_> = std::thread::scope(|scope| {
        let chunks = cases.chunks(cases.len().div_ceil(12));
        let run = |chunk| scope.spawn(move || Vec::from_iter(<[T]>::iter(chunk).filter(fails)));
        let threads = Vec::from_iter(chunks.map(run));
        (threads.into_iter().flat_map(|it| it.join().unwrap())).collect()
    });
    assert!(failed.is_empty(), "these failed: {failed:?}");
}

fn two_edits_and_a_save(means: Means, every: usize) {
    let orders = every_order(&[&call('A'), &call('B'), &[Step::Write(USER)]]);
    assert_eq!(orders.len(), 140);
    in_parallel(
        &Vec::from_iter(orders.into_iter().step_by(every)),
        |order| play(means, order, ""),
    );
}

fn three_edits_a_wipe_and_a_commit(seeds: u64) {
    let cases = Vec::from_iter(
        ALL.into_iter()
            .flat_map(|it| (0..seeds).map(move |seed| (it, seed))),
    );
    seeded(&cases);
}

/// The seeds past CI's that have failed.
#[test]
fn rare_orders_of_three_edits_a_wipe_and_a_commit() {
    let seeds = [270, 522, 626, 894, 897, 905];
    seeded(
        &[Means::Replace, Means::Claude]
            .map(|it| seeds.map(|seed| (it, seed)))
            .concat(),
    );
}

fn seeded(cases: &[(Means, u64)]) {
    in_parallel(cases, |&(means, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let commit = vec![Step::Commit(if random.bool() { USER } else { 'A' })];
        let mut lists = vec![call('A'), call('B'), call('C'), call(WIPER), commit];
        let mut order = Vec::new();
        while !lists.is_empty() {
            let index = random.usize(..lists.len());
            order.push(lists[index].remove(0));
            lists.retain(|list| !list.is_empty());
        }
        play(
            means,
            &order,
            if random.bool() {
                "git checkout HEAD -- f"
            } else {
                "sh ../tidy.sh"
            },
        );
    });
}

const ALL: [Means; 5] = [
    Means::Replace,
    Means::Claude,
    Means::Codex,
    Means::Sed,
    Means::Script,
];

#[test]
fn some_orders_of_each_kind() {
    for means in ALL {
        two_edits_and_a_save(means, 13);
    }
    three_edits_a_wipe_and_a_commit(6);
}

#[test]
fn an_edit_is_not_blamed_for_the_wipe_that_a_script_made_beside_it() {
    use Step::{After, Before, Commit, Write};
    let begin = [Before(WIPER), Before('A'), Before('B'), Write('A')];
    let wipe = [Write('B'), After('A'), Write(WIPER)];
    // A commit reads the wiped file by itself, where a scan compares it with HEAD.
    for reader in [&[][..], &[Commit('A')]] {
        let order = [&begin, &wipe[..], reader, &[After(WIPER), After('B')]].concat();
        play(Means::Sed, &order, "sh ../tidy.sh");
    }
}

#[test]
fn a_wiper_is_told_although_an_edit_began_after_it() {
    use Step::{After, Before, Write};
    let begin = [Before('C'), Before(WIPER), Write('C'), Before('A')];
    let end = [
        After('C'),
        Write(WIPER),
        After(WIPER),
        Write('A'),
        After('A'),
    ];
    play(Means::Sed, &[&begin[..], &end].concat(), "sh ../tidy.sh");
}

#[test]
fn a_wipe_is_told_apart_from_the_edit_that_follows_it_unread() {
    use Step::{After, Before, Write};
    let begin = [&call('A')[..], &[Before(WIPER), Before('B')]].concat();
    for end in [[After(WIPER), After('B')], [After('B'), After(WIPER)]] {
        let order = [&begin[..], &[Write(WIPER), Write('B')], &end].concat();
        play(Means::Sed, &order, "sh ../tidy.sh");
    }
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn every_order_of_two_edits_and_a_save() {
    ALL.into_iter()
        .for_each(|means| two_edits_and_a_save(means, 1));
}

/// `ONETREE_SEEDS` gives the number of orders for each means.
#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn seeded_orders_of_three_edits_a_wipe_and_a_commit() {
    let seeds = std::env::var("ONETREE_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    three_edits_a_wipe_and_a_commit(seeds);
}
