//! Finds a checkout and reads its HEAD without opening the repository, which alone would cost a
//! hook call more than its whole budget.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::io::BufReadExt;
use bstr::{BString, ByteSlice};
use gix::ObjectId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::path::{self, RepoPath};
use crate::time::Timestamp;
use crate::{cache, files, text};

/// One git work tree. `root` has no symlink in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Holds the objects and branches; differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The full name, as `refs/heads/main`; `None` when detached.
    pub branch: Option<BString>,
    /// `None` before the first commit.
    pub commit: Option<Oid>,
}

/// An object id that can be stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub ObjectId);

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_bytes())
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = gix::oid::try_from_bytes(<&[u8]>::deserialize(deserializer)?);
        Ok(Self(id.map_err(serde::de::Error::custom)?.to_owned()))
    }
}

impl Checkout {
    /// The checkout that holds the folder `dir`, which need not exist.
    pub fn discover(dir: &Path) -> Option<Self> {
        Self::nearest(&path::follow(&std::path::absolute(dir).ok()?))
    }

    /// The checkout that holds a file, given with no symlink among its folders, and its path there.
    pub fn holding(real: &Path) -> Option<(Self, RepoPath)> {
        let checkout = Self::nearest(real.parent()?)?;
        let path = checkout.locate(real)?;
        Some((checkout, path))
    }

    fn nearest(real: &Path) -> Option<Self> {
        // A view is scratch space: a onetree that runs in one has nothing to record, guard or commit.
        let has = |path: &Path, wanted| path.iter().any(|name| name == wanted);
        let is_view = |found: &Self| {
            has(&found.root, "views") && has(&path::follow(&found.git_dir), VIEW_STATE)
        };
        real.ancestors()
            .find_map(Self::at)
            .filter(|found| !is_view(found))
    }

    /// The checkout whose root is exactly `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        match dot_git.join("HEAD").metadata() {
            Ok(_) => {
                return Some(Self {
                    root: root.to_owned(),
                    common_dir: dot_git.clone(),
                    git_dir: dot_git,
                });
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotADirectory => {}
            Err(_) => return None,
        }
        let git_dir = gix::discover::path::from_gitdir_file(&dot_git)
            .ok()?
            .canonicalize()
            .ok()?;
        let common_dir = match gix::discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(common) => git_dir.join(common.ok()?).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir,
        })
    }

    /// Where a path with no symlink among its folders lies in this checkout, as git spells it.
    pub fn locate(&self, real: &Path) -> Option<RepoPath> {
        let inside = super::strip_folder(&self.root, real)?;
        RepoPath::new(inside.as_os_str().as_bytes()).map(|path| self.spelling(path))
    }

    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(path.as_path())
    }

    /// When the repository was made. On a disk that keeps no times of birth, that is the time of a
    /// file which git writes only then.
    pub fn made(&self) -> Option<Timestamp> {
        let born = self.git_dir.metadata().and_then(|it| it.created());
        let made = born.or_else(|_| self.git_dir.join("description").metadata()?.modified());
        made.ok().map(Timestamp::from)
    }

    pub fn head(&self) -> Result<Head> {
        self.read_head()
            .with_context(|| format!("cannot read HEAD in {}", text::plain_path(&self.root)))
    }

    fn read_head(&self) -> Result<Head> {
        let mut head = Head::default();
        let mut value = files::read(&self.git_dir.join("HEAD"), REF_BYTES)?;
        for _ in 0..SYMBOLIC_DEPTH {
            let Some(name) = value
                .strip_prefix(b"ref:")
                .map(|name| BString::from(name.trim()))
            else {
                head.commit = Some(Oid(ObjectId::from_hex(value.trim())?));
                return Ok(head);
            };
            if name == REFTABLE_MARK {
                return self.reftable_head();
            }
            let loose = self.common_dir.join(name.to_path()?);
            head.branch = Some(name.clone());
            match files::if_present(files::read(&loose, REF_BYTES))? {
                Some(next) => value = next,
                None => {
                    return Ok(Head {
                        commit: self.packed(&name)?,
                        ..head
                    });
                }
            }
        }
        Err(Error::new("its symbolic refs form a loop"))
    }

    fn packed(&self, name: &[u8]) -> Result<Option<Oid>> {
        let path = self.common_dir.join("packed-refs");
        let Some(file) = files::if_present(std::fs::File::open(&path))? else {
            return Ok(None);
        };
        // The repository's settings are not open, and the first id shows which hash it uses.
        let mut lines = std::io::BufReader::new(file)
            .byte_lines()
            .map_while(Result::ok);
        let Some(first) = lines.find(|line| !line.starts_with(b"#")) else {
            return Ok(None);
        };
        let hash = ObjectId::from_hex(first.fields().next().unwrap_or_default())?.kind();
        let refs = gix::refs::packed::Buffer::open(path, 32 << 10, hash)?;
        Ok(refs
            .try_find(name.as_bstr())?
            .map(|found| Oid(found.target())))
    }

    /// Every change to a reftable changes its list of tables, so git's answer holds until then.
    fn reftable_head(&self) -> Result<Head> {
        let tables = || {
            [&self.common_dir, &self.git_dir].map(|folder| {
                std::fs::read(folder.join("reftable/tables.list")).unwrap_or_default()
            })
        };
        let (before, file) = (tables(), self.git_dir.join("onetree-head"));
        // `extensions.refStorage` can put the refs in a place that only git knows.
        if before[0].is_empty() {
            return self.ask_git_for_head();
        }
        if let Some((_, head)) =
            cache::load::<([Vec<u8>; 2], Head)>(&file).filter(|(known, _)| *known == before)
        {
            return Ok(head);
        }
        let head = self.ask_git_for_head()?;
        if tables() == before {
            cache::store(&file, &(before, &head)).or_log();
        }
        Ok(head)
    }

    /// gix cannot read a reftable.
    fn ask_git_for_head(&self) -> Result<Head> {
        let ask = |args: &[&str]| -> Result<Option<BString>> {
            let output = std::process::Command::new("git")
                .arg("--git-dir")
                .arg(&self.git_dir)
                .args(args)
                .output()?;
            match output.status.code() {
                Some(0) => Ok(Some(output.stdout.trim().into())),
                Some(1) => Ok(None),
                _ => Err(Error::new(text::plain(output.stderr.trim()))),
            }
        };
        let commit =
            ask(&["rev-parse", "-q", "--verify", "HEAD"])?.map(|hex| ObjectId::from_hex(&hex));
        Ok(Head {
            branch: ask(&["symbolic-ref", "-q", "HEAD"])?,
            commit: commit.transpose()?.map(Oid),
        })
    }
}

/// The folder that holds the git folders of a view and of its submodules.
pub const VIEW_STATE: &str = "onetree-view";

const REF_BYTES: u64 = 8192;
const SYMBOLIC_DEPTH: usize = 6;
/// What the `HEAD` file holds where the refs are in a reftable.
const REFTABLE_MARK: &str = "refs/heads/.invalid";
