//! One config file, as it is written.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::{Feature, Tier};
use crate::error::{Error, Result};
use crate::path::RepoPath;
use crate::{files, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    #[serde(deserialize_with = "tier")]
    pub tier: Option<Tier>,
    pub features: Features,
    pub notice: Notice,
    pub view: View,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Features {
    one_tree: Option<bool>,
    guard: Option<bool>,
    trace: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notice {
    #[serde(deserialize_with = "duration")]
    pub window: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub quiet: Option<Duration>,
    pub max_files: Option<NonZeroUsize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    #[serde(deserialize_with = "patterns")]
    pub mirror: Vec<String>,
}

impl Features {
    pub fn get(&self, feature: Feature) -> Option<bool> {
        match feature {
            Feature::OneTree => self.one_tree,
            Feature::Guard => self.guard,
            Feature::Trace => self.trace,
        }
    }
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        files::read_settings(path)?
            .map_or_else(|| Ok(Self::default()), |text| Self::parse(path, &text))
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| broken(path, text, error.span(), error.message()))
    }
}

pub fn broken(
    path: &Path,
    text: &str,
    span: Option<std::ops::Range<usize>>,
    problem: &str,
) -> Error {
    let line = text
        .bytes()
        .take(span.map_or(0, |span| span.start))
        .filter(|byte| *byte == b'\n')
        .count()
        + 1;
    Error::new(format!(
        "{}:{line}: {}",
        text::plain_path(path),
        text::one_line(problem, 200)
    ))
    .hint("correct or remove that line")
}

fn tier<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Tier>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let unknown = |_| {
        D::Error::custom(format!(
            "unknown tier `{name}`, expected minimalist, balanced or full"
        ))
    };
    Tier::from_str(name.trim(), true).map(Some).map_err(unknown)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    // In lower case, since `30M` would otherwise be thirty months.
    let parsed = humantime::parse_duration(&text.to_lowercase());
    parsed
        .map(Some)
        .map_err(|_| D::Error::custom(format!("`{text}` is not a duration such as \"30m\"")))
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let check = |pattern: String| {
        let (not, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
        let path = path
            .trim_start_matches("./")
            .trim_start_matches("**/")
            .trim_end_matches('/');
        let problem = if RepoPath::new(path).is_none_or(|path| path.is_root()) {
            "is not a relative path inside the checkout"
        } else if path
            .split('/')
            .skip(1)
            .any(|name| name.contains(['*', '?', '[']))
        {
            "has a wildcard after its first name"
        } else {
            return Ok(format!("{not}{path}"));
        };
        Err(D::Error::custom(format!("`{pattern}` {problem}")))
    };
    Vec::deserialize(deserializer)?
        .into_iter()
        .map(check)
        .collect()
}
