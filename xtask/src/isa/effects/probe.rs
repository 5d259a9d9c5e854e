//! Building and running `probe.cpp`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, File};

use anyhow::{Result, ensure};
use gfxbin_isa::{Family, Instruction, Processor};
use tempfile::{NamedTempFile, TempDir};

use crate::isa::llvm::Subtarget;
use crate::tools::{self, Run};

/// The names of single registers, as [`gfxbin_isa::RegisterId`] displays them.
pub type Registers = BTreeSet<String>;

/// What one instruction reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub reads: Registers,
    pub writes: Registers,
}

pub struct Probe {
    directory: TempDir,
}

impl Probe {
    pub fn build() -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let mut clang = tools::command(tools::llvm(22, "clang++")?, ["-std=c++17", "-lLLVM-22"]);
        clang.arg(tools::root().join("xtask/src/isa/effects/probe.cpp"));
        clang.arg("-I").arg(tools::llvm(22, "../include")?);
        clang.arg("-L").arg(tools::llvm(22, "../lib")?);
        clang.arg("-o").arg(directory.path().join("probe")).bytes()?;
        Ok(Self { directory })
    }

    /// The answer for each instruction; `None` if LLVM refuses it.
    pub fn ask(
        &self,
        processor: &Processor,
        is_wave64: bool,
        instructions: &[Instruction],
    ) -> Result<Vec<Option<Uses>>> {
        let mut questions = String::new();
        for instruction in instructions {
            for word in instruction.words() {
                write!(questions, "{:08x}", word.swap_bytes())?;
            }
            questions.push('\n');
        }
        let input = NamedTempFile::new_in(&self.directory)?;
        fs::write(&input, questions)?;

        let Subtarget { cpu, features } = Subtarget::of(processor, is_wave64);
        let mut probe = tools::command(self.directory.path().join("probe"), [cpu, &features]);
        let text = probe.stdin(File::open(&input)?).text()?;
        let is_wave32 = processor.family >= Family::Rdna1 && !is_wave64;
        let answers = Vec::from_iter(text.lines().map(|line| parse_answer(line, is_wave32)));
        ensure!(answers.len() == instructions.len(), "the probe stopped early for {processor}");
        Ok(answers)
    }
}

fn parse_answer(line: &str, is_wave32: bool) -> Option<Uses> {
    let mut uses = Uses::default();
    for word in line.split_whitespace() {
        let (role, name) = word.split_once(':')?;
        let set = if role == "w" { &mut uses.writes } else { &mut uses.reads };
        set.extend(registers_in(name, is_wave32));
    }
    Some(uses)
}

/// The registers in one of LLVM's, such as `VGPR4_VGPR5`, `TTMP0_gfx9plus` or `VGPR1_HI16`.
fn registers_in(name: &str, is_wave32: bool) -> Vec<String> {
    let name = name.to_lowercase().replace("flat_scr", "flat_scratch");
    for pair in ["vcc", "exec", "flat_scratch"] {
        let Some(rest) = name.strip_prefix(pair) else { continue };
        let halves: &[&str] = match rest {
            _ if rest.starts_with("_lo") => &["lo"],
            _ if rest.starts_with("_hi") => &["hi"],
            // An opcode has one description for both wave sizes, and that names the whole mask.
            _ if is_wave32 && pair != "flat_scratch" => &["lo"],
            _ => &["lo", "hi"],
        };
        return halves.iter().map(|half| format!("{pair}_{half}")).collect();
    }
    name.split('_').filter_map(numbered_register).collect()
}

/// `None` for a suffix, `null` or the mode register.
fn numbered_register(part: &str) -> Option<String> {
    let prefixes = [("vgpr", "v"), ("agpr", "a"), ("sgpr", "s"), ("ttmp", "ttmp"), ("m", "m")];
    let numbered = prefixes.iter().find_map(|(theirs, ours)| {
        Some(format!("{ours}{}", part.strip_prefix(theirs)?.parse::<u16>().ok()?))
    });
    numbered.or_else(|| (part == "scc").then(|| part.to_owned()))
}
