//! The wrapper for Claude Code's shell, with the test in Claude Code's place.

use serde_json::{Value, json};

use super::{evidence, script, world};
use crate::common::{ONETREE, Out, Run, World};

struct Claude(World);

impl Claude {
    fn start(world: World) -> Self {
        let claude = Self(world);
        claude.hook("SessionStart", "");
        claude
    }

    fn hook(&self, event: &str, command: &str) -> Value {
        let event = json!({
            "hook_event_name": event, "session_id": "C", "cwd": self.0.repo,
            "tool_name": "Bash", "tool_use_id": command, "tool_input": {"command": command},
        });
        let mut hook = self.0.command(ONETREE);
        hook.env("CLAUDE_ENV_FILE", self.0.top.join("env"))
            .args(["hook", "claude"])
            .feed(event.to_string())
            .ok()
            .json()
    }

    fn env_file(&self) -> String {
        std::fs::read_to_string(self.0.top.join("env")).unwrap_or_default()
    }

    fn shell(&self, ahead: &str, command: &str) -> Out {
        let script = format!(
            "{ahead}\n: && eval {} < /dev/null && pwd -P >| ../cwd",
            shlex::try_quote(command).unwrap()
        );
        self.0
            .command("bash")
            .env("CLAUDE_CODE_SESSION_ID", "C")
            .args(["-c", &script])
            .out()
    }

    /// Returns the command's output, and what the hook added.
    fn call(&self, ahead: &str, command: &str) -> (Out, String) {
        assert_eq!(self.hook("PreToolUse", command), json!({}));
        (
            self.shell(ahead, command),
            self.hook("PostToolUse", command).to_string(),
        )
    }

    /// Whether the tree was scanned since this was last asked.
    fn has_scanned(&self) -> bool {
        let found = self
            .0
            .command("find")
            .arg(self.0.state_dir())
            .args(["-name", "scan", "-print", "-delete"])
            .out();
        !found.ok().stdout.is_empty()
    }
}

#[test]
fn commands_are_traced_and_from_the_second_on_not_scanned() {
    let claude = Claude::start(world(&[]));
    // The user and the project may both have the hook.
    let twice = claude.env_file().repeat(2);
    for (file, scanned) in [("first", true), ("second", false)] {
        let command = script(
            &claude.0,
            &format!("echo x >{file}; env | grep -i wrapped; exit 3"),
        );
        assert_eq!(claude.call(&twice, &command).0.code(3).silent().stdout, "");
        assert_eq!(claude.has_scanned(), scanned);
    }
    assert_eq!(evidence(&claude.0), ["first traced", "second traced"]);
    assert_eq!(claude.0.owners(), ["first: C", "second: C"]);
}

#[test]
fn the_hook_tells_of_wiped_work() {
    let claude = Claude::start(world(&[]));
    claude.0.save("draft", "the user's\n");
    let (out, added) = claude.call(&claude.env_file(), &script(&claude.0, "rm draft"));
    out.ok().silent();
    assert!(added.contains("onetree restore"), "{added}");
}

#[test]
fn a_command_that_the_user_types_stays_the_users() {
    let claude = Claude::start(world(&[]));
    claude.hook("PreToolUse", "touch abandoned");
    claude
        .shell(&claude.env_file(), "touch abandoned-no typed")
        .ok()
        .silent();
    assert_eq!(claude.0.owners(), ["abandoned-no: user", "typed: user"]);
}

#[test]
fn without_the_wrapper_commands_run_and_the_scan_returns() {
    let claude = Claude::start(world(&[]));
    claude.call(&claude.env_file(), "touch traced").0.ok();
    let missing = claude.env_file().replace("/onetree", "/gone");
    let (out, added) = claude.call(&missing, "touch missed");
    out.ok().silent();
    assert!(added.contains("onetree claim"), "{added}");
    claude.call(&missing, "touch scanned").0.ok();
    assert_eq!(evidence(&claude.0), ["scanned scanned", "traced traced"]);
}

#[test]
fn a_broken_config_stops_no_command() {
    let claude = Claude::start(world(&[]));
    claude.0.configure("tier = 'nonsense'");
    claude.shell(&claude.env_file(), "exit 5").code(5);
}

#[test]
fn other_tiers_leave_the_shell_alone() {
    let world = World::new(&[]);
    world.configure("");
    assert_eq!(Claude::start(world).env_file(), "");
}
