//! Settings: the user's file, then the checkout's, which is untrusted: it can only turn down what the
//! user has not chosen.

mod edit;
mod file;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

pub use edit::{Setting, set};
use file::ConfigFile;

use crate::error::{Context, Result};

pub const PROJECT_FILE: &str = ".onetree.toml";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Tier {
    Minimalist,
    Balanced,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Feature {
    OneTree,
    Guard,
    Trace,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Default,
    User,
    Project,
}

/// A value, and where it was set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Switch<T> {
    pub value: T,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Notice {
    pub window: Duration,
    pub quiet: Duration,
    pub max_files: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct View {
    /// Patterns on top of the usual ones: the user's, then the project's.
    pub mirror: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    pub tier: Switch<Tier>,
    features: [Switch<bool>; 3],
    pub notice: Notice,
    pub view: View,
}

impl Tier {
    fn has(self, feature: Feature) -> bool {
        match feature {
            Feature::OneTree | Feature::Guard => self >= Self::Balanced,
            // A seccomp filter can make a command fail, and cannot be taken off again.
            Feature::Trace => self == Self::Full,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        let (tier, origin) = (Tier::Balanced, Origin::Default);
        Self {
            tier: Switch {
                value: tier,
                origin,
            },
            features: Feature::ALL.map(|feature| Switch {
                value: tier.has(feature),
                origin,
            }),
            notice: Notice {
                window: Duration::from_mins(30),
                quiet: Duration::from_mins(10),
                max_files: 6,
            },
            view: View::default(),
        }
    }
}

impl Feature {
    pub const ALL: [Self; 3] = [Self::OneTree, Self::Guard, Self::Trace];
}

impl Config {
    /// The settings in the checkout at `root`, or the user's alone.
    pub fn load(root: Option<&Path>) -> Result<Self> {
        let mut config = Self::default();
        config.apply(ConfigFile::read(&user_file()?)?, Origin::User);
        if let Some(root) = root {
            config.apply(ConfigFile::read(&root.join(PROJECT_FILE))?, Origin::Project);
        }
        Ok(config)
    }

    pub fn switch(&self, feature: Feature) -> Switch<bool> {
        self.features[feature as usize]
    }

    /// With `one_tree` off, everything is.
    pub fn is_on(&self, feature: Feature) -> bool {
        self.switch(feature).value && self.switch(Feature::OneTree).value
    }

    fn apply(&mut self, mut file: ConfigFile, origin: Origin) {
        let is_chosen = |switch: &Switch<bool>| switch.origin == Origin::User && switch.value;
        if origin == Origin::Project && self.features.iter().any(is_chosen) {
            // With no window nobody is a neighbour, which would switch off the guard and the notice.
            file.notice.window = file.notice.window.max(Some(self.notice.window));
            file.notice.quiet = file.notice.quiet.map(|quiet| quiet.min(self.notice.quiet));
        }
        if self.tier.origin != Origin::User {
            self.tier.offer(file.tier, origin);
        }
        for feature in Feature::ALL {
            if is_chosen(&self.switch(feature)) {
                continue;
            }
            let chosen = file.features.get(feature);
            self.features[feature as usize]
                .offer(chosen.or(file.tier.map(|tier| tier.has(feature))), origin);
        }
        self.view.mirror.extend(file.view.mirror);
        self.notice = Notice {
            window: file.notice.window.unwrap_or(self.notice.window),
            quiet: file.notice.quiet.unwrap_or(self.notice.quiet),
            max_files: file
                .notice
                .max_files
                .map_or(self.notice.max_files, usize::from),
        };
    }
}

impl<T: Ord + Copy> Switch<T> {
    fn offer(&mut self, value: Option<T>, origin: Origin) {
        if let Some(value) = value.filter(|value| origin != Origin::Project || *value <= self.value)
        {
            *self = Self { value, origin };
        }
    }
}

fn spell(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.pad(value.to_possible_value().ok_or(fmt::Error)?.get_name())
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, f)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, f)
    }
}

/// The user's config file, which need not exist.
pub fn user_file() -> Result<PathBuf> {
    place("ONETREE_CONFIG", |dirs| {
        dirs.config_dir().join("config.toml")
    })
}

/// The folder that holds this user's ledgers.
pub fn state_dir() -> Result<PathBuf> {
    place("ONETREE_STATE_DIR", |dirs| {
        dirs.state_dir().unwrap_or(dirs.data_local_dir()).to_owned()
    })
}

/// The folder for what is large and can be made again. On macOS, unlike the state folder, it is
/// not backed up and has no space in its path.
pub fn cache_dir() -> Result<PathBuf> {
    place("ONETREE_STATE_DIR", |dirs| dirs.cache_dir().to_owned())
}

fn place(
    variable: &str,
    usual: impl FnOnce(directories::ProjectDirs) -> PathBuf,
) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(given) => Ok(std::path::absolute(given)?),
        None => directories::ProjectDirs::from("", "", "onetree")
            .map(usual)
            .with_context(|| format!("there is no home folder; set HOME or {variable}")),
    }
}
