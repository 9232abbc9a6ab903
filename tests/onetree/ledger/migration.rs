//! From format 1 to format 2, with a ledger that version 0.1.0 left in the middle of things:
//!
//! - C has stashed A's and B's lines, a deletion and a binary file, and a compaction came after.
//! - A's `restore` of `clash` ended in a conflict.
//! - D, E and F have news waiting; two pieces of F's are from one moment.
//! - A's write of `late` has taken the place of an unsure one of C's.
//! - G's `make all` had no `after`, and its turn has ended.
//! - B's `echo more >> notes` has had its `before` and not yet run.
//! - S appended to `boxed` in a sandbox. The log has a sighting of that, and a spool the write.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use super::{folder, format, live_through, released};
use crate::common::{Run, World};

const OWNERS: [&str; 5] = [
    "boxed: A S (shared)",
    "clash: B",
    "late: A user (shared)",
    "notes: A",
    "untouched: user",
];

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/ledger-1-busy")
}

fn world() -> World {
    let world = released::world();
    world.save("landed", "landed\n");
    released::commit_all(&world, "landed");
    world.owners();
    let copy = r#"cp -R "$1/log" "$1/archive" "$1/images" "$0" && cp -R "$1/tree/." . &&
        cp -R "$1/spool" .git/onetree-spool && chmod 700 .git/onetree-spool"#;
    let mut command = world.command("sh");
    command
        .args(["-c", copy])
        .args([folder(&world), fixture()])
        .out()
        .ok();
    world.pass(Duration::from_hours(24) + Duration::from_mins(5));
    world
}

fn is_migrated(world: &World, name: &str) -> bool {
    let bytes = fs::read(folder(world).join(name)).unwrap();
    bytes.starts_with(&format::frame(b"onetree ledger 2"))
}

fn pop_the_stash(world: &World) {
    world.git(&["apply", fixture().join("stash.patch").to_str().unwrap()]);
}

/// The owners, the log and the removals, as version 0.1.0 gave them.
#[track_caller]
fn assert_whole(world: &World) {
    assert_eq!(world.owners(), OWNERS);
    let log = world.onetree(&["log"]).ok().never_says("damaged");
    let log = log
        .says("«S» wrote boxed")
        .says("«A» deleted gone  scanned: rm gone");
    // A compaction drops the write that lost its place.
    let entries = log
        .stdout
        .lines()
        .filter(|it| !it.contains("«C» wrote late"));
    assert_eq!(entries.count(), 24);
    let removals = (world.onetree(&["restore", "--list"]).ok())
        .says("list  work of «A» and «B»  «C» ran `git stash -q -u`")
        .says("clash  work of «A»  «B» ran `rm clash clash.tmp`; in conflict");
    assert_eq!(removals.stdout.lines().count(), 9);
}

#[test]
fn everything_is_there_before_and_after_a_compaction() {
    let world = world();
    assert_whole(&world);
    world.onetree(&["log"]).says("«C» wrote late  unsure: make");
    assert!(is_migrated(&world, "log") && !world.exists(".git/onetree-spool/spool"));
    live_through(&world, 1);
    assert!(is_migrated(&world, "archive"));
    assert_whole(&world);
    world.session("D").onetree(&["restore"]).ok();
    assert_eq!([world.read("one"), world.read("two")], ["one\n", "two\n"]);
}

#[test]
fn a_stash_comes_back_to_its_owners() {
    let world = world();
    pop_the_stash(&world);
    let owners = world.owners();
    for expected in ["binary: B", "gone: A", "list: A B"] {
        assert!(owners.contains(&expected.to_owned()), "{owners:?}");
    }
    let diff = world.session("B").onetree(&["diff", "list"]);
    diff.says("-5\n+by b").never_says("+by a");
}

#[test]
fn news_that_was_waiting_is_told_once() {
    let world = world();
    let (d, f) = (world.session("D"), world.session("F"));
    d.run("true")
        .says("removed from one when «B» ran `rm one three`")
        .says("removed from two when «C» ran `rm two`");
    f.run("true")
        .says("removed from four outside any session's call")
        .says("committed your uncommitted lines in landed");
    for told in [d, f, world.session("A")] {
        told.run("true").ok().silent();
    }
}

/// The fixture's checkout was elsewhere, and a command is saved with its folder.
fn move_the_open_command_here(world: &World) {
    let (images, text) = (folder(world).join("images"), "echo more >> notes");
    let saved = fs::read_dir(&images)
        .unwrap()
        .map(|it| fs::read(it.unwrap().path()).unwrap());
    let old = saved.into_iter().find(|it| it.contains_str(text)).unwrap();
    let new = postcard::to_stdvec(&(text, &world.repo)).unwrap();
    fs::write(images.join(format!("{:032x}", xxh3_128(&new))), &new).unwrap();
    let [old, new] = [old, new].map(|it| xxh3_128(&it).to_le_bytes());
    format::change_payloads(&folder(world).join("log"), |it| *it = it.replace(old, new));
}

#[test]
fn an_open_scan_is_finished_against_its_snapshot() {
    let world = world();
    move_the_open_command_here(&world);
    world.sh("echo more >> notes").ok();
    let call = json!({"call": "open", "command": "echo more >> notes"});
    world.session("B").hook("after", call);
    assert_eq!(
        world.owners()[3..],
        ["notes: A B (shared)", "untouched: user"]
    );
}

#[test]
fn an_open_scan_that_never_reports_keeps_its_command() {
    let world = world();
    world.sh("rm notes untouched").ok();
    world.onetree(&["restore", "--list"]).ok();
    world
        .onetree(&["log"])
        .says("notes  unsure: echo")
        .never_says("make all");
    world
        .onetree(&["--session", "user", "restore", "untouched"])
        .ok();
    assert_eq!(world.read("untouched"), "the user's\n");
}

#[test]
fn damage_in_the_old_log_is_still_reported_and_costs_one_record() {
    for header in [true, false] {
        let world = world();
        let log = folder(&world).join("log");
        let mut bytes = fs::read(&log).unwrap();
        match header {
            true => bytes[12] ^= 1,
            false => bytes.extend(format::frame(b"\x63 no record of format 1")),
        }
        fs::write(&log, bytes).unwrap();
        world.session("A").run("true").ok().says("1 damaged record");
        assert_whole(&world);
    }
}

#[test]
fn what_a_killed_migration_leaves_does_no_harm() {
    let world = world();
    for name in ["log", "archive"] {
        let draft = folder(&world).join(name).with_extension("migrating");
        fs::write(draft, [0xff; 100_000]).unwrap();
    }
    assert_whole(&world);
    // The spool was taken in, but not yet removed.
    fs::copy(
        fixture().join("spool/spool"),
        world.repo.join(".git/onetree-spool/spool"),
    )
    .unwrap();
    assert_whole(&world);
    live_through(&world, 1);
    assert_whole(&world);
}

#[test]
fn many_processes_may_meet_the_old_ledger_at_once() {
    let world = world();
    let each = "for n in 1 2 3 4 5 6; do echo $n | onetree --session N$n write new$n & done; wait";
    world.sh(each).ok().silent();
    let mut owners = world.owners();
    let new = Vec::from_iter(owners.extract_if(.., |it| it.starts_with("new")));
    assert_eq!(
        new,
        Vec::from_iter((1..=6).map(|n| format!("new{n}: N{n}")))
    );
    assert_eq!(owners, OWNERS);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace; .ci/run runs it"]
fn a_kill_at_any_step_loses_nothing() {
    for calls in ["write", "pwrite64", "fdatasync", "/^rename", "/^unlink"] {
        for step in 1.. {
            let world = world();
            // The call migrates the log, takes in the spool, and compacts, which migrates the archive.
            world.pass(Duration::from_hours(24));
            let inject = format!("inject={calls}:signal=KILL:when={step}");
            let mut strace = world.session("passer-by").command("strace");
            strace.args([
                "-o",
                "/dev/null",
                "-e",
                &inject,
                "onetree",
                "run",
                "--",
                "true",
            ]);
            let survived = strace.status().unwrap().success();
            assert_whole(&world);
            if survived {
                assert!(step > 1 && is_migrated(&world, "archive"), "{calls}");
                break;
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn a_sandbox_reads_the_old_ledger_and_adds_to_it() {
    let world = world();
    let a = world.session("A");
    // With no spool that it could write either.
    super::sandboxed(&a, "mount --bind -o ro .git .git && onetree status")
        .ok()
        .says("shared with «S»");
    super::sandboxed(
        &a,
        "onetree run -c 'echo again >> notes' && onetree diff notes",
    )
    .ok()
    .says("+draft\n+again");
    assert!(!is_migrated(&world, "log"));
    assert_eq!(world.owners(), OWNERS);
    assert!(is_migrated(&world, "log"));
}
