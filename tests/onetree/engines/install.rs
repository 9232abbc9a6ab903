//! `install` and `uninstall` on settings as people save them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{event, shop};
use crate::common::{ONETREE, Run, World};

const FILES: [(&str, &str); 9] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("pi", ".pi/agent/extensions/onetree.js"),
    ("opencode", ".config/opencode/plugins/onetree.js"),
    ("kilo", ".config/kilo/plugins/onetree.js"),
    ("copilot", ".copilot/hooks/onetree.json"),
    ("cursor", ".cursor/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("qwen", ".qwen/settings.json"),
];

fn settings(world: &World) -> PathBuf {
    world.home.join(FILES[0].1)
}

#[test]
fn install_repeats_and_uninstall_leaves_no_file() {
    let world = shop();
    for (engine, file) in FILES {
        let file = world.home.join(file);
        world
            .onetree(&["install", "--dry-run", engine])
            .ok()
            .says("would connect");
        assert!(!file.exists());
        world.onetree(&["install", engine]).ok().says("restart");
        let installed = world.read(&file);
        assert!(installed.contains(ONETREE));
        world
            .onetree(&["install", engine])
            .ok()
            .says("already connected");
        world
            .onetree(&["uninstall", "--dry-run"])
            .ok()
            .says("would disconnect");
        assert_eq!(world.read(&file), installed);
        world.onetree(&["uninstall"]).ok();
        assert!(!file.exists());
    }
    world
        .onetree(&["uninstall"])
        .ok()
        .says("nothing to disconnect");
}

#[test]
fn every_other_byte_is_kept() {
    let world = shop();
    let originals = [
        "",
        "\n",
        "{}\n",
        "// only this",
        "\u{feff}{\r\n\t\"model\": \"opus\"\r\n}\r\n",
        "{\"env\":{\"A\":\"\\u00e9\"},\"n\":1.50}",
        "// mine\n{\n    \"hooks\": { // why\n        \"Stop\": [{\"hooks\": [{\"command\": \"say done\"}]},],\n    },\n}\n",
        "{\n  \"hooks\": {}\n}\n",
        "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{ \"command\": \"./done.sh\" }]\n  }\n}\n",
        "{\"hooks\":{\"preToolUse\":[{\"command\":\"./audit.sh\"}]}} // no version",
    ];
    let edited = FILES.iter().filter(|(_, file)| file.ends_with(".json"));
    for (&(engine, file), original) in edited.flat_map(|it| originals.map(|text| (it, text))) {
        let file = world.home.join(file);
        world.save(&file, original);
        world.onetree(&["install", engine]).ok();
        let installed = world.read(&file);
        let mut kept = installed.chars();
        assert!(
            original.chars().all(|c| kept.any(|other| other == c)),
            "{installed}"
        );
        assert!(!original.contains('\r') || !installed.replace("\r\n", "").contains('\n'));
        assert!(!["copilot", "cursor"].contains(&engine) || installed.contains("\"version\""));
        world.onetree(&["uninstall", engine]).ok();
        assert_eq!(world.read(&file), original, "{engine}");
    }
}

#[test]
fn cursors_version_stays_for_hooks_that_were_added_since() {
    let world = shop();
    let file = world.home.join(".cursor/hooks.json");
    world.onetree(&["install", "cursor"]).ok();
    let theirs = "\"stop\": [{\"command\": \"say\"},";
    world.save(&file, world.read(&file).replace("\"stop\": [", theirs));
    world.onetree(&["uninstall"]).ok();
    let left: Value = serde_json::from_str(&world.read(&file)).unwrap();
    assert_eq!(
        left,
        json!({"version": 1, "hooks": {"stop": [{"command": "say"}]}})
    );
}

#[test]
fn an_earlier_releases_line_is_replaced() {
    let world = shop();
    let line = "command -v /old/onetree >/dev/null && exec /old/onetree hook claude || echo '{}'";
    let old = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}]}});
    world.save(settings(&world), old.to_string());
    world.onetree(&["install", "claude"]).ok();
    assert!(!world.read(settings(&world)).contains("/old/"));
}

#[test]
fn uninstall_keeps_what_was_added_since() {
    let world = shop();
    world.onetree(&["install", "claude"]).ok();
    let mut saved: Value = serde_json::from_str(&world.read(settings(&world))).unwrap();
    let theirs = json!({"type": "command", "command": "onetree status | say"});
    saved["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(theirs.clone());
    saved["model"] = json!("opus");
    world.save(settings(&world), format!("{saved:#}\n"));
    world.onetree(&["uninstall"]).ok();
    let expected = json!({"hooks": {"Stop": [{"hooks": [theirs]}]}, "model": "opus"});
    assert_eq!(world.read(settings(&world)), format!("{expected:#}\n"));
}

#[test]
fn a_symlink_and_its_targets_mode_are_kept() {
    let world = shop();
    let real = world.home.join("dotfiles/claude.json");
    world.save(&real, "{\n  \"a\": 1\n}\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(world.home.join(".claude")).unwrap();
    symlink("../dotfiles/claude.json", settings(&world)).unwrap();
    for (verb, hooked) in [("install", true), ("uninstall", false)] {
        world.onetree(&[verb, "claude"]).ok();
        assert!(settings(&world).is_symlink());
        assert_eq!(world.read(&real).contains("hook claude"), hooked);
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_file_that_we_cannot_edit_is_left_alone_and_the_others_go_on() {
    let world = shop();
    for (content, cause) in [
        (&b"{\"a\": 1\n\"b\": 2}"[..], "not valid JSON"),
        (b"[]", "JSON object"),
        (b"{\"hooks\": []}", "`hooks` is not an object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "`hooks.Stop` is not a list"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ] {
        world.save(settings(&world), content);
        world
            .onetree(&["install", "claude", "codex"])
            .code(1)
            .says("settings.json")
            .says(cause);
        assert_eq!(fs::read(settings(&world)).unwrap(), content);
        assert!(world.home.join(FILES[1].1).exists());
    }
    let script = world.home.join(FILES[2].1);
    world.save(&script, "// mine\n");
    world
        .onetree(&["install", "pi"])
        .code(1)
        .says("did not write it");
    world.onetree(&["uninstall", "pi"]).ok();
    assert_eq!(world.read(&script), "// mine\n");
}

#[test]
fn with_no_engine_named_it_connects_those_it_finds() {
    let world = World::new(&[]);
    let install = || {
        let mut command = world.command(ONETREE);
        command
            .arg("install")
            .env("PATH", world.top.join("bin"))
            .env("CODEX_HOME", world.top.join("cx"))
            .out()
    };
    install().code(1).says("onetree install claude");
    world.script("../bin/pi", "#!/bin/sh\n");
    fs::create_dir(world.top.join("cx")).unwrap();
    install().ok().says("not on PATH");
    assert!(world.exists("../cx/hooks.json") && world.home.join(FILES[2].1).exists());
    assert!(!world.home.join(".claude").exists());
}

#[test]
fn a_project_install_names_no_path_of_this_user() {
    let world = shop();
    world
        .onetree(&[
            "-C",
            "sub",
            "install",
            "--project",
            "claude",
            "codex",
            "pi",
            "opencode",
        ])
        .ok();
    let expected = ".claude/settings.json\n.codex/hooks.json\n.opencode/plugins/onetree.js\n.pi/extensions/onetree.js\n";
    assert_eq!(world.git(&["ls-files", "-o"]), expected);
    assert!(
        expected
            .lines()
            .all(|file| !world.read(file).contains(ONETREE))
    );
    world.onetree(&["uninstall", "--project"]).ok();
    assert_eq!(world.git(&["status", "-s"]), "");
    world
        .onetree(&["-C", "..", "install", "--project", "pi"])
        .code(1)
        .says("checkout");
}

#[test]
fn the_installed_command_works_from_an_odd_folder_and_without_the_binary() {
    let world = shop();
    let copy = world.top.join("it's $a \"bin\"/onetree");
    fs::create_dir(copy.parent().unwrap()).unwrap();
    world.command("cp").arg(ONETREE).arg(&copy).out().ok();
    world.command(&copy).args(["install", "claude"]).out().ok();
    let saved: Value = serde_json::from_str(&world.read(settings(&world))).unwrap();
    let command = saved["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    world.session("Pets").write("a.txt", "pets\n");
    let harmful =
        event(&world, "claude/PreToolUse.Bash").with("tool_input.command", "git reset --hard");
    let run = |shell| {
        world
            .command(shell)
            .args(["-c", command])
            .feed(harmful.json.to_string())
            .ok()
            .silent()
    };
    run("sh").says("deny");
    fs::remove_file(&copy).unwrap();
    for shell in ["sh", "bash"] {
        assert_eq!(run(shell).json(), json!({}));
    }
    world
        .onetree(&["doctor"])
        .code(1)
        .says("which is not there")
        .says("onetree install claude");
}
