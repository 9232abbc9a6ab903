//! `onetree log`.

use std::fmt::Write;
use std::time::SystemTime;

use bstr::ByteSlice;
use serde::Serialize;

use super::args::{Global, Log};
use super::context::Context;
use super::out::{self, BOLD, DIM};
use crate::branch::{self, Branches};
use crate::error::Result;
use crate::git::Oid;
use crate::ledger::{Event, Evidence, Image};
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
    time: String,
    id: String,
    session: String,
    subject: String,
}

/// The sessions' commits that HEAD has, and that change something `within`. Newest first.
fn commits(work: &Work, within: &RepoPath) -> Result<Vec<(Timestamp, Oid, Owner)>> {
    let Some(head) = work
        .head()?
        .commit
        .filter(|_| !work.ledger().state().commits.is_empty())
    else {
        return Ok(Vec::new());
    };
    let (repo, mut found) = (work.repo()?, Vec::new());
    for id in branch::recent(work, &Branches::default(), head)?
        .into_iter()
        .rev()
    {
        if let Some((at, owner)) = work.commits().made_at(id).zip(work.commits().owner(id))
            && (within.is_root()
                || repo
                    .changed_between(repo.parent(id)?, id)?
                    .iter()
                    .any(|path| within.covers(path)))
        {
            found.push((at, id, owner));
        }
    }
    found.sort_by_key(|(at, ..)| std::cmp::Reverse(*at));
    Ok(found)
}

fn rfc3339(at: Timestamp) -> String {
    humantime::format_rfc3339_millis(SystemTime::from(at)).to_string()
}

#[derive(Serialize)]
struct Entry<'a> {
    time: String,
    path: std::borrow::Cow<'a, str>,
    session: &'a str,
    action: &'static str,
    evidence: Option<&'static str>,
    command: Option<&'a str>,
}

fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Declared => "declared",
        Evidence::Traced => "traced",
        Evidence::Scanned => "scanned",
        Evidence::Unsure | Evidence::Contested | Evidence::Unannounced => "unsure",
    }
}

pub fn run(global: &Global, args: Log) -> Result<()> {
    let context = Context::open(global)?;
    let within = args
        .path
        .map(|path| context.path(&path))
        .transpose()?
        .unwrap_or_default();
    let history = context.work.ledger().history()?;
    let sessions = context.work.sessions_of(history.sessions);
    let (mut entries, mut lines) = (Vec::new(), String::new());
    let (work, caller) = (&context.work, context.owner());
    // The user's saves are no writes, so the user is shown everybody's.
    let is_shown = |owner: &Owner| {
        global.session.is_none() || caller == Owner::User || branch::is_own(work, &caller, owner)
    };
    let (mut commits_json, mut commit_lines) = (Vec::new(), Vec::new());
    for (at, id, owner) in commits(work, &within)?
        .into_iter()
        .filter(|it| is_shown(&it.2))
    {
        let (age, subject) = (time::ago(work.now().since(at)), work.repo()?.subject(id)?);
        let (name, short) = (sessions.label(&owner), id.short());
        commit_lines.push((
            at,
            format!("{age:>12}  {BOLD}{name}{BOLD:#} committed {short} {subject}\n"),
        ));
        commits_json.push(Commit {
            time: rfc3339(at),
            id: id.0.to_string(),
            session: owner.as_str().to_owned(),
            subject,
        });
    }
    let mut commit_lines = commit_lines.into_iter().peekable();
    for (_, at, path, event) in history
        .events
        .iter()
        .rev()
        .filter(|(_, _, path, _)| within.covers(path))
    {
        let (owner, action, write): (&Owner, _, _) = match event {
            Event::Write(write) if write.after.image == Image::Absent => {
                (&write.by, "deleted", Some(write))
            }
            Event::Write(write) => (&write.by, "wrote", Some(write)),
            Event::Claim { to, .. } => (to, "claimed", None),
            Event::Found(_) => continue,
        };
        if !is_shown(owner) {
            continue;
        }
        while let Some((_, line)) = commit_lines.next_if(|(made, _)| made >= at) {
            lines += &line;
        }
        let (evidence, command) = (
            write.map(|write| evidence(write.evidence)),
            write.and_then(|write| write.command.as_deref()),
        );
        if args.json {
            entries.push(Entry {
                time: rfc3339(*at),
                path: path.as_bytes().to_str_lossy(),
                session: owner.as_str(),
                action,
                evidence,
                command,
            });
        } else {
            let how = text::plain(
                evidence
                    .into_iter()
                    .chain(command)
                    .collect::<Vec<_>>()
                    .join(": "),
            );
            let (age, file) = (
                time::ago(context.work.now().since(*at)),
                text::plain(path.seen_from(&context.folder)),
            );
            let _ = writeln!(
                lines,
                "{age:>12}  {BOLD}{}{BOLD:#} {action} {file}  {DIM}{how}{DIM:#}",
                sessions.label(owner)
            );
        }
    }
    if args.json {
        out::json(&Json {
            version: 1,
            entries,
            commits: commits_json,
        })
    } else {
        lines.extend(commit_lines.map(|(_, line)| line));
        out::answer(lines)?;
        out::say(format_args!(
            "{DIM}{}{DIM:#}",
            trace::explain(&context.work)
        ));
        Ok(())
    }
}
