//! Who is calling: the first of five rules that applies.

mod environment;
mod terminal;

use std::ffi::OsString;
use std::fmt;

pub use environment::export;

use crate::error::Result;
use crate::session::{Caller, SessionId};
use crate::shell::Script;
use crate::work::Work;

/// What the command line says.
#[derive(Debug, Clone, Copy)]
pub struct Given<'a> {
    pub session: Option<&'a str>,
    pub title: Option<&'a str>,
    /// `session` is an id as it stands, never a title or the start of an id.
    pub exact: bool,
    pub argv: &'a [OsString],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Flag,
    HookCall,
    Variable(&'static str),
    Terminal,
    Ancestor,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flag => "--session",
            Self::HookCall => "the running hook call that holds this command",
            Self::Variable(name) => name,
            Self::Terminal => "the controlling terminal",
            Self::Ancestor => "the nearest ancestor process that is not a shell",
        })
    }
}

pub fn identify(given: Given, work: Option<&Work>) -> Result<(Caller, Rule)> {
    let (mut caller, rule) = match given.session {
        Some(name) => (by_flag(name, work.filter(|_| !given.exact))?, Rule::Flag),
        None => unnamed(given.argv, work)?,
    };
    if let Some(title) = given.title {
        caller.title = Some(title.to_owned());
    }
    Ok((caller, rule))
}

fn by_flag(name: &str, work: Option<&Work>) -> Result<Caller> {
    let id = SessionId::new(name)?;
    let found = work
        .map(|work| work.sessions().find(name))
        .transpose()?
        .flatten();
    Ok(Caller::new(
        found
            .and_then(|owner| owner.session().cloned())
            .unwrap_or(id),
    ))
}

fn unnamed(argv: &[OsString], work: Option<&Work>) -> Result<(Caller, Rule)> {
    let named = environment::named()?;
    if let Some(id) = work
        .map(|work| by_hook_call(&named, argv, work))
        .transpose()?
        .flatten()
    {
        return Ok((Caller::new(id), Rule::HookCall));
    }
    // An agent that was started from another's shell has both their variables. Its own hook ran last.
    let last_call =
        |named: &environment::Named| Some(work?.sessions().get(&named.caller.id)?.last_call);
    let chosen = named
        .into_iter()
        .rev()
        .max_by_key(|named| (named.variable == environment::SESSION, last_call(named)));
    match chosen {
        Some(named) => Ok((named.caller, Rule::Variable(named.variable))),
        None => terminal::caller(),
    }
}

fn by_hook_call(
    named: &[environment::Named],
    argv: &[OsString],
    work: &Work,
) -> Result<Option<SessionId>> {
    let sessions = work.sessions();
    let is_named = |id: &SessionId| {
        named.iter().any(|named| {
            named.caller.id == *id
                || (named.shared_with_sub_agents
                    && sessions.ancestors(id).any(|up| *up == named.caller.id))
        })
    };
    let calls = work
        .open_calls()
        .filter(|call| call.process.is_none() && is_named(&call.session));
    let holding = calls.filter(|call| {
        work.command_of(call)
            .is_some_and(|(text, cwd)| Script::parse(text, &cwd).holds(argv))
    });
    let ids: std::collections::BTreeSet<&SessionId> = holding.map(|call| &call.session).collect();
    if ids.len() > 1 {
        let problem =
            "several sessions are running this same command, so say which you are".to_owned();
        return Err(sessions.choose(problem, ids.into_iter()));
    }
    Ok(ids.into_iter().next().cloned())
}
