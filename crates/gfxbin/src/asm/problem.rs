//! Errors while a source is being read: a message and a range of bytes.

use std::fmt::Display;
use std::ops::Range;

/// Some bytes of a file or an expansion, by their [addresses](super::sources).
pub(super) type SourceRange = Range<usize>;

pub(super) type Result<T = ()> = std::result::Result<T, Problem>;

/// A [`Diagnostic`](super::Diagnostic) whose line has not been looked up. It is boxed to keep
/// results small.
pub(super) struct Problem(pub Box<ProblemDetails>);

pub(super) struct ProblemDetails {
    /// `None` for an error of the whole source.
    pub span: Option<SourceRange>,
    pub message: String,
    pub help: Option<String>,
}

impl Problem {
    #[cold]
    pub fn new(span: impl Into<Option<SourceRange>>, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(ProblemDetails { span: span.into(), message, help: None }))
    }

    pub fn help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }
}

/// Gives the builder's errors a place.
pub(super) trait At<T> {
    fn at(self, span: &SourceRange) -> Result<T>;
}

impl<T> At<T> for crate::base::Result<T> {
    fn at(self, span: &SourceRange) -> Result<T> {
        self.map_err(|error| Problem::new(span.clone(), error))
    }
}
