//! Making an instruction with no text.

use super::parse::{self, TemporalHint};
use super::statement::{Argument, LiteralSize, Registers, Setting, Span, Statement, Term};
use super::{Encoder, Problem, SyntaxError, explain};
use crate::table::{Joint, Kinds, Mnemonic, Modifier};
use crate::{Instruction, Register};

/// An instruction in the making: its operands and then its modifiers, in the order of the text.
///
/// The encoding is chosen, and the operands are checked, as for text. The first error is kept for
/// [`Builder::finish`].
///
/// ```
/// use gfxbin_isa::{Encoder, Processor, Register};
///
/// let encoder = Encoder::new(Processor::named("gfx1100").unwrap(), 32).unwrap();
/// let load = encoder
///     .build("global_load_b32")
///     .register(Register::vector(1, 1))
///     .register(Register::vector(2, 2))
///     .off()
///     .modifier("offset", 16)
///     .finish()
///     .unwrap();
/// assert_eq!(load.to_string(), "global_load_b32 v1, v[2:3], off offset:16");
/// ```
#[must_use]
pub struct Builder<'a> {
    encoder: &'a Encoder,
    statement: Statement,
    /// What comes before the next operand.
    joint: Joint,
    /// How many parts there are so far, with the mnemonic.
    parts: usize,
    error: Option<SyntaxError>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(encoder: &'a Encoder, mnemonic: &str) -> Self {
        let mut statement = Statement::EMPTY;
        statement.mnemonic_span = Span::new(0, 1);
        let is_known = parse::look_up(encoder, mnemonic.as_bytes(), &mut statement).is_some();
        let error = (!is_known).then(|| SyntaxError {
            span: statement.mnemonic_span.range(),
            problem: explain::unknown_mnemonic(encoder, mnemonic.as_bytes()),
        });
        Self { encoder, statement, joint: Joint::Comma, parts: 1, error }
    }

    /// Adds numbered registers.
    pub fn register(mut self, register: Register) -> Self {
        let Register { file, first, count, half } = register;
        let next_free = &mut self.statement.next_free;
        let registers = parse::numbered_registers(
            self.encoder.family(),
            file,
            first.into(),
            count.into(),
            next_free,
        );
        self.operand(
            registers
                .map(|registers| Term::Register(Registers { half, ..registers }))
                .map_err(Problem::Rule),
        )
    }

    /// Adds a further address of an image instruction, after the first.
    pub fn next_address(self, register: Register) -> Self {
        Self { joint: Joint::List, ..self }.register(register)
    }

    /// Adds a register with a name, such as `vcc`, `exec_lo` or `null`.
    pub fn special(self, name: &str) -> Self {
        let term = match parse::named_registers(self.encoder, name.as_bytes()) {
            Some(registers) => registers.map(Term::Register).map_err(Problem::Rule),
            None => Err(Problem::Expected("the name of a register".to_owned())),
        };
        self.operand(term)
    }

    /// Adds a constant, or the bits of an immediate such as a branch's distance or `s_waitcnt`'s counts.
    pub fn integer(self, value: i64) -> Self {
        let index = self.statement.arguments().len();
        let slot = self
            .statement
            .choices()
            .first()
            .and_then(|choice| choice.opcode().form().slots().nth(index));
        let is_keyword = slot.and_then(|slot| slot.field()).is_some_and(|field| field.is_named());
        match u32::try_from(value) {
            Ok(bits) if is_keyword => self.operand(Ok(Term::Keyword(bits))),
            _ => self.operand(Ok(Term::Integer(value))),
        }
    }

    /// Adds a constant, which is rounded to the operand's type.
    pub fn float(self, value: f64) -> Self {
        self.operand(Ok(Term::Float(value)))
    }

    /// Adds `off`.
    pub fn off(self) -> Self {
        self.operand(Ok(Term::Off))
    }

    /// Negates the last operand.
    pub fn negated(self) -> Self {
        self.with_input_modifier(Kinds::NEG)
    }

    /// Takes the absolute value of the last operand.
    pub fn absolute(self) -> Self {
        self.with_input_modifier(Kinds::ABS)
    }

    /// Extends the sign of the last operand.
    pub fn sign_extended(self) -> Self {
        self.with_input_modifier(Kinds::SEXT)
    }

    /// Makes the last operand a literal, even if it could be an inline constant.
    pub fn as_literal(mut self) -> Self {
        if let Some(last) = self.statement.arguments_mut().last_mut() {
            last.literal = Some(LiteralSize::Word);
        }
        self
    }

    /// Starts the second instruction of a VOPD pair.
    pub fn dual(mut self, mnemonic: &str) -> Self {
        self.statement.dual_span = self.next_span();
        self.joint = Joint::Dual;
        match Mnemonic::named(mnemonic.as_bytes()) {
            Some(mnemonic) => self.statement.dual = mnemonic.name,
            None => self.fail(explain::pair(&self.statement)),
        }
        self
    }

    /// Adds a modifier, named as [`Field::name`](crate::Field::name) names it.
    ///
    /// `value` is 1 for one that has no value. An array such as `op_sel` has its first element as
    /// the lowest bit, and a name such as `SCOPE_SYS` stands for its number in AMD's manuals.
    pub fn modifier(mut self, name: &str, value: i64) -> Self {
        let span = self.next_span();
        let Some(modifier) = Modifier::named(name.as_bytes()) else {
            self.fail(explain::modifiers(self.statement.choices().iter()));
            return self;
        };
        let value = if modifier == Modifier::Th { TemporalHint::unnamed(value) } else { value };
        if self.statement.add_setting(Setting { modifier, value, span }).is_none() {
            self.fail(Problem::Rule("this modifier is there already"));
        }
        self
    }

    /// The instruction, in the first encoding that its operands fit.
    pub fn finish(mut self) -> Result<Instruction, SyntaxError> {
        self.statement.len = self.parts;
        match self.error {
            Some(error) => Err(error),
            None => Ok(self.encoder.encode(&self.statement)?.instruction),
        }
    }

    fn operand(mut self, term: Result<Term, Problem>) -> Self {
        let span = self.next_span();
        let joint = std::mem::replace(&mut self.joint, Joint::Comma);
        match term {
            Ok(term) => {
                if self
                    .statement
                    .add_argument(Argument { joint, ..Argument::new(term, span) })
                    .is_none()
                {
                    self.fail(explain::operand_count(&self.statement));
                }
            }
            Err(problem) => self.fail(problem),
        }
        self
    }

    fn with_input_modifier(mut self, modifier: Kinds) -> Self {
        if let Some(last) = self.statement.arguments_mut().last_mut() {
            last.input_modifiers = last.input_modifiers | modifier;
        }
        self
    }

    fn next_span(&mut self) -> Span {
        self.parts += 1;
        Span::new(self.parts - 1, self.parts)
    }

    /// For the latest part.
    fn fail(&mut self, problem: Problem) {
        self.error.get_or_insert(SyntaxError { span: self.parts - 1..self.parts, problem });
    }
}
