//! What a command does in checkouts other than the one in which it runs: submodules, nested
//! repositories and linked worktrees.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::pending;
use super::reach::{Contents, cleaned};
use crate::git::{Checkout, Repo};
use crate::shell::{Git, Invocation, Script, Word};

/// A command's part in a checkout other than the one in which it runs.
pub struct Inner {
    pub checkout: Checkout,
    /// What it comes to there.
    pub script: Script,
    /// The command itself.
    pub shown_as: String,
    /// The checkout is gone afterwards.
    pub goes: bool,
}

enum Fate {
    Removed,
    Reset,
    Runs(String),
}

pub fn inner_checkouts(script: &Script) -> Vec<Inner> {
    let mut found = Vec::new();
    for it in script.invocations() {
        let (checkouts, fate) = match Git::of(it) {
            Some(git) if !git.redirected => {
                reached_by_git(&git).unwrap_or((Vec::new(), Fate::Reset))
            }
            None if it.program() == "rm" => (below_removed(it), Fate::Removed),
            _ => continue,
        };
        for checkout in checkouts {
            let root = &checkout.root;
            let script = match &fate {
                Fate::Removed => {
                    Script::from_argv(&["rm".as_ref(), "-rf".as_ref(), root.as_os_str()], root)
                }
                Fate::Reset => Script::parse("git reset --hard", root),
                Fate::Runs(text) => Script::parse(text, root),
            };
            let goes = matches!(fate, Fate::Removed);
            found.push(Inner {
                checkout,
                script,
                shown_as: it.to_string(),
                goes,
            });
        }
    }
    found
}

/// A checkout that `rm` names itself is one that the call stands or writes in.
fn below_removed(it: &Invocation) -> Vec<Checkout> {
    let options = it.options("-r|-R|--recursive");
    let places = options.operands().iter().filter(|_| options.has("-r"));
    let places = Vec::from_iter(places.filter_map(|word| Some(it.place(word)?.resolved(false))));
    let mut checkouts =
        Contents::of(places.iter().flat_map(|it| it.list()).flatten().collect()).checkouts;
    let within = Vec::from_iter(checkouts.iter().flat_map(|it| submodules(it, true)));
    checkouts.retain(|found| !places.iter().any(|it| !it.is_glob() && it.is(&found.root)));
    [checkouts, within].concat()
}

fn reached_by_git(git: &Git) -> Option<(Vec<Checkout>, Fate)> {
    let it = &git.command;
    let options = it.options("-f|--force|--discard-changes --hard --recursive --recurse-submodules? --cached -n -S|--staged");
    let outer = || Checkout::discover(it.folder()?);
    let among = |paths: &[Word], recursive| {
        let is_named = |root: &Path| {
            paths
                .iter()
                .filter_map(|word| it.place(word))
                .any(|it| it.resolved(true).covers(root))
        };
        let mut all = submodules(&outer()?, recursive);
        let takes_all = paths.is_empty() || paths.iter().any(|it| it.as_str() == ":/");
        all.retain(|it| takes_all || is_named(&it.root));
        Some(all)
    };
    let (forced, recursive) = (options.has("-f"), options.has("--recursive"));
    let words = Vec::from_iter(options.operands().iter().map(Word::as_str));
    let rest = options.operands().get(1..).unwrap_or_default();
    Some(match (git.verb(), &words[..]) {
        ("clean", _) => (Contents::of(cleaned(git)).checkouts, Fate::Removed),
        ("worktree", ["remove", name]) if forced => {
            let path = it.place(&rest[0])?.resolved(true);
            let is_meant = |it: &Checkout| path.is(&it.root) || it.root.ends_with(name);
            let linked = pending::worktrees(&outer()?).filter(|it| it.git_dir != it.common_dir);
            (linked.filter(is_meant).collect(), Fate::Removed)
        }
        ("submodule", ["update", ..]) if forced => (among(rest, recursive)?, Fate::Reset),
        ("submodule", ["deinit", ..]) if forced => (among(rest, true)?, Fate::Removed),
        ("submodule", ["foreach", ..]) => {
            let words = it.arguments().iter().map(Word::as_str);
            let command = words.skip_while(|word| word.starts_with('-') || *word == "foreach");
            (
                among(&[], recursive)?,
                Fate::Runs(Vec::from_iter(command).join(" ")),
            )
        }
        ("rm", [_, ..]) if forced && !options.has_any("--cached -n") => {
            (among(options.operands(), true)?, Fate::Removed)
        }
        (verb @ ("reset" | "checkout" | "switch" | "restore"), _) => {
            let paths = match options.around_dashes() {
                _ if forced || options.has("--hard") => &[],
                _ if verb == "restore" && !options.has("-S") || words == ["."] => {
                    options.operands()
                }
                Some((_, paths)) if verb == "checkout" => paths,
                _ => return None,
            };
            let reached = among(paths, true)
                .filter(|it| !it.is_empty() && (verb != "reset" || options.has("--hard")))?;
            let by_setting = || match git.setting("submodule.recurse") {
                Some(value) => gix::config::Boolean::try_from(value).ok().map(bool::from),
                None => Repo::open(&outer()?).ok()?.flag("submodule.recurse"),
            };
            options
                .switch("--recurse-submodules")
                .or_else(by_setting)?
                .then_some((reached, Fate::Reset))?
        }
        _ => return None,
    })
}

/// Those that are checked out.
fn submodules(outer: &Checkout, recursive: bool) -> Vec<Checkout> {
    let file = gix::config::File::from_path_no_includes(
        outer.root.join(".gitmodules"),
        gix::config::Source::Local,
    );
    let sections = file.iter().flat_map(|file| file.sections());
    let roots = sections.filter_map(|section| {
        outer
            .root
            .join(section.value("path")?.to_path().ok()?)
            .canonicalize()
            .ok()
    });
    let is_below = |root: &PathBuf| root.starts_with(&outer.root) && *root != outer.root;
    let mut found = Vec::from_iter(
        roots
            .filter(is_below)
            .filter_map(|root| Checkout::at(&root)),
    );
    if recursive {
        found.extend(Vec::from_iter(
            found.iter().flat_map(|it| submodules(it, true)),
        ));
    }
    found
}
