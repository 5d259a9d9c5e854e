use std::path::Path;

use super::*;

/// What is said of `path` in a wheel, where `!` leads into an archive.
fn described(path: &str) -> String {
    let wheel = Places::default().on_disk(Path::new("a.whl"));
    let file = StoreFile::at(&path.split('!').fold(wheel, Place::member));
    let audience = match file.audience {
        Audience::Only(gpu) => gpu.to_string(),
        Audience::Uncertain(gpu) => format!("{gpu}?"),
        other => format!("{other:?}"),
    };
    let folder = file.store.folder.path().to_string_lossy().replace('\\', "/");
    format!("{:?} {folder}: {:?} for {audience}", file.store.layout, file.role)
}

#[test]
fn a_place_tells_the_store_the_role_and_the_audience() {
    let table = "\
        rocblas/library/TensileLibrary_lazy_gfx90a.dat = Rocblas rocblas/library: Index for gfx90a
        rocblas/library/TensileLibrary_SS_fallback.dat = Rocblas rocblas/library: Index for All
        rocblas/library/TensileLibrary_SS_fallback_gfx90a-xnack-.hsaco = Rocblas rocblas/library: Code for gfx90a
        rocblas/library/gfx90a-xnack+/TensileLibrary_SS_fallback.dat = Rocblas rocblas/library: Index for gfx90a
        rocblas/library/notes_gfx942.txt = Rocblas rocblas/library: Other for gfx942?
        rocblas/2.47.0/library/Kernels.so-000-gfx10-3-generic.hsaco = Rocblas rocblas/2.47.0/library: Code for gfx10-3-generic
        hipblaslt/library/TensileLiteLibrary_lazy_gfx1250-strict_Mapping.dat.zlib = Hipblaslt hipblaslt/library: Index for gfx1250-strict
        hipblaslt/library/hipblasltTransform.hsaco = Hipblaslt hipblaslt/library: Code for Contents
        hipsparselt/library/extop_gfx942.co = Hipsparselt hipsparselt/library: Code for gfx942
        copy/TensileLibrary.yaml = Tensile copy: Index for All
        aotriton.images/amd-gfx11xx/flash/attn/x.aks2 = Aotriton aotriton.images: Code for gfx11xx
        aotriton.images/amd-gfx942/flash/attn.zip!signature = Aotriton aotriton.images: Code for gfx942
        .kpack/blas_gfx942.kpack!lib/gfx90a/a.so#0 = Kpack .kpack: Code for Contents
        miopen/db/gfx90878.kdb = Miopen miopen/db: Cache for gfx908
        miopen/db/gfx110220.db.txt = Miopen miopen/db: Tuning for gfx1102
        miopen/db/gfx908.tn.model = Miopen miopen/db: Tuning for All
        data/gfx942.db = Folder data: Other for Contents
        lib/rocfft_kernel_cache.db = Rocfft lib: Cache for Contents
        lib/rocfft_kernel_cache_gfx942.db = Rocfft lib: Cache for gfx942
        hsa/gfx942/fmoe/a.co = GpuFolders hsa: Other for gfx942?
        ./x-1.data/purelib/hip_gfx942/a.co = Folder x-1.data/purelib/hip_gfx942: Other for Contents
        x-1.data/platlib/k/../a/b.co = Folder a: Other for Contents
        gfx942/inner.whl!k/a.co = Folder k: Other for Contents";
    for row in table.lines() {
        let (path, expected) = row.trim().split_once(" = ").unwrap();
        assert_eq!(described(path), expected, "{path}");
    }
}

#[test]
fn every_spelling_gives_one_place() {
    let places = Places::default();
    let absolute = places.on_disk(&Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"));
    for spelling in ["Cargo.toml", "./Cargo.toml", "src/../Cargo.toml", "../gfxbin/Cargo.toml"] {
        assert_eq!(places.on_disk(Path::new(spelling)), absolute);
    }
}

#[test]
fn a_name_serves_its_processors() {
    for (name, gpu, serves) in [
        ("gfx11xx", "gfx1151", true),
        ("gfx110X", "gfx1151", false),
        ("gfx90a-xnack+", "gfx90a:xnack-", true),
        ("gfx90a", "gfx908", false),
        ("gfx11-generic", "gfx1100", true),
        ("gfx1250", "gfx1250-strict", true),
        ("gfx1250-strict", "gfx1250", false),
    ] {
        assert_eq!(GpuName::exactly(name).unwrap().may_serve(&gpu.parse().unwrap()), serves);
    }
}

#[test]
fn a_library_is_known_under_any_version_or_hash() {
    for name in ["librocblas.so.4.2", "rocblas.dll", "librocblas-5e17f420.so.4", "ROCBLAS_4.DLL"] {
        assert_eq!(RocmLibrary::named(name).unwrap().layout(), Some(Layout::Rocblas), "{name}");
    }
    assert_eq!(RocmLibrary::named("libhipblas.so.2").unwrap().layout(), None);
    for name in ["librocblas.so.4.debug", "librocblas_test.so", "librocksdb.so.8", "rocblas-bench"]
    {
        assert_eq!(RocmLibrary::named(name), None, "{name}");
    }
}
