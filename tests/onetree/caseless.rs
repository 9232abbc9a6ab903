//! A disk that ignores case and Unicode form, as a Mac's does. `.ci/run test_ignoring_case` makes one.

use crate::common::World;

const COMPOSED: &str = "caf\u{e9}.txt";
const DECOMPOSED: &str = "cafe\u{301}.txt";
const RENAME_FILE: &str = "git mv src/art.ts src/Art.ts";
const RENAME_FOLDER: &str = "git mv src tmp && git mv tmp Src";

/// Each rename, and the files below the folder afterwards.
const RENAMES: [(&str, &str); 2] = [
    (RENAME_FILE, "src/Art.ts src/b.ts"),
    (RENAME_FOLDER, "Src/art.ts Src/b.ts"),
];
const ORIGINAL: &str = "src/art.ts src/b.ts";

/// `None` where the temporary folder's disk minds case.
fn world() -> Option<World> {
    let world = World::new(&[
        ("src/art.ts", "one\ntwo\nthree\nfour\nfive\n"),
        ("src/b.ts", "b\n"),
        (COMPOSED, "tea\n"),
        (".gitignore", "*.log\n"),
    ]);
    world.git(&["config", "core.precomposeUnicode", "true"]);
    if !world.exists("SRC") {
        assert!(std::env::var_os("ONETREE_TEST_IGNORES_CASE").is_none());
        eprintln!("skipped: it needs TMPDIR on a disk that ignores case");
        return None;
    }
    Some(world)
}

/// The source files in HEAD, in the index and on disk.
fn names(world: &World) -> [String; 3] {
    [
        "git ls-tree -r --name-only HEAD",
        "git ls-files",
        "find * -type f",
    ]
    .map(|list| {
        let listed = world.sh(&format!("{list} | grep '[.]ts$' | LC_ALL=C sort | xargs"));
        listed.ok().stdout.trim().to_owned()
    })
}

#[track_caller]
fn assert_clean(world: &World, files: &str) {
    assert_eq!(names(world), [files; 3]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.owners(), [""; 0]);
}

#[test]
fn every_way_of_writing_reaches_the_tracked_file() {
    let Some(world) = world() else { return };
    let a = world.session("A");
    a.edit("SRC/Art.ts", "one", "1");
    a.write("Src/B.TS", "B\n");
    a.edit(&DECOMPOSED.to_uppercase(), "tea", "coffee");
    // Not alone, so only naming the file makes the change its own.
    let b = world.session("B");
    b.hook("before", serde_json::json!({"command": "make"}));
    a.at("SRC")
        .run("echo six >> ART.ts; cp b.ts ../sRc/c.ts")
        .ok();
    assert_eq!(
        world.owners(),
        [
            &format!("{COMPOSED}: A"),
            "src/art.ts: A",
            "src/b.ts: A",
            "src/c.ts: A"
        ]
    );
    a.onetree(&["commit", "-m", "x", "SRC/ART.TS", DECOMPOSED])
        .ok();
    assert_eq!(world.owners(), ["src/b.ts: A", "src/c.ts: A"]);
    a.commit("y").ok();
    assert_clean(&world, "src/art.ts src/b.ts src/c.ts");
    assert_eq!(world.committed(COMPOSED), "coffee\n");
}

#[test]
fn a_new_file_has_the_spelling_that_it_was_made_with() {
    let Some(world) = world() else { return };
    world.session("A").write("SRC/New/Thing.ts", "1\n");
    world.session("B").write("src/new/thing.ts", "1\n2\n");
    world.session("A").write("the\u{301}.txt", "1\n");
    assert_eq!(
        world.owners(),
        ["src/New/Thing.ts: A B (shared)", "th\u{e9}.txt: A"]
    );
}

#[test]
fn a_rename_commits_one_name() {
    for (rename, renamed) in RENAMES {
        for operands in [&[][..], &["src"], &["SRC/ART.TS", "src/b.ts"]] {
            let Some(world) = world() else { return };
            let a = world.session("A");
            a.run(rename).ok();
            a.onetree(&[&["commit", "-m", "x"], operands].concat()).ok();
            assert_clean(&world, renamed);
        }
    }
}

#[test]
fn a_rename_is_uncommitted() {
    for (rename, renamed) in RENAMES {
        for (next, files) in [
            (["commit", "-mx"], renamed),
            (["discard", "--all"], ORIGINAL),
        ] {
            let Some(world) = world() else { return };
            let a = world.session("A");
            a.run(rename).ok();
            a.commit("x").ok();
            a.onetree(&["uncommit"]).ok();
            assert_eq!(names(&world), [ORIGINAL, renamed, renamed]);
            a.onetree(&next).ok();
            assert_clean(&world, files);
        }
    }
}

#[test]
fn a_rename_is_discarded_and_restored() {
    for (rename, renamed) in RENAMES {
        for operand in ["--all", "src", "SRC"] {
            let Some(world) = world() else { return };
            let a = world.session("A");
            world.save("src/build.log", "");
            a.run(rename).ok();
            a.edit("src/art.ts", "one", "1");
            a.onetree(&["discard", operand]).ok();
            assert_clean(&world, ORIGINAL);
            a.onetree(&["restore", "src"]).ok();
            assert_eq!(names(&world), [ORIGINAL, renamed, renamed]);
            a.commit("x").ok();
            assert_clean(&world, renamed);
            assert!(world.read("src/art.ts").starts_with("1\n"));
        }
    }
}

#[test]
fn either_name_stands_for_both_ends_of_a_rename() {
    for name in ["src/art.ts", "src/Art.ts"] {
        let Some(world) = world() else { return };
        let a = world.session("A");
        a.run(RENAME_FILE).ok();
        a.onetree(&["discard", name]).ok();
        assert_clean(&world, ORIGINAL);
        a.onetree(&["restore", name]).ok();
        a.commit("x").ok();
        assert_clean(&world, RENAMES[0].1);
    }
}

#[test]
fn a_rename_that_git_wiped_is_restored() {
    let Some(world) = world() else { return };
    let a = world.session("A");
    a.run(RENAME_FILE).ok();
    a.edit("src/Art.ts", "one", "1");
    world.git(&["reset", "-q", "--hard"]);
    a.onetree(&["restore"]).ok();
    a.commit("x").ok();
    assert_clean(&world, RENAMES[0].1);
    assert!(world.committed("src/Art.ts").starts_with("1\n"));
}

#[test]
fn lines_keep_their_owner_through_a_rename() {
    let Some(world) = world() else { return };
    let (a, b) = (world.session("A"), world.session("B"));
    b.edit("src/art.ts", "five", "5");
    a.onetree(&["run", "--force", "-c", RENAME_FILE]).ok();
    assert_eq!(world.owners()[0], "src/Art.ts: A B (shared)");
    a.commit("rename").ok();
    assert_eq!(names(&world), [RENAMES[0].1; 3]);
    assert!(world.committed("src/Art.ts").ends_with("five\n"));
    assert_eq!(world.owners(), ["src/Art.ts: B"]);
}

#[test]
fn no_commit_adds_a_second_spelling() {
    let Some(world) = world() else { return };
    let a = world.session("A");
    world.git(&["rm", "-q", "src/art.ts"]);
    a.write("src/Art.ts", "anew\n");
    a.commit("x")
        .code(1)
        .says("in HEAD, it is spelt src/art.ts");
    assert_eq!(names(&world)[0], ORIGINAL);
}

#[test]
fn a_rename_that_git_was_not_told_of_is_none() {
    for setting in ["true", "false"] {
        let Some(world) = world() else { return };
        world.git(&["config", "core.ignoreCase", setting]);
        let a = world.session("A");
        a.run("mv src/art.ts src/x && mv src/x src/Art.ts; mv src x && mv x SRC")
            .ok();
        assert_eq!(world.owners(), [""; 0]);
        a.edit("SRC/Art.ts", "one", "1");
        assert_eq!(world.owners(), ["src/art.ts: A"]);
        a.onetree(&["discard", "--all"]).ok();
        assert_eq!(world.read("src/art.ts"), world.committed("src/art.ts"));
    }
}

#[test]
fn restore_overwrites_no_file_of_another_spelling() {
    let Some(world) = world() else { return };
    let a = world.session("A");
    a.write("notes", "by A\n");
    a.onetree(&["discard", "--all"]).ok();
    world.save("NOTES", "by the user\n");
    a.onetree(&["restore", "notes"]).code(1).says("NOTES");
    assert_eq!(world.read("NOTES"), "by the user\n");
}

#[test]
fn a_rename_is_pulled() {
    for (rename, renamed) in RENAMES {
        let Some(world) = world() else { return };
        let teammate = format!(
            "set -e; git clone -q . ../up; git remote add origin ../up; git fetch -q
            git branch -qu origin/main; cd ../up; {rename}; echo six >> src/art.ts; git commit -qam theirs"
        );
        world.sh(&teammate).ok();
        let a = world.session("A");
        a.write("local", "1\n");
        a.commit("ours").ok();
        a.onetree(&["pull"]).ok();
        assert_clean(&world, renamed);
        assert!(world.read("src/art.ts").ends_with("six\n"));
    }
}

#[test]
fn a_view_and_its_hooks_see_the_new_name() {
    for (rename, renamed) in RENAMES {
        let Some(world) = world() else { return };
        let a = world.session("A");
        world.session("B").write("other", "b\n");
        let list = "find * -name '*.ts' | LC_ALL=C sort | xargs";
        let in_view = || a.onetree(&["run", "--alone", "-c", list]).ok().stdout;
        assert_eq!(in_view().trim(), ORIGINAL);
        a.run(rename).ok();
        a.write("src/z.ts", "z\n");
        let all = format!("{renamed} {}/z.ts", &renamed[..3]);
        assert_eq!(in_view().trim(), all);
        let hook = format!("#!/bin/sh\ntest \"$({list})\" = '{all}'\n");
        world.script(".git/hooks/pre-commit", &hook);
        a.commit("x").ok();
        assert_eq!(names(&world), [&*all; 3]);
        assert_eq!(in_view().trim(), all);
    }
}

#[test]
fn one_folder_that_the_index_spells_in_two_ways() {
    let Some(world) = world() else { return };
    let add = "echo c > src/c.ts; git update-index --add --cacheinfo 100644,$(git hash-object -w src/c.ts),Src/c.ts
        git commit -qm c";
    world.sh(add).ok();
    assert_eq!(world.owners(), [""; 0]);
    let a = world.session("A");
    a.write("src/c.ts", "C\n");
    a.write("Src/b.ts", "B\n");
    a.run("echo d > src/d.ts").ok();
    assert_eq!(
        world.owners(),
        ["Src/c.ts: A", "Src/d.ts: A", "src/b.ts: A"]
    );
}

#[test]
fn the_guard_knows_every_spelling() {
    let Some(world) = world() else { return };
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("src/art.ts", "by B\n");
    b.write("src/new.ts", "by B\n");
    b.write(COMPOSED, "by B\n");
    let decomposed = format!("rm {DECOMPOSED}");
    for command in [
        "rm SRC/Art.ts",
        "rm -r SRC",
        "rm SRC/*.ts",
        "cd SRC && rm NEW.ts",
        "git mv -f src/b.ts src/ART.ts",
        "echo x > SRC/NEW.TS",
        &decomposed,
    ] {
        a.run(command).code(125);
    }
    a.run("git mv -f src/art.ts src/Art.ts && rm SRC/B.ts").ok();
}
