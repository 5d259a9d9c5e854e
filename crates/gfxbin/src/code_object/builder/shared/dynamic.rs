//! What a loader reads: dynamic symbols, their hash tables, relocations, and `.dynamic`.

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, DynamicTag, Rela64, SectionType, Sym64};
use object::pod::{Pod, bytes_of_slice};

use super::layout::SharedLayout;
use super::{final_binding, hash};
use crate::base::Span;
use crate::code_object::builder::contents::{Contents, InputSymbol, Place, SymbolId};
use crate::code_object::builder::file::{OutputSection, StringTable, WORD_ALIGN};
use crate::code_object::builder::symbol_table::{Placement, symbol_record};

const DYNSYM: &str = ".dynsym";
const GNU_HASH: &str = ".gnu.hash";
const HASH: &str = ".hash";
const DYNSTR: &str = ".dynstr";
const RELA_DYN: &str = ".rela.dyn";
const DYNAMIC: &str = ".dynamic";

/// A section of functions to call at loading or unloading, and the tags that say where it is.
struct FunctionArray {
    section: &'static str,
    address: DynamicTag,
    size: DynamicTag,
}

const FUNCTION_ARRAYS: [FunctionArray; 2] = [
    FunctionArray {
        section: ".init_array",
        address: elf::DT_INIT_ARRAY,
        size: elf::DT_INIT_ARRAYSZ,
    },
    FunctionArray {
        section: ".fini_array",
        address: elf::DT_FINI_ARRAY,
        size: elf::DT_FINI_ARRAYSZ,
    },
];

/// How many records `.rela.dyn` has.
#[derive(Clone, Copy)]
pub struct RelocationCounts {
    pub all: usize,
    /// Those that need no symbol.
    pub relative: usize,
}

struct DynamicSymbol {
    id: SymbolId,
    name_offset: u32,
    sysv_hash: u32,
    /// `None` for an undefined symbol, which GNU's table leaves out.
    gnu_hash: Option<u32>,
}

/// All that decides the sizes of the loader's sections.
pub struct DynamicTables {
    /// In the order that GNU's hash table needs.
    symbols: Vec<DynamicSymbol>,
    strings: StringTable,
    /// The index in `.dynsym` for each [`SymbolId`].
    indices: Vec<u32>,
    relocations: RelocationCounts,
    arrays: Vec<FunctionArray>,
}

impl DynamicTables {
    pub fn new(contents: &Contents, listed: &[SymbolId], relocations: RelocationCounts) -> Self {
        let inputs = &contents.symbols;
        let mut symbols = Vec::new();
        let mut strings = StringTable::new();
        for &id in listed {
            let input = &inputs[id];
            if final_binding(input) == elf::STB_LOCAL {
                continue;
            }
            let name = input.name.as_bytes();
            symbols.push(DynamicSymbol {
                id,
                name_offset: strings.add(&input.name),
                sysv_hash: elf::hash(name),
                gnu_hash: (input.place != Place::Undefined).then(|| elf::gnu_hash(name)),
            });
        }
        let defined_count = symbols.iter().filter(|symbol| symbol.gnu_hash.is_some()).count();
        let bucket_count = hash::gnu_bucket_count(defined_count);
        symbols.sort_by_key(|symbol| symbol.gnu_hash.map(|hash| hash % bucket_count));

        let mut indices = vec![0; inputs.len()];
        for (symbol, index) in symbols.iter().zip(1..) {
            indices[symbol.id] = index;
        }
        let mut arrays = Vec::from(FUNCTION_ARRAYS);
        arrays.retain(|array| contents.sections.iter().any(|it| it.linked_name() == array.section));
        Self { symbols, strings, indices, relocations, arrays }
    }

    pub fn index_of(&self, symbol: SymbolId) -> u32 {
        self.indices[symbol]
    }

    /// The sections at their final sizes. Those that hold addresses are zeros until [`Self::fill`].
    pub fn sections(&self) -> Vec<OutputSection> {
        let entry_count = self.dynamic_entries(|_| Span::default()).len();
        let mut sections = vec![
            zeroed::<Sym64<LE>>(DYNSYM, elf::SHT_DYNSYM, self.symbols.len() + 1),
            self.gnu_hash_section(),
            self.sysv_hash_section(),
            self.strings.clone().into_section(DYNSTR),
            zeroed::<Rela64<LE>>(RELA_DYN, elf::SHT_RELA, self.relocations.all),
            OutputSection {
                flags: elf::SHF_WRITE,
                ..zeroed::<Dyn64<LE>>(DYNAMIC, elf::SHT_DYNAMIC, entry_count)
            },
        ];
        sections.retain(|section| section.size() > 0);
        for section in &mut sections {
            section.flags |= elf::SHF_ALLOC;
        }
        sections
    }

    /// Fills in what depends on the layout.
    pub fn fill(
        &self,
        layout: &mut SharedLayout,
        inputs: &[InputSymbol],
        placements: &[Placement],
        relocations: &[Rela64<LE>],
    ) {
        let mut symbols = vec![Sym64::default()];
        for symbol in &self.symbols {
            let input = &inputs[symbol.id];
            symbols.push(symbol_record(input, input.binding(), symbol.name_offset, placements));
        }
        let entries = self.dynamic_entries(|name| layout.memory_of(name));

        fill_table(layout, DYNSYM, &symbols);
        fill_table(layout, RELA_DYN, relocations);
        fill_table(layout, DYNAMIC, &entries);
        if let Some(dynsym) = layout.table_mut(DYNSYM) {
            // Only symbol 0 is local.
            dynsym.info = 1;
        }
        for name in [DYNSYM, DYNAMIC] {
            layout.link(name, DYNSTR);
        }
        for name in [RELA_DYN, HASH, GNU_HASH] {
            layout.link(name, DYNSYM);
        }
    }

    fn sysv_hash_section(&self) -> OutputSection {
        let hashes: Vec<u32> = self.symbols.iter().map(|symbol| symbol.sysv_hash).collect();
        OutputSection::of_records(HASH, elf::SHT_HASH, &hash::sysv_table(&hashes))
    }

    fn gnu_hash_section(&self) -> OutputSection {
        let hashes: Vec<u32> = self.symbols.iter().filter_map(|symbol| symbol.gnu_hash).collect();
        let first_defined = (self.symbols.len() - hashes.len()) as u32 + 1;
        let table = hash::gnu_table(&hashes, first_defined);
        let section = OutputSection::of_bytes(GNU_HASH, elf::SHT_GNU_HASH, table);
        OutputSection { align: WORD_ALIGN, ..section }
    }

    /// `memory_of` gives a section's address and size.
    fn dynamic_entries(&self, memory_of: impl Fn(&str) -> Span) -> Vec<Dyn64<LE>> {
        let mut entries = Vec::new();
        if self.relocations.all > 0 {
            entries.extend([
                dynamic_entry(elf::DT_RELA, memory_of(RELA_DYN).offset),
                dynamic_entry(elf::DT_RELASZ, memory_of(RELA_DYN).size),
                dynamic_entry(elf::DT_RELAENT, size_of::<Rela64<LE>>() as u64),
            ]);
        }
        if self.relocations.relative > 0 {
            entries.push(dynamic_entry(elf::DT_RELACOUNT, self.relocations.relative as u64));
        }
        entries.extend([
            dynamic_entry(elf::DT_SYMTAB, memory_of(DYNSYM).offset),
            dynamic_entry(elf::DT_SYMENT, size_of::<Sym64<LE>>() as u64),
            dynamic_entry(elf::DT_STRTAB, memory_of(DYNSTR).offset),
            dynamic_entry(elf::DT_STRSZ, memory_of(DYNSTR).size),
            dynamic_entry(elf::DT_GNU_HASH, memory_of(GNU_HASH).offset),
            dynamic_entry(elf::DT_HASH, memory_of(HASH).offset),
        ]);
        for array in &self.arrays {
            let memory = memory_of(array.section);
            entries.push(dynamic_entry(array.address, memory.offset));
            entries.push(dynamic_entry(array.size, memory.size));
        }
        entries.push(dynamic_entry(elf::DT_NULL, 0));
        entries
    }
}

fn dynamic_entry(tag: DynamicTag, value: u64) -> Dyn64<LE> {
    Dyn64 { d_tag: tag.into(), d_val: value.into() }
}

/// A section with room for `count` records of type `T`.
fn zeroed<T: Pod>(name: &str, kind: SectionType, count: usize) -> OutputSection {
    let empty = OutputSection::of_records::<T>(name, kind, &[]);
    OutputSection { data: vec![0; count * size_of::<T>()], ..empty }
}

fn fill_table(layout: &mut SharedLayout, name: &str, records: &[impl Pod]) {
    if let Some(section) = layout.table_mut(name) {
        section.data = bytes_of_slice(records).to_vec();
    }
}
