//! Why a command is scanned, in words.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Job, Tracer};
use crate::config::{Feature, Level};
use crate::work::Work;
use crate::{files, limits, text};

/// In the ledger's folder: the last command that was scanned for a reason of its own.
const NOTE: &str = "untraced";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Untraced {
    Off,
    System,
    Kernel,
    Privilege,
    NoEintrRestart,
    Forbidden,
    Busy,
    Names(String),
    Remembered,
    Unreadable,
    IoUring,
    Foreign,
    HardLink,
    NoWatch,
    Nested,
    Killed,
}

/// Completes "scanned, because".
impl fmt::Display for Untraced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Off => "`trace` is off",
            Self::System => "tracing needs Linux on x86-64 or aarch64",
            Self::Kernel => "tracing needs seccomp listeners as in Linux 5.19",
            Self::Privilege => {
                "tracing would take their privileges from setuid programs such as sudo (`onetree tier trace on` accepts that)"
            }
            Self::NoEintrRestart => {
                "a signal could interrupt a traced call here (`onetree tier trace on` accepts that)"
            }
            Self::Forbidden => "Yama or /proc keeps onetree from looking at its own children",
            Self::Busy => "another program is watching system calls already, or forbids it",
            Self::Names(program) => return write!(f, "it names {program}, which tracing would hinder"),
            Self::Remembered => "tracing hindered it before",
            Self::Unreadable => "one of its processes may not be read",
            Self::IoUring => "it used io_uring",
            Self::Foreign => "it ran a 32-bit program",
            Self::HardLink => "it wrote to a file that has another hard link",
            Self::NoWatch => "this user's inotify limit was reached",
            Self::Nested => "an onetree inside it changed files for others",
            Self::Killed => "its supervisor was killed",
        })
    }
}

impl Job {
    /// Leaves word for [`explain`].
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "only Linux traces")
    )]
    pub(super) fn note(&self, why: &Untraced) {
        let line = format!("`{}`, because {why}", crate::shell::label(&self.text));
        // It only adds to what `doctor` can say.
        let _ = std::fs::write(self.notes.join(NOTE), line);
    }
}

/// Which evidence `run` gets in this checkout, and why, as one or two sentences.
pub fn explain(work: &Work) -> String {
    let caveat = match work.config().level(Feature::Trace) {
        Level::Off => Err(Untraced::Off),
        level => Tracer::check(level),
    };
    let traced = match caveat {
        Ok(caveat) => format!(
            "Commands under `run` are traced, {}.",
            caveat.unwrap_or("since they lose nothing by it here")
        ),
        Err(why) => return format!("Commands are scanned, because {why}."),
    };
    match files::read(&work.ledger().folder().join(NOTE), limits::CONFIG_BYTES) {
        Ok(last) => format!(
            "{traced} The last one that had to be scanned was {}.",
            text::plain(last)
        ),
        Err(_) => traced,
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
