//! Text or operands to instructions.
//!
//! `parse` or a [`Builder`] makes a [`Statement`], which knows nothing of encodings. `fit` tries it
//! on each form that its mnemonic has. Only if all fail does `explain` work out what to say.

mod builder;
mod error;
mod exact;
mod explain;
mod expression;
mod fit;
mod parse;
mod statement;

pub use builder::Builder;
pub use error::{Problem, SyntaxError, Warning};
pub use expression::{Expression, ExpressionValue, Expressions, Extent, NoSymbols};

use crate::keywords::{FIRST_VERSION_FLAG, VERSION_FLAGS};
use crate::table::Names;
use crate::{Decoder, Dialect, Family, Instruction, Processor};
use statement::Statement;

/// Assembles the instructions of one processor at one wave size. It costs nothing to make or copy.
///
/// It takes the text that LLVM's assembler takes, chooses the same encoding, and refuses the same.
///
/// ```
/// use gfxbin_isa::{Encoder, NoSymbols, Processor};
///
/// let encoder = Encoder::new(Processor::named("gfx942").unwrap(), 64).unwrap();
/// let assembled = encoder.assemble(b"v_add_f32 v1, v2, v3", &mut NoSymbols).unwrap();
/// assert_eq!(assembled.instruction.words(), [0x0202_0702]);
/// assert_eq!(assembled.instruction.to_string(), "v_add_f32_e32 v1, v2, v3");
///
/// let error = encoder.assemble(b"v_add_f32 v1, s2, s3", &mut NoSymbols).unwrap_err();
/// assert_eq!(error.span, 18..20);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoder {
    decoder: Decoder,
    processor: Processor,
    /// Whether a 16-bit operand may be written `v0.l`.
    takes_halves: bool,
    /// Whether it may be written `v0`.
    takes_wholes: bool,
    /// Whether unused sources get what LLVM 23 puts there, where the tables have LLVM 22's bits.
    fills_unused_sources: bool,
}

/// An instruction, and what the rest of an assembler needs to know of it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// The bits of a fixup are zero.
    pub instruction: Instruction,
    /// The bytes of text that it took, up to the end of the line or a comment.
    pub len: usize,
    /// Where a value that is not known yet must go.
    pub fixup: Option<Fixup>,
    /// How many registers it needs.
    pub next_free: NextFree,
    /// What the text says and the instruction does not.
    pub warning: Option<Warning>,
}

/// The place of an [`ExpressionValue::Unknown`] in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// In bytes from the start of the instruction.
    pub offset: usize,
    /// What goes there.
    pub kind: FixupKind,
    /// That of the expression.
    pub handle: u32,
}

/// What a [`Fixup`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// A signed 16-bit count of words, from the end of the instruction to its target.
    Branch,
    /// A 32-bit literal.
    Literal32,
    /// A 64-bit literal.
    Literal64,
}

/// One more than the highest register of each kind that a text names, or 0 if it names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NextFree {
    /// Of `v0` and up.
    pub vgpr: u16,
    /// Of `a0` and up.
    pub agpr: u16,
    /// Of `s0` and up.
    pub sgpr: u16,
}

impl Encoder {
    /// An encoder for `processor`, or `None` for those before gfx8.
    ///
    /// `wavefront_size`, 32 or 64, matters only where the processor has both. From gfx11 on, a
    /// 16-bit operand may be a half (`v0.l`) or a whole register (`v0`).
    pub fn new(processor: &Processor, wavefront_size: u32) -> Option<Encoder> {
        let decoder = Decoder::new(processor, wavefront_size)?;
        Some(Encoder {
            decoder,
            processor: *processor,
            takes_halves: true,
            takes_wholes: true,
            fills_unused_sources: false,
        })
    }

    /// Takes only the 16-bit operands that LLVM takes with its feature `real-true16` on or off.
    pub fn with_real_true16(self, is_on: bool) -> Encoder {
        Encoder { takes_halves: is_on, takes_wholes: !is_on, ..self }
    }

    /// Writes the ignored bits as this release of LLVM does, if it knows the processor.
    ///
    /// The default is [`Dialect::of`] the processor. From gfx10 on, LLVM 23 names the constant 0 in
    /// the sources that a VOP3 instruction does not use, where LLVM 22 names `s0`.
    pub fn with_dialect(self, dialect: Dialect) -> Encoder {
        let is_later = dialect == Dialect::Llvm23 && self.decoder.dialect == Dialect::Llvm22;
        Encoder { fills_unused_sources: is_later && self.family() >= Family::Rdna1, ..self }
    }

    /// Whether the first release of LLVM that knows `processor` has `real-true16` on for it.
    pub fn is_real_true16_by_default(processor: &Processor) -> bool {
        match processor.family {
            Family::Rdna3 | Family::Rdna3_5 | Family::Gfx117 => true,
            Family::Gfx125 => Dialect::of(processor) == Dialect::Llvm23,
            _ => false,
        }
    }

    /// Assembles the instruction at the start of `text`, which ends at a line break, `;` or `//`.
    ///
    /// Registers and plain numbers are read here. Any other expression goes to `expressions`.
    pub fn assemble(
        &self,
        text: &[u8],
        expressions: &mut dyn Expressions,
    ) -> Result<Assembled, SyntaxError> {
        let mut statement = Statement::EMPTY;
        match parse::statement(self, text, expressions, &mut statement) {
            Ok(()) => self.encode(&statement),
            Err(mut error) => exact::assemble(self, text).unwrap_or_else(|| {
                if statement.meaning.is_none() {
                    error.problem = explain::unknown_mnemonic(self, &text[error.span.clone()]);
                }
                Err(*error)
            }),
        }
    }

    /// What [`Self::assemble`] gives for a text that has only registers and plain numbers.
    ///
    /// Any other text is `None`, with no time spent on the reason.
    pub fn assemble_plain(&self, text: &[u8]) -> Option<Assembled> {
        let mut statement = Statement::EMPTY;
        parse::statement(self, text, &mut NoSymbols, &mut statement).ok()?;
        fit::first_fit(self, &statement)
    }

    /// Starts an instruction that is given by its operands, with no text.
    pub fn build(&self, mnemonic: &str) -> Builder<'_> {
        Builder::new(self, mnemonic)
    }

    #[inline]
    fn encode(&self, statement: &Statement) -> Result<Assembled, SyntaxError> {
        fit::first_fit(self, statement).ok_or_else(|| explain::misfit(self, statement))
    }

    /// Whether an operand of this name would be a register on some processor, and so is no symbol.
    pub fn is_register(name: &[u8]) -> bool {
        parse::is_register(name)
    }

    /// The symbols that LLVM defines for the operand of `s_version`, with their values.
    pub fn predefined_symbols(&self) -> impl Iterator<Item = (&'static str, i64)> + use<> {
        let versions = self.decoder.isa.names(Names::Version).zip(0..);
        let flags = VERSION_FLAGS.into_iter().zip((FIRST_VERSION_FLAG..).map(|bit| 1 << bit));
        versions.filter(|(name, _)| !name.is_empty()).chain(flags)
    }

    #[inline]
    fn family(&self) -> Family {
        self.decoder.family
    }
}
