//! Going through a listing's code, line by line.

use std::cell::Cell;
use std::ops::Range;

use gfxbin_isa::{Cache, Class, Context, Decoder, Instruction};

use super::listing::{Block, CodeSection, Function, Listing};
use super::source::Source;

/// The fewest zero bytes that are shown as `...`.
const SKIPPED_ZEROS: usize = 8;

/// One line of a listing.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The address of the code that it shows, or that follows it.
    pub address: u64,
    /// The kernel or device function that it is part of.
    pub function: &'a str,
    /// What it shows.
    pub content: Content<'a>,
}

/// What a [`Line`] shows.
#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    /// The start of the listing.
    Heading,
    /// The start of a section, by name.
    Section(&'a str),
    /// A symbol.
    Symbol(&'a str),
    /// A branch target with no symbol, if [`Options::labels`](super::Options) is set.
    Label(&'a str),
    /// The source line of the instructions that follow.
    Source(Source<'a>),
    /// An instruction.
    Instruction {
        /// The decoded value.
        instruction: &'a Instruction,
        /// Its text, with any label in the place of a branch's distance. It is UTF-8.
        text: &'a [u8],
        /// For a branch with no label: the symbol before its target, and the distance from that.
        target: Option<(&'a str, u64)>,
    },
    /// A word that is no instruction, or fewer bytes at the end of a section.
    Data(&'a [u8]),
    /// A run of this many zero bytes.
    Zeros(usize),
    /// The `amd_kernel_code_t` that starts a kernel in code object v2.
    KernelHeader,
}

/// A position in a listing. It borrows nothing, so a task can hand it on to the next.
pub(super) struct Reader {
    /// Those that are still to be read, starting with the present one.
    functions: Range<usize>,
    /// The present block, once the function is entered.
    block: Option<usize>,
    /// What is left of the block, in the section.
    rest: Range<usize>,
    vgpr_banks: u8,
    /// The function's branch targets that need a label, as offsets in the section, and the names.
    labels: Vec<(usize, String)>,
    source_row: Option<usize>,
}

/// Lends this thread's cache, which stays warm from one task to the next.
pub(super) fn with_cache<T>(work: impl FnOnce(&mut Cache) -> T) -> T {
    thread_local!(static CACHE: Cell<Option<Cache>> = const { Cell::new(None) });
    let mut cache = CACHE.take().unwrap_or_default();
    let result = work(&mut cache);
    CACHE.set(Some(cache));
    result
}

/// The function that is being read, and where it is.
#[derive(Clone, Copy)]
struct Place<'a> {
    listing: &'a Listing,
    function: &'a Function,
    section: &'a CodeSection,
    code: &'a [u8],
}

impl Reader {
    pub fn new(functions: Range<usize>) -> Self {
        Self {
            functions,
            block: None,
            rest: 0..0,
            vgpr_banks: 0,
            labels: Vec::new(),
            source_row: None,
        }
    }

    /// Gives the next lines, of which there are at most a few dozen. Returns whether to go on.
    pub fn step(
        &mut self,
        listing: &Listing,
        cache: &mut Cache,
        visit: &mut impl FnMut(&Line<'_>),
    ) -> bool {
        let Some(function) = self.functions.clone().next().map(|index| &listing.functions[index])
        else {
            return false;
        };
        let section = &listing.sections[function.section];
        let place =
            Place { listing, function, section, code: &listing.data[section.bytes.clone()] };
        match self.block {
            None => self.enter_function(place, visit),
            Some(block) if !self.rest.is_empty() => {
                let decoder = function.decoder.filter(|_| !section.blocks[block].is_data);
                for _ in 0..32 {
                    self.rest.start += self.read_code(place, decoder.as_ref(), cache, visit);
                    if self.rest.is_empty() {
                        break;
                    }
                }
            }
            Some(block) if block + 1 < function.blocks.end => {
                self.enter_block(place, block + 1, visit)
            }
            Some(_) => *self = Self::new(self.functions.start + 1..self.functions.end),
        }
        true
    }

    fn enter_function(&mut self, place: Place<'_>, visit: &mut impl FnMut(&Line<'_>)) {
        let Place { listing, function, section, .. } = place;
        let start = section.extent(function).start;
        let previous = self.functions.start.checked_sub(1).map(|index| &listing.functions[index]);
        if previous.is_none() {
            visit(&place.line(start, Content::Heading));
        }
        if previous.is_none_or(|previous| previous.section != function.section) {
            visit(&place.line(start, Content::Section(&section.name)));
        }
        if listing.options.labels {
            self.labels = place.labels();
        }
        self.enter_block(place, function.blocks.start, visit);
    }

    fn enter_block(&mut self, place: Place<'_>, index: usize, visit: &mut impl FnMut(&Line<'_>)) {
        let Block { bytes, name, header, .. } = &place.section.blocks[index];
        visit(&place.line(bytes.start, Content::Symbol(name)));
        if *header > 0 {
            visit(&place.line(bytes.start, Content::KernelHeader));
        }
        (self.block, self.rest, self.vgpr_banks) =
            (Some(index), bytes.start + header..bytes.end, 0);
    }

    /// Gives the lines of one instruction, and returns its size.
    #[inline]
    fn read_code(
        &mut self,
        place: Place<'_>,
        decoder: Option<&Decoder>,
        cache: &mut Cache,
        visit: &mut impl FnMut(&Line<'_>),
    ) -> usize {
        let offset = self.rest.start;
        let mut show = |content: Content<'_>| visit(&place.line(offset, content));
        if let Some(label) = self.label_at(offset) {
            show(Content::Label(label));
        }
        if let Some(count) = zeros(&place.code[self.rest.clone()]) {
            show(Content::Zeros(count));
            return count;
        }
        if let Some(source) =
            place.listing.sources.change(place.address(offset), &mut self.source_row)
        {
            show(Content::Source(source));
        }
        // As in LLVM, an instruction may run on past the next symbol.
        let code = &place.code[offset..];
        let Some((instruction, text)) = decoder.and_then(|decoder| cache.decode(decoder, code))
        else {
            let data = &code[..code.len().min(4)];
            show(Content::Data(data));
            self.vgpr_banks = 0;
            return data.len();
        };

        if instruction.class() != Class::Branch && self.vgpr_banks == 0 {
            show(Content::Instruction { instruction, text, target: None });
        } else {
            self.show_in_context(place, instruction, text, &mut show);
        }
        self.vgpr_banks = instruction.vgpr_banks_after(self.vgpr_banks);
        instruction.size()
    }

    /// Gives an instruction whose line depends on where it is.
    fn show_in_context(
        &self,
        place: Place<'_>,
        instruction: &Instruction,
        text: &[u8],
        show: &mut impl FnMut(Content<'_>),
    ) {
        let (label, target) =
            place.branch(instruction, self.rest.start).map_or((None, None), |offset| {
                let block = &place.section.blocks[place.section.block_at(offset)];
                let distance = offset - block.bytes.start;
                let symbol = if place.listing.options.labels {
                    Some(&block.name)
                } else {
                    block.label.as_ref()
                };
                let label =
                    symbol.filter(|_| distance == 0).map(String::as_str).or(self.label_at(offset));
                // LLVM names the target only where it is the sole operand.
                let is_named = label.is_none() && instruction.encoding() == "sopp";
                (label, is_named.then_some((block.name.as_str(), distance as u64)))
            });
        let context = Context { label: label.map(str::as_bytes), vgpr_banks: self.vgpr_banks };
        let mut own_text = Vec::new();
        if context != Context::default() {
            instruction.print(context, &mut own_text);
        }
        let text = if own_text.is_empty() { text } else { &own_text };
        show(Content::Instruction { instruction, text, target });
    }

    #[inline]
    fn label_at(&self, offset: usize) -> Option<&str> {
        let index = self.labels.binary_search_by_key(&offset, |label| label.0).ok()?;
        Some(&self.labels[index].1)
    }
}

/// The length of the whole words of zeros that `code` starts with, if there are enough to skip.
#[inline]
fn zeros(code: &[u8]) -> Option<usize> {
    let count = || code.iter().take_while(|&&byte| byte == 0).count() & !3;
    code.starts_with(&[0; SKIPPED_ZEROS]).then(count)
}

impl<'a> Place<'a> {
    #[inline]
    fn address(self, offset: usize) -> u64 {
        self.section.address.wrapping_add(offset as u64)
    }

    #[inline]
    fn line<'l>(self, offset: usize, content: Content<'l>) -> Line<'l>
    where
        'a: 'l,
    {
        Line { address: self.address(offset), function: &self.function.name, content }
    }

    /// The offset in the section that an instruction branches to, if it stays within that.
    #[inline]
    fn branch(self, instruction: &Instruction, offset: usize) -> Option<usize> {
        let target = usize::try_from(instruction.branch_target(offset as u64)?).ok()?;
        (target <= self.code.len()).then_some(target)
    }

    /// Numbers the branch targets in the function that start an instruction and have no symbol.
    fn labels(self) -> Vec<(usize, String)> {
        let (mut starts, mut targets) = (Vec::new(), Vec::new());
        for block in &self.section.blocks[self.function.blocks.clone()] {
            let decoder = self.function.decoder.filter(|_| !block.is_data);
            let mut offset = block.bytes.start + block.header;
            while offset < block.bytes.end {
                starts.extend((offset > block.bytes.start).then_some(offset));
                offset += zeros(&self.code[offset..block.bytes.end]).unwrap_or_else(|| {
                    let instruction =
                        decoder.and_then(|decoder| decoder.decode(&self.code[offset..]));
                    targets.extend(
                        instruction.and_then(|instruction| self.branch(&instruction, offset)),
                    );
                    instruction.map_or(4, |instruction| instruction.size())
                });
            }
        }
        targets.sort_unstable();
        targets.dedup();
        targets.retain(|target| starts.binary_search(target).is_ok());
        targets
            .into_iter()
            .zip(1..)
            .map(|(offset, number)| (offset, format!(".L{number}")))
            .collect()
    }
}

impl CodeSection {
    /// The last block that starts at or before `offset`.
    fn block_at(&self, offset: usize) -> usize {
        self.blocks.partition_point(|block| block.bytes.start <= offset).saturating_sub(1)
    }
}
