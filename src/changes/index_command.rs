//! The files that a remembered command on the index is about.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git;
use crate::ledger::IndexCommand;
use crate::path::RepoPath;
use crate::work::Work;

impl IndexCommand {
    /// Those that it named, and that the index does not have as HEAD does.
    pub fn paths(&self, work: &Work) -> Vec<RepoPath> {
        // A pathspec that git turns down changed nothing.
        let names = self.differing(work).or_log().unwrap_or_default();
        let names = names.split_str("\0").filter(|name| !name.is_empty());
        names.filter_map(RepoPath::new).collect()
    }

    fn differing(&self, work: &Work) -> Result<Vec<u8>> {
        let mut git = git::command(work.checkout());
        let tree = work.repo()?.root_tree(work.head()?.commit)?;
        git.current_dir(work.checkout().absolute(&self.folder))
            .args(["diff-index", "--cached", "--name-only", "-z"])
            .args(["--ignore-submodules=none", &tree.to_string(), "--"])
            .args(self.pathspecs.iter().map(|it| OsStr::from_bytes(it)));
        git::output(&mut git, &[])
    }

    pub(super) fn only_for(&self, path: &RepoPath) -> Self {
        Self {
            change: self.change,
            folder: RepoPath::default(),
            pathspecs: vec![[b":(literal)", path.as_bytes()].concat().into()],
        }
    }
}
