//! Parses a skeleton with brush-parser, once it is sure that this is cheap and cannot crash.

use brush_parser::{ParserOptions, Token, ast};

use super::Unreadable;
use crate::limits;

/// How much work reading one command may still take, in rough steps.
pub struct Budget(usize);

impl Budget {
    pub fn new() -> Budget {
        Budget(limits::COMMAND_STEPS)
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Unreadable> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        left.map(drop).ok_or(Unreadable::Limit)
    }
}

pub fn parse(skeleton: &str, budget: &mut Budget) -> Result<ast::Program, Unreadable> {
    budget.spend(skeleton.len())?;
    let options = ParserOptions::default();
    let tokens = brush_parser::uncached_tokenize_str(skeleton, &options.tokenizer_options())
        .map_err(|_| Unreadable::Syntax)?;
    if tokens.windows(2).any(is_huge_descriptor) {
        return Err(Unreadable::Syntax);
    }
    if recursions(&tokens) > limits::COMMAND_BLOCKS {
        return Err(Unreadable::Limit);
    }
    budget.spend(worst_case(&tokens))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|_| Unreadable::Syntax)
}

/// The parser panics on `99999999999>file`.
fn is_huge_descriptor(pair: &[Token]) -> bool {
    let (number, next) = (pair[0].to_str(), pair[1].to_str());
    number.len() > 9
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && next.starts_with(['<', '>'])
        && pair[0].location().end.index == pair[1].location().start.index
}

/// An upper bound on how deep the parser and its tree go.
fn recursions(tokens: &[Token]) -> usize {
    let has_test = tokens.iter().any(|token| token.to_str() == "[[");
    let opens = |token: &&Token| match token.to_str() {
        "(" | "{" | "!" | "if" | "while" | "until" | "for" | "case" | "coproc" => true,
        "&&" | "||" => has_test,
        _ => false,
    };
    tokens.iter().filter(opens).count()
}

/// The parser may read twice what is inside a parenthesis, a `case` or an array index.
fn worst_case(tokens: &[Token]) -> usize {
    let doubled = |steps: usize, times: usize| steps.saturating_mul(1 << times.min(24));
    let (mut open, mut cases, mut steps) = (0_usize, 0, 0_usize);
    for token in tokens.iter().map(Token::to_str) {
        match token {
            "(" => open += 1,
            ")" => open = open.saturating_sub(1),
            "case" => cases += 1,
            _ => {}
        }
        let brackets = token.matches(['[', '(']).count();
        steps = steps.saturating_add(doubled(token.len(), open + cases + brackets));
    }
    steps
}
