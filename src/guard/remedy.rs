//! The command that does a refused command's job for the caller alone.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git::Oid;
use crate::path::RepoPath;
use crate::shell::Word;
use crate::text::shell_word;

pub const NONE_IS_YOURS: &str = "None of it is yours. To see whose work is where";

#[derive(Debug, Default)]
pub enum Remedy {
    /// There is no part of the job that is the caller's.
    #[default]
    Look,
    /// Nothing can be done until a merge or the like is over.
    Wait {
        is_own: bool,
    },
    /// This command, for this purpose.
    Instead(&'static str, String),
    /// The refusal adds the script's message and options to these two.
    Commit,
    Amend,
    /// In the middle of a merge or the like, which only git can end.
    Finish {
        unstage: Vec<RepoPath>,
        stage: Vec<RepoPath>,
        then: Option<String>,
    },
    Discard {
        /// The branch, and where to move it.
        then_reset: Option<[Word; 2]>,
    },
    /// This command, on those of these operands that hold nothing of anybody else's.
    Remove(&'static str, Vec<RepoPath>),
    Alone,
    Pull,
    /// This git command, which neither stashes nor rewrites.
    Merge(&'static str, Vec<Word>),
    Revert(Vec<Oid>),
    /// These two become [`Self::Finish`] or [`Self::Wait`].
    Unstage,
    AbortRebase,
    Worktree {
        options: Vec<Word>,
        name: Word,
        start: Option<Word>,
    },
}

/// What a suggestion is filled in with.
#[derive(Debug)]
pub struct Details {
    pub root: PathBuf,
    /// Where the caller's shell stands, if that is in the checkout.
    pub folder: Option<RepoPath>,
    /// The command after the refused one, which a stash was made for.
    pub next: Option<String>,
    /// A `git fetch` that came before it.
    pub fetch: Option<String>,
    /// Earlier commands would have written files.
    pub follows_writes: bool,
    /// The caller's own files that the command would have reached.
    pub own: Vec<RepoPath>,
    pub own_is_all: bool,
}

impl Remedy {
    /// A worktree on the branch `start`, or on the `new` one that `option` makes there.
    pub fn worktree(option: &str, new: Option<&Word>, start: Option<&Word>) -> Remedy {
        Remedy::Worktree {
            options: new.map_or_else(Vec::new, |name| vec![Word::literal(option), name.clone()]),
            name: new.or(start).cloned().unwrap_or_default(),
            start: start.cloned(),
        }
    }

    pub fn detached(start: &Word) -> Remedy {
        Remedy::Worktree {
            options: vec![Word::literal("--detach")],
            name: Word::literal("detached"),
            start: Some(start.clone()),
        }
    }

    /// What the command is for, and the command. `theirs` are the files that would be harmed.
    pub fn suggest(&self, theirs: &[RepoPath], details: &Details) -> (&'static str, String) {
        let command = self.command(theirs, details);
        if command.is_empty() {
            let look = Remedy::Look.suggest(theirs, details).1;
            return (NONE_IS_YOURS, look);
        }
        let root = shell_word(details.root.as_os_str().as_bytes());
        let enter = details.folder.is_none().then(|| format!("cd {root}"));
        let takes_revision = matches!(
            self,
            Self::Discard {
                then_reset: Some(_)
            } | Self::Merge(..)
                | Self::Worktree { .. }
        );
        let fetch = details.fetch.clone().filter(|_| takes_revision);
        (self.purpose(), chain([enter, fetch, Some(command)]))
    }

    fn purpose(&self) -> &'static str {
        match self {
            Self::Look | Self::Unstage | Self::AbortRebase => "To see whose work is where",
            Self::Wait { is_own: true } => {
                "Their work is in the way of your merge or rebase, so ask them to take it out. To see whose work is where"
            }
            Self::Wait { is_own: false } => {
                "Somebody else's merge or rebase is in progress: leave it to them, and commit when it is over. Your changes are safe on disk. To see whose work is where"
            }
            Self::Instead(purpose, _) => purpose,
            Self::Commit => "To commit only your own changes (no git add needed)",
            Self::Amend => "To amend your commit with only your own changes",
            Self::Finish { .. } => "To do the same, and leave others' work on disk",
            Self::Discard { .. } => "To undo only your own changes",
            Self::Remove(..) => "To remove only the rest",
            Self::Alone => {
                "To run a command without anyone's uncommitted changes (or, with --alone, with only yours)"
            }
            Self::Pull => "To take in the upstream's commits under everyone's work",
            Self::Merge(..) => "To merge instead, with no stash",
            Self::Revert(_) => "To undo only your own commits",
            Self::Worktree { .. } => "To work there in a checkout of your own",
        }
    }

    /// Empty if no part of the job is the caller's.
    fn command(&self, theirs: &[RepoPath], details: &Details) -> String {
        let own = &details.own;
        match self {
            Self::Look | Self::Wait { .. } | Self::Unstage | Self::AbortRebase => {
                "onetree status".into()
            }
            Self::Instead(_, command) => command.clone(),
            Self::Commit | Self::Amend => "onetree commit".into(),
            Self::Finish {
                unstage,
                stage,
                then,
            } => chain([
                details.on("git restore --staged --", unstage),
                details.on("git add --", stage),
                then.clone(),
            ]),
            Self::Discard { then_reset } => chain([
                match details.own_is_all && !own.is_empty() {
                    true => Some("onetree discard --all".into()),
                    false => details.on("onetree discard", own),
                },
                // `git reset --keep` would unstage everybody's work.
                (then_reset.as_ref())
                    .map(|to| format!("git checkout -q --no-track -B{}", words(to))),
            ]),
            Self::Remove(command, named) => {
                let is_free = |path: &&RepoPath| !theirs.iter().any(|other| path.covers(other));
                let named = || named.iter().filter(is_free);
                let rest = own
                    .iter()
                    .filter(|path| is_free(path) && !named().any(|it| it.covers(path)));
                chain([details.on(command, named().chain(rest))])
            }
            Self::Alone => {
                let next = details.next.as_deref().unwrap_or("YOUR-COMMAND");
                format!("onetree run --alone=head -- {next}")
            }
            Self::Pull => "onetree pull".into(),
            Self::Merge(verb, from) => {
                format!("git {verb} --no-autostash --no-edit{}", words(from))
            }
            Self::Revert(commits) => {
                let ids = commits
                    .iter()
                    .map(|id| format!(" {}", id.0.to_hex_with_len(12)));
                format!("git revert --no-edit{}", String::from_iter(ids))
            }
            Self::Worktree {
                options,
                name,
                start,
            } => {
                let (options, start) = (words(options), words(start));
                let place = free_folder(&details.root, name.as_str());
                format!("git worktree add{options} {place}{start} && cd {place}")
            }
        }
    }
}

impl Details {
    /// `command` with `paths` as its operands, if there are any.
    fn on<'p>(
        &self,
        command: &str,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Option<String> {
        let folder = self.folder.clone().unwrap_or_default();
        let operands = Vec::from_iter(paths.into_iter().map(|path| path.operand(&folder)));
        (!operands.is_empty()).then(|| format!("{command} {}", operands.join(" ")))
    }
}

/// A place next to the checkout, named after it and the branch, as a shell word.
fn free_folder(root: &Path, branch: &str) -> String {
    let branch = if branch.is_empty() { "branch" } else { branch };
    let branch = branch.replace(|c: char| !c.is_alphanumeric(), "-");
    let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!("-{number}")));
    let mut places = numbers.map(|number| {
        let mut place = root.as_os_str().to_owned();
        place.push(format!("-{branch}{number}"));
        place
    });
    shell_word(
        places
            .find(|it| !Path::new(it).exists())
            .unwrap_or_default()
            .as_bytes(),
    )
}

fn chain<const N: usize>(steps: [Option<String>; N]) -> String {
    steps.into_iter().flatten().collect::<Vec<_>>().join(" && ")
}

fn words<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let spelt = |word: &Word| format!(" {}", word.known().map_or("NAME".into(), shell_word));
    words.into_iter().map(spelt).collect()
}
