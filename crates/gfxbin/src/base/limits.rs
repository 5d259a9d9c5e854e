//! Every cap on what an input may ask for. Each is far above what real packages need.

use super::{Error, ErrorKind, Result};

/// A cap on a count or a size that an input controls.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted, in the plural.
    pub what: &'static str,
    /// The largest value that is accepted.
    pub max: u64,
}

impl Limit {
    pub(crate) fn check(self, value: u64) -> Result<()> {
        if value <= self.max {
            return Ok(());
        }
        let Self { what, max } = self;
        Err(Error::new(ErrorKind::Limit, format_args!("{value} {what}; the limit is {max}")))
    }
}

/// Archives, compressed streams and bundles inside each other.
pub const NESTING: Limit = Limit { what: "levels of nested archives", max: 16 };
/// The size of one compressed bundle, member or stream, once inflated.
pub const INFLATED_SIZE: Limit = Limit { what: "inflated bytes", max: 64 << 30 };
/// All that the archives and streams in one file inflate to, if that is more than [`EXPANSION`].
pub const TOTAL_INFLATED: Limit = Limit { what: "bytes inflated from one file", max: 8 << 30 };
/// How many times its own size a larger file may inflate to. Real packages stay under 20.
pub const EXPANSION: u64 = 250;
/// The entries of one tar or cpio archive, and the names in a container image's file system.
pub const ARCHIVE_ENTRIES: Limit = Limit { what: "entries in an archive", max: 1 << 23 };
/// All the headers of one such entry, with its extended attributes.
pub const ENTRY_HEADERS: Limit = Limit { what: "bytes in an entry's headers", max: 16 << 20 };
/// Its path, or the target of a link. Linux allows 4,096 bytes.
pub const ENTRY_PATH: Limit = Limit { what: "bytes in a path", max: 16 << 10 };
/// An index, a manifest or a configuration of a container image. Registries allow 4 MiB.
pub const IMAGE_DOCUMENT: Limit = Limit { what: "bytes in an image's manifest", max: 16 << 20 };
/// The manifests and indexes in one container image file or folder.
pub const IMAGE_MANIFESTS: Limit = Limit { what: "manifests in an image", max: 4096 };
/// The layers of one manifest. Docker allows 127.
pub const IMAGE_LAYERS: Limit = Limit { what: "layers in a manifest", max: 1024 };
/// How many times its own size the sections, the segments or the symbol names of an ELF file may
/// add up to. They can overlap, and each is read on its own.
pub const REUSE: u64 = 16;
/// The strings of one OffloadBinary entry. Producers write two or three.
pub const OFFLOAD_STRINGS: Limit = Limit { what: "strings in an entry", max: 1024 };
/// The entries of one bundle.
pub const BUNDLE_ENTRIES: Limit = Limit { what: "bundle entries", max: 1 << 16 };
/// The entries for unknown processors in one bundle for which `size` works out a saving.
pub const UNKNOWN_PROCESSORS: Limit = Limit { what: "unknown processors in a bundle", max: 32 };
/// The length of a bundle entry's ID.
pub const ID_LENGTH: Limit = Limit { what: "bytes in an entry ID", max: 4096 };
/// The entries of an AOTriton archive, the rows of a kernel cache, or a list of a Tensile index.
pub const STORE_ENTRIES: Limit = Limit { what: "entries in a store", max: 1 << 21 };
/// The directory of an AOTriton archive, once inflated. Real ones have some kilobytes.
pub const STORE_DIRECTORY: Limit = Limit { what: "bytes in a directory", max: 64 << 20 };
/// The name of a store's entry. MIOpen's are its compiler flags, of a few kilobytes.
pub const VARIANT_NAME: Limit = Limit { what: "bytes in a variant's name", max: 1 << 20 };
/// What a Tensile index in zlib inflates to.
pub const TENSILE_INDEX: Limit = Limit { what: "bytes in a Tensile index", max: 2 << 30 };
/// Maps and lists inside each other in metadata.
pub const METADATA_DEPTH: Limit = Limit { what: "levels of nested metadata", max: 64 };
/// Violations of the schema in one metadata note. Checking stops there.
pub const SCHEMA_VIOLATIONS: Limit = Limit { what: "violations of the schema", max: 100_000 };
/// The names of one code object's functions and labels. They can overlap in the file.
pub const CODE_NAMES: Limit = Limit { what: "bytes in the names of code symbols", max: 1 << 30 };
/// The code of one function whose control flow is followed.
pub const FUNCTION_SIZE: Limit = Limit { what: "bytes in one function", max: 256 << 20 };
/// How many jumps in a row an address is followed through, to a further jump. That is then listed
/// as unresolved.
pub const JUMP_ROUNDS: usize = 4;
/// The loads under way that `verify` carries between blocks, for each instruction of a function.
/// Past this, a note says that its waits were not all checked.
pub const CARRIED_LOADS: usize = 128;
/// The paths from one instruction on which `verify` looks for missing wait states. Past this, a
/// note says that they were not all checked.
pub const HAZARD_PATHS: usize = 64;
/// The errors of one kind that `verify` lists for one function. The rest are counted.
pub const LISTED_FAULTS: usize = 100;
/// The demangler's recursion. A name past this is shown mangled.
pub const DEMANGLE_DEPTH: Limit = Limit { what: "levels in a mangled name", max: 256 };
/// The length of a demangled name. A name past this is shown mangled.
pub const DEMANGLED_LENGTH: Limit = Limit { what: "bytes in a demangled name", max: 1 << 20 };
/// The kernels on a report page, and its changes. A browser takes seconds for many more.
pub const PAGE_KERNELS: Limit = Limit { what: "kernels on a page", max: 1_000_000 };
/// Their names, in all spellings. A browser's longest string has 512 MiB.
pub const PAGE_NAMES_SIZE: Limit = Limit { what: "bytes of names on a page", max: 256 << 20 };
/// The size of a code object that is built or assembled.
pub const BUILT_SIZE: Limit = Limit { what: "bytes in a new code object", max: 2 << 30 };
/// Its sections. More would need ELF's extended numbering, which no GPU loader reads.
pub const BUILT_SECTIONS: Limit = Limit { what: "sections in a new code object", max: 0xfefe };
/// Brackets and operators inside each other, in assembler source or in a condition.
pub const EXPRESSION_DEPTH: Limit = Limit { what: "levels in an expression", max: 256 };
/// Macros, repetitions and included files inside each other. LLVM stops at 20 macros.
pub const EXPANSION_DEPTH: Limit =
    Limit { what: "levels of macros, repetitions and included files", max: 100 };
/// The statements that are read in all of them, for one source.
pub const EXPANDED_STATEMENTS: Limit = Limit { what: "expanded statements", max: 50_000_000 };
/// Their text, with comments and the branches that are not taken.
pub const EXPANDED_SIZE: Limit = Limit { what: "bytes of expanded source", max: 2 << 30 };
/// What arguments add to an expansion and to those around it.
pub const ARGUMENT_SIZE: Limit =
    Limit { what: "bytes of arguments in open expansions", max: 16 << 20 };
/// The parameters of one macro.
pub const MACRO_PARAMETERS: Limit = Limit { what: "parameters of a macro", max: 1024 };
/// The numbered parts of one section. Each holds room for all that comes before it.
pub const SUBSECTIONS: Limit = Limit { what: "subsections of a section", max: 128 };
/// How often a source is read, if sizes in it depend on later labels.
pub const LAYOUT_PASSES: Limit = Limit { what: "passes over the source", max: 64 };
/// What those passes make and throw away, if there are more than four; and what any but the first
/// would add to the next.
pub const DISCARDED_SIZE: Limit = Limit { what: "bytes for unsettled passes", max: 256 << 20 };
/// The errors that are reported for one source. It is not read further.
pub const DIAGNOSTICS: Limit = Limit { what: "errors in one source", max: 1000 };
