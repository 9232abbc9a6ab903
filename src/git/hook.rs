//! Finding and starting one of the repository's hooks as git does. Where it runs is the caller's business.

use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Repo;
use crate::error::Result;

impl Repo {
    /// The hook called `name`, if git would run one in the work tree at `root`.
    pub fn hook(&self, name: &str, root: &Path) -> Result<Option<PathBuf>> {
        if self
            .setting("core.hooksPath")
            .is_some_and(|path| path.is_empty())
        {
            return Ok(None);
        }
        let folder = match self.path_setting("core.hooksPath")? {
            Some(folder) => root.join(folder),
            None => self.checkout().common_dir.join("hooks"),
        };
        let hook = folder.join(name);
        Ok(rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK)
            .is_ok()
            .then_some(hook))
    }

    pub fn has_hook(&self, name: &str) -> Result<bool> {
        Ok(self.configures_hook(name) || self.hook(name, &self.checkout().root)?.is_some())
    }

    /// Newer gits also take hooks from `hook.<name>.event` settings.
    fn configures_hook(&self, name: &str) -> bool {
        let settings = self.gix().config_snapshot();
        let mut sections = settings
            .plumbing()
            .sections_by_name("hook")
            .into_iter()
            .flatten();
        sections.any(|section| section.values("event").iter().any(|event| *event == name))
    }

    /// The hook called `name`, whose script is `file` if it has one. What it prints goes to stderr.
    pub fn hook_command(
        &self,
        name: &str,
        file: Option<PathBuf>,
        arguments: &[&OsStr],
        input: &[u8],
    ) -> Result<Command> {
        let mut command = match file {
            Some(file) if !self.configures_hook(name) => {
                // Through the shell, which runs a hook with no `#!` line as git does.
                let mut command = Command::new("sh");
                command.args(["-c", r#"exec "$0" "$@""#]).arg(file);
                command
            }
            _ => {
                let mut command = Command::new("git");
                command.args(["hook", "run", "--ignore-missing"]);
                command
                    .args((!input.is_empty()).then_some("--to-stdin=/dev/stdin"))
                    .args([name, "--"]);
                command
            }
        };
        command
            .args(arguments)
            .stdout(io::stderr())
            .stdin(Stdio::null());
        if !input.is_empty() {
            let mut file = tempfile::tempfile_in(self.checkout().private_dir())?;
            file.write_all(input).and_then(|()| file.rewind())?;
            command.stdin(file);
        }
        Ok(command)
    }
}
