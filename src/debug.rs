//! `ONETREE_LOG`: why onetree decided as it did, and the errors that it went on after.
//!
//! As with `GIT_TRACE`, an absolute path names a file to append to, and any other value but `0` means
//! stderr. A hook's stderr belongs to its agent, so a file is the way to watch hooks.

use std::fmt::{Arguments, Display};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::panic::Location;
use std::path::PathBuf;

use once_cell::sync::Lazy;

static TARGET: Lazy<Option<PathBuf>> = Lazy::new(|| {
    let value = std::env::var_os("ONETREE_LOG")?;
    (!value.is_empty() && value != "0").then(|| value.into())
});

/// Logs one line. Its arguments are evaluated only when logging is on.
macro_rules! debug {
    ($($message:tt)*) => {
        if $crate::debug::is_on() {
            $crate::debug::write(format_args!($($message)*))
        }
    };
}
pub(crate) use debug;

pub fn is_on() -> bool {
    TARGET.is_some()
}

/// Opens the file each time, since a forked supervisor closes the descriptors that it inherits.
pub fn write(message: Arguments) {
    let text = crate::text::plain(message.to_string());
    let line = format!("onetree[{}]: {text}\n", std::process::id());
    // There is nowhere left to report a failure to.
    let _ = match TARGET.as_ref().filter(|path| path.is_absolute()) {
        Some(path) => (File::options().append(true).create(true).mode(0o600))
            .open(path)
            .and_then(|mut file| file.write_all(line.as_bytes())),
        None => std::io::stderr().write_all(line.as_bytes()),
    };
}

/// For a failure that must not stop the caller.
pub trait OrLog<T> {
    /// [`Result::ok`], with the error and the caller's place in the source logged.
    fn or_log(self) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    #[track_caller]
    fn or_log(self) -> Option<T> {
        let place = Location::caller();
        self.inspect_err(|error| debug!("{place}: ignored: {error}"))
            .ok()
    }
}
