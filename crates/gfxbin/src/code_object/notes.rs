//! ELF notes.

use object::elf::{PT_NOTE, SHT_NOTE};

use super::CodeObject;
use crate::cursor::Cursor;
use crate::elf::until_nul;
use crate::{Result, Span};

/// An owner and a type, which together say what a note holds.
pub(crate) type NoteKind = (&'static [u8], u32);

pub(crate) const HSA_ISA_VERSION: NoteKind = (b"AMD", 3);
pub(crate) const METADATA: NoteKind = (b"AMDGPU", 32);

/// One note record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    /// The vendor's name, without its NUL.
    pub owner: &'a [u8],
    /// The type, whose meaning depends on the owner.
    pub kind: u32,
    /// The contents.
    pub data: &'a [u8],
    /// The offset of the contents in the code object.
    pub offset: u64,
}

impl Note<'_> {
    pub(crate) fn is(&self, kind: NoteKind) -> bool {
        (self.owner, self.kind) == kind
    }
}

impl<'a> CodeObject<'a> {
    /// Every note, from the sections or, if there are none, from the segments.
    pub fn notes(&self) -> Result<Vec<Note<'a>>> {
        let areas: Vec<Span> = if self.sections.is_empty() {
            self.elf.segments()?.iter().filter(|s| s.kind == PT_NOTE).map(|s| s.span).collect()
        } else {
            self.sections.iter().filter(|s| s.kind == SHT_NOTE).map(|s| s.span).collect()
        };
        let mut notes = Vec::new();
        for area in areas {
            let data = area.of(self.elf.data, "the note section")?;
            read_notes(data, area.offset, &mut notes)
                .map_err(|error| error.shifted(area.offset))?;
        }
        Ok(notes)
    }
}

/// AMD's notes are padded to 4 bytes, even in the old objects whose section is aligned to 8.
fn read_notes<'a>(data: &'a [u8], base: u64, notes: &mut Vec<Note<'a>>) -> Result<()> {
    let align = |cursor: &Cursor| Cursor::at(data, cursor.position().next_multiple_of(4), "a note");
    let mut cursor = Cursor::new(data, "a note");
    while cursor.rest().iter().any(|&byte| byte != 0) {
        let (owner_size, data_size, kind) = (cursor.u32()?, cursor.u32()?, cursor.u32()?);
        let owner = until_nul(cursor.bytes(owner_size.into())?);
        cursor = align(&cursor);
        let offset = base + cursor.position();
        notes.push(Note { owner, kind, data: cursor.bytes(data_size.into())?, offset });
        cursor = align(&cursor);
    }
    Ok(())
}
