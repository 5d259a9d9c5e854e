//! Waits and `s_nop`s are removed from `llc`'s machine IR, one at a time in each function.
//!
//! One is needed if LLVM's passes put one back. It is found if `verify --code` then has a finding.

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;

use super::code_findings;
use crate::context::Context;
use crate::tools::{self, Run, command, llvm};

/// The first ones are the sample.
const GPUS: [&str; 11] = [
    "gfx942", "gfx1201", "gfx90a", "gfx950", "gfx906", "gfx908", "gfx1030", "gfx1100", "gfx1151",
    "gfx1250", "gfx803",
];
const SAMPLED_GPUS: usize = 2;
/// The removals of each kind from each function, in a sample.
const SAMPLED_ROUNDS: usize = 5;
const LEAST_PERCENT: usize = 90;

#[derive(Clone, Copy)]
enum Kind {
    Wait,
    Nop,
}

impl Kind {
    fn is_on(self, line: &str) -> bool {
        let opcode = line.split_whitespace().next().unwrap_or_default();
        match self {
            // These two are not about loads.
            Self::Wait if ["S_WAITCNT_DEPCTR", "S_WAIT_XCNT"].contains(&opcode) => false,
            Self::Wait => opcode.starts_with("S_WAIT"),
            Self::Nop => opcode == "S_NOP",
        }
    }

    fn count_in(self, function: &str) -> usize {
        function.lines().filter(|line| self.is_on(line)).count()
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    removed: usize,
    found: usize,
    needed: usize,
    needed_and_found: usize,
}

/// What became of one removal.
struct Outcome {
    is_needed: bool,
    is_found: bool,
}

pub fn check(context: &Context) -> Result<String> {
    let gpus = if context.full { &GPUS } else { &GPUS[..SAMPLED_GPUS] };
    let mut waits = Tally::default();
    let mut nops = Tally::default();
    for gpu in gpus {
        let module = Module::compile(context, gpu).with_context(|| gpu.to_owned())?;
        waits.add(module.remove_each(Kind::Wait)?);
        if ["gfx90a", "gfx942", "gfx950"].contains(gpu) {
            nops.add(module.remove_each(Kind::Nop)?);
        }
    }
    let summary = format!("on {} GPUs, waits: {waits}; s_nop: {nops}", gpus.len());
    ensure!(waits.is_enough() && nops.is_enough(), "{summary}");
    Ok(summary)
}

/// The machine IR of the kernels, as it is just before it is encoded.
struct Module<'a> {
    context: &'a Context,
    gpu: &'a str,
    text: String,
}

/// What starts each function's document. The LLVM IR comes before the first.
const FUNCTION_START: &str = "\n---\nname:";

impl<'a> Module<'a> {
    fn compile(context: &'a Context, gpu: &'a str) -> Result<Self> {
        let bitcode = context.scratch()?.join("kernels.bc");
        let mut clang = command(llvm(22, "clang")?, ["-cl-std=CL2.0", "-O2", "-c", "-emit-llvm"]);
        clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", &format!("-mcpu={gpu}")]);
        clang.args(["-mllvm", "-amdgpu-internalize-symbols", "-o"]).arg(&bitcode);
        clang.arg(tools::root().join("xtask/src/conformance/verifying/kernels.cl")).bytes()?;
        let mut llc = command(llvm(22, "llc")?, ["-stop-after=branch-relaxation", "-o", "-"]);
        let printed = llc.arg(format!("-mcpu={gpu}")).arg(bitcode).text()?;

        let module = Self { context, gpu, text: readable(&printed) };
        let alarms = module.functions_with_findings(&module.text)?;
        ensure!(alarms.is_empty(), "the compiler's own output has findings in {alarms:?}");
        Ok(module)
    }

    fn remove_each(&self, kind: Kind) -> Result<Vec<Outcome>> {
        let counts = Vec::from_iter(functions(&self.text).map(|function| kind.count_in(function)));
        let most = counts.iter().copied().max().unwrap_or(0);
        let rounds = if self.context.full { most } else { most.min(SAMPLED_ROUNDS) };
        let rounds = (0..rounds).into_par_iter().map(|round| self.remove_nth(kind, round, &counts));
        Ok(rounds.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// `counts` says how many of `kind` each function has.
    fn remove_nth(&self, kind: Kind, nth: usize, counts: &[usize]) -> Result<Vec<Outcome>> {
        let documents = self.text.split(FUNCTION_START).map(|text| without_nth(text, kind, nth));
        let mutant = Vec::from_iter(documents).join(FUNCTION_START);
        let passes = ["-run-pass=si-insert-waitcnts,post-RA-hazard-rec"];
        let mended = fs::read_to_string(self.llc(&mutant, &passes)?)?;
        let flagged = self.functions_with_findings(&mutant)?;
        let changed = functions(&mended).zip(counts).filter(|&(_, &count)| nth < count);
        let outcomes = changed.map(|(function, &count)| Outcome {
            is_needed: kind.count_in(function) >= count,
            is_found: function.split_whitespace().next().is_some_and(|it| flagged.contains(it)),
        });
        Ok(outcomes.collect())
    }

    fn functions_with_findings(&self, text: &str) -> Result<BTreeSet<String>> {
        let object = self.llc(text, &["-start-after=branch-relaxation", "-filetype=obj"])?;
        let findings = code_findings(&mut self.context.gfxbin_on("verify --code --json", &object))?;
        let names = findings.iter().filter_map(|finding| {
            let in_message = || finding["message"].as_str()?.split([' ', ':']).nth(1);
            finding["kernel"].as_str().or_else(in_message).map(str::to_owned)
        });
        Ok(names.collect())
    }

    /// Returns the file that it has written.
    fn llc(&self, text: &str, flags: &[&str]) -> Result<PathBuf> {
        let folder = self.context.scratch()?;
        let input = folder.join("in.mir");
        let output = folder.join("out");
        fs::write(&input, text)?;
        let mut llc = command(llvm(22, "llc")?, flags);
        llc.arg(format!("-mcpu={}", self.gpu)).arg(input).arg("-o").arg(&output).bytes()?;
        Ok(output)
    }
}

/// Each starts with its name.
fn functions(module: &str) -> impl Iterator<Item = &str> {
    module.split(FUNCTION_START).skip(1)
}

/// `llc` cannot read back the stack slot that it has dropped, nor a wave of 32's implicit VCC.
fn readable(printed: &str) -> String {
    let lines = printed.split_inclusive('\n').filter(|line| !line.contains("scavengeFI:"));
    let mut text = String::from_iter(lines);
    for flags in ["implicit", "implicit killed", "implicit-def", "implicit-def dead", "internal"] {
        text = text.replace(&format!("{flags} $vcc_lo"), &format!("{flags} $vcc"));
    }
    text
}

fn without_nth(function: &str, kind: Kind, nth: usize) -> String {
    let mut lines = Vec::from_iter(function.split_inclusive('\n'));
    if let Some(index) = (0..lines.len()).filter(|&index| kind.is_on(lines[index])).nth(nth) {
        lines.remove(index);
    }
    lines.concat()
}

impl Tally {
    fn add(&mut self, outcomes: Vec<Outcome>) {
        for Outcome { is_needed, is_found } in outcomes {
            self.removed += 1;
            self.found += usize::from(is_found);
            self.needed += usize::from(is_needed);
            self.needed_and_found += usize::from(is_needed && is_found);
        }
    }

    fn is_enough(&self) -> bool {
        self.needed > 0 && 100 * self.needed_and_found >= LEAST_PERCENT * self.needed
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { removed, found, needed, needed_and_found } = *self;
        let percent = |part: usize, all: usize| 100.0 * part as f64 / all as f64;
        write!(
            f,
            "{needed_and_found} of the {needed} needed are found ({:.1}%), and {found} of all \
             {removed} ({:.1}%)",
            percent(needed_and_found, needed),
            percent(found, removed),
        )
    }
}
