//! `gfxbin link-tools`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use gfxbin::plumbing::{Content, Guard};

use crate::compat;
use crate::platform::make_link;
use crate::render::text::printable;
use crate::run::Status;

#[derive(clap::Args)]
#[command(after_help = "\
The names are clang-offload-bundler, llvm-mc, roc-obj-ls and roc-obj-extract.

Example:
  gfxbin link-tools ~/gfxbin-tools
  clang -B ~/gfxbin-tools -x hip --offload-arch=gfx942 -c kernel.hip")]
pub struct Args {
    /// The directory, which is made if it is missing
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: PathBuf,

    /// Replace other programs of those names
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let program = env::current_exe()?.canonicalize()?;
        let links = compat::PROGRAMS.map(|tool| self.link_path(tool.name));
        for link in &links {
            ensure!(
                self.force || is_ours_or_free(link, &program),
                "{} is another program; give --force to replace it",
                link.display()
            );
            // A link is replaced itself, and what it leads to stays.
            if !link.is_symlink() {
                Guard::new().check(link, Content::Link)?;
            }
        }
        fs::create_dir_all(&self.directory)
            .with_context(|| self.directory.display().to_string())?;
        for link in &links {
            let is_in_place = link.canonicalize().is_ok_and(|real| real == program);
            if !is_in_place {
                self.replace_link(&program, link).with_context(|| link.display().to_string())?;
            }
        }
        for link in &links {
            writeln!(io::stdout(), "{}", printable(&link.display().to_string()))?;
        }
        Ok(Status::Done)
    }

    fn link_path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}{}", env::consts::EXE_SUFFIX))
    }

    /// The link is made under another name first, so that the tool is never missing.
    fn replace_link(&self, program: &Path, link: &Path) -> io::Result<()> {
        let made = tempfile::Builder::new().make_in(&self.directory, |new| make_link(program, new));
        Ok(made?.persist(link)?)
    }
}

/// Whether nothing is lost by replacing `link`: it is missing, or this program, or a link to a
/// gfxbin that has since moved.
fn is_ours_or_free(link: &Path, program: &Path) -> bool {
    link.symlink_metadata().is_err()
        || link.read_link().is_ok_and(|target| target.file_name() == program.file_name())
        || fs::read(link).is_ok_and(|copy| fs::read(program).is_ok_and(|own| own == copy))
}
