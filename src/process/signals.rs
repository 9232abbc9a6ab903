//! Catches the signals that are meant for the command, and gives them back when it has ended.
//!
//! The handlers interrupt a blocked write, and a signal that the caller ignores stays ignored.
//! signal-hook offers neither, and cannot remove a handler.

use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use libc::c_int;
use rustix::process::Pid;

use super::sender::Sender;

const CAUGHT: [c_int; 11] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGTSTP,
    libc::SIGCONT,
    libc::SIGWINCH,
    libc::SIGCHLD,
];

/// Where the handler writes.
static QUEUE: AtomicI32 = AtomicI32::new(-1);

static SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Whether a signal has come that may end or stop the command. From then on nothing may block.
pub(super) fn were_signalled() -> bool {
    SIGNALLED.load(Ordering::Relaxed)
}

/// What the signals did before they were caught.
#[derive(Clone)]
pub(super) struct Dispositions {
    actions: [(c_int, libc::sigaction); CAUGHT.len()],
    mask: libc::sigset_t,
}

impl Dispositions {
    pub fn restore(&self) {
        for (signal, action) in &self.actions {
            set_action(*signal, action);
        }
        set_mask(libc::SIG_SETMASK, &self.mask);
    }
}

pub(super) struct Signals {
    queue: UnixStream,
    _writer: UnixStream,
    pub before: Dispositions,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (queue, writer) = UnixStream::pair()?;
        queue.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        QUEUE.store(writer.as_raw_fd(), Ordering::Relaxed);
        let handler = action(note as *const () as libc::sighandler_t, libc::SA_SIGINFO);
        let actions = CAUGHT.map(|signal| (signal, catch_unless_ignored(signal, &handler)));
        let mask = set_mask(libc::SIG_UNBLOCK, &only(libc::SIGCHLD));
        Ok(Self {
            queue,
            _writer: writer,
            before: Dispositions { actions, mask },
        })
    }

    pub fn next(&mut self) -> Option<(c_int, Sender)> {
        let mut entry = [[0; 4]; 3];
        self.queue.read_exact(entry.as_flattened_mut()).ok()?;
        let [signal, pid, code] = entry.map(i32::from_ne_bytes);
        Some((signal, Sender::of(signal, pid, code)))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.before.restore();
    }
}

extern "C" fn note(signal: c_int, info: &libc::siginfo_t, _context: *mut libc::c_void) {
    // SAFETY: for the caught signals the kernel fills in a pid, or zero.
    let pid = unsafe { info.si_pid() };
    if !matches!(signal, libc::SIGCHLD | libc::SIGWINCH | libc::SIGCONT) {
        SIGNALLED.store(true, Ordering::Relaxed);
    }
    let entry = [signal, pid, info.si_code];
    // SAFETY: `write` is async-signal-safe, and the queue outlives the handlers.
    unsafe {
        libc::write(
            QUEUE.load(Ordering::Relaxed),
            entry.as_ptr().cast(),
            size_of_val(&entry),
        )
    };
}

#[derive(Clone, Copy)]
pub(super) enum Reach {
    Process,
    Group,
}

/// Takes the default action of `signal`. For a stop, it returns when the process is continued.
pub(super) fn raise_default(signal: c_int, reach: Reach) {
    let previous = unblock_default(signal);
    send(rustix::process::getpid(), reach, signal);
    set_action(signal, &previous);
}

/// Signals `pid`, or the process group that it is in.
pub(super) fn send(pid: Pid, reach: Reach, signal: c_int) {
    let target = match reach {
        Reach::Process => pid.as_raw_pid(),
        Reach::Group if pid == rustix::process::getpid() => 0,
        Reach::Group => match rustix::process::getpgid(Some(pid)) {
            Ok(group) => -group.as_raw_pid(),
            Err(_) => return,
        },
    };
    // SAFETY: no memory is involved. rustix has no safe call for a real-time signal.
    unsafe { libc::kill(target, signal) };
}

/// Runs `body` with every signal blocked.
pub(super) fn with_all_blocked<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: all zeroes is a valid set to fill.
    let all = unsafe {
        let mut set = zeroed();
        libc::sigfillset(&mut set);
        set
    };
    let mask = set_mask(libc::SIG_SETMASK, &all);
    let result = body();
    set_mask(libc::SIG_SETMASK, &mask);
    result
}

/// Lets `signal` through, with its default action. Returns the action that it had.
pub(super) fn unblock_default(signal: c_int) -> libc::sigaction {
    let previous = set_action(signal, &action(libc::SIG_DFL, 0));
    set_mask(libc::SIG_UNBLOCK, &only(signal));
    previous
}

/// Makes a write past `ulimit -f` an error. `exec` undoes a handler, unlike ignoring the signal,
/// so a command gets the action that this process was given.
pub fn survive_file_size_limit() {
    extern "C" fn nothing(_: c_int) {}
    catch_unless_ignored(
        libc::SIGXFSZ,
        &action(nothing as *const () as _, libc::SA_RESTART),
    );
}

/// Returns the action that `signal` had.
pub(super) fn catch_unless_ignored(signal: c_int, handler: &libc::sigaction) -> libc::sigaction {
    let previous = set_action(signal, handler);
    // With SIGCHLD ignored there would be no status to wait for.
    if previous.sa_sigaction == libc::SIG_IGN && signal != libc::SIGCHLD {
        set_action(signal, &previous);
    }
    previous
}

pub(super) fn is_ignored(signal: c_int) -> bool {
    let previous = set_action(signal, &action(libc::SIG_IGN, 0));
    set_action(signal, &previous);
    previous.sa_sigaction == libc::SIG_IGN
}

pub(super) fn action(handler: libc::sighandler_t, flags: c_int) -> libc::sigaction {
    // SAFETY: all zeroes is the default action with an empty mask.
    let mut action: libc::sigaction = unsafe { zeroed() };
    action.sa_sigaction = handler;
    action.sa_flags = flags;
    action
}

pub(super) fn set_action(signal: c_int, new: &libc::sigaction) -> libc::sigaction {
    let mut previous = action(libc::SIG_DFL, 0);
    // SAFETY: `new` is the default action, one of our handlers, or what an earlier call returned.
    unsafe { libc::sigaction(signal, new, &mut previous) };
    previous
}

pub(crate) fn only(signal: c_int) -> libc::sigset_t {
    // SAFETY: all zeroes is a valid set to empty and add to.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        set
    }
}

fn set_mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut previous = *set;
    // SAFETY: both sets are valid for the call.
    unsafe { libc::pthread_sigmask(how, set, &mut previous) };
    previous
}
