//! `.amd_kernel_code_t`: the header that stands before a kernel's code under Mesa.

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use crate::code_object::descriptor::NewKernelCode;

pub(super) const END_KERNEL_HEADER: &str = ".end_amd_kernel_code_t";

impl Assembler<'_> {
    pub fn kernel_header(&mut self, scanner: &mut Scanner) -> Result {
        let mut header = NewKernelCode::new(
            self.builder.processor(),
            self.wavefront_size(),
            self.options.cu_mode,
        );
        while self.has_statement(scanner) {
            if scanner.eat(END_KERNEL_HEADER) {
                return self.emit(&header.bytes, 1);
            }
            let result = self.header_field(&mut header, scanner);
            self.recover(scanner, result);
        }
        Err(self.error(format_args!("{END_KERNEL_HEADER} is missing")))
    }

    /// `NAME = VALUE`
    fn header_field(&mut self, header: &mut NewKernelCode, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let name = scanner.name()?;
        scanner.expect("=")?;
        let value = self.expression(scanner)?;
        let value = self.settled(&value)?;
        header.set(name, value).map_err(|error| Problem::new(scanner.since(start), error))?;
        scanner.end_statement()
    }
}
