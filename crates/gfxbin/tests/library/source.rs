//! Code objects to source and back.

use gfxbin::asm::{AssemblyError, Options, assemble};
use gfxbin::code_object::CodeObject;
use gfxbin::source::{Caveat, Doubt, Source};
use gfxbin::{ErrorKind, Walk};
use gfxbin_testkit::FIXTURES;

const NOP: &str = "\ts_nop 7\n";

const KERNEL: &str = "
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 16
  SETTINGS
.end_amdhsa_kernel
";

/// A source that starts with the kernel `k`, whose descriptor has these further settings.
fn program(gpu: &str, settings: &str, code: &str) -> String {
    let start = ".text\n.p2align 8\n.globl k\n.type k,@function\nk:\n";
    let descriptor = KERNEL.replace("SETTINGS", settings);
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n{start}{code}\n{descriptor}")
}

fn try_build(text: &str, shared: bool) -> Result<Vec<u8>, AssemblyError> {
    assemble(text, &Options { shared, ..Options::default() })
}

#[track_caller]
fn build(text: &str, shared: bool) -> Vec<u8> {
    try_build(text, shared).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn source_of(file: &[u8]) -> Source {
    CodeObject::parse(file).unwrap().source().unwrap()
}

/// The bytes of the sections that a program has, with their names.
fn contents(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let object = CodeObject::parse(file).unwrap();
    let names = [".text", ".rodata", ".data", ".got", ".note", ".init_array"];
    let sections = names.iter().filter_map(|name| {
        let section = object.sections().iter().find(|section| section.name == name.as_bytes())?;
        Some((name.to_string(), object.elf().contents(section).unwrap().to_vec()))
    });
    sections.collect()
}

#[track_caller]
fn round_trip(file: &[u8]) -> Source {
    let source = source_of(file);
    let again = build(&source.text, source.is_shared);
    assert_eq!(contents(&again), contents(file), "{}", source.text);
    source
}

/// A line before each of the instructions that are indented with a tab.
fn grown(text: &str) -> String {
    let lines = text.split_inclusive('\n').flat_map(|line| {
        let is_instruction = line.contains("\ts_") && !line.starts_with(';');
        [if is_instruction { NOP } else { "" }, line]
    });
    lines.collect()
}

/// Growing what is printed gives what growing the author's own source does.
#[track_caller]
fn assert_grows_alike(original: &str, shared: bool) {
    let source = round_trip(&build(original, shared));
    assert_eq!(source.caveats, [], "{}", source.text);
    let ours = build(&grown(&source.text), shared);
    let theirs = build(&grown(original), shared);
    assert_eq!(contents(&ours), contents(&theirs), "{}", source.text);
    assert_eq!(source_of(&ours).text, source_of(&theirs).text);
}

#[track_caller]
fn assert_cannot_grow(source: &Source) {
    let error = try_build(&grown(&source.text), source.is_shared).unwrap_err();
    assert!(error.to_string().contains("is pinned"), "{error}");
}

#[test]
fn compiled_objects_come_back() {
    let demo = Walk::new(format!("{FIXTURES}/../../../examples/libdemo.so"));
    for image in demo.images() {
        let source = round_trip(&image.unwrap().data().unwrap());
        assert!(!source.kernels.is_empty());
        for kernel in &source.kernels {
            let code = &source.text[kernel.code.clone()];
            assert!(code.contains(&format!("\n{}:\n", kernel.name)) && code.contains("s_endpgm"));
            assert!(source.text[kernel.descriptor.clone()].starts_with(".amdhsa_kernel "));
        }
        assert!(source.text[source.metadata[0].clone()].starts_with("---\namdhsa.kernels:"));
    }
    for name in [
        "asm/kernels.hsaco",
        "asm/kernels.o",
        "asm/shader.o",
        "notes/pal.o",
        "notes/v6.o",
        "notes/values.o",
    ] {
        round_trip(&std::fs::read(format!("{FIXTURES}/{name}")).unwrap());
    }
}

#[test]
fn branches_calls_and_tables_follow_their_targets() {
    let code = "
\ts_cbranch_scc0 .Lfar
.La:\ts_getpc_b64 s[4:5]
\ts_add_u32 s4, s4, helper@rel32@lo+(.-.La)
\ts_addc_u32 s5, s5, helper@rel32@hi+(.-.La)
\ts_swappc_b64 s[30:31], s[4:5]
.Lb:\ts_getpc_b64 s[4:5]
\ts_add_u32 s4, s4, table@rel32@lo+(.-.Lb)+8
\ts_addc_u32 s5, s5, table@rel32@hi+(.-.Lb)+8
.Lc:\ts_getpc_b64 s[6:7]
\ts_add_u32 s6, s6, shared@gotpcrel32@lo+(.-.Lc)
\ts_addc_u32 s7, s7, shared@gotpcrel32@hi+(.-.Lc)
.Lfar:
.Ld:\ts_getpc_b64 s[8:9]
\ts_add_u32 s8, s8, .Lend-(.Ld+4)
\ts_addc_u32 s9, s9, (.Lend-(.Ld+4))>>32
\ts_setpc_b64 s[8:9]
.Lend:
\ts_endpgm
.size k, .-k
.type helper,@function
helper:
\ts_setpc_b64 s[30:31]
.size helper, .-helper
.data
.p2align 3
.type table,@object
table: .quad helper, .Lfar, shared+4
.globl shared
.type shared,@object
shared: .long 1, 2
.section .init_array
.p2align 3
.quad helper";
    let original = program("gfx906", "", code);
    assert_grows_alike(&original, true);
    assert_grows_alike(&original, false);
}

#[test]
fn the_same_words_are_read_anew_where_they_are_relocated() {
    let plain = "\ts_mov_b32 s0, lit(0)\n".repeat(2);
    let code = format!("{plain}\ts_mov_b32 s0, outside@abs32@lo\n{plain}\ts_endpgm");
    let text = round_trip(&build(&program("gfx906", "", &code), false)).text;
    assert_eq!(text.matches("outside@abs32@lo").count(), 1, "{text}");
}

#[test]
fn an_empty_kernel_at_the_end_of_the_code_stays_aligned() {
    let before = ".text\n.type f,@function\nf:\n\ts_endpgm\n.size f, .-f\n.text\n.p2align";
    let original = program("gfx906", "", "").replacen(".text\n.p2align", before, 1);
    assert_grows_alike(&original, true);
}

#[test]
fn a_long_jump_by_its_sign_follows_its_target() {
    for (before, after) in [(".Lto:\n\ts_sleep 1\n", ""), ("", ".Lto:\n")] {
        let code = format!(
            "\ts_sleep 2\n{before}.Lpc:\ts_getpc_b64 s[4:5]
\ts_add_i32 s6, .Lto-(.Lpc+4)-4, 4
\ts_cmp_ge_i32 s6, 0
\ts_cbranch_scc1 .Lforwards
\ts_abs_i32 s6, s6
\ts_sub_u32 s4, s4, s6
\ts_subb_u32 s5, s5, 0
\ts_setpc_b64 s[4:5]
.Lforwards:
\ts_add_u32 s4, s4, s6
\ts_addc_u32 s5, s5, 0
\ts_setpc_b64 s[4:5]
{after}\ts_endpgm"
        );
        assert_grows_alike(&program("gfx906", "", &code), true);
    }
}

#[test]
fn wide_sums_follow_their_targets() {
    let code = "
.La:\ts_get_pc_i64 s[4:5]
\ts_add_nc_u64 s[4:5], s[4:5], table@rel64+(.-.La)
.Lc:\ts_get_pc_i64 s[6:7]
\ts_add_nc_u64 s[6:7], s[6:7], k@gotpcrel+(.-.Lc)
.Lb:\ts_add_pc_i64 .Lend-(.Lb+12)
\ts_sleep 1
.Lend:
\ts_endpgm
.data
table: .long 1";
    assert_grows_alike(&program("gfx1250", "", code), true);
    assert_grows_alike(&program("gfx1250", "", code), false);
}

#[test]
fn an_address_that_is_not_proved_pins_the_layout() {
    let get_pc = "\ts_getpc_b64 s[4:5]\n";
    let table =
        ".Lpc:\ts_getpc_b64 s[4:5]\n\ts_add_u32 s4, s4, .Lcases-(.Lpc+4)\n\ts_addc_u32 s5, s5, 0\n";
    for (code, doubt) in [
        (format!("{get_pc}\ts_add_u32 s4, s4, s0\n\ts_endpgm"), Doubt::ProgramCounter),
        (format!("{get_pc}\ts_load_dword s0, s[4:5], 16\n\ts_endpgm"), Doubt::ProgramCounter),
        (
            format!("{table}\ts_add_u32 s4, s4, s0\n\ts_setpc_b64 s[4:5]\n.Lcases: s_endpgm"),
            Doubt::ProgramCounter,
        ),
        (
            "\ts_call_b64 s[0:1], 0\n\ts_add_u32 s0, s0, 28\n\ts_endpgm".into(),
            Doubt::ProgramCounter,
        ),
        ("\ts_add_u32 s0, s0, s2\n\ts_setpc_b64 s[0:1]".into(), Doubt::ComputedJump),
        ("\ts_branch 1\n\ts_mov_b32 s0, 0xbf810000\n\ts_endpgm".into(), Doubt::StrayTarget),
    ] {
        let source = round_trip(&build(&program("gfx906", "", &code), true));
        assert_eq!(source.caveats, [Caveat::FixedLayout(doubt)], "{code}");
        assert!(source.text.contains("; Not proved: "));
        assert_cannot_grow(&source);
        build(&source.text.replace("s_endpgm", "s_trap 2"), true);
    }
}

#[test]
fn a_pin_between_sections_is_checked_by_the_link() {
    let code = "\ts_getpc_b64 s[4:5]\n\ts_add_u32 s4, s4, s0\n\ts_endpgm";
    let source = source_of(&build(&program("gfx906", "", code), true));
    let error = try_build(&format!("{}.rodata\n.zero 8192\n", source.text), true).unwrap_err();
    assert!(error.to_string().contains("between two sections is pinned"), "{error}");
}

#[test]
fn the_upper_half_of_the_counter_is_no_address() {
    let code = "\ts_getpc_b64 s[4:5]\n\ts_mov_b32 s4, s0\n\ts_load_dword s0, s[4:5], 0\n\ts_endpgm";
    assert_grows_alike(&program("gfx906", "", code), true);
}

#[test]
fn an_inline_distance_is_pinned_alone() {
    let code = "\ts_sleep 1\n\ts_getpc_b64 s[4:5]\n\ts_add_u32 s4, s4, 12\n\ts_addc_u32 s5, s5, 0\n\ts_setpc_b64 s[4:5]\n\ts_endpgm";
    let source = round_trip(&build(&program("gfx906", "", code), true));
    assert_eq!(source.caveats, []);
    assert_cannot_grow(&source);
    build(&source.text.replace("\ts_sleep 1\n", "\ts_sleep 1\n\ts_sleep 2\n"), true);
}

#[test]
fn the_entry_for_preloaded_arguments_stays() {
    let settings = ".amdhsa_accum_offset 4\n.amdhsa_user_sgpr_kernarg_preload_length 2";
    let code =
        "\ts_load_dwordx2 s[2:3], s[0:1], 0\n\ts_branch .Lbody\n.p2align 8\n.Lbody:\n\ts_endpgm";
    let original = program("gfx942", settings, code);
    assert_grows_alike(&original, true);
    let text = source_of(&build(&original, true)).text;
    let error = try_build(&text.replace("\ts_branch", ".fill 64, 4, 0xbf800000\n\ts_branch"), true);
    assert!(error.unwrap_err().to_string().contains("has moved by 256 bytes"));
}

#[test]
fn bits_that_llvm_has_no_text_for_are_kept() {
    let code = "
.gfxbin_feature_flags 0x500
.long 0xcc0f0000, 0x18020501, 0xffffffff
.gfxbin_wavefront_size 64
v_cmp_eq_u32 vcc, v0, v1
s_endpgm";
    let settings = ".amdhsa_wavefront_size32 0\n.gfxbin_bits 390, 4, 3\n.gfxbin_bits 200, 1, 1";
    let file = build(&program("gfx1030", settings, code), true);
    let text = round_trip(&file).text;
    for line in [
        ".gfxbin_feature_flags 0x500",
        ".gfxbin_wavefront_size 64",
        "\tv_pk_add_f16 v0, v1, v2 bits:[0xcc0f0000,0x18020501]",
        "\t.long 0xffffffff",
        "\tv_cmp_eq_u32_e32 vcc, v0, v1",
        "\t.gfxbin_bits 390, 4, 3 ; granulated_wavefront_sgpr_count",
        "\t.gfxbin_bits 200, 1, 1 ; reserved",
    ] {
        assert!(text.lines().any(|own| own == line), "{line}\n{text}");
    }
}

#[test]
fn the_ignored_bits_of_llvm_23_are_stated_once() {
    let file = build(&program("gfx1100", "", ".long 0xd72c0006, 0x02000315"), true);
    let text = round_trip(&file).text;
    assert!(text.contains("\n.gfxbin_llvm_release 23\n"), "{text}");
    assert!(text.contains("\tv_mul_lo_u32 v6, v21, s1\n"), "{text}");
}

#[test]
fn a_descriptor_that_no_block_gives_still_follows_its_code() {
    let original = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"
.type first,@function
first:\n\ts_endpgm
.p2align 8
.globl k
.type k,@function
k:\n\ts_endpgm
.rodata
.p2align 6
.globl k.kd
.type k.kd,@object
k.kd: .zero 16
.quad k@rel64+16
.zero 40
.size k.kd, 64";
    let longer = |text: &str| text.replacen("\ts_endpgm", ".fill 99, 4, 0xbf800001\n\ts_endpgm", 1);
    for shared in [true, false] {
        let source = round_trip(&build(original, shared));
        assert!(source.text[source.kernels[0].descriptor.clone()].contains(".quad k@rel64+16"));
        assert_eq!(
            contents(&build(&longer(&source.text), shared)),
            contents(&build(&longer(original), shared))
        );
    }
}

#[test]
fn no_name_becomes_a_statement() {
    let names = [
        "x\\n.error \\\"injected\\\"",
        "v0",
        "vcc",
        ".Ltaken",
        ".text",
        "twice",
        "twice",
        "\\033[2J\\303\\251",
    ];
    let mut code =
        String::from("s_endpgm\n.gfxbin_name k, \"a\\nb\"\n.gfxbin_name k.kd, \"a\\nb.kd\"\n");
    for (index, name) in names.iter().enumerate() {
        code += &format!("l{index}: s_branch l{index}\n.gfxbin_name l{index}, \"{name}\"\n");
    }
    let file = build(&program("gfx906", "", &code), true);
    let source = round_trip(&file);
    assert!(source.text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')));
    assert_eq!(source.kernels[0].name, "a\nb");

    let names_in = |file: &[u8]| {
        let symbols = CodeObject::parse(file).unwrap().symbols().unwrap();
        let mut names =
            Vec::from_iter(symbols.iter().map(|symbol| (symbol.name().to_vec(), symbol.value)));
        names.sort();
        names
    };
    assert_eq!(names_in(&build(&source.text, true)), names_in(&file));
}

#[test]
fn a_symbol_for_the_loader_stays_undefined() {
    let code = "s_endpgm\n.weak outside\n.gfxbin_import outside\n.data\n.quad outside+8";
    let text = round_trip(&build(&program("gfx906", "", code), true)).text;
    assert!(
        text.contains(".weak outside\n.gfxbin_import outside\n")
            && text.contains(".quad outside+8")
    );
}

#[test]
fn metadata_that_yaml_would_change_is_data_and_dwarf_is_left_out() {
    let unsorted = ".byte 0x82, 0xa1, 'b', 1, 0xa1, 'a', 2, 0";
    let code = format!(
        "s_endpgm\n.section .note,\"a\",@note\n.p2align 2\n.long 7, 7, 32\n.asciz \"AMDGPU\\0\"\n{unsorted}
.section .debug_line\n.quad k"
    );
    let source = round_trip(&build(&program("gfx906", "", &code), true));
    assert_eq!(
        source.caveats,
        [Caveat::LeftOut(vec![".debug_line".into()]), Caveat::MetadataAsData]
    );
    assert!(source.metadata.is_empty() && !source.text.contains(".section .debug"));
}

#[test]
fn a_section_that_the_next_link_would_drop_is_refused() {
    const SH_FLAGS: usize = 8;
    const SHF_EXCLUDE_BYTE: usize = 3;
    let mut file = build(&program("gfx906", "", "s_endpgm\n.section .own,\"a\"\n.long 1"), true);
    let object = CodeObject::parse(&file).unwrap();
    let index = object.sections().iter().position(|section| section.name == b".own").unwrap();
    let header = object.elf().header.section_table.offset as usize + 64 * index;
    file[header + SH_FLAGS + SHF_EXCLUDE_BYTE] |= 0x80;
    let error = CodeObject::parse(&file).unwrap().source().unwrap_err();
    assert_eq!(error.cause(), "no source gives the flags of section .own");
}

#[test]
fn a_sum_whose_halves_disagree_keeps_its_label() {
    let code =
        "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, lit(0)\ns_addc_u32 s5, s5, far@rel32@hi\ns_endpgm";
    let file = build(&program("gfx906", "", code), false);
    let source = source_of(&file);
    assert_eq!(source_of(&build(&source.text, false)).text, source.text);
}

#[test]
fn old_versions_are_refused() {
    let file = std::fs::read(format!("{FIXTURES}/notes/v3.o")).unwrap();
    let error = CodeObject::parse(&file).unwrap().source().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.cause(), "no source gives code object v3, only v4 to v6");
}
