//! A session for a caller that nothing names: its terminal, or else the program that started it.

use super::Rule;
use crate::error::{Context, Result};
use crate::process::{self, Info};
use crate::session::{Caller, Process, SessionId};

/// Programs that only pass a command on. Each command has a new one, so none can stand for a session.
const GO_BETWEENS: [&str; 25] = [
    "ash",
    "bash",
    "busybox",
    "caffeinate",
    "csh",
    "dash",
    "doas",
    "env",
    "fish",
    "flock",
    "ionice",
    "ksh",
    "mksh",
    "nice",
    "nohup",
    "onetree",
    "setsid",
    "sh",
    "stdbuf",
    "sudo",
    "tcsh",
    "time",
    "timeout",
    "xargs",
    "zsh",
];

pub fn caller() -> Result<(Caller, Rule)> {
    let me = process::info(std::process::id());
    if let Some(leader) = me
        .as_ref()
        .and_then(|me| process::info(me.terminal_leader?))
    {
        return Ok((anchored("terminal", &leader)?, Rule::Terminal));
    }
    let nearest = calling_program().context("cannot tell who is calling; give --session ID")?;
    Ok((anchored(&nearest.name, &nearest)?, Rule::Ancestor))
}

/// The nearest ancestor that is not a shell.
pub fn calling_program() -> Option<Info> {
    let me = process::info(std::process::id())?;
    let parent = process::info(me.parent).or(Some(me));
    let ancestors = std::iter::successors(parent, |info| {
        GO_BETWEENS
            .contains(&info.name.trim_start_matches('-'))
            .then(|| process::info(info.parent))?
    });
    ancestors.last()
}

/// A session that lasts as long as this process.
fn anchored(name: &str, info: &Info) -> Result<Caller> {
    let kind = if name == "terminal" { name } else { "process" };
    Ok(Caller {
        default_title: Some(format!("{name} {}", info.pid)),
        anchor: Some(Process {
            pid: info.pid,
            started: info.started,
            namespace: crate::process::namespace(),
        }),
        ..Caller::new(SessionId::new(&format!(
            "{kind}-{}-{:x}",
            info.pid, info.started
        ))?)
    })
}
