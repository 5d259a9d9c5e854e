//! What every layer needs: errors, places, limits and threads.

mod error;
pub(crate) mod leb128;
pub mod limits;
mod location;
mod monitor;
pub(crate) mod number;
pub(crate) mod parallel;
pub(crate) mod platform;
pub mod text;
mod uri;

pub use error::{Error, ErrorKind, Result};
pub use location::{Location, Span, Step};
pub use monitor::Monitor;
pub use uri::Uri;
