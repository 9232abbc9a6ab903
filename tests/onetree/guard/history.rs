use super::*;

/// A commits `a.txt`, then B commits `b.txt`.
fn both_committed(world: &World) -> (Agent<'_>, Agent<'_>) {
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("a.txt", "a\nby A\n");
    a.commit("by A").ok();
    b.write("b.txt", "b\nby B\n");
    b.run("git commit -qam 'by B'").ok();
    (a, b)
}

#[test]
fn only_ones_own_commit_is_amended_or_dropped() {
    let world = World::new(&START);
    add_upstream(&world);
    let (a, b) = both_committed(&world);
    all_refused(
        &a,
        "would rewrite commits of «B»",
        &[
            "git commit --amend -m x",
            "git rebase -i HEAD~2",
            "git rebase -i --root",
            "git rebase --onto HEAD~2 HEAD",
            "git rebase origin/main",
            "git pull --rebase",
        ],
    );
    all_refused(
        &a,
        "would drop commits of «B»",
        &[
            "git reset --soft HEAD~",
            "git reset HEAD^",
            "git reset --hard HEAD~2",
            "git reset --keep origin/main",
            "git checkout -B main HEAD~1",
        ],
    );
    all_allowed(
        &b,
        &[
            "git commit --amend -m x",
            "git reset --soft HEAD~",
            "git rebase -i HEAD~1",
        ],
    );
    all_allowed(
        &a,
        &[
            "git revert HEAD",
            "git rebase HEAD~2",
            "git reset --hard",
            "git merge origin/main",
            "git commit --allow-empty -m x && git commit --amend --allow-empty -m y",
        ],
    );

    a.write("a.txt", "a\nby A\nmore\n");
    follow(&a, "git commit -a --amend -m more");
    follow(&a, "git reset --hard HEAD~3");
    assert_eq!(world.read("a.txt"), "a\n");
    follow(&a, "git rebase origin/main");
    assert!(world.exists("up.txt"));
    assert_eq!(world.committed("b.txt"), "b\nby B\n");
}

#[test]
fn a_pushed_commit_can_be_dropped() {
    let world = World::new(&START);
    add_upstream(&world);
    let (a, _) = both_committed(&world);
    world.git(&["push", "-q", "origin", "HEAD:kept"]);
    all_allowed(&a, &["git reset --hard HEAD~1"]);
}

#[test]
fn the_only_branch_with_a_neighbours_commit_is_not_deleted() {
    let world = World::new(&START);
    let (a, _) = both_committed(&world);
    world.git(&["branch", "side"]);
    all_allowed(&a, &["git branch -D side"]);
    world.git(&["reset", "-q", "--hard", "HEAD~1"]);
    follow(&a, "git branch -D side");
}

/// The guard does not ask whether this git has the command.
#[test]
fn git_history_rewrites_no_neighbours_commit() {
    let world = World::new(&START);
    let (a, b) = both_committed(&world);
    all_refused(&a, "would drop commits of «B»", &["git history drop HEAD"]);
    all_refused(
        &a,
        "would rewrite commits of «B»",
        &["git history reword HEAD~", "git history split HEAD"],
    );
    all_allowed(&a, &["git history drop --dry-run HEAD"]);
    all_allowed(&b, &["git history drop HEAD"]);
    follow(&a, "git history drop HEAD~");
    assert_eq!(world.committed("a.txt"), "a\n");
}

/// As above: only a newer git has these.
#[test]
fn git_refs_and_replay_spare_a_neighbours_commit() {
    let world = World::new(&START);
    let (a, b) = both_committed(&world);
    let dropping = [
        "git refs update refs/heads/main HEAD~",
        "git refs update --message back HEAD HEAD~2",
        "git refs delete refs/heads/main",
    ];
    let rewriting = [
        "git replay --onto HEAD~2 HEAD~..main",
        "git replay --onto=HEAD~2 main~..",
    ];
    all_refused(&a, "would drop commits of", &dropping);
    all_refused(&a, "would rewrite commits of «B»", &rewriting);
    all_allowed(
        &a,
        &[
            "git refs list refs/heads/main HEAD~",
            "git refs create refs/heads/old HEAD~",
            "git replay --ref-action=print --onto HEAD~2 HEAD~..main",
        ],
    );
    all_allowed(&b, &dropping[..1]);
}

#[test]
fn commits_are_followed_through_the_earlier_commands_of_a_call() {
    let world = World::new(&START);
    add_upstream(&world);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("b.txt", "by B\n");
    b.commit("theirs").ok();
    a.write("a.txt", "by A\n");
    all_refused(
        &a,
        "commits of «B»",
        &[
            "git commit -am x && git reset --hard HEAD~2",
            "git commit -am x && git reset --hard origin/main",
            "git commit -am x; git reset --soft HEAD^; git commit --amend -m y",
            "git pull; git commit -a --amend --no-edit",
        ],
    );
    all_allowed(
        &a,
        &[
            "git commit -am x && git reset --hard HEAD~",
            "git commit -am x && git commit --amend -m y",
            "git merge origin/main && git reset --hard ORIG_HEAD",
            "git commit -am x && git push && git reset --hard origin/main",
        ],
    );
    a.commit("own").ok();
    all_refused(
        &a,
        "commits of «B»",
        &["git reset --soft HEAD~ && git commit --amend -m y"],
    );
}

#[test]
fn the_offer_for_a_reset_after_a_fetch_fetches_too() {
    let world = World::new(&START);
    add_upstream(&world);
    world.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let (a, _) = both_have_work(&world);
    follow(&a, "git fetch && git reset --hard origin/main");
    assert!(world.exists("up.txt") && world.read("a.txt") == "a\n");
    assert_b_is_untouched(&world);
}
