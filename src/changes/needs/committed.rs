//! What a commit's tree has beyond the files at hand, searched by git.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::language::Language;
use crate::debug::OrLog;
use crate::git::{self, Oid, Repo};
use crate::limits;
use crate::path::{self, RepoPath};

/// It is asked only about a likely need.
pub trait Committed {
    /// Whether a file below `folder` has the word. With a language, only its files count.
    fn has_word(&self, word: &[u8], folder: &[u8], language: Option<&Language>) -> bool;
    fn has_path(&self, path: &[u8]) -> bool;
    /// Whether a file of the new commit that is not at hand defines the name.
    fn is_about_to_define(&self, _name: &[u8]) -> bool {
        false
    }
}

pub struct InCommit<'r> {
    repo: &'r Repo,
    commit: Option<Oid>,
    /// By the arguments of the search.
    searched: RefCell<HashMap<Vec<OsString>, bool>>,
}

impl<'r> InCommit<'r> {
    pub fn new(repo: &'r Repo, commit: Option<Oid>) -> Self {
        let searched = RefCell::default();
        Self {
            repo,
            commit,
            searched,
        }
    }
}

impl Committed for InCommit<'_> {
    /// True also if the search fails, so that a failure asks nothing.
    fn has_word(&self, word: &[u8], folder: &[u8], language: Option<&Language>) -> bool {
        let Some(Oid(commit)) = self.commit else {
            return false;
        };
        let mut arguments = vec![
            OsStr::from_bytes(word).to_owned(),
            commit.to_string().into(),
            "--".into(),
        ];
        for extension in language.iter().flat_map(|it| it.extensions.split(' ')) {
            let pattern = path::join(folder, format!("*.{extension}").as_bytes());
            arguments.push(OsStr::from_bytes(&pattern).into());
        }
        let search = |arguments: &Vec<OsString>| {
            let mut git = git::command(self.repo.checkout());
            let output = git.args(["grep", "-qwIF", "-e"]).args(arguments).output();
            output.or_log().is_none_or(|it| it.status.code() != Some(1))
        };
        let mut searched = self.searched.borrow_mut();
        let may_search = searched.len() < limits::NEEDS_SEARCHES;
        *(searched.entry(arguments)).or_insert_with_key(|it| may_search && search(it))
    }

    fn has_path(&self, path: &[u8]) -> bool {
        let holds = |path| self.repo.holds(self.commit, &path).or_log();
        RepoPath::new(path).and_then(holds).unwrap_or(true)
    }
}
