//! `gfxbin runs-on`

use gfxbin::TargetId;
use gfxbin::plumbing::EntryId;
use gfxbin_testkit::{
    Bundle, CodeObject, Compressed, FIXTURES, HOST, code_object, hip_id, msgpack, padded, patched,
    zip,
};
use gfxbin_testkit::{Elf, Section};
use serde_json::json;

use crate::harness::{Output, Sandbox};

const SPIRV_ID: &str = "hipv4-spirv64-amd-amdhsa--amdgcnspirv";
const SPIRV: [u8; 4] = [0x03, 0x02, 0x23, 0x07];

/// A code object that any mode of the target's processor loads, so that its entry's ID decides.
fn loadable(target: &str) -> CodeObject {
    let mut object = CodeObject::new("gfx1100").kernel("k", json!({}));
    let gpu = TargetId::from_stored(target).processor();
    object.elf.flags = gpu.map_or(0xfe, |gpu| gpu.elf_machine.into());
    if target.contains("-generic") {
        object.elf.abi_version = 4;
        object.elf.flags |= 1 << 24;
    }
    object
}

fn bundle(targets: &[&str]) -> Bundle {
    let host = Bundle::default().entry(HOST, "");
    targets.iter().fold(host, |all, target| all.entry(&hip_id(target), loadable(target).build()))
}

/// A gfx1100 object in which a dynamic relocation needs the undefined symbol `k`.
pub fn with_undefined_symbol() -> Vec<u8> {
    const R_AMDGPU_ABS64: u64 = 3;
    const SHT_RELA: usize = 4;
    let rela = [0, 1 << 32 | R_AMDGPU_ABS64, 0].map(u64::to_le_bytes).concat();
    let mut object = loadable("gfx1100");
    object.elf.sections.push(Section {
        kind: SHT_RELA,
        link: 4,
        ..Section::new(".rela.dyn", rela)
    });
    let data = object.build();
    let st_shndx = symbol_offset(&data, ".dynsym", 1) + 6;
    patched(data, st_shndx, &[0, 0])
}

/// A gfx1100 object whose descriptor is `STB_LOCAL`.
pub fn with_local_descriptor() -> Vec<u8> {
    let data = loadable("gfx1100").build();
    let st_info = symbol_offset(&data, ".symtab", 2) + 4;
    patched(data, st_info, &[0x01])
}

/// A gfx1100 object whose kernel is `STT_NOTYPE` among the dynamic symbols.
pub fn with_untyped_kernel() -> Vec<u8> {
    let data = loadable("gfx1100").build();
    let st_info = symbol_offset(&data, ".dynsym", 1) + 4;
    patched(data, st_info, &[0x10])
}

fn with_misnamed_kernel() -> Vec<u8> {
    let data = loadable("gfx1100").build();
    let entry = b".name\xa1k";
    let start = data.windows(entry.len()).position(|window| window == entry).unwrap();
    patched(data, start + entry.len() - 1, b"x")
}

fn symbol_offset(object: &[u8], table: &str, index: usize) -> usize {
    let sections = gfxbin::plumbing::elf::Elf::parse(object).unwrap().sections().unwrap();
    let table = sections.iter().find(|section| section.name == table.as_bytes()).unwrap();
    table.span.offset as usize + 24 * index
}

#[track_caller]
fn answers(gpu: &str, data: impl AsRef<[u8]>, status: i32, words: &[&str]) -> Output {
    let output = Sandbox::new().with("input", data).run(&format!("runs-on {gpu} input"));
    assert!(words.iter().all(|word| output.stdout.contains(word)), "{}", output.stdout);
    output.says(status, "")
}

#[test]
fn the_choice_is_the_one_that_comgr_made() {
    let recorded = std::fs::read_to_string(format!("{FIXTURES}/notes/choices.txt")).unwrap();
    for line in recorded.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let code = |id| loadable(EntryId::parse(id).target).build();
        let bundle = words[2..].iter().fold(Bundle::default(), |all, id| all.entry(id, code(id)));
        let sandbox = Sandbox::new().with("input", bundle.binary());
        let output = sandbox.run(&format!("runs-on {} input --json", words[0]));
        let expected = words[1].parse().map_or("null", |number: usize| words[number + 1]);
        assert_eq!(output.column("id"), [expected], "{line}");
        assert_eq!(output.status, i32::from(expected == "null"));
    }
}

#[test]
fn the_processor_comes_before_its_generic_target_and_spirv() {
    let data = bundle(&["gfx11-generic", "gfx1100"]).entry(SPIRV_ID, SPIRV).binary();
    answers("gfx1100", &data, 0, &["--gfx1100"]);
    answers("gfx1101", &data, 0, &["--gfx11-generic", "ROCm 6.4"]);
    answers("gfx942", &data, 0, &["SPIR-V"]);
    answers("gfx900", bundle(&["gfx9-generic"]).binary(), 0, &[]);
    answers("gfx906", bundle(&["gfx9-generic"]).binary(), 1, &["sramecc"]);
}

#[test]
fn a_no_says_why_and_what_is_there() {
    let data = bundle(&["gfx90a:xnack+", "gfx11-generic"]).binary();
    answers("gfx1030", &data, 1, &["no code for gfx1030", "gfx90a:xnack+ and gfx11-generic"]);
    answers("gfx90a:sramecc+:xnack-", &data, 1, &["needs xnack+, but the GPU has xnack-"]);
    let mislabelled = Bundle::default().entry(&hip_id("gfx942"), code_object("gfx90a", "k"));
    answers("gfx942", mislabelled.binary(), 1, &["refused", "header says gfx90a"]);
}

#[test]
fn an_open_mode_is_taken_as_usual_and_the_other_is_told() {
    answers("MI250X", bundle(&["gfx90a:xnack+"]).binary(), 1, &["loads with xnack+"]);
    answers("MI250X", bundle(&["gfx90a:xnack-"]).binary(), 0, &["does not load with xnack+"]);
    answers("gfx906", bundle(&["gfx906:sramecc+"]).binary(), 0, &["does not load with sramecc-"]);
    let both = answers("gfx90a", bundle(&["gfx90a:xnack+", "gfx90a:xnack-"]).binary(), 0, &[]);
    assert!(!both.stdout.contains("depends"));
}

#[test]
fn plain_and_compressed_bundles_have_their_own_matchers() {
    let old = Bundle::default().entry("hip-amdgcn-amd-amdhsa-gfx1030", loadable("gfx1030").build());
    answers("gfx1030 --rocm 5.7", old.binary(), 0, &[]);
    answers("gfx1030", old.binary(), 1, &["passed over", "ROCm 5.7"]);
    answers("gfx1030", old.compressed(), 0, &["ROCm 6.2"]);
    let long = bundle(&[["gfx1100"; 80].as_slice(), &["gfx1030"]].concat());
    answers("gfx1030", long.binary(), 1, &["4096"]);
}

#[test]
fn every_bundle_needs_code_but_one_file_of_a_set_is_enough() {
    let (wide, narrow) = (bundle(&["gfx1030", "gfx1100"]).binary(), bundle(&["gfx1030"]).binary());
    answers("gfx1100", padded(4096, &[&wide, &narrow, &wide]), 1, &["bundle 1: no code", "1 of 3"]);

    let sandbox = Sandbox::new().with("set/a.co", code_object("gfx90a", "k"));
    let sandbox =
        sandbox.with("set/b.co", code_object("gfx942", "k")).with("set/c-gfx1030.co", narrow);
    assert_eq!(sandbox.run("runs-on gfx942 set --json").ok().column("count"), ["3"]);
    sandbox.run("runs-on gfx1100 set").says(1, "");
    sandbox.run("runs-on gfx942 set/a.co ./set/b.co").ok();
}

#[test]
fn each_package_in_a_directory_answers_for_itself() {
    let wheel = |gpu| zip(false, &[("k.co", &code_object(gpu, "k"))]);
    let sandbox = Sandbox::new().with("d/a.whl", wheel("gfx942")).with("d/b.whl", wheel("gfx90a"));
    let output = sandbox.run("runs-on gfx942 d --json");
    assert_eq!(output.says(1, "").column("runs"), ["true", "false"]);
}

#[test]
fn a_neighbour_does_not_make_good_a_file_for_the_same_gpu() {
    let plain = bundle(&["gfx1100"]).binary();
    let newer = Compressed { version: 3, ..Compressed::default() }.of(&plain);
    let openmp = Bundle::default()
        .entry("openmp-amdgcn-amd-amdhsa--gfx1100", loadable("gfx1100").build())
        .binary();
    for (other, release, verdict) in [
        (&newer, "6.3", "no"),
        (&newer, "6.4", "unknown"),
        (&newer, "7.2", "yes"),
        (&openmp, "7.2", "no"),
        (&loadable("gfx11-generic").build(), "6.3", "yes"),
    ] {
        let sandbox = Sandbox::new().with("d/a-gfx1100.co", &plain).with("d/b-gfx1100.co", other);
        let output = sandbox.run(&format!("runs-on gfx1100 d --rocm {release} --json"));
        assert_eq!(output.column("verdict"), [verdict], "{output:?}");
    }
}

#[test]
fn auto_reads_the_topology_folder() {
    let node = |n: u32| format!("kfd/nodes/{n}/properties");
    let sandbox = Sandbox::new().with(&node(0), "cpu_cores_count 8\ngfx_target_version 0\n");
    sandbox.run("runs-on auto libdemo.so --topology kfd").says(2, "lists none");
    let mi250 = "simd_count 440\ngfx_target_version 90010\ncapability 746037888\n";
    let sandbox = sandbox.with(&node(2), mi250).with(&node(3), mi250);
    let run = |sandbox: &Sandbox| sandbox.run("runs-on auto libdemo.so --topology kfd --json");
    assert_eq!(run(&sandbox).ok().column("gpu"), ["gfx90a:sramecc+"]);
    let sandbox = sandbox.with(&node(10), "gfx_target_version 100306\n");
    assert_eq!(
        run(&sandbox).says(1, "HIP_VISIBLE_DEVICES").column("gpu"),
        ["gfx90a:sramecc+", "gfx1036"]
    );
}

#[test]
fn auto_is_what_the_environment_makes_the_runtime_see() {
    let sandbox = Sandbox::new()
        .with("kfd/nodes/0/properties", "gfx_target_version 0\n")
        .with("kfd/nodes/1/properties", "gfx_target_version 110002\n")
        .with("kfd/nodes/2/properties", "gfx_target_version 90010\n");
    let run = |variables: &[(&str, &str)]| {
        let mut command = sandbox.command("runs-on auto libdemo.so --topology kfd --json");
        Output::of(command.envs(variables.iter().copied()), b"")
    };
    let for_all = ("HSA_OVERRIDE_GFX_VERSION", "9.4.2");
    let for_one = ("HSA_OVERRIDE_GFX_VERSION_1", "11.0.0");
    assert_eq!(run(&[for_one]).ok().column("gpu"), ["gfx1100", "gfx90a"]);
    assert_eq!(run(&[for_all, for_one]).ok().column("gpu"), ["gfx1100", "gfx942"]);
    let with_xnack = run(&[for_one, ("HSA_XNACK", "1")]).says(1, "");
    assert_eq!(with_xnack.column("gpu"), ["gfx1100", "gfx90a:xnack+"]);
    run(&[("HSA_OVERRIDE_GFX_VERSION", "gfx1100")]).says(2, "such as 10.3.0");
}

#[test]
fn a_misspelt_gpu_is_an_error_and_not_a_no() {
    let sandbox = Sandbox::new();
    sandbox.run("runs-on 942 libdemo.so").says(2, "did you mean gfx942");
    sandbox.run("runs-on gfx1100:xnack+ libdemo.so").says(2, "no setting xnack+");
    sandbox.run("runs-on gfx1400 libdemo.so").says(1, "not a known processor");
    sandbox.run("runs-on gfx942 libdemo.so --rocm new").says(2, "no ROCm release");
}

#[test]
fn an_unknown_card_is_called_unknown() {
    let sandbox = Sandbox::new();
    for card in ["RX 9999 XT", "MI999", "suno"] {
        let output = Output::of(sandbox.command("runs-on").args([card, "libdemo.so"]), b"");
        assert!(!output.says(2, "unknown").stderr.contains("did you mean"), "{card}");
    }
    let output = sandbox.run("runs-on auto libdemo.so --topology none").says(2, "no AMD GPU");
    assert!(!output.stderr.contains("did you mean"), "{output:?}");
}

#[test]
fn there_is_no_yes_without_evidence() {
    answers("MI300X", Elf::host(&[(".data", b"cpu")]).build(), 1, &["no: there is no GPU code"]);
    let emptied = padded(4096, &[&bundle(&["gfx942"]).binary(), &bundle(&[]).binary()]);
    answers("gfx942", emptied, 1, &["bundle 1: no code"]);
    answers("gfx942", std::fs::read(format!("{FIXTURES}/rdc.o")).unwrap(), 1, &[]);

    let sandbox = Sandbox::new().with("cut", &bundle(&["gfx942"]).compressed()[..40]);
    let output = sandbox.run("runs-on gfx942 libdemo.so cut").says(2, "truncated");
    assert!(output.stdout.ends_with("cannot tell: a part of the input could not be read\n"));
}

#[test]
fn a_filter_hides_no_gap() {
    let sandbox = Sandbox::new().with("b.so", bundle(&["gfx942"]).binary());
    for filter in ["--target gfx1100", "--kernel saxpy"] {
        let output = sandbox.run(&format!("runs-on gfx1100 libdemo.so b.so {filter} --json"));
        assert_eq!(output.says(1, "").column("runs"), ["true", "false"]);
        let output = sandbox.run(&format!("runs-on gfx942 libdemo.so b.so {filter} --json"));
        assert_eq!(output.ok().column("file"), ["libdemo.so"]);
    }
    let output = sandbox.run("runs-on gfx942 libdemo.so --kernel absent").says(1, "absent");
    assert_eq!(output.stdout, "no: the filter matches nothing\n");
}

#[test]
fn the_verdict_outlasts_a_closed_pipe() {
    let sandbox = Sandbox::new().with("bad.co", with_undefined_symbol());
    for args in ["runs-on gfx1030 libdemo.so", "runs-on gfx1030 libdemo.so --json", "verify bad.co"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            sandbox.command(args).stdout(writer).status().unwrap().code(),
            Some(1),
            "{args}"
        );
    }
}

#[test]
fn the_loader_refuses_what_only_has_the_right_target() {
    let good = loadable("gfx1100").build();
    let unversioned = msgpack(&json!({"amdhsa.kernels": []}));
    let stray = CodeObject::new("gfx1100").kernel("k", json!({".symbol": "other.kd"}));
    for (object, words) in [
        (with_misnamed_kernel(), "has the .name x"),
        (patched(good.clone(), 16, &[1]), "relocatable"),
        (patched(good.clone(), 7, &[65, 0]), "amdpal"),
        (patched(good.clone(), 8, &[9]), "code object v11"),
        (CodeObject::new("gfx1100").build(), "no metadata"),
        (CodeObject::new("gfx1100").note("AMDGPU", 32, &unversioned).build(), "amdhsa.version"),
        (stray.build(), "has no descriptor"),
        (with_undefined_symbol(), "symbol k is undefined"),
        (with_untyped_kernel(), "no exported function"),
        (patched(good.clone(), 16, &[0]), "ELF type"),
        (patched(good.clone(), 64, &[0]), "no segment to load"),
        (patched(good.clone(), 64 + 32, &[64, 0]), "is in no segment to load"),
        (with_local_descriptor(), "local symbol"),
        (patched(good.clone(), good.len() - 2 * 64 + 4, &[1]), ".symtab was stripped"),
        (loadable("gfx1100").kernel("extra", json!({})).undescribed().build(), "not found"),
    ] {
        answers("gfx1100", &object, 1, &[words]);
        let bundle = Bundle::default().entry(&hip_id("gfx1100"), object.clone());
        answers("gfx1100", bundle.binary(), 1, &[words]);
        answers("gfx1100", bundle.compressed(), 1, &[words]);

        let sandbox = Sandbox::new().with("set/a.co", &good).with("set/b.co", &object);
        assert_eq!(
            sandbox.run("runs-on gfx1100 set --json").says(1, "").column("file"),
            ["set/b.co"]
        );
    }
    for id in ["hipv4-amdgcn-amd-amdhsa--GFX1100", "hipv4-amdgcn-amd-amdhsa--"] {
        answers("gfx1100", Bundle::default().entry(id, good.clone()).binary(), 1, &["spells it"]);
    }
    let text = Bundle::default().entry(&hip_id("gfx1100"), "s_endpgm");
    answers("gfx1100", text.binary(), 1, &["no code object"]);
}

#[test]
fn each_release_has_its_own_answer() {
    let plain = bundle(&["gfx1100"]).binary();
    let compressed = |version| Compressed { version, ..Compressed::default() }.of(&plain);
    let hidden = Bundle::default().entry(&hip_id("gfx1100"), "");
    let hidden = hidden.entry(&hip_id("gfx1100"), loadable("gfx1100").build());
    for (gpu, data, verdicts) in [
        ("gfx1100", plain.clone(), "yes yes yes yes yes"),
        ("gfx1100", compressed(1), "no no no no no"),
        ("gfx1100", compressed(2), "no yes yes yes yes"),
        ("gfx1100", compressed(3), "no no unknown yes yes"),
        ("gfx1100", bundle(&["gfx11-generic"]).binary(), "no no yes yes yes"),
        ("gfx1100", loadable("gfx11-generic").build(), "no no yes yes yes"),
        ("gfx1100", bundle(&[]).entry(SPIRV_ID, SPIRV).binary(), "no no yes yes yes"),
        ("gfx1100", hidden.binary(), "no no unknown unknown yes"),
        ("gfx909", bundle(&["gfx909"]).binary(), "no no unknown unknown yes"),
        ("gfx1400", bundle(&["gfx1400"]).binary(), "no no unknown unknown yes"),
        ("gfx950", bundle(&["gfx950"]).binary(), "no no unknown yes yes"),
    ] {
        let sandbox = Sandbox::new().with("input", data);
        let flags = ["--rocm 6.1", "--rocm 6.3.3", "--rocm 6.4", "--rocm 7.2", ""];
        for (flag, verdict) in flags.into_iter().zip(verdicts.split(' ')) {
            let output = sandbox.run(&format!("runs-on {gpu} input --json {flag}"));
            assert_eq!(output.column("verdict"), [verdict], "{flag}: {output:?}");
            assert_eq!(output.status, i32::from(verdict != "yes"));
        }
    }
}

#[test]
fn what_is_newer_than_the_table_is_no_no() {
    answers("gfx1159", bundle(&["gfx11-generic"]).binary(), 1, &["cannot tell"]);
    answers("gfx1201", bundle(&["gfx12-9-generic"]).binary(), 1, &["cannot tell"]);
    answers("gfx1400", bundle(&[]).entry(SPIRV_ID, SPIRV).binary(), 1, &["cannot tell"]);
    answers("gfx1201", bundle(&["gfx14-generic"]).binary(), 1, &["no: "]);
    answers("gfx1400", bundle(&["gfx1400"]).binary(), 0, &[]);
}

#[test]
fn a_library_for_another_vendor_is_no_gap() {
    let intel = Bundle::default().entry("sycl-spir64", SPIRV).binary();
    let nvidia = Bundle::default().entry("openmp-nvptx64-nvidia-cuda-sm_70", "ptx").binary();
    let sandbox = Sandbox::new().with("xpu", intel).with("cuda", nvidia);
    sandbox.run("runs-on gfx942 libdemo.so xpu cuda").ok();
    sandbox.run("runs-on gfx942 xpu cuda").says(1, "");
}
