//! The directives that speak to a linker: common symbols, weak references, versions, relocations.

use object::elf::{self, SymbolBind};

use super::assembler::Assembler;
use super::expression::{Expression, Node, SymbolReference};
use super::layout::{AlignOperand, alignment};
use super::problem::{At, Problem, Result};
use super::scanner::Scanner;
use super::variables::Redefinition;
use crate::code_object::builder::RelocationKind;
use crate::code_object::builder::contents::{InputSymbol, Place, Relocation, SectionId, SymbolId};
use crate::code_object::notes::NoteKind;

const NT_VERSION: u32 = 1;

const RELOCATIONS: &[(&str, RelocationKind)] = &[
    ("R_AMDGPU_NONE", RelocationKind::None),
    ("R_AMDGPU_ABS32_LO", RelocationKind::Abs32Lo),
    ("R_AMDGPU_ABS32_HI", RelocationKind::Abs32Hi),
    ("R_AMDGPU_ABS64", RelocationKind::Abs64),
    ("R_AMDGPU_REL32", RelocationKind::Rel32),
    ("R_AMDGPU_REL64", RelocationKind::Rel64),
    ("R_AMDGPU_ABS32", RelocationKind::Abs32),
    ("R_AMDGPU_GOTPCREL", RelocationKind::GotPcRel),
    ("R_AMDGPU_GOTPCREL32_LO", RelocationKind::GotPcRel32Lo),
    ("R_AMDGPU_GOTPCREL32_HI", RelocationKind::GotPcRel32Hi),
    ("R_AMDGPU_REL32_LO", RelocationKind::Rel32Lo),
    ("R_AMDGPU_REL32_HI", RelocationKind::Rel32Hi),
    ("R_AMDGPU_REL16", RelocationKind::Rel16),
    ("BFD_RELOC_NONE", RelocationKind::None),
    ("BFD_RELOC_32", RelocationKind::Abs32),
    ("BFD_RELOC_64", RelocationKind::Abs64),
];

/// What can be done only when every symbol is known.
pub(super) enum Link {
    WeakReference { alias: SymbolId, target: SymbolId },
    Version { symbol: SymbolId, name: String, keeps_original: bool },
    Relocation(ExplicitRelocation),
}

pub(super) struct ExplicitRelocation {
    section: SectionId,
    offset: Expression,
    kind: RelocationKind,
    value: Expression,
}

impl Assembler<'_> {
    /// `.comm NAME, SIZE, EXPONENT`. A local symbol gets its place in `.bss` at once.
    pub fn common(&mut self, binding: Option<SymbolBind>, scanner: &mut Scanner) -> Result {
        let name = scanner.name()?;
        scanner.expect(",")?;
        let size = self.integer(scanner)?.unsigned()?;
        let exponent = self.further_integer(scanner)?;
        let align =
            exponent.map_or(Ok(1), |exponent| alignment(AlignOperand::Exponent, exponent))?;
        let contents = &mut self.builder.contents;
        let id = contents.undefined_symbol(name).at(&self.directive)?;
        if self.variables.contains(id) {
            return Err(self.already_defined(name));
        }
        let binding = binding.or(contents.symbols[id].binding).unwrap_or(elf::STB_GLOBAL);
        let mut place = Place::Common { align };
        if binding == elf::STB_LOCAL {
            let bss = contents.section(".bss");
            contents.align(bss, align, None).at(&self.directive)?;
            place = Place::In(bss, contents.repeat(bss, &[0], size).at(&self.directive)?);
        }
        let symbol = &mut contents.symbols[id];
        symbol.place = place;
        symbol.binding = Some(binding);
        symbol.kind = elf::STT_OBJECT;
        symbol.size = size;
        Ok(())
    }

    /// `.weakref ALIAS, TARGET`
    pub fn weak_reference(&mut self, scanner: &mut Scanner) -> Result {
        let name = scanner.name()?;
        scanner.expect(",")?;
        let start = scanner.position();
        let target = self.named_symbol(scanner)?;
        let node = Node::Symbol(SymbolReference { id: target, specifier: None });
        let value = Expression { node, span: scanner.since(start) };
        let alias = self.define_variable(name, value, Redefinition::Refused)?;
        self.builder.contents.symbols[alias].is_temporary = true;
        self.sources.keep();
        self.deferred.links.push(Link::WeakReference { alias, target });
        Ok(())
    }

    /// `.symver NAME, NAME@VERSION, remove`
    pub fn symbol_version(&mut self, scanner: &mut Scanner) -> Result {
        let symbol = self.named_symbol(scanner)?;
        scanner.expect(",")?;
        let start = scanner.position();
        let name = scanner.section_name()?.to_owned();
        if !name.contains('@') || name.contains('\0') {
            return Err(Problem::new(scanner.since(start), "expected NAME@VERSION"));
        }
        let is_removed = scanner.eat(",");
        if is_removed {
            scanner.expect("remove")?;
        }
        let keeps_original = !is_removed && !name.contains("@@@");
        self.deferred.links.push(Link::Version { symbol, name, keeps_original });
        Ok(())
    }

    /// `.reloc OFFSET, TYPE, VALUE`
    pub fn explicit_relocation(&mut self, scanner: &mut Scanner) -> Result {
        let offset = self.expression(scanner)?;
        scanner.expect(",")?;
        let unknown = scanner.expected("a relocation, such as R_AMDGPU_ABS32");
        let name = scanner.word();
        let &(_, kind) = RELOCATIONS.iter().find(|(known, _)| *known == name).ok_or(unknown)?;
        let value = match scanner.eat(",") {
            true => self.expression(scanner)?,
            false => Expression { node: Node::Number(0), span: self.directive.clone() },
        };
        self.sources.keep();
        let relocation = ExplicitRelocation { section: self.section, offset, kind, value };
        self.deferred.links.push(Link::Relocation(relocation));
        Ok(())
    }

    /// `.version "TEXT"`
    pub fn version_note(&mut self, scanner: &mut Scanner) -> Result {
        let kind = NoteKind { owner: scanner.quoted()?.as_bytes(), n_type: NT_VERSION };
        self.builder.contents.note(kind, &[], false).at(&self.directive)
    }

    pub fn finish_links(&mut self) {
        for link in std::mem::take(&mut self.deferred.links) {
            match link {
                Link::WeakReference { alias, target } => self.weaken(alias, target),
                Link::Version { symbol, name, keeps_original } => {
                    self.add_version(symbol, &name, keeps_original);
                }
                Link::Relocation(relocation) => {
                    let result = self.add_explicit_relocation(&relocation);
                    self.record(result);
                }
            }
        }
    }

    /// A target that only its alias names is weak, and one that nothing names is left out.
    fn weaken(&mut self, alias: SymbolId, target: SymbolId) {
        let symbol = &mut self.builder.contents.symbols[target];
        if symbol.place != Place::Undefined
            || symbol.binding.is_some()
            || self.variables.is_referenced(target)
        {
            return;
        }
        let is_used = self.variables.is_referenced(alias);
        symbol.binding = is_used.then_some(elf::STB_WEAK);
        symbol.is_temporary = !is_used;
    }

    fn add_version(&mut self, original: SymbolId, name: &str, keeps_original: bool) {
        let contents = &mut self.builder.contents;
        let is_defined = contents.symbols[original].place != Place::Undefined;
        let name = name.replace("@@@", if is_defined { "@@" } else { "@" }).into();
        let id = if is_defined && keeps_original {
            contents.unnamed_symbol(Place::Undefined)
        } else {
            original
        };
        contents.symbols[id] = InputSymbol { name, ..contents.symbols[original].clone() };
        contents.move_to_end(id);
    }

    fn add_explicit_relocation(&mut self, explicit: &ExplicitRelocation) -> Result {
        let ExplicitRelocation { kind, value, .. } = explicit;
        let at = self.evaluate(&explicit.offset)?;
        let mut section = explicit.section;
        let mut offset = at.constant as u64;
        match at.plus.map(|label| self.place_of(label.id)) {
            None if at.minus.is_none() => {}
            Some(Place::In(home, label)) if at.minus.is_none() => {
                section = home;
                offset = offset.wrapping_add(label);
            }
            _ => return Err(self.not_a_number(at, &explicit.offset.span)),
        }
        if offset.saturating_add(kind.size() as u64) > self.builder.contents.end_of(section) {
            return Err(Problem::new(explicit.offset.span.clone(), "this is outside the section"));
        }
        let sum = self.evaluate(value)?;
        let symbol = match sum.plus {
            _ if sum.minus.is_some() => return Err(self.not_a_number(sum, &value.span)),
            Some(symbol) => symbol.id,
            None => self.builder.contents.unnamed_symbol(Place::Absolute(0)),
        };
        let relocation = Relocation { offset, kind: *kind, symbol, addend: sum.constant };
        self.add_relocation(section, relocation, &value.span)
    }
}
