//! `gfxbin metadata`

use std::io::Write;

use anyhow::Result;
use gfxbin::metadata::Value;
use gfxbin::plumbing::yaml;
use gfxbin::plumbing::yaml::Dialect;

use crate::args::{Inputs, Length, RowFormat};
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
    length: Length,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let format = self.format;
        let walk = self.inputs.walk()?;
        // Rendering is most of the work, so it is done where the images are read.
        let mut results =
            gfxbin::plumbing::map_metadata(&walk, selection.kernels(), move |document| {
                render_document(document, format)
            });
        let mut run = Run::default();
        let mut kept_any = false;
        self.print(run.report_errors(&mut results).flatten().inspect(|_| kept_any = true))?;
        run.finish_noting(results.survey(), selection, kept_any, |images| {
            format!("no code object in {images}; bitcode and SPIR-V have no notes")
        })
    }

    fn print(&self, documents: impl Iterator<Item = Vec<u8>>) -> Result<()> {
        if self.format.csv
            && let Some(mut writer) = Rows::new(self.format)
        {
            for json in documents {
                writer.write_json_lines(&json)?;
            }
            return Ok(writer.finish()?);
        }
        let mut out = self.length.for_format(self.format).listing();
        for text in documents {
            out.write_all(&text)?;
        }
        Ok(out.flush()?)
    }
}

/// A line of JSON, or a YAML document without what is empty.
pub fn render_document(mut document: Value, format: RowFormat) -> gfxbin::Result<Vec<u8>> {
    let mut text = Vec::new();
    if format.json || format.csv {
        write_json_line(&mut text, &document)?;
        return Ok(text);
    }
    remove_empty_entries(&mut document);
    if let Some(header) = document.get_mut("header") {
        remove_empty_entries(header);
    }
    text.extend(b"---\n");
    text.extend(yaml::to_string(&document, Dialect::Standard).as_bytes());
    Ok(text)
}

fn remove_empty_entries(map: &mut Value) {
    if let Value::Map(entries) = map {
        entries.retain(|(_, value)| *value != Value::Nil && value.as_list() != Some(&[]));
    }
}
