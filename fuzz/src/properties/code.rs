//! Code objects, descriptors and instructions.

use std::cell::RefCell;
use std::ops::Range;

use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::analysis::{self, SizeKey, SizeQuery};
use gfxbin::code_object::CodeObject;
use gfxbin::code_object::descriptor::Descriptor;
use gfxbin::isa::{Cache, Decoder, Family, Instruction, Processor};
use gfxbin::plumbing::DescriptorLister;
use gfxbin::{KernelFilter, TargetId, Walk, asm, disasm};

use super::walk;

/// `kernel_code_entry_byte_offset` in a descriptor.
const ENTRY_OFFSET: Range<usize> = 16..24;
const WORD_SIZE: usize = 4;

thread_local! {
    /// It outlives each input, so that it is also tried when it is full of others' instructions.
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// Every analysis ends, each breakdown of the size has the same sum, and nothing differs from itself.
pub fn code_object(data: &[u8]) {
    let walk = walk(data);
    let all = KernelFilter::default;
    gfxbin::plumbing::kernel_details(&walk, all()).for_each(drop);
    analysis::explain::functions(&walk, all()).for_each(drop);
    analysis::descriptors(&walk, all()).for_each(drop);
    gfxbin::plumbing::descriptor_sources(&walk, all()).for_each(drop);
    let query = analysis::verify::VerifyQuery { filter: all(), code: true };
    for finding in analysis::verify::verify(&walk, query).flatten() {
        drop(finding.to_string());
    }
    for document in analysis::metadata(&walk, all()).flatten().flatten() {
        serde_json::to_vec(&document).unwrap();
    }
    let options = disasm::Options {
        labels: data.len() % 2 == 1,
        lines: true,
        live: data.len().is_multiple_of(3),
    };
    disasm::stream(&walk, all(), options, disasm::Listing::print).for_each(drop);

    let keys = [SizeKey::Target, SizeKey::Section, SizeKey::Template];
    let totals: Vec<u64> = keys.into_iter().filter_map(|key| total_size(&walk, key)).collect();
    assert!(totals.iter().all(|&total| total == totals[0]), "{totals:?}");

    let inventory = Inventory::read(&walk);
    let diff = Diff::between(&inventory, &inventory, &all(), &Policy::default());
    assert!(!diff.has_regressions());
}

/// `None` if the input has errors.
fn total_size(walk: &Walk, key: SizeKey) -> Option<u64> {
    let report = analysis::size(walk, SizeQuery { by: key, ..SizeQuery::default() });
    report.errors.is_empty().then(|| report.rows.iter().map(|row| row.bytes).sum())
}

/// A source that is printed assembles to the same instructions, and holds nothing for a terminal.
pub fn source(data: &[u8]) {
    let Ok(object) = CodeObject::parse(data) else { return };
    // A few bytes can ask for gigabytes of zeros.
    let is_small = |size: u64| size <= 1 << 20;
    if !object.sections().iter().all(|section| is_small(section.span.size | section.align)) {
        return;
    }
    let Ok(source) = object.source() else { return };
    let text = &source.text;
    assert!(text.chars().all(|c| !c.is_control() || "\n\t".contains(c)), "{text:?}");
    let options = asm::Options { shared: source.is_shared, ..Default::default() };
    let file = match asm::assemble(text, &options) {
        Ok(file) => file,
        // A damaged object may be laid out as no linker does it.
        Err(error) if error.to_string().contains("two sections is pinned") => return,
        Err(error) => panic!("{error}\n{text}"),
    };
    let again = CodeObject::parse(&file)
        .unwrap()
        .source()
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    let [mut before, mut after] = [text, &again.text].map(|source| mnemonics(source));
    // A link puts the sections in an order of its own.
    if code_sections(text) > 1 {
        before.sort_unstable();
        after.sort_unstable();
    }
    assert_eq!(after, before, "{text}");
}

fn code_sections(source: &str) -> usize {
    let flags =
        source.lines().filter_map(|line| line.strip_prefix(".section ")?.rsplit('"').nth(1));
    flags.filter(|flags| flags.contains('x')).count()
}

/// The mnemonics of a source. Its labels are named for addresses, which a link may change.
fn mnemonics(source: &str) -> Vec<&str> {
    let statements = source.lines().filter_map(|line| line.split_once('\t')?.1.split(' ').next());
    statements.filter(|first| !first.starts_with('.')).collect()
}

/// The processor that the first byte chooses, and the other bytes.
pub(super) fn processor(data: &[u8]) -> Option<(&'static Processor, &[u8])> {
    let (choice, rest) = data.split_first()?;
    let gpu = Processor::from_elf_machine(*choice)?;
    (gpu.family != Family::R600).then_some((gpu, rest))
}

/// The source that is printed for any descriptor assembles to the same bytes.
pub fn descriptor(data: &[u8]) {
    let Some((gpu, rest)) = processor(data) else { return };
    let Some(mut bytes) = rest.first_chunk::<{ Descriptor::SIZE }>().copied() else { return };
    assert_eq!(Descriptor::from_bytes(gpu, &bytes).to_bytes(), bytes);

    // The entry offset is the linker's to fill in.
    bytes[ENTRY_OFFSET].fill(0);
    let numbers = bytes.map(|byte| byte.to_string()).join(",");
    let as_data = format!(".rodata\n.type k.kd,@object\n.size k.kd,64\nk.kd: .byte {numbers}");
    let source = assemble_descriptor(gpu, &as_data).source;
    assert_eq!(assemble_descriptor(gpu, &source).bytes, bytes, "{source}");
}

struct AssembledDescriptor {
    bytes: Vec<u8>,
    /// What is printed for those bytes.
    source: String,
}

fn assemble_descriptor(gpu: &Processor, source: &str) -> AssembledDescriptor {
    let options =
        asm::Options { target: Some(TargetId::new(gpu.name, None, None)), ..Default::default() };
    let file =
        asm::assemble(source, &options).unwrap_or_else(|errors| panic!("{source}{errors:?}"));
    let object = CodeObject::parse(&file).unwrap();
    let lister = DescriptorLister::new(&object);
    let listing = lister.list(&lister.symbols().unwrap()[0]).unwrap();
    AssembledDescriptor {
        bytes: listing.bytes.to_vec(),
        source: format!("{}{listing}", lister.heading()),
    }
}

/// An instruction depends on its own bytes alone, needs them all, and is the same from the cache.
pub fn decoder(data: &[u8]) {
    let Some((gpu, mut code)) = processor(data) else { return };
    let wave_size = if data.len() % 2 == 1 { 64 } else { 32 };
    let Some(decoder) = Decoder::new(gpu, wave_size) else { return };
    while code.len() >= WORD_SIZE {
        let instruction = decoder.decode(code);
        let text = instruction.as_ref().map(ToString::to_string);
        assert_eq!(cached_text(&decoder, code), text);

        let Some(instruction) = instruction else {
            code = &code[WORD_SIZE..];
            continue;
        };
        let size = instruction.size();
        assert!(size <= Decoder::MAX_SIZE);
        assert_eq!(instruction.words().len() * WORD_SIZE, size);
        assert_eq!(decoder.decode(&code[..size]).map(|alone| alone.to_string()), text);
        call_every_accessor(&instruction);
        code = &code[size..];
    }
}

fn cached_text(decoder: &Decoder, code: &[u8]) -> Option<String> {
    CACHE.with_borrow_mut(|cache| {
        let (instruction, text) = cache.decode(decoder, code)?;
        assert_eq!(instruction.to_string().as_bytes(), text);
        Some(instruction.to_string())
    })
}

fn call_every_accessor(instruction: &Instruction) {
    instruction.operands().for_each(drop);
    for modifier in instruction.modifiers() {
        let _ = modifier.name();
        let _ = modifier.value();
    }
    // At the last address, where a branch wraps around.
    let _ = instruction.branch_target(u64::MAX - 3);
    let _ = instruction.class();
}
