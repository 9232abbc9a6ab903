//! What has to hold for every client, in a terminal and in an editor.

use std::fs;

use super::SHOP;
use super::client::{Client, Kind};
use super::stage::{Stage, isolated};
use crate::common::{ONETREE, Run, wait_until};

/// One test a client.
macro_rules! for_clients {
    ($scenario:ident: $($name:ident $kind:ident),*) => {
        mod $scenario {
            use super::*;
            $(
                #[test]
                #[ignore = "needs the real clients; .ci/run runs it"]
                fn $name() {
                    isolated(SHOP, |stage| $scenario(stage, Kind::$kind));
                }
            )*
        }
    };
}

for_clients!(in_a_terminal: claude Claude, codex Codex, pi Pi, opencode1 OpenCode1, opencode2 OpenCode2, kilo Kilo, copilot Copilot, gemini Gemini, qwen Qwen);
for_clients!(in_an_acp_editor: claude Claude, codex Codex, opencode1 OpenCode1, opencode2 OpenCode2);
for_clients!(with_the_binary_gone: claude Claude, codex Codex, pi Pi, opencode1 OpenCode1, opencode2 OpenCode2, copilot Copilot, gemini Gemini, qwen Qwen);
for_clients!(on_awkward_files: claude Claude, codex Codex, pi Pi, opencode1 OpenCode1, opencode2 OpenCode2, copilot Copilot, gemini Gemini, qwen Qwen);
for_clients!(with_a_sub_agent: claude Claude, codex Codex, pi Pi, opencode1 OpenCode1, opencode2 OpenCode2, copilot Copilot);

fn in_a_terminal(stage: &Stage, kind: Kind) {
    stage.install(kind.engine());
    let mut client = stage.start(kind, "Tidy the list");
    works_alone_then_with_a_neighbour(stage, &mut client, kind);
    client.write("left.txt", "left\n");
    client.quit();
    // Qwen Code reports no end when it has run one prompt.
    if kind != Kind::Qwen {
        assert_eq!(stage.states_beside("Pets"), ["ended"]);
    }
}

fn in_an_acp_editor(stage: &Stage, kind: Kind) {
    stage.install(kind.engine());
    let mut client = stage.start_in_editor(kind, "Tidy the list");
    works_alone_then_with_a_neighbour(stage, &mut client, kind);
    client.end_turn();
    assert_eq!(
        client.peer().result("session/prompt")["stopReason"],
        "end_turn"
    );
}

fn works_alone_then_with_a_neighbour(stage: &Stage, client: &mut Client, kind: Kind) {
    client.write("new.txt", "new\n");
    client.edit("list.txt", "one", "ONE");
    client
        .shell("git stash -q && git stash pop -q; echo more >> new.txt; git status -s")
        .says("new.txt");
    client.shell("git switch -c topic").says("Switched");
    client.context().quiet().never_says("onetree commit");

    let pets = stage.session("Pets");
    let title = kind.title("Tidy the list");
    pets.run("git status -s")
        .says(&format!("list.txt («{title}»"));
    pets.write("src/art.ts", "broken\n");
    client.shell("sh build.sh").names("src/art.ts", "«Pets»");
    pets.write("pets.txt", "cat\n");
    client.shell("git status -s").names("pets.txt", "«Pets»");
    pets.edit("list.txt", "seven", "SEVEN");
    client
        .edit("list.txt", "two", "TWO")
        .names("list.txt", "«Pets»");

    client
        .shell("git commit -am all")
        .says("«Pets»")
        .says("onetree commit");
    client.shell("git reset --hard").says("«Pets»");
    client.shell("onetree commit -m 'Tidy the list'");
    assert_eq!(stage.last_commit(), "list.txt new.txt");
    assert_eq!(
        stage.committed("list.txt"),
        "ONE\nTWO\nthree\nfour\nfive\nsix\nseven\n"
    );
    assert_eq!(
        stage.owners(),
        ["list.txt: Pets", "pets.txt: Pets", "src/art.ts: Pets"]
    );
    stage.onetree(&["doctor"]).says("last called");
}

fn with_the_binary_gone(stage: &Stage, kind: Kind) {
    let copy = stage.top.join("onetree");
    stage.command("cp").arg(ONETREE).arg(&copy).out().ok();
    stage
        .command(&copy)
        .args(["install", kind.engine()])
        .out()
        .ok();
    if kind == Kind::Codex {
        super::launch::trust_codex_hooks(stage);
    }
    fs::remove_file(&copy).unwrap();
    let mut client = stage.start(kind, "Tidy the list");
    client
        .shell("echo $((6 * 7))x")
        .says("42x")
        .never_says("hook");

    // Now it is there, and fails in the way that would deny a call.
    if !matches!(kind, Kind::Claude | Kind::Codex) {
        stage.script(&copy, "#!/bin/sh\necho 'not json'\nexit 2\n");
    }
    client.write("new.txt", "new\n");
    assert_eq!(stage.read("new.txt"), "new\n");
    client.quit();
}

/// Edit tools do a little more than their input says: they add or drop line ends and byte order
/// marks, and match loosely. None of that may be left over as the user's.
fn on_awkward_files(stage: &Stage, kind: Kind) {
    let edits = [
        ("no-end.txt", "a\nb\nc\nd\ne", "a", "A"),
        ("last-line.txt", "a\nb", "b", "B"),
        ("crlf.txt", "a\r\nb\r\nc\r\n", "a\nb", "A\nnew\nb"),
        ("mixed.txt", "a\r\nb\nc\r\nd\n", "c", "C\nnew"),
        ("bom.txt", "\u{feff}a\nb\nc\n", "c", "C"),
        ("delete.txt", "a\nb\nc\n", "b", ""),
        ("delete-part.txt", "a\nb c\n", "b ", ""),
        ("blank-end.txt", "a\nb\n\n\n", "a", "A"),
        ("spaces.txt", "a  \nb\nc\t\n", "b", "B  "),
        (
            "quotes.txt",
            "say \u{201c}hi\u{201d}\nb \u{2013} c\n",
            "say \"hi\"",
            "say \"ho\"",
        ),
        ("dollar.txt", "a\nb\n", "a", "$& $1 $$"),
    ];
    let written = [
        ("over-crlf.txt", "a\r\nb\r\n"),
        ("over-bom.txt", "\u{feff}a\nb\n"),
    ];
    for (file, content) in edits
        .map(|edit| (edit.0, edit.1))
        .into_iter()
        .chain(written)
    {
        stage.save(file, content);
    }
    stage.sh("git add -A && git commit -qm awkward").ok();
    stage.install(kind.engine());
    let mut client = stage.start(kind, "Edit");
    for (file, content, old, new) in edits {
        client.edit(file, old, new).quiet();
        assert!(
            stage.read(file) != content || ["quotes.txt", "delete-part.txt"].contains(&file),
            "{file}"
        );
    }
    for (file, _) in written {
        match kind {
            // Its tool makes only new files.
            Kind::Copilot => continue,
            Kind::Qwen => drop(client.tool(
                "read_file",
                serde_json::json!({"file_path": stage.repo.join(file)}),
            )),
            _ => {}
        }
        client.write(file, "a\nB \nend").quiet();
    }
    client.shell("onetree commit -m edits");
    assert_eq!(stage.git(&["diff"]), "");
}

/// A sub-agent commits for itself, and what it leaves becomes its parent's.
fn with_a_sub_agent(stage: &Stage, kind: Kind) {
    stage.install(kind.engine());
    let mut parent = stage.start(kind, "Pets");
    let mut helper = parent.delegate();
    helper.write("first.txt", "first\n");
    let named = format!("first.txt (a sub-agent of «{}»", kind.title("Pets"));
    stage.session("B").run("git status -s").says(&named);
    helper.shell("onetree commit -m first");
    assert_eq!(stage.last_commit(), "first.txt");
    helper.write("second.txt", "second\n");
    let helpers = stage.owners();
    helper.end_turn();
    match kind {
        Kind::Pi | Kind::OpenCode1 | Kind::OpenCode2 | Kind::Copilot => drop(parent.listen()),
        _ => wait_until("the sub-agent has ended", || stage.owners() != helpers),
    }
    parent.shell("git status -s").quiet();
    parent.shell("onetree commit -m rest");
    assert_eq!(stage.last_commit(), "second.txt");
}
