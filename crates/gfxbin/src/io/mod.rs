//! Bytes on their way in and out: buffers, checked reads, compression and safe writes.

pub(crate) mod bytes;
pub(crate) mod codec;
pub(crate) mod cursor;
#[cfg(feature = "databases")]
pub(crate) mod database;
#[cfg(feature = "files")]
pub(crate) mod destination;
pub(crate) mod directory;
pub(crate) mod file_state;
#[cfg(feature = "files")]
pub(crate) mod output;
#[cfg(feature = "files")]
pub(crate) mod overwrite;
pub(crate) mod patch;
pub(crate) mod rope;
pub(crate) mod spool;
#[cfg(feature = "files")]
pub(crate) mod staged;

pub use bytes::Bytes;
#[cfg(feature = "files")]
pub(crate) use destination::MAX_OPEN_FILES;
#[cfg(feature = "files")]
pub use destination::{Destination, save_all};
pub(crate) use file_state::FileState;
#[cfg(feature = "files")]
pub use output::Output;
pub use rope::Rope;
#[cfg(feature = "files")]
pub use staged::discard_unfinished;
