//! `.debug_line`: which line of which file each instruction comes from.
//!
//! A table can be encoded in many ways. This one makes LLVM's choices, so that the bytes are equal.

use foldhash::HashMap;
use gimli::constants::*;

use super::chunk::{ADDRESS_SIZE, Address, Chunk, INSTRUCTION_ALIGN};
use super::files::{FileTable, LineStrings};
use crate::base::{Result, leb128};
use crate::code_object::builder::contents::{Contents, SectionId};

/// The least step in lines that a special opcode can take, and how many different steps there are.
const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;
/// The operands of each standard opcode. The special opcodes follow them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u8 = OPERAND_COUNTS.len() as u8 + 1;
/// The instructions that `DW_LNS_const_add_pc` passes.
const CONSTANT_STEP: u64 = ((u8::MAX - OPCODE_BASE) / LINE_RANGE) as u64;

/// The registers of DWARF's line state machine, but for the address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Location {
    pub file: u32,
    pub line: u32,
    pub column: u16,
    pub isa: u8,
    pub discriminator: u32,
    pub is_stmt: bool,
    pub basic_block: bool,
    pub prologue_end: bool,
    pub epilogue_begin: bool,
}

impl Default for Location {
    /// The state in which each sequence starts.
    fn default() -> Self {
        Self {
            file: 1,
            line: 1,
            column: 0,
            isa: 0,
            discriminator: 0,
            is_stmt: true,
            basic_block: false,
            prologue_end: false,
            epilogue_begin: false,
        }
    }
}

struct Row {
    offset: u64,
    location: Location,
}

/// The rows of one section.
struct Sequence {
    section: SectionId,
    rows: Vec<Row>,
}

#[derive(Default)]
pub(super) struct LineTable {
    pub files: FileTable,
    /// In the order of their first rows.
    sequences: Vec<Sequence>,
    positions: HashMap<SectionId, usize>,
}

impl LineTable {
    pub fn add_row(&mut self, address: Address, location: Location) {
        let Address { section, offset } = address;
        let position = *self.positions.entry(section).or_insert_with(|| {
            self.sequences.push(Sequence { section, rows: Vec::new() });
            self.sequences.len() - 1
        });
        self.sequences[position].rows.push(Row { offset, location });
    }

    /// The sections that have rows.
    pub fn sections(&self) -> Vec<SectionId> {
        let mut sections: Vec<_> = self.positions.keys().copied().collect();
        sections.sort_unstable();
        sections
    }

    /// Appends the table to `.debug_line`, and returns where it starts.
    pub fn write(
        &mut self,
        version: u16,
        working_directory: &[u8],
        contents: &mut Contents,
    ) -> Result<Address> {
        let mut out = Chunk::for_section(".debug_line", contents);
        let unit_length = out.open_length();
        out.u16(version);
        if version >= 5 {
            let segment_selector_size = 0;
            out.bytes.extend([ADDRESS_SIZE, segment_selector_size]);
        }
        let header_length = out.open_length();
        write_parameters(version, &mut out);
        if version >= 5 {
            let mut strings = LineStrings::new(Chunk::for_section(".debug_line_str", contents));
            self.files.write_described(working_directory, &mut out, &mut strings);
            strings.chunk.finish(contents)?;
        } else {
            self.files.write_inline(&mut out);
        }
        out.close_length(header_length);
        for sequence in &mut self.sequences {
            // Subsections come in any order, and a sequence can only go forwards.
            sequence.rows.sort_by_key(|row| row.offset);
            sequence.write(version, contents.end_of(sequence.section), &mut out);
        }
        out.close_length(unit_length);
        out.finish(contents)
    }
}

fn write_parameters(version: u16, out: &mut Chunk) {
    out.u8(INSTRUCTION_ALIGN);
    if version >= 4 {
        let operations_per_instruction = 1;
        out.u8(operations_per_instruction);
    }
    out.u8(Location::default().is_stmt.into());
    out.bytes.extend([LINE_BASE as u8, LINE_RANGE, OPCODE_BASE]);
    out.bytes.extend(OPERAND_COUNTS);
}

impl Sequence {
    fn write(&self, version: u16, end: u64, out: &mut Chunk) {
        let mut state = Location::default();
        let mut last_offset = None;
        for &Row { offset, location } in &self.rows {
            write_changes(&state, &location, version, out);
            if last_offset.is_none() {
                start_extended(DW_LNE_set_address, ADDRESS_SIZE.into(), out);
                out.address(Address { section: self.section, offset });
            }
            let lines = i64::from(location.line) - i64::from(state.line);
            write_row(lines, words_between(last_offset.unwrap_or(offset), offset), out);
            state = location;
            last_offset = Some(offset);
        }
        match words_between(last_offset.unwrap_or(end), end) {
            0 => {}
            CONSTANT_STEP => out.u8(DW_LNS_const_add_pc.0),
            words => write_standard(DW_LNS_advance_pc, words, out),
        }
        start_extended(DW_LNE_end_sequence, 0, out);
    }
}

fn words_between(start: u64, end: u64) -> u64 {
    end.saturating_sub(start) / u64::from(INSTRUCTION_ALIGN)
}

/// Sets all but the line and the address.
fn write_changes(old: &Location, new: &Location, version: u16, out: &mut Chunk) {
    if new.file != old.file {
        write_standard(DW_LNS_set_file, new.file.into(), out);
    }
    if new.column != old.column {
        write_standard(DW_LNS_set_column, new.column.into(), out);
    }
    if new.discriminator != 0 && version >= 4 {
        let mut operand = Vec::new();
        leb128::push_unsigned(&mut operand, new.discriminator.into());
        start_extended(DW_LNE_set_discriminator, operand.len() as u64, out);
        out.bytes.extend(operand);
    }
    if new.isa != old.isa {
        write_standard(DW_LNS_set_isa, new.isa.into(), out);
    }
    for (is_needed, opcode) in [
        (new.is_stmt != old.is_stmt, DW_LNS_negate_stmt),
        (new.basic_block, DW_LNS_set_basic_block),
        (new.prologue_end, DW_LNS_set_prologue_end),
        (new.epilogue_begin, DW_LNS_set_epilogue_begin),
    ] {
        out.bytes.extend(is_needed.then_some(opcode.0));
    }
}

/// Moves on by some lines and words, and adds a row there.
fn write_row(mut lines: i64, words: u64, out: &mut Chunk) {
    let is_far = special_opcode(lines, 0).is_none();
    if is_far {
        out.u8(DW_LNS_advance_line.0);
        out.sleb(std::mem::take(&mut lines));
    }
    if lines == 0 && words == 0 {
        out.u8(DW_LNS_copy.0);
    } else if let Some(opcode) = special_opcode(lines, words) {
        out.u8(opcode);
    } else if let Some(opcode) = special_opcode(lines, words.wrapping_sub(CONSTANT_STEP)) {
        out.bytes.extend([DW_LNS_const_add_pc.0, opcode]);
    } else {
        write_standard(DW_LNS_advance_pc, words, out);
        out.u8(special_opcode(lines, 0).filter(|_| !is_far).unwrap_or(DW_LNS_copy.0));
    }
}

/// The one byte that takes both steps and adds a row, if there is one.
fn special_opcode(lines: i64, words: u64) -> Option<u8> {
    let line_part = u8::try_from(lines - i64::from(LINE_BASE)).ok()?;
    let address_part = u8::try_from(words).ok()?.checked_mul(LINE_RANGE)?;
    (line_part < LINE_RANGE).then(|| address_part.checked_add(OPCODE_BASE + line_part))?
}

fn write_standard(opcode: DwLns, operand: u64, out: &mut Chunk) {
    out.u8(opcode.0);
    out.uleb(operand);
}

fn start_extended(opcode: DwLne, operand_size: u64, out: &mut Chunk) {
    out.u8(0);
    out.uleb(1 + operand_size);
    out.u8(opcode.0);
}
