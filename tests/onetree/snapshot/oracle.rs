//! What real git says that a snapshot must hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};
use onetree::internal::{Image, OnDisk, RepoPath, Snapshot};

use super::Scanner;
use crate::common::Run;

/// A mode and an object id, as git prints them.
type Entry = (String, String);

impl Scanner {
    #[track_caller]
    pub fn agrees_with_git(&self, snapshot: &Snapshot, context: &str) {
        let status = self.records(&["status", "--porcelain", "-z", "-uall", "--no-renames"]);
        let reported: BTreeSet<_> = status
            .iter()
            .filter_map(|record| RepoPath::new(&record[3..]))
            .collect();
        let committed = match snapshot.head.commit {
            Some(_) => self.entries(&["ls-tree", "-rz", "HEAD"]),
            None => BTreeMap::new(),
        };
        let staged = self.entries(&["ls-files", "-sz"]);
        let disk = self.on_disk(&reported);
        let context = format!("{context}\ngit status: {status:#?}");

        let differ = reported
            .iter()
            .filter(|path| disk.get(*path) != committed.get(*path));
        assert_eq!(
            Vec::from_iter(snapshot.files.keys()),
            Vec::from_iter(differ),
            "{context}"
        );
        for (path, seen) in &snapshot.files {
            let image = match disk.contains_key(path) {
                true => {
                    OnDisk::read(&self.world.repo.join(path.as_path()))
                        .unwrap()
                        .image
                }
                false => Image::Absent,
            };
            assert_eq!((path, seen.image), (path, image), "{context}");
            assert_eq!(
                seen.committed,
                committed.contains_key(path),
                "{path}\n{context}"
            );
        }

        let only_staged = reported.iter().filter(|path| {
            let id =
                |entries: &BTreeMap<RepoPath, Entry>| entries.get(*path).map(|(_, id)| id.clone());
            let intended = status
                .iter()
                .any(|record| record[1] == b'A' && record[3..] == *path.as_bytes())
                || status.contains(&[b" D ", path.as_bytes()].concat().into());
            id(&staged).is_some()
                && id(&staged) != id(&disk)
                && id(&staged) != id(&committed)
                && !intended
        });
        assert_eq!(
            Vec::from_iter(snapshot.staged.keys()),
            Vec::from_iter(only_staged),
            "{context}"
        );
    }

    /// Runs on a copy of the index that is so old that git trusts none of its stat data.
    fn records(&self, args: &[&str]) -> Vec<BString> {
        let copy = self.world.repo.join(".git/oracle-index");
        if fs::copy(self.world.repo.join(".git/index"), &copy).is_ok() {
            File::open(&copy)
                .unwrap()
                .set_modified(UNIX_EPOCH + Duration::from_secs(1))
                .unwrap();
        }
        let mut git = self.world.command("git");
        let output = git
            .env("GIT_INDEX_FILE", copy)
            .arg("--no-optional-locks")
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        output
            .stdout
            .split_str("\0")
            .filter(|record| !record.is_empty())
            .map(BString::from)
            .collect()
    }

    /// Reads what `ls-tree` or `ls-files -s` prints, leaving out conflicts.
    fn entries(&self, args: &[&str]) -> BTreeMap<RepoPath, Entry> {
        let entry = |record: BString| {
            let (fields, path) = record.split_once_str("\t").unwrap();
            let fields: Vec<_> = fields.to_str().unwrap().split(' ').collect();
            let ([mode, "blob", id] | [mode, id, "0"]) = fields[..] else {
                return None;
            };
            Some((RepoPath::new(path).unwrap(), (mode.into(), id.into())))
        };
        self.records(args).into_iter().filter_map(entry).collect()
    }

    /// What `git add` would record for each of `paths` that is there.
    fn on_disk(&self, paths: &BTreeSet<RepoPath>) -> BTreeMap<RepoPath, Entry> {
        let (mut found, mut files) = (BTreeMap::new(), Vec::new());
        let hash = || {
            let mut git = self.world.command("git");
            git.arg("hash-object");
            git
        };
        for path in paths {
            let file = self.world.repo.join(path.as_path());
            let folder = file.parent().unwrap();
            let reached = folder.canonicalize().is_ok_and(|real| real == folder);
            match file.symlink_metadata() {
                Ok(metadata) if reached && metadata.is_symlink() => {
                    let id = hash()
                        .arg("--stdin")
                        .feed(file.read_link().unwrap().into_os_string().into_vec());
                    found.insert(
                        path.clone(),
                        ("120000".into(), id.ok().stdout.trim().into()),
                    );
                }
                Ok(metadata) if reached && metadata.is_file() => {
                    files.push((
                        path,
                        if metadata.mode() & 0o100 == 0 {
                            "100644"
                        } else {
                            "100755"
                        },
                    ));
                }
                _ => {}
            }
        }
        let names = files
            .iter()
            .map(|(path, _)| OsStr::from_bytes(path.as_bytes()));
        let ids = hash().arg("--").args(names).out().ok().stdout;
        for ((path, mode), id) in files.into_iter().zip(ids.lines()) {
            found.insert(path.clone(), (mode.into(), id.into()));
        }
        found
    }
}
