//! Instructions.

use gfxbin_isa::Processor;

use super::Options;
use super::assembler::Assembler;
use super::problem::Result;
use super::scanner::Scanner;

pub(super) struct Instructions;

impl Instructions {
    pub fn new(_gpu: &Processor, _options: &Options) -> Result<Self> {
        Ok(Self)
    }

    pub fn predefined_symbols(&self) -> Vec<(&'static str, i64)> {
        Vec::new()
    }
}

impl Assembler<'_> {
    pub fn instruction(&mut self, scanner: &mut Scanner) -> Result {
        let name = scanner.text(self.directive.clone());
        Err(self.error(format_args!("`{name}`: instructions are not assembled; give them as data")))
    }
}
