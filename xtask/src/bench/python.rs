//! The Python calls, each with the interpreter's start, against `gfxbin kernels`.

use anyhow::Result;

use super::Row;
use crate::context::Context;
use crate::tools::{self, Run, command};

const CALLS: [(&str, &str); 5] = [
    ("images", "for row in gfxbin.images(path): pass"),
    ("kernels", "for row in gfxbin.kernels(path): pass"),
    ("verify", "for row in gfxbin.verify(path): pass"),
    ("size", "gfxbin.size(path)"),
    ("diff", "gfxbin.diff(path, path)"),
];

/// Most of these return far more than `kernels` does, so ggml is their large input.
const MORE_CALLS: [(&str, &str); 5] = [
    ("runs_on", "gfxbin.runs_on('gfx942', path)"),
    ("slim", "gfxbin.slim(path, keep='gfx1100', dry_run=True)"),
    ("descriptors", "for row in gfxbin.descriptors(path): pass"),
    ("metadata", "for row in gfxbin.metadata(path): pass"),
    ("disassemble", "for row in gfxbin.disassemble(path): pass"),
];

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let environment = context.scratch()?;
    let python = environment.join("bin/python");
    command("python3", ["-m", "venv"]).arg(&environment).bytes()?;
    let profile = context.binary.parent().and_then(|folder| folder.file_name()).unwrap_or_default();
    let mut install = command(&python, ["-m", "pip", "install"]);
    install.arg(tools::root()).env("GFXBIN_PROFILE", profile).bytes()?;

    let corpus = &context.corpus;
    let mut rows = Vec::new();
    let small = tools::root().join("examples/libdemo.so");
    for (input, path, calls) in [
        ("libdemo", small.clone(), CALLS),
        ("libdemo", small, MORE_CALLS),
        ("ggml", corpus.ggml()?, MORE_CALLS),
        ("rocSPARSE", corpus.rocsparse()?, CALLS),
        ("XLA", corpus.xla()?, CALLS),
    ] {
        for (name, call) in calls {
            let script = format!("import gfxbin, sys\npath = sys.argv[1]\n{call}");
            let mut ours = command(&python, ["-I", "-c", &script]);
            ours.arg(&path);
            let row =
                Row::against_kernels(context, format!("`gfxbin.{name}`, {input}"), ours, &path);
            // On a small input the time is the interpreter's, so that is what it is held against.
            let bare = ("starting Python", command(&python, ["-I", "-c", "pass"]));
            rows.push(if input == "libdemo" { row.against(bare) } else { row });
        }
    }
    Ok(rows)
}
