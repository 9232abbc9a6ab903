//! Requests to a task that is attached with ptrace, and its registers.

use libc::{c_int, c_long};
use rustix::io::Errno;

use super::syscall;
use super::task::Task;
use crate::debug::OrLog;

const GETREGS: c_long = 12;
const SETREGS: c_long = 13;

/// The kernel's own results for an interrupted call, which a program never sees.
pub const RESTART_IF_ASKED: i64 = 512;
pub const RESTART_ALWAYS: i64 = 513;
pub const RESTART_UNLESS_HANDLED: i64 = 514;

/// What a task stops with on its way into or out of a call.
pub const CALL_STOP: c_int = libc::SIGTRAP | 0x80;

/// x86-64's `user_regs_struct`, and the places in it.
pub type Registers = [u64; 27];
pub const RESULT: usize = 10;
pub const NUMBER: usize = 15;
pub const ARGUMENTS: [usize; 6] = [14, 13, 12, 7, 9, 8];

pub fn registers(task: Task) -> Option<Registers> {
    let mut registers: Registers = [0; _];
    request(GETREGS, task, registers.as_mut_ptr() as u64).ok()?;
    Some(registers)
}

pub fn set_registers(task: Task, registers: &Registers) {
    request(SETREGS, task, registers.as_ptr() as u64).or_log();
}

pub fn request(what: c_long, task: Task, data: u64) -> Result<(), Errno> {
    // SAFETY: `data` is a number, or for GETREGS and SETREGS the address of a whole `Registers`.
    let status =
        unsafe { libc::syscall(libc::SYS_ptrace, what, c_long::from(task.0), 0usize, data) };
    syscall::checked(status).map(drop)
}
