//! A model server on loopback whose every answer is chosen by the test.
//!
//! Each request is held open until the test says what the model does next, so a test reads as one
//! sequence of steps however many clients are running. It speaks just enough of four streaming
//! APIs for the pinned clients.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use serde_json::{Value, json};

/// Every prompt of a test ends with this. A conversation without it is a sub-agent's.
pub const MAIN: &str = "(the main conversation)";

/// What a client gets when it asks the model to name a session.
pub const GENERATED_TITLE: &str = "Generated title";

pub enum Reply {
    Tool { name: &'static str, input: Value },
    Text(String),
}

/// A request that waits for its reply.
pub struct Request {
    body: Value,
    reply: Sender<Reply>,
}

impl Request {
    pub fn answer(self, reply: Reply) {
        self.reply.send(reply).expect("the client is waiting");
    }

    /// All that the model is shown, system prompt included.
    pub fn everything(&self) -> String {
        text_in(&self.body)
    }

    /// What was added to the conversation since the model last spoke.
    pub fn news(&self) -> String {
        let fields = ["messages", "input", "contents"];
        let items = fields.iter().find_map(|field| self.body[field].as_array());
        let items = items.expect("a conversation");
        let from_model = |item: &Value| {
            item["role"] == "assistant"
                || item["role"] == "model"
                || item["type"].as_str().is_some_and(|t| t.ends_with("_call"))
        };
        let start = items
            .iter()
            .rposition(from_model)
            .map_or(0, |last| last + 1);
        items[start..].iter().map(text_in).collect()
    }
}

fn text_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(fields) => fields.values().map(text_in).collect(),
        _ => String::new(),
    }
}

pub struct Model {
    pub url: String,
    pub main: Receiver<Request>,
    pub sub_agent: Receiver<Request>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (to_main, main) = mpsc::channel();
        let (to_sub_agent, sub_agent) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (main, sub_agent) = (to_main.clone(), to_sub_agent.clone());
                thread::spawn(move || serve(&stream, &main, &sub_agent));
            }
        });
        Self {
            url,
            main,
            sub_agent,
        }
    }
}

fn serve(mut stream: &TcpStream, main: &Sender<Request>, sub: &Sender<Request>) -> io::Result<()> {
    let (path, body) = read_request(stream)?;
    let api = match path
        .split('?')
        .next()
        .and_then(|path| path.rsplit('/').next())
    {
        Some("messages") => messages,
        Some("responses") => responses,
        Some("completions") => completions,
        Some(last) if last.ends_with(":streamGenerateContent") => generated_content,
        _ => {
            return write!(
                stream,
                "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n"
            );
        }
    };
    let body: Value = serde_json::from_slice(&body)?;
    let has_tools = |part: &Value| {
        part["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty())
    };
    let offers_tools = has_tools(&body)
        || body["input"]
            .as_array()
            .into_iter()
            .flatten()
            .any(has_tools);
    let wants_json = body["text"]["format"].is_object();
    let reply = if text_in(&body).contains("create a detailed summary") {
        Reply::Text(format!("<summary>So far, so good. {MAIN}</summary>"))
    } else if offers_tools && !wants_json {
        let (reply, chosen) = mpsc::channel();
        let conversation = if text_in(&body).contains(MAIN) {
            main
        } else {
            sub
        };
        conversation
            .send(Request { body, reply })
            .map_err(io::Error::other)?;
        chosen.recv().map_err(io::Error::other)?
    } else if wants_json || path.contains("messages") {
        Reply::Text(json!({"title": GENERATED_TITLE}).to_string())
    } else {
        Reply::Text(GENERATED_TITLE.into())
    };

    static REPLIES: AtomicUsize = AtomicUsize::new(0);
    let id = format!("id_{}", REPLIES.fetch_add(1, Ordering::Relaxed));
    let mut response =
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
            .to_owned();
    for event in api(&id, reply) {
        response += &match event["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
    }
    if path.contains("completions") {
        response += "data: [DONE]\n\n";
    }
    stream.write_all(response.as_bytes())
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((path.to_owned(), body))
}

/// Anthropic's Messages API.
fn messages(id: &str, reply: Reply) -> Vec<Value> {
    let (block, delta, stop) = match reply {
        Reply::Tool { name, input } => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

/// OpenAI's Responses API. A tool is `NAME` or `NAMESPACE.NAME`; one that takes text is free-form.
fn responses(id: &str, reply: Reply) -> Vec<Value> {
    let item = match reply {
        Reply::Tool {
            name,
            input: Value::String(text),
        } => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": text})
        }
        Reply::Tool { name, input } => {
            let (namespace, name) = name
                .split_once('.')
                .map_or((None, name), |(a, b)| (Some(a), b));
            json!({
                "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
                "arguments": input.to_string(),
            })
        }
        Reply::Text(text) => json!({
            "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}],
        }),
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

/// OpenAI's Chat Completions API.
fn completions(id: &str, reply: Reply) -> Vec<Value> {
    let (delta, finish) = match reply {
        Reply::Tool { name, input } => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (
                json!({"role": "assistant", "tool_calls": [call]}),
                "tool_calls",
            )
        }
        Reply::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
    };
    vec![json!({
        "id": id, "object": "chat.completion.chunk", "created": 0, "model": "scripted",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    })]
}

/// Google's Gemini API.
fn generated_content(_id: &str, reply: Reply) -> Vec<Value> {
    let part = match reply {
        Reply::Tool { name, input } => json!({"functionCall": {"name": name, "args": input}}),
        Reply::Text(text) => json!({"text": text}),
    };
    vec![json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })]
}
