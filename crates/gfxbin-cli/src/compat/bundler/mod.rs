//! `clang-offload-bundler`.

mod options;
mod outputs;
mod usage;
mod verbose;
mod wording;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use gfxbin::bundle::{Archive, BundleId, Bundler, FileType, Unbundler};
use gfxbin::edit::Destination;
use gfxbin::{Bytes, Location};

use self::options::{HELP, Options};
use super::{response, say};
use crate::render;
use crate::render::text::{printable, with_causes};
use crate::run::{self, Status};

const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

pub fn run(args: Vec<OsString>) -> Status {
    let program = super::program_name("bundler");
    let mut warnings = Vec::new();
    let mut options = Options::from_environment(&mut warnings);
    let response_files = match parse_command_line(&program, args, &mut options) {
        Ok(files) => files,
        Err(error) => {
            say(format_args!("{program}: {}", with_causes(&error)));
            return Status::No;
        }
    };
    for warning in warnings {
        say(format_args!("Warning: {warning}"));
    }
    match dispatch(&program, &options, &response_files) {
        Err(error) if !run::is_closed_pipe(&error) => {
            say(format_args!("{program}: error: {}", wording::of(&error)));
            Status::No
        }
        _ => Status::Done,
    }
}

/// Sets `options` from `args`, and returns the response files that were read.
fn parse_command_line(
    program: &str,
    args: Vec<OsString>,
    options: &mut Options,
) -> Result<Vec<PathBuf>> {
    let expanded = response::expand(args)?;
    options.parse(program, &expanded.args)?;
    Ok(expanded.files)
}

/// Does what the flags ask for.
fn dispatch(program: &str, options: &Options, response_files: &[PathBuf]) -> Result<()> {
    if options.help {
        return Ok(write!(io::stdout(), "{HELP}")?);
    }
    if options.version {
        let version = env!("CARGO_PKG_VERSION");
        return Ok(writeln!(io::stdout(), "clang-offload-bundler version 22 (gfxbin {version})")?);
    }
    let files = usage::check(program, options)?;
    if options.list {
        return list(&files.inputs[0], options);
    }

    let ids = options.targets.iter().map(|id| id.parse()).collect::<Result<Vec<BundleId>, _>>()?;
    BundleId::check_request(&ids)?;
    let outputs: Vec<_> = files.outputs.iter().map(|name| destination(name)).collect();
    outputs::check_kinds(&outputs, response_files)?;
    match options.file_type()? {
        FileType::Archive => unbundle_archive(&files.inputs[0], &ids, &outputs, options),
        _ if options.unbundle => unbundle(&files.inputs[0], &ids, &outputs, options),
        _ => bundle(files.inputs, ids, &outputs, options),
    }
}

fn list(name: &OsStr, options: &Options) -> Result<()> {
    let input = open_bundle(name, options)?;
    let mut out = render::stdout();
    for id in input.ids() {
        writeln!(out, "{}", printable(id))?;
    }
    Ok(out.flush()?)
}

fn bundle(
    inputs: &[OsString],
    ids: Vec<BundleId>,
    outputs: &[Destination],
    options: &Options,
) -> Result<()> {
    BundleId::check_bundle(ids.iter())?;
    let stdin_count = inputs.iter().filter(|name| *name == "-").count();
    ensure!(stdin_count < 2, "standard input is given for two inputs");

    let host = ids.iter().position(|id| id.parts().is_host());
    let mut entries = Vec::new();
    for (id, name) in ids.into_iter().zip(inputs) {
        entries.push((id, read(name)?));
    }
    let file_type = options.file_type()?;
    if let Some(host) = host
        && file_type == FileType::Object
    {
        let (_, object) = &entries[host];
        outputs::check_bundling(outputs, &inputs[host], object, &entries)?;
    }

    let compression = options.compress.then_some(options.compression);
    let bundler = Bundler { file_type, align: options.align, compression };
    let start = Instant::now();
    let bundle = bundler.bundle(&entries).map_err(|error| match host {
        // Only the host's object is parsed, so an error with an offset is about that.
        Some(host) if error.offset().is_some() => {
            error.within(&Location::of_file(Path::new(&inputs[host]), 0))
        }
        _ => error,
    })?;
    if options.verbose && options.compress {
        verbose::describe_output(&bundle.to_bytes(), options.compression, start.elapsed())?;
    }
    Ok(gfxbin::plumbing::save_all(&[bundle], outputs)?)
}

fn unbundle(
    name: &OsStr,
    ids: &[BundleId],
    outputs: &[Destination],
    options: &Options,
) -> Result<()> {
    let input = open_bundle(name, options)?;
    let missing = input.missing(ids);
    if !missing.is_empty() && !options.matching.allow_missing {
        return Err(wording::missing_entries(&missing));
    }
    outputs::check_unbundling(outputs, ids, name, &input)?;
    Ok(input.save(ids, outputs)?)
}

fn open_bundle(name: &OsStr, options: &Options) -> Result<Unbundler> {
    let file_type = options.file_type()?;
    let input = Unbundler::new(&name.to_string_lossy(), read(name)?)?.expecting(file_type)?;
    if options.verbose {
        verbose::describe_input(&input)?;
    }
    Ok(input.matching(options.matching))
}

fn unbundle_archive(
    name: &OsStr,
    ids: &[BundleId],
    outputs: &[Destination],
    options: &Options,
) -> Result<()> {
    outputs::check_spared(outputs, name)?;
    let archive = if name == "-" { Archive::new("-", read(name)?)? } else { Archive::open(name)? };
    let archive = archive.matching(options.matching);
    let name = name.to_string_lossy();
    if options.check_input_archive
        && let Some((member, error)) = archive.conflict()
    {
        return Err(wording::conflict_in_archive(error, &member, &name));
    }
    if !options.matching.allow_missing
        && let Some(id) = archive.missing(ids).first()
    {
        return Err(wording::missing_device_code(id, &name));
    }
    Ok(gfxbin::plumbing::save_all(&archive.unbundle(ids)?, outputs)?)
}

fn read(name: &OsStr) -> gfxbin::Result<Bytes> {
    if name == "-" { Bytes::read(io::stdin().lock()) } else { Bytes::open(path(name)) }
}

fn destination(name: &OsStr) -> Destination {
    if name == "-" || name == "/dev/stdout" { Destination::Stdout } else { path(name).into() }
}

/// Either system's null device serves on both, so that one command line does too.
fn path(name: &OsStr) -> &Path {
    let is_null = (name == "/dev/null" || name == "NUL") && !Path::new(name).exists();
    if is_null { Path::new(NULL_DEVICE) } else { Path::new(name) }
}
