//! Carries the command's output to where this process's own goes.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::fork::{fork, keep_only};
use super::poll::wait_for;
use super::signals;
use super::stream::{Stream, Tap, same_file};
use super::terminal::Terminal;
use crate::debug::OrLog;

/// One read. A pipe holds this much unless it is enlarged.
const CHUNK: usize = 64 * 1024;

/// What a pipe is enlarged to once it has been found full, to switch between processes less often.
#[cfg(target_os = "linux")]
const BUSY_PIPE: usize = 1024 * 1024;

/// More than a pipe or terminal can hold: what comes after this much was written after the end.
pub(super) const LEFT_AT_EXIT: usize = 1024 * 1024 + CHUNK;

/// This process's ends of the command's streams.
#[derive(Default)]
pub(super) struct Streams {
    pub relays: Vec<Relay>,
    pub terminal: Option<Terminal>,
    /// The command's end of `terminal`, if that is to be its controlling terminal.
    pub controlling: Option<OwnedFd>,
}

impl Streams {
    /// On an error, `command` is unchanged.
    pub fn connect(command: &mut Command) -> io::Result<Self> {
        let mut streams = Self::default();
        let stdout = streams.add(Stream::Stdout)?;
        let stderr = match same_file(Stream::Stdout.destination(), Stream::Stderr.destination()) {
            true => stdout.try_clone()?,
            false => streams.add(Stream::Stderr)?,
        };
        if streams
            .terminal
            .as_ref()
            .is_some_and(Terminal::is_controlling)
        {
            streams.controlling = Some(stdout.try_clone()?);
            command.stdin(stdout.try_clone()?);
        }
        command.stdout(stdout).stderr(stderr);
        Ok(streams)
    }

    /// Returns the end that the command writes to.
    fn add(&mut self, stream: Stream) -> io::Result<OwnedFd> {
        let (ours, theirs) = if stream.destination().is_terminal() {
            let (terminal, theirs) = Terminal::open(stream)?;
            let ours = terminal.screen()?;
            self.terminal.get_or_insert(terminal);
            (ours, theirs)
        } else {
            let (reader, writer) = io::pipe()?;
            (reader.into(), writer.into())
        };
        rustix::io::ioctl_fionbio(&ours, true)?;
        self.relays.push(Relay {
            stream,
            source: Some(ours),
            buffer: Vec::with_capacity(CHUNK),
            sent: 0,
            enlarged: false,
            failure: None,
        });
        Ok(theirs)
    }
}

pub(super) struct Relay {
    stream: Stream,
    /// Closed at the end of the output, and when the destination is, so that the command notices.
    source: Option<OwnedFd>,
    buffer: Vec<u8>,
    sent: usize,
    enlarged: bool,
    /// Why output was lost, unless its reader just went away.
    pub failure: Option<Errno>,
}

impl Relay {
    fn is_stalled(&self) -> bool {
        self.sent < self.buffer.len()
    }

    /// The source and the destination, with what to wait for on each. Neither when closed.
    pub fn interests(&self) -> [Option<PollFd<'_>>; 2] {
        let destination = |flags| Some(PollFd::from_borrowed_fd(self.stream.destination(), flags));
        match &self.source {
            None => [None, None],
            Some(_) if self.is_stalled() => [None, destination(PollFlags::OUT)],
            Some(source) => [
                Some(PollFd::new(source, PollFlags::IN)),
                destination(PollFlags::empty()),
            ],
        }
    }

    /// Acts on the results of polling [`Self::interests`].
    pub fn serve(&mut self, [source, destination]: [PollFlags; 2], tap: Tap) {
        if !source.is_empty() {
            self.receive(tap);
            self.send();
        } else if self.is_stalled() && !destination.is_empty() {
            self.send();
        } else if destination.intersects(PollFlags::ERR | PollFlags::HUP) {
            self.source = None;
        }
    }

    /// Returns how much there was.
    fn receive(&mut self, tap: Tap) -> usize {
        let Some(source) = &self.source else { return 0 };
        self.buffer.clear();
        self.sent = 0;
        match rustix::io::read(source, rustix::buffer::spare_capacity(&mut self.buffer)) {
            Err(Errno::AGAIN | Errno::INTR) => {}
            // A terminal gives EIO where a pipe gives 0.
            Ok(0) | Err(_) => self.source = None,
            Ok(length) => {
                if length >= CHUNK && !std::mem::replace(&mut self.enlarged, true) {
                    #[cfg(target_os = "linux")]
                    let _ = rustix::pipe::fcntl_setpipe_size(source, BUSY_PIPE);
                }
                tap(self.stream, &self.buffer);
            }
        }
        self.buffer.len()
    }

    /// Writes once. A signal or a full destination leaves the rest for later.
    fn send(&mut self) {
        if !self.is_stalled() {
            return;
        }
        let mut rest = &self.buffer[self.sent..];
        if signals::were_signalled() {
            if !self.has_room() {
                return;
            }
            // No more is sure to fit.
            rest = &rest[..rest.len().min(libc::PIPE_BUF)];
        }
        match rustix::io::write(self.stream.destination(), rest) {
            Ok(length) => self.sent += length,
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(errno) => {
                self.failure = Some(errno).filter(|&errno| errno != Errno::PIPE);
                self.buffer.clear();
                self.source = None;
            }
        }
    }

    /// Passes on what the command has written so far, up to about `budget` bytes. `false` if the
    /// destination has no room.
    pub fn drain(&mut self, budget: &mut usize, tap: Tap) -> bool {
        loop {
            while self.is_stalled() && self.has_room() {
                self.send();
            }
            if self.is_stalled() {
                return false;
            }
            if *budget == 0 || self.receive(tap) == 0 {
                return true;
            }
            *budget = budget.saturating_sub(self.buffer.len());
        }
    }

    fn has_room(&self) -> bool {
        let [_, destination] = wait_for(self.interests(), Some(Duration::ZERO));
        !destination.is_empty()
    }

    /// Leaves a process behind to carry what background children still write. It ends with them.
    pub fn detach(mut self) {
        if self.source.is_none() {
            return;
        }
        let carry = || {
            let _ = rustix::process::setsid();
            let _ = rustix::process::chdir("/");
            if let Some(source) = &self.source {
                // SAFETY: the relay uses no other descriptor.
                unsafe { keep_only(&[source.as_fd(), self.stream.destination()]) };
            }
            while self.source.is_some() {
                let ready = wait_for(self.interests(), None);
                self.serve(ready, &mut |_, _| {});
            }
        };
        // SAFETY: the proxy has had the tap join its thread.
        unsafe { fork(carry) }.or_log();
    }
}
