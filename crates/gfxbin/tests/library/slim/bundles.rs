//! What is kept, and in which form.

use gfxbin::bundle::Form;
use gfxbin::edit::slim::{Reason, SlimOptions};
use gfxbin::{ErrorKind, ImageSet};
use gfxbin_testkit::{
    Bundle, Compressed, Elf, HOST, code_object, cpio, gzip, hip_id, offload_binary, padded, zip,
};

use super::{drop_only, keep, keep_and_drop, left, refusal, slim};
use crate::support::walk;

const SPIRV: &str = "hipv4-spirv64-amd-amdhsa--amdgcnspirv";

/// A bundle whose payloads are just the names of their targets.
fn named(targets: &str) -> Bundle {
    targets.split(' ').fold(Bundle::default().entry(HOST, []), |bundle, target| match target {
        "amdgcnspirv" => bundle.entry(SPIRV, target),
        _ => bundle.entry(&hip_id(target), target),
    })
}

#[test]
fn what_the_runtime_could_choose_is_kept() {
    let all =
        named("gfx90a:xnack+ gfx90a:xnack- gfx1100 gfx11-generic amdgcnspirv gfx9999").binary();
    for (gpus, expected) in [
        ("gfx90a", "gfx90a:xnack+ gfx90a:xnack-"),
        ("GFX90A:xnack-", "gfx90a:xnack-"),
        ("gfx1100", "gfx1100"),
        ("gfx1151", "gfx11-generic"),
        ("gfx1030", "amdgcnspirv"),
        ("gfx110*", "gfx1100 gfx11-generic"),
        ("gfx1100,gfx9999", "gfx1100 gfx9999"),
    ] {
        assert_eq!(left(&keep(gpus), &all), expected, "{gpus}");
    }
    assert_eq!(left(&drop_only("gfx9*,amdgcnspirv"), &all), "gfx1100 gfx11-generic");
    assert_eq!(left(&keep_and_drop("gfx1100", "gfx1100"), &all), "gfx11-generic");
    refusal(&keep("gfx11000"), &all, "no code for gfx11000");
    refusal(&drop_only("*"), &all, "no GPU code would be left");
}

#[test]
fn what_cannot_be_ruled_out_is_kept() {
    for (gpu, entry) in [
        ("gfx1201", "gfx12-9-generic"),
        ("gfx1201", "gfx99-generic"),
        ("gfx1201", "gfx1201-b1"),
        ("gfx1201", "gfx1201_v2"),
        ("gfx1201-b1", "gfx1201"),
        ("gfx1201-b1", "gfx12-generic"),
        ("gfx1159", "gfx11-generic"),
        ("gfx1400", "gfx14-generic"),
        ("gfx1400", "amdgcnspirv"),
        ("gfx14*", "gfx12-generic"),
        ("gfx1400:xnack-", "gfx1400:sramecc+:xnack-"),
        ("gfx90a:xnack-", "gfx90a:turbo+:xnack-"),
        ("gfx1151", "gfx11-generic:turbo+"),
    ] {
        let own = gpu.replace('*', "00");
        let bundles = [named(&own), named(&format!("gfx803 {entry}"))].map(|b| b.aligned(4096));
        let input = padded(4096, &[&bundles[0], &bundles[1]]);
        assert_eq!(left(&keep(gpu), &input), format!("{own} {entry}"), "{gpu}");
    }

    let garbled = named("gfx803 gfx942").entry("nonsense", code_object("gfx906", "k")).binary();
    let (output, report) = slim(&keep("gfx942"), &garbled);
    assert_eq!(left(&keep("gfx942"), &output), "gfx942 gfx906");
    assert_eq!(report.files[0].untouched[0].reason, Reason::Unknown);

    let newer = named("gfx942 gfx99-generic gfx9999 gfx942:turbo+:xnack+").binary();
    assert_eq!(left(&keep("gfx942:xnack-"), &newer), "gfx942 gfx99-generic");
    assert_eq!(left(&keep_and_drop("gfx942:xnack-", "gfx99*"), &newer), "gfx942");
}

#[test]
fn dropping_spares_a_generic_target_that_other_gpus_need() {
    let all = named("gfx942 gfx1100 gfx11-generic").binary();
    for (dropped, expected) in [
        ("gfx1100", "gfx942 gfx11-generic"),
        ("gfx11[!5]*", "gfx942 gfx11-generic"),
        ("gfx1[01]*", "gfx942"),
        ("gfx11*", "gfx942"),
        ("*-generic", "gfx942 gfx1100"),
    ] {
        assert_eq!(left(&drop_only(dropped), &all), expected, "{dropped}");
    }
}

#[test]
fn another_vendors_entry_goes_only_by_name() {
    let mixed = named("gfx906 gfx1100").entry("openmp-nvptx64-nvidia-cuda--sm_70", "ptx").binary();
    assert_eq!(left(&keep("gfx906"), &mixed), "gfx906 sm_70");
    assert_eq!(left(&keep_and_drop("gfx906", "sm_*"), &mixed), "gfx906");
}

#[test]
fn a_gpu_with_no_code_is_refused_and_a_bundle_with_none_is_named() {
    let both =
        padded(4096, &[&named("gfx906 gfx1100").aligned(4096), &named("gfx906").aligned(4096)]);
    let error =
        refusal(&keep("gfx1100,gfx942"), &both, "for gfx942; the input has gfx906, gfx1100");
    assert_eq!(error.kind(), ErrorKind::NoMatch);

    let (output, report) = slim(&keep("gfx1100"), &both);
    let emptied = Bundle::default().entry(HOST, []).aligned(4096);
    assert!(output == padded(4096, &[&named("gfx1100").aligned(4096), &emptied]));
    let lack = &report.files[0].lacking[0];
    assert_eq!((&*lack.gpu, &lack.bundles[..]), ("gfx1100", &[1][..]));
}

#[test]
fn a_plain_bundle_becomes_what_its_maker_would_have_written() {
    let (all, kept) = (named("gfx906 gfx1100 gfx1201"), named("gfx1100"));
    let forms: [fn(&Bundle) -> Vec<u8>; 3] =
        [Bundle::binary, |b| b.aligned(4096), |b| b.text("//").into()];
    for form in forms {
        assert_eq!(slim(&keep("gfx1100"), &form(&all)).0, form(&kept));
    }
}

fn header(data: &[u8]) -> gfxbin::bundle::CompressedHeader {
    match walk(data).image_sets().next() {
        Some(Ok(ImageSet::Bundle(gfxbin::Bundle { form: Form::Compressed(header), .. }))) => header,
        other => panic!("{other:?} is no compressed bundle"),
    }
}

#[test]
fn a_compressed_bundle_keeps_its_version_and_method() {
    for (version, zlib) in [(1, false), (2, false), (2, true), (3, false)] {
        for form in [|b: Bundle| b.aligned(4096), |b: Bundle| b.text(";").into()] {
            let input = Compressed { version, zlib, ..Default::default() }
                .of(&form(named("gfx906 gfx1100")));
            let (output, report) = slim(&SlimOptions { compress: true, ..keep("gfx906") }, &input);
            let (old, new) = (header(&input), header(&output));
            assert_eq!((new.version, new.method), (old.version, old.method));
            assert_eq!(*new.inflate(&output).unwrap(), form(named("gfx906")));
            assert_eq!(report.files[0].bundles_compressed, 0);
        }
    }
}

#[test]
fn compressing_writes_version_2_unless_the_runtime_would_lose_an_entry() {
    let (compress, plain) =
        (SlimOptions { compress: true, ..SlimOptions::default() }, named("gfx906").aligned(4096));
    let (output, report) = slim(&compress, &plain);
    assert_eq!((header(&output).version, report.files[0].bundles_compressed), (2, 1));
    assert_eq!(*header(&output).inflate(&output).unwrap(), plain);

    let hcc = named("gfx906").entry("hcc-amdgcn-amd-amdhsa--gfx803", "code").aligned(4096);
    assert_eq!(slim(&compress, &hcc).0, hcc);
}

#[test]
fn offload_binaries_go_whole() {
    let blob = |arch| offload_binary(1, &[(arch, b"code")]);
    let (output, report) = slim(&keep("gfx1100"), &[blob("gfx906"), blob("gfx1100")].concat());
    assert_eq!((output, &report.files[0].lacking[..]), (blob("gfx1100"), &[][..]));
}

#[test]
fn code_that_cannot_go_safely_stays_and_is_reported() {
    let (wanted, unwanted) = (code_object("gfx1100", "k"), code_object("gfx906", "k"));
    let bundle = Bundle::hip("k", &["gfx906", "gfx1100"]).binary();
    let blobs =
        [offload_binary(1, &[("gfx906", &unwanted)]), offload_binary(1, &[("gfx1100", &wanted)])];
    for (input, reason) in [
        (Elf::host(&[(".rodata", &padded(8, &[&wanted, &unwanted]))]).build(), Reason::Embedded),
        (Elf::host(&[(".rodata", &bundle)]).build(), Reason::Embedded),
        (Elf::host(&[(".llvm.offloading", &blobs.concat())]).build(), Reason::OffloadBinary),
        (offload_binary(2, &[("gfx906", &unwanted), ("gfx1100", &wanted)]), Reason::OffloadBinary),
        (Elf::host(&[(".anything", &bundle)]).build(), Reason::Embedded),
        (Bundle::default().entry(&hip_id("gfx1100"), &*bundle).binary(), Reason::Embedded),
        (cpio(&[("a", &bundle)]), Reason::Packaged),
    ] {
        let (output, report) = slim(&keep("gfx1100"), &input);
        let [untouched] = &report.files[0].untouched[..] else { panic!("{report:?}") };
        assert_eq!((untouched.reason, untouched.bytes), (reason, unwanted.len() as u64));
        assert!(output == input);
    }
}

#[test]
fn what_shares_a_section_with_bundles_is_never_lost() {
    let bundle = Bundle::hip("k", &["gfx906", "gfx1100"]).binary();
    for neighbour in [b"a neighbour".to_vec(), gzip(&bundle), zip(false, &[("a", &bundle)])] {
        let contents = padded(4096, &[&bundle, &neighbour]);
        let object = Elf::host(&[(".hip_fatbin", &contents), (".data", &neighbour)]).build();
        for input in [contents, object] {
            let settings = SlimOptions { skip_refused: true, ..keep("gfx110*") };
            let output = slim(&settings, &input).0;
            let copies = |data| memchr::memmem::find_iter(data, &neighbour).count();
            assert_eq!(copies(&output), copies(&input));
        }
    }
}

#[test]
fn damage_is_refused_but_a_fault_in_kept_code_is_not_ours() {
    let bundle = Bundle::hip("k", &["gfx906", "gfx1100"]).binary();
    assert_eq!(
        refusal(&keep("gfx906"), &bundle[..bundle.len() - 1], "truncated").kind(),
        ErrorKind::Truncated
    );

    let shared = named("gfx906").entry(&hip_id("gfx1100"), [1; 999]).entry(&hip_id("gfx1101"), []);
    let start = shared.binary().len() - 999;
    refusal(&keep("gfx110*"), &shared.claim_offset(start).claim_size(999).binary(), "overlap");

    let mislabelled =
        named("gfx906").entry(&hip_id("gfx1100"), code_object("gfx942", "k")).binary();
    assert!(
        gfxbin::analysis::verify::verify(&walk(&*mislabelled), gfxbin::KernelFilter::default())
            .count()
            > 0
    );
    assert_eq!(left(&keep("gfx1100"), &mislabelled), "gfx1100");
}
