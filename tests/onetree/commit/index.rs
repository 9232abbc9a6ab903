//! The index after a commit: right for the caller's files, and untouched for everyone else's.

use bstr::ByteSlice;

use super::twins::Twins;
use super::{assert_sound, status};
use crate::common::World;

const MANY: &str =
    "for d in a ab b/c b/d; do mkdir -p $d; for n in 1 2 3; do echo $d$n >$d/file$n; done; done
    git add .; git commit -qm many";
const CHANGE: &str = "echo x >>ab/file2; rm a/file1 b/c/file1 b/c/file2 b/c/file3; echo x >a/file15; echo x >0; echo x >z";

fn has_extension(world: &World, name: &str) -> bool {
    std::fs::read(world.repo.join(".git/index"))
        .unwrap()
        .contains_str(name)
}

fn staged(world: &World, path: &str) -> String {
    world.git(&["show", &format!(":{path}")])
}

#[test]
fn every_version_of_the_index_stays_what_it_was() {
    for (version, more) in [
        (2, ""),
        (3, "git update-index --skip-worktree ab/file3"),
        (4, ""),
    ] {
        let offsets = "git config index.threads 2";
        let twins = Twins::new(&format!(
            "{MANY}; {offsets}; git update-index --index-version {version}; {more}"
        ));
        twins.agree(&format!("{CHANGE}; echo x >a/{}", "long".repeat(50)));
        twins.ours.session("A").write("f", "again\n");
        twins.ours.session("A").commit("again").ok();
        assert_eq!(
            std::fs::read(twins.ours.repo.join(".git/index")).unwrap()[7],
            version
        );
    }
}

#[test]
fn a_split_index_stays_split() {
    let twins = Twins::new(&format!(
        "{MANY}; git config core.splitIndex true; git update-index --split-index"
    ));
    assert!(has_extension(&twins.agree(CHANGE).ours, "link"));
}

#[test]
fn sparse_checkouts_commit_inside_the_cone_and_refuse_outside() {
    if super::git_predates(41) {
        return;
    }
    for index in ["--sparse-index", "--no-sparse-index"] {
        let twins = Twins::new(&format!("{MANY}; git sparse-checkout set {index} a"));
        twins.agree("echo x >>a/file2; rm a/file1; echo x >a/new");
        assert_eq!(
            has_extension(&twins.ours, "sdir"),
            index == "--sparse-index"
        );
        twins
            .ours
            .session("user")
            .commit("absent files")
            .code(1)
            .says("nothing to commit");
        twins
            .refuse("mkdir b; echo x >b/new", "-m outside")
            .says("git sparse-checkout add b");
        twins.both("git sparse-checkout add b");
        twins.agree("true");
    }
}

#[test]
fn a_file_marked_to_be_skipped_is_left_out() {
    let twins = Twins::new(&format!(
        "{MANY}; git update-index --skip-worktree f a/file1; git update-index --assume-unchanged dir/g"
    ));
    twins.agree("echo local >>f; echo local >>dir/g; rm a/file1; echo x >new");
}

#[test]
fn what_others_staged_or_marked_is_untouched() {
    let world = Twins::new(&format!(
        "{MANY}; echo staged >>a/file1; echo new >added; git add .; git rm -q a/file2; echo more >>added
        echo later >announced; git add -N announced
        git update-index --skip-worktree ab/file1; git update-index --assume-unchanged ab/file2"
    ))
    .ours;
    let others = || {
        (
            status(&world),
            world.sh("git ls-files -sv | grep -v mine").ok().stdout,
        )
    };
    let before = others();
    world.session("A").write("a/mine", "1\n");
    world.session("A").commit("mine").ok();
    assert_eq!(others(), before);
    assert_eq!(world.git(&["show", "--format=", "--name-only"]), "a/mine\n");
}

#[test]
fn the_next_plain_commit_reverts_nothing() {
    let world = Twins::new(MANY).ours;
    world.session("A").write("b/c/file1", "by A\n");
    world.session("A").commit("by A").ok();
    assert!(has_extension(&world, "TREE"));
    world
        .sh("git diff-index --quiet HEAD && echo x >>f && git commit -qam plain")
        .ok();
    assert_eq!(world.committed("b/c/file1"), "by A\n");
}

#[test]
fn a_same_size_edit_in_the_indexs_own_second_stays_visible() {
    let racy = "git config core.trustCtime false; touch -t 202001010000 f; git add f
        echo 7 >f; touch -t 202001010000 f .git/index";
    let world = Twins::new(racy).ours;
    assert_eq!(status(&world), " M f\n");
    world.session("A").write("mine", "1\n");
    world.session("A").commit("mine").ok();
    assert_eq!(status(&world), " M f\n");
}

#[test]
fn the_index_has_a_checksum_even_under_skip_hash() {
    let world =
        Twins::new("git config index.skipHash true; echo x >>f; git commit -qam unhashed").ours;
    world.session("A").write("mine", "1\n");
    world.session("A").commit("mine").ok();
    assert!(
        !std::fs::read(world.repo.join(".git/index"))
            .unwrap()
            .ends_with(&[0; 20])
    );
    assert_sound(&world);
}

#[test]
fn caches_and_resolved_conflicts_survive() {
    let world = Twins::new(
        r#"git switch -qc side; echo side >f; git commit -qam side; git switch -q main; echo main >f; git commit -qam main
        git merge -q side || true; echo both >f; git add f; git commit -qm merged
        printf '#!/bin/sh\nprintf "token\\0/\\0"\n' >../monitor; chmod +x ../monitor
        git config core.fsmonitor ../monitor; git config core.untrackedCache true; git status"#,
    )
    .ours;
    let a = world.session("A");
    a.write("dir/g", "changed\n");
    a.commit("changed").ok();
    assert!(
        ["REUC", "UNTR", "FSMN"]
            .iter()
            .all(|name| has_extension(&world, name))
    );
    a.write("dir/new", "1\n");
    world.git(&["status"]);
    a.commit("added").ok();
    assert!(has_extension(&world, "REUC"));
    assert_eq!(status(&world), "");
}

#[test]
fn anothers_staged_version_gets_the_change_too() {
    let world = World::new(&[("list", "top\nend\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("list", "top\nby B\nend\n");
    world.git(&["add", "list"]);
    a.write("list", "top\nby B\nby A\nend\n");
    b.write("list", "unstaged\ntop\nby B\nby A\nend\n");
    a.commit("by A").ok();
    assert_eq!(world.committed("list"), "top\nby A\nend\n");
    assert_eq!(staged(&world, "list"), "top\nby B\nby A\nend\n");
    assert_eq!(status(&world), "MM list\n");
}

#[test]
fn a_version_that_is_only_staged_survives() {
    let world = World::new(&[("f", "1\n2\n3\n4\n")]);
    world
        .sh("echo staged >>f; git add f; git show HEAD:f >f")
        .ok();
    world.session("A").write("f", "by A\n2\n3\n4\n");
    world.session("A").commit("by A").ok();
    assert_eq!(staged(&world, "f"), "by A\n2\n3\n4\nstaged\n");
}

#[test]
fn a_staged_version_that_has_to_give_way_can_be_had_back() {
    let world = World::new(&[("f", "1\n")]);
    world.sh("echo staged >f; git add f; echo 1 >f").ok();
    world.session("A").write("f", "by A\n");
    let said = world.session("A").commit("by A").ok().stderr;
    assert_eq!(status(&world), "");
    assert_eq!(
        world
            .sh(&said[said.find("git show").unwrap()..])
            .ok()
            .stdout,
        "staged\n"
    );
}

#[test]
fn the_callers_own_staged_draft_is_replaced() {
    let world = World::new(&[("f", "1\n2\n3\n4\n")]);
    let a = world.session("A");
    a.write("f", "debug\n1\n2\n3\n4\n");
    a.run("git add f").ok();
    a.write("f", "1\n2\n3\n4\nreal\n");
    a.commit("real").ok().silent();
    assert_eq!(status(&world), "");
}

#[test]
fn a_damaged_index_is_named_and_left_alone() {
    let world = World::new(&[("f", "1\n")]);
    world.session("A").write("f", "2\n");
    world.save(".git/index", "DIRC and then nonsense of some length");
    world.session("A").commit("x").code(1).says("index");
    assert_eq!(
        world.read(".git/index"),
        "DIRC and then nonsense of some length"
    );
}
