//! Reading one function: where its instructions start, and which of them depend on an address.

mod literal;
mod padding;
mod references;
mod uses;

use std::collections::BTreeMap;

use gfxbin_isa::{Class, Context, Decoder, Dialect, Encoder, Family, Flow, Instruction, Processor};

pub use literal::{AroundLiteral, is_operand};
pub use padding::S_NOP;

use super::expression::{Expression, Referent};
use super::input::Input;
use super::known::Known;
use super::regions::{CodeKind, Item, ItemKind, Mark, MarkKind, Region, Step};
use super::relocations::Relocation;
use super::sections::Place;
use super::symbols::Scope;
use super::{Doubt, unsupported};
use crate::base::Result;
use crate::code::Function;
use crate::code_object::builder::RelocationKind;

/// The instructions that have nothing to do with an address, so that each is decoded only once.
pub type KnownSizes = Known<()>;

const WORD: u64 = 4;
/// On gfx101x, the assembler puts an `s_nop` after a branch to a label that is this far from it.
const AVOIDED_DISTANCE: i64 = 256;

/// The fields of a [`Region`] that its code decides.
#[derive(Default)]
pub struct Scan {
    pub steps: Vec<Step>,
    pub padding: u64,
    pub marks: Vec<Mark>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub struct Codec {
    pub decoder: Decoder,
    pub encoder: Encoder,
    pub wavefront_size: u32,
}

impl Codec {
    /// `None` for a processor whose instructions are not known.
    pub fn new(gpu: &Processor, wavefront_size: u32, dialect: Dialect) -> Option<Self> {
        let decoder = Decoder::new(gpu, wavefront_size)?;
        let encoder = Encoder::new(gpu, wavefront_size)?.with_dialect(dialect);
        Some(Self { decoder, encoder, wavefront_size })
    }
}

struct Scanner<'s, 'a> {
    input: &'s Input<'a>,
    region: &'s Region,
    /// Those of the section, up to the end of the region.
    bytes: &'a [u8],
    decoder: Decoder,
    encoder: Encoder,
    scan: Scan,
    /// The offsets of the instructions that read the program counter.
    counters: Vec<u64>,
    has_jump_or_call: bool,
    /// By the offset of their instructions.
    literals: BTreeMap<u64, Expression>,
    anchors: Vec<u64>,
}

pub fn scan(
    region: &Region,
    kind: CodeKind,
    input: &Input,
    known: &mut KnownSizes,
) -> Result<Scan> {
    let bytes = &input.sections.list[region.start.section].bytes[..region.offsets().end as usize];
    let Some(Codec { decoder, encoder, .. }) = input.codec(kind.wavefront_size) else {
        return scan_unknown(region, input);
    };
    let mut scanner = Scanner {
        input,
        region,
        bytes,
        decoder,
        encoder,
        scan: Scan::default(),
        counters: Vec::new(),
        has_jump_or_call: false,
        literals: BTreeMap::new(),
        anchors: Vec::new(),
    };
    scanner.sweep(known, kind.wavefront_size)?;
    if !scanner.counters.is_empty() || scanner.has_jump_or_call {
        let start = region.start.offset;
        let code = &bytes[start as usize..];
        let function =
            Function::unnamed(code, start, kind.is_kernel, input.gpu, kind.wavefront_size);
        if let Some(graph) = function.graph()? {
            scanner.follow_addresses(&graph);
        }
    }
    scanner.scan.padding = scanner.padding_before(region.offsets().end);
    if kind.preloads_arguments {
        scanner.keep_preload_entry();
    }
    scanner.finish()
}

fn scan_unknown(region: &Region, input: &Input) -> Result<Scan> {
    let mut scan = Scan { padding: region.offsets().end, ..Scan::default() };
    scan.steps = vec![Step::Data; region.size.div_ceil(WORD) as usize];
    if region.size > 0 {
        let kind = MarkKind::Doubt(Doubt::UnknownInstructions);
        scan.marks.push(Mark { offset: region.start.offset, kind });
    }
    for relocation in input.relocations.within(region.start.section, region.offsets()) {
        let is_aligned = (relocation.place.offset - region.start.offset).is_multiple_of(WORD);
        if !is_value(relocation) || !is_aligned {
            return Err(misplaced(relocation, input));
        }
        add_value(relocation, input, &mut scan.items, &mut scan.marks);
    }
    Ok(scan)
}

#[inline]
fn concerns_addresses(instruction: &Instruction) -> bool {
    matches!(instruction.class(), Class::Branch | Class::Scalar)
        && (instruction.flow() != Flow::Next
            || instruction.branch_target(0).is_some()
            || reads_counter(instruction))
}

fn reads_counter(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "s_getpc_b64" | "s_get_pc_i64" | "s_add_pc_i64")
}

fn is_value(relocation: &Relocation) -> bool {
    relocation.kind != RelocationKind::Rel16
}

/// Adds the item for a relocation that is in no instruction.
pub fn add_value(
    relocation: &Relocation,
    input: &Input,
    items: &mut Vec<Item>,
    marks: &mut Vec<Mark>,
) {
    let offset = relocation.place.offset;
    let value = relocation.expression(0, input);
    // In a table of distances from its own start, each addend has a share of that distance.
    if let Referent::Place(target, _) = value.referent
        && relocation.is_relative()
        && input.sections.list[target.section].is_code()
    {
        marks.push(Mark { offset, kind: MarkKind::Doubt(Doubt::RelativeData) });
    }
    items.push(Item::new(offset, relocation.kind.size() as u64, ItemKind::Value(value.into())));
}

fn misplaced(relocation: &Relocation, input: &Input) -> crate::base::Error {
    let Place { section, offset } = relocation.place;
    let name = input.sections.list[section].name;
    unsupported(format_args!("the relocation at {name}+{offset:#x}, which is of no operand"))
}

impl Scanner<'_, '_> {
    fn sweep(&mut self, known: &mut KnownSizes, wavefront_size: u32) -> Result<()> {
        let Region { start, size, .. } = *self.region;
        let end = start.offset + size;
        let mut relocations = self.input.relocations.within(start.section, start.offset..end);
        self.scan.steps = vec![Step::Inside; size.div_ceil(WORD) as usize];
        let mut offset = start.offset;
        while offset < end {
            let index = ((offset - start.offset) / WORD) as usize;
            let code = &self.bytes[offset as usize..];
            if let Some((size, ())) = known.get(code, wavefront_size)
                && relocations
                    .first()
                    .is_none_or(|next| next.place.offset >= offset + u64::from(size))
            {
                self.scan.steps[index] = Step::Instruction(size);
                offset += u64::from(size);
                continue;
            }
            if let Some(value) =
                relocations.first().filter(|next| next.place.offset == offset && is_value(next))
            {
                add_value(value, self.input, &mut self.scan.items, &mut self.scan.marks);
                self.scan.steps[index] = Step::Data;
                offset += value.kind.size() as u64;
                relocations = &relocations[1..];
                continue;
            }
            let Some(instruction) = self.decode(offset) else {
                self.scan.steps[index] = Step::Data;
                offset += WORD;
                continue;
            };
            let next = offset + instruction.size() as u64;
            self.scan.steps[index] = Step::Instruction(instruction.size() as u8);
            match relocations.first().filter(|relocation| relocation.place.offset < next) {
                Some(relocation) => {
                    self.add_relocated(&instruction, offset, relocation)?;
                    relocations = &relocations[1..];
                }
                None if concerns_addresses(&instruction) => self.look_at(&instruction, offset),
                None => known.add(&instruction, code, wavefront_size, ()),
            }
            offset = next;
        }
        relocations.first().map_or(Ok(()), |left| Err(misplaced(left, self.input)))
    }

    #[inline]
    fn decode(&self, offset: u64) -> Option<Instruction> {
        self.decoder.decode(&self.bytes[offset as usize..])
    }

    fn look_at(&mut self, instruction: &Instruction, offset: u64) {
        self.has_jump_or_call |= matches!(instruction.flow(), Flow::Jump | Flow::Call);
        if let Some(target) = instruction.branch_target(offset) {
            return self.add_branch(instruction, offset, target.wrapping_sub(offset) as i64);
        }
        if reads_counter(instruction) {
            self.counters.push(offset);
        }
    }

    fn add_branch(&mut self, branch: &Instruction, offset: u64, distance: i64) {
        let Some(target) = self.input.sections.reach(self.place(offset), distance) else {
            return self.doubt(offset, Doubt::StrayTarget);
        };
        let is_padded = self.input.gpu.family == Family::Rdna1
            && (distance == AVOIDED_DISTANCE || target.section != self.region.start.section);
        if is_padded || !self.is_spelled(branch) {
            return self.pin_target(offset, target, distance);
        }
        let kind = ItemKind::Branch(Referent::Place(target, Scope::Local));
        self.scan.items.push(Item::new(offset, branch.size() as u64, kind));
    }

    /// Whether its text needs no `bits`, which would hold its distance too.
    fn is_spelled(&self, branch: &Instruction) -> bool {
        // That encoding has no bit to spare.
        branch.encoding() == "sopp"
            || self.encoder.print_exactly(branch, Context::default(), &mut Vec::new())
    }

    fn add_relocated(
        &mut self,
        instruction: &Instruction,
        offset: u64,
        relocation: &Relocation,
    ) -> Result<()> {
        let value = relocation.expression(0, self.input);
        let size = instruction.size() as u64;
        let rest = &self.bytes[relocation.place.offset as usize..(offset + size) as usize];
        // On gfx125, LLVM gives a 64-bit literal this relocation of 32 bits.
        let is_lower_half = relocation.kind == RelocationKind::GotPcRel
            && rest.ends_with(&[0; 4])
            && rest.len() == 8;
        if is_value(relocation) && (rest.len() == relocation.kind.size() || is_lower_half) {
            self.literals.insert(offset, value);
            return Ok(());
        }
        let is_branch = !is_value(relocation)
            && relocation.place.offset == offset
            && instruction.branch_target(offset).is_some();
        if !is_branch || value.addend != 0 || !self.is_spelled(instruction) {
            return Err(misplaced(relocation, self.input));
        }
        self.scan.items.push(Item::new(offset, size, ItemKind::Branch(value.referent)));
        Ok(())
    }

    fn finish(mut self) -> Result<Scan> {
        for (offset, value) in std::mem::take(&mut self.literals) {
            let instruction = self.decode(offset);
            let Some(text) = instruction.and_then(|own| AroundLiteral::of(&own, &self.encoder))
            else {
                let name = self.input.sections.list[self.region.start.section].name;
                return Err(unsupported(format_args!(
                    "the relocated operand at {name}+{offset:#x}"
                )));
            };
            let size = text.instruction_size;
            self.scan.items.push(Item::new(
                offset,
                size,
                ItemKind::Literal(text.into(), value.into()),
            ));
        }
        self.scan.items.sort_by_key(|item| item.offset);
        self.anchors.sort_unstable();
        self.anchors.dedup();
        let symbolic = self.scan.items.len();
        for &offset in &self.anchors {
            let size = self.decode(offset).map_or(WORD, |instruction| instruction.size() as u64);
            let items = &mut self.scan.items;
            match items[..symbolic].binary_search_by_key(&offset, |item| item.offset) {
                Ok(index) => items[index].is_anchor = true,
                Err(_) => {
                    items.push(Item { offset, size, kind: ItemKind::Instruction, is_anchor: true })
                }
            }
        }
        Ok(self.scan)
    }

    fn place(&self, offset: u64) -> Place {
        Place { offset, ..self.region.start }
    }

    /// Keeps `target` at its distance from the instruction at `offset`.
    fn pin_target(&mut self, offset: u64, target: Place, distance: i64) {
        self.anchors.push(offset);
        self.scan.marks.push(Mark { offset, kind: MarkKind::PinTarget { target, distance } });
    }

    fn doubt(&mut self, offset: u64, doubt: Doubt) {
        self.scan.marks.push(Mark { offset, kind: MarkKind::Doubt(doubt) });
    }
}
