//! Undoes one owner's lines, and keeps a copy.

use super::index_work::{forget_settled, index_work};
use super::select::split;
use super::unstaging::Unstaging;
use super::{FileStatus, Request};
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
    /// Files whose staged version may hold earlier lines of the caller's.
    pub still_staged: Vec<RepoPath>,
    pub paths: Vec<RepoPath>,
    /// Those for which it undid what the caller did to the index alone. No copy is kept of that.
    pub in_index: Vec<RepoPath>,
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
    let paths = Vec::from_iter(replacements.iter().map(|it| it.path.clone()));
    let mut unstaging = Unstaging::plan(work, request, &replacements, &shared)?;
    let in_index = Vec::from_iter(index_work(work, request)?.into_iter().map(|it| it.path));
    unstaging.unexplained.retain(|it| !in_index.contains(it));
    unstaging.whole.extend_from_slice(&in_index);
    replace(
        work,
        &request.owner,
        WriteKind::Discard,
        COMMAND,
        replacements,
    )?;
    let unstaged = unstaging.apply(work);
    forget_settled(work, &request.owner, work.head()?.commit)?;
    Ok(Discarded {
        unstaged,
        still_staged: unstaging.unexplained,
        paths,
        in_index,
        left,
    })
}
