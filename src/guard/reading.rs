//! What a row of the table may ask while it works out a command: which of the owned paths its
//! operands reach, what its revisions are, and how git is set up.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix::pathspec::{self, search::MatchKind};

use super::context::GuardContext;
use super::moves::Moves;
use super::remedy::Remedy;
use super::step::{Paths, Source, Step};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Checkout, Head, Oid, Repo};
use crate::ledger::News;
use crate::limits;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Git, Invocation, Options, Word};

pub struct Reading<'a> {
    pub context: &'a GuardContext<'a>,
    pub head: &'a Head,
    /// For git, this starts at the verb.
    pub command: &'a Invocation,
    pub git: Option<&'a Git>,
    pub options: Options,
    /// Where git runs.
    pub folder: RepoPath,
    /// Nothing earlier in the script writes, so what does not exist now will not then.
    pub is_first: bool,
    pub moves: Moves,
}

impl Reading<'_> {
    pub fn operands(&self) -> &[Word] {
        self.options.operands()
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.context.work.repo()
    }

    pub fn checkout(&self) -> &Checkout {
        self.context.checkout()
    }

    /// Whether somebody chooses among hunks, and is not known to take them all, as `yes` does.
    pub fn picks_hunks(&self) -> bool {
        let answers = self
            .command
            .input()
            .map(|it| Vec::from_iter(it.as_str().lines()));
        let takes_all =
            |all: Vec<&str>| !all.is_empty() && all.iter().all(|it| matches!(*it, "y" | "a"));
        self.options.has("-p") && !answers.is_some_and(takes_all)
    }

    pub fn everything(&self) -> Paths {
        self.context.everything()
    }

    pub fn paths_or_all(&self, pathspecs: &[Word]) -> Paths {
        if pathspecs.is_empty() {
            self.everything()
        } else {
            self.paths(pathspecs)
        }
    }

    pub fn paths_or_here(&self, pathspecs: &[Word]) -> Paths {
        let here = [Word::literal(".")];
        self.paths(if pathspecs.is_empty() {
            &here
        } else {
            pathspecs
        })
    }

    /// What git's pathspecs match, once the shell has expanded its globs.
    pub fn paths(&self, pathspecs: &[Word]) -> Paths {
        // The shell passes on a glob that matches nothing.
        let is_expanded = |word: &&Word| {
            word.is_glob()
                && self
                    .command
                    .place(word)
                    .is_some_and(|it| it.list() != Some(Vec::new()))
        };
        let (globs, plain): (Vec<&Word>, Vec<&Word>) = pathspecs.iter().partition(is_expanded);
        let mut paths: Paths = globs
            .iter()
            .flat_map(|word| self.on_disk(word, true))
            .collect();
        let defaults = self.git.map(Git::pathspec_defaults).unwrap_or_default();
        let parse = |word: &&Word| {
            let text = word.known()?;
            // An absolute path may lead here through a symlink.
            let real = text
                .starts_with(b"/")
                .then(|| self.real_path(word))
                .flatten();
            let text = real
                .as_ref()
                .map_or(text.as_bytes(), |real| real.as_os_str().as_encoded_bytes());
            let pattern = pathspec::parse(text, defaults).ok()?;
            // gix takes the root, spelt as `.`, for a prefix that every path has to start with.
            let mut whole = pattern.clone();
            let is_root = whole
                .normalize(self.folder.as_path(), &self.checkout().root)
                .ok()?
                .is_nil();
            if is_root && !pattern.is_excluded() {
                return pathspec::parse(b":/", Default::default()).ok();
            }
            Some(pattern)
        };
        let patterns: Vec<_> = plain.iter().filter_map(parse).collect();
        let only_excludes = patterns.iter().all(pathspec::Pattern::is_excluded);
        if patterns.is_empty() || only_excludes && patterns.len() < plain.len() {
            return paths;
        }
        let Ok(mut search) = pathspec::Search::from_specs(
            patterns,
            Some(self.folder.as_path()),
            &self.checkout().root,
        ) else {
            return Paths::new();
        };
        for path in self.context.paths() {
            match search.pattern_matching_relative_path(
                path.as_bstr(),
                Some(false),
                &mut |_, _, _, _| false,
            ) {
                Some(found) if found.is_excluded() => drop(paths.remove(path)),
                Some(_) if only_excludes && !(globs.is_empty() && self.folder.covers(path)) => {}
                Some(found) => drop(paths.insert(path.clone(), found.kind == MatchKind::Verbatim)),
                None => {}
            }
        }
        paths
    }

    /// The files that an operand of an ordinary program stands for; with `below`, also those in
    /// the folders that it stands for.
    pub fn on_disk(&self, word: &Word, below: bool) -> Paths {
        let Some(place) = self.command.place(word).map(|place| place.resolved(false)) else {
            return Paths::new();
        };
        let root = &self.checkout().root;
        if !place.base().starts_with(root) && !root.starts_with(place.base()) {
            return Paths::new();
        }
        let base = self.checkout().locate(place.base()).unwrap_or_default();
        // One file that is spelled out needs no scan.
        if !place.is_glob() && !place.base().symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let is_here = Checkout::holding(place.base()).is_some_and(|(it, _)| it.root == *root);
            let counts = is_here
                && place.base().symlink_metadata().is_ok()
                && self.context.work.is_ignored(&base).or_log() == Some(false);
            return Paths::from_iter(counts.then_some((base, true)));
        }
        let is_meant = |file: &Path| place.is(file) && file.symlink_metadata().is_ok();
        let reach = |path: &RepoPath| {
            let file = self.checkout().absolute(path);
            let reached = file
                .ancestors()
                .take(if below { usize::MAX } else { 1 })
                .any(is_meant);
            reached.then(|| (path.clone(), !place.is_glob() && place.is(&file)))
        };
        let near = self.context.paths().iter().filter(|path| base.covers(path));
        near.filter_map(reach).collect()
    }

    /// The one path that an operand spells, with no symlink among its folders.
    pub fn real_path(&self, word: &Word) -> Option<PathBuf> {
        self.command.place(word)?.resolved(false).into_path()
    }

    /// The same removal, of what is not a neighbour's.
    pub fn removal(&self, command: &'static str) -> Remedy {
        // A pathspec with wildcards or magic stands for more, or less, than the path that it spells.
        let has_magic = self
            .operands()
            .iter()
            .any(|it| it.as_str().starts_with(':'));
        let locate = |word| {
            let path = self
                .real_path(word)
                .filter(|it| !has_magic && it.symlink_metadata().is_ok());
            self.checkout().locate(&path?)
        };
        Remedy::Remove(command, self.operands().iter().filter_map(locate).collect())
    }

    /// git's answer; empty if it has none. git reads its own revisions best, also in a reftable.
    pub fn ask(&self, arguments: &[&str]) -> Result<BString> {
        Ok(self
            .repo()?
            .git(arguments)
            .unwrap_or_default()
            .trim()
            .into())
    }

    pub fn commit(&self, revision: &Word) -> Result<Option<Oid>> {
        Ok(match revision.as_str() {
            "" => None,
            "HEAD" | "@" => self.head.commit,
            name => self.repo()?.resolve(&self.moves.spell(name, self.head)),
        })
    }

    /// The ref that a revision names, as `refs/heads/main`; empty if it names none.
    pub fn full_name(&self, revision: &Word) -> Result<BString> {
        match revision.as_str() {
            "HEAD" | "@" => Ok(self.head.branch.clone().unwrap_or_default()),
            name => Ok(self.repo()?.full_name(name).unwrap_or_default().into()),
        }
    }

    /// Whether a revision that cannot be found now may be there when the command runs.
    pub fn may_come_to_exist(&self, revision: &Word) -> bool {
        !self.is_first || revision.known().is_none()
    }

    pub fn upstream(&self) -> Result<Option<Oid>> {
        self.commit(&Word::literal("@{upstream}"))
    }

    pub fn has_more_than_head(&self, commit: Oid) -> Result<bool> {
        let range = format!("HEAD..{}", commit.0);
        Ok(!self.ask(&["rev-list", "-1", &range, "--"])?.is_empty())
    }

    /// The commits of a `git rev-list`, newest first, with their makers. One that no session made
    /// is the user's.
    pub fn with_makers(&self, revisions: &[&str]) -> Result<Vec<(Oid, Owner)>> {
        if self.moves.is_lost {
            return Ok(Vec::new());
        }
        let limit = format!("--max-count={}", limits::GUARDED_COMMITS);
        let tip = self.moves.spell("HEAD", self.head);
        let mut arguments = vec!["rev-list", &limit];
        arguments.extend(
            revisions
                .iter()
                .map(|&it| if it == "HEAD" { &tip } else { it }),
        );
        arguments.push("--");
        let (list, commits) = (self.ask(&arguments)?, self.context.work.commits());
        let ids = list.lines().filter_map(|hex| Oid::parse(hex).ok());
        Ok(ids
            .map(|id| (id, commits.owner(id).unwrap_or(Owner::User)))
            .collect())
    }

    /// The same, without the user's.
    pub fn made_by_sessions(&self, revisions: &[&str]) -> Result<Vec<(Oid, Owner)>> {
        if self.context.work.ledger().state().commits.is_empty() {
            return Ok(Vec::new());
        }
        let mut commits = self.with_makers(revisions)?;
        commits.retain(|(_, maker)| *maker != Owner::User);
        Ok(commits)
    }

    /// The step of a commit, if the branch has changed since the caller last heard.
    pub fn commit_elsewhere(&self) -> Option<Step> {
        let state = self.context.work.ledger().state();
        let told = state.told.get(self.context.caller.session()?)?;
        let unheard = told.news.values().find_map(|news| match news {
            News::Branch(was) => Some(was),
            _ => None,
        });
        let was = unheard
            .or(told.branch.as_ref())
            .filter(|was| **was != self.head.branch)?;
        // A rebase detaches HEAD, and puts it back.
        let name = was.as_ref()?.strip_prefix(b"refs/heads/")?;
        Some(Step::CommitElsewhere(name.as_bstr().to_string()))
    }

    /// What `commit` has at these paths. One that is not known is taken to be like HEAD.
    pub fn source(&self, commit: Option<Oid>, paths: &Paths) -> Result<Source> {
        if commit.is_none() {
            return Ok(Source::Head);
        }
        let entry = |path: &RepoPath| Ok((path.clone(), self.repo()?.entry(commit, path)?));
        paths
            .keys()
            .map(entry)
            .collect::<Result<_>>()
            .map(Source::Commit)
    }

    pub fn setting(&self, key: &str) -> Result<Option<BString>> {
        match self.git.and_then(|git| git.setting(key)) {
            Some(value) => Ok(Some(value)),
            None => Ok(self.repo()?.setting(key)),
        }
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        match self.git.and_then(|git| git.setting(key)) {
            Some(value) => Ok(gix::config::Boolean::try_from(value).ok().map(bool::from)),
            None => Ok(self.repo()?.flag(key)),
        }
    }
}
