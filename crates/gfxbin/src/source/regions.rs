//! The sections, cut into functions and runs of data, with what is to be said in each.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Range};

use object::elf;

use super::Doubt;
use super::code::AroundLiteral;
use super::descriptors::{self, KernelDescriptor};
use super::expression::{Expression, Referent};
use super::input::Input;
use super::sections::Place;

/// A task takes at least this many bytes, so that a small object needs no thread.
const LEAST_BATCH: u64 = 64 << 10;
/// A larger one would repeat more of its instructions, but its text would leave the cache.
const MOST_BATCH: u64 = 256 << 10;

pub struct Region {
    pub start: Place,
    pub size: u64,
    /// `None` for data.
    pub code: Option<CodeKind>,
    /// For each word of code, what starts there.
    pub steps: Vec<Step>,
    /// Where the padding at the end starts, in the section.
    pub padding: u64,
    pub marks: Vec<Mark>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub struct CodeKind {
    pub wavefront_size: u32,
    pub is_kernel: bool,
    pub preloads_arguments: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// One of this many bytes.
    Instruction(u8),
    /// A word that is no instruction.
    Data,
    /// Nothing: the word belongs to what starts before it.
    Inside,
}

/// A statement that takes no bytes.
pub struct Mark {
    pub offset: u64,
    pub kind: MarkKind,
}

/// Those at one offset are printed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MarkKind {
    SymbolEnd(usize),
    Align(u64),
    Symbol(usize),
    Label,
    /// This place must stay at its distance from `base`.
    Pin {
        base: Place,
        distance: i64,
    },
    /// `target` must stay at its distance from the instruction here.
    PinTarget {
        target: Place,
        distance: i64,
    },
    Doubt(Doubt),
}

/// Bytes that are not printed as they are.
pub struct Item {
    pub offset: u64,
    pub size: u64,
    pub kind: ItemKind,
    /// Whether it is an instruction from which a distance counts. It has its label on its own line
    /// of the source, so that nothing can be put between the two.
    pub is_anchor: bool,
}

pub enum ItemKind {
    Instruction,
    Branch(Referent),
    Literal(Box<AroundLiteral>, Box<Expression>),
    Value(Box<Expression>),
    /// It fills up to a multiple of this.
    Padding(u64),
    Descriptor(usize),
    Metadata(usize),
}

impl Item {
    pub fn new(offset: u64, size: u64, kind: ItemKind) -> Self {
        Self { offset, size, kind, is_anchor: false }
    }

    /// What it refers to.
    pub fn referent(&self) -> Option<Referent> {
        match &self.kind {
            ItemKind::Branch(referent) => Some(*referent),
            ItemKind::Literal(_, value) | ItemKind::Value(value) => Some(value.referent),
            _ => None,
        }
    }
}

impl Region {
    pub fn offsets(&self) -> Range<u64> {
        self.start.offset..self.start.offset + self.size
    }

    /// The bytes from `offset` on that no statement can part.
    #[inline]
    pub fn size_of_step(&self, offset: u64) -> u64 {
        match self.step_at(offset) {
            Some(Step::Instruction(size)) => size.into(),
            Some(_) => (self.offsets().end - offset).min(4),
            None => 1,
        }
    }

    /// `None` outside code, and between two words.
    #[inline]
    pub fn step_at(&self, offset: u64) -> Option<Step> {
        let inside = offset - self.start.offset;
        self.steps.get(inside as usize / 4).copied().filter(|_| inside.is_multiple_of(4))
    }
}

pub fn code_size(regions: &[Region]) -> usize {
    regions.iter().filter(|region| region.code.is_some()).map(|region| region.size as usize).sum()
}

/// In the order of the source. Each section has at least one.
pub struct Regions(Vec<Region>);

impl Regions {
    pub fn cut(input: &Input, descriptors: &[KernelDescriptor]) -> Self {
        let mut regions = Vec::new();
        let mut cuts = cuts(input, descriptors).into_iter().peekable();
        while let Some((start, code)) = cuts.next() {
            let next =
                cuts.peek().map(|(next, _)| next).filter(|next| next.section == start.section);
            let end = next.map_or(input.sections.list[start.section].size(), |next| next.offset);
            regions.push(Region {
                start,
                size: end - start.offset,
                code,
                steps: Vec::new(),
                padding: end,
                marks: Vec::new(),
                items: Vec::new(),
            });
        }
        Self(regions)
    }

    /// The region that has a place. A section's end is in its last.
    pub fn index_of(&self, place: Place) -> usize {
        self.0.partition_point(|region| region.start <= place) - 1
    }

    pub fn around(&mut self, place: Place) -> &mut Region {
        let index = self.index_of(place);
        &mut self.0[index]
    }

    pub fn mark(&mut self, place: Place, kind: MarkKind) {
        self.around(place).marks.push(Mark { offset: place.offset, kind });
    }

    /// The region of code that starts at a place.
    pub fn function_at(&self, place: Place) -> Option<usize> {
        let index = self.index_of(place);
        (self.0[index].start == place && self.0[index].code.is_some()).then_some(index)
    }

    /// Runs of regions that are each worth a task.
    pub fn batches(&self, threads: usize) -> Vec<Range<usize>> {
        let total: u64 = self.0.iter().map(|region| region.size).sum();
        let wanted = (total / (4 * threads as u64)).clamp(LEAST_BATCH, MOST_BATCH);
        let mut batches = Vec::new();
        let mut start = 0;
        let mut size = 0;
        for (region, end) in self.0.iter().zip(1..) {
            size += region.size;
            if size >= wanted || end == self.0.len() {
                batches.push(start..end);
                start = end;
                size = 0;
            }
        }
        batches
    }
}

/// Where each region starts, and what it is. Of two that start at one place, the later here counts.
fn cuts(input: &Input, descriptors: &[KernelDescriptor]) -> BTreeMap<Place, Option<CodeKind>> {
    let sections = &input.sections.list;
    let function =
        |wavefront_size| CodeKind { wavefront_size, is_kernel: false, preloads_arguments: false };
    let usual = function(input.wave_sizes.usual());
    let mut within_code = Vec::new();
    let variables =
        input.symbols.list.iter().filter(|symbol| symbol.record.kind == elf::STT_OBJECT);
    let variables = variables.filter_map(|symbol| Some((symbol.place()?, symbol.record.size)));
    let data = Vec::from_iter(
        variables.chain(descriptors.iter().map(|kernel| (kernel.place, descriptors::SIZE))),
    );
    for &(place, size) in &data {
        within_code
            .push((Place { offset: place.offset.saturating_add(size), ..place }, Some(usual)));
    }
    for symbol in input.symbols.list.iter().filter(|symbol| symbol.record.kind == elf::STT_FUNC) {
        let kind = function(input.wave_sizes.of(symbol.name.as_bytes()));
        within_code.extend(symbol.place().map(|place| (place, Some(kind))));
    }
    for kernel in descriptors {
        let kind = CodeKind {
            wavefront_size: kernel.descriptor.wavefront_size(),
            is_kernel: true,
            preloads_arguments: kernel.preloads_arguments(),
        };
        within_code.extend(kernel.entry.map(|entry| (entry, Some(kind))));
    }
    within_code.extend(data.iter().filter(|(_, size)| *size > 0).map(|&(place, _)| (place, None)));

    let mut cuts = BTreeMap::new();
    for (index, section) in sections.iter().enumerate() {
        cuts.insert(Place { section: index, offset: 0 }, section.is_code().then_some(usual));
    }
    cuts.extend(within_code.into_iter().filter(|(place, kind)| {
        let section = &sections[place.section];
        // A kernel with no instructions can be at the very end, and must stay aligned there too.
        let is_kernel = kind.is_some_and(|kind| kind.is_kernel);
        section.is_code() && place.offset < section.size() + u64::from(is_kernel)
    }));
    cuts
}

impl Deref for Regions {
    type Target = [Region];

    fn deref(&self) -> &[Region] {
        &self.0
    }
}

impl DerefMut for Regions {
    fn deref_mut(&mut self) -> &mut [Region] {
        &mut self.0
    }
}
