//! What clang prints with `-S`, assembled by gfxbin's stand-ins and by LLVM, and then linked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use gfxbin::isa::Processor;
use gfxbin_testkit::outline;
use rayon::prelude::*;

use crate::context::Context;
use crate::tools::{Run, command, ensure_same_text, llvm, llvm_23};

/// `launch` would hide a refusal of its own by running a compiler that exists.
pub const NO_COMPILER: &str = "./no-such-compiler";

/// One of each family, for the sample.
const FAMILIES: [&str; 14] = [
    "gfx803",
    "gfx900",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1010",
    "gfx1030",
    "gfx1100",
    "gfx11-generic",
    "gfx1170",
    "gfx1201",
    "gfx1250",
    "gfx1310",
];

#[derive(Clone, Copy, Debug)]
pub enum Language {
    Hip,
    OpenCl,
}

/// One run of the compiler.
#[derive(Clone, Copy, Debug)]
pub struct Compilation {
    pub release: u32,
    pub language: Language,
    /// Spaces separate them.
    pub flags: &'static str,
}

impl Language {
    pub fn kernels(self) -> &'static [&'static str] {
        match self {
            Self::Hip => &["count", "_Z5scaleIfEvPT_PKS0_i", "_Z5scaleIdEvPT_PKS0_i"],
            Self::OpenCl => &["blur", "widen"],
        }
    }
}

impl Compilation {
    fn all(release: u32) -> Vec<Self> {
        let mut all = Vec::new();
        for language in [Language::Hip, Language::OpenCl] {
            for flags in
                ["-O2 -g", "-O0", "-O2 -gdwarf-4", "-O0 -g", "-O2", "-O0 -g -gembed-source"]
            {
                all.push(Self { release, language, flags });
            }
        }
        all
    }

    /// Leaves `listing.s` in `directory`.
    pub fn print(self, gpu: &Processor, directory: &Path) -> Result<()> {
        let mut clang = command(clang(self.release)?, self.flags.split(' '));
        let source = match self.language {
            Language::Hip => {
                clang.args(["-x", "hip", "-nogpuinc", "--offload-device-only"]);
                clang.arg(format!("--offload-arch={gpu}"));
                include_str!("listing.hip")
            }
            Language::OpenCl => {
                clang.args(["-x", "cl", "-cl-std=CL2.0", "-fvisibility=default"]);
                clang.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={gpu}")]);
                include_str!("listing.cl")
            }
        };
        fs::write(directory.join("source"), source)?;
        clang.args(["-nogpulib", "-S", "source", "-o", "listing.s"]);
        clang.current_dir(directory).bytes().map(drop)
    }
}

pub fn clang(release: u32) -> Result<PathBuf> {
    if release == 23 { Ok(llvm_23()?.join("bin/clang")) } else { llvm(release, "clang") }
}

/// Runs a command in `directory`, and returns the outline of the file that it writes for `-o`.
pub fn outline_of(mut command: Command, directory: &Path, output: &str) -> Result<String> {
    command.args(["-o", output]).current_dir(directory).bytes()?;
    Ok(outline(&fs::read(directory.join(output))?))
}

/// Each listing gives LLVM's object, and with `--shared` what `ld.lld` makes of that.
pub fn listings(context: &Context) -> Result<String> {
    let cases = cases(context.full);
    cases.par_iter().try_for_each(|&Case { gpu, compilation }| {
        compare(context, gpu, compilation).with_context(|| format!("{gpu}, {compilation:?}"))
    })?;
    Ok(format!("{} listings of clang 22 and 23, as objects and as shared objects", cases.len()))
}

struct Case {
    gpu: &'static Processor,
    compilation: Compilation,
}

/// For gfx12-5-generic, clang 23 drops SRAMECC from the ELF flags if the source names its target.
fn can_be_compared(gpu: &Processor) -> bool {
    gpu.major() >= 8 && gpu.name != "gfx12-5-generic"
}

/// The sample takes the compilations in turn.
fn cases(is_full: bool) -> Vec<Case> {
    let mut cases = Vec::new();
    for release in [22, 23] {
        let all = Compilation::all(release);
        let is_known =
            |gpu: &&Processor| gpu.llvm_release.is_some_and(|it| u32::from(it) <= release);
        let gpus = Processor::all().iter().filter(is_known).filter(|gpu| can_be_compared(gpu));
        for (turn, gpu) in gpus.filter(|gpu| is_full || FAMILIES.contains(&gpu.name)).enumerate() {
            let chosen = if is_full { &all } else { &all[turn % all.len()..][..1] };
            cases.extend(chosen.iter().map(|&compilation| Case { gpu, compilation }));
        }
    }
    cases
}

fn compare(context: &Context, gpu: &Processor, compilation: Compilation) -> Result<()> {
    let directory = context.scratch()?;
    compilation.print(gpu, &directory)?;
    if gpu.major() == 13 {
        remove_unsupported(gpu, &directory)?;
    }

    let cpu = format!("-mcpu={gpu}");
    let llvm_mc_flags = ["-triple=amdgcn-amd-amdhsa", &cpu, "-filetype=obj", "listing.s"];
    let mut ours = context.gfxbin(["llvm-mc"]);
    ours.args(llvm_mc_flags);
    let mut theirs = command(llvm(22, "llvm-mc")?, llvm_mc_flags);
    // There is no llvm-mc of release 23 here.
    if compilation.release == 23 {
        let clang_flags = ["--target=amdgcn-amd-amdhsa", &cpu, "-c", "listing.s"];
        ours = context.gfxbin(["launch", NO_COMPILER]);
        ours.args(clang_flags);
        theirs = command(clang(23)?, clang_flags);
    }
    let mut object = outline_of(ours, &directory, "ours.o")?;
    let mut reference = outline_of(theirs, &directory, "llvm.o")?;
    // From gfx10 on, release 23 puts other bits than 22 in the sources that an instruction lacks.
    if compilation.release == 23 && gpu.llvm_release == Some(22) && gpu.major() >= 10 {
        object = with_code_as_text(context, &object, &directory.join("ours.o"))?;
        reference = with_code_as_text(context, &reference, &directory.join("llvm.o"))?;
    }
    ensure_same_text("the object", &object, &reference)?;

    // At this level the linker merges no strings, and neither does gfxbin.
    let lld = command(llvm(22, "ld.lld")?, ["-shared", "-O0", "--threads=1", "plain.o"]);
    outline_of(context.gfxbin(["asm", "listing.s"]), &directory, "plain.o")?;
    let shared =
        outline_of(context.gfxbin(["asm", "--shared", "listing.s"]), &directory, "ours.so")?;
    ensure_same_text("the shared object", &shared, &outline_of(lld, &directory, "lld.so")?)
}

/// For gfx13, clang 23 prints some instructions that it then says the GPU lacks.
fn remove_unsupported(gpu: &Processor, directory: &Path) -> Result<()> {
    let cpu = format!("-mcpu={gpu}");
    let mut clang = command(clang(23)?, ["--target=amdgcn-amd-amdhsa", &cpu, "-c", "listing.s"]);
    let errors = String::from_utf8(clang.current_dir(directory).output()?.stderr)?;
    let unsupported = errors.lines().filter(|line| line.contains("not supported on this GPU"));
    let numbers: Vec<usize> =
        unsupported.filter_map(|line| line.split(':').nth(1)?.parse().ok()).collect();

    let path = directory.join("listing.s");
    let listing = fs::read_to_string(&path)?;
    let kept =
        listing.split_inclusive('\n').zip(1..).filter(|(_, number)| !numbers.contains(number));
    Ok(fs::write(path, String::from_iter(kept.map(|(line, _)| line)))?)
}

/// An object's outline, with its instructions in place of their bytes.
fn with_code_as_text(context: &Context, outline: &str, object: &Path) -> Result<String> {
    let is_code = |line: &&str| line.starts_with(".text") && line.ends_with(']');
    let listing = context.gfxbin_on("disasm", object).text()?;
    let instructions = listing.lines().filter_map(|line| Some(line.split_once("//")?.0));
    let lines: Vec<&str> =
        outline.lines().filter(|line| !is_code(line)).chain(instructions).collect();
    Ok(lines.join("\n"))
}
