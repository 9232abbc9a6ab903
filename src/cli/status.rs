//! `onetree status`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use serde::Serialize;

use super::args::{Global, Status};
use super::context::Context;
use super::out::{self, BOLD, DIM, GREEN, RED, YELLOW};
use super::unpushed::{JsonCommit, Unpushed};
use crate::changes::{self, FileStatus};
use crate::error::Result;
use crate::ownership::Doubt;
use crate::record::compact;
use crate::session::{Owner, State};
use crate::{text, time};

/// Paths longer than this push their row out instead of widening every row.
const PATH_COLUMN: usize = 60;

pub fn run(global: &Global, args: Status) -> Result<()> {
    let mut context = Context::open(global)?;
    let mut shown = None;
    loop {
        let start = Instant::now();
        let files = changes::status(&mut context.work, !args.json)?;
        // The uncommitted work is worth showing even where the history cannot be read.
        let unpushed = Unpushed::by_owner(&context.work)
            .map_err(|error| out::warn(&error))
            .unwrap_or_default();
        let page = if args.json {
            json(&context, &files, &unpushed)?
        } else {
            page(&context, &files, &unpushed)
        };
        if shown.as_ref() != Some(&page) {
            match (args.watch && !args.json, std::io::stdout().is_terminal()) {
                (true, true) => out::bytes(b"\x1b[H\x1b[2J")?,
                (true, false) if shown.is_some() => out::bytes(b"\n")?,
                _ => {}
            }
            if args.json {
                out::bytes(page.as_bytes())
            } else {
                out::answer(&page)
            }?;
            shown = Some(page);
        }
        compact::if_due(&mut context.work).unwrap_or_else(|error| out::warn(&error));
        if !args.watch {
            return Ok(());
        }
        // On a large tree it rests longer, so that watching never takes much of a core.
        std::thread::sleep(Duration::from_millis(500).max(start.elapsed() * 5));
        context.work.close_repo();
        context.work.refresh()?;
    }
}

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    session: &'a str,
    sessions: Vec<JsonSession<'a>>,
    files: Vec<JsonFile<'a>>,
}

#[derive(Serialize)]
struct JsonSession<'a> {
    id: &'a str,
    title: Option<&'a str>,
    parent: Option<&'a str>,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    commits: &'a [JsonCommit],
}

#[derive(Serialize)]
struct JsonFile<'a> {
    path: Cow<'a, str>,
    owners: Vec<&'a str>,
    doubt: Option<Doubt>,
}

fn json(
    context: &Context,
    files: &[FileStatus],
    unpushed: &BTreeMap<Owner, Unpushed>,
) -> Result<String> {
    let of = |id: &crate::session::SessionId| unpushed.get(&id.clone().into());
    let all = context.work.sessions();
    let sessions = all.iter().map(|session| JsonSession {
        id: session.id.as_str(),
        title: session.title.as_deref(),
        parent: session.parent.as_ref().map(|parent| parent.as_str()),
        state: all.state(&session.id),
        branch: of(&session.id).and_then(|it| it.branch.as_deref()),
        commits: of(&session.id).map_or(&[], |it| &it.commits),
    });
    let files = files.iter().map(|file| JsonFile {
        path: file.path.as_bytes().to_str_lossy(),
        owners: file.owners().map(Owner::as_str).collect(),
        doubt: file.summary.doubt,
    });
    let json = Json {
        version: 1,
        session: context.caller.id.as_str(),
        sessions: sessions.collect(),
        files: files.collect(),
    };
    Ok(serde_json::to_string(&json)? + "\n")
}

#[derive(Default)]
struct Group {
    rows: String,
    files: usize,
    added: usize,
    removed: usize,
}

fn page(context: &Context, files: &[FileStatus], unpushed: &BTreeMap<Owner, Unpushed>) -> String {
    let (sessions, me, now) = (context.work.sessions(), context.owner(), context.work.now());
    let names: Vec<String> = files.iter().map(|file| context.name(&file.path)).collect();
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .filter(|width| *width <= PATH_COLUMN)
        .max()
        .unwrap_or(0);
    let at_work = sessions
        .iter()
        .filter(|session| sessions.state(&session.id) == State::Live);
    let mut groups: BTreeMap<Owner, Group> = at_work
        .map(|session| (session.id.clone().into(), Group::default()))
        .collect();
    let mut unsure = Group::default();
    for (file, name) in files.iter().zip(&names) {
        let add = |group: &mut Group, added, removed, notes: String| {
            let deleted = if file.deleted { "deleted  " } else { "" };
            let row = format!(
                "  {name:<width$}  {}  {deleted}{notes}",
                counts(added, removed, 5)
            );
            let _ = writeln!(group.rows, "{}", row.trim_end());
            (group.files, group.added, group.removed) = (
                group.files + 1,
                group.added + added,
                group.removed + removed,
            );
        };
        for share in &file.summary.shares {
            let mut notes = file
                .written(&share.owner)
                .map(|at| format!("{DIM}{}{DIM:#}", time::ago(now.since(at))))
                .unwrap_or_default();
            let others: Vec<_> = file
                .owners()
                .filter(|owner| **owner != share.owner)
                .map(|owner| sessions.label(owner))
                .collect();
            let _ = match file.summary.doubt {
                Some(Doubt::Shared) => write!(
                    notes,
                    "  {YELLOW}shared with {}{YELLOW:#}",
                    others.join(" and ")
                ),
                _ if others.is_empty() => Ok(()),
                _ => write!(notes, "  {DIM}also {}{DIM:#}", others.join(" and ")),
            };
            add(
                groups.entry(share.owner.clone()).or_default(),
                share.added,
                share.removed,
                notes,
            );
        }
        for share in &file.summary.unsure {
            let whose = sessions.label(&share.session.clone().into());
            add(
                &mut unsure,
                share.added,
                share.removed,
                format!("{DIM}{} ({whose}){DIM:#}", share.cause()),
            );
        }
    }
    for (owner, _) in unpushed.iter().filter(|(_, it)| it.is_pending) {
        groups.entry(owner.clone()).or_default();
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(owner, group)| (*owner != me, group.files == 0));
    let mut page = String::new();
    for (owner, group) in &groups {
        let state = owner.session().map(|id| {
            let state = sessions.state(id);
            let style = if state == State::Live { GREEN } else { DIM };
            format!(
                "{style}{state}{style:#}, {}{DIM}{id}{DIM:#}",
                if *owner == me { "you, " } else { "" }
            )
        });
        let state = state.map(|state| format!(" ({state})")).unwrap_or_default();
        let _ = write!(
            page,
            "{BOLD}{}{BOLD:#}{state}: {}",
            sessions.label(owner),
            section(group)
        );
        page.extend(unpushed.get(owner).map(Unpushed::rows));
    }
    if unsure.files > 0 {
        let _ = write!(
            page,
            "{YELLOW}Unsure{YELLOW:#} (`onetree claim PATH` makes it yours): {}",
            section(&unsure)
        );
    }
    if files.is_empty() {
        page.push_str("Nothing is uncommitted.\n");
    }
    for hint in groups
        .iter()
        .filter(|(owner, _)| *owner != me)
        .filter_map(|(owner, _)| sessions.if_abandoned(owner))
    {
        let _ = writeln!(page, "{DIM}{hint}{DIM:#}");
    }
    page
}

fn section(group: &Group) -> String {
    match group.files {
        0 => "no changes\n".to_owned(),
        files => format!(
            "{}\n{}",
            format!(
                "{} {}",
                text::count(files, "file"),
                counts(group.added, group.removed, 0)
            )
            .trim_end(),
            group.rows
        ),
    }
}

/// Blank for a file that is owned whole.
fn counts(added: usize, removed: usize, width: usize) -> String {
    match (format!("+{added}"), format!("-{removed}")) {
        _ if added + removed == 0 => " ".repeat(2 * width + 1),
        (added, removed) => {
            format!("{GREEN}{added:>width$}{GREEN:#} {RED}{removed:<width$}{RED:#}")
        }
    }
}
