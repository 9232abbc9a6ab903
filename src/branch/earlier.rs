//! The commits of the conversation that a session replaced, as by `/clear`.

use super::local::{Local, Unpushed, describe, is_own};
use super::store::Branches;
use crate::error::{Error, Result};
use crate::session::Owner;
use crate::work::Work;
use crate::{limits, text};

/// Whether those that have no branch go on the caller's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Earlier {
    Take,
    Leave,
}

/// They may be the first part of the same job, or another job. `again` is the command, to ask with.
pub fn settle(
    work: &mut Work,
    caller: &Owner,
    branches: &Branches,
    answer: Option<Earlier>,
    again: &str,
) -> Result<()> {
    let earlier = caller.session().map(|id| work.sessions().predecessors(id));
    let earlier = Vec::from_iter(earlier.into_iter().flatten().cloned().map(Owner::from));
    let local = Local::read(work, branches)?;
    let is_open = |it: &&Unpushed| {
        (it.branch.is_none() && !it.only_catches_up)
            && earlier.iter().any(|old| is_own(work, old, &it.owner))
    };
    let open = Vec::from_iter(local.commits.iter().filter(is_open).map(|it| it.id));
    match answer {
        _ if open.is_empty() => Ok(()),
        Some(Earlier::Leave) => Ok(()),
        Some(Earlier::Take) => work.append(&work.commits().hand_over(open, caller)),
        None => {
            let each = open.into_iter().map(|id| describe(work, id));
            Err(Error::new(format!(
                "nothing was changed: the conversation that this one replaced has unpushed commits: {}.\nTo have them on the branch too:\n    {again} --earlier take\nTo go on without them:\n    {again} --earlier leave",
                text::list(each.collect::<Result<Vec<_>>>()?, limits::REFUSAL_NAMES)
            )))
        }
    }
}
