//! Copilot, Cursor, Gemini CLI and Qwen Code, on events that are written from their contracts.

use std::cell::Cell;

use serde_json::{Value, json};

use super::shop;
use crate::common::{ONETREE, Run, World};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Agent {
    CopilotCli,
    VsCode,
    /// With the names that its first releases had.
    OlderVsCode,
    Cursor,
    Gemini,
    Qwen,
}
use Agent::*;

const ALL: [Agent; 6] = [CopilotCli, VsCode, OlderVsCode, Cursor, Gemini, Qwen];

struct Window<'w> {
    world: &'w World,
    agent: Agent,
    /// The engines through whose settings each event arrives.
    routes: Vec<&'static str>,
    calls: Cell<u32>,
    /// The variables of the agent that started this one.
    inherited: Vec<(&'static str, &'static str)>,
}

impl<'w> Window<'w> {
    fn new(world: &'w World, agent: Agent) -> Self {
        let own = match agent {
            CopilotCli | VsCode | OlderVsCode => "copilot",
            Cursor => "cursor",
            Gemini => "gemini",
            Qwen => "qwen",
        };
        Self {
            world,
            agent,
            routes: vec![own],
            calls: Cell::new(0),
            inherited: Vec::new(),
        }
    }

    /// The answer to each copy of an event of session `A`.
    fn send(&self, is_before: bool, tool: &str, input: &Value, output: &str) -> Vec<Value> {
        let (repo, call) = (&self.world.repo, format!("call-{}", self.calls.get()));
        let name = match (self.agent, is_before) {
            (Cursor, true) => "preToolUse",
            (Cursor, false) => "postToolUse",
            (Gemini, true) => "BeforeTool",
            (Gemini, false) => "AfterTool",
            (_, true) => "PreToolUse",
            (_, false) => "PostToolUse",
        };
        let mut event = match self.agent {
            OlderVsCode => json!({"sessionId": "A", "hookEventName": name, "cwd": repo}),
            Cursor => json!({
                "conversation_id": "A", "session_id": "A", "hook_event_name": name, "cwd": "",
                "cursor_version": "2.6", "workspace_roots": [repo],
            }),
            _ => json!({"session_id": "A", "hook_event_name": name, "cwd": repo}),
        };
        (event["tool_name"], event["tool_input"]) = (tool.into(), input.clone());
        if self.agent != Cursor {
            event["timestamp"] = format!("2027-01-01T00:00:{:02}.000Z", self.calls.get()).into();
        }
        if !matches!(self.agent, CopilotCli | Gemini) {
            event["tool_use_id"] = call.into();
        }
        let (field, response) = match self.agent {
            CopilotCli => ("tool_result", json!({"text_result_for_llm": output})),
            VsCode | OlderVsCode => ("tool_response", output.into()),
            Cursor => ("tool_output", json!({"stdout": output}).to_string().into()),
            Gemini | Qwen => ("tool_response", json!({"llmContent": output})),
        };
        if !is_before {
            event[field] = response;
        }
        let answer = |route: &&str| {
            let mut hook = self.world.command(ONETREE);
            hook.args(["hook", route]).envs(self.inherited.clone());
            hook.feed(event.to_string()).ok().silent().json()
        };
        self.routes.iter().map(answer).collect()
    }

    /// The notices, or else the refusal.
    fn call(
        &self,
        tool: &str,
        input: Value,
        act: impl FnOnce() -> String,
    ) -> Result<Vec<String>, String> {
        self.calls.set(self.calls.get() + 1);
        let (verdict, reason, context) = match self.agent {
            Cursor => ("/permission", "/agent_message", "/additional_context"),
            Gemini => (
                "/decision",
                "/reason",
                "/hookSpecificOutput/additionalContext",
            ),
            agent => (
                "/hookSpecificOutput/permissionDecision",
                "/hookSpecificOutput/permissionDecisionReason",
                if agent == CopilotCli {
                    "/additionalContext"
                } else {
                    "/hookSpecificOutput/additionalContext"
                },
            ),
        };
        let text = |answer: &Value, at| Some(answer.pointer(at)?.as_str()?.to_owned());
        let before = self.send(true, tool, &input, "");
        if before.iter().any(|answer| *answer != json!({})) {
            assert!(
                before
                    .iter()
                    .all(|answer| text(answer, verdict).unwrap() == "deny")
            );
            return Err(text(&before[0], reason).unwrap());
        }
        let after = self.send(false, tool, &input, &act());
        Ok(after
            .iter()
            .filter_map(|answer| text(answer, context))
            .collect())
    }

    fn shell(&self, command: &str) -> Result<Vec<String>, String> {
        let (tool, variable) = match self.agent {
            CopilotCli => ("Bash", Some(("COPILOT_AGENT_SESSION_ID", "A"))),
            VsCode => ("run_in_terminal", None),
            OlderVsCode => ("runTerminalCommand", None),
            Cursor => ("Shell", Some(("CURSOR_CONVERSATION_ID", "A"))),
            Gemini => ("run_shell_command", Some(("GEMINI_CLI", "1"))),
            Qwen => ("run_shell_command", Some(("QWEN_CODE_SESSION_ID", "A"))),
        };
        self.call(tool, json!({"command": command}), || {
            let mut shell = self.world.command("sh");
            shell.envs(self.inherited.clone());
            shell.args(["-c", command]).envs(variable).out().stdout
        })
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        let (file, content) = (
            self.world.repo.join(path),
            self.world.read(path).replace(old, new),
        );
        let (tool, input) = match self.agent {
            CopilotCli => (
                "Edit",
                json!({"path": file, "old_str": old, "new_str": new}),
            ),
            VsCode | OlderVsCode => (
                "replace_string_in_file",
                json!({"filePath": file, "oldString": old, "newString": new}),
            ),
            Cursor => ("Write", json!({"file_path": file, "content": content})),
            Gemini => (
                "replace",
                json!({"file_path": path, "old_string": old, "new_string": new}),
            ),
            Qwen => (
                "edit",
                json!({"file_path": file, "old_string": old, "new_string": new}),
            ),
        };
        self.change(tool, input, || self.world.save(path, content));
    }

    fn change(&self, tool: &str, input: Value, act: impl FnOnce()) {
        let done = || {
            act();
            "Done".to_owned()
        };
        self.call(tool, input, done).unwrap();
    }
}

fn works_beside_a_neighbour(window: &Window) {
    let (world, case) = (window.world, (window.agent, &window.routes));
    window.edit("a.txt", "two", "TWO");
    window.shell("echo new > new.txt").unwrap();
    world.session("Pets").write("sub/b.txt", "cat\n");
    assert_eq!(
        world.owners(),
        ["a.txt: A", "new.txt: A", "sub/b.txt: Pets"],
        "{case:?}"
    );
    let notices = window
        .shell("echo first; echo sub/b.txt:1: error; false")
        .unwrap();
    assert!(
        matches!(&notices[..], [one] if one.contains("sub/b.txt («Pets»")),
        "{case:?}: {notices:?}"
    );
    let refusal = window.shell("git reset --hard").unwrap_err();
    assert!(refusal.contains("«Pets»"), "{case:?}");
    window.shell("onetree commit -m work").unwrap();
    assert_eq!(world.owners(), ["sub/b.txt: Pets"], "{case:?}");
    // No copy of a call is left running.
    world.session("Pets").run("echo dog >> a.txt").ok();
    assert_eq!(
        world.owners(),
        ["a.txt: Pets", "sub/b.txt: Pets"],
        "{case:?}"
    );
}

#[test]
fn each_is_credited_told_and_refused_and_commits_its_own() {
    for agent in ALL {
        works_beside_a_neighbour(&Window::new(&shop(), agent));
    }
}

#[test]
fn an_event_through_claudes_settings_or_twice_is_its_own_engines_once() {
    for agent in [CopilotCli, VsCode, Cursor] {
        for also_its_own in [false, true] {
            let world = shop();
            let mut window = Window::new(&world, agent);
            world.onetree(&["install", "claude", window.routes[0]]).ok();
            window.routes.retain(|_| also_its_own);
            window.routes.insert(0, "claude");
            works_beside_a_neighbour(&window);
            let report = world.onetree(&["doctor"]).stdout;
            let called: Vec<_> = report
                .lines()
                .filter(|line| line.contains("last called"))
                .collect();
            assert!(
                matches!(called[..], [one] if !one.contains("Claude")),
                "{report}"
            );
        }
    }
}

#[test]
fn the_other_edit_tools_own_their_changes() {
    let world = shop();
    let sh = |text: &'static str| || drop(world.sh(text).ok());
    let swap = |file, old, new| json!({"filePath": file, "oldString": old, "newString": new});
    let swaps = [
        swap("a.txt", "one", "1"),
        swap("sub/b.txt", "bee", "b"),
        swap("a.txt", "two", "2"),
    ];
    let code = Window::new(&world, VsCode);
    code.change(
        "multi_replace_string_in_file",
        json!({"replacements": swaps}),
        sh("printf '1\\n2\\nthree\\n' > a.txt; echo b > sub/b.txt"),
    );
    code.change(
        "create_file",
        json!({"filePath": "c.txt", "content": "c\n"}),
        sh("echo c > c.txt"),
    );
    let patch = json!("*** Begin Patch\n*** Add File: d.txt\n+d\n*** End Patch\n");
    Window::new(&world, CopilotCli).change("Edit", patch, sh("echo d > d.txt"));
    Window::new(&world, Cursor).change("Delete", json!({"file_path": "n.ipynb"}), sh("rm n.ipynb"));
    assert_eq!(
        world.owners(),
        [
            "a.txt: A",
            "c.txt: A",
            "d.txt: A",
            "n.ipynb: A",
            "sub/b.txt: A"
        ]
    );
}

#[test]
fn a_command_is_judged_in_the_folder_that_its_input_gives() {
    for (agent, tool, field) in [
        (Cursor, "Shell", "cwd"),
        (Gemini, "run_shell_command", "dir_path"),
        (Qwen, "run_shell_command", "directory"),
    ] {
        let world = shop();
        world.session("Pets").write("sub/b.txt", "cat\n");
        let input = json!({"command": "rm b.txt", field: "sub"});
        let refusal = Window::new(&world, agent).call(tool, input, String::new);
        assert!(refusal.unwrap_err().contains("«Pets»"));
    }
}

#[test]
fn another_session_that_runs_the_same_command_is_not_taken_for_gemini() {
    let world = shop();
    let gemini = Window::new(&world, Gemini);
    gemini.edit("a.txt", "two", "TWO");
    world.session("Pets").write("sub/b.txt", "cat\n");
    gemini.change(
        "run_shell_command",
        json!({"command": "onetree commit -m work"}),
        || {
            world.session("Pets").commit("work").ok();
        },
    );
    assert_eq!(world.owners(), ["a.txt: A"]);
}

#[test]
fn an_agent_that_another_started_commits_its_own_work() {
    for agent in ALL {
        for variable in ["CLAUDE_CODE_SESSION_ID", "ONETREE_SESSION"] {
            let world = shop();
            let mut window = Window::new(&world, agent);
            window.inherited.push((variable, "Pets"));
            window.edit("a.txt", "two", "TWO");
            world.session("Pets").write("sub/b.txt", "cat\n");
            window.shell("onetree commit -m work").unwrap();
            assert_eq!(world.owners(), ["sub/b.txt: Pets"], "{agent:?} {variable}");
        }
    }
}

#[test]
fn edits_of_one_file_that_overlap_need_no_ids() {
    for (agent, tool) in [(CopilotCli, "Edit"), (Gemini, "replace")] {
        let world = shop();
        let window = Window::new(&world, agent);
        let edits = [("one", "1"), ("three", "3")]
            .map(|(old, new)| json!({"path": "a.txt", "old_string": old, "new_string": new}));
        for edit in &edits {
            window.send(true, tool, edit, "");
        }
        world.save("a.txt", "1\ntwo\n3\n");
        for edit in &edits {
            window.send(false, tool, edit, "Done");
        }
        assert_eq!(world.owners(), ["a.txt: A"], "{agent:?}");
    }
}

#[test]
fn the_installed_line_reads_a_here_document_and_survives_a_crash() {
    let world = shop();
    let copy = world.top.join("onetree");
    world.command("cp").arg(ONETREE).arg(&copy).out().ok();
    world
        .command(&copy)
        .args(["install", "cursor", "claude"])
        .out()
        .ok();
    world.session("Pets").write("a.txt", "pets\n");
    let event = json!({
        "conversation_id": "A", "cursor_version": "2.6", "hook_event_name": "preToolUse",
        "workspace_roots": [world.repo], "tool_name": "Shell", "tool_input": {"command": "git reset --hard"},
    });
    let lines = [
        (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
        (
            ".claude/settings.json",
            "/hooks/PreToolUse/0/hooks/0/command",
        ),
    ]
    .map(|(file, at)| {
        let saved: Value = serde_json::from_str(&world.read(world.home.join(file))).unwrap();
        let line = saved.pointer(at).unwrap().as_str().unwrap();
        format!("{line} <<'END'\n{event}\nEND")
    });
    for line in &lines {
        assert_eq!(world.sh(line).ok().json()["permission"], "deny");
    }
    world.script(&copy, "#!/bin/sh\nkill -9 $$\n");
    for line in &lines {
        assert_eq!(world.sh(line).ok().json(), json!({}));
    }
}

#[test]
fn a_write_that_keeps_the_files_line_ends_is_all_the_sessions() {
    let world = World::new(&[("a.txt", "\u{feff}a\r\nb\r\n")]);
    let input = json!({"file_path": "a.txt", "content": "a\nB\n"});
    let notices = Window::new(&world, Gemini).call("write_file", input, || {
        world.save("a.txt", "\u{feff}a\r\nB\r\n");
        String::new()
    });
    assert_eq!(notices, Ok(Vec::new()));
    world.session("A").commit("edit").ok();
    assert_eq!(world.git(&["status", "-s"]), "");
}
