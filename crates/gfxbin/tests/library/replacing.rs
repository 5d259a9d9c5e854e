//! Putting code objects back. Whether the results load is shown by `cargo xtask conformance edit`.

use std::path::Path;

use gfxbin::edit::replace::{
    Breach, Incompatible, ReplaceOptions, WriteMode, check_replaceable, image_to_replace, replace,
    replace_in_memory,
};
use gfxbin::plumbing::elf::Elf;
use gfxbin::{ErrorKind, Input, Result, Walk, asm};
use gfxbin_testkit::{
    Bundle, CodeObject, OciLayout, aks2, ar, code_object, gzip, kpack, miopen_cache,
    offload_binary, patched, rocfft_cache, sha256, tar, zip,
};
use object::elf::{PT_LOAD, PT_NOTE};
use serde_json::json;

use crate::linked::{LINKED, fixture, loaded, registered_code, section};
use crate::support::{images, payloads, targets, walk};

/// The same code object with `extra` bytes that nothing refers to, and that do not compress.
fn grown(code: &[u8], extra: usize) -> Vec<u8> {
    let noise = (0..extra as u64).map(|at| (at * at).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56);
    let mut grown = code.to_vec();
    grown.extend(noise.map(|byte| byte as u8));
    // With the section header table last, the noise is inside the ELF file.
    let table = Elf::parse(code).unwrap().header.section_table;
    grown.resize(grown.len().next_multiple_of(8), 0);
    let table_offset = grown.len() as u64;
    grown.extend(table.of(code, "").unwrap());
    patched(grown, 40, &table_offset.to_le_bytes())
}

fn try_replace(file: &[u8], index: usize, new: &[u8], force: bool) -> Result<Vec<u8>> {
    let options = ReplaceOptions { force, ..ReplaceOptions::default() };
    let new = replace_in_memory(file.to_vec(), &images(file)[index], new.to_vec(), &options)?;
    Ok(new.to_vec())
}

/// Grows one image, and checks that it alone has changed.
#[track_caller]
fn grow(file: &[u8], index: usize, extra: usize) -> Vec<u8> {
    let mut expected = payloads(&images(file));
    expected[index] = grown(&expected[index], extra);
    let output = try_replace(file, index, &expected[index], false).unwrap();
    assert!(payloads(&images(&*output)) == expected);
    output
}

#[track_caller]
fn breaches(old: &[u8], new: &[u8]) -> Vec<Breach> {
    assert_eq!(try_replace(old, 0, new, true).unwrap(), new);
    try_replace(old, 0, new, false).unwrap_err().detail::<Incompatible>().unwrap().0.clone()
}

#[test]
fn an_image_grows_in_every_kind_of_file() {
    let bundle = Bundle::hip("k", &["gfx906", "gfx1100"]);
    let old = code_object("gfx906", "k");
    let other = code_object("gfx1100", "k");
    let two = [("gfx906", &old[..]), ("gfx1100", &other[..])];
    let library = fixture("linked/lld.so");
    for file in [
        old.clone(),
        bundle.binary(),
        bundle.compressed(),
        offload_binary(1, &two[..1]),
        offload_binary(2, &two),
        ar(&[("a.o", &fixture("unit.obj")), ("b.o", &bundle.binary())]),
        zip(true, &[("lib/a.so", &library), ("lib/b.so", &library)]),
        aks2(&[("a--Arch_gfx906", &old), ("a--Arch_gfx1100", &other)]),
        kpack(true, &[("a#0", "gfx906", &old), ("b#0", "gfx906", &old)]),
        miopen_cache(true, &[("a.o", "-mcpu=gfx906", &old), ("b.o", "-mcpu=gfx906", &old)]),
        rocfft_cache(&[("a", "gfx906", &old), ("a", "gfx1100", &other)]),
        fixture("unit.obj"),
        fixture("unit.dll"),
    ] {
        let last = images(&*file).len() - 1;
        for extra in [0, 100, 50_000] {
            grow(&grow(&file, 0, extra), last, extra);
        }
    }
}

#[test]
fn an_image_folder_follows_its_layer_and_keeps_the_others() {
    let old = code_object("gfx906", "k");
    let new = grown(&old, 100);
    let base = tar(&[("cache", b"deleted later")]);
    let layout = OciLayout::of(&[&base, &tar(&[("k.co", &old), (".wh.cache", b"")])]);
    for is_named_by_uri in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        layout.write_to(folder.path());
        let only_image = |walk: Walk| walk.images().next().unwrap().unwrap();
        let mut image = only_image(Walk::new(folder.path()));
        if is_named_by_uri {
            image = only_image(Walk::new(Input::Uri(image.location().uri().unwrap())));
        }
        replace(&image, new.clone(), &WriteMode::InPlace, &ReplaceOptions::default()).unwrap();
        assert!(*only_image(Walk::new(folder.path())).data().unwrap() == *new);
        assert!(folder.path().join("blobs/sha256").join(sha256(&gzip(&base))).exists());
    }
}

#[test]
fn each_wrapper_leads_to_its_own_code_after_the_section_has_moved() {
    for name in ["linked/relr.so", "linked/lld.so", "linked/rdc.so", "linked/no-spare-header.so"] {
        let input = fixture(name);
        let other_gpu = targets(&images(&*input)).iter().position(|&gpu| gpu == "gfx1100");
        let output = grow(&input, other_gpu.unwrap(), 50_000);
        assert!(section(&output, ".hip_fatbin").address > section(&input, ".hip_fatbin").address);
        assert!(output.len() < input.len() + 50_000 + 4 * 4096, "{name}: the old bytes stay");

        assert!(registered_code(&output) == registered_code(&input), "{name}");
        let notes = |data| {
            let segments = Elf::parse(data).unwrap().segments().unwrap();
            let notes = segments.into_iter().filter(|segment| segment.kind == PT_NOTE);
            notes
                .map(|note| &loaded(data, note.address)[..note.span.size as usize])
                .collect::<Vec<_>>()
        };
        assert_eq!(notes(&output), notes(&input), "{name}");

        // Now that it is last, the section grows where it is.
        let again = grow(&output, 0, 50_000);
        let loads = |data| {
            let segments = Elf::parse(data).unwrap().segments().unwrap();
            segments
                .iter()
                .filter(|segment| segment.kind == PT_LOAD)
                .map(|load| load.address)
                .collect::<Vec<_>>()
        };
        assert!(loads(&again) == loads(&output) && loads(&output).is_sorted(), "{name}");
    }
}

#[test]
fn a_static_program_with_no_room_for_headers_is_refused() {
    let input = fixture("linked/fixed-address");
    let new = grown(&payloads(&images(&*input))[0], 50_000);
    let error = try_replace(&input, 0, &new, false).unwrap_err();
    assert!(error.cause().starts_with("no program header can be spared"), "{error}");
}

#[test]
fn the_same_code_gives_the_same_file() {
    for name in LINKED.into_iter().chain(["unit.dll"]) {
        let input = fixture(name);
        let code = payloads(&images(&*input)).remove(0);
        assert!(try_replace(&input, 0, &code, false).unwrap() == input, "{name}");
    }
}

#[test]
fn embedded_code_is_replaced_only_by_what_fits() {
    let small = code_object("gfx906", "k");
    let large = grown(&small, 1000);
    let host = |code: &[u8]| {
        let data = [&[7; 64], code, &[7; 64]].concat();
        gfxbin_testkit::Elf::host(&[(".rodata", &data)]).build()
    };
    let output = try_replace(&host(&large), 0, &small, false).unwrap();
    assert!(output.len() == host(&large).len() && payloads(&images(output)) == [small.clone()]);
    let error = try_replace(&host(&small), 0, &large, true).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains("cannot grow"));
}

#[test]
fn code_that_the_host_could_not_use_is_refused_unless_forced() {
    let argument =
        |offset, size, kind| json!({".offset": offset, ".size": size, ".value_kind": kind});
    let taking = |arguments: &[serde_json::Value], size: u64| {
        let changes = json!({".args": arguments, ".kernarg_segment_size": size});
        CodeObject::new("gfx906").kernel("k", changes).build()
    };
    let int = argument(0, 4, "by_value");
    let old = taking(std::slice::from_ref(&int), 8);

    assert!(matches!(breaches(&old, &code_object("gfx942", "k"))[0], Breach::Target { .. }));
    assert_eq!(breaches(&old, &code_object("gfx906", "j")), [Breach::Kernel { name: "k".into() }]);
    for (new, words) in [
        (taking(&[argument(0, 8, "by_value")], 8), "takes argument 1 as a by_value of 8 bytes"),
        (taking(&[int.clone(), argument(4, 4, "by_value")], 8), "it took no argument 2"),
        (taking(std::slice::from_ref(&int), 16), "it took 8 bytes, and takes 16 bytes"),
    ] {
        let breach = breaches(&old, &new).remove(0).to_string();
        assert!(breach.contains(words), "{breach}");
    }
    let cut = &old[..old.len() - 1];
    assert!(try_replace(&old, 0, cut, true).unwrap_err().to_string().starts_with("the new code"));
}

#[test]
fn a_kernel_must_stay_in_an_executable_section() {
    for shared in [true, false] {
        let [old, new] = [".text", ".rodata"].map(|section| {
            let text = format!(
                ".amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"\n{section}\n.p2align 8\n.globl k\n\
                 .type k,@function\nk: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
                 .amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel"
            );
            asm::assemble(&text, &asm::Options { shared, ..asm::Options::default() }).unwrap()
        });
        assert!(matches!(breaches(&old, &new)[..], [Breach::Fault(_)]), "shared: {shared}");
    }
}

#[test]
fn a_package_is_tried_before_there_is_new_code() {
    let code = code_object("gfx906", "k");
    let folder = tempfile::tempdir().unwrap();
    let check = |path: &Path| {
        check_replaceable(&Walk::new(path).images().next().unwrap().unwrap(), &WriteMode::InPlace)
    };
    let file = folder.path().join("package");
    let layer = tar(&[("k.co", &code)]);
    for package in [zip(true, &[("k.co", &code)]), ar(&[("k.o", &code)]), gzip(&layer), gzip(&code)]
    {
        std::fs::write(&file, &package).unwrap();
        check(&file).unwrap();
        assert!(std::fs::read(&file).unwrap() == package);
    }
    let image = tempfile::tempdir().unwrap();
    OciLayout::of(&[&layer]).write_to(image.path());
    check(image.path()).unwrap();

    let signed = zip(true, &[("k.co", &code), ("k-1.dist-info/RECORD.jws", b"")]);
    std::fs::write(&file, gzip(&tar(&[("k.whl", &signed)]))).unwrap();
    assert!(check(&file).unwrap_err().cause().contains("signs it"));
}

#[test]
fn the_new_code_tells_which_image_it_is_for() {
    let library = fixture("linked/lld.so");
    for image in images(&*library) {
        let chosen = image_to_replace(&walk(&*library), &image.data().unwrap()).unwrap();
        assert_eq!(chosen.location(), image.location());
    }
    let stranger = code_object("gfx906", "other").into();
    assert_eq!(
        image_to_replace(&walk(&*library), &stranger).unwrap_err().kind(),
        ErrorKind::NoMatch
    );
    let twice = zip(false, &[("a.so", &library), ("b.so", &library)]);
    let error = image_to_replace(&walk(twice), &images(library)[0].data().unwrap()).unwrap_err();
    assert!(error.cause().starts_with("2 images"), "{error}");
}

#[test]
fn a_file_that_has_changed_meanwhile_is_left_alone() {
    let old = code_object("gfx906", "a");
    let options = ReplaceOptions::default();
    let other = code_object("gfx906", "b");
    let error = replace_in_memory(other, &images(&*old)[0], old.clone(), &options).unwrap_err();
    assert!(error.cause().contains("no longer"), "{error}");
}

#[test]
fn no_damage_to_the_headers_causes_a_panic() {
    let mut outcomes = [0, 0];
    for name in ["linked/relr.so", "unit.dll"] {
        let input = fixture(name);
        let old = images(&*input).remove(0);
        let new = grown(&old.data().unwrap(), 10_000);
        let options = ReplaceOptions { threads: 1.try_into().ok(), ..ReplaceOptions::default() };
        for offset in (0..640).step_by(8) {
            for value in [&[0; 4][..], &[0xff; 8]] {
                let damaged = patched(input.clone(), offset, value);
                let outcome = replace_in_memory(damaged, &old, new.clone(), &options);
                outcomes[usize::from(outcome.is_ok())] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}
