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
use crate::time::Timestamp;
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
    let files = foreign_files(work, call, paths)?;
    let hint = how_to_commit(work, call, &files).or_log().flatten();
    Ok(hint.into_iter().chain(notice(work, call, files)).collect())
}

/// A file in which another session may have lines.
struct ForeignFile {
    path: RepoPath,
    /// When a notice last named it to the reader.
    named: Option<Timestamp>,
    writers: Vec<Writer>,
}

/// Without those of which the caller has nothing to hear, since each costs a fold.
fn foreign_files(work: &Work, call: &Call, paths: BTreeSet<RepoPath>) -> Result<Vec<ForeignFile>> {
    let (id, owner, mut files) = (&call.caller.id, call.caller.owner(), Vec::new());
    let told = work.ledger().state().told.get(id);
    for path in paths {
        let named = told.and_then(|told| told.named.get(&path)).copied();
        let is_quiet = named.is_some_and(|at| work.now().since(at) < work.config().notice.quiet);
        if is_quiet && told.is_some_and(|told| told.of_commit) {
            continue;
        }
        let log = work.live_log_of(&path);
        if may_be_foreign(work, &log, &owner) && (!is_quiet || log.may_hold(id)) {
            let writers = work.owners().writers(&path, &log)?;
            files.push(ForeignFile {
                path,
                named,
                writers,
            });
        }
    }
    Ok(files)
}

/// Said once, since an agent that knows only git would stage its part of a file by hand.
fn how_to_commit(work: &mut Work, call: &Call, files: &[ForeignFile]) -> Result<Option<String>> {
    let (id, owner) = (&call.caller.id, call.caller.owner());
    let is_due = |state: &State| !state.told.get(id).is_some_and(|told| told.of_commit);
    let is_shared = |file: &&ForeignFile| {
        let sure = file
            .writers
            .iter()
            .filter(|it| it.written.is_some() && !it.probably);
        let is_neighbour =
            |it: &Writer| work.sessions().is_neighbour(&owner, &it.id.clone().into());
        sure.clone().any(|it| it.id == *id) && sure.clone().any(is_neighbour)
    };
    let Some(file) = files
        .iter()
        .find(is_shared)
        .filter(|_| is_due(work.ledger().state()))
    else {
        return Ok(None);
    };
    let is_first = work.append_if(&[Record::ToldOfCommit(id.clone())], is_due)?;
    Ok(is_first.then(|| notice::how_to_commit(&file.path, &folder(work, call))))
}

fn notice(work: &mut Work, call: &Call, files: Vec<ForeignFile>) -> Option<String> {
    let (id, owner, mut changes) = (&call.caller.id, call.caller.owner(), Vec::new());
    for ForeignFile {
        path,
        named,
        writers,
    } in files
    {
        changes.extend(writers.into_iter().filter_map(|writer| {
            Some(Change {
                path: path.clone(),
                written: writer.written?,
                probably: writer.probably,
                writer: writer.id,
                told: named,
            })
        }));
    }
    if changes.is_empty() {
        return None;
    }
    let reader = Reader {
        owner: &owner,
        folder: &folder(work, call),
        sessions: work.sessions(),
        settings: &work.config().notice,
        now: work.now(),
    };
    let notice = Notice::compose(changes, &reader)?;
    // Better said twice than not at all.
    let is_first = mark_named(work, id, notice.named().cloned().collect()).unwrap_or(true);
    is_first.then(|| notice.to_string())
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
