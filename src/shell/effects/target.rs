//! The ways in which a command names what it writes.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Naming, Tool, patch};
use crate::shell::{Place, is_among};
use crate::{files, limits};

#[derive(Clone, Debug)]
pub enum Target {
    /// Written in place, through symlinks. Never a folder's content.
    File(Place, Naming),
    /// A file, or a folder with everything in it, that is removed or put back.
    Tree(Place),
    /// A file, or those in a folder that have one of these extensions.
    Sources(Place, &'static str),
    /// A manifest or lock file in this folder or above it, where the project's root may be.
    Manifest(PathBuf, &'static str),
    /// The manifest of the workspace's package that has this name or folder.
    Member(String, &'static str),
    Copy {
        from: Place,
        to: Place,
        how: How,
    },
    /// The files that the patch in this file changes.
    Patch {
        file: Place,
        applied: patch::Applied,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum How {
    Copy,
    Move,
    Link,
}

impl Target {
    pub fn names(&self, path: &Path) -> Option<Naming> {
        let is_listed = |names| is_among(names, path.file_name().unwrap_or_default());
        let (named, naming) = match self {
            Target::File(place, naming) => (place.is(path), *naming),
            Target::Tree(place) => (place.covers(path), Naming::Replace),
            Target::Sources(place, extensions) => {
                let is_source = is_among(extensions, path.extension().unwrap_or_default());
                (
                    place.is(path) || is_source && place.covers(path),
                    Naming::Edit,
                )
            }
            Target::Manifest(folder, names) => (
                is_listed(names) && path.parent().is_some_and(|it| folder.starts_with(it)),
                Naming::Edit,
            ),
            Target::Member(member, names) => (
                is_listed(names) && is_manifest_of(member, path),
                Naming::Edit,
            ),
            Target::Copy { from, how, .. } => (
                *how == How::Move && from.covers(path) || self.source(path).is_some(),
                Naming::Replace,
            ),
            Target::Patch { .. } => return None,
        };
        named.then_some(naming)
    }

    /// For a path that it names.
    pub fn tool(&self, path: &Path) -> Tool {
        match self {
            Target::File(_, Naming::Edit) | Target::Patch { .. } => Tool::Editor,
            Target::File(_, Naming::Replace) | Target::Copy { .. } => Tool::Copier,
            Target::Tree(_) => Tool::Remover,
            Target::Sources(place, _) if place.is(path) && !place.is_glob() => Tool::Formatter,
            Target::Sources(..) => Tool::FolderFormatter,
            Target::Manifest(..) | Target::Member(..) => Tool::PackageManager,
        }
    }

    pub fn moved_from(&self, path: &Path) -> Option<PathBuf> {
        matches!(self, Target::Copy { how: How::Move, .. })
            .then(|| self.source(path))
            .flatten()
    }

    /// The file that `path` is a copy of.
    fn source(&self, path: &Path) -> Option<PathBuf> {
        let Target::Copy { from, to, how } = self else {
            return None;
        };
        let below = to.below_base(path).filter(|_| !to.is_glob())?;
        let inside = |folder: &Path| {
            folder
                .components()
                .chain(below.components())
                .collect::<PathBuf>()
        };
        if from.is_glob() {
            // Which folder a match of `*/a.txt` came from cannot be told any more.
            return Some(inside(from.base())).filter(|source| from.covers(source));
        }
        let name = from.base().file_name()?;
        if below.starts_with(name) {
            return Some(inside(from.base().parent()?));
        }
        let went_into_folder = to.base().join(name).symlink_metadata().is_ok();
        let source = inside(from.base());
        let fits = below.as_os_str().is_empty()
            || !went_into_folder
                && if *how == How::Move {
                    !from.base().exists()
                } else {
                    source.exists()
                };
        fits.then_some(source)
    }

    /// Whether it removes or puts back the whole of `folder`.
    pub fn is_all_of(&self, folder: &Path) -> bool {
        matches!(self, Target::Tree(it) if !it.is_glob() && it.covers(folder))
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let folders = match self {
            Target::File(place, _) if !place.is_glob() => [place.base().parent(), None],
            Target::File(it, _) | Target::Tree(it) | Target::Sources(it, _) => {
                [Some(it.base()), None]
            }
            Target::Copy { from, to, how } => {
                [Some(to.base()), (*how == How::Move).then_some(from.base())]
            }
            Target::Manifest(..) | Target::Member(..) | Target::Patch { .. } => [None, None],
        };
        folders.into_iter().flatten()
    }

    /// The same without symlinks, and with a patch file read.
    pub fn resolved(&self) -> Vec<Target> {
        match self {
            // `sed -i` replaces a symlink; `>` writes through it.
            Target::File(place, naming) => [false, true]
                .map(|follow| Target::File(place.resolved(follow), *naming))
                .into(),
            Target::Tree(place) => vec![Target::Tree(place.resolved(false))],
            Target::Sources(place, kinds) => vec![Target::Sources(place.resolved(true), kinds)],
            Target::Manifest(folder, names) => {
                vec![Target::Manifest(crate::path::follow(folder), names)]
            }
            Target::Member(..) => vec![self.clone()],
            Target::Copy { from, to, how } => {
                // A link to a folder that nothing went into is itself what was made.
                let went_in = |name| to.base().join(name).symlink_metadata().is_ok();
                let to = to.resolved(match to.base().is_dir() {
                    true => from.is_glob() || from.base().file_name().is_none_or(went_in),
                    false => *how == How::Copy,
                });
                vec![Target::Copy {
                    from: from.resolved(false),
                    to,
                    how: *how,
                }]
            }
            Target::Patch { file, applied } => applied
                .targets_of_file(file.base())
                .iter()
                .flat_map(Target::resolved)
                .collect(),
        }
    }
}

/// pnpm also takes a name without its scope.
fn is_manifest_of(member: &str, manifest: &Path) -> bool {
    let is_in_folder = || {
        manifest
            .parent()
            .is_some_and(|it| it.ends_with(member.trim_start_matches("./")))
    };
    let has_name = |text: Vec<u8>| {
        let mut lines = text
            .lines()
            .map(|line| line.trim_start_with(|c| " \t\"".contains(c)));
        let name = lines
            .find(|line| line.starts_with(b"name"))
            .unwrap_or_default();
        ["\"", "/"]
            .iter()
            .any(|start| name.contains_str(format!("{start}{member}\"")))
    };
    !member.is_empty()
        && (is_in_folder() || files::read(manifest, limits::NEEDS_FILE_BYTES).is_ok_and(has_name))
}
