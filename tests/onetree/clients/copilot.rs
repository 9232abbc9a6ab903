//! What is particular to Copilot CLI.

use serde_json::json;

use super::SHOP;
use super::client::Kind::Copilot;
use super::stage::{Stage, isolated};

fn works_beside_a_neighbour(stage: &Stage) {
    stage.sh("git add -A && git commit -qm hooks").ok();
    stage.session("Pets").write("src/art.ts", "broken\n");
    let mut copilot = stage.start(Copilot, "Tidy");
    copilot.edit("list.txt", "one", "ONE");
    copilot.shell("sh build.sh").names("src/art.ts", "«Pets»");
    copilot.shell("git reset --hard").says("«Pets»");
    copilot.shell("echo new > new.txt");
    copilot.shell("onetree commit -m work");
    assert_eq!(stage.last_commit(), "list.txt new.txt");
    stage.session("Pets").run("echo cat >> list.txt").ok();
    assert_eq!(stage.owners(), ["list.txt: Pets", "src/art.ts: Pets"]);
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_projects_hooks_for_claude_code_serve_it_too() {
    isolated(SHOP, |stage| {
        stage.onetree(&["install", "--project", "claude"]).ok();
        works_beside_a_neighbour(stage);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn three_files_of_hooks_count_as_one() {
    isolated(SHOP, |stage| {
        stage.install("copilot");
        stage
            .onetree(&["install", "--project", "claude", "copilot"])
            .ok();
        works_beside_a_neighbour(stage);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_background_command_counts_until_it_ends() {
    isolated(SHOP, |stage| {
        stage.install("copilot");
        stage.session("Pets").write("src/art.ts", "broken\n");
        let mut copilot = stage.start(Copilot, "Build");
        let command = "until [ -e .git/go ]; do sleep 0.1; done; echo late > late.txt; sh build.sh";
        let input =
            json!({"command": command, "description": "Run", "mode": "async", "shellId": "a"});
        copilot.tool("bash", input).quiet();
        copilot
            .tool("read_bash", json!({"shellId": "a", "delay": 0}))
            .quiet();
        stage.save(".git/go", "");
        copilot
            .tool("read_bash", json!({"shellId": "a", "delay": 100}))
            .names("src/art.ts", "«Pets»");
        copilot.tool("bash", json!({"command": "sleep 100; make", "description": "Run", "mode": "async", "shellId": "b"}));
        copilot.tool("stop_bash", json!({"shellId": "b"}));
        stage.save("mine.txt", "the user's\n");
        copilot.shell("onetree commit -m late").never_says("unsure");
        assert_eq!(stage.last_commit(), "late.txt");
    });
}
