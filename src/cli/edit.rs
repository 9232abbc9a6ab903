//! `onetree edit`.

use std::path::Path;
use std::process::Command;

use super::args::{self, Global};
use super::attend::attend;
use super::run::conclude;
use crate::call::{Action, Described, Edit, Setup};
use crate::identity;
use crate::process::{self, Exit};

pub fn run(global: &Global, args: args::Edit) -> Exit {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(std::env::var_os)
        .find(|editor| !editor.is_empty());
    // The variable is shell text, as in `code --wait`.
    let mut script = named.unwrap_or("vi".into());
    script.push(r#" "$@""#);
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script).arg("editor");
    // To an editor, a leading `-` or `+` is an option.
    let is_option = |path: &Path| matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'+', ..]);
    command.args(args.paths.iter().map(|path| {
        if is_option(path) {
            Path::new(".").join(path)
        } else {
            path.clone()
        }
    }));
    let edits = args.paths.into_iter().map(|path| Edit {
        path,
        change: Described::Unknown,
        moved_from: None,
    });
    conclude(attend(
        global,
        Action::Edit(edits.collect()),
        Setup::default(),
        |caller, _| {
            caller.inspect(|caller| identity::export(caller, &mut command));
            (process::attached(command), Vec::new(), false)
        },
    ))
}
