//! Kernel descriptors: the code that each leads to, and whether a block can give it.

use foldhash::HashMap;
use object::elf;

use super::expression::{Expression, Form, Referent};
use super::input::Input;
use super::sections::Place;
use super::symbols::{Implied, KeptSymbol, Scope};
use crate::code_object::builder::RelocationKind;
use crate::code_object::descriptor::{BitOverride, Descriptor, Directives, Field};
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;

pub const SIZE: u64 = Descriptor::SIZE as u64;
const ENTRY_FIELD: u64 = Descriptor::ENTRY_OFFSET.start as u64;

pub struct KernelDescriptor<'a> {
    /// That of the kernel.
    pub name: &'a str,
    pub place: Place,
    pub symbol: usize,
    pub descriptor: Descriptor,
    /// The first instruction, if it is in this object.
    pub entry: Option<Place>,
    /// The value of the entry offset, unless it leads nowhere.
    pub entry_offset: Option<Expression>,
    pub block: Option<Block>,
}

/// An `.amdhsa_kernel` block.
pub struct Block {
    /// The symbol that it names.
    pub code: usize,
    pub directives: Directives,
    pub overrides: Vec<BitOverride>,
}

/// All that do not overlap, in order. Their symbols learn what the blocks say of them.
pub fn read<'a>(input: &mut Input<'a>) -> Vec<KernelDescriptor<'a>> {
    let symbols = 0..input.symbols.list.len();
    let mut found = Vec::from_iter(symbols.filter_map(|index| KernelDescriptor::at(index, input)));
    found.sort_by_key(|kernel| kernel.place);
    found.dedup_by(|next, kept| next.place < kept.place.plus(SIZE));

    let mut code_symbols = HashMap::default();
    for (index, symbol) in input.symbols.list.iter().enumerate() {
        code_symbols.extend(symbol.place().map(|place| ((place, symbol.name), index)));
    }
    for kernel in &mut found {
        let code = kernel.entry.and_then(|entry| code_symbols.remove(&(entry, kernel.name)));
        kernel.block = code.and_then(|code| kernel.block_for(code, input));
        if let Some(Block { code, .. }) = kernel.block {
            leave_to_block(&mut input.symbols.list, code, kernel.symbol);
        }
    }
    found
}

fn leave_to_block(symbols: &mut [KeptSymbol], code: usize, descriptor: usize) {
    symbols[descriptor].implied = Implied::Everything;
    if symbols[descriptor].record.visibility == elf::STV_DEFAULT {
        symbols[code].implied = Implied::Visibility;
    }
    if symbols[code].is_renamed() {
        symbols[descriptor].spelling = [&symbols[code].spelling, DESCRIPTOR_SUFFIX].concat().into();
    }
}

impl<'a> KernelDescriptor<'a> {
    fn at(index: usize, input: &Input<'a>) -> Option<Self> {
        let symbol = &input.symbols.list[index];
        let name = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX)?;
        let place = symbol.place().filter(|_| symbol.record.kind == elf::STT_OBJECT)?;
        let bytes = input.sections.list[place.section].bytes.get(place.offset as usize..)?;
        let descriptor = Descriptor::from_bytes(input.gpu, bytes.first_chunk()?);

        let entry_offset =
            match input.relocations.within(place.section, place.offset..place.offset + SIZE) {
                [] => input
                    .sections
                    .reach(place, descriptor.entry_offset())
                    .map(|entry| Expression {
                        referent: Referent::Place(entry, Scope::Any),
                        addend: ENTRY_FIELD as i64,
                        form: Form::Relocated { kind: RelocationKind::Rel64, counter: None },
                    })
                    .filter(|_| {
                        input.sections.is_linked || input.sections.list[place.section].is_code()
                    }),
                [only]
                    if only.place == place.plus(ENTRY_FIELD)
                        && only.kind == RelocationKind::Rel64 =>
                {
                    Some(only.expression(ENTRY_FIELD as i64, input))
                }
                _ => return None,
            };
        let entry = entry_offset.and_then(|offset| entry_of(offset, input));
        Some(Self { name, place, symbol: index, descriptor, entry, entry_offset, block: None })
    }

    fn block_for(&self, code: usize, input: &Input) -> Option<Block> {
        let section = &input.sections.list[self.place.section];
        let own = &input.symbols.list[self.symbol];
        let function = &input.symbols.list[code];
        // A block copies both from the code, which it then protects.
        let visibility = match own.record.visibility {
            elf::STV_DEFAULT => elf::STV_PROTECTED,
            other => other,
        };
        let is_as_implied = input.version.is_some()
            && own.record.size == SIZE
            && section.alignment_at(self.place.offset) >= SIZE
            && own.record.binding == function.record.binding
            && function.record.visibility == visibility
            && function.implied == Implied::Nothing
            && (function.is_renamed() || !own.is_renamed())
            && self.entry < Some(self.place);
        if !is_as_implied {
            return None;
        }
        let xnack = input.builder.target().xnack();
        let directives = self.descriptor.directives(xnack);
        let encoded = directives.encode(input.gpu, xnack).ok()?;
        Some(Block { code, directives, overrides: self.descriptor.overrides_of(&encoded) })
    }

    pub fn preloads_arguments(&self) -> bool {
        self.descriptor.get(Field::UserSgprKernargPreloadLength) > 0
    }
}

fn entry_of(offset: Expression, input: &Input) -> Option<Place> {
    let place = match offset.referent {
        Referent::Place(place, _) => place,
        Referent::Symbol(index) => input.symbols.list[index].place()?,
    };
    (offset.addend == ENTRY_FIELD as i64).then_some(place)
}
