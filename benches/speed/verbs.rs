//! Each verb, beside the nearest thing in git.

use std::fs;
use std::os::unix::fs::symlink;

use onetree::error::Result;

use crate::measure::{Case, Round};
use crate::place::{ME, Place, Timed, on_path};
use crate::scenes::Observer;
use crate::trees::{GITS, MINE};

/// A verb that changes nothing, beside a git command or else `true`.
fn reading(verb: &'static str, baseline: &'static str) -> Case {
    let words = |text: &'static str| text.split(' ').collect::<Vec<_>>();
    Case::new(verb, baseline, move |place| {
        let ours = place.onetree(&words(verb)).ms()?;
        Ok([
            ours,
            baseline
                .strip_prefix("git ")
                .map_or_else(|| place.nothing(), |args| place.git(&words(args)).ms())?,
        ])
    })
}

/// `files` is the size of a tree for which there are goals.
pub fn everyday(files: Option<usize>, observer: Observer) -> Vec<Case> {
    let at = |size, goal| (files == Some(size)).then_some(goal);
    let sed = match observer {
        Observer::Scan => Case::new("run sed -i", "git status", |place| {
            Ok([sed(place, true)?, place.git_status()?])
        })
        .goal(crate::hooks::scan_goal(files)),
        Observer::Trace => Case::new("run sed -i", "sed -i", |place| {
            Ok([sed(place, true)?, sed(place, false)?])
        }),
    };
    vec![
        reading("run -- true", "true").goal(3.0),
        sed,
        reading("status", "git status").goal(at(100_000, 0.5)),
        reading("diff", "git diff"),
        Case::new("commit", "git add + commit", commit)
            .goal(at(1000, 0.5).or(at(100_000, 0.1)))
            .rounds(5),
        Case::new("commit of new names", "git add + commit", commit_new_names)
            .goal(at(1000, 0.5).or(at(100_000, 0.1)))
            .rounds(5),
    ]
}

/// The bare command changes a file of its own, so that it leaves no gap in the session's.
pub fn sed(place: &Place, wrapped: bool) -> Result<f64> {
    let sed = on_path("sed")?;
    let mut command = if wrapped {
        place.onetree(&["run", "--"])
    } else {
        place.command(&sed)
    };
    command
        .args(wrapped.then_some(sed))
        .args(if cfg!(target_os = "macos") {
            &["-i", ""][..]
        } else {
            &["-i"]
        });
    command
        .arg(format!("s/^counter.*/counter {};/", place.tick()))
        .arg(if wrapped { place.file } else { GITS[0] })
        .ms()
}

fn commit(place: &Place) -> Round {
    place.edits(ME, &[place.file, MINE[1], MINE[2]])?;
    let ours = place.onetree(&["commit", "-m", "ours"]).ms()?;
    Ok([ours, git_commit(place)?])
}

/// Code that calls something new may need others' work, which takes a scan to find.
fn commit_new_names(place: &Place) -> Round {
    const CODE: &str = "bench/mine.ts";
    let code = format!("helper{}();\n", place.tick());
    place.writes(ME, &[CODE], || Ok(fs::write(place.repo.join(CODE), code)?))?;
    place.edits(ME, &[MINE[1], MINE[2]])?;
    let ours = place.onetree(&["commit", "-m", "ours"]).ms()?;
    Ok([ours, git_commit(place)?])
}

fn git_commit(place: &Place) -> Result<f64> {
    GITS.iter()
        .try_for_each(|path| place.next_edit(path)?.apply())?;
    Ok(place.git(&["add"]).args(GITS).ms()?
        + place
            .git(&["commit", "-qm", "git's", "--"])
            .args(GITS)
            .ms()?)
}

pub fn others() -> Vec<Case> {
    let git_restore = |place: &Place| {
        place.next_edit(GITS[0])?.apply()?;
        place.git(&["restore", GITS[0]]).ms()
    };
    let discard = |place: &Place| {
        place.edits(ME, &[place.file])?;
        place.onetree(&["discard", place.file]).ms()
    };
    vec![
        Case::new("write", "true", |place| {
            let edit = place.next_edit(place.file)?;
            let text = place.stdin(edit.original.replacen(&edit.old, &edit.new, 1))?;
            Ok([
                place.onetree(&["write", place.file]).stdin(text).ms()?,
                place.nothing()?,
            ])
        }),
        Case::new("edit", "its editor", |place| {
            let editor = place.home.join("editor.sh");
            fs::write(
                &editor,
                format!("echo 'added({});' >> \"$1\"", place.tick()),
            )?;
            let ours = place
                .onetree(&["edit", place.file])
                .env("VISUAL", "sh \"$HOME/editor.sh\"")
                .ms()?;
            Ok([
                ours,
                place
                    .command(on_path("sh")?)
                    .arg(editor)
                    .arg(place.home.join("edited"))
                    .ms()?,
            ])
        }),
        Case::new("discard", "git restore", move |place| {
            Ok([discard(place)?, git_restore(place)?])
        }),
        reading("restore --list", "git status"),
        Case::new("restore", "git restore", move |place| {
            discard(place)?;
            Ok([
                place.onetree(&["restore", place.file]).ms()?,
                git_restore(place)?,
            ])
        }),
        Case::new("claim", "git add", |place| {
            [MINE[1], GITS[0]]
                .iter()
                .try_for_each(|path| place.next_edit(path)?.apply())?;
            let times = [
                place.onetree(&["claim", MINE[1]]).ms()?,
                place.git(&["add", GITS[0]]).ms()?,
            ];
            place.onetree(&["discard", MINE[1]]).ms()?;
            place.git(&["checkout", "HEAD", "--", GITS[0]]).ms()?;
            Ok(times)
        }),
        reading("log", "git log -20"),
        reading("session", "true"),
        reading("tier", "true"),
        Case::new("install", "true", |place| {
            Ok([connect(place)?[0], place.nothing()?])
        }),
        Case::new("doctor", "true", |place| {
            Ok([connect(place)?[1], place.nothing()?])
        }),
        Case::new("uninstall", "true", |place| {
            Ok([connect(place)?[2], place.nothing()?])
        }),
    ]
}

/// Installs, checks and uninstalls, with a PATH on which no real agent can be found.
fn connect(place: &Place) -> Result<[f64; 3]> {
    let bin = place.home.join("bin");
    if fs::create_dir(&bin).is_ok() {
        symlink(place.onetree(&[]).get_program(), bin.join("onetree"))?;
        symlink(on_path("git")?, bin.join("git"))?;
    }
    let ms = |args: &[&str]| place.onetree(args).env("PATH", &bin).ms();
    Ok([
        ms(&["install", "claude"])?,
        ms(&["doctor"])?,
        ms(&["uninstall", "claude"])?,
    ])
}

pub fn with_views(files: usize) -> Vec<Case> {
    let alone = Case::new("run --alone -- true", "git worktree add", |place| {
        place.edits(ME, &[place.file])?;
        let ours = place.onetree(&["run", "--alone", "--", "true"]).ms()?;
        let worktree = place.home.join("worktree");
        let theirs = place
            .git(&["worktree", "add", "-q", "--detach"])
            .arg(&worktree)
            .ms()?;
        place
            .git(&["worktree", "remove", "--force"])
            .arg(worktree)
            .ms()?;
        Ok([ours, theirs])
    });
    let pull = Case::new("pull", "git pull --rebase", |place| {
        diverge(place)?;
        let ours = place.onetree(&["pull"]).ms()?;
        diverge(place)?;
        Ok([
            ours,
            place.git(&["pull", "-q", "--rebase", "--autostash"]).ms()?,
        ])
    });
    let rounds = if files < 100_000 { 3 } else { 1 };
    vec![
        alone.goal((files == 100_000).then_some(0.1)).rounds(rounds),
        pull.rounds(rounds),
    ]
}

/// Leaves one commit upstream that is not here, and one here that is not upstream.
fn diverge(place: &Place) -> Result<()> {
    let upstream = place.home.join("upstream.git");
    if !upstream.exists() {
        place
            .git(&["clone", "-q", "--bare", "--shared", "."])
            .arg(&upstream)
            .ms()?;
        place
            .git(&["config", "remote.origin.url"])
            .arg(&upstream)
            .ms()?;
        place
            .git(&[
                "config",
                "remote.origin.fetch",
                "+refs/heads/*:refs/remotes/origin/*",
            ])
            .ms()?;
    }
    place.git(&["push", "-qfu", "origin", "main"]).ms()?;
    let commit = format!(
        "commit refs/heads/main\ncommitter Bench <bench@example.com> 1 +0000\ndata <<END\nupstream\nEND\n\
         from refs/heads/main^0\nM 644 inline bench/upstream.txt\ndata <<END\n{}\nEND\n",
        place.tick()
    );
    place
        .git(&["fast-import", "--quiet"])
        .env("GIT_DIR", upstream)
        .stdin(place.stdin(commit)?)
        .ms()?;
    git_commit(place).map(drop)
}
