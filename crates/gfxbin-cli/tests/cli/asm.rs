use crate::harness::{Output, Sandbox};

#[test]
fn descriptors_come_back_through_the_assembler() {
    let sandbox = Sandbox::new();
    for target in ["gfx90a", "gfx942", "gfx1100"] {
        let source = sandbox.run(&format!("descriptor libdemo.so -t {target}")).ok().stdout;
        Output::of(&mut sandbox.command("asm - -o again.o"), source.as_bytes()).ok();
        let again = sandbox.run("descriptor again.o").ok().stdout;
        assert_eq!(source.matches(".end_amdhsa_kernel").count(), 4);
        assert_eq!(again.split_once('\n').unwrap().1, source.split_once('\n').unwrap().1);
    }
    let row = &sandbox.run("descriptor libdemo.so -k transpose --json").ok().rows()[0];
    assert_eq!(row["fields"]["group_segment_fixed_size"], 16640);
    sandbox.run("descriptor libdemo.so -k nothing").says(1, "no kernel's name contains");
}

#[test]
fn an_error_shows_its_line_and_nothing_is_written() {
    let sandbox =
        Sandbox::new().with("k.s", "\n\t.byte 300 ; \x1b[2J\ns_endpgn").with("k.o", "old");
    let output = sandbox.run("asm k.s -t gfx906 -o k.o").says(2, "k.s:2:8");
    assert!(output.stderr.contains(".byte 300") && output.stderr.contains("s_endpgm"));
    assert!(!output.stderr.contains('\x1b'));
    assert_eq!(sandbox.read("k.o"), b"old");
    sandbox.run("asm k.s -o k.o").says(2, "no GPU is named");
    sandbox.run("asm k.s -t gfx1030:xnack+ -o k.o").says(2, "has no setting xnack+");
    sandbox.run("asm k.s -t gfx906 -o k.s").says(2, "would replace an input");
    sandbox.run("asm libdemo.so -t gfx906 -o k.o").says(2, "a binary file");
}

#[test]
fn flags_reach_macros_in_included_files() {
    let macros = ".macro compare to\nv_cmp_eq_u32 s[0:1], v0, v[\\to]\n.endm";
    let source = ".include \"macros.inc\"\ncompare last\n.warning \"careful\"";
    let sandbox = Sandbox::new().with("k.s", source).with("include/macros.inc", macros);
    let command =
        "asm k.s -t gfx1100 -I include --wavefront-size 64 --code-object-version 5 -o k.o";
    let place = format!("include{}macros.inc:2:", std::path::MAIN_SEPARATOR);
    let output = sandbox.run(&format!("{command} --defsym last=256")).says(2, &place);
    assert!(output.stderr.contains("in the macro `compare`") && output.stderr.contains("k.s:2:1"));
    sandbox.run(&format!("{command} --defsym last")).says(2, "is not NAME=VALUE");
    sandbox.run(&format!("{command} --defsym last=0x10")).says(0, "warning: careful");
    assert_eq!(sandbox.read("k.o")[8], 3, "the ABI version of code object v5");
}

#[test]
fn code_comes_from_beside_the_source() {
    let source = ".incbin \"code.bin\", 2, 5";
    let sandbox = Sandbox::new().with("src/k.s", source).with("src/code.bin", "..MAGIC..");
    let object = sandbox.run("asm src/k.s -t gfx906 --os pal -o -").ok();
    assert!(object.stdout.contains("\0MAGIC\0") && object.bytes[7] == 65);
}

#[test]
fn the_output_may_not_replace_an_included_file() {
    let sandbox = Sandbox::new().with("k.s", ".incbin \"code.bin\"").with("code.bin", "code");
    let output = sandbox.run("asm k.s -t gfx906 -o code.bin").says(2, "would replace an input");
    assert!(output.stderr.contains("k.s:1:9"));
    assert_eq!(sandbox.read("code.bin"), b"code");
}
