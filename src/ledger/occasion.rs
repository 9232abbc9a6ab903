//! The command during which an unsure change came, in the form in which weaves, claims and answers
//! store it: its label and, on a second line, what tells it from other commands with that label.

use super::ImageId;

const UNATTENDED: &str = "&";
const REVEALED: &str = "^";
const DERIVED: &str = "\n=";

#[derive(Debug, Clone, Copy)]
pub struct Occasion<'a> {
    pub label: &'a str,
    /// No agent was waiting for it, so the user had any amount of time to make the change.
    pub is_unattended: bool,
    /// The change was older, and git could not see it until this command.
    pub is_revealed: bool,
}

impl<'a> Occasion<'a> {
    pub fn read(stored: &'a str) -> Self {
        let (label, rest) = stored.split_once('\n').unwrap_or((stored, ""));
        Self {
            label,
            is_unattended: rest.ends_with(UNATTENDED),
            is_revealed: rest.contains(REVEALED),
        }
    }

    /// What is stored in place of a command for a session that ran none, but defines this name in
    /// the change.
    pub fn derived_from(name: &str) -> String {
        format!("{name}{DERIVED}")
    }

    pub fn is_derived(stored: &str) -> bool {
        stored.ends_with(DERIVED)
    }

    /// `text` is the [`fingerprint`](Self::fingerprint) of the whole command.
    pub fn stored(self, text: Option<u32>) -> String {
        let mark = if self.is_unattended { UNATTENDED } else { "" };
        let revealed = if self.is_revealed { REVEALED } else { "" };
        match text {
            Some(text) => format!("{}\n{text:x}{revealed}{mark}", self.label),
            None => self.label.to_owned(),
        }
    }

    pub fn fingerprint(command: ImageId) -> u32 {
        command.0 as u32
    }
}
