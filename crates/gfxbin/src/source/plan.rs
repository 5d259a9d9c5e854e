//! Everything that a source is to say, region by region.

use object::elf;

use super::descriptors::{self, KernelDescriptor};
use super::expression::Referent;
use super::input::Input;
use super::metadata::{self, Document};
use super::regions::{Item, ItemKind, Mark, MarkKind, Region, Regions, Step, code_size};
use super::sections::Place;
use super::symbols::{Implied, Scope};
use super::{Caveat, Doubt, code, for_batches, unsupported};
use crate::base::{Result, parallel};
use crate::code_object::CodeObject;
use crate::code_object::builder::RelocationKind;

pub struct Plan<'a> {
    pub input: Input<'a>,
    pub descriptors: Vec<KernelDescriptor<'a>>,
    pub documents: Vec<Document>,
    pub regions: Regions,
    pub caveats: Vec<Caveat>,
}

impl<'a> Plan<'a> {
    pub fn new(object: &CodeObject<'a>, threads: usize) -> Result<Self> {
        let mut input = Input::read(object)?;
        let descriptors = descriptors::read(&mut input);
        let regions = Regions::cut(&input, &descriptors);
        let shared_bytes = if threads > 1 { object.elf().data.len() as u64 } else { 0 };
        let (scans, notes) = parallel::join(
            shared_bytes,
            || scan_code(&input, &regions, threads),
            || metadata::read(object, &input),
        );

        let mut caveats = Vec::new();
        if !input.sections.left_out.is_empty() {
            caveats.push(Caveat::LeftOut(input.sections.left_out.clone()));
        }
        if notes.iter().any(Option::is_none) {
            caveats.push(Caveat::MetadataAsData);
        }
        let documents = notes.into_iter().flatten().collect();
        let mut plan = Self { input, descriptors, documents, regions, caveats };
        for (region, scan) in plan.regions.iter_mut().zip(scans?) {
            if let Some(code::Scan { steps, padding, marks, items }) = scan {
                *region = Region { steps, padding, marks, items, ..*region };
            }
        }
        plan.add_data_items()?;
        plan.add_symbols();
        plan.add_labels();
        plan.pin_layout_if_in_doubt();
        plan.put_in_order()?;
        Ok(plan)
    }

    fn add_data_items(&mut self) -> Result<()> {
        for (index, Document { place, size, .. }) in self.documents.iter().enumerate() {
            let item = Item::new(place.offset, *size, ItemKind::Metadata(index));
            self.regions.around(*place).items.push(item);
        }
        for (index, KernelDescriptor { place, entry_offset, .. }) in
            self.descriptors.iter().enumerate()
        {
            let item = Item::new(place.offset, descriptors::SIZE, ItemKind::Descriptor(index));
            self.regions.around(*place).items.push(item);
            if entry_offset.is_none() && self.input.sections.is_linked {
                self.regions.mark(*place, MarkKind::Doubt(Doubt::StrayTarget));
            }
        }
        for region in self.regions.iter_mut().filter(|region| region.code.is_none()) {
            for relocation in self.input.relocations.within(region.start.section, region.offsets())
            {
                let before =
                    self.descriptors.partition_point(|next| next.place <= relocation.place);
                let descriptor = self.descriptors[..before].last();
                if descriptor
                    .is_some_and(|last| relocation.place < last.place.plus(descriptors::SIZE))
                {
                    continue;
                }
                if relocation.kind == RelocationKind::Rel16 {
                    return Err(unsupported("the relocation of a branch in data"));
                }
                code::add_value(relocation, &self.input, &mut region.items, &mut region.marks);
            }
        }
        Ok(())
    }

    fn add_symbols(&mut self) {
        for (index, symbol) in self.input.symbols.list.iter().enumerate() {
            let Some(place) = symbol.place().filter(|_| symbol.implied != Implied::Everything)
            else {
                continue;
            };
            let section = &self.input.sections.list[place.section];
            self.regions.mark(place, MarkKind::Symbol(index));
            if symbol.record.kind == elf::STT_OBJECT && !section.is_code() && place.offset > 0 {
                self.regions.mark(place, MarkKind::Align(section.alignment_at(place.offset)));
            }
            let size = symbol.record.size;
            if (1..=section.size() - place.offset).contains(&size) {
                let end = Mark { offset: place.offset + size, kind: MarkKind::SymbolEnd(index) };
                self.regions.around(place.plus(size - 1)).marks.push(end);
            }
        }
    }

    fn add_labels(&mut self) {
        let items = self.regions.iter().flat_map(|region| &region.items);
        let mut referents = Vec::from_iter(items.filter_map(Item::referent));
        for mark in self.regions.iter().flat_map(|region| &region.marks) {
            if let MarkKind::Pin { base: place, .. } | MarkKind::PinTarget { target: place, .. } =
                mark.kind
            {
                referents.push(Referent::Place(place, Scope::Any));
            }
        }
        let as_data = self.descriptors.iter().filter(|kernel| kernel.block.is_none());
        referents.extend(as_data.filter_map(|kernel| Some(kernel.entry_offset?.referent)));

        for referent in referents {
            let Referent::Place(place, scope) = referent else { continue };
            self.add_label(place, scope);
            // What runs from there is other code than what has been read.
            let region = self.regions.around(place);
            let is_in_code = region.code.is_some() && region.offsets().contains(&place.offset);
            if is_in_code && region.step_at(place.offset).is_none_or(|step| step == Step::Inside) {
                self.regions.mark(place, MarkKind::Doubt(Doubt::StrayTarget));
            }
        }
    }

    pub fn add_label(&mut self, place: Place, scope: Scope) {
        if self.input.symbols.at(place, scope).is_none() {
            self.regions.mark(place, MarkKind::Label);
        }
    }

    fn put_in_order(&mut self) -> Result<()> {
        for region in self.regions.iter_mut() {
            region.marks.sort_unstable_by_key(|mark| (mark.offset, mark.kind));
            region.marks.dedup_by_key(|mark| (mark.offset, mark.kind));
            region.items.sort_unstable_by_key(|item| item.offset);

            let mut free = region.start.offset;
            for item in &region.items {
                if item.offset < free || item.offset + item.size > region.offsets().end {
                    let name = self.input.sections.list[region.start.section].name;
                    let offset = item.offset;
                    return Err(unsupported(format_args!("what overlaps at {name}+{offset:#x}")));
                }
                free = item.offset + item.size;
            }
            // Padding has no room for a statement.
            let last = region.marks.last().map_or(free, |mark| mark.offset.max(free));
            region.padding += last.saturating_sub(region.padding).next_multiple_of(4);
        }
        Ok(())
    }
}

/// One item for each region; `None` for data.
fn scan_code(input: &Input, regions: &Regions, threads: usize) -> Result<Vec<Option<code::Scan>>> {
    let mut scans = Vec::with_capacity(regions.len());
    for_batches(
        regions.batches(threads),
        threads,
        |batch| scan_batch(input, &regions[batch]),
        |batch| batch.map(|batch| scans.extend(batch)),
    )?;
    Ok(scans)
}

fn scan_batch(input: &Input, regions: &[Region]) -> Result<Vec<Option<code::Scan>>> {
    let mut known = code::KnownSizes::for_code(code_size(regions));
    let scan = |region: &Region| {
        region.code.map(|kind| code::scan(region, kind, input, &mut known)).transpose()
    };
    regions.iter().map(scan).collect()
}
