//! What would keep an engine from calling us. Every finding carries its fix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Connection, PROGRAM, Scope, codex_trust, find_program, is_same_file, this_binary};
use crate::debug::OrLog;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::files::read_settings;
use crate::text;

/// The binary that an agent's `onetree commit` runs, which should be this one.
pub fn binary() -> Result<PathBuf> {
    let this = this_binary()?;
    let problem = match find_program(PROGRAM) {
        Some(found) if is_same_file(&found, &this) => return Ok(found),
        Some(other) => format!(
            "agents will run another onetree, {}",
            text::plain_path(&other)
        ),
        None => "onetree is not on PATH, so agents cannot run `onetree commit`".to_owned(),
    };
    let folder = text::plain_path(this.parent().unwrap_or(&this));
    Err(Error::new(problem).hint(format!(
        "put {folder} first on PATH in your shell's profile"
    )))
}

/// The files that connect the engine, for the user and in the checkout at `root`.
pub fn connections(engine: Engine, root: Option<&Path>) -> Result<Vec<Connection>> {
    let mut found: Vec<Connection> = Vec::new();
    for scope in [Scope::User]
        .into_iter()
        .chain(root.map(|root| Scope::Project(root.to_owned())))
    {
        let connection = Connection::read(engine, &scope)?;
        if connection.program()?.is_some() && found.iter().all(|seen| seen.file != connection.file)
        {
            found.push(connection);
        }
    }
    Ok(found)
}

impl Connection {
    /// Succeeds when nothing that we can see keeps the hooks from firing in the checkout at `root`.
    pub fn check(&self, root: Option<&Path>) -> Result<()> {
        let file = text::plain_path(&self.file);
        let repair = format!("run `{}`", self.scope.command("install", self.engine));
        let program = self.program()?.unwrap_or_default();
        if find_program(&program).is_none() {
            let problem = format!("{file} calls {}, which is not there", text::plain(&program));
            let on_path = "put onetree on PATH".to_owned();
            return Err(Error::new(problem).hint(if program == PROGRAM {
                on_path
            } else {
                repair
            }));
        }
        if self.to_install(&program)?.is_some() {
            return Err(Error::new(format!("{file} is incomplete or out of date")).hint(repair));
        }
        match self.engine {
            Engine::Claude => self
                .engine_can_read()
                .and_then(|()| claude_runs_hooks(root)),
            Engine::Codex => self
                .engine_can_read()
                .and_then(|()| codex_trust::check(self)),
            _ => Ok(()),
        }
    }

    /// Claude Code and Codex parse more strictly than we do, and ignore a whole file that fails.
    fn engine_can_read(&self) -> Result<()> {
        let text = self.text.as_deref().unwrap_or_default();
        let bare = text.trim_start_matches('\u{feff}');
        let is_codex = self.engine == Engine::Codex;
        let is_known = |key: &String| matches!(key.as_str(), "hooks" | "description");
        let obstacle = match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(bare) {
            Err(error) => format!(
                "the comment, trailing comma or no-break space near line {}",
                error.line()
            ),
            Ok(_) if is_codex && bare != text => "the byte order mark".to_owned(),
            Ok(root) => match root.keys().find(|key| is_codex && !is_known(key)) {
                Some(key) => format!("the key \"{}\"", text::plain(key)),
                None => return Ok(()),
            },
        };
        let (engine, file) = (self.engine.title(), text::plain_path(&self.file));
        Err(Error::new(format!("{engine} ignores all of {file}"))
            .hint(format!("remove {obstacle}")))
    }

    /// What the user has to do once the file has changed, beyond what [`Self::check`] can see.
    pub fn next_step(&self) -> String {
        let restart = format!("restart any {} that is running", self.engine.title());
        // Codex's trust is checked, and these two plugins need none.
        let asks = !matches!(self.engine, Engine::Codex | Engine::Opencode | Engine::Kilo);
        match self.scope {
            Scope::Project(_) if asks => format!("{restart}, and trust this project when it asks"),
            _ => restart,
        }
    }
}

/// The most local settings file that mentions the switch decides, for hooks from any file.
fn claude_runs_hooks(root: Option<&Path>) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        disable_all_hooks: bool,
    }
    let in_project = |name| root.map(|root| root.join(".claude").join(name));
    let own = Engine::Claude.user_folder()?.join("settings.json");
    let files = [
        in_project("settings.local.json"),
        in_project("settings.json"),
        Some(own),
    ];
    let switch = |file: PathBuf| {
        let text = read_settings(&file).or_log()??;
        let settings: Settings =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).or_log()?;
        Some(settings.disable_all_hooks.then_some(file))
    };
    match files.into_iter().flatten().find_map(switch).flatten() {
        None => Ok(()),
        Some(file) => Err(
            Error::new("Claude Code has all hooks turned off").hint(format!(
                "remove `disableAllHooks` from {}",
                text::plain_path(&file)
            )),
        ),
    }
}
