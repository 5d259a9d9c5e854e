//! The assembler's language: macros, conditionals, expressions, fixups, and what it says of errors.

use std::fs;
use std::path::Path;

use gfxbin::asm::{Definition, Diagnostic, Observer, Options, assemble, assemble_with};
use gfxbin_testkit::{FIXTURES, outline};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

fn on(gpu: &str) -> Options {
    Options { target: Some(gpu.parse().unwrap()), ..Options::default() }
}

fn code_with(source: impl AsRef<[u8]>, options: &Options) -> Vec<u8> {
    let file = assemble_with(source.as_ref(), options, &mut ()).unwrap();
    let file = ElfFile64::<Endianness>::parse(&*file).unwrap();
    let text = file.section_by_name(".text").unwrap();
    assert_eq!(text.relocations().count(), 0);
    text.data().unwrap().to_vec()
}

fn code(source: impl AsRef<[u8]>) -> Vec<u8> {
    code_with(source, &on("gfx906"))
}

fn errors(source: &str) -> String {
    assemble(source, &on("gfx906")).unwrap_err().to_string()
}

#[test]
fn objects_are_those_of_llvm_mc() {
    let mut compared = 0;
    for entry in fs::read_dir(format!("{FIXTURES}/asm/language")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().unwrap() == "s" {
            let ours = assemble(&fs::read_to_string(&path).unwrap(), &Options::default());
            let ours = ours.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            let recorded = fs::read(path.with_extension("o")).unwrap();
            assert_eq!(outline(&ours), outline(&recorded), "{}", path.display());
            compared += 1;
        }
    }
    assert!(compared >= 8);
}

#[test]
fn a_scope_keeps_its_macros_and_settings_to_itself() {
    let after = "v_add_co_u32 v0, s0, v1, v2\nv_ldexp_f32 v0, v1, v2\ns_nop 1";
    let scope = ".gfxbin_scope\n.MACRO s_nop count\n.endm\ns_nop 0\n.gfxbin_wavefront_size 64\n\
        .gfxbin_llvm_release 23\n.pushsection .data\n.gfxbin_end_scope";
    let gpu = on("gfx1100");
    assert_eq!(code_with(format!("{scope}\n{after}"), &gpu), code_with(after, &gpu));
    assert!(errors(".gfxbin_end_scope").contains("no .gfxbin_scope is open"));
    assert!(errors(".gfxbin_scope\n.gfxbin_scope").contains("has no .gfxbin_end_scope"));
}

#[test]
fn a_section_has_only_so_many_subsections() {
    let source = "n = 0\n.rept 129\nn = n + 1\n.subsection n\n.endr";
    assert!(errors(source).contains("subsections of a section"));
}

#[test]
fn each_error_has_its_place_and_its_cause() {
    for (source, expected) in [
        (".macro m a\n.endm\nm 1 2", "3:5: too many arguments for `m`"),
        (".macro m a:req\n.endm\nm", "3:1: `m` needs a value for `a`"),
        (".macro m a\n.endm\nm b=1", "3:3: `m` has no parameter `b`"),
        (".macro m a b\n.endm\nm b=1, 2", "3:8: expected NAME=VALUE, as before, found `2`"),
        (".macro m a\n.endm\nm (1", "3:3: a `(` in this argument is not closed"),
        (".macro m a, a\nbody\n.endm", "1:13: the parameter `a` is repeated"),
        (".macro m a:vararg, b\n.endm", "1:20: no parameter can follow one with :vararg"),
        (".macro m a:maybe\n.endm", "1:12: expected `req` or `vararg`, found `maybe`"),
        (".macro m\n.endm\n.macro m\n.endm", "3:8: macro `m` is already defined"),
        (".macro m\n.byte 1", "1:1: .endm is missing"),
        (".purgem m", "1:9: macro `m` is not defined"),
        (".exitm", "1:1: .exitm is in no macro"),
        (".rept 2\n.byte 1", "1:1: .endr is missing"),
        (".rept -1\nbody\n.endr", "1:7: -1 is negative"),
        (".endr", "1:1: .endr ends no .rept, .irp or .irpc"),
        (".if 1\n.if 0\n.endif", "1:1: .endif is missing"),
        (".if x\nbody\n.else\nbody\n.endif", "1:5: `x` is not defined"),
        (".if 1\n.else\n.elseif 1\n.endif", "3:1: this .if has had its .else"),
        (".else", "1:1: no .if is open"),
        ("a = b + 1\n.if a\n.endif", "2:5: `a` needs `b`, which is not defined"),
        ("a = a + 1", "1:5: `a` is defined by itself"),
        ("a = b * 2", "1:5: `b` is not defined"),
        (".equiv a, 1\na = 2", "2:1: symbol `a` is already defined"),
        (".byte alignto(1)", "1:14: expected alignto(value, alignment)"),
        (".byte 1 / 0", "1:7: division by zero"),
        (".byte 1b", "1:7: no `1:` comes before this"),
        (".byte 1f - .", "1:7: `1f` is not defined"),
        (".byte 1, 2\n.org 1", "2:6: cannot go back from offset 2 to 1"),
        (
            "a: .org b - a + 1\nb:",
            "the sizes do not settle: 65 passes over the source; the limit is 64",
        ),
        (
            "a: .space (b - a + 1) * 1000\nb:",
            "the sizes do not settle: 1000000000 bytes for unsettled passes; the limit is 268435456",
        ),
        (".error \"too big\"\n.end\n.byte x", "1:1: too big"),
        (".include \"absent.inc\"", "1:10: cannot find the file `absent.inc`"),
        ("s_branch nowhere", "1:10: `nowhere` is not defined"),
        ("a: s_branch a + 4", "1:13: a branch takes a label or a number of words"),
        ("s_branch a\n.byte 0\na:", "1:10: the label is 1 bytes away: no whole word"),
        (
            "s_branch a\n.zero 1 << 17\na:",
            "1:10: the label is 131072 bytes away, and a branch reaches 128 KiB",
        ),
    ] {
        assert_eq!(errors(source), expected, "{source}");
    }
}

#[test]
fn an_error_names_the_line_as_written_and_the_calls_around_it() {
    let source = "\
.macro put value
  .byte 0, \\value, 1
.endm
.macro all first
  .irp next, 0, 1
    put \\first+\\next
  .endr
.endm
all 255";
    let expected = "\
2:12: out of range: 256 does not fit in 8 bits
  the line expands to `.byte 0, 255+1, 1`
  6:5: in the macro `put`, called here
  5:3: in round 2 of this block
  9:1: in the macro `all`, called here";
    assert_eq!(errors(source), expected);
}

#[test]
fn a_column_is_found_among_several_parameters() {
    let column = |line: &str| {
        let source = format!(".macro m a, b\n{line}\n.endm\nm 100, 7");
        assemble(&source, &on("gfx906")).unwrap_err().diagnostics()[0].column().unwrap()
    };
    assert_eq!(column(".byte \\a, 256, \\b"), 11);
    assert_eq!(column(".byte \\b, \\b, \\a\\b"), 15);
    assert_eq!(column(".byte \\a, \\b\\()0, 256"), 19);
}

#[test]
fn an_error_at_the_end_still_knows_its_expansion() {
    let source = ".macro jump to\ns_branch \\to\n.endm\nhere: jump here\njump there\n.oops";
    let expected = "\
2:10: `there` is not defined
  the line expands to `s_branch there`
  5:1: in the macro `jump`, called here
6:1: unknown directive .oops";
    assert_eq!(errors(source), expected);
}

#[test]
fn an_error_says_what_may_have_been_meant() {
    let help = |source| {
        let error = assemble(source, &on("gfx906")).unwrap_err();
        error.diagnostics()[0].help.clone().unwrap()
    };
    assert_eq!(help(".macro load_tile\n.endm\nload_tiel"), "there is a macro `load_tile`");
    assert_eq!(help(".macro .ALLOC\n.endm\n.alloc"), "there is a macro `.ALLOC`");
    assert_eq!(help("v_mov_b32 v[index], 0"), "`index` is not defined");
}

#[test]
fn an_error_in_an_included_file_names_that_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("macros.inc");
    fs::write(&path, b"\xef\xbb\xbf; caf\xe9\r\n.macro m\r\n.oops\r\n.endm").unwrap();
    let options = Options { include_directories: vec![directory.path().into()], ..on("gfx906") };
    let error = assemble(".include \"macros.inc\"\nm", &options).unwrap_err();
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(diagnostic.file(), Some(&*path));
    assert_eq!(diagnostic.line(), Some(3));
    assert_eq!(diagnostic.notes[0].file(), None::<&Path>);

    fs::write(&path, ".include \"macros.inc\"\n".repeat(2)).unwrap();
    let error = assemble(".include \"macros.inc\"", &options).unwrap_err();
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    assert!(diagnostic.message.ends_with("the limit is 100"));
    assert!(diagnostic.notes.len() < 20);
}

#[test]
fn what_would_not_end_meets_a_limit() {
    let growing =
        ".macro m a\nm \\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm x";
    for (source, what) in [
        (".macro m\nm\nm\n.endm\nm", "levels of macros"),
        (".rept 1 << 40\n.endr", "expanded statements"),
        (&format!(".rept 1 << 24\n;{:200}\n.endr", ""), "bytes of expanded source"),
        (growing, "bytes of arguments"),
        (&format!(".macro m a\nm \\a\n.endm\nm {}", "x".repeat(1 << 20)), "bytes of arguments"),
    ] {
        let error = assemble(source, &on("gfx906")).unwrap_err();
        let [diagnostic] = error.diagnostics() else { panic!("{error}") };
        assert!(diagnostic.message.contains(what), "{diagnostic}");
    }
}

/// A thousand statements that cost little time.
fn cheap_statements() -> String {
    ".text\n".repeat(1000)
}

#[test]
fn a_hopeless_expansion_is_refused_long_before_the_limit() {
    let leaf = cheap_statements();
    let chain: String =
        (1..=30).map(|n| format!(".macro m{n}\nm{0}\nx = 1\nm{0}\n.endm\n", n - 1)).collect();
    for source in [
        format!(".macro m0\n{leaf}.endm\n{chain}m30"),
        format!(".macro m n\n.if \\n\nm \\n-1\nm \\n-1\n.else\n{leaf}.endif\n.endm\nm 30"),
        format!("{}{leaf}{}", ".rept 10\n".repeat(6), ".endr\n".repeat(6)),
    ] {
        let error = assemble(&source, &on("gfx906")).unwrap_err();
        let [diagnostic] = error.diagnostics() else { panic!("{error}") };
        assert!(diagnostic.message.starts_with("at this rate"), "{diagnostic}");
    }
}

#[test]
fn equal_rounds_are_refused_after_the_first() {
    for source in [
        ".rept 40000000\nx = 1\nx = 2\n.endr",
        ".macro m\nx = 1\n.endm\n.rept 40000000\nm\n.endr",
        ".rept 6000\n.rept 6000\nx = 1\nx = 2\n.endr\n.endr",
    ] {
        assert!(errors(source).contains("expanded statements"), "{source}");
    }
    let shrinking = "n = 10000\n.rept 10000\n.rept n\n.text\n.endr\nn = 0\n.endr\n.byte n";
    assert_eq!(code(shrinking), [0]);
}

#[test]
fn a_shared_object_takes_data_in_a_section_of_strings() {
    let source = ".section .rodata\n.long 1\n.section .rodata,\"aMS\",@progbits,1\n.byte 0";
    assert!(errors(source).contains("other flags"));
    let mut options = on("gfx906");
    options.shared = true;
    assemble(source, &options).unwrap();
}

#[test]
fn one_costly_round_is_not_held_against_the_others() {
    let leaf = cheap_statements();
    let source =
        format!("n = 0\n.rept 2000\n.ifeq n\n.rept 300\n{leaf}.endr\n.endif\nn = 1\n.endr");
    assert_eq!(code(source + "\n.byte n"), [1]);
}

#[test]
fn any_encoding_of_a_source_gives_its_bytes() {
    assert_eq!(code(b"; caf\xe9\n.ascii \"\xe9\xc3\xa9\" // \xff"), b"\xe9\xc3\xa9");
    let utf16 = "\u{feff}.byte 1\r\n.byte 2".encode_utf16();
    assert_eq!(code(utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()), [1, 2]);
}

/// LLVM writes a relocation that gives the number's distance from the literal.
#[test]
fn a_number_that_is_known_late_is_still_that_number() {
    let expected = code("s_mov_b32 s0, 500\ns_branch 3");
    assert_eq!(code("s_mov_b32 s0, size\ns_branch skip\nsize = 500\nskip = 3"), expected);
    assert_eq!(code("a: .byte 0\nb: s_nop b - a")[1..], code("s_nop 1"));
}

#[test]
fn altmacro_spares_a_keyword_that_is_named_like_a_parameter() {
    let source = ".altmacro\n.macro wait vmcnt\ns_waitcnt vmcnt(\\vmcnt)\n.endm\nwait %1+1";
    assert_eq!(code(source), code("s_waitcnt vmcnt(2)"));
}

#[test]
fn a_symbol_may_look_like_the_name_of_a_register_or_message() {
    let source = "HW_REG_OWN = 3\nMSG_OWN = 2\nGS_OP_OWN = 1
        s_getreg_b32 s0, hwreg(HW_REG_OWN)
        s_sendmsg sendmsg(MSG_OWN, GS_OP_OWN)";
    assert_eq!(code(source), code("s_getreg_b32 s0, hwreg(3)\ns_sendmsg sendmsg(2, 1)"));
    assert!(errors("s_getreg_b32 s0, hwreg(HW_REG_MOD)").contains("`HW_REG_MODE`"));
}

#[test]
fn a_hexadecimal_float_is_rounded_once() {
    assert_eq!(code(".float 0x1.000001000000001p0"), 0x3f80_0001_u32.to_le_bytes());
}

#[test]
fn a_size_alone_makes_no_symbol() {
    let outline_of = |source| outline(&assemble(source, &on("gfx906")).unwrap());
    assert_eq!(outline_of(".size unused, 8"), outline_of(""));
    assert!(outline_of(".size used, 8\n.long used").contains("used"));
}

#[test]
fn a_comment_ends_a_sections_name() {
    assert_eq!(
        code(".data\n.section .text// code\n.byte 1\n.section .text/* too */\n.byte 2"),
        [1, 2]
    );
}

#[test]
fn a_pushed_section_may_have_a_subsection() {
    let source = ".pushsection .text, 2\n.byte 4\n.previous\n.byte 1\n.popsection
        .pushsection .text, 1, \"ax\"\n.byte 3\n.popsection\n.byte 2";
    assert_eq!(code(source), [1, 2, 3, 4]);
}

#[test]
fn a_chain_of_variables_has_its_value_once_all_its_parts_have_theirs() {
    const PARTS: usize = 101;
    let chain: String = (0..PARTS).map(|n| format!("sum = sum + part{n}\n")).collect();
    for step in [1, 37, PARTS - 1] {
        let define = |n| format!("part{} = 1\n.ifdef sum\n.byte sum\n.endif\n", n * step % PARTS);
        let parts: String = (1..=PARTS).map(define).collect();
        assert_eq!(code(format!("sum = 0\n{chain}{parts}")), [PARTS as u8], "{step}");
    }
}

#[test]
fn instprefsize_counts_cache_lines_as_far_as_its_field_goes() {
    let source = ".byte instprefsize(128), instprefsize(129), instprefsize(1 << 20)";
    assert_eq!(code_with(source, &on("gfx1100")), [1, 2, 63]);
    assert_eq!(code_with(source, &on("gfx1201")), [1, 2, 255]);
}

#[test]
fn options_set_variables_and_the_wave_size() {
    let definitions = ["a=0x10", "b=-1"].map(|text| text.parse().unwrap()).into();
    assert_eq!(code_with(".byte a, b", &Options { definitions, ..on("gfx906") }), [16, 255]);
    for text in ["a", "=1", "a=", "a=b"] {
        assert!(text.parse::<Definition>().is_err(), "{text}");
    }

    let source = "v_cmp_eq_u32 s[0:1], v0, v1";
    assert!(assemble(source, &on("gfx1100")).is_err());
    assert!(assemble(source, &Options { wavefront_size: Some(64), ..on("gfx1100") }).is_ok());
    let error = assemble("", &Options { wavefront_size: Some(32), ..on("gfx906") }).unwrap_err();
    assert_eq!(error.to_string(), "gfx906 has no waves of 32 work-items");
}

#[test]
fn a_source_that_is_read_again_says_things_once() {
    struct Log(Vec<String>);
    impl Observer for Log {
        fn print(&mut self, text: &str) {
            self.0.push(text.to_owned());
        }
        fn warning(&mut self, warning: Diagnostic) {
            self.0.push(warning.to_string());
        }
    }
    let source = ".print \"hello\"\n.warning \"careful\"\n.zero size\n.if . - .text != 2\n.err\n.endif\nsize = 2";
    let mut log = Log(Vec::new());
    assemble_with(source.as_bytes(), &on("gfx906"), &mut log).unwrap();
    assert_eq!(log.0, ["hello", "2:1: careful"]);
}

/// Long enough for other threads to go ahead.
fn many_plain_lines() -> String {
    "  v_add_f32 v1, v2, v3 ; sum\n\n  s_mov_b32 s7, 0x12345\n".repeat(6000)
}

#[test]
fn a_long_source_gives_what_its_pieces_give() {
    let plain = many_plain_lines();
    let plain_code = code("v_add_f32 v1, v2, v3\ns_mov_b32 s7, 0x12345").repeat(6000);
    let hidden = [
        format!("/*\n{plain}*/"),
        format!("s_nop 0 /*\n{plain}*/"),
        format!(".if 0\n{plain}.endif"),
        format!(".rept 0\n{plain}.endr"),
        format!(".macro unused\n{plain}.endm"),
    ];
    for middle in hidden {
        let short = middle.replace(&plain, "");
        let expected = [&plain_code[..], &code(&short), &plain_code].concat();
        assert!(code(format!("{plain}{middle}\n{plain}")) == expected, "{short}");
    }
    assert!(code(format!("{plain}.end\n{plain}")) == plain_code);

    let shadowed = code(format!("{plain}.macro v_add_f32 rest:vararg\n.endm\n{plain}"));
    assert!(shadowed[plain_code.len()..] == code("s_mov_b32 s7, 0x12345").repeat(6000));
    let counted = code(format!("s_nop 0\n{plain}v_mov_b32 v9, 0\n.byte .amdgcn.next_free_vgpr"));
    assert_eq!(counted.last(), Some(&10));
    assert!(errors(&format!("{plain}s_nop 0, 1\n{plain}")).starts_with("18001:"));
}

#[test]
fn a_long_source_may_switch_its_wave_size() {
    let lines = "v_cmp_eq_u32 vcc_lo, v0, v1\n".repeat(20_000);
    let source = format!("{lines}.gfxbin_wavefront_size 64\n{lines}");
    let error = assemble(&source, &on("gfx1030")).unwrap_err();
    assert_eq!(error.diagnostics()[0].line(), Some(20_002));
}

#[test]
fn a_register_index_is_any_expression() {
    let load = |range: &str| code(format!(".set tile, 2\nds_read_b64 v[{range}], v0"));
    for range in ["tile+2:tile+2+1", "tile+1*2:tile+0x3", "tile + 2 : tile+010-5", "tile*2:tile+3"]
    {
        assert_eq!(load(range), load("4:5"), "{range}");
    }
}
