//! Real git is the oracle: the guard refuses a command exactly when it harms B or the user. What it
//! suggests instead has to succeed, do A's part of the job, and harm nobody.

mod look;
mod state;

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use look::Look;
use state::State;

const PATHSPECS: [&str; 18] = [
    ".",
    "a.txt",
    "b.txt",
    "c.md",
    "d",
    "d/",
    "d/f",
    "u",
    "n.txt",
    "'*.txt'",
    "*.txt",
    "d/*",
    "'*.md'",
    ":/",
    "a.txt d/e.txt",
    "b.txt n.txt",
    ". ':!d'",
    "./d/../c.md",
];
const REVISIONS: [&str; 6] = ["HEAD", "HEAD~1", "HEAD~2", "other", "origin/main", "main"];

/// `P` stands for pathspecs and `R` for a revision. Commands that are joined by `&&` are looked at
/// one by one, so that one cannot cover up another's harm.
const COMMANDS: &[&str] = &[
    "git add P",
    "git add -A",
    "git add -u",
    "git add -u P",
    "git add --no-all P",
    "git add -n P",
    "git commit -m x",
    "git commit -am x",
    "git commit -m x P",
    "git commit -im x P",
    "git commit --amend -m x",
    "git commit --amend --only -m x",
    "git reset",
    "git reset -- P",
    "git reset R",
    "git reset R -- P",
    "git reset --hard",
    "git reset --hard R",
    "git reset --soft R",
    "git reset --keep R",
    "git reset --merge",
    "git restore P",
    "git restore --staged P",
    "git restore -SW P",
    "git restore -s R P",
    "git checkout P",
    "git checkout -- P",
    "git checkout R -- P",
    "git checkout R",
    "git checkout -f",
    "git checkout -f R",
    "git checkout -b new",
    "git checkout -B main R",
    "git switch R",
    "git switch -c new R",
    "git switch -d R",
    "git clean -f",
    "git clean -fd",
    "git clean -f P",
    "git clean -nd",
    "git clean -fd -e '*.txt'",
    "git -C d clean -f",
    "git -C d add .",
    "git -C d checkout .",
    "git rm P",
    "git rm -r P",
    "git rm -rf P",
    "git rm -rf --cached P",
    "git mv -f a.txt b.txt",
    "git mv c.md d",
    "git stash",
    "git stash -u",
    "git stash -k",
    "git stash -- P",
    "git stash push -u P",
    "git stash list",
    "git pull",
    "git pull --rebase",
    "git pull --rebase --autostash",
    "git merge --autostash R",
    "git merge R",
    "git rebase R",
    "git rebase --autostash R",
    "rm -f P",
    "rm -rf d",
    "rm -r u",
    "git wipe",
    "git reset -q && git commit --allow-empty -m x",
    "git reset -q && git clean -fd",
    "git add -u -- a.txt && git commit -m x",
    "git reset -q && git checkout .",
    "git stash pop",
    "git stash drop",
    "git stash clear",
    "git stash && git stash pop",
    "git stash && git stash drop",
    "git merge --abort",
    "git merge --continue",
    "git cherry-pick --abort",
    "git rebase --abort",
    "git rebase --quit",
    "git clean -fdx",
    "rm -f .env",
    "git submodule update --force",
    "git submodule foreach git checkout .",
    "git reset --hard --recurse-submodules",
    "git read-tree --reset -u R",
    "git checkout-index -af",
    "git show HEAD:a.txt > a.txt",
    "cp ../old.txt b.txt",
    "git diff -- P | git apply -R",
    "git checkout -- $(git diff --name-only -- P)",
    "git ls-files -o --exclude-standard | xargs rm -f",
];

#[test]
fn a_few_dozen_pairs() {
    compare(0..4, 10);
}

/// `ONETREE_TEST_SEEDS=4..104` makes it 2,000.
#[test]
#[ignore = "slow; .ci/run runs it"]
fn hundreds_of_pairs() {
    let seeds = std::env::var("ONETREE_TEST_SEEDS").unwrap_or("4..44".into());
    let (from, to) = seeds.split_once("..").unwrap();
    compare(from.parse().unwrap()..to.parse().unwrap(), 20);
}

fn compare(seeds: std::ops::Range<u64>, commands_each: usize) {
    let (mut refusals, mut pairs, mut wrong) = (0, 0, 0);
    for seed in seeds {
        let mut random = Rng::with_seed(seed);
        let world = state::world();
        let state = State::generate(&world, &mut random);
        let start = Look::at(&world, &state);
        world.sh(KEEP).ok();
        for _ in 0..commands_each {
            let template = COMMANDS[random.usize(..COMMANDS.len())];
            let pick = |word: &str| match word {
                "P" | "P)" => word.replace('P', PATHSPECS[random.usize(..PATHSPECS.len())]),
                "R" => REVISIONS[random.usize(..REVISIONS.len())].to_owned(),
                word => word.to_owned(),
            };
            let command = template.split(' ').map(pick).collect::<Vec<_>>().join(" ");
            let (refusal, problem) = Trial {
                world: &world,
                state: &state,
                start: &start,
            }
            .run(&command);
            if let Some(problem) = problem {
                let status = world.git(&["--no-optional-locks", "status", "-s"]);
                println!(
                    "seed {seed}: {command}\n{problem}\n{refusal:?}\n{status}{:?}\n{state:?}\n",
                    world.owners()
                );
                wrong += 1;
            }
            refusals += u64::from(refusal.is_some());
            pairs += 1;
        }
        println!("{pairs} pairs, {refusals} refused, {wrong} wrong");
    }
    assert_eq!(wrong, 0);
    assert!(
        refusals * 5 > pairs && refusals * 5 < pairs * 4,
        "one-sided: {refusals} of {pairs}"
    );
}

/// Each trial starts from a copy of the checkout and of onetree's state. It is put back into the
/// same folders, by which onetree knows a checkout.
const KEEP: &str = "mkdir ../kept && cp -a . ../kept/repo && cp -a ../home/state ../kept/state";
const PUT_BACK: &str = "find . ../home/state ! -type d -delete; \
    find . ../home/state -depth -mindepth 1 -type d -empty ! -name .git ! -name lib -delete; rm -rf ../repo-* ../hook-ran; \
    cp -a ../kept/repo/. . && cp -a ../kept/state/. ../home/state && { git update-index -q --refresh; true; }";

struct Trial<'a> {
    world: &'a World,
    state: &'a State,
    start: &'a Look,
}

impl Trial<'_> {
    /// The refusal, and what is wrong with it or with its absence.
    fn run(&self, command: &str) -> (Option<String>, Option<String>) {
        let (world, a) = (self.world, self.world.session("A"));
        let answer = a.hook("before", json!({"command": command}));
        assert!(answer.get("error").is_none(), "{command}: {answer}");
        let refusal = answer["refuse"].as_str().map(str::to_owned);
        let (harm, said, end) = self.with_git(command);
        let mut problem =
            (refusal.is_some() != harm.is_some()).then(|| format!("harm: {harm:?}\n{said}"));
        if refusal.is_none() && !world.exists(".env") {
            a.hook("after", json!({"command": command}));
            a.onetree(&["restore", ".env"]);
            if !world.exists(".env") {
                problem = Some("the ignored file cannot be restored".into());
            }
        }
        world.sh(PUT_BACK).ok();
        if let (Some(refusal), None) = (&refusal, &problem) {
            problem = self.follow(suggestion(refusal), &end);
        }
        (refusal, problem)
    }

    /// The harm that real git does, what it printed, and what it left.
    fn with_git(&self, command: &str) -> (Option<&'static str>, String, Look) {
        let (mut said, mut now) = (String::new(), self.start.clone());
        for part in command.split(" && ") {
            let out = self.world.sh(&format!("export GIT_EDITOR=true; {part}"));
            said += &(out.stdout + &out.stderr);
            now = Look::at(self.world, self.state);
            let harm = now.harm_since(self.start, self.state, command, &said);
            if harm.is_some() || !out.status.success() {
                return (harm, said, now);
            }
        }
        (None, said, now)
    }

    /// What goes wrong with a suggestion. `meant` is what the refused command would have left.
    fn follow(&self, suggested: &str, meant: &Look) -> Option<String> {
        let (world, a) = (self.world, self.world.session("A"));
        let suggested = suggested.replace("YOUR-COMMAND", "true");
        let answer = a.hook("before", json!({"command": suggested}));
        let out = a
            .command("bash")
            .env("GIT_EDITOR", "true")
            .args(["-c", &suggested])
            .out();
        let now = Look::at(world, self.state);
        world.sh(PUT_BACK).ok();
        let (start, is_own) = (self.start, |line: &&String| line.starts_with("A:"));
        // A's job is what git would have committed of its work.
        let is_committed =
            |line: &&String| meant.head.contains(*line) && !start.head.contains(*line);
        let problem = if answer.get("refuse").is_some() {
            "is refused"
        } else if !out.status.success() && !out.stdout.contains("CONFLICT") {
            "fails"
        } else if let Some(what) = now.change_for_others(start, self.state) {
            what
        } else if suggested.contains("onetree commit")
            && start
                .disk
                .iter()
                .filter(is_own)
                .filter(is_committed)
                .any(|it| !it.contains(" lib") && !now.head.contains(it))
        {
            "does not commit A's work"
        } else if suggested.contains("onetree discard")
            && (start.disk.iter().filter(is_own))
                .any(|it| !meant.disk.contains(it) && now.disk.contains(it) && !it.contains(" lib"))
        {
            "does not discard A's work"
        } else if suggested.contains("git rebase --quit") && now.has_operation() {
            "does not end the rebase"
        } else {
            return None;
        };
        Some(format!("`{suggested}` {problem}: {answer} {out:?}"))
    }
}
