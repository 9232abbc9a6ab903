//! `hook claude` and `hook codex` on captured events.

use serde_json::json;

use super::{captured, event, hook, shop};
use crate::common::World;

/// Sends a tool's two events as session `A`, with `act` between them.
fn call(world: &World, before: &str, after: &str, act: &str) {
    let before = event(world, before).by("A");
    assert_eq!(before.send(), json!({}));
    world.sh(act).ok();
    let after = event(world, after)
        .by("A")
        .with("tool_use_id", before.json["tool_use_id"].clone());
    assert_eq!(after.send(), json!({}));
}

fn writer_of(world: &World, file: &str) -> String {
    world.pass(std::time::Duration::from_secs(11 * 60));
    let notice = world.session("Reader").run(&format!("echo {file}")).stderr;
    notice
        .split(['(', ','])
        .nth(1)
        .unwrap_or_default()
        .to_owned()
}

#[test]
fn every_captured_event_is_taken_in_silence() {
    let world = shop();
    let names = captured();
    assert_eq!(names.len(), 73);
    for name in names {
        assert_eq!(
            event(&world, &name).by("A").with("agent_id", ()).send(),
            json!({}),
            "{name}"
        );
    }
}

#[test]
fn claudes_edit_tools_own_their_changes() {
    let world = shop();
    call(
        &world,
        "claude/PreToolUse.Edit",
        "claude/PostToolUse.Edit",
        "sed -i.bak s/two/TWO/ a.txt; rm *.bak",
    );
    assert_eq!(world.owners(), ["a.txt: A"]);
    call(
        &world,
        "claude/PreToolUse.Write",
        "claude/PostToolUse.Write.update",
        "echo new > a.txt",
    );
    let notebook = event(&world, "claude/PostToolUse.NotebookEdit").json["tool_response"].take();
    world.save("n.ipynb", notebook["original_file"].as_str().unwrap());
    world.git(&["commit", "-qm", "notebook", "n.ipynb"]);
    call(
        &world,
        "claude/PreToolUse.NotebookEdit",
        "claude/PostToolUse.NotebookEdit",
        "echo x=2 > n.ipynb",
    );

    let edits = json!([{"old_string": "bee", "new_string": "wasp"}, {"old_string": "sp", "new_string": "ter"}]);
    let multi = |name| {
        let input = json!({"file_path": world.repo.join("sub/b.txt"), "edits": edits});
        event(&world, name)
            .by("A")
            .with("tool_name", "MultiEdit")
            .with("tool_input", input)
    };
    multi("claude/PreToolUse.Edit").send();
    world.save("sub/b.txt", "water\n");
    multi("claude/PostToolUse.Edit")
        .with("tool_response", json!({}))
        .send();
    assert_eq!(world.owners(), ["a.txt: A", "n.ipynb: A", "sub/b.txt: A"]);
}

#[test]
fn a_save_while_an_edit_awaits_permission_is_the_users() {
    let edits = [
        ("claude/PreToolUse.Edit", "claude/PostToolUse.Edit"),
        (
            "codex/PreToolUse.apply_patch",
            "codex/PostToolUse.apply_patch",
        ),
    ];
    for ((before, after), end) in edits
        .into_iter()
        .flat_map(|pair| [(pair, "\n"), (pair, "\r\n")])
    {
        let world = World::new(&[("a.txt", &"one\ntwo\nthree\n".replace('\n', end))]);
        let patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n one\n-two\n+TWO\n*** End Patch";
        let event = |name| {
            event(&world, name)
                .by("A")
                .with("tool_input.command", patch)
        };
        event(before).send();
        world.save("a.txt", "one\nTWO\nthree\nsaved\n".replace('\n', end));
        let found = json!({"originalFile": "one\ntwo\nthree\nsaved\n"});
        event(after).with("tool_response", found).send();
        assert_eq!(world.owners(), ["a.txt: A user"], "{before} {end:?}");
        world.session("A").commit("edit").ok();
        assert_eq!(
            world.committed("a.txt"),
            "one\nTWO\nthree\n".replace('\n', end)
        );
    }
}

/// Sends a patch of session `A`, with `act` between its two events.
fn patch(world: &World, sections: &str, act: &str) {
    let patch = format!("*** Begin Patch\n{sections}\n*** End Patch");
    let send = |name| {
        let event = event(world, name).by("A");
        event.with("tool_input.command", &*patch).send()
    };
    send("codex/PreToolUse.apply_patch");
    world.sh(act).ok();
    send("codex/PostToolUse.apply_patch");
}

#[test]
fn a_save_is_the_users_however_a_hunk_found_its_place() {
    let cases = [
        ("-x\n+X", "X\n  y\nx\nz\n"),
        ("@@ y\n-x\n+X", "x\n  y\nX\nz\n"),
        (" y \n-x\n+X", "x\n  y\nX\nz\n"),
        ("-x\n+X\n@@\n-x\n+W", "X\n  y\nW\nz\n"),
        ("-z\n+Z\n*** Update File: a.txt\n-x\n+X", "X\n  y\nx\nZ\n"),
    ];
    for (hunks, made) in cases {
        let world = World::new(&[("a.txt", "top\n\nx\n  y\nx\nz\n")]);
        let act = format!("printf 'saved\ntop\n\n{made}' > a.txt");
        patch(&world, &format!("*** Update File: a.txt\n{hunks}"), &act);
        world.session("A").commit("edit").ok();
        assert_eq!(world.committed("a.txt"), format!("top\n\n{made}"));
        assert_eq!(world.owners(), ["a.txt: user"], "{hunks}");
    }
}

#[test]
fn a_moved_file_is_patched_from_its_source() {
    for (hunk, made) in [
        (" one", "one\ntwo\nthree\n"),
        ("+four", "one\ntwo\nthree\nfour\n"),
    ] {
        for saved in ["", "saved\n"] {
            let world = shop();
            let sections = format!("*** Update File: a.txt\n*** Move to: m.txt\n@@\n{hunk}");
            patch(
                &world,
                &sections,
                &format!("rm a.txt; printf '{saved}{made}' > m.txt"),
            );
            world.session("A").commit("move").ok();
            assert_eq!(world.committed("m.txt"), made);
            assert_eq!(world.owners().len(), usize::from(!saved.is_empty()));
        }
    }
}

#[test]
fn a_replacement_that_fits_loosely_is_sure_only_if_nothing_else_changed() {
    let before = "top\nif a:\n    say(“hi”)\n    go()\nend\n";
    let made = before.replace("say(“hi”)", "say(\"ho\")");
    let cases = [
        ("\tsay(\"hi\") ", made.clone(), true),
        ("\tsay(\"hi\") ", made.clone() + "saved\n", false),
        ("\tsay(\"hi\") ", made.replace("    go", "go"), false),
        ("\tsay(\"hi\") ", format!("\n{made}"), false),
        ("nowhere", made.clone(), false),
    ];
    for (old, after, is_sure) in cases {
        let world = World::new(&[("a.py", before)]);
        let edit = json!({"writes": ["a.py"], "replace": [{"old": old, "new": "say(\"ho\")"}]});
        world.session("A").hook("before", edit.clone());
        world.save("a.py", &after);
        world.session("A").hook("after", edit);
        let owners = world.owners();
        assert_eq!(owners == ["a.py: A"], is_sure, "{after}");
        assert_eq!(owners[0].ends_with("(unsure)"), !is_sure, "{owners:?}");
    }
}

#[test]
fn a_refusal_says_how_the_user_ends_a_conversation_that_was_cleared() {
    let world = shop();
    patch(&world, "*** Add File: c.txt\n+c", "echo c > c.txt");
    let refusal = |command: &str| {
        let event = event(&world, "codex/PreToolUse.Bash").by("B");
        event.with("tool_input.command", command).send().to_string()
    };
    let end = "onetree --session A session end";
    assert!(!refusal("git clean -f").contains(end));
    world.pass(std::time::Duration::from_secs(90));
    assert!(refusal("git clean -f").contains(end));
    assert!(refusal(end).contains("deny"));
    world.sh(end).ok();
    assert!(refusal("git clean -f").contains("do the same again"));
}

#[test]
fn a_patch_owns_what_it_adds_changes_and_moves() {
    let world = shop();
    let act =
        "printf 'one\nTWO\nthree\n' > a.txt; echo c > c.txt; rm sub/b.txt; echo BEE > sub/m.txt";
    call(
        &world,
        "codex/PreToolUse.apply_patch",
        "codex/PostToolUse.apply_patch",
        act,
    );
    let (before, after) = (
        "codex/PreToolUse.apply_patch.via-shell",
        "codex/PostToolUse.apply_patch.via-shell",
    );
    call(&world, before, after, "echo x > sub/viash.txt");
    assert_eq!(
        world.owners(),
        [
            "a.txt: A",
            "c.txt: A",
            "sub/b.txt: A",
            "sub/m.txt: A",
            "sub/viash.txt: A"
        ]
    );
}

#[test]
fn a_sub_agent_writes_for_itself_until_it_stops() {
    for (engine, before, after) in [
        (
            "claude",
            "PreToolUse.Write.subagent",
            "PostToolUse.Write.create.subagent",
        ),
        (
            "codex",
            "PreToolUse.apply_patch.subagent",
            "PostToolUse.apply_patch.subagent",
        ),
    ] {
        let world = shop();
        let event = |name| event(&world, &format!("{engine}/{name}")).by("A");
        event("UserPromptSubmit").with("prompt", "Pets").send();
        call(
            &world,
            &format!("{engine}/{before}"),
            &format!("{engine}/{after}"),
            "echo s > s.txt",
        );
        let stop = event("SubagentStop");
        assert_eq!(
            world.owners(),
            [format!(
                "s.txt: {}",
                stop.json["agent_id"].as_str().unwrap()
            )]
        );
        assert_eq!(writer_of(&world, "s.txt"), "a sub-agent of «Pets»");
        stop.send();
        assert_eq!(world.owners(), ["s.txt: A"]);
    }
}

#[test]
fn every_kind_of_result_carries_the_notice() {
    let world = shop();
    world.session("Pets").write("b.txt", "pets\n");
    let task_output = "/tmp/claude-1000/shop/id/tasks/b1.output";
    let results = [
        event(&world, "claude/PostToolUse.Bash").with("tool_response.stdout", "?? b.txt"),
        event(&world, "claude/PostToolUse.Bash").with("tool_response.stderr", "b.txt:1"),
        event(&world, "claude/PostToolUseFailure.Bash").with("error", "Exit code 1\nb.txt"),
        event(&world, "claude/PostToolUse.Read")
            .with("tool_input.file_path", task_output)
            .with("tool_response.file.content", "b.txt:1"),
        event(&world, "codex/PostToolUse.Bash").with("tool_response", "b.txt:1"),
    ];
    for (n, result) in results.into_iter().enumerate() {
        assert!(
            result
                .by(&n.to_string())
                .context()
                .contains("b.txt («Pets», now)"),
            "{n}"
        );
    }
    let source =
        event(&world, "claude/PostToolUse.Read").with("tool_response.file.content", "b.txt");
    assert_eq!(source.send(), json!({}));
}

#[test]
fn output_cut_inside_a_character_still_counts() {
    let world = shop();
    world.session("Pets").write("b.txt", "pets\n");
    let result = event(&world, "claude/PostToolUse.Bash").with("tool_response.stdout", "b.txt CUT");
    hook(
        &world,
        "claude",
        result.json.to_string().replace("CUT", r"\ud83d"),
    )
    .says("«Pets»");
}

#[test]
fn a_refusal_is_a_denial_and_nothing_else() {
    let world = shop();
    world.session("Pets").write("a.txt", "pets\n");
    for name in ["claude/PreToolUse.Bash", "codex/PreToolUse.Bash"] {
        let mut answer = event(&world, name)
            .with("tool_input.command", "git checkout .")
            .send();
        let reason = answer["hookSpecificOutput"]["permissionDecisionReason"].take();
        assert!(reason.as_str().unwrap().contains("«Pets»"));
        let denial = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": null});
        assert_eq!(answer, json!({"hookSpecificOutput": denial}));
    }
}

#[test]
fn a_before_with_no_after_takes_nothing_and_holds_nothing() {
    for engine in ["claude", "codex"] {
        let world = shop();
        let event = |name| event(&world, &format!("{engine}/{name}")).by("A");
        event("PreToolUse.Bash")
            .with("tool_input.command", "make")
            .send();
        event(if engine == "claude" {
            "PreToolUse.Edit"
        } else {
            "PreToolUse.apply_patch"
        })
        .send();
        world.session("B").write("c.txt", "b\n");
        world.session("B").commit("not held up").ok();
        event("Stop").send();
        world.save("a.txt", "the user's\n");
        event("SessionEnd.other").send();
        assert_eq!(world.owners(), ["a.txt: user"]);
    }
}

#[test]
fn claudes_title_is_the_first_prompt_until_it_has_a_better_one() {
    let world = shop();
    let transcript = world.home.join("transcript.jsonl");
    let event = |name| {
        let event = event(&world, name).by("A").with("session_title", ());
        event.with("transcript_path", transcript.to_str())
    };
    event("claude/UserPromptSubmit.task-notification").send();
    event("claude/UserPromptSubmit")
        .with("prompt", "\n Fix \x1b[2Jthe pets\nsecond line")
        .send();
    event("claude/UserPromptSubmit")
        .with("prompt", "go on")
        .send();
    world.session("A").titled(None).write("a.txt", "new\n");
    assert_eq!(writer_of(&world, "a.txt"), "«Fix [2Jthe pets»");

    let generated = "cut off\"}\n{\"type\":\"ai-title\",\"aiTitle\":\"Old\"}\n{\"type\":\"ai-title\",\"aiTitle\":\"Pet art\"}\n";
    world.save(&transcript, generated);
    event("claude/Stop").send();
    assert_eq!(writer_of(&world, "a.txt"), "«Pet art»");
}

#[test]
fn codexs_title_comes_from_its_index() {
    let world = shop();
    let index = [("A", "Old"), ("A", "Billing"), ("B", "A")]
        .map(|(id, name)| json!({"id": id, "thread_name": name}).to_string());
    world.save(
        world.home.join(".codex/session_index.jsonl"),
        index.join("\n"),
    );
    event(&world, "codex/UserPromptSubmit").by("A").send();
    world.session("A").titled(None).write("a.txt", "new\n");
    assert_eq!(writer_of(&world, "a.txt"), "«Billing»");
}

#[test]
fn an_open_window_and_a_title_thread_are_no_neighbours() {
    let world = shop();
    event(&world, "claude/SessionStart.startup")
        .with("session_title", ())
        .send();
    for name in [
        "codex/SessionStart.startup",
        "codex/UserPromptSubmit",
        "codex/Stop",
    ] {
        event(&world, name).with("transcript_path", ()).send();
    }
    world.session("A").run("git switch -qc topic").ok();
    event(&world, "codex/UserPromptSubmit").send();
    world.session("A").run("git switch -q main").ok();
    let status = world.session("A").onetree(&["status", "--json"]).ok();
    assert_eq!(status.json()["sessions"].as_array().unwrap().len(), 2);
}
