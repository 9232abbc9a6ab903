//! Converts between a file as it is on disk and as git stores it: line endings, `ident`,
//! encodings and filter programs such as LFS.
//!
//! Where git consults the index (a `.gitattributes` missing from the disk, a file that was
//! committed with CRLF), this consults HEAD, which spares loading the index.

use std::cell::{RefCell, RefMut};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::attrs::StateRef;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::to_worktree;
use gix::filter::plumbing::{Driver, Pipeline, driver::apply::Delay};
use gix::worktree::Stack;
use gix::worktree::stack::state::attributes::Source;
use tempfile::TempDir;

use super::{Oid, Repo, ignore, time_limit};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::path::RepoPath;
use crate::text;

pub(super) struct Filters {
    pipeline: Pipeline,
    attributes: Stack,
    head: Option<Oid>,
    /// HEAD's attribute files above the paths seen so far, sorted.
    committed_rules: Vec<(BString, ObjectId)>,
    /// `core.safecrlf`
    round_trip: CrlfRoundTripCheck,
    /// Holds [`Self::pid_file`].
    pid_folder: Option<TempDir>,
}

const PID_FILE: &str = "pids";

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToGit,
    ToWorktree,
}

impl Repo {
    /// The id that a file on disk would get. git streams it through its filters, where gix would
    /// hold all of it.
    pub fn hash_large(&self, path: &RepoPath) -> Result<gix::ObjectId> {
        let hash = || self.git(["hash-object".as_ref(), "--".as_ref(), path.as_path()]);
        let hex = match self.filters()?.driver(self, path)? {
            Some(_) => time_limit::unless_filter_hung(path, hash),
            None => hash(),
        };
        Ok(Oid::parse(&hex?)?.0)
    }

    /// A regular file's bytes as git would store them.
    pub fn to_git(&self, path: &RepoPath, bytes: &[u8]) -> Result<Vec<u8>> {
        self.convert(path, bytes, Direction::ToGit, CrlfRoundTripCheck::Skip)
    }

    /// A blob's bytes as git would check them out.
    pub fn to_worktree(&self, path: &RepoPath, bytes: &[u8]) -> Result<Vec<u8>> {
        self.convert(path, bytes, Direction::ToWorktree, CrlfRoundTripCheck::Skip)
    }

    /// Fails if `core.safecrlf` forbids adding the regular file at `path`.
    pub fn check_line_endings(&self, path: &RepoPath) -> Result<()> {
        if self.filters()?.round_trip != CrlfRoundTripCheck::Fail {
            return Ok(());
        }
        let file = self.checkout().absolute(path);
        if !file
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_file())
        {
            return Ok(());
        }
        let bytes = std::fs::read(file).with_context(|| format!("cannot read {path}"))?;
        self.convert(path, &bytes, Direction::ToGit, CrlfRoundTripCheck::Fail)
            .map(drop)
    }

    fn filters(&self) -> Result<RefMut<'_, Filters>> {
        let filters = self
            .filters
            .get_or_try_init(|| Filters::new(self).map(RefCell::new))?;
        Ok(filters.borrow_mut())
    }

    fn convert(
        &self,
        path: &RepoPath,
        bytes: &[u8],
        direction: Direction,
        round_trip: CrlfRoundTripCheck,
    ) -> Result<Vec<u8>> {
        let mut filters = self.filters()?;
        filters.learn_committed_rules(self, path)?;
        filters.pipeline.options_mut().crlf_roundtrip_check = round_trip;
        let driver = filters.driver(self, path)?;
        let is_watched = driver.is_some() && time_limit::is_time_limited();
        let pid_file = is_watched.then(|| filters.pid_file().or_log()).flatten();
        let mut convert = || {
            let mut apply = || filters.apply(self, path, bytes, direction);
            let converted = match &pid_file {
                Some(file) => time_limit::within(|| pids_in(file), apply),
                None => apply(),
            };
            // gix knows the Unicode encodings; git has iconv.
            if converted.is_err()
                && filters
                    .attribute(self, path, "working-tree-encoding")?
                    .is_some()
            {
                return self.convert_with_git(path, bytes, direction);
            }
            converted.with_context(|| format!("git's filters failed on {path}"))
        };
        let Some(driver) = driver else {
            return convert();
        };
        check_required(&driver, path, direction)?;
        time_limit::unless_filter_hung(path, convert)
    }

    /// git converts only into and out of objects, so it gets a throwaway object folder.
    fn convert_with_git(
        &self,
        path: &RepoPath,
        bytes: &[u8],
        direction: Direction,
    ) -> Result<Vec<u8>> {
        let objects = tempfile::tempdir().context("cannot make a temporary folder")?;
        let git = |args: &[&[u8]], input: &[u8]| {
            let mut command = super::command(self.checkout());
            command.env("GIT_OBJECT_DIRECTORY", objects.path());
            command.env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                self.checkout().common_dir.join("objects"),
            );
            super::output(
                command.args(args.iter().map(|arg| OsStr::from_bytes(arg))),
                input,
            )
        };
        let as_path = [b"--path=", path.as_bytes()].concat();
        let (storing, reading): (&[u8], &[&[u8]]) = match direction {
            Direction::ToGit => (&as_path, &[b"blob"]),
            Direction::ToWorktree => (b"--no-filters", &[b"--filters", &as_path]),
        };
        let id = git(&[b"hash-object", b"-w", b"--stdin", storing], bytes)?;
        git(&[&[&b"cat-file"[..]], reading, &[id.trim()]].concat(), &[])
    }

    /// The attribute rules on disk, and the `committed` files in place of those that are missing.
    fn attribute_stack(&self, committed: Vec<(BString, ObjectId)>) -> Result<Stack> {
        let no_index = gix::index::State::new(self.gix().object_hash());
        let rules = self
            .gix()
            .attributes_only(&no_index, Source::WorktreeThenIdMapping);
        let state = rules
            .context("cannot read git's attributes")?
            .state()
            .clone();
        let case = ignore::case(self.flag("core.ignoreCase") == Some(true));
        Ok(Stack::new(
            &self.checkout().root,
            state,
            case,
            Vec::new(),
            committed,
        ))
    }
}

impl Filters {
    fn new(repo: &Repo) -> Result<Self> {
        const FAILED: &str = "cannot read git's filter settings";
        let gix = repo.gix();
        let mut options = gix::filter::Pipeline::options(gix).context(FAILED)?;
        for driver in &mut options.drivers {
            // gix overlooks a `required` with no value, which means true.
            driver.required |= repo.flag(&format!("filter.{}.required", driver.name)) == Some(true);
            // To git an empty command is none, and even an empty `process` overrides the other two.
            if driver.process.is_some() {
                (driver.clean, driver.smudge) = (None, None);
            }
            for command in [&mut driver.clean, &mut driver.smudge, &mut driver.process] {
                command.take_if(|it| it.is_empty());
            }
        }
        Ok(Self {
            round_trip: options.crlf_roundtrip_check,
            pipeline: Pipeline::new(
                gix.command_context().context(FAILED)?,
                gix.object_hash(),
                options,
            ),
            attributes: repo.attribute_stack(Vec::new())?,
            head: repo.checkout().head()?.commit,
            committed_rules: Vec::new(),
            pid_folder: None,
        })
    }

    /// Tells the attribute stack of the committed rules above `path` that are missing from the disk.
    fn learn_committed_rules(&mut self, repo: &Repo, path: &RepoPath) -> Result<()> {
        let known = self.committed_rules.len();
        let bytes = path.as_bytes();
        for end in std::iter::once(0).chain(bytes.find_iter("/").map(|slash| slash + 1)) {
            let rules =
                RepoPath::new([&bytes[..end], b".gitattributes"].concat()).unwrap_or_default();
            let name = BString::from(rules.as_bytes());
            if let Some((_, id)) = repo.entry(self.head, &rules)?
                && let Err(at) = self
                    .committed_rules
                    .binary_search_by(|(known, _)| known.cmp(&name))
                && !repo.checkout().absolute(&rules).exists()
            {
                self.committed_rules.insert(at, (name, id));
            }
        }
        if self.committed_rules.len() > known {
            self.attributes = repo.attribute_stack(self.committed_rules.clone())?;
        }
        Ok(())
    }

    fn attribute(&mut self, repo: &Repo, path: &RepoPath, name: &str) -> Result<Option<BString>> {
        let mut outcome = self.attributes.selected_attribute_matches([name]);
        self.attributes
            .at_entry(path.as_bytes(), None, &repo.gix().objects)
            .with_context(|| format!("cannot read the attributes of {path}"))?
            .matching_attributes(&mut outcome);
        Ok(outcome
            .iter_selected()
            .find_map(|found| match found.assignment.state {
                StateRef::Value(value) => Some(value.as_bstr().to_owned()),
                _ => None,
            }))
    }

    /// The filter that `path` is to go through.
    fn driver(&mut self, repo: &Repo, path: &RepoPath) -> Result<Option<Driver>> {
        if self.pipeline.options_mut().drivers.is_empty() {
            return Ok(None);
        }
        let name = self.attribute(repo, path, "filter")?;
        let mut drivers = self.pipeline.options_mut().drivers.iter();
        Ok(drivers.find(|it| Some(&it.name) == name.as_ref()).cloned())
    }

    /// A file to which each filter program adds its process id from now on. gix does not tell them.
    fn pid_file(&mut self) -> Result<PathBuf> {
        if let Some(folder) = &self.pid_folder {
            return Ok(folder.path().join(PID_FILE));
        }
        let file = self
            .pid_folder
            .insert(TempDir::new()?)
            .path()
            .join(PID_FILE);
        let note = format!(
            "echo $$ >>{}; ",
            text::shell_word(file.as_os_str().as_bytes())
        );
        for it in &mut self.pipeline.options_mut().drivers {
            let commands = [&mut it.clean, &mut it.smudge, &mut it.process];
            for command in commands.into_iter().flatten() {
                command.splice(..0, note.bytes());
            }
        }
        Ok(file)
    }

    fn apply(
        &mut self,
        repo: &Repo,
        path: &RepoPath,
        bytes: &[u8],
        direction: Direction,
    ) -> Result<Vec<u8>> {
        let rules = (self
            .attributes
            .at_entry(path.as_bytes(), None, &repo.gix().objects))
        .context("cannot read its attributes")?;
        let mut attributes = |_: &bstr::BStr, outcome: &mut gix::attrs::search::Outcome| {
            rules.matching_attributes(outcome);
        };
        let head = self.head;
        let mut committed = |buffer: &mut Vec<u8>| {
            let content = repo.content(head, path).or_log().flatten();
            Ok(content.map(|content| *buffer = content.bytes))
        };
        let mut converted = Vec::with_capacity(bytes.len());
        match direction {
            Direction::ToGit => (self.pipeline)
                .convert_to_git(bytes, path.as_path(), &mut attributes, &mut committed)
                .context("cannot convert it")?
                .read_to_end(&mut converted),
            Direction::ToWorktree => {
                let options = to_worktree::Options {
                    can_delay: Delay::Forbid,
                    unknown_encoding: to_worktree::UnknownEncoding::Fail,
                };
                (self.pipeline)
                    .convert_to_worktree(bytes, path.as_bytes().into(), &mut attributes, options)
                    .context("cannot convert it")?
                    .read_to_end(&mut converted)
            }
        }
        .context("cannot read the filter's output")?;
        Ok(converted)
    }
}

fn pids_in(file: &Path) -> Vec<u32> {
    let text = std::fs::read_to_string(file).or_log().unwrap_or_default();
    text.lines().filter_map(|pid| pid.parse().ok()).collect()
}

/// gix lets a file pass unfiltered when its required filter has no command; git does not.
fn check_required(driver: &Driver, path: &RepoPath, direction: Direction) -> Result<()> {
    let command = match direction {
        Direction::ToGit => &driver.clean,
        Direction::ToWorktree => &driver.smudge,
    };
    if !driver.required || driver.process.is_some() || command.is_some() {
        return Ok(());
    }
    let name = text::plain(&driver.name);
    Err(Error::new(format!(
        "{path} needs the git filter {name}, which has no command"
    ))
    .hint("install the filter, or see `git config --get-regexp '^filter'`"))
}
