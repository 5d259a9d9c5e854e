use std::fs;
use std::path::Path;

use gfxbin::asm::{AssemblyError, Observer, Options, assemble, assemble_with};
use gfxbin::code_object::builder::{
    Argument, CodeObjectBuilder, Function, KernelBuilder, RelocationKind,
};
use gfxbin::code_object::descriptor::Field;
use gfxbin::code_object::{CodeObject, OsAbi};
use gfxbin::metadata::{hsa, pal};
use gfxbin::plumbing::yaml;
use gfxbin::plumbing::yaml::Dialect;
use gfxbin::{Error, ErrorKind};
use gfxbin_testkit::{FIXTURES, outline};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("{FIXTURES}/asm/{name}")).unwrap()
}

fn text(name: &str) -> String {
    String::from_utf8(fixture(name)).unwrap()
}

fn options(shared: bool) -> Options {
    Options { shared, ..Options::default() }
}

fn gfx906(shared: bool) -> Options {
    Options { target: Some("gfx906".parse().unwrap()), ..options(shared) }
}

fn errors(source: &str, shared: bool) -> Vec<String> {
    let error = assemble(source, &gfx906(shared)).unwrap_err();
    error.diagnostics().iter().map(ToString::to_string).collect()
}

#[test]
fn objects_are_those_of_llvm_mc_and_lld() {
    for (source, shared, recorded) in [
        ("kernels.s", false, "kernels.o"),
        ("kernels.s", true, "kernels.hsaco"),
        ("shader.s", false, "shader.o"),
    ] {
        let ours = assemble(&text(source), &options(shared)).unwrap();
        assert_eq!(outline(&ours), outline(&fixture(recorded)), "{recorded}");
    }
}

/// lld would name the symbol, and ROCm's loader would then call it undefined.
#[test]
fn a_pointer_to_a_symbol_with_no_type_needs_no_lookup() {
    const R_AMDGPU_ABS64: u32 = 3;
    const R_AMDGPU_RELATIVE64: u32 = 13;
    for (declaration, kind) in [("", R_AMDGPU_RELATIVE64), (".type p,@object", R_AMDGPU_ABS64)] {
        let source = format!(".data\n.globl p\n{declaration}\np: .quad p\n");
        let file = assemble(&source, &gfx906(true)).unwrap();
        let file = ElfFile64::<Endianness>::parse(&*file).unwrap();
        let relocation = file.section_by_name(".rela.dyn").unwrap().data().unwrap();
        assert_eq!(relocation[8..12], kind.to_le_bytes(), "{source}");
    }
}

#[test]
fn a_source_may_be_saved_in_any_usual_way() {
    let source = text("kernels.s");
    let clean = assemble(&source, &options(false)).unwrap();
    let marked = format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n"));
    let long = format!("{}{source}", "; a long licence\n".repeat(10_000));
    let decoy = format!("/* .amdgpu_metadata\n*/{long}");
    for variant in [marked, long, decoy, source.replace('\n', "\r"), source.replace('\n', " \n\n")]
    {
        assert_eq!(assemble(&variant, &options(false)).unwrap(), clean);
    }
}

#[test]
fn every_error_is_reported_in_one_run() {
    let source = "\
s_nop 1 +
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 257
  .amdhsa_ieee_mode 1
  .amdhsa_ieee_mode 1
  .amdhsa_tg_split 1
  .amdhsa_speed 9
.end_amdhsa_kernel
.amdgpu_lds l, 4
.amdgpu_lds l, 4
.amd_kernel_code_t
  wavefront_size = 6
.end_amd_kernel_code_t
.amdgcn_target \"amdgcn-amd-amdhsa--gfx908\"
.amdgpu_metadata
amdhsa.kernels: []
amdhsa.version: [1, two]
.end_amdgpu_metadata";
    let expected = [
        "1:10: expected an expression",
        "2:16: .amdhsa_next_free_sgpr is required",
        "3:26: .amdhsa_next_free_vgpr is out of range: 257 is not in 0 to 256",
        "5:3: .amdhsa_ieee_mode is repeated",
        "6:3: .amdhsa_tg_split is not supported on gfx906",
        "7:3: unknown directive .amdhsa_speed",
        "10:13: symbol `l` is already defined",
        "11:1: .amd_kernel_code_t is for code object v2",
        "14:16: \"amdgcn-amd-amdhsa--gfx908\" does not match",
        "17:21: invalid metadata: amdhsa.version[1]",
    ];
    let found = errors(source, false);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, start) in found.iter().zip(expected) {
        assert!(found.starts_with(start), "{found}");
    }
}

#[test]
fn the_error_converts_and_keeps_its_diagnostics() {
    let error = Error::from(assemble(".byte 256\n  .odd", &gfx906(false)).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert_eq!(
        error.to_string(),
        "1:7: out of range: 256 does not fit in 8 bits\n2:3: unknown directive .odd"
    );
    let second = &error.detail::<AssemblyError>().unwrap().diagnostics()[1];
    assert_eq!(second.line(), Some(2));
    assert_eq!(second.column(), Some(3));
}

#[test]
fn the_caller_can_refuse_an_included_file() {
    let include_directories = vec![format!("{FIXTURES}/asm").into()];
    let options = Options { include_directories, ..gfx906(false) };
    let source = ".incbin \"shader.s\"";
    assert!(assemble(source, &options).is_ok());
    struct Refusing;
    impl Observer for Refusing {
        fn check_include(&mut self, path: &Path) -> gfxbin::Result<()> {
            assert!(path.ends_with("asm/shader.s"));
            Err(Error::new(ErrorKind::InvalidArgument, "not this one"))
        }
    }
    let result = assemble_with(source.as_bytes(), &options, &mut Refusing);
    assert_eq!(result.unwrap_err().to_string(), "1:9: not this one");
}

#[test]
fn a_shared_object_refuses_what_it_cannot_resolve() {
    for source in [".long outside", ".amdgpu_lds l, 4\n.long l@abs32@lo", "a: .quad a"] {
        assert!(
            errors(source, true)[0].contains("cannot hold an unresolved reference"),
            "{source}"
        );
    }
}

#[test]
fn sizes_and_depths_have_limits() {
    assert!(errors(".zero 1 << 40", false)[0].contains("the limit is"));
    assert!(errors(&format!(".long {}1", "(".repeat(100_000)), false)[0].contains("the limit is"));
    assert!(errors(".set a, b\n.set b, a", false)[0].contains("is defined by itself"));
    assert_eq!(errors(&".oops\n".repeat(5000), false).last().unwrap(), "stopped after 1000 errors");
    let chain: String = (0..50_000).map(|n| format!("s{n} = s{} + 1\n", n + 1)).collect();
    let long = format!("{chain}.long s0{}\ns50000 = 0", " + s9".repeat(50_000));
    assemble(&long, &gfx906(false)).unwrap();
}

#[test]
fn no_damage_to_a_source_panics() {
    let source = text("kernels.s");
    let mut accepted = 0;
    let mut refused = 0;
    for index in 0..source.len() {
        let odd = ["", "é", "\"", "'", "\n", "/*", "9", "\\", "-", "@"][index % 10];
        let changed = [&source[..index], odd, &source[index + 1..]].concat();
        for damaged in [&source[..index], &changed] {
            match assemble(damaged, &options(index % 3 == 0)) {
                Ok(file) => accepted += usize::from(CodeObject::parse(&file).is_ok()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(accepted > 100 && refused > 100);
}

#[test]
fn the_builder_derives_a_kernels_metadata() {
    let kernel = KernelBuilder::new("k", &[0; 8])
        .registers(70, 10)
        .set(Field::AccumOffset, 64)
        .argument(Argument::value::<u8>())
        .argument(Argument::buffer().named("out"))
        .metadata(".max_flat_workgroup_size", 128_u64.into());
    let builder = CodeObjectBuilder::new("gfx942:xnack-".parse().unwrap()).unwrap();
    let file = builder.version(5).unwrap().kernel(kernel).unwrap().shared().unwrap();

    let object = CodeObject::parse(&file).unwrap();
    assert_eq!((object.target().unwrap().as_str(), object.version()), ("gfx942:xnack-", Some(5)));
    let kernel = &object.kernels().unwrap()[0];
    let needs = kernel.resources;
    assert_eq!((needs.vgprs, needs.agprs, needs.sgprs), (Some(70), 6, Some(16)));
    assert_eq!((needs.max_workgroup_size, kernel.code.unwrap().address % 256), (Some(128), 0));
    let document = object.metadata().unwrap().unwrap();
    assert_eq!(gfxbin::plumbing::check_schema(&document), []);
    let described = hsa::Metadata::new(&document).kernel("k").unwrap();
    assert_eq!(described.arguments().map(|argument| argument.offset).collect::<Vec<_>>(), [0, 8]);
    assert_eq!(described.kernarg_size(), Some(16));
}

#[test]
fn the_builder_merges_pal_registers_and_keeps_lds_symbols() {
    let front_end = yaml::parse("amdpal.pipelines: [{.registers: {0x2e12: 1}}]", Dialect::Llvm);
    let shader = Function::new("main", &[0; 8]).relocate(4, RelocationKind::Abs32Lo, "tile", 0);
    let builder = CodeObjectBuilder::for_os("gfx1100".parse().unwrap(), OsAbi::Pal).unwrap();
    let builder = builder.pal_register(0x2e12, 4).pal_metadata(front_end.unwrap()).unwrap();
    let builder = builder.lds("tile", 64, 16).unwrap().function(shader).unwrap();
    assert!(builder.clone().shared().unwrap_err().cause().contains("`tile`"));

    let file = builder.relocatable().unwrap();
    let object = CodeObject::parse(&file).unwrap();
    let document = object.metadata().unwrap().unwrap();
    let pipeline = pal::Metadata::new(&document).pipelines().next().unwrap();
    assert_eq!(pipeline.registers().collect::<Vec<_>>(), [(0x2e12, 5)]);
    let tile = &object.lds_variables().unwrap()[0];
    assert_eq!((tile.name, tile.size, tile.align), (&b"tile"[..], 64, 16));
}
