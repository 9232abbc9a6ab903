//! Lifts quotes, expansions and heredocs out of command text, in one pass.
//!
//! brush-parser gets only the skeleton that is left. Its own reading of these parts recurses
//! without limit, backtracks exponentially on unbalanced brackets, and ends `"$(cat <<EOF …)"` at
//! a `)` in the document: all things that an ordinary commit message can hold.

use std::fmt::Write;

use bstr::{BString, ByteSlice};

use super::Unreadable;
use crate::limits;

/// In a skeleton, a piece is its number between two of these.
pub const MARK: char = '\u{1}';

#[derive(Debug)]
pub enum Piece {
    Literal(BString),
    /// Between double quotes, or a heredoc that expands.
    Quoted(Vec<Piece>),
    Variable(String),
    /// The skeleton of a command substitution.
    Commands(String),
    /// An expansion whose value is not worked out, with the expansions inside it.
    Other(Vec<Piece>),
}

/// Returns the skeleton of `text` and adds what it refers to to `pieces`.
pub fn lift(text: &[u8], pieces: &mut Vec<std::rc::Rc<Piece>>) -> Result<String, Unreadable> {
    Lifter {
        rest: text,
        pieces,
        depth: 0,
    }
    .commands(Inside::Script)
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Script,
    Substitution,
    Arithmetic,
}

/// A heredoc whose body starts on the next line.
struct Pending {
    piece: usize,
    tag: Vec<u8>,
    quoted: bool,
    strip_tabs: bool,
}

struct Lifter<'t, 'p> {
    rest: &'t [u8],
    pieces: &'p mut Vec<std::rc::Rc<Piece>>,
    depth: usize,
}

impl<'t> Lifter<'t, '_> {
    fn commands(&mut self, inside: Inside) -> Result<String, Unreadable> {
        let mut skeleton = String::new();
        let mut pending = Vec::new();
        let mut open = 0_usize;
        while let Some(byte) = self.next() {
            if skeleton.len() > limits::COMMAND_SYNTAX_BYTES {
                return Err(Unreadable::Limit);
            }
            let piece = match byte {
                // Joining `<` to `<` would hand brush-parser a heredoc.
                b'\\' if !skeleton.ends_with('<') && self.eat(b"\n") => continue,
                b'\\' => Piece::Literal(vec![self.next().ok_or(Unreadable::Syntax)?].into()),
                b'\'' => Piece::Literal(self.until(b'\'')?.into()),
                b'"' => Piece::Quoted(self.text(Some(b'"'))?),
                b'$' if self.eat(b"'") => self.c_string()?,
                b'$' if self.eat(b"\"") => Piece::Quoted(self.text(Some(b'"'))?),
                b'$' | b'`' => self.expansion(byte)?,
                b'#' if skeleton.bytes().last().is_none_or(ends_word) => {
                    self.take_while(|byte| byte != b'\n');
                    continue;
                }
                b'<' if inside != Inside::Arithmetic && self.eat(b"<") => {
                    skeleton.push_str("<<<");
                    if self.eat(b"<") {
                        continue;
                    }
                    pending.push(self.heredoc_tag()?);
                    Piece::Other(Vec::new())
                }
                b')' if open == 0 && inside != Inside::Script => {
                    return pending
                        .is_empty()
                        .then_some(skeleton)
                        .ok_or(Unreadable::Syntax);
                }
                b' '..=b'~' | b'\t' | b'\n' => {
                    match byte {
                        b'(' => open += 1,
                        b')' => open = open.saturating_sub(1),
                        b'\n' => pending
                            .drain(..)
                            .try_for_each(|it| self.heredoc_body(&it))?,
                        _ => {}
                    }
                    skeleton.push(byte.into());
                    continue;
                }
                _ => Piece::Literal(
                    [&[byte], self.take_while(|b| !b.is_ascii())]
                        .concat()
                        .into(),
                ),
            };
            let _ = write!(skeleton, "{MARK}{}{MARK}", self.pieces.len());
            self.pieces.push(piece.into());
        }
        (inside == Inside::Script && pending.is_empty())
            .then_some(skeleton)
            .ok_or(Unreadable::Syntax)
    }

    /// Text in which only `$`, backquotes and backslashes count, up to `end` or the end of input.
    fn text(&mut self, end: Option<u8>) -> Result<Vec<Piece>, Unreadable> {
        let in_braces = end == Some(b'}');
        let mut pieces = Vec::new();
        loop {
            let plain = self.take_while(|byte| {
                !(matches!(byte, b'$' | b'`' | b'\\')
                    || Some(byte) == end
                    || in_braces && matches!(byte, b'"' | b'\''))
            });
            if !plain.is_empty() {
                pieces.push(Piece::Literal(plain.into()));
            }
            pieces.push(match self.next() {
                byte if byte == end => return Ok(pieces),
                None => return Err(Unreadable::Syntax),
                Some(b'"') => Piece::Quoted(self.deeper(|it| it.text(Some(b'"')))?),
                Some(b'\'') => Piece::Literal(self.until(b'\'')?.into()),
                Some(b'\\') => match self.next().ok_or(Unreadable::Syntax)? {
                    b'\n' => continue,
                    byte if b"$`\\".contains(&byte) || Some(byte) == end => {
                        Piece::Literal([byte].into())
                    }
                    byte => Piece::Literal([b'\\', byte].into()),
                },
                Some(byte) => self.expansion(byte)?,
            });
        }
    }

    /// What follows a `$` or a backquote.
    fn expansion(&mut self, opener: u8) -> Result<Piece, Unreadable> {
        if opener == b'`' {
            let text = self.unescaped(b'`', |_, byte| b"$`\\".contains(&byte).then_some(byte))?;
            return self
                .within(&text, |it| it.commands(Inside::Script))
                .map(Piece::Commands);
        }
        if self.rest.starts_with(b"((") && self.eat(b"(") {
            let first = self.pieces.len();
            let sum = self.deeper(|it| it.commands(Inside::Arithmetic))?;
            let inner = self.pieces[first..]
                .iter()
                .filter_map(|piece| match &**piece {
                    Piece::Commands(skeleton) => Some(Piece::Commands(skeleton.clone())),
                    Piece::Variable(_) => None,
                    // A program that nothing is known about.
                    _ => Some(Piece::Commands("?".to_owned())),
                });
            // `$((cd x); rm y)` is no sum.
            let is_sum = sum.ends_with(')') && !sum.contains([';', '\n']);
            return is_sum
                .then(|| Piece::Other(inner.collect()))
                .ok_or(Unreadable::Syntax);
        }
        if self.eat(b"(") {
            return self
                .deeper(|it| it.commands(Inside::Substitution))
                .map(Piece::Commands);
        }
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let name = match self.rest {
            [b'{', ..] => {
                self.next();
                let name = self.take_while(|byte| in_name(byte) || byte == b'@');
                if !(self.eat(b"}") || self.eat(b"[@]}")) {
                    return self.deeper(|it| it.text(Some(b'}'))).map(Piece::Other);
                }
                name
            }
            [
                b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-',
                ..,
            ] => self.take(1),
            _ => self.take_while(in_name),
        };
        Ok(match name {
            [] => Piece::Literal("$".into()),
            name => Piece::Variable(name.to_str_lossy().into_owned()),
        })
    }

    /// `$'…'`. Of the escapes by number, only `\xNN` is worked out.
    fn c_string(&mut self) -> Result<Piece, Unreadable> {
        let text = self.unescaped(b'\'', |lifter, byte| match byte {
            b'n' => Some(b'\n'),
            b't' => Some(b'\t'),
            b'r' => Some(b'\r'),
            b'\\' | b'\'' | b'"' => Some(byte),
            b'x' => lifter.hex_byte().or(Some(super::word::UNKNOWN)),
            _ => Some(super::word::UNKNOWN),
        })?;
        Ok(Piece::Literal(text.into()))
    }

    fn hex_byte(&mut self) -> Option<u8> {
        let digits = self
            .rest
            .get(..2)
            .filter(|it| it.iter().all(u8::is_ascii_hexdigit))?;
        self.rest = &self.rest[2..];
        u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    }

    fn unescaped(
        &mut self,
        end: u8,
        escape: fn(&mut Self, u8) -> Option<u8>,
    ) -> Result<Vec<u8>, Unreadable> {
        let mut text = Vec::new();
        loop {
            match self.next().ok_or(Unreadable::Syntax)? {
                byte if byte == end => return Ok(text),
                b'\\' => {
                    let byte = self.next().ok_or(Unreadable::Syntax)?;
                    match escape(self, byte) {
                        Some(meant) => text.push(meant),
                        None => text.extend([b'\\', byte]),
                    }
                }
                byte => text.push(byte),
            }
        }
    }

    fn heredoc_tag(&mut self) -> Result<Pending, Unreadable> {
        let strip_tabs = self.eat(b"-");
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        let (mut tag, mut quoted) = (Vec::new(), false);
        while let Some(byte) = self.rest.first().copied().filter(|&byte| !ends_word(byte)) {
            self.next();
            quoted |= b"'\"\\".contains(&byte);
            match byte {
                b'\'' | b'"' => tag.extend(self.until(byte)?),
                b'\\' => tag.extend(self.next()),
                _ => tag.push(byte),
            }
        }
        Ok(Pending {
            piece: self.pieces.len(),
            tag,
            quoted,
            strip_tabs,
        })
    }

    fn heredoc_body(&mut self, heredoc: &Pending) -> Result<(), Unreadable> {
        let mut body = Vec::new();
        loop {
            if self.rest.is_empty() {
                return Err(Unreadable::Syntax);
            }
            if heredoc.strip_tabs {
                self.take_while(|byte| byte == b'\t');
            }
            let line = self.take(self.rest.find_byte(b'\n').unwrap_or(self.rest.len()));
            self.next();
            if line == heredoc.tag {
                break;
            }
            body.extend(line);
            body.push(b'\n');
        }
        // The skeleton has it as a here-string, which gets its last newline back.
        body.pop();
        let piece = if heredoc.quoted {
            Piece::Literal(body.into())
        } else {
            Piece::Quoted(self.within(&body, |it| it.text(None))?)
        };
        self.pieces[heredoc.piece] = piece.into();
        Ok(())
    }

    fn deeper<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        if self.depth >= limits::COMMAND_NESTING {
            return Err(Unreadable::Limit);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn within<T>(
        &mut self,
        text: &[u8],
        read: impl FnOnce(&mut Lifter) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        self.deeper(|it| {
            read(&mut Lifter {
                rest: text,
                pieces: it.pieces,
                depth: it.depth,
            })
        })
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take(&mut self, count: usize) -> &'t [u8] {
        self.rest.split_off(..count).unwrap_or_default()
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.rest.iter().take_while(|&&byte| keep(byte)).count())
    }

    fn until(&mut self, end: u8) -> Result<&'t [u8], Unreadable> {
        let text = self.take(self.rest.find_byte(end).ok_or(Unreadable::Syntax)?);
        self.next();
        Ok(text)
    }
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}
