//! Everything that a ledger stores. This is format 1: postcard goes by position, so a change to
//! any type reachable from here is a new format, but for a variant added at the end of an enum.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Image, ImageId, Stamp};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::{Owner, Process, Session, SessionId};
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// First, because readers pick these out by their tag and decode them only on demand.
    File(RepoPath, FileRecord),
    /// Ends what a compaction wrote.
    Compacted(Compacted),
    Session(Session),
    Seen(Seen),
    Ended(SessionId, Timestamp),
    Began(CallRecord),
    /// One call of a session is over, or all of its hook calls.
    Finished(SessionId, Option<CallKey>, Timestamp),
    /// A notice named these files to the session.
    Named(SessionId, Timestamp, Vec<RepoPath>),
    /// A whole-file write over this image was refused, which happens once.
    Refused(SessionId, RepoPath, Image),
    Commit(Oid, Owner, Timestamp),
    /// The branch that the session knows it is on.
    OnBranch(SessionId, Option<BString>),
    News(SessionId, Timestamp, News),
    /// The session has been told its news up to then.
    Heard(SessionId, Timestamp),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Compacted {
    pub at: Timestamp,
    /// When images were last collected.
    pub collected: Timestamp,
}

/// A sign of life, with whatever is new about the session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub id: SessionId,
    pub at: Timestamp,
    pub title: Option<String>,
    pub parent: Option<SessionId>,
    pub anchor: Option<Process>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallKey(#[serde(with = "postcard::fixint::le")] pub u64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    pub session: SessionId,
    pub key: CallKey,
    pub began: Timestamp,
    /// When its before-images had been taken.
    pub ready: Timestamp,
    pub finished: Option<Timestamp>,
    /// The `run` or `edit` that waits for it. A hook call has none.
    pub process: Option<Process>,
    /// A saved [`CommandText`].
    pub command: Option<ImageId>,
    /// The files that it named beforehand.
    pub declared: Vec<Declared>,
    pub watch: Watch,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommandText {
    pub text: String,
    pub cwd: BString,
}

/// How a call's undeclared writes are found.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Watch {
    /// It makes none.
    Nothing,
    /// Against this saved snapshot.
    Scan(ImageId),
    Trace,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub path: RepoPath,
    pub before: Side,
    /// What the edit's input would make of `before`.
    pub expected: Option<Image>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum News {
    /// Work of the session's went from these files.
    Lost(Vec<RepoPath>, Cause),
    /// Somebody else committed the session's lines in these files.
    Committed(Vec<RepoPath>, Option<Owner>),
    /// The branch was this one before it changed under the session.
    Branch(Option<BString>),
}

/// Who took some work away, and with which command. Neither is known of what no call did.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    pub by: Option<Owner>,
    pub command: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum FileRecord {
    Event(Timestamp, Event),
    Checkpoint(Checkpoint),
    Removal(Removal),
    /// What the event of that moment did to others' work has been passed on.
    Settled(Timestamp),
}

/// What ownership is folded from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Write(Box<Write>),
    /// The file was found like this, by nobody's known doing.
    Sighting(Side),
    /// HEAD moved to this commit, and the file stayed as it was.
    Head {
        commit: Option<Oid>,
        by: Option<Owner>,
    },
    Claim {
        from: Claimed,
        to: Owner,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claimed {
    pub owners: Vec<Owner>,
    /// Unsure lines too.
    pub unsure: bool,
}

/// A path at one moment: on disk, and under which HEAD.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub image: Image,
    pub head: Option<Oid>,
    /// The file's modification time, where it is known.
    pub modified: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub by: Owner,
    pub evidence: Evidence,
    pub before: Side,
    pub after: Side,
    /// It happened after this moment, so it accounts for the sightings and unsure writes since.
    pub since: Timestamp,
    /// The command, cut to one short line.
    pub command: Option<String>,
    pub manner: Manner,
    /// Who made the commits that came or went with it.
    pub head_by: Option<SessionId>,
    /// The saved weave of a rename's source, or of a restored copy.
    pub carried: Option<ImageId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Declared,
    Traced,
    Scanned,
    /// It changed while the command ran, and that is all that is known.
    Unsure,
    /// As unsure, but two calls named it, so the other may not have it either.
    Contested,
}

impl Evidence {
    pub fn is_sure(self) -> bool {
        !matches!(self, Self::Unsure | Self::Contested)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Manner {
    /// An agent's edit tool, which a formatter may follow.
    Tool,
    /// A targeted edit.
    Edit,
    /// Whatever was there is overwritten or removed.
    Replace,
    /// The content went on under another name.
    Move,
}

/// The fold of a file's earlier events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Timestamp,
    pub weave: ImageId,
    pub side: Side,
    /// Each session with lines there, and when it last wrote.
    pub writers: Vec<(SessionId, Timestamp)>,
    /// Who made the last write, if an edit tool did.
    pub tool: Option<SessionId>,
    /// While the file has this stamp and HEAD this blob for it, the fold is the same now.
    pub current: Option<(Stamp, Option<Oid>)>,
}

/// Uncommitted work went from a file. Kept for [`crate::limits::KEEP`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub at: Timestamp,
    pub owners: Vec<Owner>,
    pub cause: Cause,
    /// Whether it counts as a loss: not a targeted edit, and not the owner's own doing.
    pub loss: bool,
    pub before: Side,
    pub after: Side,
    /// The saved weave of `before`. Content that was only staged has none.
    pub weave: Option<ImageId>,
}

impl FileRecord {
    pub fn images(&self) -> Vec<ImageId> {
        let (sides, weave) = match self {
            Self::Event(_, Event::Write(write)) => (vec![write.before, write.after], write.carried),
            Self::Event(_, Event::Sighting(side)) => (vec![*side], None),
            Self::Checkpoint(checkpoint) => (vec![checkpoint.side], Some(checkpoint.weave)),
            Self::Removal(removal) => (vec![removal.before, removal.after], removal.weave),
            Self::Event(..) | Self::Settled(_) => (Vec::new(), None),
        };
        sides
            .iter()
            .filter_map(|side| side.image.saved())
            .chain(weave)
            .collect()
    }
}
