//! How an onetree inside a traced command speaks to the supervisor: by opening a path that cannot
//! exist. That reaches it through `env -i` and sandboxes, and costs one failed call elsewhere.

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::observe::trace::job::{NestedActivity, ParentTrace};
use crate::session::SessionId;

const PREFIX: &str = "/dev/null/onetree/";
const OPEN: OFlags = OFlags::WRONLY
    .union(OFlags::NOCTTY)
    .union(OFlags::DIRECTORY);

/// Whether an open with these flags is worth reading as a message.
pub fn may_be_message(flags: i32) -> bool {
    OFlags::from_bits_retain(flags.cast_unsigned()).contains(OPEN)
}

/// What follows [`PREFIX`].
pub struct Message(Vec<u8>);

impl Message {
    fn of(activity: NestedActivity) -> Self {
        Self(match activity {
            NestedActivity::Reading => b"reading".to_vec(),
            NestedActivity::Writing => b"writing".to_vec(),
            NestedActivity::Calling(session) => format!(
                "{:x}",
                xxhash_rust::xxh3::xxh3_64(session.as_str().as_bytes())
            )
            .into_bytes(),
        })
    }

    pub fn read(path: &[u8]) -> Option<Self> {
        Some(Self(path.strip_prefix(PREFIX.as_bytes())?.to_vec()))
    }

    /// Whether writes may follow that are not simply `session`'s.
    pub fn may_write_for_others(&self, session: &SessionId) -> bool {
        [NestedActivity::Reading, NestedActivity::Calling(session)]
            .into_iter()
            .all(|harmless| Self::of(harmless).0 != self.0)
    }
}

pub fn notify_supervisor(activity: NestedActivity) -> ParentTrace {
    match rustix::fs::open(
        [PREFIX.as_bytes(), &Message::of(activity).0].concat(),
        OPEN,
        Mode::empty(),
    ) {
        Err(Errno::ALREADY) => ParentTrace::Tracing,
        Err(Errno::BUSY) => ParentTrace::Scanning,
        _ => ParentTrace::None,
    }
}

pub fn reply(tracing: bool) -> i32 {
    if tracing { libc::EALREADY } else { libc::EBUSY }
}
