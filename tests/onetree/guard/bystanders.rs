//! Work of the user, of a session that is no neighbour, and of nobody for sure.

use super::*;

#[test]
fn the_users_work_is_wiped_only_on_the_second_try() {
    let world = World::new(&START);
    let a = world.session("A");
    // Each new edit is warned of again.
    for _ in 0..2 {
        world.save("b.txt", "b\nby the user\n");
        world.save("draft", "by the user\n");
        let wipe = "git checkout -- b.txt; git clean -fq";
        a.run(wipe)
            .code(125)
            .says("the user (b.txt)")
            .says("the user (draft)");
        a.run(wipe).ok().says("onetree restore");
        assert!(!world.exists("draft"));
    }
}

#[test]
fn the_same_call_through_two_hooks_is_no_second_try() {
    let world = World::new(&START);
    world.save("b.txt", "b\nby the user\n");
    let refuses = |id| {
        let call = json!({"command": "git reset --hard", "call": id});
        world.session("A").hook("before", call)["refuse"].is_string()
    };
    assert_eq!(
        ["1", "1", "2", "2"].map(refuses),
        [true, true, false, false]
    );
}

#[test]
fn a_sweep_takes_the_users_work_only_by_name_or_on_the_second_try() {
    let world = World::new(&START);
    let a = world.session("A");
    world.save("draft", "by the user\n");
    for text in ["one\n", "two\n"] {
        a.write("a.txt", text);
        follow(&a, "git add -A");
    }
    a.run("git add draft").ok();
    a.run("git commit -qm named").ok();
    world.save("b.txt", "by the user\n");
    a.run("git add -A").code(125);
    a.run("git add -A").ok();
    a.run("git commit -qm insisted").ok();
    world.sh("echo more >> b.txt && git add b.txt").ok();
    all_refused_once(
        &a,
        "would commit the work of the user",
        &["git commit -m x"],
    );
    world.save("a.txt", "by the user\n");
    let refusal = refused(&a, "git commit -am x");
    assert!(!refusal.contains("would stage"), "{refusal}");
}

#[test]
fn the_users_work_may_be_stashed_but_not_dropped() {
    let world = World::new(&START);
    let a = world.session("A");
    world.save("b.txt", "b\nby the user\n");
    all_refused(
        &a,
        "the user (b.txt)",
        &[
            "git stash && git stash drop",
            "git stash; git stash pop; git add -A",
        ],
    );
    a.run("git stash -q").ok();
    all_refused_once(&a, "the user (b.txt)", &["git stash drop"]);
    a.run("git stash pop").ok();
}

#[test]
fn an_unsure_change_is_guarded_like_its_sessions_work() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    world.script("../generate", "#!/bin/sh\necho made > made.sql\n");
    b.shell("../generate");
    assert_eq!(world.owners(), ["made.sql: (unsure)"]);
    all_refused(
        &a,
        "«B» (made.sql)",
        &["git add -A", "git add -A", "rm made.sql"],
    );
    all_allowed(&b, &["git add -A", "git clean -f"]);
}

#[test]
fn the_users_unpushed_commit_is_dropped_only_on_the_second_try() {
    let world = World::new(&START);
    add_upstream(&world);
    world.sh("echo more >> a.txt && git commit -qam mine").ok();
    let a = world.session("A");
    all_allowed(&a, &["git reset --soft HEAD~", "git pull --rebase"]);
    all_refused_once(
        &a,
        "would drop commits of the user",
        &["git reset --hard origin/main"],
    );
}

#[test]
fn a_commit_stops_once_when_the_branch_has_changed() {
    let world = World::new(&START);
    let a = world.session("A");
    a.write("a.txt", "by A\n");
    world.git(&["switch", "-qc", "other"]);
    a.run("git commit -qam x")
        .code(125)
        .says("another branch than main");
    a.run("git commit -qam x").ok();
}

#[test]
fn an_index_that_has_lost_its_entries_is_not_committed() {
    let world = World::new(&START);
    let a = world.session("A");
    a.write("a.txt", "by A\n");
    world.git(&["read-tree", "--empty"]);
    all_allowed(
        &a,
        &[
            "git add -A && git commit -m x",
            "git reset -q && git commit -am x",
        ],
    );
    all_refused(
        &a,
        "lost its entries",
        &["git commit -m x", "git commit -m x"],
    );
    a.write("key", "secret\n");
    follow(&a, "git add a.txt && git commit -m x");
    assert_eq!(world.git(&["show", "--format=", "--name-only"]), "a.txt\n");
}

#[test]
fn a_session_alone_hears_of_its_unsure_changes_only_when_they_are_wiped() {
    let world = World::new(&START);
    let a = world.session("A");
    world.script(
        "../generate",
        "#!/bin/sh\necho made $1 > made.sql; echo made $1 >> a.txt\n",
    );
    let hears = |command: &str| {
        let call = json!({"command": command});
        assert_eq!(
            a.hook("before", call.clone()).get("refuse"),
            None,
            "{command}"
        );
        world.sh(command).ok();
        a.hook("after", call).to_string()
    };
    for command in [
        "../generate",
        "git stash -u",
        "git stash pop",
        "rm made.sql && ../generate again",
        "git add a.txt",
        "../generate more",
        "git stash",
        "git stash apply",
    ] {
        let heard = hears(command);
        assert!(!heard.contains("[one tree]"), "{command}: {heard}");
    }
    let heard = hears("git checkout .");
    assert!(
        heard.contains("have gone from a.txt. If they were not yours"),
        "{heard}"
    );
}

#[test]
fn what_a_neighbours_running_command_has_written_is_not_taken_for_the_users() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    world.save("draft", "by the user\n");
    b.hook(
        "before",
        json!({"command": "python3 generate.py && pytest"}),
    );
    world.sh("sleep 0.02; echo by b >> b.txt").ok();
    all_refused(
        &a,
        "«B» (b.txt)",
        &["git commit -am all", "git checkout b.txt"],
    );
    all_refused_once(&a, "the user (draft)", &["git clean -f"]);
}

#[test]
fn what_a_neighbours_running_command_has_deleted_is_not_taken_for_the_users() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    world.sh("rm a.txt").ok();
    b.hook("before", json!({"command": "python3 generate.py"}));
    world.sh("rm b.txt").ok();
    all_refused(&a, "«B» (b.txt)", &["git commit -am all"]);
    all_refused_once(&a, "the user (a.txt)", &["git checkout a.txt"]);
}

#[test]
fn a_save_during_a_neighbours_open_command_is_committed_by_name_on_the_second_try() {
    for commands in [
        &["git add b.txt && git commit -qm named"][..],
        &["git commit -qm named b.txt"],
        &["git add b.txt", "git commit -qm named"],
    ] {
        let world = World::new(&START);
        let (a, b) = (world.session("A"), world.session("B"));
        b.hook("before", json!({"command": "npm test"}));
        world.sh("sleep 0.02; echo saved > b.txt").ok();
        all_refused(&a, "«B» (b.txt)", &["git add -A", "git rm -f b.txt"]);
        a.run(commands[0]).code(125);
        for command in commands {
            a.run(command).ok();
        }
        assert_eq!(world.committed("b.txt"), "saved\n");
    }
}
