//! Seeing the files that a walk passes.

use std::fmt;
use std::sync::Arc;

use super::task::AnyResult;
use super::{FileFormat, Node};
use crate::base::{Location, Result};

/// Is told of all that a walk passes, GPU code or not. What it returns is among the results.
pub(crate) trait Watcher<T>: Send + Sync {
    /// Called for each file that is no archive, before its sets or before it is inflated.
    ///
    /// A large member of a compressed archive comes without its bytes, unless it may hold GPU code,
    /// names a ROCm library, or is [needed](Watcher::needs_contents).
    fn file(&self, file: &Node, format: FileFormat) -> Option<Result<T>>;

    /// Called for each symbolic or hard link in a tar file, an RPM package or a container image.
    /// The target counts from the link's folder or, after a `/`, from the archive's root.
    fn link(&self, _link: &Location, _target: &str) -> Option<Result<T>> {
        None
    }

    /// Whether the member of this name is read, however large it is.
    fn needs_contents(&self, _name: &str) -> bool {
        false
    }
}

impl<T: Send + 'static> Watcher<AnyResult> for Box<dyn Watcher<T>> {
    fn file(&self, file: &Node, format: FileFormat) -> Option<Result<AnyResult>> {
        Some((**self).file(file, format)?.map(AnyResult::new))
    }

    fn link(&self, link: &Location, target: &str) -> Option<Result<AnyResult>> {
        Some((**self).link(link, target)?.map(AnyResult::new))
    }

    fn needs_contents(&self, name: &str) -> bool {
        (**self).needs_contents(name)
    }
}

/// Like a [`Watcher`], but it adds no results, so it suits any way to run a walk. It is told of the
/// files in no particular order.
pub(crate) trait Onlooker: Send + Sync {
    fn file(&self, file: &Node, format: FileFormat);
}

impl Watcher<AnyResult> for Arc<dyn Onlooker> {
    fn file(&self, file: &Node, format: FileFormat) -> Option<Result<AnyResult>> {
        Onlooker::file(&**self, file, format);
        None
    }
}

impl fmt::Debug for dyn Onlooker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Onlooker")
    }
}
