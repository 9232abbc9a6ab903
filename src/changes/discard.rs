//! Undoes one owner's lines, and keeps a copy.

use super::select::split;
use super::{FileStatus, IndexWork, Request, drafts, index_work};
use crate::error::{Error, Result};
use crate::git::Content;
use crate::ledger::{Image, WriteKind};
use crate::ownership::{Choice, Version, Weave};
use crate::path::RepoPath;
use crate::record::replace::{NewFile, replace};
use crate::work::Work;

const COMMAND: &str = "onetree discard";

#[derive(Debug)]
pub struct Discarded {
    /// The files are done even if git's index could not be changed, as in a sandbox.
    pub unstaged: Result<()>,
    /// Files whose staged version is not the caller's alone.
    pub still_staged: Vec<RepoPath>,
    pub paths: Vec<RepoPath>,
    /// The caller's files in which nothing was clearly its own.
    pub left: Vec<FileStatus>,
}

pub fn discard(work: &mut Work, request: &Request) -> Result<Discarded> {
    let (mut replacements, mut left, mut shared) = (Vec::new(), Vec::new(), Vec::new());
    for (file, choice) in split(work, request, Weave::without)? {
        let path = &file.path;
        shared.extend((choice != Choice::Head).then(|| path.clone()));
        let content = match choice {
            Choice::Head => {
                let committed = work.repo()?.content(work.head()?.commit, path)?;
                committed
                    .map(|content| work.contents().checked_out(path, content))
                    .transpose()?
            }
            Choice::Part(Version::Text { mode, bytes }) => Some(work.contents().checked_out_like(
                path,
                Content { mode, bytes },
                &file.found,
            )?),
            _ => {
                left.extend(FileStatus::of(&file));
                continue;
            }
        };
        if matches!(file.found.image, Image::Large { .. } | Image::Gitlink(_)) {
            let operand = path.operand(&request.folder);
            return Err(Error::new(format!("nothing was discarded: no copy can be kept of {path}, a submodule or a very large file"))
                    .hint(format!("name the other paths, and undo that one with git or rm: {operand}")));
        }
        replacements.push(NewFile {
            path: file.path,
            found: file.found,
            content,
            carried: None,
        });
    }
    let mut paths: Vec<_> = replacements
        .iter()
        .map(|replacement| replacement.path.clone())
        .collect();
    let [mut staged, mut still_staged] =
        drafts::staged(work, &request.owner, &replacements, &shared)?;
    for IndexWork { path, .. } in index_work(work, request)? {
        still_staged.retain(|it| *it != path);
        paths.extend((!paths.contains(&path)).then(|| path.clone()));
        staged.push(path);
    }
    replace(
        work,
        &request.owner,
        WriteKind::Discard,
        COMMAND,
        replacements,
    )?;
    // Or the next plain `git commit` would bring them back, as nobody's work.
    let unstaged = drafts::unstage(work, &staged);
    Ok(Discarded {
        unstaged,
        still_staged,
        paths,
        left,
    })
}
