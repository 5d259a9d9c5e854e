//! The metadata notes that YAML gives again, to the byte.

use super::input::Input;
use super::sections::Place;
use crate::asm::metadata::note_of_yaml;
use crate::base::text::is_unprintable;
use crate::code_object::builder::contents::Contents;
use crate::code_object::{CodeObject, Note, OsAbi, notes};
use crate::metadata::yaml::{self, Dialect};

/// A note's sizes, its type and `AMDGPU`, with its padding.
const HEADER_SIZE: u64 = 20;

pub struct Document {
    /// Where the whole note is.
    pub place: Place,
    pub size: u64,
    pub yaml: String,
}

/// One item for each metadata note; `None` if it must be given as data.
pub fn read(object: &CodeObject, input: &Input) -> Vec<Option<Document>> {
    // Damaged notes are data like any other.
    let notes = object.notes().unwrap_or_default();
    let metadata = notes.iter().filter(|note| note.is(notes::METADATA));
    metadata.map(|note| Document::of(note, input)).collect()
}

impl Document {
    fn of(note: &Note, input: &Input) -> Option<Self> {
        let os_abi = input.builder.os_abi();
        let is_hsa = os_abi == OsAbi::Hsa;
        // The directives add to this one, whatever the current section is.
        let index = input.sections.list.iter().position(|section| section.name == ".note")?;
        let section = &input.sections.list[index];
        let offset =
            note.offset.checked_sub(section.header.span.offset)?.checked_sub(HEADER_SIZE)?;
        let rest = section.bytes.get(offset as usize..)?;

        let record = record_of(note.data)?;
        let is_in_turn = match is_hsa {
            true => section.header.is_allocated() && rest.starts_with(&record),
            // PAL's note is written at the end.
            false => rest == record,
        };
        if !is_in_turn
            || !offset.is_multiple_of(4)
            || section.is_namesake
            || section.group.is_some()
        {
            return None;
        }
        let yaml = yaml_of(note.data)?;
        let place = Place { section: index, offset };
        let is_exact = note_of_yaml(&yaml, os_abi)? == note.data;
        is_exact.then_some(Self { place, size: record.len() as u64, yaml })
    }
}

/// The note that the assembler makes for these contents.
fn record_of(data: &[u8]) -> Option<Vec<u8>> {
    let mut contents = Contents::default();
    contents.note(notes::METADATA, data, false).ok()?;
    Some(contents.sections.pop()?.data)
}

/// `None` if the text could end its block, or would act on a terminal.
fn yaml_of(data: &[u8]) -> Option<String> {
    let mut text = b"---\n".to_vec();
    yaml::transcode(data, Dialect::Llvm, &mut text).ok()?;
    text.extend(b"...\n");
    // No early exit, so that it is vectorised.
    let is_plain =
        text.iter().fold(true, |all, &byte| all & (matches!(byte, b' '..=b'~') | (byte == b'\n')));
    let text = String::from_utf8(text).ok()?;
    let is_printable = is_plain || text.chars().all(|c| c == '\n' || !is_unprintable(c));
    let ends_block = memchr::memmem::find(text.as_bytes(), b".end_amdgpu_").is_some();
    (is_printable && !ends_block).then_some(text)
}
