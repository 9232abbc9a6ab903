//! Hands a running command over to the scan.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::places::Places;
use crate::error::Result;
use crate::ledger::{Image, Stamp, Watch};
use crate::observe::scan::Scan;
use crate::observe::trace::job::Job;
use crate::observe::trace::untraced::Untraced;
use crate::work::snapshot::ChangedFile;

/// The first before-image of each path, in memory that outlives a supervisor that is killed.
pub struct Journal(File);

impl Journal {
    pub fn new() -> io::Result<Self> {
        Ok(Self(
            rustix::fs::memfd_create("onetree", rustix::fs::MemfdFlags::CLOEXEC)?.into(),
        ))
    }

    pub fn add(&self, path: &Path, before: Image) -> Result<()> {
        Ok((&self.0).write_all(&postcard::to_stdvec(&(
            path.as_os_str().as_bytes().as_bstr(),
            before,
        ))?)?)
    }

    pub fn read(&self) -> Vec<(BString, Image)> {
        let mut bytes = vec![0; self.0.metadata().map_or(0, |found| found.len() as usize)];
        let mut rest = self
            .0
            .read_exact_at(&mut bytes, 0)
            .map_or(&[][..], |()| &bytes);
        let mut entries = Vec::new();
        while let Ok((entry, more)) = postcard::take_from_bytes(rest) {
            entries.push(entry);
            rest = more;
        }
        entries
    }
}

impl AsFd for Journal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Saves everything uncommitted, and makes the call's `after` compare with that. `earlier` has the
/// files whose writes may not have been recorded. The scan leaves recorded writes as they are.
pub fn to_scan(
    job: &Job,
    places: &mut Places,
    why: &Untraced,
    earlier: &[(BString, Image)],
) -> Result<()> {
    job.note(why);
    for checkout in &job.checkouts {
        let Some(place) = places.open(checkout.clone())? else {
            continue;
        };
        let work = &mut places.works[place];
        work.refresh()?;
        let call = work.ledger().state().unfinished(&job.caller.id, job.key);
        let Some(call) = call.cloned() else { continue };
        let mut scan = match call.watch {
            Watch::Scan(baseline) => Scan::load(work, baseline)?,
            _ => Scan::take(work)?,
        };
        let snapshot = &mut scan.snapshot;
        for &(ref path, image) in earlier {
            let holder = crate::git::Checkout::holding(path.to_path()?);
            if let Some((_, path)) = holder.filter(|(holder, _)| holder == checkout) {
                let committed = work.repo()?.entry(snapshot.head.commit, &path)?.is_some();
                let last = work
                    .log_of(&path)
                    .last()
                    .filter(|it| it.position > call.opened);
                let image = last.map_or(image, |last| last.state.image);
                snapshot.files.insert(
                    path,
                    ChangedFile {
                        image,
                        stamp: Stamp::default(),
                        tracked: committed,
                        committed,
                    },
                );
            }
        }
        work.append(&work.continue_call(&call, scan.store(work)?))?;
    }
    Ok(())
}
