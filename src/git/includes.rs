//! Leaves `includeIf` to git. gix knows the usual conditions, but not all of them in every repository.
//!
//! Where the two agree, a fingerprint of the circumstances is kept, and git is not asked again until
//! they change. Settings may hold secrets, so git's answer itself is never stored.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use gix::config::file::Metadata;
use gix::config::{File, KeyRef, Source};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Checkout, stamp};
use crate::cache;
use crate::debug::{OrLog, debug};
use crate::error::{Context, Result};

/// Gives `repo` the settings that git reads, if conditional includes make those differ.
pub(super) fn settle(repo: &mut gix::Repository, checkout: &Checkout) -> Result<()> {
    let snapshot = repo.config_snapshot();
    let ours = snapshot.plumbing();
    if !has_conditions(ours) {
        return Ok(());
    }
    let (agreed, now) = (
        checkout.git_dir.join("onetree-includes"),
        fingerprint(ours, checkout),
    );
    if cache::load(&agreed) == Some(now) {
        return Ok(());
    }
    let mut gits = ask_git(checkout)?;
    if last_values(&gits) == last_values(ours) {
        cache::store(&agreed, &now).or_log();
        return Ok(());
    }
    debug!("git includes other settings than gix does");
    for section in ours.sections().filter(|it| is_gixs_own(it.meta())) {
        gits.push_section(section.to_owned())?;
    }
    let mut settings = repo.config_snapshot_mut();
    *settings = gits;
    settings.commit().context("cannot use git's settings")?;
    Ok(())
}

fn has_conditions(config: &File) -> bool {
    let sections = config.sections_by_name("includeIf");
    sections.is_some_and(|mut sections| sections.next().is_some())
}

/// What gix makes of environment variables and of its options.
fn is_gixs_own(metadata: &Metadata) -> bool {
    matches!(metadata.source, Source::Api | Source::EnvOverride)
}

/// Of all that a condition can depend on, and of the files that one could bring in.
fn fingerprint(config: &File, checkout: &Checkout) -> u64 {
    let mut hash = Xxh3Default::new();
    let mut add = |bytes: &[u8]| [bytes, b"\0"].map(|bytes| hash.update(bytes));
    add(&config.to_bstring());
    add(&checkout
        .head()
        .unwrap_or_default()
        .branch
        .unwrap_or_default());
    // Standing at the root, git also matches the way by which the shell got there.
    let way = env::var_os("PWD").map(PathBuf::from);
    let way = way.filter(|way| *way != checkout.root && crate::path::follow(way) == checkout.root);
    for path in [&checkout.root, &checkout.git_dir].into_iter().chain(&way) {
        add(path.as_os_str().as_bytes());
    }
    let sections = config.sections_by_name("includeIf").into_iter().flatten();
    let included = sections.flat_map(|section| {
        let folder = section.meta().path.as_deref().and_then(Path::parent);
        let named = section.values("path").into_iter();
        named.map(move |path| match path.strip_prefix(b"~/") {
            Some(rest) => env::home_dir()
                .unwrap_or_default()
                .join(rest.to_path_lossy()),
            None => folder.unwrap_or(Path::new("")).join(path.to_path_lossy()),
        })
    });
    for file in included.chain(crate::path::programs("git").next()) {
        let stamp = file.metadata().ok().as_ref().map(stamp);
        add(format!("{stamp:?}").as_bytes());
    }
    hash.digest()
}

/// Every setting in git's order, with all includes resolved.
fn ask_git(checkout: &Checkout) -> Result<File> {
    let mut command = super::command(checkout);
    command.args(["config", "--list", "-z", "--show-scope", "--show-origin"]);
    // This one is for `git config` alone.
    let listing = super::output(command.env_remove("GIT_CONFIG"), &[])?;
    let fields = Vec::from_iter(listing.split_str("\0"));
    let mut config = File::new(Metadata::api());
    for [scope, origin, setting] in fields.as_chunks().0 {
        let mut metadata = Metadata::from(match *scope {
            b"system" => Source::System,
            b"global" => Source::User,
            b"local" => Source::Local,
            b"worktree" => Source::Worktree,
            b"command" => Source::Cli,
            _ => Source::GitInstallation,
        });
        let file = origin.strip_prefix(b"file:");
        metadata.path = file.map(|file| checkout.root.join(file.to_path_lossy()));
        // A key with no value means true.
        let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
        let Some(key) = KeyRef::parse_unvalidated(key.as_bstr()) else {
            continue;
        };
        let subsection = key.subsection_name.map(BStr::to_owned);
        config
            .new_section_with_meta(key.section_name, subsection, metadata)?
            .push(key.value_name, Some(value.as_bstr()))?;
    }
    Ok(config)
}

/// The value that counts for each key. Apple's git has a file of its own that gix does not read.
fn last_values(config: &File) -> BTreeMap<(BString, Option<BString>, String), BString> {
    let is_shared = |it: &Metadata| !is_gixs_own(it) && it.source != Source::GitInstallation;
    let mut values = BTreeMap::new();
    for section in config.sections().filter(|it| is_shared(it.meta())) {
        let header = section.header();
        for name in section.value_names() {
            let value = section.value_implicit(&name).flatten();
            let key = (
                header.name().to_ascii_lowercase().into(),
                header.subsection_name().map(BStr::to_owned),
                name.to_ascii_lowercase(),
            );
            values.insert(key, value.unwrap_or_else(|| "true".into()));
        }
    }
    values
}
