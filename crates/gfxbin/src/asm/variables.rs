//! Variables: the symbols that `=`, `.set` and their relatives define.
//!
//! Most get a number at once, and are overwritten in place. One that names a later symbol waits,
//! and is worked out when it is next named or at the end.

use foldhash::HashMap;

use super::assembler::Assembler;
use super::expression::{Expression, Sum, SymbolReference};
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use crate::code_object::builder::contents::{Place, SymbolId};

/// Whether a variable that has a value may get another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Redefinition {
    Allowed,
    Refused,
}

#[derive(Default)]
pub(super) struct Variables {
    /// By symbol, as far as any has one.
    traits: Vec<Traits>,
    waiting: HashMap<SymbolId, Waiting>,
    /// Those that stand for what only a relocation can give.
    aliases: HashMap<SymbolId, Sum>,
    /// Those that are other names for labels.
    pub label_aliases: Vec<LabelAlias>,
    /// Those that could not be worked out. That is an error only if the object lists them.
    failed: Vec<Failure>,
}

#[derive(Clone, Copy, Default)]
struct Traits {
    /// `None` unless it is a variable.
    redefinition: Option<Redefinition>,
    /// Whether an expression that was not folded names it, and so needs its present value.
    is_referenced: bool,
    /// Whether its value comes from labels. LLVM does not fold those into an instruction.
    is_distance: bool,
}

struct Waiting {
    value: Expression,
    /// The symbols that it names, but for those that have been found defined.
    needs: Vec<SymbolId>,
    /// What stopped the last try, perhaps through other variables. It spares the next the search.
    obstacle: Option<SymbolId>,
    /// A variable halfway to that obstacle, so that no later try walks a long chain again.
    shortcut: Option<SymbolId>,
    is_on_path: bool,
}

pub(super) struct LabelAlias {
    pub alias: SymbolId,
    pub label: SymbolId,
}

struct Failure {
    symbol: SymbolId,
    problem: Problem,
}

impl Variables {
    #[inline]
    fn traits(&self, id: SymbolId) -> Traits {
        self.traits.get(id).copied().unwrap_or_default()
    }

    #[inline]
    fn traits_mut(&mut self, id: SymbolId) -> &mut Traits {
        if id >= self.traits.len() {
            self.traits.resize(id + 1, Traits::default());
        }
        &mut self.traits[id]
    }

    pub fn contains(&self, id: SymbolId) -> bool {
        self.traits(id).redefinition.is_some()
    }

    pub fn can_be_set_again(&self, id: SymbolId) -> bool {
        self.traits(id).redefinition == Some(Redefinition::Allowed)
    }

    pub fn note_reference(&mut self, id: SymbolId) {
        self.traits_mut(id).is_referenced = true;
    }

    pub fn is_referenced(&self, id: SymbolId) -> bool {
        self.traits(id).is_referenced
    }

    pub fn alias(&self, id: SymbolId) -> Option<Sum> {
        self.aliases.get(&id).copied()
    }
}

impl Assembler<'_> {
    /// `.set NAME, VALUE` and its relatives.
    pub fn set_variable(&mut self, redefinition: Redefinition, scanner: &mut Scanner) -> Result {
        let name = scanner.name()?;
        scanner.expect(",")?;
        self.assign(name, redefinition, scanner)
    }

    pub fn assign(
        &mut self,
        name: &str,
        redefinition: Redefinition,
        scanner: &mut Scanner,
    ) -> Result {
        let value = self.expression(scanner)?;
        if name == "." {
            return self.pad_to(&value, 0);
        }
        match value.folded() {
            Some(number) => self.define_constant(name, number, redefinition).map(drop),
            None => self.define_variable(name, value, redefinition).map(drop),
        }
    }

    #[inline]
    pub fn define_constant(
        &mut self,
        name: &str,
        value: i64,
        redefinition: Redefinition,
    ) -> Result<SymbolId> {
        let id = self.vacant_variable(name, redefinition)?;
        self.builder.contents.symbols[id].place = Place::Absolute(value);
        Ok(id)
    }

    pub fn define_variable(
        &mut self,
        name: &str,
        value: Expression,
        redefinition: Redefinition,
    ) -> Result<SymbolId> {
        let needs = value.symbols();
        if needs.is_empty() {
            return self.define_constant(name, self.absolute(&value)?, redefinition);
        }
        let id = self.vacant_variable(name, redefinition)?;
        self.builder.contents.symbols[id].place = Place::Undefined;
        let waiting = Waiting { value, needs, obstacle: None, shortcut: None, is_on_path: false };
        self.variables.waiting.insert(id, waiting);
        self.work_out(id, false);
        Ok(id)
    }

    /// The symbol that is to take a variable's new value.
    #[inline]
    fn vacant_variable(&mut self, name: &str, redefinition: Redefinition) -> Result<SymbolId> {
        let contents = &mut self.builder.contents;
        let mut id = contents.symbol(name);
        let old = self.variables.traits(id);
        match old.redefinition {
            None => _ = contents.undefined_symbol(name).at(&self.directive)?,
            Some(Redefinition::Allowed) if redefinition == Redefinition::Allowed => {
                if old.is_referenced || !matches!(contents.symbols[id].place, Place::Absolute(_)) {
                    let renewed = contents.renew(id);
                    self.register_counts.follow(id, renewed);
                    id = renewed;
                }
                contents.move_to_end(id);
                contents.symbols[id].is_temporary = matches!(name.as_bytes(), [b'.', b'L', ..]);
            }
            Some(_) => return Err(self.already_defined(name)),
        }
        let traits = self.variables.traits_mut(id);
        traits.redefinition = Some(redefinition);
        traits.is_distance = false;
        Ok(id)
    }

    /// The number that a symbol stands for, if it is known and owes nothing to labels.
    #[inline]
    pub fn constant(&mut self, id: SymbolId) -> Option<i64> {
        if self.place_of(id) == Place::Undefined && self.variables.contains(id) {
            self.work_out(id, false);
        }
        match self.place_of(id) {
            Place::Absolute(value) if !self.variables.traits(id).is_distance => Some(value),
            _ => None,
        }
    }

    pub fn is_defined(&mut self, name: &str) -> bool {
        let Some(id) = self.builder.contents.find_symbol(name) else { return false };
        self.work_out(id, false);
        self.place_of(id) != Place::Undefined
    }

    /// Defines a waiting variable after those that it names, if all that they need is defined or
    /// the source is at its end. Chains of variables can be too long for recursion.
    fn work_out(&mut self, id: SymbolId, is_at_end: bool) {
        let mut path = Vec::new();
        let mut next = Some(id);
        loop {
            if let Some(needed) = next {
                match self.variables.waiting.get_mut(&needed) {
                    Some(waiting) if !waiting.is_on_path => {
                        waiting.is_on_path = true;
                        path.push(needed);
                    }
                    _ if !is_at_end => return self.block(&path, needed),
                    _ => {}
                }
            }
            let Some(&last) = path.last() else { return };
            next = self.next_need(last, is_at_end);
            if next.is_none() {
                self.stop_waiting(last);
                path.pop();
            }
        }
    }

    /// A symbol that a waiting variable needs, and that has no value yet.
    fn next_need(&mut self, id: SymbolId, is_at_end: bool) -> Option<SymbolId> {
        loop {
            let waiting = self.variables.waiting.get_mut(&id)?;
            let hint = waiting.obstacle.take().or_else(|| waiting.shortcut.take());
            let hint = hint.filter(|_| !is_at_end);
            let needed = hint.or_else(|| waiting.needs.pop())?;
            let is_settled = self.place_of(needed) != Place::Undefined
                || (self.variables.contains(needed)
                    && !self.variables.waiting.contains_key(&needed));
            if is_settled {
                continue;
            }
            if hint.is_none() && !is_at_end {
                self.variables.waiting.get_mut(&id)?.needs.push(needed);
            }
            return Some(needed);
        }
    }

    fn block(&mut self, path: &[SymbolId], obstacle: SymbolId) {
        for (index, id) in path.iter().enumerate() {
            if let Some(waiting) = self.variables.waiting.get_mut(id) {
                let further = &path[index + 1..];
                waiting.shortcut = waiting.shortcut.or(further.get(further.len() / 2).copied());
                waiting.obstacle = Some(obstacle);
                waiting.is_on_path = false;
            }
        }
    }

    fn stop_waiting(&mut self, symbol: SymbolId) {
        let Some(value) = self.variables.waiting.get(&symbol).map(|waiting| waiting.value.clone())
        else {
            return;
        };
        if let Err(problem) = self.take_value(symbol, &value) {
            self.variables.failed.push(Failure { symbol, problem });
        }
        self.variables.waiting.remove(&symbol);
    }

    fn take_value(&mut self, id: SymbolId, value: &Expression) -> Result {
        let named = value.symbols();
        if named.iter().any(|needed| self.variables.waiting.contains_key(needed)) {
            let name = &self.builder.contents.symbols[id].name;
            return Err(Problem::new(
                value.span.clone(),
                format_args!("`{name}` is defined by itself"),
            ));
        }
        let sum = self.evaluate(value)?;
        if let Some(number) = sum.number() {
            let is_distance = named.iter().any(|&needed| self.constant(needed).is_none());
            self.variables.traits_mut(id).is_distance = is_distance;
            self.builder.contents.symbols[id].place = Place::Absolute(number);
            return Ok(());
        }
        let label = match sum.plus {
            Some(SymbolReference { id, specifier: None }) => id,
            Some(_) => return Err(Problem::new(value.span.clone(), "a variable can have no `@`")),
            None => return Err(self.not_a_number(sum, &value.span)),
        };
        if sum.minus.is_none()
            && let Place::In(section, offset) = self.place_of(label)
        {
            let place = Place::In(section, offset.wrapping_add_signed(sum.constant));
            self.builder.contents.symbols[id].place = place;
            self.variables.label_aliases.push(LabelAlias { alias: id, label });
            return Ok(());
        }
        self.variables.aliases.insert(id, sum);
        if sum.minus.is_some() {
            return Err(self.not_a_number(sum, &value.span));
        }
        // ELF has no way to list another name for a symbol that is defined elsewhere.
        let symbol = &mut self.builder.contents.symbols[id];
        symbol.is_temporary = true;
        symbol.binding = None;
        Ok(())
    }

    /// The error for a symbol that has no value where `span` needs one.
    pub fn undefined(&self, id: SymbolId, span: &SourceRange) -> Problem {
        let symbols = &self.builder.contents.symbols;
        let name = &symbols[id].name;
        let obstacle = self.variables.waiting.get(&id).and_then(|waiting| waiting.obstacle);
        let message = match obstacle {
            Some(obstacle) => {
                format!("`{name}` needs `{}`, which is not defined", symbols[obstacle].name)
            }
            None if self.variables.contains(id) => format!("`{name}` has no value"),
            None => format!("`{name}` is not defined"),
        };
        Problem::new(span.clone(), message)
    }

    pub fn finish_variables(&mut self) {
        let mut waiting: Vec<SymbolId> = self.variables.waiting.keys().copied().collect();
        waiting.sort_unstable();
        for id in waiting {
            self.work_out(id, true);
        }
        for Failure { symbol, problem } in std::mem::take(&mut self.variables.failed) {
            let is_needed =
                self.variables.is_referenced(symbol) && self.variables.alias(symbol).is_none();
            if is_needed || self.builder.contents.symbols[symbol].is_listed() {
                self.report(problem);
            }
        }
    }
}
