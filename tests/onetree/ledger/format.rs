//! What a later version may add to format 2, and records that make no sense.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use serde_json::json;

use super::{folder, live_through};
use crate::common::World;

pub fn frame(payload: &[u8]) -> Vec<u8> {
    let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(payload, payload.len() as u64) as u32;
    let length = (payload.len() as u32).to_le_bytes();
    [&[0xff, 0xc1][..], &length, &checksum.to_le_bytes(), payload].concat()
}

/// Rewrites a sound log, payload by payload.
pub fn change_payloads(log: &Path, mut change: impl FnMut(&mut Vec<u8>)) {
    let bytes = fs::read(log).unwrap();
    let (mut rest, mut changed) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        let end = 10 + u32::from_le_bytes(rest[2..6].try_into().unwrap()) as usize;
        let mut payload = rest[10..end].to_vec();
        change(&mut payload);
        changed.extend(frame(&payload));
        rest = &rest[end..];
    }
    fs::write(log, changed).unwrap();
}

/// Where a record's array starts, after its position.
const ARRAY: usize = 8;

fn record(cbor: &[u8]) -> Vec<u8> {
    frame(&[&[1, 0, 0, 0, 0, 0, 0, 0], cbor].concat())
}

/// A record of kind 99, and one of kind 99 about the file `a`.
fn of_unknown_kinds() -> [Vec<u8>; 2] {
    [
        record(b"\x82\x18\x63\x65later"),
        record(b"\x83\x00\x41a\x82\x18\x63\x65later"),
    ]
}

fn append(log: &Path, frames: &[u8]) {
    fs::write(log, [&fs::read(log).unwrap(), frames].concat()).unwrap();
}

#[test]
fn records_of_unknown_kinds_are_no_damage_and_outlast_compaction() {
    let world = World::new(&[]);
    world.session("A").write("a", "1\n");
    live_through(&world, 1);
    let logs = ["log", "archive"].map(|name| folder(&world).join(name));
    for log in &logs {
        append(log, &of_unknown_kinds().concat());
    }
    for days in [1, 20] {
        live_through(&world, days);
        world.onetree(&["status"]).ok().silent();
        assert_eq!(world.owners(), ["a: A"]);
        for (log, record) in logs
            .iter()
            .flat_map(|log| of_unknown_kinds().map(|it| (log, it)))
        {
            assert_eq!(fs::read(log).unwrap().find_iter(&record).count(), 1);
        }
    }
}

#[test]
fn a_spools_unknown_records_are_taken_in() {
    let world = World::new(&[]);
    world.session("A").write("a", "1\n");
    world
        .sh("mkdir -m 700 .git/onetree-spool && touch .git/onetree-spool/lock")
        .ok();
    let (spool, unknown) = (
        world.repo.join(".git/onetree-spool/spool"),
        of_unknown_kinds().concat(),
    );
    fs::write(
        &spool,
        [frame(b"onetree ledger 2"), unknown.clone()].concat(),
    )
    .unwrap();
    world.session("A").run("true").ok().silent();
    assert!(!spool.exists());
    assert!(
        fs::read(folder(&world).join("log"))
            .unwrap()
            .contains_str(unknown)
    );
}

#[test]
fn unknown_fields_are_skipped_and_stay_while_their_record_does() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let (a, b) = (world.session("A").titled(Some("Pets")), world.session("B"));
    a.edit("a", "1\n", "by a\n");
    b.edit("a", "3\n", "by b\n");
    live_through(&world, 1);
    b.write("b", "1\n");
    let log = folder(&world).join("log");
    change_payloads(&log, |payload| {
        if !payload.starts_with(b"onetree ledger") {
            payload[ARRAY] += 1;
            payload.extend(b"\x65later");
        }
    });
    world.onetree(&["status"]).ok().silent();
    assert_eq!(world.owners(), ["a: A B", "b: B"]);
    live_through(&world, 1);
    assert_eq!(world.owners(), ["a: A B", "b: B"]);
    let keeps_field = |log: &Path, text: &str| {
        let mut found = false;
        change_payloads(log, |it| {
            found |= it.contains_str(text) && it.ends_with(b"later")
        });
        found
    };
    assert!(keeps_field(&log, "Pets"));
    assert!(keeps_field(&log.with_file_name("archive"), "B"));
}

#[test]
fn a_file_record_that_makes_no_sense_is_reported() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("broken", "1\n");
    a.write("sound", "1\n");
    change_payloads(&folder(&world).join("log"), |payload| {
        if let Some(at) = payload.find("broken").filter(|_| payload[ARRAY + 1] == 0) {
            payload.truncate(at + "broken".len() + 3);
        }
    });
    assert_damage_is_told(&world);
}

#[test]
fn a_checkpoint_that_cannot_be_read_is_reported() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("broken", "1\n");
    a.write("sound", "1\n");
    live_through(&world, 1);
    // The first 128-bit number in a checkpoint names its weave.
    change_payloads(&folder(&world).join("log"), |payload| {
        if payload.contains_str("broken")
            && let Some(at) = payload.find(b"\xc2\x50")
        {
            payload[at + 9] ^= 1;
        }
    });
    world.save("broken", "1\n2\n");
    assert_damage_is_told(&world);
}

/// By each command that meets it, and once more after a compaction has dropped it.
#[track_caller]
fn assert_damage_is_told(world: &World) {
    let warning = "about broken is damaged";
    world
        .onetree(&["status"])
        .ok()
        .says(warning)
        .says("onetree claim");
    world.onetree(&["doctor"]).says(warning);
    assert_eq!(world.owners(), ["broken: user", "sound: A"]);
    live_through(world, 1);
    world.session("A").run("true").ok().says(warning);
    world.session("A").run("true").ok().silent();
    world.onetree(&["status"]).ok().silent();
}

#[test]
fn nothing_is_collected_while_an_open_calls_snapshot_cannot_be_read() {
    const BEGAN: u8 = 5;
    let world = World::new(&[]);
    let (builder, call) = (world.session("builder"), json!({"command": "make"}));
    world.save("notes", "the user's\n");
    builder.hook("before", call.clone());
    world.sh("rm notes").ok();
    let log = folder(&world).join("log");
    // The last 128-bit number in a call names its snapshot.
    let flip_the_snapshots_name = || {
        change_payloads(&log, |payload| {
            if payload[ARRAY + 1] == BEGAN && payload.contains_str("builder") {
                let at = payload.rfind(b"\xc2\x50").unwrap();
                payload[at + 9] ^= 1;
            }
        })
    };
    flip_the_snapshots_name();
    world.pass(Duration::from_hours(2));
    // Damage makes the next call compact.
    append(&log, &frame(b"?"));
    world.session("A").run("touch other").ok();
    assert!(!fs::read(&log).unwrap().contains_str(frame(b"?")));
    flip_the_snapshots_name();
    builder.hook("after", call);
    world
        .onetree(&["--session", "user", "restore", "notes"])
        .ok();
    assert_eq!(world.read("notes"), "the user's\n");
}
