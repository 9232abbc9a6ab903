//! A log with so many checkpoints that calls read them on demand.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{folder, live_through};
use crate::common::World;

const FILES: usize = 200;

/// A wrote `f100.txt` and all that follow.
fn many_files() -> (World, PathBuf) {
    let world = World::new(&[]);
    let names = (100..100 + FILES).map(|n| format!("echo {n} > f{n}.txt\n"));
    world.session("A").shell(&names.collect::<String>());
    live_through(&world, 1);
    let log = folder(&world).join("log");
    (world, log)
}

fn not_of_a(world: &World) -> Vec<String> {
    let owners = world.owners();
    assert!(owners.len() >= FILES);
    Vec::from_iter(owners.into_iter().filter(|it| !it.ends_with(": A")))
}

fn flip(log: &Path, place: impl Fn(&[u8]) -> Option<usize>) {
    let mut bytes = fs::read(log).unwrap();
    let at = place(&bytes).unwrap();
    bytes[at] ^= 1;
    fs::write(log, bytes).unwrap();
}

#[test]
fn its_files_are_noticed_edited_and_committed_like_any() {
    let (world, _) = many_files();
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f150.txt", "150\n", "150\nby a\n");
    live_through(&world, 1);
    a.edit("f299.txt", "299\n", "299\nby a\n");
    b.run("ls f299.txt").says("[one tree]").says("f299.txt");
    b.write("e.txt", "by b\n");
    assert_eq!(not_of_a(&world), ["e.txt: B"]);
    a.onetree(&["commit", "-m", "all"]).ok();
    live_through(&world, 1);
    assert_eq!(world.owners(), ["e.txt: B"]);
}

#[test]
fn a_damaged_checkpoint_is_read_only_when_needed_and_costs_its_file() {
    let (world, log) = many_files();
    flip(&log, |bytes| bytes.rfind("f150.txt"));
    world.session("A").run("true").ok().silent();
    world.onetree(&["status"]).says("f150.txt is damaged");
    assert_eq!(not_of_a(&world), ["f150.txt: user"]);
}

#[test]
fn a_damaged_index_costs_nothing() {
    let (world, log) = many_files();
    flip(&log, |bytes| bytes.find("f150.txt"));
    assert_eq!(not_of_a(&world), [""; 0]);
}

#[test]
fn what_is_appended_to_a_log_that_was_cut_among_its_checkpoints_counts() {
    let (world, log) = many_files();
    let whole = fs::read(&log).unwrap();
    fs::write(&log, &whole[..whole.rfind("f299.txt").unwrap()]).unwrap();
    world.session("B").write("e.txt", "by b\n");
    assert_eq!(not_of_a(&world), ["e.txt: B", "f299.txt: user"]);
}
