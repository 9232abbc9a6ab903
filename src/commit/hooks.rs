//! Runs the repository's hooks with the arguments and environment that git gives them, either in
//! the checkout or in a view. This is the only module that knows the difference.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use bstr::ByteSlice;
use gix::ObjectId;
use gix::actor::Signature;
use once_cell::unsync::OnceCell;
use tempfile::TempDir;

use super::Options;
use crate::error::{Context, Error, Result};
use crate::git::index::Index;
use crate::git::{self, Checkout, Oid, Repo, Spilled};
use crate::process::{self, Exit};
use crate::view::{Changes, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Hook {
    PreCommit,
    PrepareMessage,
    Message,
    PostIndexChange,
    PostCommit,
    PostRewrite,
}

impl Hook {
    fn name(self) -> &'static str {
        match self {
            Self::PreCommit => "pre-commit",
            Self::PrepareMessage => "prepare-commit-msg",
            Self::Message => "commit-msg",
            Self::PostIndexChange => "post-index-change",
            Self::PostCommit => "post-commit",
            Self::PostRewrite => "post-rewrite",
        }
    }

    pub fn any_applies(hooks: &[Self], repo: &Repo, options: &Options) -> Result<bool> {
        hooks
            .iter()
            .try_fold(false, |any, hook| Ok(any || hook.applies(repo, options)?))
    }

    /// Whether the repository has this hook, and this commit runs it.
    fn applies(self, repo: &Repo, options: &Options) -> Result<bool> {
        let wanted = match self {
            Self::PreCommit | Self::Message => options.verify,
            Self::PostRewrite => options.amend,
            _ => true,
        };
        Ok(wanted && repo.has_hook(self.name())?)
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} hook", self.name())
    }
}

/// Where hooks run.
pub(super) enum Place {
    /// The checkout, with its own index.
    Checkout,
    /// The checkout, with a temporary index of the commit to be, as under `git commit -- PATHS`.
    Staged(TempDir),
    View(Box<View>),
}

impl Place {
    /// `scratch` gets an index of `tree`, with the real index's stat data and marks.
    pub fn stage(repo: &Repo, tree: ObjectId, scratch: TempDir) -> Result<Self> {
        Index::read(repo)?.copy_to(&scratch.path().join("index"))?;
        git_with_index(repo, &scratch, &["read-tree", "--reset", &tree.to_string()])?;
        git_with_index(repo, &scratch, &["update-index", "-q", "--refresh"])?;
        Ok(Self::Staged(scratch))
    }

    /// What is staged on top of `head`, which a hook may have changed.
    pub fn staged(&self, repo: &Repo, head: Option<Oid>) -> Result<Changes> {
        let scratch = match self {
            Self::Checkout => return Ok(Changes::new()),
            Self::View(view) => return view.staged(),
            Self::Staged(scratch) => scratch,
        };
        let tree = ObjectId::from_hex(git_with_index(repo, scratch, &["write-tree"])?.trim())?;
        let mut changes = Changes::new();
        for edit in repo.edits_between(repo.root_tree(head)?, tree)? {
            let content = edit.entry.map(|(mode, id)| repo.content_of(mode, id));
            changes.insert(edit.path, content.transpose()?.map(Spilled::from));
        }
        Ok(changes)
    }

    pub fn checkout<'a>(&'a self, repo: &'a Repo) -> &'a Checkout {
        match self {
            Self::View(view) => view.checkout(),
            _ => repo.checkout(),
        }
    }
}

fn git_with_index(repo: &Repo, scratch: &TempDir, args: &[&str]) -> Result<Vec<u8>> {
    let mut command = git::command(repo.checkout());
    command
        .env("GIT_INDEX_FILE", scratch.path().join("index"))
        .args(["-c", "core.hooksPath=/dev/null"]);
    git::output(command.args(args), &[])
}

pub(super) struct Hooks<'a> {
    pub repo: &'a Repo,
    pub options: &'a Options,
    author: &'a Signature,
    place: &'a Place,
    /// Where git keeps its helpers, such as `git-sh-setup`.
    exec_path: OnceCell<PathBuf>,
}

impl<'a> Hooks<'a> {
    pub fn new(
        repo: &'a Repo,
        options: &'a Options,
        author: &'a Signature,
        place: &'a Place,
    ) -> Self {
        Self {
            repo,
            options,
            author,
            place,
            exec_path: OnceCell::new(),
        }
    }

    /// Runs the hook if it applies. What it prints goes to stderr.
    pub fn run(&self, hook: Hook, arguments: &[&OsStr]) -> Result<()> {
        self.feed(hook, arguments, &[])
    }

    pub fn feed(&self, hook: Hook, arguments: &[&OsStr], input: &[u8]) -> Result<()> {
        if !hook.applies(self.repo, self.options)? {
            return Ok(());
        }
        let command = self
            .command(hook, arguments, input)
            .with_context(|| format!("cannot run {hook}"))?;
        match process::attached(command)? {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => Err(Error::new(format!(
                "{hook} failed with status {code}, so nothing was committed"
            ))),
            Exit::Signal(_) => Err(Error::new(format!(
                "{hook} was interrupted, so nothing was committed"
            ))),
        }
    }

    fn command(&self, hook: Hook, arguments: &[&OsStr], input: &[u8]) -> Result<Command> {
        let checkout = self.place.checkout(self.repo);
        let mut command =
            self.repo
                .hook_command(hook.name(), self.file(hook)?, arguments, input)?;
        match self.place {
            Place::View(view) => view.prepare(&mut command),
            _ => git::forget_repository(&mut command).current_dir(&checkout.root),
        };
        let index_folder = match self.place {
            Place::Staged(scratch) => scratch.path(),
            _ => &checkout.git_dir,
        };
        self.add_gits_variables(&mut command, &index_folder.join("index"))?;
        Ok(command)
    }

    /// The view's own copy, or else the checkout's: a hook that nobody has committed yet still runs.
    fn file(&self, hook: Hook) -> Result<Option<PathBuf>> {
        if let Place::View(view) = self.place
            && let Some(file) = Repo::open(view.checkout())?.hook(hook.name(), view.root())?
        {
            return Ok(Some(file));
        }
        self.repo.hook(hook.name(), &self.repo.checkout().root)
    }

    fn add_gits_variables(&self, command: &mut Command, index: &Path) -> Result<()> {
        let ask = || {
            self.repo
                .git(["--exec-path"])
                .map(|path| OsStr::from_bytes(path.trim_end()).into())
        };
        let exec_path = self.exec_path.get_or_try_init(ask)?;
        let relocated = command
            .get_envs()
            .find(|(name, _)| *name == "PATH")
            .and_then(|(_, value)| value);
        let mut path = OsString::from(exec_path);
        path.extend([
            ":".into(),
            relocated
                .map(OsString::from)
                .or(env::var_os("PATH"))
                .unwrap_or_default(),
        ]);
        let folder = &self.options.request.folder;
        let prefix = [folder.as_bytes(), if folder.is_root() { b"" } else { b"/" }].concat();
        command
            .env("PATH", path)
            .env("GIT_EXEC_PATH", exec_path)
            .env("GIT_INDEX_FILE", index)
            .env("GIT_PREFIX", OsStr::from_bytes(&prefix))
            .env("GIT_AUTHOR_NAME", OsStr::from_bytes(&self.author.name))
            .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(&self.author.email))
            .env("GIT_AUTHOR_DATE", format!("@{}", self.author.time))
            .envs((!self.options.edit).then_some(("GIT_EDITOR", ":")));
        Ok(())
    }
}
