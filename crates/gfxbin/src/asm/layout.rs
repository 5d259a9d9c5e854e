//! Padding, and sizes that depend on what comes later.
//!
//! Every byte goes straight to its final place. Where a size depends on a later label, the pass
//! assumes a value and checks it at the end. If it was wrong, the source is read again. Few sources
//! have such a size, so few are read twice.

use foldhash::{HashMap, HashSet};

use super::assembler::Assembler;
use super::expression::{Expression, Integer, SymbolReference};
use super::problem::{At, Problem, Result};
use super::scanner::Scanner;
use super::sections::Subsection;
use crate::base::limits;
use crate::code_object::builder::contents::Place;

/// A source of any size may take this many more passes.
const USUAL_PASSES: u64 = 3;

/// What a pass takes over from the one before.
#[derive(Default)]
pub(super) struct Assumptions {
    passes: u64,
    /// The bytes that those passes have made.
    discarded: u64,
    /// For each expression that had no value where it stands, in order.
    values: Vec<i64>,
    /// The branches, by their number, that an `s_nop` must follow. None is ever taken back.
    padded_branches: HashSet<usize>,
    subsection_starts: HashMap<Subsection, u64>,
}

pub(super) struct Layout {
    assumptions: Assumptions,
    /// The expressions that `assumptions` has the values for.
    unsettled: Vec<Expression>,
    is_revised: bool,
    /// How much the values have grown, all together.
    growth: u64,
}

impl Layout {
    pub fn new(assumptions: Assumptions) -> Self {
        Self { assumptions, unsettled: Vec::new(), is_revised: false, growth: 0 }
    }

    pub fn start_of(&self, subsection: Subsection) -> u64 {
        self.assumptions.subsection_starts.get(&subsection).copied().unwrap_or(0)
    }

    pub fn set_start(&mut self, subsection: Subsection, start: u64) {
        self.is_revised |= self.start_of(subsection) != start;
        self.assumptions.subsection_starts.insert(subsection, start);
    }

    pub fn is_padded(&self, branch: usize) -> bool {
        self.assumptions.padded_branches.contains(&branch)
    }

    pub fn pad(&mut self, branch: usize) {
        self.is_revised |= self.assumptions.padded_branches.insert(branch);
    }
}

/// What the first operand of an alignment directive is.
#[derive(Clone, Copy)]
pub(super) enum AlignOperand {
    /// The alignment itself.
    Bytes,
    /// Its base-2 logarithm.
    Exponent,
}

impl Assembler<'_> {
    /// The value of an expression that decides a size. It may name later symbols.
    pub fn settled(&mut self, expression: &Expression) -> Result<i64> {
        let is_undefined = |&id: &_| self.place_of(id) == Place::Undefined;
        if !expression.symbols().iter().any(is_undefined) {
            return self.absolute(expression);
        }
        let Layout { assumptions, unsettled, .. } = &mut self.layout;
        let index = unsettled.len();
        unsettled.push(expression.clone());
        if index == assumptions.values.len() {
            assumptions.values.push(0);
        }
        Ok(assumptions.values[index])
    }

    pub fn finish_layout(&mut self) {
        for (index, expression) in std::mem::take(&mut self.layout.unsettled).iter().enumerate() {
            match self.absolute(expression) {
                Ok(value) => {
                    let assumed =
                        std::mem::replace(&mut self.layout.assumptions.values[index], value);
                    self.layout.is_revised |= assumed != value;
                    let growth = u64::try_from(value.saturating_sub(assumed)).unwrap_or(0);
                    self.layout.growth = self.layout.growth.saturating_add(growth);
                }
                Err(problem) => self.report(problem),
            }
        }
    }

    /// What the next pass is to assume, if this one assumed something wrong.
    pub fn revised_assumptions(&mut self) -> Option<Assumptions> {
        if !self.layout.is_revised {
            return None;
        }
        let mut assumptions = std::mem::take(&mut self.layout.assumptions);
        assumptions.passes += 1;
        assumptions.discarded += self.builder.contents.size();
        let mut checked = limits::LAYOUT_PASSES.check(assumptions.passes + 1);
        if assumptions.passes > USUAL_PASSES {
            checked = checked.and(limits::DISCARDED_SIZE.check(assumptions.discarded));
        }
        // The first pass assumed zeros. What still grows by this much after it is running away.
        if assumptions.passes > 1 {
            checked = checked.and(limits::DISCARDED_SIZE.check(self.layout.growth));
        }
        if let Err(error) = checked {
            let problem = Problem::new(None, format_args!("the sizes do not settle: {error}"));
            self.report(problem.help("a .fill, .space or .org may depend on its own size"));
            return None;
        }
        Some(assumptions)
    }

    /// `.space SIZE, FILL`
    pub fn space(&mut self, scanner: &mut Scanner) -> Result {
        let size = self.expression(scanner)?;
        let size = Integer { value: self.settled(&size)?, span: size.span }.unsigned()?;
        let fill = self.fill_byte(scanner)?;
        self.emit(&[fill], size)
    }

    /// `.org OFFSET, FILL`
    pub fn origin(&mut self, scanner: &mut Scanner) -> Result {
        let offset = self.expression(scanner)?;
        let fill = self.fill_byte(scanner)?;
        self.pad_to(&offset, fill)
    }

    fn fill_byte(&mut self, scanner: &mut Scanner) -> Result<u8> {
        Ok(self.further_integer(scanner)?.map_or(0, |fill| fill.value as u8))
    }

    /// Pads the section up to a number of bytes, or to a label of its own plus a number.
    pub fn pad_to(&mut self, target: &Expression, fill: u8) -> Result {
        let end = if let Ok(sum) = self.evaluate(target)
            && let Some(SymbolReference { id, specifier: None }) = sum.plus
            && let Place::In(section, label) = self.place_of(id)
            && sum.minus.is_none()
            && section == self.section
        {
            sum.constant.wrapping_add_unsigned(label)
        } else {
            self.settled(target)?
        };
        let offset = self.offset();
        match u64::try_from(end).ok().and_then(|end| end.checked_sub(offset)) {
            Some(gap) => self.emit(&[fill], gap),
            None => {
                let message = format_args!("cannot go back from offset {offset} to {end}");
                Err(Problem::new(target.span.clone(), message))
            }
        }
    }

    /// `.p2align EXPONENT, FILL, MAX_SKIP` and its relatives.
    pub fn align(
        &mut self,
        operand: AlignOperand,
        fill_size: usize,
        scanner: &mut Scanner,
    ) -> Result {
        if scanner.is_at_line_end() {
            self.warn(self.error("with no operand, this aligns nothing"));
            return Ok(());
        }
        let align = alignment(operand, self.integer(scanner)?)?;
        let fill = self.omissible_integer(scanner)?.map(|fill| fill.value.to_le_bytes());
        let max_skip = match self.further_integer(scanner)? {
            Some(Integer { value: ..=0, span }) => {
                return Err(Problem::new(span, "the most to skip must be above 0"));
            }
            Some(max_skip) => max_skip.value as u64,
            None => u64::MAX,
        };
        let contents = &mut self.builder.contents;
        if contents.gap(self.section, align) > max_skip {
            return Ok(());
        }
        let fill = fill.as_ref().map(|fill| &fill[..fill_size]);
        contents.align(self.section, align, fill).at(&self.directive)
    }
}

pub(super) fn alignment(operand: AlignOperand, Integer { value, span }: Integer) -> Result<u64> {
    match (operand, value) {
        (AlignOperand::Exponent, 0..32) => Ok(1 << value),
        (AlignOperand::Bytes, 0) => Ok(1),
        (AlignOperand::Bytes, 1..=0x8000_0000) if value.count_ones() == 1 => Ok(value as u64),
        _ => Err(Problem::new(span, "out of range: an alignment is a power of two below 2^32")),
    }
}
