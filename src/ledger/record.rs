//! The records of format 2, as CBOR. A number, once given, keeps its meaning for good. A new field
//! takes the next one and is an `Option` or has `#[cbor(default)]`; so does a new variant.
//! `docs/architecture.md` says when a change must also raise the number in the header.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use minicbor::{Decode, Encode};

use super::encoding::branch;
use super::{Image, ImageId, Occasion, Stamp};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::{Owner, Process, Session, SessionId};
use crate::time::Timestamp;

/// A record's place in the ledger. It is the only order that counts: clocks jump.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Position(#[n(0)] pub u64);

impl Position {
    pub const LAST: Self = Self(u64::MAX);

    /// The next one in the log with this number. A ledger and its two spools are appended to under
    /// different locks, so each has positions of its own.
    pub(super) fn next_in(self, log: u8) -> Self {
        Self((self.0 | 3).saturating_add(1 + u64::from(log)))
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub enum Record {
    /// Readers pick these out by their number, and decode them only on demand.
    #[n(0)] File(#[n(0)] RepoPath, #[n(1)] FileRecord),
    /// Ends what a compaction wrote.
    #[n(1)] Compacted(#[n(0)] Compacted),
    #[n(2)] Session(#[n(0)] Session),
    #[n(3)] Seen(#[n(0)] Seen),
    #[n(4)] Ended(#[n(0)] SessionId, #[n(1)] Timestamp),
    #[n(5)] Began(#[n(0)] CallRecord),
    #[n(6)] Finished(#[n(0)] SessionId, #[n(1)] CallKey),
    /// A notice named these files to the session.
    #[n(7)] Named(#[n(0)] SessionId, #[n(1)] Timestamp, #[n(2)] Vec<RepoPath>),
    /// Format 1's note of a whole-file write that was refused. Nothing reads it.
    #[n(8)] Refused(#[n(0)] SessionId, #[n(1)] RepoPath, #[n(2)] Image, #[n(3)] Option<CallKey>),
    #[n(9)] Commit(#[n(0)] Oid, #[n(1)] Owner, #[n(2)] Timestamp),
    /// The branch that the session knows it is on.
    #[n(10)] OnBranch(#[n(0)] SessionId, #[cbor(n(1), with = "branch")] Option<BString>),
    #[n(11)] News(#[n(0)] SessionId, #[n(1)] News),
    /// The session has been told its news up to there.
    #[n(12)] Heard(#[n(0)] SessionId, #[n(1)] Position),
    /// Whether the session's shell commands come through a wrapper. Compaction drops this, and the
    /// next command says it again.
    #[n(13)] Wrapped(#[n(0)] SessionId, #[n(1)] bool),
    /// A compaction dropped what it could not read about this file, which the next call says.
    #[n(14)] Damaged(#[n(0)] RepoPath),
    /// Events of format 1 whose place a later write took. They are history until a compaction.
    #[n(15)] Retracted(#[n(0)] RepoPath, #[n(1)] Events),
    /// Begins and ends the checkpoints that are read on demand. `table.rs` has its fields.
    #[n(16)] Table {},
    /// The session has been told how to commit its part of a file.
    #[n(17)] ToldOfCommit(#[n(0)] SessionId),
    /// What a compaction keeps of a `News::Switched` that has been told.
    #[n(18)] SwitchedFrom(#[n(0)] SessionId, #[cbor(n(1), with = "branch")] Option<BString>),
    /// HEAD has moved here from the last commit on record, and that has been looked into.
    #[n(19)] Head(#[n(0)] Oid),
    #[n(20)] Memo(#[n(0)] Owner, #[n(1)] super::Memo),
    #[n(40)] Guard(#[n(0)] GuardNote),
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, Default, PartialEq, Encode, Decode)]
pub struct Compacted {
    #[n(0)] pub at: Timestamp,
    /// When images were last collected.
    #[n(1)] pub collected: Timestamp,
}

/// A sign of life, with whatever is new about the session.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Seen {
    #[n(0)] pub id: SessionId,
    #[n(1)] pub at: Timestamp,
    #[n(2)] pub title: Option<String>,
    #[n(3)] pub parent: Option<SessionId>,
    #[n(4)] pub anchor: Option<Process>,
    #[n(5)] pub predecessor: Option<SessionId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct CallKey(#[n(0)] pub u64);

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct CallRecord {
    #[n(0)] pub session: SessionId,
    #[n(1)] pub key: CallKey,
    /// When it could start: its copies had been saved.
    #[n(2)] pub began: Timestamp,
    /// Where the ledger ended then.
    #[n(3)] pub opened: Position,
    #[n(4)] pub finished: Option<Position>,
    /// The `run` or `edit` that waits for it. A hook call has none.
    #[n(5)] pub process: Option<Process>,
    /// It outlasts its agent's turn.
    #[n(6)] pub background: bool,
    /// A saved [`CommandText`].
    #[n(7)] pub command: Option<ImageId>,
    /// The files that it named beforehand.
    #[n(8)] pub declared: Vec<Declared>,
    #[n(9)] pub watch: Watch,
    /// For a scanned command: the process that began the call, and so is older than any of its own.
    #[n(10)] pub opener: Option<Process>,
    /// The processes that it goes on in, in the background.
    #[cbor(n(11), default)] pub jobs: Vec<Process>,
    /// It has had its last `after`, and is over when its jobs are.
    #[cbor(n(12), default)] pub is_detached: bool,
    /// For an edit of ignore rules: what git could not see before it.
    #[cbor(n(13), default)] pub hidden: BTreeSet<RepoPath>,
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

/// How a call's undeclared writes are found.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub enum Watch {
    /// It makes none.
    #[n(0)] Nothing,
    #[n(1)] Scan(#[n(0)] Baseline),
    #[n(2)] Trace,
    /// By a wrapper in the agent's shell, which has not started yet.
    #[n(3)] Wrapper,
}

/// What a scan compares with.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Baseline {
    #[n(0)] pub snapshot: ImageId,
    /// Where the ledger ended when the snapshot was begun.
    #[n(1)] pub position: Position,
}

/// A file as somebody read it.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Reading {
    /// Where the ledger ended just before.
    #[n(0)] pub position: Position,
    #[n(1)] pub state: FileState,
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Declared {
    #[n(0)] pub path: RepoPath,
    #[n(1)] pub before: Reading,
    /// What the edit's input would make of `before`.
    #[n(2)] pub expected: Option<Image>,
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub enum News {
    /// Work of the session's went from these files.
    #[n(0)] Lost(#[n(0)] Vec<RepoPath>, #[n(1)] Cause),
    /// Somebody else committed the session's lines in these files.
    #[n(1)] Committed(#[n(0)] Vec<RepoPath>, #[n(1)] Option<Owner>),
    /// The branch was this one before it changed under the session.
    #[n(2)] Branch(#[cbor(n(0), with = "branch")] Option<BString>),
    /// Others' work went from these files by this command of the session's, or while it ran.
    #[n(3)] Removed(#[n(0)] Vec<RepoPath>, #[n(1)] Cause),
    /// The session changed the branch from this one.
    #[n(4)] Switched(#[cbor(n(0), with = "branch")] Option<BString>),
    /// That session has begun on a branch which another made and switched to. Both get this.
    #[n(5)] Joined(#[n(0)] SessionId),
    /// That owner cannot commit until the session has committed its work in these files.
    #[n(20)] Awaited(#[n(0)] Vec<RepoPath>, #[n(1)] Owner),
    /// An edit by the first owner deleted lines of the second's, who can still commit them.
    #[n(60)] Deleted(#[n(0)] Vec<RepoPath>, #[n(1)] Owner, #[n(2)] Owner),
}

/// Who took some work away, and with which command. Neither is known of what no call did.
#[rustfmt::skip]
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub struct Cause {
    #[n(0)] pub by: Option<Owner>,
    #[n(1)] pub command: Option<String>,
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub enum FileRecord {
    #[n(0)] Events(#[n(0)] Events),
    #[n(1)] Checkpoint(#[n(0)] Checkpoint),
    #[n(2)] Removal(#[n(0)] Removal),
    /// What the events up to there did to others' work is on record, until one of them is revised.
    #[n(3)] Reported(#[n(0)] Position),
    /// A shortcut: after the events up to there, all the file's uncommitted work was this session's.
    #[n(4)] Sole(#[n(0)] Position, #[n(1)] SessionId),
    /// A shortcut: the file was committed as it was there, so earlier events bear on nobody's lines.
    #[n(5)] Clean(#[n(0)] Position),
}

/// What happened to a file up to one reading of it.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Events {
    /// They replace the events at that position: a call that reported later explained some of them.
    #[n(0)] pub revises: Option<Position>,
    /// When the file was read.
    #[n(1)] pub at: Timestamp,
    #[n(2)] pub events: Vec<Event>,
}

/// What ownership is folded from.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub enum Event {
    #[n(0)] Write(#[n(0)] Box<Write>),
    /// The file was found like this, by nobody's known doing.
    #[n(1)] Found(#[n(0)] FileState),
    /// Lines changed hands, in the file as it was found then or as it was last known.
    #[n(2)] Claim {
        #[n(0)] found: Option<FileState>,
        #[n(1)] from: Claimed,
        #[n(2)] to: Owner,
    },
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub enum Claimed {
    #[n(0)] Everything,
    #[n(1)] Of(#[n(0)] Owner),
    /// What changed while this command of that session's ran.
    #[n(2)] Unsure(#[n(0)] SessionId, #[n(1)] String),
    /// The lines from one number to another that changed while that session ran a command.
    #[n(3)] UnsureLines(#[n(0)] SessionId, #[n(1)] usize, #[n(2)] usize),
    /// The same lines, which stay unsure and are only tied to the claimant too, for this name in them.
    #[n(4)] Tie(#[n(0)] SessionId, #[n(1)] usize, #[n(2)] usize, #[n(3)] String),
}

/// A path at one moment: on disk, and under which HEAD.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct FileState {
    #[n(0)] pub image: Image,
    #[n(1)] pub head: Option<Oid>,
    /// The file's modification time, where it is known.
    #[n(2)] pub modified: Timestamp,
}

impl FileState {
    /// A file that is as `head` has it.
    pub fn committed(head: Option<Oid>) -> Self {
        Self {
            image: Image::at_head(head),
            head,
            modified: Timestamp::default(),
        }
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Write {
    #[n(0)] pub by: Owner,
    #[n(1)] pub evidence: Evidence,
    #[n(2)] pub before: FileState,
    #[n(3)] pub after: FileState,
    /// Where the ledger ended when `before` was read.
    #[n(4)] pub since: Position,
    /// The command, cut to one short line.
    #[n(5)] pub command: Option<String>,
    #[n(6)] pub kind: WriteKind,
    /// Made by an agent's edit tool, which a format-on-edit hook may follow.
    #[n(7)] pub tool: bool,
    /// The saved weave of a rename's source, or of a restored copy.
    #[n(8)] pub carried: Option<ImageId>,
    #[cbor(n(9), default)] pub means: Means,
    /// For an unsure write: the other sessions whose commands were running, with each [`Occasion`].
    #[cbor(n(10), default)] pub also: Vec<(SessionId, String)>,
    /// For an unsure write: the [`Occasion::fingerprint`] of the command.
    #[n(11)] pub text: Option<u32>,
}

impl Write {
    pub fn occasion(&self) -> String {
        let occasion = Occasion {
            label: self.command.as_deref().unwrap_or_default(),
            is_unattended: matches!(self.means, Means::Unattended | Means::Revealed),
            is_revealed: self.means == Means::Revealed,
        };
        occasion.stored(self.text)
    }

    /// Whether other sessions are told of it: it is its session's, or probably so.
    pub fn raises_notices(&self) -> bool {
        let is_probable = self.evidence == Evidence::Unsure
            && (self.also.iter()).all(|(_, it)| Occasion::read(it).is_unattended)
            && !matches!(self.means, Means::Unattended | Means::Revealed);
        self.evidence.is_sure() || self.evidence == Evidence::Unannounced || is_probable
    }
}

/// What made a write, which decides whether it can have been mere formatting.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Means {
    /// Any program, a git hook or a person's editor.
    #[default] #[n(0)] Program,
    /// An edit tool, `sed`, a here-document or a patch: a real change, however small.
    #[n(1)] Hand,
    /// A formatter. Even where the write is unsure, the changes of formatting are its.
    #[n(2)] Formatter,
    /// A program that no agent was waiting for, as in the background.
    #[n(3)] Unattended,
    /// Nothing that is known: the file was there before the call, where git could not see it.
    #[n(4)] Revealed,
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Evidence {
    #[n(0)] Declared,
    #[n(1)] Traced,
    #[n(2)] Scanned,
    /// It changed while the command ran, and that is all that is known.
    #[n(3)] Unsure,
    /// As unsure, but two calls named it, so the other may not have it either.
    #[n(4)] Contested,
    /// An edit with no `before`, or whose input does not account for the change: as unsure, but it
    /// raises notices.
    #[n(5)] Unannounced,
}

impl Evidence {
    pub fn is_sure(self) -> bool {
        matches!(self, Self::Declared | Self::Traced | Self::Scanned)
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum WriteKind {
    /// A targeted edit.
    #[n(0)] Edit,
    /// Whatever was there is overwritten or removed.
    #[n(1)] Replace,
    /// Its owner undid it, for good.
    #[n(2)] Discard,
    /// The content went on under another name.
    #[n(3)] Move,
    /// The command's text does not say that it writes the file.
    #[n(4)] Unstated,
    /// `restore` put work back.
    #[n(5)] Restore,
}

/// The fold of a file's earlier events.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Checkpoint {
    /// Of the last of them.
    #[n(0)] pub position: Position,
    #[n(1)] pub at: Timestamp,
    #[n(2)] pub weave: ImageId,
    #[n(3)] pub state: FileState,
    #[n(4)] pub writers: Vec<Writer>,
    /// The lines added and removed, where all of the file's uncommitted work is its one writer's.
    #[n(5)] pub sole: Option<(usize, usize)>,
    /// The weave holds removed lines, which may be anybody's when they come back.
    #[n(6)] pub tombstones: bool,
    /// Who last wrote and when, if an edit tool did.
    #[n(7)] pub tool: Option<(SessionId, Timestamp)>,
    /// While the file has this stamp and HEAD this blob for it, the fold is the same now.
    #[n(8)] pub current: Option<(Stamp, Option<Oid>)>,
}

/// A session with lines in a file, or during whose command unsure ones came.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Writer {
    #[n(0)] pub id: SessionId,
    /// Its last write that raises notices.
    #[n(1)] pub written: Option<Timestamp>,
    /// That write is only probably its.
    #[n(2)] pub probably: bool,
}

/// Uncommitted work went from a file. Kept for [`crate::limits::KEEP`].
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Removal {
    #[n(0)] pub position: Position,
    #[n(1)] pub at: Timestamp,
    #[n(2)] pub owners: Vec<Owner>,
    /// Those for whom it is a loss: it was no targeted edit, and not their own doing.
    #[n(3)] pub losers: Vec<Owner>,
    /// The one that did it, or else all that were running, the likeliest first.
    #[n(4)] pub causes: Vec<Cause>,
    /// False where the work only went while those ran.
    #[n(5)] pub sure: bool,
    /// `None` where no write accounts for it.
    #[n(6)] pub kind: Option<WriteKind>,
    #[n(7)] pub before: FileState,
    #[n(8)] pub after: FileState,
    /// The saved weave of `before`. Content that was only staged has none.
    #[n(9)] pub weave: Option<ImageId>,
    /// How `restore` has fared with each owner's work.
    #[n(10)] pub attempts: BTreeMap<Owner, Attempt>,
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Attempt {
    #[n(0)] Restored,
    #[n(1)] Conflict,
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

/// What the guard remembers from one call to the next.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct GuardNote {
    #[n(0)] pub by: Owner,
    #[n(1)] pub at: Timestamp,
    #[n(2)] pub fact: Fact,
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub enum Fact {
    /// It is this owner's. Unless `sure`, it only appeared while the owner's command ran.
    #[n(0)] Started { #[n(0)] what: Pending, #[n(1)] sure: bool },
    /// This call was refused, and another may do the same. `subject` is a hash of command and harm.
    #[n(1)] Warned { #[n(0)] subject: u64, #[n(1)] call: Option<CallKey> },
    /// Another call did, when the files had this hash of their stat data.
    #[n(2)] Insisted { #[n(0)] subject: u64, #[n(1)] files: u64 },
    /// It meant to stage others' work in these files, so its next commit may take that.
    #[n(3)] Staged(#[n(0)] Vec<RepoPath>),
    /// Files that no scan sees, as they were before this call. Empty once it has been compared.
    #[n(4)] Copied(#[n(0)] CallKey, #[n(1)] Vec<(RepoPath, FileState)>),
}

/// Work that git keeps outside the files and the branches.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub enum Pending {
    /// A merge or the like that has stopped half way, known by when git marked it.
    #[n(0)] Operation(#[n(0)] Timestamp),
    #[n(1)] Stash(#[n(0)] Oid),
}

impl Fact {
    pub fn subject(&self) -> Option<u64> {
        match self {
            Self::Warned { subject, .. } | Self::Insisted { subject, .. } => Some(*subject),
            _ => None,
        }
    }
}

impl GuardNote {
    pub fn replaces(&self, earlier: &Self) -> bool {
        match (&self.fact, &earlier.fact) {
            (Fact::Started { what, .. }, Fact::Started { what: same, .. }) => what == same,
            _ if self.by != earlier.by => false,
            (Fact::Copied(call, _), Fact::Copied(same, _)) => call == same,
            (new, old) => new.subject().is_some() && new.subject() == old.subject(),
        }
    }
}
