//! What `descriptor` prints must assemble to the bytes that it was printed from.

use std::fs;

use anyhow::{Context as _, Result, anyhow, ensure};
use fastrand::Rng;
use gfxbin::asm::{self, Options};
use gfxbin::code_object::CodeObject;
use gfxbin::code_object::descriptor::Descriptor;
use gfxbin::{TargetId, Walk};
use rayon::prelude::*;

use super::{accepted, blocks, llvm_mc, processors, xnack_modes};
use crate::context::Context;
use crate::tools::Run;

/// Each descriptor's name and bytes, without the entry offset.
fn descriptors(object: &CodeObject) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let read = |symbol: gfxbin::elf::Symbol| {
        let offset = object.offset_of(&symbol).context("a descriptor has no place")? as usize;
        let size = if symbol.name().ends_with(b".kd") { symbol.size as usize } else { 256 };
        let mut bytes = object.elf().data[offset..offset + size].to_vec();
        bytes[Descriptor::ENTRY_OFFSET].fill(0);
        Ok((symbol.name().to_vec(), bytes))
    };
    object.descriptor_symbols()?.into_iter().map(read).collect()
}

fn ensure_same(original: &CodeObject, again: &[u8]) -> Result<()> {
    let again = CodeObject::parse(again)?;
    // A v2 header comes back as plain data.
    let symbols = again.symbols()?.into_iter().filter(|symbol| symbol.size > 0);
    let places: std::collections::HashMap<_, _> =
        symbols.map(|s| (s.name(), again.offset_of(&s))).collect();
    for (name, bytes) in descriptors(original)? {
        let offset = places.get(&name[..]).copied().flatten().context("a descriptor is lost")?;
        let mut found = again.elf().data[offset as usize..][..bytes.len()].to_vec();
        found[Descriptor::ENTRY_OFFSET].fill(0);
        ensure!(found == bytes, "{}: {bytes:x?} became {found:x?}", name.escape_ascii());
    }
    Ok(())
}

/// Random descriptors from `llvm-mc`, half of them with a bit flipped, for every processor name.
pub fn random(context: &Context) -> Result<String> {
    let mut cases = Vec::new();
    for gpu in processors() {
        cases.extend(xnack_modes(gpu).into_iter().map(|target| (gpu, gpu.name, target)));
        cases.extend(gpu.aliases.iter().map(|&alias| (gpu, alias, xnack_modes(gpu).remove(0))));
    }
    let counts = cases.par_iter().enumerate().map(|(seed, (gpu, cpu, target))| {
        let (directory, mut random) = (context.scratch()?, Rng::with_seed(seed as u64));
        let all = blocks::random(gpu, if context.full { 2000 } else { 100 }, &mut random);
        let valid = blocks::kept(&all, &blocks::llvm_verdicts(&directory, target, &all)?);
        let source = format!(".amdhsa_code_object_version {}\n{}", 4 + seed % 3, valid.concat());
        let mut file = accepted(llvm_mc(&directory, "amdhsa", (cpu, target), &source)?)?;

        let object = CodeObject::parse(&file)?;
        let starts: Vec<u64> =
            object.descriptor_symbols()?.iter().filter_map(|s| object.offset_of(s)).collect();
        for start in starts.iter().step_by(2) {
            file[*start as usize + random.usize(44..64)] ^= 1 << random.u8(..8);
        }
        fs::write(directory.join("flipped.o"), &file)?;
        let text = context.gfxbin(["descriptor"]).arg(directory.join("flipped.o")).text()?;
        for (index, listing) in text.split("\n\n").skip(1).enumerate() {
            ensure!(index % 2 == 0 || listing.starts_with(".amdhsa_kernel"), "{cpu}: {listing}");
        }
        let again = accepted(llvm_mc(&directory, "amdhsa", (cpu, target), &text)?)?;
        ensure_same(&CodeObject::parse(&file)?, &again).with_context(|| target.to_string())?;
        Ok((starts.len(), text.matches("is given as data").count()))
    });
    let (all, as_data): (Vec<usize>, Vec<usize>) =
        counts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let (all, as_data) = (all.iter().sum::<usize>(), as_data.iter().sum::<usize>());
    Ok(format!("{all} descriptors for {} names and modes; {as_data} needed data", cases.len()))
}

/// Every descriptor of the corpus through gfxbin's assembler, and a sample through `llvm-mc`.
pub fn corpus(context: &Context) -> Result<String> {
    let (mut all, mut as_data, mut by_llvm) = (0, 0, 0);
    for package in &context.corpus.packages {
        let (mut seen, directory) = (std::collections::HashSet::new(), context.scratch()?);
        for image in Walk::new([package.folder()]).images() {
            let image = image?;
            let Some(object) = image.code_object()? else { continue };
            let (symbols, list) = (object.descriptor_symbols()?, object.lister());
            let Some(target) = object.target().filter(|_| !symbols.is_empty()) else { continue };
            let mut source = object.source_heading().to_string();
            for symbol in &symbols {
                let listing = list(symbol)?;
                as_data += usize::from(!listing.reasons.is_empty());
                listing.write_to(&mut source);
            }
            let place = || image.location().to_string();
            let ours = asm::assemble(&source, &Options::default().target(target.clone()));
            let ours = ours.map_err(|errors| anyhow!("{}: {}", place(), errors[0]))?;
            ensure_same(&object, &ours).with_context(place)?;
            all += symbols.len();

            if seen.insert((target.clone(), object.version())) || context.full {
                let name = target.as_str().replace("gfx940", "gfx942").replace("gfx941", "gfx942");
                let target = TargetId::from_stored(&name);
                let theirs =
                    llvm_mc(&directory, "amdhsa", (target.processor_name(), &target), &source)?;
                ensure_same(&object, &accepted(theirs).with_context(place)?).with_context(place)?;
                by_llvm += symbols.len();
            }
        }
    }
    Ok(format!("{all} descriptors ({as_data} as data) through `asm`, {by_llvm} through llvm-mc"))
}
