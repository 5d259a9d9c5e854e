//! Reading a code object's DWARF line table.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gimli::{
    DebugLineOffset, Dwarf, DwarfSections, EndianSlice, LineProgramHeader, LittleEndian,
    Section as _, SectionId,
};
use object::elf::SHF_COMPRESSED;

use super::source::{SourceRange, SourceTable};
use crate::base::text::escaped_name;
use crate::base::{Error, Result};
use crate::code_object::CodeObject;
use crate::format::elf::Section;

type DebugSection<'a> = EndianSlice<'a, LittleEndian>;

/// The sections that line tables and the heads of their units are in.
const NEEDED: [SectionId; 7] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];
const ADDRESS_SIZE: u8 = 8;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

/// Empty if the object has no line table.
pub(crate) fn source_table(object: &CodeObject<'_>) -> Result<SourceTable> {
    let Some(debug_line) = section_named(object, ".debug_line") else {
        return Ok(SourceTable::default());
    };
    let sections = DwarfSections::load(|id| debug_section(object, id))?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    read_lines(&dwarf).map_err(|error| {
        Error::malformed(debug_line.span.offset, format_args!("DWARF: {error}")).caused_by(error)
    })
}

fn section_named<'o, 'a>(object: &'o CodeObject<'a>, name: &str) -> Option<&'o Section<'a>> {
    object.sections().iter().find(|section| section.name == name.as_bytes())
}

/// Empty if the object has no such section.
fn debug_section<'a>(object: &CodeObject<'a>, id: SectionId) -> Result<Cow<'a, [u8]>> {
    let name = id.name();
    let Some(section) = section_named(object, name).filter(|_| NEEDED.contains(&id)) else {
        return Ok(Cow::default());
    };
    if section.flags.contains(SHF_COMPRESSED) {
        return Err(Error::unsupported(section.span.offset, format_args!("{name} is compressed")));
    }
    let mut bytes = Cow::Borrowed(object.elf().contents(section)?);
    if !object.is_linked() {
        relocate(object, section, bytes.to_mut());
    }
    Ok(bytes)
}

/// Fills in the offsets in other debug sections, and the places of the code.
fn relocate(object: &CodeObject<'_>, section: &Section, bytes: &mut [u8]) {
    for relocation in object.relocations(|relocated| relocated.span == section.span) {
        let Some(symbol) = relocation.symbol else { continue };
        let value = match relocation.target {
            Some(place) if object.section_of(&symbol).is_some_and(Section::is_executable) => place,
            _ => symbol.value.wrapping_add(relocation.addend),
        };
        let size = match relocation.kind {
            R_AMDGPU_ABS64 => size_of::<u64>(),
            R_AMDGPU_ABS32 => size_of::<u32>(),
            _ => continue,
        };
        let start = relocation.place.wrapping_sub(section.span.offset) as usize;
        if let Some(field) = bytes.get_mut(start..).and_then(|rest| rest.get_mut(..size)) {
            field.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
}

#[derive(Default)]
struct TableBuilder {
    files: Vec<Arc<str>>,
    file_indices: HashMap<Arc<str>, u32>,
    ranges: Vec<SourceRange>,
}

fn read_lines(dwarf: &Dwarf<DebugSection<'_>>) -> gimli::Result<SourceTable> {
    let mut table = TableBuilder::default();
    let mut programs = HashSet::default();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let mut unit = dwarf.unit(header)?;
        let Some(program) = unit.line_program.take() else { continue };
        if programs.insert(program.header().offset().0) {
            table.add_program(dwarf, unit.comp_dir, program)?;
        }
    }
    // Hand-written `.loc` directives give a line table, and no unit that refers to it.
    let mut offset = 0;
    while programs.is_empty() && offset < dwarf.debug_line.reader().len() {
        let program =
            dwarf.debug_line.program(DebugLineOffset(offset), ADDRESS_SIZE, None, None)?;
        let header = program.header();
        offset += usize::from(header.format().initial_length_size()) + header.unit_length();
        table.add_program(dwarf, None, program)?;
    }
    Ok(SourceTable::new(table.files, table.ranges))
}

impl TableBuilder {
    fn add_program<'a>(
        &mut self,
        dwarf: &Dwarf<DebugSection<'a>>,
        compiled_in: Option<DebugSection<'a>>,
        program: gimli::IncompleteLineProgram<DebugSection<'a>>,
    ) -> gimli::Result<()> {
        // By the program's number for a file.
        let mut files = HashMap::default();
        let mut open: Option<SourceRange> = None;
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            if let Some(range) = open.take() {
                self.add(SourceRange { end: row.address(), ..range });
            }
            let Some(line) = row.line().filter(|_| !row.end_sequence()) else { continue };
            let file = match files.get(&row.file_index()) {
                Some(&known) => known,
                None => {
                    let file = path_of(dwarf, compiled_in, header, row.file_index())?
                        .map(|path| self.file(&path));
                    *files.entry(row.file_index()).or_insert(file)
                }
            };
            let start = row.address();
            open =
                file.map(|file| SourceRange { start, end: start, file, line: line.get() as u32 });
        }
        Ok(())
    }

    fn add(&mut self, range: SourceRange) {
        match self.ranges.last_mut() {
            _ if range.end <= range.start => {}
            Some(last)
                if (last.end, last.file, last.line) == (range.start, range.file, range.line) =>
            {
                last.end = range.end;
            }
            _ => self.ranges.push(range),
        }
    }

    fn file(&mut self, path: &[u8]) -> u32 {
        *self.file_indices.entry(escaped_name(path).into()).or_insert_with_key(|path| {
            self.files.push(path.clone());
            self.files.len() as u32 - 1
        })
    }
}

/// The compiler's directory, the file's own and its name, from the last of them that is absolute.
fn path_of<'a>(
    dwarf: &Dwarf<DebugSection<'a>>,
    compiled_in: Option<DebugSection<'a>>,
    header: &LineProgramHeader<DebugSection<'a>>,
    file: u64,
) -> gimli::Result<Option<Vec<u8>>> {
    let Some(entry) = header.file(file) else { return Ok(None) };
    // The first directory is the compiler's.
    let directory = entry.directory(header).filter(|_| entry.directory_index() != 0);
    let directory = directory.map(|directory| dwarf.attr_line_string(directory)).transpose()?;
    let first_directory =
        header.directory(0).map(|first| dwarf.attr_line_string(first)).transpose()?;
    let name = dwarf.attr_line_string(entry.path_name())?;

    let mut path = Vec::new();
    for part in [compiled_in.or(first_directory), directory, Some(name)].into_iter().flatten() {
        if part.starts_with(b"/") || is_on_windows(&part) {
            path.clear();
        }
        let separator = if is_on_windows(&path) { b'\\' } else { b'/' };
        if path.last().is_some_and(|&last| last != separator) {
            path.push(separator);
        }
        path.extend_from_slice(&part);
    }
    Ok(Some(path))
}

fn is_on_windows(path: &[u8]) -> bool {
    matches!(path, [b'\\', ..] | [_, b':', b'\\' | b'/', ..])
}
