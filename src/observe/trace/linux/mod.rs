//! Tracing on Linux, with seccomp user notification.
//!
//! The front (`onetree run`) forks the supervisor, which starts the command under the filter. The
//! front keeps a copy of the listener, and if the supervisor is killed, it posts a guardian that
//! lets calls through and hands the command over to the scan.

mod channel;
mod filter;
mod handover;
mod held;
mod knock;
mod listener;
mod mounts;
mod pending;
mod places;
mod privilege;
mod procfs;
mod recorder;
mod shield;
mod stash;
mod supervisor;
mod syscall;
mod task;
mod watch;
mod witness;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::process::{Pid, geteuid, getpid};
use rustix::thread::{CapabilitySet, capabilities, no_new_privs};

use handover::Journal;
pub use knock::knock;
use listener::{Listener, Slot};
use places::Places;
use supervisor::Shared;
use syscall::Purpose;
use task::Task;

use super::{Job, Outcome, Untraced};
use crate::config::Level;
use crate::process::fork::{Leaving, fork, keep_only, reap};
use crate::process::{GoBetween, Launch};

/// The terms on which this system lets a command be traced.
struct Terms {
    purposes: Vec<Purpose>,
}

impl Terms {
    fn find(level: Level) -> Result<Self, Untraced> {
        let admin = || {
            capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::SYS_ADMIN))
        };
        let losing = !geteuid().is_root() && no_new_privs() != Ok(true) && !admin();
        if losing && level == Level::Harmless {
            return Err(Untraced::Privilege);
        }
        if !filter::is_supported() {
            return Err(Untraced::Kernel);
        }
        let yama = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        if matches!(yama.first(), Some(b'2' | b'3')) || std::fs::read_link(procfs::OWN).is_err() {
            return Err(Untraced::Forbidden);
        }
        let mut purposes = vec![Purpose::Writes];
        if !filter::kernel_restarts() {
            match shield::is_available() {
                true => purposes.push(Purpose::Shield),
                false if level == Level::Harmless => return Err(Untraced::NoShield),
                false => {}
            }
        }
        if losing {
            purposes.push(Purpose::Privilege);
        }
        Ok(Self { purposes })
    }

    /// Whether tracing takes privileges from setuid programs.
    fn is_losing(&self) -> bool {
        self.purposes.contains(&Purpose::Privilege)
    }

    /// Tries a filter in a process of its own, if one that is there already may have a listener.
    fn probe(&self) -> Result<(), Untraced> {
        if procfs::status(procfs::OWN.as_ref(), "Seccomp").is_some_and(|mode| mode == "0") {
            return Ok(());
        }
        let works = UnixStream::pair().ok().and_then(|(ours, theirs)| {
            reap(fork(move || channel::send_last(&theirs, &filter::install(&[]).is_ok())).ok()?);
            channel::receive_last(&ours)
        });
        if works == Some(true) {
            Ok(())
        } else {
            Err(Untraced::Busy)
        }
    }
}

pub struct Tracer {
    job: Job,
    terms: Terms,
    shared: Shared,
    /// To the supervisor, while it lives. Its first message is the listener.
    supervisor: Option<(Pid, UnixStream)>,
    guardian: Option<(Pid, Listener)>,
    failure: Option<String>,
}

impl Tracer {
    /// An error says why the command is to be scanned.
    pub fn new(level: Level, job: impl FnOnce() -> Job) -> Result<Self, Untraced> {
        let (terms, job) = (Terms::find(level)?, job());
        privilege::check(&job, terms.is_losing()).inspect_err(|why| job.note(why))?;
        // Found out later, the command would have lost its privileges for nothing.
        if terms.is_losing() {
            terms.probe()?;
        }
        let (Ok(slot), Ok(journal)) = (Slot::new(), Journal::new()) else {
            return Err(Untraced::Kernel);
        };
        Ok(Self {
            job,
            terms,
            shared: Shared { slot, journal },
            supervisor: None,
            guardian: None,
            failure: None,
        })
    }

    /// Whether commands are traced here, and what that may change about them.
    pub(super) fn check(level: Level) -> Result<Option<&'static str>, Untraced> {
        let terms = Terms::find(level)?;
        terms.probe()?;
        let exposed = !filter::kernel_restarts() && !terms.purposes.contains(&Purpose::Shield);
        let losing = terms
            .is_losing()
            .then_some("unless they name a setuid program");
        Ok(exposed
            .then_some("although a signal can interrupt a traced call here")
            .or(losing))
    }

    /// To be called when the command has ended. Its writes so far are then in the ledger.
    pub fn finish(mut self) -> Outcome {
        if let Some((pid, socket)) = &self.supervisor {
            let _ = socket.shutdown(std::net::Shutdown::Write);
            let listener = channel::receive_descriptor(socket);
            if let Some(outcome) = channel::receive_last::<Outcome>(socket) {
                let _supervisor = (!outcome.staying).then(|| Leaving(*pid));
                return Outcome {
                    _supervisor,
                    ..outcome
                };
            }
            self.take_over(listener);
        }
        if let Some((pid, _)) = self.guardian.filter(|(_, listener)| listener.is_deserted()) {
            reap(pid);
        }
        Outcome {
            failure: self.failure,
            ..Outcome::default()
        }
    }

    fn take_over(&mut self, listener: Option<std::os::fd::OwnedFd>) {
        self.supervisor = None;
        let earlier = self.shared.journal.read();
        let scanned = handover::to_scan(
            &self.job,
            &mut Places::new(&self.job),
            &Untraced::Killed,
            &earlier,
        );
        self.failure = scanned.err().map(|error| error.to_string());
        self.guardian = listener.and_then(|fd| {
            let listener = Listener::new(fd, self.shared.slot);
            let guardian = fork(|| {
                let _ = rustix::process::setsid();
                keep_only(&[listener.as_fd()]);
                listener.wave_through();
            });
            Some((guardian.ok()?, listener))
        });
    }
}

impl GoBetween for Tracer {
    fn start(&mut self, launch: Launch) -> io::Result<Pid> {
        // If the supervisor is killed, the command must become our child to be waited for.
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let (ours, theirs) = UnixStream::pair()?;
        let pid = fork(|| {
            supervisor::supervise(
                launch,
                &self.job,
                &self.terms.purposes,
                theirs,
                &self.shared,
            )
        })?;
        self.supervisor = Some((pid, ours));
        Ok(pid)
    }

    fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        self.supervisor.as_ref().map(|(_, socket)| socket.as_fd())
    }

    fn replace(&mut self) {
        let listener = self
            .supervisor
            .as_ref()
            .and_then(|(_, socket)| channel::receive_descriptor(socket));
        self.take_over(listener);
    }
}

/// The result of a raw system call.
fn checked(status: i64) -> Result<i64, Errno> {
    match status {
        -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        _ => Ok(status),
    }
}

/// The next wait status of a child or an attached thread, of any if `pid` is -1. Never waits.
fn next_change(pid: i32) -> Result<Option<(Task, i32)>, Errno> {
    let mut status = 0;
    // SAFETY: the kernel writes one number. rustix has no `__WALL`, without which threads are left out.
    let found = unsafe {
        libc::waitpid(
            pid,
            &mut status,
            libc::WNOHANG | libc::WUNTRACED | libc::__WALL,
        )
    };
    checked(found.into()).map(|_| (found != 0).then_some((Task(found), status)))
}
