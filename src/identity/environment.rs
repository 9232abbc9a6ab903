//! The sessions that environment variables name.

use std::process::Command;

use crate::error::{Context, Result};
use crate::session::{Caller, SessionId};

pub const SESSION: &str = "ONETREE_SESSION";
pub const COPILOT: &str = "COPILOT_AGENT_SESSION_ID";
const TITLE: &str = "ONETREE_TITLE";
const PARENT: &str = "ONETREE_PARENT";

/// The variables that hold the id, the parent's and the title, and whether a sub-agent's shell
/// has its parent's id there.
const VARIABLES: [(&str, Option<&str>, Option<&str>, bool); 8] = [
    (SESSION, Some(PARENT), Some(TITLE), true),
    ("CODEX_THREAD_ID", Some("CODEX_SESSION_ID"), None, false),
    ("OPENCODE_SESSION_ID", None, None, false),
    ("PI_SESSION_ID", None, None, false),
    ("CLAUDE_CODE_SESSION_ID", None, None, true),
    ("QWEN_CODE_SESSION_ID", None, None, true),
    ("CURSOR_CONVERSATION_ID", None, None, true),
    (COPILOT, None, None, true),
];

pub struct Named {
    pub caller: Caller,
    pub variable: &'static str,
    pub shared_with_sub_agents: bool,
}

fn read(variable: &str) -> Option<String> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(|value| value.to_string_lossy().into_owned())
}

fn read_id(variable: &str) -> Result<Option<SessionId>> {
    read(variable)
        .map(|id| SessionId::new(&id).context(variable))
        .transpose()
}

/// Whether Gemini CLI runs this command. It gives no id, so any that is set is an outer agent's.
pub fn is_under_gemini() -> bool {
    read("GEMINI_CLI").is_some()
}

pub fn named() -> Result<Vec<Named>> {
    let mut named = Vec::new();
    for (variable, parent, title, shared_with_sub_agents) in VARIABLES {
        if let Some(id) = read_id(variable)? {
            let parent = parent.map_or(Ok(None), read_id)?.filter(|it| *it != id);
            let caller = Caller {
                parent,
                title: title.and_then(read),
                ..Caller::new(id)
            };
            named.push(Named {
                caller,
                variable,
                shared_with_sub_agents,
            });
        }
    }
    Ok(named)
}

/// Passes the session on to a child. The ledger already has its title and parent, and inherited
/// ones may be another session's.
pub fn export(caller: &Caller, command: &mut Command) {
    command.env(SESSION, caller.id.as_str());
    for (variable, value) in [
        (TITLE, caller.title.as_deref()),
        (PARENT, caller.parent.as_ref().map(SessionId::as_str)),
    ] {
        match value {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
}
