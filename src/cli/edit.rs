//! `onetree edit`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::args::{self, Global};
use super::as_call::{Finished, conclude, run_as_call};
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
    // To an editor, a leading `-` or `+` is an option.
    let operand = |path: &PathBuf| match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'+', ..] => Path::new(".").join(path),
        _ => path.clone(),
    };
    let command = || {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&script).arg("editor");
        command.args(args.paths.iter().map(operand));
        command
    };
    let edits = args.paths.iter().map(|path| Edit {
        path: path.clone(),
        change: Described::Unknown,
        moved_from: None,
    });
    let action = Action::Edit(edits.collect());
    let observed = || {
        run_as_call(global, action, Setup::default(), |caller, _| {
            let mut command = command();
            caller.inspect(|caller| identity::export(caller, &mut command));
            Finished::silently(process::attached(command), false)
        })
    };
    conclude(observed, || Ok(Err(process::exec(command()))))
}
