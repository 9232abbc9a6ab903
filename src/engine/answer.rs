//! A refusal, a notice and a warning, in the fields that each engine reads.
//!
//! Codex drops an answer that has a field it does not know, so each gets only its own.

use serde::Serialize;

use super::dialect::Answers;
use crate::call::Answer;

const DENY: &str = "deny";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Response<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Nested<'a>>,
    #[serde(flatten)]
    plain: Option<Message<'a>>,
    /// Shown to the user alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Nested<'a> {
    hook_event_name: &'a str,
    #[serde(flatten)]
    message: Message<'a>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Message<'a> {
    #[serde(rename_all = "camelCase")]
    Denial {
        permission_decision: &'a str,
        permission_decision_reason: &'a str,
    },
    #[serde(rename_all = "camelCase")]
    Context {
        additional_context: &'a str,
    },
    CursorDenial {
        permission: &'a str,
        user_message: &'a str,
        agent_message: &'a str,
    },
    CursorContext {
        additional_context: &'a str,
    },
    GeminiDenial {
        decision: &'a str,
        reason: &'a str,
    },
}

impl Answers {
    pub fn response<'a>(self, hook_event_name: &'a str, answer: &'a Answer) -> Response<'a> {
        let denial = answer.refuse.as_deref().map(|reason| match self {
            Self::Claude | Self::Copilot => Message::Denial {
                permission_decision: DENY,
                permission_decision_reason: reason,
            },
            Self::Cursor => Message::CursorDenial {
                permission: DENY,
                user_message: reason,
                agent_message: reason,
            },
            Self::Gemini => Message::GeminiDenial {
                decision: DENY,
                reason,
            },
        });
        let message = denial.or(answer
            .notice
            .as_deref()
            .map(|additional_context| match self {
                Self::Cursor => Message::CursorContext { additional_context },
                _ => Message::Context { additional_context },
            }));
        let (nested, plain) = match (self, message) {
            // VS Code reads the one, and the command line the other.
            (Self::Copilot, Some(Message::Context { .. })) => (message, message),
            (_, Some(Message::Denial { .. } | Message::Context { .. })) => (message, None),
            _ => (None, message),
        };
        let warning = answer
            .warnings
            .first()
            .filter(|_| !matches!(self, Self::Cursor));
        Response {
            hook_specific_output: nested.map(|message| Nested {
                hook_event_name,
                message,
            }),
            plain,
            system_message: warning.map(|warning| format!("onetree: {warning}")),
        }
    }
}
