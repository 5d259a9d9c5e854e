//! Putting a result on the disk, so that a failure or a crash leaves the old files or the new ones.

mod copy;
mod directory;
mod earlier;
mod files;
mod image_folder;
mod in_place;
mod installed;
mod removal;
mod single;
mod stage;
mod tree;
mod trial;

use std::io;
use std::path::Path;

use crate::base::{Error, Location};

/// For `map_err`: a failed operation on `path`.
fn io_error_at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io(path, error)
}

fn invalid_output(output: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(cause).within(&Location::of_file(output, 0))
}
