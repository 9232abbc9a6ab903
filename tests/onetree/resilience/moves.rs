//! A ledger belongs to a checkout, and not to its path.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::common::World;

/// With A's file `a` in the checkout.
fn world() -> World {
    let world = World::new(&[("start", "1\n")]);
    world.session("A").write("a", "by a\n");
    world
}

/// Runs shell text above the checkouts, then takes `folder` as the checkout.
fn go(world: &mut World, text: &str, folder: &str) {
    world.repo = world.top.clone();
    world.sh(text).ok();
    world.repo.push(folder);
}

fn ledgers(world: &World) -> Vec<PathBuf> {
    let all = fs::read_dir(world.state_dir().join("checkouts")).unwrap();
    all.map(|ledger| ledger.unwrap().path()).collect()
}

#[test]
fn owners_copies_and_views_follow_every_move() {
    let mut world = world();
    world.session("A").write("gone", "saved\n");
    world.session("A").onetree(&["discard", "gone"]).ok();
    for (text, folder) in [
        ("mkdir up && mv repo up/moved", "up/moved"),
        ("mv up renamed", "renamed/moved"),
        ("mv renamed/moved repo", "repo"),
    ] {
        go(&mut world, text, folder);
        assert_eq!(world.owners(), ["a: A"]);
        let alone = ["run", "--alone", "-c", "git status -s; git show HEAD:start"];
        assert_eq!(world.session("A").onetree(&alone).ok().stdout, "?? a\n1\n");
    }
    world.session("A").onetree(&["restore", "gone"]).ok();
    assert_eq!(world.read("gone"), "saved\n");
    assert_eq!(ledgers(&world).len(), 1);
}

#[test]
fn a_copy_starts_afresh_whatever_becomes_of_the_original() {
    for (text, copy, original) in [
        ("true", "copy", Some("repo")),
        ("mv repo moved", "copy", Some("moved")),
        ("mv repo moved && mv copy repo", "repo", Some("moved")),
        ("rm -rf repo", "copy", None),
        ("rm -rf repo && cp -a copy repo", "repo", None),
    ] {
        // macOS gives a copy the birth time of its original.
        if cfg!(target_os = "macos") && copy == "repo" {
            continue;
        }
        let mut world = world();
        go(&mut world, &format!("cp -a repo copy && {text}"), copy);
        assert_eq!(world.owners(), ["a: user"], "{text}");
        world.session("B").write("b", "by b\n");
        if let Some(original) = original {
            go(&mut world, &format!("cp {copy}/b {original}"), original);
            assert_eq!(world.owners(), ["a: A", "b: user"], "{text}");
        }
    }
}

#[test]
fn a_new_repository_inherits_nothing() {
    for text in [
        "rm -rf repo/.git repo/start",
        "rm -rf repo",
        "mv repo moved",
    ] {
        let mut world = world();
        let text = format!("{text} && git init -q repo && echo by a > repo/a");
        go(&mut world, &text, "repo");
        assert_eq!(world.owners(), ["a: user"], "{text}");
    }
}

#[test]
fn a_linked_worktree_is_followed_and_its_copy_is_not() {
    let mut world = world();
    go(
        &mut world,
        "git -C repo worktree add -q ../linked",
        "linked",
    );
    world.session("B").write("b", "by b\n");
    for (text, folder, owners) in [
        (
            "git -C repo worktree move ../linked ../moved",
            "moved",
            "b: B",
        ),
        (
            "mv repo main && git -C main worktree repair",
            "moved",
            "b: B",
        ),
        ("cp -a moved copy", "copy", "b: user"),
    ] {
        go(&mut world, text, folder);
        assert_eq!(world.owners(), [owners], "{text}");
    }
}

#[test]
fn a_ledger_that_is_named_after_the_path_is_found_once() {
    for (text, owners) in [
        ("true", "a: A"),
        (
            "sleep 0.1; rm -rf repo/.git; git init -q repo; rm repo/start",
            "a: user",
        ),
    ] {
        let mut world = world();
        let path = world.repo.as_os_str().as_bytes();
        let name = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(path));
        let ledger = ledgers(&world).remove(0);
        fs::write(ledger.join("root"), path).unwrap();
        fs::rename(&ledger, ledger.with_file_name(name)).unwrap();
        fs::remove_dir_all(world.state_dir().join("known")).unwrap();
        go(&mut world, text, "repo");
        assert_eq!(world.owners(), [owners]);
        go(&mut world, "cp -a repo copy && mv repo moved", "moved");
        assert_eq!(world.owners(), [owners]);
        world.session("A").write("b", "later than the copy\n");
        go(&mut world, "mv copy repo", "repo");
        assert_eq!(world.owners(), ["a: user"]);
    }
}

#[test]
fn the_end_of_a_call_finds_the_checkout_where_it_is_now() {
    let mut world = world();
    let call = json!({"command": "echo by b > b", "call": "1"});
    world.session("B").hook("before", call.clone());
    go(&mut world, "echo by b > repo/b && mv repo moved", "moved");
    world.owners();
    world.session("B").at("..").hook("after", call);
    assert_eq!(world.owners(), ["a: A", "b: (unsure)"]);
}

#[test]
fn only_the_ledgers_of_checkouts_that_are_gone_are_swept() {
    let mut world = world();
    for text in ["git init -q other", "rm -rf other && git init -q other"] {
        go(&mut world, text, "other");
        world.session("B").write("b", "by b\n");
    }
    for (text, folder) in [("mv repo moved", "moved"), ("mv moved repo", "repo")] {
        go(&mut world, text, folder);
        world.owners();
    }
    assert_eq!(ledgers(&world).len(), 3);
    for _ in 0..2 {
        world.pass(Duration::from_hours(15 * 24));
        world.session("B").at("../other").run("true").ok();
    }
    assert_eq!(ledgers(&world).len(), 2);
    assert_eq!(world.owners(), ["a: A"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn mounts_lead_to_the_same_ledger() {
    let world = world();
    let unshared = |text: &str| world.sh(&format!("unshare -rm sh -ec '{text}'")).ok();
    unshared(
        "mkdir ../bound; mount --bind . ../bound; cd ../bound; echo b | onetree --session B write b",
    );
    assert_eq!(world.owners(), ["a: A", "b: B"]);
    unshared(
        "cd ..; mkdir upper work over; mount -t overlay -o lowerdir=repo,upperdir=upper,workdir=work none over
         cd over; echo c | onetree --session C write c; sleep 0.1; git add c; onetree --session C diff",
    )
    .says("+c");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn a_spool_goes_with_a_move_and_not_with_a_copy() {
    let mut world = world();
    let read_only = r#"mount --bind -o ro "$ONETREE_STATE_DIR" "$ONETREE_STATE_DIR""#;
    let write = "echo b | onetree --session B write b";
    world
        .sh(&format!("unshare -rm sh -ec '{read_only}; {write}'"))
        .ok();
    go(&mut world, "cp -a repo copy && mv repo moved", "copy");
    assert_eq!(world.owners(), ["a: user", "b: user"]);
    go(&mut world, "true", "moved");
    assert_eq!(world.owners(), ["a: A", "b: B"]);
}
