//! `gfxbin runs-on`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use gfxbin::analysis::support::{self, Answer, Fit, Support};
use gfxbin::{Survey, TargetId};

use crate::args::{Inputs, RowFormat};
use crate::render;
use crate::render::rows::Rows;
use crate::render::style::{self, paint};
use crate::render::text::{list, plural, printable};
use crate::run::{self, Run, Status};

#[derive(clap::Args)]
#[command(after_help = "\
The status is 0 if it would, and 1 if not. A feature that GPU leaves out is taken to be as it \
usually is (sramecc+, xnack-), and the output says where the other setting changes the answer.

Examples:
  gfxbin runs-on MI300X torch-*.whl
  gfxbin runs-on gfx90a:xnack+ libfoo.so
  gfxbin runs-on auto /opt/rocm/lib")]
pub struct Args {
    /// A target ID (gfx90a:xnack+), a product (MI300X, 'RX 7900 XTX'), or `auto` for this machine's
    gpu: String,

    /// Where `auto` finds the kernel driver's description of the machine
    #[arg(long, value_name = "DIR", default_value = support::TOPOLOGY)]
    topology: PathBuf,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (gpus, selection) = (self.gpus()?, &self.inputs.selection);
        let support = support::runs_on(&self.inputs.walk()?, &gpus, &selection.kernels());
        let (fails, Support { answers, errors, survey, .. }) = (!support.runs(), support);
        let mut run = Run::default();
        errors.iter().for_each(|error| run.fail(error));
        match Rows::new(self.format) {
            Some(rows) => rows.write_all(&answers).map(drop)?,
            None => print(&answers, &gpus)?,
        }

        for gpu in gpus.iter().filter(|gpu| fails && gpu.processor().is_none()) {
            run::note(format_args!("{gpu} is no known processor{}", hint(gpu.as_str(), &survey)));
        }
        if fails && gpus.len() > 1 {
            run::note(
                "HIP gives up on a bundle at the first GPU that has no code in it, so later GPUs \
                 get none either; hide that one with HIP_VISIBLE_DEVICES",
            );
        }
        let status = run.finish(&survey, selection, !answers.is_empty())?;
        Ok(if fails { status.max(Status::No) } else { status })
    }

    fn gpus(&self) -> Result<Vec<TargetId>> {
        support::named_gpus(&self.gpu, &self.topology).map_err(|error| {
            anyhow::anyhow!("{error}{}", hint(&self.gpu.to_lowercase(), &Survey::default()))
        })
    }
}

fn hint(gpu: &str, survey: &Survey) -> String {
    run::suggest_processor(gpu, survey).map(|hint| format!(" ({hint})")).unwrap_or_default()
}

fn print(answers: &[Answer], gpus: &[TargetId]) -> io::Result<()> {
    let mut out = render::stdout();
    for gpu in gpus.iter().filter(|_| !answers.is_empty()) {
        let answers: Vec<&Answer> = answers.iter().filter(|answer| answer.gpu == *gpu).collect();
        let files: Vec<_> = answers.chunk_by(|a, b| a.file == b.file).collect();
        for answers in &files {
            writeln!(out, "{}", paint(style::HEADING, printable(&answers[0].file)))?;
            for alike in alike(answers) {
                print_alike(&mut out, &alike)?;
            }
        }
        let failed = answers.iter().filter(|answer| !answer.runs).count();
        let gpu = paint(style::TARGET, gpu);
        match (failed, answers.len()) {
            (0, _) => writeln!(out, "yes: there is code for {gpu} everywhere")?,
            (1, 1) => writeln!(out, "{} nothing would load on {gpu}", paint(style::BAD, "no:"))?,
            (_, all) => {
                let no = paint(style::BAD, "no:");
                writeln!(out, "{no} nothing would load on {gpu} from {failed} of {all} bundles")?;
            }
        }
    }
    out.flush()
}

/// A library has hundreds of bundles, and few different answers.
fn alike<'a>(answers: &[&'a Answer]) -> Vec<Vec<&'a Answer>> {
    let (mut groups, mut indices) = (Vec::<Vec<_>>::new(), foldhash::HashMap::default());
    for &answer in answers {
        let Answer { id, target, reason, caveats, available, runs, .. } = answer;
        let key = (id, target, reason, caveats, (!runs).then_some(available));
        let index = *indices.entry(key).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(answer),
            None => groups.push(vec![answer]),
        }
    }
    groups
}

fn print_alike(out: &mut impl Write, answers: &[&Answer]) -> io::Result<()> {
    const NAMED_BUNDLES: usize = 6;
    let Answer { runs, id, target, fit, reason, caveats, available, count, .. } = answers[0];
    let numbers: Vec<_> = answers.iter().filter_map(|answer| answer.bundle).collect();
    let subject = match numbers.len() {
        0 if *count > 1 => format!("{count} images for one GPU each"),
        0 => plural(answers.len(), "image"),
        1 => format!("bundle {}", numbers[0]),
        few if few <= NAMED_BUNDLES && !runs => format!("bundles {}", list(numbers, "and")),
        many => plural(many, "bundle"),
    };
    let chosen = id.clone().or(target.as_ref().map(TargetId::to_string)).unwrap_or_default();
    let how = match fit {
        Some(Fit::Generic) => " (generic)",
        Some(Fit::Spirv) => " (SPIR-V)",
        _ => "",
    };
    let (verdict, text) = match reason {
        None => (paint(style::PLAIN, "yes"), format!("loads {chosen}{how}")),
        Some(reason) => (paint(style::BAD, "no "), reason.clone()),
    };
    writeln!(out, "  {verdict}  {subject}: {}", printable(&text))?;
    let holdings = (!runs && !available.is_empty())
        .then(|| format!("there is code for {}", list(available, "and")));
    for line in holdings.iter().chain(caveats) {
        writeln!(out, "       {}", printable(line))?;
    }
    Ok(())
}
