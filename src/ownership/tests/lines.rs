use super::*;

#[test]
fn neighbouring_changes_split_in_place() {
    let mut file = File::new("f", "let a = 1\nlet b = 1\nlet c = 1\n");
    file.edit(
        "A",
        "a = 1\nlet b = 1\nlet c = 1",
        "a = 2\nlet b = 1\nlet c = 2",
    );
    file.edit("B", "b = 1", "b = 3");
    file.edit("user", "let c", "note\nlet c");
    assert_eq!(file.summary(), "A+2-2 B+1-1 user+1-0");
    assert_eq!(file.part("A"), "let a = 2\nlet b = 1\nlet c = 2\n");
    assert_eq!(file.part("user"), "let a = 1\nlet b = 1\nnote\nlet c = 1\n");
    assert_eq!(file.commit("B"), "let a = 1\nlet b = 3\nlet c = 1\n");
    assert_eq!(file.discard("A"), "let a = 1\nlet b = 3\nnote\nlet c = 1\n");
}

#[test]
fn both_append_to_one_list_by_turns() {
    let mut file = File::new("f", "k\n");
    for (by, line) in [("A", "a1"), ("B", "b1"), ("A", "a2"), ("B", "b2")] {
        file.write(by, &format!("{}{line}\n", show(&file.disk)));
    }
    assert_eq!(file.commit("B"), "k\nb1\nb2\n");
    assert_eq!(file.commit("A"), "k\na1\nb1\na2\nb2\n");
}

#[test]
fn a_missing_final_newline_ties_no_lines_together() {
    for end in ["\n", "\r\n"] {
        let ends = |text: &str| text.replace('\n', end);
        let mut file = File::new("f", &ends("j\nk"));
        file.write("A", &ends("j\nk\na"));
        file.write("B", &ends("j\nk\na\nb"));
        assert_eq!(file.part("A"), ends("j\nk\na"));
        assert_eq!(file.commit("B"), ends("j\nk\nb"));

        let mut file = File::new("f", &ends("j\nk"));
        file.write("A", &ends("j\nk\na\n"));
        file.write("B", &ends("j\nk\na\nb\n"));
        assert_eq!(file.part("A"), ends("j\nk\na\n"));
        assert_eq!(file.commit("B"), ends("j\nk\nb\n"));
        assert_eq!(file.summary(), "A+1-0");

        let mut file = File::new("f", &ends("j\nk\n"));
        file.write("A", &ends("j\nk\na"));
        file.write("B", &ends("j\nk\na\nb\n"));
        assert_eq!(file.summary(), "A+1-0 B+1-0");
        assert_eq!(file.part("B"), ends("j\nk\nb\n"));
    }
}

#[test]
fn a_rewritten_line_is_shared_until_its_first_writer_commits() {
    let mut file = File::new("f", "k\nlimit = 1\nz\n");
    file.edit("A", "= 1", "= 2");
    let outcome = file.edit("B", "= 2", "= 3");
    assert_eq!((outcome.rewritten, outcome.removed), (owners("A"), vec![]));
    file.edit("B", "z\n", "z\nb\n");
    let stop = file.stop("B");
    assert_eq!(
        (stop.doubt, stop.first, stop.can_take),
        (Doubt::Shared, owners("A"), true)
    );
    let shown = stop
        .lines
        .iter()
        .map(|it| (it.number, it.removed, it.text.to_string()));
    assert_eq!(
        Vec::from_iter(shown),
        [
            (2, true, "limit = 2".into()),
            (2, false, "limit = 3".into())
        ]
    );
    assert_eq!(file.part_with("B", OnDoubt::Take), "k\nlimit = 3\nz\nb\n");
    assert_eq!(file.part_with("B", OnDoubt::Leave), "k\nlimit = 1\nz\nb\n");
    assert_eq!(
        file.choose("A", OnDoubt::Stop, true).unwrap_err().with,
        owners("B")
    );
    assert_eq!(file.clone().discard("B"), "k\nlimit = 2\nz\n");
    assert_eq!(file.commit("A"), "k\nlimit = 2\nz\n");
    assert_eq!(file.summary(), "B+2-1");
}

#[test]
fn owners_who_rewrite_each_other_commit_by_turns() {
    let mut file = File::new("f", "k\n");
    for (by, value) in [("A", 1), ("B", 2), ("A", 3)] {
        file.write(by, &format!("k\nlimit = {value}\n"));
    }
    assert_eq!(file.part_with("A", OnDoubt::Take), "k\nlimit = 3\n");
    file.move_head("A", &file.part_with("A", OnDoubt::Leave));
    assert_eq!(file.commit("B"), "k\nlimit = 2\n");
    assert_eq!(file.commit("A"), "k\nlimit = 3\n");
}

#[test]
fn lines_inside_anothers_block_wait_for_it() {
    for (name, block, from, to) in [
        (
            "f.rs",
            "fn a() {\n    one();\n}\n",
            "one();\n",
            "one();\n    two();\n",
        ),
        (
            "f.py",
            "def a():\n    one()\n",
            "one()\n",
            "one()\n    two()\n",
        ),
    ] {
        let mut file = File::new(name, "k\n");
        file.write("A", &format!("k\n{block}"));
        file.edit("B", from, to);
        let stop = file.stop("B");
        assert_eq!((stop.first, stop.can_take), (owners("A"), false));
        assert!(file.choose("B", OnDoubt::Take, false).is_err());
        let mut alone = file.clone();
        alone.ended = owners("A");
        assert_eq!(alone.part_with("B", OnDoubt::Take), show(&file.disk));
        assert_eq!(file.commit("A"), format!("k\n{block}"));
        assert_eq!(file.commit("B"), show(&file.disk));
    }
}

#[test]
fn functions_that_end_alike_are_added_and_removed_side_by_side() {
    let function = |name: &str| format!("\n#[test]\nfn {name}() {{\n    {name}_body();\n}}\n");
    let join = |names: &[&str]| names.iter().map(|it| function(it)).collect::<String>();
    for order in [["k", "a", "b"], ["k", "b", "a"], ["b", "k", "a"]] {
        let mut file = File::new("f.rs", &join(&["k"]));
        file.write("A", &join(&["k", "a"]));
        file.write("B", &join(&order));
        let without_a = Vec::from_iter(order.into_iter().filter(|it| *it != "a"));
        assert_eq!(file.part("B"), join(&without_a));
        assert_eq!(file.part("A"), join(&["k", "a"]));
    }
    let mut file = File::new("f.rs", &join(&["j", "k"]));
    file.write("A", &join(&["j", "k", "a"]));
    file.write("B", &join(&["j", "a"]));
    assert_eq!(
        (file.part("A"), file.part("B")),
        (join(&["j", "k", "a"]), join(&["j"]))
    );
}

#[test]
fn deleting_one_of_two_equal_lines_is_shared() {
    let mut file = File::new("f", "top\nretry()\nend\n");
    file.write("A", "top\nretry()\nretry()\na\nend\n");
    file.write("B", "top\nretry()\na\nend\n");
    assert_eq!(file.stop("B").first, owners("A"));
    assert_eq!(file.commit("A"), "top\nretry()\nretry()\na\nend\n");
    assert_eq!(file.commit("B"), "top\nretry()\na\nend\n");
}

#[test]
fn an_insertion_that_fits_on_both_sides_of_anothers_line_is_shared() {
    let mut file = File::new("f", "top\nend\n");
    file.write("A", "top\nretry()\nend\n");
    file.write("B", "top\nretry()\nwait()\nretry()\nend\n");
    assert_eq!(file.stop("B").first, owners("A"));
}

#[test]
fn a_stale_write_removes_work_and_putting_it_back_returns_it() {
    let mut file = File::new("f", "k\nlimit = 1\ngone\nz\n");
    file.write("A", "k\nlimit = 2\nz\nadded\n");
    assert_eq!(
        file.write("B", "b\nk\nlimit = 1\ngone\nz\n").removed,
        owners("A")
    );
    assert_eq!(file.summary(), "B+1-0");
    file.edit("B", "b\n", "b\nb2\n");
    file.write("user", "b\nb2\nk\nlimit = 2\nz\nadded\n");
    assert_eq!(file.summary(), "A+2-2 B+2-0");
    assert!(!file.weave.has_tombstones());
}

#[test]
fn another_entry_in_the_place_of_ones_own_is_a_removal() {
    let mut file = File::new("f", "pub mod k;\n");
    file.write("A", "pub mod k;\npub mod a;\n");
    assert_eq!(
        file.write("B", "pub mod k;\npub mod b;\n").removed,
        owners("A")
    );
    file.write("C", "pub mod k;\npub mod a;\npub mod b;\n");
    assert_eq!(file.summary(), "A+1-0 B+1-0");
}

#[test]
fn wiping_anothers_replacement_does_not_leave_it_deleting_the_original() {
    let mut file = File::new("f", "k\nlimit = 1\nz\n");
    file.edit("A", "= 1", "= 2");
    assert_eq!(file.write("B", "k\nz\n").removed, owners("A"));
    assert_eq!(file.summary(), "B+0-1");
    file.write("B", "k\nlimit = 2\nz\n");
    assert_eq!(file.summary(), "A+1-1");
}

#[test]
fn a_lost_line_that_recurs_in_new_code_is_the_new_writers() {
    let mut file = File::new("f", "k\nz\n");
    file.edit("A", "k\n", "k\n    return None\n");
    file.write("B", "k\nz\n");
    file.edit("C", "k\n", "k\ndef c():\n    return None\nc()\n");
    assert_eq!(file.summary(), "C+3-0");
}

#[test]
fn sorted_imports_keep_their_owner() {
    let mut file = File::new("f", "import m\nimport n\nimport o\n\nbody\n");
    file.edit("A", "import o\n", "import o\nimport a\n");
    file.edit("B", "import m\n", "import z\nimport m\n");
    let outcome = file.write(
        "C",
        "import a\nimport m\nimport n\nimport o\nimport z\n\nbody\n",
    );
    assert_eq!(
        (outcome, file.summary()),
        (Outcome::default(), "A+1-0 B+1-0".into())
    );
}

#[test]
fn an_ended_sessions_line_passes_to_its_rewriter() {
    let mut file = File::new("f", "limit = 1\nz\n");
    file.write("A", "limit = 2\nz\na\n");
    file.ended = owners("A");
    file.edit("B", "= 2", "= 3");
    assert_eq!(file.summary(), "A+1-0 B+1-1");
    assert_eq!(file.part("B"), "limit = 3\nz\n");
}

#[test]
fn unsure_lines_stop_only_those_with_work_beside_them() {
    let mut file = File::new("f", "k\nz\n");
    file.unsure("A", "k\nz\nmade\n");
    assert_eq!(
        (file.summary(), file.part("A")),
        ("unsure".into(), "k\nz\n".into())
    );
    assert_eq!(file.weave.summary().unsure[0].command, "make");
    assert_eq!(file.part_with("A", OnDoubt::Take), "k\nz\nmade\n");
    file.edit("A", "k\n", "a\nk\n");
    file.edit("B", "k\n", "k\nb\n");
    assert_eq!(file.stop("A").doubt, Doubt::Unsure);
    assert_eq!(file.part_with("A", OnDoubt::Take), "a\nk\nz\nmade\n");
    assert_eq!(file.part_with("A", OnDoubt::Leave), "a\nk\nz\n");
    file.weave.claim(Claimed::Everything, owner("A"));
    assert_eq!(file.summary(), "A+3-0");
}

#[test]
fn a_claim_ends_the_sharing_between_the_two() {
    let mut file = File::new("f", "k\n");
    file.write("A", "k\nlimit = 1\n");
    file.write("B", "k\nlimit = 2\n");
    file.edit("C", "k\n", "c\nk\n");
    file.weave.claim(Claimed::Owners(&owners("B")), owner("A"));
    assert_eq!(file.summary(), "A+1-0 C+1-0");
    assert_eq!(file.part("A"), "k\nlimit = 2\n");
}

#[test]
fn a_lock_file_is_committed_in_the_order_written() {
    let states = [
        "a 1\nm 1\nz 1\n",
        "a 2\nm 1\nz 1\n",
        "a 2\nm 1\nz 2\n",
        "a 3\nm 1\nz 2\n",
    ];
    let mut file = File::new("sub/Cargo.lock", states[0]);
    file.write("A", states[1]);
    file.write("B", states[2]);
    let stop = file.stop("B");
    assert_eq!((stop.first, stop.can_take), (owners("A"), false));
    assert_eq!(file.part("A"), states[1]);
    file.write("A", states[3]);
    file.write("user", states[0]);
    file.write("user", states[3]);
    assert_eq!(file.part_with("A", OnDoubt::Leave), states[1]);
    file.move_head("A", states[1]);
    assert_eq!(file.commit("B"), states[2]);
    assert_eq!(file.commit("A"), states[3]);
}

#[test]
fn each_dependency_is_committed_or_discarded_as_valid_json() {
    let json = |names: &str| {
        let entries = names
            .chars()
            .map(|name| format!("    \"{name}\": \"^1.0\""));
        format!(
            "{{\n  \"dependencies\": {{\n{}\n  }}\n}}\n",
            Vec::from_iter(entries).join(",\n")
        )
    };
    for (after_a, after_b, only_b) in [
        ("ka", "kab", "kb"),
        ("ka", "kba", "kb"),
        ("ak", "akb", "kb"),
    ] {
        let mut file = File::new("package.json", &json("k"));
        file.write("A", &json(after_a));
        file.write("B", &json(after_b));
        for (first, second, part) in [("A", "B", after_a), ("B", "A", only_b)] {
            let mut committing = file.clone();
            assert_eq!(committing.commit(first), json(part));
            assert_eq!(
                committing.weave.summary().shares.len(),
                1,
                "{}",
                committing.summary()
            );
            assert_eq!(committing.commit(second), json(after_b));
            let mut discarding = file.clone();
            assert_eq!(discarding.discard(second), json(part));
            assert_eq!(discarding.commit(first), json(part));
        }
    }
}

#[test]
fn json_that_no_comma_mends_is_a_stop() {
    let mut file = File::new("a.json", "{\n\"k\": 1,\n\"m\": 2,\n\"z\": 3\n}\n");
    file.edit("A", "\"k\": 1,", "\"k\": {");
    file.edit("user", "\"z\": 3", "\"z\": 3 }");
    assert!(file.choose("A", OnDoubt::Stop, true).is_err());
    assert_eq!(file.stop("user").first, owners("A"));
}

#[test]
fn a_list_entry_brings_the_comma_that_another_put_before_it() {
    let mut file = File::new("f.py", "x = [\n    'k'\n]\n");
    file.edit("A", "'k'\n", "'k',\n    'a'\n");
    file.edit("B", "'a'\n", "'a',\n    'b'\n");
    assert_eq!(file.commit("B"), "x = [\n    'k',\n    'b'\n]\n");
    assert_eq!(file.summary(), "A+1-0");
}

#[test]
fn a_line_that_is_put_back_beside_a_new_one_is_not_committed_twice() {
    let mut file = File::new("f.py", "limit = 1\n");
    file.write("A", "limit = 2\n");
    file.write("B", "limit = 1\nstart()\n");
    assert_eq!(file.summary(), "B+1-0");

    let states = [
        "{\n\"a\": 1,\n\"z\": 2\n}\n",
        "{\n\"a\": 1\n}\n",
        "{\n\"a\": 1,\n\"c\": 3\n}\n",
    ];
    let mut file = File::new("f.json", states[0]);
    file.write("A", states[1]);
    file.write("B", states[2]);
    assert_eq!(file.commit("A"), states[1]);
    assert_eq!(file.commit("B"), states[2]);
}

#[test]
fn a_long_file_with_many_edits_keeps_few_runs() {
    let mut disk = Vec::from_iter((0..50_000).map(|line| format!("let line_{line} = {line};\n")));
    let mut file = File::new("f", &disk.concat());
    for edit in 0..20 {
        disk[edit * 7919 % 50_000].insert_str(0, "pub ");
        file.write(["A", "B"][edit % 2], &disk.concat());
    }
    assert_eq!(
        (file.summary(), file.weave.runs.len()),
        ("A+10-10 B+10-10".into(), 60)
    );
}
