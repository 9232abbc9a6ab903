//! Reads another program's arguments the way getopt and git do.

use std::ffi::OsStr;

use bstr::ByteSlice;

use super::Word;

/// One option of a spec: its spellings, and whether it takes a value.
#[derive(Clone, Copy, Debug)]
struct Known(&'static str);

impl Known {
    fn names(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    fn is(self, name: &str) -> bool {
        self.names().any(|it| it == name)
    }

    fn needs_value(self) -> bool {
        self.0.ends_with('=')
    }

    fn takes_value(self) -> bool {
        self.0.ends_with(['=', '?'])
    }
}

#[derive(Debug, Default)]
pub struct Options {
    given: Vec<(Known, Option<Word>)>,
    negated: Vec<Known>,
    operands: Vec<Word>,
    /// How many operands came before `--`.
    dashes: Option<usize>,
    unknown: bool,
}

impl Options {
    /// `spec` lists options, like `-f|--force -m|--message= -S|--gpg-sign?`: `=` takes a value,
    /// `?` only one that is attached. Short options may be bundled; long ones may be cut short
    /// and negated with `--no-`. Any other option is taken for one without a value.
    pub fn parse(arguments: &[Word], spec: &'static str) -> Options {
        Options::read(arguments, spec, false)
    }

    /// Like [`Options::parse`], for a program whose options end at its first operand.
    pub fn leading(arguments: &[Word], spec: &'static str) -> Options {
        Options::read(arguments, spec, true)
    }

    fn read(arguments: &[Word], spec: &'static str, leading: bool) -> Options {
        let mut options = Options::default();
        let mut rest = arguments.iter();
        while let Some(word) = rest.next() {
            match word.text.as_slice() {
                b"--" => {
                    options.dashes = Some(options.operands.len());
                    break;
                }
                [b'-', b'-', ..] => options.long(&word.text, spec, &mut rest),
                [b'-', letters @ ..] if !letters.is_empty() => {
                    options.short(letters, spec, &mut rest)
                }
                _ => {
                    options.operands.push(word.clone());
                    if leading {
                        break;
                    }
                }
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    fn long<'a>(
        &mut self,
        text: &[u8],
        spec: &'static str,
        rest: &mut impl Iterator<Item = &'a Word>,
    ) {
        let (name, value) = match text.split_once_str("=") {
            Some((name, value)) => (name, Some(Word::literal(value))),
            None => (text, None),
        };
        let name = name.to_str_lossy();
        let opposite = || match name.strip_prefix("--no-") {
            Some(rest) => format!("--{rest}"),
            None => format!("--no-{}", &name[2..]),
        };
        if let Some(known) = find_long(spec, &name) {
            let value =
                value.or_else(|| known.needs_value().then(|| rest.next().cloned()).flatten());
            self.negated.retain(|it| it.0 != known.0);
            self.given.push((known, value));
        } else if let Some(known) = find_long(spec, &opposite()) {
            self.given.retain(|(it, _)| it.0 != known.0);
            self.negated.push(known);
        } else {
            self.unknown = true;
        }
    }

    fn short<'a>(
        &mut self,
        mut letters: &[u8],
        spec: &'static str,
        rest: &mut impl Iterator<Item = &'a Word>,
    ) {
        while let Some(&letter) = letters.split_off_first() {
            let spelt = |known: &Known| known.names().any(|name| name.as_bytes() == [b'-', letter]);
            match all(spec).find(spelt) {
                None => self.unknown = true,
                Some(known) if known.takes_value() && !letters.is_empty() => {
                    return self.given.push((known, Some(Word::literal(letters))));
                }
                Some(known) if known.needs_value() => {
                    self.given.push((known, rest.next().cloned()))
                }
                Some(known) if self.given.iter().any(|(it, _)| it.0 == known.0) => {}
                Some(known) => self.given.push((known, None)),
            }
        }
    }

    /// Whether the option was given, in any of its spellings.
    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|(known, _)| known.is(name))
    }

    /// Whether any of these options, separated by spaces, was given.
    pub fn has_any(&self, names: &str) -> bool {
        names.split(' ').any(|name| self.has(name))
    }

    /// `Some(false)` after `--no-name`; `None` if neither was given.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let negated = self.negated.iter().any(|known| known.is(name));
        (negated || self.has(name)).then_some(!negated)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &Word> {
        self.given
            .iter()
            .filter(move |(known, _)| known.is(name))
            .filter_map(|(_, value)| value.as_ref())
    }

    pub fn value(&self, name: &str) -> Option<&Word> {
        self.values(name).last()
    }

    pub fn operands(&self) -> &[Word] {
        &self.operands
    }

    /// The operands before and after `--`, if there is one.
    pub fn around_dashes(&self) -> Option<(&[Word], &[Word])> {
        self.dashes.map(|at| self.operands.split_at(at))
    }

    /// The operands before `--`, or else all.
    pub fn before_dashes(&self) -> &[Word] {
        &self.operands[..self.dashes.unwrap_or(self.operands.len())]
    }

    /// Whether an option was given that the spec does not list.
    pub fn has_unknown(&self) -> bool {
        self.unknown
    }

    /// Whether an unknown word stands where it could be an option.
    pub fn may_have_more(&self) -> bool {
        self.before_dashes().iter().any(Word::may_hide_option)
    }
}

fn all(spec: &'static str) -> impl Iterator<Item = Known> {
    spec.split_ascii_whitespace().map(Known)
}

fn find_long(spec: &'static str, name: &str) -> Option<Known> {
    all(spec).find(|known| known.is(name)).or_else(|| {
        let mut longer = all(spec).filter(|known| known.names().any(|it| it.starts_with(name)));
        longer.next().filter(|_| longer.next().is_none())
    })
}

/// Whether `word` is one of the names in `list`, which has spaces between them.
pub fn is_among(list: &str, word: impl AsRef<OsStr>) -> bool {
    list.split_ascii_whitespace()
        .any(|name| word.as_ref() == name)
}
