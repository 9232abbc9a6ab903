//! Each owner's unpushed commits and branches, as `status` shows them.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::out::DIM;
use crate::branch::{Branches, Local};
use crate::error::Result;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

const SHOWN: usize = 5;

#[derive(Serialize)]
pub struct JsonCommit {
    pub id: String,
    pub subject: String,
}

#[derive(Default)]
pub struct Unpushed {
    /// The one that its commits go to.
    pub branch: Option<String>,
    /// Newest first.
    pub commits: Vec<JsonCommit>,
    /// Something is waiting to be pushed or merged. With no upstream, commits alone are not.
    pub is_pending: bool,
    branch_rows: String,
}

impl Unpushed {
    pub fn by_owner(work: &Work) -> Result<BTreeMap<Owner, Self>> {
        let (repo, mut all) = (work.repo()?, BTreeMap::<Owner, Self>::new());
        let branches = Branches::existing(repo)?;
        let local = Local::read(work, &branches)?;
        let has_upstream = local.upstream.is_some();
        for commit in local
            .commits
            .iter()
            .rev()
            .filter(|it| has_upstream || it.owner != Owner::User)
        {
            let own = all.entry(commit.owner.clone()).or_default();
            own.is_pending = has_upstream;
            own.commits.push(JsonCommit {
                id: commit.id.0.to_string(),
                subject: repo.subject(commit.id)?,
            });
        }
        for branch in branches
            .0
            .iter()
            .filter(|it| it.is_from(&local.head) && !it.closed)
        {
            let (own, standing) = (
                all.entry(branch.owner.clone()).or_default(),
                super::branch::standing(work, branch)?,
            );
            own.is_pending = true;
            own.branch = branch
                .follows
                .then(|| branch.name.clone())
                .or(own.branch.take());
            let _ = writeln!(
                own.branch_rows,
                "  branch {}: {standing}",
                text::plain(&branch.name)
            );
        }
        Ok(all)
    }

    pub fn rows(&self) -> String {
        let mut rows = self.branch_rows.clone();
        for JsonCommit { id, subject } in self.commits.iter().take(SHOWN) {
            let _ = writeln!(rows, "  {DIM}commit{DIM:#} {} {subject}", &id[..8]);
        }
        if let Some(more @ 1..) = self.commits.len().checked_sub(SHOWN) {
            let _ = writeln!(
                rows,
                "  {DIM}and {}{DIM:#}",
                text::count(more, "earlier commit")
            );
        }
        rows
    }
}
