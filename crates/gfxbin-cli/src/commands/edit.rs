//! `gfxbin edit`

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use gfxbin::asm::AssemblyError;
use gfxbin::edit::kernel::{EditedKernel, KernelEdit};
use gfxbin::edit::replace::{ReplaceOptions, ReplaceReport, WriteMode, check_replaceable};
use gfxbin::plumbing::Guard;
use gfxbin::{Bytes, ErrorKind};

use super::replace::{print_summary, put_back};
use crate::args::{Destination, RowFormat, Selection, explain_output_error};
use crate::platform;
use crate::render::rows::Rows;
use crate::render::text::{plural, with_causes};
use crate::render::{self, diagnostics};
use crate::run::{self, Status, note};

#[derive(clap::Args)]
#[command(after_help = "\
The editor is $VISUAL, or else $EDITOR.

Examples:
  gfxbin edit libfoo.so --kernel gemm --target gfx942 -o new/libfoo.so
  EDITOR='sed -i s/v_mul_f32/v_add_f32/' gfxbin edit foo.whl -k scale -t gfx1100 --in-place")]
pub struct Args {
    /// A file, a package, a directory or a code object URI
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: OsString,

    #[command(flatten)]
    destination: Destination,

    /// Open the text that an earlier edit has left in this file, instead of the kernel's own
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    resume: Option<PathBuf>,

    /// Go on although the new code fails a check
    #[arg(short, long)]
    force: bool,

    /// Let --in-place drop the code object's debug information, as every edit does
    #[arg(long)]
    strip_debug: bool,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    format: RowFormat,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mode = self.destination.write_mode()?;
        let walk = self.selection.walk_one(&self.path)?;
        let edit = match KernelEdit::find(&walk, &self.selection.kernels()) {
            Err(error) if error.kind() == ErrorKind::NoMatch => {
                run::report(&format_args!("{}: {error}", self.path.display()));
                return Ok(Status::No);
            }
            edit => edit?,
        };
        self.check_early(&edit, &mode)?;
        edit.caveats().iter().for_each(note);

        let file = match &self.resume {
            Some(file) => file.clone(),
            None => scratch_file(&edit.text())?,
        };
        let (edited, report) = loop {
            match self.try_edit(&edit, &file, &mode) {
                Ok(outcome) => break outcome,
                Err(error) => run::report(&with_causes(&error)),
            };
            if !wants_to_go_on() {
                let file = file.display();
                note(format_args!("nothing was written; add --resume {file} to reopen your text"));
                return Ok(Status::Error);
            }
        };
        if *edited.code == *edit.image().data()? {
            note("the code is unchanged; an editor that returns at once needs its --wait option");
        }
        if mode == WriteMode::DryRun {
            note(format_args!("your text is in {}", file.display()));
        } else if self.resume.is_none() {
            fs::remove_file(&file).with_context(|| file.display().to_string())?;
        }
        if let Some(rows) = Rows::new(self.format) {
            rows.write_all([&report])?;
        } else {
            print_summary(&report, &mode)?;
            print_changes(&edited)?;
        }
        Ok(Status::Done)
    }

    /// What can be refused now is not refused after an hour's work.
    fn check_early(&self, edit: &KernelEdit, mode: &WriteMode) -> Result<()> {
        check_replaceable(edit.image(), mode).map_err(explain_output_error)?;
        if !self.strip_debug {
            edit.check_debug_is_kept(mode)
                .map_err(|error| anyhow!("{error} with --strip-debug"))?;
        }
        if let Some(text) = self.resume.as_deref() {
            // An editor would offer an empty file instead.
            fs::metadata(text).with_context(|| text.display().to_string())?;
            if let WriteMode::CopyTo(output) = mode {
                Guard::new().reading([text]).check_not_read(output)?;
            }
        }
        Ok(())
    }

    fn try_edit(
        &self,
        edit: &KernelEdit,
        file: &Path,
        mode: &WriteMode,
    ) -> Result<(EditedKernel, ReplaceReport)> {
        run_editor(file)?;
        let name = file.to_string_lossy();
        let edited = edit.apply(&Bytes::open(file)?).map_err(|error| {
            let Some(faults) = error.detail::<AssemblyError>() else { return error.into() };
            diagnostics::show_errors(faults, &name);
            anyhow!("{name}: {}", plural(faults.diagnostics().len(), "error"))
        })?;
        let options = ReplaceOptions { force: self.force, check_code: true, ..Default::default() };
        let report = put_back(edit.image(), edited.code.clone(), mode, options)?;
        Ok((edited, report))
    }
}

/// A file with `text` that outlives this process, whatever ends it.
fn scratch_file(text: &str) -> Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("gfxbin-").suffix(".s").tempfile()?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep()?.1)
}

fn run_editor(file: &Path) -> Result<()> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().filter_map(env::var_os).find(|set| !set.is_empty());
    let editor = chosen.unwrap_or_else(|| platform::DEFAULT_EDITOR.into());
    let status = platform::shell_command(&editor, file).status();
    let editor = editor.display();
    let status = status.with_context(|| format!("cannot run the editor `{editor}`"))?;
    ensure!(status.success(), "the editor `{editor}` failed with {status}");
    Ok(())
}

/// Asks a person; a script cannot be asked.
fn wants_to_go_on() -> bool {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    let _ = write!(io::stderr(), "Edit it again? [Y/n] ");
    let answer = io::stdin().lines().next();
    answer.is_some_and(|line| line.is_ok_and(|line| !line.trim_start().starts_with(['n', 'N'])))
}

fn print_changes(edited: &EditedKernel) -> Result<()> {
    let EditedKernel { before, after, .. } = edited;
    let old = &before.resources;
    let new = &after.resources;
    let mut out = render::stdout();
    for (figure, before, after) in [
        ("code bytes", before.code_size, after.code_size),
        ("VGPRs", old.vgprs, new.vgprs),
        ("AGPRs", Some(old.agprs), Some(new.agprs)),
        ("SGPRs", old.sgprs, new.sgprs),
        ("LDS bytes", old.lds, new.lds),
        ("scratch bytes", old.scratch, new.scratch),
    ] {
        if let (Some(before), Some(after)) = (before, after)
            && before != after
        {
            writeln!(out, "  {figure:<14}{before} → {after}")?;
        }
    }
    match (before.occupancy, after.occupancy) {
        (Some(before), Some(after)) if before != after => {
            writeln!(out, "  {:<14}{before} → {after} waves", "occupancy")?;
        }
        (_, Some(after)) => {
            writeln!(out, "  {:<14}{}, as before", "occupancy", plural(after as usize, "wave"))?
        }
        _ => {}
    }
    if let Some(before) = edited.largest_workgroup_before
        && let Some(after) = edited.largest_workgroup_after
        && before != after
    {
        writeln!(out, "  {:<14}{before} → {after} work-items at most", "workgroup")?;
    }
    Ok(out.flush()?)
}
