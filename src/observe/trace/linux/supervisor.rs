//! The process that starts the command and looks at each held call before letting it go on.
//!
//! It is the command's ancestor and adopts its orphans, since Yama lets only an ancestor read their
//! memory. It has a session of its own and none of the caller's descriptors, so it neither shares
//! the command's signals nor keeps a pipe open. It stays until the last filtered process has ended.

use std::io::Read;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, getpid, set_child_subreaper, setsid};

use super::eintr_restart::{self, Restarter};
use super::handover::Journal;
use super::listener::{Answer, Listener, NotificationBuffer};
use super::open_writes::Occasion;
use super::recorder::Recorder;
use super::resolve::Resolver;
use super::syscall::{self, Name, Purpose, Request};
use super::syscall_handler::{SyscallHandler, spelling};
use super::task::{Task, next_change};
use super::{channel, filter, hindrance, nested};
use crate::observe::trace::job::{Job, Outcome};
use crate::observe::trace::untraced::{Hindered, Untraced};
use crate::process::fork::{fork, keep_only, reap};
use crate::process::{Child, ChildCommand, Launch, signal_set, wait_for};

/// Open writes are first looked at this soon, then less and less often.
const FIRST_TICK: Duration = Duration::from_millis(1);
const LAST_TICK: Duration = Duration::from_millis(250);

/// After this many wake-ups for mere data, events wait for the next tick.
const IDLE_WAKEUPS: u32 = 8;

/// What the parent makes before it forks the supervisor, and needs in order to take over.
pub struct Shared {
    pub buffer: NotificationBuffer,
    pub journal: Journal,
}

struct Supervisor<'a> {
    job: &'a Job,
    listener: Option<Listener>,
    /// Reaches its end when the parent wants the outcome, or is dead.
    parent: Option<UnixStream>,
    children: OwnedFd,
    command: Option<ChildCommand>,
    /// The terminal's leader and the guardian, which end by themselves when the command has.
    companions: Vec<Pid>,
    restarter: Restarter,
    handler: SyscallHandler<'a>,
    /// False once the command's writes may be somebody else's.
    tracing: bool,
    hindered: Option<Hindered>,
    /// Whether a filtered process is left.
    needed: bool,
    tick: Duration,
    ticked: Instant,
    idle_wakeups: u32,
}

/// The body of the supervisor.
pub fn supervise(
    launch: Launch,
    job: &Job,
    purposes: &[Purpose],
    parent: UnixStream,
    shared: &Shared,
) {
    let Ok((ours, theirs)) = UnixStream::pair() else {
        return;
    };
    let _ = set_child_subreaper(Some(getpid()));
    let own_ends = [&parent, &ours].map(AsRawFd::as_raw_fd);
    let child = launch.start(move || {
        // Left open here, they would hide our death while the filter holds this process before `exec`.
        // SAFETY: their owners are in frames that the command's process never returns to.
        own_ends
            .into_iter()
            .for_each(|fd| unsafe { rustix::io::close(fd) });
        match filter::install(purposes) {
            Ok(listener) => channel::send_descriptors(&theirs, &[listener.as_fd()]),
            // The scan has to come first.
            Err(_) => drop(
                theirs
                    .shutdown(std::net::Shutdown::Write)
                    .and_then(|()| (&theirs).read(&mut [0])),
            ),
        }
    });
    let (command, companions) = match child {
        Some(Child::Command(command)) => (Some(command), Vec::new()),
        Some(Child::Leader(pid)) => (None, vec![pid]),
        None => (None, Vec::new()),
    };
    let _ = setsid();
    let kept = [ours.as_fd(), parent.as_fd(), shared.journal.as_fd()];
    let kept = Vec::from_iter(kept.into_iter().chain(command.as_ref().map(AsFd::as_fd)));
    // SAFETY: the other descriptors belong to frames that a forked process never returns to.
    unsafe { keep_only(&kept) };

    let listener = channel::receive_descriptor(&ours).map(|fd| Listener::new(fd, shared.buffer));
    channel::send_descriptors(&parent, listener.as_ref().map(Listener::as_fd).as_slice());
    // Without these, the parent takes over as it does from a supervisor that was killed.
    let (Some(children), Ok(resolver)) = (child_signals(), Resolver::new()) else {
        return;
    };
    let mut supervisor = Supervisor {
        job,
        needed: listener.is_some(),
        listener,
        parent: Some(parent),
        children,
        command,
        companions,
        restarter: Restarter::default(),
        handler: SyscallHandler::new(Recorder::new(job, &shared.journal), resolver),
        tracing: true,
        hindered: None,
        tick: FIRST_TICK,
        ticked: Instant::now(),
        idle_wakeups: 0,
    };
    if !supervisor.needed {
        supervisor.handler.scan_too(&Untraced::Busy);
    }
    let _ = ours.shutdown(std::net::Shutdown::Both);
    while supervisor.needed || supervisor.parent.is_some() {
        supervisor.step();
    }
    supervisor.stop_tracing();
    supervisor.serve_children();
    supervisor.companions.into_iter().for_each(reap);
}

fn child_signals() -> Option<OwnedFd> {
    // SAFETY: the kernel only reads the set.
    let fd = unsafe { libc::signalfd(-1, &signal_set(libc::SIGCHLD), libc::SFD_CLOEXEC) };
    // SAFETY: the descriptor is new.
    (fd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(fd) })
}

impl Supervisor<'_> {
    fn step(&mut self) {
        let watch = self.handler.writes.watch();
        let waiting = watch.is_some() || self.handler.recorder.is_holding();
        let timeout = waiting.then(|| self.tick.saturating_sub(self.ticked.elapsed()));
        let sources = [
            self.listener
                .as_ref()
                .filter(|_| self.needed)
                .map(Listener::as_fd),
            watch
                .filter(|_| self.idle_wakeups < IDLE_WAKEUPS)
                .map(AsFd::as_fd),
            Some(self.children.as_fd()),
            self.parent.as_ref().map(AsFd::as_fd),
        ];
        let interests = sources.map(|fd| Some(PollFd::from_borrowed_fd(fd?, PollFlags::IN)));
        let [call, events, children, parent] = wait_for(interests, timeout);

        if call.contains(PollFlags::IN) {
            self.serve_call();
        } else if !events.is_empty() && !self.handler.review(Occasion::Events) {
            self.idle_wakeups += 1;
            self.tick = FIRST_TICK;
        }
        self.needed &= !call.contains(PollFlags::HUP);
        if !children.is_empty() {
            // The request comes from another supervisor, so no task of ours is the caller.
            if let Some(wanted) = eintr_restart::read_signal(&self.children) {
                self.yield_to_debugger(Task(0), Some(wanted));
            }
            self.serve_children();
        }
        if waiting && self.ticked.elapsed() >= self.tick {
            let start = Instant::now();
            self.handler.review(Occasion::Tick);
            let cost = start.elapsed();
            self.handler
                .recorder
                .flush_if_due(|| self.handler.writes.paths());
            self.tick = (self.tick * 2).min(LAST_TICK).max(cost * 10);
            (self.ticked, self.idle_wakeups) = (Instant::now(), 0);
        }
        if !parent.is_empty() {
            self.answer_parent();
        }
    }

    fn serve_children(&mut self) {
        while let Ok(Some((task, status))) = next_change(-1) {
            self.changed(task, status);
        }
    }

    fn changed(&mut self, task: Task, status: i32) {
        if let Some(status) = self.restarter.resume(task, status)
            && let Some(command) = self
                .command
                .as_ref()
                .filter(|command| command.pid.as_raw_pid() == task.0)
        {
            command.report(status);
        }
    }

    fn serve_call(&mut self) {
        crate::error::test_panic("supervisor");
        let Some(call) = self.listener.as_ref().and_then(Listener::receive) else {
            return;
        };
        let task = Task(call.pid.cast_signed());
        let was_waiting = self.handler.writes.watch().is_some();
        self.handler.review(Occasion::Call(task));
        let answer = match syscall::decode(call.data.nr.into(), &call.data.args) {
            Some(request) if call.data.arch == syscall::NATIVE => self.consider(task, request),
            _ => Err(Untraced::Foreign),
        };
        let answer = answer.unwrap_or_else(|why| {
            // The call is held meanwhile, so the scan misses nothing.
            self.handler.scan_too(&why);
            Answer::Proceed
        });
        if let Some(listener) = &self.listener {
            listener.answer(answer);
        }
        if self.handler.writes.take_begun() {
            (self.tick, self.idle_wakeups) = (FIRST_TICK, 0);
            if !was_waiting && !self.handler.recorder.is_holding() {
                self.ticked = Instant::now();
            }
        }
    }

    fn consider(&mut self, task: Task, request: Request) -> Result<Answer, Untraced> {
        match request {
            Request::Sigaction(address) => drop(self.restarter.attach_if_needed(task, address)),
            Request::Debug(other) => {
                let answer = self.yield_to_debugger(task, other.map(Task));
                other.map(Task).into_iter().for_each(eintr_restart::ask_for);
                return Ok(answer);
            }
            Request::Exec(name) => {
                let program = spelling(task, name).ok().flatten().unwrap_or_default();
                if hindrance::is_privileged(&task.reach(name.folder, &program)) {
                    self.hinder(task, Hindered::Privilege(crate::text::plain(program)));
                }
            }
            Request::Listen => self.hinder(task, Hindered::Listener),
            Request::Open(name, flags)
                if nested::may_be_message(flags)
                    && let Some(answer) = self.answer_nested(task, name) =>
            {
                return Ok(answer);
            }
            _ if !self.tracing => {}
            // Any file that we opened from now on might be the one, and that would break the lease.
            Request::Lease => {
                self.stop_tracing();
                return Err(Untraced::Lease);
            }
            _ => self.handler.handle(task, request)?,
        }
        Ok(Answer::Proceed)
    }

    fn yield_to_debugger(&mut self, caller: Task, other: Option<Task>) -> Answer {
        let (answer, change) = self.restarter.yield_to_debugger(caller, other);
        if let Some((task, status)) = change {
            self.changed(task, status);
        }
        answer
    }

    fn hinder(&mut self, task: Task, how: Hindered) {
        if self.hindered.is_none() {
            hindrance::remember(self.job, task);
            self.hindered = Some(how);
        }
    }

    /// An onetree inside the command must find the writes so far in the ledger.
    fn answer_nested(&mut self, task: Task, name: Name) -> Option<Answer> {
        let message = nested::Message::read(&spelling(task, name).ok()??)?;
        self.handler.review(Occasion::Deadline);
        self.handler.recorder.catch_up();
        if message.may_write_for_others(&self.job.caller.id) {
            self.stop_tracing();
            self.handler.scan_too(&Untraced::Nested);
        }
        Some(Answer::Fail(nested::reply(self.tracing)))
    }

    fn stop_tracing(&mut self) {
        self.tracing = false;
        self.handler.writes.close(&mut self.handler.recorder);
        self.handler.recorder.catch_up();
    }

    fn answer_parent(&mut self) {
        let Some(parent) = self.parent.take() else {
            return;
        };
        self.serve_children();
        self.needed &= self
            .listener
            .as_ref()
            .is_some_and(|listener| !listener.has_no_processes());
        if self.needed {
            self.post_guardian();
        }
        self.handler.review(Occasion::Deadline);
        let outcome = Outcome {
            hindered: self.hindered.take(),
            staying: self.needed,
            ..self.handler.recorder.outcome()
        };
        channel::send_last(&parent, &outcome);
    }

    /// The parent was to take over if we are killed. Now that it is leaving, another process must.
    fn post_guardian(&mut self) {
        let (Some(listener), Ok((alive, keeper))) = (&self.listener, std::io::pipe()) else {
            return;
        };
        let guard = move || {
            // SAFETY: nothing below uses another descriptor.
            unsafe { keep_only(&[listener.as_fd(), alive.as_fd()]) };
            let hang_ups = [listener.as_fd(), alive.as_fd()]
                .map(|fd| Some(PollFd::from_borrowed_fd(fd, PollFlags::empty())));
            while wait_for(hang_ups.clone(), None) == [PollFlags::empty(); 2] {}
            listener.let_all_proceed();
        };
        // SAFETY: the supervisor has one thread.
        self.companions.extend(unsafe { fork(guard) });
        // It closes when this process ends, however it does.
        std::mem::forget(keeper);
    }
}
