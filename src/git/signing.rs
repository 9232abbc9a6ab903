//! How a new commit is signed.

use std::ffi::OsString;

use gix::objs::signature::{Format, sign};

use super::Repo;
use crate::error::Result;

/// Whether, and with which key, the commit is signed.
#[derive(Debug, Clone, Default)]
pub enum Signing {
    /// As `commit.gpgSign` says.
    #[default]
    Configured,
    Off,
    DefaultKey,
    Key(String),
}

pub fn signing(repo: &Repo, choice: &Signing) -> Result<Option<sign::Options>> {
    let options = match choice {
        Signing::Off => None,
        Signing::Configured => repo.gix().commit_signing_options_if_enabled()?,
        Signing::DefaultKey => Some(repo.gix().commit_signing_options()?),
        Signing::Key(key) => {
            let mut with_key = repo.gix().clone();
            let mut settings = with_key.config_snapshot_mut();
            settings.append_config(
                [format!("user.signingKey={key}").as_str()],
                gix::config::Source::Cli,
            )?;
            Some(settings.commit()?.commit_signing_options()?)
        }
    };
    Ok(options.map(|mut options| {
        // git runs at the root, so that is what relative files are relative to.
        let from_root = |path: &OsString| repo.checkout().root.join(path).into_os_string();
        let is_literal = sign::is_literal_ssh_key(options.signing_key.as_encoded_bytes()).is_some();
        if options.format == Format::Ssh && !is_literal {
            options.signing_key = from_root(&options.signing_key);
        }
        if options.program.as_encoded_bytes().contains(&b'/') {
            options.program = from_root(&options.program);
        }
        options
    }))
}
