//! `gfxbin slim`

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ArgGroup;
use gfxbin::edit::OutputIsInput;
use gfxbin::edit::slim::{Caveat, FileReport, Reason, SlimOptions, SlimReport, WriteMode, slim};
use gfxbin::{ErrorKind, Input, TargetFilter};

use crate::args::RowFormat;
use crate::render::rows::Rows;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{list, plural, size};
use crate::render::{self, progress, style};
use crate::run::{self, Status, note};

/// How many bundles a note names.
const BUNDLES_NAMED: usize = 12;

#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("what").required(true).multiple(true),
    group = ArgGroup::new("where").required(true).multiple(true),
    after_help = "\
Examples:
  gfxbin slim librocsparse.so --keep gfx1030 -o small/librocsparse.so
  gfxbin slim torch.whl --keep gfx942,gfx950 --strip-debug -o dist/
  gfxbin slim /opt/rocm --keep 'gfx11*' --compress --in-place
  gfxbin slim /opt/rocm --drop gfx906 --dry-run"
)]
pub struct Args {
    /// A library, program, bundle, object, archive, wheel, directory or URI, or `-` for standard input
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: OsString,

    /// Keep only what the runtime could load on these GPUs: a processor, a product, a target ID or a glob
    #[arg(long, visible_alias = "target", short_alias = 't', value_name = "GPU", group = "what")]
    keep: Vec<String>,

    /// Remove the code for these targets
    #[arg(long, value_name = "GPU", group = "what")]
    drop: Vec<String>,

    /// Remove DWARF from the GPU code. Its symbols and the host's debug information stay
    #[arg(long, group = "what")]
    strip_debug: bool,

    /// Compress plain bundles, which then need ROCm 6.2 or later
    #[arg(long, group = "what")]
    compress: bool,

    /// The level for bundles that are compressed, 1 to 22 [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=22))]
    level: Option<i32>,

    /// The file or the directory to write to
    #[arg(short, long, value_name = "OUT", group = "where", value_hint = clap::ValueHint::AnyPath)]
    output: Option<PathBuf>,

    /// Replace the input
    #[arg(long, group = "where", conflicts_with = "output")]
    in_place: bool,

    /// Write nothing, and say what would be saved
    #[arg(short = 'n', long, group = "where")]
    dry_run: bool,

    /// Leave a file that cannot be slimmed as it is, instead of failing
    #[arg(long)]
    skip_refused: bool,

    /// Use about this many threads [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mode = self.write_mode()?;
        let options = self.options()?;
        let input = Input::parse(&self.path)?;
        let report = match slim(input.clone(), &mode, &options) {
            Ok(report) => report,
            Err(error) if error.kind() == ErrorKind::NoMatch => {
                run::report(&error);
                return Ok(Status::No);
            }
            Err(error) if error.detail::<OutputIsInput>().is_some() => {
                bail!("{error}; that is done only with --in-place")
            }
            Err(error) => return Err(error.into()),
        };

        let mut caveats = report.caveats.iter();
        let leaves_links = caveats.any(|caveat| matches!(caveat, Caveat::LinkNotFollowed { .. }));
        if report.files.is_empty() && !leaves_links {
            note(format_args!("{input}: no GPU code"));
        }
        report.files.iter().for_each(note_losses);
        note_untouched(&report.files);
        note_idle_patterns(&options.drop, &report.files)?;
        if report.files.iter().any(|file| file.bundles_compressed > 0) {
            note("compressed bundles need ROCm 6.2 or later");
        }
        note_caveats(&report.caveats);

        match Rows::new(self.format) {
            Some(rows) => drop(rows.write_all(&report.files)?),
            None => {
                changed_files_table(&report.files).print()?;
                self.print_saving(&report)?;
            }
        }
        Ok(Status::Done)
    }

    fn write_mode(&self) -> Result<WriteMode> {
        Ok(match &self.output {
            _ if self.dry_run => WriteMode::DryRun,
            Some(path) if path == Path::new("-") => {
                bail!("the result is read back and checked, so `-o` needs a file")
            }
            Some(path) => WriteMode::CopyTo(path.clone()),
            None => WriteMode::InPlace,
        })
    }

    fn options(&self) -> Result<SlimOptions> {
        Ok(SlimOptions {
            keep: TargetFilter::new(&self.keep)?,
            drop: TargetFilter::new(&self.drop)?,
            strip_debug: self.strip_debug,
            compress: self.compress,
            level: self.level,
            skip_refused: self.skip_refused,
            threads: self.threads.and_then(NonZero::new),
            monitor: progress::monitor(),
        })
    }

    fn print_saving(&self, report: &SlimReport) -> Result<()> {
        let mut out = render::stdout();
        let before = size(report.size_before);
        let after = size(report.size_after);
        let saved = report.size_before.saturating_sub(report.size_after);
        if saved == 0 {
            writeln!(out, "Nothing to save: {after}")?;
        } else {
            let verb = if self.dry_run { "Would save" } else { "Saved" };
            let percent = 100.0 * saved as f64 / report.size_before as f64;
            writeln!(out, "{verb} {} ({percent:.0}%): from {before} to {after}", size(saved))?;
        }
        Ok(out.flush()?)
    }
}

fn changed_files_table(files: &[FileReport]) -> Table {
    let mut table = Table::new([
        Column::Number("BEFORE"),
        Column::Number("AFTER"),
        Column::Name("KEPT"),
        Column::Name("FILE"),
    ]);
    for file in files.iter().filter(|file| file.size_after != file.size_before) {
        let kept: Vec<_> = file.kept.iter().map(|target| target.as_str()).collect();
        table.row([
            Cell::new(size(file.size_before)),
            Cell::new(size(file.size_after)),
            Cell::new(kept.join(" ")).styled(style::TARGET),
            Cell::new(&file.file),
        ]);
    }
    table
}

/// Says that a file was skipped, or what it has no code for.
fn note_losses(file: &FileReport) {
    let name = &file.file;
    if let Some(cause) = &file.skipped {
        note(format_args!("left as it is: {cause}"));
    }
    if file.emptied {
        let removed = list(file.removed.iter().map(ToString::to_string), "and");
        note(format_args!("{name}: no GPU code is left; it had only {removed}"));
        return;
    }
    for missing in &file.lacking {
        let noun = if missing.bundles.len() == 1 { "bundle" } else { "bundles" };
        let bundles = first_few(&missing.bundles);
        note(format_args!("{name}: no code for {} in {noun} {bundles}", missing.gpu));
    }
}

/// What stays for one reason, in all files together.
struct UntouchedTotal<'a> {
    first_file: &'a str,
    files: usize,
    images: usize,
    bytes: u64,
}

/// One note for each reason, since a directory can have thousands of loose files.
fn note_untouched(files: &[FileReport]) {
    let mut totals = BTreeMap::new();
    for file in files {
        for untouched in &file.untouched {
            let empty = UntouchedTotal { first_file: &file.file, files: 0, images: 0, bytes: 0 };
            let total = totals.entry(untouched.reason).or_insert(empty);
            total.files += 1;
            total.images += untouched.images;
            total.bytes = total.bytes.saturating_add(untouched.bytes);
        }
    }
    for (reason, total) in totals {
        let files = and_others(total.first_file, total.files);
        let images = plural(total.images, "unwanted image");
        let bytes = size(total.bytes);
        note(format_args!("{files}: cannot remove {images} ({bytes}) {}", explanation(reason)));
    }
}

fn explanation(reason: Reason) -> &'static str {
    match reason {
        Reason::Embedded => "embedded in data, where what refers to it is not known",
        Reason::Loose => "in loose files, which a program may open by name",
        Reason::OffloadBinary => "in OffloadBinaries that are linked in or shared with kept code",
        Reason::Packaged => "inside a tar or compressed file; unpack it, and slim the directory",
        Reason::Unknown => "that a kept GPU might load, as far as this version can tell",
    }
}

/// Names each pattern of `--drop` that matches nothing, since it may be misspelt.
fn note_idle_patterns(drop: &TargetFilter, files: &[FileReport]) -> Result<()> {
    for pattern in drop.patterns() {
        let filter: TargetFilter = pattern.parse()?;
        let mut held = files.iter().flat_map(|file| file.kept.union(&file.removed));
        if !files.is_empty() && !held.any(|target| filter.matches(Some(target))) {
            note(format_args!("there is no code for {pattern} to drop"));
        }
    }
    Ok(())
}

/// Links come by the hundred, so each kind of them gets one note.
fn note_caveats(caveats: &[Caveat]) {
    let mut shared = Vec::new();
    let mut outward = Vec::new();
    for caveat in caveats {
        match caveat {
            Caveat::HardLinks { file, .. } => shared.push(file),
            Caveat::LinkNotFollowed { file } => outward.push(file),
            Caveat::LostAttributes { file, names } => {
                note(format_args!("{file}: cannot keep the attributes {}", names.join(", ")));
            }
            Caveat::StaleRecord { file } => {
                note(format_args!("{file}: it is a symbolic link, so it keeps the old hashes"));
            }
        }
    }
    if let Some(first) = shared.first() {
        let files = and_others(first, shared.len());
        note(format_args!(
            "{files}: other hard links keep the old bytes, so the space is not free until they go"
        ));
    }
    if let Some(first) = outward.first() {
        let links = and_others(first, outward.len());
        note(format_args!(
            "{links}: a link out of the directory is not followed; slim what it leads to as well"
        ));
    }
}

/// The first of `count` files, and how many more there are.
fn and_others(first: &str, count: usize) -> String {
    match count - 1 {
        0 => first.to_owned(),
        more => format!("{first} and {}", plural(more, "other file")),
    }
}

/// The first few numbers, and how many more there are.
fn first_few(numbers: &[usize]) -> String {
    let named = numbers.iter().take(BUNDLES_NAMED).map(usize::to_string);
    let more =
        (numbers.len() > BUNDLES_NAMED).then(|| format!("{} more", numbers.len() - BUNDLES_NAMED));
    list(named.chain(more), "and")
}
