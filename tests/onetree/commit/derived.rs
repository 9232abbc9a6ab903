//! A neighbour's run of a generator writes the lines that belong with the caller's work.

use crate::common::World;

const GENERATOR: &str = "#!/bin/sh\nsed -n 's/^def \\(.*\\)():.*/## \\1/p' *.py | sort > API.md\n";

/// A and B have each added a function, and only B has run the generator.
fn world(a_has_committed: bool) -> World {
    let world = World::new(&[("m.py", "def middle(): pass\n"), ("API.md", "## middle\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.script("../generate", GENERATOR);
    a.write("a.py", "def alpha(): pass\n");
    if a_has_committed {
        a.commit("A").ok();
    }
    b.write("b.py", "def omega(): pass\n");
    b.run("../generate").ok();
    world
}

#[test]
fn lines_with_a_name_that_the_caller_defines_are_asked_about() {
    for a_has_committed in [false, true] {
        let world = world(a_has_committed);
        let (a, b) = (world.session("A"), world.session("B"));
        let stop = a.commit("A").code(1).says("1 + ## alpha");
        assert!(!stop.stderr.contains("omega"));
        a.run("onetree commit -m A --take API.md").ok();
        assert_eq!(world.committed("API.md"), "## alpha\n## middle\n");
        b.run("onetree commit -m B --take API.md").ok();
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn they_stay_the_neighbours_to_take_if_the_caller_leaves_them() {
    let world = world(false);
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("onetree commit -m A --leave API.md").ok();
    a.write("a.py", "def alpha(): return\n");
    a.commit("again").ok();
    b.commit("B").code(1).says("## alpha").says("## omega");
}

#[test]
fn a_range_with_nothing_to_take_is_an_error() {
    let world = world(false);
    let a = world.session("A");
    a.run("onetree commit -m A --take API.md:1").ok();
    a.write("c.py", "c = 1\n");
    a.run("onetree commit -m C --take API.md:3")
        .code(1)
        .says("a range of API.md holds no line");
    assert_eq!(world.committed("API.md"), "## alpha\n## middle\n");
}

#[test]
fn leaving_them_answers_nothing_about_the_callers_own_run() {
    let world = world(false);
    let a = world.session("A");
    a.run("onetree commit -m A --leave API.md").ok();
    a.write("c.py", "def gamma(): pass\n");
    a.run("../generate").ok();
    a.commit("C").code(1).says("## gamma");
}

#[test]
fn a_neighbours_output_stays_guarded() {
    let world = world(false);
    let (a, before) = (world.session("A"), world.read("API.md"));
    a.commit("A").code(1).says("has the new name `alpha`");
    a.run("git checkout API.md").code(125);
    a.run("git checkout API.md").code(125);
    a.run("onetree discard --take . .").ok();
    assert_eq!(world.read("API.md"), before);
    assert!(!world.exists("a.py"));
    world.session("B").run("git checkout API.md").ok();
}

#[test]
fn a_view_is_asked_about_them_too() {
    let world = world(false);
    let alone = ["run", "--alone", "--take", "API.md", "--", "cat", "API.md"];
    let seen = world.session("A").onetree(&alone).ok();
    assert_eq!(seen.stdout, "## alpha\n## middle\n");
}

#[test]
fn a_neighbours_new_file_is_not_the_callers_for_a_word_in_it() {
    let world = World::new(&[("m.py", "m = 1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.script("../init", "#!/bin/sh\necho 'branches: [main]' > ci.yml\n");
    a.write("a.py", "def main(): pass\n");
    b.run("../init").ok();
    a.commit("A").ok();
}

#[test]
fn a_range_that_was_taken_before_a_hook_failed_is_no_error_once_it_has_moved() {
    let world = world(false);
    let (a, b) = (world.session("A"), world.session("B"));
    world.script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ntest -e ~/tried || ! touch ~/tried\n",
    );
    let command = "onetree commit -m A --take API.md:1";
    a.run(command).code(1);
    b.edit("API.md", "## omega\n", "## omega\n\nThe end.\n");
    b.run("onetree commit -m B --take API.md:3").ok();
    a.run(command).ok();
    assert!(world.committed("API.md").starts_with("## alpha"));
}
