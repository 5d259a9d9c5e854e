//! Each store under the policy that replaces the code for gfx906 and drops that for gfx803.

use gfxbin_testkit::{aks2, code_object, kpack, miopen_cache, msgpack, patched, rocfft_cache, zip};
use serde_json::json;

use super::*;
use crate::rewrite::tests::patch;
use crate::walk::{Input, Walk};

const GPUS: [&str; 3] = ["gfx803", "gfx906", "gfx1100"];
const TOC_OFFSET_FIELD: usize = 8;
const FORMAT_VERSIONS_OFFSET: usize = 18;

fn new_code() -> Vec<u8> {
    code_object("gfx906", "a_kernel_with_a_much_longer_name")
}

fn patched_store(store: Vec<u8>) -> Vec<u8> {
    patch(store, &new_code()).unwrap().0
}

/// Every kind of store, with a kernel for each of `gpus`.
fn stores(gpus: &[&str]) -> Vec<Vec<u8>> {
    let codes = Vec::from_iter(gpus.iter().map(|gpu| code_object(gpu, "k")));
    let names = Vec::from_iter(gpus.iter().map(|gpu| format!("k--Arch_{gpu}")));
    let flags = Vec::from_iter(gpus.iter().map(|gpu| format!(" -mcpu={gpu}")));
    let indices = 0..gpus.len();
    let variants = Vec::from_iter(indices.clone().map(|n| (&*names[n], &*codes[n])));
    let by_flags = Vec::from_iter(indices.clone().map(|n| ("k.s.o", &*flags[n], &*codes[n])));
    let by_gpu = Vec::from_iter(indices.map(|n| ("k", gpus[n], &*codes[n])));
    vec![
        aks2(&variants),
        miopen_cache(true, &by_flags),
        miopen_cache(false, &by_flags),
        rocfft_cache(&by_gpu),
        kpack(false, &by_gpu),
        kpack(true, &by_gpu),
    ]
}

fn code_in(file: Vec<u8>) -> Vec<Vec<u8>> {
    let images = Walk::new(Input::Memory("output".into(), file.into())).images();
    images.map(|image| image.unwrap().data().unwrap().to_vec()).collect()
}

#[test]
fn entries_are_kept_dropped_and_replaced() {
    for (index, store) in stores(&GPUS).into_iter().enumerate() {
        let code = code_in(patched_store(store));
        assert!(code == [new_code(), code_object("gfx1100", "k")], "store {index}");
    }
}

#[test]
fn a_store_with_nothing_to_change_is_the_same_bytes() {
    for store in stores(&["gfx1100"]) {
        assert!(patched_store(store.clone()) == store);
    }
}

#[test]
fn a_store_with_no_code_left_goes() {
    for store in stores(&["gfx803"]) {
        let package = patched_store(zip(false, &[("store", &store), ("readme", b"text")]));
        assert!(package.len() < 200 && code_in(package).is_empty());
        assert_eq!(patch(store, b"").unwrap_err().cause(), "nothing would be left of the file");
    }
}

#[test]
fn a_variant_keeps_its_launch_and_one_that_did_not_compile_stays_with_its_gpu() {
    let archive = patched_store(aks2(&[
        ("failed--Arch_gfx803", b""),
        ("k--Arch_gfx803", &code_object("gfx803", "k")),
        ("failed--Arch_gfx906", b""),
        ("k--Arch_gfx906", &code_object("gfx906", "k")),
    ]));
    let header = Aks2Header::parse(&archive).unwrap();
    let entries = header.entries(&header.inflate(&archive).unwrap()).unwrap();
    let entries = Vec::from_iter(entries.iter().map(|entry| (&*entry.name, entry.launch.lds)));
    assert_eq!(entries, [("failed--Arch_gfx906", 0), ("k--Arch_gfx906", 16384)]);
}

#[test]
fn a_database_gets_smaller_and_keeps_its_journal_mode() {
    let [old, kept] = ["gfx803", "gfx1100"].map(|gpu| code_object(gpu, "k"));
    for versions in [[1, 1], [2, 2]] {
        let cache = rocfft_cache(&[("k", "gfx803", &old), ("k", "gfx1100", &kept)]);
        let output = patched_store(patched(cache.clone(), FORMAT_VERSIONS_OFFSET, &versions));
        assert!(output.len() < cache.len());
        assert!(output[FORMAT_VERSIONS_OFFSET..].starts_with(&versions));
    }
}

#[test]
fn a_kpack_archive_keeps_its_other_keys_and_lists_only_the_gpus_that_it_has() {
    let code = code_object("gfx1100", "k");
    let object = json!({"ordinal": 0, "original_size": code.len(), "metadata": {"a": "b"}});
    let toc_of = |targets, toc| {
        let blobs = [json!({"offset": 64, "size": code.len()})];
        msgpack(&json!({"group_name": "blas", "gfx_arches": targets, "toc": toc, "blobs": blobs}))
    };
    let archive_of = |toc: Vec<u8>| {
        let header = patched(vec![0; 64], 0, b"KPAK\x01");
        let toc_offset = (header.len() + code.len()) as u64;
        [patched(header, TOC_OFFSET_FIELD, &toc_offset.to_le_bytes()), code.clone(), toc].concat()
    };
    let before = json!({
        "a#0": {"gfx803": object, "gfx1100": object},
        "b#0": {"gfx803": object},
        "c#0": {"gfx1100": object},
    });
    let after = json!({"a#0": {"gfx1100": object}, "c#0": {"gfx1100": object}});
    let output = patched_store(archive_of(toc_of(json!(["gfx803", "gfx1100"]), before)));
    assert!(output == archive_of(toc_of(json!(["gfx1100"]), after)));
}
