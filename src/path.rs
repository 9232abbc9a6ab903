//! Paths. A [`RepoPath`] is bytes, as git has them, and can never lead out of its checkout. The free
//! functions are for any path.

use std::borrow::Borrow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::{env, fmt};

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Deserializer, Serialize};

use crate::text;

/// Relative to the root, with `/` between names. The empty path is the root itself.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RepoPath(BString);

impl RepoPath {
    /// `None` for a path that is absolute, not in normal form, or inside `.git`.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        let bytes = bytes.into();
        let good = |name: &[u8]| {
            !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git")
        };
        let valid =
            bytes.is_empty() || (!bytes.contains(&0) && bytes.split(|&it| it == b'/').all(good));
        valid.then(|| Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_bstr(&self) -> &BStr {
        self.0.as_ref()
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn file_name(&self) -> &[u8] {
        last_name(&self.0)
    }

    /// Whether `other` is this path or lies below it.
    pub fn covers(&self, other: &Self) -> bool {
        below(&self.0, &other.0).is_some()
    }

    /// The way to this path from `folder`, with `..` where it takes that.
    pub fn seen_from(&self, folder: &Self) -> BString {
        let (mut down, mut up) = (self.names().peekable(), folder.names().peekable());
        while down.peek().is_some() && down.peek() == up.peek() {
            down.next();
            up.next();
        }
        let way = bstr::join("/", up.map(|_| BStr::new("..")).chain(down));
        if way.is_empty() {
            ".".into()
        } else {
            way.into()
        }
    }

    /// The path as one operand of a command that is typed in `folder`.
    pub fn operand(&self, folder: &Self) -> String {
        let mut way = self.seen_from(folder);
        if way.starts_with(b"-") || way.starts_with(b":") {
            way.splice(..0, *b"./");
        }
        text::shell_word(way)
    }

    /// The path `below` this one, if that is a valid one.
    pub fn join(&self, below: impl AsRef<[u8]>) -> Option<Self> {
        Self::new(bstr::join("/", self.names().chain([BStr::new(&below)])))
    }

    pub fn names(&self) -> impl Iterator<Item = &BStr> {
        self.0
            .split(|&it| it == b'/')
            .filter(|name| !name.is_empty())
            .map(BStr::new)
    }
}

impl<'de> Deserialize<'de> for RepoPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(BString::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("not a path inside a checkout"))
    }
}

impl Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Safe to print.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::plain(&self.0))
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An absolute path with the symlinks among its folders resolved. It need not exist, and its last
/// name is not followed, since git tracks a symlink as itself.
pub fn resolve(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => follow(folder).join(name),
        _ => follow(path),
    }
}

/// Like [`resolve`], but through a last symlink too: the file that writing to `path` changes.
pub fn follow(path: &Path) -> PathBuf {
    follow_within(path, 40)
}

fn follow_within(path: &Path, links_left: u8) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let Some(folder) = path.parent() else {
        return path.to_owned();
    };
    let mut real = follow_within(folder, links_left);
    match (path.components().next_back(), path.read_link()) {
        (_, Ok(target)) if links_left > 0 => {
            return follow_within(&real.join(target), links_left - 1);
        }
        (Some(Component::ParentDir), _) => drop(real.pop()),
        (Some(Component::Normal(name)), _) => real.push(name),
        _ => {}
    }
    real
}

/// Whether one of the folders between `root` and `below` is a symlink.
pub fn is_behind_symlink(root: &Path, below: &Path) -> bool {
    let mut folders = below.ancestors().skip(1);
    folders.any(|folder| !folder.as_os_str().is_empty() && root.join(folder).is_symlink())
}

/// The files called `name` in the folders of `PATH`, in order.
pub fn programs(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths));
    let files = folders.into_iter().map(move |folder| folder.join(name));
    files.filter(|file| file.is_file())
}

/// Takes out `.` and `..` without looking at the disk.
pub fn tidy(path: &Path) -> PathBuf {
    OsString::from_vec(join(b"", path.as_os_str().as_bytes())).into()
}

/// `path` as seen from `folder`, without `.`, doubled slashes or any `..` that can be worked out.
pub fn join(folder: &[u8], path: &[u8]) -> Vec<u8> {
    let folder = if path.starts_with(b"/") { b"/" } else { folder };
    let mut joined = Vec::with_capacity(folder.len() + 1 + path.len());
    joined.extend_from_slice(folder);
    for name in path.split(|byte| *byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if !matches!(last_name(&joined), b"" | b"..") => {
                joined.truncate(parent(&joined).map_or(0, <[u8]>::len));
            }
            b".." if joined == b"/" => {}
            _ => {
                if joined.last().is_some_and(|byte| *byte != b'/') {
                    joined.push(b'/');
                }
                joined.extend_from_slice(name);
            }
        }
    }
    joined
}

pub fn last_name(path: &[u8]) -> &[u8] {
    path.rfind_byte(b'/')
        .map_or(path, |slash| &path[slash + 1..])
}

pub fn parent(path: &[u8]) -> Option<&[u8]> {
    path.rfind_byte(b'/')
        .filter(|_| path != b"/")
        .map(|slash| &path[..slash.max(1)])
}

/// The rest of `path` if it is `folder` or lies below it.
pub fn below<'a>(folder: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    match path.strip_prefix(folder)? {
        [b'/', rest @ ..] => Some(rest),
        rest => (rest.is_empty() || folder.is_empty() || folder == b"/").then_some(rest),
    }
}

/// The folder from which `tail` leads to `path`, if `tail` is whole names at its end.
pub fn above<'a>(path: &'a [u8], tail: &[u8]) -> Option<&'a [u8]> {
    match path.strip_suffix(tail)? {
        [] => Some(&[]),
        [folder @ .., b'/'] => Some(folder),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RepoPath {
        RepoPath::new(text).unwrap()
    }

    #[test]
    fn no_path_leads_out_of_the_checkout() {
        for bad in [
            "/a",
            "a/../b",
            "..",
            "a//b",
            "a/",
            ".git/config",
            "a/.GIT/x",
            "a\0",
        ] {
            assert_eq!(RepoPath::new(bad), None, "{bad}");
        }
    }

    #[test]
    fn joining_gives_the_normal_form() {
        for (folder, path, joined) in [
            ("", "./a//b/../c", "a/c"),
            ("", "a/../../../b", "../../b"),
            ("/r/a", "../../../b", "/b"),
            ("/r", "///x/./y/", "/x/y"),
        ] {
            assert_eq!(join(folder.as_bytes(), path.as_bytes()).as_bstr(), joined);
        }
    }

    #[test]
    fn a_folder_covers_whole_names_only() {
        assert!(path("src").covers(&path("src/a")) && path("").covers(&path("a")));
        assert!(!path("src").covers(&path("src2/a")));
    }

    #[test]
    fn operands_are_relative_and_never_options() {
        assert_eq!(path("a/b/c").operand(&path("a/d")), "../b/c");
        assert_eq!(path("a/-x y").operand(&path("a")), "'./-x y'");
        assert_eq!(path("a").operand(&path("a")), ".");
    }
}
