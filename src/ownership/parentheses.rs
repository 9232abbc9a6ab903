//! Which parentheses a formatter may add or remove: those that neither make a call or a tuple, nor
//! decide precedence. Only the order of operators on which languages agree is known.

use super::kind::Kind;
use super::token;

/// A parenthesis after one of these is no call.
const KEYWORDS: [&str; 28] = [
    "and", "as", "assert", "async", "await", "case", "default", "del", "elif", "else", "except",
    "for", "if", "import", "in", "is", "match", "not", "of", "or", "raise", "return", "switch",
    "throw", "typeof", "while", "with", "yield",
];

/// How tightly an operator binds, the loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Conditional,
    Or,
    And,
    Not,
    Bits,
    Sum,
    Product,
    Prefix,
    Power,
    /// A member, an index, or no operator at all.
    Tightest,
}

/// What stands directly inside a bracket that is still open.
struct Inside {
    start: usize,
    loosest: Binding,
    commas: usize,
}

struct Text<'a> {
    tokens: &'a [Vec<u8>],
    kind: Kind,
}

/// For each token, whether it is a parenthesis or a trailing comma that changes no meaning.
pub(super) fn optional(tokens: &[Vec<u8>], kind: Kind) -> Vec<bool> {
    let text = Text { tokens, kind };
    let mut optional = Vec::from_iter((0..tokens.len()).map(|at| match text.at(at) {
        b"," => matches!(text.at(at + 1), b"" | b")" | b"]" | b"}" | b">" | b"{"),
        token => matches!(token, b"(" | b")"),
    }));
    let mut open = Vec::<Inside>::new();
    for at in 0..tokens.len() {
        match (text.at(at), open.last_mut()) {
            (b"(" | b"[" | b"{", _) => open.push(Inside {
                start: at,
                loosest: Binding::Tightest,
                commas: 0,
            }),
            (b")", Some(inside)) if text.at(inside.start) == b"(" => {
                let is_single = optional[at - 1] && text.is_tuple_of_one(inside, at);
                let matters = is_single || text.matters(inside, at);
                (optional[inside.start], optional[at]) = (!matters, !matters);
                optional[at - 1] &= !is_single;
                open.pop();
            }
            (b")" | b"]" | b"}", _) => drop(open.pop()),
            (b",", Some(inside)) => inside.commas += 1,
            // The signs in markup are no operators.
            (_, Some(inside)) if text.at(inside.start + 1) != b"<" => {
                let binding = match text.operator(at) {
                    Some(Binding::Bits | Binding::Sum | Binding::Product)
                        if at == inside.start + 1 =>
                    {
                        Some(Binding::Prefix)
                    }
                    binding => binding,
                };
                inside.loosest = inside.loosest.min(binding.unwrap_or(Binding::Tightest));
            }
            _ => {}
        }
    }
    optional
}

impl Text<'_> {
    /// Empty past either end.
    fn at(&self, at: usize) -> &[u8] {
        self.tokens.get(at).map_or(b"", |it| it)
    }

    fn before(&self, at: usize) -> &[u8] {
        self.at(at.wrapping_sub(1))
    }

    fn operator(&self, at: usize) -> Option<Binding> {
        Some(match self.at(at) {
            b"?" if self.kind == Kind::Rust || self.at(at + 1) == b"." => return None,
            b"if" | b"?" => Binding::Conditional,
            b"||" | b"or" => Binding::Or,
            b"&&" | b"and" => Binding::And,
            b"not" => Binding::Not,
            b"|" | b"&" | b"^" => Binding::Bits,
            b"+" | b"-" => Binding::Sum,
            b"*" if self.before(at) == b"*" || self.at(at + 1) == b"*" => Binding::Power,
            b"*" | b"/" | b"%" => Binding::Product,
            b"await" | b"!" => Binding::Prefix,
            b"as" if self.kind == Kind::Rust => Binding::Prefix,
            _ => return None,
        })
    }

    fn is_tuple_of_one(&self, inside: &Inside, end: usize) -> bool {
        let starts_value = matches!(
            self.before(inside.start),
            b"=" | b"(" | b"[" | b"," | b":" | b"%" | b"in" | b"return"
        );
        matches!(self.kind, Kind::Indented | Kind::Rust)
            && starts_value
            && (inside.commas, self.before(end)) == (1, b",")
    }

    fn matters(&self, inside: &Inside, end: usize) -> bool {
        let (before, after) = (self.before(inside.start), self.at(end + 1));
        let is_call = (before.last()).is_some_and(|&it| token::is_word(it) || b")]".contains(&it))
            && !KEYWORDS.iter().any(|it| it.as_bytes() == before);
        let is_inner_tuple = inside.commas > 0
            && matches!(before, b"(" | b"[" | b",")
            && matches!(after, b")" | b"]" | b",");
        let left = self.operator(inside.start.wrapping_sub(1));
        let right = match after {
            b"." | b"[" => Some(Binding::Tightest),
            // These begin something new, and `!` also begins `!=`.
            b"not" | b"await" | b"!" => None,
            _ => self.operator(end + 1),
        };
        // Bit operators rank differently from one language to the next.
        let outranks = |it: Binding| it > inside.loosest && it != Binding::Bits;
        let is_right_operand = left == Some(inside.loosest)
            && matches!(inside.loosest, Binding::Sum | Binding::Product);
        is_call || is_inner_tuple || is_right_operand || left.into_iter().chain(right).any(outranks)
    }
}
