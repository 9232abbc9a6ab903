//! What a script's `git commit` would leave out, and `onetree commit` would ask about.

use std::collections::BTreeSet;

use super::expected::Expected;
use super::offer::reopen;
use super::scripted::{Commit, Scripted};
use super::{Request, select_whole};
use crate::error::Result;
use crate::git::Checkout;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Git, Invocation, Script};
use crate::work::Work;

pub struct Omission {
    pub paths: BTreeSet<RepoPath>,
    /// Earlier commands would have written files, which no offer does for them.
    pub follows_writes: bool,
    /// With the `--leave` that going on amounts to.
    request: Request,
}

impl Omission {
    pub fn of(
        work: &Work,
        owner: &Owner,
        script: &Script,
        has_company: impl Fn() -> Result<bool>,
    ) -> Result<Option<Self>> {
        let scripted = Scripted::of(work, script);
        let is_plain = |it: &&Commit| {
            let checkout = it.command.folder().and_then(Checkout::discover);
            it.git.is_some()
                && !it.options.has_any("--dry-run -p")
                && checkout.as_ref() == Some(work.checkout())
        };
        if scripted.commit.as_ref().filter(is_plain).is_none() {
            return Ok(None);
        }
        let paths = scripted.paths(work);
        // An earlier `onetree` may settle it, and only git can end a merge.
        if paths.as_ref().is_some_and(Vec::is_empty)
            || scripted.earlier.iter().any(|it| it.program() == "onetree")
            || work.repo()?.operation_in_progress().is_some()
        {
            return Ok(None);
        }
        let of_paths = |paths| Request {
            paths,
            ..Request::all_of(owner.clone())
        };
        let mut request = of_paths(paths.unwrap_or_default());
        let selected = select_whole(&mut reopen(work)?, &request)?;
        let mut question = selected.question;
        if !question.is_open() && selected.changes.len() < 2 {
            return Ok(None);
        }
        let expected = Expected::of(work, &scripted)?;
        let is_committed = |path: &RepoPath| expected.holds(path);
        let is_alone = !has_company()?;
        let own = selected.changes.into_iter().map(|it| it.path);
        let (taken, rest): (Vec<_>, Vec<_>) = own.partition(|it| is_committed(it) == Some(true));
        // Only a selection that is without the rest shows whether that is needed.
        if !is_alone && !taken.is_empty() && !rest.is_empty() {
            let exact = select_whole(&mut reopen(work)?, &of_paths(taken))?;
            question.add_own_needs(exact.question);
        }
        let paths = question.keep_omitted(is_committed, is_alone);
        request.leave = question.to_remember();
        let writes = |it: &Invocation| !it.only_reads() && Git::of(it).is_none();
        Ok((!paths.is_empty()).then(|| Self {
            paths,
            follows_writes: scripted.earlier.iter().any(writes),
            request,
        }))
    }

    /// Remembers that the caller went on without it.
    pub fn leave(&self, work: &Work) -> Result<()> {
        let Request { owner, leave, .. } = &self.request;
        if leave.is_empty() {
            return Ok(());
        }
        let work = &mut reopen(work)?;
        let answers = select_whole(work, &self.request)?.answers;
        answers.only_left(leave).remember(work, owner)
    }
}
