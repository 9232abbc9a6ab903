//! One open folder of the work tree, with the ignore rules that hold in it.
//!
//! Rule files are read on every scan, because their digest decides whether a cached listing still
//! stands. They are parsed only when some listing does not.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use gix::glob::pattern::Case;
use rustix::fs::{FileType, Mode, OFlags};

use super::memo::{Key, key};
use crate::debug::OrLog;
use crate::git::Repo;

pub const IGNORE_FILE: &[u8] = b".gitignore";
pub const ATTRIBUTES_FILE: &[u8] = b".gitattributes";

pub struct Folder {
    pub handle: OwnedFd,
    /// Empty for the root; otherwise it ends in a slash.
    pub path: Vec<u8>,
    pub rules: Arc<Rules>,
    /// A digest of all that decides how git converts the files in here.
    pub attributes: Key,
}

impl Folder {
    pub fn path_of(&self, name: &[u8]) -> Vec<u8> {
        [&self.path, name].concat()
    }
}

/// The ignore rules of one folder, or of the whole repository, chained to those above.
pub struct Rules {
    parent: Option<Arc<Rules>>,
    folder: Vec<u8>,
    text: Vec<u8>,
    case: Case,
    pub digest: Key,
    parsed: OnceLock<gix::ignore::Search>,
    folder_is_ignored: OnceLock<bool>,
}

impl Rules {
    /// The user's and the repository's own excludes.
    pub fn global(repo: &Repo, ignore_case: bool) -> Arc<Rules> {
        let case = if ignore_case {
            Case::Fold
        } else {
            Case::Sensitive
        };
        let [user, local] = global_files(repo, "core.excludesFile", "ignore", "info/exclude");
        let user = Rules::new(None, b"", user, case);
        user.below(b"", local)
    }

    /// These rules, and then `text` for what is in `folder`.
    pub fn below(self: &Arc<Rules>, folder: &[u8], text: Vec<u8>) -> Arc<Rules> {
        Rules::new(Some(self.clone()), folder, text, self.case)
    }

    fn new(parent: Option<Arc<Rules>>, folder: &[u8], text: Vec<u8>, case: Case) -> Arc<Rules> {
        Arc::new(Rules {
            digest: key((parent.as_ref().map(|parent| parent.digest), &text, case)),
            parent,
            folder: folder.to_vec(),
            text,
            case,
            parsed: OnceLock::new(),
            folder_is_ignored: OnceLock::new(),
        })
    }

    /// Whether git ignores `path`, which lies directly in this folder.
    pub fn ignore(&self, path: &[u8], is_folder: bool) -> bool {
        self.folder_is_ignored()
            || std::iter::successors(Some(self), |rules| rules.parent.as_deref())
                .filter(|rules| !rules.text.is_empty())
                .find_map(|rules| rules.verdict(path, is_folder))
                .unwrap_or(false)
    }

    /// The walk enters an ignored folder when it holds tracked files.
    fn folder_is_ignored(&self) -> bool {
        *self.folder_is_ignored.get_or_init(|| {
            match (&self.parent, self.folder.strip_suffix(b"/")) {
                (Some(parent), Some(path)) => parent.ignore(path, true),
                _ => false,
            }
        })
    }

    fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let parsed = self.parsed.get_or_init(|| {
            let mut search = gix::ignore::Search::default();
            // It fails only on a base folder, and none is given.
            search
                .add_patterns_buffer(&self.text, "", None, Default::default())
                .or_log();
            search
        });
        let relative = path.get(self.folder.len()..)?.as_bstr();
        let found = parsed.pattern_matching_relative_path(relative, Some(is_folder), self.case)?;
        Some(!found.pattern.is_negative())
    }
}

/// A digest of what decides conversion outside the work tree: attribute files and settings.
pub fn global_attributes(repo: &Repo) -> Key {
    let config = repo.gix().config_snapshot();
    let settings = ["core.autocrlf", "core.eol"].map(|name| config.string(name));
    let filters: Vec<_> = (config
        .plumbing()
        .sections_by_name("filter")
        .into_iter()
        .flatten())
    .map(|section| section.to_bstring())
    .collect();
    let files = global_files(repo, "core.attributesFile", "attributes", "info/attributes");
    key((settings, filters, files))
}

/// The text of the user's file, which `setting` can move, and of the repository's.
fn global_files(repo: &Repo, setting: &str, user: &str, local: &str) -> [Vec<u8>; 2] {
    let user = match repo.path_setting(setting) {
        Ok(Some(path)) => Some(repo.checkout().root.join(path)),
        _ => gix::path::env::xdg_config(user, &mut |name| {
            std::env::var_os(name).filter(|value| !value.is_empty())
        }),
    };
    let read = |path: PathBuf| read_regular(rustix::fs::CWD, path, OFlags::empty());
    [user, Some(repo.checkout().common_dir.join(local))]
        .map(|path| path.and_then(read).unwrap_or_default())
}

/// A rule file inside the work tree. As in git, a symlink is not followed.
pub fn rule_file(folder: &OwnedFd, name: &[u8]) -> Vec<u8> {
    read_regular(folder, name, OFlags::NOFOLLOW).unwrap_or_default()
}

fn read_regular(
    folder: impl std::os::fd::AsFd,
    name: impl rustix::path::Arg,
    flags: OFlags,
) -> Option<Vec<u8>> {
    let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::openat(folder, name, flags, Mode::empty()).ok()?;
    let stat = rustix::fs::fstat(&file).ok()?;
    let size = u64::try_from(stat.st_size).ok()?;
    if !FileType::from_raw_mode(stat.st_mode).is_file() || size > crate::limits::RULE_FILE_BYTES {
        return None;
    }
    let mut text = Vec::with_capacity(size as usize);
    std::fs::File::from(file)
        .take(size)
        .read_to_end(&mut text)
        .or_log()?;
    Some(text)
}
