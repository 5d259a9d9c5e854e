//! The library's errors as the exceptions of `gfxbin.errors`.

use gfxbin::ErrorKind;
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

pub fn bad_argument(py: Python<'_>, cause: impl std::fmt::Display) -> PyErr {
    exception(py, &gfxbin::Error::new(ErrorKind::InvalidArgument, cause))
}
