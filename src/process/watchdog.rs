//! Ends child processes that take too long, so that the wait for them ends too.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::Pid;

use super::info::{Info, info};
use super::jobs::with_descendants;
use super::signals::{Reach, send};
use crate::debug::OrLog;

/// Between SIGTERM, on which git removes its locks, and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// Runs `body`. If that is not done within `limit`, it ends the children of this process among
/// `pids`, and all that they have started. The result is then `None`.
pub fn within<T>(
    limit: Duration,
    pids: impl FnOnce() -> Vec<u32> + Send,
    body: impl FnOnce() -> T,
) -> Option<T> {
    let (running, done) = mpsc::channel::<()>();
    let watch = move || {
        let is_late = done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
        if is_late {
            let found = pids().into_iter().filter_map(info);
            let children = found.filter(|it| it.parent == std::process::id());
            let late = Vec::from_iter(children.flat_map(with_descendants));
            signal_all(&late, libc::SIGTERM);
            let _ = done.recv_timeout(GRACE);
            signal_all(&late, libc::SIGKILL);
        }
        is_late
    };
    thread::scope(|scope| {
        let watchdog = thread::Builder::new().spawn_scoped(scope, watch).or_log();
        let value = body();
        drop(running);
        let was_late = watchdog.is_some_and(|it| it.join().unwrap_or(true));
        (!was_late).then_some(value)
    })
}

fn signal_all(processes: &[Info], signal: i32) {
    let is_there = |it: &&Info| info(it.pid).is_some_and(|now| now.started == it.started);
    let there = processes.iter().filter(is_there);
    for pid in there.filter_map(|it| Pid::from_raw(it.pid.cast_signed())) {
        send(pid, Reach::Process, signal);
    }
}
