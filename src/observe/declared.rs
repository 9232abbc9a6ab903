//! Declared evidence: the call named its files beforehand. This is a hook call's path for every
//! edit, so it reads only those files and folds nothing unless work may have gone.

use super::Ran;
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{
    CallRecord, Declared, Evidence, FileState, Image, Means, Position, Reading, Record, WriteKind,
};
use crate::path::RepoPath;
use crate::record::{Credit, Described, Edit, Observation, Origin, Part, found, record};
use crate::session::Owner;
use crate::work::{FileLog, Work};

/// One file of an edit, in its checkout.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: RepoPath,
    pub change: Described,
    pub moved_from: Option<RepoPath>,
    /// The shell has emptied it already, for `run -- CMD > FILE`.
    pub truncated: bool,
}

/// What was last known of a file whose real reading before a write on `evidence` was missed.
fn last_known(work: &Work, log: &FileLog, evidence: Evidence) -> Result<Reading> {
    let head = work.head()?.commit;
    let committed = Reading {
        position: Position::default(),
        state: FileState::committed(head),
    };
    Ok(log
        .last_where(|entry| !entry.event.yields_to(evidence))
        .unwrap_or(committed))
}

/// Saves each file as it is.
pub fn before(work: &mut Work, targets: &[Target]) -> Result<Vec<Declared>> {
    let (mut all, mut readings) = (Vec::new(), Vec::new());
    // What another call has written so far has to be told from what this one will write.
    let is_busy = work.open_calls().any(|call| call.may_write());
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
        let (position, found) = (work.ledger().position(), work.read(path)?);
        work.images().save(&found)?;
        let mut before = Reading {
            position,
            state: work.contents().state_of(path, &found)?,
        };
        if *truncated {
            before = last_known(work, &work.log_of(path), Evidence::Declared)?;
        } else if is_busy
            && work
                .log_of(path)
                .last()
                .is_none_or(|last| last.state.image != found.image)
        {
            readings.push((path.clone(), before));
        }
        let source = moved_from
            .as_ref()
            .map(|from| work.read(from))
            .transpose()?;
        let base = &source.as_ref().unwrap_or(&found).content;
        let expected = match change.apply(base.as_ref().map(|content| &content.bytes[..])) {
            Some(bytes) => Some(found.image.with_content(work.images().put(&bytes)?)),
            None => matches!(change, Described::Delete).then_some(Image::Absent),
        };
        all.push(Declared {
            path: path.clone(),
            before,
            expected,
        });
    }
    found::note(work, readings.clone()).or_log();
    for edit in all
        .iter_mut()
        .filter(|edit| readings.iter().any(|(path, _)| *path == edit.path))
    {
        edit.before = work.log_of(&edit.path).newest(edit.before, Position::LAST);
    }
    Ok(all)
}

/// What only an edit tool's hook knows.
#[derive(Debug, Clone, Copy)]
pub struct Tool<'a> {
    /// The text that it found in its one file.
    pub original: Option<&'a [u8]>,
}

/// Records the writes, and with them `closing`.
pub fn after(
    work: &mut Work,
    ran: &Ran,
    targets: &[Target],
    tool: Option<Tool>,
    closing: &[Record],
) -> Result<Vec<RepoPath>> {
    let mut as_saved = vec![None; ran.record.declared.len()];
    let mut observations = Vec::new();
    for (declared, saved) in ran.record.declared.iter().zip(&mut as_saved) {
        let path = declared.path.clone();
        let (position, found) = (work.ledger().position(), work.read(&path)?);
        if declared.expected != Some(found.image) {
            work.images().save(&found)?;
        }
        let target = targets.iter().find(|target| target.path == path);
        let change = target.map_or(&Described::Unknown, |target| &target.change);
        *saved = (found.content.as_ref()).and_then(|content| change.as_saved(&content.bytes));
        let change = saved.as_ref().unwrap_or(change);
        let source = target.and_then(|target| target.moved_from.clone());
        let is_whole = matches!(change, Described::Content(_) | Described::Delete)
            || found.image == Image::Absent
            || target.is_some_and(|target| target.truncated);
        let kind = match is_whole {
            true => WriteKind::Replace,
            false => WriteKind::Edit,
        };
        let edit = Edit {
            change,
            declared,
            source: source.as_ref().and_then(|from| ran.record.edit_of(from)),
            original: tool.and_then(|tool| tool.original),
        };
        let credit = Credit {
            part: if matches!(change, Described::Unknown) {
                Part::Content
            } else {
                Part::Described(edit)
            },
            origin: source.map_or(Origin::Unknown, Origin::MovedFrom),
            tool: tool.is_some(),
            means: match change {
                Described::Unknown if tool.is_none() => Means::Program,
                _ => Means::Hand,
            },
            ..ran.credit(Evidence::Declared, kind)
        };
        let after = Reading {
            position,
            state: work.contents().state_of(&path, &found)?,
        };
        observations.push(Observation {
            path,
            before: declared.before,
            after,
            credit: Some(credit),
        });
    }
    record(work, &observations, Some((ran.record, closing)))
}

/// An edit whose `before` never came: whatever is new in its files may be its.
pub fn unannounced(work: &mut Work, by: &Owner, targets: &[Target]) -> Result<Vec<RepoPath>> {
    let credit = Credit::new(by, Evidence::Unannounced, WriteKind::Edit, None);
    let (mut paths, mut observations) = (Vec::new(), Vec::new());
    for Target { path, .. } in targets {
        if work.is_ignored(path)? {
            continue;
        }
        paths.push(path.clone());
        let (log, after) = (work.log_of(path), found::save(work, path)?);
        // A twin of this `after` may have recorded the part that its input describes.
        let last = log.writes().next_back();
        if !last.is_some_and(|(_, write)| {
            write.by == *by && write.after.modified == after.state.modified
        }) {
            observations.push(Observation {
                path: path.clone(),
                before: last_known(work, &log, Evidence::Unannounced)?,
                after,
                credit: Some(credit.clone()),
            });
        }
    }
    record(work, &observations, None).map(|_| paths)
}

/// An edit whose `after` never came. It may have been denied, so even the change that it describes
/// is unsure, and any other is not its.
pub fn abandoned(work: &mut Work, call: &CallRecord) -> Result<()> {
    let by = call.session.clone().into();
    let mut observations = Vec::new();
    for edit in &call.declared {
        let (now, log) = (found::save(work, &edit.path)?, work.log_of(&edit.path));
        // Others may have gone on from what it left, which they read just before their record.
        let recorded = log
            .split_at(edit.before.position)
            .1
            .iter()
            .filter_map(|entry| {
                Some(Reading {
                    position: Position(entry.position.0 - 1),
                    state: entry.event.states()?.0,
                })
            });
        let mut readings = [now].into_iter().chain(recorded);
        if let Some(after) = readings.find(|it| edit.expected == Some(it.state.image)) {
            observations.push(Observation {
                path: edit.path.clone(),
                before: edit.before,
                after,
                credit: Some(Credit::new(
                    &by,
                    Evidence::Unsure,
                    WriteKind::Edit,
                    Some("edit"),
                )),
            });
        }
    }
    record(work, &observations, Some((call, &[]))).map(drop)
}
