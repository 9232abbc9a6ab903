//! A git invocation, past the options that come before its verb.

use super::{Invocation, Options, Word};

const GLOBAL: &str = "-C= -c= -P|--no-pager -p|--paginate --no-optional-locks --no-advice \
    --no-replace-objects --literal-pathspecs --git-dir= --work-tree= --version";

#[derive(Clone, Debug)]
pub struct Git {
    /// The verb as the program, with its arguments, in the folder that `-C` leads to.
    pub command: Invocation,
    /// Each `-c` as `key=value`.
    pub settings: Vec<Word>,
    pub literal_paths: bool,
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
        let mut redirected = options.has_unknown();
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
        Some(Git {
            settings: options.values("-c").cloned().collect(),
            literal_paths: options.has("--literal-pathspecs")
                || invocation.variable("GIT_LITERAL_PATHSPECS").is_some(),
            redirected: redirected || invocation.variable("GIT_INDEX_FILE").is_some(),
            command,
        })
    }

    pub fn verb(&self) -> &str {
        self.command.words.first().map_or("", Word::as_str)
    }

    /// The files that a plain pathspec stands for: git's `*` also matches `/`.
    pub(super) fn files(&self, pathspec: &Word) -> Word {
        let wild =
            !self.literal_paths && !pathspec.is_glob() && Word::bare(&pathspec.text).is_glob();
        if !wild {
            return pathspec.clone();
        }
        let (folder, name) = pathspec.text.split_at(
            pathspec
                .text
                .iter()
                .rposition(|&b| b == b'/')
                .map_or(0, |at| at + 1),
        );
        let any_depth: &[u8] = if name.starts_with(b"*") { b"**/" } else { b"" };
        Word::matching([folder, any_depth, name].concat(), true)
    }
}
