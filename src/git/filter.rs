//! Converts between a file as it is on disk and as git stores it: line endings, `ident`,
//! encodings and filter programs such as LFS.
//!
//! Where git consults the index (a `.gitattributes` missing from the disk, a file that was
//! committed with CRLF), this consults HEAD, which spares loading the index.

use std::cell::{RefCell, RefMut};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::attrs::StateRef;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::to_worktree;
use gix::filter::plumbing::{Pipeline, driver::apply::Delay};
use gix::worktree::Stack;
use gix::worktree::stack::state::attributes::Source;

use super::{Oid, Repo, ignore};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::path::RepoPath;

pub(super) struct Filters {
    pipeline: Pipeline,
    attributes: Stack,
    head: Option<Oid>,
    /// HEAD's attribute files above the paths seen so far, sorted.
    committed_rules: Vec<(BString, ObjectId)>,
    /// `core.safecrlf`
    round_trip: CrlfRoundTripCheck,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToGit,
    ToWorktree,
}

impl Repo {
    /// The id that a file on disk would get. git streams it through its filters, where gix would
    /// hold all of it.
    pub fn hash_large(&self, path: &RepoPath) -> Result<gix::ObjectId> {
        let hex = self.git(["hash-object".as_ref(), "--".as_ref(), path.as_path()])?;
        Ok(gix::ObjectId::from_hex(hex.trim_ascii())?)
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
        filters.check_required_driver(self, path, direction)?;
        let converted = filters.apply(self, path, bytes, direction);
        // gix knows the Unicode encodings; git has iconv.
        if converted.is_err()
            && filters
                .attribute(self, path, "working-tree-encoding")?
                .is_some()
        {
            return self.convert_with_git(path, bytes, direction);
        }
        converted.with_context(|| format!("git's filters failed on {path}"))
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

    /// gix lets a file pass unfiltered when its required filter has no command; git does not.
    fn check_required_driver(
        &mut self,
        repo: &Repo,
        path: &RepoPath,
        direction: Direction,
    ) -> Result<()> {
        let unusable: Vec<BString> = (self.pipeline.options_mut().drivers.iter())
            .filter(|driver| {
                let command = if direction == Direction::ToGit {
                    &driver.clean
                } else {
                    &driver.smudge
                };
                driver.required && driver.process.is_none() && command.is_none()
            })
            .map(|driver| driver.name.clone())
            .collect();
        if !unusable.is_empty()
            && let Some(name) = self
                .attribute(repo, path, "filter")?
                .filter(|name| unusable.contains(name))
        {
            let name = crate::text::plain(&name);
            return Err(Error::new(format!(
                "{path} needs the git filter {name}, which has no command"
            ))
            .hint("install the filter, or see `git config --get-regexp '^filter'`"));
        }
        Ok(())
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
