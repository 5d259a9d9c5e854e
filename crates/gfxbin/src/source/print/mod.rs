//! A plan to text. Each batch of regions is printed by itself.

mod data;
mod declarations;
mod instructions;
mod kernels;
mod operands;
mod text;

use std::iter::Peekable;
use std::ops::Range;
use std::slice;

use instructions::Spellings;
use text::{Text, put};

use super::code::Codec;
use super::plan::Plan;
use super::regions::{Item, ItemKind, Mark, MarkKind, Region, code_size};
use super::sections::{KeptSection, Place};
use super::symbols::Scope;
use crate::base::Result;

/// About how many bytes of text a byte of code gives.
const TEXT_PER_BYTE: usize = 7;

#[derive(Default)]
pub struct Printed {
    pub text: Vec<u8>,
    pub parts: Vec<(Part, Range<usize>)>,
}

/// What a caller may look for in the text, with its index in the plan.
pub enum Part {
    Region(usize),
    Descriptor(usize),
    Metadata,
}

struct Printer<'p, 'a> {
    plan: &'p Plan<'a>,
    out: Text,
    parts: Vec<(Part, Range<usize>)>,
    spellings: Spellings,
    /// That of the current region.
    codec: Option<Codec>,
}

type Marks<'r> = Peekable<slice::Iter<'r, Mark>>;

/// Gives `take` the whole source, piece by piece.
pub fn all(plan: &Plan, threads: usize, mut take: impl FnMut(Printed) -> Result<()>) -> Result<()> {
    let mut printer = Printer::new(plan, 0);
    printer.heading();
    take(printer.finish())?;
    super::for_batches(plan.regions.batches(threads), threads, |batch| regions(plan, batch), take)
}

fn regions(plan: &Plan, batch: Range<usize>) -> Printed {
    let mut printer = Printer::new(plan, code_size(&plan.regions[batch.clone()]));
    batch.for_each(|index| printer.region(index));
    printer.finish()
}

impl<'p, 'a> Printer<'p, 'a> {
    fn new(plan: &'p Plan<'a>, code_size: usize) -> Self {
        let out = Text(Vec::with_capacity(TEXT_PER_BYTE * code_size));
        Self {
            plan,
            out,
            parts: Vec::new(),
            spellings: Spellings::for_code(code_size),
            codec: None,
        }
    }

    fn finish(self) -> Printed {
        Printed { text: self.out.0, parts: self.parts }
    }

    fn section(&self, place: Place) -> &'p KeptSection<'a> {
        &self.plan.input.sections.list[place.section]
    }

    fn region(&mut self, index: usize) {
        let region = &self.plan.regions[index];
        if region.start.offset == 0 {
            self.section_header(region.start.section);
        }
        self.codec = region.code.and_then(|code| self.plan.input.codec(code.wavefront_size));
        let usual_size = self.plan.input.wave_sizes.usual();
        let own_size =
            region.code.map(|code| code.wavefront_size).filter(|&size| size != usual_size);
        self.switch_wavefront_size(own_size);
        let start = self.out.len();
        self.contents(region);
        self.parts.push((Part::Region(index), start..self.out.len()));
        self.switch_wavefront_size(own_size.and(Some(usual_size)));

        let section = self.section(region.start);
        let end = region.offsets().end;
        let padding = section.bytes.get(region.padding as usize..end as usize).unwrap_or_default();
        let next = self.plan.regions.get(index + 1).filter(|next| next.start.offset > 0);
        // A function that follows with no gap is aligned only by chance.
        let is_aligned = next
            .is_some_and(|next| !padding.is_empty() || next.code.is_none_or(|code| code.is_kernel));
        self.out.padding(padding, if is_aligned { section.alignment_at(end) } else { 1 });
    }

    fn contents(&mut self, region: &Region) {
        let mut marks = region.marks.iter().peekable();
        let mut items = region.items.iter().peekable();
        let mut here = region.start;
        while here.offset < region.padding {
            if let Some(item) = items.next_if(|item| item.offset == here.offset) {
                self.marks(&mut marks, here, item.size);
                self.item(item, region, here);
                here.offset += item.size;
                continue;
            }
            self.marks(&mut marks, here, region.size_of_step(here.offset));
            let next_mark = marks.peek().map_or(u64::MAX, |mark| mark.offset);
            let next_item = items.peek().map_or(u64::MAX, |item| item.offset);
            let end = region.padding.min(next_mark).min(next_item);
            here.offset = match region.code {
                Some(_) => self.instructions(region, here.offset..end),
                None => {
                    self.out.data(self.section(here), here.offset..end);
                    end
                }
            };
        }
        self.marks(&mut marks, here, 1);
    }

    /// Prints those that come before the end of the `size` bytes which start `here`.
    fn marks(&mut self, marks: &mut Marks, here: Place, size: u64) {
        while let Some(mark) = marks.next_if(|mark| mark.offset < here.offset + size) {
            self.mark(mark.kind, here, mark.offset - here.offset);
        }
    }

    /// `ahead` is above 0 for a mark inside what is printed next.
    fn mark(&mut self, kind: MarkKind, here: Place, ahead: u64) {
        match kind {
            MarkKind::Symbol(index) => self.define_symbol(index, ahead),
            MarkKind::SymbolEnd(index) => {
                let name = &*self.plan.input.symbols.list[index].spelling;
                self.out
                    .str(".size ")
                    .str(name)
                    .str(", .")
                    .addend(ahead as i64)
                    .str("-")
                    .line(name);
            }
            MarkKind::Align(align) if ahead == 0 && align > 1 => {
                put!(self.out, ".p2align {}\n", align.ilog2())
            }
            MarkKind::Align(_) => {}
            MarkKind::Label => {
                self.made_up_label(".L", here.plus(ahead));
                self.out.definition(ahead);
            }
            MarkKind::Pin { base, distance } => {
                self.out.str(".gfxbin_pin .").addend(ahead as i64).str(", ");
                self.label(base, Scope::Any);
                self.out.addend(distance).line("");
            }
            MarkKind::PinTarget { target, distance } => {
                self.out.line("; No label can stand for this distance, so it is pinned.");
                self.out.str(".gfxbin_pin ");
                self.label(target, Scope::Any);
                self.out.str(", ");
                self.anchor(here.plus(ahead));
                self.out.addend(distance).line("");
            }
            MarkKind::Doubt(doubt) => put!(self.out, "; Not proved: {doubt}.\n"),
        }
    }

    fn item(&mut self, item: &Item, region: &Region, here: Place) {
        let bytes = &self.section(here).bytes[here.offset as usize..][..item.size as usize];
        if item.is_anchor {
            self.anchor(here);
            self.out.str(":");
        }
        match &item.kind {
            ItemKind::Instruction => {
                _ = self.instructions(region, here.offset..here.offset + item.size)
            }
            ItemKind::Branch(target) => self.branch(bytes, *target),
            ItemKind::Literal(text, value) => {
                self.out.str("\t").str(&text.before);
                self.operand(value);
                self.out.line(&text.after);
            }
            ItemKind::Value(value) => self.value(value, item.size),
            ItemKind::Padding(align) => self.out.padding(bytes, *align),
            ItemKind::Descriptor(index) => self.descriptor(*index),
            ItemKind::Metadata(index) => self.metadata(*index),
        }
    }
}
