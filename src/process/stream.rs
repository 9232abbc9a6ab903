//! The command's two output streams.

use std::os::fd::BorrowedFd;

/// Sees each piece of output before it is passed on. An empty piece says that this process is about
/// to fork, so any thread that the tap started has to be joined.
pub type Tap<'a> = &'a mut dyn FnMut(Stream, &[u8]);

/// When both go to one place, everything counts as `Stdout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn goes_to_stderr(self) -> bool {
        same_file(self.destination(), Self::Stderr.destination())
    }

    pub(super) fn destination(self) -> BorrowedFd<'static> {
        match self {
            Self::Stdout => rustix::stdio::stdout(),
            Self::Stderr => rustix::stdio::stderr(),
        }
    }
}

pub(super) fn same_file(a: BorrowedFd, b: BorrowedFd) -> bool {
    let identity = |fd| rustix::fs::fstat(fd).map(|stat| (stat.st_dev, stat.st_ino));
    matches!((identity(a), identity(b)), (Ok(a), Ok(b)) if a == b)
}
