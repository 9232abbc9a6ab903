//! One session in a [`World`], acting through the prefix or through `hook native`.

use std::process::Command;

use serde_json::{Value, json};

use super::{ONETREE, Out, Run, World};

#[derive(Clone)]
pub struct Agent<'w> {
    pub world: &'w World,
    pub id: String,
    title: Option<String>,
    parent: Option<String>,
    folder: String,
}

impl<'w> Agent<'w> {
    pub fn new(world: &'w World, id: &str) -> Self {
        Self {
            world,
            id: id.to_owned(),
            title: Some(id.to_owned()),
            parent: None,
            folder: String::new(),
        }
    }

    pub fn titled(self, title: Option<&str>) -> Self {
        Self {
            title: title.map(str::to_owned),
            ..self
        }
    }

    /// The same session, standing in another folder.
    pub fn at(&self, folder: &str) -> Self {
        Self {
            folder: folder.to_owned(),
            ..self.clone()
        }
    }

    pub fn sub_agent(&self, id: &str) -> Self {
        Self {
            parent: Some(self.id.clone()),
            title: None,
            ..Self::new(self.world, id)
        }
    }

    /// A program in this session's shell.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.world.command(program);
        command
            .env("ONETREE_SESSION", &self.id)
            .current_dir(self.world.repo.join(&self.folder));
        command.envs(self.title.iter().map(|title| ("ONETREE_TITLE", title)));
        command.envs(self.parent.iter().map(|parent| ("ONETREE_PARENT", parent)));
        command
    }

    pub fn onetree(&self, args: &[&str]) -> Out {
        self.command(ONETREE).args(args).out()
    }

    /// `onetree run -c TEXT`.
    pub fn run(&self, text: &str) -> Out {
        self.onetree(&["run", "-c", text])
    }

    /// `onetree write`, which has to succeed. It is forced, so that it can rewrite others' lines.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Out {
        self.command(ONETREE)
            .args(["write", "--force", "--", path])
            .feed(content)
            .ok()
    }

    pub fn commit(&self, message: &str) -> Out {
        self.onetree(&["commit", "-m", message])
    }

    /// One native event with these further fields; returns the answer.
    #[track_caller]
    pub fn hook(&self, event: &str, mut fields: Value) -> Value {
        fields["event"] = event.into();
        fields["session"] = self.id.as_str().into();
        fields["cwd"] = json!(self.world.repo.join(&self.folder));
        fields["title"] = json!(self.title);
        fields["parent"] = json!(self.parent);
        self.world
            .command(ONETREE)
            .args(["hook", "native"])
            .feed(fields.to_string())
            .ok()
            .json()
    }

    /// An edit tool's call between its two hooks: replaces the first `old`. Returns the last answer.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Value {
        let file = self.world.repo.join(&self.folder).join(path);
        let text = self.world.read(&file);
        assert!(text.contains(old), "no {old:?} in {text:?}");
        assert_eq!(self.hook("before", json!({"writes": [path]})), json!({}));
        self.world.save(file, text.replacen(old, new, 1));
        self.hook("after", json!({"writes": [path]}))
    }

    /// A shell tool's call between its two hooks. Returns the refusal, or else the last answer.
    #[track_caller]
    pub fn shell(&self, text: &str) -> Value {
        let answer = self.hook("before", json!({"command": text}));
        if answer != json!({}) {
            return answer;
        }
        let out = self.command("bash").args(["-c", text]).out();
        self.hook(
            "after",
            json!({"command": text, "output": out.stdout + &out.stderr}),
        )
    }

    #[track_caller]
    pub fn end(&self) {
        assert_eq!(self.hook("end", json!({})), json!({}));
    }
}
