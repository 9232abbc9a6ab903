//! Starts the command from a helper process, which then reports what becomes of it.
//!
//! A command on a terminal of its own needs such a parent: the kernel ignores Ctrl-Z for a process
//! group with no parent in its session, and hangs up on the foreground group when the session's
//! leader ends, which would kill what the command left in the background.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{self, Pid, WaitOptions};
use rustix::termios::tcsetpgrp;

use super::exit::Exit;
use super::fork::{fork, keep_only};
use super::signals::{self, Dispositions};
use crate::error::catch_panic;

#[derive(Clone, Copy)]
pub(super) enum Report {
    Started(i32),
    /// The command could not be started, with this `errno`.
    Failed(i32),
    /// A wait status.
    Changed(i32),
    /// The parent stays after the command, so it must not be waited for.
    Staying,
}

impl Report {
    fn send(self, mut pipe: &PipeWriter) {
        let words = match self {
            Self::Started(pid) => [0, pid],
            Self::Failed(errno) => [1, errno],
            Self::Changed(status) => [2, status],
            Self::Staying => [3, 0],
        };
        // Nobody is left to tell if this fails.
        let _ = pipe.write_all(words.map(i32::to_ne_bytes).as_flattened());
    }

    /// `None` when the helper is gone.
    pub fn receive(mut pipe: &PipeReader) -> Option<Self> {
        let mut words = [[0; 4]; 2];
        pipe.read_exact(words.as_flattened_mut()).ok()?;
        Some(match words.map(i32::from_ne_bytes) {
            [0, pid] => Self::Started(pid),
            [1, errno] => Self::Failed(errno),
            [2, status] => Self::Changed(status),
            _ => Self::Staying,
        })
    }

    fn failure(error: &io::Error) -> Self {
        Self::Failed(error.raw_os_error().unwrap_or(libc::EINVAL))
    }
}

/// A process that starts the command and stays its ancestor, as the tracer's supervisor does.
pub trait Launcher {
    /// Forks that process.
    fn start(&mut self, launch: Launch) -> io::Result<Pid>;

    /// Hangs up if the process is killed.
    fn lifeline(&self) -> Option<BorrowedFd<'_>>;

    /// Called then, with no other thread running. The command goes on.
    fn replace(&mut self);
}

/// A command that is ready to be started by a forked helper.
pub struct Launch {
    pub(super) command: Command,
    /// What becomes the command's controlling terminal.
    pub(super) terminal: Option<OwnedFd>,
    pub(super) reports: PipeWriter,
    pub(super) signals: Dispositions,
}

/// What starting a command has made this process the parent of.
pub enum Child {
    /// The command itself, which it must report on.
    Command(ChildCommand),
    /// The leader of the command's terminal, which does that and ends with the command.
    Leader(Pid),
}

/// A command whose parent is this process.
pub struct ChildCommand {
    pub pid: Pid,
    reports: PipeWriter,
}

impl ChildCommand {
    /// Passes on that the command has stopped or ended.
    pub fn report(&self, wait_status: i32) {
        Report::Changed(wait_status).send(&self.reports);
    }
}

impl AsFd for ChildCommand {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reports.as_fd()
    }
}

impl Launch {
    /// Starts the command; `prepare` runs in its process just before the program replaces it.
    pub fn start(self, prepare: impl FnOnce()) -> Option<Child> {
        if self.terminal.is_none() {
            return self.spawn(prepare).map(Child::Command);
        }
        let reports = self.reports.try_clone().ok()?;
        // SAFETY: this is a forked helper, which has one thread.
        let leader = unsafe { fork(|| self.lead_session(prepare)) };
        leader
            .inspect_err(|error| Report::failure(error).send(&reports))
            .ok()
            .map(Child::Leader)
    }

    fn spawn(self, prepare: impl FnOnce()) -> Option<ChildCommand> {
        let Self {
            mut command,
            terminal,
            reports,
            signals,
        } = self;
        let become_command = || {
            let own = process::getpid();
            if let Some(terminal) = &terminal {
                let _ = process::setpgid(None, None);
                let _ = tcsetpgrp(terminal, own);
            }
            signals.restore();
            Report::Started(own.as_raw_pid()).send(&reports);
            catch_panic(prepare);
            Report::failure(&command.exec()).send(&reports);
        };
        // SAFETY: this is a forked helper, which has one thread.
        match unsafe { fork(become_command) } {
            Ok(pid) => Some(ChildCommand { pid, reports }),
            Err(error) => {
                Report::failure(&error).send(&reports);
                None
            }
        }
    }

    /// The body of the helper that leads the session of the command's terminal.
    pub(super) fn lead_session(self, prepare: impl FnOnce()) {
        let Some(Ok(terminal)) = self.terminal.as_ref().map(OwnedFd::try_clone) else {
            return Report::Failed(libc::EMFILE).send(&self.reports);
        };
        if let Err(errno) = process::setsid().and_then(|_| process::ioctl_tiocsctty(&terminal)) {
            return Report::failure(&errno.into()).send(&self.reports);
        }
        let Some(child) = self.spawn(prepare) else {
            return;
        };
        // SAFETY: nothing below uses another descriptor.
        unsafe { keep_only(&[terminal.as_fd(), child.as_fd()]) };
        // Dying of a hang-up is how a session's leader passes it on.
        signals::unblock_default(libc::SIGHUP);
        let status = loop {
            let Ok(Some((_, status))) = process::waitpid(Some(child.pid), WaitOptions::UNTRACED)
            else {
                return;
            };
            match Exit::from_wait_status(status.as_raw()) {
                Some(_) => break status.as_raw(),
                None => child.report(status.as_raw()),
            }
        };
        let _ = tcsetpgrp(&terminal, process::getpid());
        drop(terminal);
        // macOS revokes the terminal when the leader ends, whoever still writes to it.
        let needed =
            || cfg!(target_os = "macos") && process::test_kill_process_group(child.pid).is_ok();
        if needed() {
            Report::Staying.send(&child.reports);
        }
        child.report(status);
        while needed() {
            std::thread::sleep(Duration::from_millis(250));
        }
    }
}
