//! Values that depend on an address.

use super::sections::Place;
use super::symbols::Scope;
use crate::code_object::builder::RelocationKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Referent {
    Place(Place, Scope),
    /// An index in the symbols that are kept.
    Symbol(usize),
}

/// An instruction that reads the program counter, which is the address after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counter {
    pub place: Place,
    pub size: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Expression {
    pub referent: Referent,
    pub addend: i64,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// From the counter to the referent, or back. Both are in one section.
    Distance { counter: Counter, is_reversed: bool, is_upper_half: bool },
    /// What a relocation gives. A relative one counts from `counter` or else from its own bytes.
    Relocated { kind: RelocationKind, counter: Option<Counter> },
}
