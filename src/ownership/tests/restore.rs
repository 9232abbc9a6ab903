use super::*;

/// Restores A's work, after `file` became `after` and then `now`.
fn restore(file: &File, after: &Version, now: &Version) -> (String, bool) {
    let moments = Moments {
        head: &file.head,
        before: &file.disk,
        after,
        now,
        now_is_committed: *now == file.head,
    };
    let Restored { version, complete } = file.weave.restore(&owners("A"), moments);
    (show(&version), complete)
}

fn after_reset(file: &File, now: &str) -> (String, bool) {
    restore(file, &file.head, &text(now))
}

fn changed() -> File {
    let mut file = File::new("f", "top\nlimit = 1\ngone\nend\n");
    file.write("A", "top\nlimit = 2\nend\nadded by A\n");
    file.edit("B", "top\n", "botched\n");
    file
}

#[test]
fn only_the_owners_work_comes_back_and_newer_lines_stay() {
    let restored = after_reset(&changed(), "top\nnew\nlimit = 1\ngone\nend\nadded by C\n");
    assert_eq!(
        restored,
        (
            "top\nnew\nlimit = 2\nend\nadded by C\nadded by A\n".into(),
            true
        )
    );
}

#[test]
fn a_line_that_was_changed_since_is_a_conflict_and_the_rest_comes_back() {
    for newer in ["limit = 3", "something else"] {
        let restored = after_reset(&changed(), &format!("top\n{newer}\ngone\nend\n"));
        assert!(!restored.1 && restored.0.contains(newer) && restored.0.ends_with("added by A\n"));
        assert!(!restored.0.contains("limit = 2"));
    }
}

#[test]
fn work_that_is_back_is_not_doubled() {
    for now in [
        "top\nlimit = 2\nend\nadded by A\n",
        "x\ntop\nlimit = 2\nend\ny\nadded by A\nz\n",
    ] {
        assert_eq!(after_reset(&changed(), now), (now.into(), true));
    }
}

#[test]
fn a_blank_line_that_is_gone_again_is_back() {
    let mut file = File::new("f", "j\n\nk\nl\nm\n");
    file.write("A", "j\nk\nl\nm\n");
    assert_eq!(
        after_reset(&file, "j\nk\nl\nn\n"),
        ("j\nk\nl\nn\n".into(), true)
    );
}

#[test]
fn imports_that_were_moved_come_back_moved() {
    let imports = |names: &str| {
        String::from_iter(
            names
                .chars()
                .map(|it| format!("import module_named_{it}\n")),
        )
    };
    let mut file = File::new("f.py", &imports("abcdef"));
    file.write("A", &imports("abcfde"));
    assert_eq!(
        after_reset(&file, &imports("zabcdef")),
        (imports("zabcfde"), true)
    );
}

#[test]
fn a_function_that_was_written_anew_is_a_conflict() {
    let mut file = File::new("f", "k\n");
    file.write("A", "k\nfn area(w) {\n    old\n}\n");
    let now = "k\nfn area(w, h) {\n    new\n}\n";
    assert_eq!(after_reset(&file, now), (now.into(), false));
}

#[test]
fn what_a_stale_write_replaced_comes_back_beside_it() {
    let mut file = File::new("f", "pub mod k;\n");
    file.write("A", "pub mod k;\npub mod a;\n");
    let stale = text("pub mod k;\npub mod b;\n");
    assert_eq!(
        restore(&file, &stale, &stale),
        ("pub mod k;\npub mod b;\npub mod a;\n".into(), true)
    );
}

#[test]
fn what_the_owner_deleted_afterwards_stays_deleted() {
    let mut file = File::new("f", "j\nk\n");
    file.write("A", "one\nj\nk\ntwo\n");
    assert_eq!(
        restore(&file, &text("j\nk\ntwo\n"), &file.head),
        ("one\nj\nk\n".into(), true)
    );
}

#[test]
fn json_is_valid_after_a_restore() {
    let mut file = File::new("a.json", "{\n  \"k\": 1\n}\n");
    file.write("A", "{\n  \"k\": 1,\n  \"a\": 1\n}\n");
    let (restored, complete) = after_reset(&file, "{\n  \"k\": 1,\n  \"b\": 1\n}\n");
    let value: serde_json::Value = serde_json::from_str(&restored).unwrap();
    assert_eq!(
        (value, complete),
        (serde_json::json!({"k": 1, "a": 1, "b": 1}), true)
    );
}

#[test]
fn a_new_file_comes_back_unless_another_has_its_name() {
    let mut file = File::holding("f", Version::Absent);
    file.write("B", "fn b() {\n}\n");
    file.edit("A", "{\n", "{\n  a\n");
    let gone = Version::Absent;
    assert_eq!(restore(&file, &gone, &gone), (show(&file.disk), true));
    assert_eq!(
        restore(&file, &gone, &text("other\n")),
        ("other\n".into(), false)
    );
}

#[test]
fn a_file_that_was_deleted_since_stays_deleted() {
    let file = changed();
    assert_eq!(
        restore(&file, &file.head, &Version::Absent),
        ("Absent".into(), false)
    );
    assert!(restore(&file, &Version::Absent, &Version::Absent).1);
}

#[test]
fn a_deletion_is_redone_only_to_the_same_content() {
    let mut file = File::new("f", "k\n");
    file.put("A", Version::Absent);
    assert_eq!(after_reset(&file, "k\n"), ("Absent".into(), true));
    assert_eq!(after_reset(&file, "k\nnew\n"), ("k\nnew\n".into(), false));
}

#[test]
fn a_lock_file_is_never_merged() {
    let mut file = File::new("yarn.lock", "a 1\nm 1\nz 1\n");
    file.write("A", "a 2\nm 1\nz 1\n");
    assert_eq!(
        after_reset(&file, "a 1\nm 1\nz 1\n"),
        (show(&file.disk), true)
    );
    assert!(!after_reset(&file, "a 1\nm 1\nz 2\n").1);
}

/// Inserts and deletes some lines. Apart from blank ones, no line is ever written twice.
fn edited(rng: &mut fastrand::Rng, version: &Version, by: &str) -> String {
    let old = show(version);
    let mut lines = Vec::from_iter(old.split_inclusive('\n').map(str::to_owned));
    let start = rng.usize(..=lines.len());
    let cut = [0, 0, 0, 1, 2, 50][rng.usize(..6)];
    let new = (0..rng.usize(..4)).map(|_| match rng.u8(..6) {
        0 => "\n".to_owned(),
        _ => format!("{by}{}\n", rng.u64(..)),
    });
    lines.splice(start..lines.len().min(start + cut), Vec::from_iter(new));
    lines.concat()
}

#[test]
fn a_complete_restore_has_every_lost_line_once_and_every_newer_one() {
    let mut complete_restores = 0;
    for seed in 0..1500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut file = File::new("f", "k1\nk2\nk3\nk4\n");
        for _ in 0..rng.usize(1..8) {
            let by = ["A", "B"][rng.usize(..2)];
            let (old, new) = (show(&file.disk), edited(&mut rng, &file.disk, by));
            let removed = file.write(by, &new).removed;
            for line in old
                .lines()
                .filter(|line| line.len() > 2 && !new.contains(line))
            {
                assert!(
                    removed.contains(&owner(&line[..1])),
                    "seed {seed}: {line} went unreported"
                );
            }
        }
        let after = text(&edited(
            &mut rng,
            [&file.head, &file.disk][usize::from(seed % 2 == 0)],
            "R",
        ));
        let mut now = after.clone();
        for _ in 0..rng.usize(..4) {
            now = if rng.u8(..8) == 0 {
                file.head.clone()
            } else {
                text(&edited(&mut rng, &now, "N"))
            };
        }
        let (restored, complete) = restore(&file, &after, &now);
        let (before, after, now) = (show(&file.disk), show(&after), show(&now));
        let story = format!("seed {seed}: {before:?}, {after:?}, {now:?}, {restored:?}");
        let count = |line: &str| restored.lines().filter(|it| *it == line).count();
        for line in now.lines().filter(|line| line.len() > 2) {
            assert_eq!(count(line), 1, "{line} in {story}");
        }
        for line in before
            .lines()
            .filter(|line| line.starts_with('A') && !after.contains(line))
        {
            assert!(
                count(line) == 1 || count(line) == 0 && !complete,
                "{line} in {story}"
            );
        }
        complete_restores += usize::from(complete);
    }
    assert!(complete_restores > 1200, "{complete_restores}");
}
