//! The one-file plugins for pi, OpenCode and Kilo, put together from `scripts/`.

use crate::engine::Engine;

const HEADER: &str = "// Written by `onetree install`, which also replaces it. \
                      `onetree uninstall` removes it.\n";
const SHARED: &str = include_str!("../scripts/ask.js");
const IMPORT: &str = "import { ask, textOf } from \"./ask.js\";\n";
const PROGRAM: &str = "const PROGRAM = ";

pub fn text(engine: Engine, own: &str, program: &str) -> String {
    // Kilo runs OpenCode's plugin.
    let own = own.replace(
        "engine: \"opencode\"",
        &format!("engine: \"{}\"", engine.name()),
    );
    // OpenCode takes every export for a plugin.
    let shared = SHARED.replace("\nexport ", "\n").replace(
        &format!("{PROGRAM}\"onetree\""),
        &format!("{PROGRAM}{}", serde_json::Value::from(program)),
    );
    HEADER.to_owned() + &own.replace(IMPORT, &shared)
}

/// The program that a script of ours calls; `None` for anybody else's file.
pub fn program_in(text: &str) -> Option<String> {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    lines.next().filter(|first| *first == HEADER.trim_end())?;
    let literal = lines.find_map(|line| line.strip_prefix(PROGRAM)?.strip_suffix(';'));
    Some(
        literal
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default(),
    )
}
