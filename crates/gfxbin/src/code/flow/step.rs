//! A function's instructions, reduced to what the analyses ask of each.

use gfxbin_isa::{
    Access, Class, Constant, Decoder, Flow, Instruction, RegisterFile, RegisterId, Role, Value,
};

use super::memo::Memo;
use super::operation::Operation;
use crate::code::cursor::WORD_SIZE;
use crate::code::function::is_filler;

/// One instruction of a [`Graph`](super::Graph), or a word that is none. The graph gives the rest of
/// what is known of it, by its index.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// From the start of the function.
    pub(super) offset: u32,
    first_access: u32,
    pub(super) access_count: u8,
    /// Its length in bytes.
    pub size: u8,
    /// `None` for a word that is no instruction.
    pub class: Option<Class>,
    /// Where control goes after it.
    pub flow: Flow,
    /// Whether it changes the lanes that are active.
    pub writes_exec: bool,
    pub(super) operation: Operation,
}

/// What holds of an instruction wherever it stands.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub step: Step,
    /// One more than the highest number that it names.
    vgprs: u16,
    agprs: u16,
    has_indexed_access: bool,
}

impl Summary {
    pub const UNDECODED: Self = Self {
        step: Step {
            offset: 0,
            first_access: 0,
            access_count: 0,
            size: WORD_SIZE as u8,
            class: None,
            flow: Flow::Next,
            writes_exec: false,
            operation: Operation::Other,
        },
        vgprs: 0,
        agprs: 0,
        has_indexed_access: false,
    };

    fn of(instruction: &Instruction, accesses: &[Access]) -> Self {
        let mut summary = Self::UNDECODED;
        summary.step.access_count = accesses.len() as u8;
        summary.step.size = instruction.size() as u8;
        summary.step.class = Some(instruction.class());
        summary.step.flow = instruction.flow();
        summary.step.operation = Operation::of(instruction);
        for access in accesses {
            summary.has_indexed_access |= access.is_indexed;
            let count = u16::from(access.count);
            if let Some(number) = access.first.number_in(RegisterFile::Vector) {
                summary.vgprs = summary.vgprs.max(number + count);
            } else if let Some(number) = access.first.number_in(RegisterFile::Accumulator) {
                summary.agprs = summary.agprs.max(number + count);
            } else if matches!(access.first, RegisterId::EXEC_LO | RegisterId::EXEC_HI) {
                summary.step.writes_exec |= access.role.writes();
            }
        }
        summary
    }
}

/// The steps of one function.
pub(super) struct Steps<'a> {
    pub list: Vec<Step>,
    accesses: Vec<Access>,
    code: &'a [u8],
    decoder: Decoder,
    /// That of the first.
    address: u64,
    /// One more than the highest number that is named.
    pub vgprs: usize,
    pub agprs: usize,
    pub has_indexed_access: bool,
}

/// What earlier instructions have said of the registers that the next ones name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Modes {
    vgpr_banks: u8,
    /// A bit for each of the three sources, and then one for the destination.
    indexed: u32,
}

impl<'a> Steps<'a> {
    /// `code` must be shorter than 4 GiB.
    pub fn decode(code: &'a [u8], address: u64, decoder: Decoder) -> Self {
        let words = code.len() / WORD_SIZE;
        let mut steps = Self {
            list: Vec::with_capacity(words),
            accesses: Vec::with_capacity(3 * words + 8),
            code,
            decoder,
            address,
            vgprs: 0,
            agprs: 0,
            has_indexed_access: false,
        };
        Memo::with(decoder, |memo| steps.read_all(memo));
        steps
    }

    fn read_all(&mut self, memo: &mut Memo) {
        let mut modes = Modes::default();
        let mut offset = 0;
        while offset + WORD_SIZE <= self.code.len() {
            let code = &self.code[offset..];
            let first_access = self.accesses.len() as u32;
            let known = if modes == Modes::default() {
                memo.recall(code, &mut self.accesses)
            } else {
                None
            };
            let summary = known.unwrap_or_else(|| self.read(code, &mut modes, memo));
            self.vgprs = self.vgprs.max(summary.vgprs.into());
            self.agprs = self.agprs.max(summary.agprs.into());
            self.has_indexed_access |= summary.has_indexed_access;
            self.list.push(Step { offset: offset as u32, first_access, ..summary.step });
            offset += usize::from(summary.step.size);
        }
    }

    /// Decodes the instruction at the start of `code`, and appends its accesses.
    #[inline(never)]
    fn read(&mut self, code: &[u8], modes: &mut Modes, memo: &mut Memo) -> Summary {
        let Some(instruction) = self.decoder.decode(code) else { return Summary::UNDECODED };
        let first_access = self.accesses.len();
        instruction.accesses(modes.vgpr_banks, &mut self.accesses);
        let accesses = &mut self.accesses[first_access..];
        if modes.indexed != 0 && instruction.class() == Class::Vector {
            mark_indexed(accesses, modes.indexed);
        }
        let summary = Summary::of(&instruction, accesses);

        let was_plain = *modes == Modes::default();
        modes.vgpr_banks = instruction.vgpr_banks_after(modes.vgpr_banks);
        match summary.step.operation {
            Operation::IndexingOn => modes.indexed = constant(&instruction, 1).unwrap_or(0) as u32,
            Operation::IndexingOff => modes.indexed = 0,
            _ => {}
        }
        if was_plain && *modes == Modes::default() && !instruction.depends_on_next_words() {
            memo.keep(code, summary, accesses);
        }
        summary
    }

    #[inline]
    pub fn accesses(&self, step: &Step) -> &[Access] {
        &self.accesses[step.first_access as usize..][..usize::from(step.access_count)]
    }

    /// The access of one operand, if that is a register.
    pub fn operand(&self, index: usize, operand: u8) -> Option<&Access> {
        self.accesses(&self.list[index]).iter().find(|access| access.operand == Some(operand))
    }

    /// The first register of one operand.
    pub fn register(&self, index: usize, operand: u8) -> Option<RegisterId> {
        Some(self.operand(index, operand)?.first)
    }

    /// The value of one operand, if that is an integer.
    pub fn constant(&self, index: usize, operand: u8) -> Option<i64> {
        constant(&self.instruction(index)?, operand)
    }

    #[inline]
    pub fn instruction(&self, index: usize) -> Option<Instruction> {
        self.decoder.decode(&self.code[self.list[index].offset as usize..])
    }

    #[inline]
    pub fn address(&self, index: usize) -> u64 {
        self.address.wrapping_add(self.list[index].offset.into())
    }

    /// The address after a step.
    pub fn end(&self, index: usize) -> u64 {
        self.address(index).wrapping_add(self.list[index].size.into())
    }

    /// Whether `address` is within the function.
    pub fn covers(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.code.len() as u64
    }

    /// The index of the step that starts at `address`.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        let offset = u32::try_from(address.wrapping_sub(self.address)).ok()?;
        self.list.binary_search_by_key(&offset, |step| step.offset).ok()
    }

    /// Whether a step is of the kind that fills the room between functions.
    pub fn is_padding(&self, index: usize) -> bool {
        self.code[self.list[index].offset as usize..].starts_with(&[0; WORD_SIZE])
            || self.instruction(index).is_some_and(|instruction| is_filler(&instruction))
    }
}

fn constant(instruction: &Instruction, operand: u8) -> Option<i64> {
    match instruction.operands().nth(operand.into())?.value {
        Value::Constant(Constant::Integer(value)) => Some(value.into()),
        Value::Constant(Constant::Literal(value, _)) => Some((value as i32).into()),
        Value::Constant(Constant::Literal64(value, _)) => Some(value as i64),
        Value::Field(field) => Some(field.value()),
        _ => None,
    }
}

/// Applies the mode of `s_set_gpr_idx_on` to the operands of a vector instruction.
fn mark_indexed(accesses: &mut [Access], mode: u32) {
    const DESTINATION: u8 = 3;
    let written = accesses.iter().filter(|access| access.role.writes());
    let destinations = written.filter(|access| access.operand.is_some()).count() as u8;
    for access in accesses.iter_mut().filter(|access| access.first.is_per_lane()) {
        let source = access.operand.and_then(|operand| operand.checked_sub(destinations));
        access.is_indexed |= mode >> source.unwrap_or(DESTINATION) & 1 == 1;
        if access.is_indexed && access.role == Role::Write {
            access.role = Role::Merge;
        }
    }
}
