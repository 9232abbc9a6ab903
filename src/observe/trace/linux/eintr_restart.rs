//! Keeps a signal from failing a held call with EINTR, on kernels that do not see to it.
//!
//! A call that waits for the supervisor can be interrupted, and is restarted only if the handler
//! has `SA_RESTART`. So a process that installs any other handler is attached with ptrace, with
//! its threads and forks, until it runs another program. When a signal comes, the interrupted
//! call is marked as one to restart. A task that a traced debugger wants is detached.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use libc::{c_int, c_long};
use rustix::io::Errno;

use super::listener::Answer;
use super::procfs;
use super::ptrace::{
    ARGUMENTS, CALL_STOP, NUMBER, RESTART_ALWAYS, RESTART_IF_ASKED, RESTART_UNLESS_HANDLED, RESULT,
    registers, request, set_registers,
};
use super::short_write::ShortWrites;
use super::syscall::{self, Request};
use super::task::{Task, next_change};
use crate::debug::OrLog;
use crate::limits;

/// Their types differ between C libraries.
const CONT: c_long = libc::PTRACE_CONT as c_long;
const DETACH: c_long = libc::PTRACE_DETACH as c_long;
const SYSCALL: c_long = libc::PTRACE_SYSCALL as c_long;
const SEIZE: c_long = libc::PTRACE_SEIZE as c_long;
const INTERRUPT: c_long = libc::PTRACE_INTERRUPT as c_long;
const LISTEN: c_long = libc::PTRACE_LISTEN as c_long;

const FOLLOW: c_int = libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACESYSGOOD;

const STOPS: [c_int; 4] = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// Whether it can work here: a sandbox may forbid ptrace, and a task has only one tracer.
pub fn is_available() -> bool {
    let own = Task(rustix::process::getpid().as_raw_pid());
    request(CONT, own, 0) == Err(Errno::SRCH)
        && procfs::status(procfs::OWN.as_ref(), "TracerPid").is_some_and(|tracer| tracer == "0")
}

#[derive(Default)]
pub struct Restarter {
    /// Tasks to let go of at their next stop.
    detaching: Vec<Task>,
    /// The task that was last detached for a debugger, which may not have attached it yet.
    yielded: Option<Task>,
    short_writes: ShortWrites,
}

impl Restarter {
    /// `task` is installing the `struct sigaction` at `address`.
    pub fn attach_if_needed(&self, task: Task, address: u64) -> Result<(), Errno> {
        let [handler, flags] = task.words(address)?;
        let interrupts = handler > libc::SIG_IGN as u64 && flags & libc::SA_RESTART as u64 == 0;
        let seize = |task| request(SEIZE, task, FOLLOW as u64).is_ok();
        if interrupts && self.yielded != Some(task) && seize(task) {
            // A thread that is not attached yet may start another meanwhile.
            while procfs::threads(task.0)
                .into_iter()
                .map(Task)
                .filter(|&thread| thread != task && seize(thread))
                .count()
                > 0
            {}
        }
        Ok(())
    }

    /// `caller` is about to become a debugger's task, or to attach `other`. Returns the answer,
    /// and a wait status that turned up meanwhile and is the supervisor's to act on.
    pub fn yield_to_debugger(
        &mut self,
        caller: Task,
        other: Option<Task>,
    ) -> (Answer, Option<(Task, c_int)>) {
        let task = other.unwrap_or(caller);
        self.yielded = Some(task);
        if other == Some(caller) || request(INTERRUPT, task, 0).is_err() {
            return (Answer::Proceed, None);
        }
        self.detaching.push(task);
        if other.is_none() {
            // It can only stop on its way out of the call, which it then makes again.
            return (Answer::Fail(RESTART_ALWAYS as i32), None);
        }
        let start = Instant::now();
        while start.elapsed() < limits::DETACH_WAIT {
            match next_change(task.0) {
                Ok(None) => std::thread::sleep(Duration::from_micros(50)),
                change => return (Answer::Proceed, change.ok().flatten()),
            }
        }
        (Answer::Proceed, None)
    }

    /// Resumes a task that has stopped. Returns what a parent without ptrace would have learnt.
    pub fn resume(&mut self, task: Task, status: c_int) -> Option<c_int> {
        if self.short_writes.follow(task, status) {
            request(SYSCALL, task, 0).or_log();
            return None;
        }
        let detaching = self
            .detaching
            .extract_if(.., |other| *other == task)
            .count()
            > 0;
        if !libc::WIFSTOPPED(status) {
            return Some(status);
        }
        let (signal, event) = (libc::WSTOPSIG(status), status >> 16);
        let job_control = event == libc::PTRACE_EVENT_STOP && STOPS.contains(&signal);
        let delivered = if event == 0 && signal != CALL_STOP {
            signal
        } else {
            0
        };
        if !job_control && !STOPS.contains(&signal) {
            mark_for_restart(task);
        }
        let how = match event {
            _ if detaching => DETACH,
            libc::PTRACE_EVENT_EXEC => DETACH,
            _ if job_control => LISTEN,
            _ => CONT,
        };
        let attached = request(how, task, delivered as u64).is_ok();
        (job_control || (!attached && STOPS.contains(&signal))).then_some(status & 0xffff)
    }
}

/// Undoes what being traced did to the call that `task` was in.
fn mark_for_restart(task: Task) {
    let Some(mut registers) = registers(task) else {
        return;
    };
    let (number, result) = (
        registers[NUMBER] as i64,
        (registers[RESULT] as i64).wrapping_neg(),
    );
    let arguments = ARGUMENTS.map(|place| registers[place]);
    let mark = match result {
        RESTART_IF_ASKED
            if syscall::decode(number, &arguments).is_some_and(|call| !may_wait(task, call)) =>
        {
            RESTART_ALWAYS
        }
        // An ignored signal wakes an attached task, and `epoll_wait` would then give up.
        _ if result == i64::from(libc::EINTR) && number >= 0 && number != libc::SYS_close => {
            RESTART_UNLESS_HANDLED
        }
        _ => return,
    };
    registers[RESULT] = -mark as u64;
    set_registers(task, &registers);
}

/// Has the supervisor of another command let go of `task`, as of a server that is to be debugged.
/// The request is a SIGCHLD with a value, which is repeated since a real one can swallow it.
pub fn ask_for(task: Task) {
    let status = |of: i32, key| procfs::status(&procfs::folder(of), key);
    let supervisor = || {
        let tracer = status(task.0, "TracerPid")?.parse().ok()?;
        let own = rustix::process::getpid().as_raw_pid();
        (tracer != own && status(tracer, "Name")? == status(own, "Name")?).then_some(tracer)
    };
    let start = Instant::now();
    while let Some(tracer) = supervisor().filter(|_| start.elapsed() < limits::DETACH_WAIT) {
        let value = libc::sigval {
            sival_ptr: task.0 as usize as *mut _,
        };
        // SAFETY: the value is only a number.
        unsafe { libc::sigqueue(tracer, libc::SIGCHLD, value) };
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Takes one SIGCHLD from a signalfd. Returns the task, if it is a request by [`ask_for`].
pub fn read_signal(signals: &OwnedFd) -> Option<Task> {
    let mut bytes = [0; size_of::<libc::signalfd_siginfo>()];
    rustix::io::read(signals, &mut bytes).ok()?;
    // SAFETY: the structure is all numbers.
    let signal: libc::signalfd_siginfo = unsafe { std::mem::transmute(bytes) };
    (signal.ssi_code == libc::SI_QUEUE).then_some(Task(signal.ssi_int))
}

/// Opening a FIFO waits by itself, and programs count on an alarm to end that.
fn may_wait(task: Task, call: Request) -> bool {
    let (name, flags) = match call {
        Request::Open(name, flags) => (name, flags),
        Request::OpenHow(name, how) => (name, task.words(how).map_or(0, |[flags]| flags as c_int)),
        _ => return false,
    };
    let is_fifo = |spelling: Vec<u8>| {
        rustix::fs::stat(task.reach(name.folder, &spelling))
            .is_ok_and(|found| rustix::fs::FileType::from_raw_mode(found.st_mode).is_fifo())
    };
    flags & (libc::O_NONBLOCK | libc::O_RDWR) == 0 && task.spelling(name).is_ok_and(is_fifo)
}
