//! Which view to use. They are numbered folders, each with a lock file beside it that is never
//! removed; its time says when the view was last entered.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::disk;
use super::request::{Progress, Report};
use crate::error::{Context, Error, Result};
use crate::time::Timestamp;
use crate::{files, limits, text};

/// A view's folder, ours until this is dropped.
pub struct ViewLease {
    pub folder: PathBuf,
    lock: File,
}

impl ViewLease {
    /// A free view: one that `suits`; or else one that has been unused for `idle`, a new one, or the
    /// one that was entered longest ago, so that sessions at work keep their builds.
    pub fn take(
        views: &Path,
        suits: impl Fn(&Path) -> bool,
        idle: Duration,
        report: Report,
    ) -> Result<Self> {
        let unusable = || format!("cannot use {}", text::plain_path(views));
        files::private_folder(views).with_context(unusable)?;
        let views = views.canonicalize().with_context(unusable)?;
        let (start, mut told) = (Instant::now(), false);
        let mut numbers = Vec::from_iter(1..=limits::VIEWS);
        numbers.sort_by_cached_key(|&number| {
            let folder = views.join(number.to_string());
            match unused_for(&views, number).filter(|_| folder.exists()) {
                Some(time) if suits(&folder) => (0, time),
                Some(time) if time > idle => (1, time),
                None => (2, Duration::ZERO),
                Some(time) => (3, Duration::MAX - time),
            }
        });
        while start.elapsed() < limits::VIEW_WAIT {
            for &number in &numbers {
                if let Some(lease) = Self::try_take(&views, number).with_context(unusable)? {
                    lease.lock.set_modified(Timestamp::now().into())?;
                    fs::create_dir_all(&lease.folder)?;
                    return Ok(lease);
                }
            }
            if !std::mem::replace(&mut told, true) {
                report(Progress::Waiting);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Err(Error::new(format!(
            "all {} views of this checkout are still in use",
            limits::VIEWS
        ))
        .hint("end a command that runs under `onetree run --alone`, then try again"))
    }

    fn try_take(views: &Path, number: usize) -> Result<Option<Self>> {
        let lock = File::options()
            .append(true)
            .create(true)
            .open(lock_file(views, number))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        Ok(Some(Self {
            folder: views.join(number.to_string()),
            lock,
        }))
    }
}

fn lock_file(views: &Path, number: usize) -> PathBuf {
    views.join(format!("{number}.lock"))
}

fn unused_for(views: &Path, number: usize) -> Option<Duration> {
    let entered = lock_file(views, number).metadata().ok()?.modified().ok()?;
    Some(Timestamp::now().since(entered.into()))
}

/// Removes the views that nobody has entered for a long time. `all` holds a folder for each checkout.
pub fn expire_all(all: &Path) -> Result<()> {
    fs::read_dir(all)?.try_for_each(|views| expire(&views?.path()))
}

fn expire(views: &Path) -> Result<()> {
    for number in 1..=limits::VIEWS {
        let unused = unused_for(views, number).is_some_and(|time| time > limits::VIEW_KEEP);
        if unused && let Some(lease) = ViewLease::try_take(views, number)? {
            disk::remove(&lease.folder)?;
        }
    }
    Ok(())
}
