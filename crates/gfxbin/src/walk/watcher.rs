//! Seeing the files of a walk that is run for something else.

use std::fmt;
use std::sync::Arc;

use super::{FileFormat, Node, Watcher};
use crate::base::Result;

/// Like a [`Watcher`], but it adds no results, so it suits any way to run a walk. It is told of the
/// files in no particular order.
pub(crate) trait Onlooker: Send + Sync {
    fn file(&self, file: &Node, format: FileFormat);
}

impl<T> Watcher<T> for Arc<dyn Onlooker> {
    fn file(&self, file: &Node, format: FileFormat) -> Option<Result<T>> {
        Onlooker::file(&**self, file, format);
        None
    }
}

impl fmt::Debug for dyn Onlooker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Onlooker")
    }
}
