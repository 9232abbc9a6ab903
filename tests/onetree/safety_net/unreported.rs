//! Calls that have no `after`.

use serde_json::json;

use super::listed;
use crate::common::World;

const WIPE: &str = "git checkout -q .; rm new";

fn with_the_users_work() -> World {
    let world = World::new(&[("f", "k\n")]);
    world.save("f", "k\nby the user\n");
    world.save("new", "also by the user\n");
    world
}

#[track_caller]
fn assert_restorable(world: &World) {
    world.onetree(&["--session", "user", "restore"]).ok();
    assert_eq!(world.read("f"), "k\nby the user\n");
    assert_eq!(world.read("new"), "also by the user\n");
    assert_eq!(world.owners(), ["f: user", "new: user"]);
}

#[test]
fn what_an_interrupted_hook_call_wiped_can_be_restored() {
    for then in [None, Some("idle"), Some("end")] {
        let world = with_the_users_work();
        let a = world.session("A");
        assert!(a.hook("before", json!({"command": WIPE}))["refuse"].is_string());
        a.hook("before", json!({"command": WIPE}));
        world.sh(WIPE).ok();
        if let Some(event) = then {
            assert_eq!(a.hook(event, json!({})), json!({}));
        }
        assert_restorable(&world);
    }
}

#[test]
fn what_a_killed_run_wiped_can_be_restored() {
    for goes_on in [false, true] {
        let world = with_the_users_work();
        let a = world.session("A");
        let text = format!("{WIPE}; kill -9 $PPID");
        a.run(&text).code(125);
        assert!(!a.run(&text).status.success());
        if goes_on {
            a.run("touch ../elsewhere").ok();
        }
        assert_restorable(&world);
    }
}

#[test]
fn a_call_that_never_ran_leaves_the_users_edits_the_users() {
    let world = with_the_users_work();
    let a = world.session("A");
    a.hook("before", json!({"command": "make"}));
    world.save("f", "k\nrewritten\n");
    world.sh("git add new; git commit -qm new").ok();
    a.end();
    assert_eq!(world.owners(), ["f: user"]);
    assert_eq!(listed(&a), "");
}

#[test]
fn staged_content_that_an_interrupted_hook_call_wiped_can_be_restored() {
    let world = World::new(&[("f", "k\n")]);
    world.sh("echo staged >> f; git add f; echo k > f").ok();
    let (a, wipe) = (world.session("A"), json!({"command": "make clean"}));
    a.hook("before", wipe);
    world.git(&["reset", "-q", "--hard"]);
    a.hook("idle", json!({}));
    world.onetree(&["--session", "user", "restore"]).ok();
    assert_eq!(world.read("f"), "k\nstaged\n");
}
