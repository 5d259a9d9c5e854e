//! `gfxbin metadata`

use std::io::Write;

use anyhow::Result;
use gfxbin::analysis::metadata::{Description, describe};
use gfxbin::metadata::Value;
use gfxbin::metadata::yaml::{self, Dialect};

use crate::args::{Inputs, RowFormat};
use crate::render;
use crate::render::rows::{Rows, write_json_line};
use crate::run::{Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin metadata kernel.hsaco
  gfxbin metadata libfoo.so --target gfx942 --kernel gemm
  gfxbin metadata libfoo.so --json | jq '.metadata[\"amdhsa.kernels\"][][\".name\"]'")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (selection, format) = (&self.inputs.selection, self.format);
        let filter = selection.kernels();
        // Rendering is most of the work, so it is done where the images are read.
        let mut results = self.inputs.walk()?.map_images(move |image| {
            let Some(Description { document, errors, .. }) = describe(image, &filter)? else {
                return Ok(Vec::new());
            };
            let text = render_document(document, format)?;
            Ok([Ok(text)].into_iter().chain(errors.into_iter().map(Err)).collect())
        });
        let mut run = Run::default();
        let texts = results.by_ref().flat_map(|all| all.unwrap_or_else(|error| vec![Err(error)]));
        let mut any = false;
        let mut texts = run.each(texts).inspect(|_| any = true);
        match Rows::new(format).filter(|_| format.csv) {
            Some(mut rows) => {
                texts.try_for_each(|json| rows.write_json_lines(&json))?;
                rows.finish()?;
            }
            None => {
                let mut out = render::stdout();
                texts.try_for_each(|text| out.write_all(&text))?;
                out.flush()?;
            }
        }
        drop(texts);

        run.finish_noting(results.survey(), selection, any, |images| {
            format!("no code object in {images}; bitcode and SPIR-V have no notes")
        })
    }
}

/// A line of JSON, or a YAML document without what is empty.
fn render_document(mut document: Value, format: RowFormat) -> gfxbin::Result<Vec<u8>> {
    let mut text = Vec::new();
    if format.json || format.csv {
        write_json_line(&mut text, &document)?;
        return Ok(text);
    }
    let prune = |map: &mut Value| {
        let Value::Map(pairs) = map else { return };
        pairs.retain(|(_, value)| *value != Value::Nil && value.as_list() != Some(&[]));
    };
    prune(&mut document);
    document.get_mut("header").map(prune);
    text.extend(b"---\n");
    text.extend(yaml::to_string(&document, Dialect::Standard).as_bytes());
    Ok(text)
}
