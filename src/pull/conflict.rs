//! Words why a pull stopped, and who must do what first.

use std::collections::BTreeSet;

use super::incoming::Clash;
use crate::changes;
use crate::error::{Error, Result};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

const SHOWN: usize = 20;

pub fn with_work(
    work: &mut Work,
    upstream: &str,
    clashes: &[(RepoPath, Clash)],
    folder: &RepoPath,
) -> Result<Error> {
    let status = changes::status(work, false)?;
    let sessions = work.sessions();
    let mut message =
        format!("{upstream} conflicts with uncommitted work, so nothing was changed:");
    let mut hints = BTreeSet::new();
    for (path, clash) in clashes.iter().take(SHOWN) {
        let files = status.iter().filter(|file| path.covers(&file.path));
        let owners: BTreeSet<_> = files.clone().flat_map(|file| file.owners()).collect();
        let (operand, names) = (
            path.operand(folder),
            owners
                .iter()
                .map(|owner| sessions.name(owner))
                .collect::<Vec<_>>()
                .join(" and "),
        );
        let problem = match clash {
            Clash::Staged => {
                hints.insert(format!("whoever staged it must commit it, or unstage it: git restore --staged {operand}"));
                "what is staged".to_owned()
            }
            _ if !owners.is_empty() => {
                hints.insert(format!("{names} must commit or discard first: `onetree commit -m MESSAGE {operand}` or `onetree discard {operand}`"));
                hints.extend(
                    owners
                        .iter()
                        .filter_map(|owner| sessions.if_abandoned(owner)),
                );
                if owners.contains(&Owner::User) {
                    hints.insert("`onetree --session user` acts for the user".to_owned());
                }
                format!("uncommitted changes of {names}")
            }
            _ if files.count() > 0 || *clash == Clash::Overlaps => {
                hints.insert(format!("whoever wrote them must commit or discard them, after `onetree claim {operand}`"));
                "uncommitted changes of no known owner".to_owned()
            }
            _ => {
                hints.insert(format!("move {operand} out of the way"));
                "an ignored file or folder where one comes in".to_owned()
            }
        };
        message += &format!("\n  {}: {problem}", text::plain(path.seen_from(folder)));
    }
    if clashes.len() > SHOWN {
        message += &format!(
            "\n  and {}",
            text::count(clashes.len() - SHOWN, "more file")
        );
    }
    Ok(hints.into_iter().fold(Error::new(message), Error::hint))
}

pub fn with_commit(
    work: &Work,
    upstream: &str,
    commit: Oid,
    paths: &[RepoPath],
    folder: &RepoPath,
) -> Result<Error> {
    let owner = work
        .sessions()
        .name(&work.commits().owner(commit).unwrap_or(Owner::User));
    let files = text::list(
        paths.iter().map(|path| text::plain(path.seen_from(folder))),
        SHOWN,
    );
    let commit = crate::branch::describe(work, commit)?;
    Ok(Error::new(format!("{upstream} conflicts in {files} with the local commit {commit}, so nothing was changed"))
        .hint(format!("{owner} must resolve it, once everyone has committed and paused: `onetree run --force -- git pull --rebase --no-autostash`")))
}
