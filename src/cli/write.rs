//! `onetree write`.

use std::cell::LazyCell;
use std::io::{self, Read};

use super::args::{Global, Write};
use super::as_call::{Finished, run_as_call};
use crate::call::{Action, Described, Edit, Setup};
use crate::error::{Context, Result, catch_panic};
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
    let written = LazyCell::new(|| {
        let rest = io::stdin().take(if is_whole { 0 } else { u64::MAX });
        files::replace_from(&args.path, content.chain(rest))
            .with_context(|| format!("cannot write {}", text::plain_path(&args.path)))
    });
    let setup = Setup {
        force: args.force,
        ..Setup::default()
    };
    // After a panic the file is still written, once.
    let write = || Finished::silently((), written.is_err());
    catch_panic(|| run_as_call(global, action, setup, |_, _| write())).transpose()?;
    (*written).clone()
}
