//! `onetree log`.

use std::time::SystemTime;

use bstr::ByteSlice;
use serde::{Serialize, Serializer};

use super::args::{Global, Log};
use super::context::Context;
use super::out::{self, BOLD, DIM};
use crate::branch::{self, Branches};
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::{Claimed, Event, Evidence, Image};
use crate::observe::trace;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::Work;
use crate::{text, time};

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    entries: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commits: Vec<Commit>,
}

#[derive(Serialize)]
struct Commit {
    #[serde(serialize_with = "rfc3339")]
    time: Timestamp,
    #[serde(serialize_with = "hex")]
    id: Oid,
    #[serde(serialize_with = "id")]
    session: Owner,
    subject: String,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(serialize_with = "rfc3339")]
    time: Timestamp,
    #[serde(serialize_with = "lossy")]
    path: &'a RepoPath,
    #[serde(serialize_with = "id")]
    session: &'a Owner,
    action: &'static str,
    evidence: Option<&'static str>,
    command: Option<&'a str>,
}

fn rfc3339<S: Serializer>(at: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&humantime::format_rfc3339_millis(SystemTime::from(*at)))
}

fn hex<S: Serializer>(commit: &Oid, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&commit.0)
}

fn id<S: Serializer>(owner: &Owner, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(owner.as_str())
}

fn lossy<S: Serializer>(path: &RepoPath, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.as_bytes().to_str_lossy())
}

impl<'a> Entry<'a> {
    fn of(time: Timestamp, path: &'a RepoPath, event: &'a Event) -> Option<Self> {
        let (session, action) = match event {
            Event::Write(write) if write.after.image == Image::Absent => (&write.by, "deleted"),
            Event::Write(write) => (&write.by, "wrote"),
            Event::Claim {
                from: Claimed::Tie(..),
                ..
            } => return None,
            Event::Claim { to, .. } => (to, "claimed"),
            Event::Found(_) => return None,
        };
        let evidence = event.write().map(|write| match write.evidence {
            Evidence::Declared => "declared",
            Evidence::Traced => "traced",
            Evidence::Scanned => "scanned",
            Evidence::Unsure | Evidence::Contested | Evidence::Unannounced => "unsure",
        });
        let command = event.write().and_then(|write| write.command.as_deref());
        Some(Self {
            time,
            path,
            session,
            action,
            evidence,
            command,
        })
    }
}

/// The sessions' commits that HEAD has, and that change something `within`. Newest first.
fn commits(work: &Work, within: &RepoPath) -> Result<Vec<Commit>> {
    let has_any = !work.ledger().state().commits.is_empty();
    let Some(head) = work.head()?.commit.filter(|_| has_any) else {
        return Ok(Vec::new());
    };
    let (repo, mut found) = (work.repo()?, Vec::new());
    let is_within = |id| -> Result<bool> {
        let changed = repo.changed_between(repo.parent(id)?, id)?;
        Ok(changed.iter().any(|path| within.covers(path)))
    };
    let recent = branch::recent(work, &Branches::default(), head)?;
    for id in recent.into_iter().rev() {
        if let Some((time, session)) = work.commits().made_at(id).zip(work.commits().owner(id))
            && (within.is_root() || is_within(id)?)
        {
            let subject = repo.subject(id)?;
            found.push(Commit {
                time,
                id,
                session,
                subject,
            });
        }
    }
    found.sort_by_key(|it| std::cmp::Reverse(it.time));
    Ok(found)
}

pub fn run(global: &Global, args: Log) -> Result<()> {
    let context = Context::open(global)?;
    let (work, caller) = (&context.work, context.owner());
    let within = args.path.map(|path| context.path(&path));
    let within = within.transpose()?.unwrap_or_default();
    let history = work.ledger().history()?;
    let sessions = work.sessions_of(history.sessions);
    // The user's saves are no writes, so the user is shown everybody's.
    let is_shown = |owner: &Owner| {
        global.session.is_none() || caller == Owner::User || branch::is_own(work, &caller, owner)
    };
    let mut commits = commits(work, &within)?;
    commits.retain(|it| is_shown(&it.session));
    let events = history.events.iter().rev();
    let entries = events.filter_map(|(_, at, path, event)| Entry::of(*at, path, event));
    let entries =
        Vec::from_iter(entries.filter(|it| within.covers(it.path) && is_shown(it.session)));
    if args.json {
        return out::json(&Json {
            version: 1,
            entries,
            commits,
        });
    }
    let line = |at, owner: &Owner, what: String| {
        let (age, name) = (time::ago(work.now().since(at)), sessions.label(owner));
        format!("{age:>12}  {BOLD}{name}{BOLD:#} {what}\n")
    };
    let commit_line = |it: &Commit| {
        line(
            it.time,
            &it.session,
            format!("committed {} {}", it.id.short(), it.subject),
        )
    };
    let (mut commits, mut lines) = (commits.iter().peekable(), String::new());
    for entry in entries {
        while let Some(commit) = commits.next_if(|it| it.time >= entry.time) {
            lines += &commit_line(commit);
        }
        let how = Vec::from_iter(entry.evidence.into_iter().chain(entry.command)).join(": ");
        let (how, file) = (text::plain(how), context.name(entry.path));
        let what = format!("{} {file}  {DIM}{how}{DIM:#}", entry.action);
        lines += &line(entry.time, entry.session, what);
    }
    lines.extend(commits.map(commit_line));
    out::answer(lines)?;
    out::say(format_args!("{DIM}{}{DIM:#}", trace::explain(work)));
    Ok(())
}
