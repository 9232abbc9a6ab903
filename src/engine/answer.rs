//! A refusal, a notice and a warning, in the fields that each engine reads.
//!
//! Codex drops an answer that has a field it does not know, so each gets only its own.

use serde::Serialize;

use super::dialect::Answers;
use crate::call::Answer;

const DENY: &str = "deny";

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Response<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Nested<'a>>,
    #[serde(flatten)]
    plain: Option<Plain<'a>>,
    /// Shown to the user alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Nested<'a> {
    Denial {
        hook_event_name: &'a str,
        permission_decision: &'static str,
        permission_decision_reason: &'a str,
    },
    Context {
        hook_event_name: &'a str,
        additional_context: &'a str,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Plain<'a> {
    #[serde(rename_all = "camelCase")]
    CopilotContext {
        additional_context: &'a str,
    },
    CursorContext {
        additional_context: &'a str,
    },
    CursorDenial {
        permission: &'static str,
        user_message: &'a str,
        agent_message: &'a str,
    },
    GeminiDenial {
        decision: &'static str,
        reason: &'a str,
    },
}

impl Answers {
    pub fn response<'a>(self, hook_event_name: &'a str, answer: &'a Answer) -> Response<'a> {
        let (nested, plain) = match (answer.refuse.as_deref(), answer.notice.as_deref()) {
            (Some(reason), _) => self.denial(hook_event_name, reason),
            (None, Some(notice)) => self.context(hook_event_name, notice),
            (None, None) => (None, None),
        };
        let warning = answer.warnings.first();
        Response {
            hook_specific_output: nested,
            plain,
            system_message: warning
                .filter(|_| !matches!(self, Self::Cursor))
                .map(|warning| format!("onetree: {warning}")),
        }
    }

    fn denial<'a>(
        self,
        event: &'a str,
        reason: &'a str,
    ) -> (Option<Nested<'a>>, Option<Plain<'a>>) {
        match self {
            Self::Claude | Self::Copilot => {
                let denial = Nested::Denial {
                    hook_event_name: event,
                    permission_decision: DENY,
                    permission_decision_reason: reason,
                };
                (Some(denial), None)
            }
            Self::Cursor => {
                let denial = Plain::CursorDenial {
                    permission: DENY,
                    user_message: reason,
                    agent_message: reason,
                };
                (None, Some(denial))
            }
            Self::Gemini => {
                let decision = DENY;
                (None, Some(Plain::GeminiDenial { decision, reason }))
            }
        }
    }

    fn context<'a>(
        self,
        hook_event_name: &'a str,
        additional_context: &'a str,
    ) -> (Option<Nested<'a>>, Option<Plain<'a>>) {
        let nested = Some(Nested::Context {
            hook_event_name,
            additional_context,
        });
        match self {
            Self::Claude | Self::Gemini => (nested, None),
            // VS Code reads the one, and the command line the other.
            Self::Copilot => (nested, Some(Plain::CopilotContext { additional_context })),
            Self::Cursor => (None, Some(Plain::CursorContext { additional_context })),
        }
    }
}
