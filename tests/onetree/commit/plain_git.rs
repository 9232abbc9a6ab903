//! A plain `git commit` that harms nobody is still asked about what it would leave out.

use super::{answer, last_files, subjects};
use crate::common::World;

/// `app.py` has A's import of a function that `author` adds to `tax.py`.
fn with_need(author: &str) -> World {
    let world = World::new(&[("app.py", "x = 1\n"), ("tax.py", "y = 1\n")]);
    let text = "y = 1\n\ndef vat():\n    pass\n";
    match author {
        "user" => world.save("tax.py", text),
        _ => drop(world.session(author).write("tax.py", text)),
    }
    world
        .session("A")
        .write("app.py", "from tax import vat\nx = 1\n");
    world
}

/// One that has written, and has nothing left that a commit could sweep up.
fn add_neighbour(world: &World) {
    world.session("B").write("theirs", "B\n");
    world.session("B").commit("theirs").ok();
}

/// A has changed `a`, and `made` appeared while its command ran.
fn with_stray_file() -> World {
    let world = World::new(&[("a", "1\n"), ("b", "1\n")]);
    world.script("../gen", "#!/bin/sh\necho 1 > made\n");
    world.session("A").write("a", "A\n");
    world.session("A").shell("../gen");
    world
}

#[test]
fn a_need_of_anothers_work_is_asked_about_however_the_file_is_staged() {
    for author in ["B", "user"] {
        for (first, command) in [
            ("true", "git add app.py && git commit -m x"),
            ("true", "git commit -m x app.py"),
            ("true", "git add 'a*.py'; git commit -m x"),
            ("true", "git reset -q && git add app.py && git commit -m x"),
            ("git add app.py", "git commit -m x"),
        ] {
            let world = with_need(author);
            let a = world.session("A");
            a.run(first).ok();
            let refusal = a.run(command).code(125).says("needs `vat` in tax.py");
            assert_eq!(subjects(&world), ["start"]);
            answer(&a, &refusal.stderr, "--leave").ok();
            assert_eq!(last_files(&world), ["app.py"]);
        }
    }
}

#[test]
fn the_same_command_runs_the_second_time() {
    let world = with_need("B");
    let a = world.session("A");
    a.run("git commit -m x app.py").code(125);
    a.run("git commit -m x app.py").ok();
    assert_eq!(last_files(&world), ["app.py"]);
}

#[test]
fn a_commit_that_has_what_it_needs_runs() {
    let world = with_need("user");
    let both = "git add app.py tax.py && git commit -m x";
    world.session("A").run(both).ok();
    assert_eq!(last_files(&world), ["app.py", "tax.py"]);
}

#[test]
fn the_callers_own_file_that_was_not_named_is_asked_about_only_beside_a_neighbour() {
    for (has_neighbour, code) in [(true, 125), (false, 0)] {
        let world = with_need("A");
        if has_neighbour {
            world.session("B").write("b", "B\n");
        }
        world.session("A").run("git commit -m x app.py").code(code);
    }
}

#[test]
fn an_unsure_file_that_git_would_not_pick_up_is_asked_about_only_beside_a_neighbour() {
    for (has_neighbour, command, files) in [
        (true, "git commit -am x", None),
        (true, "git add -u && git commit -m x", None),
        (true, "git add a && git commit -m x", Some(&["a"][..])),
        (true, "git add -A && git commit -m x", Some(&["a", "made"])),
        (false, "git commit -am x", Some(&["a"])),
    ] {
        let world = World::new(&[("a", "1\n")]);
        world.script("../gen", "#!/bin/sh\necho 1 > made\n");
        let a = world.session("A");
        if has_neighbour {
            add_neighbour(&world);
        }
        a.write("a", "A\n");
        a.shell("../gen");
        let result = a.run(command);
        match files {
            Some(_) => result.ok(),
            None => answer(&a, &result.code(125).stderr, "--take").ok(),
        };
        assert_eq!(last_files(&world), files.unwrap_or(&["a", "made"]));
    }
}

#[test]
fn wiped_work_is_asked_about() {
    let world = World::new(&[("a", "1\n"), ("b", "1\n")]);
    let a = world.session("A");
    add_neighbour(&world);
    a.write("a", "A\n");
    a.write("b", "A\n");
    world.git(&["checkout", "b"]);
    let refusal = a.run("git commit -am x").code(125);
    answer(&a, &refusal.stderr, "restore").ok();
    assert_eq!(last_files(&world), ["a", "b"]);
}

#[test]
fn the_refusal_says_that_earlier_writes_did_not_run() {
    let world = with_stray_file();
    add_neighbour(&world);
    let (a, note) = (world.session("A"), "did not run either");
    a.run("echo 2 >> b && git commit -am x")
        .code(125)
        .says(note);
    a.run("git add -u && git commit -m x")
        .code(125)
        .never_says(note);
}

#[test]
fn kin_and_a_neighbour_that_never_wrote_are_no_company() {
    let world = with_stray_file();
    let (a, helper) = (world.session("A"), world.session("A").sub_agent("helper"));
    world.session("B").run("true").ok();
    helper.write("notes", "1\n");
    a.run("git commit -am x").ok();
    helper.write("b", "2\n");
    world.script("../gen", "#!/bin/sh\necho 1 > more\n");
    helper.shell("../gen");
    helper.run("git commit -am y").ok();
}

#[test]
fn running_the_command_again_is_remembered() {
    let world = with_stray_file();
    add_neighbour(&world);
    let a = world.session("A");
    a.write("b", "A\n");
    world.git(&["checkout", "b"]);
    a.run("git commit -am x").code(125).says("b, made");
    a.run("git commit -am x").ok();
    a.write("a", "again\n");
    a.run("git commit -am y").ok();
    a.write("b", "A again\n");
    a.write("a", "once more\n");
    world.git(&["checkout", "b"]);
    a.run("git commit -am z").code(125).never_says("made");
}

#[test]
fn nothing_is_asked_about_a_file_that_the_call_takes_out() {
    for unstage in [
        "restore --staged app.py",
        "reset -q HEAD app.py",
        "reset -q && git add other",
    ] {
        let world = with_need("B");
        let a = world.session("A");
        a.write("other", "A\n");
        a.run("git add app.py other").ok();
        a.run(&format!("git {unstage} && git commit -m x")).ok();
        assert_eq!(last_files(&world), ["other"]);
    }
    let world = with_stray_file();
    add_neighbour(&world);
    world.session("A").run("rm made && git commit -am x").ok();
}

#[test]
fn the_callers_new_file_that_git_would_not_pick_up_is_asked_about_if_it_is_needed() {
    for command in [
        "git commit -am x",
        "git add -u && git commit -m x",
        "git add -u p && git commit -m x",
        "git commit -m x p",
    ] {
        let world = World::new(&[("p/app.ts", "export const a = 1;\n")]);
        add_neighbour(&world);
        let a = world.session("A");
        a.write("p/util.ts", "export function helperFn() {}\n");
        a.write("p/app.ts", "export const a = 2;\n");
        a.run(command).ok();
        a.write(
            "p/app.ts",
            "import { helperFn } from './util';\nhelperFn();\n",
        );
        let refusal = a.run(command).code(125).says("p/util.ts");
        answer(&a, &refusal.stderr, "commit").ok();
        assert_eq!(last_files(&world), ["p/app.ts", "p/util.ts"]);
    }
}

#[test]
fn a_new_branch_takes_nothing_out() {
    let world = with_need("user");
    let command = "git add app.py && git checkout -qb new && git commit -m x";
    world
        .session("A")
        .run(command)
        .code(125)
        .says("needs `vat`");
}
