//! One input from each package of the corpus, chosen by size alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use gfxbin::isa::{Family, Processor};
use gfxbin::{Image, Walk};

use crate::conformance::disasm::objdump_flags;
use crate::context::Context;
use crate::corpus::Package;

/// Below this size, a code object is timed as a small file.
const LARGE_OBJECT: u64 = 1_000_000;

/// A package's largest code object, in a file of its own.
pub struct LargestObject {
    /// The package's name, and the GPU.
    pub name: String,
    pub file: PathBuf,
    pub objdump_flags: Vec<String>,
}

/// The file of a package that has the most GPU code.
pub struct LargestFile {
    pub name: String,
    pub file: PathBuf,
    pub images: usize,
}

/// Those that are large, and that LLVM 22 disassembles.
pub fn largest_objects(context: &Context) -> Result<Vec<LargestObject>> {
    let mut objects = Vec::new();
    for package in &context.corpus.packages {
        let images = images_of(package)?;
        let decodable = images.iter().filter_map(|image| Some((llvm_processor(image)?, image)));
        let large = decodable.filter(|(_, image)| image.size() > LARGE_OBJECT);
        let Some((gpu, image)) = large.max_by_key(|(_, image)| image.size()) else { continue };
        let file = context.scratch()?.join("object");
        fs::write(&file, image.data()?)?;
        objects.push(LargestObject {
            name: format!("{}/{}", package.name, gpu.name),
            file,
            objdump_flags: objdump_flags(gpu, image)?,
        });
    }
    Ok(objects)
}

pub fn largest_files(context: &Context) -> Result<Vec<LargestFile>> {
    let mut files = Vec::new();
    for package in &context.corpus.packages {
        let mut sizes = BTreeMap::<PathBuf, Vec<u64>>::new();
        for image in images_of(package)? {
            sizes.entry(image.location().path().to_owned()).or_default().push(image.size());
        }
        let largest = sizes.into_iter().max_by_key(|(_, sizes)| sizes.iter().sum::<u64>());
        files.extend(largest.map(|(file, sizes)| LargestFile {
            name: package.name.clone(),
            file,
            images: sizes.len(),
        }));
    }
    Ok(files)
}

fn images_of(package: &Package) -> Result<Vec<Image>> {
    Ok(Walk::new([package.folder()]).images().collect::<Result<_, _>>()?)
}

pub fn llvm_processor(image: &Image) -> Option<&'static Processor> {
    let gpu = image.target()?.processor()?;
    (gpu.family >= Family::Gfx8 && gpu.llvm_release == Some(22)).then_some(gpu)
}
