//! Sets one switch in a config file and keeps everything else in it.

use std::path::Path;

use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::file::{self, ConfigFile};
use super::{Feature, Tier};
use crate::error::{Context, Result};
use crate::{files, text};

#[derive(Debug, Clone, Copy)]
pub enum Setting {
    Tier(Tier),
    /// `None` leaves the feature to the tier.
    Feature(Feature, Option<bool>),
}

pub fn set(path: &Path, setting: Setting) -> Result<()> {
    let old = files::read_settings(path)?.unwrap_or_default();
    let mut document: DocumentMut = old.parse().map_err(|error: toml_edit::TomlError| {
        file::broken(path, &old, error.span(), error.message())
    })?;
    let mut orphaned = String::new();
    match setting {
        Setting::Tier(tier) => assign(document.as_table_mut(), "tier", tier.to_string().into()),
        Setting::Feature(feature, on) => {
            let features = document
                .entry("features")
                .or_insert_with(toml_edit::table)
                .as_table_like_mut();
            let features = features.with_context(|| {
                format!("{}: `features` is not a table", text::plain_path(path))
            })?;
            match on {
                Some(on) => assign(features, &feature.to_string(), on.into()),
                None => orphaned = remove(features, &feature.to_string()),
            }
        }
    }
    let mut new = document.to_string() + &orphaned;
    ConfigFile::parse(path, &new)?;
    // toml_edit writes neither of these back.
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if old.starts_with('\u{feff}') {
        new.insert(0, '\u{feff}');
    }
    files::replace(path, new.as_bytes())
        .with_context(|| format!("cannot write {}", text::plain_path(path)))
}

fn assign(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

/// Returns the comments that stood with the key.
fn remove(table: &mut dyn TableLike, key: &str) -> String {
    let around = table
        .get_key_value(key)
        .into_iter()
        .flat_map(|(key, item)| {
            [
                key.leaf_decor().prefix(),
                item.as_value().and_then(|value| value.decor().suffix()),
            ]
        });
    let lines = around
        .flatten()
        .filter_map(|raw| raw.as_str())
        .flat_map(str::lines)
        .map(str::trim);
    let comments = lines
        .filter(|line| !line.is_empty())
        .map(|line| format!("{line}\n"))
        .collect();
    table.remove(key);
    comments
}
