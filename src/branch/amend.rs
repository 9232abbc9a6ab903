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

/// The caller's newest unpushed commit.
pub fn newest_own(work: &Work, caller: &Owner) -> Result<Option<Oid>> {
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
    if is_own(
        work,
        caller,
        &work.commits().owner(head).unwrap_or(Owner::User),
    ) {
        return store(tree).map(|new| Amended {
            old: head,
            new,
            tip: new,
        });
    }
    let amended = newest_own(work, caller)?
        .context("nothing was amended: your commit has been pushed meanwhile")?;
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
