//! What the command, the Python package and the tests need beyond the library's API: raw formats
//! for the stand-ins of other tools, and the parts of a safe write. It may change in any release.

pub use crate::analysis::descriptors::descriptor_sources;
pub use crate::analysis::details::{
    ArgumentRow, KernelDetails, KernelMatch, kernel_details, kernel_matches,
};
pub use crate::analysis::diff::code::{CodePair, code as code_pairs};
pub use crate::analysis::metadata::map_metadata;
pub use crate::analysis::occupancy::Misfit;
pub use crate::analysis::spilling::{CalleeSpills, Cap, SpillCause, SpillSites, Spilling};
pub use crate::asm::diagnostic::Excerpt;
pub use crate::asm::listing::{Listing, check_source};
pub use crate::asm::target::os_of_triple;
pub use crate::base::number::split_llvm_radix;
pub use crate::base::parallel::try_spawn;
pub use crate::base::text;
pub use crate::code_object::descriptor::lister::DescriptorLister;
pub use crate::code_object::flags::{ElfFlags, FeatureSetting, FlagsLayout};
pub use crate::code_object::note_area::NoteArea;
pub use crate::code_object::notes::{Note, NoteContents};
pub use crate::format::archive::ar::write as write_archive;
pub use crate::format::bundle::compressed;
pub use crate::format::elf;
pub use crate::format::host::sections;
pub use crate::image::names::template_name;
pub use crate::io::{Output, discard_unfinished, save_all};
pub use crate::metadata::hsa::check::{
    check as check_schema, check_encoded as check_encoded_schema,
};
pub use crate::rewrite::{Content, Guard};
pub use crate::runtime::matcher::PLAIN_TABLE_LIMIT;
pub use crate::runtime::modes::modes;
pub use crate::target::EntryId;
pub use crate::walk::uri_bytes;

/// MessagePack, as metadata notes hold it.
pub mod msgpack {
    pub use crate::metadata::msgpack::{encode, parse, sorted};
}

/// YAML, in the standard's dialect and in LLVM's.
pub mod yaml {
    pub use crate::metadata::yaml::{Dialect, parse, to_string, transcode};
}
