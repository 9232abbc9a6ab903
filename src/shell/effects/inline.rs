//! The files that an inline Python, JavaScript or Ruby script writes.
//!
//! It is read as tokens, not parsed: a file counts when a known writing call gets a plain string,
//! a `Path` of one, or a variable last set to those. So does one that is passed first to a function of
//! the script's own which writes that parameter. Anything computed names nothing.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{How, Naming, Target};
use crate::shell::{Invocation, Place, Word};

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a [u8]),
    Text(&'a [u8]),
    /// A string with an escape or a field.
    Computed(&'a [u8]),
    Mark(u8),
}
use Token::{Computed, Mark, Name, Text};

/// Stands for the first parameter of the function that is being defined. No file has this name.
const PARAMETER: &[u8] = b"\0";

/// The script that it runs, and what starts a comment there.
fn code(it: &Invocation) -> Option<(Word, &'static [u8])> {
    let (spec, comment) = match it
        .program()
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    {
        "python" | "pypy" => ("-c|--code= -W= -X=", "#"),
        "ruby" => ("-e|--code= -r= -I=", "#"),
        "node" | "nodejs" | "bun" | "tsx" => (
            "-e|-p|--eval|--print|--code= -r|--require= --input-type=",
            "//",
        ),
        _ => return None,
    };
    let options = it.options(spec);
    let from_stdin = options
        .operands()
        .first()
        .is_none_or(|word| word.as_str() == "-");
    let code = options
        .value("--code")
        .or(it.input.as_ref().filter(|_| from_stdin))?;
    Some((code.clone(), comment.as_bytes()))
}

/// The strings of its script, each from the start of a line.
pub fn strings(it: &Invocation) -> Option<Vec<u8>> {
    let (code, comment) = code(it)?;
    let strings = tokens(&code.text, comment)
        .into_iter()
        .filter_map(|token| match token {
            Text(text) | Computed(text) => Some(text),
            Name(_) | Mark(_) => None,
        });
    Some(bstr::join("\n", strings))
}

pub fn targets(it: &Invocation) -> Vec<Target> {
    let Some((code, comment)) = code(it) else {
        return Vec::new();
    };
    let tokens = tokens(&code.text, comment);
    if tokens.contains(&Name(b"chdir")) {
        return Vec::new();
    }
    let mut reader = Reader {
        it,
        variables: BTreeMap::new(),
        function: b"",
        editors: BTreeSet::new(),
        targets: Vec::new(),
    };
    for at in 0..tokens.len() {
        if reader.targets.len() > crate::limits::COMMAND_INLINE_TARGETS {
            break;
        }
        reader.step(&tokens[at..], at > 0 && tokens[at - 1] == Mark(b'.'));
    }
    reader.targets
}

struct Reader<'a> {
    it: &'a Invocation,
    variables: BTreeMap<&'a [u8], Vec<&'a [u8]>>,
    /// The last function whose definition has begun.
    function: &'a [u8],
    /// The script's own functions that write the file which they are given first.
    editors: BTreeSet<&'a [u8]>,
    targets: Vec<Target>,
}

impl<'a> Reader<'a> {
    /// Looks at what starts at the first of `tokens`.
    fn step(&mut self, tokens: &[Token<'a>], is_member: bool) {
        match tokens {
            [Name(_), Mark(b'='), Mark(b'='), ..] => {}
            [
                Name(b"def" | b"function"),
                Name(function),
                Mark(b'('),
                Name(first),
                ..,
            ]
            | [
                Name(function),
                Mark(b'='),
                Mark(b'('),
                Name(first),
                Mark(b',' | b')'),
                ..,
            ] => {
                self.function = function;
                self.variables.remove(function);
                self.variables.insert(first, vec![PARAMETER]);
            }
            [Name(name), Mark(b'='), rest @ ..]
            | [
                Name(b"for" | b"const" | b"let"),
                Name(name),
                Name(b"in" | b"of"),
                rest @ ..,
            ] if !is_member => {
                let whole = |(_, rest): &(_, &[Token])| {
                    matches!(rest, [] | [Mark(b'\n' | b';' | b':' | b',' | b')'), ..])
                };
                let names = self.names(rest).filter(whole).map(|(names, _)| names);
                self.variables.insert(name, names.unwrap_or_default());
            }
            // Set in some other way, as in `for i, p in …` or `with … as p`.
            [Name(b"for" | b"as" | b"def"), Name(name), ..]
            | [Mark(b','), Name(name), Name(b"in"), ..] => {
                self.variables.remove(name);
            }
            // Not a list's `remove`, nor a string's `replace`.
            [Name(b"os"), Mark(b'.'), Name(call), Mark(b'('), rest @ ..] => match *call {
                b"remove" => self.call(b"unlink", rest),
                b"replace" => self.call(b"rename", rest),
                _ => {}
            },
            [Name(call), Mark(b'('), rest @ ..] => self.call(call, rest),
            _ => {}
        }
        if let Some((names, [Mark(b'.'), Name(method), Mark(b'('), rest @ ..])) = self
            .names(tokens)
            .filter(|_| !is_member || matches!(tokens, [Name(b"Path"), ..]))
        {
            match *method {
                b"write_text" | b"write_bytes" | b"touch" => self.edit(&names),
                b"open" if writes(rest) => self.edit(&names),
                b"unlink" => self.add(&names, Target::Tree),
                b"rename" => self.copies(&names, rest, How::Move),
                _ => {}
            }
        }
    }

    fn call(&mut self, call: &[u8], arguments: &[Token<'a>]) {
        let Some((names, [Mark(b',' | b')'), rest @ ..])) = self.names(arguments) else {
            return;
        };
        match call {
            _ if self.editors.contains(call) => self.edit(&names),
            b"open" | b"openSync" if writes(rest) => self.edit(&names),
            b"writeFileSync" | b"writeFile" | b"appendFileSync" | b"appendFile"
            | b"createWriteStream" | b"to_csv" => self.edit(&names),
            // `File.write(path, text)`, not a stream's `write(text)`.
            b"write" if self.it.program() == "ruby" && matches!(rest, [Name(_) | Text(_), ..]) => {
                self.edit(&names)
            }
            b"unlink" | b"unlinkSync" | b"rmSync" | b"rmtree" => self.add(&names, Target::Tree),
            b"rename" | b"renameSync" | b"move" => self.copies(&names, rest, How::Move),
            b"copy" | b"copy2" | b"copyfile" | b"copytree" | b"copyFileSync" | b"cpSync" => {
                self.copies(&names, rest, How::Copy)
            }
            _ => {}
        }
    }

    /// The file names that the expression at the start of `tokens` stands for, and what follows it.
    fn names<'t>(&self, tokens: &'t [Token<'a>]) -> Option<(Vec<&'a [u8]>, &'t [Token<'a>])> {
        let simple = |token: &Token<'a>| match token {
            Text(text) => Some(vec![*text]),
            Name(name) => self.variables.get(name).cloned(),
            Computed(_) | Mark(_) => None,
        };
        match tokens {
            [
                Name(b"pathlib"),
                Mark(b'.'),
                Name(b"Path"),
                Mark(b'('),
                inner,
                Mark(b')'),
                rest @ ..,
            ]
            | [Name(b"Path"), Mark(b'('), inner, Mark(b')'), rest @ ..] => {
                Some((simple(inner)?, rest))
            }
            [Mark(b'[' | b'('), items @ ..] => {
                let listed = |token: &&Token| matches!(token, Text(_) | Mark(b',' | b'\n'));
                let count = items
                    .iter()
                    .take(crate::limits::COMMAND_INLINE_TARGETS)
                    .take_while(listed)
                    .count();
                let [Mark(b']' | b')'), rest @ ..] = &items[count..] else {
                    return None;
                };
                Some((
                    items[..count].iter().filter_map(simple).flatten().collect(),
                    rest,
                ))
            }
            [token, rest @ ..] => Some((simple(token)?, rest)),
            [] => None,
        }
    }

    fn place(&self, name: &[u8]) -> Option<Place> {
        (name != PARAMETER).then(|| self.it.place(&Word::literal(name)))?
    }

    fn edit(&mut self, names: &[&[u8]]) {
        self.editors
            .extend(names.contains(&PARAMETER).then_some(self.function));
        self.add(names, |place| Target::File(place, Naming::Edit));
    }

    fn add(&mut self, names: &[&[u8]], target: fn(Place) -> Target) {
        let places = Vec::from_iter(names.iter().filter_map(|name| self.place(name)));
        self.targets.extend(places.into_iter().map(target));
    }

    fn copies(&mut self, from: &[&[u8]], rest: &[Token<'a>], how: How) {
        if let ([from], Some((to, [Mark(b',' | b')'), ..]))) = (from, self.names(rest))
            && let [to] = to.as_slice()
            && let Some(from) = self.place(from)
            && let Some(to) = self.place(to)
        {
            self.targets.push(Target::Copy { from, to, how });
        }
    }
}

/// Whether these arguments start with a mode that opens for writing.
fn writes(arguments: &[Token]) -> bool {
    matches!(arguments, [Text(mode), ..] | [Name(b"mode"), Mark(b'='), Text(mode), ..] if mode.find_byteset("wax+").is_some())
}

fn tokens<'a>(mut code: &'a [u8], comment: &[u8]) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    while let Some(&byte) = code.first() {
        let run = |keep: fn(&u8) -> bool| {
            code.iter()
                .position(|byte| !keep(byte))
                .unwrap_or(code.len())
        };
        let length = match byte {
            _ if code.starts_with(comment) => run(|&byte| byte != b'\n'),
            b' ' | b'\t' | b'\r' => 1,
            b'\'' | b'"' | b'`' => {
                let quote = &code[..if code.starts_with(&[byte; 3]) { 3 } else { 1 }];
                let mut end = quote.len();
                while end < code.len() && !code[end..].starts_with(quote) {
                    end += if code[end] == b'\\' { 2 } else { 1 };
                }
                let text = &code[quote.len()..end.min(code.len())];
                let computed = text.find_byteset("\\{").is_some();
                tokens.push(if computed { Computed(text) } else { Text(text) });
                end + quote.len()
            }
            _ if byte.is_ascii_alphanumeric() || byte == b'_' => {
                let length = run(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
                tokens.push(Name(&code[..length]));
                length
            }
            _ => {
                tokens.push(Mark(byte));
                1
            }
        };
        code = code.get(length..).unwrap_or_default();
    }
    tokens
}
