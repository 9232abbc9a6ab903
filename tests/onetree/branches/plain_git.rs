//! What agents type by habit.

use super::*;

#[test]
fn the_usual_branch_and_push_is_offered_as_one_command() {
    let message = "\"$(cat <<'EOF'\nAdd pets\n\nIt's a list.\nEOF\n)\"";
    for usual in [
        format!("git checkout -b pets && git add list && git commit -m {message} && git push -u origin pets"),
        "git switch -c pets origin/main; git add -A; git commit -q -m 'Add pets' -m \"It's a list.\"; git status; git push origin HEAD".into(),
        "git checkout -b pets && git commit -am \"Add pets\n\nIt's a list.\" && git push".into(),
    ] {
        let world = cloned(&[("list", "1\n"), ("other", "1\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.write("other", "B's draft\n");
        a.write("list", "A\n");
        a.run(&offered(&a.run(&usual).code(125))).ok().says("gh pr create --head pets");
        let pushed = world.git(&["-C", "../remote", "show", "--format=%B", "--name-only", "pets"]);
        assert_eq!(pushed, "Add pets\n\nIt's a list.\n\n\nlist\n", "{usual}");
        assert_eq!(world.git(&["status", "-sb"]), "## main...origin/main [ahead 1]\n M other\n");
    }
}

#[test]
fn a_pull_request_in_the_same_command_gets_its_head() {
    let world = in_turn();
    world.session("B").write("other", "B's draft\n");
    let stop = world
        .session("A")
        .run("git checkout -b pets && git push -u origin pets && gh pr create --fill");
    assert_eq!(
        offered(&stop),
        "onetree branch pets && onetree push && gh pr create --fill --head pets"
    );
    let stop = world
        .session("A")
        .run("git checkout -b pets && make || git push");
    assert_eq!(offered(&stop), "onetree branch pets");
}

#[test]
fn commits_amends_and_resets_with_plain_git_follow() {
    let world = in_turn();
    let a = world.session("A");
    a.onetree(&["branch", "pets"]).ok();
    a.run("echo a > new; git add new; git commit -qm plain")
        .ok()
        .silent();
    assert_eq!(subjects(&world, "pets"), "plain A start");
    a.run("git push -q origin pets").ok();
    a.run("git commit -q --amend -m amended").ok();
    assert_eq!(subjects(&world, "pets"), "amended A start");
    a.onetree(&["push"]).ok();
    a.run("git reset -q HEAD~").ok();
    assert_eq!(subjects(&world, "pets"), "A start");

    replace(&world, &a, "list", "from B", "from B, fixed");
    let said = a
        .run("git commit -qam fix")
        .ok()
        .says("pets stays as it was");
    a.run("touch x").ok().silent();
    a.run(&offered(&said)).ok();
    assert_eq!(subjects(&world, "pets"), "fix A B start");
}

#[test]
fn git_push_does_not_publish_a_pull_requests_commits() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    a.onetree(&["branch", "pets"]).ok();
    for push in [
        "git push",
        "git push origin HEAD",
        "git push --all origin",
        "git push origin main:other",
    ] {
        b.run(push).code(125).says("pets («A»)");
    }
    assert_eq!(offered(&a.run("git push").code(125)), "onetree push");
    b.run("git push -n").ok();
    b.run(&offered(&b.run("git push"))).ok();
    b.run("git push -q origin HEAD~2:main").ok();
    assert_eq!(on_remote(&world, "main"), "start");
    assert_eq!(on_remote(&world, "b"), "B start");
}

#[test]
fn git_push_says_whose_commits_went() {
    let world = in_turn();
    let a = world.session("A");
    a.run("git push -q")
        .ok()
        .says("1 commit of «A» and 1 commit of «B»");
    a.run("echo a > new; git add new; git commit -qm own; git push -q")
        .ok()
        .silent();
}

#[test]
fn a_pre_push_hook_beside_a_neighbours_work_is_pointed_to_onetree_push() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    world.script(".git/hooks/pre-push", "#!/bin/sh\n! grep -q broken other\n");
    a.run("git push -q origin HEAD~:main").ok();
    b.write("other", "broken\n");
    let stop = a.run("git push").code(125).says("pre-push").says("«B»");
    assert_eq!(offered(&stop), "onetree push");
    a.run("git push -q --no-verify").ok();
}

/// What both remotes hold.
fn published(world: &World) -> String {
    let refs = "for r in remote fork; do git -C ../$r for-each-ref --format=\"$r %(refname) %(subject)\"; done";
    world.sh(refs).ok().stdout
}

fn with_fork() -> World {
    let world = cloned(&[("list", "1\n"), ("other", "1\n")]);
    world
        .sh("git init -q --bare ../fork; git remote add fork ../fork")
        .ok();
    world.session("B").write("other", "broken\n");
    world
}

#[test]
fn an_offer_pushes_to_no_other_place_than_the_refused_call() {
    let world = with_fork();
    let (a, before) = (world.session("A"), published(&world));
    for (n, (setup, push)) in [
        ("", "git push fork main"),
        ("", "git push --repo=fork"),
        ("", "git push ../fork"),
        ("", "git push --dry-run"),
        ("", "git push origin HEAD~"),
        ("", "git push origin HEAD~:main"),
        ("", "git push origin :old"),
        ("", "git push origin HEAD:refs/for/main"),
        ("", "git push origin \"$BRANCH\""),
        ("", "git push -o ci.skip"),
        ("", "git -c remote.pushDefault=fork push"),
        ("git tag v1", "git push origin v1"),
        ("", "git push --tags"),
        (
            "git config remote.origin.push HEAD:refs/for/main",
            "git push",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        world.sh(setup).ok();
        a.write("list", format!("A {n}\n"));
        let stop = a.run(&format!("git commit -am wip && {push}")).code(125);
        a.run(&offered(&stop)).ok();
        assert_eq!(world.committed("list"), format!("A {n}\n"));
        assert_eq!(published(&world), before, "{push}");
    }
}

#[test]
fn a_new_branch_is_pushed_only_if_the_refused_call_pushes_it() {
    let world = with_fork();
    let a = world.session("A");
    a.write("list", "A\n");
    for usual in [
        "git checkout -b pets && git commit -am A && git push -u fork pets",
        "git checkout -b pets && git commit -am A && git push origin main",
        "git checkout -b pets && git commit -am A && git push origin HEAD:main",
        "git checkout -b pets && git commit -am A && git checkout - && git push",
        "git checkout -b pets && git pull origin develop && git push",
    ] {
        assert_eq!(
            offered(&a.run(usual).code(125)),
            "onetree branch pets",
            "{usual}"
        );
    }
    let stop = a.run("git commit -am A && git push origin HEAD:feat");
    a.run(&offered(&stop)).ok();
    assert_eq!(on_remote(&world, "feat"), "A start");
    assert_eq!(on_remote(&world, "main"), "start");
}

#[test]
fn a_whole_equivalent_leaves_out_what_the_refused_call_does() {
    let world = with_fork();
    let a = world.session("A");
    a.write("list", "A\n");
    a.write("secret", "A\n");
    let stop = a.run("git checkout -b pets && git add . ':!secret' && git commit -m A && git push");
    a.run(&offered(&stop)).ok();
    let pushed = world.git(&[
        "-C",
        "../remote",
        "show",
        "--format=",
        "--name-only",
        "pets",
    ]);
    assert_eq!(pushed, "list\n");
}

#[test]
fn an_offer_pulls_from_no_other_place_than_the_refused_call() {
    for pull in [
        "git stash && git pull origin develop && git stash pop",
        "git pull --autostash origin develop && git push",
        "git fetch -q && git rebase --autostash origin/develop",
    ] {
        let world = with_fork();
        world.git(&["push", "-q", "origin", "main:develop"]);
        for branch in ["develop", "main"] {
            forge(
                &world,
                &format!(
                    "touch {branch}; git add .; git commit -qm {branch}; git push -q origin HEAD:{branch}"
                ),
            );
        }
        let a = world.session("A");
        a.run(&offered(&a.run(pull).code(125))).ok();
        assert_eq!(subjects(&world, "HEAD"), "develop start", "{pull}");
    }
}

#[test]
fn any_push_has_a_way_past_a_hook_that_would_see_a_neighbours_work() {
    let world = with_fork();
    let a = world.session("A");
    a.write("list", "A\n");
    a.commit("A").ok();
    world.git(&["tag", "v1"]);
    world.script(
        ".git/hooks/pre-push",
        "#!/bin/sh\ngrep -q 1 other && echo hook passed\n",
    );
    for push in [
        "git push origin HEAD:feat",
        "git push fork main",
        "git push origin v1",
        "git push origin HEAD:old",
        "git push origin --delete old",
    ] {
        let stop = a.run(push).code(125).says("pre-push").says("«B»");
        a.run(&offered(&stop)).ok().says("hook passed");
    }
    assert_eq!(
        published(&world),
        "remote refs/heads/feat A\nremote refs/heads/main start\nremote refs/tags/v1 A\nfork refs/heads/main A\n"
    );
}

#[test]
fn a_refused_push_to_another_place_is_not_answered_by_one_to_the_usual() {
    let world = in_turn();
    world
        .sh("git init -q --bare ../fork; git remote add fork ../fork")
        .ok();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("onetree branch bs && onetree push").ok();
    let before = published(&world);
    for push in ["git push origin --delete bs", "git push fork main"] {
        a.run(&offered(&a.run(push).code(125))).ok();
        assert_eq!(published(&world), before, "{push}");
    }
    a.run("git push -q fork a").ok();
}

#[test]
fn a_forced_push_spares_a_neighbours_commits() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    world.git(&["push", "-q"]);
    a.run("git commit -q --amend -m reworded && git push -qf")
        .ok();
    for push in [
        "git reset -q --hard HEAD~2 && git push -qf",
        "git push origin +HEAD~2:main",
    ] {
        a.run(push).code(125).says("«B»");
    }
    b.write("other", "B\n");
    b.run("onetree commit -m more && onetree branch bs && onetree push")
        .ok();
    a.run("git push origin --delete bs").code(125).says("«B»");
    b.run("git push -q origin --delete bs").ok();
    assert_eq!(on_remote(&world, "main"), "reworded B start");
}

#[test]
fn other_habits_have_a_whole_equivalent_too() {
    let rest = "git add list && git commit -m A && git push -u origin pets";
    for usual in [
        format!("git fetch -q && git checkout -b pets origin/main && {rest} && git checkout main"),
        format!("git branch pets && git checkout pets && {rest}"),
        format!("git branch -m pets && {rest}"),
        format!(
            "git stash && git checkout main && git pull && git switch -c pets && git stash pop && {rest}"
        ),
        format!("git checkout -b pets && sh -n list && {rest}"),
        "git checkout -b pets && git commit -aF - <<EOF\nA\nEOF\ngit push origin pets".into(),
    ] {
        let world = cloned(&[("list", "1\n"), ("other", "1\n")]);
        let a = world.session("A");
        world.session("B").write("other", "B's draft\n");
        a.write("list", "A\n");
        a.run(&offered(&a.run(&usual).code(125))).ok();
        assert_eq!(on_remote(&world, "pets"), "A start", "{usual}");
        assert_eq!(world.owners(), ["other: B"]);
    }
}

#[test]
fn a_branch_is_not_pushed_without_the_commit_of_the_same_call() {
    for start in ["", "git checkout pets && "] {
        let world = in_turn();
        let a = world.session("A");
        a.onetree(&["branch", "pets"]).ok();
        a.write("new", "a\n");
        let usual = format!("{start}git add new && git commit -m more && git push origin pets");
        a.run(&offered(&a.run(&usual).code(125))).ok();
        assert_eq!(on_remote(&world, "pets"), "more A start");
    }
}
