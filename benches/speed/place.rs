//! A checkout with a scratch home and a cleared environment, and the timing of one process there.

use std::cell::Cell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use onetree::error::{Context, Error, Result};
use serde_json::{Value, json};

/// The session that is timed, and its neighbour.
pub const ME: &str = "me";
pub const OTHER: &str = "other";

pub struct Place {
    /// Holds `repo`, which is kept between runs, and `home`, which is not.
    pub top: PathBuf,
    pub repo: PathBuf,
    pub home: PathBuf,
    /// The file that edits go to.
    pub file: &'static str,
    binary: PathBuf,
    /// Looked up once, so that no baseline pays for a search of PATH.
    nothing: PathBuf,
    git: PathBuf,
    clock: Cell<u64>,
}

/// A process that succeeded.
pub struct Ran {
    pub ms: f64,
    /// stdout, then stderr.
    pub said: String,
}

impl Ran {
    /// The time, provided that the process did what is being timed.
    pub fn saying(self, text: &str) -> Result<f64> {
        if !self.said.contains(text) {
            return Err(Error::new(format!("no {text:?} in {:?}", self.said)));
        }
        Ok(self.ms)
    }
}

/// A change of one line, not made yet.
pub struct Edit {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
    pub original: String,
}

impl Edit {
    pub fn apply(&self) -> Result<()> {
        Ok(fs::write(
            &self.path,
            self.original.replacen(&self.old, &self.new, 1),
        )?)
    }
}

impl Place {
    pub fn new(name: &str) -> Result<Self> {
        let given = |variable, usual: PathBuf| {
            std::path::absolute(env::var_os(variable).map_or(usual, PathBuf::from))
        };
        let top = given(
            "ONETREE_BENCH_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed"),
        )?
        .join(name);
        fs::create_dir_all(top.join("repo"))?;
        let top = top.canonicalize()?;
        let home = top.join("home");
        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        fs::create_dir(&home)?;
        let git_config = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), git_config)?;
        Ok(Self {
            repo: top.join("repo"),
            top,
            home,
            file: "bench/mine0.txt",
            binary: given("ONETREE_BENCH_BINARY", env!("CARGO_BIN_EXE_onetree").into())?,
            nothing: on_path("true")?,
            git: on_path("git")?,
            clock: Cell::new(0),
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join("onetree.toml")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home.join("state")
    }

    /// A number that was not given before.
    pub fn tick(&self) -> u64 {
        self.clock.replace(self.clock.get() + 1) + 1
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", &self.home)
            .env("TMPDIR", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", &self.top)
            .env("ONETREE_CONFIG", self.config_file())
            .env("ONETREE_STATE_DIR", self.state_dir())
            .env("ONETREE_SESSION", ME)
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    pub fn onetree(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.binary);
        command.args(args);
        command
    }

    pub fn git(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.git);
        command.args(args);
        command
    }

    /// The baseline of everything that should cost little more than starting a process.
    pub fn nothing(&self) -> Result<f64> {
        self.command(&self.nothing).ms()
    }

    pub fn git_status(&self) -> Result<f64> {
        self.git(&["status", "--porcelain"]).ms()
    }

    pub fn stdin(&self, bytes: impl AsRef<[u8]>) -> Result<fs::File> {
        let path = self.home.join("stdin");
        // A new file: ext4 flushes one that is cut short and written again.
        let _ = fs::remove_file(&path);
        fs::write(&path, bytes)?;
        Ok(fs::File::open(path)?)
    }

    /// A hook never fails, so its answer is checked for a complaint.
    pub fn hook(&self, engine: &str, payload: &Value) -> Result<Ran> {
        let mut command = self.onetree(&["hook", engine]);
        let ran = command
            .env_remove("ONETREE_SESSION")
            .stdin(self.stdin(payload.to_string())?)
            .ran()?;
        if ["\"error\"", "\"systemMessage\"", "onetree: "]
            .iter()
            .any(|sign| ran.said.contains(sign))
            && !ran.said.contains("refuse")
        {
            return Err(Error::new(ran.said));
        }
        Ok(ran)
    }

    /// The next edit of a file: it has a line that starts with `counter`.
    pub fn next_edit(&self, path: &str) -> Result<Edit> {
        let path = self.repo.join(path);
        let original = fs::read_to_string(&path)?;
        let old = original
            .lines()
            .find(|line| line.starts_with("counter"))
            .context("no counter")?
            .to_owned();
        Ok(Edit {
            path,
            old,
            new: format!("counter {};", self.tick()),
            original,
        })
    }

    /// Untimed: the session makes a change to these files, between two native hook calls.
    pub fn writes(
        &self,
        session: &str,
        paths: &[impl AsRef<str>],
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
        let event = |event| json!({"event": event, "session": session, "title": session, "cwd": self.repo, "writes": paths});
        self.hook("native", &event("before"))?;
        change()?;
        self.hook("native", &event("after")).map(drop)
    }

    /// Untimed: the session makes the next edit of each file.
    pub fn edits(&self, session: &str, paths: &[impl AsRef<str>]) -> Result<()> {
        self.writes(session, paths, || {
            paths
                .iter()
                .try_for_each(|path| self.next_edit(path.as_ref())?.apply())
        })
    }
}

pub trait Timed {
    /// Runs it with its output on pipes, as an agent would.
    fn ran(&mut self) -> Result<Ran>;

    fn ms(&mut self) -> Result<f64> {
        Ok(self.ran()?.ms)
    }
}

impl Timed for Command {
    fn ran(&mut self) -> Result<Ran> {
        let start = Instant::now();
        let output = self.output()?;
        let ms = ms_since(start);
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            let (program, args) = (
                self.get_program(),
                self.get_args().take(8).collect::<Vec<_>>(),
            );
            return Err(Error::new(format!(
                "{program:?} {args:?}: {}: {said}",
                output.status
            )));
        }
        Ok(Ran { ms, said })
    }
}

pub fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn on_path(program: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path)
        .map(|folder| folder.join(program))
        .find(|file| file.is_file());
    found.with_context(|| format!("{program} is not on PATH"))
}
