//! A hermetic world for one test: a cleared environment, a private home and one checkout.

mod agent;
mod gate;
mod observer;
mod output;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

pub use agent::Agent;
pub use observer::Observer;
pub(crate) use observer::under_both_observers;
pub use output::{Out, Run};

pub const ONETREE: &str = env!("CARGO_BIN_EXE_onetree");

/// Where `.ci/tools/*.sh` put what the ignored tests need.
pub fn tools() -> PathBuf {
    env::var_os("ONETREE_TEST_TOOLS")
        .map_or_else(|| env::temp_dir().join("onetree-tools"), PathBuf::from)
}

/// Polls until `ready`, and fails the test when that takes absurdly long.
#[track_caller]
pub fn wait_until(what: &str, mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "timed out waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct World {
    _dir: tempfile::TempDir,
    /// Holds `home`, `repo` and `tmp`, and has room for whatever must be outside the checkout.
    pub top: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    ahead: AtomicU64,
}

impl World {
    /// A checkout whose first commit holds `files`. Tracing is off, so that root and other users
    /// get the same evidence.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let world = Self::unborn(&[]);
        for (path, text) in files {
            world.save(path, text);
        }
        world.git(&["add", "-A"]);
        world.git(&["commit", "-qm", "start", "--allow-empty"]);
        world
    }

    /// A checkout with no commit, from `git init` with these arguments.
    pub fn unborn(init: &[&str]) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("onetree-test-")
            .tempdir()
            .unwrap();
        let top = dir.path().canonicalize().unwrap();
        let (home, repo) = (top.join("home"), top.join("repo"));
        for folder in [&home, &repo, &top.join("tmp")] {
            fs::create_dir(folder).unwrap();
        }
        let git_config = "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n\
                          [gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), git_config).unwrap();
        let world = Self {
            _dir: dir,
            top,
            home,
            repo,
            ahead: AtomicU64::new(0),
        };
        world.configure("[features]\ntrace = false\n");
        world.git(&[&["init", "-q", "--template="], init].concat());
        for folder in ["hooks", "info"] {
            fs::create_dir(world.repo.join(".git").join(folder)).unwrap();
        }
        world
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join("onetree.toml")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home.join("state")
    }

    /// Replaces the user's config file.
    pub fn configure(&self, toml: &str) {
        fs::write(self.config_file(), toml).unwrap();
    }

    /// Moves onetree's clock on.
    pub fn pass(&self, time: Duration) {
        self.ahead.fetch_add(time.as_secs(), Ordering::SeqCst);
    }

    /// A program in the checkout, with onetree and the test tools on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let first = [
            Path::new(ONETREE).parent().unwrap().to_owned(),
            tools().join("bin"),
        ];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let mut command = Command::new(program);
        command
            .env_clear()
            .env(
                "PATH",
                env::join_paths(first.into_iter().chain(env::split_paths(&inherited))).unwrap(),
            )
            .env("HOME", &self.home)
            .env("TMPDIR", self.top.join("tmp"))
            .env("LANG", "C.UTF-8")
            .env("SHELL", "bash")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("ONETREE_CONFIG", self.config_file())
            .env("ONETREE_SOON", "15")
            .env("ONETREE_STATE_DIR", self.state_dir())
            .env(
                "ONETREE_CLOCK_AHEAD",
                self.ahead.load(Ordering::SeqCst).to_string(),
            )
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    /// onetree, with no session given.
    pub fn onetree(&self, args: &[&str]) -> Out {
        self.command(ONETREE).args(args).out()
    }

    /// A session whose id and title are both `id`.
    pub fn session(&self, id: &str) -> Agent<'_> {
        Agent::new(self, id)
    }

    /// Real git, unseen by onetree. It has to succeed; returns its stdout.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.command("git").args(args).out().ok().stdout
    }

    /// Shell text that the user types, unseen by onetree.
    pub fn sh(&self, text: &str) -> Out {
        self.command("bash").args(["-c", text]).out()
    }

    /// The user saves a file.
    pub fn save(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Saves an executable file. A child writes it, since a descriptor that another test's fork
    /// inherits from us would make it "text file busy".
    pub fn script(&self, path: impl AsRef<Path>, text: &str) {
        let write = r#"mkdir -p "${0%/*}" && cat > "$0" && chmod +x "$0""#;
        self.command("sh")
            .args(["-c", write])
            .arg(self.repo.join(path))
            .feed(text)
            .ok();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.repo.join(path).symlink_metadata().is_ok()
    }

    /// A file as HEAD has it.
    #[track_caller]
    pub fn committed(&self, path: &str) -> String {
        self.git(&["show", &format!("HEAD:{path}")])
    }

    /// `status --json`, one line a file: `path: A user`, then `(shared)` or `(unsure)` if in doubt.
    #[track_caller]
    pub fn owners(&self) -> Vec<String> {
        let status = self
            .onetree(&["--session", "user", "status", "--json"])
            .ok()
            .json();
        let line = |file: &serde_json::Value| {
            let owners = file["owners"]
                .as_array()
                .unwrap()
                .iter()
                .map(|owner| format!(" {}", owner.as_str().unwrap()));
            let doubt = file["doubt"].as_str().map(|doubt| format!(" ({doubt})"));
            format!(
                "{}:{}",
                file["path"].as_str().unwrap(),
                owners.chain(doubt).collect::<String>()
            )
        };
        status["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }
}
