//! `onetree log`.

use std::fmt::Write;
use std::time::SystemTime;

use bstr::ByteSlice;
use serde::Serialize;

use super::args::{Global, Log};
use super::context::Context;
use super::out::{self, BOLD, DIM};
use crate::error::Result;
use crate::ledger::{Event, Evidence, Image};
use crate::observe::trace;
use crate::session::Owner;
use crate::{text, time};

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    entries: Vec<Entry<'a>>,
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
        let (evidence, command) = (
            write.map(|write| evidence(write.evidence)),
            write.and_then(|write| write.command.as_deref()),
        );
        if args.json {
            let time = humantime::format_rfc3339_millis(SystemTime::from(*at)).to_string();
            entries.push(Entry {
                time,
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
        })
    } else {
        out::answer(lines)?;
        out::say(format_args!(
            "{DIM}{}{DIM:#}",
            trace::explain(&context.work)
        ));
        Ok(())
    }
}
