//! Composes the commit message as git does: the given text, sign-off and trailers, the
//! `prepare-commit-msg` hook, the editor, the `commit-msg` hook, and clean-up.
//!
//! The caller names the file that these edit, since sessions would overwrite each other's
//! `.git/COMMIT_EDITMSG`.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use tempfile::NamedTempFile;

use super::cleanup::{self, Cleanup, SCISSORS};
use super::hooks::{Hook, Hooks};
use super::plan::Plan;
use super::{Options, people};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Repo};
use crate::{process, text};

/// A message on its way.
pub(super) struct Draft {
    text: Vec<u8>,
    /// What `prepare-commit-msg` is told about where the text came from.
    source: &'static [&'static str],
    template: Option<Vec<u8>>,
    cleanup: Cleanup,
    comment: Vec<u8>,
    /// A person has worked on it.
    typed: bool,
}

impl Draft {
    /// `amended` is the message of the commit that is being replaced.
    pub fn new(repo: &Repo, options: &Options, amended: Option<&[u8]>) -> Result<Self> {
        let cleanup = Cleanup::of(
            repo.setting("commit.cleanup").as_deref().map(Vec::as_slice),
            options.edit,
        )?;
        let mut template = None;
        let (text, source): (_, &[&str]) = match (&options.message, amended) {
            (Some(given), _) => (given.clone(), &["message"]),
            (None, Some(amended)) => (amended.to_vec(), &["commit", "HEAD"]),
            (None, None) => match repo.path_setting("commit.template")? {
                Some(path) => {
                    let text = fs::read(repo.checkout().root.join(&path));
                    let text = text.with_context(|| {
                        format!("cannot read commit.template {}", text::plain_path(&path))
                    })?;
                    (template.insert(text).clone(), &["template"])
                }
                None => (Vec::new(), &[]),
            },
        };
        let mut draft = Self {
            comment: comment_mark(repo, &text),
            text,
            source,
            template,
            cleanup,
            typed: false,
        };
        if cleanup != Cleanup::Verbatim && draft.template.is_none() {
            draft.text = Cleanup::Whitespace.apply(&draft.text, &draft.comment);
        }
        if options.sign_off {
            let address = people::address(&people::committer(repo)?);
            let url_is_trailer = || {
                let mut command = git::command(repo.checkout());
                let parse = command.args(["interpret-trailers", "--parse"]);
                git::output(parse, b"subject\n\nhttps://host\n").is_ok_and(|it| !it.is_empty())
            };
            draft.text = cleanup::sign_off(&draft.text, &address, &draft.comment, &url_is_trailer);
        }
        if !options.trailers.is_empty() {
            let mut command = git::command(repo.checkout());
            command.args(["interpret-trailers", "--no-divider"]);
            for trailer in &options.trailers {
                command.arg("--trailer").arg(OsStr::from_bytes(trailer));
            }
            draft.text = git::output(&mut command, &draft.text)?;
        }
        Ok(draft)
    }

    /// Passes the text through the hooks and the editor, which lists the plan's files.
    pub fn revise(&mut self, hooks: &Hooks<'_>, file: &Path, plan: &Plan) -> Result<()> {
        let Hooks { repo, options, .. } = hooks;
        if options.edit && repo.flag("commit.status") != Some(false) {
            let files = plan.files(repo)?.into_iter();
            self.add_help(&String::from_iter(
                files.map(|it| it.line(&options.request)),
            ));
        }
        fs::write(file, &self.text).context("cannot write the commit message")?;
        let arguments = [file.as_os_str()]
            .into_iter()
            .chain(self.source.iter().map(OsStr::new));
        hooks.run(Hook::PrepareMessage, &arguments.collect::<Vec<_>>())?;
        if options.edit {
            edit(repo, file)?;
            self.typed = true;
        }
        let checked = hooks.run(Hook::Message, &[file.as_os_str()]);
        self.text = fs::read(file).context("cannot read the commit message")?;
        checked
    }

    fn add_help(&mut self, summary: &str) {
        let help = match self.cleanup {
            Cleanup::Strip => {
                "Write the commit message above. Lines like this one are left out.".to_owned()
            }
            Cleanup::Scissors => format!("{SCISSORS}\nWrite the commit message above that line."),
            // It would end up in the message.
            Cleanup::Verbatim | Cleanup::Whitespace => return,
        };
        self.text.push(b'\n');
        for line in format!("{help}\nAn empty message stops the commit.\n\n{summary}").lines() {
            self.text.extend(
                [&self.comment[..], b" ", line.as_bytes()]
                    .concat()
                    .trim_end(),
            );
            self.text.push(b'\n');
        }
    }

    /// The message as it will be stored.
    pub fn finish(&self) -> Result<Vec<u8>> {
        let message = self.cleanup.apply(&self.text, &self.comment);
        let template = self
            .template
            .as_ref()
            .map(|template| self.cleanup.apply(template, &self.comment));
        let written = message
            .strip_prefix(&template.unwrap_or_default()[..])
            .unwrap_or(&message);
        if message.is_empty() || self.cleanup != Cleanup::Verbatim && cleanup::says_nothing(written)
        {
            return Err(
                Error::new("the commit message is empty, so nothing was committed")
                    .hint("give one with: onetree commit -m MESSAGE"),
            );
        }
        if message.contains(&0) {
            return Err(Error::new(
                "the commit message holds a NUL byte, so nothing was committed",
            )
            .hint("if it comes from a file, save that as UTF-8, not UTF-16"));
        }
        Ok(message)
    }

    /// Keeps a message that was typed for a commit that then failed, and has the error say where.
    pub fn rescue(&self, error: Error) -> Error {
        let save = |message: Vec<u8>| -> Result<String> {
            let (mut file, path) = NamedTempFile::with_prefix("onetree-message-")?.keep()?;
            file.write_all(&message)?;
            Ok(text::shell_word(path.as_os_str().as_bytes()))
        };
        let typed = self.finish().ok().filter(|_| self.typed);
        match typed.and_then(|it| save(it).or_log()) {
            Some(path) => error.hint(format!("your message is saved: onetree commit -F {path}")),
            None => error,
        }
    }
}

/// What starts a comment. `auto` picks a character that starts no line of the message.
fn comment_mark(repo: &Repo, message: &[u8]) -> Vec<u8> {
    match repo
        .setting("core.commentString")
        .or_else(|| repo.setting("core.commentChar"))
    {
        Some(mark) if mark.eq_ignore_ascii_case(b"auto") => {
            let unused = |mark: &u8| !message.lines().any(|line| line.first() == Some(mark));
            vec![b"#;@!$%^&|:".iter().copied().find(unused).unwrap_or(b'#')]
        }
        Some(mark) if !mark.is_empty() => mark.into(),
        _ => b"#".to_vec(),
    }
}

fn edit(repo: &Repo, file: &Path) -> Result<()> {
    let give_one = "give the message with: onetree commit -m MESSAGE";
    let editor = repo
        .git(["var", "GIT_EDITOR"])
        .map_err(|_| Error::new("no editor is set").hint(give_one))?;
    let editor = editor.trim_end();
    let mut command = Command::new("sh");
    command
        .arg("-c")
        .arg(OsStr::from_bytes(&[editor, br#" "$@""#].concat()));
    command
        .arg(OsStr::from_bytes(editor))
        .arg(file)
        .current_dir(&repo.checkout().root);
    if process::attached(command)?.success() {
        return Ok(());
    }
    Err(Error::new(format!(
        "the editor {} failed, so nothing was committed",
        text::shell_word(editor)
    ))
    .hint(give_one))
}
