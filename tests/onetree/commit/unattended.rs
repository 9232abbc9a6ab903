//! What a command writes when no agent is waiting for it is asked about, and is never the user's
//! or the session's in silence.

use std::time::Duration;

use serde_json::json;

use super::{answer, clear, last_files};
use crate::common::{World, wait_until};

/// With `../job`, which runs each order that it is given until it is told to exit.
fn with_job() -> World {
    let world = World::new(&[("a", "1\n2\n3\n4\n5\n"), ("package.json", "{}\n")]);
    let job = "#!/bin/sh\necho $$ > ../pid\n\
        while [ -e ../job ]; do [ -e ../order ] && . ../order && rm ../order; sleep 0.02; done\n";
    world.script("../job", job);
    world
}

fn order(world: &World, text: &str) {
    world.save("../next", text);
    world.sh("mv ../next ../order").ok();
    wait_until("the job has done it", || !world.exists("../order"));
}

fn stop(world: &World) {
    order(world, "rm ../order; exit");
    // In a container, nobody may ever wait for it.
    let is_running = "p=$(cat ../pid); kill -0 $p && ! grep -qs ') Z' /proc/$p/stat";
    wait_until("the job has ended", || {
        !world.sh(is_running).status.success()
    });
}

#[test]
fn a_job_that_a_command_leaves_running_counts_until_it_ends() {
    for command in [
        "../job >/dev/null 2>&1 &",
        "nohup ../job >/dev/null 2>&1 & echo started",
        "../start",
    ] {
        for through_hooks in [true, false] {
            let world = with_job();
            world.script("../start", "#!/bin/sh\n../job >/dev/null 2>&1 &\n");
            let a = world.session("A");
            match through_hooks {
                true => drop(a.shell(command)),
                false => drop(a.run(command).ok()),
            }
            a.hook("idle", json!({}));
            world.pass(Duration::from_hours(2));
            order(&world, "echo 1 > made");
            a.edit("a", "1\n", "one\n");
            let question = a.commit("x").code(1).says("ran unattended");
            answer(&a, &question.stderr, "--take").ok();
            assert_eq!(last_files(&world), ["a", "made"], "{command}");

            order(&world, "echo 1 > last");
            stop(&world);
            a.edit("a", "2\n", "two\n");
            world.save("later", "1\n");
            assert_eq!(world.owners(), ["a: A", "last: (unsure)", "later: user"]);
        }
    }
}

#[test]
fn a_job_outlasts_the_shell_that_an_engine_ran_in_the_background() {
    let world = with_job();
    let (a, command) = (world.session("A"), "../job >/dev/null 2>&1 &");
    a.hook("before", json!({"command": command}));
    world.sh(command).ok();
    a.hook("after", json!({"command": command, "running": true}));
    for _ in 0..2 {
        a.hook("after", json!({"command": command}));
    }
    order(&world, "echo 1 > made");
    assert_eq!(world.owners(), ["made: (unsure)"]);
    stop(&world);
}

#[test]
fn a_sub_agents_job_goes_on_as_its_parents() {
    let world = with_job();
    let a = world.session("A");
    a.write("a", "A\n");
    let helper = a.sub_agent("helper");
    helper.shell("../job >/dev/null 2>&1 &");
    helper.end();
    order(&world, "echo 1 > made");
    a.commit("x").code(1).says("--take made");
    stop(&world);
}

#[test]
fn the_users_saves_beside_a_job_are_not_committed_unasked() {
    let world = with_job();
    world.script("../bin/npm", "#!/bin/sh\n");
    let a = world.session("A");
    a.shell("PATH=../bin:$PATH npm install ms; ../job >/dev/null 2>&1 &");
    a.edit("a", "1\n", "one\n");
    world.save("a", world.read("a") + "draft\n");
    world.save("package.json", "{\"draft\": 1}\n");
    let refusal = a.run("git add -A && git commit -m x").code(125);
    refusal
        .says("perhaps package.json")
        .says("--leave a --leave package.json");
    a.onetree(&["commit", "-m", "x", "a"])
        .code(1)
        .says("+ draft");
    let users = world.onetree(&["--session", "user", "commit", "-m", "x"]);
    users.code(1).says("--take package.json");
    stop(&world);
}

#[test]
fn anothers_job_does_not_keep_a_generator_from_the_notice() {
    let world = with_job();
    world.script("../gen", "#!/bin/sh\necho 1 > made.txt\n");
    world.session("A").shell("../job >/dev/null 2>&1 &");
    world.session("B").shell("../gen");
    let listing = world.session("C").run("ls");
    listing.says("made.txt (probably «B», now)");
    stop(&world);
}

#[test]
fn what_an_interrupted_command_made_is_asked_about() {
    let world = World::new(&[("a", "1\n")]);
    let a = world.session("A");
    a.hook("before", json!({"command": "make generate"}));
    world.save("made", "1\n");
    a.hook("idle", json!({}));
    // This one was denied, and could not have written that file.
    a.hook("before", json!({"command": "rm -r build"}));
    world.save("draft", "1\n");
    a.hook("idle", json!({}));
    a.edit("a", "1\n", "one\n");
    a.commit("x")
        .code(1)
        .says("--take made")
        .never_says("draft");
}

#[test]
fn what_an_interrupted_command_added_to_uncommitted_edits_is_asked_about() {
    for (command, is_own) in [
        ("make generate", true),
        ("echo more >> a; sleep 99", true),
        ("echo more >> a; sleep 99", false),
    ] {
        let world = World::new(&[("a", "1\n2\n3\n")]);
        let a = world.session("A");
        a.write("b", "A\n");
        match is_own {
            true => drop(a.edit("a", "1\n", "one\n")),
            false => world.save("a", "one\n2\n3\n"),
        }
        a.hook("before", json!({"command": command}));
        world.sh("echo more >> a").ok();
        a.hook("idle", json!({}));
        let question = a.commit("x").code(1).says("ran unattended");
        answer(&a, &question.stderr, "--take").ok();
        let first = if is_own { "one" } else { "1" };
        assert_eq!(world.committed("a"), format!("{first}\n2\n3\nmore\n"));
    }
}

#[test]
fn an_interrupted_edit_is_asked_about_if_the_file_is_as_it_described() {
    for (saved, owners) in [("1\n2\n", "a: (unsure)"), ("1\n3\n", "a: user")] {
        let world = World::new(&[("a", "1\n")]);
        let a = world.session("A");
        a.hook("before", json!({"writes": ["a"], "content": "1\n2\n"}));
        world.save("a", saved);
        a.hook("idle", json!({}));
        assert_eq!(world.owners(), [owners]);
    }
}

#[test]
fn an_interrupted_edit_is_asked_about_although_another_has_edited_the_file_since() {
    let world = World::new(&[("a", "1\n2\n3\n4\n5\n")]);
    let (a, edited) = (world.session("A"), "A\n2\n3\n4\n5\n");
    a.write("b", "A\n");
    a.hook(
        "before",
        json!({"writes": ["a"], "replace": [{"old": "1", "new": "A"}]}),
    );
    world.save("a", edited);
    world.session("B").edit("a", "5", "B");
    a.hook("idle", json!({}));
    answer(&a, &a.commit("x").code(1).stderr, "--take").ok();
    assert_eq!(world.committed("a"), edited);
    assert_eq!(world.owners(), ["a: B"]);
}

#[test]
fn what_a_job_adds_to_the_callers_file_is_committed_or_asked_about() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let a = world.session("A");
    a.edit("a", "1\n", "one\n");
    a.shell("(until [ -e ../go ]; do sleep 0.02; done; echo late >> a) >/dev/null 2>&1 &");
    world.save("../go", "");
    wait_until("the job has written", || world.read("a").contains("late"));
    let result = a.commit("x");
    if !result.status.success() {
        answer(&a, &result.stderr, "--take").ok();
    }
    assert_eq!(world.committed("a"), world.read("a"));
}

#[test]
fn the_users_correction_after_a_denied_command_is_no_loss() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let a = world.session("A");
    a.edit("a", "2\n", "one\ntow\n");
    a.hook("before", json!({"command": "make"}));
    world.save("a", world.read("a").replace("tow", "two"));
    a.hook("idle", json!({}));
    let question = a.commit("x").code(1).never_says("restore");
    answer(&a, &question.stderr, "--take").ok();
    assert_eq!(world.committed("a"), world.read("a"));
}

#[test]
fn the_users_correction_beside_anothers_job_is_no_loss() {
    let world = with_job();
    let a = world.session("A");
    world.session("B").shell("../job >/dev/null 2>&1 &");
    a.edit("a", "2\n", "one\ntow\n");
    world.save("a", world.read("a").replace("tow", "two"));
    let question = a
        .commit("x")
        .code(1)
        .says("the user, or a command that ran meanwhile, corrected your lines")
        .never_says("restore");
    answer(&a, &question.stderr, "--take").ok();
    assert_eq!(world.committed("a"), world.read("a"));
    stop(&world);
}

#[test]
fn a_job_outlasts_clear() {
    let world = with_job();
    world.session("old").shell("../job >/dev/null 2>&1 &");
    clear(&world);
    let new = world.session("new");
    world.pass(Duration::from_hours(2));
    new.edit("a", "1\n", "one\n");
    order(&world, "echo 1 > made");
    new.commit("x").code(1).says("--take made");
    new.end();
    world.pass(Duration::from_hours(1));
    assert_eq!(world.owners(), ["a: new", "made: (unsure)"]);
    world.save("later", "1\n");
    assert_eq!(world.owners()[1], "later: user");
    stop(&world);
}

#[test]
fn a_job_that_another_starts_meanwhile_is_not_a_test_runs() {
    let world = with_job();
    let (a, tests) = (world.session("A"), json!({"command": "pytest"}));
    a.edit("a", "1\n", "one\n");
    a.hook("before", tests.clone());
    world.session("B").shell("../job >/dev/null 2>&1 &");
    a.hook("after", tests);
    order(&world, "echo 1 > made");
    a.commit("x").ok();
    assert_eq!(last_files(&world), ["a"]);
    stop(&world);
}

#[test]
fn what_anothers_job_has_made_is_a_need_although_it_is_recorded_late() {
    let world = with_job();
    world.save("routes.py", "");
    world.sh("git add -A; git commit -qm routes").ok();
    world.session("B").shell("../job >/dev/null 2>&1 &");
    order(&world, "echo 'HOME = 1' > routes.py");
    let a = world.session("A");
    a.write("app.py", "from routes import HOME\n");
    a.commit("x").code(1).says("«B» must commit first");
    stop(&world);
}
