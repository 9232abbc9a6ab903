//! Gives the command a pseudo-terminal that stands for the user's.
//!
//! In the foreground, with input and output both on the terminal, the stand-in is
//! the command's controlling terminal and gets every key. Otherwise the keyboard may belong to
//! another part of a pipeline, so the stand-in is only a screen, and the command keeps the user's
//! terminal for input and job control.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::pty;
use rustix::termios::{
    self, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios, tcgetattr,
};

use super::info::in_foreground;
use super::stream::{Stream, same_file};

pub(super) struct Terminal {
    stream: Stream,
    master: OwnedFd,
    controlling: bool,
    /// Set while the user's terminal is in the command's service.
    raw: Option<RawMode>,
    /// Keys that the stand-in has had no room for.
    keys: Vec<u8>,
    typed: bool,
}

struct RawMode {
    modes_before: Termios,
    keyboard: Option<OwnedFd>,
}

impl Terminal {
    /// Returns the stand-in for `stream`'s terminal, and the command's end of it.
    pub fn open(stream: Stream) -> io::Result<(Self, OwnedFd)> {
        let real = stream.destination();
        if cfg!(target_os = "macos") && !can_be_polled(real) {
            return Err(io::Error::other("this terminal cannot be polled"));
        }
        let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let slave = open_slave(&master, OFlags::empty())?;
        let mut modes = tcgetattr(real)?;
        // Without line editing, some other program is reading keys, perhaps another `run`.
        let controlling = stream == Stream::Stdout
            && same_file(rustix::stdio::stdin(), real)
            && in_foreground(real)
            && modes.local_modes.contains(LocalModes::ICANON);
        if !controlling {
            modes.output_modes.remove(OutputModes::OPOST);
            modes.local_modes.insert(LocalModes::ICANON);
        }
        set_modes(&slave, &modes);
        let terminal = Self {
            stream,
            master,
            controlling,
            raw: None,
            keys: Vec::new(),
            typed: false,
        };
        terminal.copy_size();
        Ok((terminal, slave))
    }

    pub fn is_controlling(&self) -> bool {
        self.controlling
    }

    /// Where the command's output arrives.
    pub fn screen(&self) -> io::Result<OwnedFd> {
        self.master.try_clone()
    }

    /// Returns whether the size had changed.
    pub fn copy_size(&self) -> bool {
        termios::tcgetwinsize(self.stream.destination()).is_ok_and(|size| {
            termios::tcgetwinsize(&self.master) != Ok(size)
                && termios::tcsetwinsize(&self.master, size).is_ok()
        })
    }

    /// A shell's `fg` sends no signal to a job that is running, so this has to be looked for.
    pub fn awaits_foreground(&self) -> bool {
        self.controlling && self.raw.is_none()
    }

    /// Takes or releases the user's terminal, as the command now needs. A mere screen needs it
    /// while line editing is off, since pagers read keys from the terminal that they draw on.
    pub fn follow(&mut self) {
        if self.controlling && self.raw.is_some() {
            return;
        }
        let real = self.stream.destination();
        let Ok(wanted) = tcgetattr(&self.master) else {
            return;
        };
        if !self.controlling && wanted.local_modes.contains(LocalModes::ICANON) {
            return self.release();
        }
        if self.raw.is_some() || !in_foreground(real) {
            return;
        }
        let Ok(modes_before) = tcgetattr(real) else {
            return;
        };
        let mut modes = modes_before.clone();
        modes.make_raw();
        if !self.controlling {
            modes.output_modes = modes_before.output_modes;
            modes.local_modes |= wanted.local_modes & LocalModes::ISIG;
        }
        set_modes(real, &modes);
        let keyboard = match self.stream {
            _ if self.controlling => rustix::stdio::stdin().try_clone_to_owned().ok(),
            Stream::Stdout => reopen(real),
            Stream::Stderr => None,
        };
        self.raw = Some(RawMode {
            modes_before,
            keyboard,
        });
        self.copy_size();
    }

    pub fn release(&mut self) {
        if let Some(raw) = self.raw.take() {
            set_modes(self.stream.destination(), &raw.modes_before);
        }
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        if self.keys.is_empty() {
            Some(PollFd::new(
                self.raw.as_ref()?.keyboard.as_ref()?,
                PollFlags::IN,
            ))
        } else {
            Some(PollFd::new(&self.master, PollFlags::OUT))
        }
    }

    /// Passes keys on. Returns the signal that one of them raises in `group`, if that is the
    /// stand-in's foreground group: the script that called us would have had it too.
    pub fn serve(&mut self, group: rustix::process::Pid) -> Option<i32> {
        let mut raised = None;
        if self.keys.is_empty() {
            let raw = self.raw.as_mut()?;
            let mut keys = [0; 4096];
            match rustix::io::read(raw.keyboard.as_ref()?, &mut keys) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                Ok(0) | Err(_) => raw.keyboard = None,
                Ok(length) => self.keys.extend(&keys[..length]),
            }
            self.typed = true;
            raised = self
                .signal_in_keys()
                .filter(|_| termios::tcgetpgrp(&self.master) == Ok(group));
        }
        match rustix::io::write(&self.master, &self.keys) {
            Ok(length) => drop(self.keys.drain(..length)),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(_) => self.keys.clear(),
        }
        raised
    }

    fn signal_in_keys(&self) -> Option<i32> {
        let modes = tcgetattr(&self.master).ok()?;
        [
            (SpecialCodeIndex::VINTR, libc::SIGINT),
            (SpecialCodeIndex::VQUIT, libc::SIGQUIT),
        ]
        .into_iter()
        .filter(|_| modes.local_modes.contains(LocalModes::ISIG))
        .map(|(index, signal)| (modes.special_codes[index], signal))
        .find(|(key, _)| *key != libc::_POSIX_VDISABLE && self.keys.contains(key))
        .map(|(_, signal)| signal)
    }

    /// Leaves the user's terminal as the command left the stand-in: its modes, and unread keys.
    pub fn close(&mut self) {
        let (true, Ok(mut modes)) = (self.controlling, tcgetattr(&self.master)) else {
            return self.release();
        };
        if self.raw.take().is_some() {
            let real = self.stream.destination();
            let unread = self.unread_keys(modes.clone());
            if !unread.is_empty() {
                let mut silent = modes.clone();
                silent.local_modes.remove(LocalModes::ECHO);
                set_modes(real, &silent);
                type_again(real, &unread);
            }
            set_modes(real, &modes);
        }
        // From here on it is the user's terminal that turns a newline into two characters.
        modes.output_modes.remove(OutputModes::OPOST);
        set_modes(&self.master, &modes);
    }

    fn unread_keys(&mut self, mut modes: Termios) -> Vec<u8> {
        let mut unread = Vec::new();
        if self.typed
            && let Ok(slave) = open_slave(&self.master, OFlags::NONBLOCK)
        {
            // Line editing would hold back an unfinished line.
            modes.local_modes.remove(LocalModes::ICANON);
            set_modes(&slave, &modes);
            let _ = io::Read::read_to_end(&mut std::fs::File::from(slave), &mut unread);
        }
        unread.append(&mut self.keys);
        unread
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.release();
    }
}

fn open_slave(master: &OwnedFd, flags: OFlags) -> io::Result<OwnedFd> {
    let flags = flags | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(
        pty::ptsname(master, Vec::new())?,
        flags,
        Mode::empty(),
    )?)
}

/// An output stream may be open for writing only.
fn reopen(terminal: BorrowedFd) -> Option<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(
        termios::ttyname(terminal, Vec::new()).ok()?,
        flags,
        Mode::empty(),
    )
    .ok()
}

/// On macOS, a terminal that was opened as `/dev/tty` cannot, and would always seem to have a key.
fn can_be_polled(terminal: BorrowedFd) -> bool {
    let mut interest = [PollFd::new(&terminal, PollFlags::OUT)];
    rustix::event::poll(&mut interest, Some(&Default::default())).is_ok()
        && !interest[0].revents().contains(PollFlags::NVAL)
}

/// A terminal that refuses has been hung up, which the next read or write finds out.
fn set_modes(terminal: impl AsFd, modes: &Termios) {
    let _ = termios::tcsetattr(terminal, OptionalActions::Now, modes);
}

/// Puts keys that were typed ahead back for the shell. Linux may be set up to refuse this.
fn type_again(terminal: BorrowedFd, keys: &[u8]) {
    for key in keys {
        // SAFETY: TIOCSTI reads one byte.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSTI, std::ptr::from_ref(key)) };
    }
}
