//! Whether Codex will run our hooks. It skips, without a word, any that the user has not trusted.
//!
//! Trust is a hash in Codex's `config.toml`, which is only ever read here. The format is Codex's
//! own; a test compares this reading with the real client's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::hook_file::{self, Entry, Group};
use super::{Connection, Scope, is_same_file};
use crate::debug::OrLog;
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::files::read_settings;
use crate::text;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Config {
    features: Features,
    hooks: Hooks,
    projects: BTreeMap<PathBuf, Project>,
}

#[derive(Deserialize, Default)]
struct Features {
    #[serde(alias = "codex_hooks")]
    hooks: Option<bool>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Hooks {
    state: BTreeMap<String, State>,
}

#[derive(Deserialize)]
struct State {
    trusted_hash: Option<String>,
    enabled: Option<bool>,
}

#[derive(Deserialize)]
struct Project {
    trust_level: Option<String>,
}

pub fn check(connection: &Connection) -> Result<()> {
    let file = Engine::Codex.user_folder()?.join("config.toml");
    let shown = text::plain_path(&file);
    let config: Config = toml::from_str(&read_settings(&file)?.unwrap_or_default())
        .map_err(|error| Error::new(error.message()).hint("correct that file"))
        .with_context(|| format!("cannot read {shown}"))?;
    if config.features.hooks == Some(false) {
        return Err(Error::new("Codex has hooks turned off")
            .hint(format!("remove `hooks = false` from [features] in {shown}")));
    }
    if let Scope::Project(root) = &connection.scope
        && !config.trusts_project(root)
    {
        return Err(
            Error::new("Codex reads a project's hooks only once you trust the project")
                .hint("start `codex` here, and trust the folder and then the hooks"),
        );
    }
    let entries = hook_file::entries(
        connection.text.as_deref().unwrap_or_default(),
        Engine::Codex,
    )?;
    let skipped = entries
        .iter()
        .filter(|entry| !config.trusts(&connection.file, entry))
        .count();
    if skipped > 0 {
        let problem = format!(
            "Codex skips {} that you have not trusted",
            text::count(skipped, "hook")
        );
        return Err(Error::new(problem).hint(
            "start `codex`, and trust them when it says \"Hooks need review\" or in /hooks",
        ));
    }
    Ok(())
}

impl Config {
    fn trusts_project(&self, root: &Path) -> bool {
        self.projects.iter().any(|(path, project)| {
            project.trust_level.as_deref() == Some("trusted") && is_same_file(path, root)
        })
    }

    fn trusts(&self, file: &Path, entry: &Entry) -> bool {
        let event = snake_case(&entry.event);
        let Some(hash) = entry.group.as_ref().and_then(|group| hash(&event, group)) else {
            return false;
        };
        let place = format!(":{event}:{}:0", entry.position);
        self.hooks.state.iter().any(|(key, state)| {
            key.strip_suffix(&place)
                .is_some_and(|path| is_same_file(path.as_ref(), file))
                && state.trusted_hash.as_ref() == Some(&hash)
                && state.enabled != Some(false)
        })
    }
}

fn snake_case(event: &str) -> String {
    let word_start = |c: char| c.is_ascii_uppercase().then_some('_');
    event
        .chars()
        .flat_map(|c| word_start(c).into_iter().chain(c.to_lowercase()))
        .skip(1)
        .collect()
}

/// Of the group as compact JSON with sorted keys.
fn hash(event: &str, group: &Group) -> Option<String> {
    let mut identity = serde_json::to_value(group).or_log()?;
    identity["event_name"] = json!(event);
    identity["hooks"][0]["async"] = json!(false);
    identity.sort_all_objects();
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(identity.to_string().as_bytes());
    Some(format!("sha256:{}", hasher.try_finalize().or_log()?))
}
