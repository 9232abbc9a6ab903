//! Declared evidence: the call named its files beforehand. This is a hook call's path for every
//! edit, so it reads only those files and folds nothing unless work may have gone.

use super::{Described, Observed, Ran};
use crate::error::Result;
use crate::git::{Mode, lines::with_line_ends_of};
use crate::ledger::{Declared, Evidence, FileState, Image, ImageId, OnDisk, Record, WriteKind};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::{FileLog, Gap, Moment, Work, Written};

/// One file of an edit, in its checkout.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: RepoPath,
    pub change: Described,
    pub moved_from: Option<RepoPath>,
    /// The shell has emptied it already, for `run -- CMD > FILE`.
    pub truncated: bool,
}

fn saved_like(before: Image, id: ImageId) -> Image {
    match before {
        Image::Saved { mode, .. } | Image::Large { mode, .. } => Image::Saved { id, mode },
        _ => Image::Saved {
            id,
            mode: Mode::File,
        },
    }
}

/// What was last known of a file whose real before-image was missed.
fn last_known(work: &Work, log: &FileLog, evidence: Option<Evidence>) -> Result<Moment> {
    let head = work.head()?.commit;
    let side = FileState {
        image: Image::at_head(head),
        head,
        modified: Timestamp::default(),
    };
    Ok(log.last(evidence).unwrap_or(Moment {
        at: Timestamp::default(),
        side,
    }))
}

/// Saves each file as it is.
pub fn before(work: &Work, targets: &[Target]) -> Result<Vec<Declared>> {
    let mut all = Vec::new();
    for Target {
        path,
        change,
        moved_from,
        truncated,
    } in targets
    {
        if work.is_ignored(path)? {
            continue;
        }
        let found = work.read(path)?;
        work.images().save(&found)?;
        let mut before = Moment {
            at: work.now(),
            side: work.side_of(path, &found)?,
        };
        if *truncated {
            before = last_known(work, &work.log_of(path), Some(Evidence::Declared))?;
        }
        let source = moved_from
            .as_ref()
            .map(|from| work.read(from))
            .transpose()?;
        let base = &source.as_ref().unwrap_or(&found).content;
        let expected = change.apply(base.as_ref().map(|content| &content.bytes[..]));
        let expected = match change {
            Described::Delete => Some(Image::Absent),
            _ => expected
                .map(|bytes| work.images().put(&bytes))
                .transpose()?
                .map(|id| saved_like(found.image, id)),
        };
        all.push(Declared {
            path: path.clone(),
            since: before.at,
            before: before.side,
            expected,
        });
    }
    Ok(all)
}

/// What only an edit tool's hook knows.
#[derive(Debug, Clone, Copy)]
pub struct Tool<'a> {
    /// The text that it found in its one file.
    pub original: Option<&'a [u8]>,
}

/// Records the writes, and with them `closing`, unless a twin of this `after` came first.
pub fn after(
    work: &mut Work,
    ran: &Ran,
    targets: &[Target],
    tool: Option<Tool>,
    closing: Option<Record>,
) -> Result<Observed> {
    let mut files = Vec::new();
    for declared in &ran.record.declared {
        let found = work.read(&declared.path)?;
        if declared.expected != Some(found.image) {
            work.images().save(&found)?;
        }
        files.push((declared, found));
    }
    let target = |path: &RepoPath| targets.iter().find(|target| target.path == *path);
    let (written, to_settle) = work.decide(|work| {
        let (mut writes, mut to_settle) = (Vec::new(), Vec::new());
        let unfinished = work
            .ledger()
            .state()
            .unfinished(&ran.record.session, ran.record.key)
            .is_some();
        for (declared, found) in files.iter().filter(|_| unfinished) {
            let (path, log) = (&declared.path, work.log_of(&declared.path));
            let change = target(path).map_or(&Described::Unknown, |target| &target.change);
            let start = Moment {
                at: declared.since,
                side: declared.before,
            };
            let end = Moment {
                at: log.after_all(Timestamp::now()),
                side: work.side_of(path, found)?,
            };
            let gaps = work.gaps(path, &log, Evidence::Declared, start, end)?;
            let whole = matches!(change, Described::Content(_) | Described::Delete)
                || found.image == Image::Absent
                || target(path).is_some_and(|target| target.truncated);
            let manner = if whole {
                WriteKind::Replace
            } else {
                WriteKind::Edit
            };
            let source = target(path).and_then(|target| target.moved_from.as_ref());
            let source = (ran.record.declared.iter()).find(|other| Some(&other.path) == source);
            let original = tool.and_then(|tool| tool.original);
            let (gaps, evidence) = described_part(work, declared, source, change, original, gaps)?;
            for gap in gaps {
                if may_have_taken_work(work, &log, &ran.by, gap, manner) {
                    to_settle.push(path.clone());
                }
                let mut written = Written::new(path, gap, &ran.by, evidence, manner);
                (written.write.command, written.write.tool) = (ran.label.clone(), tool.is_some());
                writes.push(written);
            }
        }
        work.link_renames(&mut writes, |path| target(path)?.moved_from.clone())?;
        let written: Vec<_> = writes.iter().map(|written| written.path.clone()).collect();
        Ok((
            writes
                .into_iter()
                .map(Record::from)
                .chain(closing.clone())
                .collect(),
            (written, to_settle),
        ))
    })?;
    Ok(Observed {
        written,
        losses: work.settle(&to_settle)?,
    })
}

/// Narrows the file's changes to the one that the input describes. The rest is a gap. Where the two
/// cannot be told apart, all is unsure. `source` is the file that was moved here.
fn described_part(
    work: &Work,
    declared: &Declared,
    source: Option<&Declared>,
    change: &Described,
    original: Option<&[u8]>,
    gaps: Vec<Gap>,
) -> Result<(Vec<Gap>, Evidence)> {
    let exact = gaps
        .iter()
        .rfind(|gap| Some(gap.after.side.image) == declared.expected);
    let Some(mut gap) = exact
        .or(gaps.last())
        .copied()
        .filter(|_| !matches!(change, Described::Unknown))
    else {
        return Ok((gaps, Evidence::Declared));
    };
    let is_whole = matches!(change, Described::Content(_));
    if exact.is_some() && (original.is_none() || !is_whole) {
        return Ok((vec![gap], Evidence::Declared));
    }
    let text = |path, image| -> Result<_> {
        Ok(work.on_disk_form(path, image)?.map(|content| content.bytes))
    };
    let (start_path, start) = source.map_or((&declared.path, gap.before.side.image), |source| {
        (&source.path, source.before.image)
    });
    let mut base = text(start_path, start)?;
    let lf = |text: &[u8]| bstr::ByteSlice::replace(text, "\r\n", "\n");
    // The user saved while the call waited, so the tool found another file than we did.
    if let Some(original) =
        original.filter(|original| base.as_deref().map(lf).unwrap_or_default() != lf(original))
    {
        let original = with_line_ends_of(base.as_deref().unwrap_or_default(), original);
        gap.before.side.image = saved_like(gap.after.side.image, work.images().put(&original)?);
        base = Some(original);
    }
    let made = change
        .apply(base.as_deref())
        .filter(|made| made.len() as u64 <= crate::limits::FILE_BYTES);
    if let Some(made) = &made {
        gap.after.side.image = saved_like(gap.after.side.image, work.images().put(made)?);
    }
    // In each of these, the gap has no room for a save that came before the tool ran.
    let is_sure = made.is_some()
        || is_whole
        || original.is_some()
        || (start == Image::Absent && source.is_none())
        || (base.zip(text(&declared.path, gap.after.side.image)?))
            .is_some_and(|(before, after)| change.loosely_explains(&before, &after));
    let evidence = if is_sure {
        Evidence::Declared
    } else {
        Evidence::Unannounced
    };
    Ok((vec![gap], evidence))
}

/// False where the records alone show that nobody else's work went, by this write or before it.
pub(super) fn may_have_taken_work(
    work: &Work,
    log: &FileLog,
    by: &Owner,
    gap: Gap,
    manner: WriteKind,
) -> bool {
    let changed_unseen = log
        .last(None)
        .is_some_and(|last| last.side.image != gap.before.side.image);
    let all_own = by
        .session()
        .is_some_and(|id| log.is_solely(id, gap.before.side.image));
    (manner == WriteKind::Replace && !all_own)
        || (changed_unseen && work.sessions().neighbours(by).next().is_some())
}

/// An edit whose `before` never came: whatever is new in its files may be its.
pub fn unannounced(work: &mut Work, by: &Owner, targets: &[Target]) -> Result<Observed> {
    let mut files: Vec<(&RepoPath, OnDisk)> = Vec::new();
    for Target { path, .. } in targets {
        if !work.is_ignored(path)? {
            let found = work.read(path)?;
            work.images().save(&found)?;
            files.push((path, found));
        }
    }
    work.decide(|work| {
        let mut records = Vec::new();
        for (path, found) in &files {
            let log = work.log_of(path);
            let before = last_known(work, &log, Some(Evidence::Unannounced))?;
            let after = Moment {
                at: log.after_all(Timestamp::now()),
                side: work.side_of(path, found)?,
            };
            // A twin of this `after` may have recorded the part that its input describes.
            let twin = log
                .writes()
                .next_back()
                .is_some_and(|(at, write)| write.by == *by && at >= found.stamp.modified);
            if !twin && !work.same(path, before.side.image, found.image)? {
                records.push(
                    Written::new(
                        path,
                        Gap { before, after },
                        by,
                        Evidence::Unannounced,
                        WriteKind::Edit,
                    )
                    .into(),
                );
            }
        }
        Ok((records, ()))
    })?;
    Ok(Observed {
        written: files.into_iter().map(|(path, _)| path.clone()).collect(),
        losses: Vec::new(),
    })
}
