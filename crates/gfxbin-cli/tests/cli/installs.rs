//! `gfxbin runs-on` on whole installs, in which each library has a rule of its own.

use gfxbin_testkit::{
    Bundle, Elf, TarEntry, aks2, code_object, cpio, gzip, hip_id, kpack, miopen_cache, msgpack,
    rocfft_cache, tar, tar_of, tensile_master, tensile_shard, zip,
};
use serde_json::json;

use crate::harness::{Output, Sandbox};

const ROCBLAS: &str = "lib/rocblas/library";
const HIPBLASLT: &str = "lib/hipblaslt/library";
const FALLBACK: &str = "TensileLibrary_SS_fallback";

/// The files of an install, by their paths.
#[derive(Clone, Default)]
struct Install(Vec<(String, Vec<u8>)>);

impl Install {
    fn with(self, path: &str, contents: Vec<u8>) -> Self {
        let mut install = self.without(path);
        install.0.push((path.to_owned(), contents));
        install
    }

    fn without(mut self, suffix: &str) -> Self {
        self.0.retain(|(path, _)| !path.ends_with(suffix));
        self
    }

    /// A lazy store's files for `gpu`: one shard of its own, and the fallback.
    fn with_tensile(self, folder: &str, gpu: &str) -> Self {
        let shard = format!("TensileLibrary_SS_{gpu}");
        let master = tensile_master(&[(gpu, &[&shard]), ("fallback", &[FALLBACK])]);
        let solutions = |is_source| msgpack(&tensile_shard(&[("Cijk_SS", is_source)]));
        self.with(&format!("{folder}/TensileLibrary_lazy_{gpu}.dat"), msgpack(&master))
            .with(&format!("{folder}/{shard}.dat"), solutions(false))
            .with(&format!("{folder}/{shard}.co"), code(gpu))
            .with(&format!("{folder}/{FALLBACK}.dat"), solutions(true))
            .with(&format!("{folder}/{FALLBACK}_{gpu}-xnack-.hsaco"), code(gpu))
            .with(&format!("{folder}/Kernels.so-000-{gpu}.hsaco"), code(gpu))
    }

    /// It is under `rocm/`, and also packed as `a.whl` and `a.tar.gz`.
    fn sandbox(&self) -> Sandbox {
        let members: Vec<_> = self.0.iter().map(|(path, data)| (&**path, &**data)).collect();
        let packed = Sandbox::new().with("a.whl", zip(false, &members));
        let packed = packed.with("a.tar.gz", gzip(&tar(&members)));
        members.iter().fold(packed, |all, (path, data)| all.with(&format!("rocm/{path}"), data))
    }

    /// The status of `runs-on gfx942` for a tar file that has `links` too.
    #[track_caller]
    fn with_links_gives(&self, links: &[TarEntry], status: i32) {
        let files = self.0.iter().map(|(path, data)| TarEntry::File(path, data));
        let archive = tar_of(&Vec::from_iter(files.chain(links.iter().copied())));
        Sandbox::new().with("a.tar", archive).run("runs-on gfx942 a.tar").says(status, "");
    }

    /// Asserts the verdict and some words of the output, however the install is packed.
    #[track_caller]
    fn gives(&self, args: &str, verdict: &str, words: &str) {
        let sandbox = self.sandbox();
        for input in ["rocm", "a.whl", "a.tar.gz"] {
            let output = sandbox.run(&format!("runs-on {args} {input}"));
            let last = output.stdout.lines().last().unwrap_or_default();
            assert!(last.starts_with(verdict) && output.stdout.contains(words), "{output:?}");
            output.says(i32::from(verdict != "yes"), "");
        }
    }
}

fn code(gpu: &str) -> Vec<u8> {
    code_object(gpu, "fill")
}

fn fat_library(gpus: &[&str]) -> Vec<u8> {
    let bundle = gpus.iter().fold(Bundle::default(), |all, gpu| all.entry(&hip_id(gpu), code(gpu)));
    Elf::host(&[(".hip_fatbin", &bundle.binary())]).build()
}

/// A library of this many bundles, which kpack has moved to `../.kpack`.
fn split_library(key: &str, bundles: u64) -> Vec<u8> {
    let paths = ["../.kpack/a_@GFXARCH@.kpack"];
    let marker = msgpack(&json!({"kernel_name": key, "kpack_search_paths": paths}));
    let wrapper = |index: u64| [*b"HIPK\x01\0\0\0", [0; 8], index.to_le_bytes()].concat();
    let wrappers = Vec::from_iter((0..bundles).flat_map(wrapper));
    Elf::host(&[(".rocm_kpack_ref", &marker), (".hipFatBinSegment", &wrappers)]).build()
}

fn archive(gpu: &str, keys: &[&str]) -> Vec<u8> {
    let code = code(gpu);
    kpack(true, &Vec::from_iter(keys.iter().map(|&key| (key, gpu, &*code))))
}

#[test]
fn no_library_vouches_for_another() {
    let install =
        Install::default().with_tensile(ROCBLAS, "gfx942").with_tensile(ROCBLAS, "gfx90a");
    let install = install.with_tensile(HIPBLASLT, "gfx942").with_tensile(HIPBLASLT, "gfx1100");
    install.gives("gfx942", "yes", "");
    install.gives("gfx90a", "partly", "TensileLibrary_lazy_gfx90a.dat is missing");
    install.gives("gfx1100", "no", "library cannot work");
    install.gives("gfx1100 --allow hipblaslt", "no", "");
    install.gives("gfx1100 --allow other --allow rocBLAS", "yes", "this gap is allowed");

    let output = install.sandbox().run("runs-on gfx90a,MI300X,gfx942 rocm").says(1, "");
    let words = Vec::from_iter(output.stdout.split_whitespace()).join(" ").replace('\\', "/");
    let matrix = "library gfx90a gfx942 rocm/lib/ hipblaslt/library no yes rocblas/library yes yes";
    assert!(words.starts_with(matrix), "{words}");
}

#[test]
fn all_that_an_index_leads_to_is_needed() {
    let whole = Install::default().with_tensile(ROCBLAS, "gfx942");
    whole.clone().without("lazy_gfx942.dat").gives("gfx942", "no", "is missing");
    for file in ["SS_gfx942.dat", "SS_gfx942.co", "fallback.dat", "000-gfx942.hsaco"] {
        whole.clone().without(file).gives("gfx942", "partly", file);
    }
    let no_code = whole.clone().without("co").sandbox().run("runs-on gfx942 rocm").says(1, "");
    assert!(!no_code.stdout.contains("there is code"), "{no_code:?}");
    whole.clone().without("xnack-.hsaco").gives("gfx942", "partly", "such as Cijk_SS");
    let shard_code = format!("{ROCBLAS}/TensileLibrary_SS_gfx942.co");
    whole.clone().with(&shard_code, Vec::new()).gives("gfx942", "partly", "SS_gfx942.co");
    whole.clone().with(&shard_code, code("gfx90a")).gives("gfx942", "partly", "no code for");

    let master = format!("{ROCBLAS}/TensileLibrary_lazy_gfx942.dat");
    let for_another = msgpack(&tensile_master(&[("gfx90a", &["TensileLibrary_SS_gfx942"])]));
    whole.clone().with(&master, for_another).gives("gfx942", "no", "no solutions");
    let damaged = whole.with(&master, b"\x82".to_vec()).sandbox();
    let output = damaged.run("runs-on gfx942 rocm").says(2, "TensileLibrary_lazy_gfx942.dat");
    assert!(output.stdout.contains("cannot tell"), "{output:?}");
}

#[test]
fn each_library_chooses_its_folder_and_its_master() {
    let in_subfolder =
        |folder, name| Install::default().with_tensile(&format!("{folder}/{name}"), "gfx942");
    in_subfolder(ROCBLAS, "gfx942-xnack+").gives("gfx942:xnack+", "yes", "");
    in_subfolder(ROCBLAS, "gfx942-xnack+").gives("gfx942", "no", "");
    in_subfolder(HIPBLASLT, "gfx942").gives("gfx942", "yes", "");
    for (folder, verdict) in [(ROCBLAS, "no"), (HIPBLASLT, "yes")] {
        let flat = Install::default().with_tensile(folder, "gfx942");
        flat.with(&format!("{folder}/gfx942/extop_gfx942.co"), code("gfx942"))
            .gives("gfx942", verdict, "");
    }
    let for_all = msgpack(&tensile_master(&[("gfx942", &[]), ("gfx90a", &[])]));
    for (folder, verdict) in [(ROCBLAS, "yes"), (HIPBLASLT, "no")] {
        let eager =
            Install::default().with(&format!("{folder}/TensileLibrary.dat"), for_all.clone());
        let eager = eager.with(&format!("{folder}/TensileLibrary_gfx942.co"), code("gfx942"));
        eager.gives("gfx942", verdict, "");
        eager.gives("gfx90a", "no", "");
    }
}

#[test]
fn a_library_needs_its_folder_where_it_looks_for_it() {
    let library = Install::default().with("lib/librocblas-1a2b3c4d.so.4", fat_library(&["gfx942"]));
    library.gives("gfx942", "no", "folder that is missing: rocblas/library");
    library.clone().with_tensile("share/rocblas/library", "gfx942").gives("gfx942", "no", "");
    library.clone().with_tensile("lib/rocblas/4.2/library", "gfx942").gives("gfx942", "yes", "");
    let whole = library.with_tensile(ROCBLAS, "gfx942");
    whole.gives("gfx942", "yes", "");
    whole.sandbox().run("runs-on gfx942 rocm/lib/librocblas-1a2b3c4d.so.4").ok();
}

#[test]
fn hipblaslt_tries_its_own_folder_first() {
    let library = Install::default().with("lib/libhipblaslt.so.1", fat_library(&["gfx942"]));
    library.gives("gfx942", "partly", "folder that is missing: hipblaslt/library");
    let both = library.with_tensile(HIPBLASLT, "gfx90a").with_tensile("Tensile/library", "gfx942");
    let only_library = both.sandbox().run("runs-on gfx942 rocm/lib/libhipblaslt.so.1").says(1, "");
    assert!(only_library.stdout.contains("lazy_gfx942.dat is missing"), "{only_library:?}");
}

#[test]
fn a_link_in_a_package_counts_as_what_it_leads_to() {
    use TarEntry::{HardLink, Symlink};

    let whole = Install::default().with_tensile(ROCBLAS, "gfx942");
    for name in ["TensileLibrary_SS_gfx942.co", "TensileLibrary_SS_gfx942.dat"] {
        let path = format!("{ROCBLAS}/{name}");
        let broken = whole.clone().without(name);
        broken.with_links_gives(&[Symlink(&path, "nowhere")], 1);
        broken.with_links_gives(&[Symlink(&path, name)], 1);
    }
    let shard_code = format!("{ROCBLAS}/TensileLibrary_SS_gfx942.co");
    let to_helpers = Symlink(&shard_code, "Kernels.so-000-gfx942.hsaco");
    whole.without("SS_gfx942.co").with_links_gives(&[to_helpers], 0);

    let in_folder = |gpu| format!("{ROCBLAS}/{gpu}");
    let [first, second] =
        ["gfx90a", "gfx942"].map(|it| format!("{}/{FALLBACK}.dat", in_folder(it)));
    let shared = Install::default().with_tensile(&in_folder("gfx90a"), "gfx90a");
    let shared = shared.with_tensile(&in_folder("gfx942"), "gfx942").without(&second);
    shared.with_links_gives(&[HardLink(&second, &first)], 0);
    shared.without("gfx942-xnack-.hsaco").with_links_gives(&[HardLink(&second, &first)], 1);
}

#[test]
fn a_hard_link_in_an_rpm_has_the_contents_that_follow_it() {
    let install = Install::default().with_tensile(ROCBLAS, "gfx942");
    let mut members = Vec::from_iter(install.0.iter().map(|(path, data)| (&**path, &**data)));
    let code = members.iter().position(|(path, _)| path.ends_with(".co")).unwrap();
    let contents = std::mem::take(&mut members[code].1);
    members.insert(code + 1, ("./share/same.co", contents));
    let output = Sandbox::new().with("a.cpio", cpio(&members)).run("runs-on gfx942 a.cpio").ok();
    assert!(output.stdout.contains(ROCBLAS), "{output:?}");
}

#[test]
fn a_library_follows_the_links_of_its_package() {
    use TarEntry::Symlink;

    let rocblas = Install::default().with("lib/librocblas.so.4", fat_library(&["gfx942"]));
    let rocblas = rocblas.with_tensile("opt/rocm-7/rocblas/library", "gfx942");
    let to_store = Symlink("lib/rocblas", "/opt/rocm/rocblas");
    rocblas.with_links_gives(&[to_store], 1);
    rocblas.with_links_gives(&[to_store, Symlink("opt/rocm", "rocm-7")], 0);

    let split = Install::default().with("lib/liba.so", split_library("liba.so", 1));
    let split = split.with("data/a_gfx942.kpack", archive("gfx942", &["liba.so#0"]));
    split.with_links_gives(&[Symlink(".kpack", "data")], 0);
    split.with_links_gives(&[Symlink(".kpack/a_gfx942.kpack", "../data/a_gfx942.kpack")], 0);
}

#[test]
fn the_spelling_of_a_path_changes_no_answer() {
    let install =
        Install::default().with_tensile(ROCBLAS, "gfx942").with_tensile(ROCBLAS, "gfx90a");
    let sandbox = install.without("lazy_gfx90a.dat").sandbox();
    let inside = |args| {
        let folder = sandbox.path(&format!("rocm/{ROCBLAS}"));
        Output::of(sandbox.command(args).current_dir(folder), b"")
    };
    inside("runs-on gfx942 .").ok();
    inside("runs-on gfx90a .").says(1, "");
    inside("runs-on gfx90a . --allow rocblas").ok();
    inside("runs-on gfx942 TensileLibrary_SS_gfx942.co").ok();
    inside("runs-on gfx90a TensileLibrary_SS_gfx90a.co").says(1, "");
    inside("runs-on gfx942 TensileLibrary_SS_gfx90a.co").says(1, "");
}

#[test]
fn each_bundle_of_a_split_library_needs_its_key() {
    let library = Install::default().with("lib/liba.so", split_library("liba.so", 2));
    let library = library.with("lib/k.co", code("gfx942"));
    library.gives("gfx942", "no", "missing: ../.kpack/a_gfx942.kpack");
    let both = archive("gfx942", &["liba.so#0", "liba.so#1"]);
    library.clone().with("other/a_gfx942.kpack", both.clone()).gives("gfx942", "no", "missing");
    let first = archive("gfx942", &["liba.so#0"]);
    library.clone().with(".kpack/a_gfx942.kpack", first).gives("gfx942", "partly", "liba.so#1");

    let whole = library.with(".kpack/a_gfx942.kpack", both);
    whole.gives("gfx942", "yes", "2 bundles");
    whole.sandbox().run("runs-on gfx942 rocm/lib/liba.so").ok();
    whole.sandbox().run("runs-on gfx942 rocm/.kpack").ok();
    whole.sandbox().run("runs-on gfx90a rocm/lib/liba.so").says(1, "");
}

#[test]
fn each_archive_of_aotritons_pack_needs_the_processor() {
    let variants = |gpus: &[&str]| {
        let entries = Vec::from_iter(gpus.iter().map(|gpu| (format!("k--Arch_{gpu}"), code(gpu))));
        aks2(&Vec::from_iter(entries.iter().map(|(name, code)| (&**name, &**code))))
    };
    let in_zip = zip(false, &[("signature", &variants(&["gfx942"]))]);
    let install = Install::default()
        .with("aotriton.images/amd-gfx11xx/flash/fwd/a.aks2", variants(&["gfx1100", "gfx1151"]))
        .with("aotriton.images/amd-gfx11xx/flash/bwd/a.aks2", variants(&["gfx1100"]))
        .with("aotriton.images/amd-gfx942/flash/fwd.zip", in_zip);
    install.gives("gfx1100", "yes", "");
    install.gives("gfx942", "yes", "");
    install.gives("gfx1151", "partly", "such as bwd");
    install.gives("gfx1101", "no", "HSA_OVERRIDE_GFX_VERSION=11.0.0");

    let folder = "aotriton.images/amd-gfx11xx/flash/bwd";
    install.clone().with(&format!("{folder}/._a.aks2"), vec![7; 200]).gives("gfx1100", "yes", "");
    for contents in [Vec::new(), b"version 1 of a pointer to a large file".to_vec()] {
        let sandbox = install.clone().with(&format!("{folder}/a.aks2"), contents).sandbox();
        for input in ["rocm", "a.whl", "a.tar.gz"] {
            sandbox.run(&format!("runs-on gfx1100 {input}")).says(2, "a.aks2");
        }
    }
}

#[test]
fn caches_and_the_runtime_are_no_evidence() {
    let row = code("gfx942");
    let caches = Install::default()
        .with("rocfft_kernel_cache.db", rocfft_cache(&[("fft", "gfx942", &row)]))
        .with("db/gfx942130.kdb", miopen_cache(true, &[("conv.s.o", " -mcpu=gfx942", &row)]));
    caches.gives("gfx942", "yes", "");
    caches.gives("gfx1100", "cannot tell", "only a cache");
    let program = caches.with("libk.so", fat_library(&["gfx1100"]));
    program.gives("gfx1100", "yes", "slow");
    program.gives("gfx942", "no", "such as fill");
    let rows = program.sandbox().run("runs-on gfx1100 rocm --json").ok();
    assert_eq!(rows.column("required"), ["false", "true", "false"]);

    let runtime = Elf::host(&[(".data", &code("gfx942"))]).build();
    Install::default().with("libhsa-runtime64.so.1", runtime).gives("gfx942", "cannot tell", "");
}

#[test]
fn loose_code_answers_within_its_store() {
    let pair = |a, b| Install::default().with(a, code("gfx942")).with(b, code("gfx1100"));
    pair("k/a.co", "k/b.co").gives("gfx942", "yes", "");
    pair("hsa/gfx942/moe/a.co", "hsa/gfx1100/pa/b.co").gives("gfx942", "yes", "");
    pair("a/k.co", "b/k.co").gives("gfx942", "partly", "1 of 2 libraries");
}

#[test]
fn the_libraries_that_are_not_there_are_named() {
    let needs = ["libc.so.6", "libamdhip64.so.7", "librocrand.so.1", "libMIOpen.so.1"];
    let install = Install::default().with("app", Elf::needing(&needs).build());
    let install = install.with("lib/librocrand.so.1", fat_library(&["gfx942"]));
    install.gives("gfx942", "yes", "needs libMIOpen.so.1 and libamdhip64.so.7 from elsewhere");
}

#[test]
fn an_override_is_told_only_if_it_would_close_every_gap() {
    let one = Install::default().with("a.so", fat_library(&["gfx1030"]));
    one.gives("gfx1031", "no", "HSA_OVERRIDE_GFX_VERSION=10.3.0");
    let two = one.with("b.so", fat_library(&["gfx1100"])).sandbox();
    assert!(!two.run("runs-on gfx1031 rocm").stdout.contains("OVERRIDE"));
    assert!(!two.run("runs-on gfx1151 rocm/b.so").stdout.contains("OVERRIDE"));
}

#[test]
fn many_libraries_take_a_few_lines() {
    let mut sandbox = Sandbox::new();
    for index in 0..60 {
        let gpu = if index % 2 == 0 { "gfx942" } else { "gfx90a" };
        sandbox = sandbox.with(&format!("d/lib{index}.so"), fat_library(&[gpu]));
    }
    let lines = |args| sandbox.run(args).says(1, "").stdout.lines().count();
    assert!(lines("runs-on gfx942 d") < 10);
    assert!(lines("runs-on gfx942,gfx90a d") < 30);
    assert!(lines("runs-on gfx942 d --all") > 120);
}

#[test]
fn a_member_that_is_named_alone_finds_its_archives_and_its_store() {
    let install = Install::default()
        .with("lib/libfoo.so", split_library("lib/libfoo.so", 1))
        .with(".kpack/a_gfx942.kpack", archive("gfx942", &["lib/libfoo.so#0"]))
        .with("lib/libother.so", fat_library(&["gfx906"]))
        .with_tensile(ROCBLAS, "gfx942");
    let sandbox = install.sandbox();
    for package in ["a.whl", "a.tar.gz"] {
        for member in ["lib/libfoo.so", ROCBLAS, "lib/rocblas/library/Kernels.so-000-gfx942.hsaco"]
        {
            let output = sandbox.run(&format!("runs-on gfx942 {package}!{member}")).ok();
            assert!(!output.stdout.contains("libother"), "{output:?}");
            sandbox.run(&format!("runs-on gfx906 {package}!{member}")).says(1, "");
        }
    }
}
