//! Two sessions and the user in one file: `status`, `diff`, `commit` and `discard`.

use crate::common::{Out, Run, World};

/// The command that a stop suggests after `lead`, run as that session.
fn follow_hint(world: &World, id: &str, stop: &Out, lead: &str) -> Out {
    let (_, rest) = stop
        .stderr
        .split_once(lead)
        .unwrap_or_else(|| panic!("no {lead:?} in {stop:#?}"));
    let command = rest.lines().next().unwrap();
    world
        .session(id)
        .command("bash")
        .args(["-c", command])
        .out()
}

#[test]
fn neighbouring_lines_split_and_the_users_stay_out() {
    let world = World::new(&[("f", "one = 1\ntwo = 2\nthree = 3\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f", "one = 1", "one = 10");
    world.save("f", world.read("f").replace("three", "a note\nthree"));
    b.edit("f", "two = 2", "two = 20");
    assert_eq!(world.owners(), ["f: A B user"]);
    b.onetree(&["diff"])
        .ok()
        .says("-two = 2\n+two = 20\n")
        .never_says("= 10")
        .never_says("note");

    let disk = world.read("f");
    b.commit("two").ok();
    assert_eq!(world.committed("f"), "one = 1\ntwo = 20\nthree = 3\n");
    a.commit("one").ok();
    assert_eq!(world.committed("f"), "one = 10\ntwo = 20\nthree = 3\n");
    assert_eq!(
        (world.read("f"), world.owners()),
        (disk, vec!["f: user".to_owned()])
    );
}

#[test]
fn appended_lines_split_whatever_the_line_ends() {
    for (head, a_adds, b_adds, b_commits) in [
        ("j\nk\n", "a\n", "b\n", "j\nk\nb\n"),
        ("j\r\nk\r\n", "a\r\n", "b\r\n", "j\r\nk\r\nb\r\n"),
        ("j\nk", "\na", "\nb", "j\nk\nb"),
        (
            "\u{feff}j\r\nk",
            "\r\na\r\n",
            "b\r\n",
            "\u{feff}j\r\nk\r\nb\r\n",
        ),
    ] {
        let world = World::new(&[("f", head)]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write("f", format!("{head}{a_adds}"));
        b.write("f", format!("{head}{a_adds}{b_adds}"));
        b.commit("b").ok();
        assert_eq!(world.committed("f"), b_commits);
        assert_eq!(world.owners(), ["f: A"]);
        a.commit("a").ok();
        assert_eq!(world.committed("f"), world.read("f"));
    }
}

#[test]
fn filtered_files_split_in_the_form_that_git_stores() {
    let world = World::new(&[(".gitattributes", "dos text eol=crlf\nloud filter=loud\n")]);
    world.git(&["config", "filter.loud.clean", "tr A-Z a-z"]);
    world.git(&["config", "filter.loud.smudge", "tr a-z A-Z"]);
    let files = [
        ("dos", ["k\r\n", "a\r\n", "b\r\n", "c\r\n"]),
        ("loud", ["K\n", "A\n", "B\n", "C\n"]),
    ];
    for (path, lines) in files {
        world.save(path, lines[0]);
        world.git(&["add", path]);
    }
    world.git(&["commit", "-qm", "filtered"]);
    for (count, id) in (2..).zip(["A", "B", "C"]) {
        for (path, lines) in files {
            world.session(id).write(path, lines[..count].concat());
        }
    }
    world.session("B").commit("b").ok();
    world.session("A").onetree(&["discard", "--all"]).ok();
    for (path, [k, _, b, c]) in files {
        assert_eq!(world.committed(path), "k\nb\n");
        assert_eq!(world.read(path), [k, b, c].concat());
    }
    assert_eq!(world.owners(), ["dos: C", "loud: C"]);
}

#[test]
fn a_rewritten_line_stops_its_rewriter_and_both_ways_on_work() {
    for (way, committed) in [
        ("without it:\n", "limit = 1\nk\nb\n"),
        ("include it:\n", "limit = 3\nk\nb\n"),
    ] {
        let world = World::new(&[("f", "limit = 1\nk\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.edit("f", "= 1", "= 2");
        b.edit("f", "= 2\nk\n", "= 3\nk\nb\n");
        assert_eq!(world.owners(), ["f: A B (shared)"]);
        let stop = b
            .commit("b")
            .code(1)
            .says("+ limit = 3")
            .says("«A» has committed first");
        assert_eq!(world.git(&["status", "--porcelain"]), " M f\n");
        follow_hint(&world, "B", &stop, way).ok();
        assert_eq!(world.committed("f"), committed);
    }
}

#[test]
fn no_fragment_of_anothers_new_file_is_committed() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("new.rs", "fn a() {\n    one();\n}\n");
    b.edit("new.rs", "}\n", "}\nfn b() {\n    two();\n}\n");
    b.commit("b")
        .code(1)
        .says("«A» must commit first")
        .never_says("--take");
    b.onetree(&["commit", "-m", "b", "--take", "new.rs"])
        .code(1)
        .says("«A»");
    a.commit("a").ok();
    assert_eq!(world.committed("new.rs"), "fn a() {\n    one();\n}\n");
    b.commit("b").ok();
    assert_eq!(world.committed("new.rs"), world.read("new.rs"));
}

#[test]
fn two_new_dependencies_give_valid_json_and_whole_lock_files() {
    let manifest = |names: &str| {
        let entries = names
            .chars()
            .map(|name| format!("    \"{name}\": \"^1.0.0\""));
        format!(
            "{{\n  \"dependencies\": {{\n{}\n  }}\n}}\n",
            Vec::from_iter(entries).join(",\n")
        )
    };
    let lock = |names: &str| {
        String::from_iter(
            names
                .chars()
                .map(|name| format!("{name}@1:\n  version 1\n\n")),
        )
    };
    let world = World::new(&[("package.json", &manifest("k")), ("yarn.lock", &lock("k"))]);
    let (a, b) = (world.session("A"), world.session("B"));
    for (session, names) in [(&a, "km"), (&b, "kmz")] {
        session.write("package.json", manifest(names));
        session.write("yarn.lock", lock(names));
    }
    b.commit("z")
        .code(1)
        .says("yarn.lock")
        .says("dependencies of «A»");
    b.onetree(&["commit", "-m", "z", "package.json"])
        .code(1)
        .says("yarn.lock: was not named");
    b.onetree(&["commit", "-m", "z", "--leave", "yarn.lock"])
        .ok();
    assert_eq!(world.committed("package.json"), manifest("kz"));
    a.commit("m").ok();
    assert_eq!(
        (
            world.committed("package.json"),
            world.committed("yarn.lock")
        ),
        (manifest("kmz"), lock("km"))
    );
    b.commit("lock").ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn repeated_lines_that_could_be_eithers_are_shared() {
    let world = World::new(&[("f", "retry()\nend\n")]);
    world
        .session("A")
        .edit("f", "retry()\n", "retry()\nretry()\nlog()\n");
    world.session("B").edit("f", "retry()\n", "");
    assert_eq!(world.owners(), ["f: A B (shared)"]);
    world.session("B").commit("b").code(1);
}

#[test]
fn discard_undoes_a_botched_sed_and_leaves_the_users_edits() {
    let world = World::new(&[("f", "old_name(1)\nk\n"), ("g", "old_name(2)\n")]);
    let users = "old_name(1)\nk\nlet mine = old_name(3) + more\n";
    world.save("f", users);
    let a = world.session("A");
    a.run("sed -i.bak s/old_name/nme/ f g; rm f.bak g.bak; echo new > h")
        .ok();
    a.onetree(&["discard", "--all"])
        .ok()
        .says("onetree restore");
    assert_eq!(
        (world.read("f"), world.read("g")),
        (users.into(), "old_name(2)\n".into())
    );
    assert_eq!(world.owners(), ["f: user"]);
}

#[test]
fn discard_stops_at_lines_that_another_built_on() {
    let world = World::new(&[("f", "k\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("f", "apart\nk\nfn a() {\n}\n");
    b.edit("f", "{\n", "{\n    b();\n");
    let stop = a.onetree(&["discard", "f"]).code(1).says("b();");
    follow_hint(&world, "A", &stop, "without it:\n").ok();
    assert_eq!(world.read("f"), "k\nfn a() {\n    b();\n}\n");
}

#[test]
fn a_rename_is_committed_apart_from_the_lines_that_it_carries() {
    let world = World::new(&[("old", "j\nk\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("old", "k\n", "k\na\n");
    b.onetree(&["run", "--force", "-c", "mv old new"])
        .ok()
        .never_says("restore");
    b.commit("rename").ok();
    assert_eq!(world.committed("new"), "j\nk\n");
    assert_eq!(world.owners(), ["new: A"]);
}
