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
pub(crate) mod fork;
mod info;
mod jobs;
mod launch;
mod output;
mod poll;
mod proxy;
mod sender;
mod signals;
mod stream;
mod terminal;
mod watchdog;

use std::os::unix::process::CommandExt;
use std::process::Command;

pub use defer::Deferred;
pub use exit::{Exit, Failure};
pub use info::{Info, in_foreground, info, namespace};
pub use jobs::left_since;
pub use launch::{Child, ChildCommand, Launch, Launcher};
pub use proxy::last_exit;
pub use signals::survive_file_size_limit;
pub use stream::{Stream, Tap};
pub use watchdog::within;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use {poll::wait_for, signals::only as signal_set};

use crate::debug::OrLog;
use output::Streams;
use proxy::Proxy;

/// Runs `command` until it ends, showing its output to `tap`. `launcher`, if given, starts it.
pub fn run(
    mut command: Command,
    tap: Tap,
    launcher: Option<&mut dyn Launcher>,
) -> Result<Exit, Failure> {
    // A sandbox may have no pseudo-terminals. The command then runs with its output unread.
    let streams = Streams::connect(&mut command).or_log().unwrap_or_default();
    Proxy::start(command, streams, launcher)?.wait(tap)
}

/// Runs `command` on this process's own streams, as an editor needs.
pub fn attached(command: Command) -> Result<Exit, Failure> {
    attached_under(command, None)
}

/// Like [`attached`], with the command started by `launcher` if there is one.
pub fn attached_under(
    command: Command,
    launcher: Option<&mut dyn Launcher>,
) -> Result<Exit, Failure> {
    Proxy::start(command, Streams::default(), launcher)?.wait(&mut |_, _| {})
}

/// Replaces this process with `command`, which takes no pipe and no fork.
pub fn exec(mut command: Command) -> Failure {
    crate::file_owner::keep_identity(&mut command);
    Failure::Spawn {
        cause: command.exec(),
        program: command.get_program().to_owned(),
    }
}
