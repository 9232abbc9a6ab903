//! Runs a command as if nothing stood in between, while its output is read on the way.
//!
//! Output goes through one pipe for each distinct destination, so `2>&1` keeps its order, or
//! through a pseudo-terminal where the destination is a terminal. Two things show: output that is
//! redirected to a file cannot be seeked, and a signal that a program sends to the whole process
//! group may reach the command twice.
//!
//! Signal handlers are process-wide and helpers are forked, so a process runs one command at a
//! time, with no other thread at work.

mod defer;
mod exit;
pub mod fork;
mod front;
mod info;
mod launch;
mod output;
mod signals;
mod terminal;

use std::io;
use std::os::fd::BorrowedFd;
use std::process::Command;

use rustix::process::Pid;

pub use defer::Deferred;
pub use exit::{Exit, Failure};
pub use info::{Info, info, namespace};
pub use launch::{Child, Launch, Ward};
pub use output::Stream;
#[cfg(target_os = "linux")]
pub(crate) use {output::wait_for, signals::only as signal_set};

use front::Front;
use output::Wiring;

/// Sees each piece of output before it is passed on.
pub type Tap<'a> = &'a mut dyn FnMut(Stream, &[u8]);

/// A process that starts the command and stays its ancestor.
pub trait GoBetween {
    /// Forks that process.
    fn start(&mut self, launch: Launch) -> io::Result<Pid>;

    /// Hangs up if the process is killed.
    fn lifeline(&self) -> Option<BorrowedFd<'_>>;

    /// Called then. The command is still running.
    fn replace(&mut self);
}

/// Runs `command` until it ends, showing its output to `tap`. `go_between`, if given, starts it.
pub fn run(
    mut command: Command,
    tap: Tap,
    go_between: Option<&mut dyn GoBetween>,
) -> Result<Exit, Failure> {
    // A sandbox may have no pseudo-terminals. The command then runs with its output unread.
    let wiring = Wiring::connect(&mut command).unwrap_or_default();
    Front::start(command, wiring, go_between)?.wait(tap)
}

/// Runs `command` on this process's own streams, as an editor needs.
pub fn attached(command: Command) -> Result<Exit, Failure> {
    attached_under(command, None)
}

/// Like [`attached`], with the command started by `go_between` if there is one.
pub fn attached_under(
    command: Command,
    go_between: Option<&mut dyn GoBetween>,
) -> Result<Exit, Failure> {
    Front::start(command, Wiring::default(), go_between)?.wait(&mut |_, _| {})
}
