//! A call's `after`.

use super::site::Site;
use super::{Action, Done, Running, lifecycle, news, tell, wrapped};
use crate::error::Result;
use crate::ledger::{CallRecord, Record, Watch};
use crate::notice::Listener;
use crate::observe::declared::{self, Tool};
use crate::observe::{Observed, Ran, scan};
use crate::process::{Stream, Tap};
use crate::shell::{self, Script};
use crate::time::Timestamp;

impl Running<'_> {
    /// Runs `command`, giving it something to feed its output to, and returns what is worth
    /// searching of that output.
    pub(super) fn listen<T>(&mut self, command: impl FnOnce(Tap) -> T) -> (T, Vec<u8>) {
        let Some(site) = self.sites.first_mut() else {
            return (command(&mut |_, _| {}), Vec::new());
        };
        let (root, owner) = (site.work.checkout().root.clone(), self.call.caller.owner());
        let mut seen = None;
        let mut listener = Listener::new(&root, || {
            let news = site.work.refresh().is_ok()
                && seen.replace(site.work.ledger().revision())
                    != Some(site.work.ledger().revision());
            if news {
                tell::foreign_paths(&site.work, &owner)
            } else {
                Vec::new()
            }
        });
        let result = command(&mut |stream, bytes| listener.feed(stream, bytes));
        self.is_mid_line = listener.unfinished().any(Stream::goes_to_stderr);
        (result, listener.finish())
    }

    pub fn finish(&mut self, done: Done) {
        let ended = Timestamp::now();
        let mut lines = Vec::new();
        self.each_site(|running, site| {
            let (caller, work) = (&running.call.caller, &mut site.work);
            if running.setup.attended {
                work.refresh()?;
            }
            let record = work
                .ledger()
                .state()
                .unfinished(&caller.id, running.key)
                .cloned();
            if record.is_none() && !running.planned.contains(&work.checkout().root) {
                return Ok(());
            }
            // What cannot be recorded must not keep the session from hearing of others.
            let observed = lifecycle::see(work, caller)
                .and_then(|()| running.observe(site, record.as_ref(), done, ended));
            let observed = running.tolerate(observed).unwrap_or_default();
            if running.setup.silent {
                return Ok(());
            }
            let work = &mut site.work;
            let told = news::lines(work, running.call, &observed.losses);
            lines.extend(running.tolerate(told).into_iter().flatten());
            lines.extend(tell::notice(
                work,
                running.call,
                running.script.as_ref(),
                done.output,
                &observed.written,
            )?);
            work.compact_if_due()
        });
        let start = if self.is_mid_line { "\n" } else { "" };
        self.answer.notice = (!lines.is_empty()).then(|| start.to_owned() + &lines.join("\n"));
    }

    fn observe(
        &self,
        site: &mut Site,
        record: Option<&CallRecord>,
        done: Done,
        ended: Timestamp,
    ) -> Result<Observed> {
        let (work, caller) = (&mut site.work, &self.call.caller);
        let Some(record) = record else {
            news::check_branch(work, &caller.id, false)?;
            let edited = matches!(self.call.action, Action::Edit(_)) && !done.failed;
            return if edited {
                declared::unannounced(work, &caller.owner(), &site.targets)
            } else {
                Ok(Observed::default())
            };
        };
        let closing = Record::Finished(caller.id.clone(), Some(record.key), ended);
        if record.watch == Watch::Nothing
            && (record.declared.is_empty() || done.failed && record.command.is_none())
        {
            news::check_branch(work, &caller.id, false)?;
            return work.append(&[closing]).map(|()| Observed::default());
        }
        // As it was at the `before`: the session's folder may have changed, and the text be missing.
        let command = work.command_of(record);
        let script = command.as_ref().map(|(text, cwd)| Script::parse(text, cwd));
        let label = command.map(|(text, _)| shell::label(&text));
        let ran = Ran {
            record,
            by: caller.owner(),
            ended,
            script: script.as_ref(),
            label,
            moved_head: None,
        };
        if !self.setup.attended && matches!(record.watch, Watch::Trace | Watch::Wrapper) {
            news::check_branch(work, &caller.id, false)?;
            return wrapped::after(work, &ran, done, closing);
        }
        let tool = (!self.setup.attended).then_some(Tool {
            original: done.original,
        });
        let (mut observed, moved_head) = match self.outcome() {
            Some(outcome) => (outcome.observed(work, &ran)?, outcome.moved_head(work)),
            None => (Observed::default(), false),
        };
        let Watch::Scan(snapshot) = record.watch else {
            news::check_branch(work, &caller.id, moved_head)?;
            observed.extend(declared::after(
                work,
                &ran,
                &site.targets,
                tool,
                Some(closing),
            )?);
            return Ok(observed);
        };
        observed.extend(declared::after(work, &ran, &site.targets, None, None)?);
        observed.extend(scan::after(work, &ran, snapshot, Some(closing))?);
        news::check_branch(work, &caller.id, moved_head || ran.may_have_switched())?;
        if done.still_running {
            let (began, watch) = (Timestamp::now(), Watch::Scan(scan::before(work)?));
            work.append(&[Record::Began(CallRecord {
                began,
                ready: began,
                background: true,
                watch,
                ..record.clone()
            })])?;
        }
        Ok(observed)
    }
}
