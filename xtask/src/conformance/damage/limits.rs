//! Small files that ask for too much, under caps on memory and time, and a bundle past 4 GiB.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context as _, Result, ensure};
use gfxbin_testkit::{
    Bundle, CodeObject, Compressed, HOST, OciLayout, TarEntry, aks2, ar, code_object, gzip, hip_id,
    msgpack, offload_binary, patched, rocfft_cache, tar, tar_of, zip,
};
use serde_json::json;

use super::{CAPS, COMMANDS, Folder, count_passes};
use crate::context::Context;
use crate::tools::Run;

const GPU: &str = "gfx1100";

const NT_AMDGPU_METADATA: usize = 32;

// Places in an OffloadBinary of version 2.
const OFFLOAD_ENTRY_COUNT: usize = 24;
const OFFLOAD_STRING_COUNT: usize = 48;

// Places in the header of an AOTriton archive.
const AKS2_INFLATED_SIZE: usize = 4;
const AKS2_ENTRY_COUNT: usize = 8;
const AKS2_DIRECTORY_SIZE: usize = 12;

const ZIP_CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
/// The place of "uncompressed size" in that header.
const ZIP_UNCOMPRESSED_SIZE: usize = 24;

/// An input that asks for too much.
struct Greedy {
    data: Vec<u8>,
    commands: &'static [&'static str],
    /// What one of the commands must say of it.
    words: &'static str,
}

impl Greedy {
    fn binary(data: Vec<u8>) -> Self {
        Self { data, commands: COMMANDS, words: "" }
    }

    fn source(text: impl Into<Vec<u8>>) -> Self {
        Self { data: text.into(), commands: &["asm in --target gfx1100 -o out"], words: "" }
    }

    fn saying(self, words: &'static str) -> Self {
        Self { words, ..self }
    }

    fn check(&self, folder: &Folder) -> Result<()> {
        folder.write("in", &self.data)?;
        let mut said = String::new();
        for args in self.commands {
            said += &folder.run(CAPS, args)?.message;
            folder.remove("out");
        }
        ensure!(said.contains(self.words), "expected `{}`, got: {said:.400}", self.words);
        Ok(())
    }
}

fn binaries() -> Vec<Greedy> {
    let object = code_object(GPU, "k");
    let offload = offload_binary(2, &[(GPU, &object)]);
    let deep_gzip = nested(object, 17, gzip);
    let deep_ar = nested(bundle().binary(), 2000, |inner| ar(&[("a/", inner)]));
    // MessagePack: a map of one key, then lists of one item, or a list that claims 2^32 - 1.
    let deep_lists = [b"\x81\xa1a", &[0x91; 100_000][..], b"\0"].concat();
    let endless_list = b"\x81\xaeamdhsa.kernels\xdd\xff\xff\xff\xff";
    let empty_kernels = msgpack(&json!({"amdhsa.kernels": vec![json!({}); 20_000]}));
    vec![
        Greedy::binary(deep_gzip).saying("levels of nested archives"),
        Greedy::binary(deep_ar).saying("nested archives"),
        Greedy::binary(compressed_claiming(1 << 50)).saying("inflated bytes; the limit"),
        Greedy::binary(compressed_claiming(60 << 30)),
        Greedy::binary(overstated_zip()).saying("bytes inflated from one file"),
        Greedy::binary(bundle().claim_count(usize::MAX).binary())
            .saying("bundle entries; the limit"),
        Greedy::binary(bundle().entry(&"x".repeat(5000), []).binary())
            .saying("bytes in an entry ID"),
        Greedy::binary(patched(offload.clone(), OFFLOAD_ENTRY_COUNT, &[0xff; 4]))
            .saying("bundle entries; the limit"),
        Greedy::binary(patched(offload, OFFLOAD_STRING_COUNT, &[0xff; 4]))
            .saying("strings in an entry"),
        Greedy::binary(with_metadata(&deep_lists)).saying("levels of nested metadata"),
        Greedy::binary(with_metadata(endless_list)).saying("truncated"),
        Greedy::binary(with_metadata(&empty_kernels)),
        Greedy::binary(code_object(GPU, &format!("_Z1k{}i", "P".repeat(100_000)))),
        Greedy::binary(code_object(GPU, &doubling_name())),
    ]
}

/// Kernel stores, tar files and container images.
fn installs() -> Vec<Greedy> {
    let store = aks2(&[("k", &code_object(GPU, "k"))]);
    let claiming = |field| patched(store.clone(), field, &[0xff; 4]);
    let layer = tar(&[("a", &bundle().binary())]);
    let long_path = "a".repeat(20_000);
    let long_name = "k".repeat(2 << 20);
    let mut many_images = OciLayout::default();
    let manifests = Vec::from_iter((0..5000_u32).map(|n| many_images.image(&[&n.to_le_bytes()])));
    vec![
        Greedy::binary(claiming(AKS2_INFLATED_SIZE)),
        Greedy::binary(claiming(AKS2_ENTRY_COUNT)).saying("the limit is 2097152"),
        Greedy::binary(claiming(AKS2_DIRECTORY_SIZE)).saying("the limit is 67108864"),
        Greedy::binary(rocfft_cache(&[(&long_name, GPU, b"")])),
        Greedy::binary(tar_of(&[
            TarEntry::Pax(&[("path", long_path.as_bytes())]),
            TarEntry::File("a", b""),
        ]))
        .saying("the limit is 16384"),
        Greedy::binary(OciLayout::of(&[&layer[..]; 1025]).tar()).saying("the limit is 1024"),
        Greedy::binary(many_images.with_top(&manifests).tar()).saying("the limit is 4096"),
    ]
}

fn bundle() -> Bundle {
    Bundle::hip("k", &[GPU])
}

fn nested(mut data: Vec<u8>, levels: usize, wrap: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    for _ in 0..levels {
        data = wrap(&data);
    }
    data
}

fn compressed_claiming(size: usize) -> Vec<u8> {
    Compressed { version: 3, size: Some(size), ..Compressed::default() }.of(&bundle().binary())
}

/// Each of its members claims nearly 4 GiB.
fn overstated_zip() -> Vec<u8> {
    let mut archive = zip(true, &[("a", &b"x"[..]); 3]);
    for at in 0..archive.len() {
        if archive[at..].starts_with(ZIP_CENTRAL_HEADER) {
            archive = patched(archive, at + ZIP_UNCOMPRESSED_SIZE, &[0xf0; 4]);
        }
    }
    archive
}

fn with_metadata(note: &[u8]) -> Vec<u8> {
    CodeObject::new(GPU).note("AMDGPU", NT_AMDGPU_METADATA, note).build()
}

/// A mangled name in which each parameter is a pair of the one before.
fn doubling_name() -> String {
    let mut name = String::from("_Z1k1pIiiE");
    for substitution in ('0'..='9').chain('A'..='Z') {
        name += &format!("S_IS{substitution}_S{substitution}_E");
    }
    name
}

/// Assembler source.
fn sources() -> Vec<Greedy> {
    let many_sections = lines(70_000, |n| format!(".section s{n}"));
    let long_chain = lines(100_000, |n| format!("a{n} = a{}", n + 1));
    let doubling_symbols = lines(99, |n| format!("a{n} = a{0} + a{0}", n + 1));
    let doubling_aliases = lines(60, |n| format!("a{0}: &a{0} [*a{n}, *a{n}]", n + 1));
    vec![
        Greedy::source(".zero 1 << 40").saying("bytes in a new code object"),
        Greedy::source(".fill 1 << 62, 8, 1").saying("bytes in a new code object"),
        Greedy::source(many_sections).saying("sections in a new code object"),
        Greedy::source(format!(".long {}1", "(".repeat(100_000))).saying("levels in an expression"),
        Greedy::source(format!(".long {}1", "-".repeat(100_000))).saying("levels in an expression"),
        Greedy::source(format!(".long a{}", "+a".repeat(100_000))),
        Greedy::source(format!(".long a0\n{long_chain}")),
        Greedy::source(format!(".long a0\n{doubling_symbols}")),
        Greedy::source("?\n".repeat(100_000)).saying("errors"),
        Greedy::source(metadata_block(&"- ".repeat(100_000))).saying("levels of nested metadata"),
        Greedy::source(metadata_block(&format!("a0: &a0 x\n{doubling_aliases}"))),
    ]
}

/// Sources that would expand for ever.
fn expansions() -> Vec<Greedy> {
    let fork = ".macro m n\n.if \\n\nm (\\n-1)\nm (\\n-1)\n.endif\n.endm\nm 60";
    let parameters = lines(2000, |n| format!(" p{n}")).replace('\n', "");
    vec![
        Greedy::source(".macro m\nm\n.endm\nm").saying("levels of macros"),
        Greedy::source(".include \"in\"").saying("levels of macros"),
        Greedy::source(".rept 1 << 40\ns_nop 0\n.endr").saying("expanded statements"),
        Greedy::source(".rept 99999\n.rept 99999\nx = 1\n.endr\n.endr")
            .saying("expanded statements"),
        Greedy::source(fork).saying("expanded statements"),
        Greedy::source(".macro m a\nm \\a\\a\n.endm\nm x").saying("bytes of arguments"),
        Greedy::source(format!(".macro m{parameters}\n.endm")).saying("parameters of a macro"),
        Greedy::source("a: .fill 1 + b - a, 1, 0\nb:").saying("passes over the source"),
        Greedy::source("a: .fill 1 + 2 * (b - a), 1, 0\nb:").saying("for unsettled passes"),
    ]
}

fn lines(count: usize, line: fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn metadata_block(yaml: &str) -> String {
    format!(".amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata")
}

pub fn refusals(context: &Context) -> Result<String> {
    let folder = Folder::new(context)?;
    let mut outcomes = Vec::new();
    for (case, input) in
        [binaries(), installs(), sources(), expansions()].into_iter().flatten().enumerate()
    {
        outcomes.push(input.check(&folder).with_context(|| format!("case {case}")));
    }
    let count = count_passes(outcomes)?;
    Ok(format!("{count} greedy inputs end within 1 GiB of address space and 10 s of CPU time"))
}

/// An image that lies past 4 GiB in a sparse bundle. The full run also compresses that bundle.
pub fn huge_bundle(context: &Context) -> Result<String> {
    const TABLE_SIZE: usize = 4096;
    const GAP: usize = (4 << 30) + 4096;
    let folder = Folder::new(context)?;
    let object = code_object(GPU, "k");
    let table = Bundle::default()
        .entry(HOST, [])
        .entry(&hip_id("gfx906"), [])
        .claim_offset(TABLE_SIZE)
        .claim_size(GAP)
        .entry(&hip_id(GPU), [])
        .claim_offset(TABLE_SIZE + GAP)
        .claim_size(object.len());
    folder.write("plain", table.binary())?;
    let file = File::options().write(true).open(folder.join("plain"))?;
    file.write_all_at(&object, (TABLE_SIZE + GAP) as u64)?;

    let mut names = vec!["plain"];
    if context.full {
        folder.command("", "slim plain --compress -o compressed").bytes()?;
        names.push("compressed");
    }
    for name in &names {
        let rows = context.rows("ls", &folder.join(name))?;
        ensure!(rows.len() == 2 && rows[0]["size"] == GAP, "{name} is listed as {rows:?}");
        let uri = rows[1]["uri"].as_str().context("a URI")?;
        folder.command("", &format!("slim {name} --keep {GPU} -o small")).bytes()?;
        let unbundle = format!("-type=bc -unbundle -targets={} -input={name}", hip_id(GPU));
        for args in [
            format!("extract {name} --target {GPU} -o -"),
            format!("extract {uri} -o -"),
            format!("bundler {unbundle} -output=-"),
            "extract small -o -".to_owned(),
        ] {
            ensure!(folder.command("", &args).bytes()? == object, "`{args}` gives other bytes");
        }
    }
    Ok(format!("ls, extract, a URI, bundler and slim work past 4 GiB: {}", names.join(", ")))
}
