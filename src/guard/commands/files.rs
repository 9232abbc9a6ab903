//! git commands that work on files and the index.

use bstr::ByteSlice;
use gix::ObjectId;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Mode;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Destination, Paths, Source, Step};
use crate::path::RepoPath;
use crate::shell::Word;

pub const ADD: &str = "-A|--all -u|--update -f|--force -v|--verbose --ignore-removal \
    --ignore-errors --sparse --renormalize --chmod= --warn-embedded-repo \
    -p|--patch ; -n|--dry-run -i|--interactive -e|--edit -N|--intent-to-add --refresh";

pub fn add(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    if it.operands().is_empty() && !options.has_any("-A -u -p") {
        return Ok(Plan::default());
    }
    let mut paths = it.paths_or_all(it.operands());
    let untracked = !options.has_any("-u -p --renormalize");
    let deletions = options.switch("--all") != Some(false) && !options.has("--ignore-removal");
    if untracked && !options.has("-f") {
        let repo = it.repo()?;
        let hidden = |path: &RepoPath| -> Result<bool> {
            Ok(it.context.work.rules_cover(path, false)?
                && repo.entry(it.head.commit, path)?.is_none())
        };
        paths.retain(|path, _| !hidden(path).or_log().unwrap_or(false));
    }
    let change = Change::Stage {
        untracked,
        deletions,
    };
    let is_root =
        |word: &Word| word.as_str() == ":/" || word.as_str() == "." && it.folder.is_root();
    let takes_all = untracked && (it.operands().is_empty() || it.operands().iter().any(is_root));
    Ok(Plan::on_files(paths, change, Remedy::Commit)
        .and(takes_all.then_some(Step::Reindex { whole: true }))
        .needing(Need::Matches {
            pathspecs: it.operands().to_vec(),
            untracked,
            tree: None,
        }))
}

pub fn restore(it: &Reading) -> Result<Plan> {
    let (options, head) = (&it.options, Word::literal("HEAD"));
    let (source, into) = match options.has("-S") {
        true => (
            options.value("-s").or(Some(&head)),
            Destination::index_and_disk_if(options.has("-W")),
        ),
        false => (options.value("-s"), Destination::Disk),
    };
    restore_paths(it, source, it.operands(), into, options.has("--overlay"))
}

/// Copies paths from a commit, or else from the index, to the index and to the disk.
pub fn restore_paths(
    it: &Reading,
    from: Option<&Word>,
    pathspecs: &[Word],
    into: Destination,
    overlay: bool,
) -> Result<Plan> {
    let paths = match it.options.has("-p") {
        true => it.paths_or_all(pathspecs),
        false => it.paths(pathspecs),
    };
    let (source, tree) = match from {
        _ if paths.is_empty() => return Ok(Plan::default()),
        None => (Source::Index, None),
        Some(word) => match it.commit(word)? {
            None if !it.may_come_to_exist(word) => return Ok(Plan::default()),
            commit => (it.source(commit, &paths)?, commit),
        },
    };
    let plan = Plan::restoring(paths, source, into, overlay);
    let needs_version = from.is_none()
        && !it
            .options
            .has_any("--ours --theirs -m -f --ignore-unmerged");
    let resolved = needs_version.then(|| Need::NoConflictsIn(pathspecs.to_vec()));
    Ok(plan
        .needing(Need::tracked(pathspecs, tree))
        .needing(resolved))
}

pub fn clean(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    if !options.has("-f") && it.flag("clean.requireForce")? != Some(false) {
        return Ok(Plan::default());
    }
    let mut paths = it.paths_or_here(it.operands());
    for pattern in options.values("-e") {
        let Some(pattern) = pattern.known().and_then(gix::glob::parse) else {
            return Ok(Plan::default());
        };
        paths.retain(|path, _| !is_excluded(&pattern, path));
    }
    if !options.has("-d") && it.operands().is_empty() && !paths.is_empty() {
        // It does not go into a folder in which nothing is tracked.
        let index = it.repo()?.index()?;
        paths.retain(|path, _| {
            let folder = &path.as_bytes()[..path.as_bytes().len() - path.file_name().len()];
            path.as_path().parent() == Some(it.folder.as_path())
                || index.prefixed_entries(folder.as_bstr()).is_some()
        });
    }
    let remedy = Remedy::Discard { then_reset: None };
    Ok(Plan::on_files(paths, Change::DeleteUntracked, remedy))
}

/// Whether an ignore pattern takes in the file or one of its folders.
fn is_excluded(pattern: &gix::glob::Pattern, path: &RepoPath) -> bool {
    use gix::glob::{pattern::Case, wildmatch::Mode};
    let path = path.as_bytes();
    path.find_iter("/").chain([path.len()]).any(|end| {
        let name = path[..end].rfind_byte(b'/').map(|slash| slash + 1);
        let is_folder = Some(end < path.len());
        pattern.matches_repo_relative_path(
            path[..end].as_bstr(),
            name,
            is_folder,
            Case::Sensitive,
            Mode::NO_MATCH_SLASH_LITERAL,
        )
    })
}

pub fn remove(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    let is_folder = |word| {
        it.command
            .place(word)
            .is_some_and(|place| !place.is_glob() && place.base().is_dir())
    };
    if !options.has("-r") && it.operands().iter().any(is_folder) {
        return Ok(Plan::default());
    }
    let (pathspecs, cached) = (it.operands(), options.has("--cached"));
    // Without `-f`, git removes no changed file from the disk.
    let disk = options.has("-f") && !cached;
    let change = Change::reset(Source::Nothing, Destination::index_and_disk_if(disk));
    let again = match (cached, disk) {
        (true, _) => "git rm -r --cached --ignore-unmatch --",
        (false, true) => "git rm -rf --ignore-unmatch --",
        (false, false) => "git rm -r --ignore-unmatch --",
    };
    Ok(
        Plan::on_files(it.paths(pathspecs), change, it.removal(again))
            .needing((!options.has("-f") && !cached).then(|| Need::Unchanged(pathspecs.to_vec())))
            .needing((!options.has("--ignore-unmatch")).then(|| Need::tracked(pathspecs, None))),
    )
}

/// A moved file takes its lines along, so only the one that it lands on is harmed.
pub fn rename(it: &Reading) -> Result<Plan> {
    let forced = it.options.has("-f");
    let Some((to, sources)) = it.operands().split_last().filter(|_| forced) else {
        return Ok(Plan::default());
    };
    let landing = |from| {
        let (from, to) = (it.real_path(from)?, it.real_path(to)?);
        (!it.is_first || from.symlink_metadata().is_ok()).then_some(())?;
        let to = if to.is_dir() {
            to.join(from.file_name()?)
        } else {
            to
        };
        it.checkout()
            .locate(&to)
            .filter(|to| it.checkout().locate(&from).as_ref() != Some(to))
            .map(|path| (path, true))
    };
    let paths: Paths = sources.iter().filter_map(landing).collect();
    // It matters only that this is other content, in the index too.
    let moved = (
        Mode::File,
        ObjectId::empty_tree(it.repo()?.gix().object_hash()),
    );
    let source = Source::Commit(paths.keys().map(|it| (it.clone(), Some(moved))).collect());
    Ok(Plan::on_files(
        paths,
        Change::reset(source, Destination::Both),
        Remedy::Look,
    )
    .needing(Need::tracked(sources, None)))
}
