//! Debug information.

use super::assembler::Assembler;
use super::problem::Result;
use super::scanner::Scanner;

#[derive(Default)]
pub(super) struct Debug;

impl Assembler<'_> {
    /// `None` if the directive is not one of these.
    pub fn debug_directive(&mut self, _name: &str, _scanner: &mut Scanner) -> Option<Result> {
        let Debug = self.debug;
        None
    }

    #[inline]
    pub fn before_instruction(&mut self) {}

    pub fn finish_debug(&mut self) {}
}
