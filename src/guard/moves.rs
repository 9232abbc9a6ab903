//! Where a script's earlier commands leave HEAD, so that a later one's revisions can be read.

use crate::git::{Head, Oid};
use crate::shell::Options;

#[derive(Clone, Copy, Default)]
pub struct Moves {
    /// Commits have been taken off the branch, back to this one.
    pub rewound_to: Option<Oid>,
    /// Those made on top. A pull or a rebase is taken to bring none.
    pub new_commits: usize,
    /// Plain git has moved HEAD, and a session's branch follows only once the call ends.
    pub by_git: bool,
    /// Nothing is known of HEAD's commits any more.
    pub is_lost: bool,
}

impl Moves {
    /// Notes a git command that may add to the branch.
    pub fn advance(&mut self, verb: &str, options: &Options) {
        let commits = match verb {
            "commit" => usize::from(!options.has("--amend") || self.new_commits == 0),
            "merge" | "cherry-pick" | "revert" | "am" => 1,
            "pull" | "rebase" => 0,
            _ => return,
        };
        self.new_commits += commits;
        self.by_git = true;
    }

    /// How to spell now what `revision` will name then. A commit that is yet to be made is given as
    /// the one under it.
    pub fn spell(&self, revision: &str, head: &Head) -> String {
        if self.is_lost || !self.by_git && self.new_commits == 0 {
            return revision.to_owned();
        }
        let tip = self.rewound_to.map_or("HEAD".into(), |it| it.0.to_string());
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let is_head = matches!(name, "HEAD" | "@") || head.branch_name() == Some(name.as_bytes());
        match depth(steps) {
            Some(depth) if is_head => format!("{tip}~{}", depth.saturating_sub(self.new_commits)),
            _ if matches!(name, "ORIG_HEAD" | "HEAD@{1}" | "@{1}") => format!("HEAD{steps}"),
            _ => revision.to_owned(),
        }
    }
}

/// How many first parents `~2^` goes back.
fn depth(steps: &str) -> Option<usize> {
    let count = |number: &str| {
        if number.is_empty() {
            Some(1)
        } else {
            number.parse().ok()
        }
    };
    let steps = steps.replace("^1", "~").replace('^', "~");
    (steps.split('~').skip(1)).try_fold(0, |sum: usize, it| sum.checked_add(count(it)?))
}
