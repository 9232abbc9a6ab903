//! The process that the caller sees in the command's place: it passes output and keys along,
//! forwards signals, stops when the command stops and returns when the command ends.

use std::cell::Cell;
use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, WaitOptions, getpid, waitpid};

use super::exit::{Exit, Failure};
use super::fork::{fork, reap};
use super::launch::{Launch, Launcher, Report};
use super::output::{LEFT_AT_EXIT, Relay, Streams};
use super::poll::wait_for;
use super::sender::{Sender, comes_from_terminals};
use super::signals::{self, Reach, Signals};
use super::stream::{Stream, Tap};
use super::terminal::Terminal;
use crate::error::{catch_panic, test_panic};

const FOREGROUND_CHECK: Duration = Duration::from_millis(100);

thread_local!(static LAST_EXIT: Cell<Option<Exit>> = const { Cell::new(None) });

/// How the last command ended, for a caller that lost that to a panic. `None` if none has started.
pub fn last_exit() -> Option<Exit> {
    LAST_EXIT.get()
}

pub(super) struct Proxy<'a> {
    program: std::ffi::OsString,
    command: Pid,
    /// `None` when this process is the command's parent.
    helper: Option<Helper>,
    launcher: Option<&'a mut dyn Launcher>,
    signals: Signals,
    relays: Vec<Relay>,
    terminal: Option<Terminal>,
    stop_wanted: bool,
    stopped: bool,
    /// The last signal that came for the command.
    signalled: Option<i32>,
}

struct Helper {
    pid: Pid,
    reports: PipeReader,
    /// Whether it is this module's to wait for, and ends with the command.
    reap: bool,
}

impl<'a> Proxy<'a> {
    pub fn start(
        mut command: Command,
        streams: Streams,
        mut launcher: Option<&'a mut (dyn Launcher + 'a)>,
    ) -> Result<Self, Failure> {
        let Streams {
            relays,
            mut terminal,
            controlling,
        } = streams;
        crate::file_owner::keep_identity(&mut command);
        let program = command.get_program().to_owned();
        let not_started = |cause| Failure::Spawn {
            program: program.clone(),
            cause,
        };
        let signals = Signals::catch().map_err(Failure::Setup)?;
        if let Some(terminal) = &mut terminal {
            terminal.follow();
        }
        let (command, helper) = if launcher.is_none() && controlling.is_none() {
            (spawn(command).map_err(not_started)?, None)
        } else {
            let (reports, writer) = io::pipe().map_err(Failure::Setup)?;
            let launch = Launch {
                command,
                terminal: controlling,
                reports: writer,
                signals: signals.before.clone(),
            };
            let reap = launcher.is_none();
            let pid = match &mut launcher {
                Some(launcher) => launcher.start(launch),
                // SAFETY: a tap starts its thread only once there is output.
                None => unsafe { fork(|| launch.lead_session(|| {})) },
            };
            let pid = pid.map_err(Failure::Setup)?;
            let started = match Report::receive(&reports) {
                Some(Report::Started(pid)) => Pid::from_raw(pid).ok_or(libc::ECHILD),
                Some(Report::Failed(errno)) => Err(errno),
                _ => Err(libc::ECHILD),
            };
            let command =
                started.map_err(|errno| Failure::Setup(io::Error::from_raw_os_error(errno)))?;
            (command, Some(Helper { pid, reports, reap }))
        };
        Ok(Self {
            program,
            command,
            helper,
            launcher,
            signals,
            relays,
            terminal,
            stop_wanted: false,
            stopped: false,
            signalled: None,
        })
    }

    pub fn wait(self, tap: Tap) -> Result<Exit, Failure> {
        // Whatever happens from here on, the command must not be started again.
        LAST_EXIT.set(Some(Exit::Code(1)));
        let mut sound = true;
        let ended = self.serve(&mut |stream, bytes| {
            if sound || bytes.is_empty() {
                sound &= catch_panic(|| (test_panic("during"), tap(stream, bytes))).is_some();
            }
        });
        LAST_EXIT.set(Some(
            ended.as_ref().map_or_else(Failure::exit, |exit| *exit),
        ));
        ended
    }

    fn serve(mut self, tap: Tap) -> Result<Exit, Failure> {
        let ended = loop {
            match self.step(tap) {
                Some(ended) => break ended,
                None if self.stopped && (self.stop_wanted || self.has_own_session()) => {
                    self.stop(tap)
                }
                None => {}
            }
        };
        // A command that was killed on request must not be outlived by a wait for its reader.
        let killed = matches!(ended, Ok(Exit::Signal(signal)) if self.signalled == Some(signal));
        self.drain(killed, tap);
        if let Some(terminal) = &mut self.terminal {
            terminal.close();
        }
        if let Some(Helper {
            pid, reap: true, ..
        }) = self.helper
        {
            reap(pid);
        }
        let lost = self.relays.iter().find_map(|relay| relay.failure);
        tap(Stream::Stdout, &[]);
        self.relays.into_iter().for_each(Relay::detach);
        match (ended?, lost) {
            // Writing the file itself, the command would have died of this.
            (Exit::Code(0) | Exit::Signal(libc::SIGPIPE), Some(rustix::io::Errno::FBIG))
                if !signals::is_ignored(libc::SIGXFSZ) =>
            {
                Ok(Exit::Signal(libc::SIGXFSZ))
            }
            (Exit::Code(0), Some(errno)) => Err(Failure::Output(errno.into())),
            (exit, _) => Ok(exit),
        }
    }

    /// Whether the command is in a session of its own, which signals to our group do not reach.
    fn has_own_session(&self) -> bool {
        self.terminal.as_ref().is_some_and(Terminal::is_controlling)
    }

    /// Waits for something to do, and does it. Returns the outcome once there is one.
    fn step(&mut self, tap: Tap) -> Option<Result<Exit, Failure>> {
        let lifeline = self.launcher.as_ref().and_then(|it| it.lifeline());
        let relay = |at: usize| self.relays.get(at).map_or([None, None], Relay::interests);
        let ([from_first, to_first], [from_second, to_second]) = (relay(0), relay(1));
        let interests = [
            lifeline.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::empty())),
            Some(PollFd::new(&self.signals, PollFlags::IN)),
            (self.helper.as_ref()).map(|helper| PollFd::new(&helper.reports, PollFlags::IN)),
            self.terminal.as_ref().and_then(Terminal::interest),
            from_first,
            to_first,
            from_second,
            to_second,
        ];
        let timeout = self.terminal.as_ref().filter(|it| it.awaits_foreground());
        let [killed, signals, report, keys, streams @ ..] =
            wait_for(interests, timeout.and(Some(FOREGROUND_CHECK)));
        let [killed, signals, report, keys] =
            [killed, signals, report, keys].map(|it| !it.is_empty());

        if killed && let Some(launcher) = &mut self.launcher {
            tap(Stream::Stdout, &[]);
            catch_panic(|| launcher.replace());
        }
        if let Some(terminal) = &mut self.terminal {
            if keys && let Some(signal) = terminal.serve(self.command) {
                signals::send(getpid(), Reach::Group, signal);
            }
            terminal.follow();
        }
        for (relay, ready) in self.relays.iter_mut().zip(streams.as_chunks().0) {
            relay.serve(*ready, tap);
        }
        if signals {
            while let Some((signal, sender)) = self.signals.next() {
                self.forward(signal, sender);
            }
        }
        match &self.helper {
            Some(_) if report => self.read_report(),
            None if signals => self.check_child(),
            _ => None,
        }
    }

    fn forward(&mut self, signal: i32, sender: Sender) {
        let own = [getpid(), self.command].map(|pid| Sender::Process(pid.as_raw_pid()));
        match signal {
            libc::SIGCHLD => return,
            libc::SIGCONT => (self.stopped, self.stop_wanted) = (false, false),
            libc::SIGTSTP => self.stop_wanted = true,
            libc::SIGWINCH => {
                // A command in our group may have asked for the size before it was copied.
                if self.terminal.as_ref().is_some_and(Terminal::copy_size)
                    && !self.has_own_session()
                {
                    signals::send(getpid(), Reach::Group, signal);
                }
            }
            _ => self.signalled = Some(signal),
        }
        let job_control = matches!(signal, libc::SIGTSTP | libc::SIGCONT);
        match sender {
            _ if own.contains(&sender) => {}
            _ if self.has_own_session()
                && (job_control || signal == libc::SIGHUP || sender == Sender::Terminal) =>
            {
                signals::send(self.command, Reach::Group, signal);
            }
            Sender::Terminal if comes_from_terminals(signal) => {}
            _ => signals::send(self.command, Reach::Process, signal),
        }
    }

    fn read_report(&mut self) -> Option<Result<Exit, Failure>> {
        let has_own_session = self.has_own_session();
        let helper = self.helper.as_mut()?;
        match Report::receive(&helper.reports) {
            Some(Report::Changed(status)) => return self.changed(status),
            Some(Report::Failed(errno)) => {
                let cause = io::Error::from_raw_os_error(errno);
                return Some(Err(Failure::Spawn {
                    program: self.program.clone(),
                    cause,
                }));
            }
            Some(Report::Staying) => helper.reap = false,
            Some(Report::Started(_)) => {}
            None if has_own_session => return Some(Ok(Exit::Signal(libc::SIGHUP))),
            // The helper was killed. Whoever supplied it has made us the command's next parent.
            None => {
                reap(helper.pid);
                self.helper = None;
                return self.check_child();
            }
        }
        None
    }

    fn check_child(&mut self) -> Option<Result<Exit, Failure>> {
        match waitpid(
            Some(self.command),
            WaitOptions::NOHANG | WaitOptions::UNTRACED,
        ) {
            Ok(changed) => self.changed(changed?.1.as_raw()),
            Err(_) => Some(Ok(Exit::Signal(libc::SIGKILL))),
        }
    }

    fn changed(&mut self, wait_status: i32) -> Option<Result<Exit, Failure>> {
        self.stopped = true;
        Exit::from_wait_status(wait_status).map(Ok)
    }

    /// Stops along with the command, so that the shell gets its terminal back.
    fn stop(&mut self, tap: Tap) {
        self.drain(false, tap);
        if let Some(terminal) = &mut self.terminal {
            terminal.release();
        }
        let reach = if self.has_own_session() {
            Reach::Group
        } else {
            Reach::Process
        };
        signals::raise_default(libc::SIGTSTP, reach);
        (self.stopped, self.stop_wanted) = (false, false);
        if let Some(terminal) = &mut self.terminal {
            terminal.follow();
        }
        signals::send(self.command, reach, libc::SIGCONT);
    }

    /// Passes on the output so far, unless the reader is slow and we are asked to end.
    fn drain(&mut self, mut hurried: bool, tap: Tap) {
        for relay in &mut self.relays {
            let mut budget = LEFT_AT_EXIT;
            while !relay.drain(&mut budget, tap) && !hurried {
                let [_, destination] = relay.interests();
                wait_for(
                    [Some(PollFd::new(&self.signals, PollFlags::IN)), destination],
                    None,
                );
                while let Some((signal, _)) = self.signals.next() {
                    hurried |= matches!(
                        signal,
                        libc::SIGINT | libc::SIGTERM | libc::SIGHUP | libc::SIGQUIT
                    );
                }
            }
        }
    }
}

fn spawn(mut command: Command) -> io::Result<Pid> {
    let mut child = command.spawn();
    if child
        .as_ref()
        .is_err_and(|error| error.raw_os_error() == Some(libc::ENOEXEC))
    {
        // SAFETY: the closure does nothing. Having one makes std use `execvp`, which gives a
        // script without a `#!` line to the shell, as `env` does.
        child = unsafe { command.pre_exec(|| Ok(())) }.spawn();
    }
    child.map(|child| Pid::from_child(&child))
}
