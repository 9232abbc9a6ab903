//! Makes and signs the commit object.

use bstr::BString;
use gix::ObjectId;
use gix::actor::Signature;
use gix::objs::Commit;
use gix::objs::signature::sign;

use super::{Options, cleanup, people};
use crate::error::{Context, Result};
use crate::git::{Oid, Repo, signing};

/// Everything about the new commit that does not depend on where it lands.
pub(super) struct Outline {
    pub author: Signature,
    pub committer: Signature,
    pub message: Vec<u8>,
    /// The amended commit's.
    parents: Option<Vec<ObjectId>>,
    encoding: Option<BString>,
    signing: Option<sign::Options>,
}

impl Outline {
    pub fn new(repo: &Repo, options: &Options, amended: Option<&Commit>) -> Result<Self> {
        let is_utf8 = |name: &BString| {
            name.eq_ignore_ascii_case(b"utf-8") || name.eq_ignore_ascii_case(b"utf8")
        };
        Ok(Self {
            author: people::author(
                repo,
                options.author.as_ref(),
                amended.map(|commit| &commit.author),
            )?,
            committer: people::committer(repo)?,
            message: Vec::new(),
            parents: amended.map(|commit| commit.parents.to_vec()),
            encoding: repo
                .setting("i18n.commitEncoding")
                .filter(|name| !is_utf8(name)),
            signing: signing(repo, &options.signing).context("cannot sign the commit")?,
        })
    }

    /// The commit that the new one's changes are measured against.
    pub fn first_parent(&self, head: Option<Oid>) -> Option<Oid> {
        self.parents
            .as_ref()
            .map_or(head, |parents| parents.first().copied().map(Oid))
    }

    /// A merge is worth keeping even if it changes nothing.
    pub fn is_merge(&self) -> bool {
        self.parents
            .as_ref()
            .is_some_and(|parents| parents.len() > 1)
    }

    pub fn store(&self, repo: &Repo, head: Option<Oid>, tree: ObjectId) -> Result<Oid> {
        let mut commit = Commit {
            tree,
            parents: self
                .parents
                .clone()
                .unwrap_or_else(|| head.iter().map(|head| head.0).collect())
                .into(),
            author: self.author.clone(),
            committer: self.committer.clone(),
            encoding: self.encoding.clone(),
            message: match self.encoding {
                Some(_) => self.message.clone().into(),
                None => cleanup::as_utf8(&self.message).into(),
            },
            extra_headers: Vec::new(),
        };
        if let Some(signing) = &self.signing {
            commit = commit
                .sign(signing.clone())
                .context("cannot sign the commit")?;
        }
        repo.store_object(&commit).map(Oid)
    }

    /// What the reflog says.
    pub fn reason(&self, head: Option<Oid>) -> BString {
        let verb: &[u8] = match (&self.parents, head) {
            (Some(_), _) => b"commit (amend): ",
            (None, None) => b"commit (initial): ",
            (None, Some(_)) => b"commit: ",
        };
        let given = std::env::var_os("GIT_REFLOG_ACTION")
            .map(|action| [action.as_encoded_bytes(), b": "].concat());
        let first_line = self
            .message
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        [given.as_deref().unwrap_or(verb), first_line]
            .concat()
            .into()
    }
}
