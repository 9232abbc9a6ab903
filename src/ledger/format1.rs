//! Reads what version 0.1 stored. The types here are frozen: postcard goes by position, so each is
//! its fields in order, and takes their names where it is converted. The few that it shares with
//! the rest of onetree have their encoding pinned by the test below.
//!
//! Format 1 ordered everything by the clock, so its timestamps serve as positions.

use std::collections::{BTreeMap, HashSet};

use bstr::BString;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::frame::{self, Frames};
use super::value::*;
use super::{Image, ImageId, Position, Stamp, log, record as new};
use crate::error::Result;
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::{self, Owner, Process, SessionId};
use crate::time::Timestamp;

const HEADER: &[u8] = b"onetree ledger 1";

type Text = Option<String>;

#[derive(Deserialize)]
enum Record {
    File(RepoPath, FileRecord),
    Compacted(Timestamp, Timestamp),
    Session(Introduction, Timestamp, Timestamp, Option<Timestamp>),
    Seen(
        SessionId,
        Timestamp,
        Text,
        Option<SessionId>,
        Option<Process>,
    ),
    Ended(SessionId, Timestamp),
    Began(Call),
    Finished(SessionId, Option<CallKey>, Timestamp),
    Named(SessionId, Timestamp, Vec<RepoPath>),
    Refused(SessionId, RepoPath, Image, Option<CallKey>),
    Commit(Oid, Owner, Timestamp),
    OnBranch(SessionId, Option<BString>),
    News(SessionId, Timestamp, News),
    Heard(SessionId, Timestamp),
    Wrapped(SessionId, bool),
}

type Introduction = (SessionId, Text, Option<SessionId>, Option<Process>);
type CallKey = [u8; 8];
type Cause = (Option<Owner>, Text);
type Side = (Image, Option<Oid>, Timestamp);

#[derive(Deserialize)]
struct Call {
    session: SessionId,
    key: CallKey,
    began: Timestamp,
    ready: Timestamp,
    finished: Option<Timestamp>,
    process: Option<Process>,
    background: bool,
    command: Option<ImageId>,
    declared: Vec<(RepoPath, Timestamp, Side, Option<Image>)>,
    watch: Watch,
}

#[derive(Deserialize)]
enum Watch {
    Nothing,
    Scan(ImageId),
    Trace,
    Wrapper,
}

#[derive(Deserialize)]
enum News {
    Lost(Vec<RepoPath>, Cause),
    Committed(Vec<RepoPath>, Option<Owner>),
    Branch(Option<BString>),
}

#[derive(Deserialize)]
enum FileRecord {
    Event(Timestamp, Event),
    Checkpoint(Checkpoint),
    Removal(Removal),
    Settled(Timestamp),
    Sole(Timestamp, SessionId),
    Clean(Timestamp),
}

#[derive(PartialEq, Deserialize)]
enum Event {
    Write(Box<Write>),
    Sighting(Side),
    /// With no owner to take from, it takes everything.
    Claim(Option<Side>, Option<Owner>, Owner),
}

#[derive(PartialEq, Deserialize)]
struct Write {
    by: Owner,
    evidence: Evidence,
    before: Side,
    after: Side,
    since: Timestamp,
    command: Text,
    manner: Manner,
    tool: bool,
    carried: Option<ImageId>,
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Evidence { Declared, Traced, Scanned, Unsure, Contested, Unannounced }

#[rustfmt::skip]
#[derive(PartialEq, Deserialize)]
enum Manner { Edit, Replace, Discard, Move }

#[derive(Deserialize)]
struct Checkpoint {
    at: Timestamp,
    weave: ImageId,
    side: Side,
    writers: Vec<(SessionId, Option<Timestamp>, bool)>,
    sole: Option<(usize, usize)>,
    tombstones: bool,
    tool: Option<(SessionId, Timestamp)>,
    current: Option<(Stamp, Option<Oid>)>,
}

#[derive(Deserialize)]
struct Removal {
    at: Timestamp,
    owners: Vec<Owner>,
    cause: Cause,
    loss: bool,
    before: Side,
    after: Side,
    weave: Option<ImageId>,
    /// True where `restore` met a conflict.
    attempts: Vec<(Owner, bool)>,
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

/// Whether a log is of this format. Where its header is damaged, the first record tells.
pub fn is_log(bytes: &[u8]) -> bool {
    let first = Frames::new(bytes, 0).next().map(|range| &bytes[range]);
    first.is_some_and(|it| it == HEADER || (it != log::HEADER && decode::<Record>(it).is_some()))
}

/// The records of a log, and how many more are damaged.
fn records(bytes: &[u8]) -> (Vec<Record>, usize) {
    let mut frames = Frames::new(bytes, 0);
    let payloads = frames.by_ref().map(|range| &bytes[range]);
    let records = Vec::from_iter(payloads.filter(|it| *it != HEADER).map(decode));
    let damaged = frames.damaged + records.iter().filter(|it| it.is_none()).count();
    (records.into_iter().flatten().collect(), damaged)
}

/// The same log in today's format, damage included. A write in one of the `others`, the logs that
/// are read together with it, may have taken the place of its events.
pub fn convert(bytes: &[u8], others: &[Vec<u8>]) -> Result<Vec<u8>> {
    let (own, damaged) = records(bytes);
    let mut files = BTreeMap::<_, Vec<_>>::new();
    let (mut entries, mut news) = (Vec::new(), HashSet::new());
    for record in finish_each(own).rev() {
        if let Record::File(path, FileRecord::Event(at, event)) = record {
            files.entry(path).or_default().push((at, event, true));
        } else if let Some((at, record)) = record.convert() {
            // Several pieces of news could share a moment.
            let mut position = place(at);
            while matches!(record, new::Record::News(..)) && !news.insert(position) {
                position.0 = position.0.wrapping_sub(1);
            }
            entries.push((position, record));
        }
    }
    entries.reverse();
    files.values_mut().for_each(|events| events.reverse());
    for record in others.iter().flat_map(|other| records(other).0) {
        if let Record::File(path, FileRecord::Event(at, event)) = record {
            files.entry(path).or_default().push((at, event, false));
        }
    }
    for (path, events) in files {
        for ((at, stands), events) in resolve(events) {
            let (path, revises) = (path.clone(), None);
            let events = new::Events {
                revises,
                at,
                events,
            };
            entries.push((
                place(at),
                match stands {
                    true => new::Record::File(path, new::FileRecord::Events(events)),
                    false => new::Record::Retracted(path, events),
                },
            ));
        }
    }
    let mut out = log::header();
    for (position, record) in &entries {
        frame::push(&mut out, &log::encode(*position, record)?);
    }
    (0..damaged).for_each(|_| frame::push(&mut out, log::DAMAGED));
    Ok(out)
}

/// One record could finish all the hook calls of a turn. This gives each call its own.
fn finish_each(records: Vec<Record>) -> impl DoubleEndedIterator<Item = Record> {
    let (mut all, mut open) = (Vec::new(), HashSet::new());
    for record in records {
        match &record {
            Record::Began(it) if it.process.is_none() && !it.background => {
                open.insert((it.session.clone(), it.key));
            }
            Record::Finished(id, Some(key), _) => _ = open.remove(&(id.clone(), *key)),
            Record::Finished(id, None, at) => all.extend(
                (open.extract_if(|(session, _)| session == id))
                    .map(|(id, key)| Record::Finished(id, Some(key), *at)),
            ),
            _ => {}
        }
        all.push(record);
    }
    all.into_iter()
}

/// Those of a file's events that are marked as wanted, by their moment and by whether they stand:
/// a call reported late, and its write then took the place of sightings and unsure writes.
fn resolve(
    mut events: Vec<(Timestamp, Event, bool)>,
) -> BTreeMap<(Timestamp, bool), Vec<new::Event>> {
    let yields = |event: &Event, to: Evidence| match event {
        Event::Write(it) if it.evidence == Evidence::Contested => to == Evidence::Declared,
        Event::Write(it) => it.evidence == Evidence::Unsure && to != Evidence::Unsure,
        other => matches!(other, Event::Sighting(_)),
    };
    events.sort_by_key(|(at, ..)| *at);
    events.dedup_by(|a, b| (a.0, &a.1) == (b.0, &b.1));
    let mut stands = vec![true; events.len()];
    for (index, (_, event, _)) in events.iter().enumerate() {
        if let Event::Write(write) = event {
            for earlier in events.partition_point(|(at, ..)| *at <= write.since)..index {
                stands[earlier] &= !yields(&events[earlier].1, write.evidence);
            }
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for ((at, event, _), stands) in events.into_iter().zip(stands).filter(|(it, _)| it.2) {
        groups
            .entry((at, stands))
            .or_default()
            .push(event.convert());
    }
    groups
}

fn place(at: Timestamp) -> Position {
    Position(at.0)
}

fn key(bytes: CallKey) -> new::CallKey {
    new::CallKey(u64::from_le_bytes(bytes))
}

#[rustfmt::skip]
fn state((image, head, modified): Side) -> new::FileState {
    new::FileState { image, head, modified }
}

/// Format 1 knew a discard's removal, and a restore, only by the command.
fn kind(manner: Manner, command: &Text) -> new::WriteKind {
    use new::WriteKind::*;
    match command.as_deref() {
        Some("onetree discard") => Discard,
        Some("onetree restore") => Restore,
        _ => [Edit, Replace, Discard, Move][manner as usize],
    }
}

// One line a record reads best here.
#[rustfmt::skip]
impl Record {
    /// `None` for what [`resolve`] and [`finish_each`] deal with.
    fn convert(self) -> Option<(Timestamp, new::Record)> {
        use new::Record as New;
        let undated = Timestamp::default();
        Some(match self {
            Self::File(path, record) => record.convert().map(|(at, it)| (at, New::File(path, it)))?,
            Self::Compacted(at, collected) => (at, New::Compacted(new::Compacted { at, collected })),
            Self::Session((id, title, parent, anchor), began, last_call, ended) => {
                let session = session::Session { id, title, parent, anchor, began, last_call, ended, predecessor: None };
                (last_call, New::Session(session))
            }
            Self::Seen(id, at, title, parent, anchor) => {
                (at, New::Seen(new::Seen { id, at, title, parent, anchor, predecessor: None }))
            }
            Self::Ended(id, at) => (at, New::Ended(id, at)),
            Self::Began(call) => (call.finished.unwrap_or(call.ready), New::Began(call.convert())),
            Self::Finished(id, call, at) => (at, New::Finished(id, key(call?))),
            Self::Named(id, at, paths) => (at, New::Named(id, at, paths)),
            Self::Refused(id, path, image, call) => {
                (undated, New::Refused(id, path, image, call.map(key)))
            }
            Self::Commit(commit, by, at) => (at, New::Commit(commit, by, at)),
            Self::OnBranch(id, branch) => (undated, New::OnBranch(id, branch)),
            Self::News(id, at, news) => (at, New::News(id, match news {
                News::Lost(paths, (by, command)) => new::News::Lost(paths, new::Cause { by, command }),
                News::Committed(paths, by) => new::News::Committed(paths, by),
                News::Branch(was) => new::News::Branch(was),
            })),
            Self::Heard(id, until) => (until, New::Heard(id, place(until))),
            Self::Wrapped(id, wrapped) => (undated, New::Wrapped(id, wrapped)),
        })
    }
}

#[rustfmt::skip]
impl Call {
    fn convert(self) -> new::CallRecord {
        let Self { session, process, background, command, .. } = self;
        let opened = place(self.began);
        let declared = self.declared.into_iter().map(|(path, since, before, expected)| {
            let before = new::Reading { position: place(since), state: state(before) };
            new::Declared { path, before, expected }
        });
        new::CallRecord {
            session, opened, process, background, command,
            opener: None, jobs: Vec::new(), is_detached: false, hidden: Default::default(),
            key: key(self.key),
            began: self.ready.max(self.began),
            finished: self.finished.map(place),
            declared: declared.collect(),
            watch: match self.watch {
                Watch::Nothing => new::Watch::Nothing,
                Watch::Scan(snapshot) => new::Watch::Scan(new::Baseline { snapshot, position: opened }),
                Watch::Trace => new::Watch::Trace,
                Watch::Wrapper => new::Watch::Wrapper,
            },
        }
    }
}

#[rustfmt::skip]
impl FileRecord {
    fn convert(self) -> Option<(Timestamp, new::FileRecord)> {
        use new::FileRecord as New;
        Some(match self {
            Self::Event(..) => return None,
            Self::Checkpoint(Checkpoint { at, weave, side, writers, sole, tombstones, tool, current }) => {
                let writer = |(id, written, probably)| new::Writer { id, written, probably };
                (at, New::Checkpoint(new::Checkpoint {
                    at, weave, sole, tombstones, tool, current,
                    position: place(at),
                    state: state(side),
                    writers: writers.into_iter().map(writer).collect(),
                }))
            }
            Self::Removal(Removal { at, owners, cause, loss, before, after, weave, attempts }) => {
                let (by, command) = cause;
                let lost = |owner: &&Owner| loss && *owner != by.as_ref().unwrap_or(&Owner::User);
                let attempt = |(owner, conflict)| match conflict {
                    true => (owner, new::Attempt::Conflict),
                    false => (owner, new::Attempt::Restored),
                };
                (at, New::Removal(new::Removal {
                    losers: owners.iter().filter(lost).cloned().collect(),
                    at, owners, weave,
                    position: place(at),
                    sure: by.is_some(),
                    kind: by.as_ref().map(|_| kind(if loss { Manner::Replace } else { Manner::Edit }, &command)),
                    causes: Vec::from_iter(by.is_some().then_some(new::Cause { by, command })),
                    before: state(before),
                    after: state(after),
                    attempts: attempts.into_iter().map(attempt).collect(),
                }))
            }
            Self::Settled(at) => (at, New::Reported(place(at))),
            Self::Sole(at, id) => (at, New::Sole(place(at), id)),
            Self::Clean(at) => (at, New::Clean(place(at))),
        })
    }
}

#[rustfmt::skip]
impl Event {
    fn convert(self) -> new::Event {
        use new::Evidence::*;
        match self {
            Self::Write(write) => {
                let Write { by, evidence, before, after, since, command, manner, tool, carried } = *write;
                let evidences = [Declared, Traced, Scanned, Unsure, Contested, Unannounced];
                new::Event::Write(Box::new(new::Write {
                    means: new::Means::Program, also: Vec::new(), text: None,
                    kind: kind(manner, &command),
                    by, command, tool, carried,
                    evidence: evidences[evidence as usize],
                    before: state(before),
                    after: state(after),
                    since: place(since),
                }))
            }
            Self::Sighting(side) => new::Event::Found(state(side)),
            Self::Claim(found, from, to) => {
                let from = from.map_or(new::Claimed::Everything, new::Claimed::Of);
                new::Event::Claim { found: found.map(state), from, to }
            }
        }
    }
}

impl Value for CommandText {
    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        decode(bytes).map(|(text, cwd)| Self { text, cwd })
    }
}

#[rustfmt::skip]
impl Value for StoredSnapshot {
    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        let (branch, commit, files, staged, hidden): (_, _, Vec<_>, _, _) = decode(bytes)?;
        let files = files.into_iter().map(|(path, image, stamp, tracked, committed)| {
            ScannedFile { path, image, stamp, tracked, committed }
        });
        Some(Self { branch, commit, files: files.collect(), staged, hidden })
    }
}

#[derive(Deserialize)]
struct Weave {
    _kind: u32,
    runs: Vec<Run>,
    body: Slot<Body>,
    executable: Slot<bool>,
    changes: Vec<(ChangeNumber, usize, Vec<ChangeNumber>)>,
    authors: Vec<Author>,
}

type Run = (
    BString,
    Option<ChangeNumber>,
    Option<ChangeNumber>,
    Option<Lost>,
    u64,
);
type Slot<T> = (T, T, Vec<ChangeNumber>, Vec<(T, Vec<ChangeNumber>, u64)>);

#[rustfmt::skip]
#[derive(Deserialize)]
enum Lost { Line, Removal(ChangeNumber) }

#[rustfmt::skip]
#[derive(Deserialize)]
enum Body { Absent, Text, Binary(u128), Symlink(u128), Gitlink(u128) }

#[rustfmt::skip]
#[derive(Deserialize)]
enum Author { Owner(Owner), Unsure(SessionId, String) }

#[rustfmt::skip]
impl Value for StoredWeave {
    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        let old: Weave = decode(bytes)?;
        let (mut runs, mut tombstones) = (Vec::new(), Tombstones::default());
        for (text, added_by, removed_by, lost, step) in old.runs {
            let run = StoredRun { text: text.into(), added_by, removed_by };
            if let Some(Lost::Removal(by)) = lost {
                tombstones.removals.push((runs.len(), by, step));
            }
            match lost {
                Some(Lost::Line) => tombstones.lines.push((runs.len(), run, step)),
                _ => runs.push(run),
            }
        }
        let stored = |body| match body {
            Body::Absent => StoredBody::Absent,
            Body::Text => StoredBody::Text,
            Body::Binary(hash) => StoredBody::Binary(hash),
            Body::Symlink(hash) => StoredBody::Symlink(hash),
            Body::Gitlink(hash) => StoredBody::Gitlink(hash),
        };
        let (head, disk, by, lost) = old.body;
        let body = WholeFile { head: stored(head), disk: stored(disk), by };
        tombstones.body.extend(lost.into_iter().map(|(it, by, step)| (stored(it), by, step)));
        let (head, disk, by, lost) = old.executable;
        tombstones.executable = lost;
        let authors = old.authors.into_iter().map(|author| match author {
            Author::Owner(owner) => StoredAuthor { owner, unsure_during: None, also: Vec::new() },
            Author::Unsure(id, text) => StoredAuthor { owner: id.into(), unsure_during: Some(text), also: Vec::new() },
        });
        let pairs = old.changes.iter().flat_map(|(id, _, with)| with.iter().map(|it| (*id, *it)));
        Some(Self {
            runs, body, tombstones,
            executable: WholeFile { head, disk, by },
            authors: authors.collect(),
            ambiguous: pairs.collect(),
            changes: old.changes.iter().map(|(id, author, _)| (*id, *author)).collect(),
        })
    }
}

#[cfg(test)]
#[test]
fn shared_types_are_read_as_they_were_written() {
    use crate::git::Mode;
    let (id, oid) = (ImageId(u128::MAX), Oid(gix::ObjectId::Sha1([7; 20])));
    let (fingerprint, mode) = (id, Mode::Executable);
    for (bytes, image) in [
        (
            [&[3][..], &[255; 16], &[1]],
            Image::Large { fingerprint, mode },
        ),
        ([&[4, 20], &[7; 20], &[]], Image::Gitlink(oid)),
    ] {
        assert_eq!(decode(&bytes.concat()), Some(image));
    }
    let process: Process = decode(&[1, 2, 3]).unwrap();
    assert_eq!((process.pid, process.started, process.namespace), (1, 2, 3));
    let stamp: Stamp = decode(&[&[1; 8][..], &[0; 8], &[3, 4]].concat()).unwrap();
    assert_eq!((stamp.changed.0, stamp.size, stamp.inode), (0, 3, 4));
}
