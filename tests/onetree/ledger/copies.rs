//! The store of saved copies: what it costs, and what damage, kills and collection leave of it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use onetree::internal as limits;
use onetree::internal::{ImageId, Images, Timestamp};

use crate::common::World;

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn store() -> (tempfile::TempDir, Images) {
    let folder = tempfile::tempdir().unwrap();
    let images = Images::new(folder.path().to_owned(), None);
    (folder, images)
}

/// How many files there are, and their length in all.
fn extent(folder: &Path) -> (usize, usize) {
    let files: Vec<_> = fs::read_dir(folder).unwrap().flatten().collect();
    let lengths = files.iter().map(|it| it.metadata().unwrap().len() as usize);
    (files.len(), lengths.sum())
}

fn in_two_hours() -> Timestamp {
    (SystemTime::now() + Duration::from_hours(2)).into()
}

#[test]
fn versions_cost_what_changed_and_no_new_file() {
    let (folder, images) = store();
    let mut content = noise(1, 6 << 20);
    let mut ids = vec![images.put(&content).unwrap()];
    for step in 1..20 {
        content.insert(step * 300_000, b'x');
        ids.push(images.put(&content).unwrap());
    }
    let (files, bytes) = extent(folder.path());
    assert!(
        files == 2 && bytes < 7 << 20,
        "{files} files, {bytes} bytes"
    );
    for id in ids {
        assert_eq!(ImageId::of(&images.get(id).unwrap()), id);
    }
    for content in [vec![], vec![7; 16], vec![0; 200_000]] {
        assert_eq!(images.get(images.put(&content).unwrap()).unwrap(), content);
    }
}

#[test]
fn calls_beside_a_growing_log_keep_the_state_under_twice_its_size() {
    let world = World::new(&[]);
    let log: String = (0..60_000)
        .map(|n| format!("{n} GET /a/path 200\n"))
        .collect();
    world.save("server.out", &log);
    for number in 0..25 {
        world.sh(&format!("echo {number} >> server.out")).ok();
        world.session("A").shell(&format!("echo {number} >> a"));
    }
    assert!(extent(&super::folder(&world).join("images")).1 < 2 * log.len());
}

#[test]
fn damage_to_a_pack_costs_one_copy_until_it_is_put_again() {
    let (folder, images) = store();
    let contents = [noise(1, 100), noise(2, 50_000), noise(3, 100)];
    let ids = contents.each_ref().map(|it| images.put(it).unwrap());
    let pack = folder.path().join("pack-0");
    let mut bytes = fs::read(&pack).unwrap();
    bytes[20_000..21_000].fill(0);
    fs::write(&pack, &bytes).unwrap();
    assert_eq!(ids.map(|id| images.get(id).is_ok()), [true, false, true]);
    fs::write(&pack, &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(ids.map(|id| images.get(id).is_ok()), [true, false, false]);
    for content in &contents {
        assert_eq!(&images.get(images.put(content).unwrap()).unwrap(), content);
    }
}

#[test]
fn a_damaged_index_is_made_again() {
    let (folder, images) = store();
    let put = |seed| images.put(&noise(seed, 50)).unwrap();
    let ids: HashSet<_> = (0..400).map(put).collect();
    let index = folder.path().join("index");
    for damaged in [vec![], vec![0; 9000], noise(0, 3000)] {
        fs::write(&index, damaged).unwrap();
        assert!(ids.iter().all(|id| images.get(*id).is_ok()));
    }
    fs::write(&index, &fs::read(&index).unwrap()[..4000]).unwrap();
    images.collect(&ids, in_two_hours()).unwrap();
    assert!(ids.iter().all(|id| images.get(*id).is_ok()));
}

#[test]
fn collection_keeps_what_is_needed_or_fresh_and_frees_the_rest() {
    let (folder, images) = store();
    let both = noise(1, 1 << 20);
    let [whole, part] = [&both[..], &both[..100_000]].map(|it| images.put(it).unwrap());
    let written_out = [whole, part].map(|id| images.path(id).unwrap());
    assert_eq!(fs::read(&written_out[0]).unwrap(), both);
    images
        .collect(&HashSet::new(), SystemTime::now().into())
        .unwrap();
    written_out.iter().for_each(|it| assert!(it.exists()));
    fs::remove_file(&written_out[1]).unwrap();
    images.collect(&[part].into(), in_two_hours()).unwrap();
    assert!(images.get(whole).is_err() && images.get(part).is_ok());
    assert!(extent(folder.path()).1 < 130_000);
}

#[test]
fn writers_and_readers_race_with_collection() {
    let (folder, images) = store();
    let work = |thread: u64| {
        let put = |step| {
            let id = images.put(&noise(thread * 20 + step, 30_000)).unwrap();
            images.get(id).map(|_| id).unwrap()
        };
        (0..60).map(put).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let threads = [0, 1, 2].map(|thread| scope.spawn(move || work(thread)));
        while !threads.iter().all(|thread| thread.is_finished()) {
            // What a killed writer leaves, and a reason to move every record.
            let torn = r#"for pack in "$0"/pack-*; do printf torn >> "$pack"; done"#;
            let mut shell = std::process::Command::new("sh");
            let index = fs::File::open(folder.path().join("index"));
            if index.as_ref().is_ok_and(|index| index.lock().is_ok()) {
                shell
                    .args(["-c", torn])
                    .arg(folder.path())
                    .status()
                    .unwrap();
            }
            drop(index);
            images
                .collect(&HashSet::new(), SystemTime::now().into())
                .unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
        for id in threads.into_iter().flat_map(|it| it.join().unwrap()) {
            images.get(id).unwrap();
        }
    });
}

/// Zeroes every stored occurrence of `text`.
fn damage(world: &World, text: &str) {
    let pack = super::folder(world).join("images/pack-0");
    let bytes = fs::read(&pack).unwrap();
    assert!(bytes.contains_str(text));
    fs::write(pack, bytes.replace(text, vec![0; text.len()])).unwrap();
}

#[test]
fn a_bad_copy_is_saved_again_before_a_wipe() {
    // The larger is more than a scan checks without a reason.
    for padding in [0, 5 << 20] {
        let world = World::new(&[("f", "1\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        let text = "precious\n".to_owned() + &"\0".repeat(padding);
        a.write("f", &text);
        // The scan trusts only stat data that is some milliseconds old.
        for _ in 0..3 {
            b.run("sleep 0.02; touch other").ok();
        }
        world.sh("sleep 0.02").ok();
        damage(&world, "precious");
        b.onetree(&["run", "--force", "--", "git", "checkout", "--", "f"])
            .says("restore");
        a.onetree(&["restore"]).ok();
        assert!(world.read("f") == text);
    }
}

#[test]
fn doctor_mends_the_copies_that_it_can_and_names_the_others() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("kept", "still on disk\n");
    a.write("gone", "thrown away\n");
    a.onetree(&["discard", "gone"]).ok();
    a.onetree(&["doctor"])
        .says("none is damaged")
        .says("MB; every");
    damage(&world, "still on disk");
    a.onetree(&["doctor"])
        .says("saved again what was damaged of kept");
    damage(&world, "thrown away");
    a.onetree(&["doctor"]).code(1).says("versions of gone\n");
}

/// Shell text that makes a file with no blocks.
fn sparse(name: &str, size: u64) -> String {
    format!("dd if=/dev/null of={name} bs=1 seek={size} 2>/dev/null")
}

#[test]
fn a_file_too_large_to_read_keeps_its_owner() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.sh(&sparse("users", 5 << 30)).ok();
    a.run(&sparse("mine", 5 << 30)).ok();
    b.run("mv users moved; touch b").ok().silent();
    assert_eq!(world.owners(), ["b: B", "mine: A", "moved: user"]);
    a.onetree(&["doctor"]).says("no copy of 2 files");
    b.run("touch moved").ok().silent();
    assert_eq!(world.owners()[2], "moved: user (unsure)");
    b.onetree(&["run", "--force", "--", "rm", "mine"])
        .says("mine");
}

#[test]
fn files_past_the_budget_get_no_wrong_owner_and_no_false_loss() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    // Each of the first three spends all of one scan's budget.
    let size = limits::SCAN_BYTES;
    for name in ["u1", "u2", "u3"] {
        world.sh(&sparse(name, size)).ok();
    }
    b.run("echo 1 > b").ok().silent();
    a.run(
        &[
            sparse("a1", size),
            sparse("a2", size + 1),
            sparse("a3", size + 2),
        ]
        .join(";"),
    )
    .ok();
    for _ in 0..2 {
        b.run("echo 1 >> b").ok().silent();
        a.run("touch b2").ok().silent();
    }
    super::live_through(&world, 1);
    let owners = [
        "a1: A", "a2: A", "a3: A", "b: B", "b2: A", "u1: user", "u2: user", "u3: user",
    ];
    assert_eq!(world.owners(), owners);
}

#[test]
fn a_copy_that_is_lost_for_good_blocks_no_other_files_restore() {
    let world = World::new(&[("f", "1\n"), ("g", "1\n")]);
    let a = world.session("A");
    a.write("f", "precious\n");
    a.write("g", "other\n");
    world
        .session("B")
        .onetree(&["run", "--force", "--", "git", "checkout", "--", "f", "g"])
        .ok();
    damage(&world, "precious");
    a.onetree(&["restore", "--list"])
        .ok()
        .says("g  work of «A»");
    a.onetree(&["restore"])
        .code(1)
        .says("Restored the work of «A» in g")
        .says("f: the work of «A»");
    assert_eq!(world.owners(), ["g: A"]);
}
