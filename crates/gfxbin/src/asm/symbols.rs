//! Labels, variables, and the directives that describe symbols.

use foldhash::HashMap;
use object::elf;

use super::assembler::Assembler;
use super::diagnostic::{At, Problem, Result};
use super::expression::Expression;
use crate::code_object::OsAbi;
use crate::code_object::builder::contents::{Place, Symbol, SymbolId};

impl Assembler<'_> {
    /// The register counts stay 0 until they are set, since no instruction is read.
    pub fn predefine_symbols(&mut self) {
        if self.builder.os_abi() != OsAbi::Hsa {
            return;
        }
        let [major, minor, stepping] = self.builder.processor().version;
        for (name, value) in [
            (".amdgcn.gfx_generation_number", major),
            (".amdgcn.gfx_generation_minor", minor),
            (".amdgcn.gfx_generation_stepping", stepping),
            (".amdgcn.next_free_vgpr", 0),
            (".amdgcn.next_free_sgpr", 0),
        ] {
            let id = self.builder.contents.symbol(name);
            let symbol = &mut self.builder.contents.symbols[id];
            (symbol.place, symbol.is_temporary) = (Place::Absolute(value.into()), true);
            self.variables.insert(id);
        }
    }

    pub fn label(&mut self, name: &str) -> Result {
        let (here, id) = (self.here(), self.builder.contents.symbol(name));
        if self.variables.contains(&id) {
            return Err(self.error(format_args!("symbol `{name}` is already defined")));
        }
        self.builder.contents.define(name, here).at(&self.directive).map(drop)
    }

    pub fn assign(&mut self, name: &str, may_redefine: bool) -> Result {
        let value = self.expression()?;
        if name == "." {
            return Err(self.error("`.` cannot be set").help("pad with .zero or .p2align"));
        }
        let contents = &mut self.builder.contents;
        let id = match contents.find_symbol(name).filter(|id| self.variables.contains(id)) {
            Some(old) if may_redefine => contents.renew(old),
            _ => contents.undefined_symbol(name).at(&self.directive)?,
        };
        contents.symbols[id].is_temporary = name.starts_with(".L");
        self.variables.insert(id);
        if self.define_variable(id, &value).is_err() {
            self.waiting.variables.push((id, value));
        }
        Ok(())
    }

    fn define_variable(&mut self, id: SymbolId, value: &Expression) -> Result {
        let sum = self.evaluate(value)?;
        let symbols = &self.builder.contents.symbols;
        let base = sum.plus.map(|(base, specifier)| (&symbols[base], specifier));
        let (place, kind, size) = match (base, sum.minus) {
            (None, None) => (Place::Absolute(sum.constant), elf::STT_NOTYPE, 0),
            (Some((&Symbol { place: Place::In(section, offset), kind, size, .. }, None)), None) => {
                (Place::In(section, offset.wrapping_add_signed(sum.constant)), kind, size)
            }
            _ => return Err(self.not_a_number(sum, &value.span)),
        };
        // Another name for a function is a function too.
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.place = place;
        symbol.kind = if symbol.kind == elf::STT_NOTYPE { kind } else { symbol.kind };
        symbol.size = if symbol.size == 0 { size } else { symbol.size };
        Ok(())
    }

    fn named_symbol(&mut self) -> Result<SymbolId> {
        let id = self.builder.contents.symbol(self.scanner.name()?);
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.is_temporary &= !matches!(symbol.place, Place::Lds { .. });
        Ok(id)
    }

    pub fn bind(&mut self, directive: &str) -> Result {
        let binding = match directive {
            ".weak" => elf::STB_WEAK,
            ".local" => elf::STB_LOCAL,
            _ => elf::STB_GLOBAL,
        };
        self.each(|this| {
            let id = this.named_symbol()?;
            let symbol = &mut this.builder.contents.symbols[id];
            if symbol.binding.replace(binding).is_none_or(|old| old == binding)
                || directive == ".weak"
            {
                return Ok(());
            }
            let message = format!("`{}` already has another binding", symbol.name);
            Err(this.error(message))
        })
    }

    pub fn set_visibility(&mut self, directive: &str) -> Result {
        self.each(|this| {
            let id = this.named_symbol()?;
            this.builder.contents.symbols[id].visibility = match directive {
                ".protected" => elf::STV_PROTECTED,
                ".hidden" => elf::STV_HIDDEN,
                _ => elf::STV_INTERNAL,
            };
            Ok(())
        })
    }

    pub fn set_type(&mut self) -> Result {
        let id = self.named_symbol()?;
        self.scanner.eat(",");
        let start = self.scanner.position();
        let kind = match self.type_name()? {
            "function" | "STT_FUNC" => elf::STT_FUNC,
            "object" | "STT_OBJECT" => elf::STT_OBJECT,
            "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
            _ => {
                let message = "expected @function, @object or @notype";
                return Err(Problem::new(self.scanner.since(start), message));
            }
        };
        // The numbers rise as the types say more, and a type is never taken back.
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.kind.0 = symbol.kind.0.max(kind.0);
        Ok(())
    }

    pub fn set_size(&mut self) -> Result {
        let id = self.named_symbol()?;
        self.scanner.expect(",")?;
        let size = self.expression()?;
        self.waiting.sizes.push((id, size));
        Ok(())
    }

    /// Defines the variables that had to wait, each after those that it names, and then the sizes.
    pub fn finish_symbols(&mut self) {
        for (id, size) in &self.waiting.sizes {
            if let Ok(size) = self.absolute(size) {
                self.builder.contents.symbols[*id].size = size as u64;
            }
        }
        let variables = std::mem::take(&mut self.waiting.variables);
        let mut unvisited: HashMap<_, _> =
            variables.iter().map(|(id, value)| (*id, value)).collect();
        let mut stack: Vec<_> = variables.iter().rev().map(|(id, _)| (*id, None)).collect();
        while let Some((id, ready)) = stack.pop() {
            if let Some(value) = ready {
                let result = self.define_variable(id, value);
                self.problems.extend(result.err());
            } else if let Some(value) = unvisited.remove(&id) {
                stack.push((id, Some(value)));
                stack.extend(Self::symbols_in(value).into_iter().map(|id| (id, None)));
            }
        }
        for (id, size) in std::mem::take(&mut self.waiting.sizes) {
            match self.absolute(&size) {
                Ok(size) => self.builder.contents.symbols[id].size = size as u64,
                Err(problem) => self.problems.push(problem),
            }
        }
    }
}

impl<'s> Assembler<'s> {
    /// A symbol's or a section's type, in any of its spellings: `@name`, `%name` or `"name"`.
    pub fn type_name(&mut self) -> Result<&'s str> {
        let _ = self.scanner.eat("@") || self.scanner.eat("%");
        self.scanner.name()
    }
}
