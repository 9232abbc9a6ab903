//! The user rewrites or undoes sessions' commits in a terminal, where no call sees it.

use std::time::Duration;

use super::*;

/// A has pushed `first` on the branch `pets`.
fn in_review() -> World {
    let world = cloned(&[("list", "one\ntwo\nthree\nfour\n"), ("other", "1\n")]);
    let a = world.session("A");
    replace(&world, &a, "list", "one\n", "one\nfrom A\n");
    a.commit("first").ok();
    a.run("onetree branch pets && onetree push").ok();
    world
}

#[test]
fn a_rewritten_commit_stays_in_its_pull_request() {
    for (rewrite, first) in [
        ("git pull -q --rebase", "first"),
        ("git commit -q --amend -m reworded", "reworded"),
        (
            "git commit -q --amend -m reworded; git pull -q --rebase",
            "reworded",
        ),
        (
            "git reset -q --soft HEAD~; echo 2 >other; git commit -qam mine --date '1 hour ago'",
            "first",
        ),
    ] {
        let world = in_review();
        forge(
            &world,
            "echo x >x; git add x; git commit -qm mate; git push -q",
        );
        world.sh(rewrite).ok();
        let a = world.session("A");
        replace(&world, &a, "list", "from A", "from A, fixed");
        a.run("onetree commit -m second && onetree push").ok();
        assert_eq!(
            on_remote(&world, "pets"),
            format!("second {first} start"),
            "{rewrite}"
        );
        assert_eq!(show(&world, "pets:list"), world.read("list"));
        assert_eq!(show(&world, "pets:other"), "1\n");
    }
}

#[test]
fn a_rebased_commit_is_still_held_back_from_the_shared_branch() {
    let world = in_review();
    forge(
        &world,
        "echo x >x; git add x; git commit -qm mate; git push -q",
    );
    world.sh("git pull -q --rebase").ok();
    let b = world.session("B");
    b.run("git push").code(125).says("pets («A»)");
    b.onetree(&["push"]).code(1).says("pets («A»)");
    assert_eq!(on_remote(&world, "main"), "mate start");
}

#[test]
fn the_lines_of_an_undone_commit_are_its_makers_again() {
    for (mode, is_compacted) in [("--soft", false), ("--mixed", false), ("--mixed", true)] {
        let world = cloned(&[("list", "one\ntwo\nthree\nfour\n"), ("old", "1\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        replace(&world, &a, "list", "one\n", "one\nfrom A\n");
        a.run("echo a >new; rm old").ok();
        a.commit("A").ok();
        append(&world, &b, "list", "from B");
        b.commit("B").ok();
        if is_compacted {
            world.pass(Duration::from_secs(2 * 86_400));
            a.run("true").ok();
            b.run("true").ok();
        }
        let trees = ["HEAD~^{tree}", "HEAD^{tree}"].map(|it| world.git(&["rev-parse", it]));
        world.git(&["reset", "-q", mode, "HEAD~2"]);
        for (who, tree) in [a, b].iter().zip(trees) {
            who.commit("again").ok();
            assert_eq!(world.git(&["rev-parse", "HEAD^{tree}"]), tree, "{mode}");
        }
    }
}

#[test]
fn what_the_user_then_changes_stays_the_users() {
    let world = in_review();
    world.sh("git reset -q HEAD~; echo mine >>list").ok();
    let a = world.session("A");
    a.edit("list", "two\n", "two\nmore\n");
    a.commit("again").ok();
    assert_eq!(
        world.committed("list"),
        "one\nfrom A\ntwo\nmore\nthree\nfour\n"
    );
    assert!(world.read("list").ends_with("mine\n"));
}

#[test]
fn two_sessions_undone_lines_keep_their_owners_beside_the_users_next_save() {
    let world = cloned(&[("list", "one\ntwo\nthree\n")]);
    for (who, line) in [("A", "one\n"), ("B", "two\n")] {
        let (session, new) = (world.session(who), format!("{line}from {who}\n"));
        replace(&world, &session, "list", line, &new);
        session.commit(who).ok();
    }
    world.sh("git reset -q HEAD~2; echo mine >>list").ok();
    world.session("B").commit("B").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nfrom B\nthree\n");
    world.session("A").commit("A").ok();
    assert_eq!(world.committed("list"), "one\nfrom A\ntwo\nfrom B\nthree\n");
}

#[test]
fn a_hard_reset_leaves_no_work_and_no_loss() {
    let world = in_review();
    world.sh("git reset -q --hard HEAD~; echo mine >>list").ok();
    let a = world.session("A");
    a.write("new", "a\n").silent();
    a.commit("next").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nthree\nfour\n");
}

#[test]
fn a_file_that_the_user_writes_anew_after_a_hard_reset_is_not_committed_unasked() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("n.py", "import os\n\ndef f():\n    return 1\n");
    a.commit("A").ok();
    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.save("n.py", "import os\n\ndef mine():\n    return 1\n");
    a.write("other", "a\n");
    a.commit("next").code(1).says("n.py");
}

#[test]
fn an_undone_change_of_mode_is_its_makers() {
    let world = cloned(&[("tool", "run\n")]);
    let a = world.session("A");
    a.run("chmod +x tool && onetree commit -m A").ok();
    world.git(&["reset", "-q", "HEAD~"]);
    a.commit("again").ok();
    assert!(world.git(&["ls-tree", "HEAD"]).starts_with("100755"));
}

#[test]
fn what_the_user_folds_into_a_sessions_commit_stays_out_of_its_pull_request() {
    let rebase = "GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/fixup/' git rebase -qi origin/main";
    for (commits, fold) in [(true, rebase), (false, "git commit -qa --amend --no-edit")] {
        let world = in_review();
        let (a, b) = (world.session("A"), world.session("B"));
        append(&world, &b, "list", "from B");
        if commits {
            b.commit("B").ok();
        }
        world.sh(fold).ok();
        a.write("new", "a\n");
        a.run("onetree commit -m second && onetree push").ok();
        assert_eq!(on_remote(&world, "pets"), "second first start");
        assert_eq!(show(&world, "pets:list"), "one\nfrom A\ntwo\nthree\nfour\n");
    }
}

#[test]
fn a_pushed_commit_that_a_reset_dropped_is_not_overwritten_unasked() {
    for (answer, result) in [
        ("cherry-pick", "first second start"),
        ("--force", "second start"),
    ] {
        let world = in_review();
        let a = world.session("A");
        world.git(&["reset", "-q", "--hard", "origin/main"]);
        a.write("new", "a\n");
        a.commit("second").ok();
        let stop = a.onetree(&["push"]).code(1).says("would lose");
        assert_eq!(on_remote(&world, "pets"), "first start");
        a.run(stop.stderr.lines().find(|it| it.contains(answer)).unwrap())
            .ok();
        assert_eq!(on_remote(&world, "pets"), result);
        a.onetree(&["push"]).ok();
    }
}

#[test]
fn the_users_commit_during_a_slow_command_that_commits_stays_the_users() {
    let world = cloned(&[("list", "one\n"), ("other", "1\n")]);
    let a = world.session("A");
    append(&world, &a, "list", "from A");
    let call = serde_json::json!({"command": "git commit -qam 'Add a line' && make test"});
    a.hook("before", call.clone());
    world.git(&["commit", "-qam", "Add a line"]);
    world.sh("echo 2 >other; git commit -qam mine").ok();
    world.pass(Duration::from_secs(60));
    a.hook("after", call);
    a.onetree(&["branch", "pets"]).ok();
    assert_eq!(subjects(&world, "pets"), "Add a line start");
}

#[test]
fn a_commit_that_the_user_has_added_to_keeps_its_place_on_the_branch() {
    for amend in ["echo 2 >other", "echo 'x = 1  # mine' >n.py"] {
        let world = in_review();
        let a = world.session("A");
        replace(&world, &a, "list", "from A", "from A, fixed");
        a.commit("second").ok();
        a.write("n.py", "x = 1\n");
        a.run("onetree commit -m third && onetree push").ok();
        let pushed = world.git(&["rev-parse", "origin/pets"]);
        world
            .sh(&format!("{amend}; git commit -qa --amend --no-edit"))
            .ok();
        a.onetree(&["push"]).ok();
        assert_eq!(world.git(&["rev-parse", "origin/pets"]), pushed);
    }
}

#[test]
fn neither_a_backport_nor_an_amend_makes_a_commits_lines_work_again() {
    for change in [
        "git checkout -qb release HEAD~; git checkout main -- list",
        "git reset -q HEAD~ -- list; git commit -q --allow-empty --amend --no-edit",
    ] {
        let world = in_review();
        world.sh(change).ok();
        let a = world.session("A");
        a.write("new", "a\n");
        a.commit("next").ok();
        assert_eq!(world.committed("list"), "one\ntwo\nthree\nfour\n");
    }
}

#[test]
fn a_cherry_pick_is_not_offered_over_work_on_disk() {
    let world = in_review();
    let a = world.session("A");
    world.git(&["reset", "-q", "HEAD~"]);
    a.write("new", "a\n");
    a.run("onetree commit -m second new").ok();
    a.onetree(&["push"])
        .code(1)
        .says("git show")
        .never_says("cherry-pick");
    a.run("onetree commit -m again && onetree push").ok();
    assert_eq!(on_remote(&world, "pets"), "again second start");
}

#[test]
fn what_a_sessions_own_reset_dropped_is_overwritten() {
    let world = in_review();
    let a = world.session("A");
    a.run("git reset -q --soft HEAD~").ok();
    replace(&world, &a, "list", "from A", "better");
    a.run("onetree commit -m redone && onetree push").ok();
    assert_eq!(on_remote(&world, "pets"), "redone start");
}

#[test]
fn a_sessions_reset_answers_only_for_what_it_took_back() {
    for (users, own) in [
        ("git reset -q --hard origin/main", "git reset -q HEAD other"),
        (
            "git reset -q --hard origin/main",
            "git rebase -q origin/main",
        ),
        ("true", "git reset -q --hard origin/main"),
    ] {
        let world = in_review();
        let a = world.session("A");
        world.sh(users).ok();
        a.run(own).ok();
        a.write("new", "a\n");
        a.commit("second").ok();
        a.onetree(&["push"]).code(1).says("would lose");
        assert_eq!(on_remote(&world, "pets"), "first start", "{own}");
    }
}

#[test]
fn a_reset_and_the_push_after_it_can_be_one_call() {
    let world = in_review();
    let a = world.session("A");
    a.write("new", "a\n");
    a.run("onetree commit -m second && onetree push").ok();
    let pushed = a.run("git reset -q HEAD~ && onetree push").ok();
    pushed.never_says("up to date");
    assert_eq!(on_remote(&world, "pets"), "first start");
}

#[test]
fn a_cherry_pick_is_not_offered_while_anything_is_staged() {
    let world = in_review();
    let a = world.session("A");
    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.session("B").run("echo 2 >other; git add other").ok();
    a.write("new", "a\n");
    let stop = a.run("onetree commit -m second && onetree push").code(1);
    stop.says("git show").never_says("cherry-pick");
}

#[test]
fn what_the_user_amended_out_of_a_commit_is_not_published_unasked() {
    for amend in [
        "git rm -q --cached settings; echo settings >other",
        "echo 'key = $KEY' >settings",
    ] {
        let world = in_review();
        let a = world.session("A");
        a.write("settings", "key = hush\n");
        a.write("new", "a\n");
        a.commit("second").ok();
        world
            .sh(&format!("{amend}; git commit -qa --amend --no-edit"))
            .ok();
        a.run("git push origin pets").code(125).says("settings");
        let stop = a.onetree(&["push"]).code(1).says("change in settings");
        assert_eq!(on_remote(&world, "pets"), "first start");
        a.run(stop.stderr.lines().find(|it| it.contains("claim")).unwrap())
            .ok();
        assert_eq!(on_remote(&world, "pets"), "second first start");
        assert_eq!(world.git(&["diff", "HEAD", "origin/pets"]), "");
        assert!(!world.git(&["log", "-p", "origin/pets"]).contains("hush"));
    }
}

#[test]
fn only_an_unpushed_commit_of_the_users_is_claimed_by_itself() {
    let world = in_review();
    let b = world.session("B");
    for (revision, reason) in [
        ("HEAD", "of «A»"),
        ("origin/main", "no unpushed commit"),
        ("nowhere", "no unpushed commit"),
    ] {
        b.onetree(&["claim", "--commit", revision])
            .code(1)
            .says(reason);
    }
    world.sh("echo 2 >other; git commit -qam mine").ok();
    b.run("onetree claim --commit HEAD && onetree branch more")
        .ok();
    assert_eq!(subjects(&world, "more"), "mine start");
}

#[test]
fn an_undone_commit_is_its_makers_under_whatever_name_the_branch_has() {
    for undo in [
        "git reset -q --soft HEAD~; git switch -qc feature",
        "git switch -qc feature; git reset -q HEAD~",
        "git switch -q --detach; git reset -q HEAD~",
    ] {
        let world = in_review();
        world.sh(undo).ok();
        assert_eq!(
            world
                .session("A")
                .onetree(&["diff"])
                .ok()
                .stdout
                .matches("+from A")
                .count(),
            1,
            "{undo}"
        );
    }
}

#[test]
fn what_the_user_amended_out_stays_back_once_their_version_is_upstream() {
    let world = cloned(&[("other", "1\n")]);
    let a = world.session("A");
    a.write("code", "one\ntwo\nthree\nkey = hush\n");
    a.run("onetree branch pets && onetree commit -m A").ok();
    let amend = "sed -i.old /hush/d code; git commit -qa --amend --no-edit; git push -q";
    world.sh(amend).ok();
    a.run("git push origin pets").code(125);
    a.onetree(&["push"]).code(1).says("onetree pull");
    a.onetree(&["pull"]).ok();
    a.onetree(&["push"]).code(1).says("finished");
    assert_eq!(world.git(&["ls-remote", "origin", "pets"]), "");
}

#[test]
fn a_claim_that_the_branch_cannot_follow_changes_nothing() {
    let world = in_review();
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("new", "b\n");
    b.commit("B").ok();
    world.sh("echo mine >new; git commit -qam mine").ok();
    let stop = a.onetree(&["claim", "--commit", "HEAD"]).code(1);
    stop.says("nothing was claimed").says("of «B»");
    a.write("own", "a\n");
    a.run("onetree commit -m second && onetree push").ok();
    assert_eq!(on_remote(&world, "pets"), "second first start");
}

#[test]
fn a_commit_that_holds_another_sessions_is_claimed_only_by_force() {
    let world = in_review();
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("new", "b\n");
    b.commit("B").ok();
    world
        .sh("git reset -q --soft HEAD~2; git commit -qm both --date '1 hour ago'")
        .ok();
    let stop = a.onetree(&["claim", "--commit", "HEAD"]).code(1);
    stop.says("also holds").says("(B) of «B»");
    a.onetree(&["claim", "--force", "--commit", "HEAD"]).ok();
    assert_eq!(subjects(&world, "pets"), "both start");
}
