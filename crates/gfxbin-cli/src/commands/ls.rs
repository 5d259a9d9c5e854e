//! `gfxbin ls`

use std::collections::BTreeMap;

use anyhow::Result;
use gfxbin::analysis::{self, ImageRow};
use gfxbin::{Format, TargetId, Variant};

use crate::args::{Inputs, RowFormat};
use crate::render::rows::Rows;
use crate::render::style;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{or_dash, size};
use crate::run::{Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin ls torch-2.9.0+rocm7.0.whl
  gfxbin ls /opt/rocm/lib --target 'gfx11*'
  gfxbin ls -l libfoo.so")]
pub struct Args {
    /// One row for each image, with its URI, instead of one for each file and GPU
    #[arg(short, long)]
    long: bool,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = &self.inputs.selection;
        let mut results = analysis::images(&self.inputs.walk()?, selection.kernels());
        let mut run = Run::default();
        let images = run.report_errors(&mut results).flatten();
        let listed_any = match Rows::new(self.format) {
            Some(rows) => rows.write_all(images)?,
            None if self.long => image_table(images).print()?,
            None => summary_table(images).print()?,
        };
        run.finish(results.survey(), selection, listed_any)
    }
}

fn image_table(images: impl Iterator<Item = ImageRow>) -> Table {
    use Column::*;
    let images = Vec::from_iter(images);
    let has_variants = images.iter().any(|image| image.variant.is_some());
    let mut columns =
        vec![Text("TARGET"), Number("BUNDLE"), Text("FORMAT"), Number("SIZE"), Text("URI")];
    columns.extend(has_variants.then_some(Name("VARIANT")));
    let mut table = Table::new(columns);
    for image in images {
        table.group(&image.file);
        let variant = image.variant.as_ref().map(Variant::name);
        let mut cells = vec![
            Cell::new(or_dash(image.target)).styled(style::TARGET),
            Cell::new(or_dash(image.bundle)),
            Cell::new(image.format.map_or("compressed", Format::name)),
            Cell::new(image.size),
            Cell::new(or_dash(image.uri)),
        ];
        cells.extend(has_variants.then(|| Cell::new(or_dash(variant))));
        table.row(cells);
    }
    table
}

/// The images of one file for one GPU.
#[derive(Default)]
struct Total {
    images: u64,
    bytes: u64,
}

fn summary_table(images: impl Iterator<Item = ImageRow>) -> Table {
    use Column::*;
    let mut table = Table::new([Text("TARGET"), Number("IMAGES"), Number("SIZE"), Name("FILE")]);
    let mut images = images.peekable();
    while let Some(file) = images.peek().map(|image| image.file.clone()) {
        let mut totals: BTreeMap<Option<TargetId>, Total> = BTreeMap::new();
        while let Some(image) = images.next_if(|image| image.file == file) {
            let total = totals.entry(image.target).or_default();
            total.images += 1;
            total.bytes = total.bytes.saturating_add(image.size);
        }
        let file = Cell::new(file);
        for (target, Total { images, bytes }) in totals {
            let target = Cell::new(or_dash(target)).styled(style::TARGET);
            table.row([target, Cell::new(images), Cell::new(size(bytes)), file.clone()]);
        }
    }
    table
}
