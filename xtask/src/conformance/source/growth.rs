//! After `s_nop`s are put into every function, each address still leads to the same thing.
//!
//! The old and the new code are read from `llvm-objdump`'s text. A place in code is known by how
//! many instructions come before it, not counting those that were put in, or padding.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use gfxbin::Image;
use gfxbin::code_object::CodeObject;
use gfxbin::isa::Family;

use super::{Sample, Trip, dynamic_relocations, for_corpus};
use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::tools::{Run, command, ensure_same_text, llvm};

const SAMPLE: Sample = Sample { largest: 200_000, most: 3 };
const FULL_SAMPLE: Sample = Sample { largest: 4 << 20, most: 40 };

/// No compiler waits this long.
const NOP: &str = "\ts_nop 0x7ab3\n";
const NOP_WORD: u32 = 0xbf80_7ab3;
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];
/// More would take branches out of their range.
const NOP_INTERVAL: usize = 61;

const OUT_OF_REACH: &str = "a branch reaches";

const R_AMDGPU_RELATIVE64: u32 = 13;
const KERNEL_ALIGNMENT: u64 = 256;
const ENTRY_OFFSET: usize = 16;

#[derive(Clone, Copy, Default)]
struct Counts {
    nops: usize,
    branches: usize,
    /// Calls, long jumps and references to data.
    sums: usize,
    pointers: usize,
    /// Objects in which a branch leaves no room for `s_nop`s throughout.
    sparse: usize,
}

pub fn check(context: &Context) -> Result<String> {
    let sample = if context.full { FULL_SAMPLE } else { SAMPLE };
    let outcomes = for_corpus(context, sample, |image| compare(context, image))?;
    let grown = Vec::from_iter(outcomes.passed.iter().flatten());
    let total = |count: fn(&Counts) -> usize| grown.iter().copied().map(count).sum::<usize>();
    ensure!(total(|counts| counts.sums) > 0, "the sample makes no address from the counter");
    Ok(format!(
        "{} s_nops in {} code objects: {} branches, {} sums with the counter and {} pointers keep \
         their targets; {} objects have room for fewer, and {} are for gfx7",
        total(|counts| counts.nops),
        grown.len(),
        total(|counts| counts.branches),
        total(|counts| counts.sums),
        total(|counts| counts.pointers),
        total(|counts| counts.sparse),
        outcomes.passed.len() - grown.len(),
    ))
}

/// `None` for a processor whose instructions neither side knows.
fn compare(context: &Context, image: &Image) -> Result<Option<Counts>> {
    let gpu = image.target().and_then(|target| target.processor()).context("no known processor")?;
    if gpu.family < Family::Gfx8 {
        return Ok(None);
    }
    let trip = Trip::start(context, image)?;
    let mut grown = with_nops(&trip.source, NOP_INTERVAL);
    let mut new = trip.assemble(context, &grown);
    // A branch may have been at the end of its range.
    let is_sparse = new.as_ref().is_err_and(|error| format!("{error:#}").contains(OUT_OF_REACH));
    if is_sparse {
        grown = with_nops(&trip.source, usize::MAX);
        new = trip.assemble(context, &grown);
    }
    let flags = objdump_flags(gpu, image)?;
    let old = Description::of(&trip.original, &flags)?;
    let new = Description::of(&new?, &flags)?;
    ensure_same_text("the targets", &new.text, &old.text)?;
    let added = (grown.len() - trip.source.len()) / NOP.len();
    ensure!(
        new.counts.nops == added,
        "{added} s_nops were put in, and {} are there",
        new.counts.nops
    );
    Ok(Some(Counts { sparse: is_sparse.into(), ..new.counts }))
}

/// One at the start of each function, one after each read of the counter, and more throughout.
fn with_nops(source: &str, interval: usize) -> String {
    let mut grown = String::new();
    let mut until_next = 0;
    for line in source.split_inclusive('\n') {
        let statement = line.split_once('\t').map(|(_, statement)| statement);
        if line.ends_with(",@function\n") {
            until_next = 0;
        } else if let Some(instruction) = statement.filter(|text| !text.starts_with('.')) {
            if until_next == 0 {
                grown.push_str(NOP);
                until_next = interval;
            }
            let reads_counter =
                ["s_getpc", "s_get_pc"].iter().any(|stem| instruction.starts_with(stem));
            until_next = if reads_counter { 0 } else { until_next - 1 };
        }
        grown.push_str(line);
    }
    grown
}

/// A line of `llvm-objdump -d`.
struct Listed<'t> {
    text: &'t str,
    address: u64,
    words: Vec<u32>,
}

impl<'t> Listed<'t> {
    fn parse(line: &'t str) -> Option<Self> {
        let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        let words = words.split(' ').map_while(|word| u32::from_str_radix(word, 16).ok());
        let address = u64::from_str_radix(address, 16).ok()?;
        Some(Self { text: text.trim_end(), address, words: words.collect() })
    }
}

/// An object's instructions, symbols and pointers, with no address in them.
#[derive(Default)]
struct Description {
    text: String,
    counts: Counts,
}

/// Names addresses in a way that growth does not change.
struct Places<'o> {
    object: &'o CodeObject<'o>,
    instructions: Vec<u64>,
}

impl Places<'_> {
    fn name(&self, address: u64) -> String {
        let sections = self.object.sections();
        let is_linked = sections.iter().any(|section| section.address > 0);
        // A kernel with no instructions can be at the very end of the code.
        let is_code = sections.iter().any(|section| {
            let end = section.address + section.span.size;
            section.name == b".text" && (section.address..=end).contains(&address)
        });
        if is_code || !is_linked {
            let before = self.instructions.partition_point(|&own| own < address);
            return format!("instruction {before}");
        }
        let section = sections.iter().find(|section| {
            section.address > 0
                && (section.address..section.address + section.span.size).contains(&address)
        });
        section.map_or("no section".into(), |section| {
            format!("{}+{}", section.name.escape_ascii(), address - section.address)
        })
    }
}

impl Description {
    fn of(path: &Path, flags: &[String]) -> Result<Self> {
        let listing = command(llvm(22, "llvm-objdump")?, flags).arg(path).text()?;
        let mut lines = Vec::from_iter(listing.lines().filter_map(Listed::parse));
        let mut description = Self::default();
        description.counts.nops = lines.iter().filter(|line| line.words == [NOP_WORD]).count();
        lines.retain(
            |line| !matches!(line.words[..], [word] if word == NOP_WORD || PADDING.contains(&word)),
        );

        let file = fs::read(path)?;
        let object = CodeObject::parse(&file)?;
        let places = Places {
            object: &object,
            instructions: lines.iter().map(|line| line.address).collect(),
        };
        description.add_code(&lines, &places)?;
        description.add_tables(&file, &places)?;
        Ok(description)
    }

    fn add_code(&mut self, lines: &[Listed], places: &Places) -> Result<()> {
        // By the name of the register that has the lower half.
        let mut counters = HashMap::new();
        for Listed { text, address, words } in lines {
            let mut parts = text.split([' ', ',']).filter(|part| !part.is_empty());
            let mnemonic = parts.next().unwrap_or_default();
            let destination = parts.next().unwrap_or_default();
            let source = parts.next().unwrap_or_default();
            if ["s_branch", "s_cbranch", "s_call"].iter().any(|stem| mnemonic.starts_with(stem)) {
                let target = (address + 4).wrapping_add_signed(4 * i64::from(words[0] as i16));
                writeln!(self.text, "{mnemonic} to {}", places.name(target))?;
                self.counts.branches += 1;
            } else if let Some(&counter) = counters.get(&lower_half(source))
                && let Some(addend) = literal_addend(mnemonic, words)
            {
                let target = u64::wrapping_add_signed(counter, addend);
                writeln!(self.text, "{destination} = {}", places.name(target))?;
                self.counts.sums += 1;
            } else {
                writeln!(self.text, "{text}")?;
            }
            counters.remove(&lower_half(destination));
            if matches!(mnemonic, "s_getpc_b64" | "s_get_pc_i64") {
                counters.insert(lower_half(destination), address + 4);
            }
        }
        Ok(())
    }

    fn add_tables(&mut self, file: &[u8], places: &Places) -> Result<()> {
        let object = places.object;
        let mut lines = Vec::new();
        for symbol in object.symbols()?.iter().filter(|symbol| symbol.name() != b"_DYNAMIC") {
            let Some(offset) = object.offset_of(symbol).filter(|_| !symbol.name().is_empty())
            else {
                continue;
            };
            let name = symbol.name().escape_ascii();
            let last = symbol.value + symbol.size.saturating_sub(1);
            lines.push(format!(
                "{name} from {} to {}",
                places.name(symbol.value),
                places.name(last)
            ));
            if symbol.name().ends_with(b".kd") {
                let field =
                    file[offset as usize + ENTRY_OFFSET..].first_chunk().context("cut short")?;
                let entry = symbol.value.wrapping_add(u64::from_le_bytes(*field));
                lines.push(format!(
                    "{name} starts {}, {}",
                    places.name(entry),
                    entry % KERNEL_ALIGNMENT
                ));
                self.counts.pointers += 1;
            }
        }
        for relocation in dynamic_relocations(object)? {
            let target = match relocation.kind {
                R_AMDGPU_RELATIVE64 => places.name(relocation.addend),
                _ => format!("{}+{}", relocation.symbol.escape_ascii(), relocation.addend),
            };
            lines.push(format!("{} holds {target}", places.name(relocation.place)));
            self.counts.pointers += 1;
        }
        lines.sort();
        self.text += &lines.join("\n");
        Ok(())
    }
}

/// The name of an operand's first register.
fn lower_half(operand: &str) -> String {
    match operand {
        "vcc" => "vcc_lo".into(),
        _ => operand.split(':').next().unwrap_or_default().replace('[', ""),
    }
}

/// What a scalar addition with a literal adds.
fn literal_addend(mnemonic: &str, words: &[u32]) -> Option<i64> {
    match (mnemonic, words) {
        ("s_add_u32" | "s_add_co_u32", &[_, literal]) => Some((literal as i32).into()),
        ("s_add_nc_u64", &[_, low, high]) => Some(i64::from(high) << 32 | i64::from(low)),
        _ => None,
    }
}
