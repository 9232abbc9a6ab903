//! The ignore rules. An edit's hook has to ask them, and cannot afford to open the repository for
//! the two settings that they need, so those are remembered for as long as no config file changes.

use std::env;
use std::hash::Hash;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix::config::Source;
use gix::glob::pattern::Case;
use gix::worktree::Stack;
use gix::worktree::stack::{State, state};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Checkout, Repo, stamp};
use crate::error::{Context, Result};
use crate::path::RepoPath;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IgnoreSettings {
    excludes_file: Option<BString>,
    ignore_case: bool,
    /// The config files that said so, or could have, and a hash of their stamps.
    sources: Vec<BString>,
    signature: u64,
}

fn bytes(path: PathBuf) -> BString {
    path.into_os_string().into_vec().into()
}

/// Of the files' stat data, and of the variables that choose or override config files.
fn signature(sources: &[BString]) -> u64 {
    let mut hash = Xxh3Default::new();
    for name in [
        "HOME",
        "XDG_CONFIG_HOME",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
        "GIT_CONFIG_COUNT",
        "GIT_CONFIG_PARAMETERS",
    ] {
        env::var_os(name).hash(&mut hash);
    }
    for source in sources {
        let found = source.to_path_lossy().metadata();
        found.as_ref().map(stamp).ok().hash(&mut hash);
    }
    hash.digest()
}

impl IgnoreSettings {
    pub fn of(repo: &Repo) -> Result<Self> {
        let checkout = repo.checkout();
        let mut variable = |name: &str| env::var_os(name);
        let usual = [Source::Git, Source::User, Source::System]
            .into_iter()
            .filter_map(|source| source.storage_location(&mut variable));
        let mut sources: Vec<BString> = usual.map(|path| bytes(path.to_path_buf())).collect();
        let config = repo.gix().config_snapshot();
        sources.extend(
            config
                .plumbing()
                .sections()
                .filter_map(|section| section.meta().path.clone())
                .map(bytes),
        );
        sources.push(bytes(checkout.common_dir.join("config")));
        // An `includeIf` may depend on the branch.
        sources.push(bytes(checkout.git_dir.join("HEAD")));
        sources.sort();
        sources.dedup();
        let excludes_file = repo
            .path_setting("core.excludesFile")?
            .or_else(|| gix::path::env::xdg_config("ignore", &mut variable));
        Ok(Self {
            excludes_file: excludes_file.map(|path| bytes(checkout.root.join(path))),
            ignore_case: repo.flag("core.ignoreCase").unwrap_or(false),
            signature: signature(&sources),
            sources,
        })
    }

    pub fn is_current(&self) -> bool {
        signature(&self.sources) == self.signature
    }

    pub fn rules(&self, checkout: &Checkout) -> Result<Stack> {
        let (mut buffer, syntax) = (Vec::new(), gix::ignore::search::Ignore::default());
        let excludes_file = self
            .excludes_file
            .as_ref()
            .map(|path| Path::new(std::ffi::OsStr::from_bytes(path)).to_owned());
        let general = gix::ignore::Search::from_git_dir(
            &checkout.common_dir,
            excludes_file,
            &mut buffer,
            syntax,
        );
        let source = state::ignore::Source::WorktreeThenIdMappingIfNotSkipped;
        let rules = state::Ignore::new(
            Default::default(),
            general.context("cannot read git's ignore rules")?,
            None,
            source,
            syntax,
        );
        let case = case(self.ignore_case);
        Ok(Stack::new(
            &checkout.root,
            State::IgnoreStack(rules),
            case,
            buffer,
            Vec::new(),
        ))
    }
}

pub(super) fn case(ignore_case: bool) -> Case {
    if ignore_case {
        Case::Fold
    } else {
        Case::Sensitive
    }
}

/// Whether the rules cover `path` or a folder above it. Being tracked is not considered.
///
/// Rules are read once a folder, so paths in sorted order are cheapest.
pub fn covers(rules: &mut Stack, path: &RepoPath, is_dir: bool) -> Result<bool> {
    use gix::index::entry::Mode;
    let found = rules.at_entry(
        path.as_bytes(),
        Some(if is_dir { Mode::DIR } else { Mode::FILE }),
        &gix::objs::find::Never,
    );
    Ok(found
        .with_context(|| format!("cannot read the ignore rules for {path}"))?
        .is_excluded())
}

/// If the file at this absolute path holds rules: the folder that they are for.
pub fn ruled_folder(file: &Path) -> Option<&Path> {
    let mut names = [".gitignore", ".git/info/exclude"]
        .into_iter()
        .map(Path::new);
    let name = names.find(|name| file.ends_with(name))?;
    file.ancestors().nth(name.iter().count())
}
