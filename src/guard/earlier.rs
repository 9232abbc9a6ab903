//! What a script's earlier commands leave known, and unknown, for the next one.

use std::path::{Path, PathBuf};

use super::commands::{self, push};
use super::finding::Harm;
use super::moves::Moves;
use super::reading::Reading;
use super::step::Step;
use crate::error::Result;
use crate::git::Oid;
use crate::shell::{Git, Invocation, Word};

#[derive(Default)]
pub struct Earlier {
    /// One of them writes, so the checkout is no longer as the guard finds it.
    pub has_changed: bool,
    /// One of them may change the index in a way that has not been played.
    pub index_is_unknown: bool,
    /// One of them writes files, which no suggestion does for it.
    pub has_written: bool,
    pub has_switched: bool,
    /// The first that writes, while all since then run only if it succeeds.
    pub gate: Option<Invocation>,
    /// git is known to turn that one down.
    pub gate_fails: bool,
    pub moves: Moves,
    /// A `git fetch`, on which a suggestion may count.
    pub fetch: Option<String>,
    /// One of them changes who owns what.
    pub owners_are_unknown: bool,
    /// The folders below the root in which one of them makes a repository.
    pub new_repositories: Vec<PathBuf>,
}

impl Earlier {
    /// Adds a command that may run. The script starts in `cwd`, in the checkout at `root`.
    pub fn add(&mut self, it: &Invocation, git: Option<&Git>, cwd: &Path, root: &Path) {
        let (verb, writes) = (git.map_or("", Git::verb), !it.only_reads());
        if let Some(git) = git {
            self.moves
                .advance(verb, &git.command.options("--amend -m="));
            let made = initialised(git).filter(|it| it.starts_with(root) && it != root);
            self.new_repositories.extend(made);
        } else if it.program() == "onetree" {
            self.add_onetree(it);
        }
        if verb == "fetch" && it.is_plain() && it.folder() == Some(cwd) {
            self.fetch = Some(it.to_string());
        }
        if writes && !self.has_changed {
            self.gate = Some(it.clone());
        }
        let writes_files = matches!(
            verb,
            "" | "apply" | "checkout" | "clean" | "restore" | "stash"
        );
        self.has_written |= writes && writes_files;
        self.index_is_unknown |= writes && !matches!(verb, "add" | "reset");
        self.has_changed |=
            writes || it.program() == "onetree" || matches!(verb, "branch" | "remote");
    }

    /// Notes where a command with these steps takes HEAD, other than forward.
    pub fn add_move(&mut self, it: &Reading, steps: &[Step]) -> Result<()> {
        let leaves = |step: &Step| matches!(step, Step::Switch | Step::History(Harm::Drop, _));
        let moves = &mut self.moves;
        match rewinds_to(it)? {
            Some(to) => (moves.rewound_to, moves.new_commits, moves.by_git) = (Some(to), 0, true),
            None if it.command.program() == "branch" => {}
            None => moves.is_lost |= push::publishes_head(it)? || steps.iter().any(leaves),
        }
        Ok(())
    }

    fn add_onetree(&mut self, it: &Invocation) {
        let options = it.options(commands::ONETREE);
        let is_as_another = options.has("--session") || it.variable("ONETREE_SESSION").is_some();
        match Vec::from_iter(options.operands().iter().map(Word::as_str))[..] {
            ["commit", ..] => self.moves.new_commits += 1,
            ["claim", ..] => self.owners_are_unknown = true,
            ["session", "end"] => self.owners_are_unknown |= is_as_another,
            _ => {}
        }
    }
}

/// The folder of a `git init`.
fn initialised(git: &Git) -> Option<PathBuf> {
    (git.verb() == "init").then_some(())?;
    let options = git
        .command
        .options("-b|--initial-branch= --template= --object-format= --ref-format=");
    let here = Word::literal(".");
    let folder = git
        .command
        .place(options.operands().first().unwrap_or(&here))?;
    folder.resolved(true).into_path()
}

/// Where this command leaves HEAD, if it takes commits off the branch. A later forced push removes those.
fn rewinds_to(it: &Reading) -> Result<Option<Oid>> {
    match (it.git.map(|git| git.verb()), it.operands()) {
        (Some("reset"), [revision])
            if it.options.around_dashes().is_none() && revision.as_str() != "HEAD" =>
        {
            it.commit(revision)
        }
        (Some("commit"), _) if it.options.has("--amend") && it.moves.new_commits == 0 => {
            it.commit(&Word::literal("HEAD~"))
        }
        _ => Ok(None),
    }
}
