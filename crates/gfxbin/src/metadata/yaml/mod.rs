//! YAML: the syntax of metadata in assembler source, in code object v2, and on the screen.

#[cfg(feature = "yaml")]
mod locate;
#[cfg(feature = "yaml")]
mod quick;
mod quoting;
#[cfg(feature = "yaml")]
mod read;
mod scalar;
mod write;

#[cfg(feature = "yaml")]
pub(crate) use locate::locate;
#[cfg(feature = "yaml")]
pub(crate) use read::Position;
#[cfg(feature = "yaml")]
pub use read::parse;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_dialect_is_read_and_the_other_written() {
        let value = parse("amdhsa.version: [1, 0x2]", Dialect::Llvm).unwrap();
        assert_eq!(to_string(&value, Dialect::Standard), "amdhsa.version:\n  - 1\n  - 2\n");
    }
}
