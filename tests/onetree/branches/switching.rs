//! The checkout changes branch under sessions that have, or want, a branch of their own.

use std::time::Duration;

use serde_json::json;

use super::*;

/// A takes a branch with plain git, beside a B that has only read.
fn switched_by_a() -> World {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    world.session("B").run("cat list").ok();
    a.run("git switch -qc retries").ok();
    a.write("a", "a\n");
    a.commit("A").ok();
    world
}

#[test]
fn a_base_that_holds_the_switchers_commits_is_a_choice() {
    for (is_pushed, is_compacted) in [(true, false), (true, true), (false, false)] {
        let world = switched_by_a();
        if is_pushed {
            world.session("A").run("git push -qu origin retries").ok();
        }
        if is_compacted {
            world.pass(Duration::from_secs(2 * 86_400));
            world.session("A").run("true").ok();
        }
        let c = world.session("C");
        world.pass(Duration::from_secs(5));
        c.run("true").ok();
        let before = everything(&world);
        let stop = c.onetree(&["branch", "stops"]).code(1);
        let stop = stop.says("would hold 1 commit of «A»");
        assert_eq!(everything(&world), before);
        assert_eq!(offered(&stop), "onetree branch stops --onto origin/main");
        c.run(&offered(&stop)).ok();
        assert_eq!(subjects(&world, "stops"), "start");
        c.run(stop.stderr.lines().last().unwrap()).ok();
        assert_eq!(subjects(&world, "stops"), "A start");
    }
}

#[test]
fn a_branch_that_the_user_chose_is_the_base_and_the_request_names_it() {
    let world = cloned(&[("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("true").ok();
    world.git(&["switch", "-qc", "develop"]);
    a.write("a", "a\n");
    a.commit("A").ok();
    a.onetree(&["push"]).ok();
    b.write("b", "b\n");
    b.commit("B").ok();
    b.run("onetree branch stops && onetree push")
        .ok()
        .says("gh pr create --head stops --base develop");
    assert_eq!(on_remote(&world, "stops"), "B A start");
}

#[test]
fn a_switch_to_the_default_branch_raises_no_question() {
    let world = cloned(&[("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.git(&["switch", "-qc", "old"]);
    a.run("git switch -q main").ok();
    a.write("a", "a\n");
    a.commit("A").ok();
    a.onetree(&["push"]).ok();
    b.run("onetree branch stops").ok();
    assert_eq!(subjects(&world, "stops"), "A start");
}

#[test]
fn a_branch_with_no_commits_comes_along_and_keeps_its_base() {
    for (onto, pushed) in [("main", "B start"), ("retries", "B A start")] {
        let world = switched_by_a();
        let (a, b) = (world.session("A"), world.session("B"));
        a.run("git push -qu origin retries").ok();
        b.run(&format!("onetree branch stops --onto origin/{onto}"))
            .ok();
        a.run("git switch -q main").ok();
        b.write("b", "b\n");
        b.commit("B").ok().says("updated the branch stops");
        a.onetree(&["push"]).code(1).says("stops («B»)");
        b.onetree(&["push"]).ok();
        assert_eq!(on_remote(&world, "stops"), pushed);
        assert_eq!(on_remote(&world, "main"), "start");
    }
}

#[test]
fn a_branch_with_commits_stays_behind_and_the_shared_one_is_not_pushed_for_it() {
    let world = cloned(&[("list", "one\n")]);
    let b = world.session("B");
    b.write("b", "b\n");
    b.commit("first").ok();
    b.onetree(&["branch", "stops"]).ok();
    world
        .sh("git switch -qc develop --no-track origin/main; git push -qu origin develop")
        .ok();
    b.write("c", "c\n");
    let why = "your branch stops follows main, and the checkout is on develop now";
    b.commit("second").ok().says(why);
    b.onetree(&["branch", "stops"]).code(1).says(why);
    let stop = b.onetree(&["push"]).code(1).says(why);
    b.run(&offered(&stop)).ok();
    assert_eq!(on_remote(&world, "develop"), "start");
    assert_eq!(on_remote(&world, "b"), "second start");

    world.git(&["switch", "-q", "main"]);
    b.write("d", "d\n");
    b.commit("third").ok();
    assert_eq!(subjects(&world, "stops"), "third first start");
}

#[test]
fn a_session_that_switches_by_itself_leaves_its_branch_behind() {
    let world = cloned(&[("list", "one\n")]);
    let b = world.session("B");
    b.run("onetree branch stops").ok();
    b.run("git switch -qc hotfix").ok();
    b.write("b", "b\n");
    b.commit("B").ok().never_says("stops");
    b.onetree(&["push"]).ok();
    assert_eq!(on_remote(&world, "hotfix"), "B start");
    assert_eq!(subjects(&world, "stops"), "start");
}

#[test]
fn the_first_push_of_a_branch_counts_only_what_the_remote_lacked() {
    let world = switched_by_a();
    let pushed = world.session("B").run("git push -qu origin retries").ok();
    pushed.says("That push published 1 commit of «A».");
}

#[test]
fn commits_in_a_worktree_are_no_evidence_for_those_in_the_checkout() {
    for elsewhere in ["../linked", "\"$(cat ../where)\""] {
        let world = cloned(&[("list", "one\n")]);
        world.git(&["worktree", "add", "-q", "../linked"]);
        let (a, b) = (world.session("A"), world.session("B"));
        let own = json!({"call": "1", "command": format!("cd {elsewhere} && git commit -am \"$SUBJECT\"")});
        let scripted = json!({"call": "2", "command": "./release"});
        a.hook("before", own.clone());
        b.hook("before", scripted.clone());
        world.git(&["commit", "-q", "--allow-empty", "-m", "Release"]);
        a.hook("after", own);
        b.hook("after", scripted);
        a.onetree(&["branch", "pets"]).ok().says("0 commits");
    }
}

#[test]
fn a_commit_in_a_folder_that_is_gone_is_not_the_users_in_the_checkout() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    let call = json!({"command": "cd \"$(mktemp -d)\" && git init && git commit -m Backport"});
    a.hook("before", call.clone());
    world.git(&["commit", "-q", "--allow-empty", "-m", "Mine"]);
    world.pass(Duration::from_secs(60));
    a.hook("after", call);
    a.onetree(&["branch", "pets"]).ok().says("0 commits");
}

/// A has pushed the branch that it switched to. B's commit, which has a branch, lies on A's.
fn pushed_by_a_under_b() -> World {
    let world = switched_by_a();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("onetree branch stops").ok();
    a.run("git push -qu origin retries").ok();
    b.write("b", "b\n");
    b.commit("B").ok();
    world
}

#[test]
fn a_branch_that_was_made_after_a_switch_keeps_the_earlier_base() {
    let world = pushed_by_a_under_b();
    let pushed = world.session("B").run("onetree pull && onetree push").ok();
    assert!(!pushed.stdout.contains("--base") && !pushed.stderr.contains("--base"));
    pushed.says("Pushed 1 commit of «B» to");
    assert_eq!(on_remote(&world, "stops"), "B start");
}

#[test]
fn who_switched_can_keep_the_branch_and_put_the_checkout_back() {
    let world = pushed_by_a_under_b();
    let (a, b) = (world.session("A"), world.session("B"));
    world.save("list", "one\ndraft\n");
    a.write("a", "amended\n");
    let stop = a.run("git push").code(125);
    assert_eq!(offered(&stop), "onetree branch retries && onetree push");
    let stop = a.onetree(&["commit", "--amend", "-m", "A2"]).code(1);
    a.run(&offered(&stop)).ok().says("back on main");
    assert_eq!(world.git(&["branch", "--show-current"]).trim(), "main");
    assert_eq!(world.git(&["status", "--porcelain"]), " M list\n");
    assert_eq!(subjects(&world, "main"), "B A2 start");
    a.run("onetree push").ok();
    assert_eq!(on_remote(&world, "retries"), "A2 start");
    assert_eq!(show(&world, "origin/retries:a"), "amended\n");
    b.run("echo more >> b").ok().says("from retries to main");
    b.run("onetree commit -m B2 && onetree push").ok();
    assert_eq!(on_remote(&world, "stops"), "B2 B start");
}

#[test]
fn pushed_commits_keep_their_ids_when_the_checkout_goes_back() {
    let world = pushed_by_a_under_b();
    let a = world.session("A");
    a.run("onetree branch retries").ok();
    a.run("onetree branch").ok().says("«A»: 1 commit, pushed");
}

#[test]
fn a_branch_on_which_others_have_committed_to_stay_is_not_taken() {
    for by_the_user in [true, false] {
        let world = switched_by_a();
        let (a, b) = (world.session("A"), world.session("B"));
        if by_the_user {
            world.git(&["commit", "--allow-empty", "-qm", "mine"]);
        } else {
            b.run("echo b > b").ok();
            b.commit("B").ok();
        }
        let before = everything(&world);
        a.onetree(&["branch", "retries"]).code(1).says("is taken");
        assert_eq!(everything(&world), before);
    }
}

#[test]
fn a_teams_branch_or_one_whose_remote_would_lose_a_commit_is_not_taken() {
    let steps: [(&str, &str, &str); 4] = [
        (
            "git push -q origin main:retries",
            "git switch -q retries",
            "",
        ),
        (
            "GIT_COMMITTER_DATE=2020-01-01T00:00 git branch retries",
            "git switch -q retries",
            "",
        ),
        (
            "git commit -q --allow-empty -m mine",
            "git switch -qc retries",
            "",
        ),
        ("", "git switch -qc retries", "git reset -q --hard main"),
    ];
    for (before, switch, after) in steps {
        let world = cloned(&[("list", "one\n")]);
        world.sh(before).ok();
        let a = world.session("A");
        a.run(switch).ok();
        a.write("a", "a\n");
        a.run("onetree commit -m A && git push -qu origin retries")
            .ok();
        world.sh(after).ok();
        let unchanged = everything(&world);
        a.onetree(&["branch", "retries"]).code(1).says("is taken");
        assert_eq!(everything(&world), unchanged, "{before}{after}");
    }
}

#[test]
fn a_mistake_in_the_command_leaves_the_checkout_where_it_is() {
    let world = switched_by_a();
    let (a, before) = (world.session("A"), everything(&world));
    a.onetree(&["branch", "retries", "--onto", "typo"]).code(1);
    assert_eq!(everything(&world), before);
}

#[test]
fn only_one_session_at_a_time_switches_the_checkout() {
    let world = cloned(&[("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let slow = json!({"command": "git switch -c first && make test"});
    a.hook("before", slow.clone());
    let stop = b.run("git checkout -b second").code(125);
    assert_eq!(offered(&stop), "onetree branch second");
    world.git(&["switch", "-qc", "first"]);
    a.hook("after", slow);
    b.run("git switch -c second").code(125);
    a.run("onetree branch first").ok().says("back on main");
}

#[test]
fn the_way_back_stays_open_after_an_amend_of_what_was_pushed() {
    let world = switched_by_a();
    let a = world.session("A");
    a.run("git push -qu origin retries").ok();
    a.write("a", "amended\n");
    a.run("onetree commit --amend -m A2").ok();
    a.run("onetree branch retries && onetree push").ok();
    assert_eq!(on_remote(&world, "retries"), "A2 start");
}

/// A takes a branch with plain git while it is alone.
fn switched_before_others_began() -> World {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.run("git switch -qc retries").ok().silent();
    a.write("a", "a\n");
    a.commit("A").ok();
    world
}

#[test]
fn a_session_that_begins_on_a_neighbours_branch_and_that_neighbour_are_told_once() {
    let world = switched_before_others_began();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("true")
        .says("shared with «A», which made retries")
        .says("`onetree branch NAME --onto origin/main`");
    b.run("true").ok().silent();
    b.onetree(&["branch", "stops", "--onto", "origin/main"])
        .ok();
    b.write("b", "b\n");
    b.commit("B").ok();
    a.run("true")
        .says("shared with «B»")
        .says("run `onetree branch retries`");
    a.run("true").ok().silent();
    a.onetree(&["branch", "retries"]).ok();
    assert_eq!(subjects(&world, "retries"), "A start");
    assert_eq!(subjects(&world, "stops"), "B start");
}

#[test]
fn nobody_is_told_of_a_switch_to_an_older_branch_or_by_a_session_that_has_ended() {
    let world = switched_before_others_began();
    world.session("A").onetree(&["session", "end"]).ok();
    world.session("B").run("true").ok().silent();

    let world = cloned(&[("list", "one\n")]);
    let script = "GIT_COMMITTER_DATE=2020-01-01T00:00 git branch develop && git switch -q develop";
    world.session("A").run(script).ok();
    world.session("B").run("true").ok().silent();
}

#[test]
fn a_branch_from_where_the_checkout_was_needs_no_worktree() {
    let world = switched_before_others_began();
    let b = world.session("B");
    for script in [
        "git switch -c stops origin/main",
        "git checkout main && git pull && git checkout -b stops",
    ] {
        let offer = offered(&b.run(script));
        assert_eq!(offer, "onetree branch stops --onto origin/main");
    }
    // This is meant for main, which `onetree push` would not send.
    let offer = offered(&b.run("git checkout main && git push"));
    assert!(offer.starts_with("git worktree add"), "{offer}");
}

#[test]
fn who_switched_is_told_of_a_newcomer_that_has_committed_already() {
    let world = switched_before_others_began();
    let b = world.session("B");
    b.write("b", "b\n");
    b.commit("B").ok();
    (world.session("A").run("true")).says("«B», whose commits land on retries too");
}
