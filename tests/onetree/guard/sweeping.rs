use super::*;

#[test]
fn staging_or_committing_a_neighbours_work_is_refused() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "would stage the work of «B»",
        &[
            "git add -A",
            "git add .",
            "git add src",
            "git add -u",
            "git add *",
            "git stage '*.txt'",
            "git add a.txt b.txt",
            "cd src && git add --all",
            "git add -- ':(glob)**/n*'",
            "git add :/",
        ],
    );
    all_refused(
        &a,
        "would commit the work of «B»",
        &[
            "git commit -am x",
            "git commit --all -m x",
            "git commit -m x src",
            "git commit -i b.txt -m x",
            "git commit -a --amend --no-edit",
        ],
    );
    all_allowed(
        &a,
        &[
            "git add a.txt src/c.txt && git commit -m x",
            "git add . ':!b.txt' ':!src'",
            "git add -n .",
            "git commit -m x a.txt",
            "git commit -a --dry-run",
            "git add -N .",
        ],
    );
    follow(&a, "git add -A && git commit -m \"it's mine\"");
    assert_eq!(
        world.git(&["show", "--format=%s", "--name-only"]),
        "it's mine\n\na.txt\nsrc/c.txt\n"
    );
    a.write("a.txt", "more\n");
    follow(&a, "git commit -a --amend --no-edit");
    assert_eq!(world.git(&["log", "--format=%s"]), "it's mine\nstart\n");
    assert_eq!(world.committed("a.txt"), "more\n");
    assert_b_is_untouched(&world);
}

#[test]
fn a_plain_commit_does_not_take_what_a_neighbour_staged() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.run("git add b.txt").ok();
    a.run("git add a.txt").ok();
    all_allowed(
        &a,
        &[
            "git commit -m x a.txt",
            "git reset -q && git add a.txt && git commit -m x",
        ],
    );
    follow(&a, "git commit -m x");
    assert_eq!(world.committed("b.txt"), "b\n");
    assert_eq!(world.git(&["diff", "--cached", "--name-only"]), "b.txt\n");
}

#[test]
fn staging_only_ones_own_lines_of_a_shared_file_is_fine() {
    let world = World::new(&[("list", "one\ntwo\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("list", "from B\none\ntwo\n");
    a.write("list", "from B\none\ntwo\nsomething else\n");
    refused(&a, "git add list");
    a.run("onetree diff | git apply --cached").ok();
    a.run("git commit -m mine").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nsomething else\n");
}

#[test]
fn a_pre_commit_hook_does_not_run_over_a_neighbours_work() {
    let world = World::new(&START);
    world.script("../hooks/pre-commit", "#!/bin/sh\necho hook ran\n");
    world.git(&[
        "config",
        "core.hooksPath",
        &format!("{}/hooks", world.top.display()),
    ]);
    let (a, b) = both_have_work(&world);
    all_refused(
        &a,
        "pre-commit hook",
        &["git add a.txt && git commit -m x", "git commit -m x a.txt"],
    );
    all_allowed(
        &a,
        &[
            "git commit -nm x a.txt",
            "git -c core.hooksPath=/dev/null commit -m x a.txt",
        ],
    );
    follow(&a, "git commit -m x a.txt").says("hook ran");
    assert_b_is_untouched(&world);
    b.commit("done").ok();
    a.run("echo more >> a.txt && git commit -am x")
        .ok()
        .says("hook ran");
}

#[test]
fn a_stale_index_does_not_revert_a_neighbours_commit() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    a.run("git add a.txt").ok();
    world.sh("cp .git/index ../index").ok();
    b.commit("by B").ok();
    world.sh("cp ../index .git/index").ok();
    all_refused(
        &a,
        "revert «B» (b.txt, src/d.txt, src/new.txt)",
        &["git commit -m x"],
    );
    all_refused(&a, "revert «B» (src/new.txt)", &["git commit -am x"]);
    all_allowed(
        &a,
        &[
            "git add -A && git commit -m x",
            "git reset -q && git commit -am x",
            "git commit -m x a.txt",
        ],
    );
    follow(&a, "git commit -m x");
    assert_eq!(world.committed("src/new.txt"), "by B\n");
}

#[test]
fn a_deliberate_revert_is_not_a_stale_index() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("b.txt", "b\nby B\n");
    b.commit("by B").ok();
    a.run("git revert -n HEAD").ok();
    a.run("git commit -m revert").ok();
}

/// A is in a merge that conflicts in `a.txt`; B has staged `b.txt` meanwhile.
fn conflicted(world: &World) -> Agent<'_> {
    world.sh("git checkout -qb other && echo x > a.txt && git commit -qam x && git checkout -q main && echo y > a.txt && git commit -qam y").ok();
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("git merge other").code(1);
    b.write("b.txt", "b\nby B\n");
    b.run("git add b.txt").ok();
    a
}

#[test]
fn a_merge_can_be_finished_or_given_up() {
    let world = World::new(&START);
    let a = conflicted(&world);
    a.write("a.txt", "both\n");
    follow(&a, "git commit -a --no-edit");
    assert_eq!(world.committed("a.txt"), "both\n");
    world.git(&["rev-parse", "HEAD^2"]);
    assert_eq!(world.owners(), ["b.txt: B"]);

    let world = World::new(&START);
    follow(&conflicted(&world), "git merge --abort");
    assert_eq!(world.owners(), ["b.txt: B"]);
}

#[test]
fn a_merge_is_finished_without_what_the_call_unstages() {
    let world = World::new(&START);
    let a = conflicted(&world);
    a.write("a.txt", "both\n");
    a.write("key", "secret\n");
    follow(&a, "git add -A && git reset -q key && git commit --no-edit");
    assert_eq!(world.committed("a.txt"), "both\n");
    assert_eq!(world.owners(), ["b.txt: B", "key: A"]);
}

#[test]
fn the_offer_for_untracking_and_adding_again_untracks_only_what_is_ignored() {
    for command in [
        "git rm -rq --cached . && git add . && git commit -m x",
        "git rm -r --cached src && git add .",
        "git rm -r --cached src && git add src a.txt && git commit -m x",
    ] {
        let world = World::new(&[&START[..], &[("src/out/x", "x\n")]].concat());
        let (a, _) = both_have_work(&world);
        world.save(".git/info/exclude", "out/\n");
        follow(&a, command);
        let changed = world.git(&["show", "--format=", "--name-status"]);
        assert_eq!(
            changed, "M\ta.txt\nM\tsrc/c.txt\nD\tsrc/out/x\n",
            "{command}"
        );
        assert_b_is_untouched(&world);
    }
}

#[test]
fn the_offer_forces_and_marks_only_files_without_others_work() {
    for (command, changed) in [
        ("git add -f x b.txt && git commit -m x", "x"),
        ("git add -f . && git commit -m x", "x"),
        (
            "git add --chmod=+x *.txt && git commit -m x",
            "100755 a.txt",
        ),
    ] {
        let world = World::new(&START);
        let (a, _) = both_have_work(&world);
        world.save(".git/info/exclude", "x\n");
        a.write("x", "by A\n");
        follow(&a, command);
        let tree = world.git(&["ls-tree", "--format=%(objectmode) %(path)", "HEAD"]);
        assert!(
            tree.contains(&format!("{changed}\n")) && tree.contains("100644 b.txt"),
            "{command}: {tree}"
        );
        assert_b_is_untouched(&world);
    }
}

#[test]
fn no_commit_is_offered_that_would_have_nothing_in_it() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "None of it is yours",
        &["git commit -m x b.txt", "git add b.txt && git commit -m x"],
    );
}

#[test]
fn an_offer_counts_on_what_the_call_would_have_written() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    a.onetree(&["discard", "--all"]).ok();
    let ignore = "echo a.txt >> .gitignore";
    let command = format!("{ignore} && git rm --cached a.txt && git add -A && git commit -m x");
    let refusal = refused(&a, &command);
    assert!(refusal.contains("run that again first"), "{refusal}");
    a.run(ignore).ok();
    a.run(suggestion(&refusal)).ok();
    let changed = world.git(&["show", "--format=", "--name-status"]);
    assert_eq!(changed, "A\t.gitignore\nD\ta.txt\n");
}
