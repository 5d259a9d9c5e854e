//! What objects and images share: the file header, the sections and the symbols.

use object::coff::{CoffHeader, Symbol, SymbolTable};
use object::pe::{self, ImageFileHeader, ImageSectionHeader};
use object::{LittleEndian as LE, U32, pod};

use crate::base::{Error, Result, Span};
use crate::format::common::malformed_at;
use crate::format::common::pack::Packed;
use crate::format::common::refusals::{overlapping_section, stray_reference, stray_symbol};
use crate::io::cursor::Cursor;
use crate::io::patch::{Patch, Shifts, padded, padded_like};
use crate::io::{Bytes, Rope};

/// The headers of a host file as they will be written, and the other changes so far.
pub struct CoffLayout<'a> {
    pub data: &'a [u8],
    header_offset: u64,
    header: ImageFileHeader,
    table_offset: u64,
    /// What is added at the end of an image's headers, for a longer section table.
    header_growth: Span,
    old_sections: &'a [ImageSectionHeader],
    /// Those after the old ones are new, and have their final file offsets.
    pub sections: Vec<ImageSectionHeader>,
    symbols: SymbolTable<'a>,
    pub patch: Patch,
    pub shifts: Shifts,
}

impl<'a> CoffLayout<'a> {
    pub fn read(bytes: &'a Bytes, header_offset: u64) -> Result<Self> {
        let data = &**bytes;
        let mut table_offset = header_offset;
        let header = *ImageFileHeader::parse(data, &mut table_offset).map_err(malformed_at(0))?;
        let table = header.sections(data, table_offset).map_err(malformed_at(0))?;
        let old_sections = table.iter().as_slice();
        Ok(Self {
            data,
            header_offset,
            header,
            table_offset,
            header_growth: Span::default(),
            old_sections,
            sections: old_sections.to_vec(),
            symbols: header.symbols(data).map_err(malformed_at(0))?,
            patch: Patch::new(bytes),
            shifts: Shifts::default(),
        })
    }

    pub fn name_of(&self, section: &'a ImageSectionHeader) -> Result<&'a [u8]> {
        section.name(self.symbols.strings()).map_err(malformed_at(0))
    }

    /// The end of the sections, and of the symbols and strings that MinGW's images have.
    pub fn extent(&self) -> Result<u64> {
        let sections_end = self.sections_end();
        if self.header.pointer_to_symbol_table() == 0 {
            return Ok(sections_end);
        }
        let strings_offset = self.symbol_offset(self.symbols.len());
        let strings_size = Cursor::at(self.data, strings_offset, "the string table").u32()?;
        Ok(sections_end.max(strings_offset + u64::from(strings_size)))
    }

    /// The section that `packed` is for.
    pub fn section_of(&self, packed: &Packed) -> Result<(usize, &'a ImageSectionHeader)> {
        let index = self.section_at(packed.old.offset)?;
        let section = &self.old_sections[index];
        if section.number_of_relocations.get(LE) > 0 {
            return Err(stray_reference(packed.old.offset));
        }
        Ok((index, section))
    }

    /// Gives section `index` new raw data, so that what follows stays at a multiple of `align`.
    pub fn set_raw_data(&mut self, index: usize, contents: Rope, align: u64) {
        let old = raw_span(&self.old_sections[index]);
        let contents = padded_like(contents, old.size, align);
        self.sections[index].size_of_raw_data.set(LE, contents.len() as u32);
        self.shifts.resize(old, contents.len());
        self.patch.replace(old, contents);
    }

    /// Inserts `contents` at `offset`, which follows every change of size so far.
    pub fn insert(&mut self, offset: u64, contents: Rope) {
        self.shifts.resize(Span::new(offset, 0), contents.len());
        self.patch.replace(Span::new(offset, 0), contents);
    }

    /// Makes the headers of an image longer. No other size may have changed yet.
    pub fn widen_headers(&mut self, old_size: u64, new_size: u64) {
        self.header_growth = Span::between(old_size, new_size);
        self.shifts.resize(Span::new(old_size, 0), self.header_growth.size);
    }

    /// Where the section table would end with `added` more headers.
    pub fn table_end(&self, added: usize) -> u64 {
        self.table_offset
            + ((self.old_sections.len() + added) * pe::IMAGE_SIZEOF_SECTION_HEADER) as u64
    }

    /// The end of the last raw data.
    pub fn sections_end(&self) -> u64 {
        self.old_sections.iter().map(|section| raw_span(section).end()).max().unwrap_or(0)
    }

    /// The changed file, with every file offset in its headers moved.
    pub fn finish(mut self) -> Result<Rope> {
        for section in &mut self.sections[..self.old_sections.len()] {
            shift(&mut section.pointer_to_raw_data, &self.shifts);
            shift(&mut section.pointer_to_relocations, &self.shifts);
            shift(&mut section.pointer_to_linenumbers, &self.shifts);
        }
        shift(&mut self.header.pointer_to_symbol_table, &self.shifts);
        self.header.number_of_sections.set(LE, self.sections.len() as u16);
        self.patch.set(self.header_offset, &self.header);
        if self.header_growth.size == 0 {
            self.patch.set_all(self.table_offset, &self.sections);
        } else {
            let table = Rope::from(pod::bytes_of_slice(&self.sections).to_vec());
            let old = Span::between(self.table_offset, self.header_growth.offset);
            self.patch.replace(old, padded(table, old.size + self.header_growth.size));
        }
        let resized = self.patch.finish()?;
        if resized.len() > u32::MAX.into() {
            return Err(too_large());
        }
        Ok(resized)
    }

    /// The index of the one section that holds the byte at `offset`.
    fn section_at(&self, offset: u64) -> Result<usize> {
        let spans = self.old_sections.iter().map(raw_span).enumerate();
        let mut holding = spans.filter(|(_, span)| (span.offset..span.end()).contains(&offset));
        match (holding.next(), holding.next()) {
            (Some((index, _)), None) => Ok(index),
            _ => Err(overlapping_section(offset)),
        }
    }

    fn symbol_offset(&self, index: usize) -> u64 {
        u64::from(self.header.pointer_to_symbol_table()) + (index * pe::IMAGE_SIZEOF_SYMBOL) as u64
    }

    /// Moves the symbols of the section `old_index` with its bundles, into the section `new_index`.
    pub fn move_symbols(
        &mut self,
        packed: &Packed,
        old_index: usize,
        new_index: usize,
    ) -> Result<()> {
        // Sections count from 1.
        let section_number = object::SectionIndex(old_index + 1);
        for (index, symbol) in self.symbols.iter() {
            if symbol.section() != Some(section_number) {
                continue;
            }
            let offset = self.symbol_offset(index.0);
            let new = packed.moved_symbol(Span::new(symbol.value().into(), 0));
            let mut moved = *symbol;
            moved.value.set(LE, new.ok_or_else(|| stray_symbol(offset))?.offset as u32);
            moved.section_number.set(LE, new_index as u16 + 1);
            self.patch.set(offset, &moved);
            if symbol.has_aux_section() {
                let mut definition = *self.symbols.aux_section(index).map_err(malformed_at(0))?;
                definition.length.set(LE, packed.contents.len() as u32);
                definition.check_sum.set(LE, 0);
                self.patch.set(self.symbol_offset(index.0 + 1), &definition);
            }
        }
        Ok(())
    }
}

/// The bytes that a section takes in the file.
fn raw_span(section: &ImageSectionHeader) -> Span {
    match section.pointer_to_raw_data.get(LE) {
        0 => Span::default(),
        offset => Span::new(offset.into(), section.size_of_raw_data.get(LE).into()),
    }
}

pub fn too_large() -> Error {
    Error::unsupported(0, "the file would be larger than the 4 GiB that its format can address")
}

pub fn shift(offset: &mut U32<LE>, shifts: &Shifts) {
    offset.set(LE, shifts.moved(offset.get(LE).into()) as u32);
}
