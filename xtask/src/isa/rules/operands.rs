//! Learning the class of each operand: the kinds of value that may stand there.

use gfxbin_isa::{Family, Number};

use super::{Probe, Sample};
use crate::isa::assembler::Verdict;
use crate::isa::slot::{LITERAL, Slot};
use crate::isa::syntax::{Register, RegisterFile};
use crate::isa::word::Word;

/// LLVM's messages for an operand of the right class that does not go with another operand. The
/// encoder has rules of its own for these.
const CONFLICTS: [&str; 3] = ["constant bus", "only one unique literal", "invalid op_sel"];

/// The counts of registers that LLVM has a class for, up to the longest image address.
const ADDRESS_COUNTS: [u32; 13] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16];

impl Probe<'_> {
    /// A row of `classes.txt` for each operand of the form.
    pub(super) fn classes(&self, sample: &Sample) -> Vec<String> {
        let mut classes = Vec::new();
        for (index, slot) in self.subject.form.slots.iter().enumerate() {
            let mut operand = OperandProbe { probe: self, sample, index, class: Vec::new() };
            match slot {
                None => operand.learn_field(),
                Some(slot) if slot.is_never_used() => continue,
                Some(slot) if slot.literal_words.is_some() => operand.learn_literal(),
                Some(slot) => operand.learn_source(slot),
            }
            classes.push(if operand.class.is_empty() {
                "-".into()
            } else {
                operand.class.join(" ")
            });
        }
        classes
    }
}

struct OperandProbe<'a> {
    probe: &'a Probe<'a>,
    sample: &'a Sample,
    index: usize,
    /// The words of the row so far.
    class: Vec<String>,
}

impl OperandProbe<'_> {
    fn with(&self, text: &str) -> Sample {
        let slots = &self.probe.subject.form.slots;
        let mut sample = self.sample.with(self.index, text);
        // The constants of a VOPD pair are one word.
        if is_literal(&slots[self.index]) {
            for index in (0..slots.len()).filter(|&index| is_literal(&slots[index])) {
                sample = sample.with(index, text);
            }
        }
        sample
    }

    fn takes(&self, text: &str) -> bool {
        self.probe.ask(&self.with(text)).is_some_and(|verdict| {
            verdict.words().is_some() || CONFLICTS.iter().any(|part| verdict.is_refused_with(part))
        })
    }

    /// Adds `kind` to the class if LLVM takes `text`.
    fn test(&mut self, kind: &str, text: &str) -> bool {
        let is_taken = self.takes(text);
        self.note(kind, is_taken);
        is_taken
    }

    fn note(&mut self, kind: &str, is_taken: bool) {
        if is_taken {
            self.class.push(kind.to_owned());
        }
    }

    /// Whether a constant needs no word of its own.
    fn is_inline(&self, text: &str) -> bool {
        let slot = self.probe.subject.form.slots[self.index].as_ref();
        let code = slot.and_then(|slot| slot.code);
        // With DPP, LLVM may write the code of a literal and then no word for it.
        let is_literal = |words: Word| code.is_some_and(|code| words.get(code) == LITERAL);
        self.probe.words(&self.with(text)).is_some_and(|words| !is_literal(words))
    }

    /// Whether a bit pattern is taken for the inline constant 1.0.
    fn is_one(&self, text: &str) -> bool {
        let words = self.probe.words(&self.with(text));
        words == self.probe.words(&self.with("1.0")) && words.is_some()
    }

    /// The last word of the instruction with this constant.
    fn literal(&self, text: &str) -> Option<u32> {
        self.probe.ask(&self.with(text)).and_then(Verdict::words)?.last().copied()
    }

    /// An immediate, or a keyword.
    fn learn_field(&mut self) {
        if self.test("integer", "1") {
            self.test("negative", "-1");
            self.test("truncated", "0x100000000");
            let is_optional = self.probe.words(&self.with("")).is_some();
            self.note("optional", is_optional);
        }
    }

    /// The constant of a multiply-add, or of `s_setreg_imm32_b32`.
    fn learn_literal(&mut self) {
        self.note("literal", true);
        self.test("symbol", "symbol");
        self.test("folded", "neg(1.0)");
        let number = self.literal_number();
        self.note("truncated", number != Number::F64 && self.takes("0x100000000"));
        self.class.push(format!("{number:?}"));
    }

    /// Where such operands may be left out, all must be.
    fn learn_vcc(&mut self) {
        let mut shorter = self.sample.clone();
        shorter.operands.retain(|operand| !operand.text.starts_with("vcc"));
        self.note("vcc", true);
        self.note("optional", self.probe.words(&shorter).is_some());
    }

    fn learn_source(&mut self, slot: &Slot) {
        let Some(code) = slot.code else { return self.learn_vcc() };
        let printed = self.sample.register(self.index).filter(|register| register.count > 0);
        let register = printed.unwrap_or(Register { count: 1, ..slot.register });
        let is_scalar = register.file == RegisterFile::Scalar;
        if is_scalar && code.is_full_source() {
            self.test("vgpr", &Register { file: RegisterFile::Vector, ..register }.to_string());
        } else {
            self.note("vgpr", register.file == RegisterFile::Vector);
        }
        // The disassembler prints accumulators for `ds_gws_*` also where memory cannot use them.
        let may_be_accumulator =
            self.probe.processor.family >= Family::Cdna2 || self.probe.subject.encoding == "vop3p";
        self.note(
            "agpr",
            register.file == RegisterFile::Accumulation
                || (slot.has_flag("acc") && may_be_accumulator),
        );
        if register.file != RegisterFile::Scalar && printed.is_some() {
            self.learn_vector(register);
        }
        let takes_neg = self.learn_input_modifiers();

        if !is_scalar && !code.is_full_source() && !slot.has_flag("scalar") {
            return;
        }
        let scalar = Register { file: RegisterFile::Scalar, first: 0, half: None, ..register };
        let takes_sgpr = self.test("sgpr", &scalar.to_string());
        // A field of seven bits has no constants: one that is taken there makes it another form.
        let takes_inline = code.len >= 8 && self.is_inline("1");
        self.note("inline", takes_inline);
        if takes_sgpr || takes_inline || is_scalar {
            self.learn_special_registers(register.count);
        }
        if self.probe.processor.family < Family::Rdna3 && register.count == 1 && code.len >= 8 {
            self.test("lds_direct", "lds_direct");
        }
        if takes_inline || (takes_sgpr && code.len >= 8) {
            self.learn_constants(slot, takes_inline, takes_neg);
        }
    }

    fn learn_vector(&mut self, register: Register) {
        let family = self.probe.processor.family;
        let encoding = self.probe.subject.encoding;
        if matches!(family, Family::Cdna2 | Family::Cdna3 | Family::Cdna4 | Family::Gfx125) {
            let odd = Register { first: register.first + 129, ..register }.to_string();
            match encoding {
                "ds" | "flat" | "vflat" if register.count > 1 => _ = self.test("unaligned", &odd),
                "ds" => self.note("even", !self.takes(&odd)),
                _ => {}
            }
        }
        // Until gfx10, nothing in the instruction tells how long an image address is.
        if encoding == "mimg" && family < Family::Rdna1 && self.index == 1 {
            let mut counts = ADDRESS_COUNTS.to_vec();
            counts.retain(|&count| self.takes(&Register { count, ..register }.to_string()));
            let counts: Vec<String> = counts.iter().map(u32::to_string).collect();
            self.class.push(format!("counts={}", counts.join(",")));
        }
    }

    /// Returns whether the operand may be negated.
    fn learn_input_modifiers(&mut self) -> bool {
        let Probe { subject, .. } = self.probe;
        let is_destination = self.index == 0 && !self.sample.stem.starts_with("v_cmpx");
        if !self.sample.stem.starts_with("v_") || is_destination {
            return false;
        }
        let text = &self.sample.operands[self.index].text;
        // It is not enough that the line is taken, as a negation turns VOPD into VOPD3.
        let takes_neg = self.probe.words(&self.with(&format!("-{text}"))).is_some();
        self.note("neg", takes_neg);
        if takes_neg {
            self.test("abs", &format!("|{text}|"));
        } else if !subject.encoding.starts_with("vopd") {
            self.test("sext", &format!("sext({text})"));
        }
        takes_neg
    }

    fn learn_special_registers(&mut self, count: u32) {
        let family = self.probe.processor.family;
        if count == 1 {
            self.test("vcc", "vcc_lo");
            self.test("exec", "exec_lo");
            self.test("exec_hi", "exec_hi");
            self.test("m0", "m0");
        } else if count == 2 {
            self.test("vcc", "vcc");
            self.test("exec", "exec");
        }
        if family >= Family::Rdna1 {
            self.test("null", "null");
        }
        let takes_one = self.takes("src_scc");
        let takes_two = family > Family::Gfx8 && self.takes("src_shared_base");
        self.note("state", takes_one || takes_two);
        self.note("any_state", if count == 1 { takes_two } else { takes_one });
    }

    fn learn_constants(&mut self, slot: &Slot, takes_inline: bool, takes_neg: bool) {
        let takes_literal = self.test("literal", "0x1234");
        if takes_literal {
            self.test("symbol", "symbol");
        }
        if !takes_neg && self.sample.stem.starts_with("v_") {
            self.note("folded", self.is_inline("neg(1.0)"));
        }
        let is_dpp = self.probe.subject.form.modifiers.iter().any(|it| it.name.starts_with("dpp"));
        if takes_inline && slot.register.count == 1 && (is_dpp || slot.has_flag("scalar")) {
            self.learn_two_types();
        } else if takes_inline {
            let number = self.inline_number();
            self.class.push(format!("{number:?}"));
            self.note("tested=B32", number == Number::F16 && self.takes("0x12345"));
        } else if takes_literal {
            self.class.push(format!("{:?}", self.literal_number()));
        }
    }

    /// With SDWA and DPP, LLVM takes the constants that are inline for one type, and then converts
    /// them to another.
    fn learn_two_types(&mut self) {
        let ones = [(Number::B32, "0x3f800000"), (Number::F16, "0x3c00"), (Number::Bf16, "0x3f80")];
        let taken = ones.map(|(number, one)| self.takes(one).then_some(number));
        let tested = taken.into_iter().flatten().next().unwrap_or(Number::I16);

        let is_single = self.is_one("0x3f800000");
        let has_16_bits = self.is_inline("0xffff") || self.is_inline("0x3f800000");
        let is_float = self.is_inline("1.0001") || tested == Number::B32;
        // As a bfloat16, the nearest value to 1/2π is not the inline constant.
        let is_half = self.is_inline("0.15915494309189532") || tested == Number::I16;
        let number = match (has_16_bits, is_half) {
            _ if is_single => Number::B32,
            _ if !is_float => Number::I16,
            (true, true) => Number::F16,
            (true, false) => Number::Bf16,
            (false, true) => Number::PkF16,
            (false, false) => Number::PkBf16,
        };
        self.class.push(format!("{number:?}"));
        let is_one_step = tested == number && matches!(number, Number::B32 | Number::F16);
        self.note(&format!("tested={tested:?}"), !is_one_step);
    }

    /// The type, from the bit patterns that are taken for 1.0 and for -1.
    fn inline_number(&self) -> Number {
        let is_wide = self.probe.subject.form.slots[self.index]
            .as_ref()
            .is_some_and(|slot| slot.register.count > 1);
        if is_wide && self.is_one("0x3ff0000000000000") {
            return if self.is_one("0x3ff00000") { Number::F64 } else { Number::I64 };
        }
        if self.is_one("0x3f800000") {
            return Number::B32;
        }
        if self.probe.ask(&self.with("0x3f800000")).is_none() {
            // The other questions can wait until they are known to be needed.
            return Number::B32;
        }
        let is_half = self.is_one("0x3c00");
        let is_bfloat = self.is_one("0x3f80");
        let is_splat = self.is_inline("0x3c003c00") && !self.is_inline("0x12343c00");
        match self.is_inline("0xffff") {
            _ if is_splat => Number::SplatF16,
            true if is_half => Number::F16,
            true if is_bfloat => Number::Bf16,
            false if is_half => Number::PkF16,
            false if is_bfloat => Number::PkBf16,
            _ => Number::I16,
        }
    }

    /// The type, from the literal that is written for 1.5.
    fn literal_number(&self) -> Number {
        let has_32_bits = self.takes("0x12345");
        match self.literal("1.5") {
            Some(0x3e00) if has_32_bits => Number::PkF16,
            Some(0x3e00) => Number::F16,
            Some(0x3ff8_0000) => Number::F64,
            Some(0x3fc0_0000) => Number::B32,
            _ => Number::Imm32,
        }
    }
}

fn is_literal(slot: &Option<Slot>) -> bool {
    slot.as_ref().is_some_and(|slot| slot.literal_words.is_some())
}
