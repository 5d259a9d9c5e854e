//! Files that go whole, from directories and from zip files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use gfxbin::analysis::{SizeQuery, size};
use gfxbin::edit::slim::{Reason, SlimOptions, SlimReport, WriteMode, slim};
use gfxbin::runtime::{Verdict, parse_gpu, runs_on};
use gfxbin::{ErrorKind, TargetId, Walk};
use gfxbin_testkit::{
    Bundle, CodeObject, Elf, aks2, code_object, miopen_cache, msgpack, rocfft_cache,
    tensile_master, tensile_shard, zip,
};
use tempfile::TempDir;

use super::{drop_only, keep, keep_and_drop};

/// The files of a directory or a package.
#[derive(Clone, Default)]
struct Tree(BTreeMap<String, Vec<u8>>);

impl Tree {
    fn with(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.0.insert(path.to_owned(), contents.into());
        self
    }

    fn code(self, path: &str, gpu: &str) -> Self {
        self.with(path, code_object(gpu, "k"))
    }

    /// A Tensile folder, with no index that is shared.
    fn tensile(mut self, folder: &str, gpus: &[&str]) -> Self {
        for gpu in gpus {
            let prefix = format!("TensileLibrary_SS_{gpu}");
            let master = msgpack(&tensile_master(&[(gpu, &[&prefix])]));
            self = self
                .with(&format!("{folder}/TensileLibrary_lazy_{gpu}.dat"), master)
                .with(&format!("{folder}/{prefix}.dat"), shard())
                .code(&format!("{folder}/Kernels.so-000-{gpu}.hsaco"), gpu);
        }
        self
    }

    fn on_disk(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, contents) in &self.0 {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        folder
    }

    fn zipped(&self) -> Vec<u8> {
        zip(true, &Vec::from_iter(self.0.iter().map(|(path, data)| (&**path, &**data))))
    }

    /// The files that go, which must be the same for a copy, in place, and in a zip file.
    #[track_caller]
    fn losses(&self, options: &SlimOptions) -> Vec<String> {
        let folder = self.on_disk();
        let left = slim_both_ways(folder.path(), options).0;
        let (zipped, _) = super::slim(options, &self.zipped());
        let archive = rawzip::ZipArchive::from_slice(&zipped).unwrap();
        let members =
            archive.entries().map(|record| record.unwrap().file_path().as_bytes().to_vec());
        let members: Vec<_> = members.map(|name| String::from_utf8(name).unwrap()).collect();
        assert_eq!(archive.entries_hint(), members.len() as u64);
        assert_eq!(members, left);
        self.0.keys().filter(|path| !left.contains(path)).cloned().collect()
    }

    /// The one reason for which anything stays, and the bytes that do.
    #[track_caller]
    fn spared(&self, options: &SlimOptions) -> (Reason, u64) {
        let report = slim(self.on_disk().path(), &WriteMode::DryRun, options).unwrap();
        let untouched: Vec<_> = report.files.iter().flat_map(|file| &file.untouched).collect();
        assert!(untouched.iter().all(|other| other.reason == untouched[0].reason), "{untouched:?}");
        (untouched[0].reason, untouched.iter().map(|untouched| untouched.bytes).sum())
    }
}

fn shard() -> Vec<u8> {
    msgpack(&tensile_shard(&[]))
}

/// The files, links and empty folders under `root`, sorted.
fn names_under(root: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let is_folder = entry.file_type().unwrap().is_dir();
        let inside = if is_folder { names_under(&entry.path()) } else { Vec::new() };
        if inside.is_empty() {
            names.push(name.clone());
        }
        names.extend(inside.iter().map(|inner| format!("{name}/{inner}")));
    }
    names.sort();
    names
}

/// Makes a dry run and a copy, then slims `root` in place, and checks that the three agree.
#[track_caller]
fn slim_both_ways(root: &Path, options: &SlimOptions) -> (Vec<String>, SlimReport) {
    let before = names_under(root);
    let copy = tempfile::tempdir().unwrap();
    let dry = slim(root, &WriteMode::DryRun, options).unwrap();
    slim(root, &WriteMode::CopyTo(copy.path().into()), options).unwrap();
    assert_eq!(names_under(root), before);

    let report = slim(root, &WriteMode::InPlace, options).unwrap();
    let left = names_under(root);
    assert_eq!(names_under(copy.path()), left);
    for name in &left {
        assert!(fs::read(root.join(name)).ok() == fs::read(copy.path().join(name)).ok(), "{name}");
    }
    assert_eq!(dry.size_after, report.size_after);
    let again = slim(root, &WriteMode::DryRun, options).unwrap();
    assert_eq!([again.size_before, again.size_after], [report.size_after; 2]);
    (left, report)
}

fn two_gpus() -> Tree {
    Tree::default().code("hsa/gfx942/gemm/a.co", "gfx942").code("hsa/gfx950/gemm/a.co", "gfx950")
}

const GFX10_3_GENERIC: usize = 0x53;
const GFX11_GENERIC: usize = 0x54;

fn generic(machine: usize) -> Vec<u8> {
    let mut object = CodeObject::new("gfx1100").kernel("k", serde_json::json!({}));
    object.elf.flags = machine;
    object.build()
}

#[test]
fn loose_code_goes_by_its_contents() {
    let tree = Tree::default()
        .code("k/1.co", "gfx1100")
        .with("k/2.co", generic(GFX11_GENERIC))
        .code("k/3.co", "gfx1151")
        .with("k/4.co", generic(GFX10_3_GENERIC))
        .with("k/5-gfx942.co", Bundle::hip("k", &["gfx942"]).compressed())
        .with("k/6.co", Bundle::hip("k", &["gfx942", "gfx1100"]).binary());
    assert_eq!(tree.losses(&keep("gfx1100")), ["k/3.co", "k/4.co", "k/5-gfx942.co"]);
    assert_eq!(tree.losses(&drop_only("gfx1151")), ["k/3.co"]);
    assert!(tree.losses(&SlimOptions { keep_files: true, ..keep("gfx1100") }).is_empty());
}

#[test]
fn every_mode_of_a_kept_gpu_keeps_its_files() {
    let tree = Tree::default()
        .tensile("rocblas/library", &["gfx908", "gfx90a"])
        .with("rocblas/library/a_gfx90a-xnack+.co", Bundle::hip("k", &["gfx90a:xnack+"]).binary())
        .with("rocblas/library/a_gfx90a-xnack-.co", Bundle::hip("k", &["gfx90a:xnack-"]).binary());
    assert!(tree.losses(&keep("gfx90a")).iter().all(|name| name.contains("gfx908")));
    assert_eq!(tree.losses(&drop_only("gfx90a:xnack+")), ["rocblas/library/a_gfx90a-xnack+.co"]);
}

#[test]
fn data_goes_only_by_the_rule_of_its_library() {
    let tree = two_gpus()
        .tensile("rocblas/library", &["gfx942", "gfx950"])
        .with("rocblas/library/TensileLibrary_SS_fallback.dat", shard())
        .with("miopen/db/gfx942130.HIP.fdb.txt", "tuning")
        .with("miopen/db/gfx950100.HIP.fdb.txt", "tuning")
        .with("hsa/gfx942/__init__.py", "pass")
        .with("configs/gfx942-GEMM.json", "{}");
    let expected = [
        "hsa/gfx942/gemm/a.co",
        "miopen/db/gfx942130.HIP.fdb.txt",
        "rocblas/library/Kernels.so-000-gfx942.hsaco",
        "rocblas/library/TensileLibrary_SS_gfx942.dat",
        "rocblas/library/TensileLibrary_lazy_gfx942.dat",
    ];
    assert_eq!(tree.losses(&keep("gfx950")), expected);
    assert_eq!(tree.losses(&drop_only("gfx942")), expected);
    assert_eq!(tree.spared(&keep("gfx950")), (Reason::Uncertain, 6));
}

#[test]
fn what_the_host_needs_stays() {
    let code = Bundle::hip("k", &["gfx942"]);
    let tree = two_gpus()
        .with("hsa/gfx942/libk.so", Elf::host(&[(".rodata", &code.binary())]).build())
        .with("hsa/gfx942/unit.bc", code.entry("host-aarch64-unknown-linux-gnu-", "host").binary())
        .with("hsa/gfx942/libk.a", gfxbin_testkit::ar(&[("k.o/", &code_object("gfx942", "k"))]));
    assert_eq!(tree.losses(&keep("gfx950")), ["hsa/gfx942/gemm/a.co"]);
}

#[test]
fn a_name_can_save_code_but_not_condemn_it() {
    let tree = two_gpus().code("hsa/gfx950/old.co", "gfx942").code("hsa/gfx942/new.co", "gfx950");
    assert_eq!(tree.losses(&keep("gfx950")), ["hsa/gfx942/gemm/a.co"]);
    assert_eq!(tree.spared(&keep("gfx950")).0, Reason::Misnamed);
}

#[test]
fn a_library_with_nothing_for_the_gpu_does_not_vanish() {
    let tree = two_gpus().tensile("lib/hipblaslt/library", &["gfx942"]).code("own/k.co", "gfx942");
    assert_eq!(tree.losses(&keep("gfx950")), ["hsa/gfx942/gemm/a.co"]);
    assert_eq!(tree.spared(&keep("gfx950")).0, Reason::LastOfLibrary);
    assert_eq!(tree.losses(&keep_and_drop("gfx950", "gfx942")).len(), 5);

    // The shared library shows the gap just as well.
    let tree = tree.with("lib/libhipblaslt.so.1", Elf::host(&[]).build());
    assert_eq!(tree.losses(&keep("gfx950")).len(), 4);
}

#[test]
fn a_misspelt_gpu_costs_no_file() {
    let only_data = Tree::default().with("miopen/db/gfx942130.HIP.fdb.txt", "tuning");
    for tree in [two_gpus(), only_data] {
        let folder = tree.on_disk();
        let error = slim(folder.path(), &WriteMode::InPlace, &keep("gfx924")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoMatch);
        assert_eq!(names_under(folder.path()).len(), tree.0.len());
    }
}

#[test]
fn an_inner_zip_goes_with_its_last_member() {
    let kernels = |gpu| zip(false, &[("signature", &code_object(gpu, "k"))]);
    let tree = Tree::default()
        .with("aotriton.images/amd-gfx942/flash/attn.zip", kernels("gfx942"))
        .with("aotriton.images/amd-gfx950/flash/attn.zip", kernels("gfx950"));
    assert_eq!(tree.losses(&keep("gfx950")), ["aotriton.images/amd-gfx942/flash/attn.zip"]);
}

#[test]
fn a_store_loses_its_entries_and_goes_with_the_last() {
    let [gfx942, gfx1100, gfx1151] =
        ["gfx942", "gfx1100", "gfx1151"].map(|gpu| code_object(gpu, "k"));
    let pack = aks2(&[("k--Arch_gfx1100", &gfx1100), ("k--Arch_gfx1151", &gfx1151)]);
    let cache = rocfft_cache(&[("k", "gfx942", &gfx942), ("k", "gfx1100", &gfx1100)]);
    let tree = Tree::default()
        .with("aotriton.images/amd-gfx11xx/flash/a/x.aks2", pack)
        .with("aotriton.images/amd-gfx11xx/flash/b/x.aks2", aks2(&[("k--Arch_gfx1151", &gfx1151)]))
        .with("aotriton.images/amd-gfx942/flash/a/x.aks2", aks2(&[("k--Arch_gfx942", &gfx942)]))
        .with("miopen/db/gfx942130.kdb", miopen_cache(true, &[("k.o", "-mcpu=gfx942", &gfx942)]))
        .with("rocfft_kernel_cache.db", cache);
    let expected = ["aotriton.images/amd-gfx942/flash/a/x.aks2", "miopen/db/gfx942130.kdb"];
    assert_eq!(tree.losses(&keep("gfx1100")), expected);

    // The archive that lacks the GPU is all that shows the gap.
    let zipped = tree.zipped();
    assert_eq!(super::left(&keep("gfx1100"), &zipped), "gfx1100 gfx1151 gfx1100");
    assert!(super::slim(&SlimOptions { keep_files: true, ..keep("gfx1100") }, &zipped).0 == zipped);
}

#[test]
fn each_kept_gpu_gets_the_answer_that_it_got_before() {
    let whole = two_gpus().tensile("rocblas/library", &["gfx942", "gfx950"]);
    let lacking = two_gpus().tensile("hipblaslt/library", &["gfx942"]);
    for (tree, runs) in [
        (whole.clone(), true),
        (whole.clone().code("own/k.co", "gfx942"), false),
        (whole.with("hsa/unit.hipfb", Bundle::hip("k", &["gfx90a", "gfx942"]).binary()), false),
        (lacking.clone(), false),
        (lacking.clone().with("hipblaslt/library/TensileLibrary_fallback.dat", shard()), false),
        (lacking.with("libhipblaslt.so.1", Elf::host(&[]).build()), false),
    ] {
        let folder = tree.on_disk();
        let ask = || runs_on(&Walk::new(folder.path()), parse_gpu("gfx950").unwrap()).verdict();
        let before = ask();
        slim(folder.path(), &WriteMode::InPlace, &keep("gfx950")).unwrap();
        assert_eq!((ask(), before == Verdict::Yes), (before, runs), "{:?}", tree.0.keys());
    }
}

#[test]
fn a_result_that_runs_less_well_is_refused() {
    // Against the rule of its library, one GPU's index leads to a shard that is named after another.
    let master = tensile_master(&[("gfx950", &["TensileLibrary_SS_gfx942"])]);
    let tree = Tree::default()
        .tensile("rocblas/library", &["gfx942", "gfx950"])
        .with("rocblas/library/TensileLibrary_lazy_gfx950.dat", msgpack(&master));
    let folder = tree.on_disk();
    let error = slim(folder.path(), &WriteMode::InPlace, &keep("gfx950")).unwrap_err();
    assert!(error.cause().contains("failed its check"), "{error}");
    assert_eq!(names_under(folder.path()).len(), tree.0.len());
    super::refusal(&keep("gfx950"), &tree.zipped(), "failed its check");
}

#[test]
fn a_record_loses_the_rows_of_what_went() {
    for newline in ["\n", "\r\n"] {
        let rows =
            ["hsa/gfx942/gemm/a.co,sha256=a,1", "hsa/gfx950/gemm/a.co,sha256=b,1", "RECORD,,", ""];
        let tree = two_gpus().with("p-1.dist-info/RECORD", rows.join(newline));
        let expected = rows[1..].join(newline).into_bytes();

        let wheel = super::slim(&keep("gfx950"), &tree.zipped()).0;
        assert_eq!(super::archives::members(&wheel)[1], expected);
        for inside in ["", "hsa"] {
            let site = tree.on_disk();
            slim(site.path().join(inside), &WriteMode::InPlace, &keep("gfx950")).unwrap();
            assert_eq!(fs::read(site.path().join("p-1.dist-info/RECORD")).unwrap(), expected);
        }
    }
}

#[cfg(unix)]
#[test]
fn links_and_emptied_folders_go_with_their_files() {
    use std::os::unix::fs::symlink;

    let folder = two_gpus().on_disk();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("links")).unwrap();
    fs::create_dir(path("empty")).unwrap();
    symlink("../hsa/gfx942/gemm/a.co", path("links/first")).unwrap();
    symlink(path("links/first"), path("second")).unwrap();
    symlink("gfx942", path("hsa/gfx941")).unwrap();
    symlink("hsa", path("kernels")).unwrap();
    symlink("loop", path("loop")).unwrap();
    fs::hard_link(path("hsa/gfx942/gemm/a.co"), path("hsa/twin.co")).unwrap();

    let (left, report) = slim_both_ways(folder.path(), &keep("gfx950"));
    assert_eq!(left, ["empty", "hsa/gfx950/gemm/a.co", "kernels", "loop"]);
    assert_eq!(report.files.iter().filter(|file| file.deleted).count(), 5);
}

#[cfg(unix)]
#[test]
fn a_link_that_is_needed_keeps_its_file() {
    use std::os::unix::fs::symlink;

    let tree = two_gpus().tensile("rocblas/library", &["gfx906", "gfx908", "gfx950"]);
    let folder = tree.on_disk();
    let path = |name: &str| folder.path().join(name);
    let index = |gpu| path(&format!("rocblas/library/TensileLibrary_lazy_{gpu}.dat"));
    symlink("../gfx942/gemm", path("hsa/gfx950/borrowed")).unwrap();
    symlink(index("gfx906"), path("rocblas/library/TensileLibrary_HH_gfx950.dat")).unwrap();
    fs::hard_link(index("gfx908"), path("settings.dat")).unwrap();

    let (left, _) = slim_both_ways(folder.path(), &keep("gfx950"));
    let gone: Vec<_> = tree.0.keys().filter(|name| !left.contains(name)).collect();
    assert!(gone.len() == 4 && gone.iter().all(|name| !name.contains("lazy")), "{gone:?}");
    assert!(path("hsa/gfx950/borrowed/a.co").exists() && path("settings.dat").exists());
}

#[test]
fn size_promises_the_saving_that_slim_gives() {
    let tree = two_gpus()
        .tensile("rocblas/library", &["gfx90a", "gfx942", "gfx950"])
        .tensile("hipblaslt/library", &["gfx942"])
        .with("hipblaslt/library/TensileLibrary_SS_fallback.dat", shard())
        .with("rocblas/library/a_gfx942.co", Bundle::hip("k", &["gfx942"]).compressed())
        .with("miopen/db/gfx90a6e.HIP.fdb.txt", "tuning")
        .with("hsa/gfx942/table.csv", "a,b")
        .code("hsa/gfx950/old.co", "gfx90a")
        .code("own/k.co", "gfx90a");
    let folder = tree.on_disk();
    let sizes = size(&Walk::new(folder.path()), SizeQuery::default());
    assert_eq!(sizes.rows.iter().map(|row| row.bytes).sum::<u64>(), sizes.bytes);
    for gpu in ["gfx90a", "gfx942", "gfx950"] {
        let report = slim(folder.path(), &WriteMode::DryRun, &keep(gpu)).unwrap();
        let promised = sizes.savings[&gpu.parse::<TargetId>().unwrap()];
        assert_eq!(promised, report.size_before - report.size_after, "{gpu}");
    }
}
