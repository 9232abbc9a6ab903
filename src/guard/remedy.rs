//! The command that does a refused command's job for the caller alone.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::verdict::Harm;
use crate::git::Oid;
use crate::path::RepoPath;
use crate::shell::Word;
use crate::text::shell_word;

#[derive(Debug, Default)]
pub enum Remedy {
    /// There is no part of the job that is the caller's.
    #[default]
    Look,
    OwnDiff,
    Commit,
    Amend,
    /// In the middle of a merge or the like, where only git can commit.
    Finish {
        commits: bool,
    },
    Discard {
        then_reset: Option<Word>,
    },
    /// This command, on those of these operands that hold nothing of a neighbour's.
    Remove(&'static str, Vec<RepoPath>),
    Alone,
    Pull,
    /// This git command, which neither stashes nor rewrites.
    Merge(&'static str, Vec<Word>),
    Revert(Vec<Oid>),
    Unstage,
    Force,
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
    /// Where a new worktree can go.
    pub spare: PathBuf,
    /// Where the caller's shell stands, if that is in the checkout.
    pub folder: Option<RepoPath>,
    /// The refused command.
    pub command: String,
    /// The command after it, which a stash was made for.
    pub next: Option<String>,
    pub message: Option<String>,
    /// The caller's own files that the command would have reached.
    pub own: Vec<RepoPath>,
    pub own_is_all: bool,
}

impl Remedy {
    /// A worktree on the branch `start`, or on the `new` one made there.
    pub fn worktree(new: Option<&Word>, start: Option<&Word>) -> Remedy {
        Remedy::Worktree {
            options: new.map_or_else(Vec::new, |name| vec![Word::literal("-b"), name.clone()]),
            name: new.or(start).cloned().unwrap_or_default(),
            start: start.cloned(),
        }
    }

    /// Lets a new worktree's branch replace one of the same name.
    pub fn replacing(mut self) -> Remedy {
        if let Remedy::Worktree { options, .. } = &mut self
            && let Some(option) = options.first_mut()
        {
            *option = Word::literal("-B");
        }
        self
    }

    pub fn detached(start: &Word) -> Remedy {
        Remedy::Worktree {
            options: vec![Word::literal("--detach")],
            name: Word::literal("detached"),
            start: Some(start.clone()),
        }
    }

    /// What the command is for, and the command. `theirs` are the files that would be harmed.
    pub fn suggest(
        &self,
        harm: Harm,
        theirs: &[&RepoPath],
        details: &Details,
    ) -> (&'static str, String) {
        let folder = details.folder.clone().unwrap_or_default();
        let operands = |paths: &mut dyn Iterator<Item = &RepoPath>| {
            paths
                .map(|path| format!(" {}", path.operand(&folder)))
                .collect::<String>()
        };
        let own = operands(&mut details.own.iter());
        let unstage = format!(
            "git restore --staged --{}",
            operands(&mut theirs.iter().copied())
        );
        let message = shell_word(details.message.as_deref().unwrap_or("your message"));
        let (purpose, command) = match self {
            Remedy::Look => ("To see whose work is where", "onetree status".to_owned()),
            Remedy::OwnDiff => (
                "To see the changes that are yours to discard",
                "onetree diff".to_owned(),
            ),
            Remedy::Commit => (
                "To commit only your own changes (no git add needed)",
                format!("onetree commit -m {message}"),
            ),
            Remedy::Amend => (
                "To amend your commit with only your own changes",
                match details.message {
                    Some(_) => format!("onetree commit --amend -m {message}"),
                    None => "onetree commit --amend --no-edit".to_owned(),
                },
            ),
            Remedy::Finish { commits } => {
                let unshared =
                    operands(&mut details.own.iter().filter(|path| !theirs.contains(path)));
                let steps = [
                    (harm == Harm::Commit).then_some(unstage),
                    (!unshared.is_empty()).then(|| format!("git add --{unshared}")),
                    commits.then(|| "git commit --no-verify --no-edit".to_owned()),
                ];
                ("To go on with only your own changes", chain(steps))
            }
            Remedy::Discard { then_reset } => {
                let what = if details.own_is_all { " --all" } else { &own };
                let steps = [
                    (!own.is_empty()).then(|| format!("onetree discard{what}")),
                    then_reset
                        .as_ref()
                        .map(|target| format!("git reset --keep {}", spelt(target))),
                ];
                ("To undo only your own changes", chain(steps))
            }
            Remedy::Remove(command, named) => {
                let is_free = |path: &&RepoPath| !theirs.iter().any(|other| path.covers(other));
                let named: Vec<_> = named.iter().filter(is_free).collect();
                let rest = details
                    .own
                    .iter()
                    .filter(is_free)
                    .filter(|path| !named.iter().any(|it| it.covers(path)));
                let paths = operands(&mut named.iter().copied().chain(rest));
                (
                    "To remove only the rest",
                    chain([(!paths.is_empty()).then(|| format!("{command}{paths}"))]),
                )
            }
            Remedy::Alone => (
                "To run a command without anyone's uncommitted changes (or, with --alone, with only yours)",
                format!(
                    "onetree run --alone=head -- {}",
                    details.next.as_deref().unwrap_or("YOUR-COMMAND")
                ),
            ),
            Remedy::Pull => (
                "To take in the upstream's commits under everyone's work",
                "onetree pull".to_owned(),
            ),
            Remedy::Merge(verb, operands) => (
                "To merge instead, with no stash",
                format!("git {verb} --no-autostash --no-edit{}", words(operands)),
            ),
            Remedy::Revert(commits) => {
                let ids: String = commits
                    .iter()
                    .map(|id| format!(" {}", id.0.to_hex_with_len(12)))
                    .collect();
                (
                    "To undo only your own commits",
                    format!("git revert --no-edit{ids}"),
                )
            }
            Remedy::Unstage => (
                "To leave that work on disk",
                format!("{unstage} && {}", details.command),
            ),
            Remedy::Force => (
                "There is no other way out, so force it; the owner is told and can restore its work",
                format!("onetree run --force -- {}", details.command),
            ),
            Remedy::Worktree { options, start, .. } => {
                let place = shell_word(details.spare.as_os_str().as_bytes());
                let command = format!(
                    "git worktree add{} {place}{} && cd {place}",
                    words(options),
                    words(start)
                );
                ("To work there in a checkout of your own", command)
            }
        };
        match &details.folder {
            _ if command.is_empty() => {
                let purpose = "None of it is yours. To see whose work is where";
                (purpose, Remedy::Look.suggest(harm, theirs, details).1)
            }
            Some(_) => (purpose, command),
            None => (
                purpose,
                format!(
                    "cd {} && {command}",
                    shell_word(details.root.as_os_str().as_bytes())
                ),
            ),
        }
    }
}

fn chain<const N: usize>(steps: [Option<String>; N]) -> String {
    steps.into_iter().flatten().collect::<Vec<_>>().join(" && ")
}

fn spelt(word: &Word) -> String {
    word.known().map_or_else(|| "NAME".to_owned(), shell_word)
}

fn words<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words
        .into_iter()
        .map(|word| format!(" {}", spelt(word)))
        .collect()
}
