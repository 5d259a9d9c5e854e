//! The kernel stores of AOTriton, MIOpen and rocFFT, and Tensile's indexes.

use std::fs;

use gfxbin_testkit::{
    CodeObject, aks2, code_object, gzip, miopen_cache, msgpack, patched, rocfft_cache, sqlite, tar,
    tensile_master, zip,
};
use serde_json::json;

use crate::harness::Sandbox;

const SMALL: &str = "k-Sig-F__＊bf16__P__16--Arch_gfx1100";
const LARGE: &str = "k-Sig-F__＊bf16__P__64--Arch_gfx1100";
const OTHER_GPU: &str = "k-Sig-F__＊bf16__P__16--Arch_gfx942";
const FAILED: &str = "k-Sig-F__＊bf16__P__256--Arch_gfx1100";
const STORES: [&str; 3] = ["d/a.aks2", "d/b.kdb", "d/c.db"];

fn code(gpu: &str) -> Vec<u8> {
    code_object(gpu, "k")
}

fn archive() -> Vec<u8> {
    let radeon = code("gfx1100");
    aks2(&[(SMALL, &radeon), (FAILED, b""), (OTHER_GPU, &code("gfx942")), (LARGE, &radeon)])
}

fn miopen(compress: bool) -> Vec<u8> {
    let rows = [
        ("conv.s.o", " -DN=1 -mcpu=gfx1100", &code("gfx1100")[..]),
        ("conv.s.o", " -DN=1 -mcpu=gfx942", &code("gfx942")[..]),
    ];
    miopen_cache(compress, &rows)
}

fn rocfft() -> Vec<u8> {
    rocfft_cache(&[("fft_64", "gfx1100", &code("gfx1100")), ("fft_64", "gfx942", &code("gfx942"))])
}

fn stores() -> Sandbox {
    Sandbox::new()
        .with(STORES[0], archive())
        .with(STORES[1], miopen(true))
        .with(STORES[2], rocfft())
}

fn in_wal_mode(database: Vec<u8>) -> Vec<u8> {
    const FORMAT_VERSIONS_OFFSET: usize = 18;
    patched(database, FORMAT_VERSIONS_OFFSET, &[2, 2])
}

/// `data` with a bit flipped in the first `text`.
fn damaged_at(mut data: Vec<u8>, text: &[u8]) -> Vec<u8> {
    let offset = data.windows(text.len()).position(|window| window == text).unwrap();
    data[offset] ^= 1;
    data
}

#[test]
fn each_entry_has_its_name_its_gpu_and_an_address() {
    let sandbox = stores();
    let listed = sandbox.run("ls d --json --target gfx1100").ok();
    let names = [SMALL, LARGE, "conv.s.o -DN=1 -mcpu=gfx1100", "fft_64"];
    assert_eq!(listed.column("variant"), names);
    for (uri, name) in listed.column("uri").iter().zip(names) {
        assert!(sandbox.run(&format!("extract {uri} -o -")).ok().bytes == code("gfx1100"));
        assert_eq!(sandbox.run(&format!("kernels {uri} --json")).ok().column("variant"), [name]);
    }
    for command in ["ls -l", "kernels", "show --all", "disasm", "metadata"] {
        assert!(sandbox.run(&format!("{command} d")).ok().stdout.contains(LARGE), "{command}");
    }
    sandbox.run("verify d").ok();
    sandbox.run("report d -o page.html").ok();
    assert!(String::from_utf8(sandbox.read("page.html")).unwrap().contains("bf16__P__64"));
}

#[test]
fn a_kernel_filter_matches_the_names_of_variants() {
    let sandbox = stores();
    for command in ["ls", "kernels", "show", "descriptor", "extract -o out"] {
        let found = sandbox.run(&format!("{command} d --kernel P__64 --json")).ok();
        assert_eq!(found.column("variant"), [LARGE], "{command}");
    }
    for command in ["disasm", "metadata", "verify", "size --by kernel"] {
        sandbox.run(&format!("{command} d --kernel P__64")).ok();
        assert_ne!(sandbox.run(&format!("{command} d --kernel P__65")).status, 0, "{command}");
    }
}

#[test]
fn aotriton_states_the_launch() {
    let sandbox = stores();
    let launch = |flags| {
        let rows = sandbox.run(&format!("kernels d/a.aks2 --target gfx942 --json {flags}")).ok();
        ["launch_lds", "launch_workgroup_size", "occupancy"].map(|key| rows.column(key).concat())
    };
    assert_eq!(launch(""), ["16384", "256", "4"]);
    assert_eq!(launch("--launch-lds 32768"), ["32768", "256", "2"]);
}

#[test]
fn a_name_without_a_gpu_gets_that_of_its_code() {
    let sandbox = Sandbox::new()
        .with("d/a.aks2", aks2(&[("host-k-Gpu-MI300X", &code("gfx942"))]))
        .with("d/b.ukdb", miopen_cache(true, &[("k.mlir.o", "--x2 1", &code("gfx90a"))]));
    assert_eq!(sandbox.run("ls d --json").ok().column("target"), ["gfx942", "gfx90a"]);
}

#[test]
fn stores_are_read_in_archives_and_in_wal_mode_and_leave_no_file() {
    let kernel = zip(false, &[("signature", &archive())]);
    let members =
        [("k.zip", &kernel[..]), ("b.ukdb", &in_wal_mode(miopen(false))), ("c.db", &rocfft())];
    let sandbox = Sandbox::new()
        .with("d/a.whl", zip(true, &members))
        .with("d/b.tar.gz", gzip(&tar(&members)))
        .with("d/c.ukdb", members[1].1);
    let uris = sandbox.run("kernels d --json").ok().column("uri");
    assert_eq!(uris.len(), 7 + 7 + 2);
    for uri in [&uris[0], &uris[4], &uris[13]] {
        assert!(sandbox.run(&format!("extract {uri} -o -")).ok().bytes.starts_with(b"\x7fELF"));
    }
    assert_eq!(sandbox.names("d"), ["a.whl", "b.tar.gz", "c.ukdb"]);
    assert!(sandbox.read("d/c.ukdb") == members[1].1);
}

/// A cache whose program has not closed it: one of its two rows is only in the log.
fn cache_with_log() -> Sandbox {
    let sandbox = Sandbox::new().with("live.db", rocfft_cache(&[("a", "gfx942", &code("gfx942"))]));
    let [database, log] =
        gfxbin_testkit::with_logged_row(&sandbox.path("live.db"), "gfx1100", &code("gfx1100"));
    sandbox.with("d/c.db", database).with("d/c.db-wal", log)
}

#[test]
fn the_rows_in_a_write_ahead_log_count() {
    let sandbox = cache_with_log();
    let before = [sandbox.read("d/c.db"), sandbox.read("d/c.db-wal")];
    assert_eq!(sandbox.run("kernels d --json").ok().column("target"), ["gfx942", "gfx1100"]);
    assert_eq!(sandbox.names("d"), ["c.db", "c.db-wal"]);
    assert!([sandbox.read("d/c.db"), sandbox.read("d/c.db-wal")] == before);
}

#[test]
fn other_databases_hold_no_gpu_code() {
    let endless = "CREATE VIEW kern_db (kernel_blob) AS
                   WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n";
    let made_up = "CREATE TABLE cache_v1 (generator_sum, code AS (zeroblob(1e9)));
                   INSERT INTO cache_v1 VALUES (1)";
    let other = sqlite("CREATE TABLE notes (text)");
    let sandbox = Sandbox::new()
        .with("d/view.db", sqlite(endless))
        .with("d/generated.db", sqlite(made_up))
        .with("d/cut.db", &other[..600])
        .with("d/other.db", other)
        .with("d/notes.txt", "AKS2 is the magic of AOTriton's archives");
    assert_eq!(sandbox.run("ls d").says(0, "no GPU code").stdout, "");
}

#[test]
fn damage_is_named_with_its_place() {
    let root_of_rows = 512;
    for (data, words) in [
        (archive()[..12].to_vec(), "offset 0xc: truncated: the AKS2 header"),
        (archive()[..1000].to_vec(), "offset 0x10: truncated: the xz data ends too soon"),
        (patched(archive(), 8, &[3]), "the directory goes on after its 3 entries"),
        (patched(archive(), 8, &[0xff; 4]), "offset 0x8: 4294967295 entries in a store"),
        (patched(archive(), 4, &[0, 2, 0, 0]), &format!("entry {SMALL} runs past the end")),
        (damaged_at(archive(), b"amdhsa.kernels"), "offset 0x10: damaged xz data"),
        (rocfft()[..2000].to_vec(), "offset 0x7d0: truncated: the database should have"),
        (patched(rocfft(), root_of_rows, &[0xff]), "table cache_v1, at its start: damaged SQLite"),
        (damaged_at(miopen(true), b"1AY&SY"), "table kern_db, row 1: damaged bzip2 data"),
        (damaged_at(miopen(false), b"amdhsa.kernels"), "the code does not match its MD5"),
    ] {
        Sandbox::new().with("store", data).run("kernels store").says(2, words);
    }
}

#[test]
fn code_for_other_gpus_is_not_inflated() {
    let only_radeon = aks2(&[(SMALL, &code("gfx1100"))]);
    let sandbox = Sandbox::new()
        .with("d/a.aks2", damaged_at(only_radeon, b"amdhsa.kernels"))
        .with("d/b.kdb", damaged_at(miopen(true), b"1AY&SY"));
    assert_eq!(sandbox.run("ls d --json").ok().rows().len(), 3);
    assert_eq!(sandbox.run("kernels d --json").says(2, "row 1").rows().len(), 1);
    assert_eq!(sandbox.run("kernels d --json --target gfx942").ok().rows().len(), 1);
}

#[test]
fn extracted_variants_have_safe_names_that_tell_them_apart() {
    let long = "-DFLAG=1 ".repeat(100);
    let names = ["../../k".to_owned(), format!("{long}a"), format!("{long}b")];
    let code = code("gfx942");
    let rows = names.each_ref().map(|name| (&**name, "gfx942", &code[..]));
    let sandbox = Sandbox::new().with("c.db", rocfft_cache(&rows));
    sandbox.run("extract c.db -o out").ok();
    let files = sandbox.names("out");
    assert_eq!(files.len(), 3);
    assert!(files.contains(&"c.db..._.._k.gfx942.hsaco".to_owned()), "{files:?}");
    assert!(files.iter().all(|name| !name.contains('~')), "{files:?}");
}

#[test]
fn diff_pairs_variants_by_their_names() {
    let clean = code("gfx1100");
    let spills = CodeObject::new("gfx1100").kernel("k", json!({".vgpr_spill_count": 9})).build();
    let sandbox = Sandbox::new()
        .with("old/k.aks2", aks2(&[(SMALL, &clean), (LARGE, &spills)]))
        .with("reordered/k.aks2", aks2(&[(LARGE, &spills), (SMALL, &clean)]))
        .with("swapped/k.aks2", aks2(&[(SMALL, &spills), (LARGE, &clean)]));
    for format in ["json", "csv"] {
        let saved = sandbox.run(&format!("kernels old --{format}")).ok().bytes;
        fs::write(sandbox.path(format), saved).unwrap();
    }
    for old in ["old", "json", "csv"] {
        assert_eq!(sandbox.run(&format!("diff {old} reordered --check --json")).ok().stdout, "");
        let worse = sandbox.run(&format!("diff {old} swapped --check --json")).says(1, "");
        assert_eq!(worse.column("variant"), [SMALL, LARGE]);
        sandbox.run(&format!("diff {old} swapped --check --ignore P__16")).ok();
        sandbox.run(&format!("diff {old} swapped --check --kernel P__64")).ok();
    }
    assert!(sandbox.run("diff old swapped").stdout.contains("k-Sig-F__＊bf16__P__16"));
}

#[test]
fn verify_reads_the_indexes_of_tensile() {
    let index = msgpack(&tensile_master(&[("gfx942", &["A_gfx942"])]));
    let name = "d/TensileLibrary_lazy_gfx942.dat";
    let sandbox = Sandbox::new().with("d/A_gfx942.co", code("gfx942")).with(name, &index);
    sandbox.run("verify d").ok();
    let cut = sandbox.with(name, &index[..50]).run("verify d").says(1, "");
    assert!(cut.stdout.contains(name) && cut.stdout.contains("truncated"), "{cut:?}");
}

#[test]
fn a_database_is_not_rewritten_under_its_log() {
    let sandbox = cache_with_log();
    let before = sandbox.read("d/c.db");
    sandbox.run("slim d --keep gfx942 --in-place").says(2, "only in its write-ahead log");
    assert!(sandbox.read("d/c.db") == before);
}
