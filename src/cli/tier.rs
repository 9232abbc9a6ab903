//! `onetree tier`.

use std::fmt::Write;

use clap::ValueEnum;

use super::args::{self, Switch};
use super::{context, out};
use crate::config::{self, Config, Feature, Origin, Setting, Tier};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::text;

pub fn run(args: args::Tier) -> Result<()> {
    let cwd = context::current_dir()?;
    let setting = args
        .name
        .map(|name| setting(&name, args.switch))
        .transpose()?;
    if let Some(setting) = setting {
        let file = if args.project {
            context::checkout(&cwd)?.root.join(config::PROJECT_FILE)
        } else {
            config::user_file()?
        };
        if args.project && file.is_symlink() {
            let problem = format!(
                "{} is a symlink, and may lead out of the checkout",
                text::plain_path(&file)
            );
            return Err(Error::new(problem).hint("edit it by hand"));
        }
        config::set(&file, setting)?;
    }
    let root = Checkout::discover(&cwd).map(|checkout| checkout.root);
    let config = Config::load(root.as_deref())?;
    let (user, project) = (
        config::user_file()?,
        root.unwrap_or_default().join(config::PROJECT_FILE),
    );
    let place = |origin| match origin {
        Origin::Default => "default".to_owned(),
        Origin::User => text::plain_path(&user),
        Origin::Project => text::plain_path(&project),
    };
    let mut table = format!(
        "{:<9} {:<26} {}\n",
        "tier",
        config.tier.value,
        place(config.tier.origin)
    );
    for feature in Feature::ALL {
        let state = match (config.switch(feature).value, config.is_on(feature)) {
            (false, _) => "off",
            (true, false) => "off, as one_tree is",
            (true, true) => "on",
        };
        let _ = writeln!(
            table,
            "{feature:<9} {state:<26} {}",
            place(config.switch(feature).origin)
        );
    }
    out::answer(table)?;
    let overruled = match setting.filter(|_| args.project) {
        Some(Setting::Tier(_)) => config.tier.origin != Origin::Project,
        Some(Setting::Feature(feature, Some(_))) => {
            config.switch(feature).origin != Origin::Project
        }
        _ => false,
    };
    if overruled {
        out::hint(
            "a checkout's file cannot turn on what your own config has off, nor off what it has on; run this without --project",
        );
    }
    Ok(())
}

fn setting(name: &str, switch: Option<Switch>) -> Result<Setting> {
    match (
        Tier::from_str(name, true),
        Feature::from_str(name, true),
        switch,
    ) {
        (Ok(tier), _, None) => Ok(Setting::Tier(tier)),
        (_, Ok(feature), Some(Switch::On)) => Ok(Setting::Feature(feature, Some(true))),
        (_, Ok(feature), Some(Switch::Off)) => Ok(Setting::Feature(feature, Some(false))),
        (_, Ok(feature), Some(Switch::Default)) => Ok(Setting::Feature(feature, None)),
        (Ok(tier), ..) => {
            Err(Error::usage("a tier is not switched on or off")
                .hint(format!("onetree tier {tier}")))
        }
        _ => Err(Error::usage("a feature takes on, off or default")
            .hint(format!("onetree tier {name} on"))),
    }
}
