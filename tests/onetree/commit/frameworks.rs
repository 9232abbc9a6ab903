//! The pre-commit framework, and husky with lint-staged. Both shelve all unstaged edits while they
//! run, so another session keeps writing throughout and checks that its work is always there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::{assert_sound, subjects};
use crate::common::{World, tools};

/// Fails on the word `broken`, and rewrites `ugly`. It takes a moment, as linters do.
const LINT: &str = r#"#!/bin/sh
sleep 0.2
for file; do
    if grep -q broken "$file"; then echo "lint: $file is broken"; exit 1; fi
    if grep -q ugly "$file"; then sed 's/ugly/pretty/' "$file" >"$file.new"; mv "$file.new" "$file"; fi
done
"#;

const START: [(&str, &str); 3] = [
    ("same.txt", "top\nmiddle\n"),
    ("other.txt", ""),
    ("lint", LINT),
];

/// `fix_fails`: whether a hook that reformats also fails, so that the commit takes a second try.
fn commit_while_another_writes(world: &World, fix_fails: bool) {
    let (a, b) = (world.session("A"), world.session("B"));
    let (done, writing) = (AtomicBool::new(false), std::sync::Mutex::new(()));
    let of_b = |path: &str| -> String {
        world
            .read(path)
            .lines()
            .filter(|line| line.contains(" of B"))
            .map(|line| format!("{line}\n"))
            .collect()
    };
    // B's own lines would fail the linter, or be rewritten, if it ever saw them.
    let keep_writing = || {
        let mut written = String::new();
        for number in (0..).take_while(|_| !done.load(Ordering::SeqCst)) {
            let line = format!("broken and ugly line {number} of B");
            let _turn = writing.lock().unwrap();
            for path in ["same.txt", "other.txt", "untracked.txt"] {
                assert!(
                    number == 0 || of_b(path) == written,
                    "{path} lost or hid a line"
                );
                b.run(&format!("echo '{line}' >>{path}")).ok();
            }
            written += &format!("{line}\n");
            drop(_turn);
            thread::sleep(std::time::Duration::from_millis(10));
        }
        written
    };
    let edit = |old: &str, new: &str| {
        let _turn = writing.lock().unwrap();
        a.write("same.txt", world.read("same.txt").replacen(old, new, 1));
    };
    let commits = || {
        crate::common::wait_until("B has written", || world.exists("untracked.txt"));
        edit("top\n", "top\nfine\n");
        a.commit("passes").ok();
        edit("fine\n", "fine\nbroken by A\n");
        a.commit("fails").code(1).says("lint: ");
        edit("broken by A\n", "ugly by A\n");
        if fix_fails {
            a.commit("is reformatted").code(1);
        }
        a.commit("is reformatted").ok();
    };
    let written = thread::scope(|scope| {
        let writer = scope.spawn(keep_writing);
        let committed = scope.spawn(commits).join();
        done.store(true, Ordering::SeqCst);
        committed.unwrap();
        writer.join().unwrap()
    });
    eprintln!(
        "B wrote {} lines to each of three files",
        written.lines().count()
    );
    let mine = "top\nfine\npretty by A\nmiddle\n";
    assert_eq!(subjects(world)[..2], ["is reformatted", "passes"]);
    assert_eq!(world.committed("same.txt"), mine);
    assert_eq!(world.read("same.txt"), format!("{mine}{written}"));
    assert_eq!(
        [world.read("other.txt"), world.read("untracked.txt")],
        [&*written; 2]
    );
    assert!(!world.git(&["log", "--all", "-p"]).contains(" of B"));
    assert_eq!(
        world.owners(),
        ["other.txt: B", "same.txt: B", "untracked.txt: B"]
    );
    assert_sound(world);
}

#[test]
#[ignore = "needs pre-commit; .ci/run runs it"]
fn the_pre_commit_framework() {
    let config = "repos:\n- repo: local\n  hooks:\n  - {id: lint, name: lint, entry: sh lint, language: system, files: txt$}\n";
    let world = World::new(&[&START[..], &[(".pre-commit-config.yaml", config)]].concat());
    world
        .sh("pre-commit install -t pre-commit -t post-commit")
        .ok();
    commit_while_another_writes(&world, true);
}

#[test]
#[ignore = "needs Node, husky and lint-staged; .ci/run runs it"]
fn husky_and_lint_staged() {
    let files = [
        ("package.json", r#"{"lint-staged": {"*.txt": "sh lint"}}"#),
        (".husky/pre-commit", "lint-staged\n"),
        (".gitignore", "node_modules\n"),
    ];
    let world = World::new(&[START, files].concat());
    let packages = tools().join("commit/node/node_modules");
    world
        .sh(&format!(
            "cp -R {} . && node_modules/.bin/husky",
            packages.display()
        ))
        .ok();
    commit_while_another_writes(&world, false);
}
