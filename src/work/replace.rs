//! onetree's own writes to the work tree. Each is a declared call, so the old content has a saved
//! copy first, and no other call's scan takes the change for its own.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

use super::overtaken::Swap;
use super::{Gap, Moment, Work, Written};
use crate::error::{Context, Error, Result};
use crate::git::{Content, Mode};
use crate::ledger::{
    CallKey, CallRecord, Declared, Event, Evidence, FileState, Image, ImageId, OnDisk, Record,
    Watch, WriteKind,
};
use crate::path::{self, RepoPath};
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;
use crate::{files, limits};

const OPEN_SWAPS: usize = 64;

pub struct Replacement {
    pub path: RepoPath,
    /// The file that `content` was worked out from. If it has changed since, nothing is written.
    pub found: OnDisk,
    /// As it is to be on disk. `None` removes the file.
    pub content: Option<Content>,
    /// A saved weave, whose owners the lines that come back keep.
    pub carried: Option<ImageId>,
}

impl Work {
    /// Writes the files as `by`. On an error, those written so far stay written and recorded.
    pub fn replace(
        &mut self,
        by: &Owner,
        manner: WriteKind,
        command: &str,
        mut replacements: Vec<Replacement>,
    ) -> Result<()> {
        if replacements.is_empty() {
            return Ok(());
        }
        let _turn = self.take_turn();
        // Removals first: a file may be taking the place of a folder, or the reverse.
        replacements.sort_by_key(|replacement| replacement.content.is_some());
        let (began, mut declared) = (Timestamp::now(), Vec::new());
        for Replacement {
            path,
            found,
            content,
            ..
        } in &replacements
        {
            self.images().save(found)?;
            let expected = match content {
                Some(Content { mode, bytes }) => Image::Saved {
                    id: self.images().put(bytes)?,
                    mode: *mode,
                },
                None => Image::Absent,
            };
            declared.push(Declared {
                path: path.clone(),
                since: began,
                before: self.side_of(path, found)?,
                expected: Some(expected),
            });
        }
        let (session, key) = (SessionId::new(by.as_str())?, CallKey(began.0));
        let process = self.own_process();
        let call = CallRecord {
            session: session.clone(),
            key,
            began,
            ready: began,
            finished: None,
            process,
            background: false,
            command: None,
            declared: declared.clone(),
            watch: Watch::Nothing,
        };
        self.begin_replacing(&call)?;

        let (mut records, mut swaps) = (Vec::new(), Vec::new());
        let result = replacements.iter().zip(declared).try_for_each(
            |(
                replacement,
                Declared {
                    path,
                    before,
                    expected,
                    ..
                },
            )| {
                let swap = self.swap(replacement);
                swaps.extend(swap.with_context(|| format!("cannot write {path}"))?);
                // Each holds a file open.
                if swaps.len() > OPEN_SWAPS {
                    swaps.remove(0).finish()?;
                }
                let at = self.log_of(&path).after_all(Timestamp::now());
                let after = Moment {
                    at,
                    side: FileState {
                        image: expected.unwrap_or(Image::Absent),
                        modified: at,
                        ..before
                    },
                };
                let mut written = Written::new(
                    &path,
                    Gap {
                        before: Moment {
                            at: began,
                            side: before,
                        },
                        after,
                    },
                    by,
                    Evidence::Declared,
                    manner,
                );
                (written.write.command, written.write.carried) =
                    (Some(command.to_owned()), replacement.carried);
                records.push(written.into());
                Ok(())
            },
        );
        // Recorded before late writers are waited for, or their calls would take these changes for theirs.
        let recorded = self.append(&records);
        let merged = swaps
            .into_iter()
            .map(Swap::finish)
            .fold(Ok(()), Result::and);
        // Those calls wait for this one to finish, and then look again.
        let finished = self.append(&[Record::Finished(session, Some(key), Timestamp::now())]);
        recorded
            .and(finished)
            .and(merged.context("cannot keep what another process was just writing"))?;
        self.settle(
            &replacements
                .into_iter()
                .map(|replacement| replacement.path)
                .collect::<Vec<_>>(),
        )?;
        result
    }

    /// Keeps two onetrees from each replacing what the other has just looked at. Without the lock,
    /// their changes still merge, but may be credited to the user.
    fn take_turn(&self) -> Option<File> {
        let mut options = File::options();
        options
            .write(true)
            .create(true)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let lock = options.open(self.ledger.folder().join("replacing")).ok()?;
        files::lock(&lock, limits::LEDGER_WAIT).ok().map(|()| lock)
    }

    /// Writes one file and records nothing.
    pub fn put_on_disk(&self, replacement: &Replacement) -> Result<()> {
        Ok(self.swap(replacement)?.map_or(Ok(()), Swap::finish)?)
    }

    fn swap(
        &self,
        Replacement {
            path,
            found,
            content,
            ..
        }: &Replacement,
    ) -> Result<Option<Swap>> {
        let file = self.checkout.absolute(path);
        if path::resolve(&file) != file {
            return Err(Error::new("a folder on the way to it is a symlink"));
        }
        if self.read(path)?.image != found.image {
            return Err(Error::new("it has just been changed by someone else")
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
                .take_while(|folder| *folder != self.checkout.root && *folder != here);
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
                        swap = Some(if self.has_no_writer(path, found.image) {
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
    fn has_no_writer(&self, path: &RepoPath, image: Image) -> bool {
        let by_call = matches!(self.log_of(path).events.last(), Some((_, Event::Write(write))) if write.evidence.is_sure() && write.after.image == image);
        let own = self.own_process();
        by_call
            && self.open_calls().all(|call| {
                (call.watch == Watch::Nothing && call.declared.is_empty())
                    || (own.is_some() && call.process == own)
            })
    }
}
