//! A wrapped command runs once and keeps its status, whatever goes wrong in onetree.

use std::fs::{self, File};

use crate::common::{Run, World};

#[test]
#[cfg(debug_assertions)]
fn a_panic_costs_neither_the_command_nor_its_status() {
    let text = "echo once >> count; echo out; exit 7";
    for stage in ["before", "during", "after", "supervisor"] {
        for args in [
            &["run", "-c", text][..],
            &["edit", "count"],
            &["claude-shell", "--", "sh", text],
        ] {
            let world = World::new(&[]);
            world.configure("tier = \"full\"\n");
            let mut command = world.session("A").command("onetree");
            command
                .env("ONETREE_PANIC", stage)
                .env("EDITOR", format!("{text} #"));
            let ran = command.args(args).out().code(7);
            assert_eq!((&*ran.stdout, &*world.read("count")), ("out\n", "once\n"));
            if args[0] == "run" && stage != "supervisor" {
                ran.says("panicked");
            }
        }
        let world = World::new(&[]);
        let mut command = world.session("A").command("onetree");
        command
            .env("ONETREE_PANIC", stage)
            .args(["write", "a"])
            .feed("whole\n")
            .ok();
        assert_eq!(world.read("a"), "whole\n");
    }
}

#[test]
fn a_file_size_limit_is_the_commands_alone() {
    let world = World::new(&[]);
    world.sh("head -c 500000 /dev/urandom > data").ok();
    for trap in ["", "trap '' XFSZ;"] {
        for (text, redirect) in [
            ("touch y; exit 3", ""),
            ("exec cat data > ../big", ""),
            ("exec cat data", "> ../big"),
        ] {
            let status = |wrapper| {
                let text =
                    format!("{trap} ulimit -f 100; {wrapper} -c '{text}' {redirect}; echo $?");
                world.sh(&text).stdout
            };
            let (wrapped, plain) = (status("onetree --session A run --force"), status("bash"));
            // Told of an error by a closed pipe, a command fails in another way.
            if trap.is_empty() || redirect.is_empty() {
                assert_eq!(wrapped, plain, "{trap} {text}");
            }
            assert_ne!(wrapped, "0\n");
        }
    }
}

#[test]
fn a_command_runs_when_there_are_no_descriptors_to_watch_it_with() {
    let world = World::new(&[]);
    for limit in 4..12 {
        let ran = world.sh(&format!(
            "ulimit -n {limit}; exec onetree --session A run -- sh -c 'echo ran; exit 3'"
        ));
        assert_eq!(ran.code(3).stdout, "ran\n");
    }
}

#[test]
fn a_stuck_lock_is_waited_for_once() {
    let world = World::new(&[]);
    world.session("B").write("b", "1\n");
    let ledger = fs::read_dir(world.state_dir().join("checkouts"))
        .unwrap()
        .next();
    let lock = File::open(ledger.unwrap().unwrap().path().join("lock")).unwrap();
    lock.lock().unwrap();
    let mut command = world.session("A").command("onetree");
    command
        .env("ONETREE_LOG", "1")
        .args(["run", "-c", "touch a; exit 3"]);
    let ran = command.out().code(3).says("locked");
    assert_eq!(ran.stderr.matches("gave up on a lock after 5s").count(), 1);
}

#[test]
fn a_users_name_in_gits_settings_is_looked_up() {
    let world = World::new(&[]);
    world.session("A").write("a", "1\n");
    for user in ["root", "no-such-user"] {
        world.git(&["config", "core.excludesFile", &format!("~{user}/absent")]);
        let status = world.sh("onetree status >/dev/null; echo $?").stdout;
        assert!(
            status == "0\n" || user != "root" && status == "1\n",
            "{user}: {status}"
        );
    }
}

/// Every lookup of a static glibc goes through this function, which may load a module and crash.
#[test]
#[cfg(all(static_glibc, debug_assertions))]
fn the_binary_has_no_code_that_loads_name_services() {
    let binary = fs::read(crate::common::ONETREE).unwrap();
    assert_eq!(memchr::memmem::find(&binary, b"__nss_lookup"), None);
}

#[test]
#[cfg(all(target_os = "linux", debug_assertions))]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn the_copies_in_a_spool_are_collected_and_those_in_use_are_kept() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("kept", "1\n");
    let sandboxed = |text: &str| {
        let mount = r#"mount --bind -o ro "$ONETREE_STATE_DIR" "$ONETREE_STATE_DIR""#;
        let script = format!("{mount} && {text}");
        let mut unshare = a.command("unshare");
        unshare.args(["-rm", "sh", "-c", &script]).out().ok()
    };
    sandboxed("onetree run -c 'echo 2 >>kept' && onetree discard kept");
    world.save("users", "3\n");
    sandboxed("onetree run -- touch other");
    a.shell("ls");
    assert!(world.exists(".git/onetree-spool/images"));

    world.pass(std::time::Duration::from_hours(25));
    a.shell("touch later");
    assert!(!world.exists(".git/onetree-spool/images"));
    a.onetree(&["restore", "kept"]).ok();
    assert_eq!(world.read("kept"), "1\n2\n");
    sandboxed("onetree run --force -- rm users");
    world
        .onetree(&["--session", "user", "restore", "users"])
        .ok();
    assert_eq!(world.read("users"), "3\n");
}

#[test]
fn a_spool_without_its_lock_is_taken_in() {
    let world = World::new(&[]);
    world.session("B").write("b", "1\n");
    let spool = "mkdir -m 700 .git/onetree-spool && cd .git/onetree-spool";
    let log = r#"mv "$ONETREE_STATE_DIR"/checkouts/*/log spool"#;
    world.sh(&format!("{spool} && {log}")).ok();
    assert_eq!(world.owners(), ["b: B"]);
    assert!(!world.exists(".git/onetree-spool/spool"));
}
