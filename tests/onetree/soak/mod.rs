//! The soak: a history is replayed by eight sessions at once in one checkout, through hooks, `write`
//! and `run`, while their calls are killed at random.
//!
//! Each commit must come out with exactly its original's changes, also where another session had
//! uncommitted lines in the same file. For any repository:
//!
//! ```sh
//! SOAK_REPO=PATH SOAK_COMMITS=300 cargo test --release --test onetree soak::a_real -- --ignored --nocapture
//! ```

mod history;
mod session;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{env, fs, panic, thread};

use fastrand::Rng;

use crate::common::{Observer, Run, World, under_both_observers};
use history::Step;
use session::Session;

const SESSIONS: u64 = 8;

under_both_observers! {
    fn a_generated_history(observer) {
        soak(observer, &generated().repo, 36);
    }

    /// With no `SOAK_REPO`, this project's own.
    #[ignore = "takes minutes; run it by hand on a repository of your choice"]
    fn a_real_history(observer) {
        let source = env::var_os("SOAK_REPO");
        let source = source.map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
        soak(observer, &source.canonicalize().unwrap(), number("SOAK_COMMITS", 60));
    }
}

fn generated() -> World {
    let upstream = World::new(&[]);
    let mut rng = Rng::with_seed(9);
    for file in 0..8 {
        let lines: String = (0..40)
            .map(|line| format!("line {line} of {file}\n"))
            .collect();
        upstream.save(format!("src/{file}.txt"), lines);
    }
    let oddities = [
        r"printf '\0\1\2' > logo.bin; echo run > 'a script'; chmod +x 'a script'; ln -s src link",
        "echo file > thing; echo '*.log' > .gitignore",
        "echo kept > kept.log; git add -f kept.log",
        r"rm thing; mkdir thing; echo inner > thing/inner; printf '\0\3' > logo.bin",
        "mv 'a script' src/-moved; rm link; echo plain > link",
        "rm -r thing; echo file again > thing; chmod -x src/-moved",
    ];
    for number in 0..36 {
        if number % 6 == 3 {
            upstream.sh(oddities[number / 6]).ok();
        }
        for _ in 0..rng.usize(1..3) {
            let (file, at) = (format!("src/{}.txt", rng.usize(..8)), rng.usize(..30));
            let mut lines: Vec<_> = upstream
                .read(&file)
                .lines()
                .map(|line| format!("{line}\n"))
                .collect();
            lines.splice(
                at..at + rng.usize(..3),
                [format!("change {number} at {at}\n")],
            );
            upstream.save(file, lines.concat());
        }
        upstream.sh("git add -A && git commit -qm next").ok();
    }
    upstream
}

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// Replays the last `count` commits of the first-parent line. `source` is only read.
fn soak(observer: Observer, source: &Path, count: u64) {
    let world = observer.world(&[]);
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.git(&["config", "--global", "safe.directory", "*"]);
    world
        .command("git")
        .args(["clone", "-q", "--no-checkout", "--no-hardlinks"])
        .arg(source)
        .arg(".")
        .out()
        .ok();
    // Blobs are copied as they are, so nothing may convert them.
    world.save(
        ".git/info/attributes",
        "* -text -filter -ident !working-tree-encoding\n",
    );
    let commits = world.git(&[
        "rev-list",
        "--first-parent",
        "--reverse",
        &format!("-{}", count + 1),
        "HEAD",
    ]);
    let commits: Vec<_> = commits.lines().collect();
    world.git(&["checkout", "-qfb", "replay", commits[0]]);
    let blobs = world.top.join("blobs");
    fs::create_dir(&blobs).unwrap();
    let steps = history::steps(&world, &commits, &blobs);

    let board = Board {
        steps: &steps,
        stages: Mutex::new(Some(vec![Stage::Waiting; steps.len()])),
        moved: Condvar::new(),
    };
    let seed = number("SOAK_SEED", 0);
    let sessions: Vec<_> = thread::scope(|scope| {
        let start = |number| {
            let session = Session {
                agent: world.session(&format!("soak{number}")),
                blobs: &blobs,
                rng: Rng::with_seed(seed * SESSIONS + number),
                pace: Duration::from_millis(10),
                calls: 0,
                kills: 0,
                questions: 0,
                story: Vec::new(),
            };
            scope.spawn(|| board.work(session))
        };
        let running: Vec<_> = (0..SESSIONS).map(start).collect();
        running
            .into_iter()
            .map(|session| session.join().unwrap())
            .collect()
    });

    let landed = world.git(&["rev-list", &format!("{}..", commits[0])]);
    assert_eq!(landed.lines().count(), steps.len());
    assert_eq!(
        history::changes(&world, "HEAD", commits[commits.len() - 1]),
        BTreeMap::new()
    );
    assert_eq!(world.owners(), [""; 0]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.git(&["fsck", "--connectivity-only"]);
    let total =
        |count: fn(&Session) -> usize| sessions.iter().map(|it| count(&it.0)).sum::<usize>();
    let questions = total(|it| it.questions);
    println!(
        "{} commits, {} changes, {} commits in a file with a neighbour's lines, {} calls, {} killed, {questions} questions",
        steps.len(),
        steps.iter().map(|step| step.changes.len()).sum::<usize>(),
        sessions.iter().map(|(_, beside)| beside).sum::<usize>(),
        total(|it| it.calls),
        total(|it| it.kills),
    );
    assert!(
        questions <= SESSIONS as usize + steps.len() / 50,
        "too many questions"
    );
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Waiting,
    Taken,
    Written,
    Committed,
}

/// Hands each step to the first session that is free once the step may start.
struct Board<'a> {
    steps: &'a [Step],
    /// `None` once a session has failed.
    stages: Mutex<Option<Vec<Stage>>>,
    moved: Condvar,
}

impl Board<'_> {
    /// Also returns how many of its steps began over another session's uncommitted lines.
    fn work<'w>(&self, mut session: Session<'w>) -> (Session<'w>, usize) {
        let (mut shared_steps, mut current) = (0, 0);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            while let Some(Some((number, open))) = self.wait(|stages| self.take(stages)) {
                let shared = |path: &Path| {
                    open.iter()
                        .any(|other| self.steps[*other].changes.contains_key(path))
                };
                current = number;
                shared_steps += usize::from(!open.is_empty());
                session.write(&self.steps[number], shared);
                self.set(number, Stage::Written);
                self.wait(|stages| {
                    open.iter()
                        .all(|other| stages[*other] == Stage::Committed)
                        .then_some(())
                })?;
                session.commit(&self.steps[number], &format!("step {number}"));
                self.set(number, Stage::Committed);
            }
            Some(())
        }));
        if let Err(failure) = outcome {
            *self.stages.lock().unwrap() = None;
            self.moved.notify_all();
            session.report(&self.steps[current]);
            panic::resume_unwind(failure);
        }
        (session, shared_steps)
    }

    /// A step that may start, with those beside it that are not committed yet. `Some(None)` at the end.
    fn take(&self, stages: &mut [Stage]) -> Option<Option<(usize, Vec<usize>)>> {
        let reached = |others: &[usize], stage| others.iter().all(|other| stages[*other] >= stage);
        let ready = self.steps.iter().zip(&*stages).position(|(step, stage)| {
            *stage == Stage::Waiting
                && reached(&step.after, Stage::Committed)
                && reached(&step.beside, Stage::Written)
        });
        let Some(number) = ready else {
            return (!stages.contains(&Stage::Waiting)).then_some(None);
        };
        stages[number] = Stage::Taken;
        let open = self.steps[number]
            .beside
            .iter()
            .copied()
            .filter(|other| stages[*other] < Stage::Committed);
        Some(Some((number, open.collect())))
    }

    fn wait<T>(&self, mut ready: impl FnMut(&mut [Stage]) -> Option<T>) -> Option<T> {
        let mut stages = self.stages.lock().unwrap();
        loop {
            if let Some(answer) = ready(stages.as_mut()?) {
                return Some(answer);
            }
            stages = self.moved.wait(stages).unwrap();
        }
    }

    fn set(&self, number: usize, stage: Stage) {
        if let Some(stages) = &mut *self.stages.lock().unwrap() {
            stages[number] = stage;
        }
        self.moved.notify_all();
    }
}
