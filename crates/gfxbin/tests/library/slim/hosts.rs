//! Libraries, programs and objects that real compilers and linkers wrote.

use gfxbin::edit::slim::SlimOptions;
use gfxbin::plumbing::elf::Elf;
use gfxbin::{ErrorKind, Span};
use gfxbin_testkit::{Bundle, patched};
use object::elf::SHF_ALLOC;

use super::{keep, left, refusal, slim, try_slim};
use crate::linked::{LINKED, fixture, loaded, registered_code, relocation, section};
use crate::support::{images, payloads};

#[test]
fn each_wrapper_leads_to_its_own_code_and_nothing_else_moves() {
    for (name, compress) in LINKED.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        let (input, settings) = (fixture(name), SlimOptions { compress, ..keep("gfx906") });
        let output = slim(&settings, &input).0;
        assert!(output.len() + 4096 <= input.len(), "{name}");
        assert!(!left(&settings, &input).contains("gfx1100"));

        assert!(registered_code(&output) == registered_code(&input), "{name}");
        let patched_tables = [&b".hip_fatbin"[..], b".hipFatBinSegment", b".rela.dyn", b".dynsym"];
        for old in Elf::parse(&input).unwrap().sections().unwrap() {
            if old.flags.contains(SHF_ALLOC)
                && old.has_contents()
                && !patched_tables.contains(&old.name)
            {
                let bytes = old.span.of(&input, "").unwrap();
                assert!(loaded(&output, old.address).starts_with(bytes), "{name}: {old:?}");
            }
        }
    }
}

#[test]
fn stripping_removes_dwarf_and_nothing_else() {
    let input = fixture("linked/relr.so");
    let (output, report) =
        slim(&SlimOptions { strip_debug: true, ..SlimOptions::default() }, &input);
    let (before, after) = (payloads(&images(input)), payloads(&images(output)));
    let lost = before.concat().len() - after.concat().len();
    assert!(lost > 0 && report.files[0].debug_bytes == lost as u64);
    for (before, after) in before.iter().zip(&after) {
        let names = |data| -> Vec<_> {
            Elf::parse(data).unwrap().sections().unwrap().iter().map(|s| s.name).collect()
        };
        let mut expected = names(before);
        expected.retain(|name| !name.starts_with(b".debug_"));
        assert!(names(after) == expected && expected.contains(&&b".symtab"[..]));
        let segments = Elf::parse(before).unwrap().segments().unwrap();
        let loaded = 64..segments.iter().map(|segment| segment.span.end()).max().unwrap() as usize;
        assert!(before[loaded.clone()] == after[loaded]);
    }
    // The same happens to a code object that is a file of its own.
    assert!(
        slim(&SlimOptions { strip_debug: true, ..SlimOptions::default() }, &before[0]).0
            == after[0]
    );
}

#[test]
fn objects_and_windows_files_lose_the_other_gpus() {
    for name in ["rdc.o", "new-driver.o", "unit.obj", "unit.dll"] {
        let input = fixture(name);
        let output = slim(&keep("gfx906"), &input).0;
        let mut expected = images(&*input);
        expected.retain(|image| image.target().unwrap().as_str() == "gfx906");
        assert!(output.len() + 2048 < input.len(), "{name}");
        assert!(payloads(&images(output)) == payloads(&expected), "{name}");
    }
}

#[test]
fn a_layout_that_is_not_understood_is_refused() {
    let library = fixture("linked/lld.so");
    let wrappers = section(&library, ".hipFatBinSegment");
    let (bundles, constructors) =
        (section(&library, ".hip_fatbin"), section(&library, ".init_array"));
    let repointed = |place: u64, to: u64| {
        let addend = relocation(&library, place).unwrap() + 16;
        patched(library.clone(), addend as usize, &to.to_le_bytes())
    };
    let bundle = Bundle::hip("k", &["gfx906", "gfx1100"]).binary();
    let signed = gfxbin_testkit::Elf::host(&[(".hip_fatbin", &bundle), (".signature", b"me")]);
    let dll = fixture("unit.dll");
    let certificates = usize::from(dll[0x3c]) + 24 + 112 + 4 * 8;
    for (input, words) in [
        (fixture("linked/no-spare-header.so"), "no program header can be spared"),
        (repointed(constructors.address, bundles.address + 4096), "other than a wrapper refers"),
        (repointed(wrappers.address + 32, bundles.address), "no wrapper leads to this bundle"),
        (
            patched(library.clone(), wrappers.span.offset as usize + 4, &[2]),
            "unknown magic or version",
        ),
        (patched(library.clone(), 18, &[21]), "only x86-64 and AArch64"),
        ([&library[..], b"~Module signature appended~\n"].concat(), "28 bytes are appended"),
        ([&dll[..], b"installer"].concat(), "9 bytes are appended"),
        (signed.build(), "the file is signed"),
        (patched(dll.clone(), certificates, &[0, 4, 0, 0, 8]), "the file is signed"),
    ] {
        assert_eq!(refusal(&keep("gfx906"), &input, words).kind(), ErrorKind::Unsupported);
        let (output, report) = slim(&SlimOptions { skip_refused: true, ..keep("gfx906") }, &input);
        assert!(output == input && report.files[0].skipped.as_ref().unwrap().contains(words));
        // Where there is nothing to take out, there is nothing to refuse.
        assert!(slim(&keep("gfx906,gfx1100"), &input).0 == input);
    }
}

#[test]
fn no_damage_to_the_headers_causes_a_panic() {
    let (library, dll, object) =
        (fixture("linked/rdc.so"), fixture("unit.dll"), fixture("unit.obj"));
    let header = Elf::parse(&library).unwrap().header;
    let start = Span::new(0, 640);
    let mut outcomes = [0, 0];
    for (input, area) in
        [(&library, start), (&library, header.section_table), (&dll, start), (&object, start)]
    {
        for offset in (area.offset..area.end() - 8).step_by(4) {
            for value in [&[0; 4][..], &[0xff; 8]] {
                let damaged = patched(input.clone(), offset as usize, value);
                let settings = SlimOptions { threads: 1.try_into().ok(), ..keep("gfx906") };
                outcomes[usize::from(try_slim(&settings, &damaged).is_ok())] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
