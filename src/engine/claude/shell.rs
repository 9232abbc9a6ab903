//! Traces Claude Code's own shell commands, in the full tier.
//!
//! Claude Code puts the text of `CLAUDE_ENV_FILE` ahead of each command in the script that it gives
//! its shell. A line there makes that shell start again under onetree. The command is not respelt,
//! so permission rules see it as before. None of this is documented, so the hooks go on scanning
//! until a command has arrived this way.

use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::call::{self, Adopted};
use crate::config::{Config, Feature};
use crate::error::{Context, Result};
use crate::git::Checkout;
use crate::observe::trace;
use crate::session::SessionId;
use crate::text;

/// Tells the second shell that it is the second.
pub const WRAPPED: &str = "ONETREE_WRAPPED";

/// To be called when a session starts.
pub fn install(cwd: &Path) -> Result<()> {
    let Some(file) = std::env::var_os("CLAUDE_ENV_FILE").filter(|file| !file.is_empty()) else {
        return Ok(());
    };
    let config = Config::load(
        Checkout::discover(cwd)
            .as_ref()
            .map(|checkout| &*checkout.root),
    )?;
    if !config.is_on(Feature::Trace) || !trace::is_available() {
        return Ok(());
    }
    let lines = lines(&text::shell_word(
        std::env::current_exe()?.as_os_str().as_bytes(),
    ));
    if std::fs::read(&file).is_ok_and(|text| text.contains_str(&lines)) {
        return Ok(());
    }
    let opened = File::options().append(true).create(true).open(&file);
    opened
        .and_then(|mut file| file.write_all(lines.as_bytes()))
        .context("cannot write CLAUDE_ENV_FILE")
}

/// For bash and zsh. They may be in the script more than once, and must leave no variable for a
/// Claude Code that the command starts.
fn lines(onetree: &str) -> String {
    let script = "${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}}";
    format!(
        r#"
if [ -n "${{{WRAPPED}-}}" ]; then unset {WRAPPED}; _onetree=wrapped; fi
if [ -z "${{_onetree-}}" ] && [ -n "{script}" ] && [ -x {onetree} ]; then exec {onetree} claude-shell -- "${{BASH:-$ZSH_ARGZERO}}" "{script}"; fi
"#
    )
}

/// The hook call that `script` carries out. A command that the user typed after `!` has none.
pub fn adopt(script: &[u8], cwd: &Path) -> Result<Option<Adopted>> {
    let Ok(session) = std::env::var("CLAUDE_CODE_SESSION_ID") else {
        return Ok(None);
    };
    let script = gist(script);
    call::adopt(&SessionId::new(&session)?, cwd, |command| {
        script.contains_str([b"eval", &gist(command.as_bytes())[..], b"pwd"].concat())
    })
}

/// What is left of a command however Claude Code quotes it and wherever it closes its input.
fn gist(text: &[u8]) -> Vec<u8> {
    let mut gist = text.replace("/dev/null", "");
    gist.retain(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    gist
}
