//! What a script may do to files: the evidence that a scan lacks.
//!
//! Both answers err on one side. A script only reads if all of it is known to, because nothing is
//! saved before such a script. A file is a target only if the text says that it is written.

mod inline;
mod patch;
mod readers;
mod replaced;
mod target;
mod tools;
mod writers;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;

use super::{Git, Script};
use crate::limits;
pub(super) use inline::strings;
pub(super) use readers::{GIT_VERBS, always_reads, only_reads};
pub use replaced::Filling;
pub(super) use replaced::{places, replacements};
use target::{How, Target};

/// How a script writes a file that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// A targeted edit: `sed -i`, `>>`, a patch, a formatter, an inline script.
    Edit,
    /// Whatever was there goes: `>`, `cp`, `mv`, `rm`, `git checkout`.
    Replace,
}

/// What kind of program writes a file that a script names. Of several, the last counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// An in-place editor keeps another file's old content in it, with everybody's lines.
    Backup,
    /// A formatter or a linter that is given a folder or a glob, and so may leave the file alone.
    FolderFormatter,
    Formatter,
    PackageManager,
    /// It removes the file, or puts back what git has.
    Remover,
    /// Its output, or a copy, takes the file's place.
    Copier,
    /// The script's own text says what changes.
    Editor,
}

#[derive(Debug, Default)]
pub struct Effects {
    /// Known to change no file, no index and no branch.
    pub reads_only: bool,
    /// It starts a program that may write files which the text does not name.
    pub runs_others: bool,
    targets: Vec<Target>,
    /// How many of the first targets are redirections.
    redirections: usize,
    /// The files whose new content the script spells out.
    overwritten: Vec<PathBuf>,
    /// Each text that it spells out and appends, with its file.
    appended: Vec<(PathBuf, BString)>,
    /// What its in-place editors add to a file's name for a backup.
    backup_suffixes: Vec<BString>,
    /// As in `sed … f > t && mv t f`, where what is copied is an edit.
    runs_stream_editor: bool,
    folders: Vec<PathBuf>,
    /// The targets as they are on disk once the script has run.
    resolved: OnceCell<Vec<Target>>,
}

impl Effects {
    pub(super) fn of(script: &Script) -> Effects {
        let redirections = script.redirections.iter();
        let mut targets: Vec<Target> = redirections
            .map(|(place, naming)| Target::File(place.clone(), *naming))
            .collect();
        let mut folders = Vec::new();
        let mut reads_only = !script.opaque && targets.is_empty();
        let mut runs_others = script.opaque;
        for invocation in &script.invocations {
            let git = Git::of(invocation);
            let command = git.as_ref().map_or(invocation, |git| &git.command);
            folders.extend(command.folder().map(Path::to_owned));
            if only_reads(invocation, git.as_ref()) {
                continue;
            }
            reads_only = false;
            if targets.len() > limits::COMMAND_TARGETS {
                runs_others = true;
                continue;
            }
            let named = writers::targets(invocation, git.as_ref());
            runs_others |= named.is_empty();
            targets.extend(named);
        }
        if runs_others {
            // In `git restore . && npm test`, `.` must not claim what the user saves meanwhile.
            targets.retain(|target| !folders.iter().any(|folder| target.is_all_of(folder)));
        }
        folders.extend(targets.iter().flat_map(Target::folders).map(Path::to_owned));
        folders.sort_unstable();
        folders.dedup();
        Effects {
            reads_only,
            runs_others,
            targets,
            redirections: script.redirections.len(),
            overwritten: script.overwrites().map(|(file, _)| file).collect(),
            appended: (script.invocations.iter())
                .filter_map(|it| it.append())
                .collect(),
            backup_suffixes: (script.invocations.iter())
                .filter_map(writers::backup_suffix)
                .collect(),
            runs_stream_editor: (script.invocations.iter())
                .any(|it| matches!(it.program(), "sed" | "awk" | "perl" | "tr")),
            folders,
            resolved: OnceCell::new(),
        }
    }

    /// How the script writes `path`, if it names it. Ask once it has run, with a real path.
    pub fn names(&self, path: &Path) -> Option<Naming> {
        self.resolved()
            .iter()
            .filter_map(|target| target.names(path))
            .max()
    }

    /// What writes `path`, if the script names it. Ask as for [`Self::names`].
    pub fn tool(&self, path: &Path) -> Option<Tool> {
        if self.leaves_backup(path) {
            return Some(Tool::Backup);
        }
        let naming = self
            .resolved()
            .iter()
            .filter(|target| target.names(path).is_some());
        let tool = naming.map(|target| target.tool(path)).max()?;
        let is_spelled_out = || {
            self.overwritten
                .iter()
                .any(|file| crate::path::follow(file) == path)
        };
        Some(
            if tool == Tool::Copier && (self.runs_stream_editor || is_spelled_out()) {
                Tool::Editor
            } else {
                tool
            },
        )
    }

    /// Goes by the suffix, since the edited files may come from `find` or a variable. One that the
    /// script goes on to move or remove is not left.
    fn leaves_backup(&self, path: &Path) -> bool {
        let is_beside_original = |suffix: &BString| {
            let original = path.as_os_str().as_bytes().strip_suffix(&suffix[..]);
            original.is_some_and(|it| Path::new(OsStr::from_bytes(it)).is_file())
        };
        self.backup_suffixes.iter().any(is_beside_original)
            && self.names(path) != Some(Naming::Replace)
    }

    /// Whether nothing but `>>` writes `path`. Ask as for [`Self::names`].
    pub fn only_appends(&self, path: &Path) -> bool {
        let others = &self.targets[self.redirections..];
        self.names(path) == Some(Naming::Edit) && count_naming(others, path) == 0
    }

    /// Whether it spells out all that it appends to `path`, and writes that in no other way.
    pub fn spells_out_appends(&self, path: &Path) -> bool {
        self.only_appends(path)
            && count_naming(&self.targets, path) == self.appended_to(path).count()
    }

    /// The texts that it spells out and appends to `path`.
    pub fn appended_to(&self, path: &Path) -> impl Iterator<Item = &BString> {
        let all = self.appended.iter();
        (all.filter(move |it| crate::path::follow(&it.0) == path)).map(|it| &it.1)
    }

    /// Whether the script writes or removes this very path, and not only a folder above it.
    pub fn writes_by_name(&self, path: &Path) -> bool {
        self.names(path).is_some()
            && path
                .parent()
                .is_none_or(|folder| self.names(folder).is_none())
    }

    /// The patch files that it applies.
    pub fn patches(&self) -> impl Iterator<Item = &Path> {
        self.targets.iter().filter_map(|target| match target {
            Target::Patch { file, .. } => Some(file.base()),
            _ => None,
        })
    }

    /// Where the script moved `path` from. Ask once it has run, with a real path.
    pub fn renamed_from(&self, path: &Path) -> Option<PathBuf> {
        let earlier = |path: PathBuf, target: &Target| target.moved_from(&path).unwrap_or(path);
        Some(self.resolved().iter().rev().fold(path.to_owned(), earlier)).filter(|it| it != path)
    }

    /// Every folder that the script stands or writes in. They may not exist, or be symlinks.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    fn resolved(&self) -> &[Target] {
        self.resolved
            .get_or_init(|| self.targets.iter().flat_map(Target::resolved).collect())
    }
}

fn count_naming(targets: &[Target], path: &Path) -> usize {
    let names = |it: &&Target| it.resolved().iter().any(|it| it.names(path).is_some());
    targets.iter().filter(names).count()
}
