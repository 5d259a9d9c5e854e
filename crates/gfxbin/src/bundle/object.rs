//! The object bundle: one section for each entry, in the host's object file.

use super::Entry;
use super::binary::MAGIC;
use crate::container::host::Region;

/// The entry that a section holds, if its name says that it is one.
pub(crate) fn entry(section: &Region) -> Option<Entry> {
    section.name.strip_prefix(MAGIC).map(|id| Entry::new(id, section.span))
}
