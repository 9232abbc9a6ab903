//! Reads source text as lines of names, strings and marks, and tells what each line imports or defines.

use std::ops::Range;

use bstr::ByteSlice;

use super::language::{HEADERS, Language, Name, is_among};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a [u8]),
    /// Without its quotes.
    Text(&'a [u8]),
    Mark(&'a [u8]),
}

#[derive(Debug, Default)]
pub struct Line<'a> {
    pub indent: usize,
    pub tokens: Vec<Token<'a>>,
    /// The lines of the import that this one is part of.
    pub import: Option<Range<usize>>,
}

/// From where a definition can be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    /// A method, a field or a variant: through whatever it belongs to.
    Member,
    /// The rest of its block.
    Block,
}

pub struct Source<'a> {
    pub language: &'static Language,
    pub lines: Vec<Line<'a>>,
}

const MODIFIERS: &str = "pub crate super export default declare async public private protected static readonly \
    override final abstract get set mut # ( ) * !";
const STATEMENTS: &str = "if for while switch catch return new else throw goto case await yield sizeof defer go \
    try finally except with lambda break continue match loop default function";

impl<'a> Token<'a> {
    pub fn name(self) -> Option<&'a [u8]> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is(self, words: &str) -> bool {
        matches!(self, Self::Name(word) | Self::Mark(word) if is_among(word, words))
    }
}

impl<'a> Line<'a> {
    pub fn has(&self, at: usize, words: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(words))
    }

    /// Each name, with its place.
    pub fn names(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        let tokens = self.tokens.iter().enumerate();
        tokens.filter_map(|(at, token)| Some((at, token.name()?)))
    }

    pub fn is_member(&self, at: usize) -> bool {
        // After a bracket, an arrow leads to a return type.
        let follows_arrow =
            self.has(at.wrapping_sub(1), "->") && !self.has(at.wrapping_sub(2), ")");
        follows_arrow || self.has(at.wrapping_sub(1), ". ::")
    }

    /// Whether the name there stands for something in scope, and is no member, key or parameter.
    pub fn is_free(&self, at: usize) -> bool {
        let starts_entry = at == 0 || self.has(at - 1, "( , {");
        !(self.is_member(at) || starts_entry && self.has(at + 1, ": ="))
    }

    fn standard_header(&self) -> Option<&(&'static str, &'static str)> {
        let mut headers = HEADERS.iter().filter(|_| self.has(1, "include"));
        headers.find(|(name, _)| self.has(3, name))
    }

    /// The module or header whose names an import brings in without saying which they are.
    pub fn imports_all_of(&self) -> Option<&'a [u8]> {
        let mut last = self
            .tokens
            .iter()
            .rev()
            .skip_while(|it| it.is("; >"))
            .peekable();
        let is_wildcard = last.peek().is_some_and(|it| it.is("*"));
        let is_header = self.has(1, "include") && self.standard_header().is_none();
        let name = last
            .filter(|it| !it.is("import h hpp"))
            .find_map(|it| it.name().or(it.text()));
        name.filter(|_| self.import.is_some() && self.indent == 0 && (is_wildcard || is_header))
    }

    fn after_modifiers(&self, from: usize) -> usize {
        let rest = self.tokens.iter().skip(from);
        from + rest.take_while(|token| token.is(MODIFIERS)).count()
    }

    fn ends_with(&self, words: &str) -> bool {
        self.tokens.last().is_some_and(|token| token.is(words))
    }

    fn starts_import(&self, language: &Language) -> bool {
        let at = self.after_modifiers(0);
        let is_call = self.has(at + 1, ".") && !self.has(at, "from")
            || self.has(at + 1, "(") && language.name != Name::Go;
        let is_block = self.has(at, "mod") && !self.ends_with(";");
        let exports = self.has(0, "export")
            && (self.has(1, "{ *") || self.has(1, "type") && self.has(2, "{"));
        let requires = self.has(0, "const var") && self.tokens.iter().any(|it| it.is("require"));
        self.has(at, language.imports) && !is_call && !is_block
            || self.indent == 0 && (exports || requires)
    }
}

impl<'a> Source<'a> {
    pub fn read(language: &'static Language, text: &'a [u8]) -> Self {
        let mut lines = tokenize(language, text);
        let mut at = 0;
        while at < lines.len() {
            let (start, mut depth) = (at, 0);
            at += 1;
            if !lines[start].starts_import(language) {
                continue;
            }
            for (next, line) in lines.iter().enumerate().skip(start) {
                let count = |marks| line.tokens.iter().filter(|it| it.is(marks)).count() as isize;
                (at, depth) = (next + 1, depth + count("( {") - count(") }"));
                if depth <= 0 && !line.ends_with("\\") {
                    break;
                }
            }
            (lines[start..at].iter_mut()).for_each(|line| line.import = Some(start..at));
        }
        Self { language, lines }
    }

    /// The tokens of the whole import that a line is part of.
    pub fn statement(&self, line: &Line) -> impl Iterator<Item = Token<'a>> + Clone {
        let lines = &self.lines[line.import.clone().unwrap_or_default()];
        lines.iter().flat_map(|line| line.tokens.iter().copied())
    }

    /// The names that a line of an import brings into scope.
    pub fn imported(&self, line: &Line<'a>) -> Vec<&'a [u8]> {
        if line.import.is_none() {
            return Vec::new();
        }
        if let Some((_, names)) = line.standard_header() {
            return names.split(' ').map(str::as_bytes).collect();
        } else if let Some(module) = line.imports_all_of() {
            return vec![module];
        }
        if self.language.name == Name::Go {
            let alias = line.names().map(|it| it.1).find(|name| *name != b"import");
            let path = line.tokens.iter().find_map(|token| token.text());
            return Vec::from_iter(alias.or(path.and_then(package_name)));
        }
        // Python's `import a.b` is used through `a`.
        let binds_root = line.has(0, "import") && self.language.name == Name::Python;
        let ends_entry =
            |at: usize| at + 1 == line.tokens.len() || line.has(at + 1, ", } ) ; = from \\");
        let root = |mut at: usize| {
            while binds_root && at > 2 && line.is_member(at) {
                at -= 2;
            }
            line.tokens[at].name()
        };
        let names = line
            .names()
            .filter(|(at, name)| ends_entry(*at) && !is_among(name, "import self type"));
        names.filter_map(|(at, _)| root(at)).collect()
    }

    /// What a line that is no import defines.
    pub fn defined(&self, line: &Line<'a>) -> Option<(&'a [u8], Scope)> {
        let (language, first) = (self.language, line.after_modifiers(0));
        let name = |at: usize, inner| {
            let scope = if line.indent == 0 { Scope::File } else { inner };
            let name = line.tokens.get(at)?.name()?;
            (!is_among(name, STATEMENTS) && name != b"_").then_some((name, scope))
        };
        let inner_scope = |is_local| match is_local {
            true => Scope::Block,
            false => Scope::Member,
        };
        // `const` and `static` are also modifiers, as in `const fn`.
        let keyword = (0..=first + 1).rfind(|&at| {
            (at <= first || line.has(first, "const unsafe extern"))
                && (line.has(at, language.definitions) || line.has(at, language.variables))
                && !line.has(at + 1, ": = . , ?")
        });
        if line.import.is_some() {
            return None;
        } else if line.has(0, "func") && line.has(1, "(") {
            let receiver = line.tokens.iter().position(|token| token.is(")"))?;
            return Some((name(receiver + 1, Scope::Member)?.0, Scope::Member));
        } else if let Some(at) = keyword {
            let is_local = line.has(at, language.variables) && !line.has(0, "pub export");
            let at = at + 1 + usize::from(line.has(at + 1, "mut * !"));
            return name(at, inner_scope(is_local));
        } else if line.has(first, STATEMENTS) {
            return None;
        } else if line.has(0, "self this") && line.has(1, ".") && line.has(3, "= :") {
            return name(2, Scope::Member);
        }
        let end = (first..line.tokens.len())
            .find(|&at| line.has(at, "( = ; [ {") && !line.has(at + 1, "]"));
        let follows_type = |at: usize| {
            at > 0 && (line.tokens[at - 1].name().is_some() || line.has(at - 1, "* > ] }"))
        };
        match end.and_then(|end| end.checked_sub(1)) {
            Some(at) if language.is_typed && follows_type(at) => {
                let is_local = first == 0 && !line.has(at + 1, "(");
                name(at, inner_scope(is_local))
            }
            _ if line.has(first + 1, ":=") => name(first, Scope::Block),
            _ if line.has(first + 1, "=")
                && language.name == Name::Python
                && !line.ends_with(",") =>
            {
                name(first, Scope::Block)
            }
            _ if line.has(first + 1, ": ? =")
                || line.has(first + 1, ",") && line.tokens.len() == first + 2
                || line.has(first + 1, "( <")
                    && line.ends_with("{")
                    && !line.has(line.tokens.len() - 2, "=> ( ,")
                || language.name == Name::Go
                    && line.indent > 0
                    && !line.has(1, "( . , { ++ --") =>
            {
                name(first, Scope::Member)
            }
            _ => None,
        }
    }
}

/// `yaml` for Go's `gopkg.in/yaml.v3`, and `chi` for `github.com/go-chi/chi/v5`.
fn package_name(path: &[u8]) -> Option<&[u8]> {
    let is_version =
        |it: &[u8]| matches!(it, [b'v', rest @ ..] if rest.iter().all(u8::is_ascii_digit));
    let last = path.rsplit_str("/").find(|it| !is_version(it))?;
    last.split_str(".").next()?.rsplit_str("-").next()
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// One [`Line`] for each line of the text. Comments are left out.
fn tokenize<'a>(language: &Language, text: &'a [u8]) -> Vec<Line<'a>> {
    const PAIRS: &str = ":: := == != <= >= => -> ++ --";
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut lines = Vec::from_iter(text.lines().map(|line| Line {
        indent: line.len() - line.trim_ascii_start().len(),
        ..Line::default()
    }));
    let (mut rest, mut number) = (text, 0);
    while let (Some(&first), Some(line)) = (rest.first(), lines.get_mut(number)) {
        let length = if first.is_ascii_whitespace() {
            1
        } else if let Some((inside, length)) =
            rust_string(rest).filter(|_| language.name == Name::Rust)
        {
            line.tokens.push(Token::Text(inside));
            length
        } else if is_word(first) {
            let length = rest.iter().take_while(|byte| is_word(**byte)).count();
            line.tokens
                .extend((!first.is_ascii_digit()).then_some(Token::Name(&rest[..length])));
            length
        } else if rest.starts_with(language.comment.as_bytes()) {
            rest.find_byte(b'\n').unwrap_or(rest.len())
        } else if rest.starts_with(b"/*") && language.name != Name::Python {
            rest.find("*/").map_or(2, |end| end + 2)
        } else if let Some((inside, length)) = string(language, rest) {
            let is_template = first == b'`' || line.ends_with("f rf");
            line.tokens.push(Token::Text(inside));
            for part in inside.split_str("{").skip(1).filter(|_| is_template) {
                let code = part.split_str("}").next().unwrap_or_default();
                line.tokens.extend(
                    tokenize(language, code)
                        .into_iter()
                        .flat_map(|it| it.tokens),
                );
            }
            length
        } else {
            let length = match rest {
                [b'.', b'.', b'.', ..] if language.name != Name::Python => 3,
                [_, _, ..] if is_among(&rest[..2], PAIRS) => 2,
                _ => 1,
            };
            line.tokens.push(Token::Mark(&rest[..length]));
            length
        };
        number += rest[..length].iter().filter(|byte| **byte == b'\n').count();
        rest = &rest[length..];
    }
    lines
}

/// The inside of the string that `text` starts with, and its whole length.
fn string<'a>(language: &Language, text: &'a [u8]) -> Option<(&'a [u8], usize)> {
    let mut quotes = language.quotes.split(' ').map(str::as_bytes);
    let quote = quotes.find(|quote| text.starts_with(quote))?;
    let mut at = quote.len();
    while !text.get(at..)?.starts_with(quote) {
        match text.get(at)? {
            b'\n' if quote.len() == 1 && quote != b"`" && language.name != Name::Rust => {
                return None;
            }
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    Some((&text[quote.len()..at], at + quote.len()))
}

/// [`string`] for a raw string, and for a quotation mark as a character. Other characters need no
/// reading, and look like lifetimes.
fn rust_string(text: &[u8]) -> Option<(&[u8], usize)> {
    if let Some(character) = ["'\"'", "'\\\"'"]
        .iter()
        .find(|it| text.starts_with(it.as_bytes()))
    {
        return Some((b"", character.len()));
    }
    let rest = text.strip_prefix(b"r").or(text.strip_prefix(b"br"))?;
    let hashes = &rest[..rest.iter().take_while(|byte| **byte == b'#').count()];
    let inside = rest[hashes.len()..].strip_prefix(b"\"")?;
    let end = inside.find([b"\"", hashes].concat())?;
    Some((
        &inside[..end],
        text.len() - inside.len() + end + 1 + hashes.len(),
    ))
}
