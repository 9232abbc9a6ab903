//! Each hook event, in each engine's own words.

use std::fs;

use onetree::error::{Context, Result};
use serde_json::{Value, json};

use crate::measure::{Case, Round};
use crate::place::{Edit, ME, Place, Ran, Timed, on_path};
use crate::trees::THEIRS;

/// For an edit or a reading command, in starts of `true`.
pub const GOAL: f64 = 2.0;
/// With a notice, or with 10,000 uncommitted files.
pub const LOADED_GOAL: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    Native,
    Claude,
    Codex,
    Copilot,
    Gemini,
}

/// The payloads of a call's two hooks.
type Pair = [Value; 2];

impl Engine {
    fn name(self) -> &'static str {
        ["native", "claude", "codex", "copilot", "gemini"][self as usize]
    }

    fn event(self, place: &Place, event: &str, mut fields: Value) -> Value {
        let [event_key, session_key] = match self {
            Self::Native => ["event", "session"],
            _ => ["hook_event_name", "session_id"],
        };
        fields[event_key] = event.into();
        fields[session_key] = ME.into();
        fields["cwd"] = json!(place.repo);
        fields
    }

    fn pair(self, place: &Place, mut fields: Value, result: Value) -> Pair {
        let [id, before, after, result_key] = match self {
            Self::Native => ["call", "before", "after", "output"],
            // These give a call no id.
            Self::Copilot => ["timestamp", "PreToolUse", "PostToolUse", "tool_result"],
            Self::Gemini => ["timestamp", "BeforeTool", "AfterTool", "tool_response"],
            _ => ["tool_use_id", "PreToolUse", "PostToolUse", "tool_response"],
        };
        fields[id] = place.tick().to_string().into();
        let before = self.event(place, before, fields.clone());
        fields[result_key] = result;
        [before, self.event(place, after, fields)]
    }

    fn shell(self, place: &Place, command: &str, output: &str) -> Pair {
        let mut tool = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        match self {
            Self::Native => self.pair(place, json!({"command": command}), output.into()),
            Self::Claude => self.pair(place, tool, json!({"stdout": output, "stderr": ""})),
            Self::Codex => self.pair(place, tool, output.into()),
            Self::Copilot => self.pair(place, tool, json!({"text_result_for_llm": output})),
            Self::Gemini => {
                tool["tool_name"] = "run_shell_command".into();
                self.pair(place, tool, json!({"llmContent": output}))
            }
        }
    }

    fn edit(
        self,
        place: &Place,
        Edit {
            path,
            old,
            new,
            original,
        }: &Edit,
    ) -> Pair {
        let (fields, result) = match self {
            Self::Native => (json!({"writes": [path]}), json!("")),
            Self::Claude => (
                json!({"tool_name": "Edit", "tool_input": {"file_path": path, "old_string": old, "new_string": new}}),
                json!({"filePath": path, "originalFile": original}),
            ),
            Self::Copilot => (
                json!({"tool_name": "Edit", "tool_input": {"path": path, "old_str": old, "new_str": new}}),
                json!({"result_type": "success"}),
            ),
            Self::Gemini => (
                json!({"tool_name": "replace", "tool_input": {"file_path": path, "old_string": old, "new_string": new}}),
                json!({"returnDisplay": {"originalContent": original}}),
            ),
            Self::Codex => {
                let patch = format!(
                    "*** Begin Patch\n*** Update File: {}\n@@\n-{old}\n+{new}\n*** End Patch",
                    place.file
                );
                let result = format!(
                    "Exit code: 0\nOutput:\nSuccess. Updated the following files:\nM {}\n",
                    place.file
                );
                (
                    json!({"tool_name": "apply_patch", "tool_input": {"command": patch}}),
                    result.into(),
                )
            }
        };
        self.pair(place, fields, result)
    }

    fn call(
        self,
        place: &Place,
        [before, after]: &Pair,
        act: impl FnOnce() -> Result<()>,
    ) -> Result<[Ran; 2]> {
        let before = place.hook(self.name(), before)?;
        act()?;
        Ok([before, place.hook(self.name(), after)?])
    }

    /// Both hooks of an edit and of a reading command.
    fn cases(self, goal: Option<f64>) -> Vec<Case> {
        let mut cases = Vec::new();
        for (side, hook) in ["before", "after"].into_iter().enumerate() {
            cases.push(Case::new(
                format!("hook {} edit {hook}", self.name()),
                "true",
                move |place| {
                    let edit = place.next_edit(place.file)?;
                    Ok([
                        self.call(place, &self.edit(place, &edit), || edit.apply())?[side].ms,
                        place.nothing()?,
                    ])
                },
            ));
            cases.push(Case::new(
                format!("hook {} read {hook}", self.name()),
                "true",
                move |place| {
                    let pair =
                        self.shell(place, "rg -n value vendor | head -50", &search_results());
                    Ok([
                        self.call(place, &pair, || Ok(()))?[side].ms,
                        place.nothing()?,
                    ])
                },
            ));
        }
        cases.into_iter().map(|case| case.goal(goal)).collect()
    }
}

/// Fifty lines, none of which names a file of the checkout.
fn search_results() -> String {
    (0..50)
        .map(|n| format!("vendor/lib{n}/unit{n}.ts:{n}:let value{n} = read(\"something\");\n"))
        .collect()
}

/// For both scans around a command, in runs of `git status`.
pub fn scan_goal(files: Option<usize>) -> Option<f64> {
    match files? {
        100_000 => Some(0.8),
        1000 => Some(1.5),
        _ => None,
    }
}

/// A reading command's `after`, through the line that `install` writes and a shell.
fn as_installed(place: &Place) -> Round {
    place.onetree(&["install", "claude"]).ms()?;
    let settings = fs::read(place.home.join(".claude/settings.json"))?;
    let settings: Value = serde_json::from_slice(&settings)?;
    place.onetree(&["uninstall", "claude"]).ms()?;
    let line = settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"].as_str();
    let [_, after] = Engine::Claude.shell(place, "rg -n value vendor", &search_results());
    let mut shell = place.command(on_path("sh")?);
    shell.args(["-c", line.context("no hook was installed")?]);
    shell.env_remove("ONETREE_SESSION");
    let ours = shell.stdin(place.stdin(after.to_string())?).ms()?;
    Ok([ours, place.nothing()?])
}

/// What most calls are. `files` is the size of a tree for which there are goals.
pub fn everyday(files: Option<usize>, goal: Option<f64>) -> Vec<Case> {
    let engine = Engine::Claude;
    let mut cases = engine.cases(goal);
    let notice = Case::new("hook claude read after, notice", "true", move |place| {
        let output = search_results() + &THEIRS.join(":1:value\n");
        // With no quiet period, every round gets its notice.
        let config = fs::read_to_string(place.config_file())?;
        fs::write(
            place.config_file(),
            config.clone() + "[notice]\nquiet = \"0s\"\n",
        )?;
        let [_, after] =
            engine.call(place, &engine.shell(place, "rg -n value", &output), || {
                Ok(())
            })?;
        fs::write(place.config_file(), config)?;
        Ok([after.saying("[one tree]")?, place.nothing()?])
    });
    let scans = Case::new("hook claude sed -i, both", "git status", move |place| {
        let (script, file) = (
            format!("s/^counter.*/counter {};/", place.tick()),
            place.file,
        );
        let sed = || {
            place
                .command(on_path("sed")?)
                .args(["-i.bak", &script, file])
                .ms()
        };
        let act =
            || sed().and_then(|_| Ok(fs::remove_file(place.repo.join(format!("{file}.bak")))?));
        let [before, after] = engine.call(
            place,
            &engine.shell(place, &format!("sed -i '{script}' {file}"), ""),
            act,
        )?;
        Ok([before.ms + after.ms, place.git_status()?])
    });
    cases.extend([
        notice.goal(goal.and(Some(LOADED_GOAL))),
        scans.goal(scan_goal(files)),
    ]);
    cases
}

pub fn others() -> Vec<Case> {
    let mut cases: Vec<Case> = [
        Engine::Native,
        Engine::Codex,
        Engine::Copilot,
        Engine::Gemini,
    ]
    .into_iter()
    .flat_map(|engine| engine.cases(Some(GOAL)))
    .collect();
    let claude = Engine::Claude;
    let failure = Case::new("hook claude read failure", "true", move |place| {
        let [before, mut after] = claude.shell(place, "ls nothing", "");
        after["hook_event_name"] = "PostToolUseFailure".into();
        after["error"] = "Exit code 2\nls: cannot access 'nothing'".into();
        Ok([
            claude.call(place, &[before, after], || Ok(()))?[1].ms,
            place.nothing()?,
        ])
    });
    let refusal = Case::new("hook native refusal", "git status", |place| {
        let [before, _] = Engine::Native.shell(place, "git reset --hard", "");
        Ok([
            place.hook("native", &before)?.saying("\"refuse\"")?,
            place.git_status()?,
        ])
    });
    let read = Case::new("hook claude read a file", "true", move |place| {
        let Edit { path, original, .. } = place.next_edit(THEIRS[0])?;
        let tool = json!({"tool_name": "Read", "tool_input": {"file_path": path}});
        let [_, after] = claude.pair(place, tool, json!({"file": {"content": original}}));
        Ok([place.hook("claude", &after)?.ms, place.nothing()?])
    });
    let installed = Case::new(
        "hook claude read after, with its shell",
        "true",
        as_installed,
    );
    cases.extend([failure.goal(GOAL), read.goal(GOAL), refusal, installed]);
    for event in [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "SubagentStop",
        "SessionEnd",
    ] {
        cases.push(Case::new(
            format!("hook claude {event}"),
            "true",
            move |place| {
                // A new session each round, since one that has ended may be quicker to end again.
                let visitor = format!("visitor{}", place.tick());
                let key = if event == "SubagentStop" {
                    "agent_id"
                } else {
                    "session_id"
                };
                let mut events = claude.shell(place, "ls", "").to_vec();
                events.push(claude.event(place, event, json!({"prompt": "Tidy the menu"})));
                events.push(claude.event(place, "SessionEnd", json!({})));
                let mut times = Vec::new();
                for mut payload in events {
                    payload[key] = visitor.as_str().into();
                    times.push(place.hook("claude", &payload)?.ms);
                }
                Ok([times[2], place.nothing()?])
            },
        ));
    }
    cases
}
