//! `gfxbin asm`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gfxbin::asm;
use gfxbin::asm::{DebugOptions, Definition, Diagnostic, Observer, Options};
use gfxbin::code_object::OsAbi;
use gfxbin::edit::Rope;
use gfxbin::plumbing::{Content, Guard};
use gfxbin::runtime::parse_gpu;
use gfxbin::{Bytes, Input, TargetId};

use crate::render::diagnostics;
use crate::render::text::{plural, printable};
use crate::run::Status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gfxbin asm kernel.s --target gfx942 -o kernel.o
  gfxbin asm kernel.s --shared -o kernel.hsaco
  gfxbin asm conv.s --target gfx90a -I include --defsym batch_size=64 -o conv.o
  gfxbin descriptor kernel.hsaco | gfxbin asm - -o descriptors.o

The syntax is llvm-mc's: instructions, macros, conditionals and the directives that compilers print.")]
pub struct Args {
    /// The assembler source, or `-` for standard input
    source: PathBuf,

    /// The file to write, or `-` for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The GPU, such as gfx90a:xnack- or MI300X [default: that of .amdgcn_target]
    #[arg(short, long, value_name = "GPU", value_parser = parse_gpu)]
    target: Option<TargetId>,

    /// The runtime [default: that of .amdgcn_target, or hsa]
    #[arg(long, ignore_case = true)]
    os: Option<Os>,

    /// Write a shared object that a runtime can load, instead of a relocatable one
    #[arg(long)]
    shared: bool,

    /// Write debug information: the source line of each instruction and label
    #[arg(short = 'g', long)]
    debug: bool,

    /// Look here for included files, after the working directory and before the source's own
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include: Vec<PathBuf>,

    /// Set a variable before the first line. Repeats
    #[arg(long, value_name = "NAME=VALUE")]
    defsym: Vec<Definition>,

    /// The work-items in a wave [default: 32 from gfx10 on, 64 before]
    #[arg(long, value_name = "N")]
    wavefront_size: Option<WavefrontSize>,

    /// The HSA code object version, unless the source states one [default: 6]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(4..=6))]
    code_object_version: Option<u8>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WavefrontSize {
    #[value(name = "32")]
    Wave32 = 32,
    #[value(name = "64")]
    Wave64 = 64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Os {
    #[value(alias = "amdhsa")]
    Hsa,
    #[value(alias = "amdpal")]
    Pal,
    #[value(alias = "mesa3d")]
    Mesa,
}

impl From<Os> for OsAbi {
    fn from(os: Os) -> Self {
        match os {
            Os::Hsa => Self::Hsa,
            Os::Pal => Self::Pal,
            Os::Mesa => Self::Mesa,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let bytes = self.read_source()?;
        self.check_output()?;
        let object = self.assemble(&bytes)?;
        self.write(object)?;
        Ok(Status::Done)
    }

    fn read_source(&self) -> gfxbin::Result<Bytes> {
        if is_stream(&self.source) {
            return Bytes::read(io::stdin().lock());
        }
        Bytes::open(&self.source)
    }

    fn check_output(&self) -> gfxbin::Result<()> {
        if is_stream(&self.output) {
            return Ok(());
        }
        let source = if is_stream(&self.source) { Input::Stdin } else { (&self.source).into() };
        Guard::new().reading([source]).check(&self.output, Content::CodeObject)
    }

    fn assemble(&self, source: &[u8]) -> Result<Vec<u8>> {
        let name =
            if is_stream(&self.source) { "<stdin>".into() } else { self.source.to_string_lossy() };
        let mut console = Console { source_name: &name, output: &self.output };
        asm::assemble_with(source, &self.options(), &mut console).or_else(|error| {
            diagnostics::show_errors(&error, &name);
            bail!("{name}: {}; nothing was written", plural(error.diagnostics().len(), "error"))
        })
    }

    fn options(&self) -> Options {
        let mut include_directories = self.include.clone();
        include_directories.extend(self.source.parent().map(Path::to_owned));
        Options {
            target: self.target.clone(),
            os_abi: self.os.map(OsAbi::from),
            shared: self.shared,
            include_directories,
            definitions: self.defsym.clone(),
            wavefront_size: self.wavefront_size.map(|size| size as u32),
            code_object_version: self.code_object_version,
            debug: DebugOptions {
                source: self.debug.then(|| self.source.clone()),
                ..DebugOptions::default()
            },
            ..Options::default()
        }
    }

    fn write(&self, object: Vec<u8>) -> Result<()> {
        if !is_stream(&self.output) {
            return Ok(Rope::from(object).save(&self.output)?);
        }
        let mut out = io::stdout();
        ensure!(!out.is_terminal(), "a code object is not text; redirect the output");
        out.write_all(&object)?;
        Ok(out.flush()?)
    }
}

fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Shows what the assembler has to say. Nothing can be done about a closed stream.
struct Console<'a> {
    source_name: &'a str,
    output: &'a Path,
}

impl Observer for Console<'_> {
    /// Refuses a file that the output would replace.
    fn check_include(&mut self, path: &Path) -> gfxbin::Result<()> {
        if is_stream(self.output) {
            return Ok(());
        }
        Guard::new().reading([path]).check_not_read(self.output)
    }

    fn print(&mut self, text: &str) {
        let _ = match is_stream(self.output) {
            true => writeln!(io::stderr(), "{}", printable(text)),
            false => writeln!(io::stdout(), "{}", printable(text)),
        };
    }

    fn warning(&mut self, warning: Diagnostic) {
        diagnostics::show_warning(&warning, self.source_name);
    }
}
