//! Puts off Ctrl-C and its kin over a few steps that must be finished or undone, such as while
//! git's locks are held.

use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;

use super::signals::{action, set_action};

/// The signal that is being put off, or zero.
static ARRIVED: AtomicI32 = AtomicI32::new(0);

/// Dropping it delivers a signal that came meanwhile.
pub struct Deferred([(c_int, libc::sigaction); 3]);

impl Deferred {
    pub fn begin() -> Self {
        let handler = action(note as *const () as libc::sighandler_t, libc::SA_RESTART);
        Self([libc::SIGHUP, libc::SIGINT, libc::SIGTERM].map(|signal| {
            let previous = set_action(signal, &handler);
            if previous.sa_sigaction == libc::SIG_IGN {
                set_action(signal, &previous);
            }
            (signal, previous)
        }))
    }

    /// Whether a wait should be given up.
    pub fn is_due(&self) -> bool {
        ARRIVED.load(Ordering::Relaxed) != 0
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        for (signal, previous) in &self.0 {
            set_action(*signal, previous);
        }
        let signal = ARRIVED.swap(0, Ordering::Relaxed);
        if signal != 0 {
            super::signals::send(
                rustix::process::getpid(),
                super::signals::Reach::Process,
                signal,
            );
        }
    }
}

extern "C" fn note(signal: c_int) {
    ARRIVED.store(signal, Ordering::Relaxed);
}
