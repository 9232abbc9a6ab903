//! The files that no scan sees and that a call puts at risk: ignored ones, and those that git is
//! told to assume unchanged. Dependencies and build output are left out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::ByteSlice;
use gix::index::entry::Flags;

use super::listing;
use super::reach::{self, Contents};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::Stamp;
use crate::path::RepoPath;
use crate::shell::{Git, Naming, Script, is_among};
use crate::work::{Work, generated};
use crate::{cache, limits};

/// The git commands that write over a flagged or ignored file, whatever it holds.
const CHECKING_OUT: &str = "reset checkout switch restore stash merge read-tree checkout-index";

#[derive(Debug, Default)]
pub struct Unscanned {
    pub to_copy: Vec<RepoPath>,
    /// Files and folders that would be destroyed, and that the budget does not reach.
    pub beyond_budget: Vec<RepoPath>,
}

impl Unscanned {
    /// `replaced` are the files that an edit replaces whole or deletes.
    pub fn at_risk(work: &Work, script: Option<&Script>, replaced: &[&RepoPath]) -> Result<Self> {
        // Each with whether it surely goes.
        let (mut files, mut found) = (BTreeMap::new(), Self::default());
        for &path in replaced {
            files.extend(work.is_ignored(path)?.then(|| (path.clone(), true)));
        }
        if let Some(script) = script {
            let gits = Vec::from_iter(script.invocations().iter().filter_map(Git::of));
            let mut edited = Contents::of(gits.iter().flat_map(reach::stashed).collect()).files;
            let mut destroyed = Vec::from_iter(gits.iter().flat_map(reach::cleaned));
            for (place, naming) in script.places() {
                let place = place.resolved(false);
                if !place.base().starts_with(&work.checkout().root) {
                    continue;
                }
                let named = place.list().unwrap_or_else(|| {
                    let mut below = Contents::of(reach::entries(place.base()).collect()).files;
                    below.retain(|it| place.is(it));
                    below
                });
                match naming {
                    Naming::Edit => edited.extend(named.into_iter().filter(|it| !it.is_dir())),
                    Naming::Replace => destroyed.extend(named),
                }
            }
            let destroyed = Contents::of(destroyed);
            let may_go = [checked_out_over(work, &gits)?, hidden(work, &edited)?].concat();
            files.extend(may_go.into_iter().map(|it| (it, false)));
            let go = hidden(work, &destroyed.files)?;
            files.extend(go.into_iter().map(|it| (it, true)));
            let unlisted = destroyed.unlisted.iter();
            found
                .beyond_budget
                .extend(unlisted.filter_map(|it| work.checkout().locate(it)));
        }
        let sized = files.into_iter().filter_map(|(path, goes)| {
            let metadata = work.checkout().absolute(&path).symlink_metadata().ok()?;
            let is_generated = path.as_path().ancestors().any(generated::is_generated);
            let is_file = metadata.is_file() || metadata.is_symlink();
            (is_file && !(is_generated && work.is_ignored(&path).ok()?)).then_some((
                metadata.len(),
                path,
                goes,
            ))
        });
        let (mut sized, mut total) = (Vec::from_iter(sized), 0);
        sized.sort_unstable();
        for (size, path, goes) in sized {
            total += size;
            if size <= limits::FILE_BYTES
                && total <= limits::UNSCANNED_BYTES
                && found.to_copy.len() < limits::UNSCANNED_FILES
            {
                found.to_copy.push(path);
            } else if goes {
                found.beyond_budget.push(path);
            }
        }
        Ok(found)
    }
}

/// Those of these files that no scan of this checkout sees.
fn hidden(work: &Work, files: &[PathBuf]) -> Result<Vec<RepoPath>> {
    let paths = Vec::from_iter(files.iter().filter_map(|it| work.checkout().locate(it)));
    if paths.is_empty() {
        return Ok(paths);
    }
    let (flagged, mut hidden) = (flagged(work)?, Vec::new());
    for path in paths {
        if flagged.binary_search(&path).is_ok() || work.is_ignored(&path)? {
            hidden.push(path);
        }
    }
    Ok(hidden)
}

/// The `assume-unchanged` and `skip-worktree` files, sorted. The list is kept until the index changes,
/// since reading a large one would cost more than all the rest of the call.
fn flagged(work: &Work) -> Result<Vec<RepoPath>> {
    let index = work.checkout().git_dir.join("index").metadata();
    let stamp = index.map_or(Stamp::default(), |it| Stamp::from(&it));
    let file = work.ledger().folder().join("flagged");
    if let Some((_, paths)) = cache::load(&file).filter(|it: &(Stamp, _)| it.0 == stamp) {
        return Ok(paths);
    }
    let (repo, mut flags) = (work.repo()?, Flags::ASSUME_VALID);
    // In a sparse checkout, a scan sees such a file if it is on disk.
    let is_on = |key| repo.flag(key) == Some(true);
    flags.set(
        Flags::SKIP_WORKTREE,
        !is_on("core.sparseCheckout") || is_on("sparse.expectFilesOutsideOfPatterns"),
    );
    let index = repo.index()?;
    let flagged = index
        .entries()
        .iter()
        .filter(|it| it.flags.intersects(flags));
    let paths = Vec::from_iter(flagged.filter_map(|it| RepoPath::new(it.path(&index).to_vec())));
    cache::store(&file, &(stamp, &paths)).or_log();
    Ok(paths)
}

/// The hidden files that these commands may check out another version of.
fn checked_out_over(work: &Work, gits: &[Git]) -> Result<Vec<RepoPath>> {
    let is_here = |git: &&Git| {
        git.command
            .folder()
            .is_some_and(|it| crate::path::follow(it).starts_with(&work.checkout().root))
    };
    let checks_out = |git: &&Git| is_among(CHECKING_OUT, git.verb());
    let gits = gits.iter().filter(checks_out).filter(is_here);
    let gits = Vec::from_iter(gits.take(limits::GUARDED_COMMANDS));
    if gits.is_empty() {
        return Ok(Vec::new());
    }
    let mut paths = flagged(work)?;
    // git takes an ignored file for expendable where another commit tracks that path.
    for git in gits.into_iter().filter(|git| git.verb() != "stash") {
        let options = git.command.options("-b|-B|-c|-C= -m=");
        let operands = options.before_dashes();
        let is_path = |word| git.command.place(word).is_some_and(|it| it.base().exists());
        let revision = operands
            .get(..1)
            .filter(|it| it[0].as_str() != "HEAD" && !is_path(&it[0]));
        let added = "diff-tree -r -z --name-only --diff-filter=A --end-of-options HEAD";
        let added =
            revision.and_then(|it| listing::ask(git, &Vec::from_iter(added.split(' ')), it));
        for path in added
            .unwrap_or_default()
            .split_str("\0")
            .filter_map(RepoPath::new)
        {
            paths.extend((!path.is_root() && work.is_ignored(&path)?).then_some(path));
        }
    }
    Ok(paths)
}
