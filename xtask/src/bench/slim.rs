//! `slim`.

use anyhow::Result;

use super::Row;
use crate::context::Context;
use crate::tools::{Run, command};

pub fn rows(context: &Context) -> Result<Vec<Row>> {
    let (rocsparse, out) = (context.corpus.rocsparse()?, context.scratch()?);
    let slim = |output| {
        let mut slim = context.gfxbin(["slim", "--keep", "gfx1030"]);
        slim.arg(&rocsparse).arg("-o").arg(output);
        slim
    };
    let result = context.scratch()?.join("slim.so");
    slim(&result).bytes()?;
    let (ours, copy) = (slim(&out.join("slim.so")), command("cp", [&result, &out]));
    let row = Row::new("`slim` to one GPU, rocSPARSE", ours, ("`cp` of its output", copy), 0.5);
    Ok(vec![row.within_mib(256).writing_to(&out)])
}
