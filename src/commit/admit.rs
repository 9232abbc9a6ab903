//! What `git add` would skip or refuse among the selected files.

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::git::index::Index;
use crate::git::{self, Mode, Oid, Repo};
use crate::path::RepoPath;
use crate::text;
use crate::view::Changes;
use crate::work::Work;

/// Why a change of the caller's is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    Ignored,
    OffWorktree,
    AssumeUnchanged,
}

/// Takes out of `changes` what git leaves out, and returns those that the caller should hear of.
pub(super) fn admit(
    work: &Work,
    head: Option<Oid>,
    changes: &mut Changes,
) -> Result<Vec<(RepoPath, Skip)>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let repo = work.repo()?;
    check_sparse_rules(repo, changes)?;
    let staged = Index::read(repo)?.staged(repo, changes.keys())?;
    let (mut admitted, mut skipped) = (Changes::new(), Vec::new());
    for ((path, content), staged) in std::mem::take(changes).into_iter().zip(staged) {
        let committed = repo.entry(head, &path)?;
        let is_empty_submodule = || {
            matches!(committed, Some((Mode::Gitlink, _)))
                && repo.checkout().absolute(&path).is_dir()
        };
        if content.is_none() && (staged.skip_worktree || is_empty_submodule()) {
            // It is not checked out, which is no deletion.
        } else if staged.skip_worktree {
            skipped.push((path, Skip::OffWorktree));
        } else if staged.assume_unchanged {
            skipped.push((path, Skip::AssumeUnchanged));
        } else if committed.is_none() && !staged.listed && work.rules_cover(&path, false)? {
            skipped.push((path, Skip::Ignored));
        } else {
            repo.check_line_endings(&path)?;
            admitted.insert(path, content);
        }
    }
    *changes = admitted;
    Ok(skipped)
}

fn check_sparse_rules(repo: &Repo, changes: &Changes) -> Result<()> {
    if repo.flag("core.sparseCheckout") != Some(true) {
        return Ok(());
    }
    let present = || {
        changes
            .iter()
            .filter(|(_, content)| content.is_some())
            .map(|(path, _)| path)
    };
    let paths = bstr::concat(present().flat_map(|path| [path.as_bytes(), b"\0"]));
    let mut command = git::command(repo.checkout());
    // git before 2.41 cannot be asked. Committing such a file does no harm there.
    let Ok(inside) = git::output(
        command.args(["sparse-checkout", "check-rules", "-z"]),
        &paths,
    ) else {
        return Ok(());
    };
    let inside: std::collections::HashSet<_> = inside.split_str("\0").collect();
    let Some(outside) = present().find(|path| !inside.contains(path.as_bytes())) else {
        return Ok(());
    };
    let folder = outside
        .as_bytes()
        .rsplit_once_str("/")
        .map_or(outside.as_bytes(), |(folder, _)| folder);
    Err(Error::new(format!(
        "{outside} is outside the sparse checkout, so nothing was committed"
    ))
    .hint(format!(
        "widen it first, from the root: git sparse-checkout add {}",
        text::shell_word(folder)
    )))
}
