//! What survives damage, kills, time and sandboxes.

mod copies;
mod format;
mod migration;
mod released;
mod stress;
mod table;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use serde_json::json;

use crate::common::World;

const DAY: Duration = Duration::from_hours(24);

fn folder(world: &World) -> PathBuf {
    fs::read_dir(world.state_dir().join("checkouts"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

/// A call compacts a ledger that has not been for a day.
fn live_through(world: &World, days: u32) {
    world.pass(DAY * days + Duration::from_secs(1));
    world.session("passer-by").run("true").ok().silent();
}

fn has_copy(world: &World, text: &str) -> bool {
    fs::read_dir(folder(world).join("images"))
        .unwrap()
        .any(|image| fs::read(image.unwrap().path()).unwrap().contains_str(text))
}

#[test]
fn the_ledger_is_its_users_alone() {
    let world = World::new(&[]);
    world.session("A").run("umask 0; echo 1 > a").ok();
    live_through(&world, 1);
    assert_eq!(
        world
            .sh("find \"$ONETREE_STATE_DIR\" -perm -040 -o -perm -004")
            .ok()
            .stdout,
        ""
    );
}

#[test]
fn damage_costs_one_record_and_is_said_once() {
    let world = World::new(&[]);
    let a = world.session("A");
    for name in ["first", "second", "third"] {
        a.write(name, "1\n");
    }
    let log = folder(&world).join("log");
    let mut bytes = fs::read(&log).unwrap();
    let at = bytes.rfind("second").unwrap();
    bytes[at] ^= 1;
    fs::write(&log, bytes).unwrap();
    let run = a
        .run("echo ran")
        .ok()
        .says("1 damaged record")
        .says("onetree claim");
    assert_eq!(
        (run.stdout.as_str(), run.stderr.lines().count()),
        ("ran\n", 1)
    );
    a.run("true").ok().silent();
    assert_eq!(world.owners(), ["first: A", "second: user", "third: A"]);
}

#[test]
fn a_torn_tail_is_cut_by_the_next_writer_without_a_word() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("first", "1\n");
    let log = folder(&world).join("log");
    let whole = fs::read(&log).unwrap();
    fs::write(&log, &whole[..whole.len() - 3]).unwrap();
    a.write("second", "1\n").silent();
    assert_eq!(world.owners(), ["first: A", "second: A"]);
}

#[test]
fn a_lost_image_makes_its_lines_the_users() {
    let world = World::new(&[]);
    world.session("A").write("a", "1\n");
    fs::remove_dir_all(folder(&world).join("images")).unwrap();
    assert_eq!(world.owners(), ["a: user"]);
}

#[test]
fn a_mangled_ledger_never_stops_a_command_or_credits_the_wrong_session() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("a", "1\n", "by a\n");
    live_through(&world, 1);
    b.shell("echo by b >> a");
    let log = folder(&world).join("log");
    let sound = fs::read(&log).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..25 {
        let mut bytes = sound.clone();
        let range = random.usize(..bytes.len());
        let range = range..(range + random.usize(1..60)).min(bytes.len());
        let noise: Vec<u8> = match random.u8(..3) {
            0 => Vec::new(),
            1 => sound[..range.len()].to_vec(),
            _ => range.clone().map(|_| random.u8(..)).collect(),
        };
        bytes.splice(range, noise);
        fs::write(&log, bytes).unwrap();
        a.onetree(&["diff"]).ok().never_says("+by b");
        assert_eq!(b.run("echo ran").ok().stdout, "ran\n");
        b.onetree(&["diff"]).ok().never_says("+by a");
    }
}

#[test]
fn a_newer_ledger_is_left_untouched() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("a", "1\n");
    let log = folder(&world).join("log");
    let newer = [
        &format::frame(b"onetree ledger 3")[..],
        b"whatever comes next",
    ]
    .concat();
    fs::write(&log, &newer).unwrap();
    a.run("echo 1 > b").ok().says("newer onetree");
    a.onetree(&["status"]).code(1).says("upgrade onetree");
    assert!(a.hook("before", json!({"writes": ["a"]}))["error"].is_string());
    assert_eq!(
        (fs::read(&log).unwrap(), world.read("b")),
        (newer, "1\n".to_owned())
    );
}

#[test]
fn an_unwritable_ledger_or_a_full_disk_costs_one_line() {
    let world = World::new(&[]);
    fs::write(world.state_dir(), "a file, not a folder").unwrap();
    let run = world
        .session("A")
        .run("echo 1 > a; exit 3")
        .code(3)
        .says("ONETREE_STATE_DIR");
    assert_eq!(
        (run.stderr.lines().count(), world.read("a")),
        (1, "1\n".to_owned())
    );

    fs::remove_file(world.state_dir()).unwrap();
    let full = world
        .sh("trap '' XFSZ; ulimit -f 0; onetree --session A run -c 'rm a; echo ran'")
        .ok()
        .says("File too large");
    assert_eq!(
        (full.stdout.as_str(), full.stderr.lines().count()),
        ("ran\n", 1)
    );
    world.session("A").write("b", "1\n").silent();
    assert_eq!(world.owners(), ["b: A"]);
}

#[test]
fn ownership_never_expires_but_copies_go_when_nothing_needs_them() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let (a, b) = (world.session("A").titled(Some("Pets")), world.session("B"));
    a.edit("a", "1\n", "a draft\n");
    a.edit("a", "a draft\n", "a draft, reworded\n");
    b.edit("a", "3\n", "by b\n");
    b.write("scrap", "thrown away\n");
    b.onetree(&["discard", "scrap"]).ok();
    live_through(&world, 13);
    assert!(!has_copy(&world, "a draft\n2\n3\n") && has_copy(&world, "thrown away"));
    world.onetree(&["log"]).says("«Pets» wrote a");
    live_through(&world, 2);
    assert!(!has_copy(&world, "thrown away"));
    live_through(&world, 400);
    assert_eq!(world.owners(), ["a: A B"]);
    world
        .onetree(&["--session", "Pets", "diff"])
        .says("+a draft, reworded")
        .never_says("+by b");
}

#[test]
fn the_ledger_of_a_deleted_checkout_goes_two_weeks_after_it_was_missed() {
    let world = World::new(&[]);
    let ledgers = || {
        fs::read_dir(world.state_dir().join("checkouts"))
            .unwrap()
            .count()
    };
    for name in ["../deleted", "../resting"] {
        world.git(&["init", "-q", name]);
        world.session("A").at(name).write("a", "1\n");
    }
    world.session("A").write("a", "1\n");
    world.sh("rm -rf ../deleted").ok();
    live_through(&world, 15);
    live_through(&world, 13);
    assert_eq!(ledgers(), 3);
    live_through(&world, 2);
    assert_eq!(ledgers(), 2);
}

#[test]
fn the_log_does_not_grow_with_history() {
    let world = World::new(&[("a", "0\n")]);
    let a = world.session("A");
    for number in 1..=250 {
        a.write("a", format!("{number}\n"));
    }
    assert!(folder(&world).join("log").metadata().unwrap().len() < 48 << 10);
    assert_eq!(world.owners(), ["a: A"]);
    assert_eq!(world.onetree(&["log"]).stdout.lines().count(), 250);
}

/// Runs shell text with the state folder mounted read-only, as an agent's sandbox has it.
#[cfg(target_os = "linux")]
fn sandboxed(agent: &crate::common::Agent, text: &str) -> crate::common::Out {
    let script =
        format!(r#"mount --bind -o ro "$ONETREE_STATE_DIR" "$ONETREE_STATE_DIR" && {text}"#);
    crate::common::Run::out(agent.command("unshare").args(["-rm", "sh", "-c", &script]))
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn a_sandboxed_command_spools_and_the_next_hook_takes_it_in() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("outside", "1\n");
    world.save("claimed", "1\n");
    sandboxed(
        &a,
        "onetree run -- touch inside && onetree claim claimed && onetree discard outside",
    )
    .ok()
    .never_says("onetree:");
    sandboxed(&a, "onetree diff --stat")
        .ok()
        .says("claimed")
        .says("inside");
    let spool = world.repo.join(".git/onetree-spool/spool");
    assert!(spool.exists());
    a.shell("ls");
    assert!(!spool.exists());
    fs::remove_dir_all(spool.parent().unwrap()).unwrap();
    assert_eq!(world.owners(), ["claimed: A", "inside: A"]);
    a.onetree(&["restore", "outside"]).ok();
    assert_eq!(world.read("outside"), "1\n");
}
