//! A piece of a debug section while it is written: bytes, and the places in them that hold addresses.

use crate::base::{Result, leb128};
use crate::code_object::builder::RelocationKind;
use crate::code_object::builder::contents::{Contents, Place, Relocation, SectionId};

pub(super) const ADDRESS_SIZE: u8 = 8;
/// Distances in code are counted in units of this many bytes.
pub(super) const INSTRUCTION_ALIGN: u8 = 4;

/// A place in a section.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub section: SectionId,
    pub offset: u64,
}

impl Address {
    pub fn start_of(section: SectionId) -> Self {
        Self { section, offset: 0 }
    }

    pub fn end_of(section: SectionId, contents: &Contents) -> Self {
        Self { section, offset: contents.end_of(section) }
    }
}

pub(super) struct Chunk {
    /// The end of the section that it will be appended to.
    start: Address,
    pub bytes: Vec<u8>,
    references: Vec<Reference>,
}

struct Reference {
    offset: u64,
    kind: RelocationKind,
    target: Address,
}

/// Four bytes that are to hold the length of what follows them.
#[must_use]
pub(super) struct OpenLength(usize);

impl Chunk {
    /// An empty one for the section called `name`.
    pub fn for_section(name: &str, contents: &mut Contents) -> Self {
        let section = contents.section(name);
        let start = Address::end_of(section, contents);
        Self { start, bytes: Vec::new(), references: Vec::new() }
    }

    /// Where the next byte will be.
    pub fn here(&self) -> Address {
        Address { offset: self.start.offset + self.bytes.len() as u64, ..self.start }
    }

    pub fn u8(&mut self, value: u8) {
        self.bytes.push(value);
    }

    pub fn u16(&mut self, value: u16) {
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn u32(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn u64(&mut self, value: u64) {
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn uleb(&mut self, value: impl Into<u64>) {
        leb128::push_unsigned(&mut self.bytes, value.into());
    }

    pub fn sleb(&mut self, value: i64) {
        leb128::push_signed(&mut self.bytes, value);
    }

    /// `text` and a NUL.
    pub fn string(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.u8(0);
    }

    pub fn address(&mut self, target: Address) {
        self.reference(RelocationKind::Abs64, target);
    }

    /// The offset of `target` in its section, once that is linked.
    pub fn section_offset(&mut self, target: Address) {
        self.reference(RelocationKind::Abs32, target);
    }

    pub fn reference(&mut self, kind: RelocationKind, target: Address) {
        self.references.push(Reference { offset: self.here().offset, kind, target });
        self.bytes.resize(self.bytes.len() + kind.size(), 0);
    }

    /// Adds zeros up to a multiple of `align` in the section.
    pub fn pad(&mut self, align: u8) {
        let gap = self.here().offset.wrapping_neg() % u64::from(align);
        self.bytes.resize(self.bytes.len() + gap as usize, 0);
    }

    pub fn open_length(&mut self) -> OpenLength {
        self.u32(0);
        OpenLength(self.bytes.len())
    }

    pub fn close_length(&mut self, OpenLength(start): OpenLength) {
        let length = ((self.bytes.len() - start) as u32).to_le_bytes();
        self.bytes[start - length.len()..start].copy_from_slice(&length);
    }

    /// Appends it to its section, and returns where it starts.
    pub fn finish(self, contents: &mut Contents) -> Result<Address> {
        let section = self.start.section;
        contents.append(section, &self.bytes)?;
        for Reference { offset, kind, target } in self.references {
            let symbol = contents.unnamed_symbol(Place::In(target.section, target.offset));
            let relocation = Relocation { offset, kind, symbol, addend: 0 };
            contents.sections[section].relocations.push(relocation);
        }
        Ok(self.start)
    }
}
