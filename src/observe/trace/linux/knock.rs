//! How an onetree inside a traced command speaks to the supervisor: by opening a path that cannot
//! exist. That reaches it through `env -i` and sandboxes, and costs one failed call elsewhere.

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::observe::trace::{Enclosure, Knock as Says};
use crate::session::SessionId;

const DOOR: &str = "/dev/null/onetree/";
const OPEN: OFlags = OFlags::WRONLY
    .union(OFlags::NOCTTY)
    .union(OFlags::DIRECTORY);

/// Whether an open with these flags is worth reading as a knock.
pub fn may_be(flags: i32) -> bool {
    OFlags::from_bits_retain(flags.cast_unsigned()).contains(OPEN)
}

/// What follows [`DOOR`].
pub struct Knock(Vec<u8>);

impl Knock {
    fn of(says: Says) -> Self {
        Self(match says {
            Says::Reading => b"reading".to_vec(),
            Says::Writing => b"writing".to_vec(),
            Says::Calling(session) => format!(
                "{:x}",
                xxhash_rust::xxh3::xxh3_64(session.as_str().as_bytes())
            )
            .into_bytes(),
        })
    }

    pub fn read(path: &[u8]) -> Option<Self> {
        Some(Self(path.strip_prefix(DOOR.as_bytes())?.to_vec()))
    }

    /// Whether writes may follow that are not simply `session`'s.
    pub fn rivals(&self, session: &SessionId) -> bool {
        [Says::Reading, Says::Calling(session)]
            .into_iter()
            .all(|harmless| Self::of(harmless).0 != self.0)
    }
}

pub fn knock(says: Says) -> Enclosure {
    match rustix::fs::open(
        [DOOR.as_bytes(), &Knock::of(says).0].concat(),
        OPEN,
        Mode::empty(),
    ) {
        Err(Errno::ALREADY) => Enclosure::Tracing,
        Err(Errno::BUSY) => Enclosure::Scanning,
        _ => Enclosure::None,
    }
}

pub fn reply(tracing: bool) -> i32 {
    if tracing { libc::EALREADY } else { libc::EBUSY }
}
