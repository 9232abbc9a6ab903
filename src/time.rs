//! Wall-clock moments, as the ledger stores them.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use once_cell::sync::Lazy;
use serde::{Deserialize, Serialize};

/// Nanoseconds since the Unix epoch.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Timestamp(#[serde(with = "postcard::fixint::le")] pub u64);

/// `ONETREE_CLOCK_AHEAD`, in seconds, lets a test live through days.
static AHEAD: Lazy<Duration> = Lazy::new(|| {
    let seconds = std::env::var("ONETREE_CLOCK_AHEAD")
        .ok()
        .and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(0))
});

impl Timestamp {
    pub fn now() -> Self {
        Self::from(SystemTime::now()) + *AHEAD
    }

    /// This moment as git and the file system would have noted it.
    pub fn on_system_clock(self) -> Self {
        self - *AHEAD
    }

    /// The moment to judge by what is old enough to delete. Only a debug build lets
    /// `ONETREE_CLOCK_AHEAD` bring that on.
    pub fn for_deleting(self) -> Self {
        if cfg!(debug_assertions) {
            self
        } else {
            self.on_system_clock()
        }
    }

    /// A time as `stat` gives it. One before the epoch counts as the epoch.
    pub fn of_stat(seconds: i64, nanos: i64) -> Self {
        let total = seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self(u64::try_from(total).unwrap_or(0))
    }

    /// Zero when `earlier` is later, as it is after the clock was set back.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).map_or(0, nanos))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + Duration::from_nanos(time.0)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(duration)))
    }
}

/// `now`, `3 min ago`, `2 h ago`, `5 days ago`.
pub fn ago(age: Duration) -> String {
    match age.as_secs() / 60 {
        0 => "now".to_owned(),
        minutes @ 1..120 => format!("{minutes} min ago"),
        minutes @ 120..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// git dates a commit by the kernel's coarse clock, which can still be in the second before ours.
const CLOCK_LAG: Duration = Duration::from_millis(100);

/// Whether one of git's dates, which are whole seconds, can be from after `moment`.
pub fn is_dated_since(seconds: i64, moment: Timestamp) -> bool {
    Timestamp::of_stat(seconds + 1, 0) + CLOCK_LAG >= moment.on_system_clock()
}
