//! Changing a line as people and generators get one wrong, or write it in another way.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use fastrand::Rng;
use gfxbin_isa::{Family, Processor};

use crate::isa::assembler::Mode;
use crate::isa::path;
use crate::isa::rules::SUFFIXES;
use crate::isa::sweep::Text;
use crate::isa::syntax::{Joint, Line, OperandText, Register, RegisterFile, modifier_name};
use crate::isa::tables::split_suffix;

/// Words separated by spaces, where `~` stands for a space within one.
const SPECIAL_REGISTERS: &str = "\
    vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null off flat_scratch flat_scratch_lo flat_scratch_hi \
    xnack_mask xnack_mask_lo tba tma_hi scc src_scc vccz execz shared_base src_private_limit \
    pops_exiting_wave_id lds_direct src_flat_scratch_base_lo src_flat_scratch_base_hi ttmp1 ttmp13 \
    ttmp[2:3] ttmp[4:7] ttmp[4:11] ttmp[0:15] s102 s105 s[104:105] s[100:103] [s2,s3] [v2,v3] [v4] \
    [v2,v4] [exec_lo,exec_hi] [vcc_lo,vcc_hi] [s4,s5,s6,s7] v[3] v[5].h acc3 acc[4:7] v255 v256 \
    v[255:256] v128 v130.l s1.l";

const CONSTANTS: &str = "\
    0 1 -1 64 65 -16 -17 127 255 256 4095 4096 -4096 0x7fff 0x8000 0xffff -32768 -32769 0x10000 \
    0xfff0 0xfffff 0x100000 -0x100000 0x7fffff 0x800000 0x3c00 0x3f80 0x3118 0x3e22 0xbc00 \
    0x3c003c00 0x3f800000 0x3e22f983 0x3ff00000 0x12345678 0x7fffffff 0x80000000 0xffffffff \
    0xfffffff0 -0x80000000 -0x80000001 0x100000000 0x123456789 0x3ff0000000000000 \
    0x4024000000000000 0xffffffffffffffff 0.0 -0.0 0.5 1.0 -1.0 -4.0 1.5 -2.5 0.1 3.14159 0.15915494 \
    0.15915494309189532 65504.0 65520.0 1e10 1e-10 1e40 1e-40 1.0001 .5 2. 0x1.8p1 lit(1) lit(1.0) \
    lit(-1) lit(0x1234) lit(1.5) lit64(1) lit64(1.5) lit64(0x123456789) symbol";

const KEYWORDS: &str = "\
    vmcnt(0) vmcnt(15) vmcnt(16) vmcnt(64) expcnt(7)~lgkmcnt(16) vmcnt(1)~&~lgkmcnt(2) \
    vmcnt_sat(99),~expcnt(1) vmcnt(1)~vmcnt(2) lgkmcnt(-1) vscnt(0) depctr_va_vdst(3) \
    depctr_hold_cnt(0)~&~depctr_vm_vsrc(7) depctr_sa_sdst(2) depctr_va_vcc(0)~depctr_va_vcc(0) \
    instid0(NO_DEP) instid0(VALU_DEP_1)~|~instskip(SAME)~|~instid1(SALU_CYCLE_3) instskip(NO_DEP) \
    hwreg(HW_REG_MODE) hwreg(HW_REG_HW_ID,~4,~8) hwreg(HW_REG_HW_ID1) hwreg(HW_REG_WAVE_STATUS) \
    hwreg(HW_REG_TRAPSTS) hwreg(HW_REG_XCC_ID) hwreg(HW_REG_SHADER_CYCLES) hwreg(HW_REG_SCHED_MODE) \
    hwreg(HW_REG_STATE_PRIV) hwreg(HW_REG_EXCP_FLAG_USER) hwreg(HW_REG_SCRATCH_BASE_LO) \
    hwreg(HW_REG_DVGPR_ALLOC_LO) hwreg(HW_REG_IB_STS2) hwreg(HW_REG_FLAT_SCR_LO) hwreg(63,~31,~32) \
    hwreg(64) hwreg(1,~0,~0) hwreg(1,~2) {id:~3,~size:~4} {offset:~1} sendmsg(MSG_INTERRUPT) \
    sendmsg(MSG_GS,~GS_OP_EMIT) sendmsg(MSG_GS,~GS_OP_NOP) sendmsg(MSG_GS_DONE,~GS_OP_NOP) \
    sendmsg(MSG_GS_DONE,~0,~0) sendmsg(MSG_GS,~2,~3) sendmsg(MSG_GS) sendmsg(2,~GS_OP_CUT) \
    sendmsg(MSG_SYSMSG,~SYSMSG_OP_REG_RD) sendmsg(MSG_INTERRUPT,~0) sendmsg(15,~7,~3) sendmsg(16) \
    sendmsg(MSG_DEALLOC_VGPRS) sendmsg(MSG_RTN_GET_TMA) sendmsg(MSG_SAVEWAVE) gpr_idx() \
    gpr_idx(DST,SRC0) gpr_idx(SRC1,SRC1) attr0.x attr32.w attr33.x p10 p0 mrt0 mrtz pos4 prim \
    param31 dual_src_blend0";

const MODIFIERS: &str = "\
    clamp noclamp mul:1 mul:2 mul:3 mul:4 div:2 glc noglc slc dlc scc sc0 sc1 nt nont nv nonv gds \
    nogds lds tfe notfe offen idxen addr64 d16 a16 r128 lwe da unorm done compr vm row_en high \
    scale_offset offset:0 offset:1 offset:-1 offset:2047 offset:2048 offset:-2049 offset:4095 \
    offset:4096 offset:-4096 offset:65535 offset:65536 offset:0xfffff offset:0x100000 \
    offset:0x7fffff offset:0x800000 offset:-0x800000 inst_offset:4 offset0:255 offset1:256 \
    offset:swizzle(SWAP,16) offset:swizzle(REVERSE,3) offset:swizzle(BROADCAST,8,7) \
    offset:swizzle(QUAD_PERM,0,1,2,3) offset:swizzle(FFT,5) offset:swizzle(ROTATE,1,9) \
    offset:swizzle(BITMASK_PERM,\"01pi0\") op_sel:[0] op_sel:[1] op_sel:[0,1] op_sel:[1,1] \
    op_sel:[0,0,1] op_sel:[0,0,0,1] op_sel:[1,1,1,1] op_sel:[2] op_sel_hi:[0,0] op_sel_hi:[1,0,1] \
    op_sel_hi:[1,1,1] neg_lo:[1,0,0] neg_lo:[0,0,1] neg_hi:[0,1] neg_hi:[0,0,1] neg:[1,0,1] \
    quad_perm:[3,2,1,0] quad_perm:[4,0,0,0] row_shl:1 row_shr:0 row_ror:15 row_mirror \
    row_half_mirror wave_shl:1 wave_ror:2 row_bcast:15 row_bcast:31 row_newbcast:1 row_share:15 \
    row_xmask:3 dpp8:[7,6,5,4,3,2,1,0] row_mask:0x3 row_mask:16 bank_mask:0 bound_ctrl:0 \
    bound_ctrl:1 bound_ctrl:2 fi:0 fi:1 dst_sel:BYTE_1 dst_sel:DWORD dst_sel:4 dst_unused:UNUSED_PAD \
    src0_sel:WORD_1 src1_sel:BYTE_3 src1_sel:7 dmask:0 dmask:0x1 dmask:0x3 dmask:0x7 dmask:0xf \
    dmask:0x11 dim:1D dim:2D dim:CUBE dim:SQ_RSRC_IMG_3D dim:2D_MSAA dim:2D_MSAA_ARRAY format:0 \
    format:127 format:128 format:[BUF_FMT_32_FLOAT] format:[BUF_FMT_8_UNORM] \
    format:[BUF_DATA_FORMAT_32] format:[BUF_NUM_FORMAT_SINT,BUF_DATA_FORMAT_16_16] \
    format:[BUF_DATA_FORMAT_8,BUF_NUM_FORMAT_FLOAT] dfmt:4 nfmt:7 th:TH_DEFAULT th:TH_LOAD_NT \
    th:TH_LOAD_LU th:TH_LOAD_BYPASS th:TH_LOAD_NT_HT th:TH_LOAD_RT th:TH_STORE_WB th:TH_STORE_NT_WB \
    th:TH_STORE_BYPASS th:TH_ATOMIC_RETURN th:TH_ATOMIC_NT th:TH_ATOMIC_RT th:TH_ATOMIC_CASCADE_NT \
    scope:SCOPE_CU scope:SCOPE_DEV scope:SCOPE_SYS scope:1 cbsz:1 cbsz:4 cbsz:8 abid:15 abid:16 \
    blgp:2 blgp:8 bitop3:0x96 bitop3:256 byte_sel:2 byte_sel:4 scale_sel:7 scale_sel:16 index_key:1 \
    index_key:3 wait_exp:7 wait_exp:8 wait_vdst:15 wait_va_vdst:3 wait_vm_vsrc:0 wait_vm_vsrc:2 \
    matrix_a_fmt:MATRIX_FMT_FP6 matrix_b_fmt:MATRIX_FMT_FP4 matrix_a_fmt:1 matrix_a_reuse \
    matrix_b_reuse matrix_a_scale:MATRIX_SCALE_ROW1 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E4M3";

const INPUT_MODIFIERS: [&str; 7] =
    ["-X", "|X|", "-|X|", "neg(X)", "abs(X)", "neg(abs(X))", "sext(X)"];

const COUNTS: [u32; 12] = [1, 1, 2, 2, 3, 4, 5, 6, 8, 12, 16, 32];

pub struct Mutator {
    /// The mnemonics and aliases of every instruction set, in order.
    stems: Vec<String>,
    special_registers: Vec<String>,
    constants: Vec<String>,
    keywords: Vec<String>,
    modifiers: Vec<String>,
}

fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(|word| word.replace('~', " ")).collect()
}

fn pick<'a, T>(items: &'a [T], random: &mut Rng) -> &'a T {
    &items[random.usize(..items.len())]
}

impl Mutator {
    pub fn new() -> Result<Self> {
        let mut stems = BTreeSet::new();
        for (table, column) in [("tables/opcodes.txt", 3), ("tables/aliases.txt", 1)] {
            let text = fs::read_to_string(path(table))?;
            let rows = text.lines().filter(|line| !line.starts_with('#'));
            let names = rows.filter_map(|row| row.split(' ').nth(column));
            stems.extend(names.filter(|name| !name.contains("::")).map(str::to_owned));
        }
        Ok(Self {
            stems: stems.into_iter().collect(),
            special_registers: words(SPECIAL_REGISTERS),
            constants: words(CONSTANTS),
            keywords: words(KEYWORDS),
            modifiers: words(MODIFIERS),
        })
    }

    /// A line with one to three changes, and the mode in which to assemble it.
    pub fn mutate(&self, processor: &Processor, text: &Text, random: &mut Rng) -> (Mode, String) {
        let mut line = Line::of_text(&text.line);
        let mut mode = Mode { is_wave64: text.is_wave64, is_real_true16: true };
        if processor.family >= Family::Rdna3 && random.u8(..3) == 0 {
            mode.is_real_true16 = false;
            if random.u8(..8) > 0 {
                for operand in &mut line.operands {
                    operand.text = operand.text.replace(".l", "").replace(".h", "");
                }
            }
        }
        if processor.has_both_wave_sizes() && random.u8(..16) == 0 {
            mode.is_wave64 = !mode.is_wave64;
        }
        // The sweep leaves so much set that few of its lines are legal as they are.
        if random.bool() {
            self.simplify(&mut line, random);
        }
        for _ in 0..*pick(&[1, 1, 1, 2, 2, 3], random) {
            match random.u8(..10) {
                0..5 if !line.operands.is_empty() => self.change_operand(&mut line, random),
                0..8 => self.change_modifiers(&mut line, random),
                _ => self.change_mnemonic(&mut line, random),
            }
        }
        (mode, spell(&line, random))
    }

    /// Gives the vector registers numbers that are aligned, and in different banks across a pair.
    fn simplify(&self, line: &mut Line, random: &mut Rng) {
        let mut bank = 0;
        for operand in &mut line.operands {
            bank += u32::from(operand.joint == Joint::SecondHalf);
            if let Some(register) = Register::parse(&operand.text)
                && register.file != RegisterFile::Scalar
            {
                operand.text =
                    Register { first: 4 * random.u32(..24) + bank, ..register }.to_string();
            }
        }
    }

    fn change_operand(&self, line: &mut Line, random: &mut Rng) {
        let index = random.usize(..line.operands.len());
        let other = random.usize(..line.operands.len());
        let old = line.operands[index].text.clone();
        let register = Register::parse(&old);
        let is_keyword = old.contains('(') && !old.contains("lit")
            || old.starts_with(['p', 'm'])
            || old.starts_with("attr");
        line.operands[index].text = match (random.u8(..16), register) {
            (0..10, _) if is_keyword => pick(&self.keywords, random).clone(),
            (0..4, Some(register)) => changed_register(register, random).to_string(),
            (0..7, _) => pick(&self.constants, random).clone(),
            (7..10, _) => pick(&self.special_registers, random).clone(),
            (10..12, _) => {
                let inner = if random.bool() { &old } else { pick(&self.constants, random) };
                // `--1` and `-symbol` are expressions, and so not the encoder's to read.
                pick(&INPUT_MODIFIERS, random)
                    .replace('X', inner)
                    .replace("--", "-")
                    .replace("-symbol", "symbol")
            }
            (12, _) => std::mem::replace(&mut line.operands[other].text, old),
            (13, _) => line.operands[other].text.clone(),
            (14, _) => {
                line.operands.retain(|operand| {
                    operand.joint == Joint::SecondHalf
                        || operand.text != old && !operand.text.starts_with("vcc")
                });
                return;
            }
            _ => {
                let text = pick(&["v1", "s1", "1", "vcc", "vcc_lo"], random).to_string();
                line.operands.push(OperandText { joint: Joint::Comma, text });
                return;
            }
        };
    }

    fn change_modifiers(&self, line: &mut Line, random: &mut Rng) {
        let count = line.modifiers.len();
        let place = random.usize(..=count);
        match random.u8(..8) {
            0..2 if count > 0 => _ = line.modifiers.remove(place % count),
            2 if count > 1 => line.modifiers.swap(place % count, random.usize(..count)),
            3..5 if count > 0 => {
                let name = modifier_name(&line.modifiers[place % count]);
                let alike: Vec<_> =
                    self.modifiers.iter().filter(|other| other.contains(name)).collect();
                if !alike.is_empty() {
                    line.modifiers[place % count] = pick(&alike, random).to_string();
                }
            }
            _ => line.modifiers.insert(place, self.likely_modifier(&line.mnemonic, random)),
        }
    }

    /// Mostly one that instructions like this one have.
    fn likely_modifier(&self, mnemonic: &str, random: &mut Rng) -> String {
        const OF_THE_ALU: &str = "clamp mul div op_sel neg row quad wave dpp8 bank bound fi dst src cbsz \
            abid blgp bitop3 byte_sel scale_sel index_key wait_exp matrix high";
        let is_likely = |modifier: &str| {
            let name = modifier.strip_prefix("no").unwrap_or(modifier);
            OF_THE_ALU.split_whitespace().any(|start| name.starts_with(start))
                == mnemonic.starts_with("v_")
        };
        let mut tries =
            std::iter::repeat_with(|| pick(&self.modifiers, random)).take(4).enumerate();
        tries
            .find(|(index, modifier)| *index == 3 || is_likely(modifier))
            .map(|(_, modifier)| modifier.clone())
            .unwrap_or_default()
    }

    fn change_mnemonic(&self, line: &mut Line, random: &mut Rng) {
        let (first, dual) = line.mnemonic.split_once("::").unwrap_or((&line.mnemonic, ""));
        let (stem, suffix) = split_suffix(first);
        let first = match random.u8(..8) {
            0..3 => stem.to_owned(),
            3..5 => format!("{stem}{}", pick(&SUFFIXES, random)),
            _ => {
                // Its neighbours in the alphabet are likely to have the same operands.
                let position = self.stems.partition_point(|other| other.as_str() < stem);
                let neighbour = (position + random.usize(..24)).saturating_sub(12);
                format!("{}{suffix}", self.stems[neighbour.min(self.stems.len() - 1)])
            }
        };
        line.mnemonic = if dual.is_empty() { first } else { format!("{first}::{dual}") };
    }
}

fn changed_register(register: Register, random: &mut Rng) -> Register {
    use RegisterFile::{Accumulation, Scalar, Vector};

    match random.u8(..8) {
        0..3 => {
            let file = *pick(&[Scalar, Scalar, Scalar, Vector, Accumulation], random);
            Register { file, first: 4 * random.u32(..4), half: None, ..register }
        }
        3..5 => Register { count: *pick(&COUNTS, random), half: None, ..register },
        5 => Register { half: *pick(&[None, Some('l'), Some('h')], random), ..register },
        6 => Register { first: register.first + random.u32(1..4), ..register },
        _ => Register { first: random.u32(..258), ..register },
    }
}

/// Now and then with no commas between the operands, or with one before the modifiers.
fn spell(line: &Line, random: &mut Rng) -> String {
    let (first, dual) = line.mnemonic.split_once("::").unwrap_or((&line.mnemonic, ""));
    // Without a comma, a sign or a bar would go on with the expression before it.
    let may_omit_commas = line.operands.iter().all(|operand| !operand.text.starts_with(['-', '|']));
    let comma = if may_omit_commas && random.u8(..16) == 0 { " " } else { ", " };
    let mut text = if random.u8(..64) == 0 { first.to_uppercase() } else { first.to_owned() };
    for (index, operand) in line.operands.iter().enumerate() {
        text += &match operand.joint {
            Joint::SecondHalf => format!(" :: {dual} "),
            Joint::Comma if index > 0 => comma.to_owned(),
            _ => " ".to_owned(),
        };
        text += &operand.text;
    }
    for modifier in &line.modifiers {
        text += if random.u8(..32) == 0 && !line.operands.is_empty() { ", " } else { " " };
        text += modifier;
    }
    text
}
