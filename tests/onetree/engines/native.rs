//! `hook native`, and the examples in `docs/harness.md`.

use serde_json::json;

use super::{hook, shop};
use crate::common::Run;

/// The fenced block of the manual that starts with this line.
fn example(first_line: &str) -> String {
    let blocks = include_str!("../../../docs/harness.md").split("```");
    let mut bodies = blocks.filter_map(|block| Some(block.split_once('\n')?.1));
    bodies
        .find(|body| body.starts_with(first_line))
        .unwrap()
        .to_owned()
}

#[test]
fn the_manuals_prefix_example_works() {
    let world = shop();
    world.session("Art").write("art.txt", "art\n");
    world
        .sh(&format!("set -e\n{}", example("export ONETREE_SESSION")))
        .ok()
        .says("art.txt («Art», now)");
    assert_eq!(world.committed("pets.txt"), "cat\ndog\n");
    assert_eq!(world.owners(), ["art.txt: Art"]);
}

#[test]
#[ignore = "needs Python; .ci/run runs it"]
fn the_manuals_harness_example_works() {
    let world = shop();
    world.session("Art").write("art.txt", "art\n");
    let out = world
        .command("python3")
        .arg("-")
        .feed(example("import json"))
        .ok();
    out.says("?? pets.txt\n[one tree] Other sessions")
        .says("onetree discard");
    assert_eq!(world.committed("pets.txt"), "cat\n");
    assert_eq!(world.owners(), ["art.txt: Art"]);
}

#[test]
fn an_error_names_the_field() {
    let world = shop();
    let error = |fields| {
        world.session("A").hook("before", fields)["error"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(error(json!({"command": "ls", "writes": ["a"]})).contains("only one of"));
    assert!(error(json!({"writes": ["a", "b"], "content": ""})).contains("exactly one path"));
    assert!(error(json!({"writes": [""]})).contains("is empty"));
    for (event, field) in [
        (json!({"session": "A", "cwd": "/"}), "`event`"),
        (json!({"event": "end", "cwd": "/"}), "`session`"),
        (json!({"event": "end", "session": "A"}), "`cwd`"),
        (json!({"event": "end", "session": "A", "cwd": "."}), "`cwd`"),
        (
            json!({"event": "during", "session": "A", "cwd": "/"}),
            "`before`",
        ),
    ] {
        assert!(
            hook(&world, "native", event.to_string()).json()["error"]
                .as_str()
                .unwrap()
                .contains(field)
        );
    }
}

#[test]
fn an_after_needs_only_the_id_of_its_before() {
    let world = shop();
    let a = world.session("A");
    a.hook(
        "before",
        json!({"call": "1", "command": "echo x > shell.txt", "unknown": 1}),
    );
    a.hook("before", json!({"call": "2", "writes": ["edit.txt"]}));
    world.sh("echo x > shell.txt; echo y > edit.txt").ok();
    for call in ["2", "1"] {
        assert_eq!(a.hook("after", json!({"call": call})), json!({}));
    }
    assert_eq!(world.owners(), ["edit.txt: A", "shell.txt: A"]);
}

#[test]
fn a_failed_edit_owns_nothing() {
    let world = shop();
    let a = world.session("A");
    a.hook("before", json!({"writes": ["a.txt"]}));
    world.save("a.txt", "the user's\n");
    a.hook("after", json!({"writes": ["a.txt"], "failed": true}));
    assert_eq!(world.owners(), ["a.txt: user"]);
}

#[test]
fn switched_off_it_leaves_no_state() {
    let world = shop();
    world.configure("tier = 'minimalist'");
    assert_eq!(
        world
            .session("A")
            .hook("before", json!({"engine": "pi", "writes": ["a.txt"]})),
        json!({})
    );
    assert!(!world.state_dir().exists());
}
