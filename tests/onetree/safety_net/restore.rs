use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use super::{copies, hidden, listed};
use crate::common::{World, under_both_observers};

under_both_observers! {
    fn a_forced_reset_and_clean_is_undone_for_everyone_but_the_wiper(observer) {
        let world = observer.world(&[("f", "j\nk\n"), ("gone", "g\n"), ("tool", "t\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.run("echo b >> f; mkdir d; echo new > d/new; printf '\\0b' > d/bin; ln -s f link; rm gone; chmod +x tool").ok();
        a.edit("f", "j\n", "botched\n");
        world.save("notes", "the user's\n");
        a.onetree(&["run", "--force", "-c", "git checkout -q .; git clean -qfd ."]).ok().says("«B»").says("the user").says("onetree restore");
        assert_eq!(world.git(&["status", "--porcelain"]), "");

        a.onetree(&["restore"]).ok().says("Restored the work of «B»");
        assert_eq!(world.read("f"), "j\nk\nb\n");
        assert_eq!((world.read("d/bin"), world.read("link")), ("\0b".into(), world.read("f")));
        assert_ne!(world.repo.join("tool").metadata().unwrap().permissions().mode() & 0o100, 0);
        assert_eq!(world.owners(), ["d/bin: B", "d/new: B", "f: B", "gone: B", "link: B", "notes: user", "tool: B"]);
        a.onetree(&["restore"]).code(1).says("nothing to restore");
        a.onetree(&["restore", "f"]).ok();
        assert_eq!(world.read("f"), "botched\nk\nb\n");
        assert_eq!(listed(&a), "");
    }

    fn content_that_was_only_staged_comes_back(observer) {
        let world = observer.world(&[("f", "k\n")]);
        world.sh("echo staged >> f; echo new > n; git add f n; echo k > f; rm n").ok();
        let a = world.session("A");
        a.onetree(&["run", "--force", "--", "git", "reset", "-q", "--hard"]).ok().says("the user");
        assert!(listed(&a).contains("f  staged work of the user"));
        a.onetree(&["restore"]).ok();
        assert_eq!((world.read("f"), world.read("n")), ("k\nstaged\n".into(), "new\n".into()));
        assert_eq!(world.owners(), ["f: user", "n: user"]);
    }
}

/// B changed a line and added one, and A's script wiped both.
fn wiped() -> World {
    let world = World::new(&[("f", "limit = 1\nk\n")]);
    world.session("B").write("f", "limit = 2\nk\nfrom b\n");
    hidden(&world.session("A"), "git checkout -q .").ok();
    world
}

#[test]
fn the_list_says_what_went_whose_it_was_and_what_took_it() {
    let world = World::new(&[("f", "k\n")]);
    world.session("B").write("f", "k\nb\n");
    let a = world.session("A");
    assert_eq!(listed(&a), "");
    a.onetree(&["run", "--force", "-c", "git checkout -q f"])
        .ok();
    assert_eq!(
        listed(&a).trim(),
        "now  f  work of «B»  «A» ran `git checkout f`"
    );
    assert_eq!(world.read("f"), "k\n");
}

#[test]
fn it_merges_with_what_was_written_and_committed_since() {
    let world = wiped();
    let c = world.session("C");
    c.write("f", "committed\nlimit = 1\nk\n");
    c.commit("c").ok();
    c.edit("f", "k\n", "k\nfrom c\n");
    world.session("B").onetree(&["restore"]).ok();
    assert_eq!(world.read("f"), "committed\nlimit = 2\nk\nfrom c\nfrom b\n");
    world.session("B").commit("b").ok();
    assert_eq!(world.committed("f"), "committed\nlimit = 2\nk\nfrom b\n");
}

#[test]
fn a_conflict_keeps_both_versions_and_is_reported_once() {
    let world = wiped();
    let (b, c) = (world.session("B"), world.session("C"));
    c.edit("f", "= 1", "= 3");
    let conflict = b.onetree(&["restore"]).code(1).says("conflict");
    assert_eq!(world.read("f"), "limit = 3\nk\nfrom b\n");
    assert_eq!(copies(&conflict), ["limit = 2\nk\nfrom b\n"]);
    assert!(listed(&b).contains("in conflict"));
    b.onetree(&["restore"]).code(1).says("nothing to restore");

    c.onetree(&["discard", "f"]).ok();
    b.onetree(&["restore", "f"]).ok();
    assert_eq!(
        (world.read("f"), world.owners()),
        ("limit = 2\nk\nfrom b\n".into(), vec!["f: B".to_owned()])
    );
}

#[test]
fn a_new_file_or_folder_of_the_same_name_is_never_overwritten() {
    let world = World::new(&[]);
    let b = world.session("B");
    b.run("echo b1 > file; echo b2 > folder; mkdir deep; echo b3 > deep/f; echo b4 > free")
        .ok();
    hidden(&world.session("A"), "git clean -qfd").ok();
    world
        .sh("echo newer > file; mkdir folder; echo newer > folder/f; echo newer > deep")
        .ok();
    assert_eq!(copies(&b.onetree(&["restore"]).code(1)).len(), 3);
    assert_eq!(
        ["file", "folder/f", "deep", "free"].map(|path| world.read(path)),
        ["newer\n", "newer\n", "newer\n", "b4\n"]
    );
}

#[test]
fn a_bystander_restores_by_path_and_a_person_with_none() {
    let world = wiped();
    world
        .session("C")
        .onetree(&["restore"])
        .code(1)
        .says("onetree restore f");
    world.session("C").onetree(&["restore", "."]).ok();
    assert_eq!(world.owners(), ["f: B"]);

    let world = wiped();
    world.onetree(&["restore"]).ok();
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn a_discard_comes_back_by_path_only() {
    let world = World::new(&[("f", "k\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    for attempt in ["first", "second"] {
        a.write("f", format!("{attempt}\nk\n"));
        a.onetree(&["discard", "f"]).ok();
    }
    b.write("f", "k\nb\n");
    a.onetree(&["restore"]).code(1);
    a.onetree(&["restore", "f"]).ok();
    assert_eq!(
        (world.read("f"), world.owners()),
        ("second\nk\nb\n".into(), vec!["f: A B".to_owned()])
    );
}

#[test]
fn ones_own_overwritten_lines_have_a_copy_too() {
    let world = World::new(&[("f", "k\n")]);
    let a = world.session("A");
    a.write("f", "k\nan hour of work\n");
    a.run("echo oops > f").ok().silent();
    a.onetree(&["restore", "f"]).ok();
    assert!(world.read("f").contains("an hour of work\n"));
}

#[test]
fn restored_work_that_its_owner_then_deletes_stays_deleted() {
    let world = wiped();
    let b = world.session("B");
    b.onetree(&["restore"]).ok();
    b.edit("f", "from b\n", "");
    b.onetree(&["restore"]).code(1).says("nothing to restore");
}

#[test]
fn a_stale_write_is_undone_beside_the_writers_own_line() {
    let world = World::new(&[("lib.rs", "pub mod k;\n")]);
    world
        .session("B")
        .edit("lib.rs", "k;\n", "k;\npub mod b;\n");
    let a = world.session("A");
    a.write("lib.rs", "pub mod k;\npub mod a;\n")
        .says("onetree restore");
    a.onetree(&["restore"]).ok();
    assert_eq!(world.read("lib.rs"), "pub mod k;\npub mod a;\npub mod b;\n");
    assert_eq!(world.owners(), ["lib.rs: A B"]);
}

#[test]
fn line_ends_come_back_as_they_were() {
    let world = World::new(&[(".gitattributes", "f text=auto\n"), ("f", "j\r\nk\r\n")]);
    let b = world.session("B");
    b.write("f", "j\r\nk\r\nb\r\n");
    world.session("A").write("f", "a\r\nj\r\nk\r\n");
    b.onetree(&["restore"]).ok();
    assert_eq!(world.read("f"), "a\r\nj\r\nk\r\nb\r\n");
}

#[test]
fn a_copy_outlasts_compaction_for_14_days() {
    let day = Duration::from_secs(24 * 60 * 60);
    let world = wiped();
    let c = world.session("C");
    world.pass(13 * day);
    c.run("true > other").ok();
    assert!(listed(&c).contains("«B»"));
    c.onetree(&["restore", "f"]).ok();
    assert_eq!(world.read("f"), "limit = 2\nk\nfrom b\n");

    let world = wiped();
    let c = world.session("C");
    world.pass(15 * day);
    c.run("true > other").ok();
    assert_eq!(listed(&c), "");
}

#[test]
fn a_parent_gets_back_what_its_ended_sub_agent_lost() {
    let world = World::new(&[("f", "k\n")]);
    let (b, helper) = (world.session("B"), world.session("B").sub_agent("helper"));
    b.run("true").ok();
    helper.write("f", "k\nhelped\n");
    hidden(&world.session("A"), "git checkout -q .").ok();
    helper.end();
    b.onetree(&["restore"]).ok();
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn a_file_that_has_not_changed_is_not_copied_again() {
    let world = World::new(&[]);
    let content = "a line of the user's\n".repeat(1000);
    world.save("big", &content);
    let copies = || {
        let count = r#"cat "$ONETREE_STATE_DIR"/checkouts/*/images/pack-* | grep -ac 'a line of'"#;
        world.sh(count).ok().stdout
    };
    hidden(&world.session("A"), "true").ok();
    let first = copies();
    assert_ne!(first, "0\n");
    hidden(&world.session("B"), "true").ok();
    assert_eq!(copies(), first);
}

#[test]
fn discards_come_back_one_by_one_though_only_the_latest_are_listed() {
    let lines = String::from_iter((0..40).map(|n| format!("line {n};\n")));
    let world = World::new(&[("f", &lines)]);
    let a = world.session("A");
    for n in 1..=7 {
        a.edit("f", &format!("line {};\n", 5 * n), &format!("try_{n}();\n"));
        a.onetree(&["discard", "f"]).ok();
    }
    let list = a.onetree(&["restore", "--list", "f"]).ok().stdout;
    assert_eq!(list.lines().count(), 5, "{list}");
    for back in 1..=7 {
        a.onetree(&["restore", "f"]).ok();
        assert_eq!(world.read("f").matches("try_").count(), back);
    }
}
