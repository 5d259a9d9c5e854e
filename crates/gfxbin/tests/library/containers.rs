//! Host files, archives, packages, directories and URIs.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use gfxbin::{Input, Walk};
use gfxbin_testkit::*;

use crate::support::{images, outcome, payloads, targets, walk};

fn library(target: &str) -> Vec<u8> {
    Elf::host(&[(".hip_fatbin", &Bundle::hip("k", &[target]).compressed())]).build()
}

#[test]
fn code_embedded_in_data_is_found_at_any_offset() {
    let (bare, bundle) = (code_object("gfx942", "k"), Bundle::hip("k", &["gfx906"]));
    let decoys = b"__CLANG_OFFLOAD_BUNDLE__\0CCOB\0\x7fELF\x02\x01\x01\0\x10\xff\x10\xad";
    // The search works in windows of 128 KiB, so one magic straddles that.
    let filler = vec![1; (128 << 10) - decoys.len() - 2];
    let data = [&decoys[..], &filler, &bare, b"?", &bundle.binary(), &bundle.compressed(), decoys]
        .concat();
    for file in [Elf::host(&[(".rodata", &data)]).build(), [b"junk", &data[..]].concat()] {
        let found = images(file);
        assert_eq!(targets(&found), ["gfx942", "gfx906", "gfx906"]);
        assert_eq!(payloads(&found)[0], bare);
    }
}

#[test]
fn a_library_without_section_headers_is_searched() {
    let without_offset = patched(fs::read(DEMO).unwrap(), 40, &[0; 8]);
    assert_eq!(images(patched(without_offset, 60, &[0; 4])).len(), 3);
}

#[test]
fn a_section_without_contents_is_no_error() {
    let mut elf = Elf::host(&[(".hip_fatbin", b"not really here"), (".hip_fatbin", b"")]);
    elf.sections[0].kind = 8;
    assert_eq!(images(elf.build()).len(), 0);
}

#[test]
fn compiler_outputs_of_every_kind_are_read() {
    for (name, format) in [
        ("unit.obj", "elf"),
        ("unit.dll", "elf"),
        ("rdc.o", "bitcode"),
        ("new-driver.o", "bitcode"),
    ] {
        let found = images(fs::read(format!("{FIXTURES}/{name}")).unwrap());
        assert_eq!(targets(&found), ["gfx1100", "gfx906"], "{name}");
        assert_eq!(found[0].format().unwrap().name(), format, "{name}");
    }
}

#[test]
fn packages_are_opened_to_any_depth_and_uris_lead_back() {
    let (a, b) = (library("gfx906"), code_object("gfx942", "k"));
    let tarball = gzip(&tar(&[("./usr/a.so", &a), ("usr/b.co", &b)]));
    let deb = ar(&[("debian-binary/", b"2.0\n"), ("data.tar.gz/", &tarball)]);
    let bsd = ar(&[("a long member name.o", &a)]);
    let stored = zip(false, &[("b.co", &b)]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a #1 100%.whl");
    fs::write(&path, zip(true, &[("x.deb", &deb), ("x.a", &bsd), ("x.zip", &stored)])).unwrap();

    let (found, errors) = outcome(&Walk::new([&path]));
    let names: Vec<_> =
        found.iter().map(|i| i.location().members().collect::<Vec<_>>().join("!")).collect();
    let expected = [
        "x.deb!data.tar.gz!usr/a.so",
        "x.deb!data.tar.gz!usr/b.co",
        "x.a!a long member name.o",
        "x.zip!b.co",
    ];
    assert_eq!((names, errors), (expected.map(String::from).to_vec(), vec![]));
    for image in &found {
        let uri = image.location().uri().unwrap().to_string();
        let (again, _) = outcome(&Walk::new([Input::parse(&uri).unwrap()]));
        assert_eq!(again[0].location(), image.location(), "{uri}");
        assert_eq!(payloads(&again), [image.data().unwrap().to_vec()]);
    }
}

#[test]
fn a_plain_uri_names_exactly_its_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("b");
    fs::write(&path, Bundle::default().entry(&hip_id("gfx906"), "0123456789").binary()).unwrap();
    let at = |keys| {
        outcome(&Walk::new([Input::parse(format!("file://{}?{keys}", path.display())).unwrap()]))
    };
    assert_eq!(targets(&at("offset=87").0), ["gfx906"]);
    assert_eq!(payloads(&at("offset=0x59&size=3").0), [b"234"]);
    assert!(at("offset=90&size=8").1[0].cause().contains("needs 8 bytes, but 7 are left"));
    assert!(at("offset=0&size=97&inflated=0:1").1[0].cause().contains("no image"));
}

#[test]
fn a_thin_archive_is_followed_only_outside_a_package() {
    let folder = tempfile::tempdir().unwrap();
    let member = folder.path().join("unit.o");
    fs::write(&member, library("gfx906")).unwrap();
    fs::write(folder.path().join("thin.a"), thin_ar("unit.o")).unwrap();
    assert_eq!(outcome(&Walk::new([folder.path().join("thin.a")])).0[0].location().path(), member);
    assert_eq!(Walk::new([folder.path()]).images().count(), 1);

    let (found, errors) =
        outcome(&walk(zip(true, &[("thin.a", &thin_ar(member.to_str().unwrap()))])));
    assert!(found.is_empty() && errors[0].cause().contains("outside the package"));
}

#[test]
fn loose_bitcode_counts_only_where_it_is_meant_as_device_code() {
    let bitcode = b"BC\xc0\xde amdgcn-amd-amdhsa";
    assert_eq!(images(bitcode).len(), 1);
    assert_eq!(images(ar(&[("unit.bc/", bitcode), ("host.bc/", b"BC\xc0\xde x86_64")])).len(), 1);
    assert_eq!(images(zip(true, &[("ocml.bc", bitcode)])).len(), 0);
    assert_eq!(images(b"BC\xc0\xde amdgcn-amd-amdhsa __hip_fatbin_wrapper").len(), 0);
}

#[cfg(unix)]
#[test]
fn a_directory_gives_each_real_file_once() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("lib")).unwrap();
    fs::write(path("lib/x.so.1"), library("gfx906")).unwrap();
    fs::write(path("outside.so"), library("gfx942")).unwrap();
    fs::hard_link(path("lib/x.so.1"), path("lib/y.so")).unwrap();
    for (target, link) in [
        ("x.so.1", "lib/x.so"),
        (".", "lib/loop"),
        ("self", "lib/self"),
        ("gone", "lib/dangling"),
        ("../outside.so", "lib/z.so"),
    ] {
        symlink(target, path(link)).unwrap();
    }
    let (found, errors) = outcome(&Walk::new([path("lib")]));
    let paths: Vec<_> = found.iter().map(|image| image.location().path().to_owned()).collect();
    assert_eq!((paths, errors), (vec![path("lib/x.so.1"), path("lib/z.so")], vec![]));
}

#[test]
fn code_appended_to_a_host_file_is_found() {
    let file = [library("gfx906"), code_object("gfx942", "k")].concat();
    assert_eq!(targets(&images(file)), ["gfx906", "gfx942"]);
}

#[test]
fn a_gzip_file_may_have_several_members_and_padding() {
    let plain = tar(&[("a.so", &library("gfx906"))]);
    let (first, second) = plain.split_at(700);
    assert_eq!(targets(&images([gzip(first), gzip(second), vec![0; 99]].concat())), ["gfx906"]);
}

#[test]
fn an_rpm_package_is_opened() {
    let cpio = cpio(&[("./usr/a.so", &library("gfx906"))]);
    let header = b"\x8e\xad\xe8\x01\0\0\0\0\0\0\0\0\0\0\0\x03abc";
    let start = padded(8, &[&patched(vec![0; 96], 0, b"\xed\xab\xee\xdb"), header, header]);
    let found = images([&start[..], &gzip(&cpio)].concat());
    assert_eq!(targets(&found), ["gfx906"]);
    assert_eq!(Vec::from_iter(found[0].location().members()), ["payload", "usr/a.so"]);

    for cut in [start.clone(), [&start[..], &cpio[..cpio.len() - 20]].concat()] {
        assert_eq!(outcome(&walk(cut)).1[0].kind(), gfxbin::ErrorKind::Truncated);
    }
}

#[test]
fn a_uri_leads_back_to_its_entry_whatever_that_holds() {
    let bundle = Bundle::hip("k", &[])
        .entry(&hip_id("gfx900"), [])
        .entry(&hip_id("gfx906"), code_object("gfx906", "k"))
        .entry(&hip_id("gfx908"), gzip(b"not for us to open"))
        .entry("openmp-x86_64-pc-linux-gnu-", library("gfx942"));
    let embedded = [b"data", &bundle.binary()[..]].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, Elf::host(&[(".rodata", &embedded)]).build()).unwrap();
    let (found, _) = outcome(&Walk::new([file.path()]));
    assert_eq!(found.len(), 4);
    for image in found {
        let (again, _) = outcome(&Walk::new([Input::Uri(image.location().uri().unwrap())]));
        assert_eq!(Vec::from_iter(again.iter().map(|image| image.id())), [image.id()]);
    }
}

#[test]
fn a_zip_file_may_follow_a_script() {
    let app =
        [b"#!/usr/bin/env python3\n", &zip(true, &[("a.so", &library("gfx906"))])[..]].concat();
    assert_eq!(targets(&images(app)), ["gfx906"]);
}

#[test]
fn any_section_may_hold_code() {
    let data = [&[0x90; 37][..], &Bundle::hip("k", &["gfx906"]).binary(), &[0xc3]].concat();
    let (progbits, note, offloading) = (1, 7, 0x6fff_4c0b);
    for (name, kind, flags) in [
        (".text", progbits, 6),
        (".unloaded", progbits, 0),
        (".note.gpu", note, 2),
        (".images", offloading, 0),
    ] {
        let section = Section { kind, flags, ..Section::new(name, data.clone()) };
        let found = images(Elf { sections: vec![section], ..Elf::host(&[]) }.build());
        assert_eq!(targets(&found), ["gfx906"], "{name}");
        assert_eq!(found[0].location().section(), Some(name));
    }
}

#[test]
fn only_the_start_of_what_a_tool_generates_is_looked_at() {
    let bundle = Bundle::hip("k", &["gfx906"]).binary();
    let count = |sections: &[(&str, &[u8])]| images(Elf::host(sections).build()).len();
    let late = [&vec![1; 5 << 20], &bundle[..]].concat();
    assert_eq!(count(&[(".debug_info", &bundle)]), 1);
    assert_eq!(count(&[(".debug_info", &late)]), 0);
    assert_eq!(count(&[(".text", &late)]), 1);
    assert_eq!(count(&[(".text", &late), (".hip_fatbin", &bundle)]), 1);
    assert_eq!(count(&[(".text", &late[4 << 20..]), (".hip_fatbin", &bundle)]), 2);
}

#[test]
fn the_host_may_be_any_machine() {
    let bundle = Bundle::hip("k", &["gfx906"]).binary();
    let entry = format!("__CLANG_OFFLOAD_BUNDLE__{}", hip_id("gfx942"));
    let sections = [(".hip_fatbin", &bundle[..]), (&entry, b"BC\xc0\xde")];
    let mut hosts = vec![elf32_big_endian(&sections), dll(&sections)];
    hosts.extend([0x14c, 0xaa64, 0x166, 0x5064].map(|machine| coff_object(machine, &sections)));
    for host in hosts {
        let found = images(host);
        assert_eq!(targets(&found), ["gfx906", "gfx942"]);
        assert_eq!(found[0].location().section(), Some(".hip_fatbin"));
    }

    let mut gpu = CodeObject::new("gfx803");
    gpu.elf.sections.extend(sections.map(|(name, data)| Section::new(name, data)));
    assert_eq!(targets(&images(gpu.build())), ["gfx803", "gfx906", "gfx942"]);
}

#[test]
fn a_magic_among_strings_is_no_bundle() {
    let magic = "__CLANG_OFFLOAD_BUNDLE__";
    for after in [
        "\0\0\0\0hip\0amdgcn-amd-amdhsa-\0\0\0\0\0\0hip-spirv64-amd-amdhsa-unknown-amdgcnspirv",
        "\0\0\0\0\0\0\0\0hipv4-amdgcn-amd-amdhsa-host-x86_64-unknown-linux-gnu",
        "hip-amdgcn-amd-amdhsa--gfx942\0\0\0host-x86_64-unknown-linux-gnu",
    ] {
        let strings = format!("{magic}{after}{}", "\0".repeat(64));
        assert_eq!(images(Elf::host(&[(".rodata", strings.as_bytes())]).build()).len(), 0);
    }
    for text in [format!("{magic} starts a bundle.\n"), "CCOB\r\n".into(), "KPAK\n".into()] {
        assert_eq!(images(text).len(), 0);
    }
}

#[test]
fn a_damaged_bundle_among_data_is_still_damage() {
    let bundle = || Bundle::default().entry(&hip_id("gfx906"), "code");
    for damaged in [bundle().claim_count(usize::MAX), bundle().claim_size(usize::MAX)] {
        let data = [b"data", &damaged.binary()[..]].concat();
        assert_eq!(outcome(&walk(Elf::host(&[(".rodata", &data)]).build())).1.len(), 1);
    }
}

#[test]
fn what_kpack_leaves_in_a_dll_is_no_damage() {
    let marker = serde_json::json!({"kernel_name": "a.dll", "kpack_search_paths": ["a.kpack"]});
    let leftover = (".hip_fat", &b"\0\0\0the end of a code object"[..]);
    let mut found = walk(dll(&[leftover, (".kpackrf", &msgpack(&marker))])).images();
    assert!(found.next().is_none());
    assert_eq!(found.survey().moved[0].key, "a.dll");
    assert_eq!(outcome(&walk(dll(&[leftover]))).1.len(), 1);
}

#[test]
fn a_walk_takes_one_path_or_many() {
    let path = PathBuf::from(DEMO);
    let paths = vec![path.clone()];
    let walks = [
        Walk::new(DEMO),
        Walk::new(DEMO.to_owned()),
        Walk::new(Path::new(DEMO)),
        Walk::new(&path),
        Walk::new(path.clone()),
        Walk::new(Input::from(DEMO)),
        Walk::new([DEMO]),
        Walk::new([path.as_os_str()]),
        Walk::new(paths.first_chunk::<1>().unwrap()),
        Walk::new(&paths[..]),
        Walk::new(&paths),
        Walk::new(paths.clone()),
        Walk::new(paths.iter().map(PathBuf::as_path)),
        Walk::new(Some(DEMO)),
        Walk::new(BTreeSet::from([DEMO])),
        Walk::new(&HashSet::from([path.clone()])),
    ];
    for (case, walk) in walks.iter().enumerate() {
        assert_eq!(outcome(walk).0.len(), 3, "case {case}");
    }
}

#[test]
fn a_job_may_borrow_and_have_its_own_error() {
    type AnyError = Box<dyn std::error::Error + Send + Sync>;
    let good = Bundle::hip("k", &["gfx906", "gfx942"]).binary();
    let walk = walk(zip(true, &[("good", &good), ("cut", &good[..30])]));
    let refused = String::from("gfx942");
    let results = walk.map_images(|image| match image.target().unwrap().as_str() {
        target if target == refused => Err(AnyError::from("not this one")),
        target => Ok(target.to_owned()),
    });
    let [Ok(target), Err(own), Err(damage)] = &results[..] else { panic!("{results:?}") };
    assert_eq!(target, "gfx906");
    assert_eq!(own.to_string(), "not this one");
    assert!(damage.is::<gfxbin::Error>());

    let failure = gfxbin::Error::new(gfxbin::ErrorKind::Unsupported, "no");
    let results = walk.map_images(|_| Err::<(), _>(failure.clone()));
    assert_eq!(results[0].as_ref().unwrap_err().location().unwrap().file(), "input!good");
}
