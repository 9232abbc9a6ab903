//! Finishes a blocking write that an ignored signal has cut short.
//!
//! The kernel drops such a signal unless the task is attached with ptrace. Then it wakes the task,
//! and a write that has begun returns its count so far, which unbuffered Python takes for all. So
//! the call is made again for the rest, and the program is given the sum.

use libc::c_int;

use super::procfs;
use super::ptrace::{
    ARGUMENTS, CALL_STOP, NUMBER, RESTART_ALWAYS, RESULT, Registers, registers, set_registers,
};
use super::task::Task;

const IGNORED_BY_DEFAULT: [c_int; 4] = [libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH];

/// With these, it is the call itself that says why it can go no further.
const RAISED_BY_WRITING: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

struct Repeat {
    task: Task,
    /// As they were when the call returned early.
    registers: Registers,
    has_begun: bool,
}

#[derive(Default)]
pub struct ShortWrites(Vec<Repeat>);

impl ShortWrites {
    /// To be called with each wait status. Returns whether the task is to run, with no signal,
    /// until it next enters or leaves a call.
    pub fn follow(&mut self, task: Task, status: c_int) -> bool {
        let repeat = self.0.extract_if(.., |it| it.task == task).next();
        let (signal, event) = (libc::WSTOPSIG(status), status >> 16);
        if !libc::WIFSTOPPED(status) || event == libc::PTRACE_EVENT_EXEC {
            return false;
        }
        if let Some(mut repeat) = repeat {
            if signal == CALL_STOP && !repeat.has_begun {
                repeat.has_begun = true;
                self.0.push(repeat);
                return true;
            }
            if let Some(now) = registers(task).filter(|_| repeat.has_begun) {
                repeat.registers[RESULT] += u64::try_from(now[RESULT] as i64).unwrap_or(0);
            }
            set_registers(task, &repeat.registers);
        }
        event == 0 && signal != CALL_STOP && self.begin(task, signal)
    }

    fn begin(&mut self, task: Task, signal: c_int) -> bool {
        let Some(cut) = registers(task).filter(|it| is_short(it) && is_ignored(task, signal))
        else {
            return false;
        };
        let mut rest = cut;
        rest[ARGUMENTS[1]] += cut[RESULT];
        rest[ARGUMENTS[2]] -= cut[RESULT];
        rest[RESULT] = -RESTART_ALWAYS as u64;
        set_registers(task, &rest);
        self.0.push(Repeat {
            task,
            registers: cut,
            has_begun: false,
        });
        true
    }
}

/// Also for a receive that was told to wait for all.
fn is_short(registers: &Registers) -> bool {
    let [_, _, length, flags, ..] = ARGUMENTS.map(|place| registers[place]);
    let moves_all = match registers[NUMBER] as i64 {
        libc::SYS_write | libc::SYS_sendto => true,
        libc::SYS_recvfrom => flags as c_int == libc::MSG_WAITALL,
        _ => false,
    };
    moves_all && (1..length as i64).contains(&(registers[RESULT] as i64))
}

fn is_ignored(task: Task, signal: c_int) -> bool {
    let is_in = |set| {
        let mask = procfs::status(&procfs::folder(task.0), set)?;
        Some(u64::from_str_radix(&mask, 16).ok()? >> (signal - 1) & 1 == 1)
    };
    !RAISED_BY_WRITING.contains(&signal)
        && (is_in("SigIgn") == Some(true)
            || IGNORED_BY_DEFAULT.contains(&signal) && is_in("SigCgt") == Some(false))
}
