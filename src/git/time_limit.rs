//! How long git and its filter programs may take. An agent's call must go ahead whatever they do,
//! whereas a verb such as `pull` may rightly wait minutes for a download or a passphrase.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use crate::error::{Error, Result};
use crate::path::RepoPath;
use crate::{limits, process};

static LIMITED: AtomicBool = AtomicBool::new(true);

/// When a filter last had to be ended, and on which file.
static HUNG: Mutex<Option<(Instant, RepoPath)>> = Mutex::new(None);

/// Turns the limit on or off for this process. At the start it is on.
pub fn limit_time(is_on: bool) {
    LIMITED.store(is_on, Relaxed);
}

pub fn is_time_limited() -> bool {
    LIMITED.load(Relaxed)
}

/// Runs `body`, which waits for some of the child processes in `pids`.
pub(super) fn within<T>(
    pids: impl FnOnce() -> Vec<u32> + Send,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if !is_time_limited() {
        return body();
    }
    process::within(limits::GIT_WAIT, pids, body)
        .unwrap_or_else(|| Err(Error::new(format!("it took over {:?}", limits::GIT_WAIT))))
}

/// Runs a step that needs `path`'s filter, unless one has just hung: each file would wait again.
pub(super) fn unless_filter_hung<T>(
    path: &RepoPath,
    step: impl FnOnce() -> Result<T>,
) -> Result<T> {
    hung_filter().map_or(Ok(()), Err)?;
    let start = Instant::now();
    let result = step();
    if result.is_err()
        && start.elapsed() >= limits::GIT_WAIT
        && let Ok(mut hung) = HUNG.lock()
    {
        *hung = Some((Instant::now(), path.clone()));
    }
    result
}

/// What to tell the user, while filters are not being run.
pub fn hung_filter() -> Option<Error> {
    let (at, path) = HUNG.lock().ok()?.clone()?;
    (is_time_limited() && at.elapsed() < limits::HUNG_FILTER_PAUSE).then(|| {
        Error::new(format!("the git filter of {path} hung and was ended"))
            .hint("see `git config --get-regexp '^filter'`")
    })
}
