//! Makes what hooks changed the caller's work in the checkout, whether they then passed or failed.
//!
//! Only the files of the commit count: the caller's, and those that a hook staged.

use std::collections::BTreeSet;

use super::hooks::Place;
use super::plan::Plan;
use super::{Note, Tell};
use crate::error::Result;
use crate::git::{Content, Mode, lines};
use crate::ledger::{Evidence, Image, OnDisk, WriteKind};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::view::{Changes, View};
use crate::work::{Moment, Replacement, Work, Written};

/// How the ledger names these writes.
const COMMAND: &str = "a hook of onetree commit";
/// How often a fix is merged anew because someone wrote the file just then.
const ATTEMPTS: usize = 20;

/// The caller's files before hooks run in the checkout itself.
pub(super) struct Watch(Vec<(RepoPath, Moment)>);

impl Watch {
    pub fn begin(work: &Work, place: &Place, plan: &Plan) -> Result<Self> {
        let paths = plan
            .changes
            .keys()
            .filter(|_| !matches!(place, Place::View(_)));
        paths
            .map(|path| Ok((path.clone(), saved_now(work, path)?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn finish(
        self,
        work: &mut Work,
        owner: &Owner,
        place: &Place,
        plan: &Plan,
        staged: Option<&Changes>,
        tell: Tell,
    ) -> Result<()> {
        work.refresh()?;
        let fixed = match place {
            Place::View(view) => {
                let paths: BTreeSet<_> = plan
                    .changes
                    .keys()
                    .chain(staged.into_iter().flat_map(Changes::keys))
                    .collect();
                let mut fixed = Vec::new();
                for path in paths {
                    if bring_back(work, owner, view, plan, path, tell)? {
                        fixed.push(path.clone());
                    }
                }
                fixed
            }
            _ => self.record(work, owner)?,
        };
        if !fixed.is_empty() {
            tell(Note::Fixed(fixed));
        }
        Ok(())
    }

    /// Credits the caller with the changes to its files that no other call accounts for.
    fn record(self, work: &mut Work, owner: &Owner) -> Result<Vec<RepoPath>> {
        let (mut records, mut paths) = (Vec::new(), Vec::new());
        for (path, before) in self.0 {
            // A session that began while the hooks ran may be writing it.
            work.await_writers(owner, &path)?;
            let after = saved_now(work, &path)?;
            let gaps = work.gaps(
                &path,
                &work.log_of(&path),
                Evidence::Declared,
                before,
                after,
            )?;
            paths.extend((!gaps.is_empty()).then(|| path.clone()));
            for gap in gaps {
                let mut written =
                    Written::new(&path, gap, owner, Evidence::Declared, WriteKind::Edit);
                written.write.command = Some(COMMAND.to_owned());
                records.push(written.into());
            }
        }
        work.append(&records).map(|()| paths)
    }
}

fn saved_now(work: &Work, path: &RepoPath) -> Result<Moment> {
    let (at, found) = (Timestamp::now(), work.read(path)?);
    work.images().save(&found)?;
    Ok(Moment {
        at,
        side: work.side_of(path, &found)?,
    })
}

/// Merges the view's change of one file into the checkout's. Says whether that was written.
fn bring_back(
    work: &mut Work,
    owner: &Owner,
    view: &View,
    plan: &Plan,
    path: &RepoPath,
    tell: Tell,
) -> Result<bool> {
    let head = plan.head().commit;
    let given = match plan.changes.get(path) {
        Some(content) => content.clone(),
        None => work.repo()?.content(head, path)?,
    };
    let clean = |work: &Work, found: &OnDisk| {
        found
            .content
            .as_ref()
            .map(|content| work.checked_in(path, content, head))
            .transpose()
    };
    let has_no_copy =
        |found: &OnDisk| matches!(found.image, Image::Large { .. } | Image::Gitlink(_));
    let in_view = OnDisk::in_checkout(view.checkout(), path)?;
    let fixed = clean(work, &in_view)?;
    if fixed == given
        || has_no_copy(&in_view)
        || given
            .as_ref()
            .is_some_and(|given| given.mode == Mode::Gitlink)
    {
        return Ok(false);
    }
    for attempt in 1.. {
        work.await_writers(owner, path)?;
        let found = work.read(path)?;
        let current = clean(work, &found)?;
        let (merged, complete) = match has_no_copy(&found) {
            true => (None, false),
            false => merge(given.as_ref(), current.as_ref(), fixed.as_ref()),
        };
        let (changes, image) = (merged != current, found.image);
        if changes {
            let content = merged
                .map(|content| work.checked_out_like(path, content, &found))
                .transpose()?;
            let replacement = Replacement {
                path: path.clone(),
                found,
                content,
                carried: None,
            };
            match work.replace(owner, WriteKind::Edit, COMMAND, vec![replacement]) {
                Err(_) if attempt < ATTEMPTS && work.read(path)?.image != image => continue,
                written => written?,
            }
        }
        if !complete {
            tell(Note::FixDidNotFit(path.clone()));
        }
        return Ok(changes);
    }
    Ok(false)
}

/// `current` with the change from `given` to `fixed`, and whether all of that fitted.
fn merge(
    given: Option<&Content>,
    current: Option<&Content>,
    fixed: Option<&Content>,
) -> (Option<Content>, bool) {
    let is_text = |content: &Content| {
        matches!(content.mode, Mode::File | Mode::Executable) && lines::is_mergeable(&content.bytes)
    };
    match (given, current, fixed) {
        _ if current == given || current == fixed => (fixed.cloned(), true),
        (Some(given), Some(current), Some(fixed))
            if [given, current, fixed].into_iter().all(is_text) =>
        {
            let merged = lines::overlay(&given.bytes, &current.bytes, &fixed.bytes);
            let mode = if current.mode == given.mode {
                fixed.mode
            } else {
                current.mode
            };
            (
                Some(Content {
                    mode,
                    bytes: merged.text,
                }),
                merged.complete,
            )
        }
        _ => (current.cloned(), false),
    }
}
