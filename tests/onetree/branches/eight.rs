//! Eight sessions with a pull request each, all in one changelog and one import list.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;
use crate::common::ONETREE;

const SESSIONS: usize = 8;
const LISTS: [&str; 2] = ["CHANGELOG.md", "imports.py"];

struct Day {
    world: World,
    random: RefCell<fastrand::Rng>,
    /// How long each verb last took, if calls are to be killed.
    durations: Option<RefCell<HashMap<String, Duration>>>,
    kills: RefCell<usize>,
}

fn name(session: usize) -> String {
    format!("s{session}")
}

fn entries(session: &str, what: &str) -> [String; 2] {
    [
        format!("- {session}_{what}"),
        format!("import {session}_{what}"),
    ]
}

fn added(patch: &str) -> BTreeSet<String> {
    let changed = patch
        .lines()
        .filter(|line| !line.starts_with("+++") && !line.starts_with("---"));
    assert!(
        !changed.clone().any(|line| line.starts_with('-')),
        "{patch}"
    );
    changed
        .filter_map(|line| line.strip_prefix('+'))
        .map(str::to_owned)
        .collect()
}

impl Day {
    fn below(&self, limit: usize) -> usize {
        self.random.borrow_mut().usize(..limit)
    }

    /// Where calls are killed, this one is first tried twice, each time for a random part of its time.
    fn call(&self, session: &str, args: &[&str]) {
        let agent = self.world.session(session);
        let Some(durations) = &self.durations else {
            return drop(agent.onetree(args).ok());
        };
        let usual = durations.borrow().get(args[0]).copied();
        for usual in [usual; 2].into_iter().flatten() {
            let mut command = agent.command(ONETREE);
            command
                .args(args)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            let mut child = command.spawn().unwrap();
            std::thread::sleep(usual.mul_f64(self.random.borrow_mut().f64()));
            child.kill().unwrap();
            // Also waits for any git that it started.
            let was_killed = child.wait_with_output().unwrap().status.code().is_none();
            *self.kills.borrow_mut() += usize::from(was_killed);
            self.check_branches();
        }
        let start = Instant::now();
        let out = agent.onetree(args);
        let was_done = usual.is_some() && out.stderr.contains("nothing to");
        assert!(out.status.success() || was_done, "{args:?}: {out:#?}");
        let mut durations = durations.borrow_mut();
        let longest = durations.entry(args[0].to_owned()).or_default();
        *longest = start.elapsed().max(*longest * 3 / 4);
    }

    fn add(&self, session: &str, what: &str) {
        for (list, entry) in LISTS.iter().zip(entries(session, what)) {
            append(&self.world, &self.world.session(session), list, &entry);
        }
    }

    /// Each branch differs from the upstream's history by its own session's lines alone.
    fn check_branches(&self) {
        let each = "for name in $(git for-each-ref --format='%(refname:short)' 'refs/heads/s*'); do
                      git log -p --format= origin/main..$name | grep '^[-+][-i].*_' | grep -v \" ${name}_\"
                    done; true";
        assert_eq!(self.world.sh(each).ok().stdout, "");
    }
}

fn day(seed: u64, kill: bool) {
    let day = Day {
        world: cloned(&[
            (LISTS[0], "# Changes\n\n- first\n"),
            (LISTS[1], "import os\n"),
        ]),
        random: fastrand::Rng::with_seed(seed).into(),
        durations: kill.then(RefCell::default),
        kills: RefCell::default(),
    };
    let world = &day.world;
    // Whoever merges on a forge resolves the lists by keeping both sides.
    world.save("../forge/.git/info/attributes", "* merge=union\n");

    let mut steps = [0; SESSIONS];
    while steps.iter().any(|step| *step < 4) {
        let session = day.below(SESSIONS);
        let who = name(session);
        match steps[session] {
            step @ (0 | 2) => {
                day.add(&who, &step.to_string());
                day.call(&who, &["commit", "-m", &format!("Add {who} {step}")]);
            }
            1 => day.call(&who, &["branch", &who]),
            3 => {
                day.add(&who, "draft");
                day.call(&who, &["push"]);
                day.check_branches();
            }
            _ => continue,
        }
        steps[session] += 1;
    }
    world.save(LISTS[0], world.read(LISTS[0]) + "- user_draft\n");

    let mut order = Vec::from_iter((0..SESSIONS).map(name));
    day.random.borrow_mut().shuffle(&mut order);
    let rejected = order[day.below(SESSIONS)].clone();
    let reviewed = order
        .iter()
        .filter(|it| **it != rejected)
        .nth(day.below(SESSIONS - 1))
        .unwrap();
    let first_way = day.below(3);
    for (turn, who) in order.iter().enumerate() {
        if who == reviewed {
            forge(
                world,
                &format!(
                    "git checkout -qB {who} origin/{who}; perl -pi -e 's/{who}_0/{who}_reviewed/' CHANGELOG.md; git commit -qam Review; git push -q origin {who}"
                ),
            );
        }
        if day.below(2) == 0 {
            day.call(who, &["pull"]);
            day.call(who, &["push"]);
        }
        let merge = match (first_way + turn) % 3 {
            _ if *who == rejected => "true".to_owned(),
            0 => format!("git merge -q --no-ff --no-edit origin/{who}"),
            1 => {
                format!("git merge -q --squash origin/{who}; git commit -qm 'Pull request {turn}'")
            }
            _ => format!("git cherry-pick main..origin/{who}"),
        };
        forge(world, &format!("{merge}; git push -q origin main :{who}"));
        if *who == rejected {
            day.call(who, &["uncommit", "--all"]);
        }
        if day.below(3) > 0 || turn == SESSIONS - 1 {
            day.call(&name(day.below(SESSIONS)), &["pull"]);
        }
        day.check_branches();
    }

    assert_eq!(subjects(world, "origin/main...main"), "", "seed {seed}");
    assert_eq!(
        world.git(&["rev-parse", "main"]),
        world.git(&["-C", "../remote", "rev-parse", "main"])
    );
    let mut uncommitted = 1;
    for who in &order {
        let kinds: &[_] = if *who == rejected {
            &["0", "2", "draft"]
        } else {
            &["draft"]
        };
        let expected = BTreeSet::from_iter(kinds.iter().flat_map(|what| entries(who, what)));
        assert_eq!(
            added(&world.session(who).onetree(&["diff"]).ok().stdout),
            expected,
            "seed {seed}: {}",
            world.git(&["diff"])
        );
        uncommitted += expected.len();
        assert_eq!(
            world.committed(LISTS[1]).matches(who.as_str()).count(),
            if *who == rejected { 0 } else { 2 }
        );
    }
    let users = added(&world.onetree(&["--session", "user", "diff"]).ok().stdout);
    assert_eq!(Vec::from_iter(users), ["- user_draft"]);
    let on_disk =
        LISTS.map(|list| world.read(list).lines().count() - world.committed(list).lines().count());
    assert_eq!(on_disk.iter().sum::<usize>(), uncommitted);
    assert!(
        world
            .read(LISTS[0])
            .contains(&format!("{reviewed}_reviewed"))
    );
    assert_eq!(world.git(&["diff", "--cached"]), "");
    assert_eq!(
        world
            .sh("git fsck --no-dangling; find .git -name '*.lock' ! -path '*/onetree/*'")
            .ok()
            .stdout,
        ""
    );
    if kill {
        eprintln!("seed {seed}: recovered from {} kills", day.kills.borrow());
        assert!(*day.kills.borrow() > 0);
    }
}

/// `ONETREE_TEST_SEEDS` is how many days to try.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ONETREE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

#[test]
fn eight_pull_requests_are_merged_in_any_order_and_way() {
    seeds().for_each(|seed| day(seed, false));
}

#[test]
fn eight_pull_requests_survive_random_kills() {
    seeds().for_each(|seed| day(1000 + seed, true));
}
