//! Connecting an engine: where its settings are, and the one file that we change there.
//!
//! It never widens a sandbox or grants trust. What is left for the user to do, it says.

mod codex_trust;
pub mod health;
mod hook_file;
mod script;
mod splice;
mod version;

use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::Access;

use super::Engine;
use super::table::Link;
use crate::error::{Context, Error, Result};
use crate::{files, text};

/// The name by which agents run us.
const PROGRAM: &str = "onetree";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    User,
    /// The checkout at this root.
    Project(PathBuf),
}

impl Scope {
    /// How a hook names this binary. A project's files are shared, so they rely on `PATH`.
    pub fn program(&self) -> Result<String> {
        if *self != Self::User {
            return Ok(PROGRAM.to_owned());
        }
        let binary = this_binary()?;
        // A package manager's link outlives the versioned folder that it points into.
        let link = find_program(PROGRAM).filter(|link| is_same_file(link, &binary));
        let path = link.unwrap_or(binary);
        let usable = path
            .to_str()
            .filter(|path| !path.chars().any(text::is_control));
        usable.map(str::to_owned).ok_or_else(|| {
            Error::new(format!(
                "a settings file cannot name {}",
                text::plain_path(&path)
            ))
            .hint("move onetree to a folder with a plain name")
        })
    }

    pub fn root(&self) -> Option<&Path> {
        match self {
            Self::User => None,
            Self::Project(root) => Some(root),
        }
    }

    /// `onetree VERB ENGINE`, for this scope.
    pub fn command(&self, verb: &str, engine: Engine) -> String {
        let flag = if *self == Self::User {
            ""
        } else {
            " --project"
        };
        format!("onetree {verb}{flag} {}", engine.name())
    }
}

impl Engine {
    /// The folder of its per-user settings.
    pub(super) fn user_folder(self) -> Result<PathBuf> {
        let row = self.row();
        let moved = row.moved_by.and_then(|(variable, below)| {
            let base = env::var_os(variable).filter(|value| !value.is_empty())?;
            Some(Path::new(&base).join(below))
        });
        let folder = moved.or_else(|| Some(env::home_dir()?.join(row.user_folder)));
        Ok(std::path::absolute(
            folder.context("there is no home folder; set HOME")?,
        )?)
    }

    /// Whether this user seems to have the engine.
    pub fn is_found(self) -> bool {
        self.user_folder().is_ok_and(|folder| folder.is_dir())
            || find_program(self.name()).is_some()
    }
}

/// The file that connects one engine in one scope, as it is now.
pub struct Connection {
    pub engine: Engine,
    pub scope: Scope,
    pub file: PathBuf,
    text: Option<String>,
}

/// What a connection's file should become.
pub enum Change {
    Write(String),
    Remove,
}

impl Connection {
    pub fn read(engine: Engine, scope: &Scope) -> Result<Self> {
        let folder = match scope {
            Scope::User => engine.user_folder()?,
            Scope::Project(root) => root.join(engine.row().project_folder),
        };
        let file = folder.join(engine.row().file);
        let text = files::read_settings(&file)?;
        Ok(Self {
            engine,
            scope: scope.clone(),
            file,
            text,
        })
    }

    /// The program that the file calls, if it holds anything of ours.
    pub fn program(&self) -> Result<Option<String>> {
        let Some(text) = &self.text else {
            return Ok(None);
        };
        if self.is_script() {
            return Ok(script::program_in(text));
        }
        let entries = self.explain(hook_file::entries(text, self.engine))?;
        Ok(entries.into_iter().next().map(|entry| entry.program))
    }

    /// `None` when the file is right already.
    pub fn to_install(&self, program: &str) -> Result<Option<Change>> {
        let old = self.text.as_deref();
        let new = match self.engine.row().link {
            Link::Hooks(_) => {
                let wanted = hook_file::wanted(self.engine, program);
                let new = hook_file::with_only(old.unwrap_or_default(), self.engine, &wanted);
                // Only a file that we make gets a last line end, by which `uninstall` knows to remove it.
                self.explain(new)? + if old.is_none() { "\n" } else { "" }
            }
            Link::Script(_) if old.is_some() && self.program()?.is_none() => {
                let file = text::plain_path(&self.file);
                return Err(
                    Error::new(format!("left {file} alone: onetree did not write it"))
                        .hint("rename it, and install again"),
                );
            }
            Link::Script(own) => script::text(self.engine, own, program),
        };
        Ok((old != Some(&new)).then_some(Change::Write(new)))
    }

    /// `None` when the file holds nothing of ours.
    pub fn to_uninstall(&self) -> Result<Option<Change>> {
        let (Some(old), Some(_)) = (&self.text, self.program()?) else {
            return Ok(None);
        };
        if self.is_script() {
            return Ok(Some(Change::Remove));
        }
        let new = self.explain(hook_file::with_only(old, self.engine, &[]))?;
        let was_made = new == "\n" && old.starts_with('{');
        Ok(Some(match (was_made, self.file.is_symlink()) {
            (true, false) => Change::Remove,
            (true, true) => Change::Write("{}\n".to_owned()),
            (false, _) => Change::Write(new),
        }))
    }

    pub fn apply(&self, change: &Change) -> Result<()> {
        let done = match change {
            Change::Write(text) => files::replace(&self.file, text.as_bytes()),
            Change::Remove => fs::remove_file(&self.file),
        };
        done.with_context(|| format!("cannot change {}", text::plain_path(&self.file)))
    }

    fn is_script(&self) -> bool {
        self.engine.dialect().is_none()
    }

    fn explain<T>(&self, result: Result<T>) -> Result<T> {
        result
            .with_context(|| format!("left {} alone", text::plain_path(&self.file)))
            .map_err(|error| error.hint("correct that file, and try again"))
    }
}

fn this_binary() -> Result<PathBuf> {
    env::current_exe().context("cannot find onetree's own binary")
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}

/// Where the shell would find a program, given by name or by absolute path.
fn find_program(program: &str) -> Option<PathBuf> {
    let is_runnable = |path: &PathBuf| rustix::fs::access(path, Access::EXEC_OK).is_ok();
    crate::path::programs(program).find(|path| path.is_absolute() && is_runnable(path))
}
