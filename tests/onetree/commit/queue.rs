//! Commits at the same time, beside plain git, and killed.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{assert_sound, hook, status, subjects};
use crate::common::{Agent, ONETREE, Out, Run, World, wait_until};

fn start_commit(agent: &Agent, message: &str) -> Child {
    let mut command = agent.command(ONETREE);
    command
        .args(["commit", "-m", message])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(child: Child) -> Out {
    child.wait_with_output().unwrap().into()
}

/// Each session appends to a file of its own and to one that all share, and commits, over and over.
/// Returns the number of commits that were killed.
fn crowd(sessions: usize, rounds: usize, kill: bool) -> usize {
    let world = World::new(&[("shared", "top\n"), ("plain", "")]);
    world.git(&["pack-refs", "--all"]);
    let (writing, killed, done) = (
        std::sync::Mutex::new(()),
        AtomicUsize::new(0),
        AtomicBool::new(false),
    );
    let session = |number: usize| {
        let agent = world.session(&format!("s{number}"));
        let mut random = fastrand::Rng::with_seed(number as u64);
        let (mut own, mut usual) = (String::new(), Duration::from_millis(20));
        for round in 0..rounds {
            let line = format!("s{number} r{round}");
            own += &format!("{line}\n");
            agent.write(&format!("own/s{number}"), &own);
            // An edit tool reads and writes back; two at once would lose a line without onetree too.
            let turn = writing.lock().unwrap();
            agent.write("shared", format!("{}{line}\n", world.read("shared")));
            drop(turn);
            let mut acknowledged = false;
            if kill {
                let mut child = start_commit(&agent, &line);
                thread::sleep(usual.mul_f64(random.f64() * 1.2));
                child.kill().unwrap();
                let out = finish(child);
                acknowledged = out.status.code().is_some() && out.ok().status.success();
                killed.fetch_add(usize::from(!acknowledged), Ordering::SeqCst);
            }
            if !acknowledged {
                let started = Instant::now();
                let out = agent.commit(&line);
                if kill && !out.status.success() {
                    out.code(1).says("nothing to commit");
                } else {
                    out.ok();
                    usual = started.elapsed();
                }
            }
        }
    };
    // A person's git, which may fail on a lock, as it does beside another git.
    let person = || {
        while !done.load(Ordering::SeqCst) {
            world.sh("git status >/dev/null; git pack-refs --all; echo plain >>plain; git commit -qm plain -- plain");
            thread::sleep(Duration::from_millis(50));
        }
    };
    thread::scope(|scope| {
        scope.spawn(person);
        let threads: Vec<_> = (0..sessions)
            .map(|number| scope.spawn(move || session(number)))
            .collect();
        let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        done.store(true, Ordering::SeqCst);
        assert!(results.iter().all(Result::is_ok));
    });
    world.git(&["commit", "-qm", "plain", "--allow-empty", "--", "plain"]);
    assert_each_commit_holds_its_own_line(&world, sessions * rounds);
    killed.into_inner()
}

fn assert_each_commit_holds_its_own_line(world: &World, expected: usize) {
    let log = world.git(&["log", "--format=%x00%s", "-p", "-U0"]);
    let mut landed = Vec::new();
    for commit in log.split('\0').skip(1) {
        let subject = commit.lines().next().unwrap();
        let changed: Vec<_> = (commit.lines().skip(1))
            .filter(|line| {
                line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
            })
            .collect();
        match subject {
            "start" => {}
            "plain" => assert!(changed.iter().all(|line| *line == "+plain"), "{commit}"),
            _ => {
                assert_eq!(changed, vec![format!("+{subject}"); 2], "{commit}");
                landed.push(subject);
            }
        }
    }
    assert_eq!(landed.len(), expected);
    for reflog in ["HEAD", "main"] {
        let entries = world.git(&["log", "-g", "--format=%s", reflog]);
        let ours: Vec<_> = entries
            .lines()
            .filter(|subject| subject.contains(" r"))
            .collect();
        assert_eq!(ours, landed);
    }
    assert_eq!(status(world), "");
    assert_sound(world);
}

#[test]
fn commits_at_the_same_time_all_land() {
    crowd(4, 4, false);
}

#[test]
fn killed_commits_land_exactly_once_when_retried() {
    crowd(3, 5, true);
}

#[test]
#[ignore = "takes a while; .ci/run runs it"]
fn sixteen_sessions_make_25_commits_each() {
    crowd(16, 25, false);
}

#[test]
#[ignore = "takes a while; .ci/run runs it"]
fn sixteen_sessions_make_25_commits_each_under_random_kills() {
    let killed = crowd(16, 25, true);
    eprintln!("{killed} of 400 first attempts were killed");
    assert!(killed > 40);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace; .ci/run runs it"]
fn a_kill_before_any_change_to_a_file_is_recovered() {
    let calls = [
        "linkat",
        "?rename,?renameat,renameat2",
        "?unlink,unlinkat",
        "pwrite64",
        "write",
        "ftruncate",
    ];
    let mut kills = 0;
    for setup in [
        "git pack-refs --all",
        "git checkout -q --detach",
        "git update-index --split-index",
        "ln -s /bin/true .git/hooks/reference-transaction",
    ] {
        let world = World::new(&[("f", "")]);
        world.sh(setup).ok();
        let a = world.session("A");
        for (call, nth) in calls
            .iter()
            .flat_map(|call| (1..).take(40).map(move |nth| (call, nth)))
        {
            let line = format!("{call} {nth}");
            if nth > 1 && world.exists(format!("../past-{call}")) {
                continue;
            }
            let before = subjects(&world);
            a.write("f", format!("{}{line}\n", world.read("f")));
            let inject = format!("inject={call}:signal=KILL:when={nth}");
            let out = a
                .command("strace")
                .args([
                    "-o",
                    "/dev/null",
                    "-e",
                    &inject,
                    ONETREE,
                    "commit",
                    "-m",
                    &line,
                ])
                .out();
            if out.status.success() {
                world.save(format!("../past-{call}"), "");
            } else {
                assert_eq!(out.status.code(), None, "{out:#?}");
                kills += 1;
            }
            world.session("B").run("true").ok().silent();
            wait_until("git has unlocked", || {
                !world.exists(".git/HEAD.lock") && !world.exists(".git/refs/heads/main.lock")
            });
            assert_sound(&world);
            let landed = subjects(&world) != before;
            assert_eq!(
                status(&world),
                if landed { "" } else { " M f\n" },
                "{setup}: {line}"
            );
            a.commit(&line).code(i32::from(landed));
            assert_eq!(subjects(&world)[1..], before);
            assert_eq!(
                world
                    .git(&["log", "-g", "--format=%s"])
                    .lines()
                    .filter(|subject| *subject == line)
                    .count(),
                1
            );
            a.onetree(&["commit", "--amend", "--dry-run"]).ok();
        }
    }
    eprintln!("recovered from {kills} kills");
    assert!(kills > 40);
}

/// A commit that has the index locked, and waits for a lock on the branch that is not its own.
fn stuck(world: &World) -> Child {
    let a = world.session("A");
    a.write("f", "by A\n");
    world.save(".git/refs/heads/main.lock", "");
    let child = start_commit(&a, "by A");
    wait_until("the commit has its first locks", || {
        world.exists(".git/HEAD.lock")
    });
    child
}

#[test]
fn any_call_removes_a_killed_commits_locks_and_no_others() {
    let world = World::new(&[]);
    let mut child = stuck(&world);
    world.session("B").run("true").ok();
    assert!(
        world.exists(".git/index.lock"),
        "a living commit keeps its locks"
    );
    child.kill().unwrap();
    finish(child);
    // A person clears one lock by hand, and their git takes it.
    world.sh("rm .git/HEAD.lock; : >.git/HEAD.lock").ok();
    world.session("B").run("true").ok();
    assert!(!world.exists(".git/index.lock"));
    world
        .sh("rm .git/HEAD.lock && rm .git/refs/heads/main.lock")
        .ok();
    world.session("A").commit("by A").ok();
    assert_sound(&world);
}

#[test]
fn a_terminated_commit_unlocks_by_itself() {
    let world = World::new(&[]);
    let child = stuck(&world);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(finish(child).status.code(), None);
    world.sh("rm .git/refs/heads/main.lock").ok();
    assert_sound(&world);
    assert_eq!(status(&world), "?? f\n");
}

#[test]
fn a_commit_waits_for_git_and_lands_on_its_commit() {
    let world = World::new(&[("f", "1\n2\n3\n"), ("g", "1\n")]);
    let a = world.session("A");
    a.write("f", "by A\n1\n2\n3\n");
    world.save("g", "2\n");
    // `git commit -- g` holds the index locked while its editor is open.
    let editor = "core.editor=until [ -e ../go ]; do sleep 0.01; done; echo plain >";
    let git = world
        .command("git")
        .args(["-c", editor, "commit", "-q", "--", "g"])
        .spawn()
        .unwrap();
    wait_until("git has the lock", || world.exists(".git/index.lock"));
    let ours = start_commit(&a, "by A");
    wait_until("onetree waits", || {
        world
            .repo
            .join(".git/onetree/queue")
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    });
    world.save("../go", "");
    finish(git).ok();
    finish(ours).ok();
    assert_eq!(subjects(&world), ["by A", "plain", "start"]);
    assert_eq!(status(&world), "");
}

#[test]
#[ignore = "waits out the limit for git's locks; .ci/run runs it"]
fn a_lock_that_is_not_its_own_is_named_and_stays() {
    let world = World::new(&[]);
    finish(stuck(&world)).code(1).says("main.lock");
    world.sh("rm .git/refs/heads/main.lock").ok();
    assert_sound(&world);
}

#[test]
fn a_refusing_reference_transaction_hook_leaves_nothing_staged() {
    let world = World::new(&[]);
    hook(
        &world,
        "reference-transaction",
        "echo protected >&2; exit 1",
    );
    world.session("A").write("f", "1\n");
    world.session("A").commit("x").code(1).says("protected");
    assert_eq!(status(&world), "?? f\n");
    assert_sound(&world);
}
