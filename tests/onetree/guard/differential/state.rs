//! Generates a checkout in which A, B and the user have work. Each line starts with its writer.

use super::*;

const TRACKED: [&str; 5] = ["a.txt", "b.txt", "c.md", "d/e.txt", "d/f/g.md"];
pub const NEW: [&str; 3] = ["n.txt", "d/n.md", "u/n.txt"];
const TEXT: &str = "first\nsecond\nthird\n";

/// What has been done, besides adding lines. Owners are `A`, `B` and `U`.
#[derive(Debug, Default)]
pub struct State {
    pub deleted_by_b: Vec<&'static str>,
    pub commits_of_b: Vec<String>,
    /// Who has a merge or the like in progress, which changes `c.md` and `o.txt`.
    pub operation: Option<&'static str>,
    /// Each entry's id, and who made it.
    pub stashes: Vec<(String, &'static str)>,
}

pub fn world() -> World {
    let files = TRACKED
        .into_iter()
        .chain(["stashed"])
        .map(|path| (path, TEXT));
    let world = World::new(&Vec::from_iter(files));
    world.save(".git/info/exclude", ".env\n");
    world.save(".env", "MODE=local\n");
    world.save("../old.txt", TEXT);
    world
}

fn run(world: &World, who: &str, text: &str) -> Out {
    match who {
        "U" => world.sh(text),
        _ => world.session(who).onetree(&["run", "--force", "-c", text]),
    }
}

impl State {
    pub fn generate(world: &World, random: &mut Rng) -> State {
        let mut state = State::default();
        let anybody = |random: &mut Rng| ["A", "B", "U"][random.usize(..3)];
        let has_submodule = random.u8(..4) == 0;
        if has_submodule {
            world.sh("git init -q ../lib && cd ../lib && echo l > l.txt && git add . && git commit -qm l && cd ../repo \
                && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib").ok();
        }
        world.sh("git commit -qm second --allow-empty && git checkout -qb other && echo other >> c.md && echo o > o.txt \
            && git add . && git commit -qm other && git checkout -q main && echo main >> c.md && git commit -qam main \
            && git config alias.wipe 'checkout -- .'").ok();
        add_upstream(world);
        // B has written, so it minds a change of branch.
        run(world, "B", "echo x > gone.txt").ok();
        run(world, "B", "rm gone.txt").ok();
        for number in 0..random.usize(..3) * random.usize(..2) {
            let who = anybody(random);
            run(
                world,
                who,
                &format!("echo '{who}: entry {number} of stashed' >> stashed"),
            )
            .ok();
            run(world, who, "git stash -q").ok();
            state
                .stashes
                .push((world.git(&["rev-parse", "stash"]).trim().to_owned(), who));
        }
        let verb = ["merge", "merge", "cherry-pick", "rebase"].get(random.usize(..11));
        for number in 0..random.usize(..3) * usize::from(verb != Some(&"rebase")) {
            let maker = world.session(if random.bool() { "A" } else { "B" });
            maker.write(&format!("committed{number}"), "done\n");
            maker.commit("work").ok();
            if maker.id == "B" {
                state
                    .commits_of_b
                    .push(world.git(&["rev-parse", "HEAD"]).trim().to_owned());
            }
        }
        if let Some(verb) = verb {
            let who = anybody(random);
            run(world, who, &format!("git {verb} other")).code(1);
            if random.bool() {
                run(world, who, "echo resolved > c.md && git add c.md").ok();
            }
            state.operation = Some(who);
        }
        for setting in ["rebase.autoStash", "merge.autoStash", "pull.rebase"] {
            world.git(&[
                "config",
                setting,
                if random.u8(..4) == 0 { "true" } else { "false" },
            ]);
        }
        if has_submodule {
            let who = anybody(random);
            run(
                world,
                who,
                &format!("echo '{who}: in lib/l.txt' >> lib/l.txt"),
            )
            .ok();
        }
        state.change_files(world, random);
        if random.u8(..5) == 0 {
            world.script(
                ".git/hooks/pre-commit",
                &format!("#!/bin/sh\ntouch {}/hook-ran\n", world.top.display()),
            );
        }
        state
    }

    fn change_files(&mut self, world: &World, random: &mut Rng) {
        let (a, b) = (world.session("A"), world.session("B"));
        let busy = random.u8(1..5);
        for path in TRACKED.into_iter().chain(NEW) {
            if self.operation.is_some() && path == "c.md" || random.u8(..5) >= busy {
                continue;
            }
            let is_new = NEW.contains(&path);
            let old = if is_new {
                String::new()
            } else {
                world.read(path)
            };
            let (by_a, by_b) = (
                format!("A: something else for {}\n", path.replace(['.', '/'], "_")),
                format!("B: in {path}\n{old}"),
            );
            let stage = || world.git(&["add", "-A", "--", path]);
            match random.u8(..12) {
                0..3 => drop(a.write(path, format!("{old}{by_a}"))),
                10 | 11 => world.save(path, format!("{old}U: what was typed into {path}\n")),
                3 if !is_new => {
                    b.run(&format!("rm {path}")).ok();
                    self.deleted_by_b.push(path);
                }
                kind => {
                    b.write(path, &by_b);
                    if kind > 5 && random.bool() {
                        stage();
                    }
                    match kind {
                        6 if !is_new => drop(a.write(path, format!("{by_b}{by_a}"))),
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
    }
}
