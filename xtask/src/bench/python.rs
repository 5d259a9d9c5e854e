//! Each Python call against the command that does the same job.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Benchmark, Reference, cub_code_object};
use crate::context::Context;
use crate::tools::{Run, command, root};

/// A call may take twice as long as the command.
const MIN_RATIO: f64 = 0.5;

/// One job, in Python and for the command. Both name the files of [`link_inputs`].
struct Job {
    call: &'static str,
    words: &'static str,
    /// Both sides repeat a short job, so that the interpreter's start does not pass for the call.
    times: u32,
}

const fn job(times: u32, call: &'static str, words: &'static str) -> Job {
    Job { call, words, times }
}

#[rustfmt::skip]
const JOBS: &[Job] = &[
    job(20, "images('rocsparse')", "ls rocsparse --json"),
    job(2, "kernels('rocsparse')", "kernels rocsparse --json"),
    job(1, "kernels('xla')", "kernels xla --json"),
    job(200, "kernels('libdemo')", "kernels libdemo --json"),
    job(2, "templates('rocsparse')", "kernels rocsparse --by template --json"),
    job(1, "show('ggml')", "show ggml --json"),
    job(1, "show_text('ggml')", "show ggml --all"),
    job(2, "metadata('ggml')", "metadata ggml --json"),
    job(2, "metadata_text('ggml')", "metadata ggml"),
    job(5, "descriptors('ggml')", "descriptor ggml --json"),
    job(5, "descriptor_text('ggml')", "descriptor ggml"),
    job(2, "size('rocsparse')", "size rocsparse --json"),
    job(1, "report('ggml', 'out/report.html')", "report ggml -o out/report.html"),
    job(1, "disassemble('ggml')", "disasm ggml"),
    job(5, "decode('cub')", "disasm cub --json"),
    job(5, "source('cub')", "disasm cub --source"),
    job(5, "explain('cub')", "explain cub --json"),
    job(5, "explain_text('cub')", "explain cub --all"),
    job(5, "loops('cub')", "explain cub --rows loops --json"),
    job(5, "blocks('cub')", "explain cub --rows blocks --json"),
    job(2, "instructions('cub')", "explain cub --rows instructions --json"),
    job(2, "dot('cub')", "explain cub --dot"),
    job(20, "runs_on('gfx942', 'ggml')", "runs-on gfx942 ggml --json"),
    job(1, "verify('rocsparse')", "verify rocsparse --json"),
    job(1, "diff('rocsparse', 'rocsparse')", "diff rocsparse rocsparse --json"),
    job(5, "diff_code('cub', 'cub', 'block_reduce')", "diff cub cub --code --kernel block_reduce"),
    job(2, "baseline('ggml')", "baseline ggml"),
    job(2, "extract('ggml', 'out')", "extract ggml -o out --json"),
    job(5, "slim('ggml', keep='gfx1100', dry_run=True)", "slim ggml --keep gfx1100 -n --json"),
    job(5, "replace('cub', 'cub', 'out/new')", "replace cub cub -o out/new --json"),
    job(100, EDIT, "edit libdemo --kernel saxpy --target gfx942 -o out/new"),
    job(5, "assemble(Path('cub.s'), 'out/new', shared=True)", "asm cub.s --shared -o out/new"),
    job(20, "bundle({'gfx942': Path('cub').read_bytes()})", BUNDLE),
    job(20, "unbundle('bundle')", "bundler --unbundle --type=bc --targets=$ID --input=bundle --output=out/new"),
];

const EDIT: &str = "edit_kernel('libdemo', 'saxpy', \
                    kernel_text('libdemo', 'saxpy', target='gfx942'), 'out/new', target='gfx942')";
const BUNDLE: &str = "bundler --type=bc --targets=$ID --input=cub --output=out/new";
const ENTRY_ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let python = install_package(context)?;
    let directory = link_inputs(context)?;
    Ok(JOBS.iter().map(|job| job.benchmark(context, &python, &directory)).collect())
}

/// Builds the package into a new virtual environment, and returns its interpreter.
fn install_package(context: &Context) -> Result<PathBuf> {
    let environment = context.scratch()?;
    command("python3", ["-m", "venv"]).arg(&environment).bytes()?;
    let python = environment.join("bin/python");
    let mut install = command(&python, ["-m", "pip", "install"]);
    install.arg(root()).env("GFXBIN_PROFILE", &context.profile).bytes()?;
    Ok(python)
}

/// A directory that has each input under a short name, and `out` to write to.
fn link_inputs(context: &Context) -> Result<PathBuf> {
    let directory = context.scratch()?;
    let cub = cub_code_object(context, "gfx942")?;
    fs::write(directory.join("cub.s"), context.gfxbin_on("disasm --source", &cub).bytes()?)?;
    for (name, path) in [
        ("cub", cub),
        ("ggml", context.corpus.ggml()?),
        ("libdemo", root().join("examples/libdemo.so")),
        ("rocsparse", context.corpus.rocsparse()?),
        ("xla", context.corpus.xla()?),
    ] {
        std::os::unix::fs::symlink(path, directory.join(name))?;
    }
    let targets = format!("--targets={ENTRY_ID}");
    let bundler = ["bundler", "--type=bc", &targets, "--input=cub", "--output=bundle"];
    context.gfxbin(bundler).current_dir(&directory).bytes()?;
    fs::create_dir(directory.join("out"))?;
    Ok(directory)
}

impl Job {
    fn benchmark(&self, context: &Context, python: &Path, directory: &Path) -> Benchmark {
        let Self { call, words, times } = self;
        let script = format!(
            "from gfxbin import *\n\
             from pathlib import Path\n\
             for _ in range({times}):\n \
               if isinstance(result := {call}, Rows):\n  \
                 for row in result: pass"
        );
        let mut ours = command(python, ["-I", "-c", &script]);
        ours.current_dir(directory);

        let script = format!(r#"for _ in $(seq {times}); do "$0" {words}; done"#);
        let mut theirs = command("sh", ["-ec", &script]);
        theirs.arg(&context.binary).env("ID", ENTRY_ID).env("VISUAL", "true");
        theirs.current_dir(directory);

        let name = format!("Python's `{call}`, {times} times");
        Benchmark::new(name, ours, Reference::new("the command", theirs), MIN_RATIO)
            .writing_to(directory.join("out"))
    }
}
