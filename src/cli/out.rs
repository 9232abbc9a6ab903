//! Answers go to stdout; narration, notices and hints to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use crate::call::Answer;
use crate::changes::FileStatus;
use crate::error::{Context, Error, Result};
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};
use crate::text;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

pub fn use_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

pub fn stdout_has_color() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// A reader that has gone, as `head` does, wants no more and no complaint.
fn delivered(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.context("cannot write to stdout"),
    }
}

/// Text with styles, which are dropped where they do not belong.
pub fn answer(text: impl Display) -> Result<()> {
    let text = text.to_string();
    bytes(
        if stdout_has_color() {
            text
        } else {
            anstream::adapter::strip_str(&text).to_string()
        }
        .as_bytes(),
    )
}

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    delivered(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    bytes((serde_json::to_string(value)? + "\n").as_bytes())
}

/// One line of narration. With stderr closed there is nobody to tell.
pub fn say(line: impl Display) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn hint(hint: impl Display) {
    say(format_args!("{DIM}hint:{DIM:#} {hint}"));
}

pub fn error(error: &Error) {
    say(format_args!("{RED}onetree:{RED:#} {}", error.message()));
    error.hints().iter().for_each(hint);
}

/// A failure of ours that stops nothing: the cause and the fix on one line.
pub fn warn(error: &Error) {
    say(format_args!(
        "{YELLOW}onetree:{YELLOW:#} {}",
        error.to_string().replace('\n', " ")
    ));
}

/// A call's warnings, each once, and its notice.
pub fn tell(answer: &Answer) {
    for (index, warning) in answer.warnings.iter().enumerate() {
        if !answer.warnings[..index].contains(warning) {
            warn(warning);
        }
    }
    answer.notice.iter().for_each(say);
}

/// Says what stays in these files, for whom, and which `flag PATH` would include the doubtful part.
pub fn left(
    files: &[FileStatus],
    caller: &Owner,
    sessions: &Sessions,
    folder: &RepoPath,
    take: &str,
) {
    const SHOWN: usize = 6;
    let is_news = |file: &&FileStatus| {
        !file.summary.unsure.is_empty() || file.owners().any(|owner| owner != caller)
    };
    let files = Vec::from_iter(files.iter().filter(is_news));
    for file in files.iter().take(SHOWN) {
        let (name, operand) = (
            text::plain(file.path.seen_from(folder)),
            file.path.operand(folder),
        );
        let others: Vec<_> = file
            .owners()
            .filter(|owner| *owner != caller)
            .map(|owner| sessions.name(owner))
            .collect();
        if !others.is_empty() {
            say(format_args!(
                "left in {name}: the lines of {}",
                others.join(" and ")
            ));
        }
        if let Some(unsure) = file.summary.unsure.first() {
            let remedy = match file.may_be_of(caller, sessions) {
                false => String::new(),
                true => format!("; if they are yours: {take} {operand}"),
            };
            say(format_args!(
                "left in {name}: unsure lines, {}{remedy}",
                unsure.cause()
            ));
        }
    }
    if files.len() > SHOWN {
        say(format_args!(
            "left in {}; `onetree status` lists them",
            text::count(files.len() - SHOWN, "more file")
        ));
    }
}
