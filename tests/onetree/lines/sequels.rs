//! What follows when one session has written on top of another: wipes, stashes, cuts and retries.

use crate::common::World;

const FILE: &str = "m.py";
const START: &str = "import os\n\n\ndef load():\n    read()\n    return 1\n\n\ndef save():\n    return 2\n\n\ndef drop():\n    pass\n";
const FRESH: &str = "def fresh(x):\n    return compute(x)\n\n\n";

fn world() -> World {
    World::new(&[(FILE, START)])
}

impl World {
    fn put_above(&self, id: &str, line: &str, text: &str) {
        self.session(id).edit(FILE, line, &[text, line].concat());
    }

    fn wipe(&self) {
        let command = ["run", "--force", "--", "git", "checkout", "--", FILE];
        self.session("W").onetree(&command).ok();
    }

    fn commit_by(&self, id: &str) -> String {
        self.session(id).onetree(&["commit", "-m", id]).ok();
        self.committed(FILE)
    }
}

#[test]
fn owners_restore_one_by_one_in_either_order() {
    for (old, new) in [
        ("lock(100)", "lock(10)"),
        ("lock(100)\n    unlock()", "other()"),
        ("    unlock", "    mutate()\n    unlock"),
        ("    return 1", "    mutate()\n    return 1"),
    ] {
        for order in [["A", "B"], ["B", "A"]] {
            let world = world();
            world.put_above("A", "    return 1", "    lock(100)\n    unlock()\n");
            world.session("B").edit(FILE, old, new);
            let whole = world.read(FILE);
            let owners = world.owners();
            world.wipe();
            for id in order {
                world.session(id).onetree(&["restore"]);
            }
            assert_eq!(world.read(FILE), whole, "{order:?}");
            assert_eq!(world.owners(), owners, "{order:?}, {new}");
        }
    }
}

#[test]
fn a_rewritten_line_is_no_loss_after_a_stash_and_a_commit() {
    let world = world();
    world.put_above("A", "    return 1", "    charge(100)\n");
    let written = world.read(FILE);
    world.session("B").edit(FILE, "(100)", "(10)");
    world.git(&["stash", "-q"]);
    world.session("C").edit(FILE, "pass", "c()");
    world.commit_by("C");
    world.git(&["stash", "pop", "-q"]);
    assert_eq!(world.commit_by("A"), written.replace("pass", "c()"));
}

#[test]
fn what_is_written_again_after_a_deletion_is_committed_once() {
    for (place, again) in [
        ("def load", "compute"),
        ("def drop", "compute"),
        ("def drop", "better"),
    ] {
        let world = world();
        world.put_above("A", "    return 1", "    more()\n");
        world.put_above("A", "def drop", FRESH);
        world.session("B").edit(FILE, FRESH, "");
        world.put_above("A", place, &FRESH.replace("compute", again));
        assert_eq!(world.commit_by("A"), world.read(FILE));
    }
}

#[test]
fn a_function_that_is_cut_and_pasted_keeps_its_owner() {
    let world = world();
    world.put_above("A", "def drop", FRESH);
    world.session("B").edit(FILE, FRESH, "");
    world.put_above("B", "def load", FRESH);
    assert_eq!(world.owners(), ["m.py: A"]);
}

#[test]
fn a_paste_is_not_committed_without_its_cut() {
    let world = world();
    world.put_above("A", "    return 1", "    audit()\n");
    let block = "def load():\n    read()\n    audit()\n    return 1\n\n\n";
    world.session("B").edit(FILE, block, "");
    world.put_above("B", "def drop", block);
    world
        .session("B")
        .onetree(&["commit", "-m", "B", "--leave", FILE]);
    assert_eq!(world.committed(FILE), START);
}

#[test]
fn a_discard_that_takes_a_neighbours_line_is_its_loss() {
    let world = world();
    world.put_above("B", "def drop", FRESH);
    world.put_above("A", "    return compute", "    precious()\n");
    let discard = ["discard", "--all", "--take", FILE];
    world.session("B").onetree(&discard).ok();
    world
        .session("A")
        .run("true")
        .says("work of yours was removed");
    world.session("A").onetree(&["restore"]).ok();
    assert!(world.read(FILE).contains("precious"));
}

#[test]
fn an_edit_between_a_rename_and_its_undoing_stays_whole() {
    let world = world();
    world.session("B").run("mv m.py n.py").ok();
    world.session("C").edit("n.py", "import os", "import re");
    world.session("B").run("mv n.py m.py").ok();
    assert_eq!(world.commit_by("C"), world.read(FILE));
}

#[test]
fn sed_through_a_temporary_file_is_no_formatter() {
    let world = world();
    world.put_above("A", "    return 1", "    x = 1\n");
    let written = world.read(FILE);
    let command = "sed 's/x = 1/x=1/' m.py > t && mv t m.py";
    world.session("B").run(command).ok();
    assert_eq!(world.commit_by("A"), written);
}

#[test]
fn restore_defines_no_name_twice() {
    let world = world();
    world.put_above("A", "def drop", FRESH);
    world.wipe();
    world.put_above("A", "def load", &FRESH.replace("compute", "better"));
    let newer = world.read(FILE);
    world.session("A").onetree(&["restore"]).code(1);
    assert_eq!(world.read(FILE), newer);
}

#[test]
fn a_file_that_was_converted_to_crlf_never_gets_mixed_line_ends() {
    let crlf = |text: &str| text.replace('\n', "\r\n");
    for is_wiped in [false, true] {
        let world = world();
        let written = START.replace("read()", "read()\n    audit()");
        world.session("A").write(FILE, &written);
        is_wiped.then(|| world.wipe());
        world.save(FILE, crlf(&world.read(FILE)));
        if is_wiped {
            world.session("A").onetree(&["restore"]).ok();
        } else {
            assert_eq!(world.commit_by("A"), written);
        }
        assert_eq!(world.read(FILE), crlf(&written));
    }
}

#[test]
fn a_byte_order_mark_belongs_to_no_line() {
    let with_mark = |text: &str| format!("\u{feff}{text}");
    let world = World::new(&[(FILE, &with_mark("import z\n"))]);
    world.put_above("A", "import z", "import b\n");
    world
        .session("B")
        .write(FILE, with_mark("import a\nimport b\nimport z\n"));
    assert_eq!(world.commit_by("B"), with_mark("import a\nimport z\n"));
    assert_eq!(world.commit_by("A"), world.read(FILE));
}
