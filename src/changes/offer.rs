//! The command that does the job of a script's `git commit`, or the question that it would ask.
//! A refusal holds it, so that both cost one turn. It commits no file that git would have left out.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use super::expected::Expected;
use super::question::Question;
use super::scripted::{Commit, Scripted};
use super::{Request, restaging, select_whole, staged_by};
use crate::debug::OrLog;
use crate::error::Result;
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::shell::{Git, Invocation, Script};
use crate::text::shell_word;
use crate::work::Work;

/// Past this many files, an offer names their folders where it can.
const FILES_NAMED: usize = 20;

#[derive(Debug, Clone)]
pub enum Offer {
    Command(String),
    /// Its points, and the commands that answer it.
    Question(String),
}

/// What stands in for a refused commit.
pub enum Substitute {
    Commit(Offer),
    /// A git command that rewords, or makes an empty commit, which `onetree commit` cannot.
    WithoutFiles {
        command: String,
        skips_hooks: bool,
    },
    /// The caller has no work in what the script names.
    NoWork,
    /// It has work, and none of that is known to be meant.
    NoneChosen,
}

/// A script that `owner` has typed in `cwd`.
pub struct Typed<'a> {
    pub work: &'a Work,
    pub owner: &'a Owner,
    pub script: &'a Script,
    pub cwd: &'a Path,
}

/// The owner's part of what git would commit.
#[derive(Default)]
struct Share {
    paths: BTreeSet<RepoPath>,
    /// Whose some changes are, in files that the script did not name. To name those would take them.
    doubts: Question,
    /// The owner has work in other files.
    has_more: bool,
}

impl Typed<'_> {
    /// For the script's first commit. Its question also covers the `omitted` files.
    pub fn substitute(&self, amend: bool, omitted: &[RepoPath]) -> Result<Substitute> {
        let (work, scripted) = (self.work, Scripted::of(self.work, self.script));
        let commit = scripted.commit.as_ref();
        // The refusal may be for a `git add` that comes before it.
        let made_head = || work.commits().owner(work.head().or_log()?.commit?);
        let amend = amend
            || commit.is_some_and(|it| it.options.has("--amend"))
                && made_head().as_ref() == Some(self.owner);
        let share = self.share(&scripted, omitted)?;
        let (request, restages) = self.request(&scripted, &share, amend)?;
        let only_stages = |it: &Invocation| {
            it.only_reads()
                || Git::of(it).is_some_and(|git| matches!(git.verb(), "add" | "rm" | "reset"))
        };
        let may_have_more = amend || restages || !scripted.earlier.iter().all(only_stages);
        if !share.paths.is_empty()
            && let Some(offer) = offer_of(work, &request, share.doubts, may_have_more)?
        {
            return Ok(Substitute::Commit(offer));
        }
        let needs_no_file = |it: &&Commit| amend || it.options.has("--allow-empty");
        Ok(match commit.filter(needs_no_file) {
            Some(commit) => self.without_files(commit, amend)?,
            None if share.has_more && share.paths.is_empty() => Substitute::NoneChosen,
            None => Substitute::NoWork,
        })
    }

    /// The `onetree commit` for the script's command at this position, as one link of a longer
    /// command. `None` if that takes a message, a question or another program.
    pub fn link(&self, at: usize) -> Result<Option<String>> {
        let scripted = Scripted::at(self.work, self.script, Some(at));
        let Some(commit) = &scripted.commit else {
            return Ok(None);
        };
        let amend = commit.options.has("--amend");
        let has_message = commit.message(self.work, self.cwd).is_some()
            || amend && !commit.options.has_any("-m -F");
        let share = self.share(&scripted, &[])?;
        if !has_message || share.paths.is_empty() || share.doubts.is_open() {
            return Ok(None);
        }
        Ok(Some(self.request(&scripted, &share, amend)?.0.command("")))
    }

    /// These files, but for those that the script keeps out of its first commit on purpose.
    pub fn without_excluded(&self, mut files: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
        let expected = Expected::of(self.work, &Scripted::of(self.work, self.script))?;
        files.retain(|it| !expected.is_selective || expected.holds(it) == Some(true));
        Ok(files)
    }

    fn share(&self, scripted: &Scripted, omitted: &[RepoPath]) -> Result<Share> {
        let expected = Expected::of(self.work, scripted)?;
        let mut share = Share {
            paths: expected.whole.clone(),
            ..Share::default()
        };
        let is_all_named = !share.paths.is_empty() && !expected.has_more() && omitted.is_empty();
        if is_all_named || expected.holds_whole(&RepoPath::default()) {
            return Ok(share);
        }
        let all = Request::all_of(self.owner.clone());
        let selected = select_whole(&mut reopen(self.work)?, &all)?;
        let on_index = staged_by(self.work, self.owner).iter();
        let own = (selected.changes.into_iter().map(|it| it.path))
            .chain(selected.question.points.iter().map(|it| it.path.clone()))
            .chain(on_index.flat_map(|it| it.paths(self.work)));
        let (taken, left): (BTreeSet<_>, BTreeSet<_>) = own
            .filter(|it| !expected.holds_whole(it))
            .partition(|it| expected.holds(it) == Some(true));
        share.doubts = selected.question;
        (share.doubts).keep_about_owners(|it| taken.contains(it) || omitted.contains(it));
        share.has_more = !left.is_empty();
        let is_long = taken.len() > FILES_NAMED;
        let name = |it: RepoPath| widest(&it, &left).filter(|_| is_long).unwrap_or(it);
        share.paths.extend(taken.into_iter().map(name));
        Ok(share)
    }

    /// Also whether its command starts with staging, which `onetree commit` cannot do itself.
    fn request(&self, scripted: &Scripted, share: &Share, amend: bool) -> Result<(Request, bool)> {
        let (work, commit) = (self.work, scripted.commit.as_ref());
        let (folder, enter) = self.place();
        let stagings = (self.script, &scripted.stagings[..]);
        let on_index = restaging::commands(work, self.owner, stagings, &folder)?;
        let is_all = share.paths.iter().any(RepoPath::is_root);
        let request = Request {
            paths: Vec::from_iter(share.paths.iter().filter(|_| !is_all).cloned()),
            again: format!(
                "{enter}{}onetree commit{}",
                String::from_iter(on_index.iter().map(|it| format!("{it} && "))),
                self.options(commit, amend)
            ),
            program: format!("{enter}onetree"),
            folder,
            ..Request::all_of(self.owner.clone())
        };
        Ok((request, !on_index.is_empty()))
    }

    /// `--only` with no path leaves the index as it is.
    fn without_files(&self, commit: &Commit, amend: bool) -> Result<Substitute> {
        let skips_hooks = self.work.repo()?.has_hook("pre-commit")? && !commit.options.has("-n");
        let command = format!(
            "{}git commit --only{}{}{}",
            self.place().1,
            if skips_hooks { " --no-verify" } else { "" },
            commit.flags_of_git(),
            self.options(Some(commit), amend)
        );
        Ok(Substitute::WithoutFiles {
            command,
            skips_hooks,
        })
    }

    /// Those that git and onetree spell alike.
    fn options(&self, commit: Option<&Commit>, amend: bool) -> String {
        let (amend, no_message) = match amend {
            true => (" --amend", " --no-edit"),
            false => ("", " -m 'your message'"),
        };
        let flags = commit.map(Commit::flags).unwrap_or_default();
        let message = commit.and_then(|it| it.message(self.work, self.cwd));
        format!("{amend}{flags}{}", message.as_deref().unwrap_or(no_message))
    }

    /// Where the offer runs, and the `cd` that it starts with if the caller stands outside.
    fn place(&self) -> (RepoPath, String) {
        let checkout = self.work.checkout();
        let root = shell_word(checkout.root.as_os_str().as_bytes());
        match checkout.locate(&path::follow(self.cwd)) {
            Some(folder) => (folder, String::new()),
            None => (RepoPath::default(), format!("cd {root} && ")),
        }
    }
}

/// The outermost folder of a file, below the root, that holds none of `left`.
fn widest(file: &RepoPath, left: &BTreeSet<RepoPath>) -> Option<RepoPath> {
    let name = file.as_bytes();
    let mut folders = name
        .find_iter("/")
        .filter_map(|end| RepoPath::new(&name[..end]));
    folders.find(|folder| !left.iter().any(|it| folder.covers(it)))
}

/// `None` if it would commit nothing.
fn offer_of(
    work: &Work,
    request: &Request,
    doubts: Question,
    may_have_more: bool,
) -> Result<Option<Offer>> {
    let command = Offer::Command(request.command(""));
    let work = &mut reopen(work)?;
    let Some(mut selected) = select_whole(work, request).or_log() else {
        return Ok(Some(command));
    };
    selected.question.add_about_owners(doubts);
    if !selected.question.is_open() {
        return Ok((may_have_more || !selected.changes.is_empty()).then_some(command));
    }
    selected.record_question(work, request).or_log();
    Ok(Some(Offer::Question(selected.question.body(work, request))))
}

/// The guard only reads its own, and selecting records what it finds.
pub(super) fn reopen(work: &Work) -> Result<Work> {
    Work::open(work.checkout().clone(), work.config().clone())
}
