//! The flags of `llvm-mc`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap_lex::OsStrExt;
use gfxbin::asm;
use gfxbin::code_object::OsAbi;
use gfxbin::isa::Processor;
use gfxbin::plumbing::os_of_triple;

use super::features::Features;
use crate::compat::flags::{Flag, number, text, unknown_argument};

pub const HELP: &str = "\
OVERVIEW: Assembles code for AMD GPUs. This is gfxbin, standing in for LLVM 22's tool.

USAGE: llvm-mc [options] [<input file>]

OPTIONS (one dash or two; a value follows `=` or a space; @FILE reads more from FILE):

  --triple=<triple>       - amdgcn-amd-amdhsa, amdgcn-amd-amdpal or amdgcn-amd-mesa3d.
  --arch=amdgcn           - In place of a triple: code for no runtime.
  --mcpu=<processor>      - Such as gfx942. The default is that of .amdgcn_target.
  --mattr=<+a,-b,...>     - xnack, sramecc, wavefrontsize32, wavefrontsize64, cumode,
                            tgsplit or real-true16.
  --filetype=<type>       - asm (the default), obj, or null to only check the source.
  --show-encoding         - Print each instruction's bytes beside it.
  -o <file>               - The output. The default is standard output.
  -I <directory>          - Look there for the files of .include and .incbin.
  --defsym=<name>=<value> - Define a symbol as an integer.
  --amdhsa-code-object-version=<n>
                          - 4, 5 or 6 (the default), unless the source says.
  -g                      - Write debug information about the source itself.
  --dwarf-version=<n>     - 2, 3, 4 (the default) or 5.
  --fdebug-compilation-dir=<directory>
                          - What debug information calls the working directory.
  --fatal-warnings        - Treat warnings as errors.
  --no-warn, -W           - Print no warnings.
  --assemble              - Accepted. It is the only action.
  --help                  - Print this.
  --version               - Print the version.

EXAMPLE:

  llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj kernel.s -o kernel.o
";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Text,
    Object,
    Null,
}

#[derive(Default)]
pub struct Options {
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub file_type: FileType,
    pub show_encoding: bool,
    triple: Option<String>,
    arch: Option<String>,
    cpu: Option<String>,
    features: Features,
    definitions: Vec<String>,
    pub describe_source: bool,
    pub fatal_warnings: bool,
    pub no_warn: bool,
    pub help: bool,
    pub version: bool,
    /// What needs no further look.
    assembler: asm::Options,
}

impl Options {
    pub fn parse(program: &str, args: &[OsString]) -> Result<Self> {
        let mut options = Self::default();
        let mut args = args.iter().map(OsString::as_os_str);
        while let Some(arg) = args.next() {
            if arg == "--" {
                args.by_ref().try_for_each(|arg| options.set_input(arg))?;
            } else if let Some(directory) = attached_directory(arg) {
                options.assembler.include_directories.push(directory.into());
            } else if let Some(flag) = Flag::of(arg).filter(|_| arg != "-") {
                let is_known = options
                    .set(&flag, &mut args)
                    .with_context(|| format!("for the --{} option", flag.name))?;
                ensure!(is_known, unknown_argument(program, arg));
            } else {
                options.set_input(arg)?;
            }
        }
        Ok(options)
    }

    fn set_input(&mut self, arg: &OsStr) -> Result<()> {
        ensure!(self.input.is_none(), "Too many positional arguments specified!");
        self.input = Some(arg.into());
        Ok(())
    }

    /// Applies a flag, which may take the next of `rest`. Returns whether there is such a flag.
    fn set<'a>(
        &mut self,
        flag: &Flag<'a>,
        rest: &mut impl Iterator<Item = &'a OsStr>,
    ) -> Result<bool> {
        let assembler = &mut self.assembler;
        match &*flag.name {
            "triple" => self.triple = Some(text(flag.value(rest)?)),
            "arch" => self.arch = Some(text(flag.value(rest)?)),
            "mcpu" => self.cpu = Some(text(flag.value(rest)?)),
            "mattr" => self.features.add(&text(flag.value(rest)?))?,
            "filetype" => self.file_type = file_type(&text(flag.value(rest)?))?,
            "o" => self.output = Some(flag.value(rest)?.into()),
            "I" => assembler.include_directories.push(flag.value(rest)?.into()),
            "defsym" => self.definitions.push(text(flag.value(rest)?)),
            "amdhsa-code-object-version" => {
                assembler.code_object_version = Some(number(flag.value(rest)?, "uint")?);
            }
            "dwarf-version" => assembler.debug.version = Some(number(flag.value(rest)?, "int")?),
            "fdebug-compilation-dir" => assembler.debug.directory = Some(flag.value(rest)?.into()),
            "g" => self.describe_source = flag.switch()?,
            "show-encoding" => self.show_encoding = flag.switch()?,
            "fatal-warnings" => self.fatal_warnings = flag.switch()?,
            "no-warn" | "W" => self.no_warn = flag.switch()?,
            "assemble" => _ = flag.switch()?,
            "disassemble" => bail!("this stand-in only assembles; see `gfxbin disasm`"),
            "version" => self.version = true,
            _ if flag.asks_for_help() => self.help = true,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The library's options. Each feature that the processor lacks adds to `warnings`.
    pub fn for_assembler(&mut self, warnings: &mut Vec<String>) -> Result<asm::Options> {
        let mut options = std::mem::take(&mut self.assembler);
        options.all_errors = true;
        options.os_abi = Some(self.os_abi()?);
        let gpu = self.cpu.as_deref().map(processor).transpose()?;
        warnings.extend(gpu.iter().flat_map(|gpu| self.features.drop_unsupported(gpu)));
        self.features.apply(gpu, &mut options)?;
        for definition in &self.definitions {
            options.definitions.push(definition.parse()?);
        }
        Ok(options)
    }

    /// As LLVM completes the triple.
    pub fn vendor(&self) -> &'static str {
        let is_named = self.triple.as_ref().is_some_and(|triple| triple.contains("-amd-"));
        if is_named { "amd" } else { "unknown" }
    }

    fn os_abi(&self) -> Result<OsAbi> {
        let mut os_abi = None;
        for name in [&self.arch, &self.triple].into_iter().flatten() {
            let named = os_of_triple(name);
            os_abi = Some(named.with_context(|| format!("'{name}' is not a target for AMD GPUs"))?);
        }
        os_abi.context("no target is named; give -triple=amdgcn-amd-amdhsa")
    }
}

/// Of `-IDIRECTORY`.
fn attached_directory(arg: &OsStr) -> Option<&OsStr> {
    let rest = arg.strip_prefix("-I").or_else(|| arg.strip_prefix("--I"))?;
    (!rest.is_empty() && !rest.starts_with("=")).then_some(rest)
}

fn processor(name: &str) -> Result<&'static Processor> {
    Processor::named(name)
        .with_context(|| format!("'{name}' is not a recognized processor for this target"))
}

fn file_type(name: &str) -> Result<FileType> {
    match name {
        "asm" => Ok(FileType::Text),
        "obj" => Ok(FileType::Object),
        "null" => Ok(FileType::Null),
        _ => bail!("Cannot find option named '{name}'!"),
    }
}
