//! What each opcode reads and writes: learning `effects.txt` from LLVM's `MCInstrDesc`, and
//! checking [`Instruction::accesses`](gfxbin_isa::Instruction::accesses) against that.
//!
//! `samples` makes an instruction of each form, `probe` asks LLVM about it, `row` turns the answer
//! into roles, and `corrections` lists where LLVM's answer is not what the hardware does.

mod check;
mod corrections;
mod probe;
mod row;
mod samples;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use gfxbin_isa::{Dialect, Instruction, Processor};
use rayon::prelude::*;

pub use check::compare_with_llvm;
use probe::Probe;
use row::Row;

use super::tables::split_suffix;

const HEADER: &str = "\
# Written by `cargo xtask isa`. Do not edit.
# MNEMONIC CONDITION ROLES READS WRITES HALF
# The first line of a mnemonic whose CONDITION holds counts: `-` for always, a count of operands,
# or `returns` for an atomic that returns the old value.
# ROLES are those of the first operands: read, write, update or merge, and a capital if M0 is added
# to the register's number. The other operands are read. READS and WRITES are the registers that
# are not named. HALF is the half of its data register that it uses. VOPD pairs have no lines.
";

/// What tells the forms of one mnemonic apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    returns: bool,
    operands: usize,
}

/// The rows of each mnemonic, without its suffix.
type Learned = BTreeMap<&'static str, BTreeMap<Shape, Row>>;

pub fn write_table(check: bool) -> Result<()> {
    let path = super::path("tables/effects.txt");
    let text = format!("{HEADER}{}", render(&learn()?)?);
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        ensure!(!check, "effects.txt is out of date: run `cargo xtask isa`");
        fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}

/// The processor that stands for each instruction set.
fn instruction_sets() -> Result<Vec<&'static Processor>> {
    let isas = fs::read_to_string(super::path("tables/isas.txt")).context("reading isas.txt")?;
    let lines = isas.lines().filter(|line| !line.starts_with('#'));
    let names = lines.filter_map(|line| line.split(' ').next());
    names
        .map(|name| Processor::named(name).with_context(|| format!("no processor {name}")))
        .collect()
}

/// LLVM 23 comes with no headers, so only release 22 can be asked.
fn is_known_to_probe(processor: &Processor) -> bool {
    Dialect::of(processor) == Dialect::Llvm22
}

fn learn() -> Result<Learned> {
    let probe = Probe::build()?;
    let sets = instruction_sets()?;
    let per_set = sets.par_iter().map(|processor| rows_of_set(&probe, processor));
    let per_set: Vec<_> = per_set.collect::<Result<_>>()?;

    let mut learned = Learned::new();
    let mut unknown = Vec::new();
    for (instruction, row) in per_set.into_iter().flatten() {
        let Some(mut row) = row else {
            unknown.push(instruction);
            continue;
        };
        corrections::apply(&instruction, &mut row);
        let rows = learned.entry(stem(&instruction)).or_default();
        let known = rows.entry(Shape::of(&instruction)).or_insert_with(|| row.clone());
        ensure!(*known == row, "{instruction} is `{row}`, and elsewhere `{known}`");
    }
    for instruction in unknown {
        let new = stem(&instruction);
        let rows = most_alike(new, &learned).context("LLVM knows no mnemonic")?;
        learned.insert(new, rows);
    }
    Ok(learned)
}

/// The rows of `new` or, if only LLVM 23 has it, of the mnemonic that starts most like it. So far
/// those differ only in their types.
fn most_alike(new: &str, learned: &Learned) -> Option<BTreeMap<Shape, Row>> {
    let shared = |known: &str| known.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let alike = || learned.iter().max_by_key(|(known, _)| shared(known)).map(|(_, rows)| rows);
    learned.get(new).or_else(alike).cloned()
}

/// The mnemonic without its suffix.
fn stem(instruction: &Instruction) -> &'static str {
    split_suffix(instruction.mnemonic()).0
}

/// Each sample of an instruction set, with its row if LLVM knows it.
fn rows_of_set(
    probe: &Probe,
    processor: &'static Processor,
) -> Result<Vec<(Instruction, Option<Row>)>> {
    let mut samples = samples::of(processor, false)?;
    samples.retain(|sample| {
        sample.dual_mnemonic().is_none() && corrections::modifier_rule(sample).is_none()
    });
    if !is_known_to_probe(processor) {
        return Ok(samples.into_iter().map(|sample| (sample, None)).collect());
    }
    let answers = probe.ask(processor, false, &samples)?;
    let rows = samples.into_iter().zip(answers);
    Ok(rows.map(|(sample, uses)| (sample, uses.map(|uses| Row::of(&sample, uses)))).collect())
}

impl Shape {
    fn of(instruction: &Instruction) -> Self {
        Self {
            returns: instruction.mnemonic().contains("_atomic_")
                && instruction.asks_for_old_value(),
            operands: instruction.operands().count(),
        }
    }
}

fn render(learned: &Learned) -> Result<String> {
    let mut text = String::new();
    for (mnemonic, rows) in learned {
        let lines = conditional_lines(rows).with_context(|| format!("the forms of {mnemonic}"))?;
        text.extend(lines.iter().map(|line| format!("{mnemonic} {line}\n")));
    }
    Ok(text)
}

/// One line, or one with a condition and then the other.
fn conditional_lines(rows: &BTreeMap<Shape, Row>) -> Result<Vec<String>> {
    let distinct = Vec::from_iter(BTreeSet::from_iter(rows.values()));
    let (first, second) = match distinct[..] {
        [only] => return Ok(vec![format!("- {only}")]),
        [first, second] => (first, second),
        _ => bail!(
            "they have the rows {:?}",
            Vec::from_iter(distinct.iter().map(ToString::to_string))
        ),
    };
    for (special, other) in [(first, second), (second, first)] {
        let is_told_by = |holds: &dyn Fn(&Shape) -> bool| {
            rows.iter().all(|(shape, row)| holds(shape) == (row == special))
        };
        let mut counts = rows.keys().map(|shape| shape.operands);
        let condition = if is_told_by(&|shape| shape.returns) {
            "returns".to_owned()
        } else if let Some(count) =
            counts.find(|&count| is_told_by(&|shape| shape.operands == count))
        {
            count.to_string()
        } else {
            continue;
        };
        return Ok(vec![format!("{condition} {special}"), format!("- {other}")]);
    }
    bail!("no condition tells `{first}` from `{second}`")
}
