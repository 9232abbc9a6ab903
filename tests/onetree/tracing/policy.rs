//! Which commands are traced: none by default, and otherwise those that tracing is not known to hinder.

use std::os::unix::fs::MetadataExt;

use super::{evidence, world};
use crate::common::{Run, World};

const SHOW_PRIVILEGES: &str = "grep NoNewPrivs /proc/self/status";

/// Whether tracing would cost this user's commands their setuid programs.
fn would_lose() -> bool {
    let rights = rustix::thread::capabilities(None).unwrap().effective;
    !rights.contains(rustix::thread::CapabilitySet::SYS_ADMIN)
        && !rustix::thread::no_new_privs().unwrap()
}

fn balanced() -> World {
    let world = World::new(&[]);
    world.configure("");
    world
}

/// A filter is what every way of failing comes from. The second run is as in a sandbox.
#[test]
fn the_balanced_tier_puts_no_command_under_a_filter_or_ptrace() {
    let world = balanced();
    let show = "grep -e Seccomp -e TracerPid /proc/$$/status";
    let bare = world.sh(show).stdout;
    let run = world.session("A").run(&format!("{show}; echo x >f"));
    assert_eq!(run.ok().stdout, bare);
    world.session("A").onetree(&["doctor"]).says("scanned");
    world.session("A").onetree(&["log"]).says("`trace` is off");

    let (prctl, option) = (libc::SYS_prctl, libc::PR_SET_NO_NEW_PRIVS);
    let code = format!(
        "syscall {prctl}, {option}, 1, 0, 0, 0; exec qw(onetree run -c), '{show}; echo x >g'"
    );
    let run = world.session("A").command("perl").args(["-e", &code]).out();
    assert_eq!(run.ok().stdout, bare);
    assert_eq!(evidence(&world), ["f scanned", "g scanned"]);
}

#[test]
fn a_traced_command_is_said_to_be() {
    let world = world(&[]);
    world.session("A").run("echo x >f").ok();
    assert_eq!(evidence(&world), ["f traced"]);
    world.session("A").onetree(&["doctor"]).says("are traced");
    world.session("A").onetree(&["log"]).says("are traced");
}

/// As in a container with Docker's default rights.
#[test]
fn root_that_may_not_install_a_filter_keeps_setuid_programs_too() {
    let world = balanced();
    const SYS_ADMIN: u32 = 21;
    let (prctl, drop) = (libc::SYS_prctl, libc::PR_CAPBSET_DROP);
    let text = format!("{SHOW_PRIVILEGES}; echo x >f");
    let code = format!("syscall {prctl}, {drop}, {SYS_ADMIN}; exec qw(onetree run -c), '{text}'");
    let out = world.session("A").command("perl").args(["-e", &code]).out();
    assert_eq!(out.ok().stdout, world.sh(SHOW_PRIVILEGES).stdout);
}

#[test]
#[ignore = "needs strace; .ci/run runs it"]
fn the_balanced_tier_scans_where_ptrace_cannot_attach() {
    let world = balanced();
    let args = ["-f", "-o", "/dev/null", "onetree", "run", "-c", "echo x >f"];
    world.session("A").command("strace").args(args).out().ok();
    assert_eq!(evidence(&world), ["f scanned"]);
}

#[test]
fn a_command_that_only_reads_is_left_alone() {
    let filters = "grep Seccomp /proc/self/status";
    let world = world(&[]);
    assert_eq!(
        world.session("A").run(filters).stdout,
        world.sh(filters).stdout
    );
    assert_ne!(
        world.session("A").run(&format!("{filters}; : >f")).stdout,
        world.sh(filters).stdout
    );
}

#[test]
#[ignore = "needs a setuid su; .ci/run runs it"]
fn a_setuid_program_keeps_its_privileges_if_named_or_else_the_next_time() {
    assert_ne!(
        std::fs::metadata("/bin/su").unwrap().mode() & libc::S_ISUID,
        0
    );
    let world = world(&[]);
    let bare = world.sh(SHOW_PRIVILEGES).stdout;
    let run = |text: &str| {
        world
            .session("A")
            .run(&format!("{text} >/dev/null; {SHOW_PRIVILEGES}"))
            .ok()
    };
    std::os::unix::fs::symlink("/bin/su", world.top.join("alias")).unwrap();
    assert_eq!(run("../alias --version").silent().stdout, bare);

    world.script("../deploy", "#!/bin/sh\n/bin/su --version\n");
    let first = run("../deploy staging");
    if would_lose() && !rustix::process::geteuid().is_root() {
        assert_ne!(first.says("/bin/su").says("Run it again").stdout, bare);
        assert_ne!(run("perl -e 1").silent().stdout, bare);
    } else {
        assert_eq!(first.silent().stdout, bare);
    }
    assert_eq!(run("cd . && ../deploy live").silent().stdout, bare);
}
