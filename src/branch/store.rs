//! `.git/onetree/branches`: which branch is whose, and what it was made from.
//!
//! Written only at the front of the commit queue, whole, and before the ref that it describes.

use std::fs;
use std::path::PathBuf;

use minicbor::{Decode, Encode};

use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Head, Oid, Repo};
use crate::session::Owner;
use crate::{files, text};

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Branch {
    /// Without `refs/heads/`.
    #[n(0)] pub name: String,
    #[n(1)] pub owner: Owner,
    /// The branch whose commits it copies.
    #[n(2)] pub shared: String,
    #[n(3)] pub onto: Base,
    #[n(4)] pub base: Oid,
    /// Where the ref belongs.
    #[n(5)] pub tip: Oid,
    #[n(6)] pub commits: Vec<Carried>,
    /// The owner's new commits go here. True of one branch an owner.
    #[n(7)] pub follows: bool,
    /// Where the ref was before it was last moved, and still is if that was interrupted.
    #[n(8)] pub previous: Option<Oid>,
    /// The ref has been made, so if it is missing somebody has deleted it.
    #[n(9)] pub made: bool,
    /// Earlier tips, of which the remote may have one. Their commits may be overwritten there.
    #[n(10)] pub replaced: Vec<Oid>,
    /// Tips made by others, whose commits were brought in. These may be overwritten too.
    #[n(11)] pub brought_in: Vec<Oid>,
    #[n(12)] pub earlier_bases: Vec<Oid>,
    /// The last tip that the remote was seen to have.
    #[n(13)] pub pushed: Option<Oid>,
    /// Some of its commits have arrived upstream, so it is finished once it has none.
    #[n(14)] pub arrived: bool,
    /// The shared branch's tip when it last tried to follow.
    #[n(15)] pub seen: Option<Oid>,
    /// Its commits are not checked for names that only others' commits provide.
    #[n(16)] #[cbor(default)] pub forced: bool,
    /// It is finished, or was deleted after a push, and no longer moves. Its owner's commits wait for
    /// the next branch, so that no push of the shared one publishes them by surprise.
    #[n(17)] #[cbor(default)] pub closed: bool,
    /// Copies whose commits have left the shared branch since the last push, unless their maker took them back.
    #[n(18)] #[cbor(default)] pub dropped: Vec<Oid>,
}

/// What the base moves with.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub enum Base {
    #[n(0)] Upstream,
    /// A full name.
    #[n(1)] Ref(#[n(0)] String),
    #[n(2)] Fixed,
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Carried {
    /// On the shared branch.
    #[n(0)] pub source: Oid,
    /// On the session's. `None` if the base had the change already.
    #[n(1)] pub copy: Option<Oid>,
}

impl Branch {
    /// One with no commits, whose ref is yet to be made.
    pub(super) fn new(name: &str, owner: &Owner, shared: &[u8], base: Oid) -> Self {
        Self {
            name: name.to_owned(),
            owner: owner.clone(),
            shared: String::from_utf8_lossy(shared).into_owned(),
            onto: Base::Upstream,
            base,
            tip: base,
            commits: Vec::new(),
            follows: true,
            previous: None,
            made: false,
            replaced: Vec::new(),
            brought_in: Vec::new(),
            earlier_bases: Vec::new(),
            pushed: None,
            arrived: false,
            seen: None,
            forced: false,
            closed: false,
            dropped: Vec::new(),
        }
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Whether it copies from the branch that is checked out.
    pub fn is_from(&self, head: &Head) -> bool {
        head.branch_name()
            .is_some_and(|name| String::from_utf8_lossy(name) == self.shared)
    }

    /// Closed, with no commit left that may yet arrive upstream.
    pub fn is_finished(&self) -> bool {
        self.closed && self.commits.is_empty()
    }

    /// Its bases, the present one included.
    pub fn bases(&self) -> Vec<Oid> {
        [&self.earlier_bases[..], &[self.base]].concat()
    }

    pub fn copies(&self) -> impl Iterator<Item = Oid> {
        self.commits.iter().filter_map(|it| it.copy)
    }

    /// Its tip on the remote, as last heard.
    pub fn on_remote(&self, repo: &Repo, head: &Head) -> Result<Option<Oid>> {
        let Ok(remote) = super::Remote::for_push(repo, head, &self.name) else {
            return Ok(None);
        };
        Ok(repo
            .reference(remote.tracking(&self.name).as_bytes())?
            .or(self.pushed))
    }

    /// The tips that onetree made.
    pub fn own_tips(&self) -> Vec<Oid> {
        [&self.replaced[..], &[self.tip]].concat()
    }

    /// Whatever these reach is on the shared branch, or was taken off it on purpose.
    pub fn accounted_for(&self) -> Vec<Oid> {
        [self.own_tips(), self.brought_in.clone()].concat()
    }
}

/// Oldest first, so that a branch comes after the one that it was made on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Branches(pub Vec<Branch>);

fn file(checkout: &Checkout) -> PathBuf {
    checkout.private_dir().join("branches")
}

impl Branches {
    /// Opens no repository, and costs one system call where there are none.
    pub fn read(checkout: &Checkout) -> Result<Self> {
        let Some(bytes) = files::if_present(fs::read(file(checkout)))? else {
            return Ok(Self::default());
        };
        // The names become paths, and a sandboxed command may have written this file.
        let is_valid =
            |it: &Branch| gix::validate::reference::name(it.reference().as_str().into()).is_ok();
        let all = minicbor::decode::<Vec<Branch>>(&bytes).ok();
        all.filter(|all| all.iter().all(is_valid)).map(Self).ok_or_else(|| {
            Error::new(format!("{} is damaged", text::plain_path(&file(checkout))))
                .hint("delete it: the branches stay, as ordinary git branches that no commit follows to")
        })
    }

    /// One whose ref has been deleted is closed if it was ever pushed, and otherwise left out.
    pub fn existing(repo: &Repo) -> Result<Self> {
        let mut kept = Vec::new();
        for mut branch in Self::read(repo.checkout())?.0 {
            let exists = !branch.made || repo.reference(branch.reference().as_bytes())?.is_some();
            branch.closed |= !exists && branch.pushed.is_some();
            if exists || branch.closed {
                kept.push(branch);
            }
        }
        Ok(Self(kept))
    }

    pub(super) fn write(&self, repo: &Repo) -> Result<()> {
        let path = file(repo.checkout());
        let written = match self.0.is_empty() {
            true => files::if_present(fs::remove_file(path)).map(drop),
            false => files::replace(&path, &minicbor::to_vec(&self.0)?),
        };
        written.context("cannot note the sessions' branches")
    }

    /// The branch that the owner's commits go to.
    pub fn of(&self, owner: &Owner, head: &Head) -> Option<usize> {
        self.0
            .iter()
            .position(|it| it.follows && it.owner == *owner && it.is_from(head))
    }

    /// Those of the checked-out branch that have commits, or may get some, each with its place.
    pub fn unfinished(&self, head: &Head) -> impl Iterator<Item = (usize, &Branch)> {
        let all = self.0.iter().enumerate();
        all.filter(|(_, it)| it.is_from(head) && !it.is_finished())
    }

    pub fn owner_of_copy(&self, commit: Oid) -> Option<Owner> {
        let holder = self
            .0
            .iter()
            .find(|it| it.copies().any(|copy| copy == commit));
        holder.map(|it| it.owner.clone())
    }

    /// Where bases lead from this branch back to it, the last of them stops moving. They would
    /// otherwise be put on top of each other at every pull.
    pub(super) fn break_circle(&mut self, start: usize) {
        let (closing, mut at) = (Base::Ref(self.0[start].reference()), start);
        for _ in 0..self.0.len() {
            let is_base = |it: &Branch| self.0[at].onto == Base::Ref(it.reference());
            let Some(base) = self.0.iter().position(is_base) else {
                return;
            };
            if self.0[base].onto == closing {
                self.0[base].onto = Base::Fixed;
            }
            at = base;
        }
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|it| it.name == name)
    }

    /// Makes this the branch that its owner's commits go to.
    pub(super) fn choose(&mut self, chosen: usize) {
        let Branch { owner, shared, .. } = self.0[chosen].clone();
        for (at, branch) in self.0.iter_mut().enumerate() {
            if branch.owner == owner && branch.shared == shared {
                branch.follows = at == chosen;
            }
        }
    }
}
