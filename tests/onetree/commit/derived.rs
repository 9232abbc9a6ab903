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
