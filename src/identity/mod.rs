//! Who is calling: the first of five rules that applies.

mod environment;
mod note;
mod terminal;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;

pub use environment::export;
pub use note::Note;
pub use terminal::calling_program;

use crate::error::Result;
use crate::session::{Caller, Owner, SessionId};
use crate::work::Work;

pub const AMBIGUOUS: &str = "several sessions are running this same command, so say which you are";

/// The key of the note that a session's shells have no variable with its id.
const UNNAMED_SHELL: &str = "unnamed shell";

/// Called in a hook of a session whose shells have no variable with its id, so that a command can
/// still be matched with its running calls. An id in the hook's environment is that of an outer
/// agent, which started this one. Its shells inherit that too, so it is noted as saying nothing.
pub fn note_unnamed_shell(id: &SessionId) -> Result<()> {
    let inherited = environment::named()?;
    let outer = inherited.iter().map(|named| Some(&named.caller.id));
    outer.chain([None]).try_for_each(|outer| {
        Note::<()>::open((UNNAMED_SHELL, id, outer))?.map_or(Ok(()), Note::save)
    })
}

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
    let found = work.map_or(Ok(None), |work| work.sessions().find(name))?;
    let found = found.as_ref().and_then(Owner::session);
    Ok(Caller::new(found.cloned().unwrap_or(id)))
}

fn unnamed(argv: &[OsString], work: Option<&Work>) -> Result<(Caller, Rule)> {
    let named = environment::named()?;
    if let Some(work) = work
        && let Some(id) = by_hook_call(&named, argv, work)?
    {
        return Ok((Caller::new(id), Rule::HookCall));
    }
    // An agent that another started has the variables of both. It is the one that called last.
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

/// The session whose agent has reported a shell call that holds this command, and not yet its end.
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
    // Gemini CLI may hide variables from its hooks, and the shell of a sub-agent of Copilot has an
    // id that no event has.
    let says_nothing = |named: &environment::Named| match named.variable {
        environment::SESSION => false,
        environment::COPILOT if sessions.get(&named.caller.id).is_none() => true,
        _ => environment::is_under_gemini(),
    };
    let may_be_unnamed = |id: &SessionId| {
        let telling = named.iter().filter(|named| !says_nothing(named));
        let mut outer = telling.map(|named| Some(&named.caller.id)).chain([None]);
        outer.all(|outer| note::exists((UNNAMED_SHELL, id, outer)))
    };
    let ids: BTreeSet<&SessionId> = work
        .open_calls()
        .filter(|call| call.process.is_none())
        .filter(|call| is_named(&call.session) || may_be_unnamed(&call.session))
        .filter(|call| work.script_of(call).is_some_and(|it| it.holds(argv)))
        .map(|call| &call.session)
        .collect();
    if ids.len() > 1 {
        return Err(sessions.choose(AMBIGUOUS.to_owned(), ids.into_iter()));
    }
    Ok(ids.into_iter().next().cloned())
}
