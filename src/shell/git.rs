//! A git invocation, past the options that come before its verb.

use std::path::Path;

use bstr::{BString, ByteSlice};
use gix::pathspec::{Defaults, SearchMode};

use super::{Invocation, Options, Script, Word, effects, is_among, walk};

const GLOBAL: &str = "-C= -c= -P|--no-pager -p|--paginate --no-optional-locks --no-advice \
    --no-replace-objects --git-dir= --work-tree= --version -h|--help \
    --bare --namespace= --config-env= --attr-source= --exec-path? \
    --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs";

/// The options that change how every pathspec is read, each with the variable that does the same.
const PATHSPEC_MODES: [(&str, &str); 4] = [
    ("--literal-pathspecs", "GIT_LITERAL_PATHSPECS"),
    ("--glob-pathspecs", "GIT_GLOB_PATHSPECS"),
    ("--noglob-pathspecs", "GIT_NOGLOB_PATHSPECS"),
    ("--icase-pathspecs", "GIT_ICASE_PATHSPECS"),
];

#[derive(Clone, Debug)]
pub struct Git {
    /// The verb as the program, with its arguments, in the folder that `-C` leads to.
    pub command: Invocation,
    /// Each `-c` as `key=value`.
    pub(super) settings: Vec<Word>,
    /// It may use another repository, work tree or index than its folder's.
    pub redirected: bool,
}

impl Git {
    pub fn of(invocation: &Invocation) -> Option<Git> {
        (invocation.program() == "git").then_some(())?;
        let options = Options::leading(invocation.arguments(), GLOBAL);
        let mut command = Invocation {
            words: options.operands().to_vec(),
            ..invocation.clone()
        };
        options
            .values("-C")
            .for_each(|folder| command.enter(folder));
        let mut redirected = options.has_any("--bare --help --version");
        let work_tree = options
            .value("--work-tree")
            .or(invocation.variable("GIT_WORK_TREE"));
        let git_dir = options
            .value("--git-dir")
            .or(invocation.variable("GIT_DIR"));
        // Spelling out the folder's own work tree or repository changes nothing.
        for (word, own) in [(work_tree, ""), (git_dir, ".git")] {
            let path = |word| command.place(word)?.into_path();
            redirected |=
                word.is_some_and(|word| path(word) != command.folder().map(|it| it.join(own)));
        }
        for (_, variable) in PATHSPEC_MODES.iter().filter(|it| options.has(it.0)) {
            command.env.push((variable.to_string(), Word::literal("1")));
        }
        Some(Git {
            settings: options.values("-c").cloned().collect(),
            redirected: redirected || invocation.variable("GIT_INDEX_FILE").is_some(),
            command,
        })
    }

    pub fn verb(&self) -> &str {
        self.command.words.first().map_or("", Word::as_str)
    }

    /// Whether it takes changes out of a stash, which anybody may have made.
    pub fn unstashes(&self) -> bool {
        let first = self.command.arguments().first().map(Word::as_str);
        self.verb() == "stash" && matches!(first, Some("pop" | "apply" | "branch"))
    }

    /// The `REV:PATH` whose content it prints.
    pub fn shown_blob(&self) -> Option<&Word> {
        let shows = matches!(self.verb(), "show" | "cat-file") && !self.redirected;
        let last = self.command.arguments().last().filter(|_| shows)?;
        Some(last).filter(|it| it.as_str().contains(':') && !it.as_str().starts_with('-'))
    }

    /// False for the common verbs of git's own, whose names no alias can take.
    pub fn may_be_alias(&self) -> bool {
        let writing = [
            "",
            "am",
            "apply",
            "clone",
            "config",
            "fetch",
            "init",
            "push",
            "submodule",
            "tag",
            "worktree",
        ];
        !writing.contains(&self.verb()) && !effects::GIT_VERBS.contains(&self.verb())
    }

    /// Whether `-c` sets nothing outside these sections, which have spaces between them.
    pub fn sets_only(&self, sections: &str) -> bool {
        let is_within = |word: &Word| {
            let section = word.as_str().split('.').next().unwrap_or_default();
            is_among(sections, section.to_ascii_lowercase())
        };
        self.settings.iter().all(is_within)
    }

    /// The value that `-c` gives a setting.
    pub fn setting(&self, key: &str) -> Option<BString> {
        self.settings.iter().rev().find_map(|word| {
            let text = word.known()?;
            let (name, value) = text.split_once_str("=").unwrap_or((text, b"true"));
            name.eq_ignore_ascii_case(key.as_bytes())
                .then(|| value.into())
        })
    }

    /// What runs if the verb is an alias with this value, in the checkout at `root`.
    pub fn alias(&self, value: &[u8], root: &Path) -> Script {
        let (mut words, folder) = match value.strip_prefix(b"!") {
            Some(text) => {
                let text = [text, b" \"$@\""].concat();
                (
                    [b"sh".as_slice(), b"-c", &text, b"sh"]
                        .map(Word::literal)
                        .to_vec(),
                    root,
                )
            }
            None => {
                let settings = self
                    .settings
                    .iter()
                    .flat_map(|it| [Word::literal("-c"), it.clone()]);
                let meant = shlex::bytes::split(value)
                    .into_iter()
                    .flatten()
                    .map(Word::literal);
                let words = [Word::literal("git")]
                    .into_iter()
                    .chain(settings)
                    .chain(meant);
                (words.collect(), self.command.folder().unwrap_or(root))
            }
        };
        words.extend_from_slice(self.command.arguments());
        walk::words(words, folder)
    }

    /// The variables, with their values, that make another git read pathspecs as this one does.
    pub fn pathspec_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let value = |(_, name)| Some((name, self.command.variable(name)?.as_str()));
        PATHSPEC_MODES.into_iter().filter_map(value)
    }

    pub fn pathspec_defaults(&self) -> Defaults {
        let mut value = |name: &str| Some(self.command.variable(name)?.as_str().into());
        Defaults::from_environment(&mut value).unwrap_or_default()
    }

    /// The files that a plain pathspec stands for: git's `*` also matches `/`.
    pub(super) fn files(&self, pathspec: &Word) -> Word {
        let wild = self.pathspec_defaults().search_mode != SearchMode::Literal
            && !pathspec.is_glob()
            && Word::bare(&pathspec.text).is_glob();
        if !wild {
            return pathspec.clone();
        }
        let name = crate::path::last_name(&pathspec.text);
        let folder = &pathspec.text[..pathspec.text.len() - name.len()];
        let any_depth: &[u8] = if name.starts_with(b"*") { b"**/" } else { b"" };
        Word::matching([folder, any_depth, name].concat(), true)
    }
}
