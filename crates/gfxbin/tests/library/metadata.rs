//! Notes and metadata, on objects that LLVM made. `fixtures/notes/build.sh` says how.

use gfxbin::code_object::builder::CodeObjectBuilder;
use gfxbin::code_object::{CodeObject, OsAbi};
use gfxbin::metadata::{hsa, pal};
use gfxbin::plumbing::yaml::Dialect;
use gfxbin::plumbing::{msgpack, yaml};
use gfxbin_testkit::FIXTURES;
use serde_json::json;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/notes/{name}")).unwrap()
}

fn metadata_note(object: &[u8]) -> Vec<u8> {
    const NT_AMDGPU_METADATA: u32 = 32;
    let notes = CodeObject::parse(object).unwrap().notes().unwrap();
    notes.iter().find(|note| note.kind == NT_AMDGPU_METADATA).unwrap().data.to_vec()
}

#[test]
fn every_version_gives_the_same_typed_view() {
    for (name, version) in [("v2.o", 2), ("v3.o", 3), ("v6.o", 6)] {
        let data = fixture(name);
        let object = CodeObject::parse(&data).unwrap();
        assert_eq!((object.os_abi(), object.version()), (OsAbi::Hsa, Some(version)));
        assert_eq!(object.generic_version(), (version == 6).then_some(1));

        let document = object.metadata().unwrap().unwrap();
        assert_eq!(gfxbin::plumbing::check_schema(&document), [], "{name}");
        let metadata = hsa::Metadata::new(&document);
        let printf = metadata.printf_formats().next().unwrap();
        assert_eq!((printf.id, &*printf.argument_sizes, printf.format), (1, &[4, 8][..], "%d: %f"));
        let kernel = metadata.kernel("scale").unwrap();
        assert_eq!(kernel.required_workgroup_size(), Some([64, 1, 1]));
        let arguments = kernel.arguments().filter(|argument| !argument.is_hidden());
        let arguments: Vec<_> =
            arguments.map(|a| (a.type_name.unwrap(), a.offset, a.size, a.kind)).collect();
        assert_eq!(
            arguments,
            [
                ("long*", 0, 8, "global_buffer"),
                ("char", 8, 1, "by_value"),
                ("long", 16, 8, "by_value")
            ]
        );
    }
}

#[derive(Debug, PartialEq)]
struct KernelFigures {
    name: String,
    vgprs: Option<u64>,
    lds: Option<u64>,
    scratch: Option<u64>,
    code: Vec<u8>,
}

impl KernelFigures {
    /// Those of the first kernel in `object`.
    fn of(object: &[u8]) -> Self {
        let kernel = CodeObject::parse(object).unwrap().kernels().unwrap().remove(0);
        let span = kernel.code.unwrap().span;
        Self {
            name: kernel.name.into_owned(),
            vgprs: kernel.resources.vgprs,
            lds: kernel.resources.lds,
            scratch: kernel.resources.scratch,
            code: object[span.offset as usize..][..span.size as usize].to_vec(),
        }
    }
}

#[test]
fn a_v2_kernel_starts_after_its_header_and_needs_no_metadata() {
    let v2 = fixture("v2.o");
    let v3 = fixture("v3.o");
    assert_eq!(KernelFigures::of(&v2), KernelFigures::of(&v3));

    let note = CodeObject::parse(&v2).unwrap().notes().unwrap().pop().unwrap();
    let type_field = note.offset as usize - 8;
    assert_eq!(
        KernelFigures::of(&gfxbin_testkit::patched(v2.clone(), type_field, &[99])),
        KernelFigures::of(&v3)
    );
}

#[test]
fn an_empty_kernel_does_not_take_the_size_of_the_next() {
    for name in ["empty.o", "empty.hsaco"] {
        let data = fixture(name);
        let kernels = CodeObject::parse(&data).unwrap().kernels().unwrap();
        let sizes: Vec<_> = kernels.iter().map(|kernel| kernel.code.unwrap().span.size).collect();
        assert_eq!(sizes, [0, 4, 0], "{name}");
    }
}

#[test]
fn pal_stages_are_kernels() {
    let data = fixture("pal.o");
    let kernels = CodeObject::parse(&data).unwrap().kernels().unwrap();
    let found: Vec<_> =
        kernels.iter().map(|k| (&*k.name, k.resources.vgprs, k.code.is_some())).collect();
    assert_eq!(found, [("main", Some(1), true), ("shade", Some(1), true)]);
}

#[test]
fn standard_yaml_is_read_back_as_the_same_value() {
    let note = metadata_note(&fixture("values.o"));
    let mut document = msgpack::parse(&note).unwrap();
    assert!(document.sort_keys());
    let standard = yaml::to_string(&document, Dialect::Standard);
    assert_eq!(yaml::parse(&standard, Dialect::Standard).unwrap(), document);
}

#[test]
fn yaml_gives_the_bytes_that_the_assembler_wrote() {
    let source = String::from_utf8(fixture("values.s")).unwrap();
    let text = &source[source.find("---").unwrap()..source.find(".end_").unwrap()];
    let expected = metadata_note(&fixture("values.o"));
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let document = yaml::parse(&text, Dialect::Llvm).unwrap();
        let builder = CodeObjectBuilder::for_os("gfx1100".parse().unwrap(), OsAbi::Pal).unwrap();
        let object = builder.pal_metadata(document).unwrap().relocatable().unwrap();
        assert_eq!(metadata_note(&object), expected);
    }
}

#[test]
fn legacy_registers_and_lds_symbols_are_read() {
    let data = fixture("values.o");
    let object = CodeObject::parse(&data).unwrap();
    let variables: Vec<_> =
        object.lds_variables().unwrap().iter().map(|v| (v.name, v.size, v.align)).collect();
    assert_eq!(variables, [(&b"tile"[..], 256, 16)]);

    let document = object.metadata().unwrap().unwrap();
    let pipelines = || pal::Metadata::new(&document).pipelines();
    let mut registers: Vec<_> = pipelines().flat_map(pal::Pipeline::registers).collect();
    registers.sort();
    assert_eq!(registers, [(0x2e12, 0x2c0000), (0x2e13, 0x80)]);
    let stage = pipelines().flat_map(pal::Pipeline::stages).next().unwrap();
    assert_eq!((stage.name, stage.vgprs), (".cs", Some(24)));
}

#[test]
fn several_notes_add_up() {
    let earlier = json!({"amdhsa.version": [1, 1], "amdhsa.kernels": [{".name": "first"}]});
    let object = gfxbin_testkit::CodeObject::new("gfx90a").note(
        "AMDGPU",
        32,
        &gfxbin_testkit::msgpack(&earlier),
    );
    let data = object.kernel("second", json!({})).build();
    let document = CodeObject::parse(&data).unwrap().metadata().unwrap().unwrap();
    let metadata = hsa::Metadata::new(&document);
    assert_eq!(
        metadata.kernels().filter_map(hsa::Kernel::name).collect::<Vec<_>>(),
        ["first", "second"]
    );
    assert_eq!(metadata.version(), Some([1, 1]));
}

#[test]
fn bad_yaml_is_refused_with_its_place() {
    for (text, message) in [
        ("a: 1\nb: 2\na: 3", "line 3, column 1: duplicate key `a`"),
        ("a: &x [1]\nb: *x", "line 2, column 4: metadata cannot use aliases"),
        ("a: !int x", "`x` is not an integer"),
        ("a: 1\n b: 2", "line 2, column 3: "),
        (&"[".repeat(100), "levels of nested metadata"),
    ] {
        let error = yaml::parse(text, Dialect::Llvm).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn no_damaged_byte_makes_anything_panic() {
    use gfxbin::analysis::{metadata, verify::verify};
    let mut errors = 0;
    for name in ["v2.o", "v6.o", "pal.o", "values.o"] {
        let data = fixture(name);
        for offset in (0..data.len()).step_by(3) {
            let byte = [0xff, 0x00, 0x9f, 0xcb, 0x81][offset % 5];
            let walk = crate::support::walk(gfxbin_testkit::patched(data.clone(), offset, &[byte]));
            let walk = walk.threads(1.try_into().ok());
            errors += verify(&walk, gfxbin::KernelFilter::default()).count();
            for document in metadata(&walk, Default::default()).flatten().flatten() {
                yaml::to_string(&document, Dialect::Standard);
                serde_json::to_string(&document).unwrap();
            }
        }
    }
    assert!(errors > 100, "{errors}");
}
