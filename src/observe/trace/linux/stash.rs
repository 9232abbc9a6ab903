//! Tells when git is applying a stash that the command did not make. The writes are the command's,
//! but the lines may be anybody's. It goes by the process, so that a script's pop counts too.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::task::Task;
use crate::shell::{Git, Script};

#[derive(Default)]
pub struct Stash {
    /// How many stashes the command has made and not yet taken back.
    made: u32,
    /// The last git to apply one, and whether that was the command's own.
    applying: Option<(Task, bool)>,
}

impl Stash {
    /// git locks the index before it applies a stash, and `refs/stash` only if it has one to store.
    pub fn before_locking(&mut self, task: Task, path: &Path) {
        let storing = path.ends_with("refs/stash.lock");
        if !(storing || path.ends_with("index.lock"))
            || self.applying.is_some_and(|(git, _)| git == task)
        {
            return;
        }
        let Some(git) = git_in(task).filter(|git| git.verb() == "stash") else {
            return;
        };
        let first = git.command.arguments().first().map(|word| word.as_str());
        if git.unstashes() {
            self.applying = Some((task, self.made > 0));
            self.made = self.made.saturating_sub(1);
        } else if first == Some("create") || storing && first != Some("drop") {
            // An autostash is only created.
            self.made += 1;
        }
    }

    pub fn is_giving_out_anybodys(&self) -> bool {
        self.applying
            .is_some_and(|(git, own)| !own && git.is_alive())
    }
}

fn git_in(task: Task) -> Option<Git> {
    let line = std::fs::read(task.file("cmdline")).ok()?;
    let words = line.strip_suffix(b"\0")?.split(|&byte| byte == 0);
    let argv: Vec<_> = words.map(OsStr::from_bytes).collect();
    Git::of(
        Script::from_argv(&argv, Path::new("/"))
            .invocations()
            .first()?,
    )
}
