//! Puts a call before the guard in each checkout that it reaches, and notes what comes of that.

use super::site::Site;
use super::{Action, Described, Running};
use crate::config::{Config, Feature};
use crate::error::{Error, Result};
use crate::guard::{self, Inner, Intent, Ruling};
use crate::ledger::Fact;
use crate::shell::Filling;
use crate::time::Timestamp;
use crate::work::Work;

impl Running<'_> {
    pub(super) fn guard(&mut self) {
        let (mut sites, inner) = (
            std::mem::take(&mut self.sites),
            std::mem::take(&mut self.inner),
        );
        let caller = self.call.caller.owner();
        let began = sites
            .first()
            .map(|home| home.work.sessions().began(&caller));
        let open =
            |it: &Inner| Work::open(it.checkout.clone(), Config::load(Some(&it.checkout.root))?);
        let mut inner = Vec::from_iter(
            inner
                .iter()
                .filter_map(|it| Some((self.tolerate(open(it))?, it))),
        );
        let is_on = |work: &Work| {
            [Feature::OneTree, Feature::Guard]
                .into_iter()
                .all(|it| work.config().is_on(it))
        };
        let mut rulings = Vec::new();
        for (at, site) in sites
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| is_on(&it.work))
        {
            site.work.forget_head();
            let ruling = self.rule(site, began.filter(|_| at > 0));
            rulings.extend(self.tolerate(ruling).map(|it| (&mut site.work, it)));
        }
        for (work, it) in inner.iter_mut().filter(|(work, _)| is_on(work)) {
            let intent = Intent {
                script: Some(&it.script),
                shown_as: Some(&it.shown_as),
                ..self.intent(began)
            };
            let ruling = guard::check(&intent, work, &caller);
            rulings.extend(self.tolerate(ruling).map(|it| (work, it)));
        }
        self.conclude(rulings);
        self.sites = sites;
    }

    fn intent(&self, visitor_since: Option<Timestamp>) -> Intent<'_> {
        Intent {
            script: self.script.as_ref(),
            may_write: self.may_write,
            unread: None,
            shown_as: None,
            edits: Vec::new(),
            uncopied: Vec::new(),
            visitor_since,
            cwd: &self.call.cwd,
            call: self.call.id.is_some().then_some(self.key),
        }
    }

    fn rule(&mut self, site: &Site, visitor_since: Option<Timestamp>) -> Result<Ruling> {
        let (Site { work, targets }, caller) = (site, self.call.caller.owner());
        let unread = match (&self.call.action, &self.script) {
            (Action::Shell(text), Some(script)) if script.past_limit => Some(text.as_str()),
            _ => None,
        };
        if unread.is_some() && work.sessions().neighbours(&caller).next().is_some() {
            let problem = Error::new(
                "this command is too long or too deeply nested to be read, so it is not guarded",
            );
            self.answer
                .warnings
                .push(problem.hint("shorter commands are; what it removes still has a saved copy"));
        }
        let is_moved = |path| {
            targets
                .iter()
                .any(|it| it.moved_from.as_ref() == Some(path))
        };
        let edits = targets.iter().filter_map(|target| {
            let filling = match &target.change {
                Described::Content(bytes) => Filling::Text(bytes.clone().into()),
                Described::Delete if !is_moved(&target.path) => Filling::Nothing,
                _ => Filling::CopyOf(work.checkout().absolute(target.moved_from.as_ref()?)),
            };
            Some((target.path.clone(), filling))
        });
        let intent = Intent {
            unread,
            edits: edits.collect(),
            uncopied: self.unscanned(site)?.beyond_budget,
            ..self.intent(visitor_since)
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
