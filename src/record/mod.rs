//! The one way from what an observer saw to what the ledger says.
//!
//! A file's events follow the order in which it was read. A call reports when it ends, and by then
//! others may have read the file with its change in it. So [`record`] lays out all that happened to
//! the file since the call first read it, credits the call with its part, and revises those events.

pub mod abandoned;
mod bare_text;
pub mod compact;
mod described;
mod divide;
pub mod found;
pub mod head_moves;
mod hidden_wipe;
mod late_writes;
mod literals;
pub mod losses;
mod passages;
pub mod patch;
mod place_edit;
mod renames;
pub mod replace;
mod timeline;
pub mod writers;

use std::collections::BTreeSet;
use std::rc::Rc;

use bare_text::BareText;
pub use described::{Described, Replacement};
pub use divide::{Contender, Writing};
pub use literals::Literals;
pub use place_edit::Edit;
use timeline::Timeline;

use crate::error::Result;
use crate::ledger::{
    CallRecord, Evidence, FileState, ImageId, Means, Position, Reading, Record, Write, WriteKind,
};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::{FileLog, Work};

/// One file, read before and after somebody may have written it. Both images have been saved.
pub struct Observation<'a> {
    pub path: RepoPath,
    pub before: Reading,
    pub after: Reading,
    /// `None` where the observer only found the file like this.
    pub credit: Option<Credit<'a>>,
}

/// Whose a change is, and how that is known.
#[derive(Clone)]
pub struct Credit<'a> {
    pub by: Owner,
    pub evidence: Evidence,
    pub kind: WriteKind,
    pub part: Part<'a>,
    pub origin: Origin,
    /// The command, cut to one short line.
    pub command: Option<String>,
    /// Made by an agent's edit tool.
    pub tool: bool,
    pub means: Means,
    /// For an unsure change: the other sessions whose commands were running, with those commands.
    pub also: Vec<(SessionId, String)>,
    /// For an unsure change: the fingerprint of the command's text.
    pub text: Option<u32>,
    /// For an unsure change: the commands that name the file, and may each get a part of it.
    pub contenders: Vec<Contender>,
    /// The text of a scanned edit, if a command that ran beside it may have wiped others' work here.
    pub may_follow_a_wipe: Option<Rc<Literals>>,
}

/// How much of what happened between the two readings is meant.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// Every change of content that nothing explains better.
    Content,
    /// All of it as one step, a move of HEAD included. The observer knows what was done.
    Whole,
    /// What an edit's input describes.
    Described(Edit<'a>),
}

/// Where the written lines come from, which decides whether they have owners already.
#[derive(Clone, PartialEq)]
pub enum Origin {
    /// Perhaps from a file with the same content that went in the same call.
    Unknown,
    MovedFrom(RepoPath),
    /// The call made the file from nothing, so it is neither end of a rename.
    Scratch,
    /// From the copy that this saved weave describes.
    Restored(ImageId),
}

impl Credit<'_> {
    pub fn new(by: &Owner, evidence: Evidence, kind: WriteKind, command: Option<&str>) -> Self {
        Self {
            by: by.clone(),
            evidence,
            kind,
            part: Part::Content,
            origin: Origin::Unknown,
            command: command.map(str::to_owned),
            tool: false,
            means: Means::Program,
            also: Vec::new(),
            text: None,
            contenders: Vec::new(),
            may_follow_a_wipe: None,
        }
    }

    fn write(&self, since: Position, before: FileState, after: FileState) -> Write {
        Write {
            by: self.by.clone(),
            evidence: self.evidence,
            before,
            after,
            since,
            command: self.command.clone(),
            kind: self.kind,
            tool: self.tool,
            means: self.means,
            also: self.also.clone(),
            text: self.text,
            carried: match self.origin {
                Origin::Restored(weave) => Some(weave),
                _ => None,
            },
        }
    }
}

/// The call that an observer reports on, and the records that end it.
pub type Closing<'a> = (&'a CallRecord, &'a [Record]);

/// Records the observations and the losses among them, and returns the files that surely were
/// written. Of two reports that close the same call, the first counts. A file that cannot be
/// recorded keeps no other from it.
pub fn record(
    work: &mut Work,
    observations: &[Observation],
    closing: Option<Closing>,
) -> Result<Vec<RepoPath>> {
    let paths: BTreeSet<_> = observations.iter().map(|it| &it.path).collect();
    let (written, at_risk, failure) = work.transact(
        |path| paths.contains(path),
        |work| {
            let state = work.ledger().state();
            if closing.is_some_and(|(call, _)| state.unfinished(&call.session, call.key).is_none())
            {
                return Ok(Default::default());
            }
            let others = work
                .open_calls()
                .filter(|call| closing.is_none_or(|(own, _)| !call.is(own)));
            let editing: Vec<_> = others.filter(|call| !call.declared.is_empty()).collect();
            let (mut timelines, mut at_risk, mut failure) = (Vec::new(), Vec::new(), None);
            for observation in observations {
                let log = work.log_of(&observation.path);
                match Timeline::of(work, &log, observation, &editing) {
                    Ok(timeline) => {
                        if may_have_taken_work(&log, observation, &timeline) {
                            at_risk.push(observation.path.clone());
                        }
                        timelines.push(timeline);
                    }
                    Err(error) => failure = Some(error),
                }
            }
            match renames::link(work, &mut timelines) {
                Ok(changed_since) => at_risk.extend(changed_since),
                Err(error) => failure = Some(error),
            }
            let sure = timelines.iter().filter(|it| it.is_surely_written());
            let written: Vec<_> = sure.map(|it| it.observation.path.clone()).collect();
            let mut records: Vec<_> = timelines
                .into_iter()
                .flat_map(Timeline::into_records)
                .collect();
            records.extend(
                closing
                    .into_iter()
                    .flat_map(|(_, records)| records)
                    .cloned(),
            );
            Ok((records, (written, at_risk, failure)))
        },
    )?;
    losses::report(work, &at_risk)?;
    failure.map_or(Ok(written), Err)
}

/// False where the records alone show that nobody else's work went or was committed. That spares
/// an edit's hook the fold.
fn may_have_taken_work(log: &FileLog, seen: &Observation, timeline: &Timeline) -> bool {
    let Some(credit) = &seen.credit else {
        return timeline.has_news() && !log.is_empty();
    };
    let (before, after) = (seen.before.state, seen.after.state);
    let had_work = !log.is_empty() || before.image.has_content();
    let is_all_own = || (credit.by.session()).is_some_and(|id| log.is_solely(id, before.image));
    let wipes = match credit.kind {
        WriteKind::Unstated if !credit.evidence.is_sure() => true,
        WriteKind::Replace | WriteKind::Unstated => !is_all_own(),
        WriteKind::Edit => {
            credit.means == Means::Hand && log.has_session_besides(&credit.by) && !is_all_own()
        }
        kind => kind == WriteKind::Discard,
    };
    let changed_unseen = timeline.has_unexplained()
        || log
            .last()
            .is_some_and(|last| last.state.image != before.image);
    timeline.has_news()
        && (timeline.revises()
            || had_work && (wipes || before.head != after.head)
            || changed_unseen)
}
