//! Each failure that `doctor` reports names its fix.

use std::path::Path;

use super::event;
use crate::common::{ONETREE, Out, Run, World};

/// With nothing else on PATH, where this machine's own agents would be found.
fn doctor(world: &World) -> Out {
    world
        .command(ONETREE)
        .arg("doctor")
        .env("PATH", Path::new(ONETREE).parent().unwrap())
        .out()
}

#[test]
fn it_follows_an_engine_from_found_to_calling() {
    let world = World::new(&[]);
    doctor(&world).ok().says("no agent");
    world.save(world.home.join(".claude/settings.json"), "{}");
    doctor(&world).code(1).says("onetree install claude");
    world.onetree(&["install", "claude"]).ok();
    doctor(&world).ok().says("has not called");
    event(&world, "claude/PreToolUse.Bash").send();
    world.pass(std::time::Duration::from_hours(3));
    doctor(&world).ok().says("last called 3 h ago");
    world.save(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": true}"#,
    );
    doctor(&world).code(1).says("settings.local.json");
}

#[test]
fn it_knows_what_makes_an_engine_skip_the_hooks() {
    for (engine, file, old, new, finding) in [
        (
            "claude",
            ".claude/settings.json",
            "{",
            "{ // mine\n",
            "remove the comment, trailing comma or no-break space near line 1",
        ),
        (
            "claude",
            ".claude/settings.json",
            "{",
            "{\"disableAllHooks\": true,",
            "remove `disableAllHooks`",
        ),
        (
            "claude",
            ".claude/settings.json",
            "PostToolUseFailure",
            "Other",
            "onetree install claude",
        ),
        (
            "codex",
            ".codex/hooks.json",
            "{",
            "\u{feff}{",
            "remove the byte order mark",
        ),
        (
            "codex",
            ".codex/hooks.json",
            "{",
            "{\"x\": 1,",
            "remove the key \"x\"",
        ),
        ("codex", ".codex/hooks.json", "{", "{", "Hooks need review"),
        (
            "pi",
            ".pi/agent/extensions/onetree.js",
            "tool_call",
            "older",
            "onetree install pi",
        ),
    ] {
        let world = World::new(&[]);
        world.onetree(&["install", engine]).ok();
        let file = world.home.join(file);
        world.save(&file, world.read(&file).replacen(old, new, 1));
        doctor(&world).code(1).says(finding);
    }
}

#[test]
fn it_checks_the_binary_the_config_and_the_ledger() {
    let world = World::new(&[]);
    world
        .command(ONETREE)
        .arg("doctor")
        .env("PATH", "")
        .out()
        .code(1)
        .says("first on PATH");
    world.configure("tier = 'nonsense'");
    doctor(&world).code(1).says("onetree.toml").says("nonsense");
    world.configure("tier = 'minimalist'");
    doctor(&world).says("onetree tier");
    world.configure("");
    std::fs::remove_dir_all(world.state_dir()).unwrap();
    world.save(world.state_dir(), "a file");
    doctor(&world).code(1).says("ONETREE_STATE_DIR");
}
