//! One module for each command: its flags, and how it renders the library's answer.

mod asm;
mod baseline;
mod completions;
mod descriptor;
mod diff;
mod disasm;
mod edit;
mod explain;
mod extract;
pub mod help;
mod kernels;
mod link_tools;
mod ls;
mod man;
pub mod metadata;
mod replace;
mod report;
mod runs_on;
mod show;
mod size;
mod slim;
mod source;
mod verify;

use anyhow::Result;

use crate::compat;
use crate::run::Status;

// Only the chosen command's flags are built, which is a good part of a short run. A doc comment on
// a struct of flags would then replace the command's description, so those have plain comments.
// They are in the order of the groups in `help`.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the GPUs that files have code for
    Ls(ls::Args),
    /// Say whether a library, a wheel or an install runs on a GPU
    RunsOn(runs_on::Args),
    /// Write each GPU image to a file of its own
    Extract(extract::Args),
    /// List each kernel's registers, spills, memory and occupancy
    Kernels(kernels::Args),
    /// Show one kernel's costs, and what would lower them
    Show(show::Args),
    /// Show a kernel's loops, spills and register pressure
    Explain(explain::Args),
    /// Disassemble kernels, as llvm-objdump -d does
    Disasm(disasm::Args),
    /// Print kernel descriptors as assembler source
    Descriptor(descriptor::Args),
    /// Print each code object's header, notes and metadata
    Metadata(metadata::Args),
    /// Write one web page about all the GPU code
    Report(report::Args),
    /// Check hashes, bounds, metadata, descriptors and instructions
    Verify(verify::Args),
    /// Compare the kernels of two builds, and fail on regressions
    Diff(diff::Args),
    /// Save a build's figures for diff, in a form that suits git
    Baseline(baseline::Args),
    /// Show where the bytes of the GPU code go
    Size(size::Args),
    /// Remove the code and the files that only other GPUs use
    Slim(slim::Args),
    /// Assemble source in llvm-mc's language into a code object
    Asm(asm::Args),
    /// Open a kernel in your editor, then check it and put it back
    Edit(edit::Args),
    /// Put a new code object in the place of an old one
    Replace(replace::Args),
    /// Stand in for clang-offload-bundler
    Bundler(compat::RawArgs),
    /// Stand in for llvm-mc on AMD GPU code
    LlvmMc(compat::RawArgs),
    /// Run a compiler, but assemble for AMD GPUs without it
    Launch(compat::launch::Args),
    /// Stand in for llvm-readobj on AMD GPU code
    Readobj(compat::RawArgs),
    /// Stand in for llvm-readelf on AMD GPU code
    Readelf(compat::RawArgs),
    /// Stand in for ROCm's roc-obj-ls
    RocObjLs(compat::RawArgs),
    /// Stand in for ROCm's roc-obj-extract
    RocObjExtract(compat::RawArgs),
    /// Link gfxbin into a directory under the names of those tools
    LinkTools(link_tools::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Print the man page, or write one for each command
    Man(man::Args),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Ls(args) => args.run(),
            Self::Extract(args) => args.run(),
            Self::RunsOn(args) => args.run(),
            Self::Kernels(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Disasm(args) => args.run(),
            Self::Descriptor(args) => args.run(),
            Self::Metadata(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Size(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Baseline(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Slim(args) => args.run(),
            Self::Replace(args) => args.run(),
            Self::Edit(args) => args.run(),
            Self::Asm(args) => args.run(),
            Self::Bundler(raw) => Ok(compat::bundler::run(raw.args)),
            Self::LlvmMc(raw) => Ok(compat::mc::run(raw.args)),
            Self::Launch(args) => Ok(args.run()),
            Self::Readobj(raw) => Ok(compat::readobj::run(compat::readobj::Style::Llvm, raw.args)),
            Self::Readelf(raw) => Ok(compat::readobj::run(compat::readobj::Style::Gnu, raw.args)),
            Self::RocObjLs(raw) => Ok(compat::roc_obj::ls::run(raw.args)),
            Self::RocObjExtract(raw) => Ok(compat::roc_obj::extract::run(raw.args)),
            Self::LinkTools(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
        }
    }
}
