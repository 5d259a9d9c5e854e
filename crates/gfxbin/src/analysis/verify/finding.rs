//! One thing that is wrong or odd.

use std::fmt;

use serde::Serialize;

use crate::base::{Error, ErrorKind, Location, Result, Uri};
use crate::target::TargetId;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// An oddity that real toolchains leave, and that runtimes put up with.
    Note,
    /// The code is damaged, would not load, or would not run as its metadata says.
    Error,
}

/// What was checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// Sizes, offsets and pointers: whether the data can be read at all.
    Structure,
    /// A hash or a checksum.
    Hash,
    /// A bundle's entry table.
    Table,
    /// The entry ID, the ELF header and the metadata name the same GPU.
    Target,
    /// The metadata against its schema.
    Schema,
    /// The metadata against the symbols.
    Symbol,
    /// A descriptor's own fields.
    Descriptor,
    /// The metadata's figures against the descriptor's.
    Resources,
    /// What HIP's loader refuses, although the code is intact.
    Loader,
    /// There was something to check, and rules to check it by.
    Input,
    /// A register is used or overwritten before its load was waited for.
    Wait,
    /// An instruction needs more wait states after another.
    Hazard,
    /// A register is past those that the descriptor reserves.
    Register,
    /// A word is no instruction, or control goes where there is none.
    Instruction,
}

/// One thing that is wrong or odd.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The check that found it.
    pub check: Check,
    /// The file; a member of a package is `package!member`.
    pub file: String,
    /// The file and the place inside it.
    pub place: String,
    /// The offset in the file or, inside something compressed, in the inflated data.
    pub offset: Option<u64>,
    /// The GPU that the image is for.
    pub target: Option<TargetId>,
    /// The mangled name of the kernel that it is about.
    pub kernel: Option<String>,
    /// What is wrong. It may quote text from the input.
    pub message: String,
    /// How many times the image has this. Notes of one kind are given once, for the first kernel.
    pub count: usize,
    /// The address of the image or the bundle.
    pub uri: Option<Uri>,
    /// The address of the instruction that it is about, as a listing shows it.
    pub address: Option<u64>,
    /// That of the instruction which this one must wait for.
    pub earlier_address: Option<u64>,
    /// The same for findings that differ only in their figures.
    #[doc(hidden)]
    #[serde(skip)]
    pub kind: &'static str,
}

impl Finding {
    pub(super) fn new(
        severity: Severity,
        check: Check,
        at: &Location,
        message: impl fmt::Display,
    ) -> Self {
        Self {
            severity,
            check,
            file: at.file(),
            place: at.to_string(),
            offset: None,
            target: None,
            kernel: None,
            message: message.to_string(),
            count: 1,
            uri: at.uri(),
            address: None,
            earlier_address: None,
            kind: "",
        }
    }

    /// Damage is a finding. Anything else, such as a missing file, means that there is no verdict.
    pub(super) fn of_error(error: Error) -> Result<Self> {
        let check = match error.kind() {
            ErrorKind::Checksum => Check::Hash,
            ErrorKind::Truncated | ErrorKind::Malformed => Check::Structure,
            _ => return Err(error),
        };
        let Some(location) = error.location() else { return Err(error) };
        let finding = Self::new(Severity::Error, check, location, error.cause());
        Ok(Self { offset: error.offset(), ..finding })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.place)?;
        if let Some(offset) = self.offset {
            write!(f, "offset {offset:#x}: ")?;
        }
        if let Some(kernel) = &self.kernel {
            write!(f, "kernel {kernel}: ")?;
        }
        f.write_str(&self.message)
    }
}
