//! Several real clients in one checkout at once.

use super::SHOP;
use super::client::Kind;
use super::stage::{Stage, isolated};

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn claude_its_sub_agent_and_codex() {
    isolated(SHOP, |stage| {
        stage.install("claude");
        stage.install("codex");
        let mut claude = stage.start(Kind::Claude, "Pets");
        let mut helper = claude.delegate();
        let mut codex = stage.start(Kind::Codex, "Billing");

        claude.write("pets.txt", "cat\n").quiet();
        helper.edit("list.txt", "one", "ONE").quiet();
        codex
            .shell("git status -s")
            .names("pets.txt", "«Pets»")
            .names("list.txt", "a sub-agent of «Pets»");
        codex.edit("src/art.ts", "art", "broken").quiet();
        claude
            .shell("sh build.sh")
            .says("Exit code 1")
            .names("src/art.ts", "«Billing»");
        claude
            .edit("list.txt", "four", "FOUR")
            .names("list.txt", "a sub-agent of «Pets»");
        helper
            .shell("git status -s")
            .names("pets.txt", "«Pets»")
            .names("src/art.ts", "«Billing»");
        codex.edit("list.txt", "seven", "SEVEN");

        // The same words from each, so only who is calling tells them apart.
        helper.shell("onetree commit -m work");
        assert_eq!(stage.last_commit(), "list.txt");
        assert_eq!(
            stage.committed("list.txt"),
            "ONE\ntwo\nthree\nfour\nfive\nsix\nseven\n"
        );
        codex.shell("onetree commit -m work");
        assert_eq!(stage.last_commit(), "list.txt src/art.ts");
        assert_eq!(
            stage.committed("list.txt"),
            "ONE\ntwo\nthree\nfour\nfive\nsix\nSEVEN\n"
        );
        claude.shell("onetree commit -m work");
        assert_eq!(stage.last_commit(), "list.txt pets.txt");
        assert_eq!(stage.git(&["status", "-s"]), "");
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn claude_codex_pi_and_opencode() {
    isolated(SHOP, |stage| {
        let kinds = [
            Kind::Claude,
            Kind::Codex,
            Kind::Pi,
            Kind::OpenCode1,
            Kind::OpenCode2,
        ];
        side_by_side(stage, &kinds);
    });
}

#[test]
#[ignore = "needs the real clients; .ci/run runs it"]
fn claude_codex_and_copilot() {
    isolated(SHOP, |stage| {
        side_by_side(stage, &[Kind::Claude, Kind::Codex, Kind::Copilot])
    });
}

/// Each hears of the others' files, and commits only its own.
fn side_by_side(stage: &Stage, kinds: &[Kind]) {
    let file = |kind| format!("{kind:?}.txt");
    let mut clients: Vec<_> = kinds
        .iter()
        .map(|&kind| {
            stage.install(kind.engine());
            (kind, stage.start(kind, &format!("Work of {kind:?}")))
        })
        .collect();
    for (kind, client) in &mut clients {
        client.write(&file(*kind), &format!("{kind:?}\n")).quiet();
        client
            .shell(&format!("echo more >> {}", file(*kind)))
            .quiet();
    }
    for (kind, client) in &mut clients {
        let mut seen = client
            .shell("git status -s")
            .never_says(&format!("{} (", file(*kind)));
        for other in kinds.iter().copied().filter(|other| other != kind) {
            seen = seen.names(
                &file(other),
                &format!("«{}»", other.title(&format!("Work of {other:?}"))),
            );
        }
    }
    for (kind, client) in &mut clients {
        client.shell("onetree commit -m work");
        assert_eq!(stage.last_commit(), file(*kind));
    }
    assert_eq!(stage.git(&["status", "-s"]), "");
    stage.onetree(&["doctor"]).ok().never_says("has not called");
}
