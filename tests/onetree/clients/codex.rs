//! What is particular to Codex.

use serde_json::json;
use toml_edit::value;

use super::SHOP;
use super::client::Kind::Codex;
use super::launch::trust_codex_hooks;
use super::stage::isolated;

const SANDBOXED: &[&str] = &["-s", "workspace-write"];

/// The command that a failed commit says to run outside the sandbox.
fn suggested(result: &str) -> &str {
    let mut lines = result.lines().map(str::trim);
    lines
        .find(|line| line.starts_with("onetree commit"))
        .unwrap()
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn doctor_agrees_with_codex_about_trust() {
    isolated(SHOP, |stage| {
        let theirs = json!([{"hooks": [{"type": "command", "command": "true"}]}]);
        stage.set(
            ".codex/hooks.json",
            json!({"description": "mine", "hooks": {"PreToolUse": theirs}}),
        );
        stage
            .onetree(&["install", "codex"])
            .ok()
            .says("Hooks need review");
        assert_eq!(stage.setting(".codex/config.toml"), "");
        let work = |file| {
            let mut codex = stage.start(Codex, "Trust");
            codex.write(file, "x\n");
            codex.quit();
        };
        work("unseen.txt");
        stage
            .onetree(&["doctor"])
            .code(1)
            .says("7 hooks that you have not trusted");
        trust_codex_hooks(stage);
        stage.onetree(&["doctor"]).ok().says("has not called");
        work("seen.txt");
        stage.onetree(&["doctor"]).ok().says("last called");
        let users: Vec<_> = stage
            .owners()
            .into_iter()
            .filter(|line| line.ends_with(" user"))
            .collect();
        assert_eq!(users, ["unseen.txt: user"]);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_project_install_works_once_the_project_is_trusted() {
    isolated(SHOP, |stage| {
        stage
            .onetree(&["install", "--project", "codex"])
            .ok()
            .says("trust the project");
        stage.edit_codex_config(|config| {
            config["projects"][stage.repo.to_str().unwrap()]["trust_level"] = value("trusted");
        });
        trust_codex_hooks(stage);
        stage.onetree(&["doctor"]).ok();
        stage.session("Pets").write("pets.txt", "cat\n");
        stage
            .start(Codex, "Look")
            .shell("git status -s")
            .names("pets.txt", "«Pets»");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn in_the_sandbox_commit_says_how_to_rerun_it() {
    isolated(SHOP, |stage| {
        stage.install("codex");
        stage.session("Pets").edit("list.txt", "seven", "SEVEN");
        stage.save("users.txt", "the user's\n");
        let mut codex = stage.start_with(Codex, "Boxed", SANDBOXED);
        codex
            .shell(r#"touch "$ONETREE_STATE_DIR/probe""#)
            .says("Read-only file system");
        codex.edit("list.txt", "one", "ONE");
        codex.write("scrap.txt", "scrap\n");
        codex.shell("onetree status").says("Boxed").says("Pets");
        codex
            .shell("onetree diff")
            .says("+ONE")
            .never_says("+SEVEN");
        codex
            .shell("onetree discard scrap.txt && onetree claim users.txt")
            .says("code 0");
        let seen = codex
            .shell("onetree commit -m 'Boxed in'")
            .says("code 1")
            .says("require_escalated");
        let rerun = suggested(&seen.0);
        assert_eq!(stage.git(&["log", "--format=%s"]), "start\n");
        codex.quit();

        // The user follows the manual.
        let manual = include_str!("../../../docs/engines.md");
        let rule = manual.lines().find(|line| line.starts_with("prefix_rule("));
        stage.set(".codex/rules/onetree.rules", rule.unwrap());
        let mut codex =
            stage.start_with(Codex, "Again", &[SANDBOXED, &["resume", "--last"]].concat());
        codex.shell(rerun).says("code 0");
        assert_eq!(stage.last_commit(), "list.txt users.txt");
        assert_eq!(stage.owners(), ["list.txt: Pets"]);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn an_approved_commit_leaves_the_sandbox() {
    isolated(SHOP, |stage| {
        stage.install("codex");
        let mut codex = stage.start_in_editor_with(Codex, "Boxed", "read-only");
        codex.write("new.txt", "new\n");
        let seen = codex
            .shell("cd src && onetree commit -m new")
            .says("require_escalated");
        let again = json!({"cmd": suggested(&seen.0), "sandbox_permissions": "require_escalated", "justification": "Commit"});
        codex.tool("exec_command", again);
        assert_eq!(stage.last_commit(), "new.txt");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn exec_rules_decide_as_without_onetree() {
    isolated(SHOP, |stage| {
        let rules = r#"
prefix_rule(pattern=["touch", "denied"], decision="forbidden")
prefix_rule(pattern=["git", "tag", "allowed"], decision="allow")
"#;
        stage.set(".codex/rules/mine.rules", rules);
        let what_runs = || {
            let mut codex = stage.start_with(Codex, "Rules", SANDBOXED);
            for command in [
                "touch denied",
                "touch plain",
                "git tag allowed",
                "git tag unlisted",
            ] {
                codex.shell(command);
            }
            codex.quit();
            stage
                .sh("git clean -f; git tag; git tag -d allowed >&2")
                .ok()
                .stdout
        };
        let without = what_runs();
        assert_eq!(without, "Removing plain\nallowed\n");
        stage.install("codex");
        assert_eq!(what_runs(), without);
        stage.onetree(&["doctor"]).ok().says("last called");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn patches_count_however_they_are_sent() {
    isolated(SHOP, |stage| {
        stage.install("codex");
        stage.session("Pets").edit("list.txt", "seven", "SEVEN");
        let mut codex = stage.start(Codex, "Patch");
        codex.shell(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: shell.txt\n+x\n*** End Patch\nEOF",
        );
        codex.patch("*** Update File: src/art.ts\n*** Move to: src/moved.ts\n@@\n art\n+more\n");
        codex.patch("*** Update File: build.sh\n@@\n-no such line\n+fails\n");
        stage.save("build.sh", "the user's\n");
        let script = r#"text(await tools.apply_patch("*** Begin Patch\n*** Update File: list.txt\n@@\n-one\n+ONE\n*** End Patch"))"#;
        codex
            .tool("exec", script.into())
            .names("list.txt", "«Pets»");
        codex.shell("onetree commit -m patches");
        assert_eq!(
            stage.last_commit(),
            "list.txt shell.txt src/art.ts src/moved.ts"
        );
        codex.quit();
        assert_eq!(stage.owners(), ["build.sh: user", "list.txt: Pets"]);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_file_in_an_earlier_chunk_of_a_slow_command_is_noticed() {
    isolated(SHOP, |stage| {
        stage.install("codex");
        stage.session("Pets").write("src/art.ts", "broken\n");
        let mut codex = stage.start(Codex, "Build");
        let slow = "sh build.sh; until [ -e .git/go ]; do sleep 0.1; done; echo finished";
        let seen = codex.tool("exec_command", json!({"cmd": slow, "yield_time_ms": 1000}));
        let (_, rest) = seen.0.split_once("session ID ").unwrap();
        let id: u64 = rest.split_whitespace().next().unwrap().parse().unwrap();
        stage.save(".git/go", "");
        let poll = json!({"session_id": id, "chars": "", "yield_time_ms": 60_000});
        codex
            .tool("write_stdin", poll)
            .names("src/art.ts", "«Pets»");

        // The same from its JavaScript tool.
        stage.session("Pets").write("pets.txt", "cat\n");
        let slow = "ls pets*; until [ -e .git/again ]; do sleep 0.1; done; echo finished";
        let script =
            format!("text(await tools.exec_command({{cmd: {slow:?}, yield_time_ms: 1000}}))");
        let seen = codex.tool("exec", script.into());
        let (_, rest) = seen.0.split_once("\"session_id\":").unwrap();
        let id: String = rest.chars().take_while(char::is_ascii_digit).collect();
        stage.save(".git/again", "");
        let poll = format!(
            "text(await tools.write_stdin({{session_id: {id}, chars: '', yield_time_ms: 60000}}))"
        );
        codex.tool("exec", poll.into()).names("pets.txt", "«Pets»");
    });
}
