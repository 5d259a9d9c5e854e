//! Instructions. `gfxbin-isa` reads and encodes them, and asks here for their expressions.

use gfxbin_isa::{
    self as isa, Assembled, Dialect, Encoder, ExpressionValue, Expressions, Extent, Family,
    Processor, SyntaxError,
};

use super::Options;
use super::assembler::Assembler;
use super::expression::{Expression, Node};
use super::fixup::{Fixup, FixupKind};
use super::problem::{Problem, Result};
use super::scanner::{Decimal, Scanner, word_length};
use super::target::usual_wavefront_size;

const S_NOP: u32 = 0xbf80_0000;
/// The bits that tell SOPP, the encoding of `s_nop` and of plain branches, from the others.
const SOPP_MASK: u32 = 0xff80_0000;

pub(super) struct Instructions {
    pub spelling: Spelling,
    /// Whether an instruction has been read.
    pub have_begun: bool,
    /// The operands of the current instruction that have no value yet. A handle is an index.
    unknown: Vec<Expression>,
    /// The branches so far that may need an `s_nop` after them.
    branches: usize,
}

/// What decides which bytes a line stands for.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    /// `None` for a processor whose instructions are not known.
    pub encoder: Option<Encoder>,
    pub wavefront_size: u32,
    dialect: Dialect,
}

impl Instructions {
    pub fn new(gpu: &'static Processor, options: &Options) -> Result<Self> {
        let usual = usual_wavefront_size(gpu);
        let size = options.wavefront_size.unwrap_or(usual);
        let is_supported = size == usual || (size == 64 && gpu.has_both_wave_sizes());
        if !is_supported {
            return Err(Problem::new(
                None,
                format_args!("{gpu} has no waves of {size} work-items"),
            ));
        }
        let mut encoder = Encoder::new(gpu, size);
        let default = Encoder::is_real_true16_by_default(gpu);
        let default = options.has_llvm_true16_default.then_some(default);
        if let Some(is_real) = options.real_true16.or(default) {
            encoder = encoder.map(|encoder| encoder.with_real_true16(is_real));
        }
        let spelling = Spelling { encoder, wavefront_size: size, dialect: Dialect::of(gpu) };
        Ok(Self { spelling, have_begun: false, unknown: Vec::new(), branches: 0 })
    }

    /// Reads the instructions that follow as these options say.
    pub fn switch(&mut self, gpu: &'static Processor, options: &Options) -> Result {
        let dialect = self.spelling.dialect;
        self.spelling = Self::new(gpu, options)?.spelling;
        self.set_dialect(dialect);
        Ok(())
    }

    pub fn set_dialect(&mut self, dialect: Dialect) {
        let encoder = self.spelling.encoder.map(|encoder| encoder.with_dialect(dialect));
        self.spelling = Spelling { encoder, dialect, ..self.spelling };
    }

    pub fn predefined_symbols(&self) -> Vec<(&'static str, i64)> {
        self.spelling.encoder.iter().flat_map(Encoder::predefined_symbols).collect()
    }
}

/// Reads the expressions of one instruction.
struct Operands<'a, 's, 't> {
    assembler: &'a mut Assembler<'s>,
    scanner: Scanner<'t>,
    /// The address of the mnemonic.
    start: usize,
    /// Whether a distance between two earlier labels counts as a number.
    folds_distances: bool,
    problem: Option<Problem>,
}

impl Expressions for Operands<'_, '_, '_> {
    fn parse(&mut self, text: &[u8], start: usize, extent: Extent) -> Option<isa::Expression> {
        let is_quick = extent == Extent::Whole && self.assembler.listing.is_none();
        if is_quick && let Some(index) = self.register_index(text, start) {
            return Some(index);
        }
        self.any_expression(start, extent)
    }
}

impl Operands<'_, '_, '_> {
    /// A constant with numbers added, as in `v[tile+4:tile+4+1]`, which is most of a generated source.
    #[inline]
    fn register_index(&mut self, text: &[u8], start: usize) -> Option<isa::Expression> {
        if !text.get(start)?.is_ascii_alphabetic() {
            return None;
        }
        let mut end = start + word_length(&text[start..]);
        let name = self.scanner.text(self.start + start..self.start + end);
        let id = self.assembler.builder.contents.find_symbol(name)?;
        let mut sum = self.assembler.constant(id)?;
        while text.get(end) == Some(&b'+') {
            let Decimal { value, length } = Decimal::at(&text[end + 1..])?;
            sum = sum.wrapping_add(value);
            end += 1 + length;
        }
        let is_whole = matches!(text.get(end), Some(b']' | b':'));
        is_whole.then_some(isa::Expression { end, value: ExpressionValue::Known(sum) })
    }

    fn any_expression(&mut self, start: usize, extent: Extent) -> Option<isa::Expression> {
        self.scanner.seek(self.start + start);
        // What follows a comment may be a register, of which no symbol must be made.
        if self.scanner.position() != self.start + start {
            return None;
        }
        let result = match extent {
            Extent::Whole => self.assembler.expression(&mut self.scanner),
            Extent::Primary => self.assembler.primary_expression(&mut self.scanner),
        };
        let expression = result.map_err(|problem| self.problem = Some(problem)).ok()?;
        Some(isa::Expression {
            end: expression.span.end - self.start,
            value: self.value(expression),
        })
    }

    #[inline]
    fn value(&mut self, expression: Expression) -> ExpressionValue {
        if let Some(number) = expression.folded() {
            return ExpressionValue::Known(number);
        }
        if self.folds_distances
            && let Ok(number) = self.assembler.absolute(&expression)
        {
            return ExpressionValue::Known(number);
        }
        let unknown = &mut self.assembler.instructions.unknown;
        unknown.push(expression);
        ExpressionValue::Unknown(unknown.len() as u32 - 1)
    }
}

impl Assembler<'_> {
    /// Reads the statement, of which `scanner` has passed the mnemonic.
    #[inline]
    pub fn instruction(&mut self, scanner: &mut Scanner) -> Result {
        self.instructions.have_begun = true;
        let assembled = match self.encode(scanner, false) {
            Ok(assembled) => assembled,
            Err(refusal) => self.encode_again(refusal, scanner)?,
        };
        scanner.seek(self.directive.start + assembled.len);
        if let Some(warning) = &assembled.warning {
            // A decimal fraction is rounded in any literal.
            if !self.observer.hears_warnings() && *warning != isa::Warning::InexactDouble {
                return Err(self.error(warning));
            }
            self.warn(self.error(warning));
        }
        self.count_registers(assembled.next_free);
        self.before_instruction();
        let offset = self.offset();
        let words = assembled.instruction.words();
        for word in words {
            self.emit(&word.to_le_bytes(), 1)?;
        }
        match &assembled.fixup {
            Some(fixup) => self.defer_operand(fixup, offset, words[0]),
            None => Ok(()),
        }
    }

    #[inline]
    fn encode(
        &mut self,
        scanner: &Scanner,
        folds_distances: bool,
    ) -> std::result::Result<Assembled, Refusal> {
        let start = self.directive.start;
        let Some(encoder) = self.instructions.spelling.encoder else {
            return Err(Refusal::NoEncoder);
        };
        self.instructions.unknown.clear();
        let mut operands = Operands {
            assembler: self,
            scanner: scanner.clone(),
            start,
            folds_distances,
            problem: None,
        };
        encoder.assemble(scanner.bytes_from(start), &mut operands).map_err(|error| {
            match operands.problem {
                Some(problem) => Refusal::Expression(problem),
                None => Refusal::Syntax(error),
            }
        })
    }

    /// Tries what few lines need: `/* */` among the operands, and a distance where only a number
    /// may stand. As a literal, LLVM gives a distance a word of its own, so the first try does too.
    #[cold]
    fn encode_again(&mut self, refusal: Refusal, scanner: &Scanner) -> Result<Assembled> {
        let mut whole = scanner.clone();
        whole.seek(self.directive.start);
        let blanked = whole.without_block_comments();
        if let Some(text) = &blanked {
            whole = Scanner::new(text, self.directive.start);
        }
        let mut result = Err(refusal);
        if blanked.is_some() {
            result = self.encode(&whole, false);
        }
        if result.is_err() && !self.instructions.unknown.is_empty() {
            result = self.encode(&whole, true);
        }
        result.map_err(|refusal| match refusal {
            Refusal::NoEncoder => {
                let message =
                    format_args!("the instructions of {} are not known", self.builder.processor());
                self.error(message)
                    .help("before gfx8, give code as data, such as `.long 0xbf810000`")
            }
            Refusal::Expression(problem) => problem,
            Refusal::Syntax(error) => self.syntax_problem(&error, scanner),
        })
    }

    fn syntax_problem(&self, error: &SyntaxError, scanner: &Scanner) -> Problem {
        let start = self.directive.start;
        let span = start + error.span.start..start + error.span.end;
        let mut problem = Problem::new(span.clone(), error);
        if let isa::Problem::UnknownMnemonic { .. } = error.problem {
            return self.macros.suggest(scanner.text(self.directive.clone()), problem);
        }
        let at_fault = self
            .instructions
            .unknown
            .iter()
            .find(|operand| operand.span.start < span.end && span.start < operand.span.end);
        if let Some(Err(reason)) = at_fault.map(|operand| self.absolute(operand)) {
            problem = problem.help(reason.0.message);
        }
        problem
    }

    fn defer_operand(&mut self, fixup: &isa::Fixup, start: u64, first_word: u32) -> Result {
        let value = self.instructions.unknown.swap_remove(fixup.handle as usize);
        let size = match fixup.kind {
            isa::FixupKind::Branch => 2,
            isa::FixupKind::Literal32 => 4,
            isa::FixupKind::Literal64 => 8,
        };
        let is_branch = fixup.kind == isa::FixupKind::Branch;
        let kind =
            if is_branch { self.branch_kind(&value, first_word)? } else { FixupKind::Literal };
        let offset = start + fixup.offset as u64;
        self.sources.keep();
        self.deferred.fixups.push(Fixup { section: self.section, offset, size, kind, value });
        Ok(())
    }

    fn branch_kind(&mut self, target: &Expression, word: u32) -> Result<FixupKind> {
        if !matches!(target.node, Node::Symbol(_)) {
            return Err(Problem::new(
                target.span.clone(),
                "a branch takes a label or a number of words",
            ));
        }
        if self.builder.processor().family != Family::Rdna1 || word & SOPP_MASK != S_NOP {
            return Ok(FixupKind::Branch(None));
        }
        let number = self.instructions.branches;
        self.instructions.branches += 1;
        if self.layout.is_padded(number) {
            self.emit(&S_NOP.to_le_bytes(), 1)?;
        }
        Ok(FixupKind::Branch(Some(number)))
    }
}

/// Why a line gave no instruction. It is put into words only if no further try succeeds.
enum Refusal {
    NoEncoder,
    Expression(Problem),
    Syntax(SyntaxError),
}
