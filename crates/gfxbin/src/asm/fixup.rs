//! Bytes whose value is known only at the end of the source, or to a linker.

use object::elf;

use super::assembler::Assembler;
use super::expression::{Expression, Sum, SymbolReference};
use super::problem::{At, Problem, Result, SourceRange};
use super::sections::ONLY_ZEROS;
use crate::code_object::builder::RelocationKind;
use crate::code_object::builder::contents::{Place, Relocation, SectionId};

/// The bytes of a branch, and the unit of its distance.
const WORD: i64 = 4;

/// gfx101x goes astray on a branch of this many words.
const FAULTY_DISTANCE: i64 = 0x3f;

/// `size` bytes of a section that are to hold `value`.
pub(super) struct Fixup {
    pub section: SectionId,
    pub offset: u64,
    pub size: usize,
    pub kind: FixupKind,
    pub value: Expression,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FixupKind {
    Data,
    /// An instruction's literal.
    Literal,
    /// The distance of a branch, with its number if it must avoid [`FAULTY_DISTANCE`].
    Branch(Option<usize>),
}

impl Fixup {
    fn error(&self, message: impl std::fmt::Display) -> Problem {
        Problem::new(self.value.span.clone(), message)
    }

    /// Whether a label stands for its distance from these bytes.
    fn is_relative(&self) -> bool {
        match self.kind {
            FixupKind::Data => false,
            FixupKind::Literal => self.value.node.is_relative_as_a_literal(),
            FixupKind::Branch(_) => true,
        }
    }
}

/// `value` as little-endian bytes, if it fits in `size` of them with or without a sign.
#[inline]
pub(super) fn encode_integer(value: i64, size: usize, span: &SourceRange) -> Result<[u8; 8]> {
    let bits = 8 * size;
    let least_signed = -(1_i128 << (bits - 1));
    let past_unsigned = 1_i128 << bits;
    if !(least_signed..past_unsigned).contains(&value.into()) {
        let message = format_args!("out of range: {value} does not fit in {bits} bits");
        return Err(Problem::new(span.clone(), message));
    }
    Ok(value.to_le_bytes())
}

impl Assembler<'_> {
    pub fn finish_fixups(&mut self) {
        for fixup in std::mem::take(&mut self.deferred.fixups) {
            let result = self.resolve(&fixup);
            self.record(result);
        }
    }

    fn resolve(&mut self, fixup: &Fixup) -> Result {
        let sum = self.evaluate(&fixup.value)?;
        let is_empty = self.builder.contents.sections[fixup.section].kind == elf::SHT_NOBITS;
        if is_empty && sum.number() != Some(0) {
            return Err(fixup.error(ONLY_ZEROS));
        }
        if let Some(number) = sum.number() {
            return self.store(fixup, number);
        }
        let distance = self.distance(fixup, sum);
        match (fixup.kind, distance) {
            (FixupKind::Branch(number), _) => self.resolve_branch(fixup, sum, distance, number),
            (_, Some(distance)) => self.store(fixup, distance),
            (_, None) => self.relocate(fixup, sum),
        }
    }

    fn store(&mut self, fixup: &Fixup, number: i64) -> Result {
        let bytes = encode_integer(number, fixup.size, &fixup.value.span)?;
        let data = &mut self.builder.contents.sections[fixup.section].data;
        data[fixup.offset as usize..][..fixup.size].copy_from_slice(&bytes[..fixup.size]);
        Ok(())
    }

    /// The bytes from a relative fixup to its label, if no linker can change that.
    fn distance(&self, fixup: &Fixup, sum: Sum) -> Option<i64> {
        let SymbolReference { id, specifier: None } = sum.plus? else { return None };
        let symbol = &self.builder.contents.symbols[id];
        let Place::In(section, label) = symbol.place else { return None };
        let is_fixed = section == fixup.section && symbol.is_local() && sum.minus.is_none();
        (is_fixed && fixup.is_relative())
            .then(|| sum.constant.wrapping_add_unsigned(label.wrapping_sub(fixup.offset)))
    }

    fn resolve_branch(
        &mut self,
        fixup: &Fixup,
        sum: Sum,
        distance: Option<i64>,
        number: Option<usize>,
    ) -> Result {
        if sum.plus.is_none_or(|target| self.place_of(target.id) == Place::Undefined) {
            return Err(self.not_a_number(sum, &fixup.value.span));
        }
        // Where a linker is to set the distance, LLVM leaves that of a branch to itself.
        let bytes = distance.unwrap_or(0).wrapping_sub(WORD);
        let words = bytes / WORD;
        if let Some(number) = number
            && (words == FAULTY_DISTANCE || distance.is_none())
        {
            self.layout.pad(number);
        }
        if bytes % WORD != 0 {
            return Err(fixup.error(format_args!("the label is {bytes} bytes away: no whole word")));
        }
        if i16::try_from(words).is_err() {
            let message =
                format_args!("the label is {bytes} bytes away, and a branch reaches 128 KiB");
            return Err(fixup
                .error(message)
                .help("go by way of a nearer branch, or use s_setpc_b64"));
        }
        self.store(fixup, words)?;
        if distance.is_none() {
            self.relocate(fixup, sum)?;
        }
        Ok(())
    }

    fn relocate(&mut self, fixup: &Fixup, sum: Sum) -> Result {
        let relocation = self.relocation(fixup, sum)?;
        self.add_relocation(fixup.section, relocation, &fixup.value.span)
    }

    pub fn add_relocation(
        &mut self,
        section: SectionId,
        relocation: Relocation,
        span: &SourceRange,
    ) -> Result {
        if self.options.shared {
            // The builder would refuse it too, but could not say where it stands.
            self.builder.contents.resolver(section, &relocation).at(span)?;
        }
        self.builder.contents.sections[section].relocations.push(relocation);
        Ok(())
    }

    fn relocation(&self, fixup: &Fixup, sum: Sum) -> Result<Relocation> {
        let symbols = &self.builder.contents.symbols;
        let Some(target) = sum.plus else {
            return Err(self.not_a_number(sum, &fixup.value.span));
        };
        let symbol = &symbols[target.id];
        let is_lost = symbol.is_temporary && symbol.place == Place::Undefined;
        let is_branch = matches!(fixup.kind, FixupKind::Branch(_));
        if is_lost || (fixup.size < RelocationKind::Abs32.size() && !is_branch) {
            return Err(self.not_a_number(sum, &fixup.value.span));
        }

        let addend = match sum.minus.map(|id| symbols[id].place) {
            None => sum.constant,
            Some(Place::In(section, label)) if section == fixup.section => {
                sum.constant.wrapping_add_unsigned(fixup.offset.wrapping_sub(label))
            }
            Some(_) => {
                let message = "only a label of this section can be subtracted from a symbol";
                return Err(fixup.error(message));
            }
        };
        let is_relative = sum.minus.is_some() || fixup.is_relative();
        let kind = match (target.specifier, fixup.size) {
            // Mesa patches in the words of the scratch buffer's descriptor.
            _ if matches!(&*symbol.name, "SCRATCH_RSRC_DWORD0" | "SCRATCH_RSRC_DWORD1") => {
                RelocationKind::Abs32Lo
            }
            (Some(kind), _) => kind,
            (None, 2) => RelocationKind::Rel16,
            (None, 4) if is_relative => RelocationKind::Rel32,
            (None, 4) => RelocationKind::Abs32,
            (None, _) if is_relative => RelocationKind::Rel64,
            (None, _) => RelocationKind::Abs64,
        };
        if kind.size() > fixup.size {
            let message =
                format_args!("this relocation sets {} bytes, of {}", kind.size(), fixup.size);
            return Err(fixup.error(message));
        }
        Ok(Relocation { offset: fixup.offset, kind, symbol: target.id, addend })
    }
}
