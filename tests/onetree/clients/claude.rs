//! What is particular to Claude Code.

use serde_json::json;

use super::SHOP;
use super::client::Kind::Claude;
use super::model::MAIN;
use super::stage::isolated;
use crate::common::wait_until;

const SETTINGS: &str = ".claude/settings.json";

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn permission_rules_decide_as_without_onetree() {
    isolated(SHOP, |stage| {
        let rules = json!({"allow": ["Bash(sh -c 'echo x >> allowed')", "Bash(touch:*)"], "deny": ["Bash(touch denied)"]});
        stage.set(SETTINGS, json!({"permissions": rules}));
        let what_runs = || {
            let mut claude = stage.start_with(Claude, "Rules", &["--permission-mode", "default"]);
            for command in [
                "sh -c 'echo x >> allowed'",
                "touch prefix",
                "touch denied",
                "sh -c 'echo x >> unlisted'",
            ] {
                claude.shell(command);
            }
            claude.write("edited", "x\n");
            claude.quit();
            stage.git(&["clean", "-f"])
        };
        let without = what_runs();
        assert_eq!(without, "Removing allowed\nRemoving prefix\n");
        stage.install("claude");
        assert_eq!(what_runs(), without);
        stage.onetree(&["doctor"]).ok().says("last called");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn the_verbs_work_in_the_sandbox() {
    isolated(SHOP, |stage| {
        let sandbox = json!({"enabled": true, "allowUnsandboxedCommands": false});
        stage.set(SETTINGS, json!({"sandbox": sandbox}));
        stage.install("claude");
        let pets = stage.session("Pets");
        pets.edit("list.txt", "seven", "SEVEN");
        stage.save("users.txt", "the user's\n");
        let mut claude =
            stage.start_with(Claude, "Boxed", &["--permission-mode", "bypassPermissions"]);
        claude
            .shell(r#"touch "$ONETREE_STATE_DIR/probe""#)
            .says("Read-only file system");

        claude.edit("list.txt", "one", "ONE");
        claude.write("scrap.txt", "scrap\n");
        claude.shell("echo shell > shell.txt");
        claude
            .shell("onetree status")
            .says("Boxed")
            .says("Pets")
            .says("shell.txt")
            .never_says(".bashrc");
        claude
            .shell("onetree diff")
            .says("+ONE")
            .never_says("+SEVEN");
        claude.shell("onetree discard scrap.txt");
        assert!(!stage.exists("scrap.txt"));
        // No hook comes between these two, so the commit has to read the claim from the spool.
        claude.shell("onetree claim users.txt && onetree commit -m boxed");
        assert_eq!(stage.last_commit(), "list.txt shell.txt users.txt");
        assert_eq!(
            stage.committed("list.txt"),
            "ONE\ntwo\nthree\nfour\nfive\nsix\nseven\n"
        );
        claude.shell("onetree commit --amend -m 'Boxed in'");
        assert_eq!(stage.git(&["log", "--format=%s"]), "Boxed in\nstart\n");
        claude.shell("onetree restore scrap.txt");
        assert_eq!(stage.read("scrap.txt"), "scrap\n");
        claude.shell("onetree discard --all");
        claude.quit();
        assert_eq!(stage.owners(), ["list.txt: Pets"]);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn the_sandboxs_placeholder_files_are_nobodys_work() {
    isolated(SHOP, |stage| {
        stage.set(SETTINGS, json!({"sandbox": {"enabled": true}}));
        stage.install("claude");
        let mut claude = stage.start(Claude, "Boxed");
        let (pets, copy) = (
            stage.session("Pets"),
            json!({"command": "make; echo cat > pets.txt"}),
        );
        pets.hook("before", copy.clone());
        let wait = "touch waiting; until [ -e ../go ]; do sleep 0.05; done; rm waiting";
        claude.begin("Bash", json!({"command": wait}));
        wait_until("the command runs", || stage.exists("waiting"));
        assert!(stage.exists(".bashrc"));
        stage.save("pets.txt", "cat\n");
        pets.hook("after", copy);
        pets.onetree(&["status"]).ok().never_says(".bashrc");
        pets.onetree(&["commit", "-m", "pets"]).ok();
        assert_eq!(stage.last_commit(), "pets.txt");
        stage.save("../go", "");
        claude.listen();
        assert_eq!(pets.shell("true"), json!({}));
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn compact_and_resume_keep_the_work_and_clear_asks_about_it() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        let unattended = ["--permission-mode", "bypassPermissions"];
        let mut claude = stage.start_with(
            Claude,
            "First",
            &[&unattended[..], &["--name", "Pets"]].concat(),
        );
        claude.write("kept.txt", "kept\n");
        claude.end_turn();
        claude.type_in("/compact");
        claude.type_in("Go on");
        claude.listen();
        claude.context().says("So far, so good");
        claude.quit();

        let mut claude = stage.start_with(
            Claude,
            "Again",
            &[&unattended[..], &["--continue"]].concat(),
        );
        claude
            .shell("git status -s && onetree commit -m kept")
            .quiet();
        assert_eq!(stage.last_commit(), "kept.txt");
        claude.write("left.txt", "left\n");
        stage
            .session("B")
            .run("git status -s")
            .says("left.txt («Pets»");

        claude.end_turn();
        claude.type_in("/clear");
        claude.type_in(&format!("Go on\n{MAIN}"));
        claude.listen();
        claude.shell("git status -s").says("left.txt").quiet();
        claude
            .shell("onetree commit -m left")
            .says("that this one replaced");
        claude.shell("onetree commit -m left --take left.txt");
        assert_eq!(stage.last_commit(), "left.txt");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_background_command_keeps_its_writes_and_its_output_gets_the_notice() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        let mut claude = stage.start(Claude, "Build");
        let command =
            "until [ -e ../go ]; do sleep 0.05; done; echo built > built.txt; sh build.sh";
        let started = claude
            .tool(
                "Bash",
                json!({"command": command, "run_in_background": true}),
            )
            .0;
        let output = started
            .split_whitespace()
            .find(|word| word.contains(".output"))
            .unwrap();
        stage.session("Pets").write("src/art.ts", "broken\n");
        claude.end_turn();
        claude.peer().expect(|message| message["type"] == "result");
        stage.save("../go", "");
        claude.listen().says("<task-notification>");
        claude
            .tool("Read", json!({"file_path": output.trim_end_matches('.')}))
            .names("src/art.ts", "«Pets»");
        claude.shell("onetree commit -m built");
        assert_eq!(stage.last_commit(), "built.txt");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn what_a_format_on_edit_hook_changes_is_the_sessions() {
    isolated(&[("code.txt", "a  =  1\nb = 2\nc = 3\nd = 4\n")], |stage| {
        // It lets our hook finish first in one case, and races it in the other.
        for (pause, old, new) in [
            ("sleep 0.5", "d = 4", "d  =  5"),
            ("true", "c = 3", "c  =  6"),
        ] {
            let format = json!({"type": "command", "command": format!("{pause}; sed -i 's/  */ /g' code.txt")});
            stage.set(
                SETTINGS,
                json!({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [format]}]}}),
            );
            stage.install("claude");
            stage
                .sh("sed -i 's/^a.*/a  =  1/' code.txt; git commit -qam untidy --allow-empty")
                .ok();
            let mut claude = stage.start(Claude, "Format");
            claude.edit("code.txt", old, new);
            claude.shell("onetree commit -m formatted");
            assert!(stage.committed("code.txt").starts_with("a = 1\n"));
            assert_eq!(stage.git(&["status", "-s"]), "");
            claude.quit();
        }
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn hooks_for_both_the_user_and_the_project_act_once() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        stage.onetree(&["install", "--project", "claude"]).ok();
        stage.sh("git add -A && git commit -qm hooks").ok();
        let mut claude = stage.start(Claude, "Twice");
        stage.session("Pets").edit("list.txt", "seven", "SEVEN");
        claude
            .edit("list.txt", "one", "ONE")
            .names("list.txt", "«Pets»");
        claude.shell("echo shell > shell.txt");
        claude.shell("onetree commit -m mine");
        assert_eq!(stage.last_commit(), "list.txt shell.txt");
        assert_eq!(stage.owners(), ["list.txt: Pets"]);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_broken_config_is_shown_to_the_user_and_not_to_the_model() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        stage.configure("tier = 'nonsense'\n");
        let mut claude = stage.start(Claude, "Go on");
        claude.shell("echo $((6 * 7))x").says("42x");
        claude.context().never_says("nonsense");
        claude
            .peer()
            .expect(|message| message.to_string().contains("nonsense"));
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_prompt_that_is_typed_during_a_command_does_not_end_it() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        let mut claude = stage.start(Claude, "Slow");
        let slow = "touch .git/began; sleep 3; echo new > new.txt";
        claude.begin("Bash", json!({"command": slow}));
        crate::common::wait_until("the command runs", || stage.exists(".git/began"));
        claude
            .peer()
            .send(&super::launch::user_message("Then commit"));
        claude.listen();
        claude.shell("onetree commit -m new");
        assert_eq!(stage.last_commit(), "new.txt");
    });
}
