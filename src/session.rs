//! Sessions, what state they are in, and who counts as whose neighbour.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result};
use crate::time::Timestamp;
use crate::{limits, text};

/// The name that stands for the user wherever a session is asked for.
pub(crate) const USER: &str = "user";

/// An id as its engine or its user gave it. Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(Arc<str>);

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for SessionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl SessionId {
    pub fn new(id: &str) -> Result<Self> {
        if id.is_empty() || id.len() > limits::SESSION_ID_BYTES {
            let limit = limits::SESSION_ID_BYTES;
            return Err(Error::usage(format!("a session id has 1 to {limit} bytes")));
        }
        Ok(Self(id.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Safe to print.
impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::plain(self.as_str()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Owner {
    Session(SessionId),
    User,
}

impl Owner {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Session(id) => Some(id),
            Self::User => None,
        }
    }

    /// What `--session` takes for this owner.
    pub fn as_str(&self) -> &str {
        self.session().map_or(USER, SessionId::as_str)
    }
}

impl From<SessionId> for Owner {
    fn from(id: SessionId) -> Self {
        if id.as_str() == USER {
            Self::User
        } else {
            Self::Session(id)
        }
    }
}

/// A process, told from a later one with the same pid by when it started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: u64,
    /// The pid namespace in which `pid` means this process.
    pub namespace: u64,
}

/// Who makes a call, as far as that call knows. What it leaves out stays as it was.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    pub id: SessionId,
    pub title: Option<String>,
    /// Used while the session has no title.
    pub default_title: Option<String>,
    pub parent: Option<SessionId>,
    /// The process whose end is the session's, as a terminal's shell.
    pub anchor: Option<Process>,
    /// The conversation that this one replaced, as by `/clear`.
    pub predecessor: Option<SessionId>,
}

impl Caller {
    pub fn new(id: SessionId) -> Self {
        Self {
            id,
            title: None,
            default_title: None,
            parent: None,
            anchor: None,
            predecessor: None,
        }
    }

    pub fn owner(&self) -> Owner {
        self.id.clone().into()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Session {
    pub id: SessionId,
    /// Already cut to one short line.
    pub title: Option<String>,
    pub parent: Option<SessionId>,
    /// The terminal's leader, or the ancestor, with which the session ends.
    pub anchor: Option<Process>,
    pub began: Timestamp,
    pub last_call: Timestamp,
    pub ended: Option<Timestamp>,
    pub predecessor: Option<SessionId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Live,
    Idle,
    Ended,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Live => "live",
            Self::Idle => "idle",
            Self::Ended => "ended",
        })
    }
}

/// The sessions of one checkout at one moment.
#[derive(Debug, Clone)]
pub(crate) struct Sessions {
    all: BTreeMap<SessionId, Session>,
    now: Timestamp,
    window: Duration,
    is_running: fn(Process) -> bool,
}

impl Sessions {
    pub fn new(
        all: BTreeMap<SessionId, Session>,
        now: Timestamp,
        window: Duration,
        is_running: fn(Process) -> bool,
    ) -> Self {
        Self {
            all,
            now,
            window,
            is_running,
        }
    }

    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.all.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.all.values()
    }

    /// When the session ended. Of a terminal that is gone, only its last call is known.
    pub fn ended_at(&self, id: &SessionId) -> Option<Timestamp> {
        let Some(session) = self.get(id) else {
            return Some(Timestamp::default());
        };
        let gone = || {
            session
                .anchor
                .is_some_and(|anchor| !(self.is_running)(anchor))
        };
        session
            .ended
            .or_else(|| gone().then_some(session.last_call))
    }

    pub fn state(&self, id: &SessionId) -> State {
        match self.get(id).filter(|_| self.ended_at(id).is_none()) {
            None => State::Ended,
            Some(session) if self.now.since(session.last_call) <= self.window => State::Live,
            Some(_) => State::Idle,
        }
    }

    /// When the caller began: now, for one that has made no call yet.
    pub fn began(&self, caller: &Owner) -> Timestamp {
        caller
            .session()
            .and_then(|id| self.get(id))
            .map_or(self.now, |session| session.began)
    }

    /// Another session that has not ended, and is live or has made a call since the caller began.
    pub fn is_neighbour(&self, caller: &Owner, other: &Owner) -> bool {
        let session = other.session().and_then(|id| self.get(id));
        session.is_some_and(|session| {
            let is_recent = self.now.since(session.last_call) <= self.window
                || session.last_call >= self.began(caller);
            other != caller && is_recent && self.ended_at(&session.id).is_none()
        })
    }

    pub fn neighbours<'a>(&'a self, caller: &'a Owner) -> impl Iterator<Item = &'a Session> {
        self.iter()
            .filter(move |session| self.is_neighbour(caller, &Owner::Session(session.id.clone())))
    }

    /// The session's parent, that one's parent and so on.
    pub fn ancestors<'a>(
        &'a self,
        id: &SessionId,
    ) -> impl Iterator<Item = &'a SessionId> + use<'a> {
        let parent = |id: &SessionId| self.get(id)?.parent.as_ref();
        // Parents are given from outside, so they may form a ring.
        std::iter::successors(parent(id), move |id| parent(id)).take(self.all.len())
    }

    /// The conversation that the session replaced, the one that that replaced, and so on. The chain
    /// stops before one that has been resumed since, whose work is its own again.
    pub fn predecessors<'a>(
        &'a self,
        id: &SessionId,
    ) -> impl Iterator<Item = &'a SessionId> + use<'a> {
        let replaced = |id: &SessionId| {
            let session = self.get(id)?;
            let is_back = |old: &Session| old.ended.is_none() && old.last_call > session.began;
            (session.predecessor.as_ref()).filter(|old| !self.get(old).is_some_and(is_back))
        };
        std::iter::successors(replaced(id), move |id| replaced(id)).take(self.all.len())
    }

    /// `«Title»`, `a sub-agent of «Title»`, `another session` or `the user`.
    pub fn name(&self, owner: &Owner) -> String {
        let Some(id) = owner.session() else {
            return "the user".to_owned();
        };
        let title = |id| Some(format!("«{}»", self.get(id)?.title.as_ref()?));
        self.ancestors(id)
            .find_map(title)
            .map(|title| format!("a sub-agent of {title}"))
            .or_else(|| title(id))
            .unwrap_or_else(|| "another session".to_owned())
    }

    /// Their names, each once, as in `«Pets» and the user`.
    pub fn names<'a>(&self, owners: impl IntoIterator<Item = &'a Owner>) -> String {
        let owners = BTreeSet::from_iter(owners).into_iter();
        let mut names = Vec::from_iter(owners.map(|it| self.name(it)));
        names.dedup();
        names.join(" and ")
    }

    /// [`Self::name`] for a list, where an untitled session has to be told from the next.
    pub fn label(&self, owner: &Owner) -> String {
        let titled = |id: &SessionId| self.get(id).is_some_and(|session| session.title.is_some());
        match owner.session() {
            Some(id) if !titled(id) && !self.ancestors(id).any(titled) => format!("session {id}"),
            _ => self.name(owner),
        }
    }

    /// What to do about a session that is not live. Some engines never say that one is over.
    pub fn if_abandoned(&self, owner: &Owner) -> Option<String> {
        let (id, name) = (text::shell_word(owner.as_str()), self.label(owner));
        match self.state(owner.session()?) {
            State::Live => None,
            State::Idle => Some(format!(
                "{name} is idle; if it is over, `onetree --session {id} session end` ends it, and `onetree claim --force --from {id}` takes its work"
            )),
            State::Ended => Some(format!(
                "{name} has ended; `onetree claim --from {id}` takes its work"
            )),
        }
    }

    /// The same for a live session that has fallen silent, which only the user may end.
    pub fn if_silent(&self, owner: &Owner) -> Option<String> {
        let session = self.get(owner.session()?)?;
        let is_silent = self.now.since(session.last_call) >= limits::SILENCE;
        let (id, name) = (text::shell_word(owner.as_str()), self.label(owner));
        // A terminal's session ends by itself when the terminal closes.
        (is_silent && session.anchor.is_none() && self.state(&session.id) == State::Live).then(|| {
            format!(
                "If the user has cleared or closed {name}, they can end it from a terminal with `onetree --session {id} session end`"
            )
        })
    }

    /// The owner that a person means by an id, a title or a unique start of an id.
    pub fn find(&self, name: &str) -> Result<Option<Owner>> {
        if name == USER {
            return Ok(Some(Owner::User));
        }
        let title = title(name).map(|title| title.to_lowercase());
        let tests: [&dyn Fn(&Session) -> bool; 3] = [
            &|session| session.id.as_str() == name,
            &|session| title.is_some() && session.title.as_ref().map(|t| t.to_lowercase()) == title,
            &|session| session.id.as_str().starts_with(name),
        ];
        for test in tests {
            match self
                .iter()
                .filter(|session| test(session))
                .collect::<Vec<_>>()[..]
            {
                [] => {}
                [one] => return Ok(Some(Owner::Session(one.id.clone()))),
                ref several => {
                    let problem = format!("{} names several sessions", text::shell_word(name));
                    return Err(self.choose(problem, several.iter().map(|session| &session.id)));
                }
            }
        }
        Ok(None)
    }

    /// An error that gives the `--session` for each of several.
    pub fn choose<'a>(&self, problem: String, ids: impl Iterator<Item = &'a SessionId>) -> Error {
        ids.fold(Error::new(problem), |error, id| {
            let name = self.name(&Owner::Session(id.clone()));
            error.hint(format!(
                "for {name} ({}): --session {}",
                self.state(id),
                text::shell_word(id.as_str())
            ))
        })
    }
}

/// A title as it is stored and shown: one short line that cannot close its own quotes.
pub(crate) fn title(text: &str) -> Option<String> {
    let text = text.trim_start_matches('«').trim_end_matches('»');
    Some(text::one_line(text, limits::TITLE_CHARS).replace(['«', '»'], "\""))
        .filter(|title| !title.is_empty())
}
