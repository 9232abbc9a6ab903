//! A command that commits and then switches branches takes the work off the disk, and loses none.
//! Neither scan sees that commit, so it is looked up in HEAD's reflog.

use super::super::Ran;
use crate::error::Result;
use crate::git::Oid;
use crate::git::delta::Delta;
use crate::ledger::{FileState, Image};
use crate::path::RepoPath;
use crate::time::is_dated_since;
use crate::work::Work;

/// The last commit that was made while the command ran and before it switched branches, if a
/// branch still has it.
pub fn left_behind(work: &Work, ran: &Ran, heads: [Option<Oid>; 2]) -> Result<Option<Oid>> {
    if !ran.runs_git(&["checkout", "switch"]) {
        return Ok(None);
    }
    let log = work.repo()?.reflog("HEAD").into_iter();
    let mut before_switch = log
        .take_while(|it| is_dated_since(it.seconds, ran.record.began))
        .skip_while(|it| !it.is_switch())
        .skip(1)
        // A reset takes a commit off its branch. A stash's leaves HEAD where it is.
        .take_while(|it| !it.reason.starts_with("reset:") || it.reason.ends_with(" HEAD"));
    let last = before_switch.find(|it| it.reason.starts_with("commit"));
    let Some(tip) = (last.map(|it| it.commit)).filter(|it| !heads.contains(&Some(*it))) else {
        return Ok(None);
    };
    let contains = format!("--contains={}", tip.0);
    let holder = (work.repo()?).git([
        "for-each-ref",
        "--count=1",
        &contains,
        "refs/heads",
        "refs/remotes",
    ])?;
    Ok((!holder.is_empty()).then_some(tip))
}

/// Whether `tip` has all of the uncommitted work that a file had in this state.
pub fn holds_work(work: &Work, tip: Oid, path: &RepoPath, state: FileState) -> Result<bool> {
    let (repo, contents) = (work.repo()?, work.contents());
    if state.image.saved().is_none() && state.image != Image::Absent {
        return Ok(false);
    }
    let on_disk = contents.on_disk_form(path, state.image)?;
    let stored = on_disk.map(|it| contents.checked_in(path, &it, state.head));
    let (stored, head) = (stored.transpose()?, repo.content(state.head, path)?);
    let committed = repo.content(tip, path)?;
    if stored == committed {
        return Ok(true);
    }
    let [work, committed] = [stored, committed].map(|it| Delta::in_file(path, head.clone(), it));
    Ok(work != Delta::default() && work.paths_beyond(&[committed]).is_empty())
}
