//! A commit's author and committer.
//!
//! A plain name and email, given in the environment or in git's settings, are used as they are.
//! Whatever git would trim, guess, parse or refuse is asked of git.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use bstr::{BString, ByteSlice};
use gix::actor::{Signature, SignatureRef};
use gix::date::Time;

use crate::error::{Context, Error, Result};
use crate::git::{self, Repo};
use crate::text;

#[derive(Clone, Copy)]
enum Role {
    Author,
    Committer,
}

impl Role {
    fn section(self) -> &'static str {
        match self {
            Self::Author => "author",
            Self::Committer => "committer",
        }
    }

    fn variable(self, field: &str) -> String {
        format!("GIT_{}_{field}", self.section()).to_ascii_uppercase()
    }
}

pub fn committer(repo: &Repo) -> Result<Signature> {
    signature(repo, Role::Committer, None)
}

/// `given` is `--author`. An amended commit keeps its date, and without `given` its author too.
pub fn author(
    repo: &Repo,
    given: Option<&BString>,
    amended: Option<&Signature>,
) -> Result<Signature> {
    let given = given.map(|given| find_author(repo, given)).transpose()?;
    match (given, amended) {
        (None, Some(amended)) => Ok(amended.clone()),
        (given, _) => {
            let author = signature(repo, Role::Author, given)?;
            Ok(Signature {
                time: amended.map_or(author.time, |amended| amended.time),
                ..author
            })
        }
    }
}

/// `Name <email>`
pub fn address(person: &Signature) -> Vec<u8> {
    [&person.name[..], b" <", &person.email, b">"].concat()
}

fn signature(repo: &Repo, role: Role, given: Option<(BString, BString)>) -> Result<Signature> {
    let variable =
        |field| env::var_os(role.variable(field)).map(|value| BString::from(value.into_vec()));
    let configured = |field| {
        (variable(field))
            .or_else(|| repo.setting(&format!("{}.{field}", role.section())))
            .or_else(|| repo.setting(&format!("user.{field}")))
    };
    if let Some((name, email)) = given
        .clone()
        .or_else(|| configured("name").zip(configured("email")))
        && is_plain(&name)
        && is_plain(&email)
        && variable("date").is_none()
    {
        return Ok(Signature {
            name,
            email,
            time: now(),
        });
    }
    let mut command = git::command(repo.checkout());
    if let Some((name, email)) = &given {
        command.env(role.variable("name"), OsStr::from_bytes(name));
        command.env(role.variable("email"), OsStr::from_bytes(email));
    }
    let line = git::output(command.arg("var").arg(role.variable("ident")), &[])?;
    let parsed = SignatureRef::from_bytes(line.trim_end()).and_then(|found| found.to_owned());
    parsed.with_context(|| format!("cannot read the {} that git gave", role.section()))
}

fn is_plain(value: &[u8]) -> bool {
    let kept =
        |end: Option<&u8>| end.is_some_and(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    kept(value.first()) && kept(value.last()) && value.find_byteset("<>\n").is_none()
}

/// `Name <email>` as given, or else the latest author that the pattern matches.
fn find_author(repo: &Repo, given: &BString) -> Result<(BString, BString)> {
    let mut address = given.to_vec();
    if !given.contains(&b'>') {
        let pattern = [b"--author=", &given[..]].concat();
        let search = [
            "log",
            "--all",
            "-1",
            "-i",
            "--no-show-signature",
            "--format=%aN <%aE>",
        ]
        .map(OsStr::new);
        address = repo.git(search.into_iter().chain([OsStr::from_bytes(&pattern)]))?;
    }
    let parts = address
        .split_once_str("<")
        .and_then(|(name, rest)| Some((name, rest.split_once_str(">")?.0)));
    parts
        .map(|(name, email)| (name.trim().into(), email.into()))
        .ok_or_else(|| {
            let given = text::shell_word(given);
            Error::new(format!(
                "--author {given} is not 'Name <email>' and matches no earlier author"
            ))
        })
}

/// Finding the local zone by name lists the whole time zone database, a fifth of a commit's time.
fn now() -> Time {
    let local = || {
        let rules = std::fs::read("/etc/localtime").ok()?;
        let now = jiff::Timestamp::now();
        let offset = jiff::tz::TimeZone::tzif("localtime", &rules)
            .ok()?
            .to_offset(now);
        Some(Time::new(now.as_second(), offset.seconds()))
    };
    env::var_os("TZ")
        .is_none()
        .then(local)
        .flatten()
        .unwrap_or_else(Time::now_local_or_utc)
}
