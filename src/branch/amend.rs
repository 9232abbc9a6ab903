//! Amending a commit that others' commits lie on.

use gix::ObjectId;

use super::local::{Local, describe, is_own};
use super::rewrite::keep_owners;
use super::store::Branches;
use crate::error::{Context, Error, Result};
use crate::git::Oid;
use crate::replay::{Conflict, Replay, Target};
use crate::session::Owner;
use crate::work::Work;

pub struct Amended {
    pub old: Oid,
    pub new: Oid,
    /// With others' commits back on top.
    pub tip: Oid,
}

/// The commit that the caller may amend: `head`, or else its newest unpushed one. What no session
/// committed is the user's.
pub fn amendable(work: &Work, caller: &Owner, head: Oid) -> Result<Option<Oid>> {
    let maker = work.commits().owner(head).unwrap_or(Owner::User);
    if is_own(work, caller, &maker) {
        return Ok(Some(head));
    }
    let local = Local::read(work, &Branches::default())?;
    Ok(local.own(work, caller).last().map(|it| it.id))
}

/// Puts the change from `head` to `tree` into the caller's newest commit, and any commits above that
/// back on top. `store` makes the new version from its tree.
pub fn amend(
    work: &mut Work,
    caller: &Owner,
    (head, tree): (Oid, ObjectId),
    store: impl FnOnce(ObjectId) -> Result<Oid>,
) -> Result<Amended> {
    let amended = amendable(work, caller, head)?
        .context("nothing was amended: your commit has been pushed meanwhile")?;
    if amended == head {
        return store(tree).map(|new| Amended {
            old: head,
            new,
            tip: new,
        });
    }
    let repo = work.shared_repo()?;
    let (replay, above) = (Replay::new(&repo), repo.line(head, &[amended])?);
    let wanted = replay.stand_in(tree)?;
    let stop = |other: Oid, conflict: &Conflict| -> Result<_> {
        let other = describe(work, other)?;
        Err(Error::new(format!(
            "nothing was amended: in {conflict}, the change does not fit under {other}"
        ))
        .hint("make a new commit: the same command without --amend"))
    };
    let under = Target {
        onto: amended,
        left_out: &above,
    };
    let mut onto = match replay.apply(Some(head), Some(wanted), under)? {
        Ok(tree) => store(tree)?,
        Err(conflict) => {
            let change = replay.flat_copy(wanted, head, tree)?;
            return stop(
                replay.needed(change, &conflict, &above)?.unwrap_or(head),
                &conflict,
            );
        }
    };
    let mut copies = vec![(onto, amended)];
    for &commit in &above {
        // The last keeps neighbouring entries in the order that they have on disk.
        let tree = match commit == head {
            true => Ok(tree),
            false => replay.tree(commit, onto.into())?,
        };
        match tree {
            Ok(tree) => onto = replay.copy(commit, onto, tree)?,
            Err(conflict) => return stop(commit, &conflict),
        }
        copies.push((onto, commit));
    }
    keep_owners(work, &copies)?;
    Ok(Amended {
        old: amended,
        new: copies[0].0,
        tip: onto,
    })
}
