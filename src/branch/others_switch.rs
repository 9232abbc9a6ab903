//! Another session put the checkout on its branch, and may have meant that as its own.

use bstr::{BString, ByteSlice};

use super::local::{self, Local, is_own, whose};
use super::remote::is_default_branch;
use super::store::Base;
use super::switch_back::is_new_since;
use crate::error::{Error, Result};
use crate::git::{Head, Oid, Repo};
use crate::session::{Owner, SessionId};
use crate::text;
use crate::work::Work;

pub struct Switch {
    pub by: SessionId,
    /// The full name of the branch that it left.
    pub left: BString,
}

impl Switch {
    fn to(work: &Work, caller: &Owner, head: &Head) -> Option<Self> {
        work.sessions().iter().find_map(|session| {
            let owner = Owner::from(session.id.clone());
            let left = (work.ledger().state()).switched_from(&owner, &head.branch)?;
            let is_another = !is_own(work, caller, &owner) && !is_own(work, &owner, caller);
            Some(Self {
                by: session.id.clone(),
                left: left.clone().filter(|_| is_another)?,
            })
        })
    }

    /// A neighbour's, to a branch that it made.
    pub fn to_new_branch(work: &Work, caller: &Owner) -> Result<Option<Self>> {
        let (head, sessions) = (work.head()?, work.sessions());
        let name = head.branch_name().and_then(|it| it.to_str().ok());
        let Some((switch, name)) = Self::to(work, caller, head).zip(name) else {
            return Ok(None);
        };
        let by = switch.by.clone().into();
        let is_it = sessions.is_neighbour(caller, &by)
            && is_new_since(work.repo()?, name, sessions.began(&by));
        Ok(is_it.then_some(switch))
    }

    /// Where sessions' branches began before it: a full name and its commit.
    pub fn earlier_base(&self, repo: &Repo) -> Result<Option<(BString, Oid)>> {
        let head = Head {
            branch: Some(self.left.clone()),
            commit: None,
        };
        let itself = repo
            .reference(&self.left)?
            .map(|tip| (self.left.clone(), tip));
        Ok(local::upstream(repo, &head)?.or(itself))
    }
}

/// The command that makes a branch on `base`, which may be a full name.
pub fn command_onto(name: &str, base: &str) -> String {
    let short = base.splitn(3, '/').nth(2).unwrap_or(base);
    let (name, short) = (text::shell_word(name), text::shell_word(short));
    format!("onetree branch {name} --onto {short}")
}

/// Its commits there would be in the caller's pull request, so the caller has to choose. Nor may the
/// base come to move with that branch once it is pushed.
pub fn check_base(
    work: &Work,
    caller: &Owner,
    local: &Local,
    name: &str,
    base: Oid,
) -> Result<Base> {
    let repo = work.repo()?;
    let Some(switch) = Switch::to(work, caller, &local.head) else {
        return Ok(Base::Upstream);
    };
    let upstream = local.upstream.as_ref().map(|(name, _)| name.to_string());
    if upstream
        .as_ref()
        .is_some_and(|it| is_default_branch(repo, it))
    {
        return Ok(Base::Upstream);
    }
    let Some((earlier, earlier_tip)) = switch.earlier_base(repo)? else {
        return Ok(Base::Upstream);
    };
    let since = repo.reachable(base, &[earlier_tip])?;
    if since.is_empty() && upstream.is_none() && earlier.starts_with(b"refs/remotes/") {
        return Ok(Base::Ref(earlier.to_string()));
    }
    let switcher = switch.by.into();
    let makers = since.into_iter().filter_map(|id| work.commits().owner(id));
    let makers = Vec::from_iter(makers.filter(|it| is_own(work, &switcher, it)));
    if makers.is_empty() {
        return Ok(Base::Upstream);
    }
    Err(Error::new(format!(
        "nothing was changed: {} switched the checkout to {}, so your branch would hold {}.\nTo start where the checkout was before:\n    {}\nTo build on them:\n    {}",
        work.sessions().label(&switcher),
        text::plain(local.head.branch_name().unwrap_or_default()),
        whose(work, makers),
        command_onto(name, &earlier.to_string()),
        command_onto(name, &upstream.unwrap_or_else(|| base.short())),
    )))
}
