//! Keeps keys and passwords out of a title, which other sessions read and the ledger stores.
//!
//! A title can spare a word, so doubt counts against the word.

const GAP: &str = "…";

/// Whatever follows one of these may be its value, however plain it looks.
const PASSWORDS: [&str; 6] = ["password", "passwd", "passphrase", "passcode", "pwd", "pw"];

/// What follows one of these is its value if it is introduced as one, or is no plain word.
const KEYS: [&str; 11] = [
    "auth",
    "authorization",
    "bearer",
    "credential",
    "credentials",
    "key",
    "login",
    "pass",
    "pin",
    "secret",
    "token",
];

/// What follows "password" in a task that is about passwords.
const TOPICS: [&str; 20] = [
    "and",
    "change",
    "check",
    "field",
    "flow",
    "for",
    "form",
    "hash",
    "hashing",
    "in",
    "input",
    "manager",
    "of",
    "page",
    "policy",
    "recovery",
    "reset",
    "rules",
    "strength",
    "validation",
];

/// What the words so far make of the next.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Anything,
    MaybeKey,
    MaybePassword,
    Value,
    /// The value goes on until this quote.
    Quoted(char),
}

/// The text with a gap for each word that may be a secret. `None` if nothing else is left.
pub fn leave_out(text: &str) -> Option<String> {
    let (mut kept, mut next) = (Vec::new(), Next::Anything);
    // A password that was spoken of may be given later: "the password for staging is x".
    let mut spoke_of_secret = false;
    for word in text.split_whitespace() {
        let lower = word.to_lowercase();
        let introduces = matches!(&*lower, "is" | "=" | ":" | "=>" | "->" | "-")
            || next == Next::MaybePassword && matches!(&*lower, "to" | "was" | "as");
        let value = match next {
            Next::Quoted(quote) => {
                next = if word.contains(quote) {
                    Next::Anything
                } else {
                    next
                };
                continue;
            }
            _ if introduces => None,
            Next::Value if label(&lower) == Next::Anything => Some(word),
            Next::MaybePassword if !TOPICS.contains(&bare(&lower)) => Some(word),
            Next::MaybeKey if !is_plain(word) && label(&lower) == Next::Anything => Some(word),
            _ => assigned(word).or_else(|| looks_secret(word).then_some(word)),
        };
        next = match (value, label(&lower)) {
            (Some(value), _) => open_quote(value).map_or(Next::Anything, Next::Quoted),
            _ if introduces && (spoke_of_secret || next != Next::Anything) => Next::Value,
            _ if spoke_of_secret && word.ends_with(':') => Next::Value,
            (None, Next::Anything) => Next::Anything,
            (None, _) if word.ends_with([':', '=']) => Next::Value,
            (None, label) => label,
        };
        spoke_of_secret |= next == Next::MaybePassword;
        kept.push(if value.is_some() { GAP } else { word });
    }
    kept.dedup_by(|a, b| *a == GAP && *b == GAP);
    kept.iter().any(|word| *word != GAP).then(|| kept.join(" "))
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

/// What a word in lower case, such as `db_password` or `apikey`, says of the next.
fn label(word: &str) -> Next {
    let name = bare(word);
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    let is = |label: &&str| last == *label || label.len() > 4 && last.ends_with(label);
    if PASSWORDS.iter().any(is) {
        Next::MaybePassword
    } else if KEYS.iter().any(is) || last == "apikey" || word == "-p" || word == "-u" {
        Next::MaybeKey
    } else {
        Next::Anything
    }
}

fn is_plain(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',', ';', '?', ')']);
    word.len() < 16 && word.chars().all(char::is_alphabetic)
}

/// The value in `NAME=VALUE` or `password:VALUE`. Any variable may hold a secret.
fn assigned(word: &str) -> Option<&str> {
    let (name, value) = word.split_once(['=', ':'])?;
    let is_assignment = word[name.len()..].starts_with('=');
    let is_labelled = label(&name.to_lowercase()) != Next::Anything;
    (!value.is_empty() && (is_assignment || is_labelled)).then_some(value)
}

fn open_quote(value: &str) -> Option<char> {
    let quote = value.chars().next().filter(|c| "\"'`".contains(*c))?;
    (value.matches(quote).count() == 1).then_some(quote)
}

fn looks_secret(word: &str) -> bool {
    let has_login = word
        .split_once('@')
        .is_some_and(|(before, _)| before.contains(':'));
    let has_query = word.contains('?') && word.contains('=');
    let has_prefix = [
        "sk-",
        "sk_",
        "ghp_",
        "gho_",
        "ghs_",
        "github_pat_",
        "glpat-",
        "xox",
        "AKIA",
        "AIza",
        "eyJ",
        "hf_",
    ]
    .iter()
    .any(|prefix| bare(word).starts_with(prefix) && word.len() >= 12);
    let is_random = |run: &str| {
        let count = |test: fn(&u8) -> bool| run.bytes().filter(test).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        run.len() >= 12 && digits >= 3
            || run.len() >= 20 && (digits > 0 || (run.len() / 3..run.len()).contains(&capitals))
    };
    let is_uuid = word.matches('-').count() >= 4
        && bare(word)
            .bytes()
            .all(|b| b == b'-' || b.is_ascii_hexdigit())
        && word.len() >= 32;
    has_login
        || has_query
        || has_prefix
        || is_uuid
        || word
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_random)
}
