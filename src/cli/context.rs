//! Resolves the global options into a checkout and a caller, before any work starts.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::args::{Doubts, Global};
use super::out;
use crate::call;
use crate::changes::Request;
use crate::config::{self, Config, Feature};
use crate::error::{Context as _, Error, Result};
use crate::git::Checkout;
use crate::identity::{self, Given, Rule};
use crate::path::{self, RepoPath};
use crate::session::{Caller, Owner};
use crate::shell::Script;
use crate::work::Work;
use crate::{file_owner, text};

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("cannot tell the current folder")
}

pub fn checkout(cwd: &Path) -> Result<Checkout> {
    Checkout::discover(cwd).ok_or_else(|| {
        Error::new(format!(
            "{} is not in a git checkout",
            text::plain_path(cwd)
        ))
        .hint("go to one, or name it with -C DIR")
    })
}

pub fn identify(global: &Global, exact: bool, work: Option<&Work>) -> Result<(Caller, Rule)> {
    let argv: Vec<OsString> = std::env::args_os().collect();
    identity::identify(
        Given {
            session: global.session.as_deref(),
            title: global.title.as_deref(),
            exact,
            argv: &argv,
        },
        work,
    )
}

/// A mistyped `--session` must not start a session that has no work.
fn check_known(work: &Work, caller: &Caller) -> Result<()> {
    let (id, sessions) = (&caller.id, work.sessions());
    if caller.owner() == Owner::User
        || sessions.get(id).is_some()
        || work.ledger().history()?.sessions.contains_key(id)
    {
        return Ok(());
    }
    let mut known = Vec::from_iter(sessions.iter());
    known.sort_by_key(|session| std::cmp::Reverse(session.last_call));
    let problem = format!(
        "no session here is called {}",
        text::shell_word(id.as_str())
    );
    let error = sessions.choose(problem, known.iter().take(8).map(|session| &session.id));
    Err(error.hint("a new session begins with `run`, `edit` or `write`"))
}

/// glibc gives large freed blocks back to the kernel until it has freed a larger one. Without this,
/// each object that is compressed and each version that is folded faults its memory in anew.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
}

/// What a verb that needs a checkout works with.
pub struct Context {
    pub work: Work,
    pub caller: Caller,
    pub rule: Rule,
    /// Where the caller stands.
    pub folder: RepoPath,
    cwd: PathBuf,
}

/// Damage about a file shows only once the verb has read that file's records.
impl Drop for Context {
    fn drop(&mut self) {
        self.work.ledger().damage_met().iter().for_each(out::warn);
    }
}

impl Context {
    pub fn open(global: &Global) -> Result<Self> {
        let context = Self::resolve(global, false)?;
        context.work.ledger().warnings().iter().for_each(out::warn);
        Ok(context)
    }

    /// Inside a call that this process makes, which takes the id as given and does the warning.
    pub fn exact(global: &Global) -> Result<Self> {
        Self::resolve(global, true)
    }

    fn resolve(global: &Global, exact: bool) -> Result<Self> {
        keep_freed_memory();
        let cwd = current_dir()?;
        let checkout = checkout(&cwd)?;
        let folder = checkout.locate(&cwd).unwrap_or_default();
        let config = Config::load(Some(&checkout.root))?;
        let mut work = call::open(checkout, config)?;
        let (caller, rule) = identify(global, exact, Some(&work))?;
        if rule == Rule::Flag && !exact {
            check_known(&work, &caller)?;
        }
        // The variable comes from a command's environment, so a script file has it too.
        let argv: Vec<OsString> = std::env::args_os().collect();
        let is_it = |script: &Script| matches!(rule, Rule::Variable(_)) || script.holds(&argv);
        out::tell(&call::catch_up(&mut work, &caller, is_it)?);
        Ok(Self {
            work,
            caller,
            rule,
            folder,
            cwd,
        })
    }

    /// For a verb that changes something, which counts as a call. Looking does not, and a person
    /// who acts for a session does not bring it back to life.
    pub fn act(global: &Global) -> Result<Self> {
        let mut context = Self::open(global)?;
        // For what git and its hooks make, which run as whoever called.
        file_owner::give_back_later(&context.work.checkout().common_dir);
        file_owner::give_back_later(&config::cache_dir()?.join("views"));
        let acts_for =
            context.rule == Rule::Flag && context.work.sessions().get(&context.caller.id).is_some();
        if context.work.config().is_on(Feature::OneTree) && (!acts_for || global.title.is_some()) {
            call::see(&mut context.work, &context.caller)?;
        }
        Ok(context)
    }

    pub fn owner(&self) -> Owner {
        self.caller.owner()
    }

    /// An operand is a name as it stands, never a pattern.
    pub fn path(&self, given: &Path) -> Result<RepoPath> {
        let (checkout, absolute) = (self.work.checkout(), self.cwd.join(given));
        checkout
            .locate(&path::resolve(&absolute))
            .or_else(|| checkout.locate(&path::follow(&absolute)))
            .with_context(|| {
                format!(
                    "{} is not in the work tree of {}",
                    text::plain_path(given),
                    text::plain_path(&checkout.root)
                )
            })
    }

    /// One whose spelling has changed stands for both ends of that rename.
    pub fn paths(&self, given: &[PathBuf]) -> Result<Vec<RepoPath>> {
        let (work, mut paths) = (&self.work, Vec::new());
        for given in given {
            let path = self.path(given)?;
            if work.checkout().has_other_spellings(&path) {
                paths.extend(work.repo()?.old_spellings(work.head()?.commit, &path)?);
            }
            paths.push(path);
        }
        Ok(paths)
    }

    /// The start of a suggested command that acts as this one does, from where it was typed.
    pub fn again(&self, global: &Global, verb: &str) -> String {
        let folder = global
            .folder
            .iter()
            .map(|_| format!(" -C {}", text::shell_word(self.cwd.as_os_str().as_bytes())));
        let session = global
            .session
            .iter()
            .map(|_| format!(" --session {}", text::shell_word(self.caller.id.as_str())));
        format!(
            "onetree{} {verb}",
            folder.chain(session).collect::<String>()
        )
    }

    /// `again` is the command without its paths and doubts.
    pub fn request(
        &self,
        paths: &[PathBuf],
        doubts: &Doubts,
        mut again: String,
    ) -> Result<Request> {
        let (take, leave) = (self.paths(&doubts.take)?, self.paths(&doubts.leave)?);
        for (flag, paths) in [("take", &take), ("leave", &leave)] {
            again.extend(
                paths
                    .iter()
                    .map(|path| format!(" --{flag} {}", path.operand(&self.folder))),
            );
        }
        Ok(Request {
            owner: self.owner(),
            paths: self.paths(paths)?,
            take,
            leave,
            folder: self.folder.clone(),
            again,
            then: String::new(),
        })
    }

    /// Files as the caller would name them, the first few.
    pub fn list(&self, paths: &[RepoPath]) -> String {
        text::list(
            paths
                .iter()
                .map(|path| text::plain(path.seen_from(&self.folder))),
            10,
        )
    }
}
