//! The one error type: what happened, and what to do about it.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Not a `std::error::Error` itself, so that `?` converts from all of those.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
    hints: Vec<String>,
    usage: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            hints: Vec::new(),
            usage: false,
        }
    }

    /// A mistake in the arguments, which has an exit status of its own.
    pub fn usage(message: impl Into<String>) -> Self {
        Self {
            usage: true,
            ..Self::new(message)
        }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    pub fn is_usage(&self) -> bool {
        self.usage
    }
}

/// The message and its hints, run together.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}

/// Says what was being done when an error came.
pub trait Context<T>: Sized {
    fn with_context<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T>;

    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.with_context(|| doing)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            Error {
                message: format!("{}: {}", doing(), error.message),
                ..error
            }
        })
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<S: fmt::Display>(self, problem: impl FnOnce() -> S) -> Result<T> {
        self.ok_or_else(|| Error::new(problem().to_string()))
    }
}
