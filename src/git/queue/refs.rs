//! Moves the ref and writes its reflogs, in two steps so that whatever can refuse does so first.
//!
//! An ordinary loose ref is written here: gix would take `packed-refs.lock`, which after a kill
//! nobody could prove to be ours. Everything else goes through one `git update-ref` transaction.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;

use super::journal::{Holding, Landing};
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Repo};
use crate::limits;

/// Whether moving this HEAD takes more than replacing one file.
pub(super) fn left_to_git(repo: &Repo, head: &Head) -> Result<bool> {
    Ok(head.commit.is_none()
        || repo.uses_reftable()
        || repo.has_unknown_extension()
        || head
            .branch
            .as_ref()
            .is_some_and(|branch| !branch.starts_with(b"refs/heads/"))
        || repo
            .hook("reference-transaction", &repo.checkout().root)?
            .is_some())
}

/// Completes an interrupted move, unless it had got through.
pub(super) fn finish(repo: &Repo, holding: &Holding, landing: &Landing) -> Result<()> {
    let pending = || still_at_start(repo, holding, landing);
    if !pending()? {
        return Ok(());
    }
    // The killed holder's own git may yet get there first.
    let finished = RefUpdate::prepare(repo, holding, landing).and_then(RefUpdate::commit);
    if pending()? { finished } else { Ok(()) }
}

fn still_at_start(repo: &Repo, holding: &Holding, landing: &Landing) -> Result<bool> {
    let head = repo.checkout().head()?;
    Ok(head.branch == holding.branch && head.commit == landing.from)
}

pub(super) enum RefUpdate {
    Files {
        new_ref: PathBuf,
        ref_file: PathBuf,
        logs: Vec<File>,
        line: Vec<u8>,
    },
    Git(Box<Transaction>),
}

impl RefUpdate {
    pub fn prepare(repo: &Repo, holding: &Holding, landing: &Landing) -> Result<Self> {
        if holding.by_git {
            let transaction = Transaction::prepare(repo, landing)?;
            // git has HEAD locked only now.
            if !still_at_start(repo, holding, landing)? {
                return Err(Error::new(
                    "the branch was switched meanwhile; nothing was changed",
                ));
            }
            return Ok(Self::Git(Box::new(transaction)));
        }
        let head_log = repo.checkout().git_dir.join("logs/HEAD");
        Self::of_files(repo, holding, landing, Some(head_log))
    }

    /// For a loose ref whose lock is held. The branch's own reflog is always written.
    pub fn of_files(
        repo: &Repo,
        holding: &Holding,
        landing: &Landing,
        head_log: Option<PathBuf>,
    ) -> Result<Self> {
        let checkout = repo.checkout();
        let (Landing { by, reason, .. }, (from, to)) = (landing, landing.ids());
        let new_ref = holding.new_ref(checkout);
        (fs::write(&new_ref, format!("{to}\n")).and_then(|()| repo.share(&new_ref)))
            .context("cannot write the branch")?;
        let folder = checkout.common_dir.join("logs");
        let branch_log = (holding.branch.iter()).map(|it| folder.join(OsStr::from_bytes(it)));
        let makes_logs = repo.flag("core.logAllRefUpdates") != Some(false);
        let logs = (branch_log.chain(head_log))
            .filter(|log| makes_logs || log.exists())
            .map(|log| repo.open_or_make(&log, OpenOptions::new().read(true).append(true)))
            .collect::<io::Result<_>>()
            .context("cannot open the reflog")?;
        let line = [format!("{from} {to} ").as_bytes(), by, b"\t", reason, b"\n"].concat();
        Ok(Self::Files {
            new_ref,
            ref_file: holding.ref_file(checkout),
            logs,
            line,
        })
    }

    pub fn commit(self) -> Result<()> {
        match self {
            Self::Git(mut transaction) => transaction.ask("commit", "commit"),
            Self::Files {
                new_ref,
                ref_file,
                logs,
                line,
            } => {
                for log in logs {
                    append_once(log, &line).context("cannot write the reflog")?;
                }
                fs::rename(new_ref, ref_file).context("cannot move the branch")
            }
        }
    }
}

/// A killed holder may have written the line already.
fn append_once(mut log: File, line: &[u8]) -> io::Result<()> {
    let mut last = vec![0; line.len()];
    if let Some(start) = log.metadata()?.len().checked_sub(line.len() as u64) {
        log.read_exact_at(&mut last, start)?;
    }
    if last == line {
        Ok(())
    } else {
        log.write_all(line)
    }
}

/// A `git update-ref` that has its locks. If onetree dies, it sees the end of its input and unlocks.
pub(super) struct Transaction {
    command: Command,
    child: Child,
    /// A file, because a hook may say more than a pipe holds.
    stderr: File,
}

impl Transaction {
    fn prepare(repo: &Repo, landing: &Landing) -> Result<Self> {
        let by =
            gix::actor::SignatureRef::from_bytes(&landing.by).context("the journal is damaged")?;
        let stderr = tempfile::tempfile_in(repo.checkout().private_dir())
            .context("cannot make a temporary file")?;
        let mut command = git::command(repo.checkout());
        for setting in ["core.filesRefLockTimeout", "reftable.lockTimeout"] {
            command
                .arg("-c")
                .arg(format!("{setting}={}", limits::GIT_LOCK_WAIT.as_millis()));
        }
        command
            .args(["update-ref", "--stdin", "-m"])
            .arg(OsStr::from_bytes(&landing.reason))
            .env("GIT_COMMITTER_NAME", OsStr::from_bytes(by.name))
            .env("GIT_COMMITTER_EMAIL", OsStr::from_bytes(by.email))
            .env("GIT_COMMITTER_DATE", format!("@{}", by.time))
            // A kill of onetree's group must not leave git's locks behind.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone().context("cannot make a temporary file")?);
        let child = command.spawn().context("cannot run git")?;
        let mut transaction = Self {
            command,
            child,
            stderr,
        };
        transaction.ask("start", "start")?;
        let (from, to) = landing.ids();
        transaction.ask(&format!("update HEAD {to} {from}\nprepare"), "prepare")?;
        Ok(transaction)
    }

    fn ask(&mut self, request: &str, step: &str) -> Result<()> {
        let mut answer = String::new();
        if let (Some(stdin), Some(stdout)) = (&mut self.child.stdin, &mut self.child.stdout) {
            // If git has gone there is no answer, and its stderr says why.
            let _ = writeln!(stdin, "{request}")
                .and_then(|()| BufReader::new(stdout).read_line(&mut answer));
        }
        if answer.trim_end() == format!("{step}: ok") {
            return Ok(());
        }
        let _ = self.child.wait();
        let mut said = vec![0; 4096];
        let length = self.stderr.read_at(&mut said, 0).unwrap_or(0);
        Err(git::failure(&self.command, said[..length].trim()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Waiting closes git's input, which ends it.
        let _ = self.child.wait();
    }
}
