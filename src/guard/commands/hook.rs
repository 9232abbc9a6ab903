//! The pre-commit hook, and what its own text says that it stages. Programs that it starts are not read.

use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::exempt::is_exempt;
use super::files::{self, ADD};
use crate::error::Result;
use crate::guard::reading::Reading;
use crate::guard::step::{Change, Step};
use crate::limits;
use crate::shell::{Git, Script};

pub struct PreCommit(PathBuf);

impl PreCommit {
    pub fn find(it: &Reading) -> Result<Option<Self>> {
        let root = &it.checkout().root;
        let file = match it.git.and_then(|git| git.setting("core.hooksPath")) {
            Some(folder) => {
                Some(root.join(folder.to_path()?).join("pre-commit")).filter(|it| it.exists())
            }
            None => it.repo()?.hook("pre-commit", root)?,
        };
        Ok(file.map(Self))
    }

    pub fn run(&self, it: &Reading) -> Step {
        Step::Files(it.everything(), Change::Hook)
    }

    /// The steps of each `git add` in it.
    pub fn staging(&self, it: &Reading) -> Result<Vec<Step>> {
        let script = Script::parse(self.text(), &it.checkout().root);
        let mut steps = Vec::new();
        for git in script.invocations().iter().filter_map(Git::of) {
            let (command, options) = (&git.command, git.command.options(ADD));
            let is_add = matches!(git.verb(), "add" | "stage")
                && !git.redirected
                && !is_exempt(command, &options, ADD);
            let folder = command.folder().filter(|_| is_add);
            let Some(folder) = folder.and_then(|folder| it.context.folder(folder)) else {
                continue;
            };
            let add = Reading {
                command,
                git: Some(&git),
                options,
                folder,
                ..*it
            };
            steps.extend(files::add(&add)?.steps);
        }
        Ok(steps)
    }

    /// husky's hooks, in `.husky/_`, only start those of the same name one folder up.
    fn text(&self) -> Vec<u8> {
        let husky = self.0.parent().filter(|it| it.ends_with(".husky/_"));
        let file =
            (husky.and_then(Path::parent)).map_or(self.0.clone(), |it| it.join("pre-commit"));
        let mut text = Vec::new();
        let read = std::fs::File::open(file)
            .and_then(|it| it.take(limits::COMMAND_BYTES as u64).read_to_end(&mut text));
        read.map_or_else(|_| Vec::new(), |_| text)
    }
}
