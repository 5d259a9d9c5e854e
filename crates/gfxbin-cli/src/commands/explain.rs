//! `gfxbin explain`

use std::io::Write;

use anyhow::Result;
use gfxbin::analysis::explain::{self, Subject};
use gfxbin::isa::Decoder;
use gfxbin::{Results, Survey};
use serde::Serialize;

use crate::args::{Inputs, RowFormat};
use crate::render::explain::{Extent, Overview, Page, dot, write_each};
use crate::render::rows::Rows;
use crate::render::text::list;
use crate::render::{self, screen};
use crate::run::{self, Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin explain libggml-hip.so --target gfx942 --kernel flash_attn
  gfxbin explain kernel.hsaco --kernel gemm --dot | dot -Tsvg > gemm.svg
  gfxbin explain libfoo.so --csv --rows loops > loops.csv

The functions that a kernel calls are included. Of more than two, those that spill most are listed, \
and the first is explained. Compile with -g or -gline-tables-only to get source lines.")]
pub struct Args {
    /// Explain every function, with every row of its tables
    #[arg(short, long)]
    all: bool,

    /// Write the graph of each function's blocks, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    dot: bool,

    /// What --json and --csv give a row for
    #[arg(long, value_enum, value_name = "KIND", requires = "RowFormat")]
    rows: Option<RowKind>,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RowKind {
    Functions,
    Loops,
    Blocks,
    Instructions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let walk = self.inputs.walk()?;
        let filter = self.inputs.selection.kernels();
        let Some(writer) = Rows::new(self.format) else {
            if self.dot {
                let draw =
                    |subject: &Subject, graphs: &mut Vec<_>| graphs.push(dot::graph(subject));
                return self.print(explain::for_functions(&walk, filter, draw), write_graphs);
            }
            let describe = |subject: &Subject, pages: &mut Vec<_>| pages.push(Page::of(subject));
            let pages = explain::for_functions(&walk, filter, describe);
            return self.print(pages, |pages| write_pages(pages, self.all));
        };
        match self.rows.unwrap_or(RowKind::Functions) {
            RowKind::Functions => self.print_rows(explain::functions(&walk, filter), writer),
            RowKind::Loops => self.print_rows(explain::loops(&walk, filter), writer),
            RowKind::Blocks => self.print_rows(explain::blocks(&walk, filter), writer),
            RowKind::Instructions => self.print_rows(explain::instructions(&walk, filter), writer),
        }
    }

    fn print_rows<T: Serialize + Send + 'static>(
        &self,
        results: Results<Vec<T>>,
        writer: Rows,
    ) -> Result<Status> {
        self.print(results, |rows| writer.write_all(rows).map(drop))
    }

    fn print<T: Send + 'static>(
        &self,
        mut results: Results<Vec<T>>,
        write: impl FnOnce(&mut dyn Iterator<Item = T>) -> Result<()>,
    ) -> Result<Status> {
        let mut run = Run::default();
        // A function that has no loop gives a batch, though no row.
        let mut kept_any = false;
        let mut explained_any = false;
        let batches = run.report_errors(&mut results).inspect(|_| kept_any = true);
        write(&mut batches.flatten().inspect(|_| explained_any = true))?;

        let undecoded = self.undecoded_gpus(results.survey())?;
        if !undecoded.is_empty() {
            let message = format!(
                "instructions for {} are not decoded, so that code is left out",
                list(undecoded, "and")
            );
            if explained_any { run::note(message) } else { run.fail(&message) }
        }
        run.finish_noting(results.survey(), &self.inputs.selection, kept_any, |images| {
            format!("no functions in {images}")
        })
    }

    fn undecoded_gpus(&self, survey: &Survey) -> Result<Vec<String>> {
        let filter = self.inputs.selection.targets()?;
        let kept = survey.targets.iter().filter(|target| filter.matches(Some(target)));
        let gpus = kept.filter(|target| target.processor_name().starts_with("gfx"));
        let undecoded = gpus
            .filter(|target| target.processor().and_then(|gpu| Decoder::new(gpu, 64)).is_none());
        Ok(undecoded.map(ToString::to_string).collect())
    }
}

fn write_pages(pages: &mut dyn Iterator<Item = Page>, all: bool) -> Result<()> {
    let mut out = render::stdout();
    if all {
        write_each(&mut out, pages, Extent::ALL)?;
    } else {
        Overview::of(pages).write(&mut out, screen::terminal_lines())?;
    }
    Ok(out.flush()?)
}

/// Graphviz draws only a file's first graph unless it is told otherwise, so this is one.
fn write_graphs(graphs: &mut dyn Iterator<Item = dot::Cluster>) -> Result<()> {
    let mut out = render::stdout();
    dot::write(&mut out, graphs)?;
    Ok(out.flush()?)
}
