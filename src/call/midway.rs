//! An onetree that starts in the middle of a scanned command, as in `sed -i … f && onetree commit`.
//! A scan records at the command's end, which is too late for it, so it records the part so far.

use super::{Action, Answer, Call, news, tell};
use crate::error::Result;
use crate::ledger::{CallRecord, Watch};
use crate::observe::{Ran, scan};
use crate::session::Caller;
use crate::shell::{self, Script};
use crate::time::Timestamp;
use crate::work::Work;

/// Records what the command that this process is part of has written, and says what the `after`
/// would have said of that. `is_it` tells that command's text.
pub fn catch_up(
    work: &mut Work,
    caller: &Caller,
    is_it: impl Fn(&Script) -> bool,
) -> Result<Answer> {
    // An older call may never have run, its permission denied, and must not be credited.
    let enclosing = work
        .open_calls()
        .filter(|call| call.session == caller.id)
        .filter(|call| call.process.is_none_or(|it| it.pid != std::process::id()))
        .filter_map(|call| {
            let (text, cwd) = work.command_of(call)?;
            let script = Script::parse(&text, &cwd);
            is_it(&script).then(|| (call.clone(), text, cwd, script))
        })
        .last();
    let Some((
        record @ CallRecord {
            watch: Watch::Scan(snapshot),
            ..
        },
        text,
        cwd,
        script,
    )) = enclosing
    else {
        return Ok(Answer::default());
    };
    let ran = Ran {
        record: &record,
        by: caller.owner(),
        ended: Timestamp::now(),
        script: Some(&script),
        label: Some(shell::label(&text)),
        moved_head: None,
    };
    let observed = scan::so_far(work, &ran, snapshot)?;
    news::check_branch(work, &caller.id, ran.may_have_switched())?;
    let call = Call {
        caller: caller.clone(),
        cwd,
        id: None,
        action: Action::Shell(text),
    };
    let mut lines = Vec::from_iter(news::wiped(work, &call, &observed.losses));
    lines.extend(tell::notice(
        work,
        &call,
        Some(&script),
        &[],
        &observed.written,
    )?);
    Ok(Answer {
        notice: (!lines.is_empty()).then(|| lines.join("\n")),
        ..Answer::default()
    })
}
