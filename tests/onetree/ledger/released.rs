//! A ledger that a released version wrote opens whole. Its fixture is never written again: a new
//! format gets a new one, which this test makes when there is none yet.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use crate::common::{Run, World};

/// The fixture's moment, in 2100, since onetree's clock can only be moved on.
const WRITTEN: Duration = Duration::from_secs(4_102_444_800);

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/ledger-1")
}

/// The same first commit each time, since records name it.
pub fn world() -> World {
    let world = World::unborn(&[]);
    world.save("list", "1\n2\n3\n4\n5\n");
    world.save("gone", "gone\n");
    commit_all(&world, "start");
    world.pass(WRITTEN - UNIX_EPOCH.elapsed().unwrap());
    world
}

pub fn commit_all(world: &World, message: &str) {
    let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "@1000000000 +0000"));
    world
        .command("sh")
        .envs(dates)
        .args(["-c", r#"git add -A && git commit -qm "$0""#, message])
        .out()
        .ok();
}

fn write_fixture() {
    let world = world();
    let (a, b) = (world.session("A").titled(Some("Pets")), world.session("B"));
    a.edit("list", "1\n", "by a\n");
    b.shell("echo by b >> list; rm gone; printf '\\0' > binary; ln -s list link; echo x > tool; chmod +x tool");
    b.write("wiped", "by b, then wiped\n");
    a.write("both", "let width = measure(text);\n");
    b.edit("both", "text", "text, font");
    a.onetree(&["run", "--force", "--", "rm", "wiped"]).ok();
    a.hook("before", json!({"command": "make"}));
    world.save("made", "by make\n");
    world.pass(Duration::from_secs(20));
    a.hook("after", json!({"command": "make"}));
    // What came so far is checkpoints and archive; the rest stays events.
    super::live_through(&world, 1);
    let child = a.sub_agent("child");
    child.write("from", "by a sub-agent\n");
    child.end();
    a.run("mv from to").ok();
    world.save("claimed", "by the user\n");
    a.onetree(&["claim", "claimed"]).ok();
    a.hook("before", json!({"call": "open", "writes": ["list"]}));
    let copy = r#"mkdir -p "$1/tree" && cp -R "$0/log" "$0/archive" "$0/images" "$1" && cp -RP both claimed list made to binary "$1/tree""#;
    world
        .command("sh")
        .args(["-c", copy])
        .args([super::folder(&world), fixture()])
        .out()
        .ok();
}

#[test]
fn format_1_opens_whole() {
    if !fixture().exists() {
        write_fixture();
        panic!("wrote {}; commit it", fixture().display());
    }
    let world = world();
    world.owners();
    let copy = r#"cp -R "$1/log" "$1/archive" "$1/images" "$0" && cp -R "$1/tree/." . && rm gone && ln -s list link && echo x > tool && chmod +x tool"#;
    world
        .command("sh")
        .args(["-c", copy])
        .args([super::folder(&world), fixture()])
        .out()
        .ok();
    world.pass(Duration::from_hours(24) + Duration::from_mins(5));
    let expected = [
        "binary: B",
        "both: A B (shared)",
        "claimed: A",
        "gone: B",
        "link: B",
        "list: A B",
        "made: (unsure)",
        "to: A",
        "tool: B",
    ];
    assert_eq!(world.owners(), expected);
    let (a, b) = (world.session("A").titled(None), world.session("B"));
    world
        .onetree(&["--session", "Pets", "diff", "list"])
        .ok()
        .silent()
        .says("+by a")
        .never_says("+by b");
    world
        .onetree(&["log"])
        .ok()
        .says("a sub-agent of «Pets» wrote from")
        .says("«B» wrote binary");
    b.run("true").says("removed from wiped");
    b.onetree(&["restore"]).ok();
    assert_eq!(world.read("wiped"), "by b, then wiped\n");
    world.save("list", world.read("list").replace("3\n", "three\n"));
    a.hook("after", json!({"call": "open", "writes": ["list"]}));
    a.onetree(&["diff", "list"]).says("+three");
}
