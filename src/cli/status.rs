//! `onetree status`.

use std::borrow::Cow;
use std::collections::BTreeMap;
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
use crate::work::snapshot::Copies;
use crate::{text, time};

/// Paths longer than this push their row out instead of widening every row.
const PATH_COLUMN: usize = 60;

pub fn run(global: &Global, args: Status) -> Result<()> {
    let mut context = Context::open(global)?;
    let mut shown = None;
    loop {
        let start = Instant::now();
        let snapshot = context.work.snapshot(Copies::Skip)?;
        let files = changes::status_in(&mut context.work, &snapshot, !args.json)?;
        // The uncommitted work is worth showing even where the history cannot be read.
        let unpushed = Unpushed::by_owner(&context.work)
            .map_err(|error| out::warn(&error))
            .unwrap_or_default();
        let page = if args.json {
            json(&context, &files, &unpushed)?
        } else {
            let nested = changes::nested::among(&context.work, &snapshot.hidden)?;
            let nested = context.about_nested(&nested).map(|line| line + "\n");
            page(&context, &files, &unpushed) + &nested.unwrap_or_default()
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

impl Group {
    fn add(&mut self, name: &str, (added, removed): (usize, usize), notes: &str) {
        self.rows += &row(name, (added, removed), notes);
        self.files += 1;
        self.added += added;
        self.removed += removed;
    }
}

fn row(name: &str, (added, removed): (usize, usize), notes: &str) -> String {
    let row = format!("  {name}  {}  {notes}", counts(added, removed, 5));
    format!("{}\n", row.trim_end())
}

/// Each owner's rows, and those of the unsure changes.
fn rows(context: &Context, files: &[FileStatus]) -> (BTreeMap<Owner, Group>, String) {
    let (sessions, now) = (context.work.sessions(), context.work.now());
    let names = Vec::from_iter(files.iter().map(|file| context.name(&file.path)));
    let widths = names.iter().map(|name| name.chars().count());
    let width = widths.filter(|it| *it <= PATH_COLUMN).max().unwrap_or(0);
    let (mut groups, mut unsure) = (BTreeMap::<_, Group>::new(), String::new());
    for (file, name) in files.iter().zip(names) {
        let name = format!("{name:<width$}");
        let deleted = if file.deleted { "deleted  " } else { "" };
        for share in &file.summary.shares {
            let age = file
                .written(&share.owner)
                .map(|at| time::ago(now.since(at)));
            let age = String::from_iter(age.map(|age| format!("{DIM}{age}{DIM:#}")));
            let others = file.owners().filter(|owner| **owner != share.owner);
            let others = Vec::from_iter(others.map(|it| sessions.label(it))).join(" and ");
            let others = match file.summary.doubt {
                Some(Doubt::Shared) => format!("  {YELLOW}shared with {others}{YELLOW:#}"),
                _ if others.is_empty() => others,
                _ => format!("  {DIM}also {others}{DIM:#}"),
            };
            let (group, notes) = (groups.entry(share.owner.clone()), [deleted, &age, &others]);
            (group.or_default()).add(&name, (share.added, share.removed), &notes.concat());
        }
        for share in &file.summary.unsure {
            let whose = sessions.label(&share.session.clone().into());
            let notes = format!("{deleted}{DIM}{} ({whose}){DIM:#}", share.cause());
            unsure += &row(&name, (share.added, share.removed), &notes);
        }
    }
    (groups, unsure)
}

fn page(context: &Context, files: &[FileStatus], unpushed: &BTreeMap<Owner, Unpushed>) -> String {
    let (sessions, me) = (context.work.sessions(), context.owner());
    let (mut groups, unsure) = rows(context, files);
    let live = (sessions.iter()).filter(|it| sessions.state(&it.id) == State::Live);
    let pending = unpushed.iter().filter(|(_, it)| it.is_pending);
    for owner in (live.map(|it| it.id.clone().into())).chain(pending.map(|it| it.0.clone())) {
        groups.entry(owner).or_default();
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(owner, group)| (*owner != me, group.files == 0));
    let mut page = String::new();
    for (owner, group) in &groups {
        page += &format!("{BOLD}{}{BOLD:#}", sessions.label(owner));
        if let Some(id) = owner.session() {
            let (state, you) = (sessions.state(id), if *owner == me { "you, " } else { "" });
            let style = if state == State::Live { GREEN } else { DIM };
            page += &format!(" ({style}{state}{style:#}, {you}{DIM}{id}{DIM:#})");
        }
        page += &section(group);
        page.extend(unpushed.get(owner).map(Unpushed::rows));
    }
    if !unsure.is_empty() {
        page += &format!("{YELLOW}Unsure{YELLOW:#} (if it is yours: `onetree commit --take PATH`)");
        // A change has a row for each session that it is tied to, so the rows do not add up.
        let count = files.iter().filter(|it| !it.summary.unsure.is_empty());
        page += &format!(": {}\n{unsure}", text::count(count.count(), "file"));
    }
    if files.is_empty() {
        page.push_str("Nothing is uncommitted.\n");
    }
    let others = groups.iter().filter(|(owner, _)| *owner != me);
    let hints = others.filter_map(|(owner, _)| sessions.if_abandoned(owner));
    page.extend(hints.map(|hint| format!("{DIM}{hint}{DIM:#}\n")));
    page
}

/// What follows a heading.
fn section(group: &Group) -> String {
    if group.files == 0 {
        return ": no changes\n".to_owned();
    }
    let files = text::count(group.files, "file");
    let total = format!("{files} {}", counts(group.added, group.removed, 0));
    format!(": {}\n{}", total.trim_end(), group.rows)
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
