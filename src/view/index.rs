//! A view's index: HEAD, with or without the changes. Nobody else uses it, so it needs no lock.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::SystemTime;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::index::entry::Flags;
use gix::index::{Entry, File, State};

use super::disk;
use super::request::{Changes, Progress, Report};
use crate::error::{Context, Result};
use crate::files;
use crate::git::index::Index;
use crate::git::{self, Checkout, Edit, Mode, Oid, Repo, Spilled};
use crate::path::RepoPath;
use crate::work::snapshot;

/// From this many paths on, git's parallel checkout is quicker than taking them one by one.
const MANY: usize = 1000;

/// The index, and the paths at which it is not HEAD. If those would be many, git first checks HEAD
/// out, and they are the paths at which it was not.
pub fn read(view: &Repo, head: Option<Oid>, report: Report) -> Result<(File, Vec<RepoPath>)> {
    let index = view.index()?;
    let departed = snapshot::departed(view, &index, head)?;
    let marks =
        Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD | Flags::STAGE_MASK;
    if index
        .entries()
        .iter()
        .any(|entry| entry.flags.intersects(marks))
    {
        disk::remove(index.path())?;
    } else if departed.len() < MANY {
        return Ok((index, departed));
    }
    if let Some(head) = head {
        check_out(view.checkout(), head.0, report)?;
    }
    if departed.len() >= MANY {
        // Stat data from the second in which the index was written proves nothing, and every entry
        // would have to be read again.
        disk::wait_for_another_second(SystemTime::now().into());
        files::if_present(
            fs::File::open(index.path()).and_then(|file| file.set_modified(SystemTime::now())),
        )?;
    }
    let was_placed = |path: &RepoPath| index.entry_by_path(path.as_bstr()).is_some();
    Ok((
        view.index()?,
        departed.into_iter().filter(was_placed).collect(),
    ))
}

/// Makes the index HEAD plus `staged`, given that it differs from HEAD only at `departed`.
pub fn write(
    view: &Repo,
    index: &State,
    head: Option<Oid>,
    departed: &[RepoPath],
    staged: &Changes,
) -> Result<()> {
    let mut edits = Vec::new();
    for path in departed
        .iter()
        .chain(staged.keys())
        .collect::<BTreeSet<_>>()
    {
        let wanted = match staged.get(path) {
            Some(content) => content
                .as_ref()
                .map(|content| view.store(&content.load()?))
                .transpose()?,
            None => view.entry(head, path)?,
        };
        // A staged entry is always written, for the stat data that `git diff-files` goes by.
        if wanted != entry(index, path) || staged.contains_key(path) {
            edits.push(Edit {
                path: path.clone(),
                entry: wanted,
            });
        }
    }
    if !edits.is_empty() {
        let folder = &view.checkout().git_dir;
        Index::read(view)?.write_edited(view, &edits, &folder.join("index.new"))?;
        fs::rename(folder.join("index.new"), folder.join("index"))?;
    }
    Ok(())
}

/// Every way in which the index differs from `head`.
pub fn changes(view: &Repo, head: Option<Oid>) -> Result<Changes> {
    let index = view.index()?;
    let mut changes = Changes::new();
    for path in snapshot::departed(view, &index, head)? {
        let staged = entry(&index, &path);
        if staged != view.entry(head, &path)? {
            changes.insert(
                path,
                staged
                    .map(|(mode, id)| view.content_of(mode, id).map(Spilled::from))
                    .transpose()?,
            );
        }
    }
    Ok(changes)
}

fn entry(index: &State, path: &RepoPath) -> Option<(Mode, ObjectId)> {
    let entry = index.entry_by_path(path.as_bstr())?;
    (!entry.flags.contains(Flags::INTENT_TO_ADD)).then_some((mode(entry)?, entry.id))
}

pub fn mode(entry: &Entry) -> Option<Mode> {
    Mode::of_tree(entry.mode.to_tree_entry_mode()?)
}

/// Sets the index and the tracked files to `commit`, writing only those that differ.
fn check_out(view: &Checkout, commit: ObjectId, report: Report) -> Result<()> {
    let mut command = git::command(view);
    // This is housekeeping, which none of the repository's hooks should hear of.
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "checkout.workers=0"]);
    command.args(["read-tree", "--reset", "-u", "-v", &commit.to_string()]);
    command
        .env("GIT_PROGRESS_DELAY", "1")
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let mut child = command
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run git")?;
    let mut said = Vec::new();
    for piece in child
        .stderr
        .take()
        .into_iter()
        .flat_map(|pipe| BufReader::new(pipe).split(b'\r'))
    {
        said = piece?;
        if let Some((done, total)) = counts(&said) {
            report(Progress::CheckingOut { done, total });
        }
    }
    if !child.wait()?.success() {
        return Err(git::failure(&command, &said));
    }
    Ok(())
}

/// From git's `Updating files:  45% (45000/100000)`, in any language.
fn counts(line: &[u8]) -> Option<(usize, usize)> {
    let (_, rest) = line.to_str().ok()?.rsplit_once('(')?;
    let (done, total) = rest.split_once(')')?.0.split_once('/')?;
    Some((done.parse().ok()?, total.parse().ok()?))
}
