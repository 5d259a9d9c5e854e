//! `disasm --source` and `asm` on the corpus: the way back, and code that grows.

mod growth;
mod round_trip;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use gfxbin::{Image, Walk};
use rayon::prelude::*;
use tempfile::TempDir;

use super::Check;
use crate::context::Context;
use crate::corpus::Package;
use crate::tools::Run;

pub(super) const CHECKS: &[Check] = &[
    Check::new("source/round-trip", round_trip::check),
    Check::new("source/growth", growth::check),
];

/// What the first lines of a source say if nothing in it can change its size.
const PINNED: &str = "; Note: the layout is pinned";

/// The files of one image's way to source and back.
struct Trip {
    directory: TempDir,
    original: PathBuf,
    source: String,
}

impl Trip {
    fn start(context: &Context, image: &Image) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let original = directory.path().join("original");
        fs::write(&original, image.data()?)?;
        let source = context.gfxbin_on("disasm --source", &original).text()?;
        Ok(Self { directory, original, source })
    }

    fn is_pinned(&self) -> bool {
        self.source
            .lines()
            .take_while(|line| line.starts_with(';'))
            .any(|line| line.starts_with(PINNED))
    }

    /// Returns the path of the new object.
    fn assemble(&self, context: &Context, text: &str) -> Result<PathBuf> {
        let path = self.directory.path().join("source.s");
        let output = self.directory.path().join("new");
        fs::write(&path, text)?;
        let words = if is_shared(&self.original)? { "asm --shared" } else { "asm" };
        context.gfxbin_on(words, &path).arg("-o").arg(&output).bytes()?;
        Ok(output)
    }
}

fn is_shared(path: &Path) -> Result<bool> {
    const E_TYPE: usize = 16;
    const ET_DYN: u8 = 3;
    let mut start = [0; E_TYPE + 1];
    std::io::Read::read_exact(&mut fs::File::open(path)?, &mut start)?;
    Ok(start[E_TYPE] == ET_DYN)
}

/// How much of a package a check takes.
#[derive(Clone, Copy)]
struct Sample {
    largest: u64,
    /// They are spread over the package.
    most: usize,
}

impl Sample {
    const ALL: Self = Self { largest: u64::MAX, most: usize::MAX };

    fn of(self, package: &Package) -> Result<Vec<Image>> {
        let mut images: Vec<Image> =
            Walk::new([package.folder()]).images().collect::<Result<_, _>>()?;
        // A package whose images are all large gives its smallest.
        let smallest = images.iter().map(Image::size).min().unwrap_or(0);
        images.retain(|image| image.size() <= self.largest.max(smallest));
        let step = images.len().div_ceil(self.most).max(1);
        Ok(images.into_iter().step_by(step).collect())
    }
}

/// What a check has seen of the corpus.
struct Outcomes<T> {
    passed: Vec<T>,
    /// Code objects v2 and v3, which the assembler does not write, and what is no code object.
    left_out: usize,
    processors: BTreeSet<String>,
}

/// Runs `job` on a sample of each package, and reports every failure.
fn for_corpus<T: Send>(
    context: &Context,
    sample: Sample,
    job: impl Fn(&Image) -> Result<T> + Sync,
) -> Result<Outcomes<T>> {
    let mut outcomes = Outcomes { passed: Vec::new(), left_out: 0, processors: BTreeSet::new() };
    let mut failures = 0;
    for package in context.corpus.packages.iter().chain(&context.corpus.incomplete) {
        let results = sample.of(package)?.into_par_iter().map(|image| {
            let version = image.code_object()?.map(|object| object.version());
            if matches!(version, None | Some(Some(..4))) {
                return Ok(None);
            }
            let processor = image.target().context("no target")?.processor_name().to_owned();
            let outcome = job(&image).with_context(|| image.location().to_string())?;
            anyhow::Ok(Some((processor, outcome)))
        });
        for result in results.collect::<Vec<_>>() {
            match result {
                Ok(Some((processor, outcome))) => {
                    outcomes.processors.insert(processor);
                    outcomes.passed.push(outcome);
                }
                Ok(None) => outcomes.left_out += 1,
                Err(error) => {
                    eprintln!("{error:#}");
                    failures += 1;
                }
            }
        }
        if context.full {
            eprintln!(
                "after {}: {} passed, {failures} failed",
                package.name,
                outcomes.passed.len()
            );
        }
    }
    ensure!(failures == 0, "{failures} code objects fail");
    Ok(outcomes)
}

/// A record of `.rela.dyn`.
struct DynamicRelocation {
    place: u64,
    kind: u32,
    symbol: Vec<u8>,
    addend: u64,
}

fn dynamic_relocations(object: &gfxbin::code_object::CodeObject) -> Result<Vec<DynamicRelocation>> {
    let sections = object.sections();
    let Some(table) = sections.iter().find(|section| section.name == b".rela.dyn") else {
        return Ok(Vec::new());
    };
    let symbols = object.elf().symbols(&sections[table.link as usize], sections)?;
    let (fields, _) = object.elf().contents(table)?.as_chunks();
    let (records, _) = fields.as_chunks::<3>();
    let mut relocations = Vec::from_iter(records.iter().map(|record| {
        let [place, info, addend] = record.map(u64::from_le_bytes);
        let symbol = symbols[(info >> 32) as usize].name().to_vec();
        DynamicRelocation { place, kind: info as u32, symbol, addend }
    }));
    relocations.sort_by_key(|relocation| relocation.place);
    Ok(relocations)
}
