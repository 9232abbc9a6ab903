//! What a reviewer changes on a session's branch is taken over, and never overwritten.

use super::*;

/// A has pushed `A` and `two` on `pets`, with B's commit under them. The reviewer then does this.
fn reviewed(review: &str) -> World {
    let world = in_turn();
    let a = world.session("A");
    a.write("new", "first\nsecond\nthird\n");
    a.run("onetree commit -m two && onetree branch pets && git push -q origin pets")
        .ok();
    forge(
        &world,
        &format!("git checkout -q pets; {review}; git push -qf"),
    );
    world
}

const MAIN_MOVES: &str = "git checkout -q main; perl -pi -e 's/one/uno/' list; echo up > new; git add .; \
    git commit -qm up; git push -q; git checkout -q pets";

#[test]
fn pull_takes_over_what_was_amended_squashed_or_resolved() {
    let resolve =
        format!("{MAIN_MOVES}; git merge -q main || echo resolved > new; git commit -qam merge");
    let add = "git checkout -q main; git commit -qm up --allow-empty; git push -q; git checkout -q pets; \
        git merge -q --no-commit main; echo 2 > other; git commit -qam merge";
    for (review, expected) in [
        ("git commit -q --amend -m better", "late better A start"),
        (
            "git commit -q --amend -m two -m 'Reviewed-by: R'",
            "late two A start",
        ),
        (
            "git commit -q --amend --no-edit --author 'R <r@example.invalid>'",
            "late two A start",
        ),
        (
            "echo other > new; git commit -qa --amend --no-edit",
            "late two A start",
        ),
        (
            "git reset -q --soft HEAD~2; git commit -qm both",
            "late both start",
        ),
        (&resolve, "late two A up start"),
        (add, "merge late two A up start"),
    ] {
        let world = reviewed(review);
        let (a, b) = (world.session("A"), world.session("B"));
        let theirs = world.git(&["-C", "../forge", "rev-parse", "pets"]);
        a.write("late", "a\n");
        a.commit("late").ok();
        append(&world, &b, "list", "B's draft");
        a.onetree(&["push"]).code(1);
        a.onetree(&["pull"]).ok().says("Brought in");
        a.onetree(&["pull"]).ok().never_says("Brought in");
        a.onetree(&["push"]).ok();
        assert_eq!(on_remote(&world, "pets"), expected, "{review}");
        assert_eq!(
            world.git(&["diff", "--name-only", theirs.trim(), "pets"]),
            "late\n",
            "{review}"
        );
        assert_eq!(world.read("new"), show(&world, "pets:new"));
        assert_eq!(world.owners(), ["list: B"], "{review}");
        if !review.contains("merge") {
            assert_eq!(world.git(&["rev-parse", "pets~"]), theirs, "{review}");
        }
    }
}

#[test]
fn a_commit_that_was_taken_off_is_neither_pushed_again_nor_lost() {
    let world = reviewed("git reset -q --hard HEAD~");
    let a = world.session("A");
    a.onetree(&["push"]).code(1).says("somebody has taken");
    a.onetree(&["pull"]).says("somebody has taken");
    a.onetree(&["push"]).code(1).says("onetree uncommit");
    assert!(world.exists("new"));
    a.run("onetree uncommit && onetree push").ok();
    assert_eq!(on_remote(&world, "pets"), "A start");
}

#[test]
fn two_amendments_of_one_commit_stop_the_branch() {
    let world = reviewed("echo theirs >> new; git commit -qa --amend --no-edit");
    let a = world.session("A");
    append(&world, &a, "new", "mine");
    a.onetree(&["commit", "--amend", "--no-edit"]).ok();
    a.onetree(&["pull"]).says("amended here too");
    a.onetree(&["push"]).code(1);
    a.run("git push -q --force-with-lease origin pets && onetree push")
        .ok();
}

#[test]
fn a_reviewers_commit_stays_after_a_plain_pull_of_the_branch() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    append(&world, &a, "list", "from A");
    a.run("onetree branch pets && onetree commit -m A && onetree push")
        .ok();
    forge(
        &world,
        "git checkout -q pets; echo r >> list; git commit -qam review; git push -q",
    );
    a.run("git pull -q origin pets").ok();
    a.run("onetree pull && onetree push").ok();
    assert_eq!(on_remote(&world, "pets"), "review A start");
}

#[test]
fn what_a_reviewer_adds_in_a_merge_of_the_branch_itself_is_taken_over() {
    let world = reviewed("true");
    let a = world.session("A");
    a.write("late", "a\n");
    a.run("onetree commit -m late && onetree push").ok();
    forge(
        &world,
        "git checkout -q pets; echo r > review; git add .; git commit -qm review; \
        git merge -q --no-commit origin/pets; echo 2 > other; git commit -qam merge; git push -q",
    );
    a.onetree(&["pull"]).ok().says("Brought in");
    a.onetree(&["pull"]).ok().never_says("Brought in");
    a.onetree(&["push"]).ok();
    assert_eq!(on_remote(&world, "pets"), "merge review late two A start");
    assert_eq!(
        (world.read("other"), show(&world, "pets:other")),
        ("2\n".into(), "2\n".into())
    );
}

#[test]
fn what_a_local_merge_adds_outlasts_a_pull() {
    let world = in_turn();
    forge(
        &world,
        "echo 1 > up; git add .; git commit -qm up; git push -q",
    );
    world
        .sh("git pull -q --no-rebase --no-commit; echo fixed > other; git commit -qam merge")
        .ok();
    forge(&world, "echo 2 > up; git commit -qam more; git push -q");
    world.session("A").onetree(&["pull"]).ok();
    assert_eq!(subjects(&world, "main"), "merge A B more up start");
    assert_eq!(world.read("other"), "fixed\n");
}

#[test]
fn a_rebase_that_goes_on_after_a_conflict_leaves_each_commit_its_makers() {
    let world = cloned(&[("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("list", "A's\n");
    a.commit("A").ok();
    b.write("b", "b\n");
    b.commit("B").ok();
    world.sh("echo u >u; git add u; git commit -qm mine").ok();
    forge(
        &world,
        "echo theirs >list; git commit -qam mate; git push -q",
    );
    a.onetree(&["run", "--force", "--", "git", "pull", "--rebase"])
        .code(1);
    a.run("echo both >list; git add list; GIT_EDITOR=true git rebase --continue")
        .ok();
    for (who, name) in [(a, "A"), (b, "B")] {
        who.onetree(&["branch", &format!("of-{name}")]).ok();
        assert_eq!(
            subjects(&world, &format!("of-{name}")),
            format!("{name} mate start")
        );
    }
}
