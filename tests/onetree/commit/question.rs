//! A commit is all of the caller's work and nobody else's, or it stops with one question.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;

use super::{answer, clear, hook, last_files, subjects};
use crate::common::{Agent, World};

const TEN: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/// Runs a program whose writes the text of the command does not show.
fn generate(agent: &Agent, name: &str, body: &str) {
    let program = agent.world.top.join(name);
    agent
        .world
        .script(&program, &format!("#!/bin/sh\n{body}\n"));
    agent.shell(&format!("../{name}"));
}

fn with_generated_file() -> World {
    let world = World::new(&[("a", TEN), ("b", TEN)]);
    world.session("B").write("b", "B\n");
    world.session("A").write("a", "A\n");
    generate(&world.session("A"), "gen", "echo made > made");
    world
}

#[test]
fn either_answer_runs_as_printed_with_the_message_and_options() {
    for (flag, files) in [("--take", &["a", "made"][..]), ("--leave", &["a"])] {
        let world = with_generated_file();
        let a = world.session("A");
        let stop = a.onetree(&["commit", "-s", "-m", "It's $mine", "-m", "one\ntwo"]);
        let stop = stop.code(1).says("made (new): changed while");
        assert_eq!(subjects(&world), ["start"]);
        answer(&a, &stop.stderr, flag).ok();
        assert_eq!(last_files(&world), files);
        let message = world.git(&["log", "-1", "--format=%B"]);
        assert!(message.starts_with("It's $mine\n\none\ntwo\n\nSigned-off-by"));
    }
}

#[test]
fn anothers_unsure_changes_are_neither_asked_about_nor_taken() {
    let world = World::new(&[("a", TEN)]);
    let (a, b) = (world.session("A"), world.session("B"));
    generate(&a, "gen", "echo made > made; echo 11 >> a");
    b.edit("a", "2\n", "B\n");
    b.onetree(&["commit", "-m", "b", "--take", "."]).ok();
    assert_eq!(last_files(&world), ["a"]);
    assert_eq!(world.committed("a"), TEN.replace("2\n", "B\n"));
}

#[test]
fn what_was_left_is_not_asked_about_again_and_can_still_be_taken() {
    let world = with_generated_file();
    let a = world.session("A");
    a.onetree(&["commit", "-m", "1", "--leave", "made"]).ok();
    generate(&a, "gen", "echo again > made");
    // Long enough for a compaction.
    world.pass(Duration::from_hours(25));
    a.write("a", "again\n");
    a.commit("2").ok().never_says("made");
    generate(&a, "other", "echo more >> made");
    a.commit("3").code(1).says("other` ran");
    a.onetree(&["commit", "-m", "3", "--take", "made"]).ok();
    assert_eq!(world.committed("made"), "again\nmore\n");
}

#[test]
fn what_was_taken_stays_taken_when_a_hook_fails() {
    let world = with_generated_file();
    let a = world.session("A");
    hook(&world, "pre-commit", "exit 1");
    let failed = a.onetree(&["commit", "-m", "x", "--take", "made"]);
    failed.code(1).says("absent are in b («B»)");
    a.onetree(&["commit", "-n", "-m", "x"]).ok();
    assert_eq!(last_files(&world), ["a", "made"]);
}

#[test]
fn naming_a_file_or_a_new_folder_takes_it_and_an_old_folder_does_not() {
    let world = World::new(&[("old/kept", "")]);
    let a = world.session("A");
    generate(
        &a,
        "gen",
        "mkdir new; for f in one two new/x old/y; do echo . > $f; done",
    );
    a.onetree(&["commit", "-m", "x", "one", "new"]).ok();
    assert_eq!(last_files(&world), ["new/x", "one"]);
    let stop = a.onetree(&["commit", "-m", "x", "old"]).code(1);
    stop.says("old/y").never_says("two");
    a.shell("git add two old");
    a.commit("x").code(1).says("old/y").never_says("two");
}

#[test]
fn many_points_take_few_lines_and_a_folder_answers_only_what_was_asked() {
    let world = World::new(&[("a", TEN)]);
    let a = world.session("A");
    generate(&a, "notes", "mkdir -p out/docs; echo . > out/docs/notes");
    a.write("a", "A\n");
    a.onetree(&["commit", "-m", "x", "--leave", "out"]).ok();
    generate(
        &a,
        "gen",
        "mkdir out/js; for n in $(seq 60); do echo $n > out/js/$n; done; echo . > out/top",
    );
    for n in 0..20 {
        generate(&a, &format!("gen{n}"), &format!("echo . > file{n}"));
    }
    let stop = a.commit("x").code(1).says("--take out/js --take out/top");
    answer(&a, &stop.stderr, "--take")
        .ok()
        .says("and 61 more files");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? out/docs/\n");
}

#[test]
fn the_work_from_before_clear_is_asked_about() {
    for (flag, files) in [("--take", &["one", "two"][..]), ("--leave", &["two"])] {
        let world = World::new(&[]);
        world.session("old").write("one", "first half\n");
        clear(&world);
        let new = world.session("new");
        new.write("two", "second half\n");
        let stop = new.commit("x").code(1).says("that this one replaced");
        answer(&new, &stop.stderr, flag).ok();
        assert_eq!(last_files(&world), files);
        new.write("two", "more\n");
        new.commit("y").ok();
    }
}

#[test]
fn wiped_work_is_restored_or_left() {
    for (flag, files) in [("restore", &["a", "new"][..]), ("--leave", &["new"])] {
        let world = World::new(&[("a", TEN)]);
        let a = world.session("A");
        a.edit("a", "3\n", "A\n");
        a.write("new", "A\n");
        world.git(&["checkout", "a"]);
        let stop = a.commit("x").code(1).says("a: work of yours was removed");
        answer(&a, &stop.stderr, flag).ok();
        assert_eq!(last_files(&world), files);
        a.write("new", "more\n");
        a.commit("y").ok();
    }
}

#[test]
fn run_alone_and_the_user_are_asked_too() {
    let world = with_generated_file();
    let a = world.session("A");
    world.save("notes", "the user's\n");
    let stop = world.onetree(&["--session", "user", "commit", "-m", "x"]);
    answer(&a, &stop.code(1).stderr, "--leave").ok();
    assert_eq!(last_files(&world), ["notes"]);
    let stop = a
        .onetree(&["run", "--alone", "--", "cat", "made"])
        .code(125);
    assert_eq!(answer(&a, &stop.stderr, "--take").ok().stdout, "made\n");
    a.commit("x").ok();
    assert_eq!(last_files(&world), ["a", "made"]);
}

#[test]
fn the_result_says_what_stays_and_raises_no_notice() {
    let world = World::new(&[("a", TEN)]);
    let a = world.session("A");
    a.edit("a", "2\n", "A\n");
    a.write("rest", "A\n");
    world.session("B").edit("a", "9\n", "B\n");
    assert_eq!(
        a.shell("onetree commit -m x a > ../said 2>&1; tail ../said"),
        json!({})
    );
    let said = world.read("../said");
    assert!(said.contains("left in a: the lines of «B»"), "{said}");
    assert!(
        said.contains("work of yours stays uncommitted in rest"),
        "{said}"
    );
}

#[test]
fn an_unknown_session_is_an_error_and_starts_none() {
    let world = World::new(&[]);
    world.session("Pets").write("a", "A\n");
    for verb in [
        &["commit", "-m", "x"][..],
        &["status"],
        &["discard", "--all"],
        &["claim", "a"],
    ] {
        let out = world.onetree(&[&["--session", "Pest"], verb].concat());
        out.code(1)
            .says("no session here is called Pest")
            .says("--session Pets");
    }
    world.onetree(&["--session", "Pest", "run", "true"]).ok();
}

/// Runs a script as the leader of a terminal on which `typed` waits to be read. Returns what it showed.
fn on_terminal(world: &World, script: &str, typed: &str) -> String {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master)
        .and_then(|()| pty::unlockpt(&master))
        .unwrap();
    let (name, flags) = (
        pty::ptsname(&master, Vec::new()).unwrap(),
        OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
    );
    let slave = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let mut command = world.command("bash");
    command.args(["-c", &format!("{script}; echo status $?")]);
    command
        .stdin(slave.try_clone().unwrap())
        .stdout(slave.try_clone().unwrap())
        .stderr(slave);
    let take_terminal = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: only plain system calls.
    let mut child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
    drop(command);
    let (mut master, mut shown) = (std::fs::File::from(master), Vec::new());
    master.write_all(typed.as_bytes()).unwrap();
    // Linux reports the end of a terminal as an error.
    let _ = master.read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8_lossy(&shown).into_owned()
}

#[test]
fn a_person_is_asked_in_place_and_an_agent_never() {
    let world = World::new(&[]);
    world.script(
        world.top.join("gen"),
        "#!/bin/sh\necho . > $1; echo . > $1$1\n",
    );
    let script =
        |name: &str| format!("onetree run ../gen {name} </dev/null; onetree commit -m {name}");
    let shown = on_terminal(
        &world,
        &format!("export ONETREE_SESSION=A; {}", script("a")),
        "t\n",
    );
    assert!(
        shown.contains("status 1") && !shown.contains("[t]ake"),
        "{shown}"
    );
    let shown = on_terminal(&world, &script("q"), "q\n");
    assert!(
        shown.contains("status 1") && shown.contains("[t]ake"),
        "{shown}"
    );
    let shown = on_terminal(&world, &script("p"), "\ne\nl\nt\n");
    assert!(shown.contains("status 0"), "{shown}");
    assert_eq!(last_files(&world), ["pp"]);
}

#[test]
fn the_question_says_which_open_files_the_callers_lines_need() {
    let world = World::new(&[]);
    let a = world.session("A");
    generate(
        &a,
        "gen",
        "echo 'ALL = 1' > routes.py; echo 'X = 1' > other.py",
    );
    a.write("app.py", "from routes import ALL\n");
    a.commit("x")
        .code(1)
        .says("\n  routes.py: your lines in app.py need it");
}

#[test]
fn the_guards_refusal_holds_the_question_and_the_whole_message() {
    let world = with_generated_file();
    let a = world.session("A");
    let typed =
        "git add -A && git commit -s -m \"$(cat <<'EOF'\nSubject\n\nIt's the body.\nEOF\n)\"";
    answer(&a, &a.run(typed).code(125).stderr, "--take").ok();
    assert_eq!(last_files(&world), ["a", "made"]);
    let message = world.git(&["log", "-1", "--format=%B"]);
    assert!(
        message.starts_with("Subject\n\nIt's the body.\n\nSigned-off-by"),
        "{message}"
    );
}

#[test]
fn the_guards_offer_keeps_to_the_named_paths_and_repeats_what_was_for_the_index() {
    let world = with_generated_file();
    let a = world.session("A");
    a.write("old", "kept on disk\n");
    a.onetree(&["commit", "-m", "old", "old"]).ok();
    hook(&world, "pre-commit", "true");
    let refusal = a.run("git add made && git rm -q --cached old && git commit -m x");
    answer(&a, &refusal.code(125).stderr, "commit").ok();
    assert_eq!(last_files(&world), ["made", "old"]);
}

#[test]
fn leaving_one_commands_changes_says_nothing_of_another_with_the_same_label() {
    let world = World::new(&[("a", TEN), ("b", TEN)]);
    world.script("../gen", "#!/bin/sh\necho \"$1\" >> b\n");
    let a = world.session("A");
    a.write("a", "A\n");
    a.shell("../gen --check");
    a.onetree(&["commit", "-m", "1", "--leave", "b"]).ok();
    a.write("a", "again\n");
    a.shell("../gen --update");
    a.commit("2").code(1).says("--take b");
}

#[test]
fn an_answer_does_not_take_what_was_left_before_in_the_same_file() {
    let world = World::new(&[("a", TEN)]);
    let a = world.session("A");
    a.edit("a", "2\n", "two\n");
    generate(&a, "tests", "echo draft >> a");
    a.onetree(&["commit", "-m", "1", "--leave", "a"]).ok();
    generate(&a, "gen", "sed s/5/five/ a > ../b; cat ../b > a");
    let stop = a.commit("2").code(1);
    answer(&a, &stop.stderr, "--take")
        .ok()
        .says("left in a: unsure lines");
    assert_eq!(
        world.committed("a"),
        TEN.replace("2", "two").replace("5", "five")
    );
    a.onetree(&["commit", "-m", "3", "--take", "a"]).ok();
    assert_eq!(world.committed("a"), world.read("a"));
}

#[test]
fn a_parent_is_asked_about_what_came_while_its_sub_agent_and_another_ran() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    let (helper, make) = (a.sub_agent("helper"), json!({"command": "make"}));
    a.write("a", "A\n");
    helper.hook("before", make.clone());
    b.hook("before", make.clone());
    world.save("made", "1\n");
    b.hook("after", make.clone());
    helper.hook("after", make);
    helper.end();
    a.commit("x").code(1).says("--take made");
}

#[test]
fn the_guards_offer_repeats_a_removal_and_a_move_that_did_not_run() {
    let world = World::new(&[("a", TEN), ("b", "b\n"), ("c", "c\n")]);
    let a = world.session("A");
    world.session("B").write("a", "B\n");
    let refusal = a
        .run("git rm -q b && git mv c d && git add -A && git commit -m x")
        .code(125);
    let command = refusal.stderr.lines().last().unwrap();
    a.run(command).ok();
    assert_eq!(last_files(&world), ["b", "c", "d"]);
}

#[test]
fn what_was_generated_on_top_of_a_neighbours_generator_waits_for_it() {
    for (flag, first) in [("--take", true), ("--leave", false)] {
        let world = World::new(&[("index", "old\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        b.write("b", "B\n");
        generate(&b, "gen", "echo '# b' > index");
        generate(&a, "gen", "echo '    a' >> index");
        let take = ["commit", "-m", "a", "--take", "index"];
        a.onetree(&take).code(1).says("«B» must commit first");
        b.onetree(&["commit", "-m", "b", flag, "index"]).ok();
        assert_eq!(world.committed("index") == "# b\n", first);
        a.onetree(&take).ok();
    }
}

#[test]
fn what_was_done_to_the_index_before_clear_is_asked_about() {
    for (flag, files) in [("--take", &["a", "local"][..]), ("--leave", &["a"])] {
        let world = World::new(&[("local", "1\n")]);
        world.session("old").shell("git rm -q --cached local");
        clear(&world);
        let new = world.session("new");
        new.write("a", "1\n");
        let stop = new.commit("x").code(1).says("that this one replaced");
        answer(&new, &stop.stderr, flag).ok();
        assert_eq!(last_files(&world), files);
        new.write("a", "2\n");
        new.commit("y").ok();
        assert_eq!(last_files(&world), ["a"]);
    }
}

#[test]
fn work_that_was_wiped_before_clear_is_restored_or_left() {
    for (flag, files) in [("restore", &["a", "new"][..]), ("--leave", &["new"])] {
        let world = World::new(&[("a", TEN)]);
        let old = world.session("old");
        old.edit("a", "2\n", "two\n");
        world.sh("git checkout -q a").ok();
        old.shell("git status");
        clear(&world);
        let new = world.session("new");
        new.write("new", "1\n");
        let stop = new.commit("x").code(1);
        answer(&new, &stop.stderr, flag).ok();
        assert_eq!(last_files(&world), files);
        new.write("new", "2\n");
        new.commit("y").ok();
    }
}

#[test]
fn the_users_correction_during_anothers_test_run_is_no_loss() {
    let world = World::new(&[("a", TEN)]);
    let a = world.session("A");
    a.edit("a", "2\n", "one\ntow\n");
    generate(
        &world.session("B"),
        "tests",
        "sed s/tow/two/ a > ../b; cat ../b > a",
    );
    let stop = a
        .commit("x")
        .code(1)
        .says("corrected")
        .never_says("restore");
    answer(&a, &stop.stderr, "--take").ok();
    assert_eq!(world.committed("a"), world.read("a"));
}

#[test]
fn the_guards_offer_amends_and_fixes_up_as_the_command_would_have() {
    for (option, log) in [
        ("--amend --no-edit", &["x", "start"][..]),
        ("--fixup HEAD", &["fixup! x", "x", "start"]),
    ] {
        let world = with_generated_file();
        let a = world.session("A");
        a.onetree(&["commit", "-m", "x", "a"]).ok();
        let refusal = a
            .run(&format!("git add -A && git commit {option}"))
            .code(125);
        answer(&a, &refusal.stderr, "--take").ok();
        assert_eq!(subjects(&world), log);
        assert_eq!(world.committed("made"), "made\n");
    }
}

#[test]
fn the_way_to_restore_does_not_repeat_a_removal() {
    let world = World::new(&[("a", TEN), ("b", "b\n"), ("c", "c\n")]);
    let a = world.session("A");
    world.session("B").write("a", "B\n");
    a.write("c", "A\n");
    world.git(&["checkout", "c"]);
    let refusal = a.run("git rm -q b && git commit -am x").code(125);
    let is_it = |line: &&str| line.contains("onetree restore &&");
    a.run(refusal.stderr.lines().find(is_it).unwrap()).ok();
    assert_eq!(last_files(&world), ["b", "c"]);
}

crate::common::under_both_observers! {
    fn an_in_place_editors_backup_is_asked_about(observer) {
        for (edit, backup) in [
            ("sed -i.bak s/one/1/ src/f", "src/f.bak"),
            ("sed -i.bak s/one/1/ src/*", "src/f.bak"),
            ("perl -pi~ -e s/one/1/ src/f", "src/f~"),
        ] {
            let world = observer.world(&[("src/f", "one\n\ntwo\n")]);
            let a = world.session("A");
            world.session("B").edit("src/f", "two", "draft");
            a.run(edit).ok();
            let stop = a.commit("a").code(1).says(&format!("{backup} (new)"));
            answer(&a, &stop.stderr, "--leave").ok();
            assert_eq!(last_files(&world), ["src/f"], "{edit}");
            assert_eq!(world.committed("src/f"), "1\n\ntwo\n", "{edit}");
        }
    }
}
