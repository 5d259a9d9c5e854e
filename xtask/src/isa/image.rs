//! Learning the widths of an image instruction's data and addresses.
//!
//! `dmask`, `d16` and `tfe` size the data, and `dim` and `a16` the addresses. If either asks for a
//! size that the opcode lacks, LLVM leaves every operand at its usual width.

use super::learn::Base;
use super::slot::{Slot, Widths};
use super::word::Word;

/// Fills in the widths and returns the bits that decide them, if this is such an instruction.
pub fn learn_widths(base: &Base, slots: &mut [Option<Slot>]) -> Vec<u32> {
    learn(base, slots).unwrap_or_default()
}

fn learn(base: &Base, slots: &mut [Option<Slot>]) -> Option<Vec<u32>> {
    let image = base.variant.image.as_ref()?;
    let operands = 1 + image.addresses.len();
    let widths = |word: Word| -> Option<Vec<u32>> {
        let line = base.vary(word).filter(|line| line.operands.len() >= operands)?;
        (0..operands).map(|index| Some(line.register(index)?.count)).collect()
    };
    let changes = |name, bit| {
        base.vary(base.word.flip(bit))
            .is_some_and(|line| line.modifier(name) != base.line.modifier(name))
    };
    // Ray tracing instructions have a fixed `dmask`.
    widths(base.word.flip(image.dmask.0 + 1))?;
    let flags = [("tfe", image.tfe), ("d16", image.d16)];
    let flags = flags.into_iter().filter(|&(name, bit)| changes(name, bit)).map(|flag| flag.1);
    let mut data_bits = Vec::from_iter(image.dmask.bits().into_iter().chain(flags));
    data_bits.sort_unstable();

    // Data that would run past the last register brings out the usual widths.
    let with_tfe =
        |word: Word| if data_bits.contains(&image.tfe) { word.flip(image.tfe) } else { word };
    let widest = with_tfe(base.word.with(image.dmask, 15));
    let usual = (252..256).rev().find_map(|first| widths(widest.with(image.data, first)))?;
    let unusual = |word| widths(word).filter(|widths| *widths != usual);

    let data_sizes = [1, 3, 15].map(|dmask| base.word.with(image.dmask, dmask));
    let data_sizes = [data_sizes, data_sizes.map(with_tfe)].concat();
    let addressings = Vec::from_iter((0..1 << image.address_bits.len()).map(|value| {
        let addressed =
            |word: &Word| unusual(word.scatter(image.address_bits.iter().copied(), value));
        data_sizes.iter().find_map(addressed)
    }));

    // With addresses of an unusual width, data of the usual width is told from a refused size.
    let valid = || {
        addressings.iter().zip(0..).filter_map(|(widths, value)| Some((widths.as_ref()?, value)))
    };
    let telling = valid().find(|(widths, _)| widths[1..] != usual[1..]);
    let word = base.word.scatter(
        image.address_bits.iter().copied(),
        telling.or(valid().next()).map_or(0, |best| best.1),
    );
    let data_width = |value| match unusual(word.scatter(data_bits.iter().copied(), value)) {
        Some(widths) => Some(widths[0]),
        None => telling.is_none().then_some(usual[0]),
    };

    for (index, slot) in slots[..operands].iter_mut().enumerate() {
        let (bits, counts) = match index {
            0 => (data_bits.clone(), (0..1 << data_bits.len()).map(data_width).collect()),
            _ => (
                image.address_bits.clone(),
                addressings.iter().map(|widths| Some(widths.as_ref()?[index])).collect(),
            ),
        };
        let is_sized = !bits.is_empty();
        slot.as_mut()?.image_widths =
            is_sized.then_some(Widths { bits, counts, usual: Some(usual[index]) });
    }
    Some([data_bits, image.address_bits.clone()].concat())
}
