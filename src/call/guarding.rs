//! Puts a call before the guard, and remembers which whole-file writes it has refused.

use super::site::Site;
use super::{Described, Running};
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::guard;
use crate::ledger::Record;
use crate::path::{self, RepoPath};
use crate::shell::Script;

impl Running<'_> {
    pub(super) fn guard(&mut self, site: &mut Site) -> Result<()> {
        let Site { work, targets } = site;
        if self.answer.refuse.is_some() || !work.config().is_on(Feature::Guard) {
            return Ok(());
        }
        let (caller, cwd) = (&self.call.caller, &self.call.cwd);
        if self.script.as_ref().is_some_and(|script| script.past_limit)
            && work.sessions().neighbours(&caller.owner()).next().is_some()
        {
            let problem = Error::new(
                "this command is too long or too deeply nested to be read, so it is not guarded",
            );
            self.answer
                .warnings
                .push(problem.hint("shorter commands are; what it removes still has a saved copy"));
        }
        if let Some(script) = &self.script
            && let Some(refusal) = guard::check(script, work, &caller.owner())?
        {
            self.answer.refuse = Some(refusal.to_string());
            return Ok(());
        }
        let by_shell: Vec<_> = (self.script.iter().flat_map(Script::overwrites))
            .filter_map(|(file, text)| Some((work.checkout().locate(&path::follow(&file))?, text)))
            .collect();
        let mut writes: Vec<(&RepoPath, &[u8])> = by_shell
            .iter()
            .map(|(path, text)| (path, &text[..]))
            .collect();
        writes.extend(targets.iter().filter_map(|target| match &target.change {
            Described::Content(bytes) => Some((&target.path, &bytes[..])),
            _ => None,
        }));
        // The same call can reach us through two hooks, and the second is no retry.
        let key = self.call.id.is_some().then_some(self.key);
        for (path, bytes) in writes {
            let Some(refusal) = guard::check_overwrite(work, &caller.owner(), path, bytes, cwd)?
            else {
                continue;
            };
            let image = work.read(path)?.image;
            let told = work.ledger().state().told.get(&caller.id);
            let earlier = told.and_then(|told| told.refused.get(path));
            if earlier.is_some_and(|(seen, by)| *seen == image && (key.is_none() || *by != key)) {
                continue;
            }
            // Unless this is on record, the retry would be refused too.
            work.append(&[Record::Refused(caller.id.clone(), path.clone(), image, key)])?;
            self.answer.refuse = Some(refusal.to_string());
            break;
        }
        Ok(())
    }
}
