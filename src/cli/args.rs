//! The command line. The man pages and completions are generated from this.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, ValueHint};

/// Let several coding agents and a person work in one git checkout
///
/// onetree records which session wrote which lines, says when a result names another session's
/// file, stops commands that would destroy others' work, and commits only the caller's own.
#[derive(Debug, Parser)]
#[command(name = "onetree", version)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub verb: Verb,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Act as this session, or as `user`. Except in run, edit and write, a title or the start of an id will do
    #[arg(long, global = true, value_name = "ID")]
    pub session: Option<String>,
    /// What other sessions are told to call this one
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub title: Option<String>,
    /// Act as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub folder: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

// Deferred, so that a call builds the parser of its own verb only.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Run a command as this session
    Run(Run),
    /// Open $VISUAL or $EDITOR on files, as this session
    Edit(Edit),
    /// Replace a file with standard input, as this session
    Write(Write),
    /// Show every uncommitted change, grouped by owner
    Status(Status),
    /// Show this session's work, as a patch that `git apply` takes
    Diff(Diff),
    /// Commit this session's work, and nobody else's
    Commit(Commit),
    /// Undo this session's work and nobody else's, keeping a copy
    Discard(Discard),
    /// List, or bring back, uncommitted work that was removed
    Restore(Restore),
    /// Take over changes that are the user's, in doubt, or another session's
    Claim(Claim),
    /// Take this session's newest commit that is not upstream off the branch, and keep its work on disk
    Uncommit(Uncommit),
    /// Give this session's commits a branch of their own, with no switch; or list such branches
    Branch(Branch),
    /// Push this session's branch, or else the shared one
    Push(Push),
    /// Rebase local commits on the upstream, under everyone's uncommitted work and with no stash
    Pull,
    /// Show who wrote and committed what, and when; with --session, only that one
    Log(Log),
    /// Show who you are and how that was decided; name or end the session
    Session(Session),
    /// Show the switches and where each was set, or set one
    Tier(Tier),
    /// Connect agents, so that they call onetree by themselves
    Install(Connect),
    /// Take out what `install` added
    Uninstall(Connect),
    /// Check the set-up, and show when each agent last called
    Doctor,
    /// Answer one event of an agent, read from standard input
    Hook(Hook),
    /// Run a script for Claude Code's shell, traced
    #[command(hide = true)]
    ClaudeShell(ClaudeShell),
}

#[derive(Debug, Args)]
pub struct Run {
    /// Skip the guard. What the command removes still has a saved copy
    #[arg(long)]
    pub force: bool,
    /// Run in a private checkout of HEAD plus this session's work, or of HEAD alone
    #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "mine")]
    pub alone: Option<Alone>,
    #[command(flatten)]
    pub doubts: Doubts,
    /// Run TEXT with the shell
    #[arg(short = 'c', value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "command", value_hint = ValueHint::CommandString)]
    pub text: Option<OsString>,
    /// The program and its arguments
    #[arg(value_name = "CMD", trailing_var_arg = true, required_unless_present = "text", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Alone {
    /// HEAD plus this session's work
    Mine,
    /// HEAD and no uncommitted work
    Head,
}

#[derive(Debug, Args)]
pub struct Edit {
    /// The files to open
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Write {
    /// Write even if that erases another session's lines
    #[arg(long)]
    pub force: bool,
    /// The file. Missing folders are made; its mode and any symlink are kept
    pub path: PathBuf,
}

#[derive(Debug, Args)]
pub struct Status {
    /// Print JSON; with --watch, one line each time it changes
    #[arg(long)]
    pub json: bool,
    /// Keep it up to date until interrupted
    #[arg(long)]
    pub watch: bool,
}

#[derive(Debug, Args)]
pub struct Diff {
    /// Include its unpushed commits: all that it has done since the upstream
    #[arg(long)]
    pub all: bool,
    /// Show how much each file changed instead of the patch
    #[arg(long)]
    pub stat: bool,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

// What to do with shared and unsure lines. A doc comment would replace the help of each verb.
#[derive(Debug, Default, Args)]
pub struct Doubts {
    /// Include the doubtful lines in this file or folder, but never a neighbour's. To commit only some unsure ones: FILE:FIRST-LAST
    #[arg(long, value_name = "PATH")]
    pub take: Vec<PathBuf>,
    /// Leave the doubtful lines in this file or folder out
    #[arg(long, value_name = "PATH")]
    pub leave: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Commit {
    /// The message. Several become paragraphs; with none, an editor opens
    #[arg(
        short = 'm',
        long = "message",
        value_name = "MSG",
        allow_hyphen_values = true
    )]
    pub messages: Vec<OsString>,
    /// Read the message from a file, or from standard input with `-`
    #[arg(short = 'F', long, value_name = "FILE", conflicts_with = "messages", value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
    /// Open the editor even on a message that was given
    #[arg(short, long)]
    pub edit: bool,
    /// Replace this session's newest commit, also under others' if it is not pushed
    #[arg(long)]
    pub amend: bool,
    /// Do not open the editor: with --amend, keep the message
    #[arg(long, conflicts_with = "edit")]
    pub no_edit: bool,
    /// Only list what would be committed
    #[arg(long)]
    pub dry_run: bool,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(short, long)]
    pub no_verify: bool,
    /// Add a Signed-off-by trailer
    #[arg(short, long)]
    pub signoff: bool,
    /// Sign the commit, with gpg or ssh as git is set up to
    #[arg(short = 'S', long, value_name = "KEY", require_equals = true)]
    pub gpg_sign: Option<Option<String>>,
    /// Do not sign, whatever commit.gpgSign says
    #[arg(long, conflicts_with = "gpg_sign")]
    pub no_gpg_sign: bool,
    /// 'Name <email>', or a part of an earlier author's
    #[arg(long, value_name = "AUTHOR")]
    pub author: Option<OsString>,
    /// Add a trailer, as 'Key: value'
    #[arg(long = "trailer", value_name = "TRAILER")]
    pub trailers: Vec<OsString>,
    /// What is done anyway, for fingers that type `-am`
    #[arg(short, long, hide = true, conflicts_with = "paths")]
    pub all: bool,
    #[command(flatten)]
    pub doubts: Doubts,
    /// Only the work in these files or folders
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Discard {
    /// All of this session's work
    #[arg(long, conflicts_with = "paths")]
    pub all: bool,
    #[command(flatten)]
    pub doubts: Doubts,
    /// Only these files or folders
    #[arg(value_name = "PATH", required_unless_present_any = ["all", "take"])]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Restore {
    /// Show what went, whose it was and which command took it
    #[arg(long)]
    pub list: bool,
    /// Anybody's losses in these files or folders, and your own discards there. Without a path:
    /// what you lost, and what you wiped of others
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Claim {
    /// Only this session's changes, or the user's
    #[arg(long, value_name = "SESSION")]
    pub from: Option<String>,
    /// An unpushed commit of the user's, instead of uncommitted changes
    #[arg(long, value_name = "REV", conflicts_with_all = ["from", "paths"])]
    pub commit: Option<String>,
    /// Also those of a session that is still at work, or a commit that holds another session's
    #[arg(long)]
    pub force: bool,
    /// Only these files or folders
    #[arg(value_name = "PATH", required_unless_present_any = ["from", "commit"])]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Uncommit {
    /// All of this session's unpushed commits
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Args)]
pub struct Branch {
    /// Build on this branch or commit, instead of the shared branch's upstream
    #[arg(long, value_name = "REV", requires = "name")]
    pub onto: Option<String>,
    /// Even where a commit names something that only another session's commit provides
    #[arg(long, requires = "name")]
    pub force: bool,
    /// Take or leave the unpushed commits of the conversation that this one replaced, as by /clear
    #[arg(long, value_name = "ANSWER", requires = "name")]
    pub earlier: Option<crate::branch::Earlier>,
    /// The branch that this session's unpushed and later commits go to
    pub name: Option<String>,
}

#[derive(Debug, Args)]
pub struct Push {
    /// Skip the pre-push hook
    #[arg(long)]
    pub no_verify: bool,
}

#[derive(Debug, Args)]
pub struct Log {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Only this file or folder
    pub path: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Session {
    #[command(subcommand)]
    pub action: Option<SessionAction>,
}

#[derive(Debug, Subcommand)]
pub enum SessionAction {
    /// End the session. Its work stays its own; a sub-agent's becomes its parent's
    End,
}

#[derive(Debug, Args)]
pub struct Tier {
    /// Write the checkout's .onetree.toml instead of your own config
    #[arg(long, requires = "name")]
    pub project: bool,
    /// A tier to set, or a feature to switch
    #[arg(value_name = "TIER|FEATURE", ignore_case = true, value_parser = tiers_and_features())]
    pub name: Option<String>,
    /// For a feature; `default` leaves it to the tier
    #[arg(ignore_case = true)]
    pub switch: Option<Switch>,
}

#[derive(Debug, Args)]
pub struct Connect {
    /// Change this checkout's agent settings instead of your own
    #[arg(long)]
    pub project: bool,
    /// Only show which files would change
    #[arg(long)]
    pub dry_run: bool,
    /// These agents, instead of all that are found
    #[arg(value_name = "ENGINE", ignore_case = true)]
    pub engines: Vec<crate::engine::Engine>,
}

#[derive(Debug, Args)]
pub struct ClaudeShell {
    pub shell: OsString,
    pub script: OsString,
}

#[derive(Debug, Args)]
pub struct Hook {
    /// Whose format the event has
    #[arg(value_name = "ENGINE")]
    pub protocol: crate::engine::Protocol,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Switch {
    On,
    Off,
    Default,
}

fn tiers_and_features() -> clap::builder::PossibleValuesParser {
    let tiers = crate::config::Tier::value_variants()
        .iter()
        .map(ValueEnum::to_possible_value);
    let features = crate::config::Feature::ALL
        .iter()
        .map(ValueEnum::to_possible_value);
    clap::builder::PossibleValuesParser::new(tiers.chain(features).flatten())
}
