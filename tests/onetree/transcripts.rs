//! The transcripts of the README and the first hour are real. After a change to what onetree says:
//!
//! ```sh
//! ONETREE_REGENERATE=1 cargo test --test onetree transcripts::
//! ```
//!
//! The agents' part is played here: each call goes through the hooks that `install` writes.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::common::{Run, World};

const CHECK: &str = r#"#!/bin/sh
for page in pets/*.md; do
    grep -q '^Price:' "$page" || { echo "$page: no price"; exit 1; }
done
echo 'all pages have a price'
"#;

/// Stands in for GitHub. Its `pr merge BRANCH` squashes, in a clone of its own.
const GH: &str = r#"#!/bin/sh
[ "$2" = merge ] || exit 0
cd ../forge && git pull -q && git merge -q --squash "origin/$3" >/dev/null &&
    git commit -qm "$(git log -1 --format=%s "origin/$3") (#1)" && git push -q origin main ":$3"
"#;

struct Agent {
    name: &'static str,
    id: &'static str,
    variable: &'static str,
    settings: &'static str,
}

const AGENTS: [Agent; 2] = [
    Agent {
        name: "claude",
        id: "5b1c9e02",
        variable: "CLAUDE_CODE_SESSION_ID",
        settings: ".claude/settings.json",
    },
    Agent {
        name: "codex",
        id: "a07d44f3",
        variable: "CODEX_THREAD_ID",
        settings: ".codex/hooks.json",
    },
];

struct Shop {
    world: World,
    calls: Cell<u32>,
}

impl Shop {
    fn new() -> Self {
        let world = World::unborn(&[]);
        world.save("README.md", "# Pet shop\n\nOpen on weekdays.\n\n- dog\n");
        world.save("pets/dog.md", "# Dog\nPrice: 30\n");
        world.script("check.sh", CHECK);
        world.script("sitemap.sh", "#!/bin/sh\nls pets > sitemap.txt\n");
        world.script("tidy.sh", "#!/bin/sh\ngit clean -fdq\n");
        world.script(world.top.join("bin/gh"), GH);
        let calls = Cell::new(0);
        let shop = Self { world, calls };
        let start = "git add -A && git commit -qm 'Open the shop' && git clone -q --bare . ../shop.git && \
            git clone -q ../shop.git ../forge && git remote add origin ../shop.git && git push -qu origin main";
        shop.shell(start).out().ok();
        shop
    }

    /// With fixed dates, so that commits have the same ids each time.
    fn shell(&self, text: &str) -> Command {
        let mut shell = self.world.command("sh");
        let script = format!("PATH=../bin:$PATH; exec 2>&1; {text}");
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "1800000000 +0000"));
        shell.args(["-c", &script]).envs(dates);
        shell
    }

    /// Runs the installed hook for one event, and returns what it has for the model.
    fn hook(&self, agent: &Agent, name: &str, mut event: Value) -> Value {
        let settings = self.world.read(self.world.home.join(agent.settings));
        let settings: Value = serde_json::from_str(&settings).unwrap();
        let line = settings["hooks"][name][0]["hooks"][0]["command"].as_str();
        event["hook_event_name"] = name.into();
        event["session_id"] = agent.id.into();
        event["cwd"] = json!(self.world.repo);
        event["transcript_path"] = json!(self.world.home.join("transcript.jsonl"));
        let mut hook = self.shell(line.unwrap());
        hook.feed(event.to_string()).ok().json()["hookSpecificOutput"].take()
    }

    /// One tool call. Returns all that the model reads.
    fn call(&self, agent: &Agent, tool: &str, input: Value, act: impl Fn() -> String) -> String {
        self.calls.set(self.calls.get() + 1);
        let id = format!("call-{}", self.calls.get());
        let mut event = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        let before = self.hook(agent, "PreToolUse", event.clone());
        if let Some(refusal) = before["permissionDecisionReason"].as_str() {
            return format!("{refusal}\n");
        }
        let output = act();
        event["tool_response"] = output.as_str().into();
        match self.hook(agent, "PostToolUse", event)["additionalContext"].as_str() {
            Some(notice) => format!("{output}{notice}\n"),
            None => output,
        }
    }

    /// An edit by the agent's own tool. Each line of `diff` starts with a space, `+` or `-`.
    fn edit(&self, agent: &Agent, path: &str, diff: &[&str]) -> String {
        let side = |other: char| -> String {
            let lines = diff.iter().filter(|line| !line.starts_with(other));
            lines.flat_map(|line| [&line[1..], "\n"]).collect()
        };
        let (old, new) = (side('+'), side('-'));
        let (section, content) = match old.is_empty() {
            true => (format!("Add File: {path}"), new.clone()),
            false => (
                format!("Update File: {path}\n@@"),
                self.world.read(path).replacen(&old, &new, 1),
            ),
        };
        let lines = diff.join("\n");
        let patch = format!("*** Begin Patch\n*** {section}\n{lines}\n*** End Patch");
        let (tool, input) = match agent.name {
            "codex" => ("apply_patch", json!({"command": patch})),
            _ => (
                "Edit",
                json!({"file_path": path, "old_string": old, "new_string": new}),
            ),
        };
        self.call(agent, tool, input, || {
            self.world.save(path, &content);
            String::new()
        })
    }

    /// Does the steps of one transcript, and returns it with what they print now.
    fn replay(&self, transcript: &str) -> String {
        let (mut lines, mut replayed) = (transcript.lines().peekable(), String::new());
        while let Some(line) = lines.next() {
            let [who, verb, rest] = Vec::from_iter(line.splitn(3, ' '))[..] else {
                continue;
            };
            let mut step = vec![line];
            let output = match (AGENTS.iter().find(|agent| agent.name == who), verb) {
                (None, "$") if who == "you" => self.shell(rest).out().ok().stdout,
                (Some(agent), ">") => {
                    self.hook(agent, "UserPromptSubmit", json!({"prompt": rest}));
                    String::new()
                }
                (Some(agent), "$") => self.call(agent, "Bash", json!({"command": rest}), || {
                    self.shell(rest).env(agent.variable, agent.id).out().stdout
                }),
                (Some(agent), "edits") => {
                    let next = || lines.next_if(|line| line.starts_with([' ', '+', '-']));
                    step.extend(std::iter::from_fn(next));
                    self.edit(agent, rest, &step[1..])
                }
                _ => continue,
            };
            let output = output.replace(self.world.home.to_str().unwrap(), "/home/you");
            let output = as_if_quick(&output);
            replayed += &format!("{}\n{output}", step.join("\n"));
        }
        replayed
    }

    #[track_caller]
    fn check(&self, page: &str) {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
        let text = fs::read_to_string(&file).unwrap();
        let parts = Vec::from_iter(text.split("```").map(|part| {
            let replayed = part.strip_prefix("console\n").map(|it| self.replay(it));
            replayed.map_or(part.to_owned(), |it| format!("console\n{it}"))
        }));
        if env::var_os("ONETREE_REGENERATE").is_some() {
            return fs::write(file, parts.join("```")).unwrap();
        }
        for (kept, fresh) in text.split("```").zip(parts) {
            assert!(
                kept == fresh,
                "{page} has\n{kept}\nbut onetree now says\n{fresh}\nIf that is right, run: \
                 ONETREE_REGENERATE=1 cargo test --test onetree transcripts::"
            );
        }
    }
}

/// Without what only a slow machine prints: an age in minutes, and a view's progress.
fn as_if_quick(output: &str) -> String {
    let is_progress = |line: &str| {
        line.starts_with("onetree: checked out ") || line.starts_with("onetree: mirrored ")
    };
    let kept = output
        .split_inclusive('\n')
        .filter(|line| !is_progress(line));
    (1..10).fold(kept.collect(), |text: String, minutes| {
        text.replace(&format!("{minutes} min ago"), "now")
    })
}

#[test]
fn the_readmes_transcript_is_real() {
    let shop = Shop::new();
    shop.world.onetree(&["install", "claude", "codex"]).ok();
    shop.check("README.md");
    assert!(
        shop.world
            .committed("README.md")
            .ends_with("- cat\n- dog\n")
    );
    assert!(shop.world.read("README.md").ends_with("- dog\n- parrot\n"));
}

#[test]
fn the_first_hour_is_real() {
    let shop = Shop::new();
    shop.check("docs/first-hour.md");
    let files = |revision| {
        shop.world
            .git(&["ls-tree", "--name-only", revision, "pets/"])
    };
    assert_eq!(files("origin/main"), "pets/cat.md\npets/dog.md\n");
    assert_eq!(files("HEAD"), "pets/cat.md\npets/dog.md\npets/parrot.md\n");
    assert_eq!(shop.world.owners(), ["README.md: user"]);
}
