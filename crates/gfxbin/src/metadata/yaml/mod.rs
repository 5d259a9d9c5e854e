//! YAML: the syntax of metadata in assembler source, in code object v2, and on the screen.
//!
//! ```
//! use gfxbin::metadata::yaml::{self, Dialect};
//!
//! let value = yaml::parse("amdhsa.version: [1, 0x2]", Dialect::Llvm)?;
//! assert_eq!(yaml::to_string(&value, Dialect::Standard), "amdhsa.version:\n  - 1\n  - 2\n");
//! # Ok::<(), yaml::SyntaxError>(())
//! ```

mod read;
mod scalar;
mod write;

pub use read::{Position, SyntaxError, locate, parse};
pub(crate) use scalar::integer;
pub use write::{to_string, transcode};

/// Whose idea of YAML to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What any YAML library reads back as the same value. Quotes make a string.
    Standard,
    /// What LLVM's assembler reads and `llvm-readelf` prints. Quotes change nothing: `'12'` is a
    /// number, and the string is `!str '12'`.
    Llvm,
}
