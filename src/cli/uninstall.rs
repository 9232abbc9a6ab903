//! `onetree uninstall`.

use super::args::Connect;
use super::{install, out};
use crate::engine::setup::Connection;
use crate::error::Result;
use crate::text;

pub fn run(args: &Connect) -> Result<()> {
    let scope = install::scope(args)?;
    let mut any = false;
    install::each(&install::chosen(args, |_| true), |engine| {
        let connection = Connection::read(engine, &scope)?;
        let Some(change) = connection.to_uninstall()? else {
            return Ok(());
        };
        any = true;
        if !args.dry_run {
            connection.apply(&change)?;
        }
        let did = if args.dry_run {
            "would disconnect"
        } else {
            "disconnected"
        };
        out::answer(format_args!(
            "{did} {} in {}\n",
            engine.title(),
            text::plain_path(&connection.file)
        ))
    })?;
    if !any {
        let place = if args.project {
            "in this project"
        } else {
            "in your own settings"
        };
        out::say(format_args!("nothing to disconnect {place}"));
    }
    Ok(())
}
