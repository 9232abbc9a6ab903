//! The paths in git's index, read without opening the repository.

use std::path::Path;

use gix::hash::Kind;

use super::Index;
use crate::error::{Context, Result};

/// Sorted, as the index has them. A folder that a sparse index leaves out ends in a slash.
pub enum IndexPaths {
    Whole(Box<Index>),
    /// A split index, which gix puts together.
    Joined(Box<gix::index::File>),
}

impl IndexPaths {
    pub fn read(file: &Path) -> Result<Self> {
        // Only the repository's own hash makes the entries add up.
        let open = |hash| Index::open(file, hash).map(|index| (index, hash));
        let (index, hash) = open(Kind::Sha1).or_else(|_| open(Kind::Sha256))?;
        if !index.needs_git() {
            return Ok(Self::Whole(index.into()));
        }
        let joined = gix::index::File::at(file, hash, true, Default::default());
        Ok(Self::Joined(
            joined.context("cannot read git's index")?.into(),
        ))
    }

    /// The first path that is not before `bound`.
    pub fn first_from(&self, bound: &[u8]) -> Option<&[u8]> {
        match self {
            Self::Whole(index) => {
                let at = index.spans.partition_point(|it| index.path(it) < bound);
                index.spans.get(at).map(|span| index.path(span))
            }
            Self::Joined(index) => {
                let at = index.entries().partition_point(|it| it.path(index) < bound);
                index.entries().get(at).map(|entry| &**entry.path(index))
            }
        }
    }

    pub fn has_file(&self, path: &[u8]) -> bool {
        self.first_from(path) == Some(path)
    }

    pub fn has_folder(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        self.first_from(&folder)
            .is_some_and(|first| first.starts_with(&folder))
    }

    /// The names directly in `folder`, which is empty or ends in a slash. So does a folder's name.
    pub fn names_in(&self, folder: &[u8]) -> Vec<&[u8]> {
        let (mut names, mut bound) = (Vec::new(), folder.to_vec());
        while let Some(rest) = self
            .first_from(&bound)
            .and_then(|path| path.strip_prefix(folder))
        {
            bound.truncate(folder.len());
            match memchr::memchr(b'/', rest) {
                Some(slash) => {
                    names.push(&rest[..=slash]);
                    bound.extend(&rest[..slash]);
                    bound.push(b'/' + 1);
                }
                None => {
                    names.push(rest);
                    bound.extend(rest);
                    bound.push(0);
                }
            }
        }
        names
    }
}
