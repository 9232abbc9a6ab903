//! Replays the local commits on the upstream. git does it, in a view, where a conflict harms nobody.

use bstr::{BString, ByteSlice};

use super::upstream::oid;
use crate::error::Result;
use crate::git::{self, Oid, Repo};
use crate::path::RepoPath;
use crate::view::View;

pub enum Rebased {
    Done {
        tip: Oid,
        /// Each new commit, with the one that it replaces.
        copies: Vec<(Oid, Oid)>,
    },
    Conflict {
        commit: Oid,
        subject: BString,
        paths: Vec<RepoPath>,
    },
}

/// Replays `fork..local` on `onto`, and copies the new commits into the real repository.
pub fn rebase(repo: &Repo, view: &View, local: Oid, fork: Oid, onto: Oid) -> Result<Rebased> {
    let [local, fork, onto] = [local, fork, onto].map(|commit| commit.0.to_string());
    let git = |args: &[&str], input: &[u8]| git::output(view.git().args(args), input);
    // Against the upstream, git drops the commits that are there already under another id.
    let dropped_some = repo
        .git(["merge-base", "--is-ancestor", &fork, &onto])
        .is_err();
    let since = if dropped_some { &fork } else { &onto };
    let mut command = view.git();
    for setting in [
        "rebase.autoSquash",
        "rebase.autoStash",
        "rebase.rebaseMerges",
        "rebase.updateRefs",
        "rerere.enabled",
    ] {
        command.args(["-c", &format!("{setting}=false")]);
    }
    command.args([
        "rebase", "--merge", "--quiet", "--onto", &onto, since, &local,
    ]);
    if let Err(error) = git::output(&mut command, &[]) {
        let unmerged = git(&["diff-files", "-z", "--name-only", "--diff-filter=U"], &[])?;
        let mut paths: Vec<_> = unmerged
            .split_str("\0")
            .filter_map(RepoPath::new)
            .filter(|path| !path.is_root())
            .collect();
        paths.dedup();
        if paths.is_empty() {
            return Err(error);
        }
        let stopped = git(&["rev-list", "-1", "--format=%s", "REBASE_HEAD", "--"], &[])?;
        let mut lines = stopped.lines();
        let commit = oid(lines
            .next()
            .and_then(|line| line.strip_prefix(b"commit "))
            .unwrap_or_default())?;
        return Ok(Rebased::Conflict {
            commit,
            subject: lines.next().unwrap_or_default().into(),
            paths,
        });
    }
    let tip = oid(&git(&["rev-parse", "HEAD"], &[])?)?;
    let wanted = format!("{}\n^{onto}\n", tip.0);
    let pack = git(
        &["pack-objects", "--quiet", "--revs", "--stdout"],
        wanted.as_bytes(),
    )?;
    git::output(
        git::command(repo.checkout()).args(["unpack-objects", "-q"]),
        &pack,
    )?;

    let mut old = authored(repo, &format!("{since}..{local}"))?;
    let mut copies = Vec::new();
    for (new, mark) in authored(repo, &format!("{onto}..{}", tip.0))? {
        if let Some(at) = old.iter().position(|(_, other)| *other == mark) {
            copies.push((new, old.remove(at).0));
        }
    }
    Ok(Rebased::Done { tip, copies })
}

/// The commits in a range, oldest first, each with what a rebase keeps of it.
fn authored(repo: &Repo, range: &str) -> Result<Vec<(Oid, BString)>> {
    let list = repo.git([
        "rev-list",
        "--reverse",
        "--topo-order",
        "--no-merges",
        "--format=%H %at %ae %s",
        range,
        "--",
    ])?;
    let lines = list.lines().filter(|line| !line.starts_with(b"commit "));
    lines
        .filter_map(|line| line.split_once_str(" "))
        .map(|(id, mark)| Ok((oid(id)?, mark.into())))
        .collect()
}
