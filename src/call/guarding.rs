//! Puts a call before the guard in each checkout that it reaches, and notes what comes of that.

use super::site::Site;
use super::{Described, Running};
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::guard::{self, Intent, Ruling};
use crate::ledger::Fact;
use crate::path;
use crate::shell::Script;
use crate::work::Work;

impl Running<'_> {
    pub(super) fn guard(&mut self) {
        let mut sites = std::mem::take(&mut self.sites);
        let mut rulings = Vec::new();
        for site in sites
            .iter_mut()
            .filter(|it| it.work.config().is_on(Feature::Guard))
        {
            let ruling = self.rule(site);
            rulings.extend(self.tolerate(ruling).map(|it| (&mut site.work, it)));
        }
        self.conclude(rulings);
        self.sites = sites;
    }

    fn rule(&mut self, Site { work, targets }: &Site) -> Result<Ruling> {
        let caller = self.call.caller.owner();
        if self.script.as_ref().is_some_and(|script| script.past_limit)
            && work.sessions().neighbours(&caller).next().is_some()
        {
            let problem = Error::new(
                "this command is too long or too deeply nested to be read, so it is not guarded",
            );
            self.answer
                .warnings
                .push(problem.hint("shorter commands are; what it removes still has a saved copy"));
        }
        let by_shell: Vec<_> = (self.script.iter().flat_map(Script::overwrites))
            .filter_map(|(file, text)| Some((work.checkout().locate(&path::follow(&file))?, text)))
            .collect();
        let mut overwrites = Vec::from_iter(
            by_shell
                .iter()
                .map(|(path, text)| (path.clone(), Some(&text[..]))),
        );
        overwrites.extend(targets.iter().filter_map(|target| match &target.change {
            Described::Content(bytes) => Some((target.path.clone(), Some(&bytes[..]))),
            _ => None,
        }));
        let intent = Intent {
            script: self.script.as_ref(),
            overwrites,
            cwd: &self.call.cwd,
            call: self.call.id.is_some().then_some(self.key),
        };
        guard::check(&intent, work, &caller)
    }

    fn conclude(&mut self, mut rulings: Vec<(&mut Work, Ruling)>) {
        if let Some((_, ruling)) = rulings.iter().find(|(_, it)| it.is_final()) {
            self.answer.refuse = ruling.refusal.as_ref().map(ToString::to_string);
            return;
        }
        let mut refusals = Vec::new();
        for (work, ruling) in &mut rulings {
            // Unless it is on record, the second try would be refused too.
            if self.note(work, ruling.if_refused.take()) {
                refusals.extend(ruling.refusal.as_ref().map(ToString::to_string));
            }
        }
        if !refusals.is_empty() {
            self.answer.refuse = Some(refusals.join("\n"));
            return;
        }
        for (work, ruling) in rulings {
            self.note(work, ruling.if_run);
        }
    }

    fn note(&mut self, work: &mut Work, facts: impl IntoIterator<Item = Fact>) -> bool {
        let (notes, caller) = (work.guard_notes(), self.call.caller.owner());
        let records = Vec::from_iter(facts.into_iter().map(|it| notes.record(&caller, it)));
        self.tolerate(work.append(&records)).is_some()
    }
}
