//! Formatters, which write their operands, and package managers, which write their manifests.

use super::Target;
use crate::shell::{Invocation, Word, is_among};

const WEB: &str =
    "js jsx mjs cjs ts tsx mts cts json jsonc css scss less html vue svelte md mdx yaml yml";
const SCRIPTS: &str = "js jsx mjs cjs ts tsx mts cts vue svelte";
const PYTHON: &str = "py pyi ipynb";

/// A formatter with its verb, the options of which it needs one in order to write (none: it always
/// writes), and what it formats when it is given a folder.
const FORMATTERS: &[(&str, &str, &str)] = &[
    ("prettier", "-w --write", WEB),
    ("biome format", "--write", WEB),
    ("biome check", "--write --fix --apply", WEB),
    ("biome lint", "--write --fix --apply", WEB),
    ("deno fmt", "", WEB),
    ("eslint", "--fix", SCRIPTS),
    ("stylelint", "--fix", "css scss less"),
    ("black", "", PYTHON),
    ("isort", "", PYTHON),
    ("ruff format", "", "py pyi ipynb md"),
    ("ruff check", "--fix", PYTHON),
    ("autopep8", "-i --in-place", PYTHON),
    ("yapf", "-i --in-place", PYTHON),
    ("rustfmt", "", "rs"),
    ("cargo fmt", "", "rs"),
    ("gofmt", "-w", "go"),
    ("goimports", "-w", "go"),
    ("gofumpt", "-w", "go"),
    ("clang-format", "-i", ""),
    ("shfmt", "-w --write", "sh bash"),
    ("stylua", "", "lua"),
    ("rubocop", "-a -A --autocorrect", "rb"),
    ("terraform fmt", "", "tf tfvars"),
    ("zig fmt", "", "zig"),
    ("dart format", "", "dart"),
    ("mix format", "", "ex exs"),
];

/// Options whose value is a file that is only read, or no file at all.
const WITH_VALUE: &str = "-c|--config= --config-path= --ignore-path= --settings-path= --exclude= \
    --extend-exclude= --ignore-pattern= --manifest-path= --plugin= --stdin-filename= --stdin-filepath=";

const NPM: &str =
    "install i ci add remove rm uninstall un update up upgrade dedupe init pkg version audit";

/// A package manager, the verbs with which it writes its files (`*`: any), and those files.
const PACKAGE_MANAGERS: &[(&str, &str, &str)] = &[
    (
        "npm",
        NPM,
        "package.json package-lock.json npm-shrinkwrap.json",
    ),
    (
        "pnpm",
        NPM,
        "package.json pnpm-lock.yaml pnpm-workspace.yaml",
    ),
    ("yarn", NPM, "package.json yarn.lock"),
    ("bun", NPM, "package.json bun.lock bun.lockb"),
    ("cargo", "add remove rm init upgrade", "Cargo.toml"),
    ("cargo", "*", "Cargo.lock"),
    ("uv", "add remove init version", "pyproject.toml"),
    ("uv", "add remove lock sync version", "uv.lock"),
    (
        "poetry",
        "add remove init lock install update version",
        "pyproject.toml poetry.lock",
    ),
    (
        "pipenv",
        "install uninstall lock update",
        "Pipfile Pipfile.lock",
    ),
    ("go", "get mod work", "go.mod go.sum go.work go.work.sum"),
    (
        "bundle",
        "add remove install update lock",
        "Gemfile Gemfile.lock",
    ),
    (
        "composer",
        "require remove install update",
        "composer.json composer.lock",
    ),
];

pub fn targets(it: &Invocation) -> Vec<Target> {
    // `npx prettier@3` is prettier.
    let program = it.program().split('@').next().unwrap_or_default();
    let mut targets = manifests(it, program);
    let given = |names| it.arguments().iter().any(|it| is_among(names, it.as_str()));
    for &(command, writes_with, extensions) in FORMATTERS {
        let (name, verb) = command.split_once(' ').unwrap_or((command, ""));
        if name != program || given("--check --check-only --diff --dry-run") {
            continue;
        }
        let options = it.options(WITH_VALUE);
        let mut operands = options.operands().iter();
        if (verb.is_empty() || operands.next().is_some_and(|word| word.as_str() == verb))
            && (writes_with.is_empty() || given(writes_with))
        {
            // These tools expand a quoted glob themselves.
            let glob = |word: &Word| {
                if word.is_glob() {
                    word.clone()
                } else {
                    Word::bare(&word.text)
                }
            };
            // With no operand, most take the current folder, and the rest write no file.
            let here = [Word::bare(b".")];
            let operands = if operands.len() == 0 {
                here.iter()
            } else {
                operands
            };
            let places = operands
                .flat_map(|word| [it.place(word), it.place(&glob(word))])
                .flatten();
            targets.extend(places.map(|place| Target::Sources(place, extensions)));
        }
    }
    targets
}

fn manifests(it: &Invocation, program: &str) -> Vec<Target> {
    let mut managers = PACKAGE_MANAGERS
        .iter()
        .filter(|it| it.0 == program)
        .peekable();
    if managers.peek().is_none() {
        return Vec::new();
    }
    let options = it.options(match program {
        "npm" => "-C|--prefix= -F|-w|--workspace=",
        _ => "-C|--prefix|--dir|--cwd|--directory= -F|--filter|-p|--package=",
    });
    let mut members = Vec::from_iter(options.values("-F"));
    let operands = match options.operands() {
        [verb, member, rest @ ..] if verb.as_str() == "workspace" => {
            members.push(member);
            rest
        }
        all => all,
    };
    // On its own, `yarn` installs.
    let verb = operands.first().map_or("install", Word::as_str);
    let mut there = it.clone();
    options.values("-C").for_each(|folder| there.enter(folder));
    let (Some(folder), mut targets) = (there.folder, Vec::new()) else {
        return Vec::new();
    };
    for &(_, verbs, files) in managers {
        if verbs != "*" && !is_among(verbs, verb) {
            continue;
        }
        // With nothing to add, it leaves the manifest alone, which is the first of its files.
        let only_locks = matches!(verb, "install" | "i" | "ci") && operands.len() <= 1;
        let locks = files.split_once(' ').filter(|_| only_locks);
        let files = locks.map_or(files, |it| it.1);
        targets.push(Target::Manifest(folder.clone(), files));
        let member = |name: &&Word| Target::Member(name.as_str().to_owned(), files);
        targets.extend(members.iter().map(member));
    }
    targets
}
