//! The closed list of commands that are known only to read.
//!
//! Nothing is saved before these, so a program is listed only with the options and operands that
//! cannot make it write a file or start another program.

use bstr::ByteSlice;

use crate::shell::{Git, Invocation, Word};

/// No argument makes these write.
const ALWAYS: &[&str] = &[
    ":",
    "[",
    "base32",
    "basename",
    "break",
    "cal",
    "cat",
    "cksum",
    "cmp",
    "column",
    "comm",
    "continue",
    "cut",
    "date",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "exit",
    "expand",
    "expr",
    "false",
    "fgrep",
    "fold",
    "free",
    "grep",
    "head",
    "hexdump",
    "hostname",
    "id",
    "join",
    "jq",
    "ls",
    "lsof",
    "md5",
    "md5sum",
    "nl",
    "nproc",
    "od",
    "paste",
    "pgrep",
    "printenv",
    "ps",
    "pwd",
    "readlink",
    "realpath",
    "return",
    "rev",
    "seq",
    "sha1sum",
    "sha256sum",
    "sha512sum",
    "shasum",
    "sleep",
    "stat",
    "strings",
    "tac",
    "tail",
    "test",
    "tr",
    "true",
    "type",
    "uname",
    "uptime",
    "wc",
    "whereis",
    "which",
    "whoami",
    // It records what it does by itself.
    "onetree",
];

/// These read unless they get one of the listed options.
const UNLESS: &[(&str, &str)] = &[
    ("base64", "-o"),
    ("fd", "-x -X --exec --exec-batch"),
    ("file", "-C --compile"),
    ("printf", "-v"),
    ("rg", "--pre --hostname-bin"),
    ("sort", "-o --output --compress-program"),
    ("tree", "-o -R"),
];

/// Verbs that leave the work tree, the index's content and the current branch alone.
pub const GIT_VERBS: &[&str] = &[
    "blame",
    "branch",
    "cat-file",
    "check-attr",
    "check-ignore",
    "cherry",
    "count-objects",
    "describe",
    "diff",
    "diff-files",
    "diff-index",
    "diff-tree",
    "for-each-ref",
    "grep",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "name-rev",
    "range-diff",
    "reflog",
    "remote",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-branch",
    "show-ref",
    "status",
    "var",
    "version",
];

pub fn always_reads(program: &str) -> bool {
    ALWAYS.contains(&program)
}

pub fn only_reads(it: &Invocation, git: Option<&Git>) -> bool {
    let program = it.program();
    if program != "onetree" && !it.env.iter().all(|(name, value)| is_harmless(name, value)) {
        return false;
    }
    if let Some(git) = git {
        return git_reads(git);
    }
    if let Some((_, options)) = UNLESS.iter().find(|(name, _)| *name == program) {
        // Only the first argument of `printf` can be an option.
        let count = if program == "printf" { 1 } else { usize::MAX };
        return !it
            .arguments()
            .iter()
            .take(count)
            .any(|word| may_be(word, options));
    }
    match program {
        "command" => it
            .arguments()
            .first()
            .is_some_and(|word| matches!(word.as_str(), "-v" | "-V")),
        "find" => {
            !it.arguments().iter().any(|word| {
                // What `-exec` and `-delete` do is an invocation of its own, but only the first.
                word.may_hide_option()
                    || ["-fprint", "-fls", "-ok", "-execdir"]
                        .iter()
                        .any(|it| word.text.starts_with_str(it))
            }) && it
                .arguments()
                .iter()
                .filter(|word| matches!(word.as_str(), "-exec" | "-delete"))
                .count()
                < 2
        }
        "sed" => sed_reads(it),
        "awk" | "gawk" | "mawk" => {
            let options = it.options("-F= -v=");
            let program = options.operands().first().and_then(Word::known);
            !options.has_unknown()
                && !options.may_have_more()
                && program.is_some_and(|text| {
                    text.find_byteset(">|@").is_none() && !text.contains_str("system")
                })
        }
        // A second operand is the file to write.
        "uniq" | "xxd" => {
            let mut operands = it
                .arguments()
                .iter()
                .filter(|word| word.text.len() < 2 || word.text[0] != b'-');
            operands.next().is_none_or(|word| word.path().is_some()) && operands.next().is_none()
        }
        _ => always_reads(program),
    }
}

/// Other variables can name a program to run, as `PAGER` and `LD_PRELOAD` do.
fn is_harmless(name: &str, value: &Word) -> bool {
    name.starts_with("LC_")
        || name.starts_with("ONETREE_")
        || [
            "LANG",
            "TZ",
            "TERM",
            "COLUMNS",
            "NO_COLOR",
            "CI",
            "IFS",
            "GIT_OPTIONAL_LOCKS",
        ]
        .contains(&name)
        || name.ends_with("PAGER") && value.known().is_some_and(|it| it.is_empty() || it == "cat")
}

/// Whether `word` may be one of `options`, bundled or cut short.
fn may_be(word: &Word, options: &str) -> bool {
    let name = word.text.split_str("=").next().unwrap_or_default();
    word.may_hide_option()
        || name.starts_with(b"-") && name.contains(&crate::shell::word::UNKNOWN)
        || options
            .split(' ')
            .any(|option| match (option.as_bytes(), name) {
                ([b'-', b'-', ..], [b'-', b'-', _, ..]) => option.as_bytes().starts_with(name),
                ([b'-', letter], [b'-', letters @ ..]) => {
                    !letters.starts_with(b"-") && letters.contains(letter)
                }
                _ => false,
            })
}

fn git_reads(git: &Git) -> bool {
    let arguments = git.command.arguments();
    let first = arguments.first().map_or("", Word::as_str);
    let has = |options| {
        let before = arguments.iter().take_while(|word| word.as_str() != "--");
        // A `--` may be an option's value, as in `git grep -e --`, so options can follow it.
        let dashed = arguments.iter().filter(|word| word.text.starts_with(b"-"));
        before.chain(dashed).any(|word| may_be(word, options))
    };
    let plain = |it: &Word| {
        ["color.", "core.quotepath=", "core.quotePath="]
            .iter()
            .any(|key| it.text.starts_with_str(key))
    };
    git.settings.iter().all(plain)
        && !has("--output --open-files-in-pager --upload-pack")
        && match git.verb() {
            "branch" => !has("-m -M --move --edit-description"),
            "grep" => !has("-O"),
            "stash" => matches!(first, "list" | "show"),
            "worktree" => first == "list",
            "config" => matches!(
                first,
                "--get" | "--get-all" | "--get-regexp" | "--list" | "-l" | "get" | "list"
            ),
            "tag" => arguments.is_empty() || matches!(first, "-l" | "--list"),
            verb => GIT_VERBS.contains(&verb),
        }
}

fn sed_reads(it: &Invocation) -> bool {
    let options =
        it.options("-n|--quiet|--silent -E|-r|--regexp-extended -s -u -z -e|--expression=");
    let operand = options.operands().first().filter(|_| !options.has("-e"));
    let mut scripts = options.values("-e").chain(operand);
    !options.has_unknown()
        && !options.may_have_more()
        && scripts.all(|script| {
            script
                .known()
                .is_some_and(|text| sed_prints(text).is_some())
        })
}

/// `Some` if a sed script holds only addresses, `p`, `d`, `q`, `=`, and `s` without `w` or `e`.
fn sed_prints(mut script: &[u8]) -> Option<()> {
    fn skip_past(script: &mut &[u8], end: u8, is_regex: bool) -> Option<()> {
        let mut in_class = false;
        loop {
            match *script.split_off_first()? {
                // Where a delimiter inside `[…]` ends the text differs between seds.
                byte if byte == end => return (!in_class).then_some(()),
                b'\\' if !in_class => drop(script.split_off_first()),
                // The `]` of `[:alpha:]` does not end the class around it.
                b'[' if in_class && matches!(script.first(), Some(b':' | b'.' | b'=')) => {
                    let (name, rest) = script.strip_prefix(b":")?.split_once_str(":]")?;
                    (end != b':' && name.iter().all(u8::is_ascii_lowercase)).then_some(())?;
                    *script = rest;
                }
                // Nor does one that comes first.
                b'[' if is_regex && !in_class => {
                    in_class = true;
                    *script = script.strip_prefix(b"^").unwrap_or(*script);
                    *script = script.strip_prefix(b"]").unwrap_or(*script);
                }
                b']' => in_class = false,
                _ => {}
            }
        }
    }
    while let Some(&byte) = script.split_off_first() {
        match byte {
            b'/' => skip_past(&mut script, b'/', true)?,
            b's' => {
                let end = *script.split_off_first()?;
                (end.is_ascii_punctuation() && !b"[]^\\".contains(&end)).then_some(())?;
                skip_past(&mut script, end, true)?;
                skip_past(&mut script, end, false)?;
            }
            _ if b"0123456789,$+~!;{} \npdqgI=".contains(&byte) => {}
            _ => return None,
        }
    }
    Some(())
}
