//! Merges in progress and stash entries have owners.

use super::*;

/// `topic` conflicts in `a.txt`, and adds `topic.txt`.
fn with_topic() -> World {
    let world = World::new(&START);
    world.sh("git switch -qc topic && echo x > a.txt && echo new > topic.txt && git add . && git commit -qm x \
        && git switch -q main && echo y > a.txt && git commit -qam y").ok();
    world
}

#[test]
fn only_its_owner_concludes_a_merge() {
    let world = with_topic();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("git merge topic").code(1);
    a.write("b.txt", "by A\n");
    let commands = [
        "git commit -am mine",
        "git reset -q",
        "git merge --abort",
        "git merge --quit",
        "git restore --staged topic.txt",
        "git checkout -f",
    ];
    all_refused(&a, "the merge that «B» has in progress", &commands);
    for command in commands {
        follow(&a, command);
    }
    b.write("a.txt", "both\n");
    all_refused(&a, "the merge that «B»", &["git add a.txt"]);
    b.run("git add a.txt && git commit -q --no-edit").ok();
    assert_eq!(world.committed("topic.txt"), "new\n");
    world.git(&["merge-base", "--is-ancestor", "topic", "HEAD"]);
}

#[test]
fn a_session_that_is_asked_to_finish_the_users_merge_is_stopped_once() {
    let world = with_topic();
    world.sh("git merge topic").code(1);
    let a = world.session("A");
    a.write("a.txt", "both\n");
    a.run("git add a.txt")
        .code(125)
        .says("the merge that the user has");
    a.run("git add a.txt").ok();
    a.run("git commit -q --no-edit").ok();
    assert_eq!(world.committed("topic.txt"), "new\n");
}

#[test]
fn a_session_alone_finishes_its_own_rebase_unhindered() {
    let world = with_topic();
    let a = world.session("A");
    a.run("git rebase topic").code(1);
    a.run("git rebase --abort").ok();
    a.run("git rebase topic").code(1);
    a.run("git checkout --theirs a.txt && git add -A")
        .ok()
        .never_says("[one tree]");
    a.run("GIT_EDITOR=true git rebase --continue").ok();
}

#[test]
fn a_pop_takes_only_the_callers_entry_also_from_another_worktree() {
    let world = World::new(&START);
    world.git(&["worktree", "add", "-q", "../side"]);
    let (a, b) = (world.session("A"), world.session("B").at("../side"));
    a.run("echo mine >> a.txt && git stash -q").ok();
    b.run("echo theirs >> b.txt && git stash -q").ok();
    all_refused(
        &a,
        "stash entry",
        &["git stash pop", "git stash pop", "git stash; git stash pop"],
    );
    all_refused(&a, "(b.txt)", &["git stash drop", "git stash clear"]);
    follow(&a, "git stash pop");
    assert_eq!(world.read("a.txt"), "a\nmine\n");
    a.run("git stash -q && git stash pop").ok();
    b.run("git stash pop").ok();
}

/// A's rebase has stopped, and B has since changed `b.txt`.
fn rebasing(world: &World) -> (Agent<'_>, Agent<'_>) {
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("git rebase topic").code(1);
    b.write("b.txt", "b\nby B\n");
    (a, b)
}

#[test]
fn a_rebase_is_given_up_around_a_neighbours_work() {
    let world = with_topic();
    let (a, _) = rebasing(&world);
    a.write("a.txt", "both\n");
    follow(&a, "git rebase --abort");
    assert_eq!(world.git(&["status", "-sb"]), "## main\n M b.txt\n");
    assert!(!world.exists(".git/rebase-merge") && world.read("a.txt") == "y\n");
    assert_eq!(world.owners(), ["b.txt: B"]);
}

#[test]
fn no_way_on_is_offered_that_would_lose_what_is_only_staged() {
    let world = with_topic();
    let (a, b) = rebasing(&world);
    b.run("git add b.txt").ok();
    b.write("b.txt", "b\n");
    a.run("echo both > a.txt && git add a.txt").ok();
    let commands = ["git commit -am x", "git commit -m x", "git rebase --abort"];
    all_refused(&a, "ask them to take it out", &commands);
    all_allowed(&a, &["git commit -m x b.txt"]);
}

#[test]
fn the_offer_to_conclude_a_merge_has_the_whole_job() {
    for command in [
        "git add -A && git commit -m Merged",
        "git commit -am Merged",
    ] {
        let world = with_topic();
        let (a, b) = (world.session("A"), world.session("B"));
        a.run("git merge topic").code(1);
        b.write("b.txt", "b\nby B\n");
        a.run("git checkout --ours a.txt").ok();
        follow(&a, command);
        assert_eq!(
            world.git(&["log", "-1", "--merges", "--format=%s"]),
            "Merged\n"
        );
        assert_eq!(world.owners(), ["b.txt: B"]);
    }
}

#[test]
fn what_a_conflict_stops_is_left_to_git() {
    let world = with_topic();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("echo more >> b.txt && git stash -q").ok();
    b.run("git merge topic").code(1);
    a.write("src/c.txt", "by A\n");
    all_allowed(
        &a,
        &[
            "git checkout-index -af",
            "git commit -im x src",
            "git add src/c.txt && git commit -m x",
            "git stash && git stash drop",
        ],
    );
    all_refused(
        &a,
        "«B»",
        &["git stash; git stash drop", "git stash || git stash drop"],
    );
}
