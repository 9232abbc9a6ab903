//! Files that git could not see before a call and can after it: an ignore rule has changed, or a
//! nested repository has lost its `.git`. Nobody saw them being written, so they are unsure.

use std::collections::BTreeSet;

use super::scan::Scan;
use crate::error::Result;
use crate::ledger::{
    CallRecord, Evidence, FileState, Image, Means, Occasion, Position, Reading, WriteKind,
};
use crate::limits;
use crate::path::RepoPath;
use crate::record::{Credit, Observation, record};
use crate::session::SessionId;
use crate::work::snapshot::{self, Copies};
use crate::work::{Work, generated};

/// What is out of sight now.
pub fn before(work: &Work) -> Result<BTreeSet<RepoPath>> {
    Ok(work.snapshot(Copies::Skip)?.hidden)
}

/// For a call that is not scanned, and before which `hidden` was out of sight.
pub fn after(work: &mut Work, call: &CallRecord, hidden: &BTreeSet<RepoPath>) -> Result<()> {
    if hidden.is_empty() {
        return Ok(());
    }
    work.close_repo();
    work.refresh()?;
    let found = observe(work, call, (hidden, &Scan::take(work)?), |_, _| Vec::new())?;
    record(work, &found, None).map(drop)
}

/// `also` gives the other sessions whose commands may have brought a file to light.
pub(super) fn observe(
    work: &Work,
    call: &CallRecord,
    (hidden, now): (&BTreeSet<RepoPath>, &Scan),
    also: impl Fn(&RepoPath, Image) -> Vec<(SessionId, String)>,
) -> Result<Vec<Observation<'static>>> {
    let files = now.snapshot.files.iter();
    let mut files = Vec::from_iter(files.filter(|(path, _)| snapshot::is_hidden(hidden, path)));
    if files.len() > limits::REVEALED_FILES {
        files.retain(|(path, _)| !generated::is_disposable(path.as_path()));
    }
    let head = now.snapshot.head.commit;
    let committed = Reading {
        position: Position::default(),
        state: FileState::committed(head),
    };
    let (mut observations, credit) = (
        Vec::new(),
        once_cell::unsync::Lazy::new(|| credit(work, call)),
    );
    for (path, seen) in files {
        // What `git add` brought to light is work on the index.
        if matches!(seen.image, Image::Gitlink(_)) || work.rules_cover(path, false)? {
            continue;
        }
        // Lines that had owners before they were hidden keep them.
        let mut before = work.log_of(path).newest(committed, call.opened);
        before.position = call.opened;
        observations.extend(now.reading(path).map(|after| Observation {
            path: path.clone(),
            before,
            after,
            credit: Some(Credit {
                also: also(path, seen.image),
                ..credit.clone()
            }),
        }));
    }
    Ok(observations)
}

fn credit(work: &Work, call: &CallRecord) -> Credit<'static> {
    let (by, label) = (call.session.clone().into(), work.label_of(call));
    let label = label.as_deref().unwrap_or("edit");
    Credit {
        means: Means::Revealed,
        text: Some(call.command.map_or(0, Occasion::fingerprint)),
        ..Credit::new(&by, Evidence::Unsure, WriteKind::Edit, Some(label))
    }
}
