use super::*;

#[test]
fn the_branch_does_not_change_under_a_neighbour() {
    let world = World::new(&START);
    add_upstream(&world);
    world.sh("git branch taken && git branch other && git checkout -q other && git checkout -q main && git -C ../origin branch far && git fetch -q").ok();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("ls").ok();
    all_allowed(&a, &["git checkout other"]);
    b.write("gone", "by B\n");
    b.run("rm gone").ok();
    all_refused(
        &a,
        "would change the branch under «B»",
        &[
            "git checkout other",
            "git switch other",
            "git checkout -b new",
            "git switch -c new other",
            "git checkout -",
            "git switch --detach",
            "git checkout origin/main",
            "git checkout far",
            "git checkout -t origin/far",
            "git checkout --orphan empty",
            "git checkout -b \"fix-$RANDOM\"",
            "git branch new && git checkout new",
            "git rebase main other",
            "git bisect start origin/main main",
            "git symbolic-ref HEAD refs/heads/other",
            "gh pr checkout 7",
        ],
    );
    all_allowed(
        &a,
        &[
            "git checkout main",
            "git switch main",
            "git checkout",
            "git checkout HEAD",
            "git branch new",
            "git checkout a.txt",
            "git checkout other -- a.txt",
            "git checkout nosuch",
            "git checkout -b other",
            "git worktree add -b new ../new && cd ../new && git checkout other",
            "gh pr view 7",
            "git bisect log",
        ],
    );
    follow(&a, "git switch -c fix/it");
    a.onetree(&["branch"]).ok().says("fix/it");
    for (command, folder, branch) in [
        ("git checkout -", "other", "other\n"),
        ("git checkout far", "far", "far\n"),
        ("git switch -d origin/main", "detached", ""),
        ("git checkout --detach", "detached-2", ""),
        ("git checkout -B taken", "taken", "taken\n"),
    ] {
        follow(&a, command);
        assert_eq!(
            world.git(&[
                "-C",
                &format!("../repo-{folder}"),
                "branch",
                "--show-current"
            ]),
            branch
        );
    }
    assert_eq!(world.git(&["branch", "--show-current"]), "main\n");
    a.at("../repo-other").run("git checkout -b mine").ok();
}

#[test]
fn a_stash_before_a_switch_leads_to_a_worktree() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    follow(&a, "git stash && git checkout -b new");
    assert!(world.exists("../repo-new/a.txt"));
}

#[test]
fn a_neighbour_is_told_of_a_forced_switch() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    a.onetree(&[
        "run",
        "--force",
        "--",
        "git",
        "checkout",
        "-qb",
        "elsewhere",
    ])
    .ok();
    b.run("true").ok().says("elsewhere");
    b.run("true").ok().silent();
}

#[test]
fn a_switch_beside_a_session_that_has_only_read_is_told_to_both() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("ls").ok();
    a.run("git switch -qc topic")
        .ok()
        .says("shared with «B», whose commits would now land on topic")
        .says("run `onetree branch topic`: it puts the checkout back on main");
    world.session("C").run("make --version").ok();
    a.run("git switch -q main").ok().silent();
    a.run("git switch -q topic").ok();
    b.run("ls")
        .says("changed under you, from main to topic")
        .says("`onetree branch NAME`");
}

#[test]
fn who_switched_may_switch_back_under_a_neighbour_that_has_begun_to_write() {
    let world = World::new(&START);
    let [a, b, c] = ["A", "B", "C"].map(|it| world.session(it));
    b.run("ls").ok();
    world.script("../start", "#!/bin/sh\ngit switch -qc topic\n");
    a.run("../start").says("back on main");
    b.run("echo 1 > new").ok();
    c.run("git switch -q main").code(125);
    a.run("git switch -q main && onetree branch other").ok();
    b.run("ls").says("changed under you, from topic to main");
    a.run("git switch -q topic").code(125);
    world.git(&["switch", "-qc", "users"]);
    a.run("true").says("changed under you");
    a.run("git switch -q main").code(125);
}

#[test]
fn a_switch_back_is_refused_once_a_neighbour_has_committed_on_the_new_branch() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("ls").ok();
    a.run("git switch -qc topic").ok();
    b.run("echo 1 > new").ok();
    b.run("onetree commit -m new").ok();
    a.run("git switch -q main").code(125).says("under «B»");
}

#[test]
fn a_neighbour_whose_running_command_has_written_stands_in_the_way_of_a_switch() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    let waiting = b.hold("true", "echo 1 > new");
    a.run("git switch -qc first").ok();
    let testing = b.hold("echo 1 > other", "true");
    a.run("git switch -qc second").code(125).says("under «B»");
    waiting.finish().ok();
    testing.finish().ok();
}
