//! Which names a session's branch may have.

use super::local::Local;
use super::remote::Remote;
use super::store::{Branch, Branches};
use crate::error::{Error, Result};
use crate::git::{Oid, Repo};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

/// A name to suggest for the caller's branch, from its title, unless it has chosen one by a switch.
pub fn free_name(work: &Work, caller: &Owner) -> Result<String> {
    if let Some(way) = super::way_back(work, caller)? {
        return Ok(way.name);
    }
    let title = caller
        .session()
        .and_then(|id| work.sessions().get(id)?.title.clone());
    let title = title.unwrap_or_default().to_lowercase();
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    let stem = Some(Vec::from_iter(words.take(4)).join("-")).filter(|it| !it.is_empty());
    let stem = stem.unwrap_or_else(|| "work".to_owned());
    let (mut name, mut number) = (stem.clone(), 1);
    let (repo, branches) = (work.repo()?, Branches::read(work.checkout())?);
    let remote = Remote::for_push(repo, work.head()?, &stem).ok();
    let is_taken = |name: &str| -> Result<bool> {
        let there = remote
            .as_ref()
            .map(|it| repo.reference(it.tracking(name).as_bytes()));
        Ok(branches.named(name).is_some()
            || repo
                .reference(format!("refs/heads/{name}").as_bytes())?
                .is_some()
            || there.transpose()?.flatten().is_some())
    };
    while is_taken(&name)? {
        number += 1;
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

pub fn check_spelling(name: &str) -> Result<()> {
    let full = format!("refs/heads/{name}");
    let is_odd =
        name.starts_with(['-', '+']) || name.starts_with("refs/") || matches!(name, "HEAD" | "@");
    if is_odd
        || name.chars().any(text::is_control)
        || gix::validate::reference::name(full.as_str().into()).is_err()
    {
        return Err(Error::usage(format!(
            "{} is not a valid name for a branch",
            text::shell_word(name)
        ))
        .hint("letters, digits, `-`, `_` and `/` are safe, as in fix/login"));
    }
    Ok(())
}

/// Refs are files, so `a` and `a/b` cannot both be, nor `a` and `A` where case is ignored.
pub fn check_free(repo: &Repo, local: &Local, name: &str, onto: Option<Oid>) -> Result<()> {
    let fold = |name: &str| match repo.flag("core.ignoreCase") {
        Some(true) => format!("{name}/").to_lowercase(),
        _ => format!("{name}/"),
    };
    let (wanted, word) = (fold(name), text::shell_word(name));
    if local.head.branch_name() == Some(name.as_bytes()) {
        return Err(Error::new(format!(
            "the name {word} is taken: it is the shared branch, on which everybody commits"
        ))
        .hint("choose another name"));
    }
    let listed = repo.git(["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"])?;
    let clashes =
        |other: &&str| fold(other).starts_with(&wanted) || wanted.starts_with(&fold(other));
    if let Some(other) = String::from_utf8_lossy(&listed).lines().find(clashes) {
        let other = text::shell_word(other);
        return Err(Error::new(format!(
            "the name {word} is taken: there is a branch {other}"
        ))
        .hint(format!("choose another name, or if you made that branch and do not need it: git branch -d {other}")));
    }
    if let Ok(remote) = Remote::for_push(repo, &local.head, name)
        && let Some(there) = repo.reference(remote.tracking(name).as_bytes())?
        && onto != Some(there)
    {
        let there = text::shell_word(format!("{}/{name}", remote.name));
        return Err(Error::new(format!(
            "the name {word} is taken: there is a branch {there}"
        ))
        .hint(format!(
            "choose another name, or add to that branch: onetree branch {word} --onto {there}"
        )));
    }
    Ok(())
}

pub fn taken(work: &Work, branch: &Branch) -> Error {
    let (sessions, name) = (work.sessions(), text::shell_word(&branch.name));
    let problem = Error::new(format!(
        "the name {name} is taken: it is the branch of {}",
        sessions.label(&branch.owner)
    ));
    (sessions.if_abandoned(&branch.owner))
        .into_iter()
        .fold(problem.hint("choose another name"), Error::hint)
}
