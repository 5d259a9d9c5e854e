//! The library's errors as the exceptions of `gfxbin.errors`, and its remarks as warnings.

use std::fmt::Display;

use gfxbin::{ErrorKind, Survey};
use pyo3::prelude::*;

/// Raising a library result.
pub trait Raise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T, E: Into<gfxbin::Error>> Raise<T> for Result<T, E> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error.into()))
    }
}

pub fn exception(py: Python<'_>, error: &gfxbin::Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Io(std::io::ErrorKind::NotFound) => "NotFoundError",
        ErrorKind::Io(_) => "FileError",
        ErrorKind::Truncated | ErrorKind::Malformed => "FormatError",
        ErrorKind::Checksum => "ChecksumError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::InvalidArgument => "ArgumentError",
        ErrorKind::NoMatch => "NoMatchError",
        _ => "Error",
    };
    let instance = || {
        let instance = py.import("gfxbin.errors")?.call_method1(class, (error.to_string(),))?;
        instance.setattr("file", error.location().map(gfxbin::Location::file))?;
        instance.setattr("offset", error.offset())?;
        Ok(instance)
    };
    instance().map_or_else(|failure| failure, PyErr::from_value)
}

pub fn bad_argument(py: Python<'_>, cause: impl Display) -> PyErr {
    exception(py, &gfxbin::Error::new(ErrorKind::InvalidArgument, cause))
}

pub fn no_match(py: Python<'_>, cause: impl Display) -> PyErr {
    exception(py, &gfxbin::Error::new(ErrorKind::NoMatch, cause))
}

/// Whose line a warning names, as the `stacklevel` of `warnings.warn`.
#[derive(Clone, Copy)]
pub enum Caller {
    /// Rows are iterated by the user's own code.
    OfIterator = 1,
    /// A native function is called by the package's function of that name.
    OfFunction = 2,
}

pub fn warn(py: Python<'_>, message: impl Display) -> PyResult<()> {
    let arguments = (message.to_string(), py.None(), Caller::OfFunction as u8);
    py.import("warnings")?.call_method1("warn", arguments).map(drop)
}

/// Warns of each file whose GPU code is known to exist, and gave neither rows nor an error.
pub fn warn_of_unread_code(py: Python<'_>, survey: &Survey, caller: Caller) -> PyResult<()> {
    for moved in &survey.moved {
        let file = moved.location.file();
        let archives = moved.archives.join(", ");
        let message = format!("{file}: its GPU code was moved to kpack archives: {archives}");
        let category = py.import("gfxbin.errors")?.getattr("UnreadCodeWarning")?;
        py.import("warnings")?.call_method1("warn", (message, category, caller as u8))?;
    }
    Ok(())
}
