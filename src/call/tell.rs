//! Gathers what the notice is made from. The ledger's records rule most files out; only one that
//! would be named is folded, to see whether the other's work is still uncommitted.

use std::collections::BTreeSet;

use super::Call;
use crate::changes::is_onetree_commit;
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{Event, Record, State, Writer};
use crate::notice::{self, Change, Notice, OutputContext, Reader};
use crate::path::{self, RepoPath};
use crate::session::{Owner, SessionId};
use crate::shell::{Git, Invocation, Script};
use crate::work::{FileLog, Work};

/// Where the session stands in the checkout; its root if the session is outside.
pub fn folder(work: &Work, call: &Call) -> RepoPath {
    work.checkout()
        .locate(&path::follow(&call.cwd))
        .unwrap_or_default()
}

/// Whether another session may have written to the file within the window.
fn may_be_foreign(work: &Work, log: &FileLog, reader: &Owner) -> bool {
    let recent = |at| work.now().since(at) <= work.config().notice.window;
    let other = |owner: &Owner| owner != reader && *owner != Owner::User;
    let mut folded = log
        .checkpoint
        .iter()
        .flat_map(|checkpoint| &checkpoint.writers);
    folded.any(|writer| reader.session() != Some(&writer.id) && writer.written.is_some_and(recent))
        || log
            .entries
            .iter()
            .filter(|entry| recent(entry.at))
            .any(|entry| match &entry.event {
                Event::Write(write) if write.carried.is_some() => true,
                Event::Write(write) => other(&write.by) && write.raises_notices(),
                Event::Claim { to, .. } => other(to),
                Event::Found(_) => false,
            })
}

pub fn foreign_paths(work: &Work, reader: &Owner) -> Vec<RepoPath> {
    let mut paths = work.ledger().paths();
    paths.retain(|path| may_be_foreign(work, &work.live_log_of(path), reader));
    paths
}

/// The lines for a result with this output, from a call that wrote these files.
pub fn lines(
    work: &mut Work,
    call: &Call,
    script: Option<&Script>,
    output: &[u8],
    written: &[RepoPath],
) -> Result<Vec<String>> {
    let mut sessions = work.ledger().state().sessions.keys();
    if sessions.all(|other| *other == call.caller.id) {
        return Ok(Vec::new());
    }
    let mut paths: BTreeSet<RepoPath> = named(work, call, script, output).into_iter().collect();
    paths.extend(written.iter().cloned());
    let hint = how_to_commit(work, call, &paths).or_log().flatten();
    Ok(hint.into_iter().chain(notice(work, call, paths)?).collect())
}

/// Said once, since an agent that knows only git would stage its part of a file by hand.
fn how_to_commit(
    work: &mut Work,
    call: &Call,
    paths: &BTreeSet<RepoPath>,
) -> Result<Option<String>> {
    let (id, owner) = (&call.caller.id, call.caller.owner());
    let is_due = |state: &State| !state.told.get(id).is_some_and(|told| told.of_commit);
    if !is_due(work.ledger().state()) {
        return Ok(None);
    }
    for path in paths {
        let log = work.live_log_of(path);
        if !log.may_hold(id) || !may_be_foreign(work, &log, &owner) {
            continue;
        }
        let mut writers = work.owners().writers(path, &log)?;
        writers.retain(|it| it.written.is_some() && !it.probably);
        let is_neighbour =
            |it: &Writer| work.sessions().is_neighbour(&owner, &it.id.clone().into());
        if writers.iter().any(|it| it.id == *id) && writers.iter().any(is_neighbour) {
            let line = notice::how_to_commit(path, &folder(work, call));
            let is_first = work.append_if(&[Record::ToldOfCommit(id.clone())], is_due)?;
            return Ok(is_first.then_some(line));
        }
    }
    Ok(None)
}

fn notice(work: &mut Work, call: &Call, paths: BTreeSet<RepoPath>) -> Result<Option<String>> {
    let (id, owner, state) = (&call.caller.id, call.caller.owner(), work.ledger().state());
    let mut changes = Vec::new();
    for path in paths {
        let told = state
            .told
            .get(id)
            .and_then(|told| told.named.get(&path))
            .copied();
        if told.is_some_and(|told| work.now().since(told) < work.config().notice.quiet) {
            continue;
        }
        let log = work.live_log_of(&path);
        if may_be_foreign(work, &log, &owner) {
            let writers = work.owners().writers(&path, &log)?.into_iter();
            changes.extend(writers.filter_map(|writer| {
                Some(Change {
                    path: path.clone(),
                    written: writer.written?,
                    probably: writer.probably,
                    writer: writer.id,
                    told,
                })
            }));
        }
    }
    if changes.is_empty() {
        return Ok(None);
    }
    let reader = Reader {
        owner: &owner,
        folder: &folder(work, call),
        sessions: work.sessions(),
        settings: &work.config().notice,
        now: work.now(),
    };
    let Some(notice) = Notice::compose(changes, &reader) else {
        return Ok(None);
    };
    // Better said twice than not at all.
    let is_first = mark_named(work, id, notice.named().cloned().collect()).unwrap_or(true);
    Ok(is_first.then(|| notice.to_string()))
}

/// False where a twin of this `after`, or a parallel call, has named them all meanwhile.
fn mark_named(work: &mut Work, id: &SessionId, paths: Vec<RepoPath>) -> Result<bool> {
    let times = |state: &State| -> Vec<_> {
        let told = state.told.get(id);
        paths
            .iter()
            .map(|path| told?.named.get(path).copied())
            .collect()
    };
    let known = times(work.ledger().state());
    let record = Record::Named(id.clone(), work.now(), paths.clone());
    work.append_if(&[record], |state| {
        times(state)
            .iter()
            .zip(&known)
            .any(|(now, known)| now == known)
    })
}

fn named(work: &Work, call: &Call, script: Option<&Script>, output: &[u8]) -> Vec<RepoPath> {
    if script.is_some_and(only_commits) {
        return Vec::new();
    }
    let index = once_cell::unsync::Lazy::new(|| work.repo().and_then(|repo| repo.index()).ok());
    let tracked = |visit: &mut dyn FnMut(&[u8])| {
        if let Some(index) = &*index {
            (index.entries().iter()).for_each(|entry| visit(entry.path(index)));
        }
    };
    let context = OutputContext {
        root: &work.checkout().root,
        folder: &call.cwd,
        script,
        tracked: &tracked,
    };
    notice::named(output, work.ledger().raw_paths(), &context)
}

/// `onetree commit` says itself whose lines it names, and its hooks see nobody else's.
fn only_commits(script: &Script) -> bool {
    let adds_no_names = |it: &Invocation| {
        matches!(it.program(), "cd" | "head" | "tail")
            || Git::of(it).is_some_and(|git| matches!(git.verb(), "add" | "rm" | "push"))
    };
    let invocations = script.invocations();
    invocations.iter().any(is_onetree_commit)
        && invocations
            .iter()
            .all(|it| is_onetree_commit(it) || adds_no_names(it))
}
