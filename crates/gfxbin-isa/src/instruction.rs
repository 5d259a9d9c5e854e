//! A decoded instruction.

use std::fmt;

use crate::table::{FieldSpec, Format, Opcode, Slot, WORD_SIZE, Words};
use crate::{Decoder, Family, Operand, Value};

/// One instruction: a plain value that borrows nothing.
///
/// ```
/// use gfxbin_isa::{Decoder, Processor, Value};
///
/// let decoder = Decoder::new(Processor::named("gfx1100").unwrap(), 32).unwrap();
/// let load = decoder.decode(&[0x10, 0x00, 0x52, 0xdc, 0x02, 0x00, 0x7c, 0x01]).unwrap();
/// assert_eq!(load.to_string(), "global_load_b32 v1, v[2:3], off offset:16");
///
/// let Value::Register(address) = load.operands().nth(1).unwrap().value else { panic!() };
/// assert_eq!((address.first, address.count), (2, 2));
/// let offset = load.modifiers().next().unwrap();
/// assert_eq!((offset.name(), offset.value()), ("offset", 16));
/// ```
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) decoder: Decoder,
    pub(crate) opcode: &'static Opcode,
    pub(crate) words: Words,
    /// The count of words, with any literal.
    pub(crate) len: u8,
    /// Whether operands have the widths that the modifiers ask for.
    pub(crate) is_sized: bool,
}

/// The kind of work that an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Vector arithmetic, moves and comparisons.
    Vector,
    /// Scalar arithmetic, moves and control of the wave's state.
    Scalar,
    /// MFMA and WMMA.
    Matrix,
    /// Flat, global, buffer, image and scalar memory, caches and exports.
    Memory,
    /// The local and global data shares.
    Lds,
    /// `scratch_*`. Code that spills through `buffer_*` counts as memory.
    Scratch,
    /// Counters, barriers, delays and `s_nop`.
    Wait,
    /// Branches, calls, returns and the end of the program.
    Branch,
}

impl Class {
    /// The name in lower case, such as `vector`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vector => "vector",
            Self::Scalar => "scalar",
            Self::Matrix => "matrix",
            Self::Memory => "memory",
            Self::Lds => "lds",
            Self::Scratch => "scratch",
            Self::Wait => "wait",
            Self::Branch => "branch",
        }
    }
}

impl Instruction {
    /// The mnemonic with its suffix, such as `v_add_f32_e32`; the first of a VOPD pair.
    pub fn mnemonic(&self) -> &'static str {
        self.opcode.mnemonic.as_str()
    }

    /// The second mnemonic of a VOPD pair.
    pub fn dual_mnemonic(&self) -> Option<&'static str> {
        Some(self.opcode.dual.as_str()).filter(|mnemonic| !mnemonic.is_empty())
    }

    /// The encoding in lower case, such as `vop3`.
    pub fn encoding(&self) -> &'static str {
        self.opcode.encoding.as_str()
    }

    /// The kind of work that this does.
    #[inline]
    pub fn class(&self) -> Class {
        self.opcode.class
    }

    /// Whether the same words could start a longer instruction. One that loads a matrix's scales
    /// joins the product after it.
    #[doc(hidden)]
    #[inline]
    pub fn depends_on_next_words(&self) -> bool {
        self.class() == Class::Matrix && self.mnemonic().contains("_ld_")
    }

    /// Whether this is for waves of 64 on a processor that also has waves of 32.
    pub fn is_wave64(&self) -> bool {
        self.decoder.is_wave64
    }

    /// The words of the instruction, with its literal.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.len)]
    }

    /// The length in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        WORD_SIZE * usize::from(self.len)
    }

    /// The operands in the order of the text.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.opcode.form().slots().filter_map(|slot| self.operand(slot))
    }

    /// The modifiers in the order of the text, less those that it leaves out as defaults.
    pub fn modifiers(&self) -> impl Iterator<Item = Field> {
        self.opcode.form().modifiers().map(|spec| self.field(spec)).filter(Field::is_shown)
    }

    /// Where this branches to if it stands at `address`; `None` unless it is a relative branch.
    #[inline]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        if self.class() != Class::Branch {
            return None;
        }
        let mut fields = self.opcode.form().slots().filter_map(Slot::field);
        let spec = fields.find(|spec| spec.format == Format::Branch)?;
        // The distance is in words, from the one after the branch.
        let words = 1 + self.field(spec).value();
        Some(address.wrapping_add_signed(words * WORD_SIZE as i64))
    }

    /// The [`Context::vgpr_banks`](crate::Context) of the next instruction, given those of this one.
    /// gfx125's `s_set_vgpr_msb` sets them, and they last to the end of the basic block.
    #[inline]
    pub fn vgpr_banks_after(&self, banks: u8) -> u8 {
        /// The upper half of its word.
        const S_SET_VGPR_MSB: u32 = 0xbf86;
        match self.decoder.family {
            Family::Gfx125 if self.words[0] >> 16 == S_SET_VGPR_MSB => self.words[0] as u8,
            Family::Gfx125 if !self.ends_basic_block() => banks,
            _ => 0,
        }
    }

    #[inline]
    fn ends_basic_block(&self) -> bool {
        const WITHIN_A_BLOCK: [&str; 3] = ["s_call", "s_swap_pc", "s_rfe"];
        self.class() == Class::Branch
            && !WITHIN_A_BLOCK.iter().any(|stem| self.mnemonic().starts_with(stem))
    }

    /// `None` for an image address that this instruction does not use.
    #[inline]
    pub(crate) fn operand(&self, slot: &Slot) -> Option<Operand> {
        let value = match slot.field() {
            Some(spec) => Value::Field(self.field(spec)),
            None => self.source(slot)?,
        };
        let is_unused = matches!(value, Value::Register(register) if register.count == 0);
        (!is_unused).then_some(Operand {
            value,
            neg: slot.neg.get(&self.words),
            abs: slot.abs.get(&self.words),
            sext: slot.sext.get(&self.words),
        })
    }

    #[inline]
    pub(crate) fn field(&self, spec: &'static FieldSpec) -> Field {
        Field { spec, bits: spec.bits.get(&self.words) }
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Instruction({self})")
    }
}

/// A modifier such as `offset:16` or `glc`, or an operand such as `vmcnt(0)` or `off`.
#[derive(Clone, Copy)]
pub struct Field {
    pub(crate) spec: &'static FieldSpec,
    pub(crate) bits: u32,
}

impl Field {
    /// The name, such as `offset`. Most operands are named `operand`.
    pub fn name(&self) -> &'static str {
        self.spec.name.as_str()
    }

    /// The field's bits, with the sign extended if it has one.
    #[inline]
    pub fn value(&self) -> i64 {
        let is_signed =
            matches!(self.spec.format, Format::Signed | Format::SignedHex | Format::Branch);
        let unused = if is_signed { 64 - self.spec.bits.len() } else { 0 };
        i64::from(self.bits) << unused >> unused
    }

    #[inline]
    pub(crate) fn is_shown(&self) -> bool {
        match self.spec.format {
            Format::Listed => self.spec.text(self.bits).len() > 0,
            Format::Unsigned | Format::Signed | Format::Swizzle => self.bits != 0,
            _ => true,
        }
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.value()) == (other.name(), other.value())
    }
}

impl Eq for Field {}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.name()).field(&self.value()).finish()
    }
}
