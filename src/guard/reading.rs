//! One command as it is being worked out: its options, its revisions, and how git is set up for it.

use bstr::{BString, ByteSlice};

use super::context::GuardContext;
use super::moves::Moves;
use super::step::{Paths, Source, Step};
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

    /// By its name, since another branch may be at the same commit until the next fetch.
    pub fn is_upstream(&self, revision: &Word) -> Result<bool> {
        let upstream = self.full_name(&Word::literal("@{upstream}"))?;
        Ok(!upstream.is_empty() && upstream == self.full_name(revision)?)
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
