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

/// A record's place in the ledger. It is the only order that counts: clocks jump.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position(#[serde(with = "postcard::fixint::le")] pub u64);

impl Position {
    pub const LAST: Self = Self(u64::MAX);

    /// The next one in the log with this number. A ledger and its two spools are appended to under
    /// different locks, so each has positions of its own.
    pub(super) fn next_in(self, log: u8) -> Self {
        Self((self.0 | 3).saturating_add(1 + u64::from(log)))
    }
}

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
    Finished(SessionId, CallKey),
    /// A notice named these files to the session.
    Named(SessionId, Timestamp, Vec<RepoPath>),
    /// A whole-file write over this image was refused to this call. A later one may go ahead.
    Refused(SessionId, RepoPath, Image, Option<CallKey>),
    Commit(Oid, Owner, Timestamp),
    /// The branch that the session knows it is on.
    OnBranch(SessionId, Option<BString>),
    News(SessionId, News),
    /// The session has been told its news up to there.
    Heard(SessionId, Position),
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
    /// When it could start: its copies had been saved.
    pub began: Timestamp,
    /// Where the ledger ended then.
    pub opened: Position,
    pub finished: Option<Position>,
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

impl CallRecord {
    pub fn finish(&self) -> Record {
        Record::Finished(self.session.clone(), self.key)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.key == other.key && self.session == other.session
    }

    pub fn may_write(&self) -> bool {
        self.watch != Watch::Nothing || !self.declared.is_empty()
    }

    pub fn edit_of(&self, path: &RepoPath) -> Option<&Declared> {
        self.declared.iter().find(|edit| edit.path == *path)
    }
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
    Scan(Baseline),
    Trace,
    /// By a wrapper in the agent's shell, which has not started yet.
    Wrapper,
}

/// What a scan compares with.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub snapshot: ImageId,
    /// Where the ledger ended when the snapshot was begun.
    pub position: Position,
}

/// A file as somebody read it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Where the ledger ended just before.
    pub position: Position,
    pub state: FileState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub path: RepoPath,
    pub before: Reading,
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
    /// Others' work went from these files by this command of the session's, or while it ran.
    Removed(Vec<RepoPath>, Cause),
}

/// Who took some work away, and with which command. Neither is known of what no call did.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    pub by: Option<Owner>,
    pub command: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum FileRecord {
    Events(Events),
    Checkpoint(Checkpoint),
    Removal(Removal),
    /// What the events up to there did to others' work is on record, until one of them is revised.
    Reported(Position),
    /// A shortcut: after the events up to there, all the file's uncommitted work was this session's.
    Sole(Position, SessionId),
    /// A shortcut: the file was committed as it was there, so earlier events bear on nobody's lines.
    Clean(Position),
}

/// What happened to a file up to one reading of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Events {
    /// They replace the events at that position: a call that reported later explained some of them.
    pub revises: Option<Position>,
    /// When the file was read.
    pub at: Timestamp,
    pub events: Vec<Event>,
}

/// What ownership is folded from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Write(Box<Write>),
    /// The file was found like this, by nobody's known doing.
    Found(FileState),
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
    /// Where the ledger ended when `before` was read.
    pub since: Position,
    /// The command, cut to one short line.
    pub command: Option<String>,
    pub kind: WriteKind,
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
    /// The command's text does not say that it writes the file.
    Unstated,
    /// `restore` put work back.
    Restore,
}

/// The fold of a file's earlier events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Of the last of them.
    pub position: Position,
    pub at: Timestamp,
    pub weave: ImageId,
    pub state: FileState,
    pub writers: Vec<Writer>,
    /// The lines added and removed, where all of the file's uncommitted work is its one writer's.
    pub sole: Option<(usize, usize)>,
    /// The weave holds removed lines, which may be anybody's when they come back.
    pub tombstones: bool,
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
    pub position: Position,
    pub at: Timestamp,
    pub owners: Vec<Owner>,
    /// Those for whom it is a loss: it was no targeted edit, and not their own doing.
    pub losers: Vec<Owner>,
    /// The one that did it, or else all that were running, the likeliest first.
    pub causes: Vec<Cause>,
    /// False where the work only went while those ran.
    pub sure: bool,
    /// `None` where no write accounts for it.
    pub kind: Option<WriteKind>,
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
    pub fn cause(&self) -> Cause {
        self.causes.first().cloned().unwrap_or_default()
    }

    pub fn attempt_was(&self, owner: &Owner, attempt: Attempt) -> bool {
        self.attempts.get(owner) == Some(&attempt)
    }
}

impl Image {
    /// Whether it may differ from HEAD by more than being gone.
    pub fn has_content(self) -> bool {
        !matches!(self, Self::Absent | Self::Committed(_))
    }

    /// The same kind of file, with other bytes.
    pub fn with_content(self, id: ImageId) -> Self {
        let mode = match self {
            Self::Saved { mode, .. } | Self::Large { mode, .. } => mode,
            _ => crate::git::Mode::File,
        };
        Self::Saved { id, mode }
    }
}

impl Event {
    /// The file before and after it, where it says.
    pub fn states(&self) -> Option<(FileState, FileState)> {
        match self {
            Self::Write(write) => Some((write.before, write.after)),
            Self::Found(state) => Some((*state, *state)),
            Self::Claim { found, .. } => found.map(|state| (state, state)),
        }
    }

    pub fn write(&self) -> Option<&Write> {
        match self {
            Self::Write(write) => Some(write),
            _ => None,
        }
    }
}

impl FileRecord {
    pub fn images(&self) -> Vec<ImageId> {
        let (states, weaves): (Vec<_>, Vec<_>) = match self {
            Self::Events(Events { events, .. }) => (
                (events.iter().filter_map(Event::states))
                    .flat_map(<[_; 2]>::from)
                    .collect(),
                Vec::from_iter(events.iter().filter_map(|it| it.write()?.carried)),
            ),
            Self::Checkpoint(checkpoint) => (vec![checkpoint.state], vec![checkpoint.weave]),
            Self::Removal(it) => (vec![it.before, it.after], Vec::from_iter(it.weave)),
            Self::Reported(_) | Self::Sole(..) | Self::Clean(_) => Default::default(),
        };
        let saved = states.iter().filter_map(|state| state.image.saved());
        saved.chain(weaves).collect()
    }
}
