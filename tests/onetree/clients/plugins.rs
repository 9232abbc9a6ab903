//! What is particular to pi and OpenCode.

use serde_json::json;

use super::SHOP;
use super::client::Kind;
use super::stage::isolated;
use crate::common::wait_until;

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn pi_paths_as_the_model_types_them() {
    isolated(SHOP, |stage| {
        stage.install("pi");
        let mut pi = stage.start_with(Kind::Pi, "Paths", &["--name", "Named"]);
        let url = format!("file://{}/a%20b.txt", stage.repo.display());
        for path in [&url, "~/../repo/tilde.txt", "src/../dots.txt"] {
            pi.tool("write", json!({"path": path, "content": "x\n"}));
        }
        pi.edit("list.txt", "no such line", "fails");
        stage
            .session("B")
            .run("git status -s")
            .says("dots.txt («Named»");
        pi.shell("onetree commit -m paths");
        assert_eq!(stage.last_commit(), "a b.txt dots.txt tilde.txt");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn a_new_session_of_pi_is_asked_about_the_old_ones_work() {
    isolated(SHOP, |stage| {
        stage.install("pi");
        let mut pi = stage.start_pi_for_commands("First");
        pi.write("left.txt", "left\n");
        pi.end_turn();
        pi.peer().expect(|message| message["type"] == "agent_end");
        pi.peer().send(&json!({"type": "new_session"}));
        pi.peer()
            .expect(|message| message["command"] == "new_session");
        pi.peer()
            .send(&json!({"type": "prompt", "message": super::model::MAIN}));
        pi.listen();
        pi.shell("onetree commit -m left")
            .says("that this one replaced");
    });
}

/// With a GPT model, OpenCode has a patch tool in place of `write` and `edit`.
fn patches(kind: Kind) {
    isolated(SHOP, |stage| {
        stage.onetree(&["install", "--project", "opencode"]).ok();
        stage.sh("git add -A && git commit -qm plugin").ok();
        super::launch::skip_opencode_sdk(stage, &stage.repo.join(".opencode"));
        stage.session("Pets").write("pets.txt", "cat\n");
        let mut opencode = stage.start_with(kind, "Patch", &["--model", "mock/gpt-5"]);
        opencode
            .patch("*** Update File: src/art.ts\n*** Move to: src/moved.ts\n@@\n art\n+more\n")
            .quiet();
        opencode
            .patch("*** Add File: pets.txt\n+dog\n")
            .says("«Pets»");
        assert_eq!(stage.read("pets.txt"), "cat\n");
        opencode.shell("onetree commit -m patches");
        assert_eq!(stage.last_commit(), "src/art.ts src/moved.ts");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn opencode1_patches_with_a_project_install() {
    patches(Kind::OpenCode1);
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn opencode2_patches_with_a_project_install() {
    patches(Kind::OpenCode2);
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn opencode2_background_output_gets_its_notice_with_the_next_result() {
    isolated(SHOP, |stage| {
        stage.install("opencode");
        let mut opencode = stage.start(Kind::OpenCode2, "Build");
        let command =
            "until [ -e ../go ]; do sleep 0.05; done; echo built > built.txt; sh build.sh";
        opencode.tool("shell", json!({"command": command, "background": true}));
        stage.session("Pets").write("src/art.ts", "broken\n");
        stage.save("../go", "");
        wait_until("the notice comes", || {
            opencode.shell("true").0.contains("src/art.ts («Pets»")
        });
        opencode.shell("onetree commit -m built");
        assert_eq!(stage.last_commit(), "built.txt");
    });
}
