use serde_json::json;

use super::{hidden, listed};
use crate::common::{Agent, ONETREE, Run, World};

/// B has a line in `f`, and A is at work too.
fn world() -> World {
    let world = World::new(&[("f", "k\n")]);
    world.session("A").run("true").ok();
    world.session("B").write("f", "k\nfrom b\n");
    world
}

/// What a session hears at its next call that scans.
fn hears(agent: &Agent) -> String {
    hidden(agent, "true").ok().stderr
}

#[test]
fn the_wiper_and_the_owner_are_each_told_once() {
    let world = world();
    let (a, b) = (world.session("A"), world.session("B"));
    hidden(&a, "git reset -q --hard")
        .ok()
        .says("«B» went from f")
        .says("`onetree restore`");
    b.run("true")
        .ok()
        .says("work of yours was removed from f while «A» ran")
        .says("`onetree restore`");
    assert_eq!((hears(&a), hears(&b)), Default::default());
}

#[test]
fn a_script_that_overwrites_a_sessions_lines_is_a_loss_too() {
    let world = world();
    hidden(&world.session("A"), "echo generated > f")
        .ok()
        .says("onetree restore");
    assert!(hears(&world.session("B")).contains("removed from f"));
    world.session("B").onetree(&["restore"]).ok();
    assert!(world.read("f").contains("generated\n") && world.read("f").contains("from b\n"));
}

#[test]
fn losses_to_one_command_are_told_in_one_line() {
    let world = world();
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("g", "from b\n");
    hidden(&a, "git checkout -q f").ok();
    hidden(&a, "rm g").ok();
    let heard = hears(&b);
    assert!(
        heard.contains("from f, g while") && heard.lines().count() == 1,
        "{heard}"
    );
}

#[test]
fn hooks_tell_the_same() {
    let world = world();
    world.save("../tidy.sh", "git reset -q --hard");
    for (id, command) in [("A", "sh ../tidy.sh"), ("B", "ls")] {
        let answer = world.session(id).shell(command);
        assert!(
            answer["notice"]
                .as_str()
                .is_some_and(|it| it.contains("onetree restore")),
            "{answer}"
        );
    }
}

#[test]
fn a_rewind_that_no_call_made_is_noticed_and_undone() {
    let world = world();
    let b = world.session("B");
    world.save("f", "k\n");
    assert!(hears(&b).contains("removed from f outside any session's call"));
    b.onetree(&["restore"]).ok();
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn work_that_was_stashed_and_popped_is_no_loss() {
    let world = world();
    let (a, b) = (world.session("A"), world.session("B"));
    hidden(&a, "git stash -q; git stash pop -q").ok().silent();
    hidden(&a, "git stash -q").ok();
    hidden(&a, "git stash pop -q").ok();
    assert_eq!(hears(&b), "");
    b.edit("f", "from b", "changed again");
    assert_eq!(listed(&b), "");
}

#[test]
fn an_owners_own_undoing_is_no_loss_and_anothers_undoing_is() {
    let world = world();
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("git checkout -q f").ok().silent();
    b.write("f", "k\nagain\n");
    assert!(
        a.edit("f", "again\n", "")
            .to_string()
            .contains("onetree restore")
    );
    assert!(hears(&b).contains("work of yours was removed from f"));
    b.onetree(&["restore"]).ok();
    assert_eq!(world.read("f"), "k\nagain\n");
}

#[test]
fn both_hear_of_a_deletion_by_hand_which_can_be_put_back() {
    let world = World::new(&[("f", "k\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("f", "one\nk\ntwo\n");
    let told = a.edit("f", "two\n", "").to_string();
    assert!(
        told.contains("You deleted or replaced uncommitted lines of «B» in f"),
        "{told}"
    );
    assert!(hears(&b).contains("«A» deleted or replaced uncommitted lines of yours in f"));
    b.onetree(&["restore"]).code(1);
    b.onetree(&["restore", "f"]).ok();
    assert_eq!(world.read("f"), "one\nk\ntwo\n");
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn a_session_alone_hears_of_the_users_work_that_it_wiped_and_not_of_its_own() {
    let world = World::new(&[("f", "k\n"), ("g", "k\n")]);
    let a = world.session("A");
    a.write("f", "k\na\n");
    a.run("git reset -q --hard").ok().silent();
    world.save("g", "k\nthe user's\n");
    a.run("git reset -q --hard").code(125);
    a.run("git reset -q --hard")
        .ok()
        .says("work of the user")
        .says("from g");
}

#[test]
fn a_session_is_told_when_another_committed_its_lines() {
    let world = world();
    hidden(&world.session("A"), "git commit -qam all").ok();
    assert!(hears(&world.session("B")).contains("«A» committed your uncommitted lines in f"));
    assert_eq!(listed(&world.session("B")), "");
}

#[test]
fn a_session_is_told_when_the_branch_changed_under_it() {
    let world = world();
    hidden(&world.session("A"), "git switch -qc other")
        .ok()
        .says("shared with «B»");
    world
        .session("B")
        .run("true")
        .ok()
        .says("from main to other");
}

#[test]
fn output_redirected_over_a_sessions_lines_is_a_loss() {
    let world = world();
    let mut shell = world.session("A").command("sh");
    shell.args(["-c", "onetree run -- echo x > f"]);
    shell
        .out()
        .ok()
        .says("removed uncommitted work of «B» from f");
    assert!(listed(&world.session("B")).contains("work of «B»"));
}

#[test]
fn a_session_alone_hears_that_an_editor_saved_over_its_work() {
    for next in ["git status --short", "git diff", "make --version", "edit"] {
        let world = World::new(&[("f", "1\n2\n")]);
        let a = world.session("A");
        a.edit("f", "1\n", "by a\n");
        world.save("f", "1\n2\ntyped\n");
        let answer = if next == "edit" {
            a.edit("f", "2\n", "two\n")
        } else {
            a.shell(next)
        };
        assert!(
            answer["notice"]
                .as_str()
                .is_some_and(|it| it.contains("removed from f")),
            "{next}: {answer}"
        );
        a.onetree(&["restore"]).ok();
        assert!(world.read("f").starts_with("by a\n"));
    }
}

#[test]
fn others_see_a_commands_programs_and_paths_and_no_other_argument() {
    let world = world();
    let command = "PASS=SECRET true -u admin:SECRET SECRET secret; npm run lint secret 2>/dev/null; \
                   git -c http.x=SECRET checkout -q -- f; printf secret > 'new file'";
    world
        .session("A")
        .onetree(&["run", "--force", "-c", command])
        .ok();
    let shown = "true; npm run lint; git checkout f; printf > 'new file'";
    let b = world.session("B");
    for out in [
        b.run("true"),
        b.onetree(&["log"]),
        b.onetree(&["restore", "--list"]),
    ] {
        out.says(shown).never_says("SECRET").never_says("secret");
    }
}

#[test]
fn every_hint_of_discard_and_restore_works_as_printed() {
    let world = World::new(&[]);
    let (a, me) = (world.session("A"), world.session("me"));
    let follow = |hint: &str| {
        let command = hint[hint.rfind("onetree ").unwrap()..]
            .split(['`', '\n'])
            .next()
            .unwrap();
        me.run(command).ok();
        assert_eq!(world.read("my file"), "by a\n", "{hint}");
    };
    a.write("my file", "by a\n");
    let discard = || {
        me.onetree(&["--session", "A", "discard", "--all"])
            .ok()
            .stderr
    };
    follow(&discard());
    for (asker, args) in [
        (&me, &["restore"][..]),
        (&me, &["restore", "--list"]),
        (&a, &["--session", "A", "restore"]),
    ] {
        discard();
        follow(&asker.onetree(args).stderr);
    }
}

#[test]
fn a_wipe_during_the_owners_own_command_is_told_whichever_ends_first() {
    for owner_ends_first in [true, false] {
        let world = world();
        let (a, b) = (world.session("A"), world.session("B"));
        let (tests, tidy) = (b.hold("true", "make -v"), a.hold("true", "make -v"));
        world.git(&["reset", "-q", "--hard"]);
        let [owner, wiper] = match owner_ends_first {
            true => [tests.finish(), tidy.finish()].map(|out| out.stderr),
            false => {
                let wiper = tidy.finish().stderr;
                [tests.finish().stderr, wiper]
            }
        };
        assert!(
            owner.contains("yours was removed from f while «A» ran"),
            "{owner}"
        );
        assert!(wiper.contains("work of «B» went from f"), "{wiper}");
        b.onetree(&["restore"]).ok();
        assert_eq!(world.owners(), ["f: B"]);
    }
}

#[test]
fn work_that_came_and_went_within_one_call_is_told() {
    let world = World::new(&[("f", "k\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let wipe = a.hold("true", "git checkout -q -- f; rm -f new");
    b.write("f", "k\nb\n");
    b.write("new", "b\n");
    wipe.finish()
        .says("removed uncommitted work of «B» from f, new");
    b.run("true").says("removed from f, new when «A» ran");
}

#[test]
fn a_wipe_after_the_clock_went_back_is_restored() {
    let world = World::new(&[("f", "k\n")]);
    let mut ahead = world.session("B").command(ONETREE);
    ahead
        .env("ONETREE_CLOCK_AHEAD", "600")
        .args(["run", "-c", "echo b >> f"])
        .out()
        .ok();
    hidden(&world.session("A"), "git reset -q --hard").says("«B»");
    world.session("B").onetree(&["restore"]).ok();
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn a_wipe_is_told_though_a_running_command_names_the_file_to_edit_it() {
    for command in ["sed -i s/k/K/ f && make", "prettier --write f"] {
        let world = world();
        let b = world.session("B");
        let call = serde_json::json!({"command": command});
        b.hook("before", call.clone());
        hidden(&world.session("A"), "git reset -q --hard").ok();
        assert!(
            b.hook("after", call).to_string().contains("removed from f"),
            "{command}"
        );
        b.onetree(&["restore"]).ok();
        assert_eq!(world.owners(), ["f: B"]);
    }
}

#[test]
fn a_loss_does_not_wait_for_the_end_of_anothers_long_command() {
    let world = world();
    let b = world.session("B");
    world
        .session("A")
        .hook("before", serde_json::json!({"command": "npm test"}));
    world.git(&["checkout", "--", "f"]);
    let at_once = hears(&b);
    world.pass(std::time::Duration::from_mins(1));
    assert!((at_once + &hears(&b)).contains("removed from f"));
}

#[test]
fn taking_back_ones_own_patch_beside_a_running_command_is_no_loss() {
    let world = World::new(&[("f", "1\n2\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f", "1\n", "1\nby a\n");
    world.sh("git diff > ../own.patch").ok();
    let tests = json!({"command": "make test"});
    b.hook("before", tests.clone());
    assert_eq!(a.shell("git apply -R ../own.patch"), json!({}));
    assert_eq!(b.hook("after", tests), json!({}));
    assert_eq!(world.read("f"), "1\n2\n");
}

#[test]
fn a_call_that_writes_and_commits_a_file_several_times_loses_nothing() {
    let lines = String::from_iter((0..20).map(|it| format!("line {it}\n")));
    let rounds = [
        "git diff f | sed '/^@@ -[12][0-9]/,$d' | git apply --cached",
        "git add new",
        "git rm -q --ignore-unmatch gone",
    ];
    for stage in rounds {
        let world = World::new(&[("f", &lines), ("gone", "gone\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.run("echo theirs >> f").ok();
        let file = if stage.contains("diff") { "f" } else { "new" };
        let edit = format!("touch {file}; {{ echo $1; cat {file}; }} > ../t; cat ../t > {file}");
        world.script("../add", &format!("#!/bin/sh\n{edit}\n{stage}\n"));
        let said = a.run("for n in a b c; do ../add $n; git commit -qm $n --allow-empty; done");
        assert!(!said.ok().stderr.contains("was removed"), "{stage}");
        assert_eq!(a.onetree(&["restore", "--list"]).stdout, "", "{stage}");
        b.commit("B").ok();
        assert!(world.git(&["show", "HEAD:f"]).ends_with("theirs\n"));
    }
}

#[test]
fn work_that_its_own_call_commits_is_not_lost() {
    let calls = [
        "../touch-up",
        "onetree commit -m A && git switch -q main",
        "git commit -qam A && git switch -q main",
        "echo more >> f && git commit -qam A && git checkout -q main",
        "git switch -qc other && git commit -qam A && git switch -q main",
    ];
    for call in calls {
        let world = World::new(&[("f", "k\n")]);
        let a = world.session("A");
        world.session("B").run("ls").ok();
        world.script(
            "../touch-up",
            "#!/bin/sh\nperl -pi -e s/zero/one/ f; git commit -qam A\n",
        );
        a.run("git switch -qc side").ok();
        a.write("f", "k\nversion = zero here\n");
        assert!(!a.run(call).ok().stderr.contains("restore"), "{call}");
        a.write("g", "g\n");
        a.commit("next").ok();
    }
}

#[test]
fn what_a_call_wipes_beside_its_commit_is_still_lost() {
    for wipe in ["git checkout -qf main", "git checkout -q -- f"] {
        let world = World::new(&[("f", "k\n")]);
        let a = world.session("A");
        a.run("git switch -qc side && echo side >> f && git commit -qam side")
            .ok();
        world.save("f", "draft\nk\nside\n");
        let call = format!("echo c > c && git add c && git commit -qm c && {wipe}");
        a.run(&call).code(125);
        a.run(&call).ok().says("`onetree restore` brings it back");
        a.run("onetree restore f").ok();
        assert!(world.read("f").starts_with("draft"));
    }
}

#[test]
fn a_reset_to_an_older_commit_of_the_owners_is_a_loss() {
    let world = World::new(&[("f", "k\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("git switch -qc side").ok();
    a.write("f", "k\ntimeout = 30 seconds here\n");
    a.run("git commit -qam side && git switch -q main").ok();
    a.write("f", "k\ntimeout = 30 seconds precious\n");
    hidden(&b, "git reset -q --hard side").says("«A» went from f");
}

#[test]
fn a_commit_on_a_branch_that_the_call_deletes_keeps_nothing() {
    let world = world();
    world.session("A").run("true").ok();
    let call =
        "git checkout -qb t && git commit -qam x && git checkout -q main && git branch -qD t";
    let forced = ["run", "--force", "-c", call];
    world.session("A").onetree(&forced).ok();
    assert!(hears(&world.session("B")).contains("removed from f"));
}
