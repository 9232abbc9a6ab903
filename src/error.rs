//! The one error type: what happened, and what to do about it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Not a `std::error::Error` itself, so that `?` converts from all of those.
#[derive(Debug, Clone)]
pub struct Error {
    message: String,
    hints: Vec<String>,
    kind: Kind,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A mistake in the arguments, which has an exit status of its own.
    Usage,
    /// The system refused an operation.
    Io(io::ErrorKind),
    Other,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            hints: Vec::new(),
            kind: Kind::Other,
            source: None,
        }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::Usage,
            ..Self::new(message)
        }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The error that this one was made from. The message includes its text.
    pub fn source(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.source.as_deref()
    }
}

/// Errors that read the same are the same.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (&self.message, &self.hints) == (&other.message, &other.hints)
    }
}

impl Eq for Error {}

/// The message and its hints, run together.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let mut made = Self::new(error.to_string());
        let first: &dyn std::error::Error = &error;
        for cause in std::iter::successors(Some(first), |cause| cause.source()) {
            if let Some(cause) = cause.downcast_ref::<io::Error>() {
                made.kind = Kind::Io(cause.kind());
            }
            if !made.message.contains(&cause.to_string()) {
                made.message += &format!(": {cause}");
            }
        }
        made.source = Some(Arc::new(error));
        made
    }
}

/// `None` if `body` panicked, which has then been printed.
pub(crate) fn catch_panic<T>(body: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(body)).ok()
}

/// In a debug build, panics if `ONETREE_PANIC` names this stage.
pub(crate) fn test_panic(stage: &str) {
    debug_assert!(std::env::var_os("ONETREE_PANIC").is_none_or(|at| at != stage));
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
        self.map_err(|error| error.into().context(doing()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<S: fmt::Display>(self, problem: impl FnOnce() -> S) -> Result<T> {
        self.ok_or_else(|| Error::new(problem().to_string()))
    }
}
