//! The heading of a source, and the directives for its sections and symbols.

use foldhash::HashSet;
use gfxbin_isa::Dialect;
use object::elf;

use super::Printer;
use super::text::put;
use crate::code_object::default_wavefront_size;
use crate::source::sections::FLAG_LETTERS;
use crate::source::symbols::{Home, Implied, KeptSymbol};

impl Printer<'_, '_> {
    pub(super) fn heading(&mut self) {
        let input = &self.plan.input;
        let kind = if input.sections.is_linked { "shared" } else { "relocatable" };
        put!(self.out, "; The source of a {kind} code object.\n");
        for caveat in &self.plan.caveats {
            put!(self.out, "; Note: {caveat}.\n");
        }
        put!(self.out, ".amdgcn_target \"{}\"\n", input.builder.isa_name());
        if let Some(version) = input.version {
            put!(self.out, ".amdhsa_code_object_version {version}\n");
        }
        if let Some(flags) = input.builder.feature_flags {
            put!(self.out, ".gfxbin_feature_flags {flags:#x}\n");
        }
        if input.dialect != Dialect::of(input.gpu) {
            self.out.line(".gfxbin_llvm_release 23");
        }
        let size = input.wave_sizes.usual();
        self.switch_wavefront_size((size != default_wavefront_size(input.gpu)).then_some(size));

        let relocated = HashSet::from_iter(input.relocations.symbols());
        for (index, symbol) in input.symbols.list.iter().enumerate() {
            self.declare(symbol, relocated.contains(&index));
        }
    }

    pub(super) fn switch_wavefront_size(&mut self, size: Option<u32>) {
        if let Some(size) = size.filter(|_| self.plan.input.gpu.has_both_wave_sizes()) {
            put!(self.out, ".gfxbin_wavefront_size {size}\n");
        }
    }

    pub(super) fn section_header(&mut self, index: usize) {
        let input = &self.plan.input;
        let section = &input.sections.list[index];
        let signature = section.group.and_then(|group| input.symbols.of_index(group.signature));
        let is_bare =
            section.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
        let quote = if is_bare { "" } else { "\"" };
        put!(self.out, "\n.section {quote}{}{quote},\"", section.name);
        for (flag, letter) in FLAG_LETTERS {
            let is_set = if flag == elf::SHF_GROUP {
                signature.is_some()
            } else {
                section.header.flags.contains(flag)
            };
            self.out.0.extend(is_set.then_some(letter as u8));
        }
        self.out.str("\",@").str(section.type_name);
        if section.header.flags.contains(elf::SHF_MERGE) {
            self.out.str(",").decimal(section.header.entry_size);
        }
        if let Some((group, signature)) = section.group.zip(signature) {
            self.out.str(",").str(&signature.spelling).str(if group.is_comdat {
                ",comdat"
            } else {
                ""
            });
        }
        if section.is_namesake {
            self.out.str(",unique,").decimal(index);
        }
        self.out.line("");
        if section.header.align > 1 {
            put!(self.out, ".p2align {}\n", section.header.align.ilog2());
        }
    }

    /// Prints a symbol if it is in no section.
    fn declare(&mut self, symbol: &KeptSymbol, is_relocated: bool) {
        let name = &*symbol.spelling;
        let size = symbol.record.size;
        let value = symbol.record.value;
        match symbol.home {
            Home::At(_) => return,
            Home::Signature => return self.rename(symbol),
            Home::Absolute => {
                self.out.str(".set ").str(name).str(", ").decimal(value as i64).line("")
            }
            Home::Common => put!(self.out, ".comm {name}, {size}, {}\n", value.ilog2()),
            Home::Lds => put!(self.out, ".amdgpu_lds {name}, {size}, {value}\n"),
            Home::Undefined => {}
        }
        self.attributes(symbol);
        if symbol.home == Home::Undefined && is_relocated && self.plan.input.sections.is_linked {
            self.out.str(".gfxbin_import ").line(name);
        }
        if matches!(symbol.home, Home::Absolute | Home::Undefined) {
            self.fixed_size(symbol);
        }
        self.rename(symbol);
    }

    pub(super) fn define_symbol(&mut self, index: usize, ahead: u64) {
        let symbol = &self.plan.input.symbols.list[index];
        if symbol.record.kind != elf::STT_NOTYPE {
            self.out.line("");
        }
        self.attributes(symbol);
        self.out.str(&symbol.spelling).definition(ahead);
        self.rename(symbol);
        // A size that ends within the section has a mark there.
        if symbol
            .place()
            .is_some_and(|place| symbol.record.size > self.section(place).size() - place.offset)
        {
            self.fixed_size(symbol);
        }
    }

    fn attributes(&mut self, symbol: &KeptSymbol) {
        let binding = match symbol.record.binding {
            elf::STB_GLOBAL => Some(".globl "),
            elf::STB_WEAK => Some(".weak "),
            _ => None,
        };
        let visibility = match symbol.record.visibility {
            _ if symbol.implied == Implied::Visibility => None,
            elf::STV_PROTECTED => Some(".protected "),
            elf::STV_HIDDEN => Some(".hidden "),
            elf::STV_INTERNAL => Some(".internal "),
            _ => None,
        };
        for directive in binding.into_iter().chain(visibility) {
            self.out.str(directive).line(&symbol.spelling);
        }
        let kind = match symbol.record.kind {
            elf::STT_FUNC => ",@function",
            elf::STT_OBJECT => ",@object",
            _ => return,
        };
        self.out.str(".type ").str(&symbol.spelling).line(kind);
    }

    fn fixed_size(&mut self, symbol: &KeptSymbol) {
        if symbol.record.size > 0 {
            put!(self.out, ".size {}, {}\n", symbol.spelling, symbol.record.size as i64);
        }
    }

    pub(super) fn rename(&mut self, symbol: &KeptSymbol) {
        if symbol.is_renamed() {
            self.out.str(".gfxbin_name ").str(&symbol.spelling).str(", ");
            self.out.string(symbol.name.as_bytes()).line("");
        }
    }
}
