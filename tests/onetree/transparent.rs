//! `run` changes nothing about a command whose streams are pipes and files.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::common::{ONETREE, Observer, World, under_both_observers, wait_until};

/// Runs `script` with `$RUN` empty, then with the prefix in it. Nothing may differ.
#[track_caller]
fn same_as_bare(observer: Observer, script: &str) -> String {
    let [bare, wrapped] = ["", "onetree run -- env"].map(|prefix| {
        let world = observer.world(&[]);
        let mut command = world.session("A").command("bash");
        command
            .env("RUN", prefix)
            .args(["-c", script])
            .output()
            .unwrap()
    });
    assert_eq!(wrapped, bare);
    String::from_utf8_lossy(&bare.stdout).into_owned()
}

/// Starts `script` in a process group of its own, and reads its first line.
fn start(world: &World, script: &str) -> (Child, BufReader<ChildStdout>, String) {
    let mut command = world.session("A").command(ONETREE);
    command.args(["run", "--", "perl", "-e", &format!("$| = 1; {script}")]);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0);
    let mut child = command.spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let first = line(&mut stdout);
    (child, stdout, first)
}

fn line(from: &mut impl BufRead) -> String {
    let mut line = String::new();
    from.read_line(&mut line).unwrap();
    line.trim_end().to_owned()
}

under_both_observers! {
    fn every_byte_arrives_on_its_own_stream(observer) {
        let bytes = r#"$RUN perl -e 'print map(chr, 0..255) x 1, "x" x 300000; print STDERR "\xff\r\n\0"'"#;
        assert!(same_as_bare(observer, bytes).len() > 300_000);
    }

    fn merged_streams_keep_their_order(observer) {
        let script = r#"both='$| = 1; for (1..2000) { print "out $_\n"; print STDERR "err $_\n" }'
            $RUN perl -e "$both" 2>&1; $RUN perl -e "$both" >../log 2>&1; cat ../log"#;
        assert!(same_as_bare(observer, script).starts_with("out 1\nerr 1\nout 2\n"));
    }

    fn the_command_reads_only_as_much_input_as_it_wants(observer) {
        let script = r#"printf 'a\nb\n' | { $RUN sh -c 'read x; echo "got $x" >../f'; cat ../f -; }"#;
        assert_eq!(same_as_bare(observer, script), "got a\nb\n");
    }

    fn descriptors_and_ignored_signals_are_inherited(observer) {
        let script = r#"trap '' HUP; $RUN perl -e 'open F, ">&=7"; print F "$SIG{HUP} $SIG{INT}.\n"; exec "ls /dev/fd"' 7>&1"#;
        assert!(same_as_bare(observer, script).contains("IGNORE"));
    }

    fn the_status_is_the_commands(observer) {
        let world = observer.world(&[("plain", "")]);
        world.script("bare-script", "exit 9\n");
        let run = |argv: &[&str]| world.session("A").onetree(&[&["run", "--"], argv].concat());
        run(&["perl", "-e", "exit 255"]).code(255).silent();
        run(&["./bare-script"]).code(9).silent();
        run(&["./no-such-program"]).code(127).says("no-such-program");
        run(&["./plain"]).code(126).says("./plain");
        for signal in [Signal::TERM, Signal::KILL, Signal::INT, Signal::SEGV, Signal::PIPE].map(Signal::as_raw) {
            let out = run(&["perl", "-e", &format!("$SIG{{INT}} = 'DEFAULT'; kill {signal}, $$; sleep 60")]);
            assert_eq!(out.silent().status.signal(), Some(signal));
        }
    }

    fn output_streams_and_signals_are_forwarded(observer) {
        let world = observer.world(&[]);
        let script = r#"$SIG{$_} = sub { print "$_[0]\n" } for qw(USR1 HUP INT); print "ready\n";
            select undef, undef, undef, 0.05 while 1"#;
        let (mut child, mut stdout, first) = start(&world, script);
        assert_eq!(first, "ready");
        for (signal, name) in [(Signal::USR1, "USR1"), (Signal::USR1, "USR1")] {
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert_eq!(line(&mut stdout), name);
        }
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    }

    fn a_stalled_reader_does_not_hold_back_a_signal(observer) {
        let world = observer.world(&[]);
        let (mut child, stdout, _) = start(&world, r#"print "y\n" x 4096 while 1"#);
        wait_until("the pipe is full", || rustix::io::ioctl_fionread(stdout.get_ref()).unwrap() >= 8192);
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    }

    fn killing_the_group_ends_the_command(observer) {
        let world = observer.world(&[]);
        let (mut child, _stdout, pid) = start(&world, r#"print "$$\n"; sleep 600"#);
        kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        child.wait().unwrap();
        wait_until("it has ended", || onetree::internal::info(pid.parse().unwrap()).is_none());
    }

    fn a_closed_pipe_reaches_the_command(observer) {
        let script = r#"$RUN perl -e 'print "y\n" while 1' | head -n 1; echo "${PIPESTATUS[0]}"
            $RUN perl -e '$SIG{PIPE} = "IGNORE"; 1 while syswrite STDOUT, "y\n"; exit 3' | head -n 1; echo "${PIPESTATUS[0]}""#;
        assert_eq!(same_as_bare(observer, script), "y\n141\ny\n3\n");
    }

    fn a_background_child_neither_holds_run_nor_is_harmed(observer) {
        let world = observer.world(&[]);
        let script = r#"print "early\n"; exit 4 if fork; <STDIN>; print "late\n" x 50000"#;
        let (mut child, mut stdout, first) = start(&world, script);
        let mut stdin = child.stdin.take().unwrap();
        assert_eq!((first.as_str(), child.wait().unwrap().code()), ("early", Some(4)));
        stdin.write_all(b"go\n").unwrap();
        let mut rest = String::new();
        stdout.read_to_string(&mut rest).unwrap();
        assert!(rest == "late\n".repeat(50_000), "{} bytes", rest.len());
    }

    fn a_background_child_that_never_pauses_does_not_hold_run(observer) {
        let world = observer.world(&[]);
        let (mut child, mut stdout, _) = start(&world, r#"print "a\n"; exit if fork; print "y\n" x 4096 while 1"#);
        wait_until("run has returned", || {
            stdout.read_exact(&mut [0; 65536]).unwrap();
            child.try_wait().unwrap().is_some()
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    use crate::common::Run;

    let world = World::new(&[]);
    let mut shell = world.session("A").command("sh");
    shell
        .args(["-c", "onetree run -- echo x >/dev/full"])
        .out()
        .code(1)
        .says("No space left");
}
