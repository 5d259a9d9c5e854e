//! The compilation unit that describes an assembler source itself, for `-g`.

use gimli::constants::*;

use super::chunk::{ADDRESS_SIZE, Address, Chunk};
use crate::base::Result;
use crate::code_object::builder::contents::{Contents, SectionId};

const PRODUCER: &str = concat!("gfxbin ", env!("CARGO_PKG_VERSION"));

const UNIT_ABBREVIATION: u8 = 1;
const LABEL_ABBREVIATION: u8 = 2;
const NO_SEGMENT_SELECTOR: u8 = 0;

pub(super) struct Label {
    pub name: String,
    pub file: u32,
    pub line: u32,
    pub address: Address,
}

pub(super) struct Unit<'a> {
    pub version: u16,
    pub name: &'a [u8],
    pub directory: &'a [u8],
    pub line_table: Address,
    /// Those with instructions. There is at least one.
    pub sections: &'a [SectionId],
    pub labels: &'a [Label],
}

impl Unit<'_> {
    pub fn write(&self, contents: &mut Contents) -> Result<()> {
        let mut info = Chunk::for_section(".debug_info", contents);
        // DWARF 2 cannot describe more than the first section.
        let has_ranges = self.sections.len() > 1 && self.version >= 3;
        let abbreviations = self.write_abbreviations(has_ranges, contents)?;
        self.write_address_ranges(info.here(), contents)?;

        let length = info.open_length();
        info.u16(self.version);
        if self.version >= 5 {
            info.bytes.extend([DW_UT_compile.0, ADDRESS_SIZE]);
            info.section_offset(abbreviations);
        } else {
            info.section_offset(abbreviations);
            info.u8(ADDRESS_SIZE);
        }
        info.uleb(UNIT_ABBREVIATION);
        info.section_offset(self.line_table);
        if !has_ranges {
            info.address(Address::start_of(self.sections[0]));
            info.address(Address::end_of(self.sections[0], contents));
        } else if self.version >= 5 {
            info.section_offset(self.write_range_list(contents)?);
        } else {
            info.section_offset(self.write_old_range_list(contents)?);
        }
        info.string(self.name);
        if !self.directory.is_empty() {
            info.string(self.directory);
        }
        info.string(PRODUCER.as_bytes());
        // Every assembler uses this code, since DWARF 2 had no other.
        info.u16(DW_LANG_Mips_Assembler.0);
        for label in self.labels {
            label.write(&mut info);
        }
        info.u8(0);
        info.close_length(length);
        info.finish(contents).map(drop)
    }

    fn write_abbreviations(&self, has_ranges: bool, contents: &mut Contents) -> Result<Address> {
        let offset_form = if self.version >= 4 { DW_FORM_sec_offset } else { DW_FORM_data4 };
        let mut of_unit = vec![(DW_AT_stmt_list, offset_form)];
        if has_ranges {
            of_unit.push((DW_AT_ranges, offset_form));
        } else {
            of_unit.extend([(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_addr)]);
        }
        of_unit.push((DW_AT_name, DW_FORM_string));
        if !self.directory.is_empty() {
            of_unit.push((DW_AT_comp_dir, DW_FORM_string));
        }
        of_unit.extend([(DW_AT_producer, DW_FORM_string), (DW_AT_language, DW_FORM_data2)]);

        let mut out = Chunk::for_section(".debug_abbrev", contents);
        out.bytes.extend([UNIT_ABBREVIATION, DW_TAG_compile_unit.0 as u8, DW_CHILDREN_yes.0]);
        write_attributes(&of_unit, &mut out);
        out.bytes.extend([LABEL_ABBREVIATION, DW_TAG_label.0 as u8, DW_CHILDREN_no.0]);
        write_attributes(&Label::ATTRIBUTES, &mut out);
        out.u8(0);
        out.finish(contents)
    }

    /// `.debug_aranges`, which leads from an address to the unit.
    fn write_address_ranges(&self, unit: Address, contents: &mut Contents) -> Result<Address> {
        const VERSION: u16 = 2;
        let mut out = Chunk::for_section(".debug_aranges", contents);
        let length = out.open_length();
        out.u16(VERSION);
        out.section_offset(unit);
        out.bytes.extend([ADDRESS_SIZE, NO_SEGMENT_SELECTOR]);
        out.pad(2 * ADDRESS_SIZE);
        for &section in self.sections {
            out.address(Address::start_of(section));
            out.u64(contents.end_of(section));
        }
        end_pairs(&mut out);
        out.close_length(length);
        out.finish(contents)
    }

    fn write_range_list(&self, contents: &mut Contents) -> Result<Address> {
        let mut out = Chunk::for_section(".debug_rnglists", contents);
        let length = out.open_length();
        out.u16(self.version);
        out.bytes.extend([ADDRESS_SIZE, NO_SEGMENT_SELECTOR]);
        let offset_count = 0;
        out.u32(offset_count);
        let list = out.here();
        for &section in self.sections {
            out.u8(DW_RLE_start_length.0);
            out.address(Address::start_of(section));
            out.uleb(contents.end_of(section));
        }
        out.u8(DW_RLE_end_of_list.0);
        out.close_length(length);
        out.finish(contents)?;
        Ok(list)
    }

    /// That of DWARF 3 and 4.
    fn write_old_range_list(&self, contents: &mut Contents) -> Result<Address> {
        const SELECT_BASE: u64 = u64::MAX;
        let mut out = Chunk::for_section(".debug_ranges", contents);
        for &section in self.sections {
            out.u64(SELECT_BASE);
            out.address(Address::start_of(section));
            out.u64(0);
            out.u64(contents.end_of(section));
        }
        end_pairs(&mut out);
        out.finish(contents)
    }
}

impl Label {
    const ATTRIBUTES: [(DwAt, DwForm); 4] = [
        (DW_AT_name, DW_FORM_string),
        (DW_AT_decl_file, DW_FORM_data4),
        (DW_AT_decl_line, DW_FORM_data4),
        (DW_AT_low_pc, DW_FORM_addr),
    ];

    fn write(&self, info: &mut Chunk) {
        info.uleb(LABEL_ABBREVIATION);
        // As in LLVM, which takes an underscore for a C compiler's prefix.
        info.string(self.name.strip_prefix('_').unwrap_or(&self.name).as_bytes());
        info.u32(self.file);
        info.u32(self.line);
        info.address(self.address);
    }
}

fn write_attributes(attributes: &[(DwAt, DwForm)], out: &mut Chunk) {
    for (name, form) in attributes {
        out.uleb(name.0);
        out.uleb(form.0);
    }
    out.bytes.extend([0, 0]);
}

fn end_pairs(out: &mut Chunk) {
    out.u64(0);
    out.u64(0);
}
