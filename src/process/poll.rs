//! Waiting on several descriptors, some of which may be absent.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

/// What happened to each of `interests`: nothing, after a timeout or a signal.
pub fn wait_for<const N: usize>(
    interests: [Option<PollFd>; N],
    timeout: Option<Duration>,
) -> [PollFlags; N] {
    let mut present = Vec::from_iter(interests.iter().flatten().cloned());
    let timeout = timeout.and_then(|timeout| timeout.try_into().ok());
    let _ = poll(&mut present, timeout.as_ref());
    let mut ready = present.iter().map(PollFd::revents);
    interests.map(|it| it.and_then(|_| ready.next()).unwrap_or(PollFlags::empty()))
}
