//! Fetching, and how the branch then stands to its upstream.

use std::ffi::OsStr;
use std::process::Stdio;

use bstr::{BString, ByteSlice};

use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Oid, Repo};
use crate::text;

pub struct Upstream {
    /// As people say it: `origin/main`.
    pub name: String,
    pub commit: Oid,
    reference: BString,
}

/// The commits that only one side has.
pub struct Divergence {
    pub incoming: usize,
    /// Local commits are those after this one. `None` when there are none.
    pub fork: Option<Oid>,
}

impl Upstream {
    /// git's own progress, prompts and errors go straight to the caller.
    pub fn fetch(repo: &Repo, head: &Head) -> Result<Self> {
        let detached = || {
            Error::new("HEAD is detached, so there is no branch to pull into")
                .hint("`git branch` lists the branches")
        };
        let branch = head.branch_name().ok_or_else(detached)?;
        let (name, word) = (
            text::plain(branch),
            text::shell_word([b"origin/", branch].concat()),
        );
        let no_upstream = || {
            Error::new(format!("the branch {name} has no upstream")).hint(format!(
                "name one, as in `git branch --set-upstream-to={word}`"
            ))
        };
        repo.branch_setting(branch, "merge")
            .ok_or_else(no_upstream)?;

        let fetched = git::command(repo.checkout())
            .arg("fetch")
            .stdout(Stdio::null())
            .status();
        if !fetched.context("cannot run git")?.success() {
            return Err(Error::new("git fetch failed, so nothing was changed"));
        }
        let spelt = [branch, b"@{upstream}"].concat();
        let ask = ["rev-parse", "--verify", "--symbolic-full-name"].map(OsStr::new);
        let reference = repo.git(ask.into_iter().chain([spelt.to_os_str()?]));
        let reference = BString::from(reference.unwrap_or_default().trim());
        let commit = repo.reference(&reference).ok().flatten().ok_or_else(|| {
            Error::new(format!("the upstream of {name} does not exist"))
                .hint("`git push` makes it, or `git branch --set-upstream-to` names another")
        })?;
        let short = reference.splitn_str(3, "/").last().unwrap_or_default();
        Ok(Self {
            name: text::plain(short),
            commit,
            reference,
        })
    }

    pub fn divergence(&self, repo: &Repo, local: Option<Oid>) -> Result<Divergence> {
        let incoming = repo.reachable(self.commit, local.as_slice())?.len();
        let ours = match local {
            Some(ours) if !repo.is_reached(ours, &[self.commit])? => ours,
            _ => {
                return Ok(Divergence {
                    incoming,
                    fork: None,
                });
            }
        };
        // As for `git pull --rebase`, commits that the upstream once had and has dropped are not local.
        let tip = ours.0.to_string();
        let fork = repo.git([
            "merge-base".as_ref(),
            "--fork-point".as_ref(),
            self.reference.to_os_str()?,
            tip.as_ref(),
        ]);
        let fork = fork.and_then(|hex| Oid::parse(&hex)).unwrap_or(self.commit);
        Ok(Divergence {
            incoming,
            fork: Some(fork),
        })
    }
}
