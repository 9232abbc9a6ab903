//! Real git is the oracle: the guard refuses a command exactly when it harms B in a copy.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const TRACKED: [&str; 5] = ["a.txt", "b.txt", "c.md", "d/e.txt", "d/f/g.md"];
const NEW: [&str; 3] = ["n.txt", "d/n.md", "u/n.txt"];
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
];

#[test]
fn a_few_dozen_pairs() {
    compare(0..4, 12);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn hundreds_of_pairs() {
    compare(4..54, 20);
}

fn compare(seeds: std::ops::Range<u64>, commands_each: usize) {
    let (mut refusals, mut pairs, mut wrong) = (0, 0, Vec::new());
    for seed in seeds {
        let mut random = Rng::with_seed(seed);
        let world = World::new(&TRACKED.map(|path| (path, "first\nsecond\nthird\n")));
        let work = generate(&world, &mut random);
        let start = work.look(&world, "repo");
        for _ in 0..commands_each {
            let template = COMMANDS[random.usize(..COMMANDS.len())];
            let pick = |word| match word {
                "P" => PATHSPECS[random.usize(..PATHSPECS.len())],
                "R" => REVISIONS[random.usize(..REVISIONS.len())],
                word => word,
            };
            let command = template.split(' ').map(pick).collect::<Vec<_>>().join(" ");
            let refusal = verdict(&world.session("A"), &command);
            let (harm, said) = work.try_in_a_copy(&world, &start, &command);
            if refusal.is_some() != harm.is_some() {
                let status = world.git(&["--no-optional-locks", "status", "-s"]);
                wrong.push(format!(
                    "seed {seed}: {command}\n{refusal:?}\nharm: {harm:?}\n{said}{status}{:?}",
                    world.owners()
                ));
            }
            refusals += u64::from(refusal.is_some());
            pairs += 1;
        }
    }
    println!("{pairs} pairs, {refusals} refused, {} wrong", wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert!(
        refusals * 5 > pairs && refusals * 5 < pairs * 4,
        "one-sided: {refusals} of {pairs}"
    );
}

/// What B has done, besides adding lines that start with `B:`.
#[derive(Default)]
struct Done {
    deleted: Vec<&'static str>,
    commits: Vec<String>,
}

/// Where B's work is in a checkout. A deletion counts as a line.
struct Look {
    disk: BTreeSet<String>,
    index: BTreeSet<String>,
    head: BTreeSet<String>,
    branch: String,
    has_commits: bool,
}

fn generate(world: &World, random: &mut Rng) -> Done {
    let (a, b) = (world.session("A"), world.session("B"));
    let mut done = Done::default();
    world.sh("git commit -qm second --allow-empty && git checkout -qb other && echo other >> c.md && git commit -qam other && git checkout -q main && git config alias.wipe 'checkout -- .'").ok();
    add_upstream(world);
    for setting in ["rebase.autoStash", "merge.autoStash", "pull.rebase"] {
        world.git(&[
            "config",
            setting,
            if random.u8(..4) == 0 { "true" } else { "false" },
        ]);
    }
    b.write("gone", "by B\n");
    b.run("rm gone").ok();
    for number in 0..random.usize(..3) {
        let maker = if random.bool() { &a } else { &b };
        maker.write(&format!("committed{number}"), "done\n");
        maker.commit("work").ok();
        if maker.id == "B" {
            done.commits
                .push(world.git(&["rev-parse", "HEAD"]).trim().to_owned());
        }
    }
    let busy = random.u8(1..5);
    for path in TRACKED.into_iter().chain(NEW) {
        let is_new = NEW.contains(&path);
        let old = if is_new {
            String::new()
        } else {
            world.read(path)
        };
        let by_b = format!("B: in {path}\n{old}");
        let stage = || world.git(&["add", "-A", "--", path]);
        match random.u8(..10) {
            _ if random.u8(..5) >= busy => continue,
            0 | 1 => drop(a.write(path, format!("{old}something of A's\n"))),
            2 => world.save(path, format!("{old}what the user typed\n")),
            3 if !is_new => {
                b.run(&format!("rm {path}")).ok();
                done.deleted.push(path);
            }
            kind => {
                b.write(path, &by_b);
                if kind > 5 && random.bool() {
                    stage();
                }
                match kind {
                    6 => drop(a.write(path, format!("{by_b}something of A's\n"))),
                    7 => drop(b.write(path, format!("{by_b}B: later, at the end of {path}\n"))),
                    8 if !is_new => {
                        b.write(path, &old);
                        continue;
                    }
                    _ => {}
                }
            }
        }
        if random.u8(..4) == 0 {
            stage();
        }
    }
    done
}

impl Done {
    fn look(&self, world: &World, folder: &str) -> Look {
        let script = format!(
            "cd ../{folder}; grep -rh --exclude-dir=.git ^B: .; find . -name .git -prune -o -type f -print | cut -c3-; echo =; \
             git grep -h --cached ^B:; git ls-files; echo =; git grep -h ^B: HEAD; git ls-tree -r --name-only HEAD; echo =; \
             git symbolic-ref -q HEAD; echo =; git rev-list HEAD"
        );
        let out = world.sh(&script).ok().stdout;
        let parts: Vec<&str> = out.split("=\n").collect();
        let work = |part: &str| {
            let deletions = self
                .deleted
                .iter()
                .filter(|path| !part.lines().any(|line| line == **path));
            let lines = part
                .lines()
                .filter(|line| line.starts_with("B:"))
                .map(str::to_owned);
            lines
                .chain(deletions.map(|path| format!("{path} deleted")))
                .collect()
        };
        Look {
            disk: work(parts[0]),
            index: work(parts[1]),
            head: work(parts[2]),
            branch: parts[3].to_owned(),
            has_commits: self.commits.iter().all(|commit| parts[4].contains(commit)),
        }
    }

    /// The harm that real git does, and what it printed.
    fn try_in_a_copy(
        &self,
        world: &World,
        start: &Look,
        command: &str,
    ) -> (Option<&'static str>, String) {
        world.sh("rm -rf ../copy && cp -a . ../copy && git -C ../copy update-index -q --refresh; true").ok();
        let mut said = String::new();
        for part in command.split(" && ") {
            let out = world.sh(&format!("cd ../copy && GIT_EDITOR=true {part}"));
            said += &(out.stdout + &out.stderr);
            let now = self.look(world, "copy");
            let is_tracked = |work: &String| {
                !NEW.iter().any(|path| work.ends_with(&format!(" {path}")))
                    || start
                        .index
                        .iter()
                        .any(|it| it.rsplit(' ').next() == work.rsplit(' ').next())
            };
            let mut only_staged = start.index.difference(&start.disk);
            let harms = [
                ("switched", now.branch != start.branch),
                ("dropped", !now.has_commits),
                ("removed", !start.disk.is_subset(&now.disk)),
                (
                    "unstaged",
                    only_staged.any(|work| !now.index.contains(work) && !now.disk.contains(work)),
                ),
                ("staged", !now.index.is_subset(&start.index)),
                ("committed", !now.head.is_empty()),
                (
                    "autostashed",
                    said.contains("Created autostash")
                        && start.disk.union(&start.index).any(is_tracked),
                ),
            ];
            if let Some((harm, _)) = harms.into_iter().find(|(_, happened)| *happened) {
                return (Some(harm), said);
            }
            if !out.status.success() {
                break;
            }
        }
        (None, said)
    }
}
