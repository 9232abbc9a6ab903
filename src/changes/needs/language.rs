//! The little that "needs" knows about each language. Lists are words with spaces between.

use bstr::ByteSlice;

use crate::path::RepoPath;

#[derive(Debug, PartialEq, Eq)]
pub enum Name {
    JavaScript,
    Python,
    Rust,
    Go,
    Java,
    C,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Language {
    pub name: Name,
    pub extensions: &'static str,
    pub comment: &'static str,
    /// Longest first. One of three characters, or a backtick, may span lines.
    pub quotes: &'static str,
    /// What an import starts with.
    pub imports: &'static str,
    /// What stands before the name of a function or a type.
    pub definitions: &'static str,
    /// What stands before the name of a variable.
    pub variables: &'static str,
    /// A definition has a type before its name, and no keyword.
    pub is_typed: bool,
    /// The files that stand for their folder. In Go, all do.
    pub indexes: &'static str,
    /// A name from another file can be used without being imported by name.
    pub shares_names: bool,
    /// How the names of its manifests start.
    pub manifests: &'static str,
    pub locks: &'static str,
}

#[rustfmt::skip]
pub const LANGUAGES: &[Language] = &[
    Language {
        name: Name::JavaScript, extensions: "ts tsx mts cts js jsx mjs cjs vue svelte", comment: "//", quotes: "\" ' `", imports: "import",
        definitions: "function class interface type enum namespace", variables: "const let var", is_typed: false,
        indexes: "index", shares_names: false,
        manifests: "package.json", locks: "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock",
    },
    Language {
        name: Name::Python, extensions: "py pyi", comment: "#", quotes: "\"\"\" ''' \" '", imports: "import from",
        definitions: "def class", variables: "", is_typed: false,
        indexes: "__init__", shares_names: false,
        manifests: "pyproject.toml requirements", locks: "uv.lock poetry.lock pdm.lock pylock.toml",
    },
    Language {
        name: Name::Rust, extensions: "rs", comment: "//", quotes: "\"", imports: "use mod",
        definitions: "fn struct enum trait type union macro_rules", variables: "let const static", is_typed: false,
        indexes: "mod lib", shares_names: false,
        manifests: "Cargo.toml", locks: "Cargo.lock",
    },
    Language {
        name: Name::Go, extensions: "go", comment: "//", quotes: "\" ' `", imports: "import",
        definitions: "func type", variables: "var const", is_typed: false,
        indexes: "", shares_names: true,
        manifests: "go.mod", locks: "go.sum",
    },
    Language {
        name: Name::Java, extensions: "java", comment: "//", quotes: "\"\"\" \" '", imports: "import",
        definitions: "class interface enum record", variables: "", is_typed: true,
        indexes: "", shares_names: true,
        manifests: "", locks: "",
    },
    Language {
        name: Name::C, extensions: "c h cc cpp hh hpp", comment: "//", quotes: "\" '", imports: "include",
        definitions: "define", variables: "", is_typed: true,
        indexes: "", shares_names: true,
        manifests: "", locks: "",
    },
];

/// An `#include` does not say what it declares. These are the most used names of the standard ones.
#[rustfmt::skip]
pub const HEADERS: &[(&str, &str)] = &[
    ("assert", "assert"),
    ("ctype", "isalnum isalpha isdigit isspace tolower toupper"),
    ("errno", "errno"),
    ("limits", "INT_MAX INT_MIN UINT_MAX LONG_MAX"),
    ("math", "ceil fabs floor pow round sqrt"),
    ("stdbool", "bool true false"),
    ("stdint", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"),
    ("stdio", "FILE fclose fgets fopen fprintf fputs perror printf puts snprintf stderr"),
    ("stdlib", "abort abs atoi calloc exit free getenv malloc qsort realloc strtol"),
    ("string", "memcmp memcpy memmove memset strcat strchr strcmp strcpy strdup strlen strncmp strncpy strstr"),
];

pub fn is_among(word: &[u8], list: &str) -> bool {
    list.split_whitespace().any(|it| it.as_bytes() == word)
}

/// The file's name, as what precedes its last dot and what follows.
pub fn stem_and_extension(path: &RepoPath) -> (&[u8], &[u8]) {
    let name = path.file_name();
    name.rsplit_once_str(".").unwrap_or((name, b""))
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let extension = stem_and_extension(path).1.to_ascii_lowercase();
        (LANGUAGES.iter()).find(|it| is_among(&extension, it.extensions))
    }

    pub fn of_manifest(path: &RepoPath) -> Option<&'static Self> {
        let name = path.file_name();
        let is = |start: &str| {
            name == start.as_bytes()
                || name.starts_with(start.as_bytes()) && name.ends_with(b".txt")
        };
        (LANGUAGES.iter()).find(|it| it.manifests.split_whitespace().any(is))
    }

    pub fn of_lock(path: &RepoPath) -> Option<&'static Self> {
        (LANGUAGES.iter()).find(|it| is_among(path.file_name(), it.locks))
    }

    pub fn is_index(&self, path: &RepoPath) -> bool {
        self.name == Name::Go || is_among(stem_and_extension(path).0, self.indexes)
    }
}
