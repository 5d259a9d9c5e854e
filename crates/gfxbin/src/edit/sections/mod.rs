//! Adding and removing the sections of ELF and COFF objects that no linker copies to its output.
//!
//! Symbols keep their numbers, so relocations, COMDAT groups, `llvm_addrsig` and whatever else
//! refers to them need not be understood to stay right.

mod coff;
mod elf;

use super::Rope;
use crate::{Bytes, Error, Result};

/// A name and contents.
pub type NewSection = (Vec<u8>, Bytes);

/// `object` without the sections whose names are `doomed`, and with `added` after the others,
/// marked as excluded from the link.
pub fn edit(object: &Bytes, doomed: impl Fn(&[u8]) -> bool, added: &[NewSection]) -> Result<Rope> {
    match object.starts_with(crate::elf::MAGIC) {
        true => elf::edit(object, &doomed, added),
        false => coff::edit(object, &doomed, added),
    }
}

/// The index that each section has once some are gone.
struct Renumbering(Vec<Option<u32>>);

impl Renumbering {
    fn new(is_kept: impl IntoIterator<Item = bool>) -> Self {
        let mut next = 0..;
        Self(is_kept.into_iter().map(|is_kept| is_kept.then(|| next.next())?).collect())
    }

    fn removes_any(&self) -> bool {
        self.0.contains(&None)
    }

    /// `None` for a section that is removed. An index that was out of range stays so.
    fn get(&self, old: u32) -> Option<u32> {
        self.0.get(old as usize).copied().unwrap_or(Some(old))
    }
}

/// A string table with only the strings at the offsets `used`, each where it was.
fn prune_strings(table: &[u8], mut used: Vec<usize>) -> Vec<u8> {
    used.sort_unstable();
    let mut pruned = Vec::new();
    for offset in used {
        // One string can be the end of another.
        if (pruned.len()..table.len()).contains(&offset) {
            pruned.resize(offset, 0);
            pruned.extend(crate::elf::until_nul(&table[offset..]));
            pruned.push(0);
        }
    }
    pruned
}

fn cannot_remove(offset: u64, name: &[u8], reason: &str) -> Error {
    let name = name.escape_ascii();
    Error::unsupported(offset, format_args!("section {name} cannot be removed: {reason}"))
}

/// Sections that overlap would each be copied, so a small file could ask for a huge one.
fn check_no_overlap(copied: u64, object: &[u8]) -> Result<()> {
    match copied <= object.len() as u64 {
        true => Ok(()),
        false => Err(Error::malformed(0, "the sections overlap")),
    }
}
