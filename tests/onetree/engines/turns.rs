//! What a prompt means for a session, and what a sub-agent is told of itself.

use serde_json::{Value, json};

use super::{event, shop};
use crate::common::{Run, World};

#[test]
fn a_call_that_was_interrupted_ends_at_the_next_prompt() {
    for engine in ["claude", "codex"] {
        let world = shop();
        let before = event(&world, &format!("{engine}/PreToolUse.Bash")).by("A");
        before.with("tool_input.command", "echo x >> a.txt").send();
        event(&world, &format!("{engine}/UserPromptSubmit"))
            .by("A")
            .send();
        world.session("B").run("echo B >> a.txt").ok();
        assert_eq!(world.owners(), ["a.txt: B"]);
    }
}

#[test]
fn a_title_leaves_out_keys_and_passwords() {
    let world = shop();
    let cases = [
        ("token=ghp_FAKE0123456789 use it", "… use it"),
        ("Deploy with sk-ant-FAKEFAKE now", "Deploy with … now"),
        ("the password is swordfish ok", "the password is … ok"),
        (
            "password for staging is swordfish",
            "password for staging is …",
        ),
        ("Password: 'red fox runs' log in", "Password: … log in"),
        ("log in, password swordfish", "log in, password …"),
        ("use postgres://app:fake@db/shop", "use …"),
        ("Authorization: Bearer fake.1", "Authorization: Bearer …"),
        ("try 0f3a9c1d7b2e4f6a8c0d please", "try … please"),
        ("{\"api_key\": \"fake\"} fails", "{\"api_key\": … fails"),
        ("Fix the password reset form", "Fix the password reset form"),
        (
            "Token refresh in src/oauth2.ts",
            "Token refresh in src/oauth2.ts",
        ),
    ];
    for (index, (prompt, title)) in cases.into_iter().enumerate() {
        let id = format!("S{index}");
        let submitted = event(&world, "codex/UserPromptSubmit").by(&id);
        submitted.with("prompt", prompt).send();
        let status = world.onetree(&["status", "--json"]).ok().json();
        let mut sessions = status["sessions"].as_array().unwrap().iter();
        assert_eq!(sessions.find(|it| it["id"] == *id).unwrap()["title"], title);
    }
}

#[test]
fn two_sub_agents_that_run_one_command_each_hear_which_they_are() {
    let world = shop();
    let command = "onetree commit -m work";
    let of = |helper: &str, name| {
        let event = event(&world, name).by("A").with("agent_id", helper);
        event
            .with("tool_use_id", helper)
            .with("tool_input", json!({"command": command}))
    };
    for helper in ["one", "two"] {
        of(helper, "claude/PreToolUse.Bash").send();
    }
    let mut shell = world.command("sh");
    shell
        .args(["-c", command])
        .env("CLAUDE_CODE_SESSION_ID", "A");
    let error = shell.out().code(1).says("say which you are").stderr;
    for helper in ["one", "two"] {
        let failed = of(helper, "claude/PostToolUseFailure.Bash").with("error", &*error);
        assert!(
            failed
                .context()
                .ends_with(&format!("Yours is --session {helper}"))
        );
    }
}

/// Saves a transcript of Codex with these records, and returns its path.
fn transcript(world: &World, records: &[Value]) -> String {
    let file = world.home.join("rollout.jsonl");
    let lines = records
        .iter()
        .map(|it| format!("{}\n", json!({"payload": it})));
    world.save(&file, lines.collect::<String>());
    file.to_str().unwrap().to_owned()
}

#[test]
fn a_prompt_that_steers_codex_leaves_its_command_running() {
    let world = shop();
    let file = transcript(
        &world,
        &[json!({"call_id": "slow", "turn_id": "this-turn"})],
    );
    let send = |name| {
        let event = event(&world, name).by("A").with("transcript_path", &*file);
        let event = event
            .with("turn_id", "this-turn")
            .with("tool_use_id", "slow");
        event
            .with("tool_input.command", "echo new > new.txt")
            .send()
    };
    send("codex/PreToolUse.Bash");
    send("codex/UserPromptSubmit");
    world.save("new.txt", "new\n");
    send("codex/PostToolUse.Bash");
    assert_eq!(world.owners(), ["new.txt: A"]);
}

#[test]
fn codex_hears_of_the_files_in_earlier_chunks_of_a_command() {
    let chunk = |text: &str| {
        let output = format!("Process running with session ID 7\nOutput:\n{text}");
        json!({"type": "function_call_output", "output": output})
    };
    let ended = |id, text| json!({"item": {"type": "CommandExecution", "id": id, "aggregated_output": text}});
    let padding = json!({"text": "x".repeat(100_000)});
    for own in [chunk("a.txt:1: error"), ended("slow", "a.txt:1: error")] {
        let world = shop();
        world.session("Pets").write("a.txt", "cat\n");
        world.session("Pets").write("sub/b.txt", "cat\n");
        let records = [
            chunk("sub/b.txt"),
            ended("earlier", "sub/b.txt"),
            own,
            padding.clone(),
        ];
        let notice = event(&world, "codex/PostToolUse.Bash.polled")
            .with("tool_use_id", "slow")
            .with("transcript_path", transcript(&world, &records))
            .context();
        assert!(
            notice.contains("a.txt («Pets»") && !notice.contains("b.txt"),
            "{notice}"
        );
    }
}
