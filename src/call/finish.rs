//! A call's `after`.

use super::site::Site;
use super::{Action, Done, Running, branch_news, lifecycle, news, tell, unattended, wrapped};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{CallRecord, ImageId, Watch};
use crate::notice::Listener;
use crate::observe::declared::{self, Target, Tool};
use crate::observe::{Ran, pending, revealed, runs_git, scan, trace};
use crate::path::RepoPath;
use crate::process::{Stream, Tap};
use crate::record::{compact, found, losses};
use crate::time::Timestamp;
use crate::work::Work;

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
        let (ended, mut lines) = (Timestamp::now(), Vec::new());
        self.each_site(|running, site| running.finish_in(site, done, ended, &mut lines));
        let start = if self.is_mid_line { "\n" } else { "" };
        self.answer.notice = (!lines.is_empty()).then(|| start.to_owned() + &lines.join("\n"));
    }

    /// Records the call in one checkout, and adds what the session should hear to `lines`.
    fn finish_in(
        &mut self,
        site: &mut Site,
        done: Done,
        ended: Timestamp,
        lines: &mut Vec<String>,
    ) -> Result<()> {
        let (call, work) = (self.call, &mut site.work);
        if self.setup.attended {
            work.refresh()?;
        }
        let state = work.ledger().state();
        let record = state.unfinished(&call.caller.id, self.key).cloned();
        if record.is_none() && !self.planned.contains(&work.checkout().root) {
            return Ok(());
        }
        // What cannot be recorded must not keep the session from hearing of others.
        let written = lifecycle::see(work, &call.caller).and_then(|()| match &record {
            Some(record) => self.observe(site, record, done, ended),
            None => self.observe_unannounced(site, done),
        });
        self.tolerate(self.note_staging(site));
        let (work, written) = (&mut site.work, self.tolerate(written).unwrap_or_default());
        let began = record.as_ref().map_or(ended, |call| call.began);
        // Recording an edit has reported all that happened to its files meanwhile.
        let may_hide_loss =
            |it: &CallRecord| it.watch != Watch::Nothing || written.len() < it.declared.len();
        if let Some(record) = record.filter(may_hide_loss) {
            self.tolerate(losses::report_after(work, &record));
        }
        // Its output will lack the session's work that has gone, so this is the time to say why.
        if !self.may_write && self.runs_git(&["status", "diff"]) {
            let own = work.owners().paths_of(&call.caller.id);
            self.tolerate(found::look_at(work, &own));
        }
        self.tolerate(self.compare_unscanned(work));
        if self.setup.silent {
            return Ok(());
        }
        lines.extend(
            self.tolerate(self.branch_lines(work, began))
                .unwrap_or_default(),
        );
        lines.extend(self.tolerate(news::lines(work, call)).unwrap_or_default());
        let script = self.script.as_ref();
        lines.extend(tell::lines(work, call, script, done.output, &written)?);
        // What background commands may yet explain cannot be folded.
        if work.ledger().wants_compaction(work.now()) {
            self.tolerate(unattended::catch_up(work));
        }
        compact::if_due(work)
    }

    pub(super) fn runs_git(&self, verbs: &[&str]) -> bool {
        self.script.as_ref().is_some_and(|it| runs_git(it, verbs))
    }

    /// For a call that had no `before`, or whose `before` had nothing to record.
    fn observe_unannounced(&self, site: &mut Site, done: Done) -> Result<Vec<RepoPath>> {
        let (work, caller) = (&mut site.work, &self.call.caller);
        branch_news::check(work, &caller.id, false)?;
        // Two files of settings may send the same `after`. Without an id, only its files tell an
        // edit from the last, so the change has to be the one that was expected of that.
        let mut calls = work.ledger().state().calls.iter().rev();
        let is_repeated = calls.any(|it| {
            it.key == self.key && it.session == caller.id && self.repeats(work, it, &site.targets)
        });
        match self.call.action {
            Action::Edit(_) if !done.failed && !is_repeated => {
                declared::unannounced(work, &caller.owner(), &site.targets)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn repeats(&self, work: &Work, earlier: &CallRecord, targets: &[Target]) -> bool {
        let is_same = |target: &Target| {
            let edit = earlier.edit_of(&target.path)?;
            let base = work
                .contents()
                .on_disk_form(&edit.path, edit.before.state.image);
            let base = base.or_log()?.map(|it| it.bytes);
            let made = target.change.apply(base.as_deref())?;
            Some(edit.expected?.saved()? == ImageId::of(&made))
        };
        self.call.id.is_some() || targets.iter().all(|it| is_same(it) == Some(true))
    }

    /// Records the call's writes and ends it. Returns the files that it surely wrote.
    fn observe(
        &self,
        site: &mut Site,
        record: &CallRecord,
        done: Done,
        ended: Timestamp,
    ) -> Result<Vec<RepoPath>> {
        let Site { work, targets } = site;
        let ran = Ran {
            approved: done.approved,
            ..Ran::new(work, record, ended)
        };
        let mut switched = self
            .outcome()
            .is_some_and(|outcome| outcome.moved_head(work));
        let mut written = match record.watch {
            Watch::Scan(baseline) => {
                switched |= ran.may_have_switched();
                let rest = unattended::rest_of(work, &ran, done.still_running);
                let mut written = declared::after(work, &ran, targets, None, &[])?;
                written.extend(scan::after(work, &ran, baseline, rest.as_ref())?);
                written
            }
            Watch::Trace | Watch::Wrapper if !self.setup.attended => {
                wrapped::after(work, record, done)?
            }
            Watch::Nothing if done.failed && record.command.is_none() => {
                work.append(&[record.finish()])?;
                Vec::new()
            }
            _ => {
                let tool = (!self.setup.attended).then_some(Tool {
                    original: done.original,
                });
                declared::after(work, &ran, targets, tool, &[record.finish()])?
            }
        };
        revealed::after(work, record, &record.hidden)?;
        branch_news::check(work, &record.session, switched)?;
        if self.may_write {
            pending::after(work, &ran)?;
        }
        if record.watch == Watch::Trace || self.outcome().is_some() {
            written.extend(trace::written(work, record));
        }
        Ok(written)
    }
}
