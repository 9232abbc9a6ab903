use super::*;

#[test]
fn a_stash_that_takes_a_neighbours_work_is_refused() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "would take off the disk uncommitted work of «B»",
        &[
            "git stash",
            "git stash -q",
            "git stash push -m wip",
            "git stash save a.txt",
            "git stash -k",
            "git stash -- src",
            "git stash push -u src/new.txt",
            "git stash --all",
        ],
    );
    all_allowed(
        &a,
        &[
            "git stash push a.txt",
            "git stash --staged",
            "git stash create",
            "git stash pop",
            "git stash -- src/c.txt",
        ],
    );
    all_refused(
        &a,
        "--alone=head -- make",
        &["git stash && make && git stash pop && git push"],
    );
    let out = follow(&a, "git stash && cat a.txt b.txt; git stash pop");
    assert_eq!(out.stdout, "a\nb\n");
    assert_b_is_untouched(&world);
}

#[test]
fn an_autostash_is_a_stash() {
    let world = World::new(&START);
    add_upstream(&world);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "onetree pull",
        &[
            "git pull --rebase --autostash",
            "git pull --autostash origin main",
            "git rebase --autostash",
            "git -c rebase.autostash=true pull -r",
            "git stash && git pull && git stash pop",
        ],
    );
    all_allowed(
        &a,
        &["git pull", "git pull --rebase", "git merge origin/main"],
    );
    world.git(&["config", "rebase.autoStash", "true"]);
    all_allowed(&a, &["git pull", "git pull --rebase --no-autostash"]);
    world.git(&["config", "pull.rebase", "true"]);
    all_refused(&a, "«B»", &["git pull", "git rebase origin/main"]);
    let squash = refused(&a, "git merge --autostash --squash origin/main");
    assert!(suggestion(&squash).contains("--squash"), "{squash}");
    follow(&a, "git pull");
    assert!(world.exists("up.txt"));
    assert_b_is_untouched(&world);
}

#[test]
fn a_merge_is_suggested_without_its_autostash() {
    let world = World::new(&START);
    add_upstream(&world);
    world.git(&["config", "merge.autoStash", "true"]);
    let (a, _) = both_have_work(&world);
    follow(&a, "git merge origin/main").never_says("utostash");
    assert!(world.exists("up.txt"));
    all_allowed(&a, &["git merge origin/main"]);
    assert_b_is_untouched(&world);
}

#[test]
fn a_neighbours_stash_is_not_dropped() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.run("git stash push -u b.txt src/new.txt").ok();
    a.run("git stash push a.txt").ok();
    all_refused(
        &a,
        "«B» (b.txt, src/new.txt)",
        &[
            "git stash clear",
            "git stash drop 1",
            "git stash drop stash@{1}",
        ],
    );
    a.run("git stash drop").ok();
    follow(&a, "git stash drop");
    b.run("git stash apply").ok();
    a.run("git stash drop").ok();
}

#[test]
fn pruning_the_reflog_drops_the_stash() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.run("git stash push b.txt").ok();
    let pruning = [
        "git reflog expire --expire=now --all",
        "git reflog delete stash@{0}",
    ];
    all_refused(&a, "«B» (b.txt)", &pruning);
    all_allowed(
        &a,
        &["git reflog -5", "git reflog expire --expire=now HEAD"],
    );
}

#[test]
fn an_ignored_file_outlives_a_dropped_stash_of_everything() {
    let world = World::new(&START);
    world.save(".git/info/exclude", ".env\n");
    world.save(".env", "MODE=local\n");
    let a = world.session("A");
    a.run("git stash -qa && git stash drop").ok();
    a.onetree(&["restore", ".env"]).ok();
    assert_eq!(world.read(".env"), "MODE=local\n");
}
