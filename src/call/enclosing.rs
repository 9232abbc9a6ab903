//! The scanned command that this process is part of, as in `sed -i … f && onetree commit`. A scan
//! records at a command's end, which is too late for a commit, so this records the part so far.

use super::{Action, Answer, Call, branch_news, tell, unattended};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::Watch;
use crate::observe::{Ran, scan};
use crate::record::abandoned;
use crate::session::Caller;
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
    unattended::abandon(work, abandoned::had_process).or_log();
    unattended::catch_up(work).or_log();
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
    branch_news::check(work, &caller.id, ran.may_have_switched())?;
    let call = Call {
        caller: caller.clone(),
        cwd,
        id: None,
        action: Action::Shell(text),
    };
    let lines = tell::lines(work, &call, Some(&script), &[], &written)?;
    Ok(Answer {
        notice: (!lines.is_empty()).then(|| lines.join("\n")),
        ..Answer::default()
    })
}
