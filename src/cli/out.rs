//! Answers go to stdout; narration, notices and hints to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use crate::call::Answer;
use crate::error::{Context, Error, Result};
use crate::file_owner;
use crate::view::Progress;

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
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            file_owner::give_back();
            std::process::exit(0)
        }
        result => result.context("cannot write to stdout"),
    }
}

/// Text with styles, which are dropped where they do not belong.
pub fn answer(text: impl Display) -> Result<()> {
    let text = text.to_string();
    match stdout_has_color() {
        true => bytes(text.as_bytes()),
        false => bytes(anstream::adapter::strip_str(&text).to_string().as_bytes()),
    }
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

/// Says why entering a view takes long, with counts at most once a second.
pub fn progress() -> impl Fn(Progress) + Sync {
    let last = Mutex::new(Instant::now());
    move |progress| {
        let Ok(mut last) = last.lock() else { return };
        if matches!(
            progress,
            Progress::Waiting | Progress::Starting | Progress::Cleared
        ) || last.elapsed() >= Duration::from_secs(1)
        {
            *last = Instant::now();
            say(format_args!("{DIM}onetree: {progress}{DIM:#}"));
        }
    }
}
