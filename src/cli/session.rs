//! `onetree session`.

use super::args::{Global, Session, SessionAction};
use super::context::{self, Context};
use super::out;
use crate::call;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::identity::Rule;
use crate::session::{self, Caller, Sessions};
use crate::text;

pub fn run(global: &Global, args: Session) -> Result<()> {
    if let Some(SessionAction::End) = args.action {
        return end(Context::open(global)?);
    }
    if global.title.is_none() && Checkout::discover(&context::current_dir()?).is_none() {
        let (caller, rule) = context::identify(global, false, None)?;
        return show(&caller, rule, None);
    }
    let context = Context::act_if(global, global.title.is_some())?;
    show(&context.caller, context.rule, Some(context.work.sessions()))
}

fn show(caller: &Caller, rule: Rule, sessions: Option<&Sessions>) -> Result<()> {
    let known = sessions.and_then(|sessions| sessions.get(&caller.id));
    let title = caller
        .title
        .as_ref()
        .or(known.and_then(|known| known.title.as_ref()))
        .or(caller.default_title.as_ref());
    let parent = (caller.parent.as_ref()).or(known.and_then(|known| known.parent.as_ref()));
    let state = known.and(sessions).map(|it| it.state(&caller.id));
    let rows = [
        ("session", Some(caller.id.to_string())),
        ("title", title.and_then(|title| session::title(title))),
        ("parent", parent.map(ToString::to_string)),
        ("state", state.map(|it| it.to_string())),
        ("known by", Some(rule.to_string())),
    ];
    let row = |(name, value): (&str, Option<String>)| Some(format!("{name:<9} {}\n", value?));
    out::answer(String::from_iter(rows.into_iter().filter_map(row)))
}

fn end(mut context: Context) -> Result<()> {
    if context.work.sessions().get(&context.caller.id).is_none() {
        let problem = format!(
            "session {} has made no call in this checkout",
            text::shell_word(context.caller.id.as_str())
        );
        return Err(Error::new(problem).hint("`onetree status` lists the sessions"));
    }
    call::end_in(&mut context.work, &context.caller.id)?;
    if !context.work.ledger().is_spooling() {
        call::end(&context.caller)?;
    }
    out::answer(format_args!(
        "Ended {}.\n",
        context.work.sessions().label(&context.owner())
    ))
}
