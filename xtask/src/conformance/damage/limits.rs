//! Small files that ask for too much, under caps on memory and time, and a bundle past 4 GiB.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context as _, Result, ensure};
use gfxbin_testkit::*;

use super::{CAPS, COMMANDS, Folder, count_passes};
use crate::context::Context;
use crate::tools::Run;

const GPU: &str = "gfx1100";

/// Files, each with what some command must say of it.
fn binaries() -> Vec<(Vec<u8>, &'static str)> {
    let (object, bundle) = (code_object(GPU, "k"), || Bundle::hip("k", &[GPU]));
    let claiming = |size| Compressed { version: 3, size: Some(size), ..Default::default() };
    let noted = |note: &[u8]| CodeObject::new(GPU).note("AMDGPU", 32, note).build();
    let offload = offload_binary(2, &[(GPU, &object)]);
    let wheel = zip(true, &[("a", &b"x"[..]); 3]);
    let records = (0..wheel.len()).filter(|&at| wheel[at..].starts_with(b"PK\x01\x02"));
    let overstated = |zip, at: usize| patched(zip, at + 24, &[0xf0; 4]);
    // Each pair is made of the one before, twice.
    let pairs = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|n| format!("S_IS{n}_S{n}_E"));
    let kernels = serde_json::json!({"amdhsa.kernels": vec![serde_json::json!({}); 20_000]});
    vec![
        ((0..17).fold(object.clone(), |inner, _| gzip(&inner)), "levels of nested archives"),
        ((0..2000).fold(bundle().binary(), |inner, _| ar(&[("a/", &inner)])), "nested archives"),
        (claiming(1 << 50).of(&bundle().binary()), "inflated bytes; the limit"),
        (claiming(60 << 30).of(&bundle().binary()), ""),
        (records.fold(wheel.clone(), overstated), "bytes inflated from one file"),
        (bundle().claim_count(usize::MAX).binary(), "bundle entries; the limit"),
        (bundle().entry(&"x".repeat(5000), []).binary(), "bytes in an entry ID"),
        (patched(offload.clone(), 24, &[0xff; 4]), "bundle entries; the limit"),
        (patched(offload, 48, &[0xff; 4]), "strings in an entry"),
        (noted(&[b"\x81\xa1a", &[0x91; 100_000][..], b"\0"].concat()), "levels of nested metadata"),
        (noted(b"\x81\xaeamdhsa.kernels\xdd\xff\xff\xff\xff"), "truncated"),
        (noted(&msgpack(&kernels)), ""),
        (code_object(GPU, &format!("_Z1k{}i", "P".repeat(100_000))), ""),
        (code_object(GPU, &format!("_Z1k1pIiiE{}", pairs.collect::<String>())), ""),
    ]
}

/// Assembler source, with what the error must say.
fn sources() -> Vec<(String, &'static str)> {
    let lines = |count, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let metadata = |text: String| format!(".amdgpu_metadata\n{text}\n.end_amdgpu_metadata");
    vec![
        (".zero 1 << 40".into(), "bytes in a new code object"),
        (".fill 1 << 62, 8, 1".into(), "bytes in a new code object"),
        (lines(70_000, |n| format!(".section s{n}\n")), "sections in a new code object"),
        (format!(".long {}1", "(".repeat(100_000)), "levels in an expression"),
        (format!(".long {}1", "-".repeat(100_000)), "levels in an expression"),
        (format!(".long a{}", "+a".repeat(100_000)), ""),
        (".long a0\n".to_owned() + &lines(100_000, |n| format!("a{n} = a{}\n", n + 1)), ""),
        (".long a0\n".to_owned() + &lines(99, |n| format!("a{n} = a{0} + a{0}\n", n + 1)), ""),
        ("?\n".repeat(100_000), "errors"),
        (metadata("- ".repeat(100_000)), "levels of nested metadata"),
        (
            metadata(
                "a0: &a0 x\n".to_owned()
                    + &lines(60, |n| format!("a{0}: &a{0} [*a{n}, *a{n}]\n", n + 1)),
            ),
            "",
        ),
    ]
}

pub fn refusals(context: &Context) -> Result<String> {
    let folder = Folder::new(context)?;
    let check = |case: usize, data: &[u8], commands: &[&str], words: &str| {
        folder.write("in", data)?;
        let mut said = String::new();
        for args in commands {
            said += &folder.run(CAPS, args).with_context(|| format!("case {case}"))?.1;
            folder.remove("out");
        }
        ensure!(said.contains(words), "case {case}: expected `{words}`, got: {said:.400}");
        Ok(())
    };
    let binaries = binaries().into_iter().map(|(data, words)| (data, COMMANDS, words));
    let assemble = &["asm in --target gfx1100 -o out"][..];
    let sources = sources().into_iter().map(|(text, words)| (text.into_bytes(), assemble, words));
    let cases = binaries.chain(sources).enumerate();
    let count = count_passes(cases.map(|(n, (data, how, words))| check(n, &data, how, words)))?;
    Ok(format!("{count} greedy inputs end within 1 GiB of address space and 10 s of CPU time"))
}

/// An image that lies past 4 GiB in a sparse bundle. The full run also compresses that bundle.
pub fn huge_bundle(context: &Context) -> Result<String> {
    const GAP: usize = (4 << 30) + 4096;
    let (folder, object) = (Folder::new(context)?, code_object(GPU, "k"));
    let table = Bundle::default().entry(HOST, []).entry(&hip_id("gfx906"), []);
    let table = table.claim_offset(4096).claim_size(GAP).entry(&hip_id(GPU), []);
    folder.write("plain", table.claim_offset(4096 + GAP).claim_size(object.len()).binary())?;
    let file = File::options().write(true).open(folder.join("plain"))?;
    file.write_all_at(&object, 4096 + GAP as u64)?;

    let output = |args: String| folder.command("", &args).bytes();
    let mut names = vec!["plain"];
    if context.full {
        output("slim plain --compress -o compressed".into())?;
        names.push("compressed");
    }
    for name in &names {
        let rows = context.rows("ls", &folder.join(name))?;
        ensure!(rows.len() == 2 && rows[0]["size"] == GAP, "{name} is listed as {rows:?}");
        let uri = rows[1]["uri"].as_str().context("a URI")?;
        output(format!("slim {name} --keep {GPU} -o small"))?;
        let unbundle = format!("-type=bc -unbundle -targets={} -input={name}", hip_id(GPU));
        for args in [
            format!("extract {name} --target {GPU} -o -"),
            format!("extract {uri} -o -"),
            format!("bundler {unbundle} -output=-"),
            "extract small -o -".to_owned(),
        ] {
            ensure!(output(args.clone())? == object, "`{args}` gives other bytes");
        }
    }
    Ok(format!("ls, extract, a URI, bundler and slim work past 4 GiB: {}", names.join(", ")))
}
