//! Turns a word of the skeleton into arguments: braces, `~`, variables and substitutions.

use super::lift::{MARK, Piece};
use super::state::Shell;
use super::walk::Walker;
use super::{Unreadable, Word};

/// Arguments in the making. The last one can still grow while `open`.
#[derive(Default)]
struct Fields {
    words: Vec<Word>,
    open: bool,
}

impl Fields {
    fn push(&mut self, word: &Word) {
        match self.words.last_mut().filter(|_| self.open) {
            Some(last) => last.push(word),
            None => self.words.push(word.clone()),
        }
        self.open = true;
    }
}

impl Walker {
    /// The arguments that `raw` becomes.
    pub(super) fn arguments(&mut self, raw: &str, shell: &Shell) -> Result<Vec<Word>, Unreadable> {
        let mut words = Vec::new();
        let mut todo = vec![raw.to_owned()];
        while let Some(raw) = todo.pop() {
            let Some((before, choices, after)) = braces(&raw) else {
                words.extend(self.fields(&raw, false, shell)?);
                continue;
            };
            let choices = if choices.contains(',') { choices } else { "\0" };
            for choice in choices.rsplit(',') {
                self.budget.spend(raw.len())?;
                todo.push([before, choice, after].concat());
            }
        }
        Ok(words)
    }

    /// `raw` as one value, as in an assignment or a here-string.
    pub(super) fn value(&mut self, raw: &str, shell: &Shell) -> Result<Vec<Word>, Unreadable> {
        self.fields(raw, true, shell)
    }

    fn fields(&mut self, raw: &str, whole: bool, shell: &Shell) -> Result<Vec<Word>, Unreadable> {
        self.budget.spend(raw.len() + 8)?;
        let mut fields = Fields::default();
        let mut raw = raw;
        if let Some(rest) = raw.strip_prefix('~') {
            let own = rest.is_empty() || rest.starts_with('/');
            let home = if own {
                shell.variable("HOME")
            } else {
                vec![Word::unknown()]
            };
            fields.push(&Word::joined(&home));
            raw = rest;
        }
        for (index, part) in raw.split(MARK).enumerate() {
            if index % 2 == 1 {
                let piece = part
                    .parse()
                    .ok()
                    .and_then(|number: usize| self.pieces.get(number));
                let piece = piece.ok_or(Unreadable::Syntax)?.clone();
                self.piece(&piece, whole, shell, &mut fields)?;
            } else if part.contains('(') {
                // An extended glob such as `!(a|b)`.
                fields.push(&Word::unknown());
            } else if !part.is_empty() {
                fields.push(&if whole {
                    Word::literal(part)
                } else {
                    Word::bare(part.as_bytes())
                });
            }
        }
        Ok(fields.words)
    }

    fn piece(
        &mut self,
        piece: &Piece,
        quoted: bool,
        shell: &Shell,
        fields: &mut Fields,
    ) -> Result<(), Unreadable> {
        let value = match piece {
            Piece::Literal(text) => {
                self.budget.spend(1 + text.len() / 64)?;
                fields.push(&Word::literal(text));
                return Ok(());
            }
            Piece::Quoted(pieces) => {
                if pieces.is_empty() {
                    fields.push(&Word::default());
                }
                return pieces
                    .iter()
                    .try_for_each(|it| self.piece(it, true, shell, fields));
            }
            Piece::Variable(name) => shell.variable(name),
            Piece::Commands(skeleton) => {
                let output = self.substitution(skeleton, shell)?;
                vec![output.unwrap_or_else(Word::unknown)]
            }
            Piece::Other(pieces) => {
                let unused = &mut Fields::default();
                pieces
                    .iter()
                    .try_for_each(|it| self.piece(it, true, shell, unused))?;
                vec![Word::unknown()]
            }
        };
        self.budget
            .spend(value.iter().map(|word| word.text.len() + 8).sum())?;
        let words = if quoted {
            value
        } else {
            value.iter().flat_map(Word::fields).collect()
        };
        for (index, word) in words.iter().enumerate() {
            fields.open &= index == 0;
            fields.push(word);
        }
        Ok(())
    }
}

/// Splits at the first innermost `{a,b}` or `{1..9}`.
fn braces(raw: &str) -> Option<(&str, &str, &str)> {
    let mut start = None;
    for (at, byte) in raw.bytes().enumerate() {
        if byte == b'{' {
            start = Some(at);
        } else if let Some(start) = start.take_if(|_| byte == b'}') {
            let choices = &raw[start + 1..at];
            if choices.contains(',') || choices.contains("..") {
                return Some((&raw[..start], choices, &raw[at + 1..]));
            }
        }
    }
    None
}
