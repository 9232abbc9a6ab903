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
    a.run("git checkout --theirs a.txt && git add -A").ok();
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
