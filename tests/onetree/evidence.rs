//! What a shell command is credited with, and what never.

use std::time::Duration;

use serde_json::json;

use crate::common::{Agent, Observer, World, under_both_observers};

/// A scanned hook call that waits long for its permission, while the user does `meanwhile`.
fn approved_late(agent: &Agent, command: &str, meanwhile: impl FnOnce()) {
    agent.hook("before", json!({"command": command}));
    meanwhile();
    agent.world.pass(Duration::from_mins(1));
    agent.world.sh(command).ok();
    agent.hook("after", json!({"command": command}));
}

#[test]
fn a_late_change_is_credited_where_the_text_rules_out_a_save() {
    let files = [
        "edited",
        "gone",
        "appended",
        "whole",
        "patched",
        "Cargo.lock",
        "wiped",
    ];
    let world = World::new(&files.map(|name| (name, "1\n2\n")));
    let a = world.session("A");
    a.write("wiped", "1\n2\n3\n");
    world.script("../bin/cargo", "#!/bin/sh\necho 3 >> Cargo.lock\n");
    for command in [
        "sed -i.bak 's/[0-9]/&&/' edited; rm edited.bak gone; date > new",
        "cat >> appended <<EOF\nmore\nEOF",
        "cat > whole <<EOF\nall\nnew\nEOF",
        "git apply <<EOF\n--- a/patched\n+++ b/patched\n@@ -1,2 +1,2 @@\n 1\n-2\n+two\nEOF",
        "PATH=../bin:$PATH cargo add x",
        "git checkout -- wiped",
    ] {
        approved_late(&a, command, || {});
    }
    let credited = [
        "Cargo.lock: A",
        "appended: A",
        "edited: (unsure)",
        "gone: A",
        "new: A",
        "patched: A",
        "whole: A",
    ];
    assert_eq!(world.owners(), credited);
}

#[test]
fn a_save_during_the_permission_prompt_is_never_the_sessions() {
    let world = World::new(&[("a", "1\n2\n"), ("b", "1\n2\n"), ("src/c", "1\n")]);
    let a = world.session("A");
    approved_late(&a, "echo more >> a", || world.save("a", "draft\n1\n2\n"));
    approved_late(&a, "echo more >> b", || world.save("b", "2\n"));
    approved_late(&a, "git checkout -- src", || {
        world.save("src/new", "draft\n")
    });
    assert_eq!(
        world.owners(),
        ["a: (unsure)", "b: (unsure)", "src/new: (unsure)"]
    );
}

#[test]
fn a_formatter_that_is_given_a_folder_is_credited_only_with_formatting() {
    let world = World::new(&[("a.ts", "let  a = 1;\n"), ("b.ts", "let b = 1;\n")]);
    let a = world.session("A");
    a.hook(
        "before",
        json!({"command": "prettier --write . && npm test"}),
    );
    world.save("a.ts", "let a = 1;\n");
    world.save("b.ts", "let b = 1;\nlet draft = 2;\n");
    a.hook(
        "after",
        json!({"command": "prettier --write . && npm test"}),
    );
    assert_eq!(world.owners(), ["a.ts: A", "b.ts: (unsure)"]);
}

#[test]
fn an_unsure_change_is_tied_to_each_session_whose_command_was_running() {
    let world = World::new(&[]);
    let [a, b, c] = ["A", "B", "C"].map(|id| world.session(id));
    let make = json!({"command": "make"});
    a.hook("before", make.clone());
    b.hook("before", make.clone());
    world.save("made", "1\n");
    c.hook("before", make.clone());
    for agent in [&a, &b, &c] {
        agent.hook("after", make.clone());
    }
    let status = world.onetree(&["--session", "user", "status"]).ok().stdout;
    let tied = |name| {
        status
            .lines()
            .any(|line| line.contains("made") && line.contains(name))
    };
    assert_eq!(
        ["«A»", "«B»", "«C»"].map(tied),
        [true, true, false],
        "{status}"
    );
    c.run("ls").ok().silent();
}

#[test]
fn what_a_running_program_has_written_so_far_is_not_the_users() {
    let world = World::new(&[("f", "1\n"), ("old", "old\n"), ("stale", "stale\n")]);
    let a = world.session("A");
    world.save("notes", "the user's\n");
    world.sh("touch -t 202001010000 notes; rm old").ok();
    let make = json!({"command": "make"});
    a.hook("before", make.clone());
    world.save("f", "1\n2\n");
    world.save("made", "1\n");
    world.sh("rm stale").ok();
    let commit = ["--session", "user", "commit", "-m", "Notes"];
    let asked = world.onetree(&commit).code(1);
    asked
        .says("made")
        .says("stale")
        .never_says("notes")
        .never_says("--leave old");
    let leave = ["--leave", "f", "--leave", "made", "--leave", "stale"];
    world.onetree(&[&commit[..], &leave].concat()).ok();
    a.hook("after", make);
    assert_eq!(
        world.git(&["status", "--porcelain"]),
        " M f\n D stale\n?? made\n"
    );
    a.commit("Make").code(1).says("--take f");
}

#[test]
fn a_running_program_makes_only_what_changed_since_it_began_unsure() {
    let world = World::new(&[("f", "1\n2\n3\n4\n5\n"), ("old", "old\n")]);
    let a = world.session("A");
    world.save("f", "user\n2\n3\n4\n5\n");
    a.hook("before", json!({"command": "make", "call": "1"}));
    world.save("f", "user\n2\n3\n4\nmade\n");
    world.sh("mv old new").ok();
    a.edit("f", "3\n", "three\n");
    let user = ["--session", "user", "commit", "-m", "Mine", "--leave", "."];
    world.onetree(&user).ok();
    assert_eq!(world.git(&["show", "--format=", "--name-only"]), "f\n");
    assert_eq!(world.committed("f"), "user\n2\n3\n4\n5\n");
}

#[test]
fn a_commit_asks_about_what_the_callers_running_program_has_written() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.edit("f", "1\n", "2\n");
    world.script("../make", "#!/bin/sh\necho 1 > made\n");
    let making = a.hold("../make", "true");
    a.commit("Both").code(1).says("--take made");
    a.onetree(&["commit", "-m", "Both", "--take", "made"]).ok();
    making.finish().ok();
    assert_eq!(world.committed("made"), "1\n");
    assert_eq!(world.owners(), [""; 0]);
}

#[test]
fn an_edit_that_spells_out_what_it_deletes_is_not_taken_for_a_wipe_beside_it() {
    let world = World::new(&[("f", "1\n2\n3\n4\n5\n")]);
    let [a, b, c] = ["A", "B", "C"].map(|id| world.session(id));
    c.edit("f", "1\n", "1\ndebug\n");
    a.hook("before", json!({"command": "make"}));
    let edit = b.run("sed -i.bak -e /debug/d -e s/5/five/ f; rm f.bak");
    edit.ok().says("You deleted or replaced uncommitted lines");
}

#[test]
fn a_background_command_counts_for_as_long_as_it_runs() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.hook("before", json!({"command": "watch"}));
    a.hook("after", json!({"command": "watch", "running": true}));
    for _ in 0..3 {
        world.pass(Duration::from_mins(20));
        a.run("true").ok();
    }
    world.save("during", "1\n");
    a.onetree(&["status"]).ok().says("during");
    assert_eq!(world.owners(), ["during: (unsure)"]);
    world.session("B").run("ls").ok().silent();
    a.hook("after", json!({"command": "watch"}));
    world.save("later", "1\n");
    assert_eq!(world.owners(), ["during: (unsure)", "later: user"]);
}

#[test]
fn the_users_stash_does_not_become_the_work_of_whoever_pops_it() {
    let world = World::new(&[("a", "1\n")]);
    world.sh("echo 2 >> a; git stash -q").ok();
    world.session("A").shell("git stash pop -q");
    assert_eq!(world.owners(), ["a: (unsure)"]);
}

#[test]
fn a_hook_call_commits_what_it_has_just_written() {
    let world = World::new(&[("a", "1\n"), ("b", "1\n"), ("c", "1\n")]);
    let a = world.session("A");
    a.edit("a", "1\n", "1\ndraft\n");
    a.shell("sed -i.bak s/draft/final/ a && rm a.bak && onetree commit -m x && echo 2 >> b");
    assert_eq!(world.committed("a"), "1\nfinal\n");
    assert_eq!(world.owners(), ["b: A"]);

    // This one was never allowed to run.
    a.hook("before", json!({"command": "echo 2 >> c"}));
    world.save("c", "1\n2\n");
    a.shell("onetree commit -m y");
    assert_eq!(world.owners(), ["c: user"]);
}

under_both_observers! {
    fn an_onetree_inside_a_command_knows_what_that_has_written_so_far(observer) {
        let world = observer.world(&[("a", "1\n"), ("b", "1\n")]);
        world.script("../ship", "#!/bin/sh\nonetree commit -m x\n");
        let a = world.session("A");
        a.run("echo 2 >> a; ../ship; echo 3 >> a; onetree discard a; echo 2 >> b").ok();
        assert_eq!(world.committed("a"), "1\n2\n");
        assert_eq!(world.owners(), ["b: A"]);
    }

    fn named_targets_are_credited(observer) {
        let world = observer.world(&[("a", "1\n"), ("b", "b\n"), ("c", "c\n")]);
        world.session("A").run("sed -i.bak s/1/2/ a; rm a.bak b; mv c d; echo n > n").ok().silent();
        assert_eq!(world.owners(), ["a: A", "b: A", "c: A", "d: A", "n: A"]);
    }

    fn the_users_save_during_a_test_run_is_never_the_sessions(observer) {
        let world = observer.world(&[("a", "1\n")]);
        let a = world.session("A");
        let tests = a.hold("true", "cat a");
        world.save("a", "1\n2\n");
        tests.finish().ok().silent();
        let expected = if observer == Observer::Scan { "a: (unsure)" } else { "a: user" };
        assert_eq!(world.owners(), [expected]);
        assert_eq!(a.onetree(&["diff"]).ok().stdout, "");
    }

    fn a_new_symlink_does_not_name_what_it_leads_to(observer) {
        let world = observer.world(&[("src/a", "1\n"), ("b", "1\n"), ("d/c", "1\n")]);
        let links = world.session("A").hold("ln -s src dir; ln -s b file; ln -s ../b d; cp -P dir twin", "true");
        world.save("src/a", "2\n");
        world.save("b", "2\n");
        links.finish().ok();
        let mut credited = world.owners();
        credited.retain(|line| line.ends_with(": A"));
        assert_eq!(credited, ["d/b: A", "dir: A", "file: A", "twin: A"]);
    }

    fn overlapping_commands_keep_their_own_files(observer) {
        let world = observer.world(&[("a", "1\n"), ("b", "1\n")]);
        let first = world.session("A").hold("echo 2 >> a", "true");
        let second = world.session("B").hold("echo 2 >> b", "true");
        world.session("C").run("echo 2 > c").ok();
        first.finish().ok();
        second.finish().ok();
        assert_eq!(world.owners(), ["a: A", "b: B", "c: C"]);
    }

    fn a_command_keeps_its_lines_around_anothers_write_to_the_same_file(observer) {
        let world = observer.world(&[("a", "1\n2\n3\n4\n5\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        let held = a.hold("echo last >> a", "echo later >> a");
        b.write("a", world.read("a").replace("1\n", "first\n"));
        held.finish().ok();
        a.onetree(&["diff"]).says("+last\n+later\n").never_says("+first");
        b.onetree(&["diff"]).says("+first").never_says("+last");
    }

    fn two_commands_that_name_one_file_at_once_are_not_guessed_at(observer) {
        let world = observer.world(&[("a", "1\n2\n3\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        let first = a.hold("true", "sed -i.bak s/9/9/ a; rm a.bak");
        let second = b.hold("echo by-b >> a", "true");
        first.finish().ok();
        second.finish().ok();
        a.onetree(&["diff"]).never_says("by-b");
        assert_eq!(world.owners(), [if observer == Observer::Scan { "a: (unsure)" } else { "a: B" }]);
    }

    fn a_script_is_credited_only_when_it_is_traced(observer) {
        let world = observer.world(&[]);
        world.script("../make", "#!/bin/sh\necho made > \"$1\"\n");
        world.session("A").run("../make quick").ok();
        let expected = if observer == Observer::Scan { "quick: (unsure)" } else { "quick: A" };
        assert_eq!(world.owners(), [expected]);
    }

    fn a_redirection_outside_the_wrapper_is_credited(observer) {
        let world = observer.world(&[("old", "1\n2\n"), ("log", "1\n")]);
        let shell = "onetree run -- echo x > new; onetree run -- echo 1 > old; onetree run -- echo 2 >> log";
        crate::common::Run::out(world.session("A").command("sh").args(["-c", shell])).ok().silent();
        assert_eq!(world.owners(), ["log: A", "new: A", "old: A"]);
    }

    fn ignored_files_have_no_owners_and_an_edit_copies_none(observer) {
        let world = observer.world(&[(".gitignore", ".env\nout/\n")]);
        let a = world.session("A");
        a.run("printf 'hush%s' 1 > .env; mkdir out; cp .env out/x").ok();
        a.write(".env", "hush2");
        a.edit(".env", "hush2", "hush3");
        assert_eq!(world.owners(), [""; 0]);
        assert_eq!(a.onetree(&["log"]).ok().stdout, "");
        world.sh("grep -r 'hush3' \"$ONETREE_STATE_DIR\"").code(1);
    }

    fn lines_follow_a_rename_and_a_stash(observer) {
        let world = observer.world(&[("a", "1\n2\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.write("new", "by b\n");
        b.edit("a", "2\n", "2\n3\n");
        a.onetree(&["run", "--force", "--", "git", "stash", "-q"]).ok();
        a.onetree(&["run", "--force", "--", "git", "stash", "pop", "-q"]).ok();
        a.onetree(&["run", "--force", "--", "mv", "new", "moved"]).ok().never_says("restore");
        assert_eq!(world.owners(), ["a: B", "moved: B"]);
        b.run("true").ok().silent();
    }

    fn a_write_belongs_to_the_checkout_that_holds_it(observer) {
        let world = observer.world(&[]);
        world.git(&["init", "-q", "../other"]);
        let a = world.session("A");
        a.run("echo x > ../other/by-shell").ok();
        a.write("../other/by-write", "x\n");
        let status = a.onetree(&["-C", "../other", "status", "--json"]).ok().json();
        let file = |path| json!({"path": path, "owners": ["A"], "doubt": null});
        assert_eq!(status["files"], json!([file("by-shell"), file("by-write")]));
    }

    fn a_fifo_in_the_tree_hangs_nothing(observer) {
        let world = observer.world(&[("a", "1\n")]);
        let a = world.session("A");
        a.write("a", "2\n");
        a.run("mkfifo pipe; rm a; mkfifo a").ok();
        a.hook("before", json!({"writes": ["pipe"]}));
        a.hook("after", json!({"writes": ["pipe"]}));
        crate::common::Run::feed(a.command("onetree").args(["write", "pipe"]), "x").code(1).says("not a regular file");
        a.onetree(&["diff"]).ok();
        assert!(!world.owners().concat().contains("pipe"));
    }

    fn a_soft_reset_gives_a_session_its_lines_back(observer) {
        let world = observer.world(&[("a", "1\n")]);
        let a = world.session("A");
        a.run("echo 2 >> a && git commit -qam two").ok();
        assert_eq!(world.owners(), [""; 0]);
        a.run("git reset -q --soft HEAD~").ok().silent();
        assert_eq!(world.owners(), ["a: A"]);
    }
}

#[test]
fn a_reading_command_is_credited_with_nothing() {
    let world = World::new(&[("a", "1\n")]);
    let a = world.session("A");
    a.hook("before", json!({"command": "sleep 3; cat a | rg x"}));
    world.save("a", "2\n");
    a.hook("after", json!({"command": "sleep 3; cat a | rg x"}));
    assert_eq!(world.owners(), ["a: user"]);
}

#[test]
fn an_edit_that_has_not_reported_yet_keeps_its_lines() {
    let world = World::new(&[("a", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.hook("before", json!({"command": "make"}));
    b.hook("before", json!({"writes": ["a"]}));
    world.save("a", "2\n");
    a.hook("after", json!({"command": "make"}));
    b.hook("after", json!({"writes": ["a"]}));
    assert_eq!(world.owners(), ["a: B"]);
}

#[test]
fn a_command_keeps_its_lines_when_an_edit_of_the_file_is_about_to_report() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let command = json!({"command": "echo by b >> a"});
    b.hook("before", command.clone());
    world.save("a", "1\n2\n3\nby b\n");
    let edit = json!({"writes": ["a"], "content": "by a\n2\n3\nby b\n"});
    a.hook("before", edit.clone());
    world.save("a", "by a\n2\n3\nby b\n");
    std::thread::scope(|scope| {
        scope.spawn(|| b.hook("after", command));
        a.hook("after", edit);
    });
    assert_eq!(world.owners(), ["a: A B"]);
    b.onetree(&["diff"]).says("+by b").never_says("+by a");
}

#[test]
fn a_command_that_wrote_just_after_an_edit_keeps_its_lines_too() {
    for first in ["command", "edit", "neither"] {
        let world = World::new(&[("a", "1\n2\n3\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        let (command, edit) = (
            json!({"command": "echo by b >> a"}),
            json!({"writes": ["a"], "content": "by a\n2\n3\n"}),
        );
        b.hook("before", command.clone());
        a.hook("before", edit.clone());
        world.save("a", "by a\n2\n3\nby b\n");
        match first {
            "command" => drop((b.hook("after", command), a.hook("after", edit))),
            "edit" => drop((a.hook("after", edit), b.hook("after", command))),
            _ => std::thread::scope(|scope| {
                scope.spawn(|| b.hook("after", command));
                a.hook("after", edit);
            }),
        }
        assert_eq!(world.owners(), ["a: A B"], "{first}");
        b.onetree(&["diff"]).says("+by b").never_says("+by a");
    }
}

#[test]
fn what_a_generator_wrote_beside_an_edit_that_has_yet_to_report_is_unsure() {
    let world = World::new(&[("a", "1\n2\n3\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let make = json!({"command": "make"});
    let edit = json!({"writes": ["a"], "content": "by a\n2\n3\n"});
    b.hook("before", make.clone());
    a.hook("before", edit.clone());
    world.save("a", "by a\n2\n3\nmade\n");
    b.hook("after", make);
    a.hook("after", edit);
    b.commit("x").code(1).says("changed while `make` ran");
    a.onetree(&["diff"]).says("+by a").never_says("+made");
}

#[test]
fn an_edit_with_no_before_is_unsure_but_raises_notices() {
    let world = World::new(&[("a.txt", "1\n")]);
    world.save("a.txt", "2\n");
    world
        .session("A")
        .hook("after", json!({"writes": ["a.txt"]}));
    assert_eq!(world.owners(), ["a.txt: (unsure)"]);
    world
        .session("B")
        .run("echo a.txt")
        .says("a.txt (probably «A», now)");
}

#[test]
fn a_before_with_no_after_stops_counting_when_the_window_is_over() {
    let world = World::new(&[("a", "1\n")]);
    world
        .session("B")
        .hook("before", json!({"command": "echo x >> a"}));
    world.pass(Duration::from_mins(31));
    world.session("A").shell("echo 2 >> a");
    assert_eq!(world.owners(), ["a: A"]);
}

#[test]
fn the_users_rename_carries_a_sessions_lines() {
    let world = World::new(&[]);
    world.session("A").write("new", "by a\n");
    world.sh("mv new moved").ok();
    assert_eq!(world.owners(), ["moved: A"]);
}

#[test]
fn a_file_too_large_to_copy_is_still_owned() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.run(&format!(
        "head -c {} /dev/zero > big",
        onetree::internal::FILE_BYTES + 1
    ))
    .ok();
    assert_eq!(world.owners(), ["big: A"]);
    assert_eq!(
        world
            .sh("find \"$ONETREE_STATE_DIR\" -size +1000k")
            .ok()
            .stdout,
        ""
    );
    a.onetree(&["discard", "big"])
        .code(1)
        .says("no copy can be kept");
    a.commit("big").ok();
    assert_eq!(world.owners(), [""; 0]);
    world.sh("echo more >> big").ok();
    assert_eq!(world.owners(), ["big: user"]);
    assert_eq!(a.onetree(&["diff"]).ok().stdout, "");
}

#[test]
fn unsure_lines_stop_a_commit_in_any_file() {
    let world = World::new(&[("mixed", "1\n2\n3\n"), ("only", "1\n")]);
    let a = world.session("A");
    a.edit("mixed", "1\n", "one\n");
    a.hook("before", json!({"command": "make generate"}));
    world.save("mixed", "one\n2\n3\ngenerated\n");
    world.save("only", "generated\n");
    world.pass(Duration::from_secs(20));
    a.hook("after", json!({"command": "make generate"}));
    assert_eq!(world.owners(), ["mixed: A (unsure)", "only: (unsure)"]);

    a.commit("m")
        .code(1)
        .says("+ generated")
        .says("--take mixed")
        .says("--leave mixed")
        .says("--take only");
    a.onetree(&["commit", "-m", "m", "--leave", "."])
        .ok()
        .says("make generate")
        .says("--take only");
    assert_eq!(world.committed("mixed"), "one\n2\n3\n");
    a.onetree(&["commit", "-m", "m", "--take", "."]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_killed_runs_write_is_not_credited_to_a_quick_command_beside_it() {
    let world = World::new(&[("b", "1\n")]);
    let (a, call) = (world.session("A"), json!({"command": "make"}));
    a.hook("before", call.clone());
    let killed = world.session("B").run("echo 2 >> b; kill -9 $PPID");
    assert_eq!(killed.status.code(), None);
    a.hook("after", call);
    assert_eq!(world.owners(), ["b: (unsure)"]);
    a.commit("x").code(1).says("nothing to commit");
    world.session("B").commit("x").code(1).says("--take b");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the right to make a pid namespace; .ci/run runs it"]
fn a_run_that_a_sandbox_cannot_see_is_not_taken_for_killed() {
    use crate::common::{ONETREE, Run};
    let world = World::new(&[("a", "1\n")]);
    let outside = world.session("A").hold("true", "echo 2 >> a");
    let mut sandboxed = world.session("B").command("unshare");
    sandboxed.args([
        "--map-current-user",
        "--pid",
        "--fork",
        "--mount-proc",
        ONETREE,
    ]);
    sandboxed.args(["run", "-c", "echo b > b"]).out().ok();
    outside.finish().ok();
    assert_eq!(world.owners(), ["a: A", "b: B"]);
}

#[test]
fn no_part_of_the_users_new_code_is_taken_for_a_format_on_edit_hook() {
    let world = World::new(&[(
        "a.rs",
        "const A: u8 = 1;\nfn f() {\n    if due() {\n        go()\n    }\n}\n",
    )]);
    let a = world.session("A");
    a.edit("a.rs", "1", "2");
    world.save(
        "a.rs",
        world
            .read("a.rs")
            .replace("due() {", "due()\n        || forced\n    {"),
    );
    a.commit("two").ok();
    assert!(world.committed("a.rs").contains("if due() {"));
    world.save("a.rs", world.read("a.rs").replace("u8 = 2", "u8=2"));
    assert_eq!(world.owners(), ["a.rs: user"]);
}

#[test]
fn an_engines_report_of_what_changed_after_the_approval_narrows_the_time() {
    let world = World::new(&[("alone", "old\nrest\n"), ("saved", "old\nrest\n")]);
    let hook = |event: &str, response| {
        let event = json!({"hook_event_name": event, "session_id": "A", "cwd": world.repo, "tool_name": "Bash",
            "tool_use_id": "1", "tool_input": {"command": "sed -i y/old/new/ alone saved"},
            "tool_response": response, "duration_ms": 80});
        crate::common::Run::feed(
            world
                .command(crate::common::ONETREE)
                .args(["hook", "claude"]),
            event.to_string(),
        )
        .ok();
    };
    hook("PreToolUse", json!(null));
    world.pass(Duration::from_mins(1));
    world.save("alone", "new\nrest\n");
    world.save("saved", "new\nrest\nthe user's\n");
    let file = json!({"hunks": [{"lines": ["-old", "+new", " rest"]}]});
    hook(
        "PostToolUse",
        json!({"bashEditDiff": {"files": [file, file]}}),
    );
    assert_eq!(world.owners(), ["alone: A", "saved: (unsure)"]);
}

#[test]
fn an_edit_that_was_denied_does_not_give_the_same_change_to_the_user() {
    for (writer, owners) in [("A", "a: A"), ("B", "a: (unsure)")] {
        let world = World::new(&[("a", "1\n")]);
        let edit = json!({"writes": ["a"], "content": "1\n2\n"});
        world.session("A").hook("before", edit);
        world.session(writer).shell("echo 2 >> a");
        assert_eq!(world.owners(), [owners]);
    }
}

#[test]
fn a_repeated_after_leaves_the_users_save_alone() {
    for id in [json!("1"), json!(null)] {
        let world = World::new(&[("a", "1\n2\n3\n")]);
        let a = world.session("A");
        let edit = json!({"call": id, "writes": ["a"], "content": "one\n2\n3\n"});
        a.hook("before", edit.clone());
        world.save("a", "one\n2\n3\n");
        a.hook("after", edit.clone());
        world.save("a", "one\n2\n3\ndraft\n");
        a.hook("after", edit);
        assert_eq!(world.owners(), ["a: A user"]);
    }
}

#[test]
fn a_package_manager_is_credited_with_the_manifests_that_it_writes() {
    let manifests = ["package.json", "p/core/package.json", "p/web/package.json"];
    for (command, credited) in [
        ("pnpm add --filter @shop/kernel ms", [true, true, false]),
        ("pnpm -F kernel add ms", [true, true, false]),
        ("npm -w p/web install ms", [true, false, true]),
        ("yarn workspace @shop/web add ms", [true, false, true]),
        ("pnpm install", [false, false, false]),
    ] {
        let world = World::new(&manifests.map(|it| (it, "{}\n")));
        let a = world.session("A");
        a.hook("before", json!({"command": command}));
        for (file, name) in manifests.iter().zip(["shop", "kernel", "web"]) {
            world.save(file, format!("{{\n  \"name\": \"@shop/{name}\"\n}}\n"));
        }
        a.hook("after", json!({"command": command}));
        let owners = world.owners();
        let is_credited = |file| owners.contains(&format!("{file}: A"));
        assert_eq!(manifests.map(is_credited), credited, "{command}");
    }
}

#[test]
fn an_inline_script_names_the_files_that_it_passes_to_its_own_editing_function() {
    let python = "python3 - <<'PY'
from pathlib import Path
def swap(p, old, new):
    p = Path(p); p.write_text(p.read_text().replace(old, new))
def top(name, text): swap(name, '1', text + '1')
def show(p): print(open(p).read())
swap('f', '1', 'one')
top('g', 'zero, ')
show('h')
PY";
    let node = r#"node -e "const fs = require('fs')
const swap = (p, a, b) => fs.writeFileSync(p, fs.readFileSync(p, 'utf8').replace(a, b))
function show(p) { console.log(fs.readFileSync(p)) }
swap('f', '1', 'one'); swap('g', '1', 'zero, 1'); show('h')""#;
    for script in [python, node] {
        let world = World::new(&[("f", "1\n"), ("g", "1\n"), ("h", "1\n")]);
        let (a, call) = (world.session("A"), json!({"command": script}));
        a.hook("before", call.clone());
        world.save("f", "one\n");
        world.save("g", "zero, 1\n");
        world.save("h", "by the user\n");
        a.hook("after", call);
        let commit = a
            .onetree(&["commit", "-m", "edits"])
            .code(1)
            .says("--take h");
        assert!(!commit.stderr.contains("--take f") && !commit.stderr.contains("--take g"));
    }
}

#[test]
fn naming_ones_own_file_does_not_take_what_a_neighbours_command_may_have_written() {
    let world = World::new(&[("f", "1\n2\n3\n4\n5\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f", "1\n", "by a\n");
    let (tests, fix) = (
        json!({"command": "make test"}),
        json!({"command": "make fix"}),
    );
    a.hook("before", tests.clone());
    b.hook("before", fix.clone());
    world.save("f", "by a\n2\n3\n4\nfixed\n");
    a.hook("after", tests);
    b.hook("after", fix);
    let commit = ["commit", "-m", "mine", "f"];
    a.onetree(&commit)
        .code(1)
        .says("`make test` ran, as did another session's command")
        .says("--leave f");
    a.onetree(&["status"]).says("--take PATH`): 1 file\n");
    a.onetree(&[&commit[..], &["--leave", "f"]].concat()).ok();
    assert_eq!(world.git(&["show", "HEAD:f"]).trim(), "by a\n2\n3\n4\n5");
}
