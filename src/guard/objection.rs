//! What is wrong with a push, although it removes nothing.

use std::fmt;

use crate::path::RepoPath;

#[derive(Debug)]
pub enum Objection {
    /// It would publish these commits, in words, which have a branch of their own.
    Held(String),
    /// It would send this branch of the caller's without what the same call commits.
    Late(String),
    /// It would publish changes to this file that the user has taken out of the branch's commits.
    TakenOut(RepoPath),
    /// Its hook would see the work of these sessions.
    Hook {
        names: Vec<String>,
        /// Whether `onetree push` sends the same to the same place.
        has_equivalent: bool,
    },
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held(commits) => write!(f, "would publish {commits}"),
            Self::Late(branch) => write!(
                f,
                "would send {branch} as it is now: git's commits reach it when the call ends"
            ),
            Self::TakenOut(path) => write!(
                f,
                "would publish changes to {path} that the user has since taken out of those commits"
            ),
            Self::Hook { names, .. } => write!(
                f,
                "would run the pre-push hook on uncommitted work of {}",
                names.join(" and ")
            ),
        }
    }
}
