//! The `.cfi_` directives.

use gimli::constants::*;

use super::frames::{Common, Frame, FrameSection, PC_REGISTER, ReturnColumn};
use super::rules::{Bits, Lane, Program};
use crate::asm::assembler::Assembler;
use crate::asm::problem::{Problem, Result, SourceRange};
use crate::asm::scanner::Scanner;

pub(super) struct Frames {
    /// The tables that they go into.
    sections: Vec<FrameSection>,
    closed: Vec<Frame>,
    open: Option<OpenFrame>,
}

struct OpenFrame {
    frame: Frame,
    /// Its `.cfi_startproc`.
    opening: SourceRange,
}

impl Default for Frames {
    fn default() -> Self {
        Self { sections: vec![FrameSection::Eh], closed: Vec::new(), open: None }
    }
}

/// The operands of one directive, which commas separate.
struct Operands<'a, 's, 't> {
    assembler: &'a mut Assembler<'s>,
    scanner: &'a mut Scanner<'t>,
    is_first: bool,
}

impl Operands<'_, '_, '_> {
    fn pass_comma(&mut self) -> Result {
        if std::mem::take(&mut self.is_first) { Ok(()) } else { self.scanner.expect(",") }
    }

    fn has_more(&self) -> bool {
        !self.scanner.is_at_line_end()
    }

    fn offset(&mut self) -> Result<i64> {
        self.pass_comma()?;
        Ok(self.assembler.integer(self.scanner)?.value)
    }

    fn count(&mut self) -> Result<u32> {
        self.pass_comma()?;
        self.assembler.integer(self.scanner)?.ranged("this operand")
    }

    /// A register's name, or DWARF's number for it.
    fn register(&mut self) -> Result<u32> {
        self.pass_comma()?;
        let mut after = self.scanner.clone();
        match register_number(after.word(), self.assembler.wavefront_size()) {
            Some(number) => {
                *self.scanner = after;
                Ok(number)
            }
            None => self.assembler.integer(self.scanner)?.ranged("a register"),
        }
    }

    fn bits(&mut self) -> Result<Bits> {
        Ok(Bits { register: self.register()?, count: self.count()? })
    }

    fn lanes(&mut self) -> Result<Vec<Lane>> {
        let mut lanes = Vec::new();
        while lanes.is_empty() || self.has_more() {
            let register = self.register()?;
            let index = self.count()?;
            lanes.push(Lane { bits: Bits { register, count: self.count()? }, index });
        }
        Ok(lanes)
    }
}

/// As AMDGPUUsage has them. A vector register has one number for each wavefront size.
fn register_number(name: &str, wavefront_size: u32) -> Option<u32> {
    let is_wave32 = wavefront_size == 32;
    match name {
        "exec_lo" => return Some(1),
        "pc" => return Some(PC_REGISTER),
        "exec" => return Some(17),
        _ => {}
    }
    let (file, index) = name.split_at_checked(1)?;
    match (file, index.parse().ok()?) {
        ("s", index @ ..64) => Some(32 + index),
        ("s", index @ ..106) => Some(1024 + index),
        ("v", index @ ..256) => Some(index + if is_wave32 { 1536 } else { 2560 }),
        ("a", index @ ..256) => Some(index + if is_wave32 { 2048 } else { 3072 }),
        _ => None,
    }
}

/// Reads a directive that describes `frame`. Returns whether there is one called `name`.
fn describe(frame: &mut Frame, name: &str, operands: &mut Operands) -> Result<bool> {
    let program = &mut frame.program;
    match name {
        "signal_frame" => frame.common.is_signal_frame = true,
        "return_column" => frame.common.return_column = ReturnColumn::Stated(operands.register()?),
        "def_cfa" => program.define_cfa(operands.register()?, operands.offset()?, None),
        "llvm_def_aspace_cfa" => {
            program.define_cfa(operands.register()?, operands.offset()?, Some(operands.count()?));
        }
        "def_cfa_register" => program.push(DW_CFA_def_cfa_register, [operands.register()?.into()]),
        "def_cfa_offset" => program.define_cfa_offset(operands.offset()?),
        "adjust_cfa_offset" => {
            program.define_cfa_offset(program.cfa_offset().wrapping_add(operands.offset()?));
        }
        "remember_state" => program.remember_state(),
        "restore_state" => program.restore_state(),
        "escape" => loop {
            program.escape(operands.offset()? as u8);
            if !operands.has_more() {
                break;
            }
        },
        _ => return describe_register(program, name, operands),
    }
    Ok(true)
}

/// The same for the directives that say where one register is.
fn describe_register(program: &mut Program, name: &str, operands: &mut Operands) -> Result<bool> {
    match name {
        "undefined" => program.push(DW_CFA_undefined, [operands.register()?.into()]),
        "same_value" => program.push(DW_CFA_same_value, [operands.register()?.into()]),
        "restore" => program.restore(operands.register()?),
        "register" => {
            let registers = [operands.register()?, operands.register()?];
            program.push(DW_CFA_register, registers.map(u64::from));
        }
        "offset" => program.save_at(operands.register()?, operands.offset()?),
        "rel_offset" => {
            let register = operands.register()?;
            program.save_at(register, operands.offset()?.wrapping_sub(program.cfa_offset()));
        }
        "val_offset" => program.value_at(operands.register()?, operands.offset()?),
        "llvm_register_pair" => {
            program.save_in_pair(operands.register()?, [operands.bits()?, operands.bits()?]);
        }
        "llvm_vector_registers" => program.save_in_lanes(operands.register()?, &operands.lanes()?),
        "llvm_vector_offset" => {
            program.save_active_lanes_at(operands.bits()?, operands.bits()?, operands.offset()?);
        }
        "llvm_vector_register_mask" => {
            program.save_active_lanes_in(operands.register()?, operands.bits()?, operands.bits()?);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

impl Assembler<'_> {
    /// `name` is what follows `.cfi_`. `None` if there is no such directive.
    pub(super) fn frame_directive(&mut self, name: &str, scanner: &mut Scanner) -> Option<Result> {
        match name {
            "sections" => return Some(self.frame_sections(scanner)),
            "startproc" => return Some(self.open_frame(scanner)),
            "personality" | "lsda" => {
                return Some(Err(self.error("GPU code has no exceptions to handle")));
            }
            _ => {}
        }
        let Some(mut open) = self.debug.frames.open.take() else {
            return Some(Err(self.error("this is not between .cfi_startproc and .cfi_endproc")));
        };
        let start = open.frame.start;
        let result = if start.section != self.section {
            Err(self.error("the frame's .cfi_startproc is in another section"))
        } else if name == "endproc" {
            open.frame.size = self.offset().saturating_sub(start.offset);
            self.debug.frames.closed.push(open.frame);
            return Some(Ok(()));
        } else {
            open.frame.program.move_to(self.offset().saturating_sub(start.offset));
            let mut operands = Operands { assembler: self, scanner, is_first: true };
            describe(&mut open.frame, name, &mut operands)
        };
        self.debug.frames.open = Some(open).filter(|_| name != "endproc");
        result.map(|is_known| is_known.then_some(())).transpose()
    }

    fn frame_sections(&mut self, scanner: &mut Scanner) -> Result {
        let mut names = Vec::new();
        self.comma_separated(scanner, |_, scanner| scanner.name().map(|name| names.push(name)))?;
        let all = [FrameSection::Eh, FrameSection::Debug].into_iter();
        self.debug.frames.sections =
            all.filter(|section| names.contains(&section.name())).collect();
        Ok(())
    }

    fn open_frame(&mut self, scanner: &mut Scanner) -> Result {
        if self.debug.frames.open.is_some() {
            return Err(self.error("the frame before this one has no .cfi_endproc"));
        }
        let common = Common { is_simple: scanner.eat("simple"), ..Common::default() };
        let frame = Frame { start: self.address(), size: 0, common, program: Program::default() };
        self.debug.frames.open = Some(OpenFrame { frame, opening: self.directive.clone() });
        self.sources.keep();
        Ok(())
    }

    pub(super) fn check_frame_is_closed(&mut self) -> Result {
        match self.debug.frames.open.take() {
            Some(open) => Err(Problem::new(open.opening, ".cfi_endproc is missing")),
            None => Ok(()),
        }
    }

    pub(super) fn write_frames(&mut self) -> crate::base::Result<()> {
        let Frames { sections, closed, .. } = &mut self.debug.frames;
        closed.sort_by_key(|frame| frame.common);
        for section in sections.iter().filter(|_| !closed.is_empty()) {
            section.write(closed, self.debug.version, &mut self.builder.contents)?;
        }
        Ok(())
    }
}
