//! Opens a repository so that gix sees the configuration that git would, and refuses what git would.

use std::env;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, process::Command};

use bstr::{BString, ByteSlice};

use super::Checkout;
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::text;

/// Extensions that change nothing about how onetree reads or writes, or that it handles.
const KNOWN_EXTENSIONS: [&str; 8] = [
    "noop",
    "noop-v1",
    "objectformat",
    "partialclone",
    "preciousobjects",
    "refstorage",
    "relativeworktrees",
    "worktreeconfig",
];

pub(super) fn open(checkout: &Checkout) -> Result<gix::Repository> {
    // This is the one public way to have GIT_INDEX_FILE and GIT_WORK_TREE ignored.
    let mut options = gix::open::Options::default()
        .clone_without_trust()
        .bail_if_untrusted(true)
        .cli_overrides(inherited_settings()?);
    if let Some(path) = system_config() {
        options = options.system_config_path(path);
    }
    let mut repo = options.open(checkout.root.join(".git")).map_err(|cause| {
        let root = checkout.root.as_os_str().as_bytes();
        let untrusted = cause.is_permission_denied();
        let error = Error::new(format!(
            "cannot open the repository at {}: {}",
            text::plain(root),
            Error::from(cause)
        ));
        if untrusted {
            let root = text::shell_word(root);
            error.hint(format!(
                "if you trust it: git config --global --add safe.directory {root}"
            ))
        } else {
            error.hint("`git status` may say more")
        }
    })?;
    super::includes::settle(&mut repo, checkout)?;
    Ok(repo)
}

/// Whether the repository has an extension that only git knows. Fails if git does not either.
pub(super) fn has_unknown_extension(repo: &gix::Repository, checkout: &Checkout) -> Result<bool> {
    let config = repo.config_snapshot();
    if config.integer("core.repositoryFormatVersion").unwrap_or(0) == 0 {
        return Ok(false);
    }
    let sections = config.plumbing().sections_by_name("extensions");
    let unknown = (sections.into_iter().flatten())
        .filter(|section| section.meta().source == gix::config::Source::Local)
        .flat_map(|section| Vec::from_iter(section.value_names()))
        .find(|name| !KNOWN_EXTENSIONS.contains(&name.to_ascii_lowercase().as_str()));
    let Some(name) = unknown else {
        return Ok(false);
    };
    super::output(
        super::command(checkout).args(["rev-parse", "--git-dir"]),
        &[],
    )
    .with_context(|| format!("this repository needs the git extension {name}"))?;
    Ok(true)
}

/// The settings of an enclosing `git -c`, as when onetree runs from an alias or a hook.
fn inherited_settings() -> Result<Vec<BString>> {
    let Some(quoted) = env::var_os("GIT_CONFIG_PARAMETERS") else {
        return Ok(Vec::new());
    };
    let words = shlex::bytes::split(quoted.as_bytes());
    let words = words.ok_or_else(|| Error::new("GIT_CONFIG_PARAMETERS is not quoted properly"))?;
    Ok(words
        .into_iter()
        .map(|mut word| {
            // `'key'=` is how git passes a key with no value, which means true.
            let bare = [b"'", &word[..word.len().saturating_sub(1)], b"'= "].concat();
            if [quoted.as_bytes(), b" "].concat().contains_str(bare) {
                word.extend(b"true");
            }
            word.into()
        })
        .collect())
}

/// The system configuration of a git that was built for another prefix, such as Homebrew's.
///
/// Only git knows it. The answer is kept as a symlink in the user's cache, named after the program.
fn system_config() -> Option<PathBuf> {
    if ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"]
        .iter()
        .any(|name| env::var_os(name).is_some())
    {
        return None;
    }
    let git = crate::path::programs("git").next()?;
    if git == Path::new("/usr/bin/git") || git == Path::new("/bin/git") {
        return None;
    }
    let metadata = git.metadata().ok()?;
    let folder = directories::BaseDirs::new()?.cache_dir().join("onetree");
    let answer = folder.join(format!(
        "gitconfig-{:x}-{:x}",
        metadata.ino(),
        metadata.ctime()
    ));
    if let Ok(path) = fs::read_link(&answer) {
        return Some(path);
    }
    // git before 2.42 does not know the variable.
    let asked = super::output(Command::new(git).args(["var", "GIT_CONFIG_SYSTEM"]), &[]);
    let path = asked.unwrap_or_else(|_| b"/etc/gitconfig".to_vec());
    let path = PathBuf::from(OsString::from_vec(path.trim_end().to_vec()));
    // Without the cache the question is only asked again.
    fs::create_dir_all(folder)
        .and_then(|()| symlink(&path, answer))
        .or_log();
    Some(path)
}
