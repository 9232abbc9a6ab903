//! Scanned commands that are still running: the one that this process is part of, as in
//! `sed -i … f && onetree commit`, and those in the background. A scan records at a command's end,
//! which is too late for a commit, so this records the part so far.

use super::{Action, Answer, Call, news, tell};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::Watch;
use crate::observe::{Ran, scan};
use crate::session::{Caller, SessionId};
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Work;

/// Records what the command that this process is part of has written, and gives the notice
/// for those files. `is_it` tells that command's text.
pub fn catch_up(
    work: &mut Work,
    caller: &Caller,
    is_it: impl Fn(&Script) -> bool,
) -> Result<Answer> {
    background(work, &caller.id).or_log();
    // An older call may never have run, its permission denied, and must not be credited.
    let enclosing = work
        .open_calls()
        .filter(|call| call.session == caller.id && !call.background)
        .filter(|call| call.process.is_none_or(|it| it.pid != std::process::id()))
        .filter_map(|call| {
            let (text, cwd) = work.command_of(call)?;
            let script = Script::parse(&text, &cwd);
            is_it(&script).then(|| (call.clone(), text, cwd, script))
        })
        .last();
    let Some((record, text, cwd, script)) = enclosing else {
        return Ok(Answer::default());
    };
    let Watch::Scan(baseline) = record.watch else {
        return Ok(Answer::default());
    };
    let ran = Ran::new(work, &record, Timestamp::now());
    let written = scan::after(work, &ran, baseline, Some(&record))?;
    news::check_branch(work, &caller.id, ran.may_have_switched())?;
    let call = Call {
        caller: caller.clone(),
        cwd,
        id: None,
        action: Action::Shell(text),
    };
    Ok(Answer {
        notice: tell::notice(work, &call, Some(&script), &[], &written)?,
        ..Answer::default()
    })
}

/// Records what has changed while the session's background commands ran.
pub(super) fn background(work: &mut Work, id: &SessionId) -> Result<()> {
    let running = work
        .open_calls()
        .filter(|call| call.background && call.session == *id);
    for call in Vec::from_iter(running.cloned()) {
        if let Watch::Scan(baseline) = call.watch {
            let ran = Ran::new(work, &call, Timestamp::now());
            scan::after(work, &ran, baseline, Some(&call))?;
        }
    }
    Ok(())
}
