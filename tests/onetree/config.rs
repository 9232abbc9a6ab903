//! Tiers, overrides, and config files as people save them.

use std::fs;

use crate::common::{Run, World};

fn row(world: &World, name: &str) -> String {
    let table = world.onetree(&["tier"]).ok().stdout;
    let row = table.lines().find(|line| line.starts_with(name)).unwrap();
    row.replace(world.top.to_str().unwrap(), "")
        .split_whitespace()
        .skip(1)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn setting_a_switch_keeps_comments_line_ends_and_a_symlink() {
    let world = World::new(&[]);
    let real = world.top.join("dotfiles.toml");
    fs::write(
        &real,
        "\u{feff}# mine\r\ntier = \"balanced\" # usual\r\n[features]\r\n# why\r\nguard = false\r\n",
    )
    .unwrap();
    world.sh("ln -sf ../dotfiles.toml \"$ONETREE_CONFIG\"").ok();
    world.onetree(&["tier", "Full"]).ok();
    world.onetree(&["tier", "trace", "off"]).ok();
    world.onetree(&["tier", "guard", "default"]).ok();
    let expected =
        "\u{feff}# mine\r\ntier = \"full\" # usual\r\n[features]\r\ntrace = false\r\n# why\r\n";
    assert_eq!(fs::read_to_string(&real).unwrap(), expected);
    assert_eq!(row(&world, "guard"), "on /home/onetree.toml");
    assert_eq!(row(&world, "trace"), "off /home/onetree.toml");
}

#[test]
fn a_checkouts_file_can_turn_things_off_but_not_on() {
    let world = World::new(&[]);
    world.onetree(&["tier", "--project", "guard", "off"]).ok();
    assert_eq!(row(&world, "guard"), "off /repo/.onetree.toml");
    world
        .onetree(&["tier", "--project", "trace", "on"])
        .ok()
        .says("cannot turn on");
    assert_eq!(row(&world, "trace"), "off /home/onetree.toml");
    world.configure("tier = 'minimalist'");
    world.save(
        ".onetree.toml",
        "tier = 'full'\n[features]\none_tree = true\n",
    );
    assert_eq!(row(&world, "one_tree"), "off /home/onetree.toml");
}

#[test]
fn with_one_tree_off_nothing_is_recorded_or_said() {
    let world = World::new(&[]);
    world.configure("tier = 'minimalist'");
    world.session("A").run("echo 1 > a.txt").ok().silent();
    world.session("B").run("echo a.txt").ok().silent();
    assert!(!world.state_dir().exists());
    assert_eq!(world.owners(), ["a.txt: user"]);
}

#[test]
fn files_as_people_save_them_work() {
    let world = World::new(&[]);
    for text in [
        "tier = \"FULL\"",
        "\u{feff}tier = 'full'\r\n\r\n[notice]\r\nwindow = \"30M\"\r\n",
        "  tier=\"Full \"\t\n",
    ] {
        world.configure(text);
        assert_eq!(row(&world, "tier"), "full /home/onetree.toml", "{text:?}");
    }
    world.configure("");
    assert_eq!(row(&world, "tier"), "balanced default");
}

#[test]
fn a_broken_config_names_its_place_and_never_stops_a_command() {
    let world = World::new(&[]);
    let a = world.session("A");
    let cases: [(&[u8], &str); 6] = [
        (
            b"\n[notice]\nwindw = '3m'\n",
            "onetree.toml:3: unknown field `windw`",
        ),
        (b"Tier = 'full'", "onetree.toml:1: unknown field `Tier`"),
        (b"# x\ntier = \n", "onetree.toml:2:"),
        (b"tier = 'ful'", "unknown tier `ful`"),
        (
            b"[notice]\nquiet = 'soon'",
            "onetree.toml:2: `soon` is not a duration",
        ),
        (b"\xff\xfet\0", "not UTF-8"),
    ];
    for (text, message) in cases {
        fs::write(world.config_file(), text).unwrap();
        a.onetree(&["status"]).code(1).says(message);
        let run = a.run("echo ran; exit 3").code(3).says(message);
        assert_eq!(
            (run.stdout.as_str(), run.stderr.lines().count()),
            ("ran\n", 1)
        );
        a.command("onetree").args(["write", "f"]).feed(message).ok();
        assert_eq!(world.read("f"), message);
    }
}

#[test]
fn a_broken_project_config_costs_neither_the_guard_nor_the_record() {
    let world = World::new(&[("a", "1\n"), (".onetree.toml", "<<<<<<< HEAD\n")]);
    world.session("B").write("a", "2\n").says(".onetree.toml:1");
    let refusal = world.session("A").run("git checkout -- a").code(125);
    refusal.says("would remove uncommitted work of «B»");
}

#[test]
fn a_project_cannot_switch_off_what_the_user_set_to_on() {
    let world = World::new(&[("a", "1\n")]);
    world.configure("[features]\none_tree = true\nguard = true\ntrace = false\n");
    world.session("B").write("a", "2\n");
    for project in [
        "tier = 'minimalist'",
        "[features]\none_tree = false",
        "[features]\nguard = false",
        "[notice]\nwindow = '0s'",
    ] {
        world.save(".onetree.toml", project);
        world
            .session(&format!("after {project}"))
            .run("git checkout -- a")
            .code(125)
            .says("«B»");
    }
}
