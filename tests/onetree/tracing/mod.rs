//! Tracing: exact credit, no change to the command, and the scan wherever it cannot see.
//!
//! The tests hold for any user. `.ci/run` runs them as root and as an ordinary one.

mod blind;
mod claude;
mod lifetime;
mod overlap;
mod policy;
mod safety_net;
mod signals;
mod writes;

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

use crate::common::{Agent, ONETREE, Observer, Out, World};

/// In a command: waits for the test to call [`Running::resume`].
const PAUSE: &str = "echo paused; read _";

fn world(files: &[(&str, &str)]) -> World {
    Observer::Trace.world(files)
}

/// Hides `text` from the scan's reading of commands, so that only tracing can credit it.
fn script(world: &World, text: &str) -> String {
    let name = format!("../script-{:x}", fastrand::u64(..));
    world.save(&name, text);
    format!("sh {name}")
}

fn perl(code: &str) -> String {
    format!("perl -e {}", shlex::try_quote(code).unwrap())
}

/// The evidence of each recorded write, as `path evidence`, sorted.
fn evidence(world: &World) -> Vec<String> {
    let log = world
        .onetree(&["--session", "user", "log", "--json"])
        .ok()
        .json();
    let line = |write: &serde_json::Value| {
        format!(
            "{} {}",
            write["path"].as_str().unwrap(),
            write["evidence"].as_str().unwrap()
        )
    };
    let mut lines: Vec<String> = log["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines.dedup();
    lines
}

/// `onetree run -c TEXT` in a process group of its own, driven through its input and output.
struct Running {
    child: Child,
    stdin: std::process::ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(agent: &Agent, text: &str) -> Self {
        let mut command = agent.command(ONETREE);
        command.args(["run", "-c", text]).process_group(0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            stdin: child.stdin.take().unwrap(),
            stdout: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    /// Starts it, and waits for its first [`PAUSE`].
    #[track_caller]
    fn paused(agent: &Agent, text: &str) -> Self {
        let mut running = Self::start(agent, text);
        assert_eq!(running.line(), "paused");
        running
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn resume(&mut self) {
        self.stdin.write_all(b"\n").unwrap();
    }

    /// Resumes it, and waits until it has ended and its streams are closed.
    fn finish(mut self) -> Out {
        // It may have ended already.
        let _ = self.stdin.write_all(b"\n");
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Out {
            stdout,
            ..self.child.wait_with_output().unwrap().into()
        }
    }
}

/// Every onetree process of this world, zombies apart.
fn helpers(world: &World) -> Vec<u32> {
    let mark = format!("ONETREE_STATE_DIR={}\0", world.state_dir().display());
    let ours = |pid: &u32| {
        onetree::internal::info(*pid).is_some_and(|found| found.name == "onetree")
            && std::fs::read_to_string(format!("/proc/{pid}/environ"))
                .is_ok_and(|all| all.contains(&mark))
    };
    let pids = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(ours).collect()
}

fn kill(pid: u32) {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
}
