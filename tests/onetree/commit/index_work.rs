//! What the caller did to the index alone is its work too.

use super::{last_files, status};
use crate::common::World;

#[test]
fn an_untracked_file_leaves_head_and_stays_on_disk() {
    let world = World::new(&[("local.ini", "default\n"), ("theirs", "")]);
    let a = world.session("A");
    a.edit("local.ini", "default", "private");
    world.git(&["rm", "-q", "--cached", "theirs"]);
    a.shell("echo local.ini >> .gitignore && git rm -q --cached local.ini && onetree commit -m x");
    assert_eq!(
        world.git(&["ls-tree", "--name-only", "HEAD"]),
        ".gitignore\ntheirs\n"
    );
    assert_eq!(world.read("local.ini"), "private\n");
    assert_eq!(status(&world), "D  theirs\n?? theirs\n");
}

#[test]
fn a_forced_file_and_a_mode_are_committed_by_the_one_who_staged_them() {
    let world = World::new(&[(".gitignore", "*.log\n"), ("tools/run", "x\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("sample.log", "x\n");
    a.shell("git add -f '*.log'; cd tools; git update-index --chmod=+x run");
    b.write("b", "B\n");
    b.commit("b").ok();
    assert_eq!(last_files(&world), ["b"]);
    a.commit("a").ok();
    assert_eq!(last_files(&world), ["sample.log", "tools/run"]);
    assert!(
        world
            .git(&["ls-tree", "HEAD", "tools/run"])
            .starts_with("100755")
    );
}

#[test]
fn a_submodules_pointer_is_committed() {
    let world = World::new(&[]);
    let commit = "git -C lib commit -q --allow-empty -m";
    world
        .sh(&format!(
            "git init -q lib && {commit} 1 && git add lib && git commit -qm lib && {commit} 2"
        ))
        .ok();
    let a = world.session("A");
    a.shell("git add lib");
    a.commit("x").ok();
    assert_eq!(
        world.git(&["rev-parse", "HEAD:lib"]),
        world.git(&["-C", "lib", "rev-parse", "HEAD"])
    );
}

#[test]
fn the_next_commit_does_not_add_an_untracked_file_again() {
    let world = World::new(&[("local.ini", "default\n")]);
    let a = world.session("A");
    a.edit("local.ini", "default", "private");
    a.shell("git rm -q --cached local.ini && onetree commit -m x");
    a.write("next", "A\n");
    a.commit("next").ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "HEAD"]), "next\n");
}

#[test]
fn a_sub_agents_forced_file_is_its_parents() {
    let world = World::new(&[(".gitignore", "*.log\n")]);
    let a = world.session("A");
    a.write("a", "A\n");
    let helper = a.sub_agent("helper");
    helper.shell("echo 1 > sample.log; git add -f sample.log");
    helper.end();
    a.commit("x").ok();
    assert_eq!(last_files(&world), ["a", "sample.log"]);
}

#[test]
fn a_commit_does_not_forget_what_its_call_has_yet_to_do() {
    let world = World::new(&[("local.ini", "default\n")]);
    let a = world.session("A");
    a.write("first", "A\n");
    a.shell("onetree commit -m x && git rm -q --cached local.ini && onetree commit -m y");
    assert_eq!(world.git(&["ls-tree", "--name-only", "HEAD"]), "first\n");
}
