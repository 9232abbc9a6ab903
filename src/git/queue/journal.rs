//! `.git/onetree/queue`: one permanent file with three uses. A kernel lock on it is the queue. Its
//! content is the journal, empty unless a move is under way. And git's locks are hard links to it.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use gix::ObjectId;
use gix::actor::Signature;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Head, Oid, Repo};
use crate::time::Timestamp;
use crate::{files, limits};

/// The first line, for whoever finds one of the locks and looks inside.
pub(super) const BANNER: &[u8] =
    b"Held by onetree. If it was killed, any onetree command releases this.\n";
const UNWRITABLE: &str = "cannot write the commit journal";

/// The first record, written before any lock is taken.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Holding {
    pub branch: Option<BString>,
    /// git moves the ref, and takes the locks for that itself.
    pub by_git: bool,
    /// Names the temporary files, which a killed holder's git may still be writing.
    started: Timestamp,
}

/// The second record, written before the index is replaced.
#[derive(Serialize, Deserialize)]
pub(super) struct Landing {
    pub from: Option<Oid>,
    pub to: Oid,
    /// `Name <email> seconds zone`
    pub by: BString,
    pub reason: BString,
}

impl Holding {
    pub fn new(head: &Head, by_git: bool) -> Self {
        Self {
            branch: head.branch.clone(),
            by_git,
            started: Timestamp::now(),
        }
    }

    /// The file that holds the commit's id.
    pub fn ref_file(&self, checkout: &Checkout) -> PathBuf {
        match &self.branch {
            Some(branch) => checkout
                .common_dir
                .join(std::ffi::OsStr::from_bytes(branch)),
            None => checkout.git_dir.join("HEAD"),
        }
    }

    /// In the order in which git takes them.
    pub fn locks(&self, checkout: &Checkout) -> Vec<PathBuf> {
        let mut locks = vec![checkout.git_dir.join("index.lock")];
        if !self.by_git {
            locks.push(checkout.git_dir.join("HEAD.lock"));
            locks.extend(
                self.branch
                    .as_ref()
                    .map(|_| self.ref_file(checkout).with_added_extension("lock")),
            );
        }
        locks
    }

    pub fn new_index(&self, checkout: &Checkout) -> PathBuf {
        checkout
            .private_dir()
            .join(format!("index-{}", self.started.0))
    }

    pub fn new_ref(&self, checkout: &Checkout) -> PathBuf {
        self.new_index(checkout).with_extension("ref")
    }
}

impl Landing {
    /// The old and the new id, as git spells them.
    pub fn ids(&self) -> (ObjectId, ObjectId) {
        (
            self.from.map_or(self.to.0.kind().null(), |from| from.0),
            self.to.0,
        )
    }

    pub fn new(from: Option<Oid>, to: Oid, committer: &Signature, reason: &[u8]) -> Result<Self> {
        let mut by = Vec::new();
        let written = committer.write_to(&mut by);
        written.context("the committer's name or email is not valid")?;
        let words = reason.fields_with(|c| matches!(c, ' ' | '\t' | '\n' | '\r'));
        Ok(Self {
            from,
            to,
            by: by.into(),
            reason: bstr::join(" ", words).into(),
        })
    }
}

/// The file, locked.
pub(super) struct Journal {
    pub file: File,
    pub path: PathBuf,
    length: u64,
}

fn path(checkout: &Checkout) -> PathBuf {
    checkout.private_dir().join("queue")
}

impl Journal {
    pub fn is_locked(checkout: &Checkout) -> bool {
        File::open(path(checkout)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn wait(repo: &Repo) -> Result<Self> {
        let path = path(repo.checkout());
        let mut options = OpenOptions::new();
        let opened = repo.open_or_make(&path, options.read(true).write(true));
        let file = opened.context("cannot open the commit queue")?;
        match files::lock(&file, limits::COMMIT_QUEUE_WAIT) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(Error::new(
                "another onetree commit or pull has not finished; nothing was changed",
            )
            .hint("it may be waiting for a signing passphrase; try again when it is done")),
            locked => {
                locked.context("cannot lock the commit queue")?;
                Ok(Self::new(file, path))
            }
        }
    }

    fn new(file: File, path: PathBuf) -> Self {
        let length = 0;
        Self { file, path, length }
    }

    /// The journal, if it has records and their writer is dead. A sandbox that cannot write it
    /// leaves it to a caller that can.
    pub fn abandoned(checkout: &Checkout) -> Option<Self> {
        let path = path(checkout);
        path.metadata().ok().filter(|metadata| metadata.len() > 0)?;
        let file = OpenOptions::new().read(true).write(true).open(&path).ok()?;
        file.try_lock().ok()?;
        Some(Self::new(file, path))
    }

    /// A record that was cut short counts as not written, since nothing was done on its strength.
    pub fn read(&mut self) -> Result<Option<(Holding, Option<Landing>)>> {
        let mut bytes = Vec::new();
        let read = self
            .file
            .rewind()
            .and_then(|()| self.file.read_to_end(&mut bytes));
        if read.context("cannot read the commit journal")? == 0 {
            return Ok(None);
        }
        let first = bytes
            .strip_prefix(BANNER)
            .and_then(|rest| postcard::take_from_bytes::<Holding>(rest).ok());
        // The branch becomes a path, and a sandboxed command may have written this file.
        let valid = |name: &BString| {
            name.starts_with(b"refs/") && gix::validate::reference::name(name.as_ref()).is_ok()
        };
        match first.filter(|(holding, _)| holding.branch.as_ref().is_none_or(valid)) {
            Some((holding, rest)) => Ok(Some((holding, postcard::from_bytes(rest).ok()))),
            None => self.clear().map(|()| None),
        }
    }

    /// Makes `holding` the only record.
    pub fn begin(&mut self, holding: &Holding) -> Result<()> {
        let bytes = postcard::to_extend(holding, BANNER.to_vec()).context(UNWRITABLE)?;
        self.file.write_all_at(&bytes, 0).context(UNWRITABLE)?;
        if std::mem::replace(&mut self.length, bytes.len() as u64) > 0 {
            self.file.set_len(self.length).context(UNWRITABLE)?;
        }
        Ok(())
    }

    pub fn add(&mut self, landing: &Landing) -> Result<()> {
        let bytes = postcard::to_stdvec(landing).context(UNWRITABLE)?;
        self.file
            .write_all_at(&bytes, self.length)
            .context(UNWRITABLE)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.length = 0;
        self.file.set_len(0).context(UNWRITABLE)
    }
}
