//! Why a command is scanned, in words.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Untraced {
    Off,
    #[cfg_attr(
        target_os = "linux",
        allow(dead_code, reason = "for the other systems")
    )]
    System,
    IgnoresCase,
    Kernel,
    Forbidden,
    Busy,
    Names(String),
    Remembered,
    Unreadable,
    IoUring,
    Foreign,
    HardLink,
    StillOpen,
    Lease,
    Daemon,
    NoWatch,
    Nested,
    Killed,
}

/// Completes "scanned, because".
impl fmt::Display for Untraced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Off => "`trace` is off",
            Self::System => "tracing needs Linux on x86-64",
            Self::IgnoresCase => "this checkout's disk ignores case",
            Self::Kernel => "tracing needs seccomp listeners as in Linux 5.19",
            Self::Forbidden => "Yama or /proc keeps onetree from looking at its own children",
            Self::Busy => "another program is watching system calls already, or forbids it",
            Self::Names(program) => {
                return write!(f, "it names {program}, which tracing would hinder");
            }
            Self::Remembered => "tracing hindered it before",
            Self::Unreadable => "one of its processes may not be read",
            Self::IoUring => "it used io_uring",
            Self::Foreign => "it ran a 32-bit program",
            Self::HardLink => "it wrote to a file that has another hard link",
            Self::StillOpen => "it gave a new name to a file that was open for writing",
            Self::Lease => "it took a lease on a file",
            Self::Daemon => "it spoke to a container daemon",
            Self::NoWatch => "this user's inotify limit was reached",
            Self::Nested => "an onetree inside it changed files for others",
            Self::Killed => "its supervisor was killed",
        })
    }
}

/// Something that went differently because the command was traced.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Hindered {
    Privilege(String),
    Listener,
}

impl From<Hindered> for crate::error::Error {
    fn from(hindered: Hindered) -> Self {
        let what = match hindered {
            Hindered::Privilege(program) => format!("{program} ran without its privileges"),
            Hindered::Listener => "a program was refused a seccomp listener".to_owned(),
        };
        Self::new(format!("{what}, because this command was traced"))
            .hint("Run it again if it failed: from now on it is scanned")
    }
}
