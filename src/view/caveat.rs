//! The layouts in which a command in a view would still use the checkout's sources. A pass there
//! proves nothing, so each is said on every run.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use bstr::ByteSlice;
use serde::Deserialize;

use super::relocate::{Relocation, short_text};
use crate::debug::OrLog;
use crate::path::RepoPath;
use crate::{limits, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caveat {
    /// A Python environment outside the view has an editable install of the checkout.
    OutsideEnvironment(PathBuf),
    /// A package of the checkout was installed by copying it.
    InstalledCopy(PathBuf),
    /// A committed symlink has the checkout's absolute path in it.
    LinkIntoCheckout(RepoPath),
    SubmoduleAsCommitted(RepoPath),
    /// A script of the command has the checkout's path written in it.
    ScriptNamesCheckout(PathBuf),
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutsideEnvironment(file) => write!(
                f,
                "{} points Python at the shared checkout, so a command that replaces PYTHONPATH sees everyone's changes; a virtual environment inside the checkout avoids that",
                text::plain_path(file)
            ),
            Self::InstalledCopy(package) => write!(
                f,
                "{} was copied from the shared checkout when it was installed, so it does not follow the view's sources; install it as editable or as a link",
                text::plain_path(package)
            ),
            Self::LinkIntoCheckout(path) => write!(
                f,
                "the symlink {path} leads into the shared checkout, so reads and writes through it are not private; make it relative"
            ),
            Self::ScriptNamesCheckout(file) => write!(
                f,
                "{} has the shared checkout's path in it, so what it does there is not private and sees everyone's changes; use a relative path",
                text::plain_path(file)
            ),
            Self::SubmoduleAsCommitted(path) => {
                write!(
                    f,
                    "the view has the submodule {path} as committed, without its uncommitted changes"
                )
            }
        }
    }
}

/// Programs that take their script from the current folder without being told.
const RUNNERS: [(&[&str], &[&str]); 3] = [
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile"]),
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
];

/// The caveats that come of the files that `argv` names, when it runs in the view's `folder`.
pub fn of_scripts(relocation: &Relocation, argv: &[OsString], folder: &Path) -> Vec<Caveat> {
    let text = Vec::from_iter(argv.iter().map(|it| relocation.text(it.as_bytes())));
    let is_break = |byte: &u8| byte.is_ascii_whitespace() || b";&|()<>'\"".contains(byte);
    let words = text
        .iter()
        .flat_map(|it| it.split(is_break).chain([&it[..]]));
    let mut names = BTreeSet::new();
    for word in words.take(limits::PROGRAM_WORDS).map(OsStr::from_bytes) {
        let runner = RUNNERS
            .iter()
            .find(|it| it.0.iter().any(|name| word == *name));
        names.extend(runner.into_iter().flat_map(|it| it.1).map(Path::new));
        names.insert(Path::new(word));
    }
    let names_checkout = |name: &&Path| {
        short_text(&folder.join(name)).is_some_and(|text| relocation.is_named_in(&text))
    };
    let scripts = names.into_iter().filter(names_checkout);
    scripts
        .map(|it| Caveat::ScriptNamesCheckout(it.into()))
        .collect()
}

/// The caveats that come of installed packages, for a run of `program`. If the project is a Python
/// package, `python` is the interpreter on the view's PATH.
pub fn of_packages(
    relocation: &Relocation,
    mirrors: &[RepoPath],
    program: &OsStr,
    python: Option<&mut Command>,
) -> Vec<Caveat> {
    let root = &relocation.view;
    let (mut caveats, mut has_environment) = (Vec::new(), false);
    for mirror in mirrors.iter().map(|path| root.join(path.as_path())) {
        has_environment |= mirror.join("pyvenv.cfg").exists();
        let injected = entries(&mirror.join(".pnpm")).filter(|package| {
            let has = |part| name(package).contains_str(part);
            has("file+") && !has(".tgz") && !has("file+..")
        });
        let packages = site_folders(&mirror).flat_map(|folder| entries(&folder));
        for copy in injected.chain(packages.filter(|package| is_copy_of(package, root))) {
            let copy = copy.strip_prefix(root).unwrap_or(&copy);
            caveats.push(Caveat::InstalledCopy(copy.to_owned()));
        }
    }
    // `uv run` takes the project's environment; anything else may take the one on the PATH.
    let python = python.filter(|_| !(has_environment && program == "uv"));
    for file in outside_site_folders(relocation, program, python)
        .iter()
        .flat_map(|folder| entries(folder))
    {
        let redirects = [".pth", ".egg-link"]
            .iter()
            .any(|end| name(&file).ends_with_str(end))
            || name(&file).starts_with(b"__editable__");
        if redirects && short_text(&file).is_some_and(|text| relocation.file(&text) != text) {
            caveats.push(Caveat::OutsideEnvironment(file));
        } else if is_copy_of(&file, &relocation.checkout) {
            caveats.push(Caveat::InstalledCopy(file));
        }
    }
    caveats
}

/// Where the Python that the command may start keeps its packages, if that is not in the view.
fn outside_site_folders(
    relocation: &Relocation,
    program: &OsStr,
    python: Option<&mut Command>,
) -> BTreeSet<PathBuf> {
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"]
        .into_iter()
        .filter_map(env::var_os);
    let prefixes = named
        .map(PathBuf::from)
        .chain(Path::new(program).ancestors().nth(2).map(Path::to_owned));
    let mut folders: BTreeSet<_> = prefixes.flat_map(|prefix| site_folders(&prefix)).collect();
    if let Some(python) = python {
        let ask =
            "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";
        let answer = python.args(["-c", ask]).current_dir("/").output().or_log();
        let lines = answer.iter().flat_map(|answer| answer.stdout.lines());
        folders.extend(lines.map(|line| OsStr::from_bytes(line).into()));
    }
    folders.retain(|folder| {
        folder.is_absolute()
            && !folder.starts_with(&relocation.view)
            && relocation.path(folder).is_none()
    });
    folders
}

fn site_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(&prefix.join("lib")).map(|python| python.join("site-packages"))
}

/// Whether this is the `.dist-info` of a package that was built from a folder below `root`.
fn is_copy_of(package: &Path, root: &Path) -> bool {
    #[derive(Deserialize)]
    struct Origin {
        url: String,
        dir_info: Folder,
    }
    #[derive(Deserialize)]
    struct Folder {
        #[serde(default)]
        editable: bool,
    }
    let origin = || serde_json::from_slice(&fs::read(package.join("direct_url.json")).ok()?).ok();
    let origin: Option<Origin> = name(package)
        .ends_with(b".dist-info")
        .then(origin)
        .flatten();
    origin.is_some_and(|Origin { url, dir_info }| {
        !dir_info.editable
            && Path::new(&url.trim_start_matches("file://").replace("%20", " ")).starts_with(root)
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_bytes()
}
