//! Systems on which nothing can be traced without root.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::process::Pid;

use super::{Enclosure, Job, Knock, Outcome, Untraced};
use crate::config::Level;
use crate::process::{Launch, Launcher};

/// There is none.
pub enum Tracer {}

impl Tracer {
    pub fn new(_: Level, _: impl FnOnce() -> Job) -> Result<Self, Untraced> {
        Err(Untraced::System)
    }

    pub(super) fn check(_: Level) -> Result<Option<&'static str>, Untraced> {
        Err(Untraced::System)
    }

    pub fn finish(self) -> Outcome {
        match self {}
    }
}

impl Launcher for Tracer {
    fn start(&mut self, _: Launch) -> io::Result<Pid> {
        match *self {}
    }

    fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        match *self {}
    }

    fn replace(&mut self) {}
}

pub fn knock(_: Knock) -> Enclosure {
    Enclosure::None
}
