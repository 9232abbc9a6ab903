//! How each real client is pointed at a scripted model and given its first prompt.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use toml_edit::{DocumentMut, value};

use super::client::{Client, Kind};
use super::model::{MAIN, Model};
use super::peer::Peer;
use super::stage::Stage;

fn prompt(task: &str) -> String {
    format!("{task}\n{MAIN}")
}

/// One line of Claude Code's streaming input.
pub fn user_message(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

impl Stage {
    /// Starts a client as a user would who lets it work unattended.
    pub fn start(&self, kind: Kind, task: &str) -> Client<'_> {
        let args: &[&str] = match kind {
            Kind::Claude => &["--permission-mode", "bypassPermissions"],
            Kind::Codex => &["-s", "danger-full-access"],
            _ => &[],
        };
        self.start_with(kind, task, args)
    }

    pub fn start_with(&self, kind: Kind, task: &str, args: &[&str]) -> Client<'_> {
        let model = Model::start();
        let (mut command, mode): (_, &[&str]) = match kind {
            Kind::Claude => (
                self.program("claude", "claude"),
                &[
                    "-p",
                    "--verbose",
                    "--input-format=stream-json",
                    "--output-format=stream-json",
                ],
            ),
            Kind::Codex => (self.program("codex", "codex"), &["exec"]),
            Kind::Pi => (
                self.program("pi", "pi"),
                &["-p", "--model", "mock/scripted"],
            ),
            Kind::Copilot => (self.program("copilot", "copilot"), &["-p"]),
            Kind::Gemini => (
                self.program("gemini", "gemini"),
                &["--yolo", "-m", "gemini-2.5-flash", "-p"],
            ),
            Kind::Qwen => (self.program("qwen", "qwen"), &["--yolo", "-p"]),
            Kind::Kilo => (self.program("kilo", "kilo"), &["run", "--auto"]),
            Kind::OpenCode1 => (self.program("opencode1", "opencode"), &["run"]),
            Kind::OpenCode2 => (
                self.program("opencode2", "opencode"),
                &["run", "--standalone"],
            ),
        };
        self.point_at(&model, kind, &mut command);
        command.args(mode).args(args);
        let peer;
        if kind == Kind::Claude {
            peer = Peer::start(&mut command);
            peer.send(&user_message(&prompt(task)));
        } else {
            peer = Peer::start(command.arg(prompt(task)));
            peer.close_input();
        }
        Client::new(self, kind, peer, model)
    }

    /// Starts pi as a program does that goes on sending it commands.
    pub fn start_pi_for_commands(&self, task: &str) -> Client<'_> {
        let (model, mut command) = (Model::start(), self.program("pi", "pi"));
        self.point_at(&model, Kind::Pi, &mut command);
        let peer = Peer::start(command.args(["--mode", "rpc", "--model", "mock/scripted"]));
        peer.send(&json!({"type": "prompt", "message": prompt(task)}));
        Client::new(self, Kind::Pi, peer, model)
    }

    /// Starts a client's ACP agent, as an editor does.
    pub fn start_in_editor(&self, kind: Kind, task: &str) -> Client<'_> {
        self.start_in_editor_with(kind, task, "agent-full-access")
    }

    pub fn start_in_editor_with(&self, kind: Kind, task: &str, codex_mode: &str) -> Client<'_> {
        let model = Model::start();
        let (prefix, program, args): (_, _, &[&str]) = match kind {
            Kind::Claude => ("claude-acp", "claude-agent-acp", &[]),
            Kind::Codex => ("codex", "codex-acp", &[]),
            Kind::OpenCode1 => ("opencode1", "opencode", &["acp"]),
            Kind::OpenCode2 => ("opencode2", "opencode", &["acp"]),
            _ => panic!("no test has {kind:?} in an editor"),
        };
        let mut command = self.program(prefix, program);
        self.point_at(&model, kind, &mut command);
        let peer = Peer::start(command.args(args).env("INITIAL_AGENT_MODE", codex_mode));
        let offered = json!({"fs": {"readTextFile": true, "writeTextFile": true}});
        peer.call(
            "initialize",
            json!({"protocolVersion": 1, "clientCapabilities": offered}),
        );
        let session = peer.call("session/new", json!({"cwd": self.repo, "mcpServers": []}));
        let blocks = json!([{"type": "text", "text": prompt(task)}]);
        peer.request(
            "session/prompt",
            json!({"sessionId": session["sessionId"], "prompt": blocks}),
        );
        Client::new(self, kind, peer, model)
    }

    fn point_at(&self, model: &Model, kind: Kind, command: &mut Command) {
        let url = format!("{}/v1", model.url);
        match kind {
            Kind::Claude => {
                command
                    .env("ANTHROPIC_BASE_URL", &model.url)
                    .env("ANTHROPIC_API_KEY", "none");
                command
                    .env("DISABLE_AUTOUPDATER", "1")
                    .env("DISABLE_TELEMETRY", "1");
            }
            Kind::Codex => self.edit_codex_config(|config| {
                config["model_provider"] = value("mock");
                config["check_for_update_on_startup"] = value(false);
                // A login shell would set PATH anew, without the binary under test.
                config["allow_login_shell"] = value(false);
                let mock = &mut config["model_providers"]["mock"];
                mock["name"] = value("mock");
                mock["base_url"] = value(url);
                mock["wire_api"] = value("responses");
            }),
            Kind::Pi => {
                let mock = json!({
                    "baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [{"id": "scripted"}],
                });
                self.set(
                    ".pi/agent/models.json",
                    json!({"providers": {"mock": mock}}),
                );
                command.env("PI_OFFLINE", "1");
            }
            Kind::Copilot => {
                command.envs([
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_ALLOW_ALL", "true"),
                    ("COPILOT_PROVIDER_BASE_URL", &url),
                    ("COPILOT_MODEL", "scripted"),
                ]);
            }
            Kind::Gemini => {
                self.sign_in(".gemini/settings.json", "gemini-api-key");
                command.envs([
                    ("GEMINI_API_KEY", "none"),
                    ("GOOGLE_GEMINI_BASE_URL", &model.url),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ]);
            }
            Kind::Qwen => {
                self.sign_in(".qwen/settings.json", "openai");
                command.envs([
                    ("OPENAI_API_KEY", "none"),
                    ("OPENAI_BASE_URL", &url),
                    ("OPENAI_MODEL", "scripted"),
                ]);
            }
            Kind::OpenCode1 | Kind::OpenCode2 | Kind::Kilo => {
                skip_opencode_sdk(self, &self.home.join(".config").join(kind.engine()));
                let mock = json!({
                    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "none"},
                    "models": {"scripted": {}, "gpt-5": {}},
                });
                let config = json!({"model": "mock/scripted", "provider": {"mock": mock}});
                let prefix = kind.engine().to_uppercase();
                command
                    .env(format!("{prefix}_CONFIG_CONTENT"), config.to_string())
                    .env(format!("{prefix}_DISABLE_MODELS_FETCH"), "1")
                    .env(format!("{prefix}_DISABLE_AUTOUPDATE"), "1");
                command.env("XDG_DATA_HOME", self.home.join(format!("{kind:?}")));
            }
        }
    }

    /// Adds to the settings of Gemini CLI or Qwen Code what its first start would ask for.
    fn sign_in(&self, file: &str, method: &str) {
        let mut settings: Value = serde_json::from_str(&self.setting(file)).unwrap_or_default();
        settings["security"]["auth"]["selectedType"] = method.into();
        settings["privacy"]["usageStatisticsEnabled"] = false.into();
        settings["general"]["enableAutoUpdate"] = false.into();
        self.set(file, format!("{settings:#}"));
    }

    pub fn edit_codex_config(&self, edit: impl FnOnce(&mut DocumentMut)) {
        let mut config = self.setting(".codex/config.toml").parse().unwrap();
        edit(&mut config);
        self.set(".codex/config.toml", config);
    }
}

/// OpenCode 1 waits for npm to put its plugin SDK in a config folder, unless that seems done.
pub fn skip_opencode_sdk(stage: &Stage, folder: &Path) {
    let root = json!({"dependencies": {"@opencode-ai/plugin": "*", "@kilocode/plugin": "*"}});
    stage.save(
        folder.join("package-lock.json"),
        json!({"packages": {"": root}}).to_string(),
    );
    stage.save(folder.join("node_modules/.keep"), "");
}

/// Does what the user does in Codex's review screen, with the hashes that Codex itself gives.
pub fn trust_codex_hooks(stage: &Stage) {
    let server = Peer::start(stage.program("codex", "codex").arg("app-server"));
    server.call(
        "initialize",
        json!({"clientInfo": {"name": "test", "version": "1"}}),
    );
    let listed = server.call("hooks/list", json!({"cwds": [stage.repo]}));
    server.finish();
    let found = &listed["data"][0];
    assert_eq!(
        (&found["warnings"], &found["errors"]),
        (&json!([]), &json!([]))
    );
    stage.edit_codex_config(|config| {
        for hook in found["hooks"].as_array().unwrap() {
            let (key, hash) = (
                hook["key"].as_str().unwrap(),
                hook["currentHash"].as_str().unwrap(),
            );
            config["hooks"]["state"][key]["trusted_hash"] = value(hash);
        }
    });
}
