//! The sections of a shared object: which inputs each takes in, and their order.

use foldhash::HashMap;
use object::elf::{self, SectionFlags, SectionType};

use super::relocations::GOT;
use super::segments::LoadSegment;
use crate::base::{Result, Span, limits};
use crate::code_object::builder::contents::{Contents, InputSection, SectionId};
use crate::code_object::builder::file::{OutputSection, header_index};
use crate::code_object::builder::symbol_table::{Placement, linked_header};

pub struct SharedLayout {
    pub sections: Vec<OutputSection>,
    /// One for each [`SectionId`]; `None` if it was dropped.
    inputs: Vec<Option<JoinedInput>>,
    /// The loader's tables, as positions in `sections`. An input may have the same name.
    tables: HashMap<String, usize>,
}

/// The output section that an input went into, and where it starts in that.
#[derive(Clone, Copy)]
struct JoinedInput {
    position: usize,
    offset: u64,
}

/// Inputs are joined if they agree in all of this.
#[derive(PartialEq, Eq, Hash)]
struct JoinKey {
    name: String,
    kind: SectionType,
    segment: Option<LoadSegment>,
}

/// Sections are sorted by these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SectionRank {
    is_unloaded: bool,
    segment: Option<LoadSegment>,
    follows_notes: bool,
    relro_turn: RelroTurn,
    is_nobits: bool,
}

/// The order of what only the loader writes to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RelroTurn {
    Data,
    Dynamic,
    GlobalOffsetTable,
}

impl SectionRank {
    fn of(section: &OutputSection) -> Self {
        let segment = LoadSegment::of(section);
        Self {
            is_unloaded: segment.is_none(),
            segment,
            follows_notes: section.kind != elf::SHT_NOTE,
            relro_turn: match section.kind {
                elf::SHT_DYNAMIC => RelroTurn::Dynamic,
                _ if section.name == GOT => RelroTurn::GlobalOffsetTable,
                _ => RelroTurn::Data,
            },
            is_nobits: section.kind == elf::SHT_NOBITS,
        }
    }
}

impl SharedLayout {
    /// Takes the bytes of `inputs`, adds the loader's `tables`, and puts all in order.
    pub fn new(inputs: &mut [InputSection], tables: Vec<OutputSection>) -> Result<Self> {
        let mut layout = Self {
            tables: tables.iter().map(|table| table.name.clone()).zip(0..).collect(),
            sections: tables,
            inputs: Vec::new(),
        };
        layout.join(inputs)?;
        layout.sort();
        Ok(layout)
    }

    /// Adds the inputs, with `.text.*` and the like as one section each.
    fn join(&mut self, inputs: &mut [InputSection]) -> Result<()> {
        let mut positions = HashMap::default();
        let mut total_size = 0;
        for input in inputs {
            if !input.survives_link() {
                self.inputs.push(None);
                continue;
            }
            let name = input.linked_name().to_owned();
            let mut input = OutputSection { name, ..OutputSection::taking(input) };
            input.flags = SectionFlags(input.flags.0 & !elf::SHF_GROUP.0);
            total_size += input.size() + input.align;
            limits::BUILT_SIZE.check(total_size)?;

            let segment = LoadSegment::of(&input);
            let key = JoinKey { name: input.name.clone(), kind: input.kind, segment };
            let position = *positions.entry(key).or_insert(self.sections.len());
            let offset = match self.sections.get_mut(position) {
                Some(output) => append(output, input),
                None => {
                    self.sections.push(input);
                    0
                }
            };
            self.inputs.push(Some(JoinedInput { position, offset }));
        }
        Ok(())
    }

    fn sort(&mut self) {
        let mut ranked: Vec<_> = self.sections.drain(..).enumerate().collect();
        ranked.sort_by_key(|(_, section)| SectionRank::of(section));
        let mut new_positions = vec![0; ranked.len()];
        for (old_position, section) in ranked {
            new_positions[old_position] = self.sections.len();
            self.sections.push(section);
        }
        let input_positions = self.inputs.iter_mut().flatten().map(|input| &mut input.position);
        for position in input_positions.chain(self.tables.values_mut()) {
            *position = new_positions[*position];
        }
    }

    /// Where each input is, once the sections have their addresses.
    pub fn placements(&self) -> Vec<Placement> {
        let placements = self.inputs.iter().map(|input| match input {
            Some(input) => Placement {
                header_index: header_index(input.position),
                address: self.sections[input.position].address + input.offset,
            },
            None => Placement { header_index: 0, address: 0 },
        });
        placements.collect()
    }

    /// Writes `bytes` at `offset` in what was the section `input`.
    pub fn patch(&mut self, input: SectionId, offset: u64, bytes: &[u8]) {
        if let Some(input) = self.inputs[input] {
            let start = (input.offset + offset) as usize;
            self.sections[input.position].data[start..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    /// Sets the `sh_link` of the sections that have `SHF_LINK_ORDER`.
    pub fn link_inputs(&mut self, contents: &Contents, placements: &[Placement]) {
        for (input, joined) in contents.sections.iter().zip(&self.inputs) {
            if let Some(joined) = joined
                && input.qualifiers.linked_to.is_some()
            {
                let link = linked_header(input, &contents.symbols, placements);
                self.sections[joined.position].link = link;
            }
        }
    }

    /// The address and size of a loader's table, or else of another section; zeros if there is none.
    pub fn memory_of(&self, name: &str) -> Span {
        let table = self.tables.get(name).map(|&position| &self.sections[position]);
        let section = table.or_else(|| self.sections.iter().find(|section| section.name == name));
        section.map_or(Span::default(), |section| Span::new(section.address, section.size()))
    }

    pub fn table_mut(&mut self, table: &str) -> Option<&mut OutputSection> {
        self.sections.get_mut(*self.tables.get(table)?)
    }

    /// Sets the `sh_link` of one of the loader's tables to another, if there are both.
    pub fn link(&mut self, table: &str, linked: &str) {
        if let Some(&position) = self.tables.get(linked)
            && let Some(section) = self.table_mut(table)
        {
            section.link = header_index(position);
        }
    }
}

/// Returns where `input` starts in `output`.
fn append(output: &mut OutputSection, input: OutputSection) -> u64 {
    let start = output.size().next_multiple_of(input.align);
    output.data.resize(start as usize, 0);
    output.data.extend(input.data);
    output.flags |= input.flags;
    if output.entry_size != input.entry_size {
        output.entry_size = 0;
    }
    output.align = output.align.max(input.align);
    start
}
