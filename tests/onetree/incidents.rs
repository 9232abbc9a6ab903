//! Incidents from shared checkouts that span several features. The others are with their feature.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::common::{Run, World};

#[test]
fn checking_out_a_botched_sed_tells_of_the_users_lines_and_they_come_back() {
    let world = World::new(&[("a.py", "old()\n\nrest\n"), ("b.py", "old()\n")]);
    let a = world.session("A");
    world.save("a.py", "old()\n\nrest\nby the user\n");
    a.run("sed -i.bak 's/old/botched/' *.py && rm *.bak")
        .ok()
        .silent();
    a.run("git checkout -q -- a.py b.py")
        .code(125)
        .says("onetree discard");
    a.run("git checkout -q -- a.py b.py")
        .ok()
        .says("a.py")
        .says("onetree restore");
    a.onetree(&["restore", "a.py"]).ok();
    assert_eq!(world.read("a.py"), "old()\n\nrest\nby the user\n");
    assert_eq!(world.owners(), ["a.py: user"]);
}

#[test]
fn a_redirected_diff_and_its_status_pass_through_while_there_is_a_notice() {
    let world = World::new(&[("b.txt", "b\n")]);
    world.session("B").write("b.txt", b"b\r\n\xff no newline");
    let script = "git diff > ../plain; onetree run -- git diff --exit-code > ../wrapped";
    let a = world.session("A");
    a.command("sh")
        .args(["-c", script])
        .out()
        .code(1)
        .says("[one tree]");
    world.sh("test -s ../plain && cmp ../plain ../wrapped").ok();
}

#[test]
fn no_hook_writes_or_waits_for_the_index() {
    let world = World::new(&[
        ("a.txt", "a\n"),
        ("b.txt", "b\n"),
        ("touched.txt", "same\n"),
    ]);
    let (a, b) = (world.session("A"), world.session("B"));
    // git would take this as a reason to refresh the index.
    world.sh("touch -t 200001010000 touched.txt").ok();
    let index = || {
        world
            .repo
            .join(".git/index")
            .metadata()
            .map(|it| (it.ino(), it.mtime_nsec()))
            .unwrap()
    };
    let before = index();
    for locked in [false, true] {
        if locked {
            world.save(".git/index.lock", "someone else's");
        }
        b.edit("b.txt", "b\n", "b\nby B\n");
        assert_eq!(a.shell("echo more >> a.txt"), json!({}));
        for command in [
            "git commit -am x",
            "git add .",
            "git checkout -b new",
            "git stash -- b.txt",
        ] {
            assert!(a.shell(command)["refuse"].is_string(), "{command}");
        }
        assert_eq!(world.owners(), ["a.txt: A", "b.txt: B"]);
        assert_eq!((index(), world.exists(".git/index.lock")), (before, locked));
    }
}
