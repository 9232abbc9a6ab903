//! In the full tier, Claude Code's own shell is traced.

use serde_json::json;

use super::SHOP;
use super::client::Kind::Claude;
use super::stage::{Stage, isolated};
use crate::common::wait_until;

const SETTINGS: &str = ".claude/settings.json";

fn install_full(stage: &Stage) {
    stage.install("claude");
    stage.configure("tier = 'full'\n");
}

/// `path evidence` of each write, newest first.
fn writes(stage: &Stage) -> Vec<String> {
    let log = stage
        .onetree(&["--session", "user", "log", "--json"])
        .ok()
        .json();
    let entries = log["entries"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["action"] == "wrote");
    entries
        .map(|entry| {
            format!(
                "{} {}",
                entry["path"].as_str().unwrap(),
                entry["evidence"].as_str().unwrap()
            )
        })
        .collect()
}

fn credits_exactly(stage: &Stage, sandbox: bool) {
    stage.set(
        SETTINGS,
        json!({"sandbox": {"enabled": sandbox, "allowUnsandboxedCommands": false}}),
    );
    install_full(stage);
    stage.save(".git/info/exclude", "*.flag\n");
    stage.save(
        "../generate",
        "echo made >$1; touch $1.flag; until [ -e go.flag ]; do sleep 0.05; done\n",
    );
    let mut claude = stage.start_with(
        Claude,
        "Traced",
        &["--permission-mode", "bypassPermissions"],
    );
    if sandbox {
        claude
            .shell(r#"ls "$ONETREE_STATE_DIR" >/dev/null && touch "$ONETREE_STATE_DIR/probe""#)
            .says("Read-only file system");
    }
    claude.begin("Bash", json!({"command": "sh ../generate one.txt | cat"}));
    wait_until("it has written", || stage.exists("one.txt.flag"));
    stage.save("users.txt", "saved meanwhile\n");
    stage.save("go.flag", "");
    claude.listen().quiet();

    claude.shell("cd src && cat > two.txt <<'EOF'\nit's \"quoted\"! $HOME\nEOF");
    claude
        .shell("pwd; echo x > three.txt; exit 7")
        .says("/repo/src")
        .says("Exit code 7");
    assert_eq!(stage.read("src/two.txt"), "it's \"quoted\"! $HOME\n");
    claude
        .shell("cd ..; sh -c 'rm $0' users.txt")
        .says("onetree restore");
    claude.shell("onetree restore users.txt");

    let mut helper = claude.delegate();
    helper.shell("sh ../generate helper.txt && onetree commit -m helped");
    assert_eq!(stage.last_commit(), "helper.txt");
    claude.shell("onetree commit -m traced");
    assert_eq!(stage.last_commit(), "one.txt src/three.txt src/two.txt");
    assert_eq!(stage.owners(), ["users.txt: user"]);
    let writes = writes(stage);
    for file in ["one.txt", "src/two.txt", "src/three.txt", "helper.txt"] {
        assert!(writes.contains(&format!("{file} traced")), "{writes:?}");
    }
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn with_no_prefix() {
    isolated(SHOP, |stage| credits_exactly(stage, false));
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn in_the_sandbox() {
    isolated(SHOP, |stage| credits_exactly(stage, true));
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn permission_rules_hold_and_a_background_command_is_traced() {
    isolated(SHOP, |stage| {
        let rules =
            json!({"allow": ["Bash(touch:*)", "Bash(sh ../late)"], "deny": ["Bash(touch denied)"]});
        stage.set(SETTINGS, json!({"permissions": rules}));
        install_full(stage);
        stage.save(
            "../late",
            "until [ -e ../go ]; do sleep 0.05; done; echo x >late\n",
        );
        let mut claude = stage.start_with(Claude, "Rules", &["--permission-mode", "default"]);
        for command in [
            "touch allowed",
            "touch denied",
            "sh -c 'echo x >> unlisted'",
        ] {
            claude.shell(command);
        }
        claude.tool(
            "Bash",
            json!({"command": "sh ../late", "run_in_background": true}),
        );
        claude.end_turn();
        claude.peer().expect(|message| message["type"] == "result");
        stage.save("../go", "");
        claude.listen().says("<task-notification>");
        assert_eq!(stage.git(&["status", "-s"]), "?? allowed\n?? late\n");
        assert_eq!(writes(stage), ["late traced", "allowed traced"]);
    });
}
