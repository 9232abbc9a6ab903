//! Reads HEAD without opening the repository, which alone would cost a hook call more than its
//! whole budget.

use bstr::io::BufReadExt;
use bstr::{BString, ByteSlice};
use gix::ObjectId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Checkout;
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::{cache, files, text};

const REF_BYTES: u64 = 8192;
const SYMBOLIC_DEPTH: usize = 6;
/// What the `HEAD` file holds where the refs are in a reftable.
const REFTABLE_MARK: &str = "refs/heads/.invalid";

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

impl Oid {
    pub fn parse(hex: &[u8]) -> Result<Self> {
        Ok(Self(ObjectId::from_hex(hex.trim())?))
    }

    pub fn short(self) -> String {
        self.0.to_hex_with_len(8).to_string()
    }
}

impl Head {
    /// As people say it: `main`.
    pub fn branch_name(&self) -> Option<&[u8]> {
        self.branch.as_ref()?.strip_prefix(b"refs/heads/")
    }
}

impl Checkout {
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
                head.commit = Some(Oid::parse(&value)?);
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
        let commit = ask(&["rev-parse", "-q", "--verify", "HEAD"])?;
        Ok(Head {
            branch: ask(&["symbolic-ref", "-q", "HEAD"])?,
            commit: commit.map(|hex| Oid::parse(&hex)).transpose()?,
        })
    }
}
