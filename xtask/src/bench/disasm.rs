//! `disasm`, on CDNA and on RDNA code.

use std::fs;

use anyhow::{Context as _, Result};
use gfxbin::Walk;
use gfxbin::isa::Processor;

use super::Row;
use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::tools::{command, llvm};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for name in ["gfx942", "gfx1201"] {
        let gpu = Processor::named(name).context("an unknown processor")?;
        let mut images = Walk::new([context.corpus.cub()?]).targets(name.parse()?).images();
        let image = images.next().with_context(|| format!("cub has no code for {name}"))??;
        let file = context.scratch()?.join(name);
        fs::write(&file, image.data()?)?;
        for (threads, label, ratio) in [("1", "one thread", 30.0), ("2", "two threads", 50.0)] {
            let mut ours = context.gfxbin(["disasm", "--threads", threads]);
            ours.arg(&file);
            let mut objdump = command(llvm(22, "llvm-objdump")?, objdump_flags(gpu, &image)?);
            objdump.arg(&file);
            let reference = ("`llvm-objdump -d`", objdump);
            rows.push(Row::new(format!("`disasm`, cub/{name}, {label}"), ours, reference, ratio));
        }
    }
    Ok(rows)
}
