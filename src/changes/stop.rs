//! The words for lines that cannot be split: what they are, and the ways on.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::Request;
use crate::error::Error;
use crate::ownership::{Doubt, Stop};
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};
use crate::text;

const FILES_SHOWN: usize = 10;
const LINES_SHOWN: usize = 8;
const LINE_CHARS: usize = 100;

pub fn explain(stops: &[(RepoPath, Stop)], request: &Request, sessions: &Sessions) -> Error {
    let names = |owners: &mut dyn Iterator<Item = &Owner>| {
        owners
            .map(|owner| sessions.name(owner))
            .collect::<Vec<_>>()
            .join(" and ")
    };
    let mut message = "nothing was done, because some lines are not clearly yours".to_owned();
    for (path, stop) in stops.iter().take(FILES_SHOWN) {
        let path = text::plain(path.seen_from(&request.folder));
        let _ = match stop.doubt {
            Doubt::Shared => write!(
                message,
                "\n  {path}: shared with {}",
                names(&mut stop.with.iter())
            ),
            Doubt::Unsure => write!(message, "\n  {path}: unsure who made these changes"),
        };
        for line in stop.lines.iter().take(LINES_SHOWN) {
            let sign = if line.removed { '-' } else { '+' };
            let _ = write!(
                message,
                "\n    {:>5} {sign} {}",
                line.number,
                text::one_line(&text::plain(line.text.trim_ascii()), LINE_CHARS)
            );
        }
        more(
            &mut message,
            "          ",
            stop.lines.len().saturating_sub(LINES_SHOWN),
            "more line",
        );
    }
    more(
        &mut message,
        "  ",
        stops.len().saturating_sub(FILES_SHOWN),
        "more file",
    );

    let again = |take: bool| {
        let flags = stops.iter().map(|(path, stop)| {
            format!(
                " --{} {}",
                if take && stop.can_take {
                    "take"
                } else {
                    "leave"
                },
                path.operand(&request.folder)
            )
        });
        let paths = request
            .paths
            .iter()
            .map(|path| format!(" {}", path.operand(&request.folder)));
        format!(
            "{}{}{}",
            request.again,
            flags.chain(paths).collect::<String>(),
            request.then
        )
    };
    let mut error = Error::new(message);
    let first: BTreeSet<&Owner> = stops.iter().flat_map(|(_, stop)| &stop.first).collect();
    if !first.is_empty() {
        error = error.hint(format!(
            "it is settled once {} has committed first",
            names(&mut first.iter().copied())
        ));
    }
    error = error.hint(format!("to leave those lines out: {}", again(false)));
    if stops.iter().any(|(_, stop)| stop.can_take) {
        error = error.hint(format!("to include them: {}", again(true)));
    }
    let idle = stops
        .iter()
        .flat_map(|(_, stop)| &stop.with)
        .filter_map(|owner| sessions.if_abandoned(owner));
    idle.collect::<BTreeSet<_>>()
        .into_iter()
        .fold(error, Error::hint)
}

fn more(message: &mut String, indent: &str, count: usize, noun: &str) {
    if count > 0 {
        let _ = write!(message, "\n{indent}and {}", text::count(count, noun));
    }
}
