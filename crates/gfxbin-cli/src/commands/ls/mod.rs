//! `gfxbin ls`

mod folders;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use gfxbin::analysis::{self, ImageRow};
use gfxbin::{Format, TargetId, Variant};

use crate::args::{Inputs, Length, RowFormat};
use crate::render::rows::Rows;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{or_dash, plural, size};
use crate::render::{self, screen, style};
use crate::run::{Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin ls torch-2.9.0+rocm7.0.whl
  gfxbin ls /opt/rocm/lib --target 'gfx11*'
  gfxbin ls 'aiter.whl!aiter_meta/hsa/gfx942' --all
  gfxbin ls -l libfoo.so

A long answer is added up by folder, also in a pipe; --all gives the row of each file and GPU.")]
pub struct Args {
    /// One row for each image, with its URI, instead of one for each file and GPU
    #[arg(short, long)]
    long: bool,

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
        let mut results = analysis::images(&self.inputs.walk()?, selection.kernels());
        let mut run = Run::default();
        let images = run.report_errors(&mut results).flatten();
        let listed_any = match Rows::new(self.format) {
            Some(rows) => rows.write_all(images)?,
            None if self.long => self.print_images(images.collect())?,
            None => self.print_files(&file_summaries(images))?,
        };
        run.finish(results.survey(), selection, listed_any)
    }

    /// Returns whether there were any.
    fn print_images(&self, images: Vec<ImageRow>) -> Result<bool> {
        let count = images.len();
        let mut table = image_table(images);
        let too_few_lines = self.length.on_terminal().filter(|&lines| table.height() > lines);
        let left_out = too_few_lines.map(|lines| {
            let shown = table.cut(lines - 1);
            format!("These are the first {shown} of {count} images. --all lists them all.")
        });
        print(&table, left_out)?;
        Ok(count > 0)
    }

    /// Returns whether there were any.
    fn print_files(&self, files: &[FileSummary]) -> Result<bool> {
        let rows: usize = files.iter().map(|file| file.targets.len()).sum();
        match self.length.anywhere() {
            Some(lines) if rows >= lines => {
                let left_out = format!(
                    "This table adds up {}. --all gives all {rows} rows, one for each file and GPU; \
                     each of these paths can also be listed by itself.",
                    plural(files.len(), "file")
                );
                print(&folders::table(files, lines - 2), Some(left_out))?;
            }
            _ => print(&file_table(files), None)?,
        }
        Ok(rows > 0)
    }
}

fn print(table: &Table, left_out: Option<String>) -> Result<()> {
    let mut out = render::stdout();
    table.write(&mut out)?;
    if let Some(sentences) = left_out {
        screen::say_left_out(&mut out, &sentences)?;
    }
    Ok(out.flush()?)
}

fn image_table(images: Vec<ImageRow>) -> Table {
    use Column::*;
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

/// Some images, added up.
#[derive(Clone, Copy, Default)]
struct Total {
    images: u64,
    bytes: u64,
}

impl Total {
    fn plus(self, other: Self) -> Self {
        Self { images: self.images + other.images, bytes: self.bytes.saturating_add(other.bytes) }
    }
}

/// One file's images for each GPU.
struct FileSummary {
    name: String,
    targets: BTreeMap<Option<TargetId>, Total>,
}

impl FileSummary {
    fn total(&self) -> Total {
        self.targets.values().copied().fold(Total::default(), Total::plus)
    }
}

fn file_summaries(images: impl Iterator<Item = ImageRow>) -> Vec<FileSummary> {
    let mut files = Vec::new();
    let mut images = images.peekable();
    while let Some(name) = images.peek().map(|image| image.file.clone()) {
        let mut targets: BTreeMap<Option<TargetId>, Total> = BTreeMap::new();
        while let Some(image) = images.next_if(|image| image.file == name) {
            let total = targets.entry(image.target).or_default();
            *total = total.plus(Total { images: 1, bytes: image.size });
        }
        files.push(FileSummary { name, targets });
    }
    files
}

fn file_table(files: &[FileSummary]) -> Table {
    use Column::*;
    let mut table = Table::new([Text("TARGET"), Number("IMAGES"), Number("SIZE"), Name("FILE")]);
    for file in files {
        let name = Cell::new(&file.name);
        for (target, total) in &file.targets {
            let target = Cell::new(or_dash(target.as_ref())).styled(style::TARGET);
            table.row([
                target,
                Cell::new(total.images),
                Cell::new(size(total.bytes)),
                name.clone(),
            ]);
        }
    }
    table
}
