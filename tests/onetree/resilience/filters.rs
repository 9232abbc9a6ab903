//! A git filter that hangs holds a call only for a while. Each test waits for that once or twice.

use std::fs;

use crate::common::{World, wait_until};

/// Ignores SIGTERM, never reads, and notes each start.
const HANGS: &str = "trap '' TERM; sleep 600 & echo $! >>../hung; wait";

/// The user has changed two files whose filter hangs.
fn world(kind: &str) -> World {
    let attributes = (".gitattributes", "*.x filter=x\n");
    let world = World::new(&[attributes, ("a.x", "1\n"), ("b.x", "1\n")]);
    world.git(&["config", &format!("filter.x.{kind}"), HANGS]);
    world.save("a.x", "2\n");
    world.save("b.x", "2\n");
    world
}

/// How many filters were started. None of them may be left.
fn started(world: &World) -> usize {
    let pids = world.read("../hung");
    for pid in pids.lines() {
        let is_gone = || onetree::internal::info(pid.parse().unwrap()).is_none();
        wait_until("the filter has ended", is_gone);
    }
    assert_eq!(fs::read_dir(world.top.join("tmp")).unwrap().count(), 0);
    pids.lines().count()
}

#[test]
fn a_command_runs_and_what_it_removes_has_a_copy() {
    let world = world("clean");
    let a = world.session("A");
    a.onetree(&["run", "--force", "-c", "rm a.x; echo new >new; exit 3"])
        .code(3)
        .says("hung and was ended");
    assert_eq!(started(&world), 1);
    world.git(&["config", "--remove-section", "filter.x"]);
    assert!(world.owners().contains(&"new: A".to_owned()));
    world.onetree(&["--session", "user", "restore", "a.x"]).ok();
    assert_eq!(world.read("a.x"), "2\n");
}

#[test]
fn a_hook_call_ends_when_a_long_running_filter_never_answers() {
    let world = world("process");
    let call = serde_json::json!({"command": "touch new"});
    let answer = world.session("A").hook("before", call);
    assert!(
        answer.to_string().contains("hung and was ended"),
        "{answer}"
    );
    assert!(answer.get("refuse").is_none(), "{answer}");
    assert_eq!(started(&world), 1);
}

#[test]
fn the_guard_does_not_wait_for_a_git_that_waits_for_its_filter() {
    let world = world("clean");
    world
        .session("A")
        .run("echo ran; exit 0; rm $(git ls-files -m)")
        .says("ran");
    assert!(started(&world) >= 1);
}

#[test]
fn a_commit_waits_for_a_slow_filter() {
    let world = World::new(&[(".gitattributes", "*.x filter=x\n")]);
    let a = world.session("A");
    a.write("a.x", "a\n");
    let slow = "test -e ../waited || { touch ../waited; sleep 11; }; tr a b";
    world.git(&["config", "filter.x.clean", slow]);
    world.git(&["config", "filter.x.required", "true"]);
    a.commit("Add").ok();
    assert_eq!(world.committed("a.x"), "b\n");
}

#[test]
fn later_calls_do_not_wait_for_the_same_files_again() {
    let world = world("clean");
    for name in ["one", "two"] {
        world.session("A").run(&format!("touch {name}")).ok();
    }
    assert_eq!(started(&world), 1);
}

#[test]
fn a_filter_that_hangs_or_fails_leaves_the_guard_on() {
    for filter in [HANGS, "exit 1"] {
        let attributes = (".gitattributes", "*.x filter=x\n");
        let world = World::new(&[attributes, ("a.x", "1\n"), ("b.x", "1\n"), ("c", "1\n")]);
        let a = world.session("A");
        a.write("a.x", "by a\n");
        a.write("c", "by a\n");
        world.save("b.x", "by the user\n");
        world.git(&["config", "filter.x.clean", filter]);
        world.git(&["config", "filter.x.required", "true"]);
        let call = serde_json::json!({"command": "git reset --hard"});
        let answer = world.session("B").hook("before", call);
        let refusal = answer["refuse"].as_str().unwrap_or_default();
        assert!(refusal.contains("«A» (a.x, c)"), "{answer}");
        assert!(refusal.contains("the user (b.x)"), "{answer}");
    }
}

#[test]
fn an_empty_command_is_no_filter() {
    for kind in ["clean", "process"] {
        let world = World::new(&[(".gitattributes", "*.x filter=x\n"), ("a.x", "1\n")]);
        world.git(&["config", "filter.x.clean", "tr a b"]);
        world.git(&["config", &format!("filter.x.{kind}"), ""]);
        let a = world.session("A");
        a.write("a.x", "a\n");
        let wipe = world.session("B").run("git checkout a.x");
        wipe.code(125).says("«A» (a.x)");
        a.commit("Change").ok();
        assert_eq!(world.committed("a.x"), "a\n");
        world.sh("touch a.x; git diff --exit-code HEAD").ok();
    }
}
