//! The user rewrites or undoes sessions' commits in a terminal, where no call sees it.

use std::time::Duration;

use super::*;

/// A has pushed `first` on the branch `pets`.
fn in_review() -> World {
    let world = cloned(&[("list", "one\ntwo\nthree\nfour\n"), ("other", "1\n")]);
    let a = world.session("A");
    replace(&world, &a, "list", "one\n", "one\nfrom A\n");
    a.commit("first").ok();
    a.run("onetree branch pets && onetree push").ok();
    world
}

#[test]
fn a_rewritten_commit_stays_in_its_pull_request() {
    for (rewrite, first) in [
        ("git pull -q --rebase", "first"),
        ("git commit -q --amend -m reworded", "reworded"),
        (
            "git commit -q --amend -m reworded; git pull -q --rebase",
            "reworded",
        ),
        (
            "git reset -q --soft HEAD~; echo 2 >other; git commit -qam mine --date '1 hour ago'",
            "first",
        ),
    ] {
        let world = in_review();
        forge(
            &world,
            "echo x >x; git add x; git commit -qm mate; git push -q",
        );
        world.sh(rewrite).ok();
        let a = world.session("A");
        replace(&world, &a, "list", "from A", "from A, fixed");
        a.run("onetree commit -m second && onetree push").ok();
        assert_eq!(
            on_remote(&world, "pets"),
            format!("second {first} start"),
            "{rewrite}"
        );
        assert_eq!(show(&world, "pets:list"), world.read("list"));
        assert_eq!(show(&world, "pets:other"), "1\n");
    }
}

#[test]
fn a_rebased_commit_is_still_held_back_from_the_shared_branch() {
    let world = in_review();
    forge(
        &world,
        "echo x >x; git add x; git commit -qm mate; git push -q",
    );
    world.sh("git pull -q --rebase").ok();
    let b = world.session("B");
    b.run("git push").code(125).says("pets («A»)");
    b.onetree(&["push"]).code(1).says("pets («A»)");
    assert_eq!(on_remote(&world, "main"), "mate start");
}

#[test]
fn the_lines_of_an_undone_commit_are_its_makers_again() {
    for (mode, is_compacted) in [("--soft", false), ("--mixed", false), ("--mixed", true)] {
        let world = cloned(&[("list", "one\ntwo\nthree\nfour\n"), ("old", "1\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        replace(&world, &a, "list", "one\n", "one\nfrom A\n");
        a.run("echo a >new; rm old").ok();
        a.commit("A").ok();
        append(&world, &b, "list", "from B");
        b.commit("B").ok();
        if is_compacted {
            world.pass(Duration::from_secs(2 * 86_400));
            a.run("true").ok();
            b.run("true").ok();
        }
        let trees = ["HEAD~^{tree}", "HEAD^{tree}"].map(|it| world.git(&["rev-parse", it]));
        world.git(&["reset", "-q", mode, "HEAD~2"]);
        for (who, tree) in [a, b].iter().zip(trees) {
            who.commit("again").ok();
            assert_eq!(world.git(&["rev-parse", "HEAD^{tree}"]), tree, "{mode}");
        }
    }
}

#[test]
fn what_the_user_then_changes_stays_the_users() {
    let world = in_review();
    world.sh("git reset -q HEAD~; echo mine >>list").ok();
    let a = world.session("A");
    a.edit("list", "two\n", "two\nmore\n");
    a.commit("again").ok();
    assert_eq!(
        world.committed("list"),
        "one\nfrom A\ntwo\nmore\nthree\nfour\n"
    );
    assert!(world.read("list").ends_with("mine\n"));
}

#[test]
fn two_sessions_undone_lines_keep_their_owners_beside_the_users_next_save() {
    let world = cloned(&[("list", "one\ntwo\nthree\n")]);
    for (who, line) in [("A", "one\n"), ("B", "two\n")] {
        let (session, new) = (world.session(who), format!("{line}from {who}\n"));
        replace(&world, &session, "list", line, &new);
        session.commit(who).ok();
    }
    world.sh("git reset -q HEAD~2; echo mine >>list").ok();
    world.session("B").commit("B").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nfrom B\nthree\n");
    world.session("A").commit("A").ok();
    assert_eq!(world.committed("list"), "one\nfrom A\ntwo\nfrom B\nthree\n");
}

#[test]
fn a_hard_reset_leaves_no_work_and_no_loss() {
    let world = in_review();
    world.sh("git reset -q --hard HEAD~; echo mine >>list").ok();
    let a = world.session("A");
    a.write("new", "a\n").silent();
    a.commit("next").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nthree\nfour\n");
}
