//! Holds a command in the middle of its run, so that a test can act meanwhile.

use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::{Agent, ONETREE, Out, wait_until};

pub struct Held {
    child: Child,
    gate: PathBuf,
}

impl Agent<'_> {
    /// Starts `onetree run` on `first`, and holds it before `then`.
    pub fn hold(&self, first: &str, then: &str) -> Held {
        let gate = tempfile::tempdir_in(&self.world.top).unwrap().keep();
        let wait = r#"touch "$GATE/reached"; until [ -e "$GATE/open" ]; do sleep 0.01; done"#;
        let mut command = self.command(ONETREE);
        command
            .env("GATE", &gate)
            .args(["run", "-c", &format!("{first}; {wait}; {then}")]);
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the command is held", || gate.join("reached").exists());
        Held { child, gate }
    }
}

impl Held {
    pub fn finish(self) -> Out {
        std::fs::write(self.gate.join("open"), "").unwrap();
        self.child.wait_with_output().unwrap().into()
    }
}
