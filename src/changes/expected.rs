//! The files that git would put in a script's commit, whoever's they are.

use std::collections::BTreeSet;

use super::scripted::{Commit, Scripted};
use super::staging::{self, Staging, named_path, spelt_path};
use crate::error::Result;
use crate::path::{self, RepoPath};
use crate::shell::{Git, Invocation, Word};
use crate::work::Work;

const TRACKED: &str = "--cached";
const NEW: &str = "--others --exclude-standard";
const ALL: &str = "--cached --others --exclude-standard";

#[derive(Default)]
pub(super) struct Expected {
    /// Files and folders that go in with all that is under them by then, new files included.
    pub whole: BTreeSet<RepoPath>,
    /// The files that go in, if they have changed, of those that exist now.
    files: BTreeSet<RepoPath>,
    /// Files and folders that the script changes in a way that is not worked out.
    unknown: Vec<RepoPath>,
    /// New files that `git add -N` has made known to git.
    announced: BTreeSet<RepoPath>,
    /// The script keeps something out on purpose.
    pub is_selective: bool,
}

impl Expected {
    /// For a script that makes no commit, as if a plain one followed.
    pub fn of(work: &Work, scripted: &Scripted) -> Result<Self> {
        let mut it = Self::default();
        if scripted.is_first {
            it.files.extend(staging::staged(work)?);
        }
        for command in scripted.earlier.iter().filter(|it| !it.only_reads()) {
            match Staging::of(work, command) {
                Some(staging) => it.stage(work, &staging)?,
                None => it.unstage(work, command)?,
            }
        }
        if let Some(commit) = &scripted.commit {
            it.commit(work, commit)?;
        }
        Ok(it)
    }

    /// `None` if that is not worked out.
    pub fn holds(&self, path: &RepoPath) -> Option<bool> {
        let is_in = self.files.contains(path);
        (is_in || !self.unknown.iter().any(|it| it.covers(path))).then_some(is_in)
    }

    pub fn holds_whole(&self, path: &RepoPath) -> bool {
        self.whole.iter().any(|it| it.covers(path))
    }

    /// Whether it may hold files besides [`Self::whole`].
    pub fn has_more(&self) -> bool {
        !self.files.iter().all(|it| self.holds_whole(it))
    }

    fn stage(&mut self, work: &Work, it: &Staging) -> Result<()> {
        let (options, command) = (&it.options, &it.git.command);
        let operands = options.operands();
        if operands.is_empty() && !options.has_any("-A -u -p") {
            self.unknown.push(RepoPath::default());
            return Ok(());
        } else if options.has("-N") {
            self.announced.extend(it.files(work, NEW)?);
            return Ok(());
        }
        if it.git.verb() == "mv" {
            let moved = removed_or_moved(work, it)?;
            let sources = it.files(work, TRACKED)?.into_iter();
            self.files
                .extend(sources.filter(|file| moved.iter().any(|it| it.covers(file))));
            self.whole.extend(moved);
            return Ok(());
        }
        let takes_new = it.is_add() && !options.has_any("-u -p") || options.has("--add");
        (self.files).extend(it.files(work, if takes_new { ALL } else { TRACKED })?);
        let is_magic = |word: &Word| word.as_str().starts_with(':') && word.as_str() != ":/";
        let excludes = operands.iter().any(is_magic);
        self.is_selective |= excludes;
        if excludes || options.has_unknown() || options.may_have_more() {
            return Ok(());
        }
        let spelt = operands
            .iter()
            .filter_map(|it| spelt_path(work, command, it));
        match it.git.verb() {
            "rm" => self.whole.extend(removed_or_moved(work, it)?),
            _ if !takes_new => self.whole.extend(spelt.filter(|it| !is_folder(work, it))),
            _ if operands.is_empty() => self.whole.extend([RepoPath::default()]),
            _ => self.whole.extend(spelt),
        }
        Ok(())
    }

    /// For any other command, which may take changes out of the index or off the disk.
    fn unstage(&mut self, work: &Work, command: &Invocation) -> Result<()> {
        let git = Git::of(command);
        let (verb, command) = git
            .as_ref()
            .map_or(("", command), |it| (it.verb(), &it.command));
        let options = command.options(
            "-s|--source= -b= -B= --soft --cached --index -3|--3way --pathspec-from-file=",
        );
        let named = (options.operands().iter()).map(|word| named_path(work, command, word));
        // Any other operand is a revision.
        let is_file = |it: &RepoPath| {
            self.files.contains(it) || work.checkout().absolute(it).symlink_metadata().is_ok()
        };
        let is_known = options.operands().iter().all(|it| it.known().is_some())
            && !options.has("--pathspec-from-file");
        let (mut reached, mut matched) = (Vec::new(), BTreeSet::new());
        match (verb, &git) {
            ("restore" | "reset" | "checkout", Some(git)) if is_known => {
                if named.clone().any(|it| it.is_none()) {
                    matched = staging::matching(work, git, options.operands(), ALL)?;
                    self.whole.retain(|it| !is_folder(work, it));
                }
                reached.extend(
                    named
                        .flatten()
                        .filter(|it| verb == "restore" || is_file(it)),
                );
                reached.extend(matched.iter().cloned());
            }
            ("apply", _) if !options.has_any("--cached --index -3") => {}
            ("restore" | "reset" | "checkout" | "apply" | "stash" | "read-tree", _) => {
                reached.push(RepoPath::default())
            }
            ("", _) if command.program() == "rm" => reached.extend(named.flatten()),
            _ => {}
        }
        if verb == "reset" && reached.is_empty() && !options.has("--soft") {
            self.files.clear();
            self.whole.clear();
        }
        let before = self.files.len();
        (self.files).retain(|path| !reached.iter().any(|it| it.covers(path)));
        (self.whole).retain(|path| !reached.iter().any(|it| it.covers(path) || path.covers(it)));
        self.is_selective |= self.files.len() < before;
        self.unknown.extend(reached);
        Ok(())
    }

    fn commit(&mut self, work: &Work, commit: &Commit) -> Result<()> {
        let (options, command) = (&commit.options, &commit.command);
        let operands = commit.operands();
        let spelt = operands
            .iter()
            .filter_map(|it| spelt_path(work, command, it));
        let Some(git) = &commit.git else {
            self.whole = spelt.collect();
            (self.whole).extend(operands.is_empty().then(RepoPath::default));
            self.files.clear();
            return Ok(());
        };
        let is_known = !options.may_have_more() && !options.has("--pathspec-from-file");
        let mut taken = BTreeSet::new();
        if options.has_any("-a -p") || !operands.is_empty() {
            taken = staging::matching(work, git, operands, TRACKED)?;
            let mut new = staging::matching(work, git, operands, NEW)?;
            new.retain(|it| self.files.contains(it) || self.announced.contains(it));
            taken.extend(new);
        }
        if !is_known || !options.has("-i") && (!operands.is_empty() || options.has("-o")) {
            let is_named = |path: &RepoPath| spelt.clone().any(|it| it.covers(path));
            self.files.retain(is_named);
            self.whole.retain(is_named);
        }
        self.files.extend(taken);
        self.whole.extend(spelt.filter(|it| !is_folder(work, it)));
        self.unknown.extend((!is_known).then(RepoPath::default));
        // Whoever types `-a` means all of their work, and forgets that it leaves new files out.
        if options.has("-a") && !self.is_selective {
            self.whole.insert(RepoPath::default());
        }
        Ok(())
    }
}

/// The paths that a `git rm` or `git mv` empties or fills. Untracked files in them stay untracked.
fn removed_or_moved(work: &Work, it: &Staging) -> Result<Vec<RepoPath>> {
    let (mut sources, mut target) = (it.options.operands(), None);
    if let (Some((last, rest)), "mv") = (sources.split_last(), it.git.verb()) {
        (sources, target) = (rest, spelt_path(work, &it.git.command, last));
    }
    let mut found = Vec::new();
    for word in sources {
        let matching = |kind| staging::matching(work, &it.git, std::slice::from_ref(word), kind);
        let named = named_path(work, &it.git.command, word);
        let paths = match &named {
            Some(path) if !is_folder(work, path) || matching(NEW)?.is_empty() => {
                [path.clone()].into()
            }
            _ => matching(TRACKED)?,
        };
        for path in paths {
            let source = named.as_ref().unwrap_or(&path).as_bytes();
            let below = &path.as_bytes()[source.len()..];
            let moved = target.as_ref().and_then(|target| {
                let (there, name) = (target.as_bytes(), path::last_name(source));
                RepoPath::new(match is_folder(work, target) {
                    true if target.is_root() => [name, below].concat(),
                    true => [there, b"/", name, below].concat(),
                    false => [there, below].concat(),
                })
            });
            found.extend(moved.into_iter().chain([path]));
        }
    }
    Ok(found)
}

fn is_folder(work: &Work, path: &RepoPath) -> bool {
    let found = work.checkout().absolute(path).symlink_metadata();
    found.is_ok_and(|it| it.is_dir())
}
