//! An AMDGPU code object with kernels, each of which only ends its program.

use object::elf::{
    EM_AMDGPU, NoteHeader64, NoteType, SHF_ALLOC, SHF_EXECINSTR, SHT_DYNSYM, SHT_NOTE, SHT_STRTAB,
    SHT_SYMTAB, STB_GLOBAL, STT_FUNC, STT_OBJECT, STV_PROTECTED, Sym64, SymbolInfo, SymbolOther,
    SymbolSection, SymbolType,
};
use object::pod::bytes_of;
use object::{LittleEndian as LE, U16, U32, U64};
use serde_json::{Value, json};

use crate::{Elf, Section, msgpack, pad, patched};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const ELFABIVERSION_AMDGPU_HSA_V5: u8 = 3;
const NT_AMDGPU_METADATA: usize = 32;
const EF_AMDGPU_FEATURE_XNACK_ANY_V4: usize = 0x100;
const EF_AMDGPU_FEATURE_SRAMECC_ANY_V4: usize = 0x400;

const DESCRIPTOR_SIZE: usize = 64;
/// Where a descriptor has `kernel_code_entry_byte_offset`.
const ENTRY_OFFSET_FIELD: usize = 16;
const CODE_ALIGN: usize = 256;
const S_ENDPGM: u32 = 0xbf81_0000;

const SYMBOL_SIZE: usize = size_of::<Sym64<LE>>();

// The indices of sections.
const RODATA: SymbolSection = SymbolSection(1);
const TEXT: SymbolSection = SymbolSection(2);
const DYNSTR: usize = 5;

/// A linked code object, v5 unless it is changed.
#[derive(Clone)]
pub struct CodeObject {
    /// The header's fields, and any further sections.
    pub elf: Elf,
    kernels: Vec<Kernel>,
    notes: Vec<u8>,
}

#[derive(Clone)]
struct Kernel {
    metadata: Value,
    is_described: bool,
    /// The instructions before the end of the program.
    words: Vec<u32>,
}

/// A code object for `processor` with one kernel called `name`.
pub fn code_object(processor: &str, name: &str) -> Vec<u8> {
    CodeObject::new(processor).kernel(name, json!({})).build()
}

impl CodeObject {
    /// No kernels yet. Any setting of XNACK and SRAMECC will do.
    pub fn new(processor: &str) -> Self {
        const ANY: usize = EF_AMDGPU_FEATURE_XNACK_ANY_V4 | EF_AMDGPU_FEATURE_SRAMECC_ANY_V4;
        let flags = match processor {
            "gfx803" => 0x2a,
            "gfx906" => 0x2f | ANY,
            "gfx908" => 0x30 | ANY,
            "gfx90a" => 0x3f | ANY,
            "gfx940" => 0x40 | ANY,
            "gfx941" => 0x4b | ANY,
            "gfx942" => 0x4c | ANY,
            "gfx950" => 0x4f | ANY,
            "gfx1030" => 0x36,
            "gfx1100" => 0x41,
            "gfx1151" => 0x4a,
            "gfx1201" => 0x4e,
            _ => panic!("add the flags of {processor} here, or set `elf.flags`"),
        };
        let elf = Elf {
            machine: EM_AMDGPU.0.into(),
            os_abi: ELFOSABI_AMDGPU_HSA,
            abi_version: ELFABIVERSION_AMDGPU_HSA_V5,
            flags,
            sections: Vec::new(),
        };
        Self { elf, kernels: Vec::new(), notes: Vec::new() }
    }

    /// Adds a kernel whose metadata is a modest default with `changes`; `null` removes a key.
    pub fn kernel(mut self, name: &str, changes: Value) -> Self {
        let mut kernel = json!({
            ".name": name,
            ".symbol": format!("{name}.kd"),
            ".vgpr_count": 4,
            ".sgpr_count": 8,
            ".wavefront_size": 64,
            ".group_segment_fixed_size": 0,
            ".private_segment_fixed_size": 0,
            ".kernarg_segment_size": 0,
            ".kernarg_segment_align": 4,
            ".max_flat_workgroup_size": 256,
        });
        let keys = kernel.as_object_mut().unwrap();
        keys.extend(changes.as_object().unwrap().clone());
        keys.retain(|_, value| !value.is_null());
        self.kernels.push(Kernel { metadata: kernel, is_described: true, words: Vec::new() });
        self
    }

    /// Leaves the last kernel out of the metadata.
    pub fn undescribed(mut self) -> Self {
        self.kernels.last_mut().unwrap().is_described = false;
        self
    }

    /// Starts the last kernel with these instruction words.
    pub fn starting_with(mut self, words: &[u32]) -> Self {
        self.kernels.last_mut().unwrap().words = words.to_vec();
        self
    }

    /// Adds a note of any kind.
    pub fn note(mut self, owner: &str, kind: usize, data: &[u8]) -> Self {
        let header = NoteHeader64 {
            n_namesz: U32::new(LE, owner.len() as u32 + 1),
            n_descsz: U32::new(LE, data.len() as u32),
            n_type: U32::new(LE, NoteType(kind as u32)),
        };
        self.notes.extend(bytes_of(&header));
        for part in [format!("{owner}\0").as_bytes(), data] {
            self.notes.extend(part);
            pad(&mut self.notes, 4);
        }
        self
    }

    /// The file. Kernel number `n` has `4 * (n + 1)` bytes of code, and a descriptor of zeros.
    pub fn build(mut self) -> Vec<u8> {
        let described = self.kernels.iter().filter(|kernel| kernel.is_described);
        let described: Vec<_> = described.map(|kernel| &kernel.metadata).collect();
        if !described.is_empty() {
            let metadata = json!({"amdhsa.version": [1, 2], "amdhsa.kernels": described});
            self = self.note("AMDGPU", NT_AMDGPU_METADATA, &msgpack(&metadata));
        }

        let rodata_start = Elf::ALIGN;
        let rodata_end = rodata_start + DESCRIPTOR_SIZE * self.kernels.len();
        let text_start = rodata_end.next_multiple_of(Elf::ALIGN);
        let mut rodata = Vec::new();
        let mut text = Vec::new();
        let mut symbols = SymbolTable::new();
        for (index, kernel) in self.kernels.iter().enumerate() {
            pad(&mut text, CODE_ALIGN);
            let entry_address = text_start + text.len();
            let descriptor_address = rodata_start + rodata.len();
            let code = kernel.code(index);
            let name = kernel.metadata[".name"].as_str().unwrap_or_default();
            symbols.add(name, STT_FUNC, TEXT, entry_address, code.len());
            symbols.add(
                &format!("{name}.kd"),
                STT_OBJECT,
                RODATA,
                descriptor_address,
                DESCRIPTOR_SIZE,
            );
            rodata.extend(descriptor(entry_address - descriptor_address));
            text.extend(code);
        }

        let code_flags = (SHF_ALLOC | SHF_EXECINSTR).0 as usize;
        let first_sections = [
            Section::new(".rodata", rodata),
            Section { flags: code_flags, ..Section::new(".text", text) },
            Section::new(".note", self.notes).of_type(SHT_NOTE),
            symbols.section(".dynsym").of_type(SHT_DYNSYM),
            Section::new(".dynstr", symbols.names.clone()).of_type(SHT_STRTAB),
        ];
        self.elf.sections.splice(0..0, first_sections);
        self.elf.sections.push(symbols.section(".symtab").of_type(SHT_SYMTAB).unallocated());
        self.elf.build()
    }
}

/// Zeros, but for the distance to the code.
fn descriptor(entry_offset: usize) -> Vec<u8> {
    patched(vec![0; DESCRIPTOR_SIZE], ENTRY_OFFSET_FIELD, &(entry_offset as u64).to_le_bytes())
}

impl Kernel {
    fn code(&self, index: usize) -> Vec<u8> {
        let mut words = self.words.clone();
        words.extend(std::iter::repeat_n(S_ENDPGM, index % 64 + 1));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// Global, protected symbols, with their names.
struct SymbolTable {
    entries: Vec<u8>,
    names: Vec<u8>,
}

impl SymbolTable {
    fn new() -> Self {
        Self { entries: vec![0; SYMBOL_SIZE], names: vec![0] }
    }

    fn add(
        &mut self,
        name: &str,
        kind: SymbolType,
        section: SymbolSection,
        address: usize,
        size: usize,
    ) {
        let symbol = Sym64 {
            st_name: U32::new(LE, self.names.len() as u32),
            st_info: SymbolInfo::new(STB_GLOBAL, kind),
            st_other: SymbolOther(0).with_visibility(STV_PROTECTED),
            st_shndx: U16::new(LE, section),
            st_value: U64::new(LE, address as u64),
            st_size: U64::new(LE, size as u64),
        };
        self.entries.extend(bytes_of(&symbol));
        self.names.extend(format!("{name}\0").bytes());
    }

    fn section(&self, name: &str) -> Section {
        Section {
            link: DYNSTR,
            entry_size: SYMBOL_SIZE,
            ..Section::new(name, self.entries.clone())
        }
    }
}
