//! What a command destroys beyond the files that a scan of its checkout sees: the content of
//! folders that go whole, and other checkouts.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{listing, pending};
use crate::git::{Checkout, Repo};
use crate::limits;
use crate::shell::{Git, Invocation, Script, Word};

/// Dependencies, build output and caches, which can be made again.
const GENERATED: &str = "node_modules bower_components vendor Pods .venv venv site-packages __pycache__ \
    .tox .nox .mypy_cache .pytest_cache .ruff_cache .hypothesis .eggs .yarn .pnpm-store .bundle target \
    build _build dist dist-newstyle out obj .build .next .nuxt .output .svelte-kit .turbo .parcel-cache \
    .angular .gradle .dart_tool .terraform .zig-cache zig-out .cache coverage htmlcov .coverage \
    .nyc_output DerivedData CMakeFiles .eslintcache .DS_Store";
const GENERATED_ENDINGS: &str =
    "o a so dylib dll exe obj class pyc pyo log tsbuildinfo egg-info swp pid";

pub fn is_generated(path: &Path) -> bool {
    let among = |list: &str, name: Option<&std::ffi::OsStr>| {
        list.split(' ').any(|it| name == Some(it.as_ref()))
    };
    among(GENERATED, path.file_name()) || among(GENERATED_ENDINGS, path.extension())
}

/// What is in some files and folders, apart from what is generated.
#[derive(Default)]
pub struct Contents {
    pub files: Vec<PathBuf>,
    pub checkouts: Vec<Checkout>,
    /// The folders that there was no time to look into.
    pub unlisted: Vec<PathBuf>,
}

impl Contents {
    pub fn of(mut todo: Vec<PathBuf>) -> Self {
        let (mut found, mut left) = (Self::default(), limits::REMOVED_ENTRIES);
        while let Some(path) = todo.pop() {
            let Ok(metadata) = path.symlink_metadata() else {
                continue;
            };
            let is_marked = |marks: [&str; 2]| marks.iter().any(|it| path.join(it).exists());
            if !metadata.is_dir() {
                found
                    .files
                    .extend(Some(path).filter(|it| !is_generated(it)));
            } else if let Some(checkout) = Checkout::at(&path) {
                found.checkouts.push(checkout);
            } else if is_generated(&path)
                || is_marked(["CACHEDIR.TAG", "pyvenv.cfg"])
                || path.ends_with(".git")
            {
            } else if left == 0 {
                found.unlisted.push(path);
            } else {
                let (entries, before) =
                    (path.read_dir().into_iter().flatten().flatten(), todo.len());
                todo.extend(entries.map(|entry| entry.path()));
                left = left.saturating_sub(todo.len() - before);
            }
        }
        found
    }
}

/// What a `git clean` would remove, by git's own account, if that may be more than a scan sees.
pub fn cleaned(git: &Git) -> Vec<PathBuf> {
    let options = git
        .command
        .options("-n|--dry-run -d -x -X -e|--exclude= -i|--interactive");
    let forces = |word: &Word| match word.as_str() {
        "--force" => 1,
        short if short.starts_with('-') && !short.starts_with("--") => short.matches('f').count(),
        _ => 0,
    };
    let takes_checkouts = git.command.arguments().iter().map(forces).sum::<usize>() > 1;
    if git.verb() != "clean"
        || options.has_any("-n -i")
        || !(takes_checkouts || options.has_any("-x -X"))
    {
        return Vec::new();
    }
    let mut arguments = vec!["clean", "--dry-run"];
    arguments.extend(["-d", "-x", "-X"].into_iter().filter(|it| options.has(it)));
    arguments.extend(takes_checkouts.then_some("-ff"));
    arguments.extend(options.values("-e").flat_map(|it| ["-e", it.as_str()]));
    arguments.push("--");
    would_remove(git, &arguments, options.operands())
}

/// The ignored files and folders that a `git stash --all` may take, and that go with its entry.
pub fn stashed(git: &Git) -> Vec<PathBuf> {
    match git.verb() == "stash" && git.command.options("-a|--all -m=").has("-a") {
        true => would_remove(git, &["clean", "--dry-run", "-dX", "--", ":/"], &[]),
        false => Vec::new(),
    }
}

fn would_remove(git: &Git, clean: &[&str], pathspecs: &[Word]) -> Vec<PathBuf> {
    let said = listing::ask(git, clean, pathspecs).unwrap_or_default();
    let path = |line: &[u8]| {
        let (name, _) =
            gix_quote::ansi_c::undo(line.strip_prefix(b"Would remove ")?.as_bstr()).ok()?;
        Some(crate::path::resolve(
            &git.command.folder()?.join(name.to_path().ok()?),
        ))
    };
    said.lines().filter_map(path).collect()
}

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

#[derive(Clone)]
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
        for checkout in checkouts.into_iter().take(limits::GUARDED_COMMANDS) {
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
