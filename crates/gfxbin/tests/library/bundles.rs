//! Every encoding of a bundle, and what is known of each image.

use gfxbin::Format;
use gfxbin_testkit::*;

use crate::support::{images, payloads, targets, walk};

#[test]
fn compressed_bundles_of_every_version_and_method_follow_each_other() {
    let plain = Bundle::hip("k", &["gfx906"]).binary();
    let mut parts = vec![plain.clone()];
    for (version, zlib) in
        [1, 2, 3].into_iter().flat_map(|version| [(version, false), (version, true)])
    {
        parts.push(Compressed { version, zlib, ..Compressed::default() }.of(&plain));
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
    let (device, host) = (name("hip-amdgcn-amd-amdhsa-gfx90a"), name(HOST));
    let found = images(Elf::host(&[(&device, b"BC\xc0\xde"), (&host, b"\0")]).build());
    assert_eq!((targets(&found), found[0].format()), (vec!["gfx90a"], Some(Format::Bitcode)));
}

#[test]
fn offload_binaries_of_every_version_are_read() {
    let (a, b) = (code_object("gfx906", "a"), code_object("gfx90a", "b"));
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
fn kpack_archives_are_read() {
    let (a, b) = (code_object("gfx1100", "a"), code_object("gfx1151", "b"));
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
        (object.elf.abi_version, object.elf.flags) = (abi_version, flags);
        targets(&images(object.build())).concat()
    };
    assert_eq!(target(2, 0xe3f, [0; 3]), "gfx90a:sramecc+:xnack-");
    assert_eq!(target(1, 0x12f, [0; 3]), "gfx906:sramecc-:xnack+");
    assert_eq!(target(4, 0x0100_0054, [0; 3]), "gfx11-generic");
    assert_eq!(target(4, 0x0fe, [0; 3]), "unknown-0xfe");
    assert_eq!(target(0, 0, [7, 0, 0]), "gfx700");
    assert_eq!(target(0, 1, [9, 0, 1]), "gfx900:xnack+");
}
