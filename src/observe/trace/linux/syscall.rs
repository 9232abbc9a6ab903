//! The system calls that are held for the supervisor, and what each one asks for. One table serves
//! the filter, the supervisor and `eintr_restart`, so that they cannot disagree.

use libc::{c_int, c_long};
use rustix::io::Errno;

/// A test that the filter makes on the low half of an argument.
#[derive(Clone, Copy)]
pub enum Only {
    Always,
    AnyBit(usize, u32),
    OneOf(usize, &'static [u32]),
    /// A new action for a signal that can come from outside.
    Handler,
}

/// What a group of calls is held for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Writes,
    EintrRestart,
    Privilege,
}

pub struct Trap {
    pub number: c_long,
    pub only: Only,
    pub purpose: Purpose,
    decode: fn(&[u64; 6]) -> Request,
}

/// A path in the caller's memory, which starts at a descriptor's folder if it is relative.
#[derive(Clone, Copy)]
pub struct Name {
    pub folder: c_int,
    /// 0 for the descriptor's own file.
    pub address: u64,
}

#[derive(Clone, Copy)]
pub enum Request {
    Open(Name, c_int),
    /// The flags are at this address.
    OpenHow(Name, u64),
    Truncate(Name),
    Chmod(Name),
    Link {
        from: Name,
        to: Name,
    },
    Symlink(Name),
    Unlink(Name),
    Rename {
        from: Name,
        to: Name,
        flags: u32,
    },
    /// The parameters are at this address.
    IoUring(u64),
    /// The new action is at this address.
    Sigaction(u64),
    /// This task is about to get another tracer; `None` for the caller.
    Debug(Option<i32>),
    Listen,
    Lease,
    LocalSocket,
    Exec(Name),
    Nothing,
}

pub const WRITE_FLAGS: c_int = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// Signals that a task brings on itself, and so never gets while it waits for the supervisor.
pub const SYNCHRONOUS: [c_int; 7] = [
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGSEGV,
    libc::SIGSYS,
];

/// `F_SETLEASE`, and `F_SETDELEG`, which libc lacks.
const LEASING: &[u32] = &[libc::F_SETLEASE as u32, 1040];

/// `PTRACE_TRACEME`, `PTRACE_ATTACH` and `PTRACE_SEIZE`.
const ATTACHING: &[u32] = &[0, 16, 0x4206];

fn at(folder: u64, address: u64) -> Name {
    Name {
        folder: folder as c_int,
        address,
    }
}

fn here(address: u64) -> Name {
    Name {
        folder: libc::AT_FDCWD,
        address,
    }
}

const fn trap(
    purpose: Purpose,
    number: c_long,
    only: Only,
    decode: fn(&[u64; 6]) -> Request,
) -> Trap {
    Trap {
        number,
        only,
        purpose,
        decode,
    }
}

#[rustfmt::skip]
pub const TRAPS: &[Trap] = {
    use {Only::*, Purpose::*, Request::*, libc::*};
    const WRITING: u32 = WRITE_FLAGS as u32;
    &[
        trap(Writes, SYS_openat, AnyBit(2, WRITING), |a| Open(at(a[0], a[1]), a[2] as c_int)),
        trap(Writes, SYS_openat2, Always, |a| OpenHow(at(a[0], a[1]), a[2])),
        trap(Writes, SYS_truncate, Always, |a| Truncate(here(a[0]))),
        trap(Writes, SYS_fchmodat, Always, |a| Chmod(at(a[0], a[1]))),
        trap(Writes, SYS_fchmodat2, Always, |a| Chmod(at(a[0], a[1]))),
        // Unpackers call this for every file that they have open, where it is seen anyway.
        trap(Writes, SYS_fchmod, AnyBit(1, S_IXUSR), |a| Chmod(at(a[0], 0))),
        trap(Writes, SYS_linkat, Always, |a| Link { from: at(a[0], a[1]), to: at(a[2], a[3]) }),
        trap(Writes, SYS_symlinkat, Always, |a| Symlink(at(a[1], a[2]))),
        trap(Writes, SYS_unlinkat, OneOf(2, &[0]), |a| Unlink(at(a[0], a[1]))),
        trap(Writes, SYS_renameat, Always, |a| renaming(at(a[0], a[1]), at(a[2], a[3]), 0)),
        trap(Writes, SYS_renameat2, Always, |a| renaming(at(a[0], a[1]), at(a[2], a[3]), a[4])),
        trap(Writes, SYS_fcntl, OneOf(1, LEASING), |_| Lease),
        trap(Writes, SYS_socket, OneOf(0, &[AF_UNIX as u32]), |_| LocalSocket),
        trap(Writes, SYS_io_uring_setup, Always, |a| IoUring(a[1])),
        trap(Writes, SYS_seccomp, AnyBit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as u32), |a| {
            // Without a program, it only asks whether the flag is known.
            if a[2] == 0 { Nothing } else { Listen }
        }),
        trap(Writes, SYS_open, AnyBit(1, WRITING), |a| Open(here(a[0]), a[1] as c_int)),
        trap(Writes, SYS_creat, Always, |a| Open(here(a[0]), O_CREAT | O_WRONLY | O_TRUNC)),
        trap(Writes, SYS_chmod, Always, |a| Chmod(here(a[0]))),
        trap(Writes, SYS_link, Always, |a| Link { from: here(a[0]), to: here(a[1]) }),
        trap(Writes, SYS_symlink, Always, |a| Symlink(here(a[1]))),
        trap(Writes, SYS_unlink, Always, |a| Unlink(here(a[0]))),
        trap(Writes, SYS_rename, Always, |a| renaming(here(a[0]), here(a[1]), 0)),
        trap(EintrRestart, SYS_rt_sigaction, Handler, |a| Sigaction(a[1])),
        trap(EintrRestart, SYS_ptrace, OneOf(0, ATTACHING), |a| Debug((a[0] != 0).then_some(a[1] as i32))),
        trap(Privilege, SYS_execve, Always, |a| Exec(here(a[0]))),
        trap(Privilege, SYS_execveat, Always, |a| Exec(at(a[0], a[1]))),
    ]
};

fn renaming(from: Name, to: Name, flags: u64) -> Request {
    Request::Rename {
        from,
        to,
        flags: flags as u32,
    }
}

/// `None` for a call that is never held.
pub fn decode(number: c_long, arguments: &[u64; 6]) -> Option<Request> {
    let trap = TRAPS.iter().find(|trap| trap.number == number)?;
    let is_held = match trap.only {
        Only::Always | Only::Handler => true,
        Only::AnyBit(argument, bits) => arguments[argument] as u32 & bits != 0,
        Only::OneOf(argument, values) => values.contains(&(arguments[argument] as u32)),
    };
    is_held.then(|| (trap.decode)(arguments))
}

/// `AUDIT_ARCH_X86_64`.
pub const NATIVE: u32 = 0xc000_003e;

/// A 32-bit program's common writes. They are held only to learn that it is time to scan.
pub fn foreign_traps() -> Vec<(u32, Only)> {
    const OPEN: u32 = 5;
    const OPENAT: u32 = 295;
    const CREAT_LINK_UNLINK_CHMOD_RENAME_SYMLINK: [u32; 6] = [8, 9, 10, 15, 38, 83];
    const UNLINKAT_RENAMEAT: [u32; 2] = [301, 302];
    let opens = [(OPEN, 1), (OPENAT, 2)]
        .map(|(number, flags)| (number, Only::AnyBit(flags, WRITE_FLAGS as u32)));
    let others = UNLINKAT_RENAMEAT
        .into_iter()
        .chain(CREAT_LINK_UNLINK_CHMOD_RENAME_SYMLINK);
    opens
        .into_iter()
        .chain(others.map(|number| (number, Only::Always)))
        .collect()
}

/// The result of a raw system call.
pub fn checked(status: i64) -> Result<i64, Errno> {
    match status {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        _ => Ok(status),
    }
}
