//! `run` changes nothing about a command that is typed at an interactive shell on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use crate::common::{Observer, World, under_both_observers, wait_until};

const PROMPT: &str = "<prompt>";

/// Waits without ever missing a signal, and is no command that is known only to read.
const LOOP: &str = "perl -e '$| = 1; print qq(run), qq(ning\\n); select undef, undef, undef, 0.02 until -e q(../go); print qq(fin), qq(ished\\n)'";

struct Terminal {
    world: World,
    master: File,
    shell: Child,
    /// What has been shown and not yet expected.
    unread: String,
}

impl Terminal {
    fn open(observer: Observer) -> Self {
        let world = observer.world(&[]);
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master)
            .and_then(|()| pty::unlockpt(&master))
            .unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = rustix::fs::open(
            name,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .unwrap();
        let mut command = world.session("A").command("bash");
        command
            .args(["--norc", "--noediting", "-i"])
            .env("PS1", PROMPT)
            .env("TERM", "xterm");
        command
            .stdin(slave.try_clone().unwrap())
            .stdout(slave.try_clone().unwrap())
            .stderr(slave);
        let take_terminal = || {
            // A test run that was started in the background inherits these as ignored.
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
                // SAFETY: a plain system call, which installs no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: only plain system calls.
        let shell = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let mut terminal = Self {
            world,
            master: master.into(),
            shell,
            unread: String::new(),
        };
        terminal.resize(24, 80);
        terminal.expect(PROMPT);
        terminal
    }

    fn resize(&self, ws_row: u16, ws_col: u16) {
        termios::tcsetwinsize(
            &self.master,
            Winsize {
                ws_row,
                ws_col,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )
        .unwrap();
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Types a line, and skips its echo.
    fn enter(&mut self, line: &str) {
        self.press(&format!("{line}\r"));
        self.expect("\r\n");
    }

    /// Waits for `text` to be shown. Returns what came before it.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        wait_until(text, || {
            let mut bytes = Vec::new();
            let _ = self.master.read_to_end(&mut bytes);
            print!("{}", String::from_utf8_lossy(&bytes));
            self.unread += &String::from_utf8_lossy(&bytes);
            self.unread.contains(text)
        });
        let (before, after) = self.unread.split_once(text).unwrap();
        let before = before.to_owned();
        self.unread = after.to_owned();
        before
    }

    /// Returns exactly what `line` shows.
    #[track_caller]
    fn output_of(&mut self, line: &str) -> String {
        self.enter(line);
        self.expect(PROMPT)
    }

    fn modes(&self) -> LocalModes {
        termios::tcgetattr(&self.master).unwrap().local_modes
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

under_both_observers! {
    fn each_stream_is_a_terminal_exactly_when_it_would_be(observer) {
        let mut terminal = Terminal::open(observer);
        let report = r#"perl -e 'print STDERR map(-t $_ ? "t" : "-", STDIN, STDOUT, STDERR), "\n"; exit 3'"#;
        for (redirection, expected) in [("", "ttt"), ("</dev/null", "-tt"), ("| cat", "t-t")] {
            let shown = terminal.output_of(&format!("onetree run -- {report} {redirection}; echo ${{PIPESTATUS[0]}}"));
            assert_eq!(shown, format!("{expected}\r\n3\r\n"));
        }
        assert!(terminal.output_of("onetree run -- ./no-such-program; echo $?").ends_with("\r\n127\r\n"));
    }

    fn prompts_work(observer) {
        let mut terminal = Terminal::open(observer);
        let ask = r#"sh -c 'printf name:; read a; stty -echo </dev/tty; printf secret:; read b </dev/tty; stty echo; echo "$a $b" | tee ../f'"#;
        for tail in ["", "| cat"] {
            terminal.enter(&format!("onetree run -- {ask} {tail}"));
            terminal.expect("name:");
            terminal.press("anx\x7fn\r");
            terminal.expect("secret:");
            terminal.press("hidden\r");
            assert_eq!(terminal.expect(PROMPT), "ann hidden\r\n");
        }
    }

    fn the_window_size_is_passed_on(observer) {
        let mut terminal = Terminal::open(observer);
        terminal.enter(r#"onetree run -- sh -c 'trap "stty size; exit" WINCH; stty size; while :; do sleep 0.02; done'"#);
        terminal.expect("24 80");
        terminal.resize(50, 132);
        terminal.expect("50 132");
    }

    fn ctrl_c_ends_the_command_and_the_script_that_called_it(observer) {
        let mut terminal = Terminal::open(observer);
        for tail in ["", "</dev/null"] {
            terminal.world.save("../script", format!("onetree run -- {LOOP} {tail}\necho went on\n"));
            terminal.enter("bash ../script");
            terminal.expect("running");
            terminal.press("\x03");
            assert!(!terminal.expect(PROMPT).contains("went on"));
            assert_eq!(terminal.output_of("echo $?"), "130\r\n");
        }
    }

    fn ctrl_c_arrives_once(observer) {
        let mut terminal = Terminal::open(observer);
        let count = r#"perl -e '$| = 1; $SIG{INT} = sub { print ++$n, "!\n" }; print "up\n"; select undef, undef, undef, 0.02 until -e "../go"; unlink "../go"'"#;
        for tail in ["", "</dev/null"] {
            terminal.enter(&format!("onetree run -- {count} {tail}"));
            terminal.expect("up");
            terminal.press("\x03");
            terminal.expect("1!");
            terminal.world.save("../go", "");
            assert_eq!(terminal.expect(PROMPT), "\r\n");
        }
    }

    fn ctrl_z_stops_the_job_and_fg_or_bg_resumes_it(observer) {
        let mut terminal = Terminal::open(observer);
        let modes = terminal.modes();
        for (tail, resume) in [("", "fg"), ("</dev/null", "fg"), ("", "bg; wait %%")] {
            terminal.enter(&format!("onetree run -- {LOOP} {tail}"));
            terminal.expect("running");
            terminal.press("\x1a");
            assert!(terminal.expect(PROMPT).contains("Stopped"));
            assert_eq!(terminal.modes(), modes);
            terminal.world.save("../go", "");
            assert!(!terminal.output_of("echo still stopped").contains("finished"));
            assert!(terminal.output_of(resume).contains("finished"));
            assert!(terminal.output_of("echo $?; rm ../go").starts_with("0\r\n"));
        }
    }

    fn a_background_child_outlives_run(observer) {
        let mut terminal = Terminal::open(observer);
        terminal.world.save("../script", format!("{LOOP} &\n"));
        terminal.output_of("onetree run -- sh ../script");
        terminal.world.save("../go", "");
        terminal.expect("finished\r\n");
    }

    fn the_terminal_is_left_as_the_command_left_it(observer) {
        let mut terminal = Terminal::open(observer);
        let modes = terminal.modes();
        terminal.output_of("onetree run -- perl -e 1");
        assert_eq!(terminal.modes(), modes);
        terminal.output_of("onetree run -- stty -echo");
        assert_eq!(terminal.modes(), modes - LocalModes::ECHO);
    }

    fn a_program_that_reads_keys_from_its_screen_gets_them(observer) {
        let mut terminal = Terminal::open(observer);
        // As `less` and `more` do.
        let pager = r#"sh -c 'stty -icanon -echo <&2; echo page; dd bs=1 count=1 <&2 2>/dev/null; stty icanon echo <&2'"#;
        for head in ["", "echo text |"] {
            terminal.enter(&format!("{head} onetree run -- {pager}"));
            terminal.expect("page\r\n");
            terminal.press("q");
            assert_eq!(terminal.expect(PROMPT), "q");
        }
    }
}

#[test]
fn keys_typed_ahead_reach_the_shell() {
    let refused = std::fs::read("/proc/sys/dev/tty/legacy_tiocsti")
        .is_ok_and(|value| value.starts_with(b"0"));
    let mut terminal = Terminal::open(Observer::Scan);
    terminal.enter(&format!("onetree run -- {LOOP}"));
    terminal.expect("running");
    terminal.enter("echo $((6 * 7))");
    terminal.world.save("../go", "");
    terminal.expect(PROMPT);
    if !refused {
        terminal.expect("42\r\n");
    }
}

#[test]
fn output_on_a_terminal_raises_the_notice() {
    let mut terminal = Terminal::open(Observer::Scan);
    terminal.world.session("B").write("art.ts", "x\n");
    let shown = terminal.output_of("onetree run -- echo art.ts:1: error");
    assert!(
        shown.starts_with("art.ts:1: error\r\n") && shown.contains("[one tree]"),
        "{shown}"
    );
}

#[test]
#[ignore = "needs less; .ci/run runs it"]
fn less_pages() {
    let mut terminal = Terminal::open(Observer::Trace);
    terminal.world.sh("seq 1000 1500 >../long").ok();
    for line in [
        "onetree run -- less ../long",
        "cat ../long | onetree run -- less",
    ] {
        terminal.enter(line);
        terminal.expect("1022");
        terminal.press("G");
        terminal.expect("1500");
        terminal.press("q");
        terminal.expect(PROMPT);
        assert!(terminal.modes().contains(LocalModes::ICANON));
    }
}
