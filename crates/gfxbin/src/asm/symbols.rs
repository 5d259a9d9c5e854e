//! Labels, and the directives that describe symbols.

use foldhash::HashMap;
use object::elf::{self, SymbolBind, SymbolVisibility};

use super::assembler::Assembler;
use super::expression::Expression;
use super::problem::{At, Problem, Result};
use super::scanner::Scanner;
use super::variables::LabelAlias;
use crate::code_object::builder::contents::{InputSymbol, Place, SymbolId};

pub(super) struct SymbolSize {
    symbol: SymbolId,
    value: Expression,
}

/// The labels such as `1:`, which may be defined many times.
pub(super) type NumericLabels = HashMap<i64, NumericLabel>;

#[derive(Default)]
pub(super) struct NumericLabel {
    /// What `1b` names.
    pub backward: Option<SymbolId>,
    /// What `1f` has named since then.
    forward: Option<SymbolId>,
}

impl Assembler<'_> {
    pub fn label(&mut self, name: &str) -> Result {
        let here = self.here();
        let contents = &mut self.builder.contents;
        let id = match contents.find_symbol(name) {
            Some(old) if self.variables.can_be_set_again(old) => contents.renew(old),
            Some(old) if self.variables.contains(old) => return Err(self.already_defined(name)),
            _ => contents.undefined_symbol(name).at(&self.directive)?,
        };
        contents.symbols[id].place = here;
        self.describe_label(name);
        Ok(())
    }

    #[cold]
    pub fn already_defined(&self, name: &str) -> Problem {
        self.error(format_args!("symbol `{name}` is already defined"))
    }

    pub fn numeric_label(&mut self, scanner: &mut Scanner) -> Result {
        let not_a_label = scanner.expected("an instruction, a directive or a label");
        let Some(number) = scanner.number().ok().filter(|_| scanner.eat(":")) else {
            return Err(not_a_label);
        };
        let here = self.here();
        let contents = &mut self.builder.contents;
        let label = self.numeric_labels.entry(number).or_default();
        let id = label.forward.take().unwrap_or_else(|| contents.unnamed_symbol(here));
        contents.symbols[id].place = here;
        label.backward = Some(id);
        Ok(())
    }

    /// Takes a `1b` or a `1f`.
    pub fn numeric_label_reference(&mut self, scanner: &mut Scanner) -> Result<Option<SymbolId>> {
        let mut after = scanner.clone();
        let word = after.word();
        let Some(Ok(number)) = word.strip_suffix(['b', 'f']).map(str::parse) else {
            return Ok(None);
        };
        let span = after.since(scanner.position());
        *scanner = after;
        let label = self.numeric_labels.entry(number).or_default();
        if word.ends_with('b') {
            let missing = || Problem::new(span, format_args!("no `{number}:` comes before this"));
            return label.backward.map(Some).ok_or_else(missing);
        }
        let contents = &mut self.builder.contents;
        Ok(Some(*label.forward.get_or_insert_with(|| {
            let id = contents.unnamed_symbol(Place::Undefined);
            contents.symbols[id].name = word.into();
            id
        })))
    }

    /// Reads a symbol's name. That makes an LDS symbol part of the object.
    pub fn named_symbol(&mut self, scanner: &mut Scanner) -> Result<SymbolId> {
        let id = self.builder.contents.symbol(scanner.name()?);
        let symbol = &mut self.builder.contents.symbols[id];
        if matches!(symbol.place, Place::Lds { .. }) {
            symbol.is_temporary = false;
        }
        Ok(id)
    }

    pub fn set_binding(&mut self, binding: SymbolBind, scanner: &mut Scanner) -> Result {
        self.comma_separated(scanner, |this, scanner| this.bind_symbol(binding, scanner))
    }

    fn bind_symbol(&mut self, binding: SymbolBind, scanner: &mut Scanner) -> Result {
        let id = self.named_symbol(scanner)?;
        let symbol = &mut self.builder.contents.symbols[id];
        let old = symbol.binding.replace(binding);
        if binding != elf::STB_WEAK && old.is_some_and(|old| old != binding) {
            let message = format!("`{}` already has another binding", symbol.name);
            return Err(self.error(message));
        }
        Ok(())
    }

    pub fn set_visibility(
        &mut self,
        visibility: SymbolVisibility,
        scanner: &mut Scanner,
    ) -> Result {
        self.comma_separated(scanner, |this, scanner| {
            let id = this.named_symbol(scanner)?;
            this.builder.contents.symbols[id].visibility = visibility;
            Ok(())
        })
    }

    pub fn set_type(&mut self, scanner: &mut Scanner) -> Result {
        let id = self.named_symbol(scanner)?;
        scanner.eat(",");
        let start = scanner.position();
        let kind = match scanner.type_name()? {
            "function" | "STT_FUNC" => elf::STT_FUNC,
            "object" | "STT_OBJECT" | "common" | "STT_COMMON" => elf::STT_OBJECT,
            "tls_object" | "STT_TLS" => elf::STT_TLS,
            "gnu_indirect_function" | "STT_GNU_IFUNC" => elf::STT_GNU_IFUNC,
            "gnu_unique_object" => {
                self.builder.contents.symbols[id].binding = Some(elf::STB_GNU_UNIQUE);
                elf::STT_OBJECT
            }
            "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
            _ => {
                let message = "expected @function, @object or @notype";
                return Err(Problem::new(scanner.since(start), message));
            }
        };
        // The numbers rise as the types say more, and a type is never taken back.
        let symbol = &mut self.builder.contents.symbols[id];
        if kind.0 > symbol.kind.0 {
            symbol.kind = kind;
        }
        Ok(())
    }

    pub fn set_size(&mut self, scanner: &mut Scanner) -> Result {
        let symbol = self.named_symbol(scanner)?;
        scanner.expect(",")?;
        let value = self.expression(scanner)?;
        self.deferred.sizes.push(SymbolSize { symbol, value });
        Ok(())
    }

    pub fn finish_symbols(&mut self) {
        self.finish_variables();
        for size in std::mem::take(&mut self.deferred.sizes) {
            match self.absolute(&size.value) {
                Ok(bytes) => self.builder.contents.symbols[size.symbol].size = bytes as u64,
                Err(problem) => self.report(problem),
            }
            self.leave_out_if_only_sized(size.symbol);
        }
        // Another name for a function is a function too.
        let symbols = &mut self.builder.contents.symbols;
        for &LabelAlias { alias, label } in &self.variables.label_aliases {
            let InputSymbol { kind, size, .. } = symbols[label];
            let alias = &mut symbols[alias];
            if alias.kind == elf::STT_NOTYPE {
                alias.kind = kind;
            }
            if alias.size == 0 {
                alias.size = size;
            }
        }
    }

    /// A size alone does not ask the linker for a symbol.
    fn leave_out_if_only_sized(&mut self, id: SymbolId) {
        let is_used = self.variables.contains(id) || self.variables.is_referenced(id);
        let symbol = &mut self.builder.contents.symbols[id];
        let is_declared = symbol.place != Place::Undefined
            || symbol.binding.is_some()
            || symbol.kind != elf::STT_NOTYPE
            || symbol.visibility != elf::STV_DEFAULT;
        symbol.is_temporary |= !is_used && !is_declared;
    }
}
