//! Work changing hands.

use std::collections::BTreeSet;

use super::{FileStatus, Request, staged_by, status};
use crate::error::{Error, Result};
use crate::git::Head;
use crate::ledger::{Claimed, Event, Events, FileRecord, FileState, Memo, Record};
use crate::path::RepoPath;
use crate::record::found;
use crate::session::{Owner, SessionId};
use crate::text;
use crate::time::Timestamp;
use crate::work::Work;

pub(super) fn claim_record(path: &RepoPath, claim: Event) -> Record {
    let events = Events {
        revises: None,
        at: Timestamp::now(),
        events: vec![claim],
    };
    Record::File(path.clone(), FileRecord::Events(events))
}

/// Takes over the changes in the request's paths, or only those of `from`. Returns the files.
pub fn claim(
    work: &mut Work,
    request: &Request,
    from: Option<&Owner>,
    force: bool,
) -> Result<Vec<RepoPath>> {
    let to = &request.owner;
    let givers = |file: &FileStatus| -> Vec<Owner> {
        file.owners()
            .filter(|owner| *owner != to && from.is_none_or(|from| from == *owner))
            .cloned()
            .collect()
    };
    let mut files = status(work, false)?;
    files.retain(|file| {
        request.covers(&file.path)
            && (!givers(file).is_empty() || from.is_none() && file.summary.doubt.is_some())
    });
    let sessions = work.sessions();
    let mut neighbours = BTreeSet::from_iter(files.iter().flat_map(givers));
    neighbours.retain(|owner| sessions.is_neighbour(to, owner));
    if !force && !neighbours.is_empty() {
        let theirs = (files.iter()).filter(|file| file.owners().any(|it| neighbours.contains(it)));
        let theirs = theirs.map(|file| request.name(&file.path));
        let theirs = text::list(theirs, work.config().notice.max_files);
        let names = sessions.names(&neighbours);
        let problem =
            format!("nothing was claimed: {names} has not ended, and has work in {theirs}");
        let force = request.command(" --force");
        return Err(Error::new(problem).hint(format!("if that work really is yours now: {force}")));
    }
    let mut records = Vec::new();
    for file in &files {
        let from = from.cloned().map_or(Claimed::Everything, Claimed::Of);
        let (found, to) = (Some(found::save(work, &file.path)?.state), to.clone());
        records.push(claim_record(&file.path, Event::Claim { found, from, to }));
    }
    work.append(&records)?;
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// The records that make a sub-agent's work its heir's.
pub fn hand_over(work: &Work, from: &SessionId, heir: &SessionId) -> Vec<Record> {
    let claim = Event::Claim {
        found: None,
        from: Claimed::Of(from.clone().into()),
        to: heir.clone().into(),
    };
    if from == heir {
        return Vec::new();
    }
    let paths = work.owners().paths_of(from);
    let staged = staged_by(work, &from.clone().into()).iter();
    let staged = staged.map(|it| Record::Memo(heir.clone().into(), Memo::Staged(it.clone())));
    let claims = paths.iter().map(|path| claim_record(path, claim.clone()));
    let (commits, maker) = (work.commits(), Some(from.clone().into()));
    let made = work.ledger().state().commits.iter().map(|(id, ..)| *id);
    let made = commits.hand_over(
        made.filter(|id| commits.owner(*id) == maker),
        &heir.clone().into(),
    );
    claims.chain(staged).chain(made).collect()
}

/// The record that makes an owner's lines in a file, as it was last known, the user's under `head`.
pub fn give_up(work: &Work, owner: &Owner, path: &RepoPath, head: &Head) -> Option<Record> {
    let claim = Event::Claim {
        found: Some(FileState {
            head: head.commit,
            ..work.live_log_of(path).last()?.state
        }),
        from: Claimed::Of(owner.clone()),
        to: Owner::User,
    };
    Some(claim_record(path, claim))
}
