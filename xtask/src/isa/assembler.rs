//! LLVM's assembler as a black box, asked about many lines at once.

use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gfxbin_isa::{Dialect, Processor};

use super::llvm::Subtarget;
use crate::tools::{self, command};

/// Each question takes this many lines of the source. See [`source`].
const LINES_PER_QUESTION: usize = 3;

/// What changes the instructions that the assembler takes, besides the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode {
    pub is_wave64: bool,
    /// Whether 16-bit operands name halves of registers, as in `v0.l`.
    pub is_real_true16: bool,
}

impl Mode {
    pub fn wavefront_size(self) -> u32 {
        if self.is_wave64 { 64 } else { 32 }
    }
}

/// What LLVM makes of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The bits of a fixup are zero.
    Accepted {
        words: Vec<u32>,
        text: String,
    },
    Refused {
        message: String,
    },
    Crashed,
}

impl Verdict {
    pub fn words(&self) -> Option<&[u32]> {
        match self {
            Verdict::Accepted { words, .. } => Some(words),
            _ => None,
        }
    }

    pub fn is_refused_with(&self, part: &str) -> bool {
        matches!(self, Verdict::Refused { message } if message.contains(part))
    }
}

/// The verdict on each line, from the release of LLVM that is the reference for `processor`.
pub fn assemble(processor: &Processor, mode: Mode, lines: &[&str]) -> Result<Vec<Verdict>> {
    let mut verdicts = Vec::new();
    let mut batch_size = lines.len();
    while verdicts.len() < lines.len() {
        let batch = &lines[verdicts.len()..];
        let batch = &batch[..batch_size.min(batch.len())];
        let answered = run(processor, mode, batch)?;
        // A crash loses the last of the output, so its line is found by halving what follows.
        batch_size = match answered.len() {
            count if count == batch.len() => 8 * batch_size,
            0 => batch.len().min(64).div_ceil(2),
            _ => 64,
        };
        if answered.is_empty() && batch.len() == 1 {
            verdicts.push(Verdict::Crashed);
            batch_size = lines.len();
        }
        verdicts.extend(answered);
    }
    Ok(verdicts)
}

/// The object that LLVM makes of the lines, or `None` if it refuses any.
pub fn object(processor: &Processor, mode: Mode, lines: &[String]) -> Result<Option<Vec<u8>>> {
    let directory = tempfile::tempdir()?;
    fs::write(directory.path().join("a.s"), lines.join("\n"))?;
    let mut assembler = assembler(processor, mode)?;
    assembler.args(["-filetype", "obj", "a.s"]).current_dir(&directory);
    let output = assembler.output().with_context(|| format!("cannot start {assembler:?}"))?;
    Ok(output.status.success().then_some(output.stdout))
}

/// The verdicts on all the lines, or on the first of them if LLVM crashes.
fn run(processor: &Processor, mode: Mode, lines: &[&str]) -> Result<Vec<Verdict>> {
    let directory = tempfile::tempdir()?;
    let diagnostics = directory.path().join("diagnostics");
    fs::write(directory.path().join("a.s"), source(lines))?;
    let mut assembler = assembler(processor, mode)?;
    assembler.args(["-show-encoding", "-filetype", "asm", "a.s"]).current_dir(&directory);
    assembler.stderr(File::create(&diagnostics)?).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let output = assembler.output().with_context(|| format!("cannot start {assembler:?}"))?;

    let mut verdicts = encodings(&String::from_utf8_lossy(&output.stdout));
    let diagnostics = String::from_utf8_lossy(&fs::read(diagnostics)?).into_owned();
    let has_crashed = !matches!(output.status.code(), Some(0 | 1));
    ensure!(has_crashed || verdicts.len() == lines.len(), "{assembler:?} failed:\n{diagnostics}");
    // Some errors do not keep LLVM from printing an encoding. The first of a line's errors counts.
    for (question, message) in diagnostics.lines().rev().filter_map(error) {
        if let Some(verdict) = verdicts.get_mut(question) {
            *verdict = Verdict::Refused { message: message.to_owned() };
        }
    }
    Ok(verdicts)
}

/// A marker follows each line, after a blank one that LLVM may skip as it recovers from an error.
/// The comment is not ASCII, which keeps LLVM from drawing a caret with a system call per column.
fn source(lines: &[&str]) -> String {
    let mut source = String::new();
    for line in lines {
        _ = writeln!(source, "{line} ;§\n\n.byte 0");
    }
    source
}

fn assembler(processor: &Processor, mode: Mode) -> Result<Command> {
    const TRIPLE: &str = "amdgcn-amd-amdhsa";
    let cpu = Subtarget::of(processor, mode.is_wave64).cpu;
    let mut features = vec![if mode.is_real_true16 { "+real-true16" } else { "-real-true16" }];
    if mode.is_wave64 && processor.has_both_wave_sizes() {
        features.push("+wavefrontsize64");
    }
    if Dialect::of(processor) == Dialect::Llvm22 {
        let flags = ["-triple", TRIPLE, "-mcpu", cpu, "-mattr"];
        let mut llvm_mc = command(tools::llvm(22, "llvm-mc")?, flags);
        llvm_mc.arg(features.join(","));
        return Ok(llvm_mc);
    }
    let flags = ["-cc1as", "-o", "-", "-triple", TRIPLE];
    let mut clang = command(tools::llvm_23()?.join("bin/clang"), flags);
    clang.args(["-target-cpu", cpu]);
    for feature in features {
        clang.args(["-target-feature", feature]);
    }
    Ok(clang)
}

/// A verdict for each marker in LLVM's output.
fn encodings(output: &str) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    let mut accepted = None;
    for line in output.lines() {
        if line.starts_with("\t.byte") {
            verdicts.push(accepted.take().unwrap_or(Verdict::Refused { message: String::new() }));
        } else if let Some((text, bytes)) = line.split_once("; encoding: [") {
            // Clang repeats the comment of the source.
            let text = text.split(';').next().unwrap_or_default().trim().to_owned();
            accepted = Some(Verdict::Accepted { words: words(bytes), text });
        }
    }
    verdicts
}

/// Reads `0xff,0x00,A,A]`.
fn words(list: &str) -> Vec<u32> {
    let digits = list.trim_end_matches(']').split(',').map(|byte| byte.strip_prefix("0x"));
    let bytes: Vec<u8> =
        digits.map(|digits| u8::from_str_radix(digits.unwrap_or("0"), 16).unwrap_or(0)).collect();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The index of the question that a diagnostic is about, and its message, if it is an error.
fn error(diagnostic: &str) -> Option<(usize, &str)> {
    let (place, message) = diagnostic.strip_prefix("a.s:")?.split_once(": error: ")?;
    let line: usize = place.split(':').next()?.parse().ok()?;
    Some(((line - 1) / LINES_PER_QUESTION, message))
}
