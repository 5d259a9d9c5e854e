//! Every encoding of a bundle, and what is known of each image.

use gfxbin::edit::slim::{SlimOptions, WriteMode, slim};
use gfxbin::runtime::{SupportQuery, runs_on};
use gfxbin::{Format, ImageSet, Input, Walk};
use gfxbin_testkit::*;

use crate::support::{images, input, outcome, payloads, targets, walk};

#[test]
fn compressed_bundles_of_every_version_and_method_follow_each_other() {
    let plain = Bundle::hip("k", &["gfx906"]).binary();
    let mut parts = vec![plain.clone()];
    for version in 1..=3 {
        for zlib in [false, true] {
            parts.push(Compressed { version, zlib, ..Compressed::default() }.of(&plain));
        }
    }
    parts.push(plain);
    for align in [1, 4096] {
        let found = images(padded(align, &parts.iter().map(|part| &part[..]).collect::<Vec<_>>()));
        assert_eq!(payloads(&found), vec![code_object("gfx906", "k"); 8]);
        assert_eq!(found[7].location().bundle(), Some(7));
    }
}

#[test]
fn a_magic_inside_a_payload_is_only_data() {
    let inner = Bundle::hip("k", &["gfx906"]);
    let payload = [b"?", &inner.binary()[..], &inner.compressed()].concat();
    let outer = Bundle::default().entry(&hip_id("gfx942"), payload.clone());
    for section in [".hip_fatbin", ".rodata"] {
        let found =
            images(Elf::host(&[(section, &[outer.binary(), outer.compressed()].concat())]).build());
        assert_eq!(payloads(&found), [&payload[..]; 2]);
    }
}

#[test]
fn a_table_longer_than_the_first_read_is_listed() {
    let long = (0..3000).fold(Bundle::default(), |b, n| b.entry(&hip_id(&format!("gfx{n}")), "x"));
    assert_eq!(images(long.compressed()).len(), 3000);
}

#[test]
fn text_bundles_are_read_as_people_save_them() {
    let bundle = Bundle::default().entry(HOST, "host\n").entry(&hip_id("gfx906"), "s_endpgm");
    for comment in ["//", "#", ";"] {
        let clean = bundle.text(comment);
        let saved = [
            clean.replace('\n', "\r\n"),
            clean.trim().to_owned(),
            format!("\u{feff}{}", clean.trim()),
        ];
        for text in saved.iter().chain([&clean]) {
            assert_eq!(payloads(&images(text.clone())), [b"s_endpgm"], "{text:?}");
        }
        assert_eq!(payloads(&images(Compressed::default().of(clean.as_bytes()))), [b"s_endpgm"]);
    }
}

#[test]
fn an_objects_bundle_sections_are_one_bundle() {
    let name = |id| format!("__CLANG_OFFLOAD_BUNDLE__{id}");
    let device = name("hip-amdgcn-amd-amdhsa-gfx90a");
    let host = name(HOST);
    let found = images(Elf::host(&[(&device, b"BC\xc0\xde"), (&host, b"\0")]).build());
    assert_eq!((targets(&found), found[0].format()), (vec!["gfx90a"], Some(Format::Bitcode)));
}

#[test]
fn offload_binaries_of_every_version_are_read() {
    let a = code_object("gfx906", "a");
    let b = code_object("gfx90a", "b");
    let both = [("gfx906", &a[..]), ("gfx90a:xnack-", &b)];
    let v1 = [offload_binary(1, &both[..1]), offload_binary(1, &both[1..])].concat();
    for section in [v1, offload_binary(2, &both), offload_binary(3, &both)] {
        let found = images(Elf::host(&[(".llvm.offloading", &section)]).build());
        assert_eq!(payloads(&found), [&a[..], &b]);
        assert_eq!(found[1].id(), Some("amdgcn-amd-amdhsa--gfx90a:xnack-"));
        assert_eq!(targets(&found), ["gfx906", "gfx90a:xnack-"]);
    }
}

#[test]
fn a_question_about_no_gpu_has_no_answers() {
    let archive = kpack(false, &[("a#0", "gfx906", &code_object("gfx906", "k"))]);
    let support = runs_on(&walk(archive), SupportQuery::default());
    assert!(!support.runs() && support.answers.is_empty());
}

#[test]
fn kpack_archives_are_read() {
    let a = code_object("gfx1100", "a");
    let b = code_object("gfx1151", "b");
    for compress in [false, true] {
        let found = images(kpack(
            compress,
            &[("lib/a.so#0", "gfx1100", &a), ("lib/a.so#1", "gfx1151", &b)],
        ));
        assert_eq!(
            (targets(&found), payloads(&found)),
            (vec!["gfx1100", "gfx1151"], vec![a.clone(), b.clone()])
        );
        assert_eq!(found[1].location().file(), "input!lib/a.so#1");
    }
}

#[test]
fn images_of_every_format_are_listed() {
    let bundle = Bundle::hip("k", &["gfx940"])
        .entry("hipv4-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07")
        .entry(&hip_id("gfx9999"), "text")
        .entry("openmp-amdgcn-amd-amdhsa", code_object("gfx941", "k"));
    let found = images(bundle.binary());
    assert_eq!(targets(&found), ["gfx940", "amdgcnspirv", "gfx9999", "gfx941"]);
    let formats: Vec<_> = found.iter().map(|image| image.format().unwrap().name()).collect();
    assert_eq!(formats, ["elf", "spirv", "unknown", "elf"]);
    assert_eq!(walk(bundle.binary()).targets("gfx9998".parse().unwrap()).images().count(), 0);
}

#[test]
fn a_bare_objects_target_is_in_its_flags_or_its_note() {
    let target = |abi_version, flags, isa_version: [u32; 3]| {
        let note = [[4, 0, 7, 0]].into_iter().chain(isa_version.map(u32::to_le_bytes));
        let mut object =
            CodeObject::new("gfx803").note("AMD", 3, &note.flatten().collect::<Vec<_>>());
        object.elf.abi_version = abi_version;
        object.elf.flags = flags;
        targets(&images(object.build())).concat()
    };
    assert_eq!(target(2, 0xe3f, [0; 3]), "gfx90a:sramecc+:xnack-");
    assert_eq!(target(1, 0x12f, [0; 3]), "gfx906:sramecc-:xnack+");
    assert_eq!(target(4, 0x0100_0054, [0; 3]), "gfx11-generic");
    assert_eq!(target(4, 0x0fe, [0; 3]), "unknown-0xfe");
    assert_eq!(target(0, 0, [7, 0, 0]), "gfx700");
    assert_eq!(target(0, 1, [9, 0, 1]), "gfx900:xnack+");
}

const SYCL_SECTION: &str = "__CLANG_OFFLOAD_BUNDLE__sycl-amdgcn";

/// `inner` inside each kind of container that can hold it.
fn wrappings(inner: &[u8]) -> Vec<Vec<u8>> {
    let outer = Bundle::hip("k", &[]).entry(&hip_id("gfx906"), inner);
    let library = Elf::host(&[(SYCL_SECTION, inner)]).build();
    let object = patched(library.clone(), 16, &[1]);
    let mut all = vec![outer.aligned(4096), library, object];
    all.extend([1, 2, 3].map(|version| offload_binary(version, &[("gfx906", inner)])));
    all
}

#[test]
fn bundles_inside_bundles_are_found_and_their_uris_lead_back() {
    let object = code_object("gfx906", "k");
    let bundle = Bundle::hip("k", &["gfx906"]);
    let blob = offload_binary(1, &[("gfx906", &object)]);
    let inners = [
        bundle.binary(),
        bundle.compressed(),
        offload_binary(1, &[("gfx906", &blob)]),
        zstd_frame(&bundle.binary()),
        zstd_frame(&object),
    ];
    let mut files: Vec<_> = inners.iter().flat_map(|inner| wrappings(inner)).collect();
    files.push(Compressed::default().of(&wrappings(&bundle.compressed())[0]));
    let file = tempfile::NamedTempFile::new().unwrap();
    for (case, data) in files.iter().enumerate() {
        std::fs::write(&file, data).unwrap();
        let (found, errors) = outcome(&Walk::new([file.path()]));
        assert_eq!((targets(&found), errors), (vec!["gfx906"], vec![]), "case {case}");
        assert_eq!(payloads(&found), [&object[..]], "case {case}");

        let (again, _) = outcome(&Walk::new([Input::Uri(found[0].location().uri().unwrap())]));
        assert_eq!(again[0].location(), found[0].location(), "case {case}");
        assert_eq!(payloads(&again), [&object[..]], "case {case}");
    }
}

#[test]
fn a_linked_sycl_section_holds_the_images_of_every_unit() {
    let unit = |target| Bundle::hip("k", &[target]).binary();
    let first = code_object("gfx803", "k");
    let last = zstd_frame(&unit("gfx1100"));
    let section = padded(16, &[&first, &unit("gfx906"), &zstd_frame(&unit("gfx942")), &last]);
    let found = images(Elf::host(&[(SYCL_SECTION, &section)]).build());
    assert_eq!(targets(&found), ["gfx803", "gfx906", "gfx942", "gfx1100"]);
    assert_eq!(found[3].location().bundle(), Some(2));

    let other_vendor = zstd_frame(b"\x03\x02\x23\x07");
    let found = images(Elf::host(&[(SYCL_SECTION, &other_vendor)]).build());
    assert_eq!(payloads(&found), [other_vendor]);
}

#[test]
fn an_outer_bundle_keeps_the_entry_that_holds_another() {
    let inner = Bundle::hip("k", &["gfx906"]).binary();
    let outer = Bundle::hip("k", &["gfx942"]).entry(&hip_id("gfx906"), inner.clone());
    let found: Vec<_> = walk(outer.binary()).image_sets().map(Result::unwrap).collect();
    let [ImageSet::Bundle(outer), nested] = &found[..] else { panic!("{found:?}") };
    assert_eq!(
        Vec::from_iter(outer.entries.iter().map(|e| e.is_container())),
        [false, false, true]
    );
    assert_eq!(outer.contents(&outer.entries[2]).unwrap().to_vec(), inner);
    assert!(nested.location().is_nested() && !outer.location.is_nested());
}

#[test]
fn an_object_bundles_host_is_the_object_without_the_bundle() {
    let object = std::fs::read(format!("{FIXTURES}/rdc.o")).unwrap();
    let Some(Ok(ImageSet::Bundle(bundle))) = walk(object).image_sets().next() else {
        panic!("no bundle")
    };
    let entry = bundle.entries.iter().find(|entry| entry.is_host()).unwrap();
    let host = bundle.contents(entry).unwrap().to_vec();
    assert!(host.starts_with(b"\x7fELF") && images(host).is_empty());
}

#[test]
fn slim_keeps_nested_code_whole_and_says_so() {
    let inner = Bundle::hip("k", &["gfx906", "gfx942"]).binary();
    let mut files = [wrappings(&inner), wrappings(&zstd_frame(&inner))].concat();
    let plain = Bundle::hip("k", &["gfx906", "gfx942"]).aligned(4096);
    files.push(padded(4096, &[&plain, &wrappings(&inner)[0], &plain]));
    let mut gpu = CodeObject::new("gfx942");
    gpu.elf.sections.push(Section::new(".hip_fatbin", inner));
    files.push(gpu.build());

    let folder = tempfile::tempdir().unwrap();
    for (case, data) in files.into_iter().enumerate() {
        let output = folder.path().join(case.to_string());
        let kept = |walk: Walk| payloads(&outcome(&walk.targets("gfx942".parse().unwrap())).0);
        let options = SlimOptions { keep: "gfx942".parse().unwrap(), ..SlimOptions::default() };
        let report = slim(input(&*data), &WriteMode::CopyTo(output.clone()), &options);
        let report = report.unwrap_or_else(|error| panic!("case {case}: {error}"));
        assert!(!report.files[0].untouched.is_empty(), "case {case}");
        assert_eq!(outcome(&Walk::new([&output])).1, [], "case {case}");
        assert_eq!(kept(Walk::new([&output])), kept(walk(data)), "case {case}");
    }
}
