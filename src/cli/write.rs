//! `onetree write`.

use std::io::{self, Read};

use super::args::{Global, Write};
use super::attend::attend;
use crate::call::{Action, Described, Edit, Setup};
use crate::error::{Context, Result};
use crate::{files, limits, text};

pub fn run(global: &Global, args: Write) -> Result<()> {
    // Read first, so that the call is short however slow its input, which may come from the file.
    let mut content = Vec::new();
    io::stdin()
        .take(limits::FILE_BYTES + 1)
        .read_to_end(&mut content)
        .context("cannot read stdin")?;
    let is_whole = content.len() as u64 <= limits::FILE_BYTES;
    let change = if is_whole {
        Described::Content(content.clone())
    } else {
        Described::Unknown
    };
    let action = Action::Edit(vec![Edit {
        path: args.path.clone(),
        change,
        moved_from: None,
    }]);
    let written = attend(
        global,
        action,
        Setup {
            force: args.force,
            ..Setup::default()
        },
        |_, _| {
            let rest = io::stdin().take(if is_whole { 0 } else { u64::MAX });
            let written = files::replace_from(&args.path, content.chain(rest));
            let failed = written.is_err();
            (written, Vec::new(), failed)
        },
    )?;
    written.with_context(|| format!("cannot write {}", text::plain_path(&args.path)))
}
