//! Scanned commands that write one file at once.

use std::time::Duration;

use serde_json::json;

use crate::common::{Agent, Run, World, wait_until};

const TOP: &str = "import {\n  old,\n} from \"./x\";\n";

fn function(name: &str) -> String {
    format!(
        "\n/**\n * The {name} of it.\n */\nfunction {name}(input) {{\n  check({name}, input);\n\n  return input;\n}}\n"
    )
}

/// The ways in which agents add a function and its import, each before a long test run.
fn additions(name: &str) -> [String; 4] {
    let block = function(name);
    let import = format!("perl -pi -e 's/^  old,/  old,\\n  {name},/' f.ts");
    [
        format!("{import}; cat >> f.ts <<'EOF'\n{block}EOF"),
        format!("{import}; printf {block:?} >> f.ts"),
        format!(
            "python3 - <<'EOF'\ns = open('f.ts').read().replace('  old,\\n', '  old,\\n  {name},\\n')\n\
             open('f.ts', 'w').write(s + '''{block}''')\nEOF"
        ),
        format!("{import}; cat <<'EOF' | tee -a f.ts\n{block}EOF"),
    ]
}

fn with(names: &[&str]) -> String {
    let imports = names.iter().rev().map(|name| format!("  {name},\n"));
    let top = TOP.replace("} from", &(String::from_iter(imports) + "} from"));
    top + &String::from_iter(["old"].iter().chain(names).map(|name| function(name)))
}

/// A shell call whose three moments a test can place.
struct Shell<'a>(&'a Agent<'a>, &'a str);

impl Shell<'_> {
    fn event(&self, name: &str) -> String {
        let command = format!("{}\nmake test", self.1);
        self.0.hook(name, json!({"command": command})).to_string()
    }

    fn begin(&self) {
        assert_eq!(self.event("before"), "{}");
    }

    fn write(&self) {
        self.0
            .command("bash")
            .args(["-c", self.1])
            .output()
            .unwrap();
    }

    fn end(&self) -> String {
        self.event("after")
    }
}

#[test]
fn each_session_commits_what_its_own_text_added() {
    // Capitals begin a call, digits write, and small letters end it. A dot is a long wait.
    let orders = [
        "AB12ab", "A1B2ba", "AB.12ba", "A1.B2ab", "A1B.2ba", "AB.1a2b", "BA.12ab",
    ];
    for (nth, order) in orders.into_iter().enumerate() {
        for (way, first) in additions("first").iter().enumerate() {
            let second = &additions("second")[(way + nth) % 4];
            let world = World::new(&[("f.ts", &with(&[]))]);
            let (a, b) = (world.session("A"), world.session("B"));
            let calls = [Shell(&a, first), Shell(&b, second)];
            for step in order.bytes() {
                match step {
                    b'A' | b'B' => calls[usize::from(step - b'A')].begin(),
                    b'1' | b'2' => calls[usize::from(step - b'1')].write(),
                    b'.' => world.pass(Duration::from_mins(1)),
                    _ => assert!(!calls[usize::from(step - b'a')].end().contains("restore")),
                }
            }
            // After a wait, the user may have added so short a line as the import.
            let (owners, is_late) = (world.owners(), order.contains('.'));
            assert!(
                owners == ["f.ts: A B"] || is_late && owners == ["f.ts: A B (unsure)"],
                "{order}, {way}: {owners:?}"
            );
            let (agent, name) = [(&a, "first"), (&b, "second")][way % 2];
            agent
                .onetree(&["commit", "-m", name, "--take", "f.ts"])
                .ok();
            assert_eq!(world.committed("f.ts"), with(&[name]), "{order}, {way}");
        }
    }
}

#[test]
fn a_save_beside_a_commands_own_block_can_be_left() {
    let world = World::new(&[("f.ts", &with(&[]))]);
    let (a, append) = (
        world.session("A"),
        format!("cat >> f.ts <<'EOF'\n{}EOF", function("first")),
    );
    let call = Shell(&a, &append);
    call.begin();
    world.pass(Duration::from_mins(1));
    call.write();
    world.save("f.ts", world.read("f.ts") + &function("draft"));
    call.end();
    a.commit("x")
        .code(1)
        .says("draft")
        .never_says("check(first");
    a.onetree(&["commit", "-m", "x", "--leave", "f.ts"]).ok();
    assert_eq!(world.committed("f.ts"), with(&[]) + &function("first"));
}

#[test]
fn what_a_command_wrote_before_the_next_began_is_its_own_whatever_its_text() {
    let world = World::new(&[("f", "one\ntwo\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let (first, second) = (
        Shell(&a, "perl -ni -e 'print if $. > 1' f"),
        Shell(&b, "echo three >> f"),
    );
    for call in [&first, &second] {
        call.begin();
        call.write();
    }
    second.end();
    first.end();
    a.commit("x").ok();
    assert_eq!(world.committed("f"), "two\n");
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn a_change_that_either_command_may_have_made_is_asked_of_both() {
    for texts in [
        [
            "perl -pi -e 's/return 1/return 5/' f",
            "printf '\\ndef beta():\\n    pass\\n' >> f",
        ],
        [
            "grep -q 'import json' f; perl -pi -e 's/old/new/' f",
            "m=json; perl -pi -e \"s/^#/import $m\\n#/\" f",
        ],
    ] {
        let world = World::new(&[("f", "# top\n\ndef old():\n    return 1\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        let calls = [Shell(&a, texts[0]), Shell(&b, texts[1])];
        calls.iter().for_each(Shell::begin);
        calls.iter().for_each(Shell::write);
        calls.iter().for_each(|call| drop(call.end()));
        a.commit("x").code(1).says("--take f");
        b.commit("x").code(1).says("--take f");
    }
}

#[test]
fn what_neither_text_holds_stays_unsure_for_both() {
    let world = World::new(&[("f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let calls = [
        Shell(&a, "seq 10 12 | rev >> f"),
        Shell(&b, "seq 20 22 | tr 2 x >> f"),
    ];
    calls.iter().for_each(Shell::begin);
    calls[1].write();
    calls.iter().for_each(|call| drop(call.end()));
    assert_eq!(world.owners(), ["f: (unsure)"]);
    a.commit("x")
        .code(1)
        .says("as did another session's command");
    let heard = a.shell("head -2 f > t && mv t f").to_string();
    assert!(!heard.contains("of the user"), "{heard}");
}

#[test]
fn a_stale_save_is_not_taken_for_the_command_removing_its_own_lines() {
    let world = World::new(&[("f.ts", &with(&[]))]);
    let (a, b, append) = (
        world.session("A"),
        world.session("B"),
        &additions("first")[2],
    );
    let call = Shell(&a, append);
    call.begin();
    call.write();
    b.shell("make");
    world.pass(Duration::from_mins(1));
    world.save("f.ts", format!("// draft\n{}", with(&[])));
    assert!(call.end().contains("onetree restore"));
}

#[test]
fn a_running_commands_lines_are_not_shown_as_the_users_or_taken() {
    let world = World::new(&[("f.py", "def old():\n    pass\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.edit("f.py", "    pass\n", "    pass\n\n\ndef new():\n    pass\n");
    let call = Shell(&a, "printf '\\n\\ndef running():\\n    pass\\n' >> f.py");
    call.begin();
    call.write();
    assert_eq!(world.owners(), ["f.py: B (unsure)"]);
    b.onetree(&["commit", "-m", "x", "--take", "f.py"]).ok();
    assert!(!world.committed("f.py").contains("running"));
    call.end();
    assert_eq!(world.owners(), ["f.py: A"]);
}

#[test]
fn a_session_hears_once_how_to_commit_its_part_of_a_file() {
    let world = World::new(&[("f.txt", "1\n2\n3\n"), ("g.txt", "1\n")]);
    let (a, b, hint) = (
        world.session("A"),
        world.session("B"),
        "`onetree commit -m MESSAGE`",
    );
    a.edit("f.txt", "1", "one");
    b.edit("g.txt", "1", "one");
    b.run("git status").says("f.txt («A»").never_says(hint);
    b.run("echo 4 >> f.txt").says(hint);
    b.run("echo 5 >> f.txt").silent();
    a.run("git diff").says(hint);
}

/// A generator of A's has documented everybody's work.
fn generated_for_all(world: &World) -> Agent<'_> {
    let (a, b, make) = (
        world.session("A"),
        world.session("B"),
        json!({"command": "make docs"}),
    );
    b.write("b.txt", "b\n");
    a.hook("before", make.clone());
    world.save(
        "api:1.md",
        ["ant", "cat", "dog", "eel", "fox"].map(section).concat(),
    );
    a.hook("after", make);
    a
}

fn section(name: &str) -> String {
    format!("# {name}\n\nAbout the {name}.\n\n")
}

#[test]
fn some_unsure_lines_are_taken_by_their_numbers() {
    for (numbers, taken) in [
        (&["1-4"][..], &["ant", "cat", "fox"][..]),
        (&["13-16"], &["cat", "eel", "fox"]),
        (&["1-4", "9-12"], &["ant", "cat", "dog", "fox"]),
    ] {
        let world = World::new(&[("api:1.md", &["cat", "fox"].map(section).concat())]);
        let a = generated_for_all(&world);
        a.commit("x")
            .code(1)
            .says("1-4 + # ant")
            .says("9-16 + # dog")
            .says("`--take api:1.md:1-4`");
        let options = numbers.iter().map(|it| format!("--take=api:1.md:{it}"));
        a.command("onetree")
            .args(["commit", "-m", "x"])
            .args(options)
            .out()
            .ok();
        let expected = String::from_iter(taken.iter().map(|it| section(it)));
        assert_eq!(world.committed("api:1.md"), expected);
        assert_eq!(world.owners(), ["api:1.md: (unsure)", "b.txt: B"]);
    }
}

#[test]
fn wrong_numbers_take_nothing() {
    let world = World::new(&[("api:1.md", &["cat", "fox"].map(section).concat())]);
    let a = generated_for_all(&world);
    let take = |verb: &[&str], numbers| a.onetree(&[verb, &["--take", numbers]].concat()).code(1);
    take(&["commit", "-m", "x"], "api:1.md:5-8").says("9-16 + # dog");
    take(&["commit", "-m", "x"], "api:1.md:4-1").says("end before they begin");
    take(&["discard"], "api:1.md:1-4").says("cannot be discarded by number");
    assert_eq!(world.owners(), ["api:1.md: (unsure)", "b.txt: B"]);
}

#[test]
fn a_range_takes_no_half_of_a_replacement_and_nothing_of_a_neighbours_command() {
    let world = World::new(&[("f", "a\nb\nc\nd\n")]);
    let (a, b, make) = (
        world.session("A"),
        world.session("B"),
        json!({"command": "make"}),
    );
    a.hook("before", make.clone());
    world.save("f", "a\nB\nC\nd\n");
    a.hook("after", make);
    let take = |numbers| a.onetree(&["commit", "-m", "x", "--take", numbers]);
    take("f:2").code(1).says("cuts through a replacement");
    take("f:3").code(1).says("cuts through a replacement");
    b.hook("before", json!({"command": "date >> f"}));
    world.save("f", "a\nB\nC\nd\ntoday\n");
    take("f:1-5").ok();
    assert_eq!(world.committed("f"), "a\nB\nC\nd\n");
}

#[test]
fn an_append_is_not_credited_with_a_save_that_its_text_happens_to_hold() {
    for saved in ["run('1');\nend();\n", "end();\n"] {
        let world = World::new(&[("f.js", "run(1);\nend();\n")]);
        let a = world.session("A");
        let call = Shell(&a, "printf 'start();\\nrun(1);\\n' >> f.js");
        call.begin();
        world.pass(Duration::from_mins(1));
        world.save("f.js", saved);
        call.write();
        call.end();
        a.commit("x").code(1).says("--take f.js");
    }
}

#[test]
fn a_range_that_is_given_again_after_a_fixing_hook_takes_no_more() {
    let world = World::new(&[("f", "a\n\n\nb\n")]);
    let (a, make) = (world.session("A"), json!({"command": "make"}));
    a.hook("before", make.clone());
    world.save("f", "a\n\n\nb\nmine\ntheirs\n");
    a.hook("after", make);
    let fix =
        "#!/bin/sh\n[ -n \"$(sed -n 3p f)\" ] || { perl -ni -e 'print if $. != 2' f; exit 1; }\n";
    world.script(".git/hooks/pre-commit", fix);
    let commit = ["commit", "-m", "x", "--take", "f:5"];
    a.onetree(&commit).code(1);
    a.onetree(&commit).ok();
    assert_eq!(world.committed("f"), "a\n\nb\nmine\n");
}

#[test]
fn a_late_save_that_only_resembles_the_text_is_asked_about() {
    let block = "\n\ndef alpha():\n    if ready:\n        compute_the_alpha_value(first, second)\n    return 'done'\n";
    let script = format!("python3 - <<'EOF'\nimport re\nopen('f.py', 'a').write({block:?})\nEOF");
    for (old, new) in [
        ("import os\n", "import os\nimport re\n"),
        ("    return", "        return"),
        ("        compute", "    compute"),
        ("'done'", "\"done\""),
        ("", ""),
    ] {
        let world = World::new(&[("f.py", "import os\n\nX = 1\n")]);
        let a = world.session("A");
        let call = Shell(&a, &script);
        call.begin();
        world.pass(Duration::from_mins(1));
        call.write();
        world.save("f.py", world.read("f.py").replacen(old, new, 1));
        call.end();
        a.commit("x").code(i32::from(old != new));
    }
}

#[test]
fn numbers_that_have_moved_since_the_question_take_nothing() {
    let world = World::new(&[("api:1.md", &["cat", "fox"].map(section).concat())]);
    let a = generated_for_all(&world);
    a.onetree(&["commit", "--dry-run"])
        .code(1)
        .says("9-16 + # dog");
    let take = |numbers| a.onetree(&["commit", "-m", "x", "--take", numbers]);
    world
        .session("B")
        .edit("api:1.md", "# cat\n", &(section("bee") + "# cat\n"));
    take("api:1.md:13-16")
        .code(1)
        .says("the lines have moved")
        .says("-m x --leave api:1.md\n");
    take("api:1.md:17-20").ok();
    assert_eq!(
        world.committed("api:1.md"),
        ["cat", "eel", "fox"].map(section).concat()
    );
}

#[test]
fn an_edit_that_lands_during_anothers_first_scan_keeps_its_lines() {
    let world = World::new(&[("a", "1\n"), ("z", "1\n2\n")]);
    let (a, b, make) = (
        world.session("A"),
        world.session("B"),
        json!({"command": "make"}),
    );
    let gate = "[ -e ../open ] || touch ../reached; until [ -e ../open ]; do sleep 0.01; done; cat";
    world.git(&["config", "filter.gate.clean", gate]);
    world.save(".git/info/attributes", "a filter=gate\n");
    world.save("a", "2\n");
    world.save("z", "1\n2\n");
    std::thread::scope(|scope| {
        scope.spawn(|| b.hook("before", make.clone()));
        wait_until("the scan is held", || world.exists("../reached"));
        a.edit("z", "2\n", "2\n3\n");
        world.save("../open", "");
    });
    b.hook("after", make);
    assert_eq!(world.owners(), ["a: user", "z: A"]);
}

#[test]
fn a_killed_runs_write_is_not_taken_for_that_of_a_command_beside_it() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    world
        .session("B")
        .hook("before", json!({"command": "make"}));
    assert_eq!(a.run("date >> f; kill -9 $PPID").status.code(), None);
    a.run("rm f").code(125).says("do the same again");
    a.run("rm f").ok();
}

#[test]
fn a_scan_that_caught_anothers_edit_half_done_records_none_of_it() {
    let world = World::new(&[("z", "1\n"), (".gitattributes", "z filter=slow\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    // The edit ends and reports while B's call, which has saved `a`, waits for the filter.
    let after =
        json!({"event": "after", "session": "A", "cwd": world.repo, "call": "1", "writes": ["a"]});
    world.save("../after", after.to_string());
    let finish = "grep -rqa half-done \"$ONETREE_STATE_DIR\" && mv ../armed ../fired && chmod +x a && onetree hook native <../after";
    world.script("../slow", &format!("{{ {finish}; }} >/dev/null 2>&1; cat"));
    world.git(&["config", "filter.slow.clean", "../slow"]);
    let command = json!({"call": "2", "command": "echo b >b"});
    b.hook("before", command.clone());
    a.write("other", "a\n");
    a.commit("other").ok();
    a.hook("before", json!({"call": "1", "writes": ["a"]}));
    world
        .sh("echo half-done >a; echo 2 >z; touch ../armed")
        .ok();
    b.hook("after", command);
    assert!(world.exists("../fired"));
    a.commit("A").ok();
    assert!(world.git(&["ls-tree", "HEAD", "a"]).starts_with("100755"));
}

#[test]
fn scripts_that_run_at_once_are_each_asked_about_their_own_blocks() {
    let script = |name: &str| {
        let block = function(name);
        format!(
            "cat > ../{name}.sh <<'END'\ncat >> f.ts <<'EOF'\n{block}EOF\n\
             echo \"$0\" >> list\nEND\nsh ../{name}.sh"
        )
    };
    let world = World::new(&[("f.ts", &with(&[])), ("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let (first, second) = (script("first"), script("second"));
    let calls = [Shell(&a, &first), Shell(&b, &second)];
    calls.iter().for_each(Shell::begin);
    calls.iter().for_each(Shell::write);
    for call in &calls {
        assert!(!call.end().contains("restore"));
    }
    let stop = b.onetree(&["commit", "-m", "second"]).code(1);
    let stop = stop.says("2 + ../first.sh").says("3 + ../second.sh");
    assert!(!stop.says("The second of it").stderr.contains("The first"));
    b.run("onetree commit -m second --take f.ts --take list:3")
        .ok();
    assert_eq!(world.committed("f.ts"), with(&[]) + &function("second"));
    assert_eq!(world.committed("list"), "one\n../second.sh\n");
    a.onetree(&["commit", "-m", "first", "--take", "."]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_block_that_a_command_only_quotes_is_still_asked_of_the_generators_session() {
    let world = World::new(&[("f.ts", &with(&[]))]);
    let (a, b, block) = (world.session("A"), world.session("B"), function("first"));
    world.script(
        "../gen",
        &format!("#!/bin/sh\ncat >> f.ts <<'E'\n{block}E\n"),
    );
    let quoting = format!("cat > notes.md <<'E'\n{block}E");
    let calls = [Shell(&a, "../gen"), Shell(&b, &quoting)];
    calls.iter().for_each(Shell::begin);
    calls.iter().for_each(Shell::write);
    calls.iter().for_each(|call| drop(call.end()));
    a.commit("first").code(1).says("--take f.ts");
}

#[test]
fn a_generators_change_is_not_the_users_while_a_later_command_runs() {
    let world = World::new(&[("API.md", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.script("../gen", "#!/bin/sh\necho \"$1\" >> API.md\n");
    let calls = [Shell(&a, "../gen first"), Shell(&b, "../gen second")];
    for call in &calls {
        call.begin();
        call.write();
    }
    calls[0].end();
    a.commit("A").code(1).says("2 + first");
}

#[test]
fn sentences_that_a_generator_copies_from_a_command_do_not_cut_its_output() {
    let world = World::new(&[("API.md", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    let generator = "#!/bin/sh\n{ echo \"## $1\"; cat ../$1; echo '(end)'; } >> API.md\n";
    world.script("../gen", generator);
    let [first, second] = ["first", "second"].map(|name| {
        let text = format!("Says what the {name} of them does, at such length as to be distinct.");
        format!("echo '{text}' > ../{name}; ../gen {name}")
    });
    let calls = [Shell(&a, &first), Shell(&b, &second)];
    calls.iter().for_each(Shell::begin);
    calls.iter().for_each(Shell::write);
    calls.iter().for_each(|call| drop(call.end()));
    let stop = a.commit("A").code(1).says("API.md (+6 -0)");
    assert!(!stop.stderr.contains("must commit first"));
}

#[test]
fn a_call_that_has_started_onetree_still_gets_its_block() {
    let world = World::new(&[("f.ts", &with(&[]))]);
    let (a, b) = (world.session("A"), world.session("B"));
    let append = |name| format!("cat >> f.ts <<'EOF'\n{}EOF", function(name));
    let (first, second) = (append("first"), append("second"));
    let whole = format!("onetree status\n{second}");
    let calls = [Shell(&a, &first), Shell(&b, &whole)];
    for call in &calls {
        call.begin();
        call.write();
    }
    calls.iter().for_each(|call| drop(call.end()));
    assert_eq!(world.owners(), ["f.ts: A B"]);
}

#[test]
fn a_generators_lines_are_asked_about_beside_an_open_call_that_names_the_file() {
    // Capitals begin a call, digits write, and small letters end it. A dot is a long wait.
    for order in [
        "B.A1a", "B.A1a2b", "B2.A1a", "A1Ba", "A1B2a", "A1B2ab", "AB2.1a",
    ] {
        let world = World::new(&[("f.ts", &with(&[])), ("x", "")]);
        let (a, b) = (world.session("A"), world.session("B"));
        world.script(
            "../gen",
            "#!/bin/sh\nperl -pi -e 'print qq(generated\\n) if $. == 1' f.ts\n",
        );
        let append = format!("cat >> f.ts <<'EOF'\n{}EOF", function("second"));
        let calls = [Shell(&a, "../gen"), Shell(&b, &append)];
        for step in order.bytes() {
            match step {
                b'A' | b'B' => calls[usize::from(step - b'A')].begin(),
                b'1' | b'2' => calls[usize::from(step - b'1')].write(),
                b'.' => world.pass(Duration::from_mins(1)),
                _ => assert!(!calls[usize::from(step - b'a')].end().contains("restore")),
            }
        }
        let stop = a.commit("A").code(1);
        assert!(stop.stderr.contains("+ generated"), "{order}: {stop:?}");
        assert!(!stop.stderr.contains("second"), "{order}: {stop:?}");
    }
}

#[test]
fn a_quick_append_is_not_credited_with_a_neighbours_generators_line() {
    for a_ends_first in [false, true] {
        let world = World::new(&[("list", "one\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        world.script("../gen", "#!/bin/sh\necho generated >> list\n");
        let mut calls = [Shell(&b, "echo typed >> list"), Shell(&a, "../gen")];
        calls.iter().for_each(Shell::begin);
        calls.iter().for_each(Shell::write);
        calls.rotate_left(a_ends_first.into());
        calls.iter().for_each(|call| drop(call.end()));
        a.commit("A").code(1).says("+ generated");
        b.commit("B").code(1).says("+ generated");
    }
}

#[test]
fn a_generator_stays_tied_when_two_commands_that_name_the_file_contest_it() {
    let world = World::new(&[("list", "one\n")]);
    let [a, b, c] = ["A", "B", "C"].map(|it| world.session(it));
    world.script("../gen", "#!/bin/sh\necho generated >> list\n");
    let generator = Shell(&a, "../gen");
    let (first, second) = (Shell(&b, "date >> list"), Shell(&c, "date >> list"));
    first.begin();
    world.pass(Duration::from_mins(1));
    generator.begin();
    generator.write();
    second.begin();
    generator.end();
    first.end();
    a.commit("A").code(1).says("+ generated");
}

#[test]
fn a_test_run_is_not_blamed_for_what_an_open_call_removes_by_name() {
    for removal in ["git checkout -q list", "perl -ni -e 'print if $. < 2' list"] {
        let world = World::new(&[("list", "one\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write("a", "a\n");
        b.edit("list", "one\n", "one\ntwo\n");
        let (tests, edit) = (Shell(&a, "true"), Shell(&b, removal));
        tests.begin();
        edit.begin();
        world.pass(Duration::from_secs(2));
        edit.write();
        assert!(!tests.end().contains("restore"), "{removal}");
        edit.end();
        a.commit("A").ok();
    }
}

#[test]
fn a_prompt_append_beside_a_test_run_is_its_commands() {
    let appends = [
        ("one\n", "printf 'mod %s;\\n' alpha beta >> list"),
        ("one", "printf '\\ndist/\\n' >> list"),
        ("one\n", "echo x=1 >> list && ../fix"),
    ];
    for (start, append) in appends {
        let world = World::new(&[("list", start)]);
        let (a, b) = (world.session("A"), world.session("B"));
        world.script("../fix", "#!/bin/sh\nperl -pi -e 's/=/ = /' list\n");
        let calls = [Shell(&b, append), Shell(&a, "true")];
        calls.iter().for_each(Shell::begin);
        calls[0].write();
        calls.iter().for_each(|call| drop(call.end()));
        assert_eq!(world.owners(), ["list: B"], "{append}");
    }
}
