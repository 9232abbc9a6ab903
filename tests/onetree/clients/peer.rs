//! A running client's standard streams, and a stand-in for an editor that speaks ACP over them.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};

use super::PATIENCE;
use crate::common::wait_until;

type Input = Arc<Mutex<Option<ChildStdin>>>;

pub struct Peer {
    child: Child,
    input: Input,
    messages: Receiver<Value>,
}

impl Peer {
    /// What the client prints goes to the test's output.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let input = Arc::new(Mutex::new(child.stdin.take()));
        let (output, replies) = (BufReader::new(child.stdout.take().unwrap()), input.clone());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                println!("client: {line:.300}");
                let message: Value = serde_json::from_str(&line).unwrap_or_default();
                if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                    let result = as_editor(method, &message["params"]);
                    write(
                        &replies,
                        &json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    );
                } else {
                    let _ = sender.send(message);
                }
            }
        });
        Self {
            child,
            input,
            messages,
        }
    }

    pub fn send(&self, message: &Value) {
        write(&self.input, message);
    }

    /// The next line of output that is `wanted`.
    pub fn expect(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        let next = || {
            self.messages
                .recv_timeout(PATIENCE)
                .expect("the client answers")
        };
        std::iter::repeat_with(next).find(wanted).unwrap()
    }

    /// Starts a JSON-RPC call, whose id is its method.
    pub fn request(&self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
    }

    pub fn result(&self, method: &str) -> Value {
        let mut response = self.expect(|message| message["id"] == method);
        assert_eq!(response.get("error"), None, "{method}");
        response["result"].take()
    }

    pub fn call(&self, method: &str, params: Value) -> Value {
        self.request(method, params);
        self.result(method)
    }

    pub fn close_input(&self) {
        self.input.lock().unwrap().take();
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn finish(mut self) {
        self.close_input();
        wait_until("the client exits", || self.has_exited());
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn write(input: &Input, message: &Value) {
    if let Some(input) = input.lock().unwrap().as_mut() {
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

/// An editor that serves files, with a user who allows each call once.
fn as_editor(method: &str, params: &Value) -> Value {
    let text = |name: &str| params[name].as_str().unwrap();
    match method {
        "session/request_permission" => {
            let options = params["options"].as_array().unwrap();
            let allow = options
                .iter()
                .find(|option| option["kind"] == "allow_once")
                .unwrap();
            json!({"outcome": {"outcome": "selected", "optionId": allow["optionId"]}})
        }
        "fs/read_text_file" => {
            json!({"content": fs::read_to_string(text("path")).unwrap_or_default()})
        }
        "fs/write_text_file" => {
            fs::write(text("path"), text("content")).unwrap();
            json!({})
        }
        _ => json!({}),
    }
}
