//! Adds members to a JSON file, and takes them out, without touching any other byte.
//!
//! `remove` is the exact inverse of `append`, which a reformatting editor cannot promise. Nothing
//! is remembered between the two, so the layout says who made a container: those written here
//! start their first member on a new line, while one that was found empty gets its first member
//! right after the bracket. See [`Document::exists_only_for_member`].

use std::ops::Range;

use jsonc_parser::ast::{Array, Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

/// JSON as people save it: with comments and trailing commas, and nothing looser.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A parsed file. Every edit returns the new text.
pub struct Document<'a> {
    text: &'a str,
    /// `None` when the file holds only white space and comments.
    pub root: Option<Value<'a>>,
    tokens: Vec<TokenAndRange<'a>>,
}

/// Where an object or array is, brackets included, and where its members are.
#[derive(Clone)]
pub struct Container {
    span: Range<usize>,
    members: Vec<Range<usize>>,
    depth: usize,
}

impl Container {
    pub fn object(object: &Object, depth: usize) -> Self {
        Self::new(object, &object.properties, depth)
    }

    pub fn array(array: &Array, depth: usize) -> Self {
        Self::new(array, &array.elements, depth)
    }

    fn new(node: &impl Ranged, members: &[impl Ranged], depth: usize) -> Self {
        Self {
            span: span(node),
            members: members.iter().map(span).collect(),
            depth,
        }
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let collect = CollectOptions {
            comments: CommentCollectionStrategy::AsTokens,
            tokens: true,
        };
        let parsed =
            jsonc_parser::parse_to_ast(text, &collect, &SYNTAX).context("it is not valid JSON")?;
        Ok(Self {
            text,
            root: parsed.value,
            tokens: parsed.tokens.unwrap_or_default(),
        })
    }

    /// The value as a `T`, if it has that shape.
    pub fn read<T: DeserializeOwned>(&self, value: &Value) -> Option<T> {
        jsonc_parser::parse_to_serde_value(&self.text[span(value)], &SYNTAX).ok()
    }

    /// Gives a file with no value its root.
    pub fn with_root(&self, value: &impl Serialize) -> Result<String> {
        let end = self.text.len();
        // A last comment with no line end would swallow what follows it.
        let unended = (self.tokens.last())
            .filter(|last| matches!(last.token, Token::CommentLine(_)) && last.range.end == end);
        let at = unended.map_or(end, |comment| comment.range.start);
        Ok(self.splice([(at..at, self.render(value, 0)?.as_str())]))
    }

    pub fn without_root(&self) -> String {
        let root = self.root.as_ref().map_or(0..0, span);
        self.splice([(root, "")])
    }

    /// Adds a last member. `key` is its name in an object.
    pub fn append(
        &self,
        to: &Container,
        key: Option<&str>,
        value: &impl Serialize,
    ) -> Result<String> {
        let name = key.map(|key| format!("\"{key}\": ")).unwrap_or_default();
        let member = name + &self.render(value, to.depth + 1)?;
        let Some(last) = to.members.last() else {
            let inside = to.span.start + 1;
            return Ok(self.splice([(inside..inside, member.as_str())]));
        };
        // Behind any comment, which stays with the member that it is about.
        let tail = last.end..to.span.end - 1;
        let at = self
            .tokens_in(&tail)
            .last()
            .map_or(last.end, |token| token.range.end);
        let (comma, trailing) = if self.comma_in(&tail).is_some() {
            ("", ",")
        } else {
            (",", "")
        };
        let member = format!("{}{member}{trailing}", self.line_break(to.depth + 1));
        Ok(self.splice([(last.end..last.end, comma), (at..at, &member)]))
    }

    pub fn replace(&self, of: &Container, index: usize, value: &impl Serialize) -> Result<String> {
        let member = self.render(value, of.depth + 1)?;
        Ok(self.splice([(of.members[index].clone(), member.as_str())]))
    }

    /// Takes out a member with the white space before it and one comma.
    pub fn remove(&self, from: &Container, index: usize) -> String {
        let member = &from.members[index];
        let next = from
            .members
            .get(index + 1)
            .map_or(from.span.end, |next| next.start);
        let comma_after = self.comma_in(&(member.end..next));
        let end = comma_after.as_ref().map_or(member.end, |comma| comma.end);
        let rest_of_line = self.text[end..].lines().next().unwrap_or_default();
        let start = match self.tokens_in(&(from.span.start..member.start)).last() {
            // That line break ends a comment, which would swallow what follows the member.
            Some(TokenAndRange {
                token: Token::CommentLine(_),
                ..
            }) if !rest_of_line.trim().is_empty() => member.start,
            before => before.map_or(member.start, |token| token.range.end),
        };
        let comma_before =
            || self.comma_in(&(from.members.get(index.checked_sub(1)?)?.end..member.start));
        let mut cuts: Vec<_> = comma_after.or_else(comma_before).into_iter().collect();
        cuts.push(start..member.end);
        cuts.sort_by_key(|cut| cut.start);
        self.splice(cuts.into_iter().map(|cut| (cut, "")))
    }

    /// Whether the container should go with its one member: it holds nothing else, not even a
    /// comment, and was not found empty.
    pub fn exists_only_for_member(&self, container: &Container) -> bool {
        let [member] = &container.members[..] else {
            return false;
        };
        let before = &self.text[container.span.start + 1..member.start];
        let after = &self.text[member.end..container.span.end - 1];
        before.contains('\n') && before.trim().is_empty() && matches!(after.trim(), "" | ",")
    }

    fn tokens_in(&self, range: &Range<usize>) -> &[TokenAndRange<'a>] {
        let position = |at| self.tokens.partition_point(|token| token.range.start < at);
        &self.tokens[position(range.start)..position(range.end)]
    }

    fn comma_in(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let comma = self
            .tokens_in(range)
            .iter()
            .find(|token| token.token == Token::Comma)?;
        Some(span(&comma.range))
    }

    /// The file's own step of indentation.
    fn indent(&self) -> &str {
        let indents = self.text.lines().filter_map(|line| {
            let key = line.trim_start_matches([' ', '\t']);
            key.starts_with('"')
                .then(|| &line[..line.len() - key.len()])
        });
        indents.min_by_key(|indent| indent.len()).unwrap_or("  ")
    }

    fn line_break(&self, depth: usize) -> String {
        let newline = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        format!("{newline}{}", self.indent().repeat(depth))
    }

    fn render(&self, value: &impl Serialize, depth: usize) -> Result<String> {
        let mut bytes = Vec::new();
        let style = serde_json::ser::PrettyFormatter::with_indent(self.indent().as_bytes());
        value
            .serialize(&mut serde_json::Serializer::with_formatter(
                &mut bytes, style,
            ))
            .context("cannot write JSON")?;
        Ok(String::from_utf8_lossy(&bytes).replace('\n', &self.line_break(depth)))
    }

    /// Applies replacements that are in order and do not overlap.
    fn splice<'t>(&self, edits: impl IntoIterator<Item = (Range<usize>, &'t str)>) -> String {
        let mut text = String::new();
        let mut kept_from = 0;
        for (range, new) in edits {
            text.push_str(&self.text[kept_from..range.start]);
            text.push_str(new);
            kept_from = range.end;
        }
        text + &self.text[kept_from..]
    }
}
