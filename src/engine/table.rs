//! Every agent that `install` can connect, as a row of names and places.

use clap::ValueEnum;

use super::dialect::{Answers, Dialect, Event, Layout, Tool};
use super::{claude, codex, copilot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Copilot CLI, and Copilot in VS Code
    #[value(alias = "vscode")]
    Copilot,
    /// Cursor
    Cursor,
    /// Gemini CLI
    Gemini,
    /// Qwen Code
    Qwen,
    /// pi
    Pi,
    /// OpenCode 1 and 2
    Opencode,
    /// Kilo
    Kilo,
}

pub(super) struct Row {
    /// Its program, and its name on our command line.
    pub name: &'static str,
    pub title: &'static str,
    /// The folder of its per-user settings, in the home folder.
    pub user_folder: &'static str,
    /// The variable that moves that folder, and the folder's path from the variable's value.
    pub moved_by: Option<(&'static str, &'static str)>,
    pub project_folder: &'static str,
    /// The file that connects it, in either folder.
    pub file: &'static str,
    pub link: Link,
}

pub(super) enum Link {
    Hooks(Dialect),
    /// The text of a plugin that speaks the native protocol.
    Script(&'static str),
}

impl Engine {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn title(self) -> &'static str {
        self.row().title
    }

    /// `None` for an engine that is connected by a script.
    pub(super) fn dialect(self) -> Option<&'static Dialect> {
        match &self.row().link {
            Link::Hooks(dialect) => Some(dialect),
            Link::Script(_) => None,
        }
    }

    pub(super) fn row(self) -> &'static Row {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Copilot => &COPILOT,
            Self::Cursor => &CURSOR,
            Self::Gemini => &GEMINI,
            Self::Qwen => &QWEN,
            Self::Pi => &PI,
            Self::Opencode => &OPENCODE,
            Self::Kilo => &KILO,
        }
    }
}

/// Claude Code's format, which the others vary.
const USUAL: Dialect = Dialect {
    events: &[
        ("SessionStart", Event::Start),
        ("UserPromptSubmit", Event::Prompt),
        ("PreToolUse", Event::Before),
        ("PostToolUse", Event::After),
        ("PostToolUseFailure", Event::Failure),
        ("Stop", Event::Stop),
        ("SubagentStop", Event::SubAgentStop),
        ("SessionEnd", Event::End),
    ],
    tools: &[],
    layout: Layout::Grouped,
    timeout: Some(30),
    answers: Answers::Claude,
    names_its_shells: true,
    reports_clearing: true,
    deletes_line_end: &[],
    is_conversation: |_| true,
    is_mid_turn: |_| false,
    title: |_| None,
    start: |_| Ok(()),
    ended_calls: |_| Vec::new(),
    amend: |_, _| {},
};

const CLAUDE: Row = Row {
    name: "claude",
    title: "Claude Code",
    user_folder: ".claude",
    moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
    project_folder: ".claude",
    file: "settings.json",
    link: Link::Hooks(Dialect {
        tools: &[
            ("Bash", Tool::Shell),
            ("Edit", Tool::Edit),
            ("Write", Tool::Edit),
            ("MultiEdit", Tool::Edit),
            ("NotebookEdit", Tool::Edit),
            ("Read", Tool::Read(claude::holds_output)),
            ("TaskOutput", Tool::Output),
            ("BashOutput", Tool::Output),
        ],
        deletes_line_end: &["Edit", "MultiEdit"],
        is_mid_turn: claude::is_notification,
        title: claude::title,
        start: claude::shell::install,
        ended_calls: claude::ended_calls,
        ..USUAL
    }),
};

const CODEX: Row = Row {
    name: "codex",
    title: "Codex",
    user_folder: ".codex",
    moved_by: Some(("CODEX_HOME", "")),
    project_folder: ".codex",
    file: "hooks.json",
    link: Link::Hooks(Dialect {
        events: &[
            ("SessionStart", Event::Start),
            ("UserPromptSubmit", Event::Prompt),
            ("PreToolUse", Event::Before),
            ("PostToolUse", Event::After),
            ("Stop", Event::Stop),
            ("SubagentStop", Event::SubAgentStop),
            ("SessionEnd", Event::End),
        ],
        tools: &[("Bash", Tool::Shell), ("apply_patch", Tool::Patch)],
        reports_clearing: false,
        is_conversation: codex::is_conversation,
        is_mid_turn: codex::is_mid_turn,
        title: codex::title,
        ended_calls: codex::ended_calls,
        amend: codex::add_earlier_output,
        ..USUAL
    }),
};

/// The command line and VS Code read the same files, so one row has the tools of both.
const COPILOT: Row = Row {
    name: "copilot",
    title: "Copilot",
    user_folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", "")),
    project_folder: ".github",
    file: "hooks/onetree.json",
    link: Link::Hooks(Dialect {
        tools: &[
            ("Bash", Tool::Shell),
            ("Edit", Tool::Edit),
            ("Write", Tool::Edit),
            ("read_bash", Tool::Output),
            ("stop_bash", Tool::Output),
            ("run_in_terminal", Tool::Shell),
            ("runTerminalCommand", Tool::Shell),
            ("create_file", Tool::Edit),
            ("createFile", Tool::Edit),
            ("editFiles", Tool::Edit),
            ("replace_string_in_file", Tool::Edit),
            ("multi_replace_string_in_file", Tool::Edit),
            ("insert_edit_into_file", Tool::Edit),
            ("edit_notebook_file", Tool::Edit),
            ("apply_patch", Tool::Patch),
            ("get_terminal_output", Tool::Output),
        ],
        layout: Layout::Flat,
        answers: Answers::Copilot,
        // Only the main conversation of the command line has its id there.
        names_its_shells: false,
        deletes_line_end: &["Edit"],
        ended_calls: copilot::ended_calls,
        amend: copilot::note_background,
        ..USUAL
    }),
};

const CURSOR: Row = Row {
    name: "cursor",
    title: "Cursor",
    user_folder: ".cursor",
    moved_by: None,
    project_folder: ".cursor",
    file: "hooks.json",
    link: Link::Hooks(Dialect {
        events: &[
            ("sessionStart", Event::Start),
            ("beforeSubmitPrompt", Event::Prompt),
            ("preToolUse", Event::Before),
            ("postToolUse", Event::After),
            ("postToolUseFailure", Event::Failure),
            ("stop", Event::Stop),
            ("sessionEnd", Event::End),
        ],
        tools: &[
            ("Shell", Tool::Shell),
            ("Write", Tool::Edit),
            ("Delete", Tool::Delete),
        ],
        layout: Layout::Flat,
        answers: Answers::Cursor,
        ..USUAL
    }),
};

const GEMINI: Row = Row {
    name: "gemini",
    title: "Gemini CLI",
    user_folder: ".gemini",
    moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
    project_folder: ".gemini",
    file: "settings.json",
    link: Link::Hooks(Dialect {
        events: &[
            ("SessionStart", Event::Start),
            ("BeforeAgent", Event::Prompt),
            ("BeforeTool", Event::Before),
            ("AfterTool", Event::After),
            ("AfterAgent", Event::Stop),
            ("SessionEnd", Event::End),
        ],
        tools: &[
            ("run_shell_command", Tool::Shell),
            ("replace", Tool::Edit),
            ("write_file", Tool::Edit),
            ("read_background_output", Tool::Output),
        ],
        timeout: Some(30_000),
        answers: Answers::Gemini,
        names_its_shells: false,
        ..USUAL
    }),
};

const QWEN: Row = Row {
    name: "qwen",
    title: "Qwen Code",
    user_folder: ".qwen",
    moved_by: Some(("QWEN_HOME", "")),
    project_folder: ".qwen",
    file: "settings.json",
    link: Link::Hooks(Dialect {
        tools: &[
            ("run_shell_command", Tool::Shell),
            ("edit", Tool::Edit),
            ("write_file", Tool::Edit),
            ("notebook_edit", Tool::Edit),
        ],
        // Its unit differs between versions.
        timeout: None,
        deletes_line_end: &["edit"],
        // It sends an empty prompt after every call.
        is_mid_turn: |payload| payload.prompt.as_ref().is_some_and(|text| text.is_empty()),
        ..USUAL
    }),
};

const PI: Row = Row {
    name: "pi",
    title: "pi",
    user_folder: ".pi/agent",
    moved_by: Some(("PI_CODING_AGENT_DIR", "")),
    project_folder: ".pi",
    file: "extensions/onetree.js",
    link: Link::Script(include_str!("scripts/pi.js")),
};

const OPENCODE: Row = Row {
    name: "opencode",
    title: "OpenCode",
    user_folder: ".config/opencode",
    moved_by: Some(("XDG_CONFIG_HOME", "opencode")),
    project_folder: ".opencode",
    file: "plugins/onetree.js",
    link: Link::Script(include_str!("scripts/opencode.js")),
};

const KILO: Row = Row {
    name: "kilo",
    title: "Kilo",
    user_folder: ".config/kilo",
    moved_by: Some(("XDG_CONFIG_HOME", "kilo")),
    project_folder: ".kilo",
    ..OPENCODE
};
