//! Reading commits, refs and the lines of descent between them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::{BString, ByteSlice};
use gix::objs::Commit;

use super::{Oid, Repo};
use crate::error::{Context, Result};
use crate::text;

pub struct ReflogEntry {
    pub commit: Oid,
    pub seconds: i64,
    pub reason: String,
}

impl ReflogEntry {
    pub fn is_switch(&self) -> bool {
        self.reason.starts_with("checkout:")
    }
}

impl Repo {
    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let found = self.gix().find_commit(id.0);
        let commit = found.and_then(|commit| commit.decode()?.into_owned());
        commit.with_context(|| format!("cannot read commit {}", id.0))
    }

    pub fn parent(&self, id: Oid) -> Result<Option<Oid>> {
        Ok(self.commit(id)?.parents.first().copied().map(Oid))
    }

    /// The first line of the message, short and safe to print.
    pub fn subject(&self, id: Oid) -> Result<String> {
        let message = self.commit(id)?.message;
        let first = message.lines().next().unwrap_or_default();
        Ok(text::one_line(&text::plain(first), 72))
    }

    /// What the ref with this full name points at.
    pub fn reference(&self, name: &[u8]) -> Result<Option<Oid>> {
        if self.uses_reftable() {
            let show = ["show-ref", "--verify", "--hash"].map(OsStr::new);
            let found = self.git(show.into_iter().chain([OsStr::from_bytes(name)]));
            return found.ok().map(|hex| Oid::parse(&hex)).transpose();
        }
        let Some(mut found) = self.gix().try_find_reference(name.as_bstr())? else {
            return Ok(None);
        };
        Ok(Some(Oid(found.peel_to_id()?.detach())))
    }

    /// The commit that git takes a revision for.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        let commit = format!("{revision}^{{commit}}");
        let hex = self.git(["rev-parse", "-q", "--verify", "--end-of-options", &commit]);
        Oid::parse(&hex.ok()?).ok()
    }

    /// The full name of the ref that a revision spells, if it spells one.
    pub fn full_name(&self, revision: &str) -> Option<String> {
        let ask = ["rev-parse", "-q", "--verify", "--symbolic-full-name"];
        let name = self.git(ask.into_iter().chain(["--end-of-options", revision]));
        Some(name.ok()?.trim().to_str().ok()?.to_owned()).filter(|name| name.starts_with("refs/"))
    }

    /// The latest moves of a ref, newest first. Empty where git keeps no record of them.
    pub fn reflog(&self, name: &str) -> Vec<ReflogEntry> {
        let format = "--format=%H %gd %gs";
        let log = self.git(["log", "-g", "-256", "--date=unix", format, name, "--"]);
        // As `1a2b… topic@{1798761600} branch: Created from HEAD`.
        let entry = |line: &[u8]| {
            let (commit, rest) = line.split_once_str(" ")?;
            let (selector, reason) = rest.split_once_str("} ")?;
            Some(ReflogEntry {
                commit: Oid::parse(commit).ok()?,
                seconds: selector
                    .rsplit_once_str("{")?
                    .1
                    .to_str()
                    .ok()?
                    .parse()
                    .ok()?,
                reason: reason.to_str_lossy().into_owned(),
            })
        };
        log.unwrap_or_default().lines().filter_map(entry).collect()
    }

    /// Whether HEAD's reflog says that it was at this commit lately, and has not switched to another.
    pub fn has_stayed_on_line_of(&self, commit: Oid) -> bool {
        let mut switched_to = None;
        for entry in self.reflog("HEAD") {
            if switched_to.is_some_and(|it| it != entry.commit) {
                return false;
            } else if entry.commit == commit {
                return true;
            }
            switched_to = entry.is_switch().then_some(entry.commit);
        }
        false
    }

    /// The setting `branch.BRANCH.KEY`.
    pub fn branch_setting(&self, branch: &[u8], key: &str) -> Option<BString> {
        let settings = self.gix().config_snapshot();
        settings
            .plumbing()
            .string_by("branch", branch.as_bstr(), key)
    }

    /// What `tip` reaches and none of `hidden` does.
    pub fn reachable(&self, tip: Oid, hidden: &[Oid]) -> Result<HashSet<Oid>> {
        // Old tips may have been pruned.
        let hidden = hidden.iter().map(|it| it.0);
        let hidden = hidden.filter(|id| self.gix().has_object(id));
        let walk = self.gix().rev_walk([tip.0]).with_hidden(hidden).all()?;
        walk.map(|commit| Ok(Oid(commit?.id))).collect()
    }

    /// Those of [`Self::reachable`] that lie on the line of first parents, oldest first.
    pub fn line(&self, tip: Oid, hidden: &[Oid]) -> Result<Vec<Oid>> {
        let (among, mut line, mut next) = (self.reachable(tip, hidden)?, Vec::new(), Some(tip));
        while let Some(commit) = next.filter(|commit| among.contains(commit)) {
            line.push(commit);
            next = self.parent(commit)?;
        }
        line.reverse();
        Ok(line)
    }

    pub fn is_reached(&self, commit: Oid, from: &[Oid]) -> Result<bool> {
        Ok(from.contains(&commit) || !from.is_empty() && self.reachable(commit, from)?.is_empty())
    }
}
