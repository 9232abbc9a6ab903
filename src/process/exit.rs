//! How a command ended, and ending this process the same way.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fmt, io};

use rustix::process::{Resource, Rlimit, setrlimit};

use super::signals;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// `None` for a wait status that reports a stop.
    pub(super) fn from_wait_status(raw: i32) -> Option<Self> {
        let status = ExitStatus::from_raw(raw);
        let signal = status.signal().map(Self::Signal);
        status.code().map(Self::Code).or(signal)
    }

    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// Ends this process as the command ended. Shells tell death by a signal from `128 + n`.
    pub fn propagate(self) -> ! {
        crate::file_owner::give_back();
        match self {
            Self::Code(code) => std::process::exit(code),
            Self::Signal(signal) => {
                // Our core dump would overwrite the command's.
                let none = Rlimit {
                    current: Some(0),
                    maximum: Some(0),
                };
                let _ = setrlimit(Resource::Core, none);
                signals::raise_default(signal, signals::Reach::Process);
                std::process::exit(128 + signal)
            }
        }
    }
}

/// Why there is no [`Exit`] to pass on.
#[derive(Debug)]
pub enum Failure {
    /// The program could not be started.
    Spawn { program: OsString, cause: io::Error },
    /// Pipes or processes ran out.
    Setup(io::Error),
    /// The command succeeded, unaware that its output could not be delivered.
    Output(io::Error),
}

impl Failure {
    /// The status that `env` gives for the same failure.
    pub fn exit(&self) -> Exit {
        Exit::Code(match self {
            Self::Spawn { cause, .. } if cause.kind() == io::ErrorKind::NotFound => 127,
            Self::Spawn { .. } | Self::Setup(_) => 126,
            Self::Output(_) => 1,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spawn { program, cause } => {
                let program = crate::text::plain(program.as_bytes());
                write!(f, "cannot run {program}: {cause}")
            }
            Self::Setup(cause) => write!(f, "cannot watch the command: {cause}"),
            Self::Output(cause) => write!(f, "cannot write the command's output: {cause}"),
        }
    }
}

impl std::error::Error for Failure {}
