//! What git insists on before it does anything. A command that git would turn down does no harm.
//!
//! These cost a `git` process each, so they are only looked at just before a refusal.

use bstr::ByteSlice;

use super::listing;
use super::reading::Reading;
use super::step::Paths;
use super::verdict::SimulatedState;
use crate::error::{Context, Result};
use crate::git::{Oid, Operation};
use crate::path::RepoPath;
use crate::shell::Word;

#[derive(Debug)]
pub enum Need {
    /// Every pathspec matches a file that is in the index, in `tree`, or untracked if that counts.
    Matches {
        pathspecs: Vec<Word>,
        untracked: bool,
        tree: Option<Oid>,
    },
    /// No file under these pathspecs has changes, unless it is deleted.
    Unchanged(Vec<Word>),
    /// Some file under these pathspecs is not on disk as it is in HEAD.
    Changed(Vec<Word>),
    /// No tracked file has changes.
    NothingUncommitted,
    /// No file with changes differs between HEAD and this commit.
    NothingInTheWayOf(Oid),
    /// No file is in conflict.
    NoConflicts,
    /// None but these, which the command stages.
    NoConflictsBut(Paths),
    /// No file under these pathspecs is.
    NoConflictsIn(Vec<Word>),
    /// None of these is in progress.
    NotDuring(&'static [Operation]),
}

impl Need {
    pub const NO_MERGE: Self = Self::NotDuring(&[Operation::Merge]);
    pub const NO_MERGE_OR_PICK: Self = Self::NotDuring(&[Operation::Merge, Operation::CherryPick]);
    pub const NO_OPERATION: Self = Self::NotDuring(&[
        Operation::Merge,
        Operation::CherryPick,
        Operation::Revert,
        Operation::Rebase,
        Operation::Am,
    ]);

    /// Every pathspec matches a file that is in the index, or in `tree`.
    pub fn tracked(pathspecs: &[Word], tree: Option<Oid>) -> Self {
        Self::Matches {
            pathspecs: pathspecs.to_vec(),
            untracked: false,
            tree,
        }
    }

    /// Whether it can be decided after earlier commands that only staged or unstaged.
    pub fn is_about_conflicts(&self) -> bool {
        matches!(self, Self::NoConflicts | Self::NoConflictsBut(_))
    }

    pub fn is_met(&self, it: &Reading, state: &SimulatedState) -> Result<bool> {
        let is_resolved =
            |path: &RepoPath| state.versions(path).is_some_and(|it| !it.is_in_conflict());
        Ok(match self {
            Need::Matches { pathspecs, .. }
                if pathspecs
                    .iter()
                    .all(|word| it.command.expanded(word).is_none()) =>
            {
                true
            }
            Need::Matches {
                pathspecs,
                untracked,
                tree,
            } => {
                let tree = tree.map(|tree| format!("--with-tree={}", tree.0));
                let mut arguments = vec!["ls-files", "--error-unmatch", "--cached"];
                arguments.extend(untracked.then_some("--others"));
                arguments.extend(tree.as_deref());
                ask(it, &arguments, pathspecs).is_some()
            }
            Need::Unchanged(pathspecs) => status(it, pathspecs)?
                .iter()
                .all(|line| matches!(line[..2], [b'?', _] | [_, b'D'] | [b'D', _])),
            Need::Changed(pathspecs) => {
                // Not `git diff`, which would write the index.
                let changes = ask(it, &["diff-index", "--numstat", "HEAD"], pathspecs);
                changes.is_none_or(|changes| !changes.is_empty())
            }
            Need::NoConflictsIn(paths) => ask(it, &["ls-files", "--unmerged"], paths)
                .unwrap_or_default()
                .is_empty(),
            Need::NoConflicts => it.context.conflicts()?.iter().all(is_resolved),
            Need::NoConflictsBut(staged) => (it.context.conflicts()?.iter())
                .all(|path| staged.contains_key(path) || is_resolved(path)),
            Need::NotDuring(kinds) => it
                .context
                .operation()?
                .is_none_or(|it| !kinds.contains(&it.kind)),
            Need::NothingUncommitted => status(it, &[])?.iter().all(|line| line[0] == b'?'),
            Need::NothingInTheWayOf(commit) if Some(*commit) == it.head.commit => true,
            Need::NothingInTheWayOf(commit) => {
                let changed = it.repo()?.changed_between(it.head.commit, Some(*commit))?;
                let differs = |line: &Vec<u8>| {
                    changed
                        .binary_search_by(|path| path.as_bytes().cmp(&line[3..]))
                        .is_ok()
                };
                // git writes over a file that is merely missing.
                !status(it, &[])?
                    .iter()
                    .any(|line| !line.starts_with(b" D") && differs(line))
            }
        })
    }
}

/// The lines of `git status --porcelain`.
fn status(it: &Reading, pathspecs: &[Word]) -> Result<Vec<Vec<u8>>> {
    let command = "status --porcelain -z --no-renames -uall --ignore-submodules";
    let text =
        ask(it, &Vec::from_iter(command.split(' ')), pathspecs).context("git status failed")?;
    let lines = text.split_str("\0").filter(|line| line.len() > 3);
    Ok(lines.map(<[u8]>::to_vec).collect())
}

/// `None` if git fails. Pathspecs that are not known are left out.
fn ask(it: &Reading, arguments: &[&str], pathspecs: &[Word]) -> Option<Vec<u8>> {
    let mut known = pathspecs.to_vec();
    known.retain(|word| it.command.expanded(word).is_some());
    listing::ask(it.git?, &[arguments, &["--"]].concat(), &known)
}
