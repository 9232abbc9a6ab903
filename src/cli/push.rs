//! `onetree push`.

use super::args::{Global, Push};
use super::context::Context;
use super::out;
use crate::error::Result;
use crate::{branch, push, text};

pub fn run(global: &Global, args: Push) -> Result<()> {
    let mut context = Context::act(global)?;
    let (owner, again) = (context.owner(), context.again("push"));
    context.work.repo()?.check_writable(&again)?;
    let pushed = push::push(&mut context.work, &owner, !args.no_verify, &out::progress());
    let pushed = pushed.map_err(|error| context.as_typed(error))?;
    let mut answer = match pushed.owners.is_empty() {
        true if pushed.has_moved => format!("Moved {}, with no new commits.\n", pushed.to),
        true => format!("{} is up to date.\n", pushed.to),
        false => format!(
            "Pushed {} to {}.\n",
            branch::whose(&context.work, pushed.owners),
            pushed.to
        ),
    };
    if pushed.replaced > 0 {
        let commits = text::count(pushed.replaced, "earlier commit");
        answer += &format!("That overwrote {commits} there.\n");
    }
    if let Some((name, base)) = pushed.request {
        let base = base
            .map(|base| format!(" --base {}", text::shell_word(base)))
            .unwrap_or_default();
        let name = text::shell_word(name);
        answer += &format!(
            "To open a pull request, if it has none:\n    gh pr create --head {name}{base}\n"
        );
    }
    out::answer(answer)
}
