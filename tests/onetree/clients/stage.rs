//! Where real clients run: one test at a time, as an ordinary user, with only loopback for a
//! network, and in a process namespace whose end takes every helper of theirs with it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use crate::common::{World, tools};

const INSIDE: &str = "ONETREE_TEST_ISOLATED";

pub struct Stage(World);

impl Deref for Stage {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

fn clients() -> PathBuf {
    tools().join("clients")
}

/// Runs the calling test again inside new namespaces, where `test` gets a checkout with `files`.
/// The model server has to be in there too, and a process with threads cannot enter them.
pub fn isolated(files: &[(&str, &str)], test: impl FnOnce(&Stage)) {
    if env::var_os(INSIDE).is_some() {
        let stage = Stage(World::new(files));
        stage.configure("");
        return test(&stage);
    }
    let turn = File::open(clients()).expect("run .ci/tools/clients.sh first");
    turn.lock().unwrap();
    // Claude Code keeps files in /tmp under the user's number, so take one that nobody has.
    let user = 50_000 + rustix::process::getuid().as_raw() % 10_000;
    let start = r#"PATH=$PATH:/usr/sbin ip link set lo up && setpriv --ambient-caps=-all --inh-caps=-all "$@""#;
    // Codex's sandbox may write all of /tmp, which would hide that the ledger is read-only.
    // It is removed from out here, once no client can write to it any more.
    let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
    let mut inner = Command::new("unshare")
        .args([format!("--map-user={user}"), format!("--map-group={user}")])
        .args([
            "--keep-caps",
            "--net",
            "--pid",
            "--kill-child",
            "--mount-proc",
        ])
        .args(["bash", "-c", &format!("exec 2>&1; {start}; exit"), "bash"])
        .arg(env::current_exe().unwrap())
        .args([
            thread::current().name().unwrap(),
            "--exact",
            "--ignored",
            "--nocapture",
        ])
        .env_clear()
        .env(INSIDE, "1")
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .env("ONETREE_TEST_TOOLS", tools())
        .env("TMPDIR", scratch.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut passed = false;
    for line in BufReader::new(inner.stdout.take().unwrap()).split(b'\n') {
        let line = String::from_utf8_lossy(&line.unwrap()).into_owned();
        passed |= line.starts_with("test result: ok. 1 passed");
        println!("{line}");
    }
    assert!(
        inner.wait().unwrap().success() && passed,
        "see the output above"
    );
}

impl Stage {
    /// A program from one of the prefixes of `.ci/tools/clients.sh`.
    pub fn program(&self, prefix: &str, name: &str) -> Command {
        let own = clients().join(prefix).join("node_modules/.bin");
        let mut command = self.command(own.join(name));
        let (_, path) = command
            .get_envs()
            .find(|(name, _)| *name == "PATH")
            .unwrap();
        let folders = [own, clients().join("node/bin")]
            .into_iter()
            .chain(env::split_paths(path.unwrap()));
        let path = env::join_paths(folders).unwrap();
        command.env("PATH", path).env("SHELL", "/bin/bash");
        command
    }

    /// Saves a file in the home folder.
    pub fn set(&self, path: &str, content: impl ToString) {
        self.save(self.home.join(path), content.to_string());
    }

    pub fn setting(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap_or_default()
    }

    pub fn install(&self, engine: &str) {
        self.onetree(&["install", engine]).ok();
        if engine == "codex" {
            super::launch::trust_codex_hooks(self);
        }
    }

    /// The state of each session but the one with this id.
    pub fn states_beside(&self, id: &str) -> Vec<String> {
        let status = self.session(id).onetree(&["status", "--json"]).ok().json();
        let others = status["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|other| other["id"] != id);
        others
            .map(|other| other["state"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The files in the last commit, on one line.
    pub fn last_commit(&self) -> String {
        let names = self.git(&["show", "--name-only", "--no-renames", "--format=", "HEAD"]);
        names.lines().collect::<Vec<_>>().join(" ")
    }
}
