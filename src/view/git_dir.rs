//! A view's own git folder. It reads the real objects and settings and has copies of the refs, so
//! git works in a view and on the real branch's name, while all that it writes stays there.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

use super::disk;
use super::relocate::Relocation;
use crate::error::Result;
use crate::files;
use crate::git::{Checkout, Head, Repo};
use crate::path::RepoPath;

/// What outlives a command. The rest, such as a stash or a half-done rebase, is cleared away.
const KEPT: [&str; 4] = ["index", "info", "hooks", "objects"];

pub fn reset(source: &Repo, view: &Checkout, head: &Head, relocation: &Relocation) -> Result<()> {
    let (real, folder) = (&source.checkout().common_dir, &view.git_dir);
    for entry in disk::list(folder)? {
        if !KEPT.iter().any(|kept| entry.file_name() == *kept) {
            disk::remove(&entry.path())?;
        }
    }
    for needed in ["refs/heads", "info"] {
        fs::create_dir_all(folder.join(needed))?;
    }
    if !folder.join("objects").exists() {
        forget_objects(source.checkout(), view)?;
    }
    fs::write(folder.join("config"), config(source, view, relocation)?)?;
    fs::write(folder.join("packed-refs"), refs(source, head)?)?;
    for name in ["shallow", "info/attributes"] {
        match files::if_present(fs::read(real.join(name)))? {
            Some(bytes) => disk::update(&folder.join(name), &bytes)?,
            None => disk::remove(&folder.join(name))?,
        }
    }
    set_head(view, head)?;
    // A link and no `gitdir:` file, since hooks read `.git/COMMIT_EDITMSG` and the like by that name.
    let link = view.root.join(".git");
    if !link.read_link().is_ok_and(|old| old == *folder) {
        disk::remove(&link)?;
        std::os::unix::fs::symlink(folder, link)?;
    }
    Ok(())
}

/// Drops the objects that commands wrote, which leaves the real ones.
pub fn forget_objects(source: &Checkout, view: &Checkout) -> Result<()> {
    let objects = view.git_dir.join("objects");
    disk::remove(&objects)?;
    fs::create_dir_all(objects.join("info"))?;
    Ok(fs::write(
        objects.join("info/alternates"),
        line(b"", &source.common_dir.join("objects")),
    )?)
}

/// Puts HEAD and its branch back, whatever a command did to them.
pub fn set_head(view: &Checkout, head: &Head) -> Result<()> {
    let commit = head.commit.map(|commit| format!("{}\n", commit.0));
    let Some(branch) = &head.branch else {
        return Ok(fs::write(
            view.git_dir.join("HEAD"),
            commit.unwrap_or_default(),
        )?);
    };
    let name = Path::new(OsStr::from_bytes(branch));
    fs::write(view.git_dir.join("HEAD"), line(b"ref: ", name))?;
    disk::make_way(&view.git_dir, name)?;
    disk::remove(&view.git_dir.join(name))?;
    Ok(commit.map_or(Ok(()), |commit| fs::write(view.git_dir.join(name), commit))?)
}

/// Ignores what the checkout does, and the mirrors even if their rule is not committed yet.
pub fn exclude(source: &Checkout, view: &Checkout, mirrors: &[RepoPath]) -> Result<()> {
    let mut rules =
        files::if_present(fs::read(source.common_dir.join("info/exclude")))?.unwrap_or_default();
    for mirror in mirrors {
        rules.push_str("\n/");
        for byte in mirror.as_bytes() {
            match byte {
                b'\n' | b'\r' => rules.push(b'?'),
                b'*' | b'?' | b'[' | b'\\' | b' ' => rules.extend([b'\\', *byte]),
                _ => rules.push(*byte),
            }
        }
    }
    Ok(disk::update(&view.git_dir.join("info/exclude"), &rules)?)
}

fn line(start: &[u8], path: &Path) -> Vec<u8> {
    [start, path.as_os_str().as_bytes(), b"\n"].concat()
}

/// In the form of `packed-refs`. Asking git covers every way in which refs are stored.
fn refs(source: &Repo, head: &Head) -> Result<Vec<u8>> {
    let all = source.git(["for-each-ref", "--format=%(objectname) %(refname)"])?;
    let wanted = |line: &&[u8]| {
        let name = line
            .trim_end()
            .split_once_str(" ")
            .map_or(&b""[..], |(_, name)| name);
        name != b"refs/stash" && head.branch.as_ref().is_none_or(|branch| branch != name)
    };
    Ok(bstr::concat(all.lines_with_terminator().filter(wanted)))
}

fn config(source: &Repo, view: &Checkout, relocation: &Relocation) -> Result<Vec<u8>> {
    let mut config = Vec::new();
    let mut set = |key: &str, value: &dyn AsRef<OsStr>| {
        let (section, name) = key.split_once('.').unwrap_or_default();
        let start = format!("[{section}]\n\t{name} = ");
        config.extend([start.as_bytes(), &quoted(value.as_ref()), b"\n"].concat());
    };
    for file in setting_files(source)? {
        set("include.path", &file);
    }
    set("core.repositoryFormatVersion", &"1");
    set(
        "extensions.objectFormat",
        &source.gix().object_hash().to_string(),
    );
    if source.uses_reftable() {
        set("extensions.refStorage", &"files");
    }
    set("core.worktree", &view.root);
    for key in [
        "core.bare",
        "core.fsmonitor",
        "core.ignoreStat",
        "core.sparseCheckout",
        "core.splitIndex",
        "index.sparse",
        "maintenance.auto",
        "submodule.recurse",
    ] {
        set(key, &"false");
    }
    set("gc.auto", &"0");
    let lfs = source
        .path_setting("lfs.storage")?
        .unwrap_or_else(|| "lfs".into());
    set("lfs.storage", &source.checkout().common_dir.join(lfs));
    if let Some(hooks) = source.path_setting("core.hooksPath")? {
        let real = source.checkout().root.join(hooks);
        let in_tree = source
            .checkout()
            .locate(&crate::path::resolve(&real))
            .is_some();
        set(
            "core.hooksPath",
            &relocation.path(&real).filter(|_| in_tree).unwrap_or(real),
        );
    }
    // A remote may be a path from the checkout. A section's name cannot hold a newline.
    let root = &source.checkout().root;
    let above = root.parent().unwrap_or(root).join("");
    if !above.as_os_str().as_bytes().contains(&b'\n') {
        config.extend(
            [
                b"[url ",
                &quoted(above.as_ref())[..],
                b"]\n\tinsteadOf = ../\n",
            ]
            .concat(),
        );
    }
    Ok(config)
}

fn quoted(value: &OsStr) -> Vec<u8> {
    let escaped = (value.as_bytes().replace("\\", "\\\\"))
        .replace("\"", "\\\"")
        .replace("\n", "\\n");
    [b"\"", &escaped[..], b"\""].concat()
}

/// The checkout's own config files, and those that the user's pull in for it by a condition that
/// the view's place may not meet, such as `includeIf "gitdir:~/work/"`.
fn setting_files(source: &Repo) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for section in source.gix().config_snapshot().plumbing().sections() {
        let meta = section.meta();
        let own = meta.source.kind() == gix::config::source::Kind::Repository;
        if let Some(file) = meta.path.as_ref().filter(|_| own || meta.level > 0) {
            let file = std::path::absolute(file)?;
            if !found.contains(&file) {
                found.push(file);
            }
        }
    }
    Ok(found)
}
