//! The remote that a branch is pushed to. git does the network.

use std::process::Stdio;

use bstr::ByteSlice;

use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Oid, Repo};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub name: String,
}

impl Remote {
    /// Where git would push `branch`. One that has no remote of its own takes the shared branch's.
    pub fn for_push(repo: &Repo, head: &Head, branch: &str) -> Result<Self> {
        let names = [Some(branch.as_bytes()), head.branch_name()];
        let setting = |key| {
            names
                .iter()
                .flatten()
                .find_map(|name| repo.branch_setting(name, key))
        };
        let all = Vec::from_iter(
            repo.gix()
                .remote_names()
                .into_iter()
                .map(|it| it.to_string()),
        );
        let chosen = setting("pushRemote")
            .or(repo.setting("remote.pushDefault"))
            .or(setting("remote"));
        let name = chosen.map(|it| it.to_string()).filter(|it| it != ".");
        let name = name.or_else(|| {
            all.iter()
                .find(|it| *it == "origin" || all.len() == 1)
                .cloned()
        });
        name.map(|name| Self { name }).ok_or_else(|| {
            Error::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`")
        })
    }

    pub fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    pub fn push_url(&self, repo: &Repo) -> String {
        let url = repo.git(["remote", "get-url", "--push", "--", &self.name]);
        url.map_or(self.name.clone(), |url| {
            url.trim().to_str_lossy().into_owned()
        })
    }

    /// Where each of these branches is now, in the place that pushes go to.
    pub fn tips(&self, repo: &Repo, branches: &[&str]) -> Result<Vec<Option<Oid>>> {
        let refs = Vec::from_iter(branches.iter().map(|name| format!("refs/heads/{name}")));
        let mut command = git::command(repo.checkout());
        command
            .args(["ls-remote", "--", &self.address(repo)])
            .args(&refs);
        let answer = command
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run git")?;
        if !answer.status.success() {
            return Err(Error::new(format!(
                "cannot reach {}, so nothing was changed",
                text::plain(&self.name)
            )));
        }
        let tip = |wanted: &String| {
            let mut found = answer
                .stdout
                .lines()
                .filter_map(|line| line.split_once_str("\t"));
            found
                .find(|(_, name)| *name == wanted.as_bytes())
                .map(|(id, _)| Oid::parse(id))
                .transpose()
        };
        refs.iter().map(tip).collect()
    }

    /// For a commit that a plain fetch did not bring, as in a clone of a single branch.
    pub fn fetch(&self, repo: &Repo, branch: &str, tip: Oid) -> Result<()> {
        if !repo.gix().has_object(tip.0) {
            let wanted = format!("+refs/heads/{branch}:{}", self.tracking(branch));
            repo.git([
                "fetch",
                "-q",
                "--no-tags",
                "--",
                &self.address(repo),
                &wanted,
            ])?;
        }
        Ok(())
    }

    /// By name where that leads to the same place, so that the remote's other settings hold.
    fn address(&self, repo: &Repo) -> String {
        let settings = repo.gix().config_snapshot();
        match settings
            .plumbing()
            .string_by("remote", self.name.as_bytes().as_bstr(), "pushurl")
        {
            Some(_) => self.push_url(repo),
            None => self.name.clone(),
        }
    }
}

/// Whether this remote-tracking ref is of the branch that pull requests go to unless they name
/// another. Only a clone is sure to have recorded which that is.
pub fn is_default_branch(repo: &Repo, tracking: &str) -> bool {
    let parts = tracking.strip_prefix("refs/remotes/");
    parts
        .and_then(|it| it.split_once('/'))
        .is_some_and(|(remote, name)| {
            match repo.full_name(&format!("refs/remotes/{remote}/HEAD")) {
                Some(default) => default == tracking,
                None => matches!(name, "main" | "master"),
            }
        })
}
