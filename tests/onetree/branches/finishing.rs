//! Once a session has had a branch, nothing of its goes to the shared one by surprise.

use super::*;

const SQUASH: &str =
    "git merge -q --squash origin/pets; git commit -qm Pets; git push -q origin main :pets";

/// A's branch `pets` has been pushed.
fn pushed() -> World {
    let world = cloned(&[("list", "one\n"), ("other", "1\n")]);
    append(&world, &world.session("A"), "list", "from A");
    world
        .session("A")
        .run("onetree branch pets && onetree commit -m A && onetree push")
        .ok();
    world
}

#[test]
fn commits_after_the_merge_wait_for_a_new_branch() {
    for next in [
        "onetree commit -m next && onetree push",
        "git commit -am next && git push",
        "git branch -D pets && onetree commit -m next && onetree push",
    ] {
        let world = pushed();
        let (a, b) = (world.session("A"), world.session("B"));
        forge(&world, SQUASH);
        b.onetree(&["pull"]).ok().says("pets is upstream");
        a.onetree(&["push"]).code(1).says("no new commits");
        b.write("other", "B\n");
        b.run("onetree commit -m B && git push -q").ok();
        append(&world, &a, "list", "more");
        a.run(&offered(&a.run(next))).ok();
        b.onetree(&["push"]).code(1).says("«A»");
        assert_eq!(on_remote(&world, "main"), "B Pets start", "{next}");
        assert_eq!(on_remote(&world, "a"), "next B Pets start", "{next}");
    }
}

#[test]
fn naming_the_shared_branch_goes_back_to_it() {
    let world = pushed();
    let a = world.session("A");
    forge(&world, SQUASH);
    append(&world, &a, "other", "more");
    a.run("onetree pull && onetree commit -m next").ok();
    world
        .session("B")
        .run("git push")
        .code(125)
        .says("after pets («A»)");
    a.onetree(&["push"])
        .code(1)
        .says("onetree branch main && onetree push");
    a.run("onetree branch main && onetree push").ok();
    assert_eq!(on_remote(&world, "main"), "next Pets start");
}

#[test]
fn a_pushed_branch_that_is_deleted_here_is_still_followed_upstream() {
    let world = pushed();
    let a = world.session("A");
    replace(&world, &a, "list", "from A", "from A, better");
    a.run("onetree commit -m better && git push -q origin pets; git branch -m pets other")
        .ok();
    a.onetree(&["push"]).code(1).says("pets has been deleted");
    forge(&world, SQUASH);
    a.onetree(&["pull"]).ok();
    assert_eq!(subjects(&world, "main"), "Pets start");
}

#[test]
fn pull_finishes_a_branch_after_plain_git_has_pulled() {
    for how in ["--rebase", "--no-rebase --no-edit"] {
        let world = pushed();
        forge(&world, SQUASH);
        let a = world.session("A");
        a.run(&format!("git pull -q {how}")).ok();
        a.onetree(&["pull"]).ok().says("pets is upstream");
        assert_eq!(subjects(&world, "main"), "Pets start");
    }
}

#[test]
fn a_branch_on_a_release_is_finished_once_it_is_merged_there() {
    for (merge, is_built_on) in [
        ("git merge -q --no-ff --no-edit origin/fix", false),
        (
            "git merge -q --squash origin/fix; git commit -qm Fix",
            false,
        ),
        ("git merge -q origin/fix", true),
    ] {
        let world = cloned(&[("list", "one\n"), ("other", "1\n")]);
        world
            .sh("git push -q origin main:release; git commit -qm next --allow-empty; git push -q")
            .ok();
        let (a, b) = (world.session("A"), world.session("B"));
        append(&world, &a, "list", "fix");
        a.run("onetree commit -m A && onetree branch fix --onto origin/release && onetree push")
            .ok();
        match is_built_on {
            true => replace(&world, &b, "list", "fix", "fix, better"),
            false => append(&world, &b, "other", "2"),
        }
        b.commit("B").ok();
        forge(
            &world,
            &format!("git checkout -q release; {merge}; git push -q origin release :fix"),
        );
        let pulled = a.onetree(&["pull"]).ok();
        if is_built_on {
            pulled.says("needs its commits");
            assert_eq!(subjects(&world, "main"), "B A next start");
        } else {
            pulled
                .says("they are in origin/release")
                .says("fix is upstream");
            b.onetree(&["push"]).ok();
            assert_eq!(on_remote(&world, "main"), "B next start");
        }
    }
}
