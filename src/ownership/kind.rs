//! The few things that a file's name says about how its lines may be split.

use bstr::ByteSlice;

use crate::path::RepoPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Only the states that its tool wrote are sound.
    Lock,
    /// Can be checked.
    Json,
    /// Indentation carries meaning.
    Indented,
    /// The same, and its values are often commands, with no quotes.
    Yaml,
    /// Formatters swap its bullets and emphasis marks.
    Markdown,
    /// Commands, patterns and tables, in which quotes, signs and the gaps between words all carry meaning.
    Shell,
    /// Formatters swap its quotes and drop zeros from its numbers.
    Web,
    /// The same, and a space in a selector carries meaning.
    Style,
    /// Its formatter adds and removes braces.
    Rust,
}

impl Kind {
    pub fn is_indented(self) -> bool {
        matches!(self, Self::Indented | Self::Yaml)
    }

    pub fn is_web(self) -> bool {
        matches!(self, Self::Web | Self::Style)
    }

    /// The language of a Markdown code fence, if a formatter of Markdown formats it too.
    pub fn of_fence(language: &[u8]) -> Option<Self> {
        Some(match language {
            b"js" | b"jsx" | b"mjs" | b"cjs" | b"javascript" | b"ts" | b"tsx" | b"typescript"
            | b"vue" | b"html" | b"graphql" | b"json5" => Self::Web,
            b"json" | b"jsonc" => Self::Json,
            b"css" | b"scss" | b"less" => Self::Style,
            b"py" | b"python" => Self::Indented,
            b"yaml" | b"yml" => Self::Yaml,
            b"md" | b"markdown" => Self::Markdown,
            _ => return None,
        })
    }

    pub fn of(path: &RepoPath) -> Self {
        let name = path.file_name().to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once_str(".").unwrap_or((&name, b""));
        let is_lock = matches!(extension, b"lock" | b"lockfile")
            || matches!(extension, b"json" | b"yaml" | b"hcl" | b"toml")
                && (stem.ends_with(b"-lock") || stem.ends_with(b".lock"))
            || matches!(
                &name[..],
                b"npm-shrinkwrap.json"
                    | b"go.sum"
                    | b"go.work.sum"
                    | b"package.resolved"
                    | b"pylock.toml"
            );
        let folder = path.as_bytes().rsplit_str("/").nth(1).unwrap_or_default();
        let is_among_scripts = matches!(folder, b"bin" | b"script" | b"scripts" | b".husky");
        match extension {
            _ if is_lock => Self::Lock,
            b"json" | b"jsonc" | b"ipynb" | b"webmanifest" => Self::Json,
            b"py" | b"pyi" | b"hs" | b"nim" | b"gd" => Self::Indented,
            b"yaml" | b"yml" => Self::Yaml,
            b"md" | b"mdx" | b"markdown" => Self::Markdown,
            b"sh" | b"bash" | b"zsh" | b"mk" | b"dockerfile" => Self::Shell,
            b"" if is_among_scripts => Self::Shell,
            b"csv" | b"tsv" | b"env" | b"gitattributes" => Self::Shell,
            _ if name.starts_with(b".env") || name.ends_with(b"ignore") => Self::Shell,
            _ if matches!(
                stem,
                b"makefile" | b"gnumakefile" | b"justfile" | b"dockerfile" | b"containerfile"
            ) =>
            {
                Self::Shell
            }
            b"js" | b"jsx" | b"mjs" | b"cjs" | b"ts" | b"tsx" | b"mts" | b"cts" | b"vue"
            | b"svelte" | b"html" => Self::Web,
            b"css" | b"scss" | b"less" => Self::Style,
            b"rs" => Self::Rust,
            _ => Self::Plain,
        }
    }
}
