//! Resolves the global options into a checkout and a caller, before any work starts.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::args::{Doubts, Global};
use super::out;
use crate::call;
use crate::changes::{FileStatus, Request};
use crate::config::{self, Config, Feature};
use crate::debug::OrLog;
use crate::error::{Context as _, Error, Result};
use crate::git::Checkout;
use crate::identity::{self, Given, Rule};
use crate::path::{self, RepoPath};
use crate::record::head_moves;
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
    /// `onetree`, with the global options that say who is calling and where.
    program: String,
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
        head_moves::catch_up(&mut work).or_log();
        let mut program = "onetree".to_owned();
        if global.folder.is_some() {
            program += &format!(" -C {}", text::shell_word(cwd.as_os_str().as_bytes()));
        }
        if global.session.is_some() {
            program += &format!(" --session {}", text::shell_word(caller.id.as_str()));
        }
        Ok(Self {
            program,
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

    /// For a verb that changes something only with some options.
    pub fn act_if(global: &Global, acts: bool) -> Result<Self> {
        match acts {
            true => Self::act(global),
            false => Self::open(global),
        }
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
    pub fn again(&self, verb: &str) -> String {
        format!("{} {verb}", self.program)
    }

    /// `verb` is the command with its options, but for its paths and doubts.
    pub fn request(&self, paths: &[PathBuf], doubts: &Doubts, verb: &str) -> Result<Request> {
        let (mut take, mut take_lines) = (Vec::new(), Vec::new());
        for given in &doubts.take {
            match self.with_line_numbers(given)? {
                Some(lines) => take_lines.push(lines),
                None => take.push(given.clone()),
            }
        }
        let mut request = Request {
            paths: self.paths(paths)?,
            take: self.paths(&take)?,
            take_lines,
            leave: self.paths(&doubts.leave)?,
            folder: self.folder.clone(),
            program: self.program.clone(),
            ..Request::all_of(self.owner())
        };
        request.again = self.again(verb) + &request.answers();
        Ok(request)
    }

    /// Reads `FILE:FIRST-LAST` or `FILE:LINE`, unless that is some file's whole name.
    fn with_line_numbers(&self, given: &Path) -> Result<Option<(RepoPath, RangeInclusive<usize>)>> {
        let is_there = |path: &Path| self.cwd.join(path).symlink_metadata().is_ok();
        let read = || {
            let (file, numbers) = given.as_os_str().as_encoded_bytes().rsplit_once_str(":")?;
            let numbers = numbers.to_str().ok()?;
            let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
            Some((
                file.to_path().ok()?,
                first.parse().ok()?..=last.parse().ok()?,
            ))
        };
        match read().filter(|(file, _)| is_there(file) && !is_there(given)) {
            Some((_, numbers)) if numbers.is_empty() => Err(Error::new(format!(
                "the lines in {} end before they begin",
                text::plain_path(given)
            ))),
            Some((file, numbers)) => Ok(Some((self.path(file)?, numbers))),
            None => Ok(None),
        }
    }

    /// Makes the commands that an error offers act for the same session, and from the same place.
    pub fn as_typed(&self, error: Error) -> Error {
        let start = self.again("");
        let spell = |line: &str| match line.strip_prefix("    onetree ") {
            Some(rest) => format!(
                "    {start}{}",
                rest.replace("&& onetree ", &format!("&& {start}"))
            ),
            None => line.to_owned(),
        };
        let message = Vec::from_iter(error.message().lines().map(spell)).join("\n");
        if message == error.message() {
            return error;
        }
        error.hints().iter().fold(Error::new(message), Error::hint)
    }

    /// A file as the caller would name it.
    pub fn name(&self, path: &RepoPath) -> String {
        text::plain(path.seen_from(&self.folder))
    }

    /// The first few of these.
    pub fn list<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) -> String {
        text::list(paths.into_iter().map(|path| self.name(path)), 10)
    }

    /// Says what stays in these files, for whom, and how `verb` would include the doubtful part.
    pub fn tell_left(&self, files: &[FileStatus], verb: &str) {
        const SHOWN: usize = 6;
        let (caller, sessions) = (self.owner(), self.work.sessions());
        let others = |file: &FileStatus| sessions.names(file.owners().filter(|it| **it != caller));
        let is_news =
            |file: &&FileStatus| !file.summary.unsure.is_empty() || !others(file).is_empty();
        let files = Vec::from_iter(files.iter().filter(is_news));
        for file in files.iter().take(SHOWN) {
            let (name, others) = (self.name(&file.path), others(file));
            if !others.is_empty() {
                out::say(format_args!("left in {name}: the lines of {others}"));
            }
            if let Some(cause) = file.summary.unsure.first().map(|it| it.cause()) {
                let (again, path) = (self.again(verb), file.path.operand(&self.folder));
                let remedy = match file.may_be_of(&caller, sessions) {
                    true => format!("; if they are yours: {again} --take {path}"),
                    false => String::new(),
                };
                out::say(format_args!(
                    "left in {name}: unsure lines, {cause}{remedy}"
                ));
            }
        }
        if files.len() > SHOWN {
            let more = text::count(files.len() - SHOWN, "more file");
            out::say(format_args!("left in {more}; `onetree status` lists them"));
        }
    }

    /// A line about the nested repositories, if there are any.
    pub fn about_nested(&self, folders: &[RepoPath]) -> Option<String> {
        (!folders.is_empty()).then(|| {
            format!(
                "left out {}: a folder with a .git of its own is another repository, and its files are not committed here",
                self.list(folders)
            )
        })
    }
}
