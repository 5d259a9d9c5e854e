//! The encoder against LLVM's recorded verdicts, and as a program would use it.

use gfxbin_isa::{
    Assembled, Context, Decoder, Dialect, Encoder, Expression, ExpressionValue, Expressions,
    Extent, Fixup, FixupKind, NextFree, NoSymbols, Problem, Processor, Register, SyntaxError,
    Warning,
};

fn encoder(processor: &str, wavefront_size: u32) -> Encoder {
    Encoder::new(Processor::named(processor).unwrap(), wavefront_size).unwrap()
}

/// `four` is 4, and any other name is not known yet. Its handle is where it starts.
struct Symbols;

impl Expressions for Symbols {
    fn parse(&mut self, text: &[u8], start: usize, _: Extent) -> Option<Expression> {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        let end = start + text[start..].iter().take_while(is_in_name).count();
        let value = match &text[start..end] {
            b"four" => ExpressionValue::Known(4),
            _ => ExpressionValue::Unknown(start as u32),
        };
        text[start].is_ascii_alphabetic().then_some(Expression { end, value })
    }
}

fn assemble(processor: &str, text: &str) -> Result<Assembled, SyntaxError> {
    encoder(processor, 32).assemble(text.as_bytes(), &mut Symbols)
}

fn printed(processor: &str, text: &str) -> String {
    assemble(processor, text).unwrap().instruction.to_string()
}

fn hex(words: &[u32]) -> String {
    Vec::from_iter(words.iter().map(|word| format!("{word:08x}"))).join(" ")
}

#[test]
fn recorded_lines_get_llvms_verdict() {
    let rows = Vec::from_iter(include_str!("verdicts.tsv").lines().skip(1));
    assert!(rows.len() > 1500);
    for row in rows {
        let [processor, size, true16, words, text] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}")
        };
        let encoder = encoder(processor, size.parse().unwrap()).with_real_true16(true16 == "true");
        let ours = encoder.assemble(text.as_bytes(), &mut Symbols);
        let ours = ours.map_or("-".to_owned(), |assembled| hex(assembled.instruction.words()));
        assert_eq!(ours, words, "{row}");
    }
}

#[test]
fn the_exact_text_of_recorded_words_gives_them_back() {
    for row in include_str!("vectors.tsv").lines().skip(1) {
        let [processor, size, words, text] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}")
        };
        let size = size.parse().unwrap();
        let code =
            words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes());
        let decoder = Decoder::new(Processor::named(processor).unwrap(), size).unwrap();
        let instruction = decoder.decode(&Vec::from_iter(code)).unwrap();

        let encoder = encoder(processor, size);
        let mut exact = Vec::new();
        let is_plain = encoder.print_exactly(&instruction, Context::default(), &mut exact);
        assert_eq!(is_plain, exact == text.as_bytes(), "{row}");
        let again = encoder.assemble(&exact, &mut NoSymbols).unwrap();
        assert_eq!(hex(again.instruction.words()), words, "{row}");
    }
}

#[test]
fn bits_keep_what_the_text_leaves_out_and_must_match_it() {
    let text = "v_pk_add_f16 v0, v1, v2";
    assert_eq!(assemble("gfx942", text).unwrap().instruction.words(), [0xd38f_4000, 0x1802_0501]);
    let kept = assemble("gfx942", &format!("{text} bits:[0xd38f0000,0x18020501] ; a comment"));
    assert_eq!(kept.unwrap().instruction.words(), [0xd38f_0000, 0x1802_0501]);
    let edited = assemble("gfx942", "v_pk_add_f16 v0, v1, v3 bits:[0xd38f0000,0x18020501]");
    assert!(edited.unwrap_err().to_string().contains("remove its `bits`"));
}

#[test]
fn the_shortest_encoding_that_fits_is_chosen() {
    assert_eq!(printed("gfx942", "v_add_f32 v0, s1, v2"), "v_add_f32_e32 v0, s1, v2");
    assert_eq!(printed("gfx942", "v_add_f32 v0, v1, s2"), "v_add_f32_e64 v0, v1, s2");
    assert_eq!(printed("gfx942", "v_add_f32 v0, neg(1.0), v2"), "v_add_f32_e32 v0, -1.0, v2");
    assert_eq!(printed("gfx942", "V_ADD_F32 v0 v1 v2, clamp"), "v_add_f32_e64 v0, v1, v2 clamp");
    assert_eq!(
        printed("gfx1100", "global_load_dword v0, v1, s[2:3]"),
        "global_load_b32 v0, v1, s[2:3]"
    );
    assert_eq!(printed("gfx906", "v_mul_lo_i32 v1, s2, v3"), "v_mul_lo_u32 v1, s2, v3");
    assert_eq!(
        printed("gfx900", "s_atomic_add_x2 ttmp[2:3], ttmp[14:15], glc"),
        "s_atomic_add_x2 ttmp[2:3], ttmp[14:15], 0x0 glc"
    );
}

#[test]
fn wide_scalar_sums_have_names_without_nc() {
    for processor in ["gfx1201", "gfx1250"] {
        for operation in ["add", "sub"] {
            assert_eq!(
                printed(processor, &format!("s_{operation}_u64 s[0:1], s[2:3], 4")),
                format!("s_{operation}_nc_u64 s[0:1], s[2:3], 4")
            );
        }
    }
}

#[test]
fn a_complemented_truth_table_keeps_its_low_byte() {
    let text = format!("v_bitop3_b32 v0, v1, v2, v3 bitop3:{}", !0xf0);
    let assembled = assemble("gfx950", &text).unwrap();
    assert_eq!(assembled.instruction.words(), [0xd234_0100, 0xe40e_0501]);
    assert_eq!(assembled.warning, Some(Warning::TruncatedModifier("bitop3")));
}

#[test]
fn constants_and_their_modifiers_get_llvms_verdict() {
    const DPP8: &str = "dpp8:[0,0,0,0,0,0,0,0]";
    // The processor, the text, and the words, or nothing for a refusal.
    let cases = [
        ["gfx90a", "v_pk_fmac_f16_sdwa v1, -v2, |v3|", "780206f9 26161602"],
        ["gfx90a", "v_cmp_class_f16_sdwa vcc, v1, 0.15915494", "7c29f0f9 86060001"],
        ["gfx90a", "v_add_u16_sdwa v0, v1, 0.15915494", ""],
        ["gfx90a", "v_dot2c_f32_f16 v0, neg(1), v0", "6e0000ff 00008001"],
        ["gfx90a", "v_cndmask_b32 v0, neg(1), v1, vcc", ""],
        ["gfx90a", "v_ldexp_f16 v0, v1, sext(1)", ""],
        ["gfx90a", "v_cmp_eq_f32 lit(1), v1", "7c8402ff 00000001"],
        ["gfx1030", "v_bfrev_b32 v0, sext(0.5)", "7e0070f0"],
        ["gfx1030", "v_cmp_eq_u16_sdwa vcc_lo, -1, v0", "7d5400f9 068600c1"],
        ["gfx1030", "v_dot2c_f32_f16 v0, lit(1), v0", ""],
        ["gfx1150", "v_cmp_eq_f32 lit(1), v1", ""],
        ["gfx1150", "v_ldexp_f16_e64 v0, v0, 0.5", "d53b0000 0001e100"],
        ["gfx1150", &format!("v_dot2_f32_f16 v0, v0, 0xffff, v0 {DPP8}"), ""],
        [
            "gfx1150",
            &format!("v_dot2_f16_f16 v0, v0, -|0xffffffff|, s0 {DPP8}"),
            "d6660200 400182e9 00000000",
        ],
        [
            "gfx1100",
            &format!("v_dot2_bf16_bf16 v0.l, v0, v0, 0.15915494 {DPP8}"),
            "d6670000 03e200e9 00000000",
        ],
    ];
    for [processor, text, words] in cases {
        let ours = assemble(processor, text).map(|ours| hex(ours.instruction.words()));
        assert_eq!(ours.unwrap_or_default(), words, "{processor}: {text}");
    }
}

#[test]
fn a_statement_ends_at_a_comment_or_with_its_line() {
    for ending in ["", "\ns_nop 0", "\r\n", "; v1", "// v1"] {
        let assembled = assemble("gfx942", &format!("s_movk_i32 s0, 1 {ending}")).unwrap();
        assert_eq!(assembled.len, "s_movk_i32 s0, 1 ".len());
    }
}

#[test]
fn expressions_are_the_callers_and_unknown_values_become_fixups() {
    let load = assemble("gfx942", "global_load_dword a[four], v[2:3], off offset:four").unwrap();
    assert_eq!(load.instruction.to_string(), "global_load_dword a4, v[2:3], off offset:4");
    assert_eq!(load.next_free, NextFree { vgpr: 4, agpr: 5, sgpr: 0 });

    let fixup = |processor, text| assemble(processor, text).unwrap().fixup.unwrap();
    // Where no modifier can stand, its name is a symbol.
    assert!(matches!(
        fixup("gfx942", "s_branch done"),
        Fixup { offset: 0, kind: FixupKind::Branch, handle: 9, .. }
    ));
    assert!(matches!(
        fixup("gfx1100", "v_add_nc_u32 v0, v1, off"),
        Fixup { offset: 8, kind: FixupKind::Literal32, .. }
    ));
    assert!(matches!(
        fixup("gfx1250", "s_mov_b64 s[0:1], lds"),
        Fixup { offset: 4, kind: FixupKind::Literal64, .. }
    ));
}

#[test]
fn what_llvm_drops_silently_comes_with_a_warning() {
    let warning = |text| assemble("gfx942", text).unwrap().warning;
    assert_eq!(warning("buffer_load_dword v0, off, s[0:3], 0 offset:4095"), None);
    assert_eq!(
        warning("buffer_load_dword v0, off, s[0:3], 0 offset:4096"),
        Some(Warning::TruncatedModifier("offset"))
    );
    assert_eq!(warning("v_rcp_f64 v[0:1], 0.1"), Some(Warning::InexactDouble));
    assert_eq!(warning("s_mov_b32 src_scc, 0"), Some(Warning::TruncatedOperand));
}

#[test]
fn halves_of_registers_can_be_demanded_or_refused() {
    let takes =
        |encoder: Encoder, text: &str| encoder.assemble(text.as_bytes(), &mut NoSymbols).is_ok();
    let halves = "v_add_f16 v0.h, v1.l, v2.l";
    let wholes = "v_add_f16 v0, v1, v2";
    let either = encoder("gfx1170", 32);
    assert!(takes(either, halves) && takes(either, wholes));
    assert!(!takes(either.with_real_true16(true), wholes));
    assert!(!takes(either.with_real_true16(false), halves));
}

#[test]
fn llvm_23_fills_unused_sources_with_the_constant_zero() {
    let words = |encoder: Encoder| {
        hex(encoder
            .assemble(b"v_ldexp_f32 v0, v1, v2", &mut NoSymbols)
            .unwrap()
            .instruction
            .words())
    };
    assert_eq!(words(encoder("gfx1100", 32)), "d71c0000 00020501");
    assert_eq!(words(encoder("gfx1100", 32).with_dialect(Dialect::Llvm23)), "d71c0000 02020501");
}

#[test]
fn an_instruction_that_llvm_23_adds_to_a_known_processor_is_assembled() {
    let text = "v_pk_mul_f64 v[0:3], v[4:7], v[8:11]";
    let assembled = encoder("gfx1251", 32).assemble(text.as_bytes(), &mut NoSymbols).unwrap();
    assert_eq!(hex(assembled.instruction.words()), "cc3c4000 1a021104");
    assert_eq!(assembled.instruction.to_string(), text);
    assert!(encoder("gfx1250", 32).assemble(text.as_bytes(), &mut NoSymbols).is_err());
}

#[test]
fn errors_point_at_the_fault_and_say_what_would_be_right() {
    // The processor, the text, the part at fault, and a part of the message.
    let cases = [
        ["gfx942", "v_ad_f32 v0, v1, v2", "v_ad_f32", "did you mean `v_add_f32`"],
        [
            "gfx906",
            "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "v_mfma_f32_4x4x1f32",
            "is for gfx908, gfx90a and gfx940 to gfx950",
        ],
        ["gfx906", "image_gather4 v[0:1], v0, s[4:11], s[0:3] dmask:1 tfe d16", "tfe", "one more"],
        [
            "gfx12-5-generic",
            "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[0:15], v[0:15], v[0:7], v0, v0 \
             matrix_b_scale_fmt:1",
            "matrix_b_scale_fmt:1",
            "needs a matrix of `FP4`",
        ],
        ["gfx1251", "v_mul_hi_u32 v1, v0, v2 row_ror:15", "row_ror:15", "only DPP pattern"],
        ["gfx1251", "v_mad_u32 v1, v0, v2, v3 row_ror:15", "row_ror:15", "only DPP pattern"],
        ["gfx1250", "v_pk_add_f32 v[0:1], ttmp[0:1], s[0:1]", "s[0:1]", "for a scalar source"],
        ["gfx942", "v_fma_f32 v0, s1, s2, v3", "s2", "constant bus carries only one"],
        ["gfx942", "v_cndmask_b32 v0, s1, v2, vcc", "s1", "taken by VCC"],
        ["gfx942", "v_fma_f32 v0, v1, v2, 0x1234", "0x1234", "only an inline constant"],
        ["gfx1100", "v_fma_f32 v0, v1, 0x100, 0x200", "0x200", "only one literal"],
        ["gfx942", "v_add_f64 v[1:2], v[2:3], v[4:5]", "v[1:2]", "an even number"],
        ["gfx942", "s_load_dwordx4 s[2:5], s[0:1], 0", "s[2:5]", "a multiple of 4"],
        [
            "gfx942",
            "global_load_dwordx2 v0, v[2:3], off",
            "v0",
            "expected 2 VGPRs or 2 accumulators",
        ],
        [
            "gfx942",
            "global_load_dword v0, v[2:3], off glc",
            "glc",
            "`offset`, `sc0`, `nt` and `sc1`",
        ],
        [
            "gfx942",
            "global_load_dword v0, v[2:3], off offset:4096",
            "offset:4096",
            "from -4096 to 4095",
        ],
        ["gfx942", "global_load_dword v0, v[2:3], off nt offset:4", "offset:4", "before `nt`"],
        ["gfx1100", "v_cmp_eq_u32 vcc, v0, v1", "vcc", "at this wave size"],
        ["gfx942", "s_add_u32 s0, s1, s2, s3", "s3", "takes 3 operands"],
        ["gfx803", "v_add_u32 v0, s1, v2", "v_add_u32 v0, s1, v2", "takes 4 operands"],
        ["gfx1100", "v_fma_f32 v0, v1, v2", "v_fma_f32 v0, v1, v2", "takes 4 operands"],
        ["gfx1100", "v_not_b32 v0 row_shl:1", "v_not_b32 v0 row_shl:1", "takes 2 operands"],
        ["gfx942", "v_not_b32 v0, v1 row_mask:1", "v_not_b32 v0, v1 row_mask:1", "`quad_perm`"],
        ["gfx942", "v_mov_b32 v0, lds_direct", "lds_direct", "do not have this register"],
        ["gfx942", "v_fma_f32_sdwa v0, v1, v2, v3", "v_fma_f32_sdwa", "only `_e64`"],
        ["gfx942", "s_waitcnt vmcnt(64)", "64", "from 0 to 63"],
        ["gfx942", "s_getreg_b32 s0, hwreg(HW_REG_MOD)", "HW_REG_MOD", "`HW_REG_MODE`"],
        ["gfx1100", "v_dual_mul_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v5", "v5", "one bank"],
    ];
    for [processor, text, fault, message] in cases {
        let error = assemble(processor, text).unwrap_err();
        assert_eq!(&text[error.span.clone()], fault, "{text}: {error}");
        assert!(error.to_string().contains(message), "{text}: {error}");
    }
    let pair = b"v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v2";
    let error = encoder("gfx1100", 64).assemble(pair, &mut NoSymbols).unwrap_err();
    assert_eq!(error.problem, Problem::WaveSize { needed: 32 });
}

#[test]
fn an_instruction_is_built_with_no_text() {
    let encoder = encoder("gfx1201", 32);
    let v = |number| Register::vector(number, 1);
    let fma = encoder.build("v_fma_f32").register(v(0)).register(v(1)).negated().absolute();
    let fma = fma.special("vcc_lo").float(1.5).modifier("clamp", 1).finish().unwrap();
    assert_eq!(fma.to_string(), "v_fma_f32 v0, -|v1|, vcc_lo, 0x3fc00000 clamp");

    let store = encoder.build("global_store_b32").register(v(0)).register(v(1));
    let store = store.register(Register::scalar(2, 2)).modifier("th", 1).modifier("scope", 3);
    assert_eq!(
        store.finish().unwrap().to_string(),
        "global_store_b32 v0, v1, s[2:3] th:TH_STORE_NT scope:SCOPE_SYS"
    );

    let pair = encoder.build("v_dual_mov_b32").register(v(0)).integer(1).as_literal();
    let pair = pair.dual("v_dual_mov_b32").register(v(1)).register(v(2)).finish().unwrap();
    assert_eq!(pair.to_string(), "v_dual_mov_b32 v0, lit(0x1) :: v_dual_mov_b32 v1, v2");

    let error = encoder.build("s_mov_b32").register(Register::scalar(0, 1)).register(v(1)).finish();
    assert_eq!(error.unwrap_err().span, 2..3);
}
