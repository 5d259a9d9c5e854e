//! Labels, and the expressions that are made of them.

use super::Printer;
use crate::code_object::builder::RelocationKind;
use crate::source::expression::{Counter, Expression, Form, Referent};
use crate::source::sections::Place;
use crate::source::symbols::Scope;

/// From the start of an instruction that adds to the program counter, to its literal.
const LITERAL_OFFSET: i64 = 4;

impl Printer<'_, '_> {
    /// It is named for its address, so that it can be found in a listing.
    pub(super) fn made_up_label(&mut self, prefix: &str, place: Place) {
        self.out.str(prefix);
        match self.plan.input.sections.unique_address(place) {
            Some(address) => self.out.hex(address, 1),
            None => self.out.decimal(place.section).str("_").hex(place.offset, 1),
        };
    }

    pub(super) fn anchor(&mut self, instruction: Place) {
        self.made_up_label(".Lpc", instruction);
    }

    pub(super) fn label(&mut self, place: Place, scope: Scope) {
        match self.plan.input.symbols.at(place, scope) {
            Some(symbol) => _ = self.out.str(&symbol.spelling),
            None => self.made_up_label(".L", place),
        }
    }

    pub(super) fn referent(&mut self, referent: Referent) {
        match referent {
            Referent::Place(place, scope) => self.label(place, scope),
            Referent::Symbol(index) => {
                _ = self.out.str(&self.plan.input.symbols.list[index].spelling)
            }
        }
    }

    /// An instruction's literal.
    pub(super) fn operand(&mut self, value: &Expression) {
        match value.form {
            Form::Distance { counter, is_reversed, is_upper_half } => {
                self.out.str(if is_upper_half { "(" } else { "" });
                self.distance(value.referent, counter, is_reversed);
                self.out.addend(value.addend).str(if is_upper_half { ")>>32" } else { "" });
            }
            Form::Relocated { kind, counter } => self.relocated_operand(value, kind, counter),
        }
    }

    fn distance(&mut self, target: Referent, counter: Counter, is_reversed: bool) {
        if !is_reversed {
            self.referent(target);
            self.out.str("-");
        }
        self.out.str("(");
        self.anchor(counter.place);
        self.out.addend(counter.size.into()).str(")");
        if is_reversed {
            self.out.str("-");
            self.referent(target);
        }
    }

    fn relocated_operand(
        &mut self,
        value: &Expression,
        kind: RelocationKind,
        counter: Option<Counter>,
    ) {
        self.referent(value.referent);
        self.out.str(specifier(kind));
        let mut addend = value.addend;
        // A compiler writes this distance as a number, which a line between the two would falsify.
        if let Some(counter) = counter {
            self.out.str("+(.-");
            self.anchor(counter.place);
            self.out.str(")");
            addend = addend.wrapping_add(LITERAL_OFFSET - i64::from(counter.size));
        }
        // A bare symbol is relative to the literal, unless the expression subtracts.
        match kind {
            RelocationKind::Abs32 => self.out.addend(addend).str("-0"),
            RelocationKind::Rel32 if addend < 0 => self.out.str("+").addend(addend),
            _ => self.out.addend(addend),
        };
    }

    /// A line of data of `size` bytes.
    pub(super) fn value(&mut self, value: &Expression, size: u64) {
        self.out.str(if size == 8 { "\t.quad " } else { "\t.long " });
        self.referent(value.referent);
        let suffix = match value.form {
            Form::Relocated { kind: RelocationKind::Rel32, .. } => "-.",
            Form::Relocated { kind, .. } if kind != RelocationKind::Abs64 => specifier(kind),
            _ => "",
        };
        self.out.str(suffix).addend(value.addend).line("");
    }
}

fn specifier(kind: RelocationKind) -> &'static str {
    match kind {
        RelocationKind::Abs32Lo => "@abs32@lo",
        RelocationKind::Abs32Hi => "@abs32@hi",
        RelocationKind::Abs64 => "@abs64",
        RelocationKind::Rel32Lo => "@rel32@lo",
        RelocationKind::Rel32Hi => "@rel32@hi",
        RelocationKind::Rel64 => "@rel64",
        RelocationKind::GotPcRel => "@gotpcrel",
        RelocationKind::GotPcRel32Lo => "@gotpcrel32@lo",
        RelocationKind::GotPcRel32Hi => "@gotpcrel32@hi",
        RelocationKind::None
        | RelocationKind::Abs32
        | RelocationKind::Rel32
        | RelocationKind::Rel16 => "",
    }
}
