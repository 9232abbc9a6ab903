//! git's plumbing, and other ways of putting what git has stored in a file's place.

use bstr::ByteSlice;
use gix::ObjectId;

use super::reset::{self, Mode};
use crate::error::Result;
use crate::git::{self, Checkout};
use crate::guard::listing;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Destination, Paths, Source, Step};
use crate::path::RepoPath;
use crate::shell::Git;

pub fn read_tree(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    let (paths, tree) = (it.everything(), it.operands().last());
    let source = tree.map_or(Ok(Source::Nothing), |tree| {
        it.source(it.commit(tree)?, &paths)
    })?;
    let into = Destination::index_and_disk_if(options.has("--reset") && options.has("-u"));
    Ok(
        Plan::restoring(paths, source, into, false).and(Step::Reindex {
            whole: tree.is_some(),
        }),
    )
}

pub fn checkout_index(it: &Reading) -> Result<Plan> {
    let mut paths = match it.options.has("-a") {
        true => it.paths_or_here(&[]),
        false => it.paths(it.operands()),
    };
    // Unless forced, it only brings back what is missing.
    paths.retain(|path, _| {
        it.options.has("-f") || it.checkout().absolute(path).symlink_metadata().is_err()
    });
    if !it.options.has("--stage") {
        let conflicts = it.context.conflicts()?;
        paths.retain(|path, _| !conflicts.contains(path));
    }
    Ok(Plan::restoring(
        paths,
        Source::Index,
        Destination::Disk,
        true,
    ))
}

pub fn update_index(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    let marks =
        "--assume-unchanged --skip-worktree --fsmonitor-valid --unresolve --cacheinfo --index-info";
    if marks.split(' ').any(|name| options.switch(name).is_some()) {
        return Ok(Plan::default());
    }
    let mut paths = it.paths(it.operands());
    paths.retain(|_, named| *named);
    if options.has("--force-remove") {
        return Ok(Plan::restoring(
            paths,
            Source::Nothing,
            Destination::Index,
            false,
        ));
    }
    let change = Change::Stage {
        untracked: options.has("--add"),
        deletions: options.has("--remove"),
    };
    Ok(Plan::on_files(paths, change, Remedy::Commit))
}

/// `git update-ref`, and its newer spellings `git refs update` and `git refs delete`.
pub fn update_ref(it: &Reading) -> Result<Plan> {
    let is_refs = it.git.is_some_and(|git| git.verb() == "refs");
    let (name, target) = match it.operands() {
        [verb, name, ..] if is_refs && verb.as_str() == "delete" => (name, None),
        [verb, name, target, ..] if is_refs && verb.as_str() == "update" => (name, Some(target)),
        [name, ..] if !is_refs && it.options.has("-d") => (name, None),
        [name, target, ..] if !is_refs => (name, Some(target)),
        _ => return Ok(Plan::default()),
    };
    let full_name = it.full_name(name)?.to_string();
    let is_current =
        name.as_str() == "HEAD" || it.head.branch.as_ref().is_some_and(|it| *it == full_name);
    match (full_name.strip_prefix("refs/heads/"), target) {
        (_, Some(target)) if is_current => reset::to(it, target, Mode::Soft),
        (Some(branch), _) => reset::leave_behind(it, &[branch], target, is_current),
        (None, None) if full_name == "refs/stash" => Ok(super::stash::clear()),
        _ => Ok(Plan::default()),
    }
}

/// `git show REV:PATH > FILE`.
pub fn show(it: &Reading) -> Result<Plan> {
    // In a loop over a list, the revision is not known, and no revision has uncommitted work.
    if let Some(files) = (it.command.output_file()).and_then(|it| it.listed(listing::output)) {
        let mut paths = it.paths(&files);
        paths.values_mut().for_each(|named| *named = false);
        return Ok(Plan::restoring(
            paths,
            Source::Head,
            Destination::Disk,
            true,
        ));
    }
    let file = it
        .command
        .output_file()
        .and_then(|word| Checkout::holding(&it.real_path(word)?));
    let file = file.filter(|(checkout, _)| checkout.root == it.checkout().root);
    let (Some((_, path)), Some(git)) = (file, it.git) else {
        return Ok(Plan::default());
    };
    let Some(blob) = git
        .shown_blob()
        .filter(|_| it.context.paths().contains(&path))
    else {
        return Ok(Plan::default());
    };
    // The shell empties the file even if there is no such blob.
    let hex = listing::ask(git, &["rev-parse", "--verify"], std::slice::from_ref(blob));
    let id = ObjectId::from_hex(hex.unwrap_or_default().trim());
    let id = id.unwrap_or(ObjectId::empty_blob(it.repo()?.gix().object_hash()));
    let source = Source::Commit([(path.clone(), Some((git::Mode::File, id)))].into());
    Ok(Plan::restoring(
        [(path, true)].into(),
        source,
        Destination::Disk,
        true,
    ))
}

/// `git diff | git apply -R`, or the same with `patch`.
pub fn unapply(it: &Reading) -> Result<Plan> {
    let diff = it.command.piped_from().filter(|it| it.only_reads());
    let Some(diff) = diff.and_then(Git::of).filter(|git| git.verb() == "diff") else {
        return Ok(Plan::default());
    };
    let given = diff
        .command
        .options("-R --cached|--staged --output= --no-index");
    if given.has("-R") == it.options.has("-R") || given.has_any("--output --no-index") {
        return Ok(Plan::default());
    }
    let names = listing::ask(
        &diff,
        &["diff", "--name-only", "--no-renames", "-z"],
        diff.command.arguments(),
    );
    let names = names.unwrap_or_default();
    let mut paths = Paths::from_iter(
        names
            .split_str("\0")
            .filter_map(RepoPath::new)
            .map(|it| (it, false)),
    );
    paths.retain(|path, _| it.context.paths().contains(path));
    let operands = given.before_dashes();
    let mut revisions = Vec::new();
    for word in operands.iter().take(2) {
        revisions.extend(it.commit(word)?);
    }
    let source = match revisions[..] {
        // Two commits' difference has nothing uncommitted in it.
        _ if operands
            .iter()
            .any(|it| it.as_str().contains("..") && !it.as_str().contains("../")) =>
        {
            return Ok(Plan::default());
        }
        [] if given.has("--cached") => Source::Head,
        [] => Source::Index,
        [commit] => it.source(Some(commit), &paths)?,
        _ => return Ok(Plan::default()),
    };
    let into = match it.options.has_any("--cached --index") {
        true => Destination::index_and_disk_if(!it.options.has("--cached")),
        false => Destination::Disk,
    };
    Ok(Plan::restoring(paths, source, into, false))
}

/// `git archive REV | tar -x`.
pub fn unpack(it: &Reading) -> Result<Plan> {
    let archive = it.command.piped_from().and_then(Git::of);
    let extracts = it.options.has("-x")
        || it
            .operands()
            .first()
            .is_some_and(|it| it.as_str().starts_with('x'));
    let folder_of = |git: &Git| it.context.folder(git.command.folder()?);
    let in_place =
        |git: &Git| git.verb() == "archive" && folder_of(git).as_ref() == Some(&it.folder);
    let Some(archive) = archive.filter(|git| extracts && in_place(git)) else {
        return Ok(Plan::default());
    };
    let given = archive.command.options("--format= --prefix= --remote=");
    let Some((revision, pathspecs)) = given
        .operands()
        .split_first()
        .filter(|_| !given.has_any("--prefix --remote"))
    else {
        return Ok(Plan::default());
    };
    let mut paths = it.paths_or_all(pathspecs);
    paths.retain(|path, _| it.folder.covers(path));
    let source = it.source(it.commit(revision)?, &paths)?;
    Ok(Plan::restoring(paths, source, Destination::Disk, true))
}
