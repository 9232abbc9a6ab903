//! What sessions hear when the checkout changes branch.

use bstr::BString;

use crate::branch::{self, Branches, Switch, way_back};
use crate::error::Result;
use crate::ledger::{News, Record};
use crate::session::{Owner, Session, SessionId, State};
use crate::text;
use crate::work::Work;

/// Keeps track of the branch that the session is on, and leaves word if it has changed, or if the
/// session has only just come and finds the checkout on a neighbour's branch.
pub fn check(work: &mut Work, id: &SessionId, own_doing: bool) -> Result<()> {
    let told = work.ledger().state().told.get(id);
    let known = told.and_then(|told| told.branch.clone());
    let branch = work.head()?.branch.clone();
    if known.as_ref() == Some(&branch) {
        return Ok(());
    }
    // To go back is what the session was advised to do.
    let is_back = told.is_some_and(|told| told.switched_from.as_ref() == Some(&branch));
    let is_sub_agent = work
        .sessions()
        .get(id)
        .is_some_and(|it| it.parent.is_some());
    let mut records = match known {
        Some(_) if own_doing && is_back => Vec::new(),
        Some(was) if own_doing => vec![Record::News(id.clone(), News::Switched(was))],
        Some(was) => vec![Record::News(id.clone(), News::Branch(was))],
        None if is_sub_agent => Vec::new(),
        None => (Switch::to_new_branch(work, &id.clone().into())?.into_iter())
            .flat_map(|switch| [switch.by, id.clone()])
            .map(|to| Record::News(to, News::Joined(id.clone())))
            .collect(),
    };
    records.push(Record::OnBranch(id.clone(), branch));
    work.append(&records)
}

/// For a session under which the branch changed.
pub fn after_anothers_switch(work: &Work, caller: &Owner, was: &Option<BString>) -> Result<String> {
    let advice = match has_branch(work, caller)? {
        true => "",
        false => {
            " `onetree branch NAME` also puts your commits on a branch of their own, with no switch and no worktree."
        }
    };
    Ok(format!(
        "The branch changed under you, from {} to {}. Your next commit in this checkout would land there: check that this is what the user wants.{advice}",
        name(was),
        name(&work.head()?.branch),
    ))
}

/// For a session that began after a neighbour's switch.
pub fn on_arrival(work: &Work, caller: &Owner) -> Result<Option<String>> {
    let Some(switch) = Switch::to_new_branch(work, caller)? else {
        return Ok(None);
    };
    let base = switch.earlier_base(work.repo()?)?;
    let (Some((base, _)), false) = (base, has_branch(work, caller)?) else {
        return Ok(None);
    };
    Ok(Some(format!(
        "This checkout is shared with {}, which made {} and switched to it. Your commits would land there too. To keep them on a branch of your own, with no switch and no worktree, run `{}`, work and commit here, and send it with `onetree push`.",
        work.sessions().name(&switch.by.into()),
        name(&work.head()?.branch),
        text::plain(branch::command_onto("NAME", &base.to_string())),
    )))
}

/// For the session that switched. The guard lets it do so beside sessions that have only read.
pub fn after_own_switch(
    work: &Work,
    caller: &Owner,
    was: &Option<BString>,
) -> Result<Option<String>> {
    let (sessions, now) = (work.sessions(), &work.head()?.branch);
    let is_unrelated = |it: &&Session| it.parent.is_none() && sessions.state(&it.id) == State::Live;
    // After a switch back, they are where they were.
    let told = &work.ledger().state().told;
    let knows = |it: &Session| told.get(&it.id).and_then(|it| it.branch.as_ref()) == Some(now);
    let others = sessions.neighbours(caller).filter(is_unrelated);
    let others = Vec::from_iter(others.filter(|it| !knows(it)).map(|it| &it.id));
    if was.is_none() || now.is_none() || others.is_empty() {
        return Ok(None);
    }
    advice_to_go_back(work, caller, was, &others).map(Some)
}

/// For the session that switched before `other` began.
pub fn joined_by(work: &Work, caller: &Owner, other: &SessionId) -> Result<Option<String>> {
    let now = &work.head()?.branch;
    let Some(was) = work.ledger().state().switched_from(caller, now) else {
        return Ok(None);
    };
    Ok(Some(match way_back(work, caller)? {
        Some(_) => advice_to_go_back(work, caller, was, &[other])?,
        None => format!(
            "This checkout is shared with {}, whose commits land on {} too. `onetree status` lists them.",
            work.sessions().name(&other.clone().into()),
            name(now)
        ),
    }))
}

fn advice_to_go_back(
    work: &Work,
    caller: &Owner,
    was: &Option<BString>,
    with: &[&SessionId],
) -> Result<String> {
    let names = with
        .iter()
        .map(|&id| work.sessions().name(&id.clone().into()));
    let (names, was, now) = (text::list(names, 3), name(was), name(&work.head()?.branch));
    let advice = match way_back(work, caller)? {
        Some(way) => format!(
            "run `onetree branch {}`: it puts the checkout back on {was} without changing a file, and keeps {now} as a branch of your own, which `onetree push` sends",
            text::shell_word(&way.name)
        ),
        None => format!(
            "switch back to {was}: `onetree branch NAME` puts your commits on a branch of their own, with no switch"
        ),
    };
    Ok(format!(
        "This checkout is shared with {names}, whose commits would now land on {now} too. Unless the user wants that, {advice}."
    ))
}

fn has_branch(work: &Work, caller: &Owner) -> Result<bool> {
    let branches = Branches::read(work.checkout())?;
    Ok((branches.0.iter()).any(|it| it.owner == *caller && !it.closed))
}

fn name(branch: &Option<BString>) -> String {
    branch.as_ref().map_or("a detached HEAD".to_owned(), |it| {
        text::plain(it.strip_prefix(b"refs/heads/").unwrap_or(it))
    })
}
