//! Code objects, descriptors and instructions.

use gfxbin::analysis::diff::{Diff, Inventory, Policy};
use gfxbin::analysis::{self, SizeKey, SizeReport};
use gfxbin::code_object::CodeObject;
use gfxbin::code_object::descriptor::Descriptor;
use gfxbin::isa::{Cache, Decoder, Family, Processor};
use gfxbin::{KernelFilter, TargetId, asm, disasm};

use super::walk;

/// Every analysis ends, each breakdown of the size has the same sum, and nothing differs from itself.
pub fn code_object(data: &[u8]) {
    let (walk, all) = (walk(data), KernelFilter::default);
    analysis::kernel_details(&walk, all()).for_each(drop);
    analysis::descriptors(&walk, all()).for_each(drop);
    analysis::descriptor_sources(&walk, all()).for_each(drop);
    analysis::verify::verify(&walk, all()).flatten().for_each(|found| drop(found.to_string()));
    for image in walk.images().flatten() {
        if let Ok(Some(described)) = analysis::metadata::describe(&image, &all()) {
            serde_json::to_vec(&described.document).unwrap();
        }
    }
    let options = disasm::Options { labels: data.len() % 2 == 1, lines: true };
    disasm::stream(&walk, all(), options, disasm::Listing::print).for_each(drop);

    let sum = |key| {
        let report: SizeReport =
            analysis::size(&walk, key, all()).collect::<Result<_, _>>().ok()?;
        Some(report.rows.iter().map(|row| row.bytes).sum::<u64>())
    };
    let sums = [SizeKey::Target, SizeKey::Section, SizeKey::Template].map(sum);
    assert!(sums.iter().flatten().min() == sums.iter().flatten().max(), "{sums:?}");

    let inventory = Inventory::read_all(&walk, drop);
    assert!(!Diff::between(&inventory, &inventory, &all(), &Policy::default()).has_regressions());
}

/// The processor that the first byte chooses, and the other bytes.
fn processor(data: &[u8]) -> Option<(&'static Processor, &[u8])> {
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
    bytes[16..24].fill(0);
    let options = asm::Options::default().target(TargetId::new(gpu.name, None, None));
    let list = |source: &str| {
        let file = asm::assemble(source, &options).unwrap_or_else(|e| panic!("{source}{e:?}"));
        let object = CodeObject::parse(&file).unwrap();
        let listing = object.lister()(&object.descriptor_symbols().unwrap()[0]).unwrap();
        (format!("{}{listing}", object.source_heading()), listing.bytes.to_vec())
    };
    let numbers = bytes.map(|byte| byte.to_string()).join(",");
    let (source, _) =
        list(&format!(".rodata\n.type k.kd,@object\n.size k.kd,64\nk.kd: .byte {numbers}"));
    assert_eq!(list(&source).1, bytes, "{source}");
}

/// An instruction depends on its own bytes alone, needs them all, and is the same from the cache.
pub fn decoder(data: &[u8]) {
    let Some((gpu, mut code)) = processor(data) else { return };
    let Some(decoder) = Decoder::new(gpu, 32 << (data.len() % 2)) else { return };
    thread_local!(static CACHE: std::cell::RefCell<Cache> = Default::default());
    while code.len() >= 4 {
        let instruction = decoder.decode(code);
        let text = instruction.as_ref().map(ToString::to_string);
        let cached =
            CACHE.with_borrow_mut(|cache| cache.decode(&decoder, code).map(|(i, _)| i.to_string()));
        assert_eq!(cached, text);
        let size = instruction.as_ref().map_or(4, |instruction| instruction.size());
        if let Some(instruction) = instruction {
            assert!(size <= Decoder::MAX_SIZE && instruction.words().len() * 4 == size);
            assert_eq!(decoder.decode(&code[..size]).map(|alone| alone.to_string()), text);
            instruction.operands().for_each(drop);
            instruction.modifiers().for_each(|field| _ = (field.name(), field.value()));
            let _ = (instruction.branch_target(u64::MAX - 3), instruction.class());
        }
        code = &code[size..];
    }
}
