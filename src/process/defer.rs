//! Puts off Ctrl-C and its kin over a few steps that must be finished or undone, such as while
//! git's locks are held.

use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;

use super::signals::{Reach, action, catch_unless_ignored, send, set_action};

/// The signal that is being put off, or zero.
static ARRIVED: AtomicI32 = AtomicI32::new(0);

/// Dropping it delivers a signal that came meanwhile.
pub struct Deferred([(c_int, libc::sigaction); 3]);

impl Deferred {
    pub fn begin() -> Self {
        let handler = action(note as *const () as libc::sighandler_t, libc::SA_RESTART);
        let signals = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
        Self(signals.map(|signal| (signal, catch_unless_ignored(signal, &handler))))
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
            send(rustix::process::getpid(), Reach::Process, signal);
        }
    }
}

extern "C" fn note(signal: c_int) {
    ARRIVED.store(signal, Ordering::Relaxed);
}
