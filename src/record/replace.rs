//! onetree's own writes to the work tree. Each is a declared call, so the old content has a saved
//! copy first, and no other call's scan takes the change for its own.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind::ResourceBusy};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::late_writes::Swap;
use super::{Credit, Observation, Origin, Part, record, writers};
use crate::debug::OrLog;
use crate::error::{Context, Error, Kind, Result};
use crate::git::{Content, Mode};
use crate::ledger::{
    CallKey, CallRecord, Declared, Evidence, FileState, Image, ImageId, OnDisk, Reading, Record,
    WriteKind,
};
use crate::path::{self, RepoPath};
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;
use crate::work::Work;
use crate::{files, limits};

const OPEN_SWAPS: usize = 64;

/// How often a file is merged anew because somebody wrote it just then.
const ATTEMPTS: usize = 50;

pub struct NewFile {
    pub path: RepoPath,
    /// The file that `content` was worked out from. If it has changed since, nothing is written.
    pub found: OnDisk,
    /// As it is to be on disk. `None` removes the file.
    pub content: Option<Content>,
    /// A saved weave, whose owners the lines that come back keep.
    pub carried: Option<ImageId>,
}

impl NewFile {
    /// Saves both versions, and gives the file's readings before and after it is written.
    pub fn save(&self, work: &Work) -> Result<(Reading, Reading)> {
        work.images().save(&self.found)?;
        let image = match &self.content {
            Some(Content { mode, bytes }) => Image::Saved {
                id: work.images().put(bytes)?,
                mode: *mode,
            },
            None => Image::Absent,
        };
        let (position, state) = (
            work.ledger().position(),
            work.contents().state_of(&self.path, &self.found)?,
        );
        let after = FileState {
            image,
            modified: Timestamp::now(),
            ..state
        };
        Ok((
            Reading { position, state },
            Reading {
                position,
                state: after,
            },
        ))
    }
}

/// Merges a change into a file that others may be writing. `attempt` reads the file and writes the
/// result, and is called again if that fails because the file has changed meanwhile.
pub fn update<T>(work: &mut Work, mut attempt: impl FnMut(&mut Work) -> Result<T>) -> Result<T> {
    let mut left = ATTEMPTS;
    loop {
        match attempt(work) {
            Err(error) if left > 0 && error.kind() == Kind::Io(ResourceBusy) => left -= 1,
            outcome => return outcome,
        }
    }
}

/// Writes the files as `by`. On an error, those written so far stay written and recorded.
pub fn replace(
    work: &mut Work,
    by: &Owner,
    kind: WriteKind,
    command: &str,
    mut files: Vec<NewFile>,
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let _turn = lock_out_other_onetrees(work).or_log();
    work.refresh_ledger()?;
    // Removals first: a file may be taking the place of a folder, or the reverse.
    files.sort_by_key(|file| file.content.is_some());
    let readings = files
        .iter()
        .map(|file| file.save(work))
        .collect::<Result<Vec<_>>>()?;
    let declare = |(file, (before, after)): (&NewFile, &(Reading, Reading))| Declared {
        path: file.path.clone(),
        before: *before,
        expected: Some(after.state.image),
    };
    let call = CallRecord {
        process: work.own_process(),
        declared: files.iter().zip(&readings).map(declare).collect(),
        ..work.new_call(SessionId::new(by.as_str())?, CallKey(Timestamp::now().0))
    };
    work.append(&[Record::Began(call.clone())])?;
    writers::take_turn(work, &call)?;

    let (mut observations, mut swaps) = (Vec::new(), Vec::new());
    let written = files
        .iter()
        .zip(readings)
        .try_for_each(|(file, (before, after))| {
            let path = file.path.clone();
            swaps.extend(swap(work, file).with_context(|| format!("cannot write {path}"))?);
            // Each holds a file open.
            if swaps.len() > OPEN_SWAPS {
                swaps.remove(0).finish()?;
            }
            let credit = Credit {
                part: Part::Whole,
                origin: file.carried.map_or(Origin::Scratch, Origin::Restored),
                ..Credit::new(by, Evidence::Declared, kind, Some(command))
            };
            let position = work.ledger().position();
            let [before, after] = [before, after].map(|it| Reading { position, ..it });
            observations.push(Observation {
                path,
                before,
                after,
                credit: Some(credit),
            });
            Ok(())
        });
    let written = written.and(adopt_spellings(work, &files[..observations.len()]));
    // Recorded before late writers are waited for, or their calls would take these changes for theirs.
    let recorded = record(work, &observations, Some((&call, &[])));
    let merged = swaps
        .into_iter()
        .map(Swap::finish)
        .fold(Ok(()), Result::and);
    // Those calls wait for this one to finish, and then look again.
    let finished = work.append(&[call.finish()]);
    recorded
        .and(finished)
        .and(merged.context("cannot keep what another process was just writing"))
        .and(written)
}

/// Undoing or redoing a rename that changed only a name's case takes the index too.
fn adopt_spellings(work: &Work, written: &[NewFile]) -> Result<()> {
    let present = written.iter().filter(|file| file.content.is_some());
    let misspelt = present.filter(|file| work.checkout().is_misspelt(&file.path));
    match Vec::from_iter(misspelt.map(|file| &file.path)) {
        paths if paths.is_empty() => Ok(()),
        paths => work.repo()?.adopt_spellings(paths),
    }
}

/// Keeps two onetrees from each replacing what the other has just looked at. Without the lock,
/// their changes still merge, but may be credited to the user.
fn lock_out_other_onetrees(work: &Work) -> Result<File> {
    let path = work.ledger().folder().join("replacing");
    let lock = files::open_private(&path, File::options().write(true).create(true))?;
    files::lock(&lock, limits::LEDGER_WAIT)?;
    Ok(lock)
}

/// Writes one file and records nothing.
pub fn put_on_disk(work: &Work, file: &NewFile) -> Result<()> {
    Ok(swap(work, file)?.map_or(Ok(()), Swap::finish)?)
}

fn swap(
    work: &Work,
    NewFile {
        path,
        found,
        content,
        ..
    }: &NewFile,
) -> Result<Option<Swap>> {
    let file = work.checkout().absolute(path);
    if path::is_behind_symlink(&work.checkout().root, path.as_path()) {
        return Err(Error::new("a folder on the way to it is a symlink"));
    }
    if work.read_in_any_spelling(path)?.image != found.image {
        if let Some(other) = work.checkout().speller().respell(path)
            && found.image == Image::Absent
        {
            return Err(
                Error::new(format!("on this disk it is the same file as {other}"))
                    .hint("move that file away, and run the command again"),
            );
        }
        return Err(Error::from(io::Error::new(
            ResourceBusy,
            "it has just been changed by someone else",
        ))
        .hint("run the command again"));
    }
    let is_link = content
        .as_ref()
        .is_some_and(|content| content.mode == Mode::Symlink);
    if content.is_none() || is_link || file.is_symlink() {
        files::if_present(fs::remove_file(&file))?;
    }
    let Some(Content { mode, bytes }) = content else {
        // As git does: an emptied folder goes too, unless we stand in it.
        let here = std::env::current_dir().unwrap_or_default();
        let mut folders = file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != work.checkout().root && *folder != here);
        let _ = folders.try_for_each(fs::remove_dir);
        return Ok(None);
    };
    let mut swap = None;
    // An empty folder in the way is nobody's work.
    let _ = fs::remove_dir(&file);
    match mode {
        Mode::Symlink => {
            file.parent().map(fs::create_dir_all).transpose()?;
            symlink(OsStr::from_bytes(bytes), &file)?;
        }
        Mode::Gitlink => return Err(Error::new("it is a submodule")),
        Mode::File | Mode::Executable => {
            match found
                .content
                .as_ref()
                .filter(|old| old.mode != Mode::Symlink)
            {
                Some(old) => {
                    let begun = Swap::begin(&file, old.bytes.clone(), bytes.clone())?;
                    swap = Some(if has_no_writer(work, path, found.image) {
                        begun.without_grace()
                    } else {
                        begun
                    });
                }
                None => files::replace(&file, bytes)?,
            }
            let bits = file.metadata()?.permissions().mode();
            if (bits & 0o100 != 0) != (*mode == Mode::Executable) {
                let bits = if *mode == Mode::File {
                    bits & !0o111
                } else {
                    bits | (bits & 0o444) >> 2
                };
                fs::set_permissions(&file, Permissions::from_mode(bits))?;
            }
        }
    }
    Ok(swap)
}

/// Whether the file was last changed by a call that is over, and none but ours is running.
fn has_no_writer(work: &Work, path: &RepoPath, image: Image) -> bool {
    let log = work.log_of(path);
    let last = log.entries.last().and_then(|entry| entry.event.write());
    let own = work.own_process();
    last.is_some_and(|write| write.evidence.is_sure() && write.after.image == image)
        && work
            .open_calls()
            .all(|call| !call.may_write() || (own.is_some() && call.process == own))
}
