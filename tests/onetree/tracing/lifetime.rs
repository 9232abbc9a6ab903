//! The command's writes work whatever becomes of our processes, and those leave when it does.

use std::os::unix::process::ExitStatusExt;

use super::{PAUSE, Running, evidence, helpers, kill, perl, script, world};
use crate::common::{Run, World, wait_until};

/// The command's parent is the supervisor.
const SUPERVISOR: &str = "echo $PPID";

fn nothing_lingers(world: &World) {
    wait_until("our processes have ended", || helpers(world).is_empty());
}

#[test]
fn a_child_that_outlives_the_command_is_unsure() {
    let world = world(&[]);
    let text = "exec 3<&0; (read _ <&3; echo x >late) >/dev/null 2>&1 &";
    let mut running = Running::start(&world.session("A"), &script(&world, text));
    // The pipes close with the command, although the supervisor stays.
    assert_eq!(running.line(), "");
    assert!(running.child.wait().unwrap().success());
    assert!(!helpers(&world).is_empty());
    running.resume();
    nothing_lingers(&world);
    assert_eq!(world.owners(), ["late: (unsure)"]);
}

#[test]
fn what_a_child_writes_after_its_session_has_ended_is_unsure() {
    let world = world(&[]);
    let text = "exec 3<&0; (read _ <&3; echo x >late) >/dev/null 2>&1 &";
    let mut running = Running::start(&world.session("A"), &script(&world, text));
    running.child.wait().unwrap();
    world.session("A").end();
    running.resume();
    nothing_lingers(&world);
    assert_eq!(evidence(&world), ["late unsure"]);
}

#[test]
fn no_process_is_left_for_another_to_reap() {
    let world = world(&[]);
    let (prctl, subreaper) = (libc::SYS_prctl, libc::PR_SET_CHILD_SUBREAPER);
    let code = format!(
        r#"syscall {prctl}, {subreaper}, 1; system "onetree", "run", "-c", "(echo x >f) & wait"; print wait"#
    );
    assert_eq!(
        world
            .session("A")
            .command("sh")
            .args(["-c", &perl(&code)])
            .out()
            .ok()
            .stdout,
        "-1"
    );
    assert_eq!(evidence(&world), ["f traced"]);
}

#[test]
fn killing_the_wrapper_leaves_writes_working_and_recorded() {
    let world = world(&[]);
    let mut running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("echo x >early; {PAUSE}; echo x >late")),
    );
    kill(running.child.id());
    running.child.wait().unwrap();
    running.resume();
    nothing_lingers(&world);
    assert_eq!(world.owners(), ["early: A", "late: (unsure)"]);
}

#[test]
fn killing_the_group_keeps_what_was_written() {
    let world = world(&[]);
    let running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("exec 3>open; echo x >&3; {PAUSE}")),
    );
    let group = rustix::process::Pid::from_child(&running.child);
    rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
    assert_eq!(running.finish().status.signal(), Some(libc::SIGKILL));
    nothing_lingers(&world);
    assert_eq!(world.owners(), ["open: A"]);
}

#[test]
fn killing_the_supervisor_hands_the_command_to_the_scan() {
    let world = world(&[]);
    let text =
        format!("exec 3>early; echo x >&3; {SUPERVISOR}; read _; echo y >&3; echo x >late; exit 7");
    let mut running = Running::start(&world.session("A"), &text);
    kill(running.line().parse().unwrap());
    running.finish().code(7);
    nothing_lingers(&world);
    assert_eq!(world.owners(), ["early: A", "late: A"]);
    assert_eq!(evidence(&world), ["early scanned", "late scanned"]);
}

#[test]
fn a_storm_of_writes_survives_the_supervisor() {
    let world = world(&[]);
    let storm = perl(
        r#"$| = 1; for (1..3000) { open F, ">../tmp/a" or die $!; print getppid, "\n" if $_ == 50 }"#,
    );
    for _ in 0..5 {
        let mut running = Running::start(&world.session("A"), &format!("exec {storm}"));
        kill(running.line().parse().unwrap());
        running.finish().ok();
    }
    nothing_lingers(&world);
}

#[test]
fn a_late_child_survives_the_supervisor() {
    let world = world(&[]);
    let text = format!("{SUPERVISOR}; exec 3<&0; (read _ <&3; echo x >late) &");
    let mut running = Running::start(&world.session("A"), &text);
    let supervisor = running.line().parse().unwrap();
    running.child.wait().unwrap();
    kill(supervisor);
    running.resume();
    nothing_lingers(&world);
    assert_eq!(world.read("late"), "x\n");
}
