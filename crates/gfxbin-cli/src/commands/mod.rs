//! One module for each command: its flags, and how it renders the library's answer.

mod asm;
mod completions;
mod descriptor;
mod diff;
mod disasm;
mod extract;
mod kernels;
mod link_tools;
mod ls;
mod man;
mod metadata;
mod report;
mod runs_on;
mod show;
mod size;
mod slim;
mod verify;

use anyhow::Result;

use crate::compat;
use crate::run::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Ls(ls::Args),
    Extract(extract::Args),
    RunsOn(runs_on::Args),
    Kernels(kernels::Args),
    Show(show::Args),
    Disasm(disasm::Args),
    Descriptor(descriptor::Args),
    Metadata(metadata::Args),
    Verify(verify::Args),
    Size(size::Args),
    Diff(diff::Args),
    Report(report::Args),
    Slim(slim::Args),
    Asm(asm::Args),
    /// Stand in for clang-offload-bundler
    Bundler(compat::RawArgs),
    /// Stand in for llvm-readobj on AMD GPU code
    Readobj(compat::RawArgs),
    /// Stand in for llvm-readelf on AMD GPU code
    Readelf(compat::RawArgs),
    /// Stand in for ROCm's roc-obj-ls
    RocObjLs(compat::RawArgs),
    /// Stand in for ROCm's roc-obj-extract
    RocObjExtract(compat::RawArgs),
    LinkTools(link_tools::Args),
    Completions(completions::Args),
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
            Self::Disasm(args) => args.run(),
            Self::Descriptor(args) => args.run(),
            Self::Metadata(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Size(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Slim(args) => args.run(),
            Self::Asm(args) => args.run(),
            Self::Bundler(raw) => Ok(compat::bundler::run(raw.args)),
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
