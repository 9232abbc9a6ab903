//! Finds what to mirror: the checkout's ignored dependencies and local settings.
//!
//! Only folders that the view has are searched, so never another's new package nor build output,
//! and a folder is read again only when its times have changed.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use gix::glob::wildmatch::Mode;
use gix::worktree::Stack;
use serde::{Deserialize, Serialize};

use super::disk;
use super::tracked::Tracked;
use crate::cache;
use crate::error::Result;
use crate::git::Repo;
use crate::git::ignore::{self, IgnoreSettings};
use crate::ledger::Stamp;
use crate::path::{RepoPath, join};

/// Besides every Python virtual environment, whatever its name.
const USUAL: [&str; 22] = [
    "node_modules",
    "vendor",
    ".bundle",
    ".pnp.*",
    ".yarn/cache",
    ".yarn/unplugged",
    ".yarn/install-state.gz",
    "*.egg-info",
    ".husky/_",
    ".env",
    ".env.*",
    ".envrc",
    ".npmrc",
    ".python-version",
    ".tool-versions",
    ".cargo/config.toml",
    ".pre-commit-config.yaml",
    "lefthook-local.yml",
    "Cargo.lock",
    "package-lock.json",
    "uv.lock",
    "mise.local.toml",
];

/// For each folder, the names in it that may lead to a mirror: matches, and all subfolders.
#[derive(Default, Serialize, Deserialize)]
struct Listings {
    patterns: Vec<String>,
    folders: Vec<(BString, Stamp, Vec<BString>)>,
}

/// The paths to mirror, sorted, none inside another. `patterns` add to the usual ones, or take
/// from them after a `!`.
pub fn find(
    source: &Repo,
    tracked: &Tracked,
    patterns: &[String],
    cache_file: &Path,
) -> Result<Vec<RepoPath>> {
    let root = &source.checkout().root;
    let hooks = source.path_setting("core.hooksPath")?;
    let hooks = hooks.and_then(|hooks| {
        source
            .checkout()
            .locate(&crate::path::resolve(&root.join(hooks)))
    });
    let usual = USUAL.iter().map(|pattern| (*pattern).to_owned());
    let patterns: Vec<_> = usual.chain(patterns.iter().cloned()).collect();
    let rules: Vec<_> = patterns.iter().map(|pattern| Rule::new(pattern)).collect();
    let cached = cache::load::<Listings>(cache_file).filter(|cached| cached.patterns == patterns);
    let cached = cached.unwrap_or_default().folders.into_iter();
    let mut cached: HashMap<_, _> = cached
        .map(|(folder, stamp, names)| (folder, (stamp, names)))
        .collect();

    let (mut listings, mut candidates) = (Vec::new(), BTreeSet::from_iter(hooks));
    for folder in &tracked.folders {
        let real = root.join(folder.to_path()?);
        let Some(found) = real.symlink_metadata().ok().filter(fs::Metadata::is_dir) else {
            continue;
        };
        let stamp = disk::lasting_stamp(&found);
        let names = match cached.remove(folder.as_bstr()) {
            Some((stamp, names)) if stamp == Stamp::from(&found) => names,
            _ => list(&real, &rules)?,
        };
        for name in &names {
            let path = join(folder, name);
            let is_venv = || {
                !tracked.has_folder(path.as_slice())
                    && real.join(name.to_path_lossy()).join("pyvenv.cfg").exists()
            };
            let matching = || rules.iter().filter(|rule| rule.matches(name));
            for rest in matching()
                .map(|rule| rule.rest)
                .chain(is_venv().then_some(""))
            {
                let last = matching().rfind(|rule| rule.rest == rest);
                if last.is_none_or(|rule| rule.wanted) {
                    candidates.extend(RepoPath::new(join(&path, rest.as_bytes())));
                }
            }
        }
        listings.push((BString::from(*folder), stamp, names));
    }
    cache::store(
        cache_file,
        &Listings {
            patterns: patterns.clone(),
            folders: listings,
        },
    )?;

    let mut mirrors: Vec<RepoPath> = Vec::new();
    let ignores = &mut IgnoreSettings::of(source)?.rules(source.checkout())?;
    while let Some(path) = candidates.pop_first() {
        let real = source.checkout().absolute(&path);
        if tracked.has_file(&path)
            || mirrors.iter().any(|outer| outer.covers(&path))
            || crate::path::is_behind_symlink(root, path.as_path())
        {
            continue;
        }
        if !tracked.has_folder(path.as_bytes()) {
            mirrors.extend(is_ignored(ignores, &path, &real)?.then_some(path));
        } else if ignore::covers(ignores, &path, true)? {
            // Some of it is tracked all the same, so the rest is taken piece by piece.
            let inside = disk::list(&real)?.into_iter();
            candidates.extend(inside.filter_map(|entry| path.join(entry.file_name().as_bytes())));
        }
    }
    Ok(mirrors)
}

/// Also a folder that ignores all of itself from within, as those of uv and husky do.
fn is_ignored(rules: &mut Stack, path: &RepoPath, real: &Path) -> Result<bool> {
    let Some(found) = disk::stat(real)? else {
        return Ok(false);
    };
    let inner = path.join("anything").filter(|_| found.is_dir());
    Ok(ignore::covers(rules, path, found.is_dir())?
        || inner.map_or(Ok(false), |inner| ignore::covers(rules, &inner, false))?)
}

fn list(folder: &Path, rules: &[Rule]) -> io::Result<Vec<BString>> {
    let mut names = Vec::new();
    for entry in disk::list(folder)? {
        let name = BString::from(entry.file_name().as_bytes());
        if !entry.file_type().is_ok_and(|kind| kind.is_file())
            || rules.iter().any(|rule| rule.matches(&name))
        {
            names.push(name);
        }
    }
    Ok(names)
}

/// A glob for a name in any folder, then perhaps a plain path below that name.
struct Rule<'a> {
    glob: &'a str,
    rest: &'a str,
    wanted: bool,
}

impl<'a> Rule<'a> {
    fn new(pattern: &'a str) -> Self {
        let (path, wanted) = pattern
            .strip_prefix('!')
            .map_or((pattern, true), |path| (path, false));
        let (glob, rest) = path.split_once('/').unwrap_or((path, ""));
        Self { glob, rest, wanted }
    }

    fn matches(&self, name: &[u8]) -> bool {
        // Most names fail on their last letter, which is much the cheaper test.
        let last = self
            .glob
            .bytes()
            .last()
            .filter(|last| !b"*?]".contains(last));
        last.is_none_or(|last| name.ends_with(&[last]))
            && gix::glob::wildmatch(self.glob.into(), name.into(), Mode::empty())
    }
}
