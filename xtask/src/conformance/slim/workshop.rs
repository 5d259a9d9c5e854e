//! Building test programs with clang 22, and running them against a stand-in HIP runtime.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::tools::{Run, command, ensure_same_text, llvm};

pub const KEPT: &str = "gfx1030";
pub const ALL_GPUS: &str = "--offload-arch=gfx906 --offload-arch=gfx1030 --offload-arch=gfx1100";

/// A directory with the sources, in which every command runs.
pub struct Workshop<'a> {
    context: &'a Context,
    directory: PathBuf,
}

impl<'a> Workshop<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        let shop = Self { context, directory: context.scratch()? };
        fs::write(shop.path("runtime.c"), include_str!("runtime.c"))?;
        fs::write(shop.path("unit.hip"), include_str!("unit.hip"))?;
        fs::write(shop.path("main.c"), include_str!("main.c"))?;
        shop.run("clang -O2 -shared -fPIC runtime.c -l:libzstd.so.1 -o libstandin.so")?;
        shop.run("clang -c -fPIC main.c")?;
        shop.run("clang main.o -o loader -Wl,--no-as-needed -L. -lstandin")?;
        Ok(shop)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.join(name)
    }

    pub fn size(&self, name: &str) -> Result<u64> {
        Ok(fs::metadata(self.path(name))?.len())
    }

    /// A command line whose words are separated by spaces. LLVM's programs are those of release 22.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut words = line.split_whitespace();
        let program = match words.next().unwrap_or_default() {
            "gfxbin" => self.context.binary.clone(),
            name if ["clang", "llvm-", "lld", "ld.lld"].iter().any(|p| name.starts_with(p)) => {
                llvm(22, name)?
            }
            name if name.starts_with("./") => self.path(name),
            name => name.into(),
        };
        let mut command = command(program, words);
        command.current_dir(&self.directory).env("LD_LIBRARY_PATH", &self.directory);
        Ok(command)
    }

    pub fn run(&self, line: &str) -> Result<String> {
        self.command(line)?.text()
    }

    /// Compiles both units to `NAME1.o` and `NAME2.o`, and returns those names.
    pub fn compile(&self, name: &str, flags: &str) -> Result<String> {
        let common =
            format!("clang++ -x hip -nogpulib -nogpuinc -O1 -g {ALL_GPUS} {flags} -c unit.hip");
        self.run(&format!("{common} -DUNIT=first -DTHROWS=0 -o {name}1.o"))?;
        self.run(&format!("{common} -DUNIT=second -DTHROWS=1 -o {name}2.o"))?;
        Ok(format!("{name}1.o {name}2.o"))
    }

    /// Slims `input` to the kept GPU, and checks that it is smaller and that slimming it again
    /// changes nothing.
    pub fn slim(&self, input: &str, flags: &str, output: &str) -> Result<()> {
        self.run(&format!("gfxbin slim {input} --keep {KEPT} {flags} -o {output}"))?;
        self.run(&format!("gfxbin slim {output} --keep {KEPT} {flags} -o again"))?;
        ensure!(self.size(output)? < self.size(input)?, "{input} is no smaller");
        let is_stable = fs::read(self.path(output))? == fs::read(self.path("again"))?;
        ensure!(is_stable, "{input} changes when it is slimmed again");
        Ok(())
    }

    /// What the runtime and the host code print as a library (`*.so`) is loaded or a program runs.
    pub fn transcript(&self, name: &str) -> Result<String> {
        let loader = if name.ends_with(".so") { "./loader" } else { "" };
        let text = self.run(&format!("{loader} ./{name}"))?;
        let is_whole = ["kernel first_kernel", "kernel second_kernel", "caught 42", KEPT];
        ensure!(is_whole.iter().all(|part| text.contains(part)), "{name} printed only:\n{text}");
        Ok(text)
    }

    /// Checks that `name` does all that gave `original`, but with the kept GPU's code alone.
    /// Code that was stripped is compared by its segments, and any other by all its bytes.
    pub fn expect(&self, name: &str, original: &str, is_stripped: bool) -> Result<()> {
        let is_compared = |line: &&str| !(is_stripped && line.starts_with("bytes"));
        let is_kept = |line: &&str| !line.contains("gfx") || line.contains(KEPT);
        let expected: Vec<_> = original.lines().filter(is_compared).filter(is_kept).collect();
        let actual = self.transcript(name)?;
        let actual: Vec<_> = actual.lines().filter(is_compared).collect();
        ensure_same_text(name, &actual.join("\n"), &expected.join("\n"))
    }
}
