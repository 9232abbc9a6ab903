//! `onetree claim`.

use super::args::{Claim, Doubts, Global};
use super::context::Context;
use super::out;
use crate::changes;
use crate::error::{Error, Result};
use crate::text;

pub fn run(global: &Global, args: Claim) -> Result<()> {
    let mut context = Context::act(global)?;
    let find = |name: &String| {
        let unknown = || {
            Error::new(format!(
                "no session here is called {}",
                text::shell_word(name)
            ))
            .hint("`onetree status` lists them")
        };
        context.work.sessions().find(name)?.ok_or_else(unknown)
    };
    let from = args.from.as_ref().map(find).transpose()?;
    let mut again = context.again(global, "claim");
    again.extend(
        from.iter()
            .map(|from| format!(" --from {}", text::shell_word(from.as_str()))),
    );
    let request = context.request(&args.paths, &Doubts::default(), again)?;
    let claimed = changes::claim(&mut context.work, &request, from.as_ref(), args.force)?;
    if claimed.is_empty() {
        return Err(
            Error::new("nothing to claim: nobody else has uncommitted work there")
                .hint("`onetree status` shows what there is"),
        );
    }
    out::answer(format_args!("Claimed {}.\n", context.list(&claimed)))
}
