//! The seccomp filter. It never denies a call: it holds some until the supervisor has looked.

use std::os::fd::{FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_ulong, sock_filter};
use rustix::io::Errno;

use super::syscall::{NATIVE, Only, Purpose, SYNCHRONOUS, TRAPS, checked, foreign_traps};

/// Makes a signal restart a held call. Kernels that lack it need `eintr_restart`.
const RESTART_BEFORE_RECV: c_ulong = 1 << 6;

/// `SPEC_ALLOW` keeps the kernel from turning on slow mitigations for a filtered process.
const FLAGS: c_ulong = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
    | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
    | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;

/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

const ALLOW: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_ALLOW);
const HOLD: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);

/// Whether the kernel can hold calls as we need, which it can since 5.19.
pub fn is_supported() -> bool {
    knows(FLAGS)
}

pub fn kernel_restarts() -> bool {
    knows(FLAGS | RESTART_BEFORE_RECV)
}

/// The kernel checks the flags before it reads the program.
fn knows(flags: c_ulong) -> bool {
    set_filter(flags, None).err() == Some(Errno::FAULT)
}

/// Filters this process and all that it starts, and returns the listener.
pub fn install(purposes: &[Purpose]) -> Result<OwnedFd, Errno> {
    let mut code = program(purposes);
    let program = libc::sock_fprog {
        len: code.len() as u16,
        filter: code.as_mut_ptr(),
    };
    let restart = if kernel_restarts() {
        RESTART_BEFORE_RECV
    } else {
        0
    };
    match set_filter(FLAGS | restart, Some(&program)) {
        Err(Errno::ACCESS) => {
            rustix::thread::set_no_new_privs(true)?;
            set_filter(FLAGS | restart, Some(&program))
        }
        other => other,
    }
}

fn set_filter(flags: c_ulong, program: Option<&libc::sock_fprog>) -> Result<OwnedFd, Errno> {
    let program = program.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the kernel only reads the program, and answers a null one with EFAULT.
    let fd = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            program,
        )
    };
    // SAFETY: with `NEW_LISTENER`, success is a new descriptor.
    checked(fd).map(|fd| unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

fn program(purposes: &[Purpose]) -> Vec<sock_filter> {
    let wanted = TRAPS.iter().filter(|trap| purposes.contains(&trap.purpose));
    let native = table(wanted.map(|trap| (trap.number as u32, trap.only)));
    let foreign = table(foreign_traps());
    let choice = [load(ARCHITECTURE), jump(BPF_JEQ, NATIVE, foreign.len(), 0)];
    [&choice[..], &foreign, &native].concat()
}

fn table(traps: impl IntoIterator<Item = (u32, Only)>) -> Vec<sock_filter> {
    let mut code = vec![load(NUMBER)];
    for (number, only) in traps {
        let verdict = verdict(only);
        code.push(jump(BPF_JEQ, number, 0, verdict.len()));
        code.extend(verdict);
    }
    code.push(ALLOW);
    code
}

/// Code that always returns.
fn verdict(only: Only) -> Vec<sock_filter> {
    let low = |argument: usize| load(ARGUMENTS + 8 * argument as u32);
    let on_any = |values: &[u32], result| -> Vec<sock_filter> {
        values
            .iter()
            .flat_map(|&value| [jump(BPF_JEQ, value, 0, 1), result])
            .collect()
    };
    match only {
        Only::Always => vec![HOLD],
        Only::AnyBit(argument, bits) => {
            vec![low(argument), jump(BPF_JSET, bits, 0, 1), HOLD, ALLOW]
        }
        Only::OneOf(argument, values) => {
            [vec![low(argument)], on_any(values, HOLD), vec![ALLOW]].concat()
        }
        Only::Handler => [
            vec![low(0)],
            on_any(&SYNCHRONOUS.map(i32::unsigned_abs), ALLOW),
            // A null action only asks for the present one.
            vec![low(1), jump(BPF_JEQ, 0, 0, 3), load(ARGUMENTS + 12)],
            on_any(&[0], ALLOW),
            vec![HOLD],
        ]
        .concat(),
    }
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// Skips `yes` instructions if the test holds, and `no` if not.
fn jump(test: u32, value: u32, yes: usize, no: usize) -> sock_filter {
    sock_filter {
        jt: yes as u8,
        jf: no as u8,
        ..statement(BPF_JMP | test, value)
    }
}
