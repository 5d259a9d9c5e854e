//! `cargo xtask growth`: does ten times the input cost any command more than ten times as much?

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use gfxbin_testkit::*;
use serde_json::json;

use crate::conformance::damage::COMMANDS;
use crate::tools::{build_gfxbin, command};

/// Ten times the input may cost this many times more: caches hold less of it, and timing is noisy.
const WORST_RATIO: f64 = 20.0;
/// The CPU time that is too short to measure, in seconds.
const TICK: f64 = 0.05;

/// What there is a lot of, the smaller count, and a file with that many.
type Shape = (&'static str, usize, fn(usize) -> Vec<u8>);

const SHAPES: &[Shape] = &[
    ("bundles", 1000, |count| library(count, Bundle::binary)),
    ("compressed bundles", 1000, |count| library(count, Bundle::compressed)),
    ("entries", 1000, |count| entries(count).binary()),
    ("compressed entries", 1000, |count| entries(count).compressed()),
    ("text entries", 1000, |count| {
        let entry = |bundle: Bundle, n| bundle.entry(&id(n), "text");
        (0..count).fold(Bundle::default(), entry).text("#").into()
    }),
    ("OffloadBinary entries", 1000, |count| {
        offload_binary(2, &vec![("gfx1100", &code_object("gfx1100", "k")[..]); count])
    }),
    ("kpack entries", 1000, |count| {
        archive(count, |members| {
            let object = code_object("gfx1100", "k");
            kpack(true, &members.iter().map(|m| (m.0, "gfx1100", &object[..])).collect::<Vec<_>>())
        })
    }),
    ("ar members", 1000, |count| archive(count, ar)),
    ("tar members", 1000, |count| archive(count, tar)),
    ("zip members", 1000, |count| archive(count, |members| zip(false, members))),
    ("bundle sections", 1000, |count| {
        let object = code_object("gfx1100", "k");
        let section = |n| Section::new(&format!("__CLANG_OFFLOAD_BUNDLE__{}", id(n)), &*object);
        Elf { sections: (0..count).map(section).collect(), ..Elf::host(&[]) }.build()
    }),
    ("data sections", 1000, |count| archive(count, |members| Elf::host(members).build())),
    ("code sections", 3000, |count| {
        let mut object = CodeObject::new("gfx1100").kernel("k", json!({}));
        let section = |n| Section { flags: 6, ..Section::new(&format!(".text.{n}"), [1; 4]) };
        object.elf.sections.extend((0..count).map(section));
        object.build()
    }),
    ("kernels", 3000, |count| {
        let kernel = |object: CodeObject, n| object.kernel(&format!("_Z1kILi{n}EEvv"), json!({}));
        (0..count).fold(CodeObject::new("gfx1100"), kernel).build()
    }),
    ("notes", 1000, |count| {
        let note = |n| {
            msgpack(&json!({"amdhsa.kernels": [{".name": format!("k{n}")}], format!("key{n}"): 1}))
        };
        (0..count).fold(CodeObject::new("gfx1100"), |o, n| o.note("AMDGPU", 32, &note(n))).build()
    }),
    ("assembled kernels", 3000, |count| {
        let kernel = |n| {
            format!(
                ".section .text.{n},\"ax\"\n.globl k{n}\n.p2align 8\nk{n}: .long 0\n.size k{n}, .-k{n}\n\
                 .rodata\n.amdhsa_kernel k{n}\n.amdhsa_next_free_vgpr 1\n\
                 .amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n"
            )
        };
        (0..count).map(kernel).collect::<String>().into()
    }),
];

fn unit(number: usize) -> Bundle {
    Bundle::hip(&format!("k{number}"), &["gfx906", "gfx1100"])
}

fn library(count: usize, form: fn(&Bundle) -> Vec<u8>) -> Vec<u8> {
    let bundles: Vec<_> = (0..count).map(|number| form(&unit(number))).collect();
    let section = padded(8, &bundles.iter().map(Vec::as_slice).collect::<Vec<_>>());
    Elf::host(&[(".hip_fatbin", &section)]).build()
}

/// The first is gfx1100; there are not enough real processors for the rest.
fn id(number: usize) -> String {
    hip_id(&format!("gfx{}", 1100 + number))
}

fn entries(count: usize) -> Bundle {
    let entry = |bundle: Bundle, n| bundle.entry(&id(n), code_object("gfx1100", &format!("k{n}")));
    (0..count).fold(Bundle::default().entry(HOST, []), entry)
}

fn archive(count: usize, pack: impl for<'a> Fn(&'a [(&'a str, &'a [u8])]) -> Vec<u8>) -> Vec<u8> {
    let members: Vec<_> = (0..count).map(|n| (format!("m{n}.o"), unit(n).binary())).collect();
    pack(&members.iter().map(|(name, data)| (&name[..], &data[..])).collect::<Vec<_>>())
}

/// Time every command on many bundles, entries, members, sections and kernels, and on ten times more
#[derive(clap::Args)]
pub struct Args {
    /// Use only the inputs whose names contain one of these
    names: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let (program, folder, mut failed) = (build_gfxbin("quick")?, tempfile::tempdir()?, 0);
    for (name, count, make) in SHAPES.iter().filter(|s| crate::is_chosen(s.0, &args.names)) {
        let assemble = ["asm in -t gfx1100 -o out", "asm in -t gfx1100 --shared -o out"];
        let commands = if name.starts_with("assembled") { &assemble } else { COMMANDS };
        let costs = |count| -> Result<Vec<_>> {
            fs::write(folder.path().join("in"), make(count))?;
            commands.iter().map(|args| cost(&program, args, folder.path())).collect()
        };
        let (small, large, mut worst) = (costs(*count)?, costs(10 * count)?, (0.0, 0.0, 0.0));
        for (args, (small, large)) in commands.iter().zip(small.into_iter().zip(large)) {
            let (time, memory) = (large.0 / small.0.max(TICK), large.1 / small.1);
            worst = (time.max(worst.0), memory.max(worst.1), large.0.max(worst.2));
            if time.max(memory) > WORST_RATIO {
                failed += 1;
                println!("FAILED  {name}, `{args}`: {small:?} to {large:?} (seconds, KiB)");
            }
        }
        let (time, memory, longest) = worst;
        println!(
            "{count} to {count}0 {name}: at worst {time:.0}x the time and {memory:.0}x the memory, \
             {longest:.2} s"
        );
    }
    ensure!(failed == 0, "{failed} commands grow faster than their input");
    Ok(())
}

/// User CPU time in seconds, and peak memory in KiB. A run is stopped after 20 s.
fn cost(program: &Path, args: &str, folder: &Path) -> Result<(f64, f64)> {
    let mut time = command("/usr/bin/time", ["-qo", "cost", "-f", "%U %M", "prlimit", "--cpu=20"]);
    time.arg(program).args(args.split(' ')).current_dir(folder);
    time.stdout(Stdio::null()).stderr(Stdio::null()).status().context("GNU time is needed")?;
    let out = folder.join("out");
    let _ = fs::remove_file(&out).or_else(|_| fs::remove_dir_all(&out));
    let text = fs::read_to_string(folder.join("cost"))?;
    let (seconds, memory) = text.trim().split_once(' ').context("GNU time printed no figures")?;
    Ok((seconds.parse()?, memory.parse()?))
}
