//! One session of the soak: it makes a step's changes by a random mix of means, and commits them.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use onetree::internal::shell_word;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::history::{EXECUTABLE, Entry, GONE, SYMLINK, Step, changes, is_rules};
use crate::common::{Agent, ONETREE, Out, Run, wait_until};

/// The guard asks once before a write that undoes a fresh commit, or what a killed call left.
const ONCE: &str = "do the same again";

pub struct Session<'a> {
    pub agent: Agent<'a>,
    pub blobs: &'a Path,
    pub rng: Rng,
    /// About how long a call takes, so that kills fall on every part of one.
    pub pace: Duration,
    pub calls: usize,
    pub kills: usize,
    pub questions: usize,
    /// The calls of this step, for a failure's message.
    pub story: Vec<String>,
}

impl Session<'_> {
    /// `shared` says whether another session has uncommitted lines in a file.
    pub fn write(&mut self, step: &Step, shared: impl Fn(&Path) -> bool) {
        let mut changes: Vec<_> = step.changes.iter().collect();
        changes.sort_by_key(|(path, (_, new))| (new.0 != GONE, !is_rules(path)));
        for (path, (old, new)) in changes {
            // A killed write is made good by claiming the whole file.
            let risky = !shared(path);
            let forced = old.0 == GONE && self.is_ignored(path);
            let whole = self.change(path, old, new, risky);
            if !whole {
                // What it left may be tied to a neighbour's running command, and guarded as that one's.
                self.claim(path);
                self.change(path, &(GONE.into(), String::new()), new, false);
            }
            if forced {
                let mut add = self.agent.world.command("git");
                add.args(["--literal-pathspecs", "add", "-Nf", "--"])
                    .arg(path);
                wait_until("the index is free", || add.out().status.success());
            }
            if forced || !whole {
                self.claim(path);
            }
        }
    }

    /// It fails when the file is ours already. The commit shows whether all is well.
    fn claim(&mut self, path: &Path) {
        let mut claim = self.agent.command(ONETREE);
        self.call(claim.args(["claim", "--"]).arg(path), b"", false);
    }

    /// The commit has to hold the step's changes, and nothing else.
    pub fn commit(&mut self, step: &Step, subject: &str) {
        let mut commit = self.agent.command(ONETREE);
        commit.args(["commit", "-m", subject]);
        // A killed commit may have landed; then its retry finds nothing to commit.
        let mut out = self
            .call(&mut commit, b"", true)
            .unwrap_or_else(|| commit.out());
        // What another session's killed call wrote, or an ignored file that it added, is unsure
        // until it is claimed, and tied to every command that ran meanwhile. And steps are ordered
        // only by their files, so one may use a name that a neighbour has yet to commit.
        wait_until("the questions end", || {
            // A lock file may look as if it was made from a neighbour's manifest, until that lands.
            if out.stderr.contains(": was made from ") {
                out = commit.out();
                return false;
            }
            let is_answer =
                |line: &&str| line.contains("onetree commit") && line.contains("--leave");
            let answer = out.stderr.lines().rfind(is_answer).map(str::to_owned);
            let is_expected = ["changed while", ": needs "].map(|it| out.stderr.contains(it));
            let Some(answer) = answer.filter(|_| is_expected.contains(&true)) else {
                return true;
            };
            self.questions += 1;
            self.story.push(out.stderr.clone());
            out = self.agent.command("sh").args(["-c", &answer]).out();
            false
        });
        let world = self.agent.world;
        let id = world.git(&["log", "-1", "--format=%H", &format!("--grep=^{subject}$")]);
        let landed = id
            .lines()
            .next()
            .map(|id| changes(world, &format!("{id}~"), id));
        assert_eq!(landed.as_ref(), Some(&step.changes), "{subject}: {out:?}");
        self.story.clear();
    }

    /// Prints what led to a failure. With `SOAK_KEEP`, the world is copied to that path.
    pub fn report(&self, step: &Step) {
        let world = self.agent.world;
        if let Some(keep) = std::env::var_os("SOAK_KEEP") {
            world
                .command("cp")
                .arg("-aT")
                .arg(&world.top)
                .arg(keep)
                .out();
        }
        eprintln!(
            "{} in {:?} wanted {:?}",
            self.agent.id, world.top, step.changes
        );
        eprintln!("{}", self.story.join("\n"));
        for path in step.changes.keys() {
            let mut log = self.agent.command(ONETREE);
            eprint!("{}", log.args(["log", "--"]).arg(path).out().stdout);
        }
    }

    fn is_ignored(&self, path: &Path) -> bool {
        let mut check = self.agent.world.command("git");
        check
            .args(["check-ignore", "-q", "--"])
            .arg(Path::new(".").join(path))
            .out()
            .status
            .success()
    }

    /// Returns false if `run` or `write` was killed.
    fn change(&mut self, path: &Path, old: &Entry, new: &Entry, risky: bool) -> bool {
        let file = self.agent.world.repo.join(path);
        let in_place = old.0 == new.0 && new.0.starts_with("100");
        let text = self.shell_text(path, new, in_place);
        let content = || fs::read(self.blobs.join(&new.1)).unwrap();
        let plain =
            in_place || (old.0 == GONE && new.0 == "100644" && file.symlink_metadata().is_err());
        let mut onetree = self.agent.command(ONETREE);
        let mut shell = self.agent.command("bash");
        shell.args(["-c", &text]);
        match (self.rng.u8(..4), path.to_str()) {
            (0, _) if plain => {
                self.succeeds(onetree.args(["write", "--"]).arg(path), &content(), risky)
            }
            // An edit tool writes through a symlink, and cannot replace one.
            (0 | 1, Some(name)) if !file.is_symlink() && new.0 != SYMLINK => {
                let mut fields = json!({"writes": [name]});
                if plain && let Ok(content) = String::from_utf8(content()) {
                    fields["content"] = content.into();
                }
                self.hooked(fields, &mut shell)
            }
            (2, _) => self.hooked(json!({"command": text}), &mut shell),
            _ => self.succeeds(onetree.args(["run", "--", "bash", "-c", &text]), b"", risky),
        }
    }

    fn shell_text(&self, path: &Path, (mode, id): &Entry, in_place: bool) -> String {
        let word = |path: &Path| shell_word(path.as_os_str().as_bytes());
        let file = Path::new(".").join(path);
        let (folder, target, blob) = (
            word(file.parent().unwrap()),
            word(&file),
            word(&self.blobs.join(id)),
        );
        let clear = format!("mkdir -p {folder} && rm -rf {target}");
        match mode.as_str() {
            _ if in_place => format!("cat {blob} > {target}"),
            GONE => format!("rm -f {target}"),
            SYMLINK => format!(
                "{clear} && ln -s -- {} {target}",
                shell_word(fs::read(self.blobs.join(id)).unwrap())
            ),
            EXECUTABLE => format!("{clear} && cp {blob} {target} && chmod +x {target}"),
            _ => format!("{clear} && cp {blob} {target}"),
        }
    }

    /// A tool call between its two hooks.
    fn hooked(&mut self, mut fields: Value, tool: &mut Command) -> bool {
        fields["session"] = self.agent.id.as_str().into();
        fields["cwd"] = json!(self.agent.world.repo);
        fields["call"] = self.calls.to_string().into();
        self.hook("before", &mut fields);
        tool.out().ok();
        self.hook("after", &mut fields);
        true
    }

    /// A killed hook is sent again. With no `before`, the write could not be told from the user's
    /// save; with no `after`, the call would count as running.
    fn hook(&mut self, event: &str, fields: &mut Value) {
        fields["event"] = event.into();
        let mut hook = self.agent.world.command(ONETREE);
        hook.args(["hook", "native"]);
        loop {
            match self.call(&mut hook, fields.to_string().as_bytes(), true) {
                Some(out) if out.stdout.contains(ONCE) => {
                    fields["call"] = self.calls.to_string().into()
                }
                Some(out) => {
                    out.ok()
                        .never_says(r#"{"refuse""#)
                        .never_says(r#"{"error""#);
                    return;
                }
                None => {}
            }
        }
    }

    fn succeeds(&mut self, command: &mut Command, input: &[u8], risky: bool) -> bool {
        let mut last = self.call(command, input, risky);
        // Each owner is asked about once, and a neighbour can write or commit between two tries.
        for _ in 0..2 {
            if last.as_ref().is_some_and(|out| out.stderr.contains(ONCE)) {
                last = self.call(command, input, risky);
            }
        }
        last.map(Out::ok).is_some()
    }

    /// Runs onetree, and now and then kills it with all that it started. `None` if it died so.
    fn call(&mut self, command: &mut Command, input: &[u8], risky: bool) -> Option<Out> {
        self.calls += 1;
        let start = Instant::now();
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        if risky && self.rng.u8(..5) == 0 {
            std::thread::sleep(self.pace.mul_f64(self.rng.f64()));
            // It has not been waited for, so the id is still its own.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        let out = Out::from(child.wait_with_output().unwrap());
        let words: Vec<_> = command.get_args().collect();
        let input = input[..input.len().min(200)].escape_ascii();
        self.story.push(format!(
            "{words:?} {input}: {} {}{}",
            out.status, out.stdout, out.stderr
        ));
        if out.status.signal() == Some(Signal::KILL.as_raw()) {
            self.kills += 1;
            return None;
        }
        self.pace = (self.pace * 3 + start.elapsed()) / 4;
        Some(out)
    }
}
