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

#[test]
fn a_need_of_anothers_work_is_asked_about_however_the_file_is_staged() {
    for author in ["B", "user"] {
        for (first, command) in [
            ("true", "git add app.py && git commit -m x"),
            ("true", "git commit -m x app.py"),
            ("true", "git add 'a*.py'; git commit -m x"),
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
            world.session("B").run("true").ok();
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
    world.session("B").run("true").ok();
    a.write("a", "A\n");
    a.write("b", "A\n");
    world.git(&["checkout", "b"]);
    let refusal = a.run("git commit -am x").code(125);
    answer(&a, &refusal.stderr, "restore").ok();
    assert_eq!(last_files(&world), ["a", "b"]);
}
