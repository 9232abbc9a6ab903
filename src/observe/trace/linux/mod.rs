//! Tracing on Linux, with seccomp user notification.
//!
//! The parent (`onetree run`) forks the supervisor, which starts the command under the filter. The
//! parent keeps a copy of the listener, and if the supervisor is killed, it hands the command over to
//! the scan and forks a guardian: a process that only lets held calls proceed.

mod channel;
mod eintr_restart;
mod filter;
mod handover;
mod hindrance;
mod listener;
mod nested;
mod open_writes;
mod places;
mod procfs;
mod ptrace;
mod recorder;
mod resolve;
mod short_write;
mod stash;
mod supervisor;
mod syscall;
mod syscall_handler;
mod task;
mod watch;
mod write_buffer;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, getpid};
use rustix::thread::{CapabilitySet, capabilities, no_new_privs};

use handover::Journal;
use listener::{Listener, NotificationBuffer};
pub use nested::notify_supervisor;
use places::Places;
use supervisor::Shared;
use syscall::Purpose;

use super::job::{Job, Outcome};
use super::untraced::Untraced;
use crate::process::fork::{ReapOnDrop, fork, keep_only, reap};
use crate::process::{Launch, Launcher};

/// What this system needs the filter to hold, for a command to be traced.
struct Requirements {
    purposes: Vec<Purpose>,
}

impl Requirements {
    fn find() -> Result<Self, Untraced> {
        let may = |right| capabilities(None).is_ok_and(|sets| sets.effective.contains(right));
        // Root is no exception: its command may become another user, and then run `sudo`.
        let drops_privileges = no_new_privs() != Ok(true) && !may(CapabilitySet::SYS_ADMIN);
        if !filter::is_supported() {
            return Err(Untraced::Kernel);
        }
        let yama = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        // To /proc, root is then the owner of the files, and its command is another user's.
        let is_stranger = crate::file_owner::is_another_user() && !may(CapabilitySet::SYS_PTRACE);
        if matches!(yama.first(), Some(b'2' | b'3'))
            || is_stranger
            || std::fs::read_link(procfs::OWN).is_err()
        {
            return Err(Untraced::Forbidden);
        }
        let mut purposes = vec![Purpose::Writes];
        if !filter::kernel_restarts() && eintr_restart::is_available() {
            purposes.push(Purpose::EintrRestart);
        }
        if drops_privileges {
            purposes.push(Purpose::Privilege);
        }
        Ok(Self { purposes })
    }

    /// Whether tracing takes privileges from setuid programs.
    fn drops_privileges(&self) -> bool {
        self.purposes.contains(&Purpose::Privilege)
    }

    /// Tries a filter in a process of its own, if one that is there already may have a listener.
    fn probe(&self) -> Result<(), Untraced> {
        if procfs::status(procfs::OWN.as_ref(), "Seccomp").is_some_and(|mode| mode == "0") {
            return Ok(());
        }
        let works = UnixStream::pair().ok().and_then(|(ours, theirs)| {
            let try_filter = move || channel::send_last(&theirs, &filter::install(&[]).is_ok());
            // SAFETY: no command is running, and only its output starts a thread that lasts.
            reap(unsafe { fork(try_filter) }.ok()?);
            channel::receive_last(&ours)
        });
        (works == Some(true)).then_some(()).ok_or(Untraced::Busy)
    }
}

pub struct Tracer {
    job: Job,
    requirements: Requirements,
    shared: Shared,
    /// To the supervisor, while it lives. Its first message is the listener.
    supervisor: Option<(Pid, UnixStream)>,
    guardian: Option<(Pid, Listener)>,
    failure: Option<String>,
}

impl Tracer {
    /// An error says why the command is to be scanned.
    pub fn new(job: impl FnOnce() -> Job) -> Result<Self, Untraced> {
        let (requirements, job) = (Requirements::find()?, job());
        hindrance::check(&job, requirements.drops_privileges()).inspect_err(|why| job.note(why))?;
        // Found out later, the command would have lost its privileges for nothing.
        if requirements.drops_privileges() {
            requirements.probe()?;
        }
        let (Ok(buffer), Ok(journal)) = (NotificationBuffer::new(), Journal::new()) else {
            return Err(Untraced::Kernel);
        };
        Ok(Self {
            job,
            requirements,
            shared: Shared { buffer, journal },
            supervisor: None,
            guardian: None,
            failure: None,
        })
    }

    /// Whether commands are traced here, and what that may change about them.
    pub(super) fn check() -> Result<Option<&'static str>, Untraced> {
        let requirements = Requirements::find()?;
        requirements.probe()?;
        let exposed =
            !filter::kernel_restarts() && !requirements.purposes.contains(&Purpose::EintrRestart);
        let no_setuid = requirements
            .drops_privileges()
            .then_some("unless they name a setuid program");
        Ok(exposed
            .then_some("although a signal can interrupt a traced call here")
            .or(no_setuid))
    }

    /// To be called when the command has ended. Its writes so far are then in the ledger.
    pub fn finish(mut self) -> Outcome {
        if let Some((pid, socket)) = &self.supervisor {
            let _ = socket.shutdown(std::net::Shutdown::Write);
            let listener = channel::receive_descriptor(socket);
            if let Some(outcome) = channel::receive_last::<Outcome>(socket) {
                let _supervisor = (!outcome.staying).then(|| ReapOnDrop(*pid));
                return Outcome {
                    _supervisor,
                    ..outcome
                };
            }
            self.take_over(listener);
        }
        if let Some((pid, _)) = self
            .guardian
            .filter(|(_, listener)| listener.has_no_processes())
        {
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
        let places = &mut Places::new(&self.job);
        let scanned = handover::to_scan(&self.job, places, &Untraced::Killed, &earlier);
        self.failure = scanned.err().map(|error| error.to_string());
        self.guardian = listener.and_then(|fd| {
            let listener = Listener::new(fd, self.shared.buffer);
            // SAFETY: the output's thread has been joined, and only the listener is used.
            let guardian = unsafe {
                fork(|| {
                    let _ = rustix::process::setsid();
                    keep_only(&[listener.as_fd()]);
                    listener.let_all_proceed();
                })
            };
            Some((guardian.ok()?, listener))
        });
    }
}

impl Launcher for Tracer {
    fn start(&mut self, launch: Launch) -> io::Result<Pid> {
        // If the supervisor is killed, the command must become our child to be waited for.
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let (ours, theirs) = UnixStream::pair()?;
        let supervise = || {
            let purposes = &self.requirements.purposes;
            supervisor::supervise(launch, &self.job, purposes, theirs, &self.shared);
        };
        // SAFETY: no command is running, and only its output starts a thread that lasts.
        let pid = unsafe { fork(supervise) }?;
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
