//! What compilers' listings need: debug information, groups, and a global offset table.

use std::fs;

use gfxbin::asm::{DebugOptions, Options, assemble};
use gfxbin::code_object::CodeObject;
use gfxbin::code_object::builder::{Argument, CodeObjectBuilder, KernelBuilder};
use gfxbin::code_object::descriptor::Field;
use gfxbin_testkit::{FIXTURES, outline};

fn gfx942() -> Options {
    Options { target: Some("gfx942".parse().unwrap()), ..Options::default() }
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("{FIXTURES}/asm/{name}")).unwrap()
}

#[test]
fn line_tables_frames_and_groups_are_llvms() {
    let described = DebugOptions { source: Some("debug.s".into()), ..DebugOptions::default() };
    for (source, options, recorded) in [
        ("debug.s", gfx942(), "debug.o"),
        // The source's own line table stands.
        ("debug.s", Options { debug: described, ..gfx942() }, "debug.o"),
        ("lanes.s", Options::default(), "lanes.o"),
        ("linked.s", Options { shared: true, ..gfx942() }, "linked.hsaco"),
    ] {
        let ours = assemble(str::from_utf8(&fixture(source)).unwrap(), &options).unwrap();
        assert_eq!(outline(&ours), outline(&fixture(recorded)), "{recorded}");
    }
}

#[test]
fn a_line_table_follows_the_addresses_of_subsections() {
    let outline_of = |body: &str| {
        let source = format!(".file 1 \"a.c\"\n.loc 1 1\ns_nop 1\n{body}");
        outline(&assemble(&source, &gfx942()).unwrap())
    };
    assert_eq!(
        outline_of(".subsection 1\n.loc 1 3\ns_nop 3\n.subsection 0\n.loc 1 2\ns_nop 2"),
        outline_of(".loc 1 2\ns_nop 2\n.loc 1 3\ns_nop 3"),
    );
}

#[test]
fn bad_debug_directives_are_refused_at_their_line() {
    for (source, expected) in [
        (".loc 1 1", "1:6: no .file before this line has the number 1"),
        (".file 1 \"a\"\n.file 1 \"b\"", "2:7: file 1 is already defined"),
        (".file 4000000000 \"a\"", "no .file has the number 1"),
        (".file 1 \"a\"\n.loc 1 1 is_stmt 2", "2:18: is_stmt is 0 or 1"),
        (".cfi_undefined 16", "1:1: this is not between .cfi_startproc and .cfi_endproc"),
        ("\n.cfi_startproc", "2:1: .cfi_endproc is missing"),
        (".cfi_startproc\n.data\n.cfi_endproc", "3:1: the frame's .cfi_startproc is in another"),
        (".section .a,\"aG\",@progbits", "1:27: expected the group's name"),
        (".section .a,\"ao\",@progbits,later", "1:28: `later` is not a label yet"),
    ] {
        let error = assemble(source, &gfx942()).unwrap_err();
        assert_eq!(error.diagnostics().len(), 1, "{error}");
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn a_long_sources_metadata_is_that_of_the_block_which_counts() {
    let block = |minor| {
        format!(
            ".amdgpu_metadata\namdhsa.version: [1, {minor}]\namdhsa.kernels: []\n.end_amdgpu_metadata\n"
        )
    };
    let expected = assemble(&block(2), &gfx942()).unwrap();
    let comment = format!(";{}\n", "-".repeat(1 << 20));
    for before in [String::new(), format!(".if 0\n{}.endif\n", block(1))] {
        let source = format!("{comment}{before}{}", block(2));
        assert_eq!(assemble(&source, &gfx942()).unwrap(), expected);
    }
}

fn builder(gpu: &str) -> CodeObjectBuilder {
    CodeObjectBuilder::new(gpu.parse().unwrap()).unwrap()
}

fn assembled(builder: &CodeObjectBuilder, source: &str) -> KernelBuilder<'static> {
    builder.assemble("k", source, &Options::default()).unwrap()
}

#[test]
fn the_builder_counts_the_registers_of_a_text() {
    let with_agprs = "v_accvgpr_write_b32 a9, v4 \n s_mov_b32 s20, 0";
    for (gpu, source, [vgprs, agprs, sgprs]) in [
        // VCC and the others follow the SGPRs.
        ("gfx942", with_agprs, [8 + 10, 10, 21 + 6]),
        ("gfx908", with_agprs, [10, 10, 21 + 6]),
        ("gfx942", "v_mov_b32 v4, 0 \n .amdgcn.next_free_vgpr = 0", [5, 0, 3 + 6]),
        // The pointer to the arguments and the workgroup's ID arrive in any case.
        ("gfx1100", "s_endpgm", [1, 0, 3 + 2]),
    ] {
        let builder = builder(gpu);
        let kernel = assembled(&builder, source).argument(Argument::buffer());
        let file = builder.kernel(kernel).unwrap().shared().unwrap();
        let kernels = CodeObject::parse(&file).unwrap().kernels().unwrap();
        let found = &kernels[0].resources;
        assert_eq!([found.vgprs, Some(found.agprs), found.sgprs], [vgprs, agprs, sgprs].map(Some));
    }
}

#[test]
fn the_builder_refuses_what_contradicts_a_text() {
    let kernel = assembled(&builder("gfx1100"), "v_mov_b32 v40, 0");
    for (gpu, kernel, expected) in [
        ("gfx1100", kernel.clone().registers(8, 8), "is 8, but the code needs 41"),
        ("gfx1100", kernel.clone().set(Field::WavefrontSize32, 0), "for waves of 32"),
        ("gfx1200", kernel, "for gfx1100, not for gfx1200"),
    ] {
        let error = builder(gpu).kernel(kernel).unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
    }
    let error = builder("gfx942").assemble("k", ".data \n .long 1", &Options::default());
    assert!(error.unwrap_err().to_string().contains("cannot fill the section .data"));
}

#[test]
fn a_texts_labels_are_its_own_and_other_names_are_the_objects() {
    let source = "s_add_u32 s0, s0, end@rel32@lo + 4 \n s_add_u32 s0, s0, a@rel32@lo \n end:";
    let mut builder = builder("gfx942");
    for name in ["a", "b"] {
        let kernel = builder.assemble(name, source, &Options::default()).unwrap();
        builder = builder.kernel(kernel).unwrap();
    }
    let file = builder.shared().unwrap();
    // Those of `b`, which starts 256 bytes after `a`.
    let s_add_u32 = 0x8000_ff00_u32.cast_signed();
    let code = [s_add_u32, 16, s_add_u32, -256 - 12].map(i32::to_le_bytes).concat();
    assert!(file.windows(code.len()).any(|bytes| bytes == code));
}
