//! Reads command text without running it: which programs it starts, where, and on what.
//!
//! Every branch counts as taken and every `cd` as successful. What depends on the environment or
//! on another program's output is an unknown [`Word`]. Text that is not shell syntax, or is past
//! the limits, is *opaque*: it may write anywhere and names nothing.

mod effects;
mod expand;
mod git;
mod invocation;
mod label;
mod lift;
mod listing;
mod options;
mod place;
mod printed;
mod simple;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod word;
mod wrappers;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;

pub use effects::{Effects, Filling, Naming, Tool};
pub use git::Git;
pub use invocation::Invocation;
pub use options::{Options, is_among};
pub use place::Place;
pub use word::Word;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Unreadable {
    Syntax,
    /// Reading it would cost too much.
    Limit,
}

/// One command line, as the programs that it may start.
#[derive(Clone, Debug, Default)]
pub struct Script {
    folder: PathBuf,
    invocations: Vec<Invocation>,
    redirections: Vec<(Place, Naming)>,
    /// Part of the text could not be read, or writes to a file whose name is unknown.
    opaque: bool,
    /// It is too long or too deeply nested to be read to its end.
    pub past_limit: bool,
    /// It starts something and does not wait for it, as with `&`.
    pub detaches: bool,
}

impl Script {
    /// Reads shell text that will run in `cwd`.
    pub fn parse(text: impl AsRef<[u8]>, cwd: &Path) -> Script {
        walk::text(text.as_ref(), cwd)
    }

    /// Reads a command that no shell will see, unless it starts one.
    pub fn from_argv(argv: &[impl AsRef<OsStr>], cwd: &Path) -> Script {
        let words = argv
            .iter()
            .map(|arg| Word::literal(arg.as_ref().as_bytes()));
        walk::words(words.collect(), cwd)
    }

    /// Where it starts.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// In the order they run, without wrappers such as `env`, `sudo` or `bash -c`.
    pub fn invocations(&self) -> &[Invocation] {
        &self.invocations
    }

    /// The text that it gives its programs, each piece from the start of a line. Of an inline script
    /// only the strings count, since its own code, such as an `import`, is written nowhere.
    pub fn literals(&self) -> Vec<u8> {
        let of = |it: &Invocation| {
            // `echo` joins its arguments.
            let printed = it.prints().filter(|_| it.program() == "echo");
            let words = it.arguments().iter().chain(&it.input).chain(&printed);
            effects::strings(it).unwrap_or_else(|| bstr::join("\n", words.map(|word| &word.text)))
        };
        bstr::join("\n", self.invocations.iter().map(of))
    }

    /// What the script may do to files.
    pub fn effects(&self) -> Effects {
        Effects::of(self)
    }

    /// Whether a process with these arguments can have been started by this text.
    pub fn holds(&self, argv: &[impl AsRef<OsStr>]) -> bool {
        let argv: Vec<&[u8]> = argv.iter().map(|arg| arg.as_ref().as_bytes()).collect();
        self.invocations.iter().any(|it| it.may_be(&argv))
    }

    /// The files or folders that it replaces or deletes by other means than git and `rm`, each with
    /// what takes its place. Content that may be made from the file itself is left out.
    pub fn replacements(&self) -> Vec<(PathBuf, Filling)> {
        effects::replacements(self)
    }

    /// The files and folders that programs other than git name as their targets.
    pub fn places(&self) -> Vec<(Place, Naming)> {
        effects::places(self)
    }

    /// The files that are replaced by text which the script spells out, as in `cat > f <<EOF`.
    pub fn overwrites(&self) -> impl Iterator<Item = (PathBuf, BString)> {
        self.invocations.iter().filter_map(Invocation::overwrite)
    }
}
