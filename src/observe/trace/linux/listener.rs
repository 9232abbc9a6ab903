//! Receives the calls that the filter holds, and lets them go on.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::time::Duration;

use libc::{seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use crate::process::wait_for;

/// Wakes the other side on the same CPU, which is about to be free.
const SYNC_WAKE_UP: u64 = 1;

/// Where a call is received. Forked processes share it, so if the supervisor is killed with a call
/// in its hands, the guardian finds that call here. It is never unmapped.
#[derive(Clone, Copy)]
pub struct NotificationBuffer(NonNull<seccomp_notif>);

impl NotificationBuffer {
    pub fn new() -> Result<Self, Errno> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let page = unsafe {
            mmap_anonymous(
                std::ptr::null_mut(),
                size_of::<seccomp_notif>(),
                access,
                MapFlags::SHARED,
            )
        }?;
        NonNull::new(page.cast()).map(Self).ok_or(Errno::NOMEM)
    }

    fn read(self) -> seccomp_notif {
        // SAFETY: any bytes are valid, and one process at a time uses the buffer.
        unsafe { self.0.read_volatile() }
    }
}

pub enum Answer {
    Proceed,
    Fail(i32),
}

pub struct Listener {
    fd: OwnedFd,
    buffer: NotificationBuffer,
}

impl Listener {
    pub fn new(fd: OwnedFd, buffer: NotificationBuffer) -> Self {
        // SAFETY: the argument is a number. Kernels before 6.6 refuse it and are only slower.
        unsafe {
            libc::ioctl(
                fd.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        Self { fd, buffer }
    }

    /// To be called when the listener is readable. `None` if a signal took the call back.
    pub fn receive(&self) -> Option<seccomp_notif> {
        // SAFETY: the buffer has room for the one structure, which the kernel wants zeroed.
        let status = unsafe {
            self.buffer.0.write_bytes(0, 1);
            libc::ioctl(
                self.fd.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                self.buffer.0.as_ptr(),
            )
        };
        (status == 0).then(|| self.buffer.read())
    }

    /// Answers the call received last. If that is answered already or gone, nothing happens.
    pub fn answer(&self, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(errno) => (-errno, 0),
        };
        let response = seccomp_notif_resp {
            id: self.buffer.read().id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: the kernel only reads the response.
        unsafe {
            libc::ioctl(
                self.fd.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &response,
            )
        };
    }

    /// Whether every filtered process has ended.
    pub fn has_no_processes(&self) -> bool {
        let interest = Some(PollFd::new(self, PollFlags::empty()));
        wait_for([interest], Some(Duration::ZERO))[0].contains(PollFlags::HUP)
    }

    /// Lets every call go on unseen, until the last filtered process has ended. Were the listener
    /// closed instead, each would fail with ENOSYS.
    pub fn let_all_proceed(&self) {
        self.answer(Answer::Proceed);
        while !wait_for([Some(PollFd::new(self, PollFlags::IN))], None)[0].contains(PollFlags::HUP)
        {
            if self.receive().is_some() {
                self.answer(Answer::Proceed);
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
