//! Asks a person the question in place, so that the command can go on.

use std::io::{self, IsTerminal, Write};

use super::context::{self, Context};
use super::{args::Global, out};
use crate::changes::{self, Request};
use crate::error::{Error, Result};
use crate::identity::Rule;
use crate::session::Owner;

/// Whether the caller is a terminal's own session, or the user there, with stdin on that terminal.
pub fn is_person(context: &Context) -> bool {
    let is_at_terminal = || {
        context::identify(&Global::default(), false, Some(&context.work))
            .is_ok_and(|(_, rule)| rule == Rule::Terminal)
    };
    // Only the controlling terminal tells its foreground group.
    crate::process::in_foreground(io::stdin())
        && io::stderr().is_terminal()
        && (context.rule == Rule::Terminal || context.owner() == Owner::User && is_at_terminal())
}

/// Adds the answers to `request` until nothing is open.
pub fn in_place(context: &mut Context, request: &mut Request) -> Result<()> {
    loop {
        let question = changes::select_whole(&mut context.work, request)?.question;
        let Some(prompt) = question.prompt(&context.work, request) else {
            return Ok(());
        };
        out::say(&prompt.text);
        let answer = read_answer(prompt.can_take, prompt.paths.len() > 1)?;
        for path in prompt.paths {
            let answer = match answer {
                Answer::Each => {
                    out::say(format_args!("  {}", context.name(&path)));
                    read_answer(prompt.can_take, false)?
                }
                answer => answer,
            };
            match answer {
                Answer::Take => request.take.push(path),
                _ => request.leave.push(path),
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Answer {
    Take,
    Leave,
    /// File by file.
    Each,
}

/// No answer is preselected, so an empty line asks again.
fn read_answer(can_take: bool, is_several: bool) -> Result<Answer> {
    let offered = [
        (can_take, "[t]ake, "),
        (true, "[l]eave, "),
        (is_several, "[e]ach in turn, "),
    ];
    let offered = String::from_iter(offered.iter().filter(|it| it.0).map(|it| it.1));
    loop {
        write!(io::stderr(), "{offered}or [q]uit? ")?;
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            line = "quit".to_owned();
        }
        match line.trim().to_lowercase().as_str() {
            "t" | "take" if can_take => return Ok(Answer::Take),
            "l" | "leave" => return Ok(Answer::Leave),
            "e" | "each" if is_several => return Ok(Answer::Each),
            "q" | "quit" => return Err(Error::new("nothing was committed")),
            _ => {}
        }
    }
}
