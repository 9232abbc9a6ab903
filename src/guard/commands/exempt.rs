//! The options with which a guarded command is not judged.

use crate::shell::{Invocation, Options};

/// Whether these options, read by `spec`, make the command harmless or leave it to a choice.
pub fn is_exempt(command: &Invocation, options: &Options, spec: &str) -> bool {
    let exempting = spec.split_once(';').map_or("", |(_, after)| after);
    let answers = Vec::from_iter(command.input().iter().flat_map(|it| it.as_str().lines()));
    let takes_every_hunk = !answers.is_empty() && answers.iter().all(|it| matches!(*it, "y" | "a"));
    exempting
        .split([' ', '|', '='])
        .any(|name| options.has(name))
        || options.has("--patch") && !takes_every_hunk
        || command.options("-h|--help").has("-h") && options.has_unknown()
}
