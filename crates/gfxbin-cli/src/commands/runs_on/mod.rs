//! `gfxbin runs-on`

mod conclusion;
mod listing;
mod matrix;
mod names;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use gfxbin::runtime::{self, Release, Support, SupportQuery};
use gfxbin::{Survey, TargetId};

use crate::args::{Inputs, Length, RowFormat};
use crate::render::hints::suggest_processor;
use crate::render::rows::Rows;
use crate::render::text::{list, printable};
use crate::render::{self, screen};
use crate::run::{self, Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
The status is 0 only if there is GPU code and all that is required would load on each GPU; \
otherwise it is 1. Each library answers by its own rule, and a cache is not required. Filters \
choose what is listed, and never hide a gap. A feature that GPU leaves out is taken to be as it \
usually is (sramecc+, xnack-), and the output says where the other setting changes the answer.

Examples:
  gfxbin runs-on MI300X torch-*.whl
  gfxbin runs-on gfx942,gfx1100 /opt/rocm --allow hipsparselt
  gfxbin runs-on gfx90a:xnack+ libfoo.so
  gfxbin runs-on 'RX 7900 XTX' libfoo.so --rocm 6.3
  gfxbin runs-on auto /opt/rocm/lib")]
pub struct Args {
    /// A target ID (gfx90a:xnack+), a product (MI300X, 'RX 7900 XTX'), or `auto` for this
    /// machine's; several with commas between them
    gpu: String,

    /// Accept a gap in each library whose path contains this text; may be repeated
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    allow: Vec<String>,

    #[command(flatten)]
    length: Length,

    /// Answer for this ROCm release, such as 6.3, instead of the current one
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,

    /// Where `auto` finds the kernel driver's description of the machine
    #[arg(long, value_name = "DIR", default_value = runtime::TOPOLOGY)]
    topology: PathBuf,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let gpus = self.gpus()?;
        let selection = &self.inputs.selection;
        let query = SupportQuery {
            gpus: gpus.clone(),
            release: self.rocm.unwrap_or_default(),
            filter: selection.kernels(),
        };
        let mut support = runtime::runs_on(&self.inputs.walk()?, query);
        for text in &self.allow {
            if !support.allow(text) {
                run::note(format_args!(
                    "--allow {text}: no library with a gap has that in its path"
                ));
            }
        }
        let mut run = Run::default();
        support.errors.iter().for_each(|error| run.fail(error));
        let printed = match Rows::new(self.format) {
            Some(rows) => {
                remarks(&support, &gpus).iter().for_each(run::note);
                rows.write_all(support.listed()).map(drop)
            }
            None => print(&support, &gpus, self.length),
        };

        let has_gap = support.answers.iter().any(|answer| !answer.runs);
        for gpu in gpus.iter().filter(|gpu| has_gap && gpu.processor().is_none()) {
            let hint = hint(gpu.as_str(), &support.survey);
            run::note(format_args!("{gpu} is not a known processor{hint}"));
        }
        if has_gap && gpus.len() > 1 && !self.gpu.contains(',') {
            run::note(
                "HIP gives up on a bundle at the first GPU that has no code in it, so later GPUs \
                 get none either; hide that one with HIP_VISIBLE_DEVICES",
            );
        }
        // The answers have told of the code that is not where a walk finds it.
        support.survey.moved.clear();
        let status = run.finish(&support.survey, selection, support.has_selected())?;
        run::settle(printed, if support.runs() { status } else { status.max(Status::No) })
    }

    fn gpus(&self) -> Result<Vec<TargetId>> {
        runtime::named_gpus(&self.gpu, &self.topology).map_err(|error| {
            anyhow::anyhow!("{error}{}", hint(&self.gpu.to_lowercase(), &Survey::default()))
        })
    }
}

fn hint(gpu: &str, survey: &Survey) -> String {
    suggest_processor(gpu, survey).map(|hint| format!(" ({hint})")).unwrap_or_default()
}

/// What the verdict leaves out, and the ways around a gap.
fn remarks(support: &Support, gpus: &[TargetId]) -> Vec<String> {
    let mut remarks = Vec::new();
    if !support.needed.is_empty() {
        let needed = list(&support.needed, "and");
        remarks.push(format!(
            "The input needs {needed} from elsewhere, which this answer does not cover."
        ));
    }
    for gpu in gpus {
        remarks.extend(support.override_for(gpu).map(|other| {
            format!(
                "HSA_OVERRIDE_GFX_VERSION={other} would find the code for {}, which has the \
                 instruction set of {}.",
                other.processor,
                gpu.processor_name()
            )
        }));
    }
    remarks
}

fn print(support: &Support, gpus: &[TargetId], length: Length) -> Result<()> {
    let mut ending = Vec::new();
    for remark in remarks(support, gpus) {
        writeln!(ending, "{}", screen::hang(&printable(&remark), 0))?;
    }
    gpus.iter().try_for_each(|gpu| conclusion::write(&mut ending, support, gpu))?;
    let room = length.on_terminal().map(|lines| lines.saturating_sub(screen::height_of(&ending)));

    // Libraries that say the same are shown as one, and then fewer of them, until the rest fits.
    let mut most = match gpus {
        _ if length.all => usize::MAX,
        [_] => listing::MOST_LIBRARIES,
        _ => matrix::MOST_ROWS,
    };
    let details = loop {
        let mut text = Vec::new();
        match gpus {
            [gpu] => listing::write(&mut text, support, gpu, most)?,
            _ => matrix::write(&mut text, support, gpus, most)?,
        }
        if most == 1 || room.is_none_or(|room| screen::height_of(&text) <= room) {
            break text;
        }
        most -= 1;
    };
    let mut out = render::stdout();
    out.write_all(&details)?;
    out.write_all(&ending)?;
    Ok(out.flush()?)
}
