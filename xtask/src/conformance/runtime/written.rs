//! What the builder, `asm` and the bundler write, in the runtime. `slim` has checks of its own.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use gfxbin::asm::Options;
use gfxbin::code_object::builder::{
    Argument, CodeObjectBuilder, Function, KernelBuilder, RelocationKind,
};
use gfxbin::code_object::descriptor::Field;
use gfxbin::isa::Processor;
use gfxbin_testkit::{HOST, hip_id};
use rayon::prelude::*;

use super::gpus;
use super::hip::{Hip, LoadAs};
use super::toolchain::{KERNELS, Toolchain};
use crate::conformance::kernels::assembling::linkable_source;
use crate::conformance::kernels::listings::{Compilation, Language};
use crate::context::Context;
use crate::tools::{Run, command};

/// Data that holds the address of a symbol of each type, binding and visibility.
const POINTERS: &str = "
    .data
    .globl untyped, typed, protected_untyped
    .weak weak_untyped
    .type typed,@object
    .protected protected_untyped
    untyped: .quad untyped + 8
    typed: .quad typed
    protected_untyped: .quad protected_untyped
    weak_untyped: .quad weak_untyped
    local: .quad local
";

/// A loop that every processor spells alike.
const COUNT_DOWN: &str = "
    s_load_dword s4, s[0:1], 0
    s_waitcnt lgkmcnt(0)
1:  v_mul_f32 v1, 0.5, v0
    s_sub_u32 s4, s4, 1
    s_cbranch_scc0 1b
    s_endpgm
";

/// Calls `check` for each supported processor, a number of times, and returns the count of calls.
fn on_each_processor(
    rounds: usize,
    check: impl Fn(&'static Processor, usize) -> Result<()> + Sync,
) -> Result<usize> {
    let processors = gpus::supported();
    let count = processors.len() * rounds;
    (0..count).into_par_iter().try_for_each(|index| {
        let processor = processors[index / rounds];
        check(processor, index).context(processor.name)
    })?;
    Ok(count)
}

/// The builder's shared objects load, for each processor and code object version.
pub fn builder(context: &Context) -> Result<String> {
    let hip = Hip::new(context)?;
    let directory = context.scratch()?;
    let count = on_each_processor(if context.full { 3 } else { 1 }, |processor, index| {
        let version = [4, 5, 6][index % 3];
        let file = directory.join(format!("{processor}-v{version}.hsaco"));
        fs::write(&file, build(processor, version)?)?;
        hip.load(&gpus::in_usual_mode(processor), LoadAs::Module, &file, &KERNELS)?
            .loaded()
            .map(drop)
    })?;
    Ok(format!("{count} shared objects for {} processors", gpus::supported().len()))
}

/// One kernel has arguments and LDS, and the other refers to a function.
fn build(processor: &Processor, version: u8) -> Result<Vec<u8>> {
    let code = [0; 12];
    let first = KernelBuilder::new(KERNELS[0], &code)
        .registers(30, 20)
        .set(Field::GroupSegmentFixedSize, 4096)
        .argument(Argument::value::<u16>())
        .argument(Argument::buffer());
    let caller = Function::new(KERNELS[1], &code).relocate(4, RelocationKind::Rel32Lo, "callee", 4);
    let second = KernelBuilder::from(caller).registers(1, 0);
    let object = CodeObjectBuilder::new(processor.name.parse()?)?
        .version(version)?
        .kernel(first)?
        .kernel(second)?
        .function(Function::new("callee", &code))?;
    Ok(object.shared()?)
}

/// What `asm --shared` makes of random sources loads, for each processor.
pub fn assembler(context: &Context) -> Result<String> {
    let hip = Hip::new(context)?;
    let count = on_each_processor(if context.full { 10 } else { 1 }, |processor, seed| {
        let gpu = gpus::in_usual_mode(processor);
        let source = linkable_source(processor, &gpu, &mut Rng::with_seed(seed as u64));
        let names = source.lines().filter_map(|line| line.strip_prefix(".amdhsa_kernel "));
        let kernels: Vec<&str> = names.collect();
        ensure!(!kernels.is_empty(), "the source has no kernel");

        let directory = context.scratch()?;
        fs::write(directory.join("source.s"), [&source, POINTERS].concat())?;
        gfxbin(context, &directory, &format!("asm source.s --target {gpu} --shared -o out.hsaco"))?;
        hip.load(&gpu, LoadAs::Module, &directory.join("out.hsaco"), &kernels)?.loaded().map(drop)
    })?;
    Ok(format!("{count} random sources for {} processors", gpus::supported().len()))
}

/// Kernels of real instructions load: clang's listings through `asm --shared`, and a text through
/// the builder.
pub fn instructions(context: &Context) -> Result<String> {
    const GPUS: [&str; 4] = ["gfx906", "gfx942", "gfx1030", "gfx1100"];
    let hip = Hip::new(context)?;
    let mut processors = gpus::supported();
    processors.retain(|processor| context.full || GPUS.contains(&processor.name));
    // Clang no longer has gfx940 and gfx941.
    processors.retain(|processor| processor.llvm_release.is_some());
    processors.par_iter().enumerate().try_for_each(|(index, processor)| {
        let directory = context.scratch()?;
        let gpu = gpus::in_usual_mode(processor);
        let language = [Language::Hip, Language::OpenCl][index % 2];
        let release = [22, 23][index / 2 % 2];
        Compilation { release, language, flags: "-O2 -g" }.print(processor, &directory)?;
        gfxbin(context, &directory, "asm listing.s --shared -o listing.hsaco")?;
        let listing = directory.join("listing.hsaco");
        hip.load(&gpu, LoadAs::Module, &listing, language.kernels())?
            .loaded()
            .context(processor.name)?;

        let builder = CodeObjectBuilder::new(processor.name.parse()?)?;
        let kernel = builder.assemble("count_down", COUNT_DOWN, &Options::default())?;
        let built = directory.join("built.hsaco");
        fs::write(&built, builder.kernel(kernel.argument(Argument::value::<u32>()))?.shared()?)?;
        hip.load(&gpu, LoadAs::Module, &built, &["count_down"])?
            .loaded()
            .map(drop)
            .context(processor.name)
    })?;
    Ok(format!("a listing and a built kernel for each of {} processors", processors.len()))
}

/// Each GPU gets its own code from the bundler's output: made by hand, or in a build by clang.
pub fn bundler(context: &Context) -> Result<String> {
    const GPUS: [&str; 2] = ["gfx90a:sramecc+:xnack-", "gfx1100"];
    let hip = Hip::new(context)?;
    let tools = Toolchain::new(context)?;
    let directory = context.scratch()?;
    let mut loads = 0;

    let mut bundle = format!("bundler -type=o -output=bundle -targets={HOST} -input=/dev/null");
    for gpu in GPUS {
        fs::write(directory.join(gpu), tools.code_object(gpu, 5)?)?;
        bundle += &format!(" -targets={} -input={gpu}", hip_id(gpu));
    }
    for flags in ["", "-bundle-align=4096", "-compress", "-compress -bundle-align=4096"] {
        gfxbin(context, &directory, &format!("{bundle} {flags}"))?;
        for gpu in GPUS {
            let target = gpu.parse()?;
            let from_bundle =
                hip.load(&target, LoadAs::Module, &directory.join("bundle"), &KERNELS)?;
            let alone = hip.load(&target, LoadAs::Module, &directory.join(gpu), &KERNELS)?;
            let is_own_code = from_bundle.loaded().context(flags)? == alone.loaded()?;
            ensure!(is_own_code, "with `{flags}`, {gpu} gets other code");
            loads += 1;
        }
    }

    gfxbin(context, &directory, "link-tools tools")?;
    let library = directory.join("library.so");
    for flags in ["", "--offload-compress", "-fgpu-rdc", "-fgpu-rdc --offload-compress"] {
        fs::write(&library, tools.hip_library(&GPUS, &directory.join("tools"), flags)?)?;
        for gpu in GPUS {
            hip.load(&gpu.parse()?, LoadAs::Library, &library, &KERNELS)?
                .loaded()
                .context(flags)?;
            loads += 1;
        }
    }
    Ok(format!("{loads} loads of bundles and of libraries that clang built with it"))
}

/// Runs gfxbin in `directory`. Spaces separate the words.
fn gfxbin(context: &Context, directory: &Path, words: &str) -> Result<()> {
    command(&context.binary, words.split_whitespace()).current_dir(directory).bytes().map(drop)
}
