//! Pinning the whole layout, for an object with an address that is not proved.

use gfxbin_isa::{Decoder, Flow};

use super::Caveat;
use super::plan::Plan;
use super::regions::{Mark, MarkKind, Region, Step};
use super::sections::Place;
use super::symbols::Scope;

#[derive(Clone, Copy)]
struct SectionStart {
    place: Place,
    address: u64,
}

impl Plan<'_> {
    /// An address that is not followed may lead anywhere, so every place that it is likely to lead
    /// to is pinned, and so is the size of all between.
    pub fn pin_layout_if_in_doubt(&mut self) {
        let doubt = self.regions.iter().find_map(|region| {
            region.marks.iter().find_map(|mark| match mark.kind {
                MarkKind::Doubt(doubt) => Some(doubt),
                _ => None,
            })
        });
        let Some(doubt) = doubt else { return };
        self.caveats.push(Caveat::FixedLayout(doubt));

        let mut first_loaded = None;
        for index in 0..self.regions.len() {
            let region = &self.regions[index];
            let section = &self.input.sections.list[region.start.section];
            if !section.header.is_allocated() || section.is_note() || section.size() == 0 {
                continue;
            }
            let own = SectionStart {
                place: Place { offset: 0, ..region.start },
                address: section.header.address,
            };
            let base = own.place;
            let offsets = self.likely_targets(region).into_iter().filter(|&offset| offset > 0);
            let pins = offsets.map(|offset| Mark {
                offset,
                kind: MarkKind::Pin { base, distance: offset as i64 },
            });
            self.regions[index].marks.extend(pins);
            if self.regions[index].start != base {
                continue;
            }
            self.add_label(base, Scope::Any);
            let first = *first_loaded.get_or_insert(own);
            if first.place != base && self.input.sections.is_linked {
                let distance = own.address.wrapping_sub(first.address) as i64;
                self.regions.mark(base, MarkKind::Pin { base: first.place, distance });
            }
        }
    }

    /// The marks, the end, and what follows each transfer of control.
    fn likely_targets(&self, region: &Region) -> Vec<u64> {
        let mut offsets = Vec::from_iter(region.marks.iter().map(|mark| mark.offset));
        offsets.push(region.padding);
        let decoder =
            region.code.and_then(|code| Decoder::new(self.input.gpu, code.wavefront_size));
        let Some(decoder) = decoder else { return offsets };
        let bytes = self.input.sections.list[region.start.section].bytes;
        for (offset, step) in region.offsets().step_by(4).zip(&region.steps) {
            if let Step::Instruction(size) = *step
                && offset < region.padding
                && let Some(instruction) = decoder.decode(&bytes[offset as usize..][..size.into()])
                && instruction.flow() != Flow::Next
            {
                offsets.push(offset + u64::from(size));
            }
        }
        offsets
    }
}
