//! The test as the model: it calls a real client's tools and reads what the model is sent next.

use std::sync::mpsc::Receiver;

use serde_json::{Value, json};

use super::PATIENCE;
use super::launch::user_message;
use super::model::{GENERATED_TITLE, Model, Reply, Request};
use super::peer::Peer;
use super::stage::Stage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Claude,
    Codex,
    Pi,
    OpenCode1,
    OpenCode2,
    Kilo,
    Copilot,
    Gemini,
    Qwen,
}

impl Kind {
    pub fn engine(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::OpenCode1 | Self::OpenCode2 => "opencode",
            Self::Kilo => "kilo",
            Self::Copilot => "copilot",
            Self::Gemini => "gemini",
            Self::Qwen => "qwen",
        }
    }

    /// The title of a session that began with this prompt.
    pub fn title(self, task: &str) -> &str {
        if self.engine() == "opencode" {
            GENERATED_TITLE
        } else {
            task
        }
    }
}

/// What the model was sent after a step.
pub struct Seen(pub String);

impl Seen {
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.0.contains(text), "no {text:?} in:\n{}", self.0);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.0.contains(text), "{text:?} in:\n{}", self.0);
        self
    }

    /// The notice is there, once, and names this file as this writer's.
    #[track_caller]
    pub fn names(self, file: &str, writer: &str) -> Self {
        let notices: Vec<_> = self
            .0
            .split("[one tree] Other sessions are changing")
            .skip(1)
            .collect();
        let expected = format!("{file} ({writer}, ");
        assert!(
            matches!(notices[..], [one] if one.contains(&expected)),
            "no {expected:?} in:\n{}",
            self.0
        );
        self
    }

    #[track_caller]
    pub fn quiet(self) -> Self {
        self.never_says("[one tree]")
    }
}

/// One conversation, a main one or a sub-agent's, that waits for the model's next step.
pub struct Client<'s> {
    stage: &'s Stage,
    kind: Kind,
    requests: Receiver<Request>,
    waiting: Option<Request>,
    /// Only a main conversation has these.
    peer: Option<Peer>,
    sub_agent: Option<Receiver<Request>>,
}

impl<'s> Client<'s> {
    pub fn new(stage: &'s Stage, kind: Kind, peer: Peer, model: Model) -> Self {
        let (peer, sub_agent) = (Some(peer), Some(model.sub_agent));
        let mut client = Self {
            stage,
            kind,
            requests: model.main,
            waiting: None,
            peer,
            sub_agent,
        };
        client.listen();
        client
    }

    pub fn peer(&self) -> &Peer {
        self.peer.as_ref().unwrap()
    }

    /// Waits for the client's next request.
    #[track_caller]
    pub fn listen(&mut self) -> Seen {
        let request = self
            .requests
            .recv_timeout(PATIENCE)
            .expect("the client asks the model");
        let news = request.news();
        println!("{:?} tells the model: {news:.1500}", self.kind);
        self.waiting = Some(request);
        Seen(news)
    }

    /// The whole of the request that is waiting.
    pub fn context(&self) -> Seen {
        Seen(self.waiting.as_ref().unwrap().everything())
    }

    /// Calls a tool without waiting for its result.
    pub fn begin(&mut self, name: &'static str, input: Value) {
        println!("{:?} calls {name}: {input}", self.kind);
        self.waiting
            .take()
            .unwrap()
            .answer(Reply::Tool { name, input });
    }

    #[track_caller]
    pub fn tool(&mut self, name: &'static str, input: Value) -> Seen {
        self.begin(name, input);
        self.listen()
    }

    #[track_caller]
    pub fn shell(&mut self, command: &str) -> Seen {
        match self.kind {
            Kind::Claude => self.tool("Bash", json!({"command": command})),
            Kind::Codex => self.tool(
                "exec_command",
                json!({"cmd": command, "yield_time_ms": 30_000}),
            ),
            Kind::Pi | Kind::OpenCode1 => self.tool("bash", json!({"command": command})),
            Kind::Kilo => self.tool("bash", json!({"command": command, "description": "Run"})),
            Kind::Copilot => {
                let input = json!({"command": command, "description": "Run", "initial_wait": 120});
                self.tool("bash", input)
            }
            Kind::Gemini => self.tool("run_shell_command", json!({"command": command})),
            // Qwen Code stops reading when the shell exits, so a busy machine loses the last output.
            Kind::Qwen => {
                let command = format!("{command}; sleep 0.5");
                self.tool("run_shell_command", json!({"command": command}))
            }
            Kind::OpenCode2 => self.tool("shell", json!({"command": command})),
        }
    }

    #[track_caller]
    pub fn write(&mut self, path: &str, content: &str) -> Seen {
        let file = self.stage.repo.join(path);
        match self.kind {
            Kind::Claude => self.tool("Write", json!({"file_path": file, "content": content})),
            Kind::Codex => self.patch(&format!("*** Add File: {path}\n{}", signed('+', content))),
            Kind::Copilot => self.tool("create", json!({"path": file, "file_text": content})),
            Kind::Gemini | Kind::Qwen => {
                self.tool("write_file", json!({"file_path": file, "content": content}))
            }
            Kind::OpenCode1 | Kind::Kilo => {
                self.tool("write", json!({"filePath": file, "content": content}))
            }
            Kind::Pi | Kind::OpenCode2 => {
                self.tool("write", json!({"path": path, "content": content}))
            }
        }
    }

    /// Replaces whole lines with the client's edit tool.
    #[track_caller]
    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> Seen {
        let file = self.stage.repo.join(path);
        match self.kind {
            Kind::Claude => {
                self.tool("Read", json!({"file_path": file}));
                self.tool(
                    "Edit",
                    json!({"file_path": file, "old_string": old, "new_string": new}),
                )
            }
            Kind::Codex => {
                let (old, new) = (signed('-', old), signed('+', new));
                self.patch(&format!("*** Update File: {path}\n@@\n{old}{new}"))
            }
            Kind::Pi => self.tool(
                "edit",
                json!({"path": path, "edits": [{"oldText": old, "newText": new}]}),
            ),
            Kind::Copilot => self.tool("edit", json!({"path": file, "old_str": old, "new_str": new})),
            Kind::Gemini => self.tool(
                "replace",
                json!({"file_path": path, "instruction": "Edit", "old_string": old, "new_string": new}),
            ),
            Kind::Qwen => {
                self.tool("read_file", json!({"file_path": file}));
                self.tool("edit", json!({"file_path": file, "old_string": old, "new_string": new}))
            }
            Kind::OpenCode1 | Kind::Kilo => self.tool(
                "edit",
                json!({"filePath": file, "oldString": old, "newString": new}),
            ),
            Kind::OpenCode2 => self.tool(
                "edit",
                json!({"path": path, "oldString": old, "newString": new}),
            ),
        }
    }

    #[track_caller]
    pub fn patch(&mut self, sections: &str) -> Seen {
        let patch = format!("*** Begin Patch\n{sections}*** End Patch");
        match self.kind {
            Kind::Codex => self.tool("apply_patch", patch.into()),
            Kind::OpenCode2 => self.tool("patch", json!({"patchText": patch})),
            _ => self.tool("apply_patch", json!({"patchText": patch})),
        }
    }

    /// Starts the one sub-agent. pi and OpenCode wait for it: `listen` once it has ended its turn.
    pub fn delegate(&mut self) -> Self {
        let task = "Help out";
        let general = |kind| json!({"description": task, "prompt": task, "subagent_type": kind});
        match self.kind {
            Kind::Claude => drop(self.tool("Agent", general("general-purpose"))),
            Kind::Codex => {
                let input = json!({"task_name": "helper", "message": task, "fork_turns": "none"});
                self.tool("collaboration.spawn_agent", input);
            }
            Kind::OpenCode1 | Kind::Kilo => self.begin("task", general("general")),
            Kind::Copilot => self.begin(
                "task",
                json!({"name": "helper", "description": task, "prompt": task, "agent_type": "general-purpose", "mode": "sync"}),
            ),
            Kind::Gemini | Kind::Qwen => panic!("no test has a sub-agent of {:?}", self.kind),
            Kind::OpenCode2 => {
                self.begin(
                    "subagent",
                    json!({"agent": "general", "description": task, "prompt": task}),
                );
            }
            Kind::Pi => {
                self.begin(
                    "bash",
                    json!({"command": "pi -p --model mock/scripted 'Help out'"}),
                );
            }
        }
        let requests = self.sub_agent.take().unwrap();
        let mut helper = Self {
            stage: self.stage,
            kind: self.kind,
            requests,
            waiting: None,
            peer: None,
            sub_agent: None,
        };
        helper.listen();
        helper
    }

    pub fn end_turn(&mut self) {
        self.waiting
            .take()
            .unwrap()
            .answer(Reply::Text("Done".to_owned()));
    }

    /// The user types to Claude Code, once its turn is over.
    pub fn type_in(&self, text: &str) {
        self.peer().expect(|message| message["type"] == "result");
        self.peer().send(&user_message(text));
    }

    /// Ends the turn, and waits for the client to exit.
    pub fn quit(mut self) {
        self.end_turn();
        self.peer.take().unwrap().finish();
    }
}

fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}
