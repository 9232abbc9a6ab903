//! Views: private checkouts of HEAD plus one session's work, for checks and git hooks.
//!
//! A view is kept outside the work tree, updated in place and shared in turn by all sessions. It
//! keeps a command from the checkout's files by pointing it elsewhere, and is no sandbox.

mod caveat;
mod dependencies;
mod disk;
mod git_dir;
mod index;
mod lease;
mod mirror;
mod output;
mod python;
mod relocate;
mod request;
mod share;
mod tracked;
mod tracking;
mod tree;
mod write;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use bstr::ByteSlice;

pub use caveat::Caveat;
use lease::ViewLease;
use relocate::Relocation;
use request::Setup;
pub use request::{Changes, Progress, Purpose, Report, Request};
use tree::Tree;

use crate::config::Config;
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Checkout, Repo};
use crate::path::RepoPath;
use crate::text;

/// Beside the tree, for a cargo that is told to build outside the project.
const CARGO_FOLDER: &str = "cargo";

/// Locked until it is dropped.
pub struct View {
    tree: Tree,
    relocation: Relocation,
    lease: ViewLease,
}

impl Drop for View {
    fn drop(&mut self) {
        tracking::hand_back(self.checkout(), &self.relocation.checkout).or_log();
    }
}

impl View {
    /// Takes a free view among those kept in the folder `views`, and brings it up to date.
    pub fn enter(
        repo: &Repo,
        views: &Path,
        config: &Config,
        request: Request,
        report: Report,
    ) -> Result<Self> {
        let is_own =
            |folder: &Path| tree::is_built_for(&folder.join(git::VIEW_STATE), request.owner);
        let lease = ViewLease::take(views, is_own, config.notice.window, report)?;
        if !is_own(&lease.folder) {
            output::discard(&lease.folder.join(CARGO_FOLDER))?;
        }
        // Also the views of other checkouts, which may be gone.
        views.parent().map_or(Ok(()), lease::expire_all).or_log();
        let source = &repo.checkout().root;
        // Some tools name a project after its folder.
        let root = lease
            .folder
            .join("tree")
            .join(source.file_name().unwrap_or("root".as_ref()));
        let (pwd, home) = (env::var_os("PWD").map(PathBuf::from), env::home_dir());
        let relocation = Relocation::in_shell(source, &root, pwd.as_deref(), home.as_deref());
        let setup = Setup {
            purpose: request.purpose,
            owner: request.owner,
            patterns: &config.view.mirror,
            relocation: &relocation,
            report,
        };
        let tree = Tree::enter(
            repo,
            root,
            lease.folder.join(git::VIEW_STATE),
            request.head.clone(),
            request.changes,
            setup,
        );
        let tree = tree.with_context(|| {
            format!(
                "cannot prepare the view in {}",
                text::plain_path(&lease.folder)
            )
        })?;
        Ok(Self {
            tree,
            relocation,
            lease,
        })
    }

    pub fn root(&self) -> &Path {
        &self.tree.checkout.root
    }

    /// The view as a checkout: its `git_dir` holds its own index, refs, hooks and new objects.
    pub fn checkout(&self) -> &Checkout {
        &self.tree.checkout
    }

    /// `program`, in the view's counterpart of `folder`. The checkout's path in it, in its arguments
    /// or in the environment becomes the view's.
    pub fn command(
        &self,
        program: &OsStr,
        args: &[OsString],
        folder: &RepoPath,
    ) -> Result<Command> {
        let place: PathBuf = self.checkout().absolute(folder).components().collect();
        if !place.is_dir() {
            let problem = format!(
                "{folder} is not in the view: it holds no committed file and none of yours"
            );
            return Err(Error::new(problem).hint("run this from a folder above it"));
        }
        let mut command = Command::new(self.relocation.word(program));
        command.args(args.iter().map(|arg| self.relocation.word(arg)));
        self.prepare(&mut command)
            .env("PWD", &place)
            .current_dir(place);
        Ok(command)
    }

    /// Gives `command` the view's environment, and its root to run in.
    pub fn prepare<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        // In a checkout of the home folder, nearly every tool and setting lies below the root.
        let holds_home =
            env::home_dir().is_some_and(|home| home.starts_with(&self.relocation.checkout));
        for (name, value) in env::vars_os().filter(|_| !holds_home) {
            if !name.as_bytes().starts_with(b"ONETREE_")
                && self.relocation.is_named_in(value.as_bytes())
            {
                command.env(name, self.relocation.word(&value));
            }
        }
        for (name, key) in [
            ("CARGO_TARGET_DIR", "target-dir"),
            ("CARGO_BUILD_BUILD_DIR", "build-dir"),
        ] {
            if cargo_shares(name, key) {
                command.env(name, self.lease.folder.join(CARGO_FOLDER));
            }
        }
        if self.tree.has_python_package && !holds_home {
            let path = python::redirect(&self.lease.folder.join("python"), &self.relocation);
            command.envs(path.or_log().map(|path| ("PYTHONPATH", path)));
        }
        // These would reinstall on finding the project in a new place.
        command
            .env("UV_NO_SYNC", "1")
            .env("pnpm_config_verify_deps_before_run", "false");
        git::forget_repository(command)
            .env("PWD", self.root())
            .current_dir(self.root())
    }

    /// The ways in which a run of `program` may still see the checkout's sources.
    pub fn caveats(&self, program: &OsStr) -> Vec<Caveat> {
        let mut python = Command::new("python3");
        let python = self
            .tree
            .has_python_package
            .then(|| self.prepare(&mut python));
        let of_packages =
            caveat::of_packages(&self.relocation, &self.tree.mirrors, program, python);
        [self.tree.caveats.clone(), of_packages].concat()
    }

    /// The same, for the scripts that `argv` runs from the view's counterpart of `folder`.
    pub fn scripts_that_name_checkout(&self, argv: &[OsString], folder: &RepoPath) -> Vec<Caveat> {
        caveat::of_scripts(&self.relocation, argv, &self.checkout().absolute(folder))
    }

    /// The files of HEAD and of the changes that a command has changed or deleted on disk.
    pub fn changed_files(&self) -> Result<Vec<RepoPath>> {
        self.tree.changed_files()
    }

    /// All that the view's index now holds on top of HEAD: what `git commit` would commit there.
    pub fn staged(&self) -> Result<Changes> {
        index::changes(&Repo::open(self.checkout())?, self.tree.head.commit)
    }
}

/// Whether cargo is told to build every project in one folder. There it would take the checkout's
/// newer build of a workspace crate for the view's.
fn cargo_shares(variable: &str, key: &str) -> bool {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let settings = home.and_then(|home| fs::read(home.join("config.toml")).ok());
    let sets = |line: &[u8]| line.contains_str(key) && !line.trim_start().starts_with(b"#");
    let in_full = format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"));
    env::var_os(variable).or(env::var_os(in_full)).is_some()
        || settings.is_some_and(|text| text.lines().any(sets))
}
