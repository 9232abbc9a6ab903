use super::*;

#[test]
fn push_sends_only_the_branch_and_ends_with_the_pull_request() {
    let world = in_turn();
    let a = world.session("A");
    a.onetree(&["branch", "pets"]).ok();
    let pushed = a
        .onetree(&["push"])
        .ok()
        .says("1 commit of «A» to origin/pets");
    assert!(pushed.stdout.ends_with("    gh pr create --head pets\n"));
    a.onetree(&["push"]).ok().says("up to date");
    a.write("new", "a\n");
    a.onetree(&["commit", "--amend", "-m", "amended"]).ok();
    a.onetree(&["push"]).ok();
    assert_eq!(on_remote(&world, "pets"), "amended start");
    assert_eq!(on_remote(&world, "main"), "start");
    assert_eq!(subjects(&world, "pets@{upstream}"), "amended start");
}

#[test]
fn the_shared_branch_is_held_back_while_it_has_a_pull_requests_commits() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    a.onetree(&["branch", "pets"]).ok();
    let stop = b.onetree(&["push"]).code(1).says("pets («A»)");
    b.run(&offered(&stop)).ok();
    assert_eq!(on_remote(&world, "main"), "start");
    assert_eq!(on_remote(&world, "b"), "B start");
}

#[test]
fn pre_push_sees_exactly_what_is_pushed() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    let (log, veto) = (world.top.join("log"), world.top.join("veto"));
    let hook = format!(
        "#!/bin/sh\nread ref id to old\necho $1 $ref $to $(git log -1 --format=%s $id) $(cat list other) >> {}\ntest ! -e {}\n",
        log.display(),
        veto.display()
    );
    world.script(".git/hooks/pre-push", &hook);
    b.write("other", "broken\n");
    world.save(&veto, "");
    a.onetree(&["push"]).code(1).says("pre-push hook failed");
    assert_eq!(on_remote(&world, "main"), "start");
    std::fs::remove_file(veto).unwrap();
    a.onetree(&["branch", "pets"]).ok();
    a.onetree(&["push"]).ok();
    assert_eq!(
        world.read(log),
        "origin refs/heads/main refs/heads/main A one two from B from A 1\n\
         origin refs/heads/pets refs/heads/pets A one two from A 1\n"
    );
}

#[test]
fn a_push_of_the_shared_branch_says_whose_commits_went_and_never_forces() {
    let world = in_turn();
    let a = world.session("A");
    forge(
        &world,
        "echo 2 > other; git commit -qam theirs; git push -q",
    );
    let stop = a.onetree(&["push"]).code(1).says("the checkout lacks");
    a.run(&offered(&stop))
        .ok()
        .says("1 commit of «A» and 1 commit of «B» to origin/main");
    assert_eq!(on_remote(&world, "main"), "A B theirs start");
    assert_eq!(world.git(&["status", "-sb"]), "## main...origin/main\n");
}

#[test]
fn a_push_from_a_view_moves_the_checkouts_tracking_branch() {
    let world = in_turn();
    world
        .session("A")
        .onetree(&["run", "--alone=head", "--", "git", "push", "-q"])
        .ok();
    assert_eq!(world.git(&["status", "-sb"]), "## main...origin/main\n");
}

#[test]
fn a_reviewers_commit_is_never_overwritten_and_pull_brings_it_in() {
    let world = in_turn();
    let a = world.session("A");
    a.run("onetree branch pets && onetree push").ok();
    forge(
        &world,
        "git checkout -q pets; perl -pi -e 's/from A/from A, reviewed/' list; git commit -qam review; git push -q",
    );
    a.write("new", "a\n");
    a.commit("more").ok();
    a.onetree(&["push"]).code(1).says("onetree pull");
    world.git(&["fetch", "-q"]);
    a.onetree(&["push"]).code(1).says("onetree pull");
    a.onetree(&["pull"]).ok().says("Brought in 1 commit");
    a.onetree(&["pull"]).ok().never_says("Brought in");
    assert_eq!(world.read("list"), "one\ntwo\nfrom B\nfrom A, reviewed\n");
    a.onetree(&["push"]).ok();
    assert_eq!(on_remote(&world, "pets"), "review more A start");
}

#[test]
fn pull_drops_what_arrived_in_whichever_way() {
    let review = "git checkout -q pets; perl -pi -e 's/from A/reviewed/' list; git commit -qam review; git push -q; git checkout -q main";
    let squash = "git merge -q --squash origin/pets; git commit -qm 'Merge pets'";
    for (merge, line) in [
        (
            "git merge -q --no-ff --no-edit origin/pets".to_owned(),
            "from A, better",
        ),
        (
            "git merge -q --ff-only origin/pets".into(),
            "from A, better",
        ),
        (
            "git commit -q --allow-empty -m x; git cherry-pick ..origin/pets".into(),
            "from A, better",
        ),
        (squash.into(), "from A, better"),
        (format!("{review}; {squash}"), "reviewed, better"),
        (
            format!("{review}; git merge -q --no-ff --no-edit pets"),
            "reviewed, better",
        ),
    ] {
        let world = in_turn();
        let (a, b) = (world.session("A"), world.session("B"));
        a.onetree(&["branch", "pets"]).ok();
        b.onetree(&["branch", "bs"]).ok();
        replace(&world, &a, "list", "from A", "from A, better");
        a.run("onetree commit -m better && onetree push").ok();
        append(&world, &b, "list", "B's draft");
        forge(&world, &format!("{merge}; git push -q origin main :pets"));
        a.onetree(&["pull"]).ok().says("pets is upstream");
        assert_eq!(subjects(&world, "origin/main..main"), "B", "{merge}");
        assert_eq!(
            world.git(&["rev-parse", "bs~"]),
            world.git(&["rev-parse", "origin/main"])
        );
        let mut lines = Vec::from_iter(world.read("list").lines().skip(2).map(str::to_owned));
        lines.sort();
        let mut expected = ["B's draft", line, "from B"];
        expected.sort();
        assert_eq!(lines, expected, "{merge}");
        assert_eq!(world.owners(), ["list: B"]);
    }
}

#[test]
fn what_was_committed_or_amended_after_the_push_outlives_the_squash() {
    for (flags, left) in [
        (&["-m", "late"][..], "late B"),
        (&["--amend", "--no-edit"], "A B"),
    ] {
        let world = in_turn();
        let a = world.session("A");
        a.run("onetree branch pets && onetree push").ok();
        replace(&world, &a, "list", "from A", "from A, late");
        a.onetree(&[&["commit"], flags].concat()).ok();
        forge(
            &world,
            "git merge -q --squash origin/pets; git commit -qm Squashed; git push -q origin main :pets",
        );
        a.onetree(&["pull"]).ok();
        assert_eq!(subjects(&world, "origin/main..main"), left);
        assert_eq!(show(&world, "pets:list"), "one\ntwo\nfrom A, late\n");
        assert_eq!(world.read("list").matches("from A").count(), 1);
    }
}

#[test]
fn a_deleted_branch_that_was_not_merged_keeps_its_commits() {
    let world = in_turn();
    let a = world.session("A");
    a.run("onetree branch pets && onetree push").ok();
    forge(
        &world,
        "echo from C >> list; git commit -qam 'Mention pets'; git push -q origin main :pets",
    );
    a.onetree(&["pull"]).ok().never_says("Dropped");
    assert_eq!(subjects(&world, "pets"), "A Mention pets start");
}

#[test]
fn a_branch_on_anothers_moves_to_the_upstream_once_that_is_merged() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("onetree branch bs && onetree push").ok();
    replace(&world, &a, "list", "from B", "from B, fixed");
    a.commit("fix").ok();
    let stop = a.onetree(&["branch", "pets"]).code(1).says("--onto bs");
    a.run(&offered(&stop)).ok();
    a.onetree(&["push"]).ok().says("--head pets --base bs");
    forge(
        &world,
        "git merge -q --squash origin/bs; git commit -qm Squashed; git push -q origin main :bs",
    );
    a.run("onetree pull && onetree push")
        .ok()
        .never_says("--base");
    assert_eq!(on_remote(&world, "pets"), "fix A Squashed start");
}

#[test]
fn pull_follows_a_file_that_was_renamed_upstream() {
    let world = in_turn();
    forge(
        &world,
        "git mv list renamed; git commit -qm rename; git push -q",
    );
    world.session("A").onetree(&["pull"]).ok();
    assert_eq!(world.read("renamed"), "one\ntwo\nfrom B\nfrom A\n");
    assert!(!world.exists("list"));
}

#[test]
fn the_branch_from_before_clear_is_offered() {
    let world = cloned(&[("list", "one\n")]);
    let (old, new) = (world.session("old"), world.session("new"));
    append(&world, &old, "list", "draft");
    old.run("onetree branch pets && onetree commit -m first")
        .ok();
    crate::commit::clear(&world);
    replace(&world, &new, "list", "draft", "final");
    new.commit("second").ok();
    let stop = new.onetree(&["push"]).code(1);
    new.run(stop.stderr.lines().last().unwrap()).ok();
    assert_eq!(on_remote(&world, "pets"), "second first start");
}

#[test]
fn a_commit_that_went_out_with_the_shared_branch_stays_on_a_branch_with_another_base() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    world.git(&["push", "-q", "origin", "main:release"]);
    a.write("a", "a\n");
    a.commit("first").ok();
    a.run("onetree branch fix --onto origin/release && onetree push")
        .ok();
    world.git(&["push", "-q"]);
    a.write("b", "b\n");
    a.commit("second").ok();
    a.run("onetree push && onetree pull && onetree push").ok();
    assert_eq!(on_remote(&world, "fix"), "second first start");
}

#[test]
fn an_amend_that_changes_the_message_and_every_line_is_pushed() {
    for amend in ["onetree commit --amend", "git commit -qa --amend"] {
        let world = cloned(&[("list", "one\n")]);
        let a = world.session("A");
        a.write("a", "cat\n");
        a.run("onetree branch pets && onetree commit -m Cat && onetree push")
            .ok();
        a.write("a", "dog\n");
        let pushed = a.run(&format!("{amend} -m Dog && onetree push")).ok();
        pushed.says("overwrote 1 earlier commit");
        assert_eq!(on_remote(&world, "pets"), "Dog start");
    }
}

#[test]
fn an_amend_does_not_excuse_what_else_its_call_dropped() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.run("onetree branch pets").ok();
    for name in ["cat", "dog"] {
        a.write(name, format!("{name}\n"));
        a.commit(name).ok();
    }
    a.run("git commit -q --amend -m Dog && onetree push && git checkout -qB main origin/main")
        .ok();
    a.write("eel", "eel\n");
    a.commit("eel").ok();
    a.onetree(&["push"]).code(1).says("would lose");
}

#[test]
fn a_commit_that_anothers_amend_has_moved_can_still_be_taken_back() {
    for take_back in ["uncommit", "commit --amend -m Eel"] {
        let world = cloned(&[("list", "one\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.write("b", "b\n");
        b.commit("B").ok();
        for name in ["cat", "dog"] {
            a.write(name, format!("{name}\n"));
            a.commit(name).ok();
        }
        a.run("onetree branch pets && onetree push").ok();
        b.onetree(&["commit", "--amend", "-m", "B2"]).ok();
        a.write("dog", "eel\n");
        a.run(&format!("onetree {take_back} && onetree push")).ok();
        assert!(!on_remote(&world, "pets").contains("dog"));
    }
}

#[test]
fn the_result_of_an_amend_is_not_taken_back_with_it() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("cat", "cat\n");
    a.run("onetree branch pets && onetree commit -m Cat").ok();
    a.run("onetree commit --amend -m 'The cat' && onetree push")
        .ok();
    world.git(&["reset", "-q", "--hard", "origin/main"]);
    a.write("eel", "eel\n");
    a.commit("eel").ok();
    a.onetree(&["push"]).code(1).says("would lose");
}
