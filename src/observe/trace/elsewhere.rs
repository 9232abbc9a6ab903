//! Systems on which nothing is traced.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::process::Pid;

use super::job::{Job, NestedActivity, Outcome, ParentTrace};
use super::untraced::Untraced;
use crate::process::{Launch, Launcher};

/// There is none.
pub enum Tracer {}

impl Tracer {
    pub fn new(_: impl FnOnce() -> Job) -> Result<Self, Untraced> {
        Err(Untraced::System)
    }

    pub(super) fn check() -> Result<Option<&'static str>, Untraced> {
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

pub fn notify_supervisor(_: NestedActivity) -> ParentTrace {
    ParentTrace::None
}
