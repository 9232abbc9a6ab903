//! The `"version": 1` that a hook file of Copilot or Cursor needs.
//!
//! One that we add has a second space after its colon, by which `uninstall` knows it.

use std::collections::BTreeMap;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::hook_file::{self, property};
use super::splice::{Container, Document};
use crate::error::{Context, Result};

const KEY: &str = "version";
const OURS: &str = "\"version\":  1";

pub fn with(text: &str) -> Result<String> {
    let document = Document::parse(text)?;
    let mut added = match &document.root {
        None => document.with_root(&BTreeMap::from([(KEY, 1)]))?,
        Some(Value::Object(root)) if property(root, KEY).is_none() => {
            document.append(&Container::object(root, 0), Some(KEY), &1)?
        }
        Some(_) => return Ok(text.to_owned()),
    };
    let start = Document::parse(&added)?
        .root
        .as_ref()
        .and_then(|root| Some(property(root.as_object()?, KEY)?.1.start()));
    added.insert(start.context("cannot add its `version`")?, ' ');
    Ok(added)
}

pub fn without(text: &str) -> Result<String> {
    let document = Document::parse(text)?;
    let removed = || {
        let root = document.root.as_ref()?.as_object()?;
        let (index, _) = property(root, KEY)?;
        let member = &root.properties[index];
        // Hooks that came after it are the user's, and rely on it.
        let is_needed = property(root, "hooks").is_some_and(|(hooks, _)| hooks > index);
        (text[member.start()..member.end()] == *OURS && !is_needed)
            .then(|| hook_file::without(&document, &[(Container::object(root, 0), index)]))
    };
    Ok(removed().unwrap_or_else(|| text.to_owned()))
}
