//! Everything that a ledger stores. This is format 1: postcard goes by position, so a change to
//! any type reachable from here is a new format, but for a variant added at the end of an enum.

use std::collections::BTreeMap;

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
    /// One call of a session is over, or all the hook calls of its turn.
    Finished(SessionId, Option<CallKey>, Timestamp),
    /// A notice named these files to the session.
    Named(SessionId, Timestamp, Vec<RepoPath>),
    /// A whole-file write over this image was refused to this call. A later one may go ahead.
    Refused(SessionId, RepoPath, Image, Option<CallKey>),
    Commit(Oid, Owner, Timestamp),
    /// The branch that the session knows it is on.
    OnBranch(SessionId, Option<BString>),
    News(SessionId, Timestamp, News),
    /// The session has been told its news up to then.
    Heard(SessionId, Timestamp),
    /// Whether the session's shell commands come through a wrapper. Compaction drops this, and the
    /// next command says it again.
    Wrapped(SessionId, bool),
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
    /// It outlasts its agent's turn.
    pub background: bool,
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
    /// By a wrapper in the agent's shell, which has not started yet.
    Wrapper,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub path: RepoPath,
    /// When the file was as in `before`.
    pub since: Timestamp,
    pub before: FileState,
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
    /// A shortcut: after the event of that moment, all the file's uncommitted work was this session's.
    Sole(Timestamp, SessionId),
    /// A shortcut: the file was committed as it was then, so earlier events bear on nobody's lines.
    Clean(Timestamp),
}

/// What ownership is folded from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Write(Box<Write>),
    /// The file was found like this, by nobody's known doing.
    Sighting(FileState),
    /// Lines changed hands, in the file as it was found then or as it was last known.
    Claim {
        found: Option<FileState>,
        from: Claimed,
        to: Owner,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Claimed {
    Everything,
    Of(Owner),
}

/// A path at one moment: on disk, and under which HEAD.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub image: Image,
    pub head: Option<Oid>,
    /// The file's modification time, where it is known.
    pub modified: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub by: Owner,
    pub evidence: Evidence,
    pub before: FileState,
    pub after: FileState,
    /// It happened after this moment, so it accounts for the sightings and unsure writes since.
    pub since: Timestamp,
    /// The command, cut to one short line.
    pub command: Option<String>,
    pub manner: WriteKind,
    /// Made by an agent's edit tool, which a format-on-edit hook may follow.
    pub tool: bool,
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
    /// An edit with no `before`, or whose input does not account for the change: as unsure, but it
    /// raises notices.
    Unannounced,
}

impl Evidence {
    pub fn is_sure(self) -> bool {
        matches!(self, Self::Declared | Self::Traced | Self::Scanned)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteKind {
    /// A targeted edit.
    Edit,
    /// Whatever was there is overwritten or removed.
    Replace,
    /// Its owner undid it, for good.
    Discard,
    /// The content went on under another name.
    Move,
}

/// The fold of a file's earlier events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Timestamp,
    pub weave: ImageId,
    pub side: FileState,
    pub writers: Vec<Writer>,
    /// The lines added and removed, where all of the file's uncommitted work is its one writer's.
    pub sole: Option<(usize, usize)>,
    /// The weave holds removed lines, which may be anybody's when they come back.
    pub ghosts: bool,
    /// Who last wrote and when, if an edit tool did.
    pub tool: Option<(SessionId, Timestamp)>,
    /// While the file has this stamp and HEAD this blob for it, the fold is the same now.
    pub current: Option<(Stamp, Option<Oid>)>,
}

/// A session with lines in a file, or during whose command unsure ones came.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Writer {
    pub id: SessionId,
    /// Its last write that raises notices.
    pub written: Option<Timestamp>,
    /// That write had no `before`.
    pub unannounced: bool,
}

/// Uncommitted work went from a file. Kept for [`crate::limits::KEEP`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub at: Timestamp,
    pub owners: Vec<Owner>,
    pub cause: Cause,
    /// Whether it counts as a loss: not a targeted edit, and not the owner's own doing.
    pub loss: bool,
    pub before: FileState,
    pub after: FileState,
    /// The saved weave of `before`. Content that was only staged has none.
    pub weave: Option<ImageId>,
    /// How `restore` has fared with each owner's work.
    pub attempts: BTreeMap<Owner, Attempt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attempt {
    Restored,
    Conflict,
}

impl Removal {
    pub fn attempt_was(&self, owner: &Owner, attempt: Attempt) -> bool {
        self.attempts.get(owner) == Some(&attempt)
    }
}

impl FileRecord {
    pub fn images(&self) -> Vec<ImageId> {
        let (sides, weave) = match self {
            Self::Event(_, Event::Write(write)) => (vec![write.before, write.after], write.carried),
            Self::Event(_, Event::Sighting(side)) => (vec![*side], None),
            Self::Event(_, Event::Claim { found, .. }) => (Vec::from_iter(*found), None),
            Self::Checkpoint(checkpoint) => (vec![checkpoint.side], Some(checkpoint.weave)),
            Self::Removal(removal) => (vec![removal.before, removal.after], removal.weave),
            Self::Settled(_) | Self::Sole(..) | Self::Clean(_) => (Vec::new(), None),
        };
        sides
            .iter()
            .filter_map(|side| side.image.saved())
            .chain(weave)
            .collect()
    }
}
