//! What the records add up to. Those about files stay encoded until one is asked for, since a hook
//! call needs one of a thousand.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::BString;

use super::Memory;
use super::log::{self, Decoded};
use super::record::{
    CallKey, CallRecord, Compacted, FileRecord, GuardNote, News, Position, Record, Seen,
};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::{Owner, Session, SessionId};
use crate::time::Timestamp;

/// Where one record about a file lies: in which log, and its path within its payload.
#[derive(Clone)]
pub(super) struct Located {
    pub position: Position,
    pub log: u8,
    pub path: Range<u32>,
    pub payload: Range<u32>,
}

/// What a session has been told, and has still to be.
#[derive(Debug, Clone, Default)]
pub struct Told {
    pub named: BTreeMap<RepoPath, Timestamp>,
    /// `None` until its first call.
    pub branch: Option<Option<BString>>,
    pub news: BTreeMap<Position, News>,
    /// It has heard how to commit its part of a file.
    pub of_commit: bool,
    /// The branch that the last switch left, if that was its own.
    pub switched_from: Option<Option<BString>>,
}

#[derive(Default)]
pub struct State {
    pub sessions: BTreeMap<SessionId, Session>,
    /// In the order begun. Finished ones stay while an open one may have overlapped them.
    pub calls: Vec<CallRecord>,
    pub told: BTreeMap<SessionId, Told>,
    pub memory: BTreeMap<Owner, Memory>,
    pub wrapped: BTreeSet<SessionId>,
    /// Who made which commit, oldest first.
    pub commits: Vec<(Oid, Owner, Timestamp)>,
    /// The last of those, or where HEAD was found since.
    pub last_head: Option<Oid>,
    pub guard: Vec<(Position, GuardNote)>,
    pub compacted: Compacted,
    /// Of the last record.
    pub position: Position,
    /// How long the log was after its last compaction.
    pub(super) compacted_bytes: usize,
    pub(super) files: Vec<Located>,
    pub(super) damaged: BTreeSet<RepoPath>,
    /// As the records about files that they once were.
    pub(super) retracted: Vec<(Position, Record)>,
}

impl State {
    /// The branch that a session left, if its own switch put the checkout on the branch `now`.
    pub fn switched_from(&self, who: &Owner, now: &Option<BString>) -> Option<&Option<BString>> {
        let told = self.told.get(who.session()?)?;
        let is_there = told.branch.as_ref() == Some(now);
        (told.switched_from.as_ref()).filter(|left| is_there && *left != now)
    }

    /// Takes in one record; false if it makes no sense.
    pub(super) fn take(&mut self, log: u8, payload: &[u8], place: Range<usize>) -> bool {
        let Some((position, record)) = log::split(payload) else {
            return false;
        };
        self.position = self.position.max(position);
        // An array of any length whose first element is the number of `Record::File`.
        if let [0x80..0x98, 0, rest @ ..] = record {
            let mut decoder = minicbor::Decoder::new(rest);
            let (Ok(path), Ok(end)) = (decoder.bytes(), u32::try_from(place.end)) else {
                return false;
            };
            let path_end = end - (rest.len() - decoder.position()) as u32;
            self.files.push(Located {
                position,
                log,
                path: path_end - path.len() as u32..path_end,
                payload: place.start as u32..end,
            });
            return true;
        }
        match log::decode(payload) {
            Decoded::Known(_, record) => self.apply(position, record, place.end),
            Decoded::Unknown => {}
            Decoded::Damaged => return false,
        }
        true
    }

    fn apply(&mut self, position: Position, record: Record, end: usize) {
        match record {
            Record::File(..) | Record::Refused(..) | Record::Table {} => {}
            Record::Retracted(path, events) => self
                .retracted
                .push((position, Record::File(path, FileRecord::Events(events)))),
            Record::Damaged(path) => _ = self.damaged.insert(path),
            Record::Compacted(compacted) => {
                (self.compacted, self.compacted_bytes) = (compacted, end)
            }
            Record::Session(session) => drop(self.sessions.insert(session.id.clone(), session)),
            Record::Seen(seen) => self.see(seen),
            Record::Ended(id, at) => {
                self.finish(&id, position, |call| call.process.is_none());
                self.sessions
                    .entry(id)
                    .and_modify(|session| session.ended = Some(at));
            }
            Record::Began(call) => self.calls.push(call),
            Record::Finished(id, key) => self.finish(&id, position, |call| call.key == key),
            Record::Named(id, at, paths) => self
                .told_mut(id)
                .named
                .extend(paths.into_iter().map(|path| (path, at))),
            Record::ToldOfCommit(id) => self.told_mut(id).of_commit = true,
            Record::Guard(note) => {
                self.guard.retain(|(_, earlier)| !note.replaces(earlier));
                self.guard.push((position, note));
            }
            Record::Commit(commit, by, at) => {
                self.commits.push((commit, by, at));
                self.last_head = Some(commit);
            }
            Record::Head(commit) => self.last_head = Some(commit),
            Record::OnBranch(id, branch) => self.told_mut(id).branch = Some(branch),
            Record::SwitchedFrom(id, branch) => self.told_mut(id).switched_from = Some(branch),
            Record::News(id, news) => {
                if let News::Lost(paths, _) = &news {
                    let memory = self.memory.entry(id.clone().into()).or_default();
                    memory.lost.extend(paths.iter().cloned());
                }
                let told = self.told_mut(id);
                match &news {
                    News::Switched(was) => told.switched_from = Some(was.clone()),
                    News::Branch(_) => told.switched_from = None,
                    _ => {}
                }
                told.news.insert(position, news);
            }
            Record::Memo(owner, memo) => self.memory.entry(owner).or_default().apply(memo),
            Record::Wrapped(id, true) => _ = self.wrapped.insert(id),
            Record::Wrapped(id, false) => _ = self.wrapped.remove(&id),
            Record::Heard(id, until) => self.told_mut(id).news.retain(|at, _| *at > until),
        }
    }

    fn told_mut(&mut self, id: SessionId) -> &mut Told {
        self.told.entry(id).or_default()
    }

    fn see(
        &mut self,
        Seen {
            id,
            at,
            title,
            parent,
            anchor,
            predecessor,
        }: Seen,
    ) {
        let new = Session {
            id: id.clone(),
            title: None,
            parent: None,
            predecessor: None,
            anchor,
            began: at,
            last_call: at,
            ended: None,
        };
        let session = self.sessions.entry(id).or_insert(new);
        session.title = title.or(session.title.take());
        session.parent = parent.or(session.parent.take());
        session.predecessor = predecessor.or(session.predecessor.take());
        session.anchor = anchor.or(session.anchor);
        session.last_call = at;
        session.ended = None;
    }

    fn finish(&mut self, id: &SessionId, at: Position, meant: impl Fn(&CallRecord) -> bool) {
        for call in self
            .calls
            .iter_mut()
            .filter(|call| call.finished.is_none() && call.session == *id && meant(call))
        {
            call.finished = Some(at);
        }
    }

    /// The call that an `after` belongs to.
    pub fn unfinished(&self, id: &SessionId, key: CallKey) -> Option<&CallRecord> {
        self.calls
            .iter()
            .rfind(|call| call.key == key && call.finished.is_none() && call.session == *id)
    }

    pub fn commit_owner(&self, commit: Oid) -> Option<&Owner> {
        self.commits
            .iter()
            .rfind(|(id, ..)| *id == commit)
            .map(|(_, owner, _)| owner)
    }
}
