//! A traced command sees signals and debuggers as the bare command does.

use super::{Running, evidence, perl, script, world};
use crate::common::Run;

/// Runs a program that makes many held calls under a storm of signals, and prints how many failed.
#[track_caller]
fn never_fails(text: &str) {
    let world = world(&[]);
    let text = format!("echo x >proof; cd ../tmp; {text}");
    assert_eq!(
        world
            .session("A")
            .run(&script(&world, &text))
            .ok()
            .silent()
            .stdout,
        "0\n"
    );
    assert_eq!(evidence(&world), ["proof traced"]);
}

/// Perl for a child that sends `signal` to its parent until it is killed.
fn storm(signal: &str) -> String {
    format!(
        "$p = $$; $k = fork or do {{ select undef, undef, undef, 0.0002 while kill {signal}, $p; exit }};"
    )
}

const CALLS: &str =
    r#"for (1..600) { open(F, ">a") && close(F) && rename("a", "b") && unlink("b") or $bad++ }"#;
const REPORT: &str = r#"kill KILL, $k; print $bad + 0, "\n"; $got or die "no signal came""#;

#[test]
fn perl_under_any_signal() {
    for signal in ["CHLD", "ALRM", "USR1", "TERM"] {
        never_fails(&perl(&format!(
            "$SIG{{{signal}}} = sub {{ $got++ }}; {} {CALLS} {REPORT}",
            storm(signal)
        )));
    }
}

#[test]
fn a_fork_that_inherits_the_handler() {
    let code = format!(
        "$SIG{{USR1}} = sub {{ $got++ }}; if (fork) {{ wait; exit $? >> 8 }} {} {CALLS} {REPORT}",
        storm("USR1")
    );
    never_fails(&perl(&code));
}

#[test]
#[ignore = "needs Python; .ci/run runs it"]
fn python_with_a_child_handler_and_threads() {
    never_fails(
        r#"python3 -c '
import os, signal, threading
bad = 0
def renames(name):
    global bad
    open(name, "w").close()
    for _ in range(7500):
        try:
            os.rename(name, name)
        except InterruptedError:
            bad += 1
early = threading.Thread(target=renames, args=["early"])
early.start()
signal.signal(signal.SIGCHLD, lambda *_: None)
late = threading.Thread(target=renames, args=["late"])
late.start()
if not (storm := os.fork()):
    threads = [int(name) for name in os.listdir(f"/proc/{os.getppid()}/task")]
    while True:
        for thread in threads:
            try:
                os.kill(thread, signal.SIGCHLD)
            except ProcessLookupError:
                pass
        threading.Event().wait(0.0002)
renames("main")
early.join(), late.join()
os.kill(storm, signal.SIGKILL)
# Python complains of a signal that arrives while it takes its handlers down.
os.waitpid(storm, 0)
print(bad)' 2>&1 | grep -v -i -e deprecat -e fork"#,
    );
}

#[test]
#[ignore = "needs busybox; .ci/run runs it"]
fn busybox_sh_with_background_jobs() {
    never_fails(
        "busybox sh -c 'bad=0; for i in $(seq 1500); do true & \
         for j in 0 1 2 3 4 5 6 7 8 9; do echo x >>a || bad=$((bad + 1)); done; done; wait; echo $bad'",
    );
}

#[test]
fn an_alarm_still_ends_the_wait_for_a_fifo() {
    let code = r#"use Fcntl; $SIG{ALRM} = sub { alarm 1 }; alarm 1; sysopen F, "fifo", O_WRONLY; print $!{EINTR} ? 0 : $!, "\n""#;
    never_fails(&format!("mkfifo fifo; {}", perl(code)));
}

#[test]
fn an_alarm_still_ends_the_wait_for_a_lock() {
    use libc::{F_OFD_SETLKW, F_WRLCK};
    never_fails(&perl(&format!(
        r#"$SIG{{ALRM}} = sub {{ alarm 1 }}; alarm 1; open A, ">lock"; open B, ">lock";
        $lock = pack "sx30", {F_WRLCK}; fcntl A, {F_OFD_SETLKW}, $lock; fcntl B, {F_OFD_SETLKW}, $lock; print $!{{EINTR}} ? 0 : $!, "\n""#
    )));
}

#[test]
fn an_ignored_signal_does_not_end_a_wait() {
    use libc::{SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_wait};
    let code = format!(
        r#"$SIG{{USR1}} = sub {{}}; pipe R, W; $p = $$;
        fork or do {{ kill(WINCH, $p), select undef, undef, undef, 0.002 for 1..50; syswrite W, "x"; exit }};
        $e = syscall {SYS_epoll_create1}, 0; $event = pack "LQ", 1, 0; syscall {SYS_epoll_ctl}, $e, 1, fileno R, $event;
        print syscall({SYS_epoll_wait}, $e, $event, 1, -1) == 1 ? 0 : $!, "\n"; wait"#
    );
    never_fails(&perl(&code));
}

#[test]
fn an_ignored_signal_does_not_cut_a_write_short() {
    let code = r#"$SIG{USR1} = sub {}; $SIG{USR2} = IGNORE; pipe R, W; $p = $$; $all = join ",", 1..200000;
        fork or do { close W; $got .= $_, kill((WINCH, USR2, CHLD)[$n++ % 3], $p) while sysread R, $_, 9999; exit($got ne $all) };
        $short = length($all) - syswrite W, $all; close W; wait; print $short + $?, "\n""#;
    never_fails(&perl(code));
}

#[test]
fn a_handled_signal_and_a_closed_pipe_still_cut_a_write_short() {
    for cut in ["kill USR1, $p; sleep 100", "exit"] {
        never_fails(&perl(&format!(
            r#"$SIG{{USR1}} = sub {{}}; $SIG{{PIPE}} = IGNORE; pipe R, W; $p = $$;
            $k = fork or do {{ sysread R, $_, 1; kill WINCH, $p; {cut} }}; close R;
            $n = syswrite W, "x" x 1e6; kill KILL, $k; print $n > 0 && $n < 1e6 ? 0 : $n, "\n""#
        )));
    }
}

#[test]
fn a_later_command_can_debug_what_an_earlier_one_started() {
    let world = world(&[]);
    let a = world.session("A");
    // Yama would let only its ancestors attach.
    let (prctl, ptracer) = (libc::SYS_prctl, libc::PR_SET_PTRACER);
    let server = format!(
        r#"syscall {prctl}, {ptracer}, -1; $SIG{{USR1}} = sub {{}}; $| = 1; print "$$\n"; <STDIN>"#
    );
    let mut server = Running::start(&a, &perl(&server));
    let (ptrace, seize, pid) = (libc::SYS_ptrace, libc::PTRACE_SEIZE, server.line());
    let debugger = format!(r#"syscall({ptrace}, {seize}, {pid}, 0, 0) == 0 or die "$!""#);
    a.run(&perl(&debugger)).ok();
    server.finish().ok();
}

#[test]
fn a_parent_sees_its_child_stop_and_go_on() {
    let code = r#"use POSIX; $SIG{USR1} = sub {}; $k = fork or do { kill STOP, $$; exit 7 };
        waitpid $k, WUNTRACED; WIFSTOPPED(${^CHILD_ERROR_NATIVE}) or die "not stopped";
        kill CONT, $k; waitpid $k, 0; print $? - (7 << 8), "\n""#;
    never_fails(&perl(code));
}

#[test]
#[ignore = "needs gdb and strace; .ci/run runs it"]
fn debuggers_work() {
    let world = world(&[]);
    let run = |text: &str| world.session("A").run(&script(&world, text)).ok();
    run("gdb -q -batch -nx -ex 'catch syscall write' -ex run -ex delete -ex continue --args sh -c 'echo x >by-gdb'")
        .says("call to syscall write")
        .says("exited normally");
    run("strace -f -e trace=openat sh -c 'echo x >by-strace; cat by-strace'")
        .says("\"by-strace\", O_WRONLY");
    assert_eq!(evidence(&world), ["by-gdb traced", "by-strace traced"]);
    // Here the shell, which has handlers, gives its place to the debugger of its own child.
    let waiter = perl(
        r#"$SIG{USR1} = sub {}; open F, ">../up"; close F; select undef, undef, undef, 0.01 until `cat /proc/$$/status` =~ /TracerPid:\s*$ARGV[0]\b/"#,
    );
    run(&format!(
        "{waiter} $$ & until test -e ../up; do sleep 0.01; done; exec strace -e trace=none -p $!"
    ))
    .says("attached");
}

#[test]
#[ignore = "needs gcc with LeakSanitizer; .ci/run runs it"]
fn leak_sanitizer_works_in_a_program_with_a_handler() {
    let world = world(&[]);
    world.save(
        "../leak.c",
        "#include <signal.h>\n#include <stdlib.h>\nstatic void on(int signal) {}\nvoid *volatile kept;\n\
         int main(void) { sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on}, 0); for (int i = 0; i < 9; i++) kept = malloc(7); }\n",
    );
    world.sh("gcc -fsanitize=leak -o ../leak ../leak.c").ok();
    world
        .session("A")
        .run("../leak")
        .code(23)
        .says("detected memory leaks");
}

#[test]
#[ignore = "needs user namespaces; .ci/run runs it"]
fn in_a_pid_namespace_with_the_outer_proc() {
    let world = world(&[]);
    let code = format!(
        "open F, '>proof'; print F 1; chdir '../tmp'; $SIG{{USR1}} = sub {{ $got++ }}; {} {CALLS} {REPORT}",
        storm("USR1")
    );
    let args = [
        "--map-current-user",
        "--pid",
        "--fork",
        "onetree",
        "run",
        "-c",
        &perl(&code),
    ];
    assert_eq!(
        world
            .session("A")
            .command("unshare")
            .args(args)
            .out()
            .ok()
            .silent()
            .stdout,
        "0\n"
    );
    assert_eq!(evidence(&world), ["proof traced"]);
}
