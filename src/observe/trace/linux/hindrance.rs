//! Tells the commands that tracing would hinder. An ordinary user's filter needs `no_new_privs`,
//! under which `sudo` and its kind lose their privileges, and a process can have only one listener.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;

use super::procfs;
use super::task::Task;
use crate::debug::OrLog;
use crate::observe::trace::job::Job;
use crate::observe::trace::untraced::Untraced;
use crate::{files, limits, path, text};

/// They run a privileged helper of their own, or may install a listener.
const CONTAINER_TOOLS: [&str; 10] = [
    "podman",
    "buildah",
    "toolbox",
    "distrobox",
    "flatpak",
    "snap",
    "runc",
    "crun",
    "apptainer",
    "singularity",
];

/// Found however many words come before them.
const USUAL: [&str; 4] = ["sudo", "su", "doas", "pkexec"];

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "env"];

/// In the ledger's folder: on each line, the words by which to know a command that was hindered.
const REMEMBERED: &str = "hindered";

/// Why `job` is better not traced. `no_new_privs`: tracing it would set that flag.
pub fn check(job: &Job, no_new_privs: bool) -> Result<(), Untraced> {
    let names: BTreeSet<&str> = words(&job.text).map(base_name).collect();
    let known = CONTAINER_TOOLS
        .iter()
        .chain(USUAL.iter().filter(|_| no_new_privs))
        .copied()
        .find(|name| names.contains(name));
    let mut seen = BTreeSet::new();
    let mut candidates = words(&job.text)
        .filter(|word| no_new_privs && seen.insert(*word))
        .take(limits::PROGRAM_WORDS);
    if let Some(name) = known.or_else(|| candidates.find(|word| names_privileged(word, &job.cwd))) {
        return Err(Untraced::Names(text::plain(name)));
    }
    let remembered =
        files::read(&job.notes.join(REMEMBERED), limits::CONFIG_BYTES).unwrap_or_default();
    let matches = |line: &str| line.split(' ').all(|word| names.contains(word));
    if remembered.to_str_lossy().lines().any(matches) {
        Err(Untraced::Remembered)
    } else {
        Ok(())
    }
}

/// Any word may be a program, whatever wraps or quotes it. A false find only costs a scan.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ";&|()<>`'\"=".contains(c))
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn names_privileged(word: &str, cwd: &Path) -> bool {
    let found = match word.contains('/') {
        true => Some(cwd.join(word)),
        false => path::programs(word).next(),
    };
    found.is_some_and(|program| program.starts_with("/snap/bin") || is_privileged(&program))
}

/// Setuid or setgid to somebody else, or with file capabilities.
pub fn is_privileged(program: &Path) -> bool {
    let Some(found) = program.metadata().ok().filter(|found| found.is_file()) else {
        return false;
    };
    (found.mode() & libc::S_ISUID != 0 && found.uid() != rustix::process::geteuid().as_raw())
        || (found.mode() & libc::S_ISGID != 0 && found.gid() != rustix::process::getegid().as_raw())
        || rustix::fs::getxattr(program, "security.capability", &mut [0u8; 0]).is_ok()
}

/// Notes the part of the command that led to `task`, so that it is known among other words too.
pub fn remember(job: &Job, task: Task) {
    let names: BTreeSet<&str> = words(&job.text)
        .map(base_name)
        .filter(|name| !name.is_empty())
        .collect();
    let outermost = procfs::lineage(task.0)
        .filter_map(|folder| {
            phrase(
                &std::fs::read(folder.join("cmdline")).ok()?.to_str_lossy(),
                &names,
            )
        })
        .last();
    let line = outermost.unwrap_or_else(|| Vec::from_iter(names).join(" ")) + "\n";
    let file = std::fs::File::options()
        .append(true)
        .create(true)
        .open(job.notes.join(REMEMBERED));
    // At worst the command is hindered, and told so, once more.
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .or_log();
}

/// `deploy.sh` for a script, `make install` for a program: what of `cmdline` the command spelt.
fn phrase(cmdline: &str, names: &BTreeSet<&str>) -> Option<String> {
    let arguments: Vec<&str> = cmdline.split(['\0', ' ']).map(base_name).collect();
    if arguments.get(1) == Some(&"-c") || arguments.first() == Some(&"onetree") {
        return None;
    }
    let spelt = |name: &&str| names.contains(name) && !SHELLS.contains(name);
    let count = if arguments.first().is_some_and(spelt) {
        2
    } else {
        1
    };
    let phrase: Vec<&str> = arguments.into_iter().filter(spelt).take(count).collect();
    (!phrase.is_empty()).then(|| phrase.join(" "))
}
